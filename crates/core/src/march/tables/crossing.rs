//! Proves that a cell's triangles cannot cross, wherever within their edges the vertices lie.
//!
//! Each vertex moves along its own edge, so a side or a triangle sweeps the convex hull of its edges. Two such hulls
//! are shown to be apart by trying planes with small whole coefficients.

use crate::march::cube::EDGES;

/// Whether no side can meet what a triangle has besides the ends of that side.
pub fn cannot_cross(triangles: &[[u8; 3]]) -> bool {
    let mut sides = triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let rest = |triangle: &[u8; 3], side: [u8; 2]| {
        Vec::from_iter(triangle.iter().copied().filter(|edge| !side.contains(edge)))
    };
    sides.all(|side| triangles.iter().all(|triangle| are_apart(&side, &rest(triangle, side))))
}

/// If a plane has the first edges on or above it and the second on or below it, only those that lie in it can meet.
fn are_apart(first: &[u8], second: &[u8]) -> bool {
    if first.is_empty() || second.is_empty() {
        return true;
    }
    let normals = (0..125).map(|number| [number % 5 - 2, number / 5 % 5 - 2, number / 25 - 2]);
    let mut remainders = normals.filter_map(|normal: [i32; 3]| {
        let height = |corner: u8| (0..3).map(|axis| normal[axis] * i32::from(corner >> axis & 1)).sum::<i32>();
        let heights = |edge: &u8| EDGES[usize::from(*edge)].map(height);
        let offset = first
            .iter()
            .flat_map(heights)
            .min()
            .filter(|&least| second.iter().flat_map(heights).all(|each| each <= least))?;
        let [a, b] = [first, second]
            .map(|edges| Vec::from_iter(edges.iter().copied().filter(|edge| heights(edge) == [offset; 2])));
        (a.len() + b.len() < first.len() + second.len()).then_some((a, b))
    });
    remainders.next().is_some_and(|(a, b)| are_apart(&a, &b))
}
