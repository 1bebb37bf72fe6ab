//! From the samples of a section to the contour of a level, or of a band.

use std::ops::Range;

use fearless_simd::dispatch;

use super::crossings::Interpolation;
use super::signs::{BitPlane, Classify, classify_rows};
use super::squares::{Path, Squares};
use super::{Border, Topology};
use crate::contour::{Contour, Rings, band};
use crate::geometry::polygon::Point;
use crate::grid::{Inside, Level, Section, with_sample_type};
use crate::parallel;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Region {
    Inside(Level),
    /// At or above the first level, and below the second.
    Band([f64; 2]),
}

impl Region {
    /// `None` for a band.
    pub fn level(self) -> Option<Level> {
        if let Self::Inside(level) = self { Some(level) } else { None }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ContourSettings {
    pub border: Border,
    pub topology: Topology,
    /// The fraction of an edge that stays clear at each end, so that rings do not touch.
    pub clearance: f64,
}

impl ContourSettings {
    /// The contour in the section's indices, and the number of missing samples.
    pub fn trace(self, section: &Section, region: Region) -> (Contour, u64) {
        with_sample_type!(section.sample_type, T => {
            Tracer::<T> { settings: self, section, samples: bytemuck::cast_slice(section.samples.bytes()) }.contour(region)
        })
    }
}

struct Tracer<'a, T> {
    settings: ContourSettings,
    section: &'a Section<'a>,
    samples: &'a [T],
}

/// The edge of the grid that a point lies on.
struct Edge {
    axis: usize,
    /// The stored samples at its ends; `None` in the padding.
    values: [Option<f64>; 2],
}

impl Edge {
    /// The end that is in the padding or missing, if one is.
    fn missing_end(&self) -> Option<usize> {
        self.values.iter().position(|value| value.is_none_or(f64::is_nan))
    }
}

impl<T: Classify> Tracer<'_, T> {
    fn contour(&self, region: Region) -> (Contour, u64) {
        let (rings, missing) = match region {
            Region::Inside(level) => self.rings(level, None),
            Region::Band(levels) => {
                let rings =
                    |own: usize| self.rings(Level { value: levels[own], inside: Inside::Above }, Some(levels[1 - own]));
                let ((lower, missing), (upper, _)) = parallel::join(|| rings(0), || rings(1));
                (band(&lower, &upper, |point| self.inwards(point)), missing)
            }
        };
        let mut contour = rings.nest();
        if self.settings.border == Border::Open {
            contour.open_at(|point| self.edge(point).missing_end().is_some());
        }
        (contour, missing)
    }

    /// `other` is the level on the far side of a band.
    fn rings(&self, level: Level, other: Option<f64>) -> (Rings, u64) {
        const ROWS: usize = 64;
        let lattice = BitPlane::new(self.section.dims[0], self.section.dims[1]);
        let rescale = self.section.rescale;
        let range = level.stored_range::<T>(rescale);
        let mut bits = vec![0; lattice.words()];
        let blocks = self
            .samples
            .chunks(ROWS * lattice.width)
            .zip(bits[lattice.row_words..].chunks_mut(ROWS * lattice.row_words));
        let classify = |(rows, bits)| dispatch!(fearless_simd::Level::new(), simd => classify_rows(simd, rows, range, lattice, bits));
        let missing = parallel::map(blocks, classify).into_iter().sum();

        let joins = |corner| self.joins(corner, level);
        let fraction = self.fraction(level.value, other);
        let point_on = |start @ [x, y]: [isize; 2], axis: usize| {
            let along = fraction(self.edge_from(start, axis));
            // Products with 0 and 1 spare a branch that cannot be predicted.
            [x as f64 + along * f64::from(1 - axis as i32), y as f64 + along * f64::from(axis as i32)]
        };
        let joins = (self.settings.topology == Topology::Trilinear).then_some(&joins as _);
        let place_strip = |rows, paths: Vec<Path>| {
            self.prefetch(rows, paths.iter().map(Path::points).sum());
            paths.into_iter().for_each(|path| path.place(point_on));
        };
        (Squares { lattice, bits: &bits, joins }.rings(&place_strip), missing)
    }

