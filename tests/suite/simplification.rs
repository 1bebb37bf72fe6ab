//! Simplifying keeps shapes and caps, and says how far it has moved the surface.

use std::f64::consts::PI;

use glam::Vec3;
use ndarray::{Array3, s};

use crate::support::*;

fn number(printed: &serde_json::Value, key: &str) -> f64 {
    printed[key].as_f64().unwrap()
}

/// The distance of each sample from the middle of a cube.
fn radii(side: usize) -> Array3<f32> {
    field(side, |[x, y, z]| (x * x + y * y + z * z).sqrt() * (side - 1) as f64 / 2.0)
}

#[test]
fn a_box_becomes_twelve_triangles_with_its_own_corners() {
    for flags in ["--resolution 30", "--resolution 64", "--resolution 41 --rotate 10,20,30"] {
        let (printed, judged) =
            Sandbox::new().solid(&format!("mesh --expr box(20) --bounds -12:12 --simplify 12 {flags}"));
        assert_eq!(printed["triangles"], 12, "{flags}");
        assert!((judged.area / 2400.0 - 1.0).abs() < 0.01 && number(&printed, "deviation") < 1.0, "{flags}: {printed}");
    }
}

#[test]
fn specks_do_not_take_the_share_of_the_main_body() {
    let radii = radii(30);
    let mask = Array3::from_shape_fn([30; 3], |at @ (i, j, k)| {
        u8::from(radii[at] < 10.0 || (radii[at] > 14.0 && i % 2 + j % 2 + k % 2 == 0))
    });
    let sandbox = Sandbox::with("a.npy", npy(&mask));
    sandbox.run("mesh a.npy --simplify 20% -o a.stl").ok().remarks(&["cannot reach", "small bodies", "--min-volume"]);
    let from_middle = read_stl(&sandbox.read("a.stl"))
        .concat()
        .into_iter()
        .map(|corner| Vec3::from(corner).distance(Vec3::splat(14.5)));
    let of_ball = Vec::from_iter(from_middle.filter(|&distance| distance < 12.5));
    assert!(of_ball.len() > 900 && of_ball.iter().all(|distance| (distance - 10.0).abs() < 1.0));
}

#[test]
fn caps_stay_flat_and_nothing_passes_them() {
    let half = radii(31).slice(s![.., .., 15..]).to_owned();
    let sandbox = Sandbox::with("scan.npy", npy(&half.mapv(|radius| 12.5 - radius)));
    sandbox.write("mask.npy", npy(&half.mapv(|radius| u8::from(radius < 12.5))));
    for source in ["scan.npy --level 0", "mask.npy --level 0.5"] {
        for (border, z) in [("voxel", -0.5), ("sample", 0.0)] {
            for steps in ["--smooth", "--smooth --simplify 20%", "--max-error 0.2"] {
                let command = format!("mesh {source} --inside above --border {border} {steps}");
                sandbox.solid(&command);
                let triangles = read_stl(&sandbox.read("out.stl"));
                let on_cap =
                    triangles.iter().filter(|triangle| triangle.iter().all(|corner| (corner[2] - z).abs() < 1e-4));
                let area: f32 = on_cap
                    .map(|triangle| triangle.map(Vec3::from))
                    .map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0)
                    .sum();
                assert!(f64::from(area) > 0.88 * PI * 12.5 * 12.5, "{command}: {area}");
                assert!(triangles.as_flattened().iter().all(|corner| corner[2] > z - 1e-4), "{command}");
            }
        }
    }
}

#[test]
fn the_deviation_is_the_hausdorff_distance_in_the_output() {
    let sandbox = Sandbox::with("a.npy", npy(&(sphere(26) + noise([26; 3], 1) * 0.01)));
    assert!(sandbox.json("mesh a.npy --scale 3 -o full.stl").get("deviation").is_none());
    for flags in ["--simplify 70%", "--simplify 5%", "--max-error 0.2", "--largest --max-error 0.5"] {
        let deviation = number(&sandbox.json(&format!("mesh a.npy --scale 3 {flags} -o light.stl")), "deviation");
        let ratio = deviation / number(&sandbox.json("compare full.stl light.stl"), "hausdorff");
        assert!((0.9..1.01).contains(&ratio), "{flags}: {ratio}");
    }
}

#[test]
fn the_greatest_error_holds_across_blocks_and_keeps_few_triangles() {
    let sandbox = Sandbox::new();
    let ring = "--expr torus(40,6) --bounds -48:48,-48:48,-8:8 --resolution 97";
    sandbox.run(&format!("mesh {ring} -o full.stl")).ok();
    let hausdorff = |flags: &str| {
        let printed = sandbox.solid(&format!("mesh {ring} {flags}")).0;
        (number(&printed, "triangles"), number(&sandbox.json("compare full.stl out.stl"), "hausdorff"))
    };
    let (by_count, error) = hausdorff("--simplify 10%");
    for flags in ["", "--largest"] {
        let (by_error, reached) = hausdorff(&format!("--max-error {error} {flags}"));
        assert!(
            reached <= error && by_error < 1.5 * by_count,
            "{by_error} at {reached}, against {by_count} at {error}"
        );
    }
}

#[test]
fn many_blocks_give_the_same_bytes_on_any_threads() {
    let sandbox = Sandbox::new();
    let job = "mesh --expr torus(60,5) --bounds -68:68,-68:68,-7:7 --resolution 137 --smooth --simplify 4000";
    let [one, three] =
        [1, 3].map(|threads| sandbox.run(&format!("{job} --threads {threads} --json -o {threads}.ply")).json());
    assert_eq!((&one["triangles"], &one), (&4000.into(), &three));
    assert!(sandbox.read("1.ply") == sandbox.read("3.ply"));
}

#[test]
fn a_box_keeps_its_corners_down_to_twelve_triangles() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    for round in 0..24 {
        let [x, y, z] = [(); 3].map(|()| random.u32(8..15));
        let [a, b, c] = [(); 3].map(|()| random.u32(0..40) * (round % 2));
        let job =
            format!("--expr rotate(box({x},{y},{z}),{a},{b},{c}) --bounds -13:13 --resolution {}", random.u32(40..60));
        let row = sandbox.json(&format!("mesh {job} --simplify 12 -o a.ply"));
        // Marching has cut the corners off, by up to a step.
        assert!(row["triangles"] == 12 && row["deviation"].as_f64().unwrap() < 1.0, "{job}: {row}");
    }
}
