//! Formulas mean what they say.

use std::f64::consts::PI;

use crate::support::{Sandbox, assert_near, read_npy};

/// At (1, 2, 3).
fn value(formula: &str) -> f32 {
    let run =
        Sandbox::new().run(&format!("sdf --expr {formula} --bounds 1:2,2:3,3:4 --resolution 2 -o - --format npy"));
    read_npy(&run.ok().stdout)[[0, 0, 0]]
}

#[test]
fn values_are_those_worked_out_by_hand() {
    let cases = [
        ("-2^2", -4.0),
        ("2^3^2", 512.0),
        ("2**-1", 0.5),
        ("(-2)^2", 4.0),
        ("1-2-3", -4.0),
        ("8/4/2", 1.0),
        ("1+2*3", 7.0),
        ("-x^2+Y*10+z*1E2", 319.0),
        ("−7%3", 2.0),
        ("--.5e+1", 5.0),
        ("sin(pi/6)+ln(e)", 1.5),
        ("max(x,z,y)-min(y,x)", 2.0),
        ("atan2(x,0)/tau", 0.25),
        ("hypot(y,z,6)", 7.0),
        ("clamp(z,0,mix(0,10,0.25))", 2.5),
        ("translate(sphere(1),1,-1,-1)", 4.0),
        ("box(10)", -2.0),
        ("box(10,-2,-2)", 5.0),
        ("translate(cylinder(1,2),-3,2,-2)", 5.0),
        ("translate(cylinder(1),1,0,0)", 1.0),
        ("translate(capsule(1,4),1,-1,-3)", 4.0),
        ("translate(torus(6,1),1,0,0)", 4.0),
        ("plane(0,2,0,0.5)", 1.5),
        ("rotate(x,0,0,90)", 2.0),
        ("rotate(x,90,0,90)", 3.0),
        ("scale(translate(x,1,0,0),4)", -3.0),
        ("scale(z,1,2,3)", 1.0),
        ("translate(x,y,0,0)+x", 0.0),
        ("union(x,y)+intersection(x,y,z)", 4.0),
        ("difference(x,y,-z)", 3.0),
        ("smooth_union(x,x,2)", 0.5),
        ("smooth_union(x,z,2)", 1.0),
        ("smooth_intersection(x,x,2)", 1.5),
        ("smooth_difference(x,-x,2)", 1.5),
        ("shell(-y,1)", 1.5),
        ("offset(x,3)", -2.0),
    ];
    for (formula, expected) in cases {
        assert!((value(formula) - expected).abs() < 1e-6, "{formula} is {}", value(formula));
    }
}

#[test]
fn shapes_have_their_volumes() {
    let cases = [
        ("torus(0.6,0.3)", 2.0 * PI * PI * 0.6 * 0.09),
        ("rotate(capsule(0.4,0.8),10,20,30)", PI * 0.16 * (0.8 + 1.6 / 3.0)),
        ("difference(box(1.5),cylinder(0.4))", 1.5 * (2.25 - PI * 0.16)),
        ("gyroid(1)", 4.0),
    ];
    for (formula, volume) in cases {
        let (printed, _) = Sandbox::new().solid(&format!("mesh --expr {formula} --resolution 70 --border sample"));
        assert!((printed["volume"].as_f64().unwrap() / volume - 1.0).abs() < 0.01, "{formula}: {printed}");
    }
}

#[test]
fn a_written_grid_needs_no_flags() {
    let (sandbox, flags) =
        (Sandbox::new(), "--expr translate(sphere(2),5,0,1) --bounds 2:8,-3:3,-2:4.5 --spacing 0.25 --units mm");
    let direct = sandbox.json(&format!("stats {flags}"));
    assert_near(&direct["centroid"], [5, 0, 1]);
    assert_eq!(sandbox.json(&format!("sdf {flags} -o a.nii.gz -o a.nrrd"))["dims"], serde_json::json!([25, 25, 27]));
    for row in sandbox.json_lines("stats a.nii.gz a.nrrd") {
        assert_eq!((&row["volume"], &row["units"], &row["inside"]), (&direct["volume"], &"mm".into(), &"below".into()));
    }
}

/// The files hold `x - 0.25` from −1 to 1 in three samples a side, in millimetres.
#[test]
fn stored_grids_of_version_1_still_open() {
    for bytes in [&include_bytes!("../stored/sdf-v1.nii")[..], include_bytes!("../stored/sdf-v1.nrrd")] {
        let printed = Sandbox::new().pipe(bytes, "stats - --json").json();
        assert_near(&printed["bounds"], vec![vec![-1.5; 3], vec![0.25, 1.5, 1.5]]);
        assert_eq!(printed["units"], "mm");
    }
}

#[test]
fn errors_point_at_their_column() {
    let deep = format!("{}x{}", "(".repeat(5000), ")".repeat(5000));
    let cases = [
        ("x+*2", ["column 3", "missing"]),
        ("2x", ["column 2", "operator"]),
        ("1+spher(1)", ["column 3", "sphere"]),
        ("sin(x", ["column 6", "')'"]),
        ("x+torus(1)", ["column 3", "torus(radius, tube)"]),
        ("1.2.3", ["column 1", "number"]),
        ("translate(-1,0,0,sphere(1))", ["column 1", "translate(shape"]),
        ("x=1", ["column 2", "a - b"]),
        (&deep, ["limit", "256"]),
    ];
    for (formula, words) in cases {
        Sandbox::new().run(&format!("stats --expr {formula}")).fails(2, &words);
    }
    Sandbox::new().run("sdf --expr x --resolution 100000 -o a.npy").fails(2, &["limit"]);
    Sandbox::new().run("mesh --expr x --spacing 1e-300 -o a.stl").fails(2, &["limit"]);
    assert_eq!(value(&format!("{}x{}", "translate(".repeat(200), ",1,0,0)".repeat(200))), -199.0);
}
