//! What is made of options and samples that cannot be meant literally.

use ndarray::{Array3, s};
use serde_json::json;

use crate::support::*;

#[test]
fn level_zero_on_a_mask_means_its_ones() {
    let sandbox = Sandbox::with("a.npy", npy(&block(6, 1_u8, 0)));
    sandbox.write("b.npy.gz", gzip(&npy(&block(6, 1_i16, 0))));
    let expected = sandbox.json("stats a.npy --level 0.5")["volume"].clone();
    for name in ["a.npy", "b.npy.gz"] {
        assert_eq!(sandbox.json(&format!("stats {name} --level 0"))["volume"], expected);
    }
    assert_near(&sandbox.json("contour a.npy --level 0 --plane z=3")["level"], 0.5);
    assert_near(&sandbox.json("stats a.npy --level 0 --inside above")["level"], 0.0);
}

#[test]
fn the_side_that_has_the_whole_border_is_outside() {
    let sandbox = Sandbox::with("a.npy", npy(&block(3, -5_i16, 5)));
    assert_near(&sandbox.json("stats a.npy --level 0")["volume"], 23.1667);
    assert_near(&sandbox.json("contour a.npy --level 0 --plane z=2")["area"], 8.5);
    assert!(!sandbox.run("stats a.npy --level 0 --inside above").ok().stderr.contains("whole border"));
}

#[test]
fn padding_far_below_air_is_not_the_background() {
    let level = |padding: i16| {
        let mut scan = Array3::from_elem((12, 12, 12), padding);
        scan.slice_mut(s![.., 2..10, 2..10]).fill(-1000);
        scan.slice_mut(s![2..10, 4..8, 4..8]).fill(40);
        scan[[5, 5, 5]] = 60;
        Sandbox::with("a.npy", npy(&scan)).json("info a.npy")["level"].as_f64().unwrap()
    };
    for padding in [-32768, -3024, -2000, -1024, -1000] {
        assert!((-900.0..0.0).contains(&level(padding)), "{padding}");
    }
}

#[test]
fn an_offset_that_leaves_the_grid_names_the_padding() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([4.0; 3], [0.0; 3], true));
    sandbox.run("sdf a.obj --resolution 12 -o a.nrrd").ok();
    sandbox.run("stats a.nrrd --level 2.5").fails(1, &["--padding"]);
    assert!(!sandbox.run("stats a.nrrd --level 0.1").ok().stderr.contains("--padding"));
}

#[test]
fn labels_may_be_nearly_whole() {
    let sandbox = Sandbox::with("a.npy", npy(&block(6, 6.9998_f32, 0.0001)));
    assert_eq!(sandbox.json("stats a.npy --labels")["label"], json!(7));
    sandbox.write("b.npy", npy(&block(6, 6.8_f32, 0.0)));
    sandbox.run("stats b.npy --labels").fails(1, &["not a whole number"]);
}

#[test]
fn an_absent_label_costs_only_its_row() {
    let sandbox = Sandbox::with("a.npy", npy(&block(6, 1_u8, 0)));
    assert_eq!(sandbox.run("stats a.npy --label 1,2 --json").remarks(&["label 2"]).json()["label"], json!(1));
    sandbox.run("mesh a.npy --label 1,2 -o a.glb").fails(1, &["label 2"]);
}

#[test]
fn options_that_do_not_apply_are_refused_unless_another_input_may_need_them() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0; 3], [0.0; 3], true));
    sandbox.write("a.npy", npy(&block(6, 1_u8, 0)));
    for flag in ["--level 1", "--sdf", "--border open", "--spacing 2", "--step 2", "--dataset x"] {
        let name = flag.split(' ').next().unwrap();
        sandbox.run(&format!("stats a.obj {flag}")).fails(2, &[name, "does not apply"]);
    }
    sandbox.run("convert a.npy --normals -o b.npy").fails(2, &["--normals"]);
    sandbox.run("info a.npy --dataset x").fails(2, &["--dataset"]);
    sandbox.run("stats a.obj a.npy --spacing 2").ok().remarks(&["--spacing does not apply"]);
}
