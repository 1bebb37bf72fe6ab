//! The distance to the nearest triangle of a mesh, negative inside.

use std::borrow::Cow;

use glam::DVec3;

use super::cluster::{self, Cluster, Normals};
use super::rim::Rim;
use super::winding::Winding;
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::BRICK_SAMPLES;
use isomarch_core::mesh::{Closure, TriangleMesh};
use isomarch_core::parallel;
use isomarch_core::spatial::{Bvh, Nearest};

pub struct SignedDistance {
    bvh: Bvh<'static>,
    normals: Vec<Normals>,
    winding: Winding,
    /// `None` if the mesh is closed.
    rim: Option<Rim>,
    /// A point within this distance counts as on the surface.
    epsilon: f64,
}

/// Evenly spaced points on a line.
#[derive(Clone, Copy)]
pub struct Row {
    start: DVec3,
    step: DVec3,
}

impl Row {
    pub fn new(start: DVec3, step: DVec3) -> Self {
        Self { start, step }
    }

    pub fn at(self, index: usize) -> DVec3 {
        self.start + self.step * index as f64
    }
}

fn signed(distance: f64, is_inside: bool) -> f64 {
    if is_inside { -distance.max(f32::MIN_POSITIVE.into()) } else { distance }
}

impl SignedDistance {
    /// The surface must have at least one triangle.
    pub fn new(surface: TriangleMesh) -> Self {
        let bounds = surface.bounds();
        let epsilon = 1e-9 * bounds.diagonal() + 1e-14 * bounds.max_abs_coordinate();
        let rim = (surface.closure != Closure::Closed).then(|| Rim::of(&surface));
        let normals =
            parallel::from_fn(surface.triangles.len(), |index| Normals::of(surface.corners(surface.triangles[index])));
        let bvh = Bvh::of(Cow::Owned(surface));
        Self { winding: Winding::new(&bvh), bvh, normals, rim, epsilon }
    }

    pub fn bounds(&self) -> Bounds {
        self.bvh.nodes[0].bounds
    }

    /// As `Winding::side`, for a point at this distance from the surface.
    fn side(&self, point: DVec3, distance: f64) -> (bool, f64) {
        // The winding number is ambiguous on the surface, as on a wall between two shells, so test a point slightly off it.
        let nudge = if distance < self.epsilon { DVec3::new(3.1, 2.3, 4.7) * self.epsilon } else { DVec3::ZERO };
        self.winding.side(&self.bvh, point + nudge)
    }

    /// How far from a point the side changes only at the surface, given the margin of the winding number there. It is
    /// `radius` at most.
    fn clear_of_holes(&self, point: DVec3, radius: f64, margin: f64) -> f64 {
        match &self.rim {
            None => radius,
            Some(rim) if margin > 0.0 => radius * (margin / rim.change_within(point, radius)).min(1.0),
            Some(_) => 0.0,
        }
    }

    /// A function for the distances of points, which is quick where each is near the one before.
    fn along_path(&self) -> impl FnMut(DVec3) -> f64 {
        let (mut nearest, mut previous, mut is_inside, mut margin) = (Nearest::default(), DVec3::NAN, false, 0.0);
        move |point| {
            let previous_distance = nearest.distance;
            nearest = self.bvh.nearest(point, nearest.triangle);
            // Each point's distance is the radius of a ball that the surface does not enter. If the balls of
            // consecutive points overlap, the surface cannot pass between them, and the sign carries over.
            let step = std::mem::replace(&mut previous, point).distance(point);
            let balls_overlap = previous_distance + nearest.distance > step + 4.0 * self.epsilon;
            margin = match &self.rim {
                _ if !balls_overlap => 0.0,
                Some(rim) => margin - rim.change_within(point, step),
                None => 1.0,
            };
            if margin <= 0.0 {
                (is_inside, margin) = self.side(point, nearest.distance);
            }
            signed(nearest.distance, is_inside)
        }
    }

    /// At points that mostly lie near those before them.
    pub fn at_points(&self, points: &[[f64; 3]]) -> Vec<f32> {
        let of_run = |run: &[[f64; 3]]| {
            Vec::from_iter(run.iter().map(|&point| point.into()).map(self.along_path()).map(|each| each as f32))
        };
        parallel::map(points.chunks(1 << 10), of_run).concat()
    }

