//! Distances against analytic shapes and brute force.

use serde_json::json;

use crate::support::{Sandbox, assert_near, cuboid_obj, facts, noise, npy, read_npy, read_stl, sphere};

/// Each sample of a grid from −1 to 3 in steps of a quarter, with its position.
fn samples(sandbox: &Sandbox, name: &str) -> Vec<([f64; 3], f64)> {
    sandbox.run(&format!("sdf {name} --bounds -1:3 --resolution 17 -o d.npy")).ok();
    let grid = read_npy(&sandbox.read("d.npy"));
    grid.indexed_iter()
        .map(|(index, &value)| ([0, 1, 2].map(|axis| index[axis] as f64 / 4.0 - 1.0), value.into()))
        .collect()
}

/// To the box from the origin to a corner.
fn to_box(point: [f64; 3], corner: [f64; 3]) -> f64 {
    let beyond = [0, 1, 2].map(|axis| (-point[axis]).max(point[axis] - corner[axis]));
    beyond.iter().map(|part| part.max(0.0).powi(2)).sum::<f64>().sqrt()
        + beyond[0].max(beyond[1]).max(beyond[2]).min(0.0)
}

#[test]
fn a_box_whose_edges_lie_on_the_rows_of_samples() {
    for is_outward in [true, false] {
        for (point, value) in
            samples(&Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 1.5], [0.0; 3], is_outward)), "a.obj")
        {
            assert!((value - to_box(point, [1.0, 2.0, 1.5])).abs() < 1e-6, "{value} at {point:?}");
        }
    }
}

#[test]
fn shells_that_overlap_or_touch_are_one_solid() {
    for (length, shift) in [(1.5, 0.5), (1.0, 1.0)] {
        let two = [0.0, shift].map(|x| cuboid_obj([length, 1.0, 1.0], [x, 0.0, 0.0], true)).concat();
        for (point, value) in samples(&Sandbox::with("a.obj", two), "a.obj") {
            let truth = to_box(point, [2.0, 1.0, 1.0]);
            assert!(truth == 0.0 || (value < 0.0) == (truth < 0.0), "{value} at {point:?}");
        }
    }
}

#[test]
fn distances_to_a_tangle_are_those_of_brute_force() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([3; 3], 1)));
    sandbox.run("mesh a.npy --rotate 10,20,30 -o a.stl").ok();
    let steps = (0..=24).flat_map(|u| (0..=24 - u).map(move |v| [u, v, 24 - u - v].map(|step| f64::from(step) / 24.0)));
    let on = |triangle: [[f32; 3]; 3]| {
        steps.clone().map(move |weights| {
            [0, 1, 2].map(|axis| (0..3).map(|corner| weights[corner] * f64::from(triangle[corner][axis])).sum::<f64>())
        })
    };
    let dense = Vec::from_iter(read_stl(&sandbox.read("a.stl")).into_iter().flat_map(on));
    for (point, value) in samples(&sandbox, "a.stl").into_iter().step_by(13) {
        let squared = dense
            .iter()
            .map(|other| (0..3).map(|axis| (other[axis] - point[axis]).powi(2)).sum::<f64>())
            .fold(f64::MAX, f64::min);
        // Some point of the lattice is within 0.04 of any point of a triangle.
        assert!((-1e-6..0.04).contains(&(squared.sqrt() - value.abs())), "{value} at {point:?}");
    }
}

#[test]
fn a_mesh_with_holes_comes_back_as_a_solid() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(30)));
    let whole = sandbox.json("mesh a.npy --units mm -o a.obj");
    let text = String::from_utf8(sandbox.read("a.obj")).unwrap();
    let kept = text.lines().enumerate().filter(|(number, line)| !line.starts_with('f') || number % 25 != 0);
    sandbox.write("holes.obj", Vec::from_iter(kept.map(|(_, line)| line)).join("\n"));
    sandbox.run("sdf holes.obj --resolution 40 -o a.nrrd").ok().remarks(&["open"]);
    let (printed, _) = sandbox.solid("mesh a.nrrd");
    assert!((printed["volume"].as_f64().unwrap() / whole["volume"].as_f64().unwrap() - 1.0).abs() < 0.01);
    assert_eq!(facts(&sandbox.json("stats out.stl"), ["components", "genus", "units"]), json!([1, 0, "mm"]));
}

#[test]
fn nested_boxes_are_as_far_apart_as_geometry_says() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([2.0; 3], [1.0; 3], true));
    sandbox.write("b.obj", cuboid_obj([4.0; 3], [0.0; 3], true));
    let printed = sandbox.json("compare a.obj b.obj");
    // Over the outer box the mean square is 1 + 2 × 1/6, and the inner one has a fifth of the area.
    assert_near(
        &facts(&printed, ["hausdorff", "rms", "volume_a", "volume_b"]),
        [3f64.sqrt(), (0.2 + 0.8 * 4.0 / 3.0f64).sqrt(), 8.0, 64.0],
    );
    assert_near(
        &facts(&sandbox.json("compare b.obj a.obj"), ["mean", "hausdorff95"]),
        facts(&printed, ["mean", "hausdorff95"]),
    );
    assert!(sandbox.json("compare a.obj a.obj")["hausdorff"].as_f64() < Some(1e-12));
}

