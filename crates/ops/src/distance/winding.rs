//! The winding number of a surface around a point: 1 within a solid, 0 outside, and in between near a hole.
//!
//! It is the sum of the triangles' solid angles, so no ray can graze an edge. A group of triangles far
//! away counts as one dipole (Barill and others, "Fast Winding Numbers for Soups and Clouds", 2018).

use std::f64::consts::PI;

use glam::DVec3;

use isomarch_core::geometry::triangle::{normal, solid_angle};
use isomarch_core::spatial::Bvh;

/// What is allowed for the error of dipoles that are two radii away, and six.
const ROUGH_ERROR: f64 = 0.2;
const FINE_ERROR: f64 = 0.02;

/// A dipole for each node of the hierarchy.
pub struct Winding(Vec<Dipole>);

#[derive(Default, Clone, Copy)]
struct Dipole {
    /// The centroid of the triangles, by area.
    centre: DVec3,
    /// The sum of the triangles' areas times their normals.
    moment: DVec3,
    area: f64,
    /// Of the ball about the centre that holds the node's box.
    squared_radius: f64,
}

impl Winding {
    pub fn new(bvh: &Bvh) -> Self {
        let mut dipoles = vec![Dipole::default(); bvh.nodes.len()];
        // Children come after their parent.
        for (index, node) in bvh.nodes.iter().enumerate().rev() {
            let (centre, moment, area) = match node.triangle().map(|triangle| bvh.corners(triangle)) {
                Some(corners) => {
                    (corners.iter().sum::<DVec3>() / 3.0, normal(corners) / 2.0, normal(corners).length() / 2.0)
                }
                None => {
                    let [a, b] = bvh.children(index).map(|child| dipoles[child]);
                    let area = a.area + b.area;
                    (a.centre.lerp(b.centre, b.area / area.max(f64::MIN_POSITIVE)), a.moment + b.moment, area)
                }
            };
            let squared_radius = (centre - node.bounds.min).max(node.bounds.max - centre).length_squared();
            dipoles[index] = Dipole { centre, moment, area, squared_radius };
        }
        Self(dipoles)
    }

    /// Whether a point is inside, and by how much the winding number could change without changing that. Its sign is
    /// ignored, so that a mesh that is inside out still has an inside.
    pub fn side(&self, bvh: &Bvh, point: DVec3) -> (bool, f64) {
        let beyond_half = |radii| self.at(bvh, point, radii).abs() - 0.5;
        let (excess, error) = match beyond_half(2.0) {
            rough if rough.abs() > ROUGH_ERROR + 0.02 => (rough, ROUGH_ERROR),
            _ => (beyond_half(6.0), FINE_ERROR),
        };
        (excess > 0.0, excess.abs() - error)
    }

    /// A node counts as a dipole from so many of its radii away.
    fn at(&self, bvh: &Bvh, point: DVec3, radii: f64) -> f64 {
        let mut index = 0;
        let mut angle = 0.0;
        while let Some((dipole, node)) = self.0.get(index).zip(bvh.nodes.get(index)) {
            let squared = dipole.centre.distance_squared(point);
            if squared > radii * radii * dipole.squared_radius {
                angle += (dipole.centre - point).dot(dipole.moment) / (squared * squared.sqrt());
                index += node.size();
            } else {
                angle += node.triangle().map_or(0.0, |triangle| solid_angle(bvh.corners(triangle), point));
                index += 1;
            }
        }
        angle / (4.0 * PI)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube, random_point, reversed, sphere};

    #[test]
    fn a_missing_face_takes_a_sixth_from_the_centre_of_a_cube() {
        let mut surface = cube(-1.0, 1.0);
        surface.triangles.drain(..2);
        let bvh = Bvh::new(&surface);
        assert_near(Winding::new(&bvh).at(&bvh, DVec3::ZERO, 6.0), 5.0 / 6.0, 1e-12);
    }

    #[test]
    fn a_sphere_has_the_same_inside_with_either_winding() {
        let mut random = fastrand::Rng::with_seed(1);
        for surface in [sphere(3), reversed(sphere(3))] {
            let bvh = Bvh::new(&surface);
            let winding = Winding::new(&bvh);
            let points = (0..200).map(|_| random_point(&mut random, 1.2));
            for point in points.filter(|point| (point.length() - 1.0).abs() > 0.03) {
                assert_eq!(winding.side(&bvh, point).0, point.length() < 1.0, "{point}");
            }
        }
    }
}
