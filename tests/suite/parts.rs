//! A job in parts gives the bytes of a single run, and `stats` needs no more than a seam.

use crate::support::{Sandbox, assert_near, facts, noise, npy, sphere};

fn make_parts(sandbox: &Sandbox, flags: &str, count: usize) -> String {
    for index in 0..count {
        sandbox.run(&format!("mesh {flags} --part {index}/{count} -o p{index}.ply")).ok();
    }
    Vec::from_iter((0..count).rev().map(|index| format!("p{index}.ply"))).join(" ")
}

#[test]
fn merged_parts_are_the_single_run() {
    let sandbox = Sandbox::with("noise.npy", npy(&noise([9, 60, 70], 1)));
    sandbox.write("ball.npy", npy(&sphere(12)));
    let jobs = [
        ("noise.npy --level 0 --inside above", 1),
        ("noise.npy --level 0 --inside above --topology trilinear --units mm --mirror x", 3),
        ("noise.npy --sdf --border open --crop 1:9,0:60,5:70", 4),
        ("ball.npy --sdf --bounds -1:1", 6),
        ("ball.npy --sdf --step 2", 11),
        ("--expr x-0.1 --resolution 8 --sdf --border open", 6),
        ("--expr x-0.1 --resolution 8 --sdf --border open", 9),
    ];
    for (flags, count) in jobs {
        let whole = sandbox.json(&format!("mesh {flags} -o a.stl -o a.ply"));
        let parts = make_parts(&sandbox, flags, count);
        let merged = sandbox.json(&format!("merge {parts} -o b.stl -o b.ply"));
        assert!(
            sandbox.read("a.stl") == sandbox.read("b.stl") && sandbox.read("a.ply") == sandbox.read("b.ply"),
            "{flags}"
        );
        for (key, value) in whole.as_object().unwrap() {
            match &**key {
                "area" | "volume" | "centroid"
                    if value.as_array().is_none_or(|point| point[0].as_f64().unwrap().abs() > 1e-6)
                        && !value.is_null() =>
                {
                    assert_near(&merged[key], value.clone())
                }
                "centroid" if !value.is_null() => assert_near(&merged[key], vec![0, 0, 0]),
                _ => assert_eq!(&merged[key], value, "{key} of {flags}"),
            }
        }
        assert_eq!(sandbox.json(&format!("merge {parts} -o b.obj"))["triangles"], whole["triangles"]);
        assert_eq!(sandbox.json(&format!("merge {parts}")), merged);
    }
}

#[test]
fn simplified_parts_are_the_single_run() {
    // Deep enough for four rows of blocks, so that the last part starts after the first plane.
    let wave = ndarray::Array3::from_shape_fn([800, 8, 9], |(i, j, k)| {
        ((i as f32 / 5.0).sin() + (j as f32 / 2.0).sin() + (k as f32 / 2.0).cos()) - 0.3
    });
    let sandbox = Sandbox::with("a.npy", npy(&wave));
    for (flags, count) in [("--max-error 0.2", 5), ("--max-error 0.3 --border open --rotate 10,20,30 --mirror x", 3)] {
        let flags = format!("a.npy --sdf {flags}");
        let whole = sandbox.json(&format!("mesh {flags} -o a.ply --threads 3"));
        let merged = sandbox.json(&format!("merge {} -o b.ply", make_parts(&sandbox, &flags, count)));
        sandbox.run(&format!("mesh {flags} -o c.ply -o c.obj --threads 1")).ok();
        assert!(
            sandbox.read("a.ply") == sandbox.read("b.ply") && sandbox.read("a.ply") == sandbox.read("c.ply"),
            "{flags}"
        );
        assert_eq!(merged["deviation"], whole["deviation"]);
        let keys = ["triangles", "euler", "components", "boundary_edges", "nonmanifold_edges", "nonmanifold_vertices"];
        let [streamed, stored] =
            [&*flags, "a.ply"].map(|source| facts(&sandbox.json(&format!("stats {source}")), keys));
        assert_eq!(streamed, stored);
    }
    sandbox.run("mesh a.npy --sdf --max-error 0.2 --part 0/2 -o p0.ply").ok();
    sandbox.run("mesh a.npy --sdf --max-error 0.3 --part 1/2 -o p1.ply").ok();
    sandbox.run("merge p0.ply p1.ply").fails(1, &["another job"]);
}

/// The file is the only part of a ball with a radius of 3, simplified to an error of 0.3.
#[test]
fn a_stored_simplified_part_merges_with_its_deviation() {
    let (printed, judged) =
        Sandbox::with("old.ply", include_bytes!("../stored/part-v1-simplified.ply")).solid("merge old.ply");
    assert!((0.1..0.3).contains(&printed["deviation"].as_f64().unwrap()) && (judged.volume / 113.1 - 1.0).abs() < 0.1);
}

#[test]
fn a_part_of_many_patches_merges_too() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([12, 90, 90], 2)));
    assert!(sandbox.json("mesh a.npy --sdf -o a.ply")["triangles"].as_u64() > Some(4 << 16));
    sandbox.run(&format!("merge {} -o b.ply", make_parts(&sandbox, "a.npy --sdf", 2))).ok();
    assert!(sandbox.read("a.ply") == sandbox.read("b.ply"));
}

