//! Contours have the right rings, areas and places.

use std::f64::consts::PI;

use isomarch::Options;
use ndarray::{Array2, Axis, array, s};
use serde_json::{Value, json};

use crate::support::*;

fn contour<T: Number>(samples: &Array2<T>, flags: &str) -> Value {
    Sandbox::with("a.npy", npy(samples)).json(&format!("contour a.npy {flags}"))
}

fn corner_block() -> Array2<u8> {
    Array2::from_shape_fn((6, 6), |(i, j)| u8::from(i < 3 && j < 3))
}

#[test]
fn the_three_borders() {
    let keys = ["polygons", "area", "perimeter", "bounds"];
    assert_near(
        &facts(&contour(&corner_block(), ""), keys),
        json!([1, 8.5, 8.0 + 8f64.sqrt(), [[-0.5, -0.5], [2.5, 2.5]]]),
    );
    assert_near(&contour(&corner_block(), "--border sample")["area"], 6.125);
    let open = contour(&corner_block(), "--border open");
    assert_eq!(facts(&open, ["polygons", "open_lines", "area"]), json!([0, 1, null]));
    assert_near(&open["perimeter"], 4.0 + 0.5f64.sqrt());
}

#[test]
fn units_are_converted() {
    let [before, after] = ["", "--to-units mm"].map(|flags| contour(&corner_block(), &format!("--units cm {flags}")));
    assert_near(&after["area"], 100.0 * before["area"].as_f64().unwrap());
    assert_eq!(after["units"], "mm");
}

#[test]
fn a_hole() {
    let samples = Array2::from_shape_fn((5, 5), |at| u8::from(at != (2, 2)));
    assert_near(&facts(&contour(&samples, ""), ["polygons", "holes", "area"]), [1, 1, 24]);
}

#[test]
fn a_saddle_is_parted_unless_the_interpolant_joins_it() {
    assert_near(&facts(&contour(&array![[1u8, 0], [0, 1]], ""), ["polygons", "area"]), [2, 1]);
    for scale in [1.0, 1e-200, 1e200] {
        for (level, inside, polygons) in
            [(0.4, "above", 1), (0.5, "above", 1), (0.6, "above", 2), (0.5, "below", 2), (0.6, "below", 1)]
        {
            let flags = format!("--topology trilinear --level {:e} --inside {inside}", level * scale);
            assert_eq!(contour(&array![[scale, 0.0], [0.0, scale]], &flags)["polygons"], polygons, "{flags}");
        }
    }
}

#[test]
fn map_coordinates_cost_no_digits() {
    let printed = contour(&corner_block(), "--spacing 0.25,-0.25 --origin 512345.5,5123456.25");
    assert_eq!(facts(&printed, ["area", "centroid"]), json!([8.5 / 16.0, [512345.75, 5123456.0]]));
}

#[test]
fn every_hole_lies_in_its_own_polygon_and_no_point_is_used_twice() {
    let winding = |ring: &[[f64; 2]], [x, y]: [f64; 2]| -> i32 {
        let sides = ring.iter().zip(ring.iter().cycle().skip(1)).filter(|(a, b)| (a[1] <= y) != (b[1] <= y));
        sides
            .filter(|(a, b)| x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]))
            .map(|(a, b)| if b[1] > a[1] { 1 } else { -1 })
            .sum()
    };
    for seed in 0..40 {
        let samples = noise([[1, 8, 70], [1, 135, 6]][seed as usize / 20], seed)
            .remove_axis(Axis(0))
            .mapv(|value| (2.5 * (value + 1.0)) as u8);
        let (level, mirror) = (1 + seed as u8 % 2, if seed % 4 < 2 { 1.0 } else { -1.0 });
        let contour =
            isomarch::contour(samples.view(), &Options::above(level.into()).with_spacing([mirror, 1.0, 1.0])).unwrap();
        let mut seen = std::collections::HashSet::new();
        for ring in contour.polygons().flat_map(|polygon| polygon.holes().chain([polygon.outer()])) {
            assert!(ring.iter().all(|point| seen.insert(point.map(f64::to_bits))));
        }
        for ((i, j), &sample) in samples.indexed_iter() {
            let point = [mirror * i as f64, j as f64];
            let windings = contour
                .polygons()
                .map(|polygon| polygon.holes().chain([polygon.outer()]).map(|ring| winding(ring, point)).sum());
            assert_eq!(
                Vec::<i32>::from_iter(windings.filter(|&turns| turns != 0)),
                vec![1; usize::from(sample >= level)]
            );
        }
    }
}

