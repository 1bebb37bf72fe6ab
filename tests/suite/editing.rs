//! Steps that edit a volume give the analytic shape, on any lattice and however the job is divided.

use std::collections::HashSet;
use std::f64::consts::PI;

use glam::{DAffine3, DVec3};
use ndarray::Array3;
use serde_json::json;

use crate::support::{
    Nifti, Sandbox, assert_near, assert_within, block, cuboid_obj, gzip, noise, npy, read_npy, read_stl,
};

const CENTRE: DVec3 = DVec3::new(17.63, 17.77, 17.29);
const SCAN: &str = "scan.npy --level 500 --inside above";

fn ball(radius: f64) -> f64 {
    4.0 / 3.0 * PI * radius.powi(3)
}

/// A function of the offset from the centre, on a grid of 36³.
fn around<T>(function: impl Fn(DVec3) -> T) -> Array3<T> {
    Array3::from_shape_fn([36; 3], |(i, j, k)| function(DVec3::new(i as f64, j as f64, k as f64) - CENTRE))
}

/// As a scanner sees a surface at this signed distance. The level is 500.
fn intensity(distance: f64) -> f32 {
    (1000.0 / (1.0 + distance.exp())) as f32
}

fn with_ball() -> Sandbox {
    Sandbox::with("scan.npy", npy(&around(|offset| intensity(offset.length() - 12.0))))
}

fn vertices(sandbox: &Sandbox) -> Vec<DVec3> {
    read_stl(&sandbox.read("out.stl"))
        .as_flattened()
        .iter()
        .map(|&corner| glam::Vec3::from(corner).as_dvec3())
        .collect()
}

fn greatest_error(sandbox: &Sandbox, radius: f64) -> f64 {
    vertices(sandbox).iter().map(|vertex| (vertex.distance(CENTRE) - radius).abs()).fold(0.0, f64::max)
}

#[test]
fn an_offset_is_true_to_a_twentieth_of_a_step() {
    let sandbox = with_ball();
    for distance in [0.3, -0.3, 3.0, -4.0, 14.0] {
        sandbox.solid(&format!("mesh {SCAN} --grow {distance}"));
        assert!(greatest_error(&sandbox, 12.0 + distance) < 0.05, "{distance}");
    }
}

#[test]
fn thick_and_sheared_slices_give_the_same_shapes() {
    let rows = [[0.8, 0.1, 0.0, -2.0], [0.0, -0.8, 0.7, 30.0], [0.0, 0.0, 2.0, 0.0]];
    let affine = DAffine3::from_cols_array_2d(&[0, 1, 2, 3].map(|column| rows.map(|row| row[column])));
    let radius = |(i, j, k)| affine.transform_point3(DVec3::new(i as f64, j as f64, k as f64)).distance(CENTRE);
    let scan = Array3::from_shape_fn([46, 50, 19], |index| intensity((radius(index) - 10.0) / 2.0));
    let sandbox = Sandbox::with("scan.nii", Nifti::with_affine(rows).file(&scan));
    sandbox.solid("mesh scan.nii --level 500 --grow 4");
    assert!(greatest_error(&sandbox, 14.0) < 0.15);

    // A round Gaussian adds three times its variance to the squared radius.
    let squares = Array3::from_shape_fn([46, 50, 19], |index| radius(index).powi(2) as f32);
    sandbox.write("squares.nii", Nifti::with_affine(rows).file(&squares));
    sandbox.solid("mesh squares.nii --level 76 --inside below --blur 2");
    assert!(greatest_error(&sandbox, 8.0) < 0.1);
}