#[test]
fn a_part_reads_only_its_own_planes() {
    let mut samples = noise([12, 5, 5], 3);
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    samples.slice_mut(ndarray::s![4.., .., ..]).fill(f32::NAN);
    sandbox.write("other/a.npy", npy(&samples));
    assert_eq!(
        sandbox.run("mesh a.npy --sdf --part 0/3 -o -").ok().stdout,
        sandbox.run("mesh other/a.npy --sdf --part 0/3 -o -").ok().stdout
    );
}

#[test]
fn parts_that_make_no_whole_are_refused() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([8, 8, 8], 4)));
    sandbox.write("other/a.npy", npy(&noise([8, 8, 8], 5)));
    sandbox.write("b.npy", sandbox.read("a.npy"));
    make_parts(&sandbox, "a.npy --sdf", 3);
    let refused = |parts: &str, words| drop(sandbox.run(&format!("merge {parts} -o out.stl")).fails(1, words));
    refused("p0.ply p2.ply", &["missing", "1/3"]);
    refused("p0.ply p1.ply p1.ply p2.ply", &["repeated", "p1.ply"]);
    for other in [
        "a.npy --sdf --level 0.1",
        "a.npy --sdf --spacing 2",
        "a.npy --sdf --border open",
        "other/a.npy --sdf",
        "b.npy --sdf",
    ] {
        sandbox.run(&format!("mesh {other} --part 1/3 -o x.ply")).ok();
        refused("p0.ply x.ply p2.ply", &["another job", "x.ply"]);
    }
    let part = sandbox.read("p1.ply");
    for cut in [0, 50, part.len() - 1] {
        sandbox.write("x.ply", &part[..cut]);
        refused("p0.ply x.ply p2.ply", &["truncated", "x.ply"]);
    }
    sandbox.write("x.ply", [&part[..part.len() - 2], &[255, 255]].concat());
    refused("p0.ply x.ply p2.ply", &["changed", "x.ply"]);
    sandbox.run("mesh a.npy -o x.ply").ok();
    refused("x.ply", &["not a part"]);
    assert!(!sandbox.path("out.stl").exists());

    for flags in [
        "--part 0/2",
        "--level 0 --part 0/2",
        "--sdf --part 2/2",
        "--sdf --part 0/2 --smooth",
        "--sdf --part 0/2 --ascii",
    ] {
        sandbox.run(&format!("mesh a.npy {flags} -o y.ply")).fails(2, &[]);
    }
    sandbox
        .run(&format!("merge {} -o out.stl", make_parts(&sandbox, "a.npy --sdf --level -9", 2)))
        .fails(1, &["--allow-empty"]);
}

/// The files are two shares of one sample of 1 in a grid of 3 × 3 × 3, at level 0.5: an octahedron.
#[test]
fn parts_of_version_1_still_merge_and_mix_with_new_ones() {
    let sandbox = Sandbox::with("old0.ply", include_bytes!("../stored/part-v1-0.ply"));
    sandbox.write("old1.ply", include_bytes!("../stored/part-v1-1.ply"));
    sandbox.write("a.npy", npy(&crate::support::one_voxel([3; 3], [1; 3])));
    make_parts(&sandbox, "a.npy --level 0.5 --inside above --units mm", 2);
    for parts in ["old0.ply old1.ply", "old0.ply p1.ply"] {
        let (printed, _) = sandbox.solid(&format!("merge {parts}"));
        assert_near(&printed["volume"], 1.0 / 6.0);
        assert_eq!(printed["units"], "mm");
    }
}

#[test]
fn stats_of_a_volume_match_those_of_its_mesh_file() {
    for (seed, flags) in ["--level 0", "--level 0.7", "--level -0.7 --topology trilinear", "--level 0.3 --border open"]
        .into_iter()
        .enumerate()
    {
        let sandbox = Sandbox::with("a.npy", npy(&noise([37, 12, 11], seed as u64)));
        sandbox.run(&format!("mesh a.npy --inside above {flags} -o a.stl")).ok();
        let streamed = sandbox.json(&format!("stats a.npy --inside above {flags}"));
        assert!(streamed["components"].as_u64() > Some(5));
        for (key, value) in sandbox.json("stats a.stl").as_object().unwrap().iter().filter(|(key, _)| *key != "path") {
            if value.is_f64() || value.is_array() {
                assert_near(&streamed[key], value.clone())
            } else {
                assert_eq!(&streamed[key], value, "{key}, {flags}")
            }
        }
        assert_eq!(streamed, sandbox.json(&format!("stats a.npy --inside above {flags} --threads 1")));
    }
}

#[test]
fn spools_go_to_the_chosen_folder_and_leave_nothing() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(12)));
    sandbox.run("mesh a.npy -o - --temp-dir spool").fails(1, &["spool", "--temp-dir"]);
    std::fs::create_dir(sandbox.path("spool")).unwrap();
    let mut command = sandbox.command("mesh a.npy -o - --temp-dir spool");
    assert!(command.env("TMPDIR", sandbox.path("absent")).output().unwrap().status.success());
    assert_eq!(sandbox.path("spool").read_dir().unwrap().count(), 0);
}
