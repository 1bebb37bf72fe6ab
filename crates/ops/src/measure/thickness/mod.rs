//! Local thickness: the diameter of the largest ball within the solid that holds a point (Hildebrand and Rüegsegger, 1997).
//!
//! It is found at points that are spread through the volume, so the work follows the accuracy, and neither the size of the
//! solid nor its thinnest part. Every ball that is found serves all the points that it holds.

mod ball;

use std::ops::Range;

use glam::DVec3;

use self::ball::{Ball, Climb};
use super::spans::{EVERYWHERE, Spans, oblique_lattice};
use super::triangle_tree::{LocalFrame, TriangleTree};
use crate::refine::box_tree::BoxTree;
use isomarch_core::geometry::triangle::Ray;
use isomarch_core::mesh::{Measures, TriangleMesh};
use isomarch_core::parallel;

/// The local thickness of an object, weighted by volume.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Thickness {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub std: f64,
    /// The diameter of the largest ball.
    pub max: f64,
    /// The 5th, 25th, 50th, 75th and 95th.
    pub percentiles: [f64; 5],
}

impl Thickness {
    /// From about so many points. `None` unless the mesh encloses a volume.
    #[doc(hidden)]
    pub fn of(mesh: &TriangleMesh, count: usize) -> Option<Self> {
        let count: usize = std::env::var("POINTS").map_or(count, |s| s.parse().unwrap());
        let measures = mesh.measures();
        let volume = measures.volume().filter(|&volume| volume != 0.0)?;
        let (tree, points) =
            parallel::join(|| TriangleTree::new(mesh, measures.bounds, volume), || points_in(mesh, &measures, count));
        let (scale, mut found) = (volume.abs() / measures.area(), Balls::new(vec![], tree.frame));
        for round in rounds(points.len()) {
            let climb = |turn: usize| {
                let point = points[shuffled(turn, points.len())];
                Climb::new(&tree, point, scale).run(found.largest_over(point), turn)
            };
            let own = parallel::map(round, climb);
            found = Balls::new([found.all, own].concat(), tree.frame);
        }
        let radius =
            |turn: usize| found.largest_over(points[shuffled(turn, points.len())]).radius.max(found.all[turn].radius);
        let mut diameters = parallel::from_fn(points.len(), |turn| 2.0 * radius(turn));
        diameters.sort_by(f64::total_cmp);
        let count = diameters.len() as f64;
        let mean = diameters.iter().sum::<f64>() / count;
        Some(Self {
            mean,
            std: (diameters.iter().map(|diameter| (diameter - mean).powi(2)).sum::<f64>() / count).sqrt(),
            max: *diameters.last()?,
            percentiles: [0.05, 0.25, 0.5, 0.75, 0.95].map(|share| diameters[(share * count) as usize]),
        })
    }
}

/// About so many points of a lattice that lie within a mesh.
fn points_in(mesh: &TriangleMesh, measures: &Measures, count: usize) -> Vec<DVec3> {
    let share = measures.volume().unwrap_or_default().abs() / count as f64;
    // The rows of a cubic lattice would cross a thin sheet far more often than they have points in it.
    let across = share.cbrt().max((measures.area() / (16.0 * count as f64)).sqrt());
    let lattice = oblique_lattice(measures.apex, share / (across * across), across);
    Spans::of(mesh, &lattice, &EVERYWHERE).samples().map(|at| lattice.position(at.as_dvec3())).collect()
}

/// Ranges that grow, so that most climbs can use the balls of those before.
fn rounds(count: usize) -> impl Iterator<Item = Range<usize>> {
    let after = move |before: &Range<usize>| (before.end < count).then(|| before.end..count.min(3 * before.end));
    std::iter::successors(Some(0..count.min(32)), after)
}

/// The indices below `count`, out of their order.
fn shuffled(turn: usize, count: usize) -> usize {
    // It is a prime above any count, so that each index comes once.
    (turn as u128 * ((1 << 61) - 1) % count as u128) as usize
}

struct Balls {
    all: Vec<Ball>,
    frame: LocalFrame,
    tree: BoxTree,
}

impl Balls {
    fn new(all: Vec<Ball>, frame: LocalFrame) -> Self {
        let boxes = Vec::from_iter(all.iter().map(|ball| frame.box_around(ball.centre, ball.radius)));
        Self { tree: BoxTree::new(&boxes), all, frame }
    }

