//! Formulas and functions that are sampled only near their surface, and meshes that are edited through their distance.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use isomarch::{Pipeline, Source};
use serde_json::json;

use crate::support::{Sandbox, assert_near, assert_within};

fn ball(radius: f64) -> f64 {
    4.0 / 3.0 * PI * radius.powi(3)
}

fn random_shape(random: &mut fastrand::Rng, depth: usize) -> String {
    let [a, b, c] = [(); 3].map(|()| f64::from(random.u8(20..90)) / 100.0);
    if depth == 0 {
        let shapes = [
            format!("sphere({a})"),
            format!("box({a},{b},{c})"),
            format!("torus({a},{b}/3)"),
            format!("max(gyroid({a}),sphere(0.9))"),
            format!("(sqrt(x+{a})*sin(9*y)+z*z-{b})"),
            format!("(abs(mod(3*x,1)-{a})-y*y+floor(2*z)/4)"),
        ];
        return random.choice(shapes).unwrap();
    }
    let [first, second] = [(); 2].map(|()| random_shape(random, depth - 1));
    let joined = [
        format!("union({first},translate({second},{a},-{b},0.1))"),
        format!("difference({first},scale({second},{a}))"),
        format!("smooth_union({first},rotate({second},10,20,90*z),0.2)"),
    ];
    random.choice(joined).unwrap()
}

/// A term that may be missing anywhere, for all that intervals can tell, and is 0.
const EVERYWHERE: &str = "+0*sqrt(x-x)";

#[test]
fn a_formula_gives_the_bytes_that_all_its_samples_would() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(5));
    let flags = [
        "",
        "--sharp",
        "--topology trilinear",
        "--level 0 --level 0.1",
        "--level 0.05 --inside above",
        "--grow 0.1 --hollow 0.2",
        "--range -0.1:0.1",
        "--blur 0.05",
        "--crop 3:40,5:,:37 --border open",
        "--missing open",
        "--clip z=0.1 --max-error 0.01",
    ];
    for flags in flags.into_iter().cycle().take(44) {
        let formula = random_shape(&mut random, 2);
        let [band, all] = ["", EVERYWHERE].map(|term| {
            sandbox.run(&format!("mesh --expr {formula}{term} --resolution 43 --allow-empty {flags} -o a.ply")).ok();
            sandbox.read("a.ply")
        });
        assert!(band == all, "{formula} {flags}");
    }
}

#[test]
fn the_parts_of_a_formula_merge_to_its_whole() {
    let (sandbox, job) = (Sandbox::new(), "mesh --expr difference(box(1.5),sphere(0.95)) --resolution 70 --sdf");
    sandbox.run(&format!("{job} -o whole.ply")).ok();
    (0..3).for_each(|part| drop(sandbox.run(&format!("{job} --part {part}/3 -o {part}.ply")).ok()));
    sandbox.run("merge 0.ply 1.ply 2.ply -o merged.ply").ok();
    assert!(sandbox.read("whole.ply") == sandbox.read("merged.ply"));
}

#[test]
fn a_function_with_a_slope_is_asked_near_its_surface_and_is_checked() {
    let asked = AtomicUsize::new(0);
    let mesh = |factor: f64, lipschitz| {
        let mut pipeline = Pipeline::default();
        (pipeline.read.resolution, pipeline.read.lipschitz) = (Some(150), lipschitz);
        pipeline.mesh(&Source::from_fn(|[x, y, z]| {
            asked.fetch_add(1, Relaxed);
            factor * (x.hypot(y).hypot(z) - 0.5).min((x - 0.8).hypot(y - 0.7).hypot(z) - 0.015)
        }))
    };
    let band = mesh(1.0, Some(1.0)).unwrap();
    assert!(asked.load(Relaxed) < 150usize.pow(3) / 25);
    let all = mesh(1.0, None).unwrap();
    assert_eq!(band.surfaces()[0].vertices(), all.surfaces()[0].vertices());
    assert_eq!(band.surfaces()[0].triangles(), all.surfaces()[0].triangles());
    for factor in [1.2, 1000.0] {
        assert!(mesh(factor, Some(1.0)).unwrap_err().to_string().contains("lipschitz"));
    }
}

