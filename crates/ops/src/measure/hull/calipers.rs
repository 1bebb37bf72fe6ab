//! The widths of a convex polyhedron: the least of all, and those of the least box.

use std::cmp::Reverse;

use glam::{DMat3, DQuat, DVec3};
use itertools::Itertools;

use super::quickhull::Polyhedron;
use isomarch_core::geometry::spread_in_cube;
use isomarch_core::mesh::{Csr, TriangleMesh};

/// The search for a box tries it on so many of the largest faces, and at so many other turns. It refines the best few.
const FACES: usize = 48;
const TURNS: usize = 256;
const REFINED: usize = 6;

pub struct Calipers<'p> {
    mesh: &'p TriangleMesh,
    neighbours: &'p [[u32; 3]],
    links: Csr<[u32; 2]>,
    /// A point inside.
    centre: DVec3,
}

/// The vertices at either end of a width. Those of a similar direction shorten the search.
type Jaws = [u32; 2];

impl<'p> Calipers<'p> {
    pub fn new(Polyhedron { mesh, neighbours, .. }: &'p Polyhedron) -> Self {
        let centre = mesh.vertices.iter().copied().map(DVec3::from).sum::<DVec3>() / mesh.vertices.len() as f64;
        Self { mesh, neighbours, links: Csr::vertex_links(mesh.vertices.len(), &mesh.triangles), centre }
    }

    fn around(&self, vertex: u32) -> impl Iterator<Item = u32> {
        self.links.get(vertex as usize).iter().map(|&[next, _]| next)
    }

    /// Moves to the vertex that is furthest along a direction, and returns its height.
    fn climb(&self, direction: DVec3, vertex: &mut u32) -> f64 {
        let mut top = self.mesh.vertex(*vertex).dot(direction);
        loop {
            let before = *vertex;
            let mut visit = |other: u32| {
                let height = self.mesh.vertex(other).dot(direction);
                if height > top {
                    (top, *vertex) = (height, other);
                }
            };
            self.around(before).for_each(&mut visit);
            if *vertex != before {
                continue;
            }
            if top >= self.centre.dot(direction) {
                return top;
            }
            // In the middle of a flat bottom, no neighbour is higher.
            let height = |&other: &u32| self.mesh.vertex(other).dot(direction);
            *vertex = (0..self.mesh.vertices.len() as u32).max_by(|a, b| height(a).total_cmp(&height(b))).unwrap_or(0);
            return height(vertex);
        }
    }

    fn width(&self, direction: DVec3, [top, bottom]: &mut Jaws) -> f64 {
        self.climb(direction, top) + self.climb(-direction, bottom)
    }

    /// It lies between a face and a vertex, or between two edges (Houle and Toussaint, 1988). So a plane is rolled over
    /// each edge, from face to face, and the width is taken wherever the opposite vertex changes.
    pub fn least_width(&self) -> f64 {
        let triangles = &self.mesh.triangles;
        let normals =
            Vec::from_iter(triangles.iter().map(|&triangle| self.mesh.normal(triangle).normalize_or(DVec3::X)));
        let mut least = f64::INFINITY;
        let mut measure = |direction: DVec3, mut jaws @ [top, bottom]: Jaws| {
            if (self.mesh.vertex(top) - self.mesh.vertex(bottom)).dot(direction) < least {
                least = least.min(self.width(direction, &mut jaws));
            }
        };
        let (mut is_reached, mut pending) = (vec![false; triangles.len()], vec![(0, 0)]);
        is_reached[0] = true;
        while let Some((face, mut opposite)) = pending.pop() {
            self.climb(-normals[face], &mut opposite);
            measure(normals[face], [triangles[face][0], opposite]);
            for (corner, other) in triangles[face].into_iter().zip(self.neighbours[face].map(|other| other as usize)) {
                let (turn, mut bottom) = ([normals[face], normals[other]], opposite);
                while let Some((fraction, next)) = self.next_bottom(turn, bottom).filter(|_| face < other) {
                    measure(turn[0].lerp(turn[1], fraction).normalize_or(turn[0]), [corner, next]);
                    bottom = next;
                }
                if !std::mem::replace(&mut is_reached[other], true) {
                    pending.push((other, bottom));
                }
            }
        }
        least
    }