#[test]
fn what_a_step_does_not_reach_keeps_its_vertices() {
    let pitted =
        around(|offset| intensity((offset.length() - 12.0).max((1.5 - offset.truncate().length()).min(offset.z))));
    let sandbox = Sandbox::with("scan.npy", npy(&pitted));
    sandbox.write("box.obj", cuboid_obj([36.0, 36.0, 25.0], [0.0; 3], true));
    let lower_half = |flags: &str| {
        let (_, judgement) = sandbox.solid(&format!("mesh {SCAN} {flags}"));
        let low = vertices(&sandbox).into_iter().filter(|vertex| vertex.z < 15.0 && vertex.distance(CENTRE) > 11.0);
        (HashSet::<_>::from_iter(low.map(|vertex| (vertex * 1e3).round().as_ivec3())), judgement)
    };
    let (plain, _) = lower_half("");
    for flags in ["--close 3", "--open 2", "--hollow 3", "--mask box.obj", "--clip z=25"] {
        let (edited, judgement) = lower_half(flags);
        assert!(plain.symmetric_difference(&edited).count() < plain.len() / 200, "{flags}");
        if flags == "--close 3" {
            assert_within(judgement.volume, ball(12.0), 0.01);
        }
    }
}

#[test]
fn opening_cuts_a_bridge_and_bodies_are_chosen_before_it() {
    let sandbox = Sandbox::new();
    let dumbbell = "mesh --expr union(translate(sphere(8),-12,0,0),translate(sphere(8),12,0,0),box(24,2,2),translate(sphere(3),0,12,0)) --bounds auto --spacing 0.8";
    let (_, opened) = sandbox.solid(&format!("{dumbbell} --open 2 --largest=2"));
    assert_eq!(opened.components, 2);
    assert_within(opened.volume, 2.0 * ball(8.0), 0.02);
    // The small ball would be joined to the others.
    assert!(sandbox.solid(&format!("{dumbbell} --grow 4 --largest")).0["bounds"][1][1].as_f64().unwrap() < 12.1);
}

#[test]
fn cavities_are_filled_before_hollowing() {
    let sandbox = Sandbox::with(
        "scan.npy",
        npy(&around(|offset| intensity((offset.length() - 12.0).max(4.0 - offset.length())))),
    );
    assert_eq!(sandbox.solid(&format!("mesh {SCAN} --hollow 2.5")).1.components, 4);
    let (_, hollow) = sandbox.solid(&format!("mesh {SCAN} --hollow 2.5 --fill-cavities"));
    assert_eq!(hollow.components, 2);
    assert_within(hollow.volume, ball(12.0) - ball(9.5), 0.01);
}

#[test]
fn a_cap_at_the_border_is_part_of_the_surface() {
    let sandbox = Sandbox::with("full.npy", npy(&Array3::from_elem([12; 3], 1u8)));
    assert_near(&sandbox.solid("mesh full.npy --grow 2").0["bounds"], json!([vec![-2.5; 3], vec![13.5; 3]]));
    assert_near(
        &sandbox.solid("mesh full.npy --grow -2.25 --border sample").0["bounds"],
        json!([vec![2.25; 3], vec![8.75; 3]]),
    );
}

#[test]
fn a_range_is_interpolated_to_both_ends() {
    let sandbox = Sandbox::with("radius.npy", npy(&around(|offset| offset.length() as f32)));
    assert_within(sandbox.solid("mesh radius.npy --range 7.3:12.6").1.volume, ball(12.6) - ball(7.3), 0.005);
    sandbox.run("mesh radius.npy --range 1:2 --level 3 -o out.stl").fails(2, &["--range", "--level"]);
}

#[test]
fn a_mask_may_be_on_another_grid_and_in_another_frame() {
    let sandbox = with_ball();
    let half = Array3::from_shape_fn([30; 3], |(i, ..)| u8::from(i < 12) * (1 + i as u8 % 3));
    let rows = [[2.0, 0.0, 0.0, CENTRE.x - 23.0], [0.0, -2.0, 0.0, 50.0], [0.0, 0.0, 2.0, -4.0]];
    sandbox.write("half.nii", Nifti::with_affine(rows).file(&half));
    assert_within(sandbox.solid(&format!("mesh {SCAN} --mask half.nii")).1.volume, ball(12.0) / 2.0, 0.02);
    sandbox
        .run(&format!("mesh {SCAN} --origin 500,0,0 --mask half.nii -o out.stl"))
        .fails(1, &["half.nii", "misses the grid"]);

    sandbox.write("bare.npy", npy(&around(|offset| u8::from(offset.y < 0.0))));
    let (_, scaled) = sandbox.solid(&format!("mesh {SCAN} --spacing 2 --origin 500,0,0 --mask bare.npy"));
    assert_within(scaled.volume, 4.0 * ball(12.0), 0.05);
}

