//! Steps that users want together.

use std::f64::consts::PI;

use ndarray::{Array2, Array3, s};
use serde_json::{Value, json};

use crate::support::*;

fn number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap()
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

/// Two blocks of 3 × 6 × 6 side by side, with the labels 3 and 9.
fn two_blocks() -> Array3<u8> {
    let mut labels = Array3::zeros([8; 3]);
    labels.slice_mut(s![1..4, 1..7, 1..7]).fill(3);
    labels.slice_mut(s![4..7, 1..7, 1..7]).fill(9);
    labels
}

#[test]
fn clipped_labels_still_conform() {
    let sandbox = Sandbox::with("a.npy", npy(&two_blocks()));
    sandbox.run("mesh a.npy --conforming -o whole.ply").ok();
    for input in ["a.npy --conforming", "whole.ply"] {
        let rows = sandbox.json_lines(&format!("mesh {input} --clip z=3.25 -o cut.ply"));
        rows.iter().for_each(|row| assert_within(number(row, "volume"), 3.0 * 6.0 * 2.75, 1e-4));
        let contacts = sandbox.json_lines("stats cut.ply --contacts");
        assert_within(number(contacts.iter().find(|row| row["other"] == 9).unwrap(), "area"), 6.0 * 2.75, 1e-4);
    }
}

#[test]
fn any_cut_through_any_labels_leaves_solids_that_do_not_cross() {
    for (seed, plane) in (0..).zip(["z=42", "z=42.5", "42,42,42:1,1,0", "42.5,42.5,42.5:1,1,1", "42.3,42.1,42.2:1,2,3"])
    {
        for steps in ["", "--smooth", "--smooth --simplify 30%"] {
            let sandbox = Sandbox::with("a.npy", npy(&noise([6; 3], seed).mapv(|value| (2.0 * value + 2.0).floor())));
            let job = format!("a.npy --origin 40,40,40 --conforming {steps} --clip {plane}");
            sandbox.run(&format!("mesh {job} -o {{label}}.stl -o all.ply")).ok();
            let labels = sandbox.names().into_iter().filter(|name| name.ends_with(".stl"));
            let labels = Vec::from_iter(labels.map(|name| read_stl(&sandbox.read(&name))));
            assert!(labels.len() > 1 && labels.iter().all(|label| judge(label).fault.is_none()), "{job}");
            assert_eq!(crossings(&labels.concat()), 0, "{job}");
            sandbox.run("stats all.ply --check --intersections").ok();
        }
    }
}

#[test]
fn each_label_has_the_contour_of_its_mask() {
    let labels = noise([12, 9, 3], 1).mapv(|value| (2.0 * value + 2.0) as u8);
    let sandbox = Sandbox::with("a.npy", npy(&labels));
    for flags in ["--plane z=1", "--plane y=4 --border sample --spacing 1,2,3"] {
        let rows = sandbox.json_lines(&format!("contour a.npy --labels {flags}"));
        assert_eq!(rows.len(), 3);
        for row in rows {
            sandbox.write("mask.npy", npy(&labels.mapv(|label| u8::from(row["label"] == label))));
            let of_mask = sandbox.json(&format!("contour mask.npy --level 0.5 --inside above {flags}"));
            let keys = ["polygons", "holes", "area", "perimeter", "centroid"];
            assert_near(&facts(&row, keys), facts(&of_mask, keys));
        }
    }
}

#[test]
fn a_plane_between_slices_makes_up_no_label_and_names_stay_text() {
    let sandbox = Sandbox::with("a.npy", npy(&two_blocks()));
    sandbox.write("names.csv", "label,name,colour\n3,a<b,#ff0000\n");
    let rows = sandbox.json_lines("contour a.npy --names names.csv --plane x=3.4 -o a.svg -o a.geojson");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| facts(row, ["label", "name", "area"]))), [json!([3, "a<b", 35.5])]);
    assert!(text(&sandbox, "a.svg").contains("<g id=\"label_3\" fill=\"#ff0000\" stroke=\"#1c2833\">\n<title>a&lt;b<"));
    assert!(text(&sandbox, "a.geojson").contains(r#""properties":{"label":3,"name":"a<b"}"#));
    sandbox.run("contour a.npy --label 9 --plane x=2").fails(1, &["label 9 where it is cut"]);
    assert_eq!(sandbox.json("contour a.npy --label 3+9 --plane z=2")["area"], 35.5);
}

#[test]
fn contours_are_placed_as_meshes_are() {
    let sandbox = Sandbox::with("a.npy", npy(&two_blocks()));
    let cut = "contour a.npy --level 6 --plane z=2";
    let row = sandbox.json(&format!("{cut} --scale 2 --mirror x,z --translate 1,0,0"));
    assert_near(&facts(&row, ["area"]), [4.0 * number(&sandbox.json(cut), "area")]);
    sandbox.run(&format!("{cut} --extrude 1 -o plain.ply")).ok();
    for placing in [
        "--scale 2,3,4",
        "--mirror z",
        "--rotate 90,0,0",
        "--matrix 1,0,1,0,0,1,0,0,0,0,1,0",
        "--rotate 10,20,30 --translate 5,6,7",
    ] {
        sandbox.run(&format!("{cut} --extrude 1 {placing} -o placed.ply")).ok();
        let [placed, moved] =
            ["placed.ply".into(), format!("plain.ply {placing}")].map(|input| sandbox.json(&format!("stats {input}")));
        assert_within(number(&placed, "volume"), number(&moved, "volume"), 1e-3);
        (0..3).for_each(|axis| {
            assert_within(placed["centroid"][axis].as_f64().unwrap(), moved["centroid"][axis].as_f64().unwrap(), 1e-3)
        });
    }
}

#[test]
fn bands_cover_a_mask_and_no_more() {
    let sandbox = Sandbox::with("a.npy", npy(&Array2::from_shape_fn([60; 2], |(x, _)| x as f32 + 0.5)));
    sandbox.write(
        "m.npy",
        npy(&Array2::from_shape_fn([60; 2], |(x, y)| u8::from((x as f64 - 29.5).hypot(y as f64 - 29.5) < 15.0))),
    );
    let rows = sandbox.json_lines("contour a.npy --every 10 --bands --mask m.npy");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| number(row, "level"))), [10.0, 20.0, 30.0, 40.0]);
    assert_within(rows.iter().map(|row| number(row, "area")).sum(), 225.0 * PI, 0.02);
}

