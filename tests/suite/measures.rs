//! Hulls, thickness, walls, values and caps, against formulas and published values.

use std::f64::consts::PI;

use isomarch::{MetricsOptions, Pipeline, Source};
use ndarray::{Array3, Axis};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_hull_of_a_turned_box_is_that_box_also_far_away() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([3.0, 4.0, 12.0], [0.0; 3], true));
    for place in ["--rotate 17,29,41", "--rotate 5,80,200 --translate 500000,4000000,0"] {
        let row = sandbox.json(&format!("stats a.obj --hull {place}"));
        let keys = ["hull_volume", "hull_area", "solidity", "max_diameter", "min_width", "box_lengths"];
        assert_near(&facts(&row, keys), json!([144, 192, 1, 13, 3, [12, 4, 3]]));
    }
}

/// The mask of the IBSI's digital phantom (Alex Zwanenburg, CC BY 4.0), and some of its reference values.
#[test]
fn the_features_of_the_ibsi_are_those_of_the_mask_however_it_is_meshed() {
    let mut mask = Array3::<u8>::ones([5, 4, 4]);
    [[0, 2, 1], [2, 2, 2], [3, 0, 2], [3, 0, 3], [4, 0, 2], [4, 0, 3]].into_iter().for_each(|at| mask[at] = 0);
    let sandbox = Sandbox::with("a.npy", npy(&mask));
    let references = [
        ("volume", 556.0, 4.0),
        ("vol_approx", 592.0, 1e-3),
        ("area_mesh", 388.0, 3.0),
        ("comp_1", 0.0411, 0.0003),
        ("diam", 13.1, 0.1),
        ("pca_maj_axis", 11.4, 0.1),
        ("pca_least_axis", 8.54, 0.05),
        ("vol_dens_aabb", 0.869, 0.005),
        ("area_dens_aee", 1.36, 0.01),
        ("area_dens_conv_hull", 1.03, 0.01),
    ];
    for flags in ["", "--labels", "--smooth", "--blocky", "--level 0.1", "--rotate 10,20,30", "--border sample"] {
        let row = sandbox.json(&format!("stats a.npy --spacing 2 --ibsi {flags}"));
        for (tag, value, tolerance) in references {
            assert!((number(&row, &format!("morph_{tag}")) - value).abs() <= tolerance, "{flags}: {tag} in {row}");
        }
    }
}

#[test]
fn a_wall_of_four_steps_is_within_one_percent() {
    for steps @ [x, y, z] in [[1.0; 3], [0.5, 0.5, 1.0]] {
        let shell = radii(steps.map(|step| (30.0 / step) as usize), steps).mapv(|radius| (radius - 11.0).abs() - 2.0);
        let row =
            Sandbox::with("a.npy", npy(&shell)).json(&format!("stats a.npy --sdf --spacing {x},{y},{z} --thickness"));
        assert_within(number(&row, "thickness_mean"), 4.0, 0.01);
        assert!(number(&row, "thickness_std") < 0.05);
    }
}

#[test]
fn thickness_is_weighted_by_volume_and_the_same_on_any_threads() {
    let plate = |thickness, z| cuboid_obj([400.0, 400.0, thickness], [0.0, 0.0, z], true);
    let sandbox = Sandbox::with("a.obj", plate(1.0, 0.0) + &plate(2.0, 5.0));
    let row = sandbox.json("stats a.obj --thickness");
    assert_within(number(&row, "thickness_mean"), 5.0 / 3.0, 0.01);
    assert_near(&row["thickness_percentiles"], json!([1, 1, 2, 2, 2]));
    assert_eq!(sandbox.json("stats a.obj --thickness --threads 1"), row);
}