#[test]
fn thick_slices_lose_their_terraces() {
    let radius = |(i, j, k)| DVec3::new(i as f64, j as f64, 3.0 * k as f64).distance(CENTRE);
    let sandbox = Sandbox::with(
        "mask.npy",
        npy(&Array3::from_shape_fn([36, 36, 13], |index| 5 * u8::from(radius(index) < 15.0))),
    );
    let sphericity =
        |flags| sandbox.json(&format!("stats mask.npy --spacing 1,1,3 {flags}"))["sphericity"].as_f64().unwrap();
    assert!(sphericity("") < 0.87);
    for flags in ["--resample 1", "--labels --resample 1", "--blur 2", "--labels --blur 2"] {
        assert!(sphericity(flags) > 0.975, "{flags}: {}", sphericity(flags));
    }
    assert_within(sandbox.solid("mesh mask.npy --spacing 1,1,3 --resample 1").1.volume, ball(15.0), 0.02);
}

#[test]
fn a_large_cube_gives_the_median_or_the_commonest_label_of_its_samples() {
    let filtered = |samples: &Array3<f32>, flags: &str, reach: isize, choose: &dyn Fn(Vec<f32>, f32) -> f32| {
        let sandbox = Sandbox::with("a.npy", npy(samples));
        sandbox.run(&format!("convert a.npy {flags} --median={reach} -o b.npy")).ok();
        let (got, shape) = (read_npy(&sandbox.read("b.npy")), samples.shape());
        for ((i, j, k), &own) in samples.indexed_iter() {
            let around = |at: usize, axis: usize| {
                (-reach..=reach).map(move |step| at.saturating_add_signed(step).min(shape[axis] - 1))
            };
            let cube = itertools::iproduct!(around(i, 0), around(j, 1), around(k, 2)).map(|at| samples[at]);
            let mut values = Vec::from_iter(cube.filter(|value| !value.is_nan()));
            values.sort_by(f32::total_cmp);
            let expected = if own.is_nan() { own } else { choose(values, own) };
            assert_eq!(got[[i, j, k]].to_bits(), expected.to_bits(), "{flags} at {i}, {j}, {k}");
        }
    };
    // Two tiles each way, one of them uniform.
    let mut samples = noise([3, 38, 45], 1).mapv(|value| if value.abs() < 0.1 { f32::NAN } else { value });
    samples.slice_mut(ndarray::s![.., 28.., 28..]).fill(0.5);
    filtered(&samples, "", 3, &|values, _| values[values.len() / 2]);
    let commonest = |values: Vec<f32>, own: f32| {
        let runs = values.chunk_by(|a, b| a == b);
        runs.rev().max_by_key(|run| (run.len(), run[0] == own)).unwrap()[0]
    };
    filtered(&noise([9, 5, 35], 2).mapv(|value| (50.0 * value.abs()).floor() * 3.0), "--labels", 3, &commonest);
}

#[test]
fn a_label_that_vanishes_is_named() {
    let mut labels = block(12, 3u8, 0);
    labels[[6, 6, 6]] = 77;
    let sandbox = Sandbox::with("labels.npy", npy(&labels));
    for flags in ["--median", "--blur 1", "--open 1.5"] {
        sandbox.run(&format!("stats labels.npy --labels {flags}")).ok().remarks(&["warning", "label 77"]);
    }
    assert_eq!(sandbox.json_lines("stats labels.npy --labels --resample 0.5").len(), 2);
}

