//! Labels that touch never cut each other, and give the same bytes on any number of threads and machines.

use ndarray::{Array3, s};
use serde_json::{Value, json};

use crate::support::*;

const MESH: &str = "mesh a.npy --labels --origin 100,100,100";

/// Every arrangement of four labels and the background occurs.
fn speckle() -> Array3<u8> {
    noise([9, 8, 10], 3).mapv(|value| (2.5 * (value + 1.0)) as u8)
}

/// Deep enough for several slabs and rows, with every fifth grain left out.
fn column() -> Array3<u8> {
    grains([600, 9, 10], 40).mapv(|label| if label % 5 == 0 { 0 } else { label })
}

fn column_of(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

#[test]
fn neighbours_do_not_cross_after_any_step() {
    let steps = [
        "--smooth",
        "--smooth --border sample",
        "--smooth --clip 104,104,104:1,2,3",
        "--smooth --max-error 0.3",
        "--max-error 0.5",
        "--simplify 60%",
        "--blur 0.6",
        "--median",
        "--resample 0.8",
    ];
    for samples in [speckle(), grains([14, 12, 13], 12)] {
        let sandbox = Sandbox::with("a.npy", npy(&samples));
        steps.iter().for_each(|steps| drop(sandbox.touching(&format!("{MESH} {steps}"))));
    }
}

#[test]
fn the_labels_of_a_mesh_file_stay_together() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([20; 3], 6)));
    let (before, hull) = sandbox.touching(&format!("{MESH} --blur 0.5 -o all.ply"));
    let (after, smooth_hull) = sandbox.touching("convert all.ply --smooth");
    assert_eq!(hull.len(), smooth_hull.len());
    let area = |rows: &[Value]| rows.iter().map(|row| number(row, "area")).sum::<f64>();
    assert!(area(&after) < 0.98 * area(&before));
    for (before, after) in before.iter().zip(&after) {
        assert_within(number(after, "volume"), number(before, "volume"), 0.01);
    }
    sandbox.touching("convert all.ply --simplify 20%");
}

#[test]
fn smoothing_keeps_the_topology_and_the_volume_of_each_label() {
    let sandbox = Sandbox::with("a.npy", npy(&speckle()));
    let [plain, smooth] = ["", "--smooth"].map(|flag| sandbox.json_lines(&format!("stats a.npy --labels {flag}")));
    ["components", "euler"].iter().for_each(|key| assert_eq!(column_of(&plain, key), column_of(&smooth, key)));
    smooth.iter().for_each(|row| assert_within(number(row, "volume"), number(row, "voxels"), 0.03));
}

#[test]
fn a_wire_a_sheet_and_a_speck_survive_smoothing_within_another_label() {
    let mut samples = Array3::from_elem([24; 3], 1u8);
    samples.slice_mut(s![2..22, 4, 4]).fill(2);
    samples.slice_mut(s![4..20, 10, 4..20]).fill(3);
    samples[[12, 18, 12]] = 4;
    let rows = Sandbox::with("a.npy", npy(&samples)).touching(&format!("{MESH} --smooth")).0;
    assert_eq!(column_of(&rows, "voxels"), json!([24 * 24 * 24 - 277, 20, 256, 1]));
    rows.iter().for_each(|row| assert_within(number(row, "volume"), number(row, "voxels"), 0.03));
}

#[test]
fn each_label_stays_within_the_error() {
    let sandbox = Sandbox::with("a.npy", npy(&grains([80, 14, 12], 6)));
    for steps in ["", "--smooth"] {
        sandbox.run(&format!("{MESH} {steps} -o before/{{label}}.stl")).ok();
        for row in sandbox.json_lines(&format!("{MESH} {steps} --max-error 0.5 -o after/{{label}}.stl")) {
            let apart = sandbox.json(&format!("compare before/{0}.stl after/{0}.stl", row["label"]));
            assert!(number(&apart, "hausdorff") <= 0.5, "{apart}");
            assert_within(number(&row, "deviation"), number(&apart, "hausdorff"), 0.1);
        }
    }
}

#[test]
fn the_error_holds_also_where_it_is_too_small_to_part_neighbours() {
    let sandbox = Sandbox::with("a.npy", npy(&speckle()));
    for (spacing, max_error) in [("1", 0.05), ("1", 0.2), ("1", 0.4), ("1,1,3", 0.3), ("1,1,3", 0.6)] {
        let mesh = format!("{MESH} --spacing {spacing}");
        sandbox.run(&format!("{mesh} -o before/{{label}}.stl")).ok();
        for count in ["", "--simplify 30%"] {
            for row in sandbox.json_lines(&format!("{mesh} --max-error {max_error} {count} -o after/{{label}}.stl")) {
                let apart = sandbox.json(&format!("compare before/{0}.stl after/{0}.stl", row["label"]));
                assert!(number(&apart, "hausdorff").max(number(&row, "deviation")) <= max_error, "{count} {apart}");
                assert_eq!(judge(&read_stl(&sandbox.read(&format!("after/{}.stl", row["label"])))).fault, None);
            }
        }
    }
    sandbox.run("stats a.npy --labels --max-error 0.05").ok().remarks(&["warning", "overlap", "--max-error"]);
    sandbox.touching(&format!("{MESH} --max-error 0.4"));

    // The rest of each label is simplified all the same.
    let mut samples = Array3::from_shape_fn([30, 30, 10], |(i, ..)| 1 + u8::from(i < 15));
    samples.slice_mut(s![..9, ..8, ..]).assign(&speckle());
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    let [plain, simplified] =
        ["", "--max-error 0.05"].map(|flag| sandbox.json_lines(&format!("stats a.npy --labels {flag}")).remove(0));
    assert!(number(&plain, "triangles") - number(&simplified, "triangles") > 3000.0, "{plain} {simplified}");
}

