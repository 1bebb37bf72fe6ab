//! OpenVDB files, as OpenVDB itself wrote them. `tests/samples/vdb/make.cpp` says what each holds.

use std::io::Read;

use serde_json::json;

use crate::support::{Sandbox, assert_near, assert_within, facts, read_npy, survives_mutation};

const CODINGS: [&str; 10] =
    ["plain", "mask", "zip", "zip-mask", "blosc", "blosc-mask", "half", "half-plain", "double", "stream"];

fn sample(name: &str) -> Vec<u8> {
    let packed = std::fs::read(format!("{}/tests/samples/vdb/{name}.vdb.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

/// Of the mesh around a box of whole voxels, which lacks a prism along each edge and a piece at each corner.
fn bevelled([a, b, c]: [f64; 3]) -> f64 {
    a * b * c - (a + b + c) / 2.0 + 2.0 / 3.0
}

#[test]
fn every_coding_gives_every_sample_of_a_level_set() {
    for coding in CODINGS {
        let sandbox = Sandbox::with("a.vdb", sample(coding));
        sandbox.run("convert a.vdb -o a.npy").ok();
        let samples = read_npy(&sandbox.read("a.npy"));
        assert_eq!(samples.shape(), [34, 34, 44], "{coding}");
        for (at, &found) in samples.indexed_iter() {
            let beyond = |axis: usize, half: f32| (at[axis] as f32 - half - 1.5).abs() - half;
            let distance = beyond(0, 15.0).max(beyond(1, 15.0)).max(beyond(2, 20.0));
            assert_eq!(found, distance.clamp(-2.0, 2.0), "{coding} at {at:?}");
        }
        let (printed, _) = sandbox.solid("mesh a.vdb");
        assert_near(&printed["bounds"], json!([[-6.75, -1.25, 1.25], [8.25, 13.75, 21.25]]));
        assert_near(&printed["volume"], bevelled([30.0, 30.0, 40.0]) / 8.0);
    }
}

#[test]
fn active_tiles_fill_a_fog_volume() {
    let printed = Sandbox::with("a.vdb", sample("fog")).json("stats a.vdb --level 0.5");
    assert_eq!(printed["inside"], "above");
    assert_near(&printed["volume"], bevelled([136.0, 128.0, 130.0]));
}

#[test]
fn a_fog_has_its_background_around_it() {
    let sandbox = Sandbox::with("a.vdb", sample("fog"));
    assert_near(&sandbox.json("info a.vdb")["dims"], [136, 128, 130]);
    // The blur leaves 0.0385 and 0.0115 at 3.5 and 4.5 steps from a face, so the level lies at 4.08.
    for (flags, side) in [("--level 0.25", 136.5), ("--level 0.0228 --blur 2", 144.16)] {
        let printed = sandbox.json(&format!("stats a.vdb --inside above {flags}"));
        assert_within(
            printed["bounds"][1][0].as_f64().unwrap() - printed["bounds"][0][0].as_f64().unwrap(),
            side,
            1e-3,
        );
        assert_eq!(printed["touches_border"], false);
    }
    let [one, two] =
        [1, 2].map(|step| sandbox.json(&format!("stats a.vdb --level 0.5 --spacing {step}"))["centroid"].clone());
    assert_near(&two[0], 2.0 * one[0].as_f64().unwrap());
}

#[test]
fn a_grid_is_chosen_by_name_and_has_its_own_transform() {
    let sandbox = Sandbox::with("a.vdb", sample("several"));
    sandbox.run("info a.vdb").fails(1, &["--dataset", "'box'", "'smoke'"]);
    sandbox.run("info a.vdb --dataset velocity").fails(1, &["vec3s"]);
    sandbox.run("info a.vdb --dataset frustum").fails(1, &["frustum"]);
    let (printed, _) = sandbox.solid("mesh a.vdb --dataset sheared");
    assert_near(&printed["volume"], 2.0 * bevelled([30.0, 30.0, 40.0]));
    assert_near(&printed["centroid"], json!([35.0, 21.5, 53.25]));
    sandbox.run("mesh a.vdb --dataset box --colour-by a.vdb -o a.ply").fails(1, &["FILE:NAME"]);
    sandbox.run("mesh a.vdb --dataset box --colour-by a.vdb:smoke -o a.ply").remarks(&["from 0 to 1"]);
}

#[test]
fn a_box_of_half_a_trillion_samples_is_meshed_by_its_two_voxels() {
    let printed = Sandbox::with("a.vdb", sample("apart")).json("mesh a.vdb --level 0.5 -o a.stl");
    assert_near(
        &facts(&printed, ["triangles", "bounds"]),
        json!([16, [[-4000.5, -4000.5, -4000.5], [3999.5, 3999.5, 3999.5]]]),
    );
}

#[test]
fn skipping_the_background_changes_no_byte() {
    let sandbox = Sandbox::with("a.vdb", sample("row"));
    sandbox.run("convert a.vdb -o a.npy").ok();
    for flags in ["--threads 1", "--threads 3 --border open", "--border sample --mirror x"] {
        let mesh = |name| sandbox.run(&format!("mesh {name} --level 0.7 --inside above {flags} -o -")).ok().stdout;
        assert!(mesh("a.vdb --crop :,:,:") == mesh("a.npy"), "{flags}");
    }
}

#[test]
fn numbered_files_are_frames() {
    let sandbox = Sandbox::with("run/smoke_9.vdb", sample("blosc"));
    sandbox.write("run/smoke_10.vdb", sample("several"));
    let volume = bevelled([30.0, 30.0, 40.0]) / 8.0;
    for inputs in ["run", "run/smoke_10.vdb", "run/smoke_9.vdb run/smoke_10.vdb"] {
        let rows = sandbox.json_lines(&format!("stats {inputs} --frame all --dataset box"));
        assert_near(
            &rows.iter().map(|row| facts(row, ["frame", "volume"])).collect(),
            json!([[0, volume], [1, volume]]),
        );
    }
    sandbox.run("info run --frame 1").fails(1, &["'smoke'"]);
}

#[test]
fn damage_is_survived() {
    for name in ["mask", "zip-mask", "blosc-mask", "half", "several"] {
        survives_mutation(&Sandbox::with("a.vdb", sample(name)), "a.vdb", "stats a.vdb --dataset box");
    }
}
