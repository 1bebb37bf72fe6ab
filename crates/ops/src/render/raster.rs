//! Finds the nearest triangle at each sample, with a depth buffer.

use glam::DVec3;

use super::camera::Camera;
use isomarch_core::mesh::{Csr, Surface};
use isomarch_core::parallel;

/// Samples along each side of a pixel.
pub const SAMPLES: usize = 3;
/// Rows of pixels that are drawn together.
pub const BAND: usize = 16;
const NONE: u32 = u32::MAX;

/// A triangle after clipping to the near plane, with x and y in samples and z as nearness. If only three
/// corners remain, the last is repeated.
type ScreenPolygon = [DVec3; 4];

pub struct Raster<'a> {
    surface: &'a Surface,
    camera: &'a Camera,
    /// The vertices in the camera's frame.
    points: Vec<DVec3>,
    /// The triangles that overlap each band.
    bands: Csr<u32>,
}

/// The samples of one band.
pub struct DepthBuffer {
    width: usize,
    rows: std::ops::Range<usize>,
    /// Reversed depth, as `Camera::project` gives it: greater is nearer.
    nearness: Vec<f64>,
    triangles: Vec<u32>,
}

/// The samples whose centres lie in `low..high`, limited to the range `within`.
fn covered(low: f64, high: f64, within: &std::ops::Range<usize>) -> std::ops::Range<usize> {
    // `f64::ceil` compiles to a library call unless the target is known to have a rounding instruction.
    let ceil = |value: f64| {
        (value as u32) as usize + usize::from(value > f64::from(value as u32) && value < f64::from(u32::MAX))
    };
    ceil(low - 0.5).max(within.start)..ceil(high - 0.5).min(within.end)
}

#[inline(always)]
fn edges([a, b, c, d]: ScreenPolygon) -> [(DVec3, DVec3); 4] {
    [(a, b), (b, c), (c, d), (d, a)]
}

impl<'a> Raster<'a> {
    /// Bins some triangles into bands. Skips those outside the frustum, and back-facing ones that `may_cull` allows.
    pub fn new(
        surface: &'a Surface,
        camera: &'a Camera,
        is_drawn: impl Fn(u32) -> bool + Sync,
        may_cull: impl Fn(u32) -> bool + Sync,
    ) -> Self {
        let points =
            parallel::from_fn(surface.vertices.len(), |vertex| camera.to_camera_frame(surface.vertex(vertex as u32)));
        let mut raster = Self { surface, camera, points, bands: Csr::new(0, std::iter::empty()) };
        let [width, height] = camera.size.map(|side| side * SAMPLES);
        let bands_of = |triangle: u32| {
            let polygon @ [a, b, c, d] = is_drawn(triangle).then(|| raster.clip_and_project(triangle))??;
            let faces_away = (c - a).truncate().perp_dot((d - b).truncate()) > 0.0;
            // The margin is for the width of a wire.
            let (min, max) =
                polygon.into_iter().fold((a, a), |(min, max), point| (min.min(point - 2.0), max.max(point + 2.0)));
            let rows = covered(min.y, max.y, &(0..height));
            let is_skipped =
                rows.is_empty() || covered(min.x, max.x, &(0..width)).is_empty() || (faces_away && may_cull(triangle));
            (!is_skipped)
                .then(|| (triangle, (rows.start / (BAND * SAMPLES)) as u32..rows.end.div_ceil(BAND * SAMPLES) as u32))
        };
        let spans = parallel::filter_map(surface.triangles.len(), |triangle| bands_of(triangle as u32));
        let entries = spans.iter().flat_map(|(triangle, bands)| bands.clone().map(|band| (band, *triangle)));
        raster.bands = Csr::new(camera.size[1].div_ceil(BAND), entries);
        raster
    }

