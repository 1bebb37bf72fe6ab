//! A periodic grid gives the same, wherever its box begins.

use ndarray::Array3;
use serde_json::json;

use crate::support::*;

fn rolled<T: Copy>(samples: &Array3<T>, [x, y, z]: [usize; 3]) -> Array3<T> {
    let (nx, ny, nz) = samples.dim();
    Array3::from_shape_fn(samples.dim(), |(i, j, k)| samples[[(i + x) % nx, (j + y) % ny, (k + z) % nz]])
}

#[test]
fn a_hollow_body_across_the_border_is_the_solid_that_it_is_within() {
    let cavity = rolled(&radii([24; 3], [1.0; 3]), [3, 0, 0]);
    let body = ndarray::Zip::from(&radii([24; 3], [1.0; 3]))
        .and(&cavity)
        .map_collect(|outer, inner| (outer - 9.0).max(2.5 - inner));
    let sandbox = Sandbox::with("a.npy", npy(&body));
    let keys = ["volume", "area", "components", "genus", "axis_lengths", "cap_area"];
    let expected = facts(&sandbox.json("stats a.npy --sdf"), keys);
    for shift in [[0, 0, 0], [12, 12, 12], [10, 3, 20], [9, 0, 0]] {
        sandbox.write("b.npy", npy(&rolled(&body, shift)));
        let row = sandbox.json("stats b.npy --sdf --border periodic --split --check");
        assert_near(&facts(&row, keys), expected.clone());
        assert_eq!(row["touches_border"], false);
        sandbox.solid("mesh b.npy --sdf --border periodic --smooth --simplify 50%");
    }
}

#[test]
fn noise_has_one_volume_and_one_topology() {
    let (samples, sandbox) = (noise([7, 6, 5], 4), Sandbox::new());
    for flags in ["--level -0.7", "--level 0", "--level 0.6", "--level 0 --topology trilinear"] {
        let measure = |shift| {
            sandbox.write("a.npy", npy(&rolled(&samples, shift)));
            let row = sandbox.json(&format!("stats a.npy --inside above --spacing 1,2,3 --border periodic {flags}"));
            facts(&row, ["volume", "area", "components", "euler", "genus"])
        };
        assert_near(&measure([3, 1, 4]), measure([0; 3]));
    }
}

/// Schoen's gyroid has half the volume, an area of 3.0917 and an Euler number of −8 in its cubic cell.
#[test]
fn a_gyroid_has_its_published_values() {
    let sandbox = Sandbox::new();
    let source = "--expr gyroid(1) --bounds 0:1 --resolution 48 --border periodic";
    let row = sandbox.run(&format!("stats {source} --json")).remarks(&["from box to box"]).json();
    assert_eq!(facts(&row, ["euler", "components", "centroid", "cap_area"]), json!([-8, 1, null, 0.0]));
    assert_within(number(&row, "volume_fraction"), 0.5, 1e-3);
    assert_within(number(&row, "area"), 3.0917, 2e-3);
    sandbox.run(&format!("stats {source} --largest")).fails(1, &["need bodies that end"]);
    sandbox.run(&format!("stats {source} --blur 1")).fails(2, &["--blur", "--border periodic"]);
}

#[test]
fn pores_leave_the_rest_of_the_box() {
    let sandbox = Sandbox::with("a.npy", npy(&rolled(&radii([16; 3], [1.0; 3]), [8; 3])));
    let volume =
        |side| number(&sandbox.json(&format!("stats a.npy --level 5 --inside {side} --border periodic")), "volume");
    assert_within(volume("above") + volume("below"), 4096.0, 1e-6);
}

#[test]
fn labels_keep_their_voxels_and_their_values() {
    let mut labels = Array3::<u8>::zeros([14; 3]);
    labels.slice_mut(ndarray::s![2..12, 2..12, 2..12]).assign(&grains([10; 3], 4));
    let (scan, sandbox) = (noise([14; 3], 1), Sandbox::new());
    let measure = |shift, border| {
        sandbox.write("a.npy", npy(&rolled(&labels, shift)));
        sandbox.write("scan.npy", npy(&rolled(&scan, shift)));
        let rows = sandbox.json_lines(&format!("stats a.npy --labels --values scan.npy --hull --border {border}"));
        json!(Vec::from_iter(
            rows.iter().map(|row| facts(row, ["voxels", "volume", "smooth_area", "value_mean", "max_diameter"]))
        ))
    };
    assert_near(&measure([7, 5, 9], "periodic"), measure([0; 3], "voxel"));
}
