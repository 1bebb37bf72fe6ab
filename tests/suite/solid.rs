//! With a closed border every mesh is a solid, also once it is welded by position.

use glam::{DMat3, DVec3};
use isomarch::{Border, Inside, Options};
use ndarray::{Array3, Axis, ShapeBuilder, s};

use crate::support::*;

#[test]
fn every_case_of_one_cell() {
    for case in 1..=255u8 {
        let corners = Array3::from_shape_fn([2; 3], |(x, y, z)| case >> (x + 2 * y + 4 * z) & 1 == 1);
        let mesh = isomarch::mesh(corners.view(), &Options::above(0.5)).unwrap();
        assert_eq!(judge(&soup(&mesh)).fault, None, "case {case}");
    }
}

#[test]
fn ties_gaps_and_infinities_under_any_affine() {
    let values =
        [-1.0, 0.0, -0.0, 0.0, 1.0, 1e-30, -1e-30, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN];
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let shape = [0; 3].map(|_| random.usize(1..7));
        let kinds = random.usize(2..=values.len());
        let samples = Array3::from_shape_simple_fn(shape, || values[random.usize(..kinds)]);

        let mut options = Options::default();
        options.inside = if random.bool() { Inside::Above } else { Inside::Below };
        options.border = if random.bool() { Border::Voxel } else { Border::Sample };
        let (scale, distance) = (10f64.powi(random.i32(-9..9)), 10f64.powi(random.i32(0..5)));
        options.affine =
            [0; 3].map(|_| [1.0, 1.0, 1.0, distance].map(|size| size * scale * (2.0 * random.f64() - 1.0)));
        let columns = options.affine.map(|[a, b, c, _]| DVec3::new(a, b, c) / scale);
        if DMat3::from_cols(columns[0], columns[1], columns[2]).determinant().abs() < 0.05 {
            continue;
        }
        let mesh = isomarch::mesh(samples.view(), &options).unwrap();
        let is_inside = |&value: &f64| if options.inside == Inside::Above { value >= 0.0 } else { value < 0.0 };
        match samples.iter().any(is_inside) {
            true => assert_eq!(judge(&soup(&mesh)).fault, None, "seed {seed}"),
            false => assert!(mesh.vertices().is_empty()),
        }
    }
}

#[test]
fn rows_of_any_length() {
    for length in [61, 62, 63, 64, 65, 126, 127, 128, 129] {
        let mesh = isomarch::mesh(noise([3, 3, length], 3).view(), &Options::above(-0.5)).unwrap();
        assert_eq!(judge(&soup(&mesh)).fault, None, "length {length}");
    }
}

#[test]
fn any_layout_gives_the_same_triangles() {
    let samples = noise([6, 7, 8], 4);
    let triangles = |view| {
        let mut soup = soup(&isomarch::mesh(view, &Options::above(0.0)).unwrap());
        soup.sort_by(|a, b| a.partial_cmp(b).unwrap());
        soup
    };
    let mut fortran = Array3::zeros([6, 7, 8].f());
    fortran.assign(&samples);
    let mut spread = Array3::zeros([6, 14, 16]);
    spread.slice_mut(s![.., ..;2, ..;-2]).assign(&samples);
    let mut reversed = Array3::zeros([6, 7, 8]);
    reversed.invert_axis(Axis(0));
    reversed.assign(&samples);
    for view in [fortran.view(), spread.slice(s![.., ..;2, ..;-2]), reversed.view()] {
        assert_eq!(triangles(view), triangles(samples.view()));
    }
}

#[test]
fn one_sample() {
    let (printed, _) = Sandbox::with("a.npy", npy(&Array3::<u8>::ones([1; 3]))).solid("mesh a.npy --level 0.5");
    assert_eq!(printed["triangles"], 8);
    assert_near(&printed["volume"], 1.0 / 6.0);
    assert_near(&printed["area"], 3f64.sqrt());
}

#[test]
fn many_samples_on_the_level() {
    let samples = noise([32; 3], 5).mapv(|value| (2.5 * (value + 1.0)) as u8);
    Sandbox::with("a.npy", npy(&samples)).solid("mesh a.npy --level 2");
}

#[test]
fn an_ambiguous_face_keeps_its_corners_apart() {
    let samples = one_voxel([2; 3], [0, 0, 0]) + one_voxel([2; 3], [1, 1, 0]);
    assert_eq!(Sandbox::with("a.npy", npy(&samples)).solid("mesh a.npy").1.components, 2);
}

#[test]
fn a_missing_sample_is_outside_and_is_counted() {
    let mut samples = sphere(41);
    samples[[20, 20, 20]] = f32::NAN;
    let sandbox = Sandbox::with("a.npy", npy(&samples));
    assert_eq!(sandbox.solid("mesh a.npy").1.components, 2);
    sandbox.run("mesh a.npy -o a.ply").ok().remarks(&["1 sample is missing"]);
    assert_eq!(sandbox.json("info a.npy")["missing"], 1);
}

#[test]
fn a_mask_of_infinities_is_a_mask() {
    let mask = noise([7; 3], 6).mapv(|value| u8::from(value > 0.0));
    let sandbox = Sandbox::with("mask.npy", npy(&mask));
    sandbox.write("infinite.npy", npy(&mask.mapv(|bit| if bit == 1 { f32::INFINITY } else { f32::NEG_INFINITY })));
    let expected = sandbox.run("mesh mask.npy -o -").ok().stdout;
    assert_eq!(sandbox.run("mesh infinite.npy --level 0 --inside above -o -").ok().stdout, expected);
}

#[test]
fn threads_change_no_byte() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([90, 20, 20], 7)));
    for format in ["stl", "ply"] {
        let [one, others @ ..] =
            [1, 2, 7].map(|n| sandbox.run(&format!("mesh a.npy -o - --format {format} --json --threads {n}")).ok());
        assert!(others.iter().all(|run| run.stdout == one.stdout && run.stderr == one.stderr));
    }
}
