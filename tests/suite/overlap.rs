//! Dice and its kin, and meshes that become masks.

use ndarray::{Array3, s};
use serde_json::json;

use crate::support::*;

#[test]
fn masks_on_one_grid_are_compared_by_voxels_however_they_are_cropped() {
    let [a, b] = [1, 2].map(|seed| noise([9, 8, 7], seed).mapv(|value| u8::from(value > 0.0)));
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&a));
    let shifted = Nifti::with_affine([[-1.0, 0.0, 0.0, 8.0], [0.0, 1.0, 0.0, 2.0], [0.0, 0.0, 1.0, 0.0]]);
    sandbox.write("b.nii", shifted.file(&b.slice(s![..;-1, 2.., ..]).to_owned()));
    let count = |mask: ndarray::ArrayView3<u8>| mask.iter().map(|&each| f64::from(each)).sum::<f64>();
    let (shared, sum) = (count((&a * &b).slice(s![.., 2.., ..])), count(a.view()) + count(b.slice(s![.., 2.., ..])));
    for flags in ["", "--labels", "--level 0.5", "--smooth", "--rotate 10,20,30"] {
        let row = sandbox.json(&format!("compare a.nii b.nii {flags}"));
        assert_within(number(&row, "dice"), 2.0 * shared / sum, 1e-12);
        assert_within(number(&row, "iou"), shared / (sum - shared), 1e-12);
    }
}

#[test]
fn meshes_are_compared_by_volume_and_by_area() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([10.0; 3], [0.0; 3], true));
    sandbox.write("b.obj", cuboid_obj([10.0; 3], [2.0, 0.0, 0.0], true));
    sandbox.write("far.obj", cuboid_obj([10.0; 3], [1e9, 0.0, 0.0], true));
    sandbox.write("open.obj", "v 0 0 0\nv 4 0 0\nv 0 3 0\nf 1 2 3\n");
    let row = sandbox.json("compare a.obj b.obj --tolerance 1");
    assert_near(&facts(&row, ["dice", "iou"]), json!([0.8, 2.0 / 3.0]));
    // Nine tenths of four sides are near, and a rim of the face that lies within the other.
    assert_within(number(&row, "surface_dice"), (360.0 + 36.0) / 600.0, 0.002);
    let keys = ["dice", "surface_dice"];
    assert_eq!(facts(&sandbox.json("compare a.obj a.obj --tolerance 0"), keys), json!([1.0, 1.0]));
    assert_eq!(facts(&sandbox.json("compare a.obj far.obj --tolerance 1"), keys), json!([0.0, 0.0]));
    assert_eq!(sandbox.json("compare a.obj open.obj")["dice"], json!(null));
}

#[test]
fn a_label_that_one_side_lacks_scores_nothing() {
    let labels = grains([10; 3], 3);
    let sandbox = Sandbox::with("a.npy", npy(&labels));
    sandbox.write("b.npy", npy(&labels.mapv(|label| label % 3)));
    let rows = sandbox.json_lines("compare a.npy b.npy --labels --tolerance 1 --columns dice,surface_dice,hausdorff");
    assert_eq!(rows[2], json!({"dice": 0.0, "surface_dice": 0.0, "hausdorff": null}));
    assert_eq!(facts(&rows[0], ["dice", "surface_dice"]), json!([1.0, 1.0]));
}

#[test]
fn the_mesh_of_labels_becomes_those_labels_again() {
    let oblique = Nifti::with_affine([[0.8, -0.6, 0.1, 5.0], [0.6, 0.8, 0.0, -3.0], [0.0, 0.0, -2.5, 40.0]]);
    let labels = grains([12, 11, 10], 6);
    let (wide, narrow) = (oblique.file(&labels.mapv(|label| 100 * u16::from(label))), oblique.file(&labels));
    // A 3MF has no labels, so its objects are counted.
    for (flags, name) in [("", "a.ply"), ("--blocky", "a.ply"), ("--space lps", "a.ply"), ("--space lps", "a.3mf")] {
        let sandbox = Sandbox::with("a.nii", if name == "a.ply" { &wide } else { &narrow });
        sandbox.run(&format!("mesh a.nii --labels {flags} -o {name}")).ok();
        sandbox.run(&format!("convert {name} --like a.nii -o b.nii")).ok();
        assert!(sandbox.read("b.nii")[352..] == sandbox.read("a.nii")[352..], "{flags}");
    }
}

#[test]
fn objects_are_counted_and_the_smaller_lies_on_top() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&Array3::<u8>::zeros([8; 3])));
    let [small, large] = [2.0, 5.0].map(|side| cuboid_obj([side; 3], [0.5; 3], true));
    sandbox.write("small.obj", small);
    sandbox.write("large.obj", large);
    sandbox.write("far.obj", cuboid_obj([2.0; 3], [50.0; 3], true));
    sandbox
        .run("convert small.obj large.obj --like a.nii -o b.nii")
        .ok()
        .remarks(&["1 small, 2 large", "8 samples lie within more than one"]);
    let rows = sandbox.json_lines("stats b.nii --labels");
    assert_eq!([&rows[0]["voxels"], &rows[1]["voxels"]], [8, 117]);
    sandbox.run("convert far.obj --like a.nii -o c.nii").fails(1, &["no sample of a.nii"]);
    assert_ne!(sandbox.run("convert small.obj --like a.nii -o a.nii").code, 0);
    assert!(!sandbox.path("c.nii").exists());
}

#[test]
fn a_bare_array_takes_the_place_of_the_input() {
    let labels = grains([9, 8, 7], 3);
    let sandbox = Sandbox::with("a.npy", npy(&labels));
    sandbox.run("convert a.npy --labels --spacing 1.2 --like a.npy -o b.npy").ok();
    assert!(sandbox.json_lines("compare a.npy b.npy --labels").iter().all(|row| row["dice"] == 1.0));
}