#[test]
fn threads_and_parts_change_no_byte() {
    let sandbox = Sandbox::with("a.npy", npy(&column()));
    for steps in
        ["", "--smooth", "--max-error 0.5", "--smooth --max-error 0.5", "--conforming --smooth --max-error 0.5"]
    {
        sandbox.run(&format!("{MESH} {steps} --threads 1 -o one.ply -o one.glb")).ok();
        sandbox.run(&format!("{MESH} {steps} --threads 3 -o three.ply")).ok();
        (0..3).for_each(|part| drop(sandbox.run(&format!("{MESH} {steps} --part {part}/3 -o p{part}.ply")).ok()));
        sandbox.run("merge p2.ply p0.ply p1.ply -o merged.ply -o merged.glb").ok();
        for [one, other] in [["one.ply", "three.ply"], ["one.ply", "merged.ply"], ["one.glb", "merged.glb"]] {
            assert!(sandbox.read(one) == sandbox.read(other), "{steps}: {other}");
        }
    }
}

#[test]
fn labels_are_chosen_by_range_pattern_and_exception() {
    let sandbox = Sandbox::with("a.npy", npy(&Array3::from_shape_fn([6, 2, 2], |(i, ..)| i as u8)));
    sandbox.write("names.csv", "1,rib left\n2,liver\n3,rib right\n");
    let cases = [
        ("--label 2:5", json!([2, 3, 4])),
        ("--label rib*", json!([1, 3])),
        ("--labels --without rib*,5", json!([2, 4])),
        ("--label 0", json!([0])),
        ("--labels --background 5", json!([0, 1, 2, 3, 4])),
        ("--labels --background none", json!([0, 1, 2, 3, 4, 5])),
    ];
    for (flags, labels) in cases {
        for steps in ["", "--smooth"] {
            let rows = sandbox.json_lines(&format!("stats a.npy --names names.csv {flags} {steps} --check"));
            assert_eq!(column_of(&rows, "label"), labels, "{flags}");
            assert!(rows.iter().all(|row| row["voxels"] == 4), "{flags}");
        }
    }
}

#[test]
fn labels_of_64_bits_and_the_label_0_are_read_back() {
    let labels = [0, (1 << 53) + 1, u64::MAX];
    let sandbox = Sandbox::with("a.npy", npy(&Array3::from_shape_fn([3, 2, 2], |(i, ..)| labels[i])));
    for (flag, names) in [("--labels", &["a.ply", "a.glb", "a.vtp"][..]), ("--conforming", &["a.ply", "a.vtp"])] {
        for name in names {
            sandbox.run(&format!("mesh a.npy {flag} --background none -o {name}")).ok();
            let rows = sandbox.json_lines(&format!("stats {name} --check"));
            assert_eq!(column_of(&rows, "label"), json!(labels), "{flag} {name}");
        }
    }
}

/// Windows has no colon in its file names.
#[cfg(unix)]
#[test]
fn neuroglancer_has_each_label_in_nanometres_with_its_name() {
    let sandbox = Sandbox::with("a.npy", npy(&block(4, 7u8, 0)));
    sandbox.write("names.csv", "7,a \"cell\"\n");
    let row = sandbox.json("mesh a.npy --labels --units um --names names.csv --format neuroglancer -o out");
    let text = |name: &str| serde_json::from_slice::<Value>(&sandbox.read(&format!("out/{name}"))).unwrap();
    assert_eq!(text("info")["@type"], "neuroglancer_legacy_mesh");
    let fragment = sandbox.read(&format!("out/{}", text("7:0")["fragments"][0].as_str().unwrap()));
    let words = Vec::from_iter(fragment.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let (vertices, triangles) = words[1..].as_chunks::<3>().0.split_at(words[0] as usize);
    let corners = |triangle: &[u32; 3]| triangle.map(|vertex| vertices[vertex as usize].map(f32::from_bits));
    let verdict = judge(&Vec::from_iter(triangles.iter().map(corners)));
    assert_eq!(verdict.fault, None);
    assert_within(verdict.volume, 1e9 * number(&row, "volume"), 1e-6);
    let properties = text(&format!("{}/info", text("info")["segment_properties"].as_str().unwrap()));
    assert_eq!(properties["inline"]["ids"], json!(["7"]));
    assert_eq!(properties["inline"]["properties"][0]["values"], json!(["a \"cell\""]));

    sandbox.run("mesh a.npy --labels --format neuroglancer -o out").ok();
    sandbox.write("out/info", r#"{"type":"segmentation"}"#);
    sandbox.run("mesh a.npy --labels --format neuroglancer -o out").fails(2, &["info", "out/mesh"]);
    assert_eq!(text("info")["type"], "segmentation");
}