#[test]
fn a_thin_wall_fails_the_check_and_is_named() {
    let walls = cuboid_obj([20.0; 3], [0.0; 3], true) + &cuboid_obj([15.5, 14.0, 14.0], [3.0; 3], false);
    let sandbox = Sandbox::with("a.obj", walls);
    let row = sandbox.json("stats a.obj --min-wall 1.5 --preview a.png");
    assert_near(&json!([row["thinnest_wall"], row["thinnest_wall_at"][0]]), json!([1.5, 19.25]));
    assert!(sandbox.read("a.png").starts_with(b"\x89PNG"));
    sandbox.run("stats a.obj --min-wall 1.51").fails(3, &["a wall is only 1.5 thick, at (19.25,"]);
    sandbox.run("stats a.obj --min-wall 1 --scale 0.5").fails(3, &["0.75"]);
    assert_eq!(sandbox.json("stats a.obj --min-wall 0.5")["thinnest_wall"], Value::Null);
}

#[test]
fn values_are_those_of_the_voxels_wherever_the_result_is_put() {
    let (labels, scan) = (grains([14, 12, 10], 5), noise([14, 12, 10], 3));
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&labels));
    let mut mirrored = scan.clone();
    mirrored.invert_axis(Axis(1));
    let flip = Nifti::with_affine([[1.0, 0.0, 0.0, 0.0], [0.0, -1.0, 0.0, 11.0], [0.0, 0.0, 1.0, 0.0]]);
    sandbox.write("scan.nii", flip.file(&mirrored));
    sandbox.write("scan.npy", npy(&scan));
    for flags in [
        "scan.nii",
        "scan.npy",
        "scan.nii --rotate 10,20,30 --fit 7",
        "scan.nii --space lps --to-units m",
        "scan.npy --blocky",
    ] {
        for row in sandbox.json_lines(&format!("stats a.nii --units mm --labels --values {flags}")) {
            let own = labels.iter().zip(&scan).filter(|(label, _)| row["label"] == **label);
            let mut own = Vec::from_iter(own.map(|(_, &value)| f64::from(value)));
            own.sort_by(f64::total_cmp);
            let (count, mean) = (own.len(), own.iter().sum::<f64>() / own.len() as f64);
            let std = (own.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64).sqrt();
            let median = own[count / 2].midpoint(own[(count - 1) / 2]);
            let keys = ["value_count", "value_mean", "value_std", "value_median", "value_min", "value_max"];
            assert_near(&facts(&row, keys), json!([count, mean, std, median, own[0], own[count - 1]]));
        }
    }
}

#[test]
fn what_cannot_be_measured_is_null_with_a_warning() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([2.0; 3], [50.0; 3], true));
    sandbox.write("part.obj", cuboid_obj([9.0; 3], [0.5; 3], true));
    sandbox.write("open.obj", "v 0 0 0\nv 4 0 0\nv 0 3 0\nf 1 2 3\n");
    sandbox.write("scan.nii", Nifti::identity().file(&noise([4; 3], 1)));
    let row = sandbox.run("stats a.obj --values scan.nii --json").remarks(&["holds no sample of scan.nii"]).json();
    assert_eq!(facts(&row, ["value_count", "value_mean"]), json!([null, null]));
    let row = sandbox.run("stats part.obj --values scan.nii --json").remarks(&["reaches beyond scan.nii"]).json();
    assert_eq!(row["value_count"], 27);
    let row = sandbox.run("stats open.obj --hull --thickness --json").remarks(&["encloses no volume"]).json();
    assert_eq!(facts(&row, ["max_diameter", "solidity", "thickness_mean"]), json!([5.0, null, null]));
    sandbox.run("stats a.obj --values none.nii").fails(1, &["none.nii"]);
}

#[test]
fn the_area_less_the_caps_is_that_of_the_open_surface() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([9, 8, 7], 2)));
    let stats = |flags: &str| sandbox.json(&format!("stats a.npy --level 0.1 --inside above --spacing 1,2,3 {flags}"));
    let open = stats("--border open");
    assert_eq!(open["cap_area"], 0.0);
    for flags in ["", "--border sample", "--hull", "--rotate 10,20,30 --on-bed", "--threads 1"] {
        let row = stats(flags);
        assert_within(number(&row, "area") - number(&row, "cap_area"), number(&open, "area"), 1e-4);
    }
    assert_eq!(stats("--grow 1")["cap_area"], Value::Null);
}

