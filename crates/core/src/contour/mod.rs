//! Polygons with holes and open lines in a plane, and operations on them.

mod band;
#[cfg(feature = "polygons")]
mod corridor;
#[cfg(feature = "polygons")]
mod extrude;
mod measures;
mod nest;
#[cfg(feature = "polygons")]
mod simplify;

use std::ops::Range;

pub use band::band;
#[cfg(feature = "polygons")]
pub use extrude::extrude;
use glam::DAffine2;
pub use measures::Measures;
#[cfg(feature = "polygons")]
pub use simplify::simplify;

use crate::geometry::polygon::Point;
use crate::parallel;

/// Simple rings that do not touch, each with the inside on its left. Coordinates are grid indices.
#[derive(Debug, Default)]
pub struct Rings {
    pub points: Vec<Point>,
    /// The range of `points` that makes up each ring.
    pub spans: Vec<Range<usize>>,
}

/// The outline of a region: polygons with holes, and lines where the outline is open.
///
/// Rings are simple, touch no other ring, and do not repeat their first point.
#[derive(Debug, Clone, Default)]
pub struct Contour {
    points: Vec<Point>,
    /// For each polygon its outer ring, then its holes.
    polygons: Vec<Vec<Range<usize>>>,
    lines: Vec<Range<usize>>,
}

/// An outer ring and its holes.
#[derive(Debug, Clone, Copy)]
pub struct Polygon<'a> {
    points: &'a [Point],
    rings: &'a [Range<usize>],
}

impl<'a> Polygon<'a> {
    /// The outer ring, counter-clockwise.
    pub fn outer(self) -> &'a [[f64; 2]] {
        &self.points[self.rings[0].clone()]
    }

    /// The holes, clockwise.
    pub fn holes(self) -> impl Iterator<Item = &'a [[f64; 2]]> {
        self.rings().skip(1)
    }

    /// The area within the outer ring, less the holes.
    pub fn area(self) -> f64 {
        self.measures().area
    }

    #[doc(hidden)]
    pub fn rings(self) -> impl Iterator<Item = &'a [Point]> {
        self.rings.iter().map(|ring| &self.points[ring.clone()])
    }
}

impl Contour {
    /// The closed parts of the region.
    pub fn polygons(&self) -> impl ExactSizeIterator<Item = Polygon<'_>> {
        self.polygons.iter().map(|rings| Polygon { points: &self.points, rings })
    }

    /// With an [open](crate::march::Border::Open) border: the lines that end at the border or at missing
    /// samples, with the inside on their left. A hole in such a region is a line that ends where it starts.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = &[[f64; 2]]> {
        self.lines.iter().map(|line| &self.points[line.clone()])
    }

    /// The area of the polygons, or `None` if some of the outline is open.
    pub fn area(&self) -> Option<f64> {
        self.measures().area()
    }

    /// The length of all rings and lines.
    pub fn perimeter(&self) -> f64 {
        self.measures().perimeter
    }

    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.polygons.is_empty() && self.lines.is_empty()
    }

    /// Every ring and line, with whether it is a ring.
    #[doc(hidden)]
    pub fn paths(&self) -> impl Iterator<Item = (&[Point], bool)> {
        self.polygons().flat_map(Polygon::rings).map(|ring| (ring, true)).chain(self.lines().map(|line| (line, false)))
    }

    /// Takes a new path for each of `paths`, in their order. `None` drops one, and with an outer ring its holes.
    #[doc(hidden)]
    pub fn replace_paths(&mut self, paths: &mut impl Iterator<Item = Option<Vec<Point>>>) {
        let points = &mut self.points;
        points.clear();
        let mut replace = |span: &mut Range<usize>| {
            let start = points.len();
            points.extend(paths.next().flatten().unwrap_or_default());
            *span = start..points.len();
        };
        self.polygons.iter_mut().flatten().chain(&mut self.lines).for_each(&mut replace);
        self.polygons.retain(|rings| !rings[0].is_empty());
        self.polygons.iter_mut().chain([&mut self.lines]).for_each(|spans| spans.retain(|span| !span.is_empty()));
    }

    /// Removes the selected points, which breaks their rings into open lines.
    #[doc(hidden)]
    pub fn open_at(&mut self, is_removed: impl Fn(Point) -> bool) {
        let mut lines: Vec<Vec<Point>> = Vec::new();
        for rings in std::mem::take(&mut self.polygons) {
            let gap_in = |ring: &Range<usize>| self.points[ring.clone()].iter().position(|&point| is_removed(point));
            let is_outer_intact = gap_in(&rings[0]).is_none();
            let mut intact_rings = Vec::new();
            for ring in rings {
                let points = &self.points[ring.clone()];
                match gap_in(&ring) {
                    None if is_outer_intact => intact_rings.push(ring),
                    None => lines.push([points, &points[..1]].concat()),
                    Some(gap) => {
                        let from_gap = [&points[gap..], &points[..gap]].concat();
                        lines.extend(
                            from_gap.split(|&point| is_removed(point)).filter(|line| line.len() > 1).map(Vec::from),
                        );
                    }
                }
            }
            self.polygons.extend(is_outer_intact.then_some(intact_rings));
        }
        for line in lines {
            self.lines.push(self.points.len()..self.points.len() + line.len());
            self.points.extend(line);
        }
    }

    /// Transforms the points. A mirroring transform also reverses the paths, so that the inside stays on their left.
    #[doc(hidden)]
    pub fn transform(&mut self, affine: DAffine2) {
        if affine == DAffine2::IDENTITY {
            return;
        }
        parallel::update(&mut self.points, |_, point| *point = affine.transform_point2((*point).into()).into());
        if affine.matrix2.determinant() < 0.0 {
            self.polygons.iter().flatten().chain(&self.lines).for_each(|path| self.points[path.clone()].reverse());
        }
    }
}