#[test]
fn a_thin_wall_sets_the_resolution_unless_that_is_given() {
    let (sandbox, job) = (Sandbox::new(), "stats --expr shell(sphere(2),0.1) --bounds -10:10");
    let printed = sandbox.json(job);
    assert_eq!(printed["components"], 2);
    assert_within(printed["volume"].as_f64().unwrap(), ball(2.05) - ball(1.95), 0.01);
    sandbox.run(&format!("{job} --resolution 200")).remarks(&["a wall of 0.1", "--resolution 40"]);
    sandbox.run(&format!("{job} --spacing 0.1")).remarks(&["--spacing 0.04"]);
}

/// The areas of the three surfaces in a cell of side 1 are published.
#[test]
fn a_lattice_is_as_thick_as_asked_on_average() {
    for (name, area) in [("gyroid", 3.0915), ("diamond", 3.8377), ("primitive", 2.3451)] {
        let job = format!("stats --expr shell({name}(1),0.04) --bounds 0:1 --border sample");
        assert_within(Sandbox::new().json(&job)["volume"].as_f64().unwrap(), 0.04 * area, 0.02);
    }
}

/// The faces of a box from `low` to `high`, of which so many are left out or turned, as OBJ.
fn brick(low: [i32; 3], high: [i32; 3], missing: usize, turned: usize) -> String {
    let corner = |bits: usize| [0, 1, 2].map(|axis| [low, high][bits >> axis & 1][axis].to_string()).join(" ");
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let face = |(index, mut face): (usize, [i32; 4])| {
        if index < turned {
            face.reverse();
        }
        format!("f {}\n", face.map(|vertex| (vertex - 8).to_string()).join(" "))
    };
    let vertices = (0..8).map(|bits| format!("v {}\n", corner(bits)));
    vertices.chain(faces.into_iter().enumerate().skip(missing).map(face)).collect()
}

fn volume_of(obj: &str, flags: &str) -> (f64, serde_json::Value) {
    let sandbox = Sandbox::with("a.obj", obj);
    sandbox.solid(&format!("mesh a.obj {flags}"));
    let printed = sandbox.json(&format!("stats a.obj {flags} --intersections --check"));
    (printed["volume"].as_f64().unwrap(), printed)
}

#[test]
fn a_mesh_is_offset_by_the_analytic_amounts_with_its_edges() {
    let obj = brick([0; 3], [40, 30, 20], 0, 0);
    let rounded = |[a, b, c]: [f64; 3], r: f64| {
        a * b * c + 2.0 * r * (a * b + b * c + c * a) + PI * r * r * (a + b + c) + ball(r)
    };
    for (flags, volume, tolerance) in [
        ("--hollow 2", 24000.0 - 36.0 * 26.0 * 16.0, 1e-4),
        ("--hollow 2 --scale 1,1,-2 --rotate 10,20,30", 2.0 * (24000.0 - 36.0 * 26.0 * 16.0), 1e-3),
        ("--hollow 0.2 --units mm --to-units cm", 24.0 - 3.6 * 2.6 * 1.6, 1e-4),
        ("--hollow 2 --clip z=10", (24000.0 - 36.0 * 26.0 * 16.0) / 2.0, 1e-4),
        ("--grow -3", 34.0 * 24.0 * 14.0, 1e-4),
        ("--grow 3", rounded([40.0, 30.0, 20.0], 3.0), 2e-3),
        ("--open 3", rounded([34.0, 24.0, 14.0], 3.0), 3e-3),
        ("--close 3", 24000.0, 1e-4),
    ] {
        assert_within(volume_of(&obj, &format!("{flags} --resolution 64")).0, volume, tolerance);
    }
    let gap = obj.clone() + &brick([42, 0, 0], [50, 30, 20], 0, 0);
    assert_eq!(volume_of(&gap, "--close 3 --spacing 0.7").1["components"], 1);
    let sandbox = Sandbox::with("a.obj", &obj);
    sandbox.write("b.obj", brick([10, 10, 10], [60, 60, 60], 0, 0));
    assert_within(sandbox.solid("mesh a.obj --mask b.obj --resolution 50").0["volume"].as_f64().unwrap(), 6000.0, 1e-4);
    sandbox.run("mesh a.obj --grow -11 --resolution 40 -o b.stl").fails(1, &["--grow -11 leaves nothing"]);
    sandbox.run("mesh a.obj --infill gyroid:10:1 -o b.stl").fails(2, &["--hollow"]);
}