#[test]
fn a_clip_and_a_mask_make_a_disc() {
    let sandbox = Sandbox::with("a.npy", npy(&radii([36; 3], [1.0; 3]).mapv(|radius| radius - 15.0)));
    sandbox.write("half.obj", cuboid_obj([60.0, 60.0, 27.5], [-10.0; 3], true));
    sandbox.run("mesh a.npy --sdf -o a.ply").ok();
    for flags in [
        "a.npy --clip z=17.5",
        "a.npy --clip z=17.5 --smooth",
        "a.npy --clip z=17.5 --max-error 0.02",
        "a.ply --clip z=17.5",
    ] {
        assert_within(number(&sandbox.json(&format!("stats {flags}")), "cap_area"), 225.0 * PI, 0.005);
    }
    assert_within(number(&sandbox.json("stats a.npy --mask half.obj"), "cap_area"), 225.0 * PI, 0.03);
    assert_eq!(sandbox.json("stats a.npy")["cap_area"], 0.0);
}

#[test]
fn colours_stand_for_thickness_curvature_and_distance() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([9.0, 9.0, 5.0], [-4.5, -4.5, -5.0], true));
    let values = |formula: &str, by: &std::path::Path| {
        let mut pipeline = Pipeline::default();
        (pipeline.read.resolution, pipeline.scene.colour_by, pipeline.place.scale) =
            (Some(48), Some(by.into()), [2.0; 3]);
        let model = pipeline.mesh(&Source::from_expr(formula).unwrap()).unwrap();
        let surface = &model.surfaces()[0];
        Vec::from_iter(
            surface.vertices().iter().copied().zip(surface.vertex_values().iter().map(|&value| f64::from(value))),
        )
    };
    for ([x, y, z], value) in values("shell(sphere(0.7), 0.2)", "curvature".as_ref()) {
        assert_within(value, if x.hypot(y).hypot(z) > 1.4 { 1.0 / 1.6 } else { -1.0 / 1.2 }, 0.12);
    }
    values("shell(sphere(0.7), 0.2)", "thickness".as_ref())
        .into_iter()
        .for_each(|(_, value)| assert_within(value, 0.4, 0.02));
    values("sphere(0.7)", &sandbox.path("a.obj"))
        .into_iter()
        .for_each(|([.., z], value)| assert!((value - z).abs() < 1e-5));
}

#[test]
fn a_model_is_measured_as_its_source_is() {
    let sandbox = Sandbox::with("scan.npy", npy(&noise([12; 3], 5)));
    let (mut pipeline, mut options, labels) = (Pipeline::default(), MetricsOptions::default(), grains([12; 3], 3));
    (pipeline.surface.labels, pipeline.place.fit) = (true, Some(3.0));
    (options.hull, options.ibsi, options.values) = (true, true, Some(sandbox.path("scan.npy")));
    let source = Source::from_array(labels.view());
    let mut objects = pipeline.objects(&source).unwrap();
    objects.iter_mut().for_each(|object| object.description = object.description.to_string().parse().unwrap());
    let model = pipeline.model_of(objects).unwrap();
    for (later, direct) in model.measure(&options).unwrap().iter().zip(pipeline.metrics(&source, &options).unwrap()) {
        assert_eq!((later.values, direct.values.unwrap().count), (direct.values, direct.summary.label.unwrap().voxels));
        assert_within(later.cap_area.unwrap(), direct.cap_area.unwrap(), 1e-5);
        assert_within(
            later.ibsi.as_ref().unwrap().get("morph_com").unwrap(),
            direct.ibsi.unwrap().get("morph_com").unwrap(),
            1e-5,
        );
    }
    options.values = Some(sandbox.path("none.npy"));
    assert!(model.measure(&options).is_err() && model.metrics(&options)[0].solid);
}

