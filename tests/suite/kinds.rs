//! A guess goes by what a grid holds, and gives the object.

use ndarray::{Array2, Array3, s};
use serde_json::Value;

use crate::support::*;

/// A function of the distance from a point near the middle of 40³ samples, and of the offset along x.
fn radial(function: impl Fn(f64, f64) -> f64) -> Array3<f64> {
    Array3::from_shape_fn([40; 3], |(i, j, k)| {
        let [x, y, z] = [i as f64 - 19.4, j as f64 - 19.7, k as f64 - 19.2];
        function(x.hypot(y).hypot(z), x)
    })
}

fn ball(radius: f64) -> f64 {
    4.0 / 3.0 * std::f64::consts::PI * radius.powi(3)
}

fn volume(row: &Value) -> f64 {
    row["volume"].as_f64().unwrap()
}

/// Nearly Gaussian, with a deviation of 1.
fn grain() -> Array3<f64> {
    (1..4).map(|seed| noise([40; 3], seed).mapv(f64::from)).reduce(|a, b| a + b).unwrap()
}

#[test]
fn the_guess_is_the_ball() {
    let solid = |radius: f64| radial(|r, _| f64::from(r < radius));
    let mut hot = solid(10.0) * 100.0 + grain();
    hot[[3, 3, 3]] = 1e7;
    let cases = [
        ("in noise about zero", solid(2.5) * 12.0 + grain(), 2.5),
        ("with a hot sample", hot, 10.0),
        ("dark in a bright background", 200.0 - solid(10.0) * 100.0 + grain(), 10.0),
        ("with undershoot", radial(|r, _| if r < 10.0 { 90.0 } else { -4.0 * f64::from(r < 11.0) }), 10.0),
        ("of distances that are positive inside", radial(|r, _| 10.0 - r), 10.0),
        ("of noisy distances", radial(|r, _| r - 10.0) + grain() * 0.3, 10.0),
        ("of a smooth CT", radial(|r, _| 1040.0 / (1.0 + (r - 14.0).exp()) - 1000.0), 14.0),
        (
            "of labels on a background of 1",
            radial(|r, x| if r > 10.0 { 1.0 } else { 2.0 + 3.0 * f64::from(x > 0.0) }),
            10.0,
        ),
        ("of a polynomial", radial(|r, _| r * r - 100.0), 10.0),
        ("of labels", radial(|r, x| if r > 10.0 { 0.0 } else { [1.0, 2.0, 40.0][(x + 12.0) as usize / 8] }), 10.0),
    ];
    for (name, samples, radius) in cases {
        let got = volume(&Sandbox::with("a.npy", npy(&samples)).json("stats a.npy"));
        assert!((got / ball(radius) - 1.0).abs() < 0.15, "{name}: {got}");
    }
}

#[test]
fn a_nucleus_does_not_hide_its_density() {
    let density = radial(|r, _| (-r / 2.0).exp() + 300.0 * (-6.0 * r).exp());
    assert!(volume(&Sandbox::with("a.npy", npy(&density)).json("stats a.npy")) > ball(3.0));
}

#[test]
fn an_orbital_has_two_lobes_in_rows_and_in_one_stl() {
    let sandbox = Sandbox::with("a.npy", npy(&radial(|r, x| x * (-r / 2.0).exp())));
    let [above, below] = &sandbox.json_lines("stats a.npy")[..] else { panic!("there must be two rows") };
    assert!(above["centroid"][0].as_f64() > Some(21.0) && below["centroid"][0].as_f64() < Some(18.0));
    assert_within(volume(above), volume(below), 0.02);
    assert_within(volume(&sandbox.solid("mesh a.npy").0), volume(above) + volume(below), 1e-9);
    assert_eq!(sandbox.json_lines("contour a.npy --plane z=19").len(), 2);
}

#[test]
fn a_level_has_one_side_in_any_type_and_company() {
    let head = radial(|r, _| [900.0, 40.0, -1000.0, -1000.0, -1000.0][r as usize / 8]);
    let masked = &head + radial(|r, _| if r > 18.0 { f64::NAN } else { 0.0 });
    for bytes in [npy(&head), npy(&head.mapv(|value| value as i16)), npy(&masked)] {
        let sandbox = Sandbox::with("a.npy", bytes);
        let together = sandbox.json_lines("stats a.npy --level -480 --level 470");
        for (row, (level, radius)) in together.iter().zip([(-480, 16.0), (470, 8.0)]) {
            assert_within(volume(row), ball(radius), 0.02);
            assert_eq!(sandbox.json(&format!("stats a.npy --level {level}"))["volume"], row["volume"]);
        }
    }
}

#[test]
fn ink_is_inside_but_a_mask_keeps_its_side() {
    let mut paper = Array2::from_elem([20, 20], 255_u8);
    paper.slice_mut(s![5..15, 5..15]).fill(0);
    assert_near(&Sandbox::with("a.npy", npy(&paper)).json("contour a.npy")["area"], 99.5);
    assert_near(&Sandbox::with("a.npy", npy(&(paper / 255))).json("contour a.npy")["area"], 300.0);
}

#[test]
fn the_guess_the_fraction_and_the_facts_are_those_within_the_mask() {
    let scan = radial(|r, _| [9000.0, 9000.0, 7000.0, 0.0, 0.0, 0.0][r as usize / 6]) + grain() * 50.0;
    let within = radial(|r, _| f64::from(r < 17.0));
    let sandbox = Sandbox::with("a.npy", npy(&scan));
    sandbox.write("m.npy", npy(&within));
    let fraction =
        |flags| sandbox.json(&format!("stats a.npy --mask m.npy {flags}"))["volume_fraction"].as_f64().unwrap();
    assert_within(fraction(""), ball(12.0) / ball(17.0), 0.02);
    assert_within(fraction("--level 3000"), 1.0, 1e-6);
    let info = sandbox.json("info a.npy --mask m.npy");
    assert_within(info["mean"].as_f64().unwrap(), (&scan * &within).sum() / within.sum(), 1e-9);
    assert_eq!(info["missing"], 0);
}

#[test]
fn segments_of_every_layer_are_marked() {
    let header = "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 2 3 1 1\nkinds: list domain domain domain\nencoding: ascii\n\
        Segment0_ID:=a\nSegment1_ID:=b\nSegment0_LabelValue:=1\nSegment0_Layer:=0\nSegment1_LabelValue:=1\nSegment1_Layer:=1\n\n1 0 0 0 0 1\n";
    let sandbox = Sandbox::with("a.seg.nrrd", header);
    sandbox.write("ones.npy", npy(&Array3::<u8>::ones([3, 1, 1])));
    for job in ["a.seg.nrrd", "a.seg.nrrd --level 0.5", "ones.npy --level 0.5 --inside above --mask a.seg.nrrd"] {
        assert_eq!(sandbox.json(&format!("stats {job}"))["components"], 2, "{job}");
    }
    assert_eq!(sandbox.json("stats a.seg.nrrd --frame 1")["components"], 1);
}
