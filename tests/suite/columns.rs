//! Tables have the columns that are named, or else those that a reader wants.

use crate::support::*;

fn sandbox() -> Sandbox {
    Sandbox::with("a.npy", npy(&grains([8; 3], 3)))
}

#[test]
fn named_columns_come_in_their_order_and_turn_on_their_measures() {
    let text = sandbox()
        .run("stats a.npy --labels --csv --columns Max_Diameter,label --columns centroid_y,box_lengths")
        .text();
    assert_eq!(text.lines().next(), Some("max_diameter,label,centroid_y,box_lengths_0,box_lengths_1,box_lengths_2"));
    assert!(text.lines().count() == 4 && !text.contains(",,"));
    sandbox().run("stats a.npy --columns volum").fails(2, &["'volum'", "volume"]);
    sandbox().run("stats a.npy --columns value_mean").fails(2, &["--values"]);
    sandbox().run("compare a.npy a.npy --columns surface_dice").fails(2, &["--tolerance"]);
}

#[test]
fn every_key_that_is_printed_can_be_named() {
    let sandbox = sandbox();
    for command in [
        "stats a.npy --labels --max-error 1 --per-component --intersections --hull --ibsi --values a.npy --min-wall 0.001",
        "stats a.npy --split --level 0.5",
        "stats a.npy --contacts",
        "compare a.npy a.npy --labels --tolerance 1",
    ] {
        let rows = sandbox.json_lines(command);
        let keys = Vec::from_iter(rows[0].as_object().unwrap().keys().cloned()).join(",");
        assert_eq!(sandbox.json_lines(&format!("{command} --columns {keys}")), rows);
    }
}

#[test]
fn text_leads_with_the_main_measures_and_has_only_the_defects_that_occur() {
    let sandbox = sandbox();
    sandbox.write("open.obj", "v 0 0 0\nv 4 0 0\nv 0 3 0\nf 1 2 3\n");
    let single = sandbox.run("stats a.npy").text();
    assert!(
        single.lines().nth(1).unwrap().starts_with("volume") && single.contains("inertia") && !single.contains("edges")
    );
    let table = sandbox.run("stats a.npy --labels").text();
    assert!(table.lines().count() == 4 && table.lines().all(|line| line.len() <= 80), "{table}");
    let files = sandbox.run("stats a.npy open.obj").text();
    assert!(files.lines().count() == 3 && files.contains("boundary edges") && !files.contains("flipped"), "{files}");
}
