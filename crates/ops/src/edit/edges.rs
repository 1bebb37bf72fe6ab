//! The edges of a grid along which the samples change.

use fearless_simd::{Level, dispatch};

use isomarch_core::march::SetBits;

/// For each axis, the starts of the edges whose two samples differ. For the last plane, `above` is the plane itself.
pub fn changed_edges<T: PartialEq + Copy>(plane: &[T], above: &[T], width: usize) -> [Vec<u32>; 3] {
    let mut edges = [&plane[1..], &plane[width..], above].map(|ends| differences(plane, ends));
    // The end of a row is not joined to the start of the next.
    edges[0].retain(|&start| (start + 1) % width as u32 != 0);
    edges
}

fn differences<T: PartialEq + Copy>(starts: &[T], ends: &[T]) -> Vec<u32> {
    let mut found = Vec::new();
    let (runs, _) = ends.as_chunks::<64>();
    dispatch!(Level::new(), _ => {
        for (run, (starts, ends)) in starts.as_chunks::<64>().0.iter().zip(runs).enumerate() {
            let bits = (0..64).fold(0, |bits, lane| bits | u64::from(starts[lane] != ends[lane]) << lane);
            for lane in SetBits(bits) {
                found.push((64 * run + lane) as u32);
            }
        }
    });
    found.extend((64 * runs.len()..ends.len()).filter(|&index| starts[index] != ends[index]).map(|index| index as u32));
    found
}
