//! Writes the samples in `data/`: `cargo run --example make_data`.

use std::path::Path;

fn write_npy(name: &str, descr: &str, shape: &[usize], samples: Vec<u8>) -> std::io::Result<()> {
    let shape = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let header = format!("{:117}\n", format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}"));
    let bytes = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &samples].concat();
    std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(name), bytes)
}

/// The positions of a cube of samples from −1 to 1, in C order.
fn cube(side: usize) -> impl Iterator<Item = [f64; 3]> {
    let position = move |index: usize| 2.0 * (index % side) as f64 / (side - 1) as f64 - 1.0;
    (0..side.pow(3)).map(move |index| [index / (side * side), index / side, index].map(position))
}

/// The signed distance to a torus with radii 0.6 and 0.25.
fn torus([x, y, z]: [f64; 3]) -> f64 {
    (x.hypot(y) - 0.6).hypot(z) - 0.25
}

/// A hollow ball, and a small one beside it.
fn balls([x, y, z]: [f64; 3]) -> bool {
    let distance = |centre: f64| (x - centre).hypot(y - centre).hypot(z);
    (0.3..0.65).contains(&distance(-0.25)) || distance(0.6) < 0.3
}

/// A hill with a crater, and a lower one.
fn height(x: f64, y: f64) -> f64 {
    let bump = |east: f64, north: f64, width: f64| (-((x - east).hypot(y - north) / width).powi(2)).exp();
    120.0 * bump(34.0, 36.0, 18.0) - 75.0 * bump(35.0, 37.0, 6.0) + 55.0 * bump(70.0, 24.0, 12.0)
}

fn main() -> std::io::Result<()> {
    let float = |value: f64| (value as f32).to_le_bytes();
    write_npy("torus.npy", "<f4", &[40; 3], cube(40).map(torus).flat_map(float).collect())?;
    write_npy("balls.npy", "|u1", &[40; 3], cube(40).map(|point| u8::from(balls(point))).collect())?;
    let heights = (0..96).flat_map(|x| (0..72).map(move |y| height(x.into(), y.into())));
    write_npy("hills.npy", "<f4", &[96, 72], heights.flat_map(float).collect())
}
