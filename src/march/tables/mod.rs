//! The case tables, compiled in from `tables/`. `rule.rs` derives them.

#[cfg(test)]
mod rule;
#[cfg(test)]
mod tests;

/// For each case of a square, its segments from edge to edge.
pub const SQUARES: [&[[u8; 2]]; 16] = include!("../../../tables/squares.rs");

/// For each case of a cube, its triangles as three edges each.
pub const CUBES: [&[[u8; 3]]; 256] = include!("../../../tables/cubes.rs");