#[test]
fn the_surface_ends_at_missing_samples() {
    let seen = |(i, j, k): (usize, usize, usize)| if k > 10 || (i, j) == (5, 5) { f32::NAN } else { 8.3 - k as f32 };
    let sandbox = Sandbox::with("fused.npy", npy(&Array3::from_shape_fn([20; 3], seen)));
    let open = sandbox.json("stats fused.npy --sdf --border open --missing open");
    assert_near(&open["area"], 19.0 * 19.0 - 4.0);
    assert_eq!([&open["vertices"], &open["closed"]], [&json!(399), &json!(false)]);
}

#[test]
fn a_saved_grid_holds_the_distances_to_the_edited_surface() {
    let sandbox = with_ball();
    sandbox.run(&format!("convert {SCAN} --grow -2 -o out.npy -o out.nrrd")).ok();
    let distances = read_npy(&sandbox.read("out.npy"));
    let padding = (distances.shape()[0] - 36) as f64 / 2.0;
    for (index, &distance) in distances.indexed_iter() {
        let radius = (DVec3::from([0, 1, 2].map(|axis| index[axis] as f64)) - padding).distance(CENTRE);
        assert!((f64::from(distance) - (radius - 10.0)).abs() < 0.1, "{distance} at radius {radius}");
    }
    assert_within(sandbox.solid("mesh out.nrrd").1.volume, ball(10.0), 0.015);
}

#[test]
fn contours_see_the_edited_grid() {
    let disc =
        ndarray::Array2::from_shape_fn([36; 2], |(i, j)| intensity((i as f64 - 17.6).hypot(j as f64 - 17.7) - 12.0));
    let sandbox = Sandbox::with("disc.npy", npy(&disc));
    let ring = sandbox.json("contour disc.npy --level 500 --grow 10 --hollow 3");
    assert_within(ring["area"].as_f64().unwrap(), PI * (22.0 * 22.0 - 19.0 * 19.0), 0.005);
    assert_eq!([&ring["level"], &ring["holes"]], [&json!(500.0), &json!(1)]);
}

#[test]
fn lengths_are_in_the_unit_of_the_output() {
    let sandbox = with_ball();
    let run = sandbox.run(&format!("stats {SCAN} --units cm --to-units mm --grow 20 --clip z=172.9 --scale 3 --json"));
    let run = run.remarks(&["--clip changed the volume by -49.9"]);
    assert_within(run.json()["volume"].as_f64().unwrap(), 27.0 * ball(140.0) / 2.0, 0.01);
}

#[test]
fn a_grid_whose_steps_are_lost_in_its_coordinates_is_not_edited() {
    let sandbox = Sandbox::with("a.npy", npy(&block(3, 1u8, 0)));
    for place in ["--spacing 1e30,1,1", "--spacing 1,1e-30,1", "--origin 1e30,0,0"] {
        for job in ["info a.npy --grow 1", "convert a.npy --mask a.npy -o b.nrrd", "info a.npy --labels --blur 1"] {
            sandbox.run(&format!("{job} {place}")).fails(1, &["a.npy", "cannot be edited", "--spacing"]);
        }
    }
    sandbox.run("info a.npy --spacing 1e30,1,1").ok();
    sandbox.run("info a.npy --grow 1 --spacing 1e-5,1,1").fails(1, &["--grow reaches", "--spacing"]);
}

#[test]
fn absurd_lengths_and_empty_results_are_refused_with_the_numbers() {
    let sandbox = with_ball();
    for (flags, words) in [
        ("--resample 0.001", ["--resample", "36000"]),
        ("--resample 100", ["--resample", "36"]),
        ("--blur 500", ["--blur 500", "36"]),
        ("--blur 0.001", ["--blur 0.001", "finest step is 1"]),
        ("--close 1e9", ["--close", "36"]),
        ("--hollow 0.2", ["--hollow 0.2", "--resample"]),
        ("--open 14", ["--open 14 leaves nothing", "--allow-empty"]),
        ("--clip z=-5", ["--clip leaves nothing", "-0.5 to 35.5"]),
        ("--clip z=2", ["--clip leaves nothing", "-z="]),
    ] {
        sandbox.run(&format!("mesh {SCAN} {flags} -o out.stl")).fails(1, &words);
    }
    sandbox.run(&format!("convert {SCAN} --grow -15 -o out.nrrd")).fails(1, &["--grow -15 leaves nothing"]);
    assert_eq!(sandbox.names(), ["scan.npy"]);
}

