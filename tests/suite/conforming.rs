//! Labels that conform share their triangles and are each a solid; blocky surfaces are the voxels' own faces.

use std::f64::consts::PI;

use glam::DVec3;
use ndarray::{Array3, s};
use serde_json::Value;

use crate::support::*;

const STEPS: [&str; 4] = ["", "--smooth", "--smooth --simplify 15%", "--max-error 0.3"];

#[track_caller]
fn partition(sandbox: &Sandbox, flags: &str) -> (Vec<Value>, Vec<Triangle>) {
    sandbox.touching(&format!("mesh a.npy --origin 100,100,100 {flags}"))
}

#[test]
fn grains_fill_their_box_and_keep_their_volumes() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([22; 3], 9)));
    for steps in STEPS {
        let (rows, hull) = partition(&sandbox, &format!("--conforming {steps}"));
        let hull = judge(&hull);
        assert_eq!((hull.fault, hull.euler, rows.len()), (None, 2, 9));
        assert_within(hull.area, 6.0 * 22.0 * 22.0, 1e-6);
        assert_within(hull.volume, 22.0 * 22.0 * 22.0, 1e-6);
        assert!(!steps.starts_with("--max-error") || rows.iter().all(|row| number(row, "deviation") <= 0.3));
        for row in rows.iter().filter(|row| number(row, "voxels") > 300.0) {
            assert_within(number(row, "volume"), number(row, "voxels"), 0.02);
        }
    }
}

#[test]
fn simplifying_keeps_every_contact() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([20; 3], 80)));
    let pairs = |flags: &str| {
        let rows = sandbox.json_lines(&format!("stats a.npy --contacts --smooth {flags}"));
        Vec::from_iter(rows.iter().map(|row| facts(row, ["label", "other"])))
    };
    assert_eq!(pairs("--simplify 10%"), pairs(""));
}

#[test]
fn a_thin_oblique_layer_keeps_its_volume_and_alone_its_label() {
    let sandbox =
        Sandbox::with("a.npy", npy(&Array3::from_shape_fn([16; 3], |(i, j, k)| 1 + u8::from(i + j + k == 23))));
    for row in partition(&sandbox, "--conforming").0 {
        assert_within(number(&row, "volume"), number(&row, "voxels"), 0.02);
    }
    sandbox.run("mesh a.npy --conforming --label 2 -o one.ply").ok();
    assert_eq!(sandbox.json("stats one.ply --contacts")["label"], 2);
    sandbox.run("convert one.ply --largest -o one.stl").ok();
}

#[test]
fn noise_gives_solids_without_gaps_or_crossings() {
    let sandbox = Sandbox::new();
    for seed in 0..16 {
        let has_background = seed % 8 < 4;
        let label = |value: f32| (2.0 * value + 2.0) as u8 + u8::from(!has_background);
        sandbox.write("a.npy", npy(&noise([6, 5, 1 + seed % 5], seed as u64).mapv(label)));
        let mirror = if seed < 8 { "" } else { "--mirror x --spacing 1,2,3" };
        let hull = partition(&sandbox, &format!("--conforming {} {mirror}", STEPS[seed % 4])).1;
        assert!(has_background || (judge(&hull).fault, judge(&hull).euler) == (None, 2), "seed {seed}");
    }
}

#[test]
fn a_dropped_speck_goes_to_its_surroundings() {
    let mut labels = block(8, 1u8, 0);
    labels.slice_mut(s![5..9, 1..9, 1..9]).fill(2);
    (labels[[2, 4, 4]], labels[[7, 4, 4]]) = (2, 0);
    let sandbox = Sandbox::with("a.npy", npy(&labels));
    for (flags, volumes) in
        [("", [255, 256]), ("--min-volume 2", [256, 255]), ("--largest --fill-cavities", [256, 256])]
    {
        let rows = partition(&sandbox, &format!("--conforming {flags}")).0;
        assert_near(&rows.iter().map(|row| row["volume"].clone()).collect(), volumes);
    }
}

