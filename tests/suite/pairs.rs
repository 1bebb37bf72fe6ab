//! Any two steps together give solids that do not cut themselves, except for the pairs that are listed as refused.
//! `ISOMARCH_PAIR_ROUNDS` asks for more grids.

use itertools::Itertools;

use crate::support::{Sandbox, crossings, field, judge, noise, npy, read_stl};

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
];

/// Each flag, with the later ones that it cannot be used with.
const REFUSED: &[(&str, &[&str])] = &[
    ("--border", &["--blocky", "--conforming"]),
    ("--topology", &["--blocky", "--labels", "--label", "--conforming"]),
    ("--sharp", &["--blocky", "--conforming"]),
    ("--blocky", &["--smooth"]),
    ("--labels", &["--level", "--range"]),
    ("--label", &["--level", "--range"]),
    ("--conforming", &["--level", "--range", "--close", "--open", "--grow", "--hollow", "--split"]),
    ("--level", &["--range"]),
];

/// These make the steps too wide for the wall of `--hollow`, which is refused if it would have holes.
const COARSENING: [&str; 2] = ["--step", "--spacing"];

/// Every fourth pair, from this one on. So several tests share the work.
fn check(first: usize) {
    let rounds = std::env::var("ISOMARCH_PAIR_ROUNDS").map_or(1, |count| count.parse().unwrap());
    let pairs = (0..rounds).flat_map(|_| STEPS.iter().array_combinations());
    for (seed, [(a, a_field), (b, b_field)]) in pairs.enumerate().skip(first).step_by(4) {
        let fields = [*a_field, *b_field].into_iter().unique().join("-");
        let samples = noise([6; 3], seed as u64).mapv(|value| 1.5 * value + 1.5);
        let is_mask = fields.contains("label") || seed % 3 == 0;
        let sandbox = Sandbox::with("a.npy", npy(&samples.mapv(|value| if is_mask { value.floor() } else { value })));
        sandbox.write("mask.npy", npy(&field(6, |[x, y, _]| f64::from(x + y < 0.7))));
        // The judge of crossings needs coordinates that are far from zero.
        let run = sandbox.run(&format!("mesh a.npy --origin 40,40,40 {a} {b} -o x{fields}.stl"));
        let job = format!("{a} {b}, seed {seed}: {}", run.stderr);
        let [first, second] = [a, b].map(|step| step.split(' ').next().unwrap());
        let is_refused = REFUSED.iter().any(|(flag, others)| *flag == first && others.contains(&second));
        if is_refused || (run.code == 1 && COARSENING.contains(&first) && second == "--hollow") {
            assert_eq!((run.code, sandbox.names().len()), (if is_refused { 2 } else { 1 }, 2), "{job}");
            assert!(run.stderr.split_once("error: ").unwrap().1.contains("--"), "{job}");
            continue;
        }
        assert_eq!(run.code, 0, "{job}");
        for name in sandbox.names().iter().filter(|name| name.ends_with(".stl")) {
            let triangles = read_stl(&sandbox.read(name));
            assert_eq!((judge(&triangles).fault, crossings(&triangles)), (None, 0), "{name} of {job}");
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