#[test]
fn a_ramp_has_evenly_spread_distances() {
    let sandbox = Sandbox::with("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4");
    sandbox.write("b.obj", "v 0 0 0\nv 1 0 0.001\nv 1 1 0.001\nv 0 1 0\nf 1 2 3 4");
    let printed = sandbox.json("compare a.obj b.obj");
    assert_near(&facts(&printed, ["hausdorff", "hausdorff95", "mean"]), [0.001, 0.00095, 0.0005]);
    assert!(printed["volume_a"].is_null());
}

#[test]
fn the_farthest_point_need_not_be_a_vertex() {
    // A right triangle, against specks at its corners: the middle of its long side is farthest.
    let sandbox = Sandbox::with("a.obj", "v 0 0 0\nv 6 0 0\nv 0 8 0\nf 1 2 3");
    sandbox.write(
        "b.obj",
        [[0.0, 0.0, 0.0], [6.0, 0.0, 0.0], [0.0, 8.0, 0.0]].map(|at| cuboid_obj([1e-6; 3], at, true)).concat(),
    );
    assert_near(&sandbox.json("compare a.obj b.obj")["hausdorff"], 5);
}

#[test]
fn units_are_brought_into_line() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(8)));
    sandbox.run("mesh a.npy --units mm -o a.ply").ok();
    sandbox.run("mesh a.npy --units mm --to-units m -o b.ply").ok();
    assert!(sandbox.json("compare a.ply b.ply")["hausdorff"].as_f64() < Some(1e-5));
    sandbox.run("compare a.ply b.ply --translate 1,0,0").fails(2, &["--to-units"]);
    assert!(sandbox.json("compare a.ply b.ply --translate 1,0,0 --to-units mm")["hausdorff"].as_f64() < Some(1e-5));
}

#[test]
fn max_error_is_kept() {
    let sandbox = Sandbox::new();
    let before = sandbox.json("mesh --expr smooth_union(torus(0.6,0.2),box(0.7),0.2) --resolution 40 -o a.ply");
    for error in [0.002, 0.03] {
        let after = sandbox.json(&format!("convert a.ply --max-error {error} -o b.ply"));
        let distance = sandbox.json("compare a.ply b.ply")["hausdorff"].as_f64().unwrap();
        assert!(
            after["triangles"].as_u64() < before["triangles"].as_u64() && (0.2 * error..=error).contains(&distance),
            "{distance}"
        );
    }
}

#[test]
fn self_intersections_are_counted_exactly() {
    let count = |more: &str| {
        let sandbox = Sandbox::with("a.obj", format!("v 0 0 0\nv 4 0 0\nv 0 4 0\nf 1 2 3\n{more}"));
        sandbox.json("stats a.obj --intersections")["self_intersections"].as_u64().unwrap()
    };
    let meeting = [
        "v 1 1 -1\nv 1 1 1\nv 9 9 1\nf 4 5 6",
        "v 1 1 0\nv 1 1 1\nv 2 1 1\nf 4 5 6",
        "v 1 1 0\nv 2 1 0\nv 1 2 0\nf 4 5 6",
        "v 1 1 1\nv 1 1 -1\nf 1 4 5",
        "v 9 1 0\nv 1 9 0\nf 1 4 5",
        "v 1 1 0\nf 2 1 4",
    ];
    meeting.iter().for_each(|more| assert_eq!(count(more), 2, "{more}"));
    let apart = [
        "v 1 1 1e-30\nv 1 1 1\nv 2 1 1\nf 4 5 6",
        "v 3 3 0\nv 4 3 0\nv 3 4 0\nf 4 5 6",
        "v -1 0 0\nv 0 -1 0\nf 1 4 5",
        "v 1 -1 0\nf 2 1 4",
        "v 1 1 1\nf 2 1 4",
    ];
    apart.iter().for_each(|more| assert_eq!(count(more), 0, "{more}"));

    let sandbox =
        Sandbox::with("a.obj", cuboid_obj([2.0; 3], [0.0; 3], true) + &cuboid_obj([2.0; 3], [0.5, 0.7, 0.9], true));
    sandbox.run("stats a.obj --check").fails(3, &["self intersections"]);
    sandbox.run("stats a.obj --check --intersections").fails(3, &["self intersections"]);
    sandbox.write("a.npy", npy(&noise([20; 3], 1)));
    sandbox.run("stats a.npy --check --intersections").ok();
}
