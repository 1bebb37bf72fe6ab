//! No flag or value ends in a panic, a hang, a runaway allocation or a part of an output.

use std::collections::BTreeMap;

use crate::support::*;

/// Each works as it is. Together they have every flag.
const LINES: &[&str] = &[
    // The grid and its surface
    "mesh a.npy --resample=0.9,1,1.1 --median=1 --blur=0.5 --range=-2:0.5 --mask=a.npy -o o.ply",
    "mesh a.npy --close=1.5 --open=0.5 --grow=0.5 --hollow=1.5 --clip=1,2,3:1,1,0 --clip=-z=1 -o o.ply",
    "mesh a.npy --sharp=25 --level=0.1 --level=-1sigma --frame=0:1 --fit=20 --on-bed --max-error=0.1 -o o.ply",
    "mesh a.npy --split --colour-by=a.npy --colour-range=-1:2 --colormap=RdBu_r -o o.ply",
    "mesh a.npy --level=0.1 --inside=below --border=periodic --spacing=1,2,3 --largest=2 --smooth=3 -o o.stl --ascii",
    "mesh a.npy --sdf --crop=1:6,:5,: --step=1 --origin=1,2,3 --axes=zyx --border=sample --clip=z=60% -o o.obj --normals",
    "mesh a.npy --level=0.1 --inside=above --bounds=0:5 --missing=open --topology=trilinear --border=open -o o.vtp",
    "mesh a.npy --sdf --spacing=2 --colour-by=thickness --fill-cavities --simplify=40 --topology=classic -o o.html",
    "mesh a.npy --sdf --spacing=2 --colour-by=curvature --missing=outside --border=voxel --allow-empty -o o.glb",
    "mesh a.npy --sdf --spacing=1 --part=1/3 --max-error=0.1 --clip=x=3 --temp-dir=. -o o.ply",
    "mesh flat.npy --relief=2 --spacing=3,4 --max-error=0.2 -o o.ply",
    "mesh flat.npy --relief=2 --spacing=3,4 --grow=1 -o o.3mf",
    "mesh a.cube --atoms --level=0.5 --scale=2 --fit=9 -o o.glb",
    "mesh a.raw --shape=2,2,2 --dtype=uint16 --endian=big --offset=2 --blocky -o o.stl",
    "info a.raw --shape=2,2,2,2 --axes=xyzt --offset=2 --dtype=int8 --endian=little --frame=1 --json",
    "stats a.csv --dataset=au --level=0.5 --csv",
    "stats --expr=shell(sphere(0.7),0.4) --resolution=8 --bounds=-1:1 --sharp --hull",
    // Labels
    "mesh labels.npy --conforming --label=1+2,3 --colour=#102030 --min-volume=0.5 --simplify=50% -o o.ply",
    "mesh labels.npy --label=0:3,li* --without=2 --background=3 --names=names.csv --smooth=2 --max-error=0.1 -o {label}.ply",
    "mesh labels.npy --labels --units=nm --spacing=4,4,40 --origin=1,2,3 --format=neuroglancer -o o",
    "mesh labels.npy --conforming --spacing=1,2,3 --clip=0.5,0.5,0.5:1,2,3 --smooth=2 -o o.smesh",
    "mesh labels.npy --background=none --spacing=2 --part=0/2 --smooth=2 --max-error=0.1 -o o.ply",
    "stats labels.npy --contacts --spacing=2 --border=voxel",
    "merge part.ply --allow-empty --normals -o o.ply",
    // Placing
    "convert a.nii --sdf --to-units=um --space=lps --center --scale=1,2,3 --mirror=x --rotate=10,20,30 -o o.3mf",
    "convert a.obj --rotate-axis=1,2,3:40 --matrix=1,0,0,0,0,2,0,0,0,0,1,3 --translate=4,5,6 -o o.glb",
    "convert a.nii --space=ras --resample=0.8 --grow=0.5 --sdf --clip=z=40% -o o.nrrd",
    // Edits of meshes
    "convert open.obj --repair --resolution=8 --scale=2 -o o.stl",
    "convert a.obj --grow=0.2 --mask=ball.nii --resolution=6 -o o.stl",
    "convert a.obj --hollow=0.8 --infill=gyroid:4:0.8 --resolution=14 -o o.stl",
    "convert a.obj --like=a.nii --scale=1 --translate=0,0,0 -o o.nii",
    "convert a.obj --colour-by=open.obj --scale=2 --colour-range=0:1 -o o.ply",
    "sdf a.obj --padding=1 --spacing=1 -o o.nrrd",
    // Measures
    "stats a.npy --sdf --spacing=1,1,2 --hull --per-component --intersections --check",
    "stats a.nii --sdf --values=a.nii --ibsi --scale=1 --columns=volume,value_mean,morph_volume",
    "compare labels.npy labels.npy --labels --tolerance=1 --spacing=1,2,3 --columns=dice,surface_dice",
    // Contours
    "contour flat.npy --every=2 --bands --tolerance=0.1 --per-polygon --spacing=1,2 --scale=2 -o o.geojson",
    "contour a.npy --sdf --plane=2,2,2:1,1,2 --extrude=1 --rotate=10,0,0 -o o.stl",
    "contour labels.npy --labels --plane=z=0 --layers=1 --translate=1,2,3 -o o.dxf",
    // Pictures
    "render a.npy --slices --level=0.1 --spacing=1,2,3 --origin=1,2,3 --target=2,4,6 --size=300x200 -o o.png",
    "render labels.npy --slices --labels --spacing=2 --clip=z=40% --size=300x200 -o o.png",
    "render a.obj --eye=9,8,7 --target=1,1,1 --up=0,1,1 --fov=40 --size=24x16 --no-marks --style=flat -o o.png",
    "render a.obj --view=sheet --ortho --scale=2 --translate=1,2,3 --size=300x200 --style=hidden-line -o o.png",
    "render a.cube --atoms --level=0.5 --scale=2 --size=24x16 --style=traced -o o.png",
];

