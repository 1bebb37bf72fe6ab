//! NIfTI in all its forms.

use serde_json::json;

use crate::support::*;

#[test]
fn both_versions_in_either_byte_order_single_or_paired_plain_or_gzipped() {
    let frames = [[0, 0, 0], [1, 2, 3]].map(|at| one_voxel([3, 4, 5], at).mapv(i16::from));
    for bits in 0..16 {
        let [version_2, big_endian, pair, is_gzipped] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
        let rows = [[0., 2., 0., 10.], [1., 0., 0.5, 20.], [0., 0., 3., 30.]];
        let [header, samples] = Nifti { version_2, big_endian, pair, ..Nifti::with_affine(rows) }.frames(&frames);
        let files = if pair {
            vec![("a.hdr", header), ("a.IMG", samples)]
        } else {
            vec![("a.nii", [header, samples].concat())]
        };
        let sandbox = Sandbox::new();
        let end = if is_gzipped { ".gz" } else { "" };
        for (name, bytes) in &files {
            sandbox.write(&format!("{name}{end}"), if is_gzipped { gzip(bytes) } else { bytes.clone() });
        }
        for (name, _) in files {
            let (printed, _) = sandbox.solid(&format!("mesh {name}{end} --frame 1"));
            assert_near(&printed["centroid"], [14.0, 22.5, 39.0]);
            assert_eq!(printed["units"], "mm");
            sandbox.run(&format!("info {name}{end}")).ok().remarks(&["frame 0 of 2", "--frame"]);
            sandbox.run(&format!("info {name}{end} --frame 2")).fails(1, &["no frame 2"]);
        }
    }
}

#[test]
fn the_sform_wins_then_the_qform_then_the_steps() {
    // A quarter turn about z, left-handed.
    let qform = Some([0.0, 0.0, 0.5f64.sqrt(), 10.0, 20.0, 30.0]);
    let all = Nifti { qform, pixdim: [-1.0, 2.0, 3.0, 4.0], ..Nifti::identity() };
    for (nifti, centroid, space) in [
        (all.clone(), [1, 2, 3], json!("RAS")),
        (Nifti { sform: None, ..all.clone() }, [4, 22, 18], json!("RAS")),
        (Nifti { sform: None, qform: None, ..all }, [2, 6, 12], json!(null)),
    ] {
        let sandbox = Sandbox::with("a.nii", nifti.file(&one_voxel([5; 3], [1, 2, 3])));
        assert_near(&sandbox.solid("mesh a.nii").0["centroid"], centroid);
        assert_eq!(sandbox.json("info a.nii")["space"], space);
    }
}

#[test]
fn levels_are_in_rescaled_values_whatever_the_slope() {
    let stored = noise([6; 3], 1).mapv(|value| (100.0 * value) as i16);
    for slope in [2.0, -0.5] {
        let sandbox =
            Sandbox::with("a.nii", Nifti { slope_and_intercept: [slope, -1000.0], ..Nifti::identity() }.file(&stored));
        sandbox.write("b.nii", Nifti::identity().file(&stored.mapv(|value| f64::from(value) * slope - 1000.0)));
        for (command, keys) in
            [("info", ["min", "max", "mean"]), ("mesh -o a.stl --level -990", ["triangles", "area", "volume"])]
        {
            let [a, b] = ["a.nii", "b.nii"].map(|file| sandbox.json(&format!("{command} {file}")));
            keys.into_iter().for_each(|key| assert_near(&a[key], b[key].clone()));
        }
    }
}

#[test]
fn gzip_in_several_members() {
    let bytes = Nifti::identity().file(&block(3, 1u8, 0));
    let sandbox = Sandbox::with("a.nii.gz", bytes.chunks(200).flat_map(gzip).collect::<Vec<_>>());
    assert_near(&sandbox.solid("mesh a.nii.gz").0["volume"], 23.1667);
}
