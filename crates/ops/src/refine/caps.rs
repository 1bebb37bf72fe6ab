//! The planes in which a surface is closed at the border of its grid, or where it is clipped. Refining keeps them flat.

use glam::DVec3;

use isomarch_core::geometry::{Plane, f32_spacing, widen};
use isomarch_core::grid::Placement;
use isomarch_core::march::Border;

/// A set of caps has a bit for each.
pub type CapSet = u32;

/// How many caps there is room for beside those of the border.
pub const MAX_CLIPS: usize = CapSet::BITS as usize - 6;

#[derive(Debug, Clone, Default)]
pub struct Caps(Vec<Cap>);

#[derive(Debug, Clone, Copy)]
pub struct Cap {
    /// Of unit length, pointing out of the grid.
    pub normal: DVec3,
    pub offset: f64,
    /// A vertex this near the plane is on it.
    tolerance: f64,
}

impl Cap {
    /// How far outside the plane a point is.
    pub fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }
}

impl Caps {
    /// `placement` leads to the output, and `clearance` is the kernel's.
    pub fn new(placement: &Placement, dims: [usize; 3], border: Border, clearance: f64) -> Self {
        let margin = match border {
            Border::Open => return Self::default(),
            Border::Sample => clearance,
            _ => 0.5,
        };
        let rounding = f32_spacing(placement.bounds(dims, margin).max_abs_coordinate());
        let cap = |(Plane { normal, offset, .. }, step): (Plane, f64)| {
            // On the samples, the rim lies a clearance short of the rest of the cap.
            let rim = if border == Border::Sample { 1.5 * clearance * step } else { 0.0 };
            Cap { normal, offset, tolerance: rim + 2.0 * rounding }
        };
        Self(placement.sides(dims, margin).map(cap).into())
    }

    /// With a further cap, whose vertices have been rounded to steps of this size.
    pub fn with_plane(mut self, Plane { normal, offset, .. }: Plane, rounding: f64) -> Self {
        self.0.push(Cap { normal, offset, tolerance: 2.0 * rounding });
        self
    }

    /// Whether two of these caps face away from each other, so that no point can be on both.
    pub fn are_opposed(&self, set: CapSet) -> bool {
        set.count_ones() > 1 && self.of(set).any(|a| self.of(set).any(|b| a.normal.dot(b.normal) < -0.999_999))
    }

    /// The caps on which a position lies.
    #[inline]
    pub fn at(&self, position: [f32; 3]) -> CapSet {
        self.select(|cap| cap.height(widen(position)).abs() <= cap.tolerance)
    }

    /// The caps outside which a position lies.
    #[inline]
    pub fn passed_by(&self, position: [f32; 3]) -> CapSet {
        self.select(|cap| cap.height(widen(position)) > cap.tolerance)
    }

    #[inline]
    fn select(&self, is_wanted: impl Fn(&Cap) -> bool) -> CapSet {
        self.0.iter().enumerate().map(|(index, cap)| CapSet::from(is_wanted(cap)) << index).sum()
    }

    pub fn of(&self, set: CapSet) -> impl Iterator<Item = &Cap> {
        self.0.iter().enumerate().filter(move |(index, _)| set >> index & 1 == 1).map(|(_, cap)| cap)
    }

    /// Puts a point onto each of these caps in turn.
    pub fn project(&self, set: CapSet, point: DVec3) -> DVec3 {
        self.of(set).fold(point, |point, cap| point - cap.normal * cap.height(point))
    }
}
