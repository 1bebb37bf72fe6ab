//! `--sharp` restores edges and corners, leaves smooth shapes alone, and keeps the mesh a solid.

use std::f64::consts::PI;

use glam::{DMat3, DVec3, EulerRot};
use ndarray::{Array2, Array3};

use crate::support::*;

const TURNS: [[f64; 3]; 4] = [[0.0; 3], [15.0, 40.0, 5.0], [45.0, 45.0, 0.0], [71.0, 12.0, 33.0]];
/// Half the side of the box, and the radius of its hole.
const HALF: f64 = 12.0;
const HOLE: f64 = 7.0;
/// The first sample, which puts the middle of the grid between samples.
const ORIGIN: DVec3 = DVec3::new(-23.3, -23.6, -23.45);

fn to_box(point: DVec3, half: f64) -> f64 {
    let beyond = point.abs() - half;
    beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0)
}

/// The distance to the box, turned as `rotate` turns it.
fn part([x, y, z]: [f64; 3], is_drilled: bool) -> impl Fn(DVec3) -> f64 {
    let back = DMat3::from_euler(EulerRot::YXZ, y.to_radians(), x.to_radians(), z.to_radians()).transpose();
    move |point| {
        let hole = if is_drilled { HOLE - (back * point).truncate().length() } else { f64::MIN };
        to_box(back * point, HALF).max(hole)
    }
}

fn formula([x, y, z]: [f64; 3], is_drilled: bool) -> String {
    let shape = if is_drilled { format!("difference(box(24),cylinder({HOLE}))") } else { "box(24)".into() };
    format!("--expr rotate({shape},{x},{y},{z}) --bounds -24:24 --resolution 49")
}

/// Saves a function as `a.npy`, and gives the arguments that read it.
fn sampled(sandbox: &Sandbox, function: impl Fn(DVec3) -> f64) -> String {
    let at = |(i, j, k)| function(ORIGIN + DVec3::new(i as f64, j as f64, k as f64)) as f32;
    sandbox.write("a.npy", npy(&Array3::from_shape_fn([48; 3], at)));
    format!("a.npy --sdf --origin {},{},{}", ORIGIN.x, ORIGIN.y, ORIGIN.z)
}

/// Over the corners, the middles of the sides and the centres of the triangles in `out.stl`.
fn furthest(sandbox: &Sandbox, distance: impl Fn(DVec3) -> f64) -> f64 {
    let points = read_stl(&sandbox.read("out.stl")).into_iter().flat_map(|triangle| {
        let [a, b, c] = triangle.map(|corner| DVec3::from(corner.map(f64::from)));
        [a, a.midpoint(b), b.midpoint(c), c.midpoint(a), (a + b + c) / 3.0]
    });
    points.map(|point| distance(point).abs()).fold(0.0, f64::max)
}

#[test]
fn a_box_and_a_drilled_box_keep_their_edges() {
    let sandbox = Sandbox::new();
    let side = 2.0 * HALF;
    for (turn, is_drilled) in TURNS.into_iter().flat_map(|turn| [(turn, false), (turn, true)]) {
        let hole = if is_drilled { HOLE } else { 0.0 };
        let (limits, share) = if is_drilled { ([0.08, 0.25], 0.002) } else { ([0.01, 0.1], 0.001) };
        let inputs = [formula(turn, is_drilled), sampled(&sandbox, part(turn, is_drilled))];
        for (input, limit) in inputs.iter().zip(limits) {
            let (_, found) = sandbox.solid(&format!("mesh {input} --sharp"));
            assert_within(found.volume, side * (side * side - PI * hole * hole), share);
            assert_within(found.area, 6.0 * side * side + 2.0 * PI * hole * (side - hole), share);
            let distance = furthest(&sandbox, part(turn, is_drilled));
            assert!(distance < limit, "{distance} for {input}, turned by {turn:?}");
        }
    }
}

#[test]
fn faces_that_nearly_lie_in_planes_of_samples_keep_their_edges() {
    let sandbox = Sandbox::new();
    for turn in [[0.0, 0.01, 0.02], [0.0, 0.0, 0.05], [0.0, 0.1, 0.2]] {
        sandbox.run(&format!("sdf {} -o a.nrrd", formula(turn, false))).ok();
        assert_within(sandbox.solid("mesh a.nrrd --sharp").1.area, 6.0 * 576.0, 0.001);
    }
}

#[test]
fn a_sheared_grid_with_unequal_steps_gives_the_same_box() {
    let steps = DMat3::from_cols_array(&[1.0, 0.0, 0.1, 0.2, 0.9, 0.0, 0.0, -0.15, 1.3]);
    let origin = steps * DVec3::splat(-27.4);
    let rows = [0, 1, 2].map(|row| steps.row(row).extend(origin[row]).to_array());
    let shape = part(TURNS[1], false);
    let at = |(i, j, k)| shape(origin + steps * DVec3::new(i as f64, j as f64, k as f64)) as f32;
    let sandbox = Sandbox::with("a.nii", Nifti::with_affine(rows).file(&Array3::from_shape_fn([56; 3], at)));
    assert_within(sandbox.solid("mesh a.nii --sdf --sharp").1.area, 6.0 * 576.0, 0.001);
    assert!(furthest(&sandbox, shape) < 0.15);
}

