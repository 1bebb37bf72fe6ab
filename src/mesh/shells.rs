//! The connected surfaces of a mesh, and which of them lies within which.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::{Csr, Surface, UnionFind};
use crate::geometry::Bounds;
use crate::geometry::polygon::side_of;

pub struct Shells {
    /// Shells are numbered in the order of their first vertices.
    pub of_vertex: Vec<u32>,
    /// Signed: a cavity's is negative. It means little for an open shell.
    pub volumes: Vec<f64>,
    /// Each shell's vertex of greatest x.
    rightmost: Vec<DVec3>,
}

/// What a ray along x from a shell's tip meets of the other shells.
#[derive(Debug, Clone, Copy, Default)]
struct RayHits {
    /// How many solids the tip is in.
    depth: i32,
    /// The x and the shell of the first hit, and whether that is from behind.
    first: Option<(f64, usize, bool)>,
}

impl Shells {
    /// The shell of each vertex, and how many shells there are.
    pub fn numbers(vertices: usize, triangles: &[[u32; 3]]) -> (Vec<u32>, usize) {
        let mut sets = UnionFind::new(vertices);
        for &[a, b, c] in triangles {
            sets.union(a, b);
            sets.union(a, c);
        }
        sets.into_components()
    }

    pub fn of(surface: &Surface) -> Self {
        let (of_vertex, count) = Self::numbers(surface.vertices.len(), &surface.triangles);
        let mut rightmost = vec![DVec3::NEG_INFINITY; count];
        for (&shell, &point) in of_vertex.iter().zip(&surface.vertices) {
            if point[0] > rightmost[shell as usize].x {
                rightmost[shell as usize] = point.into();
            }
        }
        let mut volumes = vec![0.0; rightmost.len()];
        for &triangle in &surface.triangles {
            let shell = of_vertex[triangle[0] as usize] as usize;
            volumes[shell] += (surface.vertex(triangle[0]) - rightmost[shell]).dot(surface.normal(triangle)) / 6.0;
        }
        Self { of_vertex, volumes, rightmost }
    }

    pub fn count(&self) -> usize {
        self.volumes.len()
    }

    pub fn of_triangle(&self, triangle: [u32; 3]) -> usize {
        self.of_vertex[triangle[0] as usize] as usize
    }

    pub fn split(&self, surface: &Surface) -> Vec<Surface> {
        let mut parts = vec![Surface::default(); self.count()];
        let mut index = Vec::new();
        for (&shell, &point) in self.of_vertex.iter().zip(&surface.vertices) {
            index.push(parts[shell as usize].vertices.len() as u32);
            parts[shell as usize].vertices.push(point);
        }
        for &triangle in &surface.triangles {
            parts[self.of_triangle(triangle)].triangles.push(triangle.map(|vertex| index[vertex as usize]));
        }
        parts
    }

    /// A point on each shell that is wound inwards and yet is no cavity, since no solid is around it.
    pub fn inside_out(&self, surface: &Surface) -> Vec<DVec3> {
        let inward: Vec<_> = (0..self.count()).filter(|&shell| self.volumes[shell] < 0.0).collect();
        let all_hits = self.cast_rays(surface, &inward);
        inward
            .into_iter()
            .zip(all_hits)
            .filter(|(_, hits)| hits.depth <= 0)
            .map(|(shell, _)| self.rightmost[shell])
            .collect()
    }

    /// Each shell with the one just around it, in an order in which that one comes first.
    pub fn nesting(&self, surface: &Surface) -> Vec<(usize, Option<usize>)> {
        let mut order = Vec::from_iter(0..self.count());
        order.sort_by(|&a, &b| self.rightmost[b].x.total_cmp(&self.rightmost[a].x));
        let mut parents = vec![None; self.count()];
        // The first shell that a ray meets reaches further along x, and is either around its start or beside it.
        for (&shell, hits) in order.iter().zip(self.cast_rays(surface, &order)) {
            parents[shell] =
                hits.first.and_then(
                    |(_, met, from_behind)| {
                        if from_behind == (self.volumes[met] > 0.0) { Some(met) } else { parents[met] }
                    },
                );
        }
        order.into_iter().map(|shell| (shell, parents[shell])).collect()
    }

    /// One pass over the triangles serves all rays, which are binned by their y and z.
    fn cast_rays(&self, surface: &Surface, shells: &[usize]) -> Vec<RayHits> {
        let mut all_hits = vec![RayHits::default(); shells.len()];
        if shells.is_empty() {
            return all_hits;
        }
        let side = (surface.triangles.len().isqrt() / 2).min(4 * shells.len().isqrt()).max(1);
        let Bounds { min, max } = surface.bounds();
        let scale = side as f64 / (max - min).yz();
        let bin = |point: DVec2| ((point - min.yz()) * scale).to_array().map(|index| (index as usize).min(side - 1));
        let rays = shells.iter().enumerate().map(|(ray, &shell)| (bin(self.rightmost[shell].yz()), ray));
        let bins = Csr::new(side * side, rays.map(|([y, z], ray)| ((y + side * z) as u32, ray)));
        for &triangle in &surface.triangles {
            let corners = surface.corners(triangle);
            let shell = self.of_triangle(triangle);
            let [a, b, c] = corners.map(|corner| corner.yz());
            let (least, most) = (a.min(b).min(c), a.max(b).max(c));
            let (low, high) = (bin(least), bin(most));
            for &ray in (low[1]..=high[1])
                .flat_map(|z| (low[0]..=high[0]).map(move |y| y + side * z))
                .flat_map(|bin| bins.get(bin))
            {
                let origin = self.rightmost[shells[ray]];
                let is_near = shell != shells[ray] && origin.yz() == origin.yz().clamp(least, most);
                if let Some((x, from_behind)) =
                    is_near.then(|| pierce(corners, origin.yz())).flatten().filter(|&(x, _)| x >= origin.x)
                {
                    let hits = &mut all_hits[ray];
                    hits.depth += if from_behind { 1 } else { -1 };
                    hits.first = hits.first.filter(|first| first.0 <= x).or(Some((x, shell, from_behind)));
                }
            }
        }
        all_hits
    }
}

/// The x at which a line along x passes through a triangle, and whether it comes from behind. A line
/// through a side or a corner counts as moved by a hair, so that it meets just one of the triangles there.
fn pierce(corners: [DVec3; 3], at: DVec2) -> Option<(f64, bool)> {
    let sides = [[1, 2], [2, 0], [0, 1]].map(|ends| ends.map(|end| corners[end].yz()));
    let weights = sides.map(|side| side_of(side, at));
    let is_left = |side: usize| {
        let [from, to] = sides[side];
        [weights[side], from.y - to.y, to.x - from.x].into_iter().find(|&lean| lean != 0.0).map(|lean| lean > 0.0)
    };
    let from_behind = is_left(0).filter(|&left| is_left(1) == Some(left) && is_left(2) == Some(left))?;
    let weights = DVec3::from(weights);
    Some((weights.dot(corners.map(|corner| corner.x).into()) / weights.element_sum(), from_behind))
}