#[test]
fn any_mesh_is_repaired_to_a_solid() {
    let whole = |missing, turned| brick([0; 3], [40, 30, 20], missing, turned);
    for (obj, volume, tolerance) in [
        (whole(0, 2), 24000.0, 1e-12),
        (whole(0, 6), 24000.0, 1e-12),
        (whole(0, 0) + &brick([30, 20, 10], [50, 40, 30], 0, 0), 31000.0, 1e-3),
        (whole(0, 0) + &brick([5; 3], [10; 3], 0, 0), 24000.0, 1e-4),
    ] {
        let flags = if tolerance < 1e-9 { "--repair" } else { "--repair --resolution 50" };
        assert_within(volume_of(&obj, flags).0, volume, tolerance);
    }
    let (volume, printed) = volume_of(&whole(1, 0), "--hollow 3 --resolution 48");
    assert_near(&json!([printed["components"], printed["euler"]]), json!([2, 4]));
    assert_within(volume, 24000.0 - 34.0 * 24.0 * 14.0, 0.01);
}

#[test]
fn an_infill_is_one_body_with_the_wall_of_any_source() {
    let sandbox = Sandbox::with("a.obj", brick([0; 3], [40, 30, 20], 0, 0));
    for source in ["a.obj --resolution 60", "--expr box(40,30,20) --bounds auto --resolution 30 --sharp"] {
        sandbox.run(&format!("mesh {source} --hollow 2 --infill gyroid:20:2 -o a.stl")).ok();
        // One row is one body.
        let printed = sandbox.json("stats a.stl --split --check");
        assert_within(printed["volume"].as_f64().unwrap(), 24000.0 - (1.0 - 0.309) * 36.0 * 26.0 * 16.0, 0.03);
    }
}

#[test]
fn the_narrow_channels_of_a_thick_lattice_stay_open() {
    let sandbox = Sandbox::with("a.obj", brick([0; 3], [10; 3], 0, 0));
    let job = "stats a.obj --hollow 1 --infill diamond:5:1";
    sandbox.run(&format!("{job} --resolution 30")).remarks(&["channel", "it needs --resolution"]);
    // The formula gives the same lattice, without filling any pocket.
    let whole = sandbox.json("stats --expr difference(box(8),shell(diamond(5),1)) --bounds auto");
    let removed = 1000.0 - sandbox.json(job)["volume"].as_f64().unwrap();
    assert_within(removed, whole["volume"].as_f64().unwrap(), 0.1);
    sandbox.run("stats a.obj --hollow 1 --infill diamond:4:1").fails(2, &["leaves channels"]);
}

#[test]
fn the_rim_of_a_hole_is_no_thin_wall() {
    let sandbox = Sandbox::new();
    sandbox.run("mesh --expr sphere(0.8) --bounds -1:1,-1:1,-1:0 --border open --resolution 24 -o bowl.ply").ok();
    assert!(!sandbox.run("mesh bowl.ply --repair --resolution 40 -o a.stl").ok().stderr.contains("warning"));
}
