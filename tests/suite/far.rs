//! Far from the origin, every step is as exact as near it, and the result stays in its place.

use serde_json::Value;

use crate::support::*;

const ORIGIN: [f64; 3] = [500_000.25, 7_200_000.5, -300.0];
const NEAR: &str = "a.npy --sdf --spacing 0.1,0.1,0.25 --units m";

fn far() -> String {
    format!("{NEAR} --origin {},{},{}", ORIGIN[0], ORIGIN[1], ORIGIN[2])
}

fn assert_moved(near: &Value, far: &Value, tolerance: f64, job: &str) {
    assert_within(far["volume"].as_f64().unwrap(), near["volume"].as_f64().unwrap(), tolerance);
    for pointer in ["/centroid", "/bounds/0", "/bounds/1"] {
        for (axis, shift) in ORIGIN.into_iter().enumerate() {
            let [near, far] = [near, far].map(|row| row.pointer(pointer).unwrap()[axis].as_f64().unwrap());
            assert!((far - shift - near).abs() < 2.0 * tolerance, "{job}: {pointer} is {far}, and near {near}");
        }
    }
}

#[test]
fn each_step_gives_what_it_gives_near_the_origin() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(24)));
    for (steps, tolerance) in [
        ("", 1e-5),
        ("--smooth --largest", 1e-4),
        ("--grow 0.2 --hollow 0.6", 1e-4),
        ("--sharp", 1e-4),
        ("--blocky", 1e-3),
        ("--max-error 0.01", 1e-2),
        ("--simplify 30%", 1e-2),
    ] {
        let job = |source: &str| sandbox.json(&format!("stats {source} {steps} --intersections"));
        let moved = job(&far());
        assert_moved(&job(NEAR), &moved, tolerance, steps);
        assert_eq!(moved["solid"], true, "{steps}");
    }
    let clipped = sandbox.json(&format!("stats {} --clip y=7200001.6", far()));
    assert_moved(&sandbox.json(&format!("stats {NEAR} --clip y=1.1")), &clipped, 1e-4, "--clip");
}

#[test]
fn each_format_but_stl_keeps_the_place() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(24)));
    let near = sandbox.json(&format!("stats {NEAR}"));
    for name in ["a.ply", "text.ply --ascii", "normals.ply --normals", "a.obj", "a.glb", "a.3mf"] {
        assert_moved(&near, &sandbox.json(&format!("mesh {} -o {name}", far())), 1e-5, name);
        let name = name.split(' ').next().unwrap();
        assert_moved(&near, &sandbox.json(&format!("stats {name} --check")), 1e-5, name);
        assert_moved(&near, &sandbox.json(&format!("convert {name} -o again.ply")), 1e-5, name);
    }
    for job in [format!("mesh {}", far()), format!("mesh {} --smooth", far()), "convert a.ply".into()] {
        sandbox.run(&format!("{job} -o a.stl")).fails(1, &["a.stl", "PLY", "--center"]);
        sandbox.solid(&format!("{job} --center"));
    }
}

#[test]
fn parts_merge_into_the_bytes_of_one_run() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(24)));
    (0..2).for_each(|part| drop(sandbox.run(&format!("mesh {} --part {part}/2 -o {part}.ply", far())).ok()));
    sandbox.run("merge 0.ply 1.ply -o merged.ply").ok();
    sandbox.run(&format!("mesh {} -o whole.ply", far())).ok();
    assert_eq!(sandbox.read("merged.ply"), sandbox.read("whole.ply"));
}

/// The file is all of one sample of 1 in a grid of 3 × 3 × 3 at the origin above, with steps of 0.1: an octahedron.
#[test]
fn a_part_of_version_2_still_merges() {
    let merged = Sandbox::with("0.ply", include_bytes!("../stored/part-v2.ply")).json("merge 0.ply -o a.glb");
    assert_within(merged["volume"].as_f64().unwrap(), 0.001 / 6.0, 1e-5);
    assert!((merged["centroid"][1].as_f64().unwrap() - 7_200_000.6).abs() < 1e-6);
}

/// A slope that rises from 100 to 130 on 4 × 4 cells of 10 m.
fn map(code: u16, vertical: &str) -> Sandbox {
    let rows = "100 110 120 130\n".repeat(4);
    let sandbox =
        Sandbox::with("a.asc", format!("ncols 4\nnrows 4\nxllcorner 5e5\nyllcorner 5.2e6\ncellsize 10\n{rows}"));
    sandbox.write("a.prj", format!(r#"PROJCS["a",UNIT["metre",1],AUTHORITY["EPSG","{code}"]]{vertical}"#));
    sandbox
}

#[test]
fn the_code_of_a_map_stays_until_it_is_moved() {
    let sandbox = map(32633, "");
    let has_code = |name| String::from_utf8_lossy(&sandbox.read(name)).contains("EPSG=32633");
    for name in ["a.ply", "a.obj", "a.glb", "a.3mf"] {
        sandbox.run(&format!("mesh a.asc --relief --scale 1,1,2 -o {name}")).ok();
        sandbox.run(&format!("convert {name} -o kept.ply")).ok();
        sandbox.run(&format!("convert {name} --center -o moved.ply")).ok();
        assert!(has_code("kept.ply") && !has_code("moved.ply"), "{name}");
    }
    sandbox.write("other.obj", String::from_utf8_lossy(&sandbox.read("a.obj")).replace("32633", "32632"));
    sandbox.run("convert a.obj other.obj -o both.glb").fails(1, &["32633", "32632"]);
    sandbox.run("stats a.asc --relief --mask other.obj").fails(1, &["32633", "32632"]);
    sandbox.run("compare a.obj other.obj").fails(1, &["32633", "32632"]);
}

#[test]
fn heights_in_feet_are_converted() {
    let printed = map(26910, r#",VERT_CS["b",UNIT["foot",0.3048]]"#).json("stats a.asc --relief=1");
    assert_near(&printed["bounds"][1][2], 130.0 * 0.3048);
}

#[test]
fn an_extruded_outline_stays_in_its_place() {
    let sandbox = map(32633, "");
    let outline = sandbox.json("contour a.asc --level 112.3 --extrude 2 -o a.ply");
    let solid = sandbox.json("stats a.ply --check");
    assert_within(solid["volume"].as_f64().unwrap(), 2.0 * outline["area"].as_f64().unwrap(), 1e-6);
    assert!((solid["bounds"][0][0].as_f64().unwrap() - 500_017.3).abs() < 1e-4);
}

#[test]
fn a_refined_mesh_is_not_fitted_past_what_floats_hold() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(6)));
    sandbox.run("mesh a.npy --smooth --fit 1e160 -o a.ply").fails(1, &["past what 32-bit floats hold"]);
}
