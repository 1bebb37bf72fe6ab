//! No step makes triangles cross, as they are written in 32-bit floats.

use isomarch::{Border, Options, Topology};
use ndarray::Array3;

use crate::support::*;

/// Few values, so that many samples and saddles lie on the level.
fn coarse_noise(shape: [usize; 3], seed: u64) -> Array3<f32> {
    noise(shape, seed).mapv(|value| (value * (2 + seed % 5) as f32).round())
}

#[test]
fn cells_do_not_cross_themselves_in_either_topology() {
    for seed in 0..600 {
        // Cubing makes tunnels common.
        let samples =
            if seed % 2 == 0 { coarse_noise([5; 3], seed) } else { noise([5; 3], seed).mapv(|value| value.powi(3)) };
        let mut options = Options::above(0.0).with_origin([[2.0, 900.0][seed as usize / 2 % 2]; 3]);
        options.topology = if seed % 5 == 0 { Topology::Classic } else { Topology::Trilinear };
        options.border = [Border::Voxel, Border::Sample][seed as usize / 4 % 2];
        assert_eq!(crossings(&soup(&isomarch::mesh(samples.view(), &options).unwrap())), 0, "seed {seed}");
    }
}

#[test]
fn refined_noise_does_not_cross_itself() {
    let steps =
        ["", "--smooth", "--smooth=200", "--simplify 30%", "--max-error 0.6", "--smooth --simplify 50% --max-error 1"];
    let places = [
        "--origin 2,2,2",
        "--rotate 20,30,40 --scale 1,-2,3 --translate 60,60,60",
        "--origin 900,900,900 --border sample",
    ];
    for seed in 0..72 {
        let samples = coarse_noise([7, 6, 5], seed);
        let samples = if seed % 4 == 3 { samples.mapv(f32::signum) } else { samples };
        let sandbox = Sandbox::with("a.npy", npy(&samples));
        let topology = ["classic", "trilinear"][seed as usize / 18 % 2];
        let flags = format!("{} {} --topology {topology}", steps[seed as usize % 6], places[seed as usize / 6 % 3]);
        sandbox.solid(&format!("mesh a.npy --level 0 --inside above {flags}"));
        assert_eq!(crossings(&read_stl(&sandbox.read("out.stl"))), 0, "seed {seed}: {flags}");
    }
}

#[test]
fn a_wall_that_smoothing_would_turn_inside_out_stays_whole() {
    // The inner side is rippled and the outer one is not, so they shrink differently.
    let wall = field(24, |[x, y, z]| {
        let radius = (x * x + y * y + z * z).sqrt();
        (radius - 0.75).max(0.7 - radius + 0.04 * (19.0 * x).sin() * (17.0 * y).cos())
    });
    let sandbox = Sandbox::with("a.npy", npy(&wall));
    let (before, _) = sandbox.solid("mesh a.npy --sdf --origin 2,2,2");
    let (after, _) = sandbox.solid("mesh a.npy --sdf --origin 2,2,2 --smooth=100");
    assert_eq!(crossings(&read_stl(&sandbox.read("out.stl"))), 0);
    assert!(after["area"].as_f64() != before["area"].as_f64());
}

#[test]
fn labels_that_did_not_touch_do_not_come_to_cross() {
    let radii = field(30, |[x, y, z]| 14.5 * (x * x + y * y + z * z).sqrt() + (9.0 * x).sin());
    let labels = radii.mapv(|radius| u8::from(radius < 9.0) + 2 * u8::from((10.7..13.0).contains(&radius)));
    let sandbox = Sandbox::with("a.npy", npy(&labels));
    sandbox.run("mesh a.npy --labels --origin 9,9,9 --simplify 60 -o {label}.stl").ok();
    let both = ["1.stl", "2.stl"].map(|name| read_stl(&sandbox.read(name))).concat();
    assert!(both.len() < 400, "{}", both.len());
    assert_eq!(crossings(&both), 0);
}

#[test]
fn specks_and_cavities_stay_on_their_side_of_the_surface() {
    for seed in 0..12 {
        // A rough ball, with tiny cavities and islands on both sides of its surface.
        let specks = noise([22; 3], seed).mapv(|value| if value.abs() > 0.96 { 0.2 * value } else { 0.03 * value });
        let sandbox = Sandbox::with("a.npy", npy(&(sphere(22) - 0.2 + specks)));
        for steps in ["--smooth", "--max-error 5", "--simplify 2% --border sample"] {
            sandbox.run(&format!("mesh a.npy --sdf {steps} -o a.ply")).ok();
            assert_eq!(sandbox.json("stats a.ply")["inside_out_components"], 0, "seed {seed}: {steps}");
        }
    }
}

#[test]
fn a_mesh_file_that_crosses_itself_gains_no_crossing() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(24)));
    let ball = |origin: &str| {
        sandbox.solid(&format!("mesh a.npy --origin {origin}"));
        read_stl(&sandbox.read("out.stl"))
    };
    let both = [ball("2,2,2"), ball("7.3,2.2,2.1")].concat();
    let corners = both
        .as_flattened()
        .iter()
        .map(|[x, y, z]| format!("v {} {} {}\n", f64::from(*x), f64::from(*y), f64::from(*z)));
    let faces = (0..both.len()).map(|face| format!("f {} {} {}\n", 3 * face + 1, 3 * face + 2, 3 * face + 3));
    sandbox.write("a.obj", String::from_iter(corners.chain(faces)));
    for flags in ["--smooth", "--simplify 30%", "--max-error 0.5"] {
        sandbox.run(&format!("convert a.obj {flags} -o b.stl")).ok();
        let refined = read_stl(&sandbox.read("b.stl"));
        assert!(refined != both && (1..=crossings(&both)).contains(&crossings(&refined)), "{flags}");
    }
}

#[test]
fn a_mesh_file_that_is_moved_too_far_for_its_vertices_is_refused() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0, 1.0, 1e-4], [0.0; 3], true));
    sandbox.solid("convert a.obj --translate 0,0,100");
    for flags in ["", "--smooth"] {
        sandbox.run(&format!("convert a.obj --translate 0,0,1e5 {flags} -o b.stl")).fails(1, &["b.stl", "--center"]);
        assert_within(
            sandbox.json(&format!("convert a.obj --translate 0,0,1e5 {flags} -o b.ply"))["volume"].as_f64().unwrap(),
            1e-4,
            1e-6,
        );
    }
    assert!(!sandbox.path("b.stl").exists());
}
