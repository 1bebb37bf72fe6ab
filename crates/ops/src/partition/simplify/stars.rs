//! The triangles at each vertex, and what it costs to collapse its edges.
//!
//! The cost is the squared distance to the planes of the present triangles (Lindstrom and Turk, 1998).

use glam::{DVec3, Mat3, Vec3};

use super::Working;
use isomarch_core::geometry::triangle;
use isomarch_core::mesh::Csr;
use isomarch_core::parallel;

/// Makes short edges go first where the surface is flat.
const LENGTH_WEIGHT: f64 = 1e-4;
/// A new vertex that would be within this fraction of the edge from an end is put on that end.
const SNAP: f64 = 0.02;

pub struct Stars<'a> {
    pub working: &'a Working<'a>,
    triangles: Csr<u32>,
    vertices: Vec<Star>,
    least_costs: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Star {
    /// The mean of the outer products of its unit normals, by area.
    planes: Mat3,
    area: f64,
    /// How many regions meet at it.
    regions: usize,
}

/// An edge whose first end may be merged into the second.
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// How far towards the second end the merged vertex lies.
    pub fraction: f64,
    pub cost: f64,
}

impl<'a> Stars<'a> {
    pub fn new(working: &'a Working) -> Self {
        let (mesh, count) = (&working.mesh, working.vertices.len());
        let corners =
            (0..).zip(&mesh.triangles).flat_map(|(index, triangle): (u32, _)| triangle.map(|vertex| (vertex, index)));
        let mut stars = Self { working, triangles: Csr::new(count, corners), vertices: vec![], least_costs: vec![] };
        stars.vertices = parallel::from_fn(count, |vertex| stars.star(vertex));
        stars.least_costs = parallel::from_fn(count, |from| {
            stars.edges_from(from).fold(f64::INFINITY, |least, edge| least.min(edge.cost))
        });
        stars
    }

    fn star(&self, vertex: usize) -> Star {
        let (mut planes, mut area) = (glam::DMat3::ZERO, 0.0);
        for &index in self.at(vertex) {
            let (normal, length) = triangle::normal(self.corners(index)).normalize_and_length();
            planes += glam::DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z) * length;
            area += length;
        }
        Star { planes: (planes / area).as_mat3(), area, regions: self.count_regions(self.at(vertex).iter().copied()) }
    }

    #[inline]
    pub fn at(&self, vertex: usize) -> &[u32] {
        self.triangles.get(vertex)
    }

    #[inline]
    pub fn triangle(&self, index: u32) -> [usize; 3] {
        let [a, b, c] = self.working.mesh.triangles[index as usize];
        [a as usize, b as usize, c as usize]
    }

    pub fn sides(&self, index: u32) -> [u32; 2] {
        self.working.mesh.sides[index as usize]
    }

    #[inline]
    pub fn position(&self, vertex: usize) -> DVec3 {
        Vec3::from(self.working.mesh.vertices[vertex]).as_dvec3()
    }

    #[inline]
    pub fn corners(&self, index: u32) -> [DVec3; 3] {
        let [a, b, c] = self.triangle(index);
        [self.position(a), self.position(b), self.position(c)]
    }

    /// With repeats, and with the vertex itself.
    pub fn neighbours(&self, vertex: usize) -> impl Iterator<Item = usize> {
        self.at(vertex).iter().flat_map(|&index| self.triangle(index))
    }

    pub fn regions_at(&self, vertex: usize) -> usize {
        self.vertices[vertex].regions
    }

    /// How many regions lie on the sides of some triangles.
    pub fn count_regions(&self, triangles: impl Iterator<Item = u32> + Clone) -> usize {
        let mut sides = triangles.map(|index| self.sides(index));
        let (all, first) = (sides.clone(), sides.next());
        if sides.all(|pair| Some(pair) == first) {
            return 2;
        }
        let mut regions = Vec::from_iter(all.flatten());
        regions.sort_unstable();
        regions.dedup();
        regions.len()
    }

    pub fn least_cost(&self, vertex: usize) -> f64 {
        self.least_costs[vertex]
    }

    /// The cost that this share of the vertices can be merged for, among those that can be at all.
    pub fn cost_of_share(&self, share: f64) -> f64 {
        let mut costs = Vec::from_iter(self.least_costs.iter().copied().filter(|cost| cost.is_finite()));
        let rank = (share * costs.len() as f64) as usize;
        if rank < costs.len() { *costs.select_nth_unstable_by(rank, f64::total_cmp).1 } else { f64::MAX }
    }

    /// A vertex moves only towards one that has as many regions and borders, so junctions and the grid's edges stay.
    /// An edge at a junction may be given more than once.
    pub fn edges_from(&self, from: usize) -> impl Iterator<Item = Edge> {
        let (own, star) = (self.working.vertices[from], self.vertices[from]);
        let ends = self.at(from).iter().flat_map(move |&index| {
            let triangle = self.triangle(index);
            let corner = usize::from(triangle[1] == from) + 2 * usize::from(triangle[2] == from);
            [triangle[(corner + 1) % 3], triangle[(corner + 2) % 3]].into_iter().take(if star.regions > 2 {
                2
            } else {
                1
            })
        });
        ends.filter_map(move |to| {
            let (other, other_star) = (self.working.vertices[to], &self.vertices[to]);
            if own.is_anchor || star.regions > other_star.regions || own.borders & !other.borders != 0 {
                return None;
            }
            let (direction, length) = (self.position(to) - self.position(from)).normalize_and_length();
            let direction: Vec3 = direction.as_vec3();
            let floor = LENGTH_WEIGHT * length * length;
            let [leaving, arriving] =
                [&star, other_star].map(|star| star.area * f64::from(direction.dot(star.planes * direction)) + floor);
            let may_move = !other.is_anchor && star.regions == other_star.regions && own.borders == other.borders;
            let fraction = match if may_move { arriving / (leaving + arriving) } else { 1.0 } {
                ..SNAP => 0.0,
                fraction if fraction > 1.0 - SNAP => 1.0,
                fraction => fraction,
            };
            let cost =
                length * length * (leaving * fraction * fraction + arriving * (1.0 - fraction) * (1.0 - fraction));
            Some(Edge { from, to, fraction, cost })
        })
    }
}
