//! Areas and volumes agree with analytic values.

use std::f64::consts::PI;

use isomarch::Options;
use ndarray::{Array3, s};
use serde_json::json;

use crate::support::*;

/// The errors of area and volume fall fourfold as the step halves.
fn converges(distance: impl Fn([f64; 3]) -> f64, area: f64, volume: f64) {
    let errors = [25, 49, 97].map(|side| {
        let options = Options::below(0.0).with_spacing([2.0 / (side - 1) as f64; 3]).with_origin([-1.0; 3]);
        let mesh =
            isomarch::mesh(field(side, |[x, y, z]| distance([x - 0.013, y + 0.021, z - 0.007])).view(), &options)
                .unwrap();
        assert!((mesh.centroid().unwrap()[1] + 0.021).abs() < 1e-3);
        [mesh.area() - area, mesh.volume().unwrap() - volume]
    });
    for (coarse, fine) in errors.as_flattened().iter().zip(errors[1..].as_flattened()) {
        assert!((3.6..4.4).contains(&(coarse / fine)), "{errors:?}");
    }
}

#[test]
fn a_sphere_converges_at_second_order() {
    converges(|[x, y, z]| x.hypot(y).hypot(z) - 0.8, 4.0 * PI * 0.64, 4.0 / 3.0 * PI * 0.512);
}

#[test]
fn a_torus_converges_at_second_order() {
    converges(|[x, y, z]| (x.hypot(y) - 0.6).hypot(z) - 0.3, 4.0 * PI * PI * 0.18, 2.0 * PI * PI * 0.6 * 0.09);
}

#[test]
fn the_torus_in_data_is_one() {
    let (printed, judgement) =
        Sandbox::with("a.npy", include_bytes!("../../data/torus.npy")).solid("mesh a.npy --bounds -1:1");
    assert_eq!((judgement.components, judgement.euler), (1, 0));
    assert!((printed["volume"].as_f64().unwrap() / (2.0 * PI * PI * 0.6 * 0.0625) - 1.0).abs() < 0.01);
}

#[test]
fn a_block() {
    let (printed, _) = Sandbox::with("a.npy", npy(&block(25, 1u8, 0))).solid("mesh a.npy");
    assert_near(&json!([printed["volume"], printed["area"]]), [15588.1667, 3661.3788]);
}

#[test]
fn samples_on_the_level() {
    let (printed, _) = Sandbox::with("a.npy", npy(&sphere(41))).solid("mesh a.npy --bounds -1:1");
    assert_eq!((&printed["level"], &printed["inside"]), (&json!(0.0), &json!("below")));
    assert_near(&json!([printed["volume"], printed["area"]]), [0.5204, 3.1317]);
}

#[test]
fn the_three_borders() {
    let mut samples = Array3::<u8>::zeros([4; 3]);
    samples.slice_mut(s![..2, .., ..]).fill(1);
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    for (border, expected) in [("voxel", [27.6667, 51.5310]), ("sample", [13.5, 36.0])] {
        let (printed, _) = sandbox.solid(&format!("mesh a.npy --border {border}"));
        assert_near(&json!([printed["volume"], printed["area"]]), expected);
    }
    let open = sandbox.json("mesh a.npy --border open -o a.stl");
    let facts = ["volume", "centroid", "closed", "area", "vertices", "triangles"].map(|key| open[key].clone());
    assert_eq!(json!(facts), json!([null, null, false, 9.0, 16, 18]));
}

#[test]
fn an_open_border_that_the_surface_does_not_reach_is_closed() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(12)));
    assert_eq!(sandbox.json("mesh a.npy --border open -o a.stl"), sandbox.json("mesh a.npy -o a.stl"));
}
