//! The case tables, compiled in from the crate's `tables/`. `rule.rs` derives them.

#[cfg(test)]
mod crossing;
pub(super) mod rule;
#[cfg(test)]
mod tests;

/// For each case of a square, its segments from edge to edge.
pub const SQUARES: [&[[u8; 2]]; 16] = include!("../../../tables/squares.rs");

/// For each case of a cube, its triangles as three edges each.
pub const CUBES: [&[[u8; 3]]; 256] = include!("../../../tables/cubes.rs");

/// Stands in a triangle for a vertex in the middle of its loop.
pub const CENTRE: u8 = 12;

/// A loop's edges, and the triangles that fill it.
type Loop = (&'static [u8], &'static [[u8; 3]]);

/// A case, a bit for each face on which the inside corners are joined, and the loops.
pub const TRILINEAR: &[(u8, u8, &[Loop])] = &include!("../../../tables/trilinear.rs");