    /// Reads some rows into the cache, if they have many points. Rings visit rows in no order, so each point
    /// would otherwise wait for memory.
    fn prefetch(&self, rows: Range<usize>, points: usize) {
        let [start, end] = [rows.start, rows.end].map(|row| self.samples.len().min(row * self.section.dims[0]));
        let cache_lines = self.samples[start..end].iter().step_by(64 / size_of::<T>());
        if 4 * points > cache_lines.len() {
            std::hint::black_box(cache_lines.map(|sample| sample.to_f64().to_bits()).fold(0, |all, bits| all ^ bits));
        }
    }

    /// How far along its edge a point lies.
    fn fraction(&self, level: f64, other: Option<f64>) -> impl Fn(Edge) -> f64 + use<T> {
        let ContourSettings { border, clearance, .. } = self.settings;
        let rescale = self.section.rescale;
        let at_level =
            |value| Interpolation { level: rescale.undo(value), clearance, cap_clearance: clearance, border };
        let own = at_level(level);
        let other = other.map(|other| (at_level(other), other));
        #[inline(always)]
        move |edge| {
            let [Some(from), Some(to)] = edge.values else { return own.to_padding(edge.values[0].is_none()) };
            let fraction = own.between(from, to).0;
            let Some((other, other_level)) = other.filter(|_| edge.missing_end().is_none()) else { return fraction };
            // Where both sides of a band cross one edge, they must not meet on it.
            let [starts_above, ends_above] = [from, to].map(|stored| rescale.apply(stored) >= other_level);
            let other_fraction = other.between(from, to).0;
            if starts_above == ends_above || (fraction - other_fraction).abs() >= clearance {
                return fraction;
            }
            let middle = fraction.midpoint(other_fraction).clamp(1.5 * clearance, 1.0 - 1.5 * clearance);
            middle + clearance * if ends_above == (other_level > level) { -0.5 } else { 0.5 }
        }
    }

    fn sample(&self, x: usize, y: usize) -> Option<f64> {
        let [width, height] = self.section.dims;
        (x < width && y < height).then(|| self.samples[y * width + x].to_f64())
    }

    #[inline(always)]
    fn edge(&self, point: Point) -> Edge {
        // No point lies before −1, so this rounds down. As an index, −1 is past the end.
        let [x, y] = point.map(|coordinate| (coordinate + 1.0) as i32 as isize - 1);
        self.edge_from([x, y], usize::from(point[0] == x as f64))
    }

    #[inline(always)]
    fn edge_from(&self, [x, y]: [isize; 2], axis: usize) -> Edge {
        let values = [
            self.sample(x as usize, y as usize),
            self.sample((x + 1 - axis as isize) as usize, (y + axis as isize) as usize),
        ];
        Edge { axis, values }
    }

    /// For a point next to the padding or to a missing sample, one that is half a clearance further from it.
    fn inwards(&self, mut point: Point) -> Option<Point> {
        let edge = self.edge(point);
        point[edge.axis] += self.settings.clearance * [0.5, -0.5][edge.missing_end()?];
        Some(point)
    }

    /// Whether the bilinear interpolant is inside at its saddle point.
    fn joins(&self, [x, y]: [usize; 2], level: Level) -> bool {
        let height =
            |(right, up)| self.section.rescale.apply(self.sample(x + right, y + up).unwrap_or(f64::NAN)) - level.value;
        let heights = [(0, 0), (1, 1), (1, 0), (0, 1)].map(height);
        // A power of two keeps the products in range, and ties exact.
        let scale = (-heights.iter().fold(0.0, |most, height| height.abs().max(most)).log2().round()).exp2();
        let [a, b, c, d] = heights.map(|height| height * scale);
        let saddle = (a * b - c * d) / (a + b - c - d);
        Level { value: 0.0, ..level }.is_inside(saddle)
    }
}
