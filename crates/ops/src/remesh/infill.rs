//! The lattices that fill a hollow part.

use std::f64::consts::{PI, SQRT_2};

/// A lattice that fills a hollow part. Lengths are in the output's unit.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Infill {
    /// The minimal surface that it follows.
    pub pattern: InfillPattern,
    /// The side of the cube in which it repeats.
    pub period: f64,
    /// Its mean thickness.
    pub wall: f64,
}

impl Infill {
    /// A lattice of this pattern, period and wall.
    pub fn new(pattern: InfillPattern, period: f64, wall: f64) -> Self {
        Self { pattern, period, wall }
    }

    /// About the width of its channels where they are narrowest, or NaN if the wall closes them. Across such a neck, the
    /// lattice's function falls off as a cosine.
    #[doc(hidden)]
    pub fn neck(&self) -> f64 {
        // The function's value at a neck, over its mean slope on the surface.
        let height = [SQRT_2 / 1.5, 1.0 / 1.5, 1.0 / 1.33][self.pattern as usize];
        0.8 * self.period * (PI * self.wall / self.period / height).acos() / PI
    }
}

/// A triply periodic minimal surface.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum InfillPattern {
    /// Schoen's G.
    Gyroid,
    /// Schwarz's D.
    Diamond,
    /// Schwarz's P.
    Primitive,
}

impl InfillPattern {
    #[doc(hidden)]
    pub const ALL: [Self; 3] = [Self::Gyroid, Self::Diamond, Self::Primitive];

    /// Its name in a formula.
    pub fn name(self) -> &'static str {
        ["gyroid", "diamond", "primitive"][self as usize]
    }
}
