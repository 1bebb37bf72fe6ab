//! The generalised winding number: 1 inside a solid, 0 outside, and in between near a hole.
//!
//! It is the sum of the triangles' solid angles, so there is no ray that could graze an edge. A distant group
//! of triangles is approximated by one dipole (Barill and others, "Fast Winding Numbers for Soups and Clouds",
//! 2018).

use std::f64::consts::PI;

use glam::DVec3;

use super::bvh::{Bvh, Node};
use crate::geometry::triangle::{normal, solid_angle};

/// A dipole for each node of the BVH, in depth-first pre-order.
pub struct Winding(Vec<Dipole>);

#[derive(Default, Clone, Copy)]
struct Dipole {
    /// The area-weighted centroid of the node's triangles.
    centre: DVec3,
    /// The sum of the triangles' areas times their normals.
    moment: DVec3,
    /// The squared radius of a ball about `centre` that contains the node.
    squared_radius: f64,
    /// The index of the first node after this node's subtree.
    subtree_end: u32,
    /// The triangle of a leaf.
    triangle: Option<u32>,
}

impl Winding {
    pub fn new(bvh: &Bvh) -> Self {
        let mut winding = Self(Vec::with_capacity(2 * bvh.surface.triangles.len()));
        for node in bvh.children(None) {
            winding.add(bvh, node);
        }
        winding
    }

    /// Appends the dipoles of a subtree. Returns the dipole of its root, and its total area.
    fn add(&mut self, bvh: &Bvh, node: Node) -> (Dipole, f64) {
        let index = self.0.len();
        let middle = node.bounds.middle();
        self.0.push(Dipole::default());
        let mut moment = DVec3::ZERO;
        let mut area = 0.0;
        let mut weighted_offset = DVec3::ZERO;
        if let Some(corners) = node.triangle.map(|triangle| bvh.corners(triangle)) {
            moment = normal(corners) / 2.0;
            area = moment.length();
            weighted_offset = (corners.iter().sum::<DVec3>() / 3.0 - middle) * area;
        }
        for child in bvh.children(Some(node)) {
            let (dipole, child_area) = self.add(bvh, child);
            moment += dipole.moment;
            area += child_area;
            weighted_offset += (dipole.centre - middle) * child_area;
        }
        let centre = middle + weighted_offset / area.max(f64::MIN_POSITIVE);
        let squared_radius = (centre - node.bounds.min).max(node.bounds.max - centre).length_squared();
        self.0[index] =
            Dipole { centre, moment, squared_radius, subtree_end: self.0.len() as u32, triangle: node.triangle };
        (self.0[index], area)
    }

    /// Ignores the sign, so that an inside-out mesh still has an inside. A coarse estimate is refined only if
    /// it is close to the threshold of 1/2.
    pub fn is_inside(&self, bvh: &Bvh, point: DVec3) -> bool {
        let estimate = self.at(bvh, point, 2.0).abs();
        (if (estimate - 0.5).abs() > 0.2 { estimate } else { self.at(bvh, point, 6.0).abs() }) > 0.5
    }

    /// The winding number at a point. A node farther away than `far_field_ratio` times its radius counts as a dipole.
    fn at(&self, bvh: &Bvh, point: DVec3, far_field_ratio: f64) -> f64 {
        let mut index = 0;
        let mut angle = 0.0;
        while let Some(dipole) = self.0.get(index) {
            let squared_distance = dipole.centre.distance_squared(point);
            if squared_distance > far_field_ratio * far_field_ratio * dipole.squared_radius {
                angle += (dipole.centre - point).dot(dipole.moment) / (squared_distance * squared_distance.sqrt());
                index = dipole.subtree_end as usize;
            } else {
                angle += dipole.triangle.map_or(0.0, |triangle| solid_angle(bvh.corners(triangle), point));
                index += 1;
            }
        }
        angle / (4.0 * PI)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{assert_near, cube, random_point, reversed, sphere};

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
                assert_eq!(winding.is_inside(&bvh, point), point.length() < 1.0, "{point}");
            }
        }
    }
}