/// A solid of revolution, from the radius and the height of each ring.
fn turned_obj(rings: &[[f64; 2]], sides: usize) -> String {
    let angles = || (0..sides).map(|side| (2.0 * PI * side as f64 / sides as f64).sin_cos());
    let vertices = rings
        .iter()
        .flat_map(|&[radius, z]| angles().map(move |(y, x)| format!("v {} {} {z}\n", radius * x, radius * y)));
    let at = |ring: usize, side: usize| 1 + ring * sides + side % sides;
    let quads = itertools::iproduct!(1..rings.len(), 0..sides).map(|(ring, side)| {
        format!("f {} {} {} {}\n", at(ring - 1, side), at(ring - 1, side + 1), at(ring, side + 1), at(ring, side))
    });
    let ends = (0..sides).map(|side| (format!(" {}", at(0, sides - side)), format!(" {}", at(rings.len() - 1, side))));
    let (bottom, top): (String, String) = ends.unzip();
    vertices.chain(quads).chain([format!("f{bottom}\nf{top}\n")]).collect()
}

#[test]
fn a_neck_is_thin_whatever_its_shoulders_and_facets() {
    for (sides, shoulder) in itertools::iproduct!([3, 4, 5, 8, 33, 64], [2.0, 0.0]) {
        let rod = turned_obj(&[[5.0, -9.0], [5.0, -shoulder], [0.2, 0.0], [5.0, 4.0], [5.0, 9.0]], sides);
        let run = Sandbox::with("a.obj", rod).run("stats a.obj --min-wall 1 --json").fails(3, &["a wall is only"]);
        // The width of a regular polygon: from a side to the side or the corner that is opposite.
        let apothem = 0.2 * (PI / sides as f64).cos();
        let width = apothem + if sides % 2 == 0 { apothem } else { 0.2 };
        assert_within(number(&serde_json::from_slice(&run.stdout).unwrap(), "thinnest_wall"), width, 0.02);
    }
}

#[test]
fn the_burrs_of_a_marched_edge_are_no_walls_but_a_fin_is() {
    let sandbox = Sandbox::new();
    for resolution in [50, 70] {
        sandbox
            .run(&format!(
                "stats --expr rotate(box(20),20,30,10) --bounds -19:19 --resolution {resolution} --min-wall 1.2"
            ))
            .ok();
    }
    for (height, code) in [(0.4, 0), (3.0, 3)] {
        let ring = [[5.0, 0.0], [5.0, 4.0], [5.0 + height, 4.0], [5.0 + height, 4.3], [5.0, 4.3], [5.0, 9.0]];
        assert_eq!(Sandbox::with("a.obj", turned_obj(&ring, 32)).run("stats a.obj --min-wall 1").code, code);
    }
}

#[test]
fn shells_that_overlap_are_measured_as_their_union() {
    for shift in [5.0, 9.8] {
        let sandbox = Sandbox::with(
            "a.obj",
            cuboid_obj([10.0; 3], [0.0; 3], true) + &cuboid_obj([10.0; 3], [shift, 0.0, 0.0], true),
        );
        let row = sandbox.run("stats a.obj --thickness --hull --min-wall 1 --json").remarks(&["overlap"]).json();
        sandbox.write("whole.obj", cuboid_obj([10.0 + shift, 10.0, 10.0], [0.0; 3], true));
        assert_within(
            number(&row, "thickness_mean"),
            number(&sandbox.json("stats whole.obj --thickness"), "thickness_mean"),
            0.01,
        );
        assert_within(number(&row, "solidity"), 1.0, 1e-3);
    }
}

#[test]
fn a_wire_is_measured_and_an_absurd_needle_is_refused() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1e15, 1.0, 1.0], [0.0; 3], true));
    for job in [
        "stats a.obj --hull",
        "stats a.obj --min-wall 1",
        "convert a.obj --colour-by thickness -o a.ply",
        "compare a.obj a.obj",
    ] {
        sandbox.run(job).fails(1, &["too slender", "1.0e15", "--scale"]);
    }
    assert_within(number(&sandbox.json("stats a.obj --scale 1e-10,1,1 --hull"), "solidity"), 1.0, 1e-6);
}
