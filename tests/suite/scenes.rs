//! Several objects from one command, their colours, and the files that keep them.

use std::f64::consts::PI;

use ndarray::{Array3, Array4, Axis, stack};
use serde_json::{Value, json};

use crate::support::{Nifti, Sandbox, assert_near, assert_within, facts, field, gzip, npy, survives_mutation};

fn ball(radius: f64) -> f64 {
    4.0 / 3.0 * PI * radius.powi(3)
}

/// The distance from the middle of a grid of 24³.
fn radii() -> Array3<f32> {
    Array3::from_shape_fn([24; 3], |(i, j, k)| [i, j, k].map(|n| (n as f32 - 11.5).powi(2)).iter().sum::<f32>().sqrt())
}

/// Blocks of 4³ in a row along x.
fn blocks(labels: &[u8]) -> Array3<u8> {
    let within = |index: usize| (1..5).contains(&index);
    Array3::from_shape_fn([4 * labels.len(), 6, 6], |(i, j, k)| labels[i / 4] * u8::from(within(j) && within(k)))
}

/// The volume of the mesh of so many blocks in a row.
fn bar(blocks: f64) -> f64 {
    64.0 * blocks - (4.0 * blocks + 8.0) / 2.0 + 2.0 / 3.0
}

fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

fn assert_volumes(rows: &[Value], expected: &[f64]) {
    assert_eq!(rows.len(), expected.len());
    rows.iter().zip(expected).for_each(|(row, &volume)| assert_within(row["volume"].as_f64().unwrap(), volume, 0.04));
}

/// Balls of these radii in turn, with the frames along the last axis.
fn beat(sizes: &[f32]) -> Sandbox {
    let frames = Vec::from_iter(sizes.iter().map(|&size| size - radii()));
    let series: Array4<f32> = stack(Axis(3), &Vec::from_iter(frames.iter().map(|frame| frame.view()))).unwrap();
    Sandbox::with("a.npy", npy(&series.as_standard_layout().to_owned()))
}

/// The numbers of each vertex of a PLY in text.
fn vertices(sandbox: &Sandbox, name: &str) -> Vec<Vec<f64>> {
    let text = String::from_utf8(sandbox.read(name)).unwrap();
    let count = text.lines().find_map(|line| line.strip_prefix("element vertex ")).unwrap().parse().unwrap();
    let body = text.split_once("end_header\n").unwrap().1;
    body.lines().take(count).map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect()
}

fn masks() -> Sandbox {
    let sandbox = Sandbox::with("masks/liver.nii.gz", gzip(&Nifti::identity().file(&blocks(&[1, 1, 0]))));
    sandbox.write("masks/none.nii", Nifti::identity().file(&blocks(&[0, 0, 0])));
    sandbox.write("masks/spleen.nii", Nifti::identity().file(&blocks(&[0, 0, 1])));
    sandbox
}

#[test]
fn a_folder_gives_an_object_for_each_mask_that_is_not_empty() {
    let sandbox = masks();
    sandbox.run("mesh masks -o a.glb").remarks(&["warning", "none.nii"]);
    for command in ["mesh masks -o out/{input}.stl", "mesh masks/liver.nii.gz masks/spleen.nii -o a.obj", "stats masks"]
    {
        let (empty, rows): (Vec<_>, Vec<_>) =
            sandbox.json_lines(command).into_iter().partition(|row| row["error"].is_string());
        assert_eq!(column(&empty, "input"), if command.ends_with(".obj") { json!([]) } else { json!(["none"]) });
        assert_eq!(column(&rows, "input"), json!(["liver", "spleen"]));
        assert_near(&column(&rows, "volume"), json!([bar(2.0), bar(1.0)]));
    }
    assert_near(&sandbox.json("stats out/spleen.stl")["volume"], bar(1.0));
    sandbox.run("mesh masks -o a.stl").fails(2, &["{input}"]);
    let compared = sandbox.json_lines("compare masks masks");
    assert_near(&column(&compared[..2], "hausdorff"), json!([0, 0]));
    assert_eq!(column(&compared[2..], "input"), json!(["none"]));
}

