//! The numbering of a cell's corners and edges.
//!
//! ```text
//!       6 ----3---- 7      A corner is x + 2y + 4z, and a case has the bits of the inside corners.
//!      /|          /|
//!     6 10        7 11     Edges 0 to 3 run along x, 4 to 7 along y and 8 to 11 along z,
//!    /  |        /  |      each group in the order of the corners at which they start.
//!   4 ----2---- 5   |
//!   |   2 ---1--|-- 3      z  y
//!   8  /        9  /       | /
//!   | 4         | 5        |/
//!   |/          |/         +--- x
//!   0 ----0---- 1
//! ```

use crate::geometry::AxisOrder;

/// The corners at the two ends of each edge, the lower one first.
pub const EDGES: [[u8; 2]; 12] =
    [[0, 1], [2, 3], [4, 5], [6, 7], [0, 2], [1, 3], [4, 6], [5, 7], [0, 4], [1, 5], [2, 6], [3, 7]];

pub fn edge_between(a: u8, b: u8) -> u8 {
    EDGES.iter().position(|&ends| ends == [a.min(b), a.max(b)]).expect("the corners are neighbours") as u8
}

pub fn is_inside(case: u8, corner: u8) -> bool {
    case >> corner & 1 == 1
}

pub fn is_crossed(case: u8, edge: usize) -> bool {
    is_inside(case, EDGES[edge][0]) != is_inside(case, EDGES[edge][1])
}

/// Each face's corners, counter-clockwise as seen from outside the cube.
pub const FACES: [[u8; 4]; 6] = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];

/// Whether a face's corners are inside and outside in turn.
pub fn is_ambiguous(case: u8, face: usize) -> bool {
    let [a, b, c, d] = FACES[face].map(|corner| is_inside(case, corner));
    a == c && b == d && a != b
}

/// Permutes a table, whose axes are the world's, to a grid's storage axes. So a volume is cut into the
/// same triangles in whichever order it is stored, and has the same area and volume.
#[derive(Clone, Copy)]
pub struct Orientation {
    corners: [u8; 8],
    /// The last entry is `CENTRE`, which maps to itself.
    edges: [u8; 13],
    is_reversed: bool,
}

impl Orientation {
    /// `is_mirrored` tells whether the whole transform, from indices to the output, has a negative determinant.
    pub fn new(order: AxisOrder, is_mirrored: bool) -> Self {
        let stored = |corner: usize| {
            (0..3).map(|axis| (corner as u8 >> order.axes[axis] & 1 ^ u8::from(order.reversed[axis])) << axis).sum()
        };
        let corners: [u8; 8] = std::array::from_fn(stored);
        let edge = |edge: usize| {
            EDGES.get(edge).map_or(edge as u8, |&[a, b]| edge_between(corners[usize::from(a)], corners[usize::from(b)]))
        };
        Self { corners, edges: std::array::from_fn(edge), is_reversed: is_mirrored != order.is_mirrored() }
    }

    pub fn case(self, case: u8) -> u8 {
        (0..8).map(|corner| (case >> corner & 1) << self.corners[corner]).sum()
    }

    /// Permutes a bit mask of the six faces.
    pub fn faces(self, faces: u8) -> u8 {
        let corners = |face: usize| FACES[face].into_iter().map(|corner| 1 << corner).sum::<u8>();
        let is_set =
            |stored: usize| (0..6).any(|face| faces >> face & 1 == 1 && self.case(corners(face)) == corners(stored));
        (0..6).map(|face| u8::from(is_set(face)) << face).sum()
    }

    pub fn triangles(self, triangles: &[[u8; 3]]) -> impl Iterator<Item = [u8; 3]> {
        triangles.iter().map(move |&[a, b, c]| {
            if self.is_reversed { [a, c, b] } else { [a, b, c] }.map(|edge| self.edges[usize::from(edge)])
        })
    }

    pub fn edge_loop(self, edges: &[u8]) -> Vec<u8> {
        let edges = edges.iter().map(|&edge| self.edges[usize::from(edge)]);
        if self.is_reversed { edges.rev().collect() } else { edges.collect() }
    }
}
