//! Any two steps together give solids that do not cut themselves, except for the pairs that are listed as refused.
//! `ISOMARCH_PAIR_ROUNDS` asks for more grids, and for all of the slow pairs, of which else only some are run.

use itertools::Itertools;
use ndarray::Axis;

use crate::support::{Run, Sandbox, crossings, cuboid_obj, field, judge, noise, npy, read_stl};

/// Each step, with the field that its output's name needs.
const STEPS: &[(&str, &str)] = &[
    ("--crop 1:,:5,:", ""),
    ("--step 2", ""),
    ("--spacing 0.7,1,2.5", ""),
    ("--border sample", ""),
    ("--topology trilinear", ""),
    ("--sharp", ""),
    ("--blocky", ""),
    ("--labels", "{label}"),
    ("--label 1+2", "{label}"),
    ("--conforming", "{label}"),
    ("--level 0.6 --level 0.3sigma", "{level}"),
    ("--resample 0.8", ""),
    ("--median", ""),
    ("--blur 0.6", ""),
    ("--range 0.4:1.3", ""),
    ("--mask mask.npy", ""),
    ("--close 1.2", ""),
    ("--open 0.6", ""),
    ("--grow 0.7", ""),
    ("--hollow 1.5", ""),
    ("--clip 42.3,42.1,42.2:1,2,3", ""),
    ("--largest", ""),
    ("--min-volume 2", ""),
    ("--fill-cavities", ""),
    ("--smooth", ""),
    ("--simplify 40%", ""),
    ("--max-error 0.2", ""),
    ("--split", "{body}"),
    ("--colour-by mask.npy", ""),
    ("--mirror x --rotate 10,5,15", ""),
    ("--fit 50", ""),
    ("--without 2", "{label}"),
    ("--background 2", "{label}"),
    ("--clip z=60%", ""),
    ("--colour-by thickness", ""),
    ("--repair", ""),
    (PERIODIC, ""),
    (INFILL, ""),
];
const PERIODIC: &str = "--border periodic";
const INFILL: &str = "--hollow 0.35 --infill gyroid:3:0.5";

/// The steps that make a mesh file anew from samples. None of their pairs is refused, unless it repeats a flag.
const MESH_EDITS: &[(&str, &str)] = &[
    ("--repair", ""),
    ("--mask mask.obj", ""),
    ("--close 0.8", ""),
    ("--open 0.7", ""),
    ("--grow 0.5", ""),
    ("--hollow 1.2", ""),
    ("--hollow 1.2 --infill gyroid:5:1.2", ""),
];

/// The other steps that a mesh file takes.
const MESH_STEPS: &[(&str, &str)] = &[
    ("--clip 42.3,42.1,42.2:1,2,3", ""),
    ("--largest --fill-cavities", ""),
    ("--smooth", ""),
    ("--max-error 0.2", ""),
    ("--split", "{body}"),
    ("--mirror x --rotate 10,5,15", ""),
];

/// Each step, by its first words, with the later ones that it cannot be used with.
const REFUSED: &[(&str, &[&str])] = &[
    ("--step", &[PERIODIC]),
    ("--border", &["--blocky", "--conforming", PERIODIC]),
    ("--topology", &["--blocky", "--labels", "--label", "--conforming", "--without", "--background"]),
    ("--sharp", &["--blocky", "--conforming", PERIODIC]),
    ("--blocky", &["--smooth", PERIODIC, INFILL]),
    ("--labels", &["--level", "--range"]),
    ("--label", &["--level", "--range"]),
    ("--conforming", &["--level", "--range", "--close", "--open", "--grow", "--hollow", "--split", PERIODIC]),
    ("--level", &["--range", "--without", "--background"]),
    ("--resample", &[PERIODIC]),
    ("--median", &[PERIODIC]),
    ("--blur", &[PERIODIC]),
    ("--range", &["--without", "--background", PERIODIC]),
    ("--mask", &[PERIODIC]),
    ("--close", &[PERIODIC]),
    ("--open", &[PERIODIC]),
    ("--grow", &[PERIODIC]),
    ("--hollow", &[PERIODIC, "--hollow"]),
    ("--clip", &[PERIODIC]),
    ("--fill-cavities", &[PERIODIC]),
    ("--colour-by", &["--colour-by"]),
    (PERIODIC, &[INFILL]),
];

/// These make the steps too wide for the wall of `--hollow`, which is refused if it would have holes.
const COARSENING: [&str; 2] = ["--step", "--spacing"];

fn rounds() -> usize {
    std::env::var("ISOMARCH_PAIR_ROUNDS").map_or(1, |count| count.parse().unwrap())
}