#[test]
fn parts_pipes_and_threads_give_the_same_bytes() {
    // It is deep enough for several blocks of planes.
    let mut samples = noise([11, 10, 150], 1);
    samples[[4, 4, 70]] = f32::NAN;
    let file = Nifti::identity().file(&samples);
    let sandbox = Sandbox::with("in.nii.gz", gzip(&file));
    sandbox.write("in.nii", &file);
    for flags in [
        "--resample 0.8 --median --blur 0.7",
        "--blur 1 --close 1.5 --grow 0.5 --hollow 1.5",
        "--clip 5,5,70:9,3,0.2 --clip z=120 --border sample",
        "--clip x=5.2 --max-error 0.1",
        "--missing open",
    ] {
        let job = |input: &str| format!("mesh {input} --level 0 --inside above {flags}");
        sandbox.run(&format!("{} --threads 1 -o whole.ply", job("in.nii"))).ok();
        sandbox.pipe(&file, &format!("{} --threads 3 -o piped.ply", job("-"))).ok();
        (0..4).for_each(|part| drop(sandbox.run(&format!("{} --part {part}/4 -o {part}.ply", job("in.nii.gz"))).ok()));
        sandbox.run("merge 0.ply 1.ply 2.ply 3.ply -o merged.ply").ok();
        assert!(
            ["piped.ply", "merged.ply"].iter().all(|name| sandbox.read(name) == sandbox.read("whole.ply")),
            "{flags}"
        );
    }
    sandbox.run("mesh in.nii --level 0 --inside above --missing open --blur 0.3 --part 3/4 -o 3.ply").ok();
    sandbox.run("merge 0.ply 1.ply 2.ply 3.ply -o merged.ply").fails(1, &["job"]);
}

#[test]
fn a_ball_that_only_just_fits_between_the_samples_is_found() {
    let sandbox = Sandbox::new();
    // The samples nearest to the middle of the plate, and of the gap, are 1.5 from it.
    let volume = |shape: &str, flags: &str| {
        sandbox.solid(&format!("mesh --expr {shape} --bounds -16.5:16.5 --spacing 1,1,3 {flags}")).1.volume
    };
    assert_within(volume("box(28,28,7)", "--open 3"), volume("box(28,28,7)", ""), 0.1);
    let hollow = "difference(box(30,30,20),box(24,24,7))";
    assert_within(volume(hollow, "--close 3"), volume(hollow, ""), 0.04);
    assert_within(volume(hollow, "--close 3.8"), volume("box(30,30,20)", ""), 0.001);
}

#[test]
fn a_part_that_lies_in_one_thick_slice_keeps_its_thickness() {
    let plate = Array3::from_shape_fn([30, 30, 7], |(i, j, k)| {
        u8::from((5..25).contains(&i) && (5..25).contains(&j) && k == 3)
    });
    let sandbox = Sandbox::with("plate.npy", npy(&plate));
    let plain = sandbox.solid("mesh plate.npy --spacing 1,1,4").1.volume;
    for flags in ["", "--labels"] {
        assert_within(
            sandbox.solid(&format!("mesh plate.npy --spacing 1,1,4 --resample 1 {flags}")).1.volume,
            plain,
            0.05,
        );
    }
}

#[test]
fn automatic_bounds_go_around_the_level() {
    let shell = Sandbox::new().solid("mesh --expr sphere(1) --bounds auto --resolution 64 --range 0.3:0.6").1;
    assert_within(shell.volume, ball(1.6) - ball(1.3), 0.005);
}

#[test]
fn steps_that_do_less_than_was_meant_say_so() {
    let sandbox = with_ball();
    sandbox.run("stats scan.npy --range 490:510").ok().remarks(&["warning", "jump over"]);
    sandbox.run(&format!("stats {SCAN} --hollow 15")).ok().remarks(&["warning", "no cavity"]);
}
