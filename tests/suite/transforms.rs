//! Placing flags do the same to volumes and to meshes, in a fixed order.

use ndarray::s;

use crate::support::*;

#[test]
fn each_flag_moves_a_voxel_where_it_should() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&one_voxel([32; 3], [10, 20, 30])));
    sandbox.run("mesh a.nii -o a.ply").ok();
    for (flags, centroid, volume) in [
        ("--space lps", [-10, -20, 30], 1.0),
        ("--units cm --to-units mm", [100, 200, 300], 1000.0),
        ("--scale -2", [-20, -40, -60], 8.0),
        ("--mirror y --scale 1,2,3", [10, -40, 90], 6.0),
        ("--rotate 0,0,90", [-20, 10, 30], 1.0),
        ("--rotate 90,90,90", [10, -30, 20], 1.0),
        ("--rotate-axis 1,1,1:120", [30, 10, 20], 1.0),
        ("--matrix 0,1,0,5,1,0,0,0,0,1,1,0", [25, 10, 50], 1.0),
        ("--translate -1,0,0 --rotate 0,0,180 --mirror x --scale 2", [19, -40, 60], 8.0),
    ] {
        for command in ["mesh a.nii", "convert a.ply"] {
            let (printed, _) = sandbox.solid(&format!("{command} {flags}"));
            assert_near(&printed["centroid"], centroid);
            assert_near(&printed["volume"], volume / 6.0);
        }
    }
    assert_near(&sandbox.solid("convert a.ply --center --translate 1,2,3").0["centroid"], [1, 2, 3]);
    sandbox.solid("mesh a.nii --space LPS");
    assert!(String::from_utf8_lossy(&sandbox.read("out.stl")[..80]).contains("SPACE=LPS"));
}

#[test]
fn ties_stay_apart_wherever_the_mesh_is_put() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([9; 3], 1).mapv(|value| (2.5 * (value + 1.0)) as u8)));
    sandbox.solid("mesh a.npy --level 2 --scale 0.01,1,-1 --rotate 10,20,30 --translate 100,0,0");
    sandbox.run("mesh a.npy --to-units mm -o a.stl").fails(1, &["--units"]);
    sandbox.run("mesh a.npy --space ras -o a.stl").fails(1, &["anatomical space"]);
    sandbox.run("mesh a.npy --matrix 1,0,0,0,1,0,0,0,0,0,1,0 -o a.stl").fails(2, &["singular"]);
}

#[test]
fn crop_and_step_keep_samples_where_they_were() {
    let samples = noise([12, 13, 14], 2);
    let sandbox = Sandbox::with("part.npy", npy(&samples.slice(s![2..9;2, ..;2, 5..;2]).to_owned()));
    sandbox.write("a.npy.gz", gzip(&npy(&samples)));
    let mesh = |flags| sandbox.run(&format!("mesh {flags} --level 0 --inside above -o -")).ok().stdout;
    assert!(mesh("a.npy.gz --spacing 3 --crop 2:9,:,5:99 --step 2") == mesh("part.npy --spacing 6 --origin 6,0,15"));
    sandbox.run("info a.npy.gz --crop 12:20,:,:").fails(1, &["--crop", "only 12"]);
}
