//! The mesh is in the right place.

use serde_json::json;

use crate::support::*;

#[test]
fn an_array_lies_at_its_indices_in_either_order() {
    let samples = one_voxel([5, 7, 9], [1, 2, 6]);
    let sandbox = Sandbox::with("c.npy", npy(&samples));
    sandbox.write("f.npy", npy_with_header("'|u1'", true, &[5, 7, 9], &Vec::from_iter(samples.t().iter().copied())));
    for file in ["c.npy", "f.npy"] {
        for (flags, centroid) in [
            ("", [1.0, 2.0, 6.0]),
            ("--axes zyx", [6.0, 2.0, 1.0]),
            ("--axes YZX", [6.0, 1.0, 2.0]),
            ("--spacing 2,3,-4 --origin -1,2,3", [1.0, 8.0, -21.0]),
            ("--axes zyx --spacing 2,3,4", [12.0, 6.0, 4.0]),
            ("--bounds -1:1", [-0.5, -1.0 / 3.0, 0.5]),
            ("--bounds 0:8,6:0,-8:0", [2.0, 4.0, -2.0]),
            ("--center", [-1.0, -1.0, 2.0]),
        ] {
            assert_near(&sandbox.solid(&format!("mesh {file} {flags}")).0["centroid"], centroid);
        }
        let info = sandbox.json(&format!("info {file} --spacing 2,3,4"));
        assert_eq!(info["dims"], json!([5, 7, 9]));
        assert_near(&info["affine"], json!([[2, 0, 0, 0], [0, 3, 0, 0], [0, 0, 4, 0], [0, 0, 0, 1]]));
    }
}

#[test]
fn mirrored_swapped_and_turned_affines() {
    let (sin, cos) = 60f64.to_radians().sin_cos();
    for (rows, centroid, volume) in [
        ([[1., 0., 0., 0.], [0., 1., 0., 0.], [0., 0., -2., 30.]], [1.0, 1.0, 28.0], 1.0 / 3.0),
        ([[0., 1., 0., 5.], [1., 0., 0., 0.], [0., 0., 1., 0.]], [6.0, 1.0, 1.0], 1.0 / 6.0),
        ([[cos, -sin, 0., 0.], [sin, cos, 0., 0.], [0., 0., 1., 0.]], [cos - sin, sin + cos, 1.0], 1.0 / 6.0),
    ] {
        let sandbox = Sandbox::with("a.nii", Nifti::with_affine(rows).file(&one_voxel([3; 3], [1; 3])));
        let (printed, _) = sandbox.solid("mesh a.nii");
        assert_near(&printed["centroid"], centroid);
        assert_near(&printed["volume"], volume);
    }
}

#[test]
fn the_frame_and_the_unit_are_tagged() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&one_voxel([32; 3], [10, 20, 30])));
    assert_near(&sandbox.solid("mesh a.nii -o out.ply").0["centroid"], [10, 20, 30]);
    assert!(String::from_utf8_lossy(&sandbox.read("out.stl")[..80]).contains("SPACE=RAS UNITS=mm"));
    assert!(String::from_utf8_lossy(&sandbox.read("out.ply")).contains("comment SPACE=RAS\ncomment UNITS=mm\n"));
}

#[test]
fn a_grid_far_from_the_origin_needs_center_for_stl() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(9)));
    for place in ["--spacing 0.01 --origin 1e6,1e6,1e6", "--origin 1e6,0,0"] {
        sandbox.run(&format!("mesh a.npy {place} -o a.stl")).fails(1, &["a.stl", "--center"]);
        sandbox.solid(&format!("mesh a.npy {place} --center"));
    }
    sandbox.solid("mesh a.npy --spacing 100 --origin 1e6,1e6,1e6");
}
