//! Local thickness: the diameter of the largest ball within the solid that holds a point (Hildebrand and Rüegsegger, 1997).
//!
//! It is found at points that are spread through the volume, so the work follows the accuracy, and neither the size of the
//! solid nor its thinnest part. Every ball that is found serves all the points that it holds.

use glam::DVec3;

use super::Solid;
use super::ball::{Ball, Climb};
use super::spans::{EVERYWHERE, Spans, oblique_lattice};
use super::triangle_tree::LocalFrame;
use isomarch_core::geometry::spread_in_cube;
use isomarch_core::geometry::triangle::Ray;
use isomarch_core::mesh::{Csr, TriangleMesh};
use isomarch_core::parallel;
use isomarch_core::spatial::box_tree::BoxTree;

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

impl Solid<'_> {
    /// From about so many points.
    pub fn thickness(&self, count: usize) -> Option<Thickness> {
        let (tree, points) = parallel::join(|| self.tree(), || self.points_within(count));
        let (scale, mut found) = (self.scale(), Balls::new(vec![], tree.frame));
        let mut radii = vec![0.0; points.len()];
        for round in rounds(points.len()) {
            let climb = |&index: &usize| {
                let known = found.largest_over(points[index]);
                (Climb::new(&tree, points[index], scale).run(known, index), known)
            };
            let own = parallel::map(&round, climb);
            round.into_iter().zip(&own).for_each(|(index, (ball, _))| radii[index] = ball.radius);
            found = found.with(own.into_iter().filter(|(ball, known)| ball != known).map(|(ball, _)| ball));
        }
        let mut diameters =
            parallel::from_fn(points.len(), |index| 2.0 * found.largest_over(points[index]).radius.max(radii[index]));
        diameters.sort_by(f64::total_cmp);
        let count = diameters.len() as f64;
        let mean = diameters.iter().sum::<f64>() / count;
        Some(Thickness {
            mean,
            std: (diameters.iter().map(|diameter| (diameter - mean).powi(2)).sum::<f64>() / count).sqrt(),
            max: *diameters.last()?,
            percentiles: [0.05, 0.25, 0.5, 0.75, 0.95].map(|share| diameters[(share * count) as usize]),
        })
    }

    /// The thickness just within each vertex: the mean of that behind its triangles.
    pub fn vertex_thicknesses(&self) -> Vec<f32> {
        let (mesh, count, tree, scale) = (self.mesh, self.mesh.triangles.len(), self.tree(), self.scale());
        // No large ball reaches into the steps of a mask, so thickness is taken below those.
        let depth = 0.7 * TriangleMesh::median_edge([mesh]);
        let inwards = |triangle: usize| Ray {
            origin: mesh.corners(mesh.triangles[triangle]).into_iter().sum::<DVec3>() / 3.0,
            direction: -tree.facing * mesh.normal(mesh.triangles[triangle]).normalize_or_zero(),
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
            let climb = |&triangle: &usize| {
                let is_due =
                    inwards(triangle).direction != DVec3::ZERO && largest_near(&found, triangle, 0.3).radius == 0.0;
                is_due.then(|| Climb::new(&tree, point_of(triangle), scale).run(Ball::default(), triangle))
            };
            let own = parallel::map(round.chunks(8), |batch| Vec::from_iter(batch.iter().filter_map(climb)));
            found = found.with(own.into_iter().flatten());
        }
        let radii = parallel::from_fn(count, |triangle| largest_near(&found, triangle, 0.9).radius);
        let mut sums = vec![glam::DVec2::ZERO; mesh.vertices.len()];
        for (&triangle, radius) in mesh.triangles.iter().zip(radii).filter(|&(_, radius)| radius > 0.0) {
            let weighted = glam::DVec2::new(2.0 * radius, 1.0) * mesh.normal(triangle).length();
            triangle.into_iter().for_each(|vertex| sums[vertex as usize] += weighted);
        }
        sums.into_iter().map(|sum| (sum.x / sum.y) as f32).collect()
    }

    /// About so many points of a lattice.
    fn points_within(&self, count: usize) -> Vec<DVec3> {
        let share = self.volume.abs() / count as f64;
        // The rows of a cubic lattice would cross a thin sheet far more often than they have points in it.
        let across = share.cbrt().max((self.measures.area() / (16.0 * count as f64)).sqrt());
        let lattice = oblique_lattice(self.measures.apex, share / (across * across), across);
        Spans::of(self.mesh, &lattice, &EVERYWHERE).samples().map(|at| lattice.position(at.as_dvec3())).collect()
    }
}

/// The indices below a count, in rounds that grow and are each spread over them all. So most climbs can use the balls of
/// those before.
fn rounds(count: usize) -> impl Iterator<Item = Vec<usize>> {
    let round_of = move |index: usize| {
        ((spread_in_cube(index).x * count as f64) as usize / 16).checked_ilog2().map_or(0, |log| log + 1)
    };
    let rounds = Csr::new(usize::BITS as usize, (0..count).map(|index| (round_of(index), index)));
    (0..usize::BITS as usize).map(move |round| rounds.get(round).to_vec()).filter(|round| !round.is_empty())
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

    fn with(mut self, more: impl IntoIterator<Item = Ball>) -> Self {
        self.all.extend(more);
        Self::new(self.all, self.frame)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube, cuboid, reversed};

    #[test]
    fn a_cube_has_its_analytic_mean_with_either_winding() {
        // Balls of diameter d cover 1 − 3(1 − π/4)d² + (2 − 7π/12)d³ of the unit cube, and the mean is the integral of that.
        let pi = std::f64::consts::PI;
        for mesh in [cube(0.0, 1.0), reversed(cube(0.0, 1.0))] {
            let thickness = Solid::of(&mesh, true).unwrap().thickness(8192).unwrap();
            assert_near(thickness.mean, pi / 4.0 + (2.0 - 7.0 * pi / 12.0) / 4.0, 0.005);
            assert_near(thickness.max, 1.0, 0.002);
        }
    }

    #[test]
    fn a_foil_is_measured_however_thin_it_is() {
        let foil = cuboid([0.0; 3], [300.0, 200.0, 0.01]);
        assert_near(100.0 * Solid::of(&foil, true).unwrap().thickness(2048).unwrap().mean, 1.0, 0.005);
    }
}
