//! What a step promises holds for the result, or the job is refused.

use ndarray::Array3;

use crate::support::*;

/// Two balls, of radii 0.45 and 0.35, and a thin rod that joins them above their middles.
fn dumbbell() -> Array3<f32> {
    field(40, |[x, y, z]| {
        let ball = |centre: f64, radius: f64| (x - centre).hypot(y).hypot(z) - radius;
        ball(-0.5, 0.45).min(ball(0.55, 0.35)).min((y.hypot(z - 0.2) - 0.08).max(x.abs() - 0.5))
    })
}

#[test]
fn bodies_are_chosen_again_after_a_step_that_parts_them() {
    let sandbox = Sandbox::with("a.npy", npy(&dumbbell()));
    for step in ["--clip z=0", "--clip z=0 --blocky", "--grow -0.12", "--open 0.15"] {
        let bodies =
            |flags| sandbox.json(&format!("stats a.npy --sdf --bounds -1:1 {step} {flags}"))["components"].clone();
        assert_eq!([bodies(""), bodies("--largest")], [2, 1], "{step}");
    }
}

#[test]
fn the_largest_body_is_that_of_the_clipped_mesh() {
    let sandbox = Sandbox::with(
        "a.npy",
        npy(&field(40, |[x, y, z]| ((x + 0.5).hypot(y).hypot(z) - 0.45).min((x - 0.55).hypot(y).hypot(z) - 0.35))),
    );
    for flags in ["", "--blocky"] {
        let kept = sandbox.json(&format!("stats a.npy --sdf --bounds -1:1 --largest --clip -x=-0.2 {flags}"));
        assert!(kept["centroid"][0].as_f64() > Some(0.5), "{flags}");
    }
}

#[test]
fn a_clipped_mesh_is_sound_in_every_format() {
    for seed in 0..8 {
        let sandbox = Sandbox::with("a.npy", npy(&noise([12; 3], seed).mapv(|value| (3.0 * value) as i8)));
        let job = "mesh a.npy --level 1 --inside above --units mm --spacing 3 --origin 70,80,90 --clip -y=92 --clip 85,95,105:1,0,1";
        sandbox.run(&format!("{job} -o a.glb -o a.3mf -o a.obj")).ok();
        sandbox.run("stats a.glb a.3mf a.obj --check --intersections").ok();
    }
}

#[test]
fn an_offset_that_leaves_its_grid_is_refused() {
    let sandbox = Sandbox::with("a.npy", npy(&field(20, |[x, y, z]| x.hypot(y).hypot(z) - 0.8)));
    for flags in ["--sdf", ""] {
        sandbox.run(&format!("stats a.npy {flags} --level 0.4")).fails(1, &["leaves the grid", "--grow"]);
        sandbox.run(&format!("stats a.npy {flags} --level 0.1")).ok();
    }
    sandbox.run("stats --expr sphere(0.9) --resolution 20 --level 0.5").fails(1, &["--bounds"]);
    sandbox.run("stats a.npy --sdf --level 0.1 --crop :,:,10:").ok();
}

#[test]
fn a_wall_is_whole_or_refused() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(30)));
    sandbox.run("stats a.npy --sdf --hollow 1").fails(1, &["holes", "--resample"]);
    assert_eq!(
        facts(&sandbox.json("stats a.npy --sdf --hollow 1.5"), ["components", "genus"]),
        serde_json::json!([2, 0])
    );
}

#[test]
fn no_cavity_is_a_body() {
    for seed in 0..6 {
        let sandbox = Sandbox::with("a.npy", npy(&noise([24; 3], seed).mapv(|value| u8::from(value > -0.55))));
        assert!(sandbox.json_lines("stats a.npy --blocky --split").iter().all(|body| body["solid"] == true), "{seed}");
    }
}

#[test]
fn smoothing_leaves_a_box_as_it_is() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([2.0, 3.0, 4.0], [0.0; 3], true));
    let (smoothed, plain) = (sandbox.json("stats a.obj --smooth 10"), sandbox.json("stats a.obj"));
    assert_eq!(facts(&smoothed, ["volume", "bounds"]), facts(&plain, ["volume", "bounds"]));
}

#[test]
fn a_surface_that_is_open_at_missing_samples_is_a_manifold() {
    let samples =
        noise([30, 16, 16], 1) + noise([30, 16, 16], 2).mapv(|value| if value > 0.9 { f32::NAN } else { 0.0 });
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    for flags in ["", "--border open", "--topology trilinear"] {
        let job = format!("mesh a.npy --sdf --missing open {flags}");
        sandbox.run(&format!("{job} -o a.stl -o a.ply")).ok();
        let defects = ["nonmanifold_vertices", "nonmanifold_edges", "degenerate_triangles", "self_intersections"];
        assert_eq!(
            facts(&sandbox.json("stats a.stl --intersections"), defects),
            serde_json::json!([0, 0, 0, 0]),
            "{flags}"
        );
        (0..3).for_each(|part| drop(sandbox.run(&format!("{job} --part {part}/3 -o {part}.ply")).ok()));
        sandbox.run("merge 0.ply 1.ply 2.ply -o merged.ply").ok();
        assert_eq!(sandbox.read("merged.ply"), sandbox.read("a.ply"), "{flags}");
    }
}

#[test]
fn slivers_at_samples_on_the_level_do_not_cross() {
    for seed in 0..12 {
        let samples = noise([9; 3], seed) * noise([9; 3], seed + 50).mapv(|value| 1e-4_f32.powf(value + 1.0));
        let sandbox = Sandbox::with("a.npy", npy(&samples));
        for flags in ["--rotate 17,41,73", "--topology trilinear", "--clip 44,4,4:1,1,0 --clip z=5"] {
            sandbox.solid(&format!("mesh a.npy --sdf --origin 40,0,0 {flags}"));
            let judged = sandbox.json(&format!("stats a.npy --sdf --origin 40,0,0 {flags} --intersections"));
            assert_eq!(judged["self_intersections"], 0, "{seed}: {flags}");
        }
    }
}

#[test]
fn growing_across_thick_slices_has_room() {
    let sandbox = Sandbox::with("a.npy", npy(&ndarray::Array3::from_elem([20, 20, 2], 1u8)));
    for flags in ["--labels", "--level 0.5 --inside above"] {
        let printed = sandbox.json(&format!("stats a.npy --spacing 0.3,0.3,3 --grow 5 {flags}"));
        assert_within(printed["bounds"][0][2].as_f64().unwrap(), -6.5, 0.01);
    }
}
