//! Area, perimeter and centroid.

use glam::DVec2;

use super::{Contour, Polygon};
use crate::geometry::Bounds;
use crate::geometry::polygon::{Point, area_and_moment, length, perimeter};
use crate::parallel;

#[derive(Debug, Clone, Copy, Default)]
pub struct Measures {
    pub polygons: usize,
    pub holes: usize,
    pub open_lines: usize,
    pub perimeter: f64,
    pub bounds: Bounds,
    pub(super) area: f64,
    /// Area times centroid, relative to `origin`.
    moment: DVec2,
    origin: DVec2,
}

impl Measures {
    pub fn area(&self) -> Option<f64> {
        (self.open_lines == 0).then_some(self.area)
    }

    pub fn centroid(&self) -> Option<DVec2> {
        self.area().filter(|&area| area != 0.0).map(|area| self.origin + self.moment / area)
    }

    fn extend_bounds(&mut self, points: &[Point]) {
        let (min, max) = points.iter().fold((DVec2::INFINITY, DVec2::NEG_INFINITY), |(min, max), &point| {
            (min.min(point.into()), max.max(point.into()))
        });
        self.bounds = self.bounds.union(Bounds { min: min.extend(0.0), max: max.extend(0.0) });
    }
}

impl Polygon<'_> {
    #[doc(hidden)]
    pub fn measures(self) -> Measures {
        let mut total = Measures {
            polygons: 1,
            holes: self.rings.len() - 1,
            origin: self.outer()[0].into(),
            ..Measures::default()
        };
        total.extend_bounds(self.outer());
        for ring in self.rings() {
            let (area, moment) = area_and_moment(ring, total.origin);
            total.area += area;
            total.moment += moment;
            total.perimeter += perimeter(ring);
        }
        total
    }
}

impl Contour {
    #[doc(hidden)]
    pub fn measures(&self) -> Measures {
        let parts = parallel::map(self.polygons(), Polygon::measures);
        let origin = parts.first().map_or(DVec2::ZERO, |part| part.origin);
        let mut total = Measures { polygons: parts.len(), origin, ..Measures::default() };
        for part in parts {
            total.holes += part.holes;
            total.perimeter += part.perimeter;
            total.bounds = total.bounds.union(part.bounds);
            total.area += part.area;
            total.moment += part.moment + (part.origin - origin) * part.area;
        }
        for line in self.lines() {
            if line.first() == line.last() {
                total.holes += 1
            } else {
                total.open_lines += 1
            }
            total.perimeter += length(line);
            total.extend_bounds(line);
        }
        total
    }
}
