//! The thinnest wall of a solid: the shortest way through it between two sides that face away from each other.
//!
//! The faces at an edge of a box are not such sides. Nor is there a wall in a low ridge on a thick body, as marching
//! leaves them along sharp edges. A blade is as thin as can be.

use std::cmp::Ordering;
use std::f64::consts::PI;
use std::ops::Range;

use glam::DVec3;
use itertools::Itertools;

use super::Solid;
use super::ball::{Ball, Climb};
use super::hinges::{self, Hinge};
use super::triangle_tree::TriangleTree;
use isomarch_core::geometry::spread_in_cube;
use isomarch_core::geometry::triangle::{Ray, closest_on_segment, closest_point};
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::parallel;
use isomarch_core::spatial::box_tree::BoxTree;

/// In radians, how far from parallel the sides of a wall may be.
const TAPER: f64 = 40.0 * PI / 180.0;
/// Rays from the faces serve where the surface bends inwards by less than this.
const NOTCH: f64 = 15.0 * PI / 180.0;
/// At an edge that bends outwards by more, a rod may have no two sides that are opposite.
const RIDGE: f64 = 100.0 * PI / 180.0;

/// The share of the ball between two sides that has to be within the solid.
const ROOM: f64 = 0.85;
/// As a share of the least wall, how far a thin ridge may stand out from a thick body.
const PROTRUSION: f64 = 0.75;
/// In so many directions from a thin place, a thick one is looked for.
const DIRECTIONS: usize = 48;

/// A place at which a solid is thin.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Wall {
    /// The distance between its two sides.
    pub thickness: f64,
    /// The point halfway between them.
    pub position: [f64; 3],
}

/// A way through the solid, from one side to the other.
#[derive(Clone, Copy)]
struct Chord {
    ends: [DVec3; 2],
    /// Otherwise it starts at a sharp edge, and runs along the ridge's own height.
    lies_across: bool,
}

struct Search<'t> {
    tree: TriangleTree<'t>,
    /// The least wall that is wanted.
    least: f64,
    /// A shorter chord is that of a sliver which rounding has folded.
    rounding: f64,
}

fn thinner(a: &Wall, b: &Wall) -> Ordering {
    a.thickness.total_cmp(&b.thickness)
}

impl Solid<'_> {
    fn search(&self, least: f64) -> Search<'_> {
        Search { tree: self.tree(), least, rounding: 1e-6 * self.measures.bounds.diagonal() }
    }

    /// Among those below twice the least that is wanted.
    pub fn thinnest_wall(&self, least: f64) -> Option<Wall> {
        let search = self.search(least);
        let below = |wall: Option<Wall>| wall.map_or(2.0 * least, |wall| wall.thickness);
        let of_range = |triangles: Range<usize>| {
            triangles.fold(None, |best, triangle| search.behind_face(triangle, below(best)).or(best))
        };
        let of_faces = parallel::map(parallel::ranges(search.tree.mesh.triangles.len()), of_range)
            .into_iter()
            .flatten()
            .min_by(thinner);
        let of_edges = hinges::filter_map(search.tree.mesh, |hinge| search.behind_edge(&hinge, below(of_faces)));
        of_edges.into_iter().chain(of_faces).min_by(thinner)
    }

    /// The surface without its buried faces, and the thinnest wall at each of its vertices, or `limit` if that is less.
    pub fn vertex_walls(&self, least: f64, limit: f64) -> (TriangleMesh, Vec<f32>) {
        let search = self.search(least);
        let mesh = search.tree.mesh;
        let of_faces = parallel::filter_map(mesh.triangles.len(), |index| {
            Some((mesh.triangles[index], search.behind_face(index, limit)?))
        });
        let mut walls = vec![limit as f32; mesh.vertices.len()];
        for (corners, Wall { thickness, .. }) in of_faces {
            corners
                .into_iter()
                .for_each(|vertex| walls[vertex as usize] = walls[vertex as usize].min(thickness as f32));
        }
        // A neck or a notch is only a line, so it is shown on what lies around it.
        let (frame, necks) = (search.tree.frame, hinges::filter_map(mesh, |hinge| search.behind_edge(&hinge, least)));
        let around =
            BoxTree::new(&Vec::from_iter(necks.iter().map(|neck| frame.box_around(neck.position.into(), least / 2.0))));
        parallel::update(&mut walls, |vertex, wall| {
            let point = frame.box_around(mesh.vertex(vertex as u32), 0.0);
            around.for_touching(point, |neck| *wall = wall.min(necks[neck as usize].thickness as f32));
        });
        (mesh.clone(), walls)
    }
}

