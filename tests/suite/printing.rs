//! Clipping, reliefs, and the placing of a part on a printer's bed.

use ndarray::Array2;
use serde_json::json;

use crate::support::{Sandbox, assert_near, assert_within, crossings, cuboid_obj, judge, noise, npy, read_stl};

/// The area that lies flat at this height in `out.stl`.
fn area_at(sandbox: &Sandbox, height: f32) -> f64 {
    let mut triangles = read_stl(&sandbox.read("out.stl"));
    triangles.retain(|corners| corners.iter().all(|corner| corner[2] == height));
    judge(&triangles).area
}

#[test]
fn a_clip_leaves_a_flat_cap_with_a_sharp_rim() {
    let sandbox = Sandbox::new();
    let ring = std::f64::consts::PI * (100.0 - 64.0);
    for refining in ["", "--smooth --simplify 20%", "--max-error 0.02"] {
        sandbox
            .solid(&format!("mesh --expr shell(sphere(9),2) --bounds -11:11 --resolution 45 --clip -z=0 {refining}"));
        assert_within(area_at(&sandbox, 0.0), ring, 0.01);
    }
}

#[test]
fn a_clipped_mesh_file_has_exactly_the_volume_behind_the_planes() {
    let sandbox = Sandbox::with("box.obj", cuboid_obj([4.0, 4.0, 4.0], [0.0; 3], true));
    assert_near(&sandbox.solid("convert box.obj --clip 3,0,0:1,1,1").0["volume"], 4.5);
    assert_near(
        &sandbox.solid("convert box.obj --clip x=3 --clip -y=1 --mirror x --rotate 10,20,30").0["volume"],
        36.0,
    );
}

#[test]
fn the_two_sides_of_any_plane_are_solids_that_add_up() {
    let planes = ["6,6,6:1,0,0", "6,6,6:0,0,1", "6.5,6,6:1,1,0", "6,6,6:1,-1,1", "5.3,6.1,5.9:0.3,-0.7,0.2"];
    for (seed, plane) in (0..20).zip(planes.into_iter().cycle()) {
        // Many of the whole numbers lie on the level.
        let sandbox = Sandbox::with("in.npy", npy(&noise([9, 8, 10], seed).map(|value| (2.0 * value).round() as i16)));
        let job = format!(
            "mesh in.npy --origin 2,2,2 --level 1 --inside above --border {}",
            ["voxel", "sample"][seed as usize % 2]
        );
        let (point, normal) = plane.split_once(':').unwrap();
        let opposite =
            Vec::from_iter(normal.split(',').map(|part| (-part.parse::<f64>().unwrap()).to_string())).join(",");
        let halves = [normal, &opposite].map(|normal| {
            let (_, half) = sandbox.solid(&format!("{job} --clip {point}:{normal}"));
            assert_eq!(crossings(&read_stl(&sandbox.read("out.stl"))), 0, "{seed}");
            half.volume
        });
        assert_within(halves[0] + halves[1], sandbox.solid(&job).1.volume, 0.02);
    }
}

#[test]
fn a_relief_has_vertical_walls_and_its_floor_at_the_base() {
    let sandbox = Sandbox::with("slope.npy", npy(&Array2::from_shape_fn([7, 5], |(i, _)| 100.0 + 2.0 * i as f32)));
    let (printed, _) = sandbox.solid("mesh slope.npy --spacing 10 --relief=3 --border sample");
    assert_near(&printed["bounds"], json!([[0, 0, 97], [60, 40, 112]]));
    assert_near(&printed["volume"], 60.0 * 40.0 * 9.0);
    assert_near(&sandbox.solid("mesh slope.npy --spacing 10,-10 --relief=3").0["volume"], 70.0 * 50.0 * 9.0);
    sandbox.solid("mesh slope.npy --spacing 10 --relief=3 --smooth --simplify 50%");
    assert_within(area_at(&sandbox, 97.0), 3500.0, 1e-6);
}

