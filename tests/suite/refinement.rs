//! Clean-up, smoothing and simplification keep a solid, and keep its size.

use std::f64::consts::PI;

use glam::DVec3;
use ndarray::Array3;

use crate::support::*;

fn ball(radius: f64, z_step: f64) -> Array3<u8> {
    let side = 2 * radius as usize + 5;
    let offset = |index: usize, step: f64| (index as f64 - (side / 2) as f64) * step;
    Array3::from_shape_fn([side; 3], |(i, j, k)| {
        u8::from(offset(i, 1.0).hypot(offset(j, 1.0)).hypot(offset(k, z_step)) <= radius)
    })
}

#[track_caller]
fn assert_within(actual: f64, expected: f64, percent: f64) {
    assert!(
        (actual / expected - 1.0).abs() * 100.0 < percent,
        "{actual} is {:.3}% from {expected}",
        100.0 * (actual / expected - 1.0)
    );
}

#[test]
fn a_cavity_goes_with_its_body() {
    let cube = |side: f64, corner: f64, is_outward| cuboid_obj([side; 3], [corner; 3], is_outward);
    // A thin box with an island that has a cavity of its own, and beside it a solid of more volume.
    let obj = [
        cube(10.0, 0.0, true),
        cube(9.0, 0.5, false),
        cube(3.0, 2.0, true),
        cube(1.0, 3.0, false),
        cube(7.0, 20.0, true),
    ]
    .concat();
    let sandbox = Sandbox::with("a.obj", obj);
    for (flags, volume, components) in [
        ("--largest", 343, 1),
        ("--largest=2", 343 + 271, 3),
        ("--min-volume 26", 343 + 271 + 26, 5),
        ("--min-volume 27", 343 + 271, 3),
        ("--fill-cavities", 343 + 1000, 2),
        ("--fill-cavities --largest", 343, 1),
    ] {
        let (printed, judged) = sandbox.solid(&format!("convert a.obj {flags}"));
        assert_near(&printed["volume"], volume);
        assert_eq!(judged.components, components);
    }
    sandbox.run("convert a.obj --largest --scale 2 -o a.stl").ok().remarks(&["from 640 to 343"]);
    sandbox.run("convert a.obj --min-volume 400 -o a.stl").fails(1, &["nothing is left"]);
}

#[test]
fn smoothed_balls_have_their_true_area_and_their_voxels_volume() {
    for (radius, z_step, area_percent, volume_percent) in
        [(20.0, 1.0, 0.3, 0.1), (20.0, 3.0, 1.0, 0.1), (3.0, 1.0, 10.0, 2.0)]
    {
        let mask = ball(radius, z_step);
        let (_, judged) =
            Sandbox::with("a.npy", npy(&mask)).solid(&format!("mesh a.npy --smooth --spacing 1,1,{z_step}"));
        assert_within(judged.area, 4.0 * PI * radius * radius, area_percent);
        assert_within(judged.volume, z_step * mask.mapv(f64::from).sum(), volume_percent);
    }
}

#[test]
fn smoothing_a_mask_moves_vertices_only_along_their_edges() {
    let wall = Array3::from_shape_fn([12; 3], |(i, j, _)| u8::from(i == j / 4 + 3));
    let sandbox = Sandbox::with("a.npy", npy(&wall));
    let [raw, smooth] = ["", "--smooth"].map(|flags| {
        sandbox.solid(&format!("mesh a.npy {flags}"));
        read_stl(&sandbox.read("out.stl")).concat().concat()
    });
    assert!(
        raw != smooth
            && raw.iter().zip(&smooth).all(|(raw, smooth)| if raw.fract() == 0.0 {
                raw == smooth
            } else {
                raw.floor() == smooth.floor()
            })
    );
}

#[test]
fn smoothing_a_noisy_surface_keeps_its_volume() {
    let sandbox = Sandbox::with("a.npy", npy(&(sphere(40) + noise([40; 3], 1) * 0.02)));
    let [rough, smooth] = ["", "--smooth"].map(|flags| sandbox.solid(&format!("mesh a.npy --bounds -1:1 {flags}")).1);
    assert_within(smooth.volume, rough.volume, 0.01);
    assert_within(smooth.area, PI, 1.0);
    assert!(rough.area > 1.03 * PI);
}

#[test]
fn simplifying_reaches_its_target_or_says_so() {
    let sandbox = Sandbox::with("a.npy", include_bytes!("../../data/torus.npy"));
    let (_, full) = sandbox.solid("mesh a.npy");
    let (printed, simple) = sandbox.solid("mesh a.npy --simplify 5%");
    assert_eq!((printed["triangles"].as_u64(), simple.euler), (Some(330), 0));
    assert_within(simple.volume, full.volume, 0.01);
    sandbox.run("mesh a.npy --simplify 4 -o a.stl").ok().remarks(&["cannot reach 4"]);

    let [full, simple] =
        ["", "--simplify 30%"].map(|flags| sandbox.json(&format!("stats a.npy --crop :20,:,: --border open {flags}")));
    assert_eq!(facts(&full, ["boundary_edges", "euler"]), facts(&simple, ["boundary_edges", "euler"]));
}