#[test]
fn bands_and_levels() {
    let sandbox = Sandbox::with("a.npy", npy(&Array2::from_shape_fn((41, 5), |(i, _)| i as f32 - 10.0)));
    let band = sandbox.json("contour a.npy --level 22 --level 20 --bands --border sample");
    assert_near(
        &facts(&band, ["level", "upper", "polygons", "area", "bounds"]),
        json!([20, 22, 1, 8, [[30, 0], [32, 4]]]),
    );
    let csv = sandbox.run("contour a.npy --every 20 --csv").text();
    assert!(
        csv.starts_with("level,polygons,holes,open_lines,area,perimeter,centroid_x,centroid_y,bounds_min_x"),
        "{csv}"
    );
    assert_eq!(Vec::from_iter(csv.lines().skip(1).map(|line| line.split(',').next().unwrap())), ["0.0", "20.0"]);
    sandbox.run("contour a.npy --every 1e-9").fails(1, &["40000000001 levels"]);
    sandbox.run("contour a.npy --level 99").fails(1, &["no contour", "from -10 to 30"]);
    sandbox.run("contour a.npy --level 1 --bands").fails(2, &["two levels"]);
}

#[test]
fn a_row_for_each_polygon() {
    let rows = Sandbox::with("a.npy", npy(&array![[1u8, 0, 1, 1]])).json_lines("contour a.npy --per-polygon");
    assert_near(
        &rows.iter().map(|row| facts(row, ["polygon", "area", "centroid"])).collect(),
        json!([[0, 0.5, [0, 0]], [1, 1.5, [0, 2.5]]]),
    );
}

#[test]
fn planes_through_a_ball() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(81)));
    let command = "contour a.npy --bounds 0:2,1:3,2:4";
    for (plane, centroid) in [
        ("x=1.3", [1.3, 2.0, 3.0]),
        ("Y=1.7", [1.0, 1.7, 3.0]),
        ("z=3.3", [1.0, 2.0, 3.3]),
        ("1,2,2.7:0,0,-1", [1.0, 2.0, 2.7]),
        ("1.1,2.2,2.8:-1,-2,2", [1.1, 2.2, 2.8]),
    ] {
        let printed = sandbox.json(&format!("{command} --plane {plane}"));
        assert!((printed["area"].as_f64().unwrap() / (PI * 0.16) - 1.0).abs() < 0.004, "{plane}: {printed}");
        assert_near(&printed["world_centroid"], centroid);
    }
    let layers = sandbox.json_lines(&format!("{command} --layers 0.01"));
    let volume: f64 = layers.iter().map(|layer| 0.01 * layer["area"].as_f64().unwrap()).sum();
    assert!((volume / (PI / 6.0) - 1.0).abs() < 0.003, "{volume}");

    sandbox.run(&format!("{command} --plane z=9")).fails(1, &["misses", "1.9875 to 4.0125"]);
    sandbox.run(&format!("{command} --plane 1,2,3:0,0,0")).fails(2, &["normal", "zero"]);
    sandbox.run(&format!("{command} --layers 1e-9")).fails(1, &["layers", "limit"]);
    sandbox.run(command).fails(2, &["--plane"]);
}

#[test]
fn an_extrusion_is_a_solid_of_area_times_height() {
    let samples = noise([6, 14, 15], 1).mapv(|value| (2.5 * (value + 1.0)) as u8);
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    sandbox.write("flat.npy", npy(&samples.slice(s![0, .., ..]).to_owned()));
    for flags in [
        "flat.npy --level 2",
        "flat.npy --level 2 --border sample --spacing -1,3 --origin 900,0",
        "flat.npy --every 1 --bands",
        "flat.npy --level 1 --level 3 --inside below --tolerance 0.7",
        "a.npy --level 2 --layers 0.5 --plane y=0",
        "a.npy --level 2 --plane 3,7,7:1,1,1",
    ] {
        let rows = sandbox.json_lines(&format!("contour {flags} --extrude 0.5 -o a.stl"));
        let judgement = judge(&read_stl(&sandbox.read("a.stl")));
        assert_eq!(judgement.fault, None, "{flags}");
        assert_near(&rows.iter().map(|row| 0.5 * row["area"].as_f64().unwrap()).sum::<f64>().into(), judgement.volume);
    }
    sandbox.run("contour flat.npy -o a.stl").fails(2, &["--extrude"]);
    sandbox.run("mesh flat.npy -o a.stl").ok().remarks(&["isomarch contour"]);
}