#[test]
fn contacts_have_the_areas_of_the_true_shapes() {
    let half = |(i, j, k)| {
        let point = DVec3::new(i as f64, j as f64, k as f64) - 23.5;
        u8::from(point.length() < 20.0) * (1 + u8::from(point.dot(DVec3::new(0.6, 0.48, 0.64)) > 0.0))
    };
    let sandbox = Sandbox::with("a.npy", npy(&Array3::from_shape_fn([48; 3], half)));
    let rows = sandbox.json_lines("stats a.npy --contacts --smooth");
    assert_eq!(rows.len(), 3);
    for (row, (pair, area)) in rows.iter().zip([([1, 0], 800.0), ([1, 2], 400.0), ([2, 0], 800.0)]) {
        assert_near(&facts(row, ["label", "other"]), pair);
        assert_within(number(row, "area"), area * PI, 0.015);
    }
}

#[test]
fn one_ply_is_read_back_as_its_labels() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([12; 3], 5)));
    sandbox.write("names.csv", "2,end_header é,#102030\n");
    for encoding in ["", "--ascii"] {
        let written =
            sandbox.json_lines(&format!("mesh a.npy --conforming --smooth --names names.csv -o a.ply {encoding}"));
        let read = sandbox.json_lines("stats a.ply --check");
        let keys = |rows: &[Value]| {
            Vec::from_iter(rows.iter().map(|row| facts(row, ["label", "name", "voxels", "triangles"])))
        };
        assert_eq!(keys(&read), keys(&written));
        read.iter().zip(&written).for_each(|(read, written)| assert_near(&read["volume"], written["volume"].clone()));
        sandbox.run(&format!("convert a.ply -o b.ply {encoding}")).ok();
        assert_eq!(
            sandbox.json_lines("stats a.ply --contacts").len(),
            sandbox.json_lines("stats b.ply --contacts").len()
        );
    }
    sandbox.run("convert a.ply --smooth -o c.ply").fails(1, &["--smooth", "label map"]);
}

#[test]
fn threads_change_no_byte() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([40; 3], 30)));
    let bytes = |threads| {
        sandbox.run(&format!("mesh a.npy --conforming --smooth --simplify 50% --threads {threads} -o -")).ok().stdout
    };
    assert!(bytes(1) == bytes(5));
}

#[test]
fn a_blocky_surface_has_the_faces_of_its_voxels() {
    let sandbox = Sandbox::with("a.npy", npy(&block(25, 1u8, 0)));
    let found = sandbox.solid("mesh a.npy --blocky").1;
    assert_eq!(found.area, 3750.0);
    assert_within(found.volume, 15625.0, 1e-12);
    assert!(number(&sandbox.solid("mesh a.npy --blocky --max-error 0.001").0, "triangles") <= 24.0);

    for seed in 0..6 {
        let mask = noise([7, 6, 5], seed).mapv(|value| u8::from(value > 0.0));
        sandbox.write("a.npy", npy(&mask));
        let is_set = |at: [usize; 3]| mask.get(at) == Some(&1);
        let voxels = Vec::from_iter(mask.indexed_iter().map(|(at, _)| at.into()).filter(|&at| is_set(at)));
        let joined = |at: &[usize; 3]| {
            (0..3).filter(|&axis| is_set([0, 1, 2].map(|each| at[each] + usize::from(each == axis)))).count()
        };
        let faces = 6 * voxels.len() - 2 * voxels.iter().map(joined).sum::<usize>();
        let found = sandbox.solid("mesh a.npy --blocky --origin 10,10,10").1;
        assert_within(found.area, faces as f64, 2e-3);
        assert_within(found.volume, voxels.len() as f64, 2e-3);
        assert_eq!(crossings(&read_stl(&sandbox.read("out.stl"))), 0);
    }
}

#[test]
fn what_would_part_the_labels_is_refused() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([6; 3], 3)));
    for flag in ["--grow 1", "--border open", "--sharp"] {
        let name = flag.split(' ').next().unwrap();
        sandbox.run(&format!("stats a.npy --conforming {flag}")).fails(2, &[name, "--conforming"]);
    }
    sandbox.run("mesh a.npy --labels -o a.smesh").fails(2, &["--conforming"]);
}