#[test]
fn a_relief_is_a_solid_wherever_heights_are_missing() {
    let mut one_hole = Array2::from_elem([5, 5], 1.0f32);
    one_hole[[2, 2]] = f32::NAN;
    let sandbox = Sandbox::with("in.npy", npy(&one_hole));
    let (printed, judgement) = sandbox.solid("mesh in.npy --relief=2");
    assert_eq!((judgement.euler, &printed["volume"]), (0, &json!(49.0)));
    for seed in 0..10 {
        let heights = noise([9, 7, 1], seed).map(|&height| if height < -0.2 { f32::NAN } else { 5.0 * height });
        sandbox.write("in.npy", npy(&heights));
        sandbox.solid(&format!(
            "mesh in.npy --relief --translate 4,4,4 --border {}",
            ["voxel", "sample"][seed as usize % 2]
        ));
        assert_eq!(crossings(&read_stl(&sandbox.read("out.stl"))), 0);
    }
}

#[test]
fn a_part_far_from_the_origin_is_fitted_without_loss() {
    let sandbox = Sandbox::with("in.npy", npy(&noise([30, 20, 1], 1).map(|height| 0.1 * height)));
    let job = |origin: &str| format!("mesh in.npy --spacing 0.1 --origin {origin} --units m --relief=1");
    let (near, _) = sandbox.solid(&format!("{} --fit 150 --on-bed", job("0,0")));
    let (far, _) = sandbox.solid(&format!("{} --fit 150 --on-bed", job("500000,9000000")));
    assert_near(&far["area"], near["area"].clone());
    assert_near(&far["bounds"][0], json!([-75, -50, 0]));
    assert_eq!(far["units"], "mm");
    sandbox.run(&format!("{} -o out.stl", job("500000,9000000"))).fails(1, &["--on-bed"]);
}

#[test]
fn fitting_follows_turning_and_precedes_moving() {
    let sandbox = Sandbox::with("box.obj", cuboid_obj([1.0, 2.0, 4.0], [1.0, 0.0, 0.0], true));
    let (printed, _) = sandbox.solid("convert box.obj --rotate 0,0,90 --fit 8 --translate 0,0,1 --to-units in");
    assert_near(&printed["bounds"], json!([[-4, 2, 1], [0, 4, 9]]));
    assert_eq!(printed["units"], "in");
}

#[test]
fn a_formula_drills_a_file_within_bounds_of_its_own() {
    let sandbox = Sandbox::with("My–Box.obj", cuboid_obj([20.0, 20.0, 10.0], [40.0, -10.0, 0.0], true));
    let (_, drilled) =
        sandbox.solid("mesh --expr difference(FILE('My–Box.obj'),translate(cylinder(5),50,0,0)) --resolution 64");
    assert_eq!(drilled.euler, 0);
    assert_within(drilled.volume, 4000.0 - 250.0 * std::f64::consts::PI, 0.005);
    sandbox.run("mesh --expr file('My–Box.obj') -o My–Box.obj").fails(2, &["input"]);
    sandbox.run("mesh --expr cylinder(1) --bounds auto -o out.stl").fails(1, &["endless along z"]);

    sandbox.write("ball.npy", npy(&crate::support::sphere(41)));
    let (_, grown) = sandbox.solid("mesh --expr offset(file('ball.npy',0.1),3) --resolution 48");
    assert_within(grown.volume, 4.0 / 3.0 * std::f64::consts::PI * 15f64.powi(3), 0.01);
}

#[test]
fn filters_keep_the_outline_of_a_relief_and_its_slopes() {
    let height =
        |(i, j): (usize, usize)| if (i as f32 - 20.0).hypot(j as f32 - 20.0) > 15.0 { f32::NAN } else { i as f32 };
    let sandbox = Sandbox::with("disc.npy", npy(&Array2::from_shape_fn([40, 40], height)));
    let (plain, judgement) = sandbox.solid("mesh disc.npy --relief=10");
    assert_near(&sandbox.solid("mesh disc.npy --relief=10 --smooth").0["bounds"], plain["bounds"].clone());
    assert_within(sandbox.solid("mesh disc.npy --relief=10 --resample 2").1.volume, judgement.volume, 0.05);
}

#[test]
fn the_deviation_is_fitted_with_the_mesh() {
    let sandbox = Sandbox::new();
    let deviation = |flags: &str| {
        let job = format!("stats --expr sphere(1) --bounds auto --resolution 32 --max-error 0.02 {flags}");
        sandbox.json(&job)["deviation"].as_f64().unwrap()
    };
    assert_within(deviation("--fit 200"), 100.0 * deviation(""), 0.2);
}
