//! The structures of a DICOM structure set have the volume of their contours' area times their step.

use std::f64::consts::{PI, TAU};

use crate::support::*;

/// In the implicit little-endian syntax.
fn element(group: u16, number: u16, value: impl AsRef<[u8]>) -> Vec<u8> {
    let value = [value.as_ref(), &b" "[..value.as_ref().len() % 2]].concat();
    [&group.to_le_bytes()[..], &number.to_le_bytes(), &(value.len() as u32).to_le_bytes(), &value].concat()
}

fn sequence(number: u16, items: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    element(0x3006, number, Vec::from_iter(items.flat_map(|item| element(0xfffe, 0xe000, item))))
}

/// The x and z of its centre, and its radius.
type Circle = [f64; 3];

fn structure_set(structures: &[(&str, Vec<Circle>)], corners: u32) -> Vec<u8> {
    let contour = |&[x, z, radius]: &Circle| {
        let angles = (0..corners).map(|corner| TAU * f64::from(corner) / f64::from(corners));
        let points = Vec::from_iter(
            angles.map(|angle| format!("{:.3}\\{:.3}\\{z}", x + radius * angle.cos(), radius * angle.sin())),
        );
        [element(0x3006, 0x42, "CLOSED_PLANAR"), element(0x3006, 0x50, points.join("\\"))].concat()
    };
    let numbered = || (1..).map(|number: u32| number.to_string()).zip(structures);
    let listed =
        numbered().map(|(number, (name, _))| [element(0x3006, 0x22, number), element(0x3006, 0x26, name)].concat());
    let drawn = numbered().map(|(number, (_, circles))| {
        [sequence(0x40, circles.iter().map(contour)), element(0x3006, 0x84, number)].concat()
    });
    [element(8, 0x16, "1.2.840.10008.5.1.4.1.1.481.3"), sequence(0x20, listed), sequence(0x39, drawn)].concat()
}

fn on_slices(circle: impl Fn(f64) -> Circle) -> Vec<Circle> {
    (0..7).map(|slice| circle(3.0 * f64::from(slice))).collect()
}

#[test]
fn each_has_its_volume_whatever_its_shape() {
    let structures = [
        ("ball", on_slices(|z| [0.0, z, (100.0 - (z - 9.0).powi(2)).sqrt()])),
        ("slanted", on_slices(|z| [z, z, 2.0])),
        ("disc", vec![[40.0, 6.0, 4.0]]),
        ("clips", vec![[0.0, 0.0, 2.0], [9.0, 6.0, 2.0], [0.0, 15.0, 2.0]]),
    ];
    let sandbox = Sandbox::with("a.dcm", structure_set(&structures, 120));
    for (flags, tolerance) in [("", 0.01), ("--smooth", 0.02), ("--simplify 20%", 0.02)] {
        let rows = sandbox.json_lines(&format!("stats a.dcm --labels {flags}"));
        assert_eq!(rows.len(), structures.len());
        for (row, (name, circles)) in rows.iter().zip(&structures) {
            assert_eq!(
                (&row["name"], &row["components"]),
                (&(*name).into(), &if *name == "clips" { 3 } else { 1 }.into())
            );
            assert_within(
                row["volume"].as_f64().unwrap(),
                circles.iter().map(|circle| 3.0 * PI * circle[2].powi(2)).sum(),
                tolerance,
            );
        }
    }
    sandbox.solid("mesh a.dcm --label ball");
    let beyond = sandbox.json_lines("stats a.dcm --label disc --clip -x=40");
    assert_within(beyond[0]["volume"].as_f64().unwrap(), 24.0 * PI, 0.01);
}

#[test]
fn a_contour_within_another_is_a_hole() {
    let ring = [on_slices(|z| [0.0, z, 10.0]), on_slices(|z| [0.0, z, 5.0])].concat();
    let (printed, _) = Sandbox::with("a.dcm", structure_set(&[("ring", ring)], 120)).solid("mesh a.dcm");
    assert_within(printed["volume"].as_f64().unwrap(), 75.0 * PI * 21.0, 0.01);
}

#[test]
fn damage_is_survived() {
    let sandbox = Sandbox::with(
        "a.dcm",
        structure_set(&[("a", vec![[0.0, 0.0, 2.0], [0.0, 2.0, 3.0]]), ("b", vec![[1.0, 2.0, 2.0]])], 4),
    );
    survives_mutation(&sandbox, "a.dcm", "stats a.dcm --labels");
    survives_mutation(&sandbox, "a.dcm", "info a.dcm");
}

#[test]
fn structures_are_measured_on_a_scan_and_compared_with_its_labels() {
    let structures = [("left", on_slices(|z| [-8.0, z, 6.0])), ("right", on_slices(|z| [8.0, z, 5.0]))];
    let sandbox = Sandbox::with("a.dcm", structure_set(&structures, 64));
    // The scan is in RAS and the structures in LPS, and its value is the x of those.
    let affine = [[-0.5, 0.0, 0.0, 19.75], [0.0, 0.5, 0.0, -9.75], [0.0, 0.0, 3.0, -3.0]];
    let scan = ndarray::Array3::from_shape_fn([80, 40, 9], |(x, _, _)| 0.5 * x as f32 - 19.75);
    sandbox.write("scan.nii", Nifti::with_affine(affine).file(&scan));
    for (row, [x, radius]) in
        sandbox.json_lines("stats a.dcm --labels --values scan.nii --ibsi").iter().zip([[-8.0, 6.0], [8.0, 5.0]])
    {
        assert_within(number(row, "value_mean"), x, 1e-3);
        assert_within(number(row, "morph_vol_approx"), 0.75 * number(row, "value_count"), 1e-6);
        assert_within(number(row, "morph_vol_approx"), PI * radius * radius * 21.0, 0.02);
    }
    sandbox.run("convert a.dcm --labels --like scan.nii -o labels.nii").ok();
    let rows = sandbox.json_lines("compare a.dcm labels.nii --labels");
    assert!(rows.len() == 2 && rows.iter().all(|row| number(row, "dice") > 0.95), "{rows:?}");
}