#[test]
fn the_greatest_error_holds_both_ways() {
    let to_triangle = |point: DVec3, triangle: &Triangle| {
        let [a, b, c] = triangle.map(|corner| DVec3::from(corner.map(f64::from)));
        let (normal, sides) = ((b - a).cross(c - a).normalize(), [(a, b), (b, c), (c, a)]);
        let to_side = |(from, to): (DVec3, DVec3)| {
            point.distance(from.lerp(to, ((point - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0)))
        };
        let is_over = sides.iter().all(|&(from, to)| (to - from).cross(point - from).dot(normal) >= 0.0);
        if is_over { (point - a).dot(normal).abs() } else { sides.map(to_side).into_iter().fold(f64::MAX, f64::min) }
    };
    let farthest = |from: &[Triangle], to: &[Triangle]| {
        let probes = from
            .iter()
            .map(|triangle| triangle.map(|corner| DVec3::from(corner.map(f64::from))))
            .flat_map(|[a, b, c]| [a, b.midpoint(c), (a + b + c) / 3.0]);
        probes
            .map(|point| to.iter().map(|triangle| to_triangle(point, triangle)).fold(f64::MAX, f64::min))
            .fold(0.0, f64::max)
    };
    let sandbox = Sandbox::with("a.npy", npy(&(sphere(26) + noise([26; 3], 1) * 0.003)));
    let [full, simple] = ["", "--max-error 0.3"].map(|flags| {
        sandbox.solid(&format!("mesh a.npy {flags}"));
        read_stl(&sandbox.read("out.stl"))
    });
    assert!(3 * simple.len() < full.len(), "{} of {}", simple.len(), full.len());
    assert!(farthest(&full, &simple) <= 0.3 && farthest(&simple, &full) <= 0.3);
}

#[test]
fn every_combination_of_steps_gives_solids_of_the_same_topology_on_any_threads() {
    let steps =
        ["--largest=3", "--min-volume 1e-30", "--fill-cavities", "--smooth=8", "--simplify 30%", "--max-error 0.4"];
    for combination in 0..64 {
        let flags = |mask: u64| {
            Vec::from_iter((0..6).filter(|step| combination & mask & 1 << step != 0).map(|step| steps[step])).join(" ")
        };
        let mut samples = noise([9, 8, 7], combination).mapv(|value| (2.5 * (value + 1.0)) as u8);
        if combination.count_ones() % 2 == 0 {
            samples.mapv_inplace(|value| 3 * u8::from(value > 0));
        }
        let sandbox = Sandbox::with("a.npy", npy(&samples));
        let place = ["--border sample --origin 500,0,0", "--scale 1,-2,3 --rotate 5,6,7"][combination as usize % 3 % 2];
        let [cleaned, refined] =
            [0b111, 0b111111].map(|mask| sandbox.solid(&format!("mesh a.npy --level 2 {place} {}", flags(mask))).1);
        assert_eq!((cleaned.components, cleaned.euler), (refined.components, refined.euler), "{}", flags(63));

        let rows = |threads| {
            sandbox
                .json_lines(&format!("mesh a.npy --labels {place} {} --threads {threads} -o {{label}}.stl", flags(63)))
        };
        assert_eq!(rows(1), rows(3));
        rows(2).iter().for_each(|row| {
            assert_eq!(judge(&read_stl(&sandbox.read(&format!("{}.stl", row["label"])))).fault, None, "{}", flags(63))
        });
    }
}

#[test]
fn smoothing_converges() {
    let sandbox = Sandbox::with("mask.npy", npy(&ball(6.0, 1.0)));
    for source in ["--expr torus(0.6,0.25) --resolution 20", "mask.npy"] {
        let [few, many, most] =
            [30, 5000, 10_000].map(|passes| sandbox.solid(&format!("mesh {source} --smooth={passes}")).1);
        assert_within(many.area, few.area, 2.0);
        assert_within(most.area, many.area, 0.05);
        assert_within(most.volume, few.volume, 0.1);
    }
}

#[test]
fn labels_of_one_layer_stay_in_contact_beside_another_layer() {
    let header = "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 2 13 13 13\nkinds: list domain domain domain\nencoding: raw\n\
        space dimension: 3\nspace directions: none (1,0,0) (0,1,0) (0,0,1)\nSegment0_LabelValue:=1\nSegment0_Layer:=0\n\
        Segment1_LabelValue:=2\nSegment1_Layer:=0\nSegment2_LabelValue:=1\nSegment2_Layer:=1\n\n";
    let layers = |((i, j, _), &inside): ((usize, usize, usize), &u8)| {
        let is_lower = 2 * i + j < 18;
        [inside * if is_lower { 1 } else { 2 }, u8::from(is_lower && j < 8)]
    };
    let samples = Vec::from_iter(ball(4.0, 1.0).indexed_iter().flat_map(layers));
    let sandbox = Sandbox::with("a.seg.nrrd", [header.as_bytes(), &samples].concat());
    let [raw, smooth] = ["", "--smooth"].map(|flags| {
        sandbox.run(&format!("mesh a.seg.nrrd --labels {flags} -o {{layer}}-{{label}}.stl")).ok();
        let [first, second] = ["0-1.stl", "0-2.stl"].map(|name| read_stl(&sandbox.read(name)).concat());
        first.iter().filter(|corner| second.contains(corner)).count()
    });
    assert!(raw > 0 && smooth >= raw, "{raw} and {smooth}");
}