    /// The neighbour that first comes to lie below the lowest vertex as a direction turns, and how far on the way.
    fn next_bottom(&self, turn: [DVec3; 2], bottom: u32) -> Option<(f64, u32)> {
        let heights = |vertex: u32| turn.map(|direction| self.mesh.vertex(vertex).dot(direction));
        let own = heights(bottom);
        let overtakes = |other: u32| {
            let [before, after] = heights(other);
            let (lead, lag) = ((before - own[0]).max(0.0), own[1] - after);
            (lag > 0.0).then(|| (lead / (lead + lag), other))
        };
        self.around(bottom).filter_map(overtakes).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The longest side first. The exact search is cubic, so this is a local one from many starts.
    pub fn least_box(&self) -> [f64; 3] {
        let mut jaws = [Jaws::default(); 3];
        let mut sides = |turn: DQuat| {
            let axes = DMat3::from_quat(turn);
            DVec3::from([0, 1, 2].map(|axis| self.width(axes.col(axis), &mut jaws[axis])))
        };
        let mut volume = |turn| sides(turn).element_product();
        let starts = self.on_faces().chain((0..TURNS).map(spread_turn)).map(|turn| (volume(turn), turn));
        let mut best = Vec::<(f64, DQuat)>::new();
        for start in starts.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
            if best.len() < REFINED && best.iter().all(|other| !are_alike(other.1, start.1)) {
                best.push(start);
            }
        }
        let rough = best.into_iter().map(|(_, turn)| descend(turn, 0.1, 50, &mut volume));
        let (_, turn) = rough.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are starts");
        let turn = [0.03, 0.003].into_iter().fold(turn, |turn, angle| descend(turn, angle, 100, &mut volume).1);
        let mut lengths = sides(turn).to_array();
        lengths.sort_by(|a, b| b.total_cmp(a));
        lengths
    }

    /// The boxes that lie on one of the largest faces, along one of its edges.
    fn on_faces(&self) -> impl Iterator<Item = DQuat> {
        let size = |triangle: &&[u32; 3]| Reverse(self.mesh.normal(**triangle).length_squared().to_bits());
        self.mesh.triangles.iter().k_smallest_by_key(FACES, size).flat_map(|&triangle| {
            let ([a, b, c], z) = (self.mesh.corners(triangle), self.mesh.normal(triangle).normalize());
            let along = move |x: DVec3| DQuat::from_mat3(&DMat3::from_cols(x, z.cross(x), z)).normalize();
            [b - a, c - b, a - c].map(DVec3::normalize).map(along).into_iter().filter(|turn| turn.is_finite())
        })
    }
}

/// Turns that are evenly spread over those which a box has, given its symmetries.
fn spread_turn(index: usize) -> DQuat {
    let rodrigues = (spread_in_cube(index) * 2.0 - 1.0) * (std::f64::consts::SQRT_2 - 1.0);
    DQuat::from_vec4(rodrigues.extend(1.0)).normalize()
}

/// Whether two turns give nearly the same box.
fn are_alike(a: DQuat, b: DQuat) -> bool {
    let between = DMat3::from_quat(a.inverse() * b);
    (0..2).all(|axis| between.col(axis).abs().max_element() > 0.985)
}

/// The least cost near a turn, by so many steps of Nelder and Mead's method from a simplex of this size in radians.
fn descend(start: DQuat, angle: f64, steps: usize, cost: &mut impl FnMut(DQuat) -> f64) -> (f64, DQuat) {
    let turn = |offset: DVec3| start * DQuat::from_vec4((offset / 2.0).extend(1.0)).normalize();
    let mut at = |offset: DVec3| (cost(turn(offset)), offset);
    let mut simplex = [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Z].map(|corner| at(corner * angle));
    for _ in 0..steps {
        simplex.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [best, second, third, worst] = simplex;
        let middle = (best.1 + second.1 + third.1) / 3.0;
        let reflected = at(middle.lerp(worst.1, -1.0));
        if reflected.0 < best.0 {
            simplex[3] = Some(at(middle.lerp(worst.1, -2.0))).filter(|far| far.0 < reflected.0).unwrap_or(reflected);
        } else if reflected.0 < third.0 {
            simplex[3] = reflected;
        } else if let Some(near) = Some(at(middle.midpoint(worst.1))).filter(|near| near.0 < worst.0) {
            simplex[3] = near;
        } else {
            simplex[1..].iter_mut().for_each(|corner| *corner = at(corner.1.midpoint(best.1)));
        }
    }
    let (least, offset) = simplex.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("it has corners");
    (least, turn(offset))
}
