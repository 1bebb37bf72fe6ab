//! `smooth_area` is that of the object, however its mask is meshed.

use ndarray::Array3;

use crate::support::*;

fn ball(radius: f64, steps: [f64; 3]) -> Array3<u8> {
    let shape = steps.map(|step| (2.0 * radius / step) as usize + 4);
    Array3::from_shape_fn(shape, |(i, j, k)| {
        let offset = |axis: usize, index| (index as f64 - shape[axis] as f64 / 2.0 + 0.3) * steps[axis];
        u8::from(offset(0, i).hypot(offset(1, j)).hypot(offset(2, k)) < radius)
    })
}

fn smooth_area(sandbox: &Sandbox, flags: &str) -> f64 {
    sandbox.json(&format!("stats a.npy {flags}"))["smooth_area"].as_f64().unwrap_or_else(|| panic!("none for {flags}"))
}

#[test]
fn a_ball_comes_within_one_percent_at_any_spacing() {
    for steps @ [x, y, z] in [[1.0; 3], [1.0, 1.0, 3.0], [0.6, 0.6, 4.8]] {
        let area = smooth_area(&Sandbox::with("a.npy", npy(&ball(20.0, steps))), &format!("--spacing {x},{y},{z}"));
        assert_within(area, 4.0 * std::f64::consts::PI * 400.0, 0.01);
    }
}

/// Blocky and conforming surfaces count the changes on the voxels, and all others on their triangles.
#[test]
fn every_way_of_meshing_a_mask_gives_the_same() {
    let mask = noise([14, 12, 13], 5).mapv(|value| u8::from(value > 0.2));
    let (sandbox, place) = (Sandbox::with("a.npy", npy(&mask)), "--spacing 1,1.5,3 --rotate 10,20,30");
    let counted = smooth_area(&sandbox, &format!("{place} --conforming"));
    for flags in
        ["", "--level 0.5", "--level 0.2", "--labels", "--blocky", "--smooth", "--simplify 50%", "--max-error 0.2"]
    {
        assert_within(smooth_area(&sandbox, &format!("{place} {flags}")), counted, 1e-6);
    }
    assert_within(smooth_area(&sandbox, &format!("{place} --scale 2 --threads 1")), 4.0 * counted, 1e-6);
}

#[test]
fn a_flat_face_reads_seven_percent_low() {
    let area = |side: usize| smooth_area(&Sandbox::with("a.npy", npy(&block(side, 1_u8, 0))), "");
    // The second difference leaves the faces without their edges.
    assert_within((area(12) - 2.0 * area(11) + area(10)) / 12.0, 0.927, 0.003);
}

#[test]
fn an_edited_mask_has_the_area_of_its_object() {
    let sandbox = Sandbox::with("a.npy", npy(&ball(14.0, [1.0; 3])));
    for flags in ["--blur 0.3", "--resample 0.6", "--resample 0.6 --labels", "--blur 0.5 --smooth"] {
        assert_within(smooth_area(&sandbox, flags), 4.0 * std::f64::consts::PI * 196.0, 0.015);
    }
}

#[test]
fn a_field_has_none() {
    assert!(Sandbox::with("a.npy", npy(&sphere(20))).json("stats a.npy --sdf").get("smooth_area").is_none());
}

/// The phantom and the reference values are those of the Image Biomarker Standardisation Initiative (Alex Zwanenburg, CC BY 4.0).
#[test]
fn the_ibsi_phantom_is_within_its_tolerances() {
    let mut mask = Array3::from_elem([5, 4, 4], 1_u8);
    [[0, 2, 1], [2, 2, 2], [3, 0, 2], [3, 0, 3], [4, 0, 2], [4, 0, 3]].into_iter().for_each(|at| mask[at] = 0);
    let printed = Sandbox::with("a.npy", npy(&mask)).json("stats a.npy --spacing 2");
    for (key, reference, tolerance) in [("volume", 556.0, 4.0), ("area", 388.0, 3.0), ("sphericity", 0.843, 0.005)] {
        assert!((printed[key].as_f64().unwrap() - reference).abs() <= tolerance, "{key}: {}", printed[key]);
    }
}