#[test]
fn a_bad_input_leaves_no_file_that_it_has_a_part_in() {
    let sandbox = masks();
    sandbox.write("masks/zz.nii", "damaged");
    sandbox.run("mesh masks -o out/{input}.stl -o out/all.glb").fails(1, &["zz.nii"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn inputs_share_the_unit_frame_and_centre_of_the_first() {
    let sandbox = masks();
    sandbox.run("convert masks/spleen.nii --to-units cm --space lps -o other.nrrd").ok();
    for placing in ["", "--center", "--fit 10 --on-bed"] {
        let [same, converted] = ["masks/spleen.nii", "other.nrrd"]
            .map(|second| sandbox.json_lines(&format!("mesh masks/liver.nii.gz {second} {placing} -o a.glb")));
        assert_near(&column(&converted, "bounds"), column(&same, "bounds"));
        assert_eq!(converted[1]["units"], "mm");
        assert_near(&same[0]["bounds"][1][0], same[1]["bounds"][0][0].clone());
    }
    assert_eq!(column(&sandbox.json_lines("stats masks/liver.nii.gz other.nrrd"), "units"), json!(["mm", "cm"]));
}

#[test]
fn levels_of_both_signs_face_away_from_zero_except_in_distances() {
    let lobes = field(24, |[x, y, z]| x * (-4.0 * (x * x + y * y + z * z)).exp());
    let sandbox = Sandbox::with("a.npy", npy(&lobes));
    let rows = sandbox.pipe(&npy(&lobes), "mesh - --level 0.1 --level -0.1 -o {level}.ply --json").text();
    let rows = Vec::from_iter(rows.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(column(&rows, "inside"), json!(["above", "below"]));
    sandbox.run("mesh a.npy --level -0.1 --inside below -o alone.stl").ok();
    assert_near(&sandbox.json("stats ./-0.1.ply")["volume"], sandbox.json("stats alone.stl")["volume"].clone());

    let shells = sandbox.json_lines("stats --expr sphere(0.5) --level -0.1 --level 0.2 --resolution 40");
    assert_volumes(&shells, &[ball(0.4), ball(0.7)]);
}

#[test]
fn levels_by_rule() {
    // The mean is 250, and the deviation 250√3.
    let sandbox =
        Sandbox::with("a.npy", npy(&Array3::from_shape_fn([4; 3], |(i, ..)| if i == 1 { 1000i16 } else { 0 })));
    assert_near(&sandbox.json("info a.npy")["std"], 250.0 * 3f64.sqrt());
    for command in ["stats", "contour --plane z=1"] {
        assert_near(&sandbox.json(&format!("{command} a.npy --level 1.5Sigma"))["level"], 250.0 + 375.0 * 3f64.sqrt());
    }
    let rows = sandbox.json_lines("stats a.npy --level skin --level bone");
    assert_eq!(json!([column(&rows, "level"), column(&rows, "inside")]), json!([[-300.0, 300.0], ["above", "above"]]));
    sandbox.run("stats a.npy --level brain").fails(2, &["3sigma"]);
}

#[test]
fn a_union_is_the_mesh_of_the_joined_mask_also_beside_its_parts() {
    let sandbox = Sandbox::with("a.npy", npy(&blocks(&[1, 2, 3])));
    let rows = sandbox.json_lines("mesh a.npy --label 2,1+2,2+3 -o {label}.stl");
    assert_near(&column(&rows, "volume"), json!([bar(1.0), bar(2.0), bar(2.0)]));
    assert_eq!(column(&rows, "voxels"), json!([64, 128, 128]));
    assert_eq!(sandbox.names(), ["1+2.stl", "2+3.stl", "2.stl", "a.npy"]);
    assert_eq!(sandbox.json_lines("stats a.npy --label 1+2,3 --contacts").len(), 3);
    sandbox.run("stats a.npy --label 9+1").remarks(&["label 9"]);
    sandbox.run("stats a.npy --label 7+8").fails(1, &["7+8"]);
}

#[test]
fn frames_share_a_level_and_an_empty_one_keeps_its_place() {
    let sandbox = beat(&[6.0, -1.0, 9.0]);
    let rows = sandbox.json_lines("mesh a.npy --axes xyzt --frame all -o {frame}.stl");
    assert_eq!(json!([column(&rows, "frame"), rows[1]["triangles"]]), json!([[0, 1, 2], 0]));
    assert_volumes(&[rows[0].clone(), rows[2].clone()], &[ball(6.0), ball(9.0)]);
    assert_eq!(sandbox.read("1.stl").len(), 84);
    assert_eq!(column(&sandbox.json_lines("stats a.npy --axes xyzt --frame 2: --level 0"), "frame"), json!([2]));
    sandbox.run("stats a.npy --axes xyzt --frame 1:5").fails(1, &["0:3"]);
    sandbox.run("info a.npy --axes xyzt --frame all").fails(2, &["one frame"]);
    sandbox.run("render a.npy --axes xyzt --frame all --size 32 -o {frame}.png").ok();
    assert_ne!(sandbox.read("0.png"), sandbox.read("2.png"));
}

#[test]
fn the_objects_of_mesh_files_keep_their_identities() {
    let sandbox = Sandbox::with("a.npy", npy(&blocks(&[1, 2, 0, 3])));
    sandbox.run("mesh a.npy --split -o parts/a.3mf -o parts/b.3mf").ok();
    assert_near(&column(&sandbox.json_lines("compare parts parts"), "hausdorff"), json!([0, 0, 0, 0]));
    sandbox.run("stats parts/a.3mf --frame 5:9").fails(2, &["--frame"]);
    sandbox.run("mesh a.npy --label 1+2,1 -o a.glb").ok();
    assert_eq!(
        ["1", "1+2"].map(|label| sandbox.json(&format!("stats a.glb --label {label}"))["voxels"].clone()),
        [64, 128]
    );
    sandbox.write("b.npy", sandbox.read("a.npy"));
    sandbox.run("mesh a.npy b.npy --labels -o both.ply").ok();
    assert_eq!(sandbox.json_lines("stats both.ply").len(), 6);
}

#[test]
fn a_file_of_frames_gives_them_back() {
    let sandbox = beat(&[6.0, 9.0, -1.0]);
    let frames = "a.npy --axes xyzt --frame all --level 0 --inside above";
    sandbox.run(&format!("mesh {frames} -o a.glb -o a.ply")).ok();
    for name in ["a.glb", "a.ply"] {
        assert_volumes(&sandbox.json_lines(&format!("convert {name} --frame 1 -o a.stl")), &[ball(9.0)]);
        sandbox.run(&format!("convert {name} -o {name}{{frame}}.stl")).ok();
        assert_volumes(&[sandbox.json(&format!("stats {name}0.stl"))], &[ball(6.0)]);
        assert_eq!(sandbox.read(&format!("{name}2.stl")).len(), 84);
        assert_near(&column(&sandbox.json_lines(&format!("compare {name} {frames}")), "hausdorff"), json!([0, 0]));
    }
}

#[test]
fn what_stands_still_is_in_every_frame_and_takes_the_frames_of_its_colours() {
    let sandbox = beat(&[6.0, 9.0]);
    sandbox.run("mesh --expr sphere(0.5) --resolution 8 --translate 11.5,11.5,11.5 -o still.ply").ok();
    sandbox.run("mesh a.npy still.ply --axes xyzt --frame all --level 0 -o {frame}.ply").ok();
    assert_eq!(column(&sandbox.json_lines("stats 1.ply"), "input"), json!(["a", "still"]));

    let [header, samples] = Nifti::identity().frames(&[1u8, 2, 3].map(|value| Array3::from_elem([24; 3], value)));
    sandbox.write("map.nii", [header, samples].concat());
    sandbox.run("convert still.ply --colour-by map.nii --frame all --ascii -o map{frame}.ply").ok();
    sandbox.run("convert still.ply --colour-by map.nii --frame 1 --ascii -o one.ply").ok();
    assert_eq!(["map0.ply", "map2.ply", "one.ply"].map(|name| vertices(&sandbox, name)[0][6]), [1.0, 3.0, 2.0]);
    beat(&[5.0; 4])
        .run(&format!("stats a.npy --axes xyzt --frame all --colour-by {}", sandbox.path("map.nii").display()))
        .fails(1, &["frame 3"]);
}

#[test]
fn bodies_come_largest_first_with_their_cavities_and_axes() {
    let shape = "union(rotate(box(1.2,0.6,0.3),0,0,30),translate(shell(sphere(0.2),0.1),0,0,0.6),translate(sphere(0.1),1,0,-0.7))";
    let rows = Sandbox::new().json_lines(&format!("stats --expr {shape} --sharp --resolution 64 --split"));
    assert_eq!(json!([column(&rows, "body"), column(&rows, "components")]), json!([[0, 1, 2], [1, 2, 1]]));
    assert_eq!(column(&rows, "touches_border"), json!([false, false, true]));
    // A bar's variance is a twelfth of its length squared.
    for (axis, side) in [1.2, 0.6, 0.3].into_iter().enumerate() {
        assert_within(rows[0]["axis_lengths"][axis].as_f64().unwrap(), side * (20.0f64 / 12.0).sqrt(), 1e-3);
    }
    assert_within(rows[0]["axis_directions"][0][1].as_f64().unwrap(), 0.5, 1e-3);
    assert_within(rows[0]["volume_fraction"].as_f64().unwrap(), 0.216 / (128.0f64 / 63.0).powi(3), 1e-3);
}

#[test]
fn the_border_is_told_however_the_surface_is_made_and_placed() {
    let sandbox = Sandbox::with("a.npy", npy(&blocks(&[1, 2, 3])));
    for flags in ["", "--smooth", "--conforming", "--border sample", "--border open", "--rotate 10,20,30 --fit 7"] {
        let rows = sandbox.json_lines(&format!("stats a.npy --labels {flags}"));
        assert_eq!(column(&rows, "touches_border"), json!([true, false, true]), "{flags}");
    }
    for (range, touches) in [("0.5:1.5", true), ("1.6:2.4 --crop 3:9,:,:", false)] {
        let printed = sandbox.json(&format!("stats a.npy --range {range} --scale 3"));
        assert_eq!(printed["touches_border"], touches);
    }
    assert_near(&sandbox.json("stats a.npy --label 2 --fit 7")["volume_fraction"], bar(1.0) / 432.0);
}

#[test]
fn values_are_sampled_in_world_coordinates_before_placing() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&(8.0 - radii())));
    let coarse = Nifti::with_affine([[2.0, 0.0, 0.0, 0.0], [0.0, 2.0, 0.0, 0.0], [0.0, 0.0, 2.0, 0.0]]);
    sandbox.write("x.nii", coarse.file(&Array3::from_shape_fn([8, 12, 12], |(i, ..)| 2.0 * i as f32)));
    sandbox.run("convert x.nii --to-units cm --space lps -o x.nrrd").ok();
    let flags = "--level 0 --colour-by x.nrrd --colour-range 0:10 --colormap greys_r --translate 100,0,0";
    sandbox.run(&format!("mesh a.nii {flags} --smooth --simplify 50% --ascii -o a.ply")).remarks(&["outside x.nrrd"]);
    for vertex in vertices(&sandbox, "a.ply") {
        let (x, red, value) = (vertex[0] - 100.0, vertex[3], vertex[6]);
        match x {
            ..15.0 => assert!(
                (value - x.min(14.0)).abs() < 1e-4 && (red == 255.0 || x < 10.0) && (red < 240.0 || x > 8.0),
                "{vertex:?}"
            ),
            15.1.. => assert!(value.is_nan() && red == 128.0),
            _ => {}
        }
    }
}

#[test]
fn an_array_of_the_same_size_colours_sample_for_sample() {
    let sandbox = Sandbox::with("a.npy", npy(&radii()));
    sandbox
        .run("mesh a.npy --level 7 --inside below --spacing 3,1,2 --crop 2:,:,: --colour-by a.npy --ascii -o a.ply")
        .ok();
    assert!(vertices(&sandbox, "a.ply").iter().all(|vertex| (vertex[6] - 7.0).abs() < 0.01));
}

#[test]
fn objects_and_colours_are_read_back_from_every_format() {
    let sandbox = masks();
    let written =
        sandbox.json_lines("mesh masks --colour red --colour #0000ff --rotate 10,20,30 -o a.ply -o a.glb -o a.3mf");
    sandbox.run("mesh masks --colour-by masks/liver.nii.gz --colormap greys -o b.ply -o b.glb -o b.3mf -o b.obj").ok();
    let colours = |name: &str| {
        sandbox.run(&format!("convert {name} --ascii -o out.ply")).ok();
        let mut colours =
            Vec::from_iter(vertices(&sandbox, "out.ply").iter().map(|each| [3, 4, 5].map(|at| each[at] as u8)));
        colours.sort_unstable();
        colours.dedup();
        colours
    };
    for format in ["ply", "glb", "3mf"] {
        let rows = sandbox.json_lines(&format!("stats a.{format} --to-units mm --check"));
        assert_eq!(column(&rows, "name"), json!(["liver", "spleen"]));
        assert_near(&column(&rows, "centroid"), column(&written, "centroid"));
        assert_eq!(colours(&format!("a.{format}")), [[0, 0, 255], [255, 0, 0]]);
        assert_eq!(colours(&format!("b.{format}")), colours("b.ply"));
    }
    assert_eq!(colours("b.obj"), colours("b.ply"));
    assert!(colours("b.ply").len() > 2);
    ["a.ply", "b.glb", "b.3mf"]
        .into_iter()
        .for_each(|name| survives_mutation(&sandbox, name, &format!("stats {name}")));
}

#[test]
fn any_name_survives_a_header() {
    let name = "end_header \\ UNITS=km é \u{1f9e0}";
    let sandbox = Sandbox::with("a.npy", npy(&blocks(&[1, 2])));
    sandbox.write("names.csv", format!("1,{name}\n2,b\n"));
    sandbox.run("mesh a.npy --names names.csv -o a.ply").ok();
    assert_eq!(facts(&sandbox.json("stats a.ply --label 1"), ["name", "voxels", "units"]), json!([name, 64, null]));
}

#[test]
fn options_that_cannot_work_are_named() {
    let sandbox = Sandbox::with("a.npy", npy(&blocks(&[1, 0, 1])));
    for (flags, word) in [
        ("--colour reddish -o a.ply", "reddish"),
        ("--colour-by a.npy --colormap jet -o a.ply", "viridis"),
        ("--colormap magma -o a.ply", "--colour-by"),
        ("-o {body}.ply", "--split"),
        ("-o {frame}.ply", "--frame"),
        ("--split -o a.stl", "{body}"),
        ("--level 0.4 --level 0.6 -o a.stl", "{level}"),
    ] {
        sandbox.run(&format!("mesh a.npy {flags}")).fails(2, &[word]);
    }
    assert_eq!(sandbox.names(), ["a.npy"]);
}
