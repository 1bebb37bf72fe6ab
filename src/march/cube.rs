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