#[test]
fn a_relief_is_hollowed_and_grown() {
    let sandbox = Sandbox::with("a.npy", npy(&Array2::from_elem([31, 41], 10f32)));
    let (hollow, _) = sandbox.solid("mesh a.npy --relief=20 --border sample --hollow 3");
    assert_within(number(&hollow, "volume"), 30.0 * 40.0 * 20.0 - 24.0 * 34.0 * 14.0, 0.01);
    let (grown, _) = sandbox.solid("mesh a.npy --relief=20 --border sample --grow 2");
    assert_within(grown["bounds"][1][2].as_f64().unwrap(), 12.0, 1e-3);
    assert_within(grown["bounds"][0][2].as_f64().unwrap(), -12.0, 1e-3);
    let (thin, _) = sandbox.solid("mesh a.npy --relief=0.01 --grow 1");
    assert!(number(&thin, "triangles") < 10_000.0);
    // The rim of a plate that is thinner than half a step grows by up to a fifth of a step too much.
    assert!((8.78..=8.99).contains(&thin["bounds"][0][2].as_f64().unwrap()));
    assert_within(sandbox.json("stats a.npy --relief=0.6 --grow 1")["bounds"][0][2].as_f64().unwrap(), 8.4, 1e-3);
    assert_within(
        sandbox.json("stats a.npy --relief --border open --grow 3")["bounds"][1][2].as_f64().unwrap(),
        13.0,
        1e-3,
    );
}

#[test]
fn with_open_missing_samples_a_mask_leaves_no_wall() {
    let distances = sphere(41);
    let sandbox = Sandbox::with("a.npy", npy(&distances.mapv(|each| if each < -0.2 { 0.0 } else { each })));
    sandbox.write("seen.npy", npy(&distances.mapv(|each| u8::from(each >= -0.2))));
    let row = sandbox.json("stats a.npy --bounds -1:1 --sdf --missing open --mask seen.npy");
    assert_eq!(row["components"], 1);
    assert_within(number(&row, "area"), PI, 0.01);
}

#[test]
fn mesh_and_convert_each_take_either_kind_of_input() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(21)));
    for command in ["mesh", "convert"] {
        sandbox.run(&format!("{command} a.npy --sdf -o {command}.ply")).ok();
        sandbox.run(&format!("{command} mesh.ply --simplify 0.2 -o {command}.stl")).ok();
    }
    assert!(
        sandbox.read("mesh.ply") == sandbox.read("convert.ply")
            && sandbox.read("mesh.stl") == sandbox.read("convert.stl")
    );
}

#[test]
fn a_picture_masks_the_contours_of_another_pixel_for_pixel() {
    let picture = |top: u8, bottom: u8| {
        let mut bytes = Vec::new();
        let mut writer = png::Encoder::new(&mut bytes, 4, 4).write_header().unwrap();
        writer.write_image_data(&[[top; 8], [bottom; 8]].concat()).and_then(|()| writer.finish()).unwrap();
        bytes
    };
    let sandbox = Sandbox::with("a.png", picture(1, 2));
    sandbox.write("top.png", picture(1, 0));
    assert_eq!(sandbox.json("contour a.png --labels --mask top.png")["label"], 1);
}

#[test]
fn the_labels_of_a_mesh_file_cannot_be_made_to_conform() {
    let sandbox = Sandbox::with("a.npy", npy(&two_blocks()));
    sandbox.run("mesh a.npy --labels -o a.glb").ok();
    sandbox.run("stats a.glb --contacts").fails(2, &["this is a mesh"]);
}
