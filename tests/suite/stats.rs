//! `stats` measures any mesh, and knows a solid from what is none.

use serde_json::{Value, json};

use crate::support::*;

fn stats(obj: &str) -> Value {
    Sandbox::with("a.obj", obj).json("stats a.obj")
}

fn cube(side: f64, corner: [f64; 3], is_outward: bool) -> String {
    cuboid_obj([side; 3], corner, is_outward)
}

#[test]
fn a_box_has_its_analytic_metrics_even_at_map_coordinates() {
    let printed = stats(&cuboid_obj([1.0, 2.0, 3.0], [500_000.1, 5_000_000.1, 0.0], true));
    let sphericity = std::f64::consts::PI.cbrt() * 36f64.powf(2.0 / 3.0) / 22.0;
    let keys = ["vertices", "triangles", "area", "volume", "components", "euler", "genus", "sphericity", "inertia"];
    assert_near(
        &facts(&printed, keys),
        json!([8, 12, 22, 6, 1, 2, 0, sphericity, [[6.5, 0, 0], [0, 5, 0], [0, 0, 2.5]]]),
    );
    assert_eq!(facts(&printed, ["path", "solid", "closed"]), json!(["a.obj", true, true]));
}

#[test]
fn an_open_mesh_has_no_volume_and_fails_the_check() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(9)));
    sandbox.solid("mesh a.npy");
    sandbox.run("stats out.stl --check").ok();
    let mut stl = sandbox.read("out.stl");
    stl.truncate(stl.len() - 50);
    stl[80] -= 1;
    sandbox.write("open.stl", stl);
    let keys = ["volume", "centroid", "inertia", "genus", "boundary_edges", "euler", "closed", "solid"];
    assert_eq!(facts(&sandbox.json("stats open.stl"), keys), json!([null, null, null, null, 3, 1, false, false]));
    sandbox.run("stats out.stl open.stl --check -q").fails(3, &["open.stl", "3 boundary edges", "at ("]);
}

#[test]
fn each_defect_is_counted_under_its_own_key() {
    let unit = cube(1.0, [0.0; 3], true);
    let keys = [
        "volume",
        "nonmanifold_edges",
        "nonmanifold_vertices",
        "flipped_edges",
        "degenerate_triangles",
        "inside_out_components",
    ];
    for (obj, expected) in [
        (unit.clone() + &cube(1.0, [1.0, 1.0, 0.0], true), json!([2.0, 1, 2, 0, 0, 0])),
        (unit.clone() + &cube(1.0, [1.0; 3], true), json!([2.0, 0, 1, 0, 0, 0])),
        (unit.replace("f -8 -4 -2 -6", "f -6 -2 -4 -8"), json!([null, 0, 0, 4, 0, 0])),
        (unit.clone() + "f 1 1 2\n", json!([1.0, 0, 0, 0, 1, 0])),
        (cube(1.0, [0.0; 3], false), json!([-1.0, 0, 0, 0, 0, 1])),
        (cube(3.0, [0.0; 3], true) + &cube(1.0, [-4.0, 1.0, 1.0], false), json!([null, 0, 0, 0, 0, 1])),
    ] {
        let printed = stats(&obj);
        assert_eq!((facts(&printed, keys), &printed["solid"]), (expected, &json!(false)), "{obj}");
    }
}

#[test]
fn cavities_and_islands_are_components_of_a_solid() {
    let sandbox =
        Sandbox::with("a.obj", cube(1.0, [2.0; 3], true) + &cube(5.0, [0.0; 3], true) + &cube(3.0, [1.0; 3], false));
    assert_near(&facts(&sandbox.json("stats a.obj --check"), ["components", "volume", "genus"]), [3, 99, 0]);
    let rows = sandbox.json_lines("stats a.obj --per-component");
    assert_near(&rows.iter().map(|row| row["volume"].clone()).collect(), [125, -27, 1]);
}

#[test]
fn noise_gets_the_judges_topology() {
    for level in [-0.8, -0.4, 0.0, 0.5] {
        let sandbox = Sandbox::with("a.npy", npy(&noise([14; 3], 1).mapv(|value| u8::from(value > level))));
        let (_, judged) = sandbox.solid("mesh a.npy");
        for row in sandbox.json_lines("stats a.npy out.stl --check") {
            assert_eq!(facts(&row, ["components", "euler"]), json!([judged.components, judged.euler]));
        }
    }
}

#[test]
fn a_seam_is_closed_but_a_gap_is_not() {
    let with_gap = |gap: f64| {
        let open = cube(1.0, [0.0; 3], true).replace("f -8 -4 -2 -6\n", "");
        Sandbox::with("a.obj", format!("{open}v {gap:e} 0 0\nf 9 5 7 3\n")).run("stats a.obj --check")
    };
    with_gap(1e-16).ok().remarks(&["joined 1"]);
    with_gap(1e-6).fails(3, &["4 boundary edges"]);
}

#[test]
fn one_bad_file_does_not_stop_the_rest() {
    let sandbox = Sandbox::with("=a,b.obj", cube(1.0, [0.0; 3], true));
    sandbox.write("b.npy", npy(&sphere(9)));
    let run = sandbox.run("stats =a,b.obj gone.stl b.npy --csv").fails(1, &["gone.stl"]);
    let mut table = csv::Reader::from_reader(&run.stdout[..]);
    assert_eq!(
        Vec::from_iter(table.records().map(|row| row.unwrap()[0].to_owned())),
        ["'=a,b.obj", "gone.stl", "b.npy"]
    );
}
