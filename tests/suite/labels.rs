//! Each label gets the mesh of its own mask, and its name stays text.

use ndarray::Array3;
use serde_json::json;

use crate::support::*;

fn patches(seed: u64) -> Array3<u8> {
    noise([19, 6, 65], seed).mapv(|value| (2.0 * (value + 1.0)) as u8)
}

fn blobs() -> Sandbox {
    Sandbox::with(
        "a.npy",
        npy(&(one_voxel([7; 3], [1; 3]) + one_voxel([7; 3], [3; 3]) * 2 + one_voxel([7; 3], [5; 3]) * 7)),
    )
}

#[test]
fn each_label_is_exactly_its_own_mask() {
    let (samples, sandbox) = (patches(1), Sandbox::new());
    for border in ["voxel", "sample", "open"] {
        let flags = format!("--border {border} --spacing 0.3,-1,2 --rotate 10,20,30");
        sandbox.write("a.npy", npy(&samples));
        for row in sandbox.json_lines(&format!("mesh a.npy --labels {flags} -o out/{{label}}.ply")) {
            let mask = samples.mapv(|sample| u8::from(row["label"] == sample));
            sandbox.write("mask.npy", npy(&mask));
            let own = sandbox.json(&format!("mesh mask.npy {flags} -o mask.ply"));
            // The header of a label describes it.
            let [mask_body, body] = ["mask.ply", &format!("out/{}.ply", row["label"])].map(|name| {
                let bytes = sandbox.read(name);
                bytes[bytes.windows(14).position(|word| word == b"element vertex").unwrap()..].to_vec()
            });
            assert!(mask_body == body, "{border}: {row}");
            assert_eq!(
                facts(&row, ["voxels", "closed"]),
                json!([mask.iter().filter(|&&bit| bit == 1).count(), own["closed"]])
            );
        }
    }
}

#[test]
fn labels_of_any_width() {
    let labels = |bytes| {
        json!(
            Sandbox::with("a.npy", bytes)
                .json_lines("stats a.npy --labels --check")
                .iter()
                .map(|row| &row["label"])
                .collect::<Vec<_>>()
        )
    };
    let row = |values: [f64; 3]| Array3::from_shape_fn([1, 1, 3], |(_, _, k)| values[k]);
    assert_eq!(labels(npy(&row([-3.0, f64::NAN, 1e10]))), json!([-3, 10_000_000_000i64]));
    assert_eq!(
        labels(npy(&row([0.0, 1.0, 2.0]).mapv(|step| u64::MAX - step as u64))),
        json!([u64::MAX - 2, u64::MAX - 1, u64::MAX])
    );
}

#[test]
fn separate_blobs_get_no_shells_of_other_labels() {
    let rows = blobs().json_lines("stats a.npy --labels --check");
    assert_near(
        &rows.iter().map(|row| facts(row, ["label", "triangles", "centroid"])).collect(),
        json!([[1, 8, [1, 1, 1]], [2, 8, [3, 3, 3]], [7, 8, [5, 5, 5]]]),
    );
    assert_eq!(blobs().run("stats a.npy a.npy --labels --csv").ok().stderr, "");
}

#[test]
fn names_come_from_any_kind_of_table() {
    let sandbox = blobs();
    for table in [
        "# Color table file\n0 Background 0 0 0 0\n2 left_lung 255 0 128 255\n",
        "\u{feff}Lung study\r\nName;Label;Colour\r\n\r\nleft_lung;2;#ff0080\r\n",
        "LabelValue,Name,Color_R,Color_G,Color_B\n2,\"left_lung\",255,0,128\n",
        "2\t\tleft_lung  255 0\t128 0\n",
        "2 255 0 128 1 1 1 \"left_lung\"\n",
        "color,name,label\n#ff0080,left_lung,2\n",
    ] {
        sandbox.write("names.txt", table);
        let row = sandbox.json("mesh a.npy --names names.txt --label LEFT_LUNG -o a.obj");
        assert_eq!(facts(&row, ["label", "name"]), json!([2, "left_lung"]), "{table}");
        assert!(String::from_utf8(sandbox.read("a.obj")).unwrap().contains(" 1.0 0.0 0.5019608\n"), "{table}");
    }
    sandbox.write("names.txt", "label,name\nabout 1,liver\n2,lung");
    sandbox.run("stats a.npy --names names.txt").fails(1, &["line 2"]);
}

#[test]
fn a_name_stays_text() {
    let sandbox = blobs();
    sandbox.write("names.csv", "1,../../up\n2,=1+1\n7,\"<a \"\"b\"\">\"\n");
    sandbox.run("mesh a.npy --names names.csv -o {name}.stl").ok();
    assert_eq!(sandbox.names(), ["_1_1.stl", "______up.stl", "_a__b__.stl", "a.npy", "names.csv"]);
    assert!(sandbox.run("stats a.npy --names names.csv --csv").text().contains(",'=1+1,"));
}

#[test]
fn overlapping_layers() {
    let header = "NRRD0004\ntype: uchar\ndimension: 4\nsizes: 2 2 1 1\nkinds: list domain domain domain\nencoding: ascii\n\
                  Segment0_Name:=a\nSegment0_LabelValue:=1\nSegment0_Layer:=0\nSegment1_Name:=b\nSegment1_LabelValue:=1\nSegment1_Layer:=1\n";
    let sandbox = Sandbox::with("a.seg.nrrd", format!("{header}\n1 1 0 1\n"));
    let rows = sandbox.json_lines("mesh a.seg.nrrd --labels -o {layer}-{label}.stl");
    assert_eq!(
        json!(Vec::from_iter(rows.iter().map(|row| facts(row, ["layer", "name", "voxels"])))),
        json!([[0, "a", 1], [1, "b", 2]])
    );
    sandbox.run("mesh a.seg.nrrd --labels -o out/{label}.stl").fails(2, &["collide", "{layer}"]);
    assert_eq!(sandbox.names(), ["0-1.stl", "1-1.stl", "a.seg.nrrd"]);
    sandbox.write("plain.npy", npy(&patches(1)));
    assert!(
        sandbox.run("stats plain.npy a.seg.nrrd --labels --csv").text().lines().next().unwrap().contains(",layer,")
    );
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let sandbox = blobs();
    sandbox.run("mesh a.npy --labels -o a.ply -o a.stl").fails(2, &["{label}"]);
    sandbox.run("mesh a.npy --label 1,3 -o {label}.stl").fails(1, &["label 3"]);
    sandbox.run("mesh a.npy --label liver -o {label}.stl").fails(1, &["liver"]);
    for (bytes, cause) in [
        (npy(&sphere(30)), "not a whole number"),
        (npy(&sphere(30).mapv(|value| (200.0 * value) as i16)), "continuous"),
    ] {
        sandbox.write("a.npy", bytes);
        sandbox.run("mesh a.npy --labels -o {label}.stl").fails(1, &[cause, "--level"]);
    }
    assert_eq!(sandbox.names(), ["a.npy"]);
}