/// These take up to a second however small the input, so they get fewer mutants.
const SLOW_LINES: &[&str] = &[
    "mesh a.npy --scale=2 --preview=o.png -o o.ply",
    "stats a.npy --sdf --spacing=1,1,2 --thickness",
    "stats a.obj --min-wall=0.5 --scale=1,1,2",
    "convert a.obj --close=0.5 --open=0.5 --resolution=8 -o o.stl",
    "compare a.nii ball.nii --tolerance=0.5 --scale=1,2,3",
];

/// The flags that are in no line, and why.
const LEFT_OUT: [(&str, &str); 8] = [
    ("--blender", "its command starts another program"),
    ("--add-on", "its command starts another program"),
    ("--script", "its command starts another program"),
    ("--lipschitz", "only a function in Python or Rust takes it"),
    ("--threads", "each run is given it"),
    ("--quiet", "each run is given it"),
    ("--help", "it ends the run"),
    ("--version", "it ends the run"),
];

fn inputs() -> Sandbox {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(6)));
    sandbox.write("a.nii", Nifti::identity().file(&sphere(6)));
    sandbox.write("ball.nii", Nifti::identity().file(&block(3, 1u8, 0)));
    sandbox.write("labels.npy", npy(&ndarray::arr3(&[[[1u8, 2], [2, 3]]])));
    sandbox.write("flat.npy", npy(&ndarray::arr2(&[[1u8, 2, 3], [2, 5, 1]])));
    sandbox.write("a.raw", [0, 0, 0, 9, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0]);
    sandbox.write("a.csv", "x,y,z,au\n0,0,0,1\n1,0,0,0\n0,1,0,0\n1,1,0,0\n0,0,1,0\n1,1,1,1\n");
    sandbox.write("names.csv", "label,name\n1,liver\n");
    sandbox.write(
        "a.cube",
        "a\nb\n2 0.0 0 0\n2 1.0 0 0\n2 0 1.0 0\n2 0 0 1.0\n8 8.0 0 0 0\n1 1.0 1.8 0 0\n0 1 0 0 0 0 0 0\n",
    );
    let cuboid = cuboid_obj([3.0, 3.5, 4.0], [0.2; 3], true);
    sandbox.write("open.obj", cuboid.trim_end().rsplit_once('\n').unwrap().0);
    sandbox.write("a.obj", cuboid);
    sandbox.run("mesh a.npy --sdf --part 0/1 -o part.ply").ok();
    sandbox
}