impl Search<'_> {
    fn chord(&self, ray: Ray, limit: f64, opposition: f64) -> Option<Chord> {
        let (other, distance) = self.tree.exit(ray, limit)?;
        (self.tree.normal(other).dot(ray.direction) >= opposition)
            .then(|| Chord { ends: [ray.origin, ray.at(distance)], lies_across: true })
    }

    /// The shortest of some chords that is a wall.
    fn shortest(&self, chords: impl Iterator<Item = Chord>) -> Option<Wall> {
        let wall =
            |Chord { ends: [from, to], .. }| Wall { thickness: from.distance(to), position: from.midpoint(to).into() };
        chords
            .filter(|&chord| wall(chord).thickness > self.rounding)
            .sorted_by(|a, b| thinner(&wall(*a), &wall(*b)))
            .find(|&chord| !self.is_in_ridge(chord))
            .map(wall)
    }

    /// Straight in from the middle of a triangle, and from near its corners, where a wall that tapers is thinnest.
    fn behind_face(&self, triangle: usize, limit: f64) -> Option<Wall> {
        let (corners, direction) = (self.tree.corners(triangle), -self.tree.normal(triangle));
        let middle = corners.into_iter().sum::<DVec3>() / 3.0;
        let origins = [middle]
            .into_iter()
            .chain(corners.map(|corner| corner.lerp(middle, 1e-3)))
            .filter(|_| direction != DVec3::ZERO);
        self.shortest(origins.filter_map(|origin| self.chord(Ray { origin, direction }, limit, TAPER.cos())))
    }

    fn behind_edge(&self, hinge: &Hinge, limit: f64) -> Option<Wall> {
        let tree = &self.tree;
        let (edge @ [from, to], bend) =
            (hinge.ends.map(|end| tree.mesh.vertex(end)), tree.facing * hinge.bend(tree.mesh));
        let inwards = -tree.facing * (hinge.normals[0] + hinge.normals[1]).try_normalize()?;
        if (-NOTCH..RIDGE).contains(&bend) {
            return None;
        }
        let (middle, fan) = (from.midpoint(to), (TAPER / 2.0 - bend / 2.0).min(1.3).cos());
        let along = |direction| self.chord(Ray { origin: middle, direction }, limit, 0.0);
        if bend > 0.0 {
            return self.shortest(along(inwards).map(|chord| Chord { lies_across: false, ..chord }).into_iter());
        }
        // The bottom of a notch can be nearer to the other side than any ray from it or from a face.
        let reach = limit.hypot(from.distance(to) / 4.0);
        let way_to = |start: DVec3, triangle: usize| {
            let way = closest_point(tree.corners(triangle), start) - start;
            (way.dot(inwards) > fan * way.length() && tree.normal(triangle).dot(way) > 0.05 * way.length())
                .then_some(way)
        };
        let across = |start: DVec3| {
            let chord_to = |triangle: usize| {
                let other = way_to(start, triangle).map(|_| tree.corners(triangle))?;
                let near = (0..8).fold(start, |near, _| closest_on_segment(edge, closest_point(other, near)));
                let far = closest_point(other, near);
                // The two are opposite sides if the ball between them is nearly within the solid.
                let is_free =
                    || tree.nearest_within(near.midpoint(far), ROOM * near.distance(far) / 2.0, |_| true).is_none();
                ((self.rounding..limit).contains(&near.distance(far)) && is_free())
                    .then_some(Chord { ends: [near, far], lies_across: true })
            };
            chord_to(tree.nearest_within(start, reach, |triangle| chord_to(triangle).is_some())?)
        };
        // A neck of three or five facets has no opposite sides. The nearest corner across it gives its plane.
        let nearest = tree.nearest_within(middle, reach, |triangle| way_to(middle, triangle).is_some());
        let ways = nearest.into_iter().flat_map(|triangle| tree.corners(triangle)).map(|corner| corner - middle);
        let in_plane = ways
            .filter(|way| way.dot(inwards) > fan * way.length())
            .min_by(|a, b| a.length().total_cmp(&b.length()))
            .map(|way| way.reject_from(to - from).normalize());
        let rays = [inwards].into_iter().chain(in_plane).filter_map(along);
        self.shortest([from, middle, to].into_iter().filter_map(across).chain(rays))
    }

    /// Whether the solid is thick just to one side of a chord, and ends just to the other. A neck or a web goes on both ways.
    fn is_in_ridge(&self, Chord { ends: [from, to], lies_across }: Chord) -> bool {
        let (middle, wanted) = (from.midpoint(to), self.least.max(1.25 * from.distance(to)));
        let is_open = |direction, length| self.tree.exit(Ray { origin: middle, direction }, length).is_none();
        let spread = (1..=DIRECTIONS).map(|index| (spread_in_cube(index) - 0.5).normalize());
        // Few of those lead out of a narrow fin, so each is also tried along it.
        let directions = spread.flat_map(|way| [way, way.reject_from(to - from).normalize_or(way)]);
        let probes =
            directions.filter(|&way| is_open(way, PROTRUSION * wanted)).map(|way| middle + way * PROTRUSION * wanted);
        let depths = probes.map(|probe| (self.tree.nearest(probe, f64::INFINITY).0.distance(probe), probe));
        let Some((_, deepest)) = depths.max_by(|a, b| a.0.total_cmp(&b.0)) else { return false };
        let away = if lies_across { (middle - deepest).reject_from(to - from) } else { middle - deepest };
        away.try_normalize().is_none_or(|direction| !is_open(direction, PROTRUSION * wanted))
            && 2.0 * Climb::new(&self.tree, deepest, wanted / 2.0).run(Ball::default(), 0).radius >= wanted
    }
}

#[cfg(test)]
mod tests {
    use glam::DAffine3;

    use super::*;
    use crate::fixtures::{assert_near, cube, joined, reversed, soup};

    fn thinnest(mesh: &TriangleMesh) -> f64 {
        Solid::of(mesh, true).unwrap().thinnest_wall(50.0).unwrap().thickness
    }

    #[test]
    fn a_box_is_as_thick_as_its_side() {
        assert_near(thinnest(&cube(0.0, 3.0)), 3.0, 1e-9);
        assert_eq!(Solid::of(&cube(0.0, 3.0), true).unwrap().thinnest_wall(1.45), None);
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
