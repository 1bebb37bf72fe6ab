//! Offsets of a region's surface, and the morphology that is made of them.
//!
//! Closing is the union of the region with its offset outwards and back. The second offset goes a little further than
//! the first.

mod distances;
mod nearest;
mod ridges;

use self::ridges::Ridges;
use super::basis::GridBasis;
use super::region::{Interval, Region};
use super::volume::Volume;
use isomarch_core::grid::{Inside, Level};

/// Distances are computed within so many steps of an offset, which is enough for its crossings and their normals.
const BAND: f64 = 2.0;

impl<'a> Region<'a> {
    /// The points that are within this distance of the region, or for a negative one, further than that from its
    /// outside.
    pub fn offset(&self, distance: f64) -> Self {
        self.offset_with_distances(distance).0
    }

    fn offset_with_distances(&self, distance: f64) -> (Self, Volume<'a>) {
        let basis = GridBasis::of(self.header());
        let margin = BAND * basis.coarsest_step();
        let distances = self.distances(&basis, [distance - margin, distance + margin]);
        (Self::of(&distances, Interval::Beyond(Level { value: distance, inside: Inside::Below })), distances)
    }

    /// Offsets by a distance, and back by that and a little more.
    fn offset_and_back(&self, distance: f64, tolerance: f64) -> Self {
        let (centres, distances) = self.offset_with_distances(distance);
        let ridges = Ridges { basis: GridBasis::of(self.header()), level: distance as f32 };
        Self::new(self.header(), &[&centres.0, &distances], ridges).offset(-distance - tolerance.copysign(distance))
    }

    /// Fills what a ball of this radius cannot reach from outside. Dents shallower than `tolerance` are left, so that
    /// the error of the two offsets moves nothing else.
    pub fn closed(&self, radius: f64, tolerance: f64) -> Self {
        self.union(&self.offset_and_back(radius, tolerance))
    }

    /// Removes what a ball of this radius cannot reach from inside.
    pub fn opened(&self, radius: f64, tolerance: f64) -> Self {
        self.intersection(&self.offset_and_back(-radius, tolerance))
    }

    pub fn hollowed(&self, wall: f64) -> Self {
        let (cavity, is_thin) = (self.offset(-wall), wall < 2.0 * GridBasis::of(self.header()).coarsest_step());
        if is_thin { self.around_cavity(&cavity) } else { self.difference(&cavity) }
    }
}