    fn largest_over(&self, point: DVec3) -> Ball {
        self.largest(point, 0.0, |ball| ball.centre.distance_squared(point) <= ball.radius * ball.radius)
    }

    /// Among those that count, and whose boxes come this near to a point. It has no radius if there is none.
    fn largest(&self, point: DVec3, reach: f64, counts: impl Fn(Ball) -> bool) -> Ball {
        let mut best = Ball::default();
        self.tree.for_touching(self.frame.box_around(point, reach), |item| {
            let ball = self.all[item as usize];
            if ball.radius > best.radius && counts(ball) {
                best = ball;
            }
        });
        best
    }
}

/// The thickness just within each vertex: the mean of that behind its triangles. `None` unless the mesh encloses a volume.
pub fn vertex_thicknesses(mesh: &TriangleMesh) -> Option<Vec<f32>> {
    let (measures, count) = (mesh.measures(), mesh.triangles.len());
    let volume = measures.volume().filter(|&volume| volume != 0.0)?;
    let (tree, scale) = (TriangleTree::new(mesh, measures.bounds, volume), volume.abs() / measures.area());
    // No large ball reaches into the steps of a mask, so thickness is taken below those.
    let depth = 0.7 * TriangleMesh::median_edge([mesh]);
    let inwards = |triangle: usize| Ray {
        origin: tree.corners(triangle).into_iter().sum::<DVec3>() / 3.0,
        direction: -tree.normal(triangle),
    };
    let depths = parallel::from_fn(count, |triangle| {
        tree.exit(inwards(triangle), 2.0 * depth).map_or(depth, |(_, distance)| distance / 2.0)
    });
    let point_of = |triangle: usize| inwards(triangle).at(depths[triangle]);
    // Balls that only just hold their points lie far apart, so each also serves the points that it nearly holds.
    let largest_near = |found: &Balls, triangle: usize, slack: f64| {
        let (point, reach) = (point_of(triangle), slack * depths[triangle]);
        found.largest(point, reach, |ball| ball.centre.distance(point) <= ball.radius + reach)
    };
    let mut found = Balls::new(vec![], tree.frame);
    for round in rounds(count) {
        let climb = |offset: usize| {
            let triangle = shuffled(round.start + offset, count);
            let is_due = tree.normal(triangle) != DVec3::ZERO && largest_near(&found, triangle, 0.0).radius == 0.0;
            is_due.then(|| Climb::new(&tree, point_of(triangle), scale).run(Ball::default(), triangle))
        };
        let own = parallel::map(0..round.len().div_ceil(16), |batch| {
            Vec::from_iter((16 * batch..round.len().min(16 * batch + 16)).filter_map(climb))
        });
        found = Balls::new([found.all, own.concat()].concat(), tree.frame);
    }
    let radii = parallel::from_fn(count, |triangle| largest_near(&found, triangle, 0.9).radius);
    let mut sums = vec![glam::DVec2::ZERO; mesh.vertices.len()];
    for (&triangle, radius) in mesh.triangles.iter().zip(radii).filter(|&(_, radius)| radius > 0.0) {
        let weighted = glam::DVec2::new(2.0 * radius, 1.0) * mesh.normal(triangle).length();
        triangle.into_iter().for_each(|vertex| sums[vertex as usize] += weighted);
    }
    Some(sums.into_iter().map(|sum| (sum.x / sum.y) as f32).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube, cuboid, reversed};

    #[test]
    fn a_cube_has_its_analytic_mean_with_either_winding() {
        // Balls of diameter d cover 1 − 3(1 − π/4)d² + (2 − 7π/12)d³ of the unit cube, and the mean is the integral of that.
        let pi = std::f64::consts::PI;
        for mesh in [cube(0.0, 1.0), reversed(cube(0.0, 1.0))] {
            let thickness = Thickness::of(&mesh, 8192).unwrap();
            assert_near(thickness.mean, pi / 4.0 + (2.0 - 7.0 * pi / 12.0) / 4.0, 0.005);
            assert_near(thickness.max, 1.0, 0.002);
        }
    }

    #[test]
    fn a_foil_is_measured_however_thin_it_is() {
        let foil = cuboid([0.0; 3], [300.0, 200.0, 0.01]);
        assert_near(100.0 * Thickness::of(&foil, 2048).unwrap().mean, 1.0, 0.005);
    }
}