    /// The same distances as `along_path`, sooner, for points that lie close together.
    pub(super) fn of_cluster(&self, points: &Cluster) -> [f64; BRICK_SAMPLES] {
        if !points.iter().all(|point| point.is_finite()) {
            return points.map(self.along_path());
        }
        let mut distances = cluster::distances(&self.bvh, &self.normals, points);
        let diameter = Bounds::of(*points).diagonal() + self.epsilon;
        let mut unsigned = Vec::from_iter(0..BRICK_SAMPLES);
        unsigned.sort_unstable_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        // The sign of the furthest point spreads through balls that overlap.
        while let Some(seed) = unsigned.pop() {
            let (is_inside, margin) = self.side(points[seed], distances[seed]);
            let reach = self.clear_of_holes(points[seed], diameter, margin);
            let (mut reached, mut done) = (vec![seed], 0);
            while let Some(&from) = reached.get(done) {
                let overlaps = |&mut to: &mut usize| {
                    let radii = (distances[from] + distances[to] - 4.0 * self.epsilon).max(0.0);
                    radii * radii >= points[from].distance_squared(points[to])
                        && points[seed].distance(points[to]) <= reach
                };
                if reach > 0.0 {
                    reached.extend(unsigned.extract_if(.., overlaps));
                }
                (distances[from], done) = (signed(distances[from], is_inside), done + 1);
            }
        }
        distances
    }

    /// No value in the box is below the first of these, or above the second.
    pub(super) fn range_in(&self, bounds: Bounds) -> [f64; 2] {
        let (middle, radius) = (bounds.middle(), 0.500001 * bounds.diagonal() + self.epsilon);
        let distance = self.bvh.nearest(middle, 0).distance;
        let (is_inside, margin) = self.side(middle, distance);
        match self.clear_of_holes(middle, radius, margin) == radius {
            true => [-radius, radius].map(|change| signed(distance, is_inside) + change),
            false => [-distance - radius, distance + radius],
        }
    }

    /// The distances along a row. Beyond `reach` only the sign is sure to be right.
    pub fn fill_within(&self, reach: f64, row: Row, values: &mut [f32]) {
        let (mut distance_at, mut index) = (self.along_path(), 0);
        while index < values.len() {
            let distance = distance_at(row.at(index));
            // The sign of an open mesh changes in its holes too.
            let skipped = if self.rim.is_none() { ((distance.abs() - reach) / row.step.length()) as usize } else { 0 };
            let end = values.len().min(index.saturating_add(skipped).saturating_add(1));
            values[index..end].fill(distance as f32);
            index = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube, random_point, sphere};

    #[test]
    fn a_row_through_a_cube_has_the_analytic_distances() {
        let surface = cube(-1.0, 1.0);
        let row = Row::new(DVec3::new(-2.0, -1.5, 0.2), DVec3::new(0.1, 0.07, 0.01));
        let mut values = [0.0; 45];
        SignedDistance::new(surface).fill_within(f64::INFINITY, row, &mut values);
        for (index, value) in values.into_iter().enumerate() {
            let beyond = row.at(index).abs() - 1.0;
            let expected = beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0);
            assert_near(value.into(), expected, 1e-6);
        }
    }

    #[test]
    fn clusters_and_ranges_agree_with_single_points_also_around_holes() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut open = sphere(3);
        open.triangles.retain(|&[corner, ..]| open.vertices[corner as usize][2] < 0.6);
        open.closure = Closure::Open;
        for surface in [sphere(3), cube(-1.0, 0.5), open] {
            let distance = SignedDistance::new(surface);
            for round in 0..300 {
                let (middle, size) = (random_point(&mut random, 1.3), [0.01, 0.1, 0.5][round % 3]);
                let points: Cluster = std::array::from_fn(|_| middle + random_point(&mut random, size));
                let [low, high] = distance.range_in(Bounds::of(points));
                for (point, value) in points.into_iter().zip(distance.of_cluster(&points)) {
                    assert_near(value, distance.along_path()(point), 1e-12);
                    assert!((low..=high).contains(&value));
                }
            }
        }
    }
}