#[test]
fn smooth_shapes_keep_their_bytes() {
    let sandbox = Sandbox::new();
    let turn = DMat3::from_euler(EulerRot::ZYX, 0.3, 0.5, 0.9);
    let shapes: [&dyn Fn(DVec3) -> f64; 3] =
        [&|point| point.length() - 2.5, &|point| (point.truncate().length() - 14.0).hypot(point.z) - 3.0, &|point| {
            to_box(turn * point, 8.0) - 4.0
        }];
    for shape in shapes {
        let input = sampled(&sandbox, shape);
        sandbox.run(&format!("mesh {input} -o plain.stl")).ok();
        sandbox.run(&format!("mesh {input} --sharp -o out.stl")).ok().remarks(&["--sharp found no edge"]);
        assert!(sandbox.read("plain.stl") == sandbox.read("out.stl"));
    }
}

#[test]
fn an_edge_is_kept_only_above_the_angle() {
    let sandbox = Sandbox::new();
    let ridge = "mesh --expr 'max(z+0.2*abs(x-0.013)-0.1,-1)' --border open --resolution 20".replace('\'', "");
    let distance = |point: DVec3| point.z + 0.2 * (point.x - 0.013).abs() - 0.1;
    sandbox.run(&format!("{ridge} --sharp -o out.stl")).ok();
    assert!(furthest(&sandbox, distance) > 0.005);
    sandbox.run(&format!("{ridge} --sharp=20 -o out.stl")).ok();
    assert!(furthest(&sandbox, distance) < 1e-4);
    sandbox.run(&format!("{ridge} --sharp=180 -o out.stl")).fails(2, &["--sharp", "between 0 and 180"]);
}

#[test]
fn caps_have_sharp_rims_and_the_grid_has_corners() {
    let sandbox = Sandbox::new();
    for (border, side) in [("voxel", 11.0), ("sample", 10.0)] {
        let input = format!("--expr plane(1,2,5) --bounds -5:5 --resolution 11 --border {border}");
        assert_within(sandbox.solid(&format!("mesh {input} --sharp")).1.volume, side * side * side / 2.0, 2e-4);
    }
    sandbox.write("full.npy", npy(&Array3::from_elem([3, 4, 5], 1u8)));
    assert_within(sandbox.solid("mesh full.npy --level 0.5 --inside above --sharp").1.area, 94.0, 1e-6);
}

#[test]
fn clipping_smoothing_and_simplifying_keep_the_edges() {
    let sandbox = Sandbox::new();
    let input = formula(TURNS[1], false);
    assert_within(sandbox.solid(&format!("mesh {input} --sharp --clip z=0")).1.volume, 13824.0 / 2.0, 1e-5);
    sandbox.solid(&format!("mesh {input} --sharp --smooth"));
    assert!(furthest(&sandbox, part(TURNS[1], false)) < 0.01);
    let (printed, found) = sandbox.solid(&format!("mesh {input} --sharp --max-error 0.005"));
    assert!(printed["triangles"].as_u64().unwrap() <= 100);
    assert_within(found.area, 6.0 * 576.0, 1e-3);

    // A PLY remembers the angle, and any other mesh can be given one.
    sandbox.run(&format!("mesh {input} --sharp -o a.ply -o a.stl")).ok();
    for (file, keeps_edges) in [("a.ply", true), ("a.stl --sharp", true), ("a.stl", false)] {
        sandbox.solid(&format!("convert {file} --smooth"));
        assert_eq!(furthest(&sandbox, part(TURNS[1], false)) < 0.01, keeps_edges, "{file}");
    }
}

#[test]
fn the_normals_in_obj_are_those_of_the_faces() {
    let sandbox = Sandbox::new();
    let input = sampled(&sandbox, part(TURNS[0], false));
    sandbox.run(&format!("mesh {input} --sharp --normals -o a.obj")).ok();
    let text = String::from_utf8(sandbox.read("a.obj")).unwrap();
    let records = |key: &'static str| text.lines().filter_map(move |line| line.strip_prefix(key));
    let vector = |line: &str| DVec3::from_slice(&Vec::from_iter(line.split(' ').map(|word| word.parse().unwrap())));
    let [points, normals] = ["v ", "vn "].map(|key| Vec::from_iter(records(key).map(vector)));
    for face in records("f ") {
        let indices = Vec::from_iter(face.replace("//", " ").split(' ').map(|word| word.parse::<usize>().unwrap() - 1));
        let [a, b, c] = [0, 2, 4].map(|corner| points[indices[corner]]);
        let own = (b - a).cross(c - a).normalize();
        assert!([1, 3, 5].iter().all(|&corner| normals[indices[corner]].dot(own) > 0.999), "{face}");
    }
    assert!(normals.len() > points.len());
}

