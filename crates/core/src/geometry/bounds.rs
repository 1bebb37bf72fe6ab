//! Axis-aligned bounding boxes.

use glam::DVec3;

/// Points that fill the unit cube evenly, however many are taken: the R3 sequence. The first is its middle.
pub fn spread_in_cube(index: usize) -> DVec3 {
    const STRIDE: DVec3 = DVec3::new(0.819_172_513_396_164_4, 0.671_043_606_703_789_2, 0.549_700_477_901_970_2);
    (STRIDE * index as f64 + 0.5).fract()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Default for Bounds {
    /// The empty box.
    fn default() -> Self {
        Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY }
    }
}

impl Bounds {
    pub fn of(points: impl IntoIterator<Item = DVec3>) -> Self {
        points.into_iter().fold(Self::default(), |bounds, point| bounds.union(Self { min: point, max: point }))
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn translated(self, shift: DVec3) -> Self {
        Self { min: self.min + shift, max: self.max + shift }
    }

    pub fn diagonal(self) -> f64 {
        self.min.distance(self.max)
    }

    pub fn is_empty(self) -> bool {
        self.min.x > self.max.x
    }

    #[inline]
    pub fn middle(self) -> DVec3 {
        if self.is_empty() { DVec3::ZERO } else { self.min.midpoint(self.max) }
    }

    /// The largest coordinate in the box, whatever its sign.
    pub fn max_abs_coordinate(self) -> f64 {
        self.min.abs().max(self.max.abs()).max_element()
    }

    pub fn corners(self) -> [DVec3; 8] {
        let ends = [self.min, self.max];
        std::array::from_fn(|corner| DVec3::new(ends[corner & 1].x, ends[corner >> 1 & 1].y, ends[corner >> 2].z))
    }
}