/// Each flag that the completions offer, under its first name, with the words that they offer for it.
fn offered(sandbox: &Sandbox) -> BTreeMap<String, Vec<String>> {
    let script = sandbox.run("completions fish").text();
    let flag = |entry: &str| {
        let name = entry.split_once(" -l ")?.1.split_whitespace().next()?;
        let words = entry.split_once(" -f -a \"").map_or("", |(_, words)| words).lines();
        Some((format!("--{name}"), words.filter_map(|word| Some(word.split_once("\\t")?.0.into())).collect()))
    };
    script.split("\ncomplete ").skip(1).filter_map(flag).collect()
}

#[test]
fn every_flag_is_in_a_line() {
    let offered = offered(&Sandbox::new());
    assert_eq!(offered["--inside"], ["above", "below"]);
    let used = LINES
        .iter()
        .chain(SLOW_LINES)
        .flat_map(|line| line.split([' ', '=']))
        .map(|word| if word == "-o" { "--output" } else { word });
    let known = Vec::from_iter(used.filter(|word| word.starts_with("--")).chain(LEFT_OUT.map(|(flag, _)| flag)));
    let missing = Vec::from_iter(offered.keys().filter(|flag| !known.contains(&flag.as_str())));
    assert!(missing.is_empty(), "add {missing:?} to a line");
    assert!(LEFT_OUT.iter().all(|(flag, _)| offered.contains_key(*flag)));
}

/// The line with each other word that one of its flags offers.
fn with_other_words(line: &str, offered: &BTreeMap<String, Vec<String>>) -> Vec<Vec<u8>> {
    let others = |given: &str| {
        let flag = given.split_once('=').map_or("", |(flag, _)| flag);
        let all = offered.get(flag).into_iter().flatten().map(|word| line.replace(given, &format!("{flag}={word}")));
        Vec::from_iter(all.filter(|other| other != line).map(String::into_bytes))
    };
    line.split(' ').flat_map(others).collect()
}

/// Every fourth line, from this one on. So several tests share the work.
fn check(first: usize) {
    let sandbox = inputs();
    let offered = offered(&sandbox);
    for line in LINES.iter().chain(SLOW_LINES).skip(first).step_by(4) {
        assert_eq!(sandbox.survives(&Vec::from_iter(line.split(' ')), &[]), 0, "{line} fails without any damage");
        let (command, flags) = line.split_once(' ').unwrap();
        let damaged = mutants(flags.as_bytes()).chain(extremes(flags.as_bytes()));
        for mutant in
            damaged.step_by(if SLOW_LINES.contains(line) { 8 } else { 1 }).chain(with_other_words(flags, &offered))
        {
            // No path may lead out of the sandbox.
            let safe = |word: &str| if word.starts_with("--part=") { word.into() } else { word.replace('/', "") };
            let words = Vec::from_iter(String::from_utf8_lossy(&mutant).replace('\0', "").split(' ').map(safe));
            sandbox.survives(&Vec::from_iter([command].into_iter().chain(words.iter().map(String::as_str))), &mutant);
        }
    }
}

#[test]
fn first_quarter() {
    check(0);
}

#[test]
fn second_quarter() {
    check(1);
}

#[test]
fn third_quarter() {
    check(2);
}

#[test]
fn fourth_quarter() {
    check(3);
}