#[test]
fn rough_samples_give_a_solid_that_does_not_cut_itself() {
    let sandbox = Sandbox::new();
    let flags =
        ["", "--border sample", "--topology trilinear", "--smooth=5", "--max-error 0.1", "--clip 104,104,104:1,2,3"];
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut point = || DVec3::new(random.f64(), random.f64(), random.f64());
        // Thin boxes that cut each other have many edges within a cell of one another.
        let boxes = [(); 6].map(|()| (point() * 9.0, DMat3::from_axis_angle(point().normalize(), 2.0), point() * 3.0));
        let mut samples = noise([10, 9, 8], seed);
        for ((i, j, k), value) in samples.indexed_iter_mut() {
            let at = DVec3::new(i as f64, j as f64, k as f64);
            let distances =
                boxes.iter().map(|&(centre, turn, half)| ((turn * (at - centre)).abs() - half).max_element());
            let distance = distances.fold(f64::MAX, f64::min) as f32;
            *value = match seed / 6 {
                0 => distance,
                1 => distance + 0.05 * *value,
                2 => {
                    if *value > 0.95 {
                        f32::NAN
                    } else {
                        distance
                    }
                }
                _ => (3.0 * *value).round(),
            };
        }
        sandbox.write("a.npy", npy(&samples));
        sandbox.solid(&format!("mesh a.npy --sdf --origin 100,100,100 --sharp {}", flags[seed as usize % 6]));
        assert_eq!(crossings(&read_stl(&sandbox.read("out.stl"))), 0, "seed {seed}");
    }
}

#[test]
fn a_mask_is_left_as_it_is_with_a_note() {
    let sandbox = Sandbox::with("a.npy", npy(&block(8, 1u8, 0)));
    for flags in ["", "--level 0.5 --inside above", "--labels"] {
        sandbox.run(&format!("mesh a.npy {flags} -o plain.ply")).ok();
        sandbox.run(&format!("mesh a.npy {flags} --sharp -o out.ply")).ok().remarks(&["--sharp has nothing to go on"]);
        assert!(sandbox.read("plain.ply") == sandbox.read("out.ply"));
    }
}

#[test]
fn threads_pipes_and_parts_give_the_same_bytes() {
    let sandbox = Sandbox::new();
    let input = "--expr rotate(difference(box(1,0.5,1.5),cylinder(0.15)),20,10,30) --resolution 100";
    sandbox.run(&format!("sdf {input} -o a.nrrd")).ok();
    for input in [input, "a.nrrd"] {
        sandbox.solid(&format!("mesh {input} --sdf --sharp --threads 1 -o one.ply"));
        sandbox.run(&format!("mesh {input} --sdf --sharp --threads 5 -o five.ply")).ok();
        (0..5).for_each(|part| {
            _ = sandbox.run(&format!("mesh {input} --sdf --sharp --part {part}/5 -o {part}.ply")).ok()
        });
        sandbox.run("merge 0.ply 1.ply 2.ply 3.ply 4.ply -o merged.ply").ok();
        assert!(
            sandbox.read("one.ply") == sandbox.read("five.ply")
                && sandbox.read("one.ply") == sandbox.read("merged.ply")
        );
    }
    sandbox.pipe(&sandbox.read("a.nrrd"), "mesh - --sdf --sharp -o piped.ply").ok();
    assert!(sandbox.read("one.ply") == sandbox.read("piped.ply"));

    sandbox.run("mesh a.nrrd --sdf --part 0/5 -o 0.ply").ok();
    sandbox.run("merge 0.ply 1.ply 2.ply 3.ply 4.ply -o mixed.ply").fails(1, &["job"]);
}

#[test]
fn contours_keep_their_corners() {
    let sandbox = Sandbox::new();
    for degrees in [0.0, 17.0, 45.0f64] {
        let back = DMat3::from_rotation_z(-degrees.to_radians());
        let at = |(i, j)| to_box(back * (ORIGIN + DVec3::new(i as f64, j as f64, 0.0)).with_z(0.0), HALF) as f32;
        sandbox.write("a.npy", npy(&Array2::from_shape_fn([48; 2], at)));
        let cut = format!("{} --plane z=0.3", formula([0.0, 0.0, degrees], false));
        for (input, share) in [("a.npy --sdf", 3e-4), (&cut, 1e-5)] {
            let printed = sandbox.json(&format!("contour {input} --sharp"));
            assert_within(printed["area"].as_f64().unwrap(), 576.0, share);
            assert_within(printed["perimeter"].as_f64().unwrap(), 96.0, share);
        }
    }
    // A cut across the diagonal of a box is a regular hexagon.
    let printed = sandbox.json(&format!("contour {} --plane 0,0,0:1,1,1 --sharp", formula(TURNS[0], false)));
    assert_within(printed["perimeter"].as_f64().unwrap(), 6.0 * HALF * 2f64.sqrt(), 1e-5);
    sandbox.run("contour a.npy --level 0 --level 1 --bands --sharp").fails(2, &["--sharp", "--bands"]);
}