/// A pair that samples the distance to a mesh takes up to seconds.
fn is_put_off(place: usize, one_in: usize) -> bool {
    !place.is_multiple_of(one_in) && std::env::var_os("ISOMARCH_PAIR_ROUNDS").is_none()
}

fn starts_with(step: &str, words: &str) -> bool {
    format!("{step} ").starts_with(&format!("{words} "))
}

fn is_refused(a: &str, b: &str) -> bool {
    REFUSED.iter().any(|(words, others)| starts_with(a, words) && others.iter().any(|other| starts_with(b, other)))
}

/// The run has named a flag and written nothing, or else has written only solids that do not cut themselves.
fn judge_run(sandbox: &Sandbox, run: &Run, code: i32, job: &str) {
    let job = format!("{job}: {}", run.stderr);
    assert_eq!((run.code, sandbox.names().len() > 2), (code, code == 0), "{job}");
    assert!(code == 0 || run.stderr.split_once("error: ").unwrap().1.contains("--"), "{job}");
    for name in sandbox.names().iter().filter(|name| name.ends_with(".stl")) {
        let triangles = read_stl(&sandbox.read(name));
        assert_eq!((judge(&triangles).fault, crossings(&triangles)), (None, 0), "{name} of {job}");
    }
}

/// Every fourth pair, from this one on. So several tests share the work.
fn check(first: usize) {
    let pairs = (0..rounds()).flat_map(|_| STEPS.iter().array_combinations());
    for (seed, [&(a, a_field), &(b, b_field)]) in pairs.enumerate().skip(first).step_by(4) {
        if b == INFILL && !is_refused(a, b) && is_put_off(STEPS.iter().position(|step| step.0 == a).unwrap(), 8) {
            continue;
        }
        let fields = [a_field, b_field].into_iter().unique().join("-");
        let mut samples = noise([6; 3], seed as u64).mapv(|value| 1.5 * value + 1.5);
        let is_mask = fields.contains("label") || seed % 3 == 0;
        if b == PERIODIC {
            // Only bodies that end are solids. These walls part them, and they still reach across the border.
            let wall = if a == "--background 2" { 2.0 } else { 0.0 };
            (0..3).for_each(|axis| samples.index_axis_mut(Axis(axis), 2).fill(wall));
        }
        let sandbox = Sandbox::with("a.npy", npy(&samples.mapv(|value| if is_mask { value.floor() } else { value })));
        sandbox.write("mask.npy", npy(&field(6, |[x, y, _]| f64::from(x + y < 0.7))));
        // The judge of crossings needs coordinates that are far from zero.
        let run = sandbox.run(&format!("mesh a.npy --origin 40,40,40 {a} {b} -o x{fields}.stl"));
        let is_too_coarse = run.code == 1 && COARSENING.iter().any(|flag| starts_with(a, flag)) && b == "--hollow 1.5";
        let code = if is_refused(a, b) { 2 } else { i32::from(is_too_coarse) };
        judge_run(&sandbox, &run, code, &format!("{a} {b}, seed {seed}"));
    }
}

/// Each edit with each other step, on two boxes that overlap, of which one lacks a face, and a third apart.
#[test]
fn edits_of_a_mesh_file() {
    let with_others = MESH_EDITS.iter().cartesian_product(MESH_STEPS).map(<[_; 2]>::from);
    let pairs = Vec::from_iter(MESH_EDITS.iter().array_combinations().chain(with_others));
    for (seed, [&(a, _), &(b, field)]) in (0..rounds()).flat_map(|_| pairs.iter().copied()).enumerate() {
        if !is_refused(a, b) && is_put_off(seed, 5) {
            continue;
        }
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut cuboid = |size: [f64; 3], place: [f64; 3]| {
            cuboid_obj(size.map(|side| side + 0.4 * random.f64()), place.map(|at| at + 0.4 * random.f64()), true)
        };
        let boxes = cuboid([5.0; 3], [40.0; 3]) + &cuboid([1.6; 3], [46.0, 40.0, 40.0]) + &cuboid([3.0; 3], [43.0; 3]);
        let sandbox = Sandbox::with("a.obj", boxes.trim_end().rsplit_once('\n').unwrap().0);
        sandbox.write("mask.obj", cuboid([9.0, 9.0, 5.5], [39.0; 3]));
        let run = sandbox.run(&format!("mesh a.obj --resolution 20 {a} {b} -o x{field}.stl"));
        judge_run(&sandbox, &run, if is_refused(a, b) { 2 } else { 0 }, &format!("{a} {b}, seed {seed}"));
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