    fn clip_and_project(&self, triangle: u32) -> Option<ScreenPolygon> {
        let [a, b, c] = self.surface.triangles[triangle as usize];
        let near = self.camera.near;
        let corners @ [a, b, c] = [self.points[a as usize], self.points[b as usize], self.points[c as usize]];
        let project = |point| self.camera.project(point) * DVec3::new(SAMPLES as f64, SAMPLES as f64, 1.0);
        if corners.iter().all(|corner| corner.z >= near) {
            return Some([project(a), project(b), project(c), project(c)]);
        }
        let mut polygon = [DVec3::ZERO; 4];
        let mut count = 0;
        let mut add = |point| {
            polygon[count..].fill(project(point));
            count += 1;
        };
        for (from, to) in [(a, b), (b, c), (c, a)] {
            if from.z >= near {
                add(from);
            }
            if (from.z >= near) != (to.z >= near) {
                let (far, close) = if from.z >= near { (from, to) } else { (to, from) };
                add(far.lerp(close, (near - far.z) / (close.z - far.z)).with_z(near));
            }
        }
        (count > 0).then_some(polygon)
    }

    pub fn band(&self, band: usize, as_wires: bool) -> DepthBuffer {
        let [width, height] = self.camera.size.map(|side| side * SAMPLES);
        let rows = band * BAND * SAMPLES..height.min((band + 1) * BAND * SAMPLES);
        let count = if self.bands.get(band).is_empty() { 0 } else { width * rows.len() };
        let mut buffer =
            DepthBuffer { width, rows, nearness: vec![f64::NEG_INFINITY; count], triangles: vec![NONE; count] };
        for (triangle, polygon) in
            self.bands.get(band).iter().filter_map(|&triangle| Some((triangle, self.clip_and_project(triangle)?)))
        {
            if !as_wires {
                buffer.fill(polygon, triangle);
                continue;
            }
            for (from, to) in edges(polygon) {
                let half_width = ((to - from).truncate().perp().normalize_or_zero() * SAMPLES as f64 / 2.0).extend(0.0);
                buffer.fill([from - half_width, to - half_width, to + half_width, from + half_width], triangle);
            }
        }
        buffer
    }
}

impl DepthBuffer {
    /// Scan-converts a polygon. Each edge is interpolated from its upper end, so adjacent triangles agree on it
    /// bit for bit and leave no crack.
    fn fill(&mut self, polygon: ScreenPolygon, triangle: u32) {
        let (top, bottom) = polygon
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(top, bottom), point| (top.min(point.y), bottom.max(point.y)));
        for row in covered(top, bottom, &self.rows) {
            let y = row as f64 + 0.5;
            let mut left = DVec3::INFINITY;
            let mut right = DVec3::NEG_INFINITY;
            for (from, to) in edges(polygon) {
                let (upper, lower) = if from.y < to.y { (from, to) } else { (to, from) };
                if upper.y <= y && y < lower.y {
                    let point = upper + (lower - upper) * ((y - upper.y) / (lower.y - upper.y));
                    left = if point.x < left.x { point } else { left };
                    right = if point.x > right.x { point } else { right };
                }
            }
            let start = (row - self.rows.start) * self.width;
            let slope = (right.z - left.z) / (right.x - left.x);
            for column in covered(left.x, right.x, &(0..self.width)) {
                let nearness = left.z + slope * (column as f64 + 0.5 - left.x);
                if nearness > self.nearness[start + column] {
                    (self.nearness[start + column], self.triangles[start + column]) = (nearness, triangle);
                }
            }
        }
    }

    /// The triangle that is visible at a sample. `row` counts from the top of the band.
    pub fn at(&self, column: usize, row: usize) -> Option<u32> {
        self.triangles.get(row * self.width + column).copied().filter(|&triangle| triangle != NONE)
    }

    /// How near that triangle is, or −∞.
    pub fn nearness(&self, column: usize, row: usize) -> f64 {
        self.nearness.get(row * self.width + column).copied().unwrap_or(f64::NEG_INFINITY)
    }

    pub fn is_blank(&self) -> bool {
        self.triangles.iter().all(|&triangle| triangle == NONE)
    }
}
