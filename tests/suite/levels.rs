//! The level and the side are guessed as documented, and an unlucky level is explained.

use ndarray::Array3;
use serde_json::json;

use crate::support::*;

#[test]
fn floats_of_both_signs_are_inside_on_the_side_of_which_the_corner_is_not() {
    for sign in [1.0f32, -1.0] {
        let (printed, _) = Sandbox::with("a.npy", npy(&block(3, sign, -sign))).solid("mesh a.npy");
        assert_near(&json!([printed["volume"], printed["area"]]), [23.1667, 42.7026]);
    }
}

#[test]
fn a_guess_is_printed_with_its_flag_unless_quiet() {
    let sandbox = Sandbox::with("a.npy", npy(&block(3, 0u8, 255)));
    sandbox.run("mesh a.npy -o a.stl").ok().remarks(&["127.5", "--level", "below", "--inside"]);
    let quiet = sandbox.run("mesh a.npy -o a.stl --quiet").ok();
    assert_eq!((quiet.stdout.len(), quiet.stderr.len()), (0, 0));
}

#[test]
fn otsu_parts_two_populations_at_any_scale() {
    let two_peaks = block(10, 100.0, 20.0) + noise([12; 3], 1).mapv(f64::from) * 10.0;
    for (scale, shift) in [(1.0, 0.0), (1e-12, 0.0), (1e300, 0.0), (1e-3, 1e6)] {
        let info = Sandbox::with("a.npy", npy(&(&two_peaks * scale + shift))).json("info a.npy");
        let level = (info["level"].as_f64().unwrap() - shift) / scale;
        assert!((59.0..61.0).contains(&level), "{level} at scale {scale}");
    }
}

#[test]
fn otsu_matches_a_search_of_every_threshold() {
    // Several slabs, whose ranges differ.
    let samples = noise([40, 256, 256], 2);
    let samples =
        Array3::from_shape_fn(samples.dim(), |(i, j, k)| (samples[[i, j, k]].powi(2) * 20.0 * i as f32) as i16 - 90);
    let mut counts = std::collections::BTreeMap::new();
    samples.iter().for_each(|&sample| *counts.entry(sample).or_insert(0.0) += 1.0);
    let scatter = |range: std::ops::Range<i16>| {
        let sum = |power| counts.range(range.clone()).map(|(&x, n)| n * f64::from(x).powi(power)).sum::<f64>();
        sum(2) - sum(1).powi(2) / sum(0)
    };
    let within = |&cut: &i16| scatter(-90..cut) + scatter(cut..1000);
    let best = (-80..600).min_by(|a, b| within(a).total_cmp(&within(b))).unwrap();
    assert_eq!(Sandbox::with("a.npy", npy(&samples)).json("info a.npy")["level"], f64::from(best) - 0.5);
}

#[test]
fn a_declared_label_map_is_a_mask_of_its_labels() {
    let labels = one_voxel([5; 3], [1, 1, 1]) * 7 + one_voxel([5; 3], [3, 3, 3]) * 200;
    let sandbox = Sandbox::with("a.nii", Nifti { intent: 1002, ..Nifti::identity() }.file(&labels));
    assert_near(&sandbox.solid("mesh a.nii").0["volume"], 2.0 / 6.0);
}

#[test]
fn an_unlucky_level_is_explained_for_a_file_and_for_a_pipe() {
    let bytes = npy(&block(3, 9u8, 3));
    let sandbox = Sandbox::with("a.npy", &bytes);
    for input in ["a.npy", "-"] {
        let run = |flags| sandbox.pipe(&bytes, &format!("mesh {input} -o a.stl {flags}"));
        run("--level 10").fails(1, &["no surface", "from 3 to 9", "--allow-empty"]);
        run("--level 1").ok().remarks(&["every sample is inside", "from 3 to 9"]);
        run("--level 9").ok().remarks(&["two values", "--level 6"]);
        run("--level 3").ok().remarks(&["two values", "--level 6"]);
        assert_eq!(run("--level 10 --allow-empty --json").json()["bounds"], json!(null));
        assert_eq!(sandbox.read("a.stl").len(), 84);
    }
}

#[test]
fn sdf_is_inside_below_zero_or_the_given_level() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(20)));
    let mesh = |flags| sandbox.json(&format!("mesh a.npy -o a.stl {flags}"));
    assert_eq!(mesh("--sdf"), mesh("--level 0 --inside below"));
    assert_eq!(mesh("--sdf --iso -1e-1"), mesh("--level -0.1 --inside below"));
}
