//! Builds inputs, runs the executable, and judges what it wrote, with no code of the product's.

mod files;
mod generated;
mod judge;
mod labels;
mod mutation;
mod sandbox;

pub use files::{Nifti, Number, gzip, npy, npy_with_header, read_npy};
#[cfg(unix)]
pub use generated::assert_page_has;
pub use generated::assert_page_lists;
pub use judge::{Judgement, Triangle, crossings, judge, read_stl};
pub use labels::{grains, number};
pub use mutation::{extremes, mutants, survives_mutation, survives_mutation_within};
use ndarray::{Array3, s};
pub use sandbox::{Run, Sandbox};
use serde_json::Value;

/// Within 1e-4, relative, for numbers and for nested lists of them.
#[track_caller]
pub fn assert_near(actual: &Value, expected: impl Into<Value>) {
    fn is_near(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_near(a, b)),
            _ => actual
                .as_f64()
                .zip(expected.as_f64())
                .is_some_and(|(a, b)| (a - b).abs() <= 1e-4 * if b == 0.0 { 0.1 } else { b.abs() }),
        }
    }
    let expected = expected.into();
    assert!(is_near(actual, &expected), "{actual} is not near {expected}");
}

#[track_caller]
pub fn assert_within(actual: f64, expected: f64, fraction: f64) {
    assert!((actual / expected - 1.0).abs() <= fraction, "{actual} is not within {fraction} of {expected}");
}

pub fn one_voxel(shape: [usize; 3], at: [usize; 3]) -> Array3<u8> {
    Array3::from_shape_fn(shape, |index| u8::from(<[usize; 3]>::from(index) == at))
}

/// A cube of one value, in a shell of another that is one sample thick.
pub fn block<T: Copy>(side: usize, inner: T, outer: T) -> Array3<T> {
    let mut samples = Array3::from_elem([side + 2; 3], outer);
    samples.slice_mut(s![1..=side, 1..=side, 1..=side]).fill(inner);
    samples
}

/// A function on `linspace(-1, 1, side)` along each axis.
pub fn field(side: usize, function: impl Fn([f64; 3]) -> f64) -> Array3<f32> {
    let position = |index: usize| (2 * index) as f64 / (side - 1) as f64 - 1.0;
    Array3::from_shape_fn([side; 3], |(i, j, k)| function([i, j, k].map(position)) as f32)
}

/// The signed distance to a sphere of radius 0.5.
pub fn sphere(side: usize) -> Array3<f32> {
    field(side, |[x, y, z]| (x * x + y * y + z * z).sqrt() - 0.5)
}

pub fn noise(shape: [usize; 3], seed: u64) -> Array3<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array3::from_shape_simple_fn(shape, || 2.0 * random.f32() - 1.0)
}

pub fn facts<const N: usize>(printed: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|&key| printed[key].clone()).collect()
}

/// A box from the origin, as quads that wind outwards, with indices from 0.
pub fn cuboid([x, y, z]: [f64; 3]) -> (Vec<[f64; 3]>, [[usize; 4]; 6]) {
    let corners = (0..8)
        .map(|corner: u8| [x * f64::from(corner & 1), y * f64::from(corner >> 1 & 1), z * f64::from(corner >> 2)]);
    (corners.collect(), [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]])
}

/// The same as OBJ, moved, and with indices from the end so that several can be joined.
pub fn cuboid_obj(size: [f64; 3], [dx, dy, dz]: [f64; 3], is_outward: bool) -> String {
    let (corners, quads) = cuboid(size);
    let vertices = corners.iter().map(|[x, y, z]| format!("v {} {} {}\n", x + dx, y + dy, z + dz));
    let face = |[a, b, c, d]: [i64; 4]| {
        if is_outward { format!("f {a} {b} {c} {d}\n") } else { format!("f {d} {c} {b} {a}\n") }
    };
    vertices.chain(quads.map(|quad| face(quad.map(|corner| corner as i64 - 8)))).collect()
}

pub fn soup(mesh: &isomarch::Mesh) -> Vec<Triangle> {
    mesh.triangles().iter().map(|triangle| triangle.map(|vertex| mesh.vertices()[vertex as usize])).collect()
}

/// The distance of each sample from a point that lies on none, near the middle.
pub fn radii(shape: [usize; 3], steps: [f64; 3]) -> Array3<f32> {
    Array3::from_shape_fn(shape, |(i, j, k)| {
        let offset =
            |axis: usize, index| (index as f64 - shape[axis] as f64 / 2.0 + 0.3 + 0.1 * axis as f64) * steps[axis];
        offset(0, i).hypot(offset(1, j)).hypot(offset(2, k)) as f32
    })
}
