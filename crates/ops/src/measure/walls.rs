//! The thinnest wall of a solid: the shortest way through it between two sides that face away from each other.
//!
//! The faces at an edge of a box are not such sides. Those of a blade are, so it is as thin as can be.

use std::f64::consts::PI;

use glam::DVec3;

use super::hinges::{self, Hinge};
use super::triangle_tree::TriangleTree;
use isomarch_core::geometry::triangle::{Ray, closest_on_segment, closest_point};
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::parallel;

/// In radians, how far from parallel the sides of a wall may be.
const TAPER: f64 = 40.0 * PI / 180.0;
/// Rays from the faces serve where the surface bends inwards by less than this.
const NOTCH: f64 = 15.0 * PI / 180.0;
/// At an edge that bends outwards by more, a rod may have no two sides that are opposite.
const RIDGE: f64 = 100.0 * PI / 180.0;

/// A place at which a solid is thin.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Wall {
    /// The distance between its two sides.
    pub thickness: f64,
    /// The point halfway between them.
    pub position: [f64; 3],
}

impl Wall {
    /// `None` if there is none below the limit, or the mesh encloses no volume.
    #[doc(hidden)]
    pub fn thinnest(mesh: &TriangleMesh, limit: f64) -> Option<Self> {
        let measures = mesh.measures();
        let tree = &TriangleTree::new(mesh, measures.bounds, measures.volume().filter(|&volume| volume != 0.0)?);
        let thinner = |a: &Self, b: &Self| a.thickness.total_cmp(&b.thickness);
        let of_range = |triangles: std::ops::Range<usize>| {
            triangles.fold(None, |best: Option<Self>, triangle| {
                behind_face(tree, triangle, best.map_or(limit, |wall| wall.thickness)).or(best)
            })
        };
        let of_faces =
            parallel::map(parallel::ranges(mesh.triangles.len()), of_range).into_iter().flatten().min_by(thinner);
        let limit = of_faces.map_or(limit, |wall| wall.thickness);
        hinges::filter_map(mesh, |hinge| behind_edge(tree, &hinge, limit)).into_iter().chain(of_faces).min_by(thinner)
    }

    fn between(from: DVec3, to: DVec3) -> Self {
        Self { thickness: from.distance(to), position: from.midpoint(to).into() }
    }
}

/// Straight in from the middle of a triangle, and from near its corners, where a wall that tapers is thinnest.
fn behind_face(tree: &TriangleTree, triangle: usize, mut limit: f64) -> Option<Wall> {
    let (corners, direction, mut best) = (tree.corners(triangle), -tree.normal(triangle), None);
    let middle = corners.into_iter().sum::<DVec3>() / 3.0;
    let origins = [middle].into_iter().chain(corners.map(|corner| corner.lerp(middle, 1e-3)));
    for ray in origins.filter(|_| direction != DVec3::ZERO).map(|origin| Ray { origin, direction }) {
        let exit = tree.exit(ray, limit).filter(|&(other, _)| tree.normal(other).dot(direction) >= TAPER.cos());
        if let Some((_, distance)) = exit {
            (best, limit) = (Some(Wall::between(ray.origin, ray.at(distance))), distance);
        }
    }
    best
}

fn behind_edge(tree: &TriangleTree, hinge: &Hinge, limit: f64) -> Option<Wall> {
    let (edge @ [from, to], bend) = (hinge.ends.map(|end| tree.mesh.vertex(end)), tree.facing * hinge.bend(tree.mesh));
    let inwards = -tree.facing * (hinge.normals[0] + hinge.normals[1]).try_normalize()?;
    if bend > RIDGE {
        let ray = Ray { origin: from.midpoint(to), direction: inwards };
        return tree.exit(ray, limit).map(|(_, distance)| Wall::between(ray.origin, ray.at(distance)));
    }
    if bend > -NOTCH {
        return None;
    }
    // The bottom of a notch can be nearer to the other side than any ray from a face.
    let across = |start: DVec3| {
        let is_opposite = |triangle: usize| {
            let way = closest_point(tree.corners(triangle), start) - start;
            let is_behind = way.dot(inwards) > (TAPER / 2.0 - bend / 2.0).min(1.3).cos() * way.length();
            is_behind && way.length() > 1e-6 * limit && tree.normal(triangle).dot(way) > 0.05 * way.length()
        };
        let other = tree.corners(tree.nearest_within(start, limit.hypot(from.distance(to) / 4.0), is_opposite)?);
        let near = (0..16).fold(start, |near, _| closest_on_segment(edge, closest_point(other, near)));
        let far = closest_point(other, near);
        // The two are opposite sides if the ball between them is nearly within the solid.
        let (wall, middle) = (Wall::between(near, far), near.midpoint(far));
        let is_free = || tree.nearest(middle, 0.0).0.distance(middle) >= (TAPER / 2.0).cos() * wall.thickness / 2.0;
        (wall.thickness > 1e-6 * limit && wall.thickness < limit && is_free()).then_some(wall)
    };
    [from, from.midpoint(to), to].into_iter().filter_map(across).min_by(|a, b| a.thickness.total_cmp(&b.thickness))
}

#[cfg(test)]
mod tests {
    use glam::DAffine3;

    use super::*;
    use crate::fixtures::{assert_near, cube, joined, reversed, soup};

    fn thinnest(mesh: &TriangleMesh) -> f64 {
        Wall::thinnest(mesh, 100.0).unwrap().thickness
    }

    #[test]
    fn a_box_is_as_thick_as_its_side() {
        assert_near(thinnest(&cube(0.0, 3.0)), 3.0, 1e-9);
        assert_eq!(Wall::thinnest(&cube(0.0, 3.0), 2.9), None);
    }

    #[test]
    fn the_edge_or_the_corner_of_a_cavity_is_the_thin_place() {
        for tilt in [0.0, 0.5] {
            let mut cavity = reversed(cube(-1.0, 1.0));
            let turn = DAffine3::from_rotation_y(tilt) * DAffine3::from_rotation_z(0.7);
            cavity.transform(DAffine3::from_translation(DVec3::new(8.0, 1.0, -2.0)) * turn);
            let gap = 10.0 - cavity.bounds().max.x;
            assert_near(thinnest(&joined(&[cube(-10.0, 10.0), cavity])), gap, 1e-9);
        }
    }

    #[test]
    fn a_rod_of_three_sides_is_as_thick_as_its_height() {
        let at = |corner: usize, z| [DVec3::X, DVec3::Y * 3f64.sqrt(), DVec3::NEG_X][corner % 3].with_z(z);
        let sides = (0..3)
            .flat_map(|n| [[at(n, 0.0), at(n + 1, 0.0), at(n, 9.0)], [at(n + 1, 0.0), at(n + 1, 9.0), at(n, 9.0)]]);
        let mut rod = soup(sides.chain([[2, 1, 0].map(|n| at(n, 0.0)), [0, 1, 2].map(|n| at(n, 9.0))]));
        rod.weld();
        assert_near(thinnest(&rod), 3f64.sqrt(), 1e-9);
    }
}
