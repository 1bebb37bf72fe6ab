//! The shells (connected components) of a mesh, and how they nest.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::point_tree::{self, Node};
use super::union_find::SharedUnionFind;
use super::{Csr, TriangleMesh, UnionFind};
use crate::geometry::Bounds;
use crate::geometry::polygon::side_of;
use crate::parallel;

pub struct Shells {
    /// The shell of each vertex. Shells are numbered in the order of their first vertices.
    pub of_vertex: Vec<u32>,
    /// The signed volume of each shell: negative for a cavity. It means little for an open shell.
    pub volumes: Vec<f64>,
    /// Each shell's vertex of greatest x.
    rightmost: Vec<DVec3>,
    /// Each shell's least x.
    left: Vec<f64>,
}

/// Where a ray along +x from a shell's rightmost vertex hits the other shells.
#[derive(Debug, Clone, Copy, Default)]
struct RayHits {
    /// The winding number of the other shells around the ray's origin: how many solids contain it.
    winding_number: i32,
    nearest: Option<Hit>,
    /// Another hit may be just as near.
    has_tie: bool,
}

#[derive(Debug, Clone, Copy)]
struct Hit {
    x: f64,
    shell: usize,
    /// The ray hits the back of the triangle.
    from_behind: bool,
}

impl Shells {
    /// The shell of each vertex, and how many shells there are.
    pub fn label_vertices(vertices: usize, triangles: &[[u32; 3]]) -> (Vec<u32>, usize) {
        let mut sets = UnionFind::new(vertices);
        for &[a, b, c] in triangles {
            sets.union_three([a, b, c]);
        }
        sets.into_components()
    }

    /// The same on all cores.
    pub fn label_on_all_cores(vertices: usize, triangles: &[[u32; 3]]) -> (Vec<u32>, usize) {
        const CHUNK: usize = 1 << 15;
        if triangles.len() <= 2 * CHUNK {
            return Self::label_vertices(vertices, triangles);
        }
        let sets = SharedUnionFind::new(vertices);
        parallel::for_each(triangles.chunks(CHUNK), |chunk| {
            chunk.iter().for_each(|&triangle| sets.union_three(triangle))
        });
        sets.into_components()
    }

    pub fn of(surface: &TriangleMesh) -> Self {
        let (of_vertex, count) = Self::label_on_all_cores(surface.vertices.len(), &surface.triangles);
        let mut rightmost = vec![DVec3::NEG_INFINITY; count];
        let mut left = vec![f64::INFINITY; count];
        for (&shell, &point) in of_vertex.iter().zip(&surface.vertices) {
            if point[0] < left[shell as usize] {
                left[shell as usize] = point[0];
            }
            if point[0] > rightmost[shell as usize].x {
                rightmost[shell as usize] = point.into();
            }
        }
        let of_chunk = |triangles: &[[u32; 3]]| {
            let mut sums = foldhash::HashMap::<usize, f64>::default();
            for run in triangles.chunk_by(|a, b| of_vertex[a[0] as usize] == of_vertex[b[0] as usize]) {
                let shell = of_vertex[run[0][0] as usize] as usize;
                let six_times =
                    |&each: &[u32; 3]| (surface.vertex(each[0]) - rightmost[shell]).dot(surface.normal(each));
                *sums.entry(shell).or_default() += run.iter().map(six_times).sum::<f64>() / 6.0;
            }
            sums
        };
        let mut volumes = vec![0.0; count];
        for (shell, volume) in parallel::map(surface.triangles.chunks(1 << 14), of_chunk).into_iter().flatten() {
            volumes[shell] += volume;
        }
        Self { of_vertex, volumes, rightmost, left }
    }

    pub fn count(&self) -> usize {
        self.volumes.len()
    }

    pub fn of_triangle(&self, triangle: [u32; 3]) -> usize {
        self.of_vertex[triangle[0] as usize] as usize
    }

    pub fn split(&self, surface: &TriangleMesh) -> Vec<TriangleMesh> {
        let own = |shell: TriangleMesh| TriangleMesh::new(shell.vertices, shell.triangles);
        surface.parts(&self.of_vertex, self.count()).into_iter().map(own).collect()
    }

    /// A point on each shell that is wound inwards but is not a cavity, because no solid surrounds it.
    pub fn inside_out(&self, surface: &TriangleMesh) -> Vec<DVec3> {
        self.unenclosed_cavities(surface).into_iter().map(|shell| self.rightmost[shell]).collect()
    }

    /// The numbers of those shells.
    pub(super) fn unenclosed_cavities(&self, surface: &TriangleMesh) -> Vec<usize> {
        let inward: Vec<_> = (0..self.count()).filter(|&shell| self.volumes[shell] < 0.0).collect();
        let all_hits = self.cast_rays(surface, &inward, &|_, _| true);
        inward.into_iter().zip(all_hits).filter(|(_, hits)| hits.winding_number <= 0).map(|(shell, _)| shell).collect()
    }

    /// Each shell with its parent, the innermost shell that encloses it. Parents come before their children.
    pub fn nesting(&self, surface: &TriangleMesh) -> Vec<(usize, Option<usize>)> {
        let mut order = Vec::from_iter(0..self.count());
        order.sort_by(|&a, &b| self.rightmost[b].x.total_cmp(&self.rightmost[a].x));
        let mut parents = vec![None; self.count()];
        // The nearest shell that a ray hits extends further along x, so it has been visited. It is the parent
        // if the ray hits it from within, and otherwise a sibling.
        let all_hits = self.cast_rays(surface, &order, &|_, _| true);
        // A ray that grazes a shell enters and leaves it at one point, so only all its hits on that shell tell the side.
        let grazing = Vec::from_iter((0..order.len()).filter(|&ray| all_hits[ray].has_tie));
        let is_nearest = |ray: usize, shell| all_hits[grazing[ray]].nearest.is_some_and(|hit| hit.shell == shell);
        let mut recast =
            self.cast_rays(surface, &Vec::from_iter(grazing.iter().map(|&ray| order[ray])), &is_nearest).into_iter();
        for (&shell, hits) in order.iter().zip(&all_hits) {
            let is_enclosed = hits.has_tie.then(|| recast.next().is_some_and(|hits| hits.winding_number != 0));
            parents[shell] = hits.nearest.and_then(|hit| {
                let is_from_within = is_enclosed.unwrap_or(hit.from_behind == (self.volumes[hit.shell] > 0.0));
                if is_from_within { Some(hit.shell) } else { parents[hit.shell] }
            });
        }
        order.into_iter().map(|shell| (shell, parents[shell])).collect()
    }

    /// Casts a ray from each of these shells. The rays are binned by y and z, so one pass over the triangles
    /// serves all.
    ///
    /// A ray ignores the shells that lie wholly ahead of its origin. Neither they nor any within them enclose it,
    /// and in a row of bodies each ray would hit them all. It also ignores a shell unless `counts` takes the two.
    fn cast_rays(
        &self,
        surface: &TriangleMesh,
        shells: &[usize],
        counts: &(dyn Fn(usize, usize) -> bool + Sync),
    ) -> Vec<RayHits> {
        let mut all_hits = vec![RayHits::default(); shells.len()];
        if shells.is_empty() {
            return all_hits;
        }
        let Bounds { min, max } = surface.bounds();
        let extent = (max - min).yz();
        // Bins are no smaller than the triangles, or in a thin mesh each triangle would cover most of them.
        let finest = (surface.triangles.len().isqrt() / 2).min((4 * shells.len().isqrt()).max(64));
        let [columns, rows] =
            (extent / rms_triangle_size(surface)).to_array().map(|fit| (fit as usize).min(finest).max(1));
        let scale = DVec2::new(columns as f64, rows as f64) / extent;
        let bin = |point: DVec2| {
            let index = (point - min.yz()) * scale;
            [(index.x as u32 as usize).min(columns - 1), (index.y as u32 as usize).min(rows - 1)]
        };
        let bin_of = |ray: &Node| {
            let [y, z] = bin(ray.point.yz());
            (y + columns * z) as u32
        };
        let mut rays =
            Vec::from_iter(shells.iter().zip(0..).map(|(&shell, ray)| Node::new(self.rightmost[shell], ray)));
        rays.sort_by_cached_key(bin_of);
        // Bodies in a row crowd into a few bins, so each bin is a tree.
        rays.chunk_by_mut(|a, b| bin_of(a) == bin_of(b)).for_each(point_tree::arrange);
        let bins = Csr::new(columns * rows, rays.iter().map(|ray| (bin_of(ray), *ray)));
        let hits_on = |triangles: &[[u32; 3]]| {
            let mut found = Vec::new();
            for &triangle in triangles {
                let corners = surface.corners(triangle);
                let mut origins = Bounds::of(corners);
                let (low, high) = (bin(origins.min.yz()), bin(origins.max.yz()));
                if low == high && bins.get(low[0] + columns * low[1]).is_empty() {
                    continue;
                }
                let shell = self.of_triangle(triangle);
                origins.min.x = self.left[shell];
                let mut cast = |ray: &Node| {
                    let crossing = (shell != shells[ray.id] && counts(ray.id, shell))
                        .then(|| intersect_x_line(corners, ray.point.yz()))
                        .flatten();
                    let ahead = crossing.filter(|&(x, _)| x >= ray.point.x);
                    found.extend(ahead.map(|(x, from_behind)| (ray.id, Hit { x, shell, from_behind })));
                };
                for bin in (low[1]..=high[1]).flat_map(|z| (low[0]..=high[0]).map(move |y| y + columns * z)) {
                    point_tree::for_each_within(bins.get(bin), &origins, &mut cast);
                }
            }
            found
        };
        // A batch at a time, since deeply nested shells give many hits.
        for batch in surface.triangles.chunks(1 << 18) {
            for (ray, hit) in parallel::map(batch.chunks(1 << 12), hits_on).into_iter().flatten() {
                let hits = &mut all_hits[ray];
                hits.winding_number += if hit.from_behind { 1 } else { -1 };
                hits.has_tie |= hits.nearest.is_some_and(|nearest| (nearest.x - hit.x).abs() <= 1e-9 * (max.x - min.x));
                hits.nearest = hits.nearest.filter(|nearest| nearest.x <= hit.x).or(Some(hit));
            }
        }
        all_hits
    }
}

/// The root mean square of the triangles' extents along y and z.
fn rms_triangle_size(surface: &TriangleMesh) -> DVec2 {
    let size = |&triangle: &[u32; 3]| {
        let Bounds { min, max } = Bounds::of(surface.corners(triangle));
        (max - min).yz() * (max - min).yz()
    };
    let sums = parallel::map(surface.triangles.chunks(1 << 14), |chunk| chunk.iter().map(size).sum::<DVec2>());
    let sum: DVec2 = sums.into_iter().sum();
    (sum / surface.triangles.len() as f64).map(f64::sqrt)
}

/// The x at which a line parallel to the x axis crosses a triangle, and whether it comes from behind. A line
/// exactly through an edge or a vertex is perturbed symbolically, so that it hits just one of the triangles
/// there.
pub fn intersect_x_line(corners: [DVec3; 3], yz: DVec2) -> Option<(f64, bool)> {
    let edges = [[1, 2], [2, 0], [0, 1]].map(|ends| ends.map(|end| corners[end].yz()));
    let weights = edges.map(|edge| side_of(edge, yz));
    let is_left = |edge: usize| {
        let [from, to] = edges[edge];
        [weights[edge], from.y - to.y, to.x - from.x].into_iter().find(|&term| term != 0.0).map(|term| term > 0.0)
    };
    let from_behind = is_left(0).filter(|&left| is_left(1) == Some(left) && is_left(2) == Some(left))?;
    let weights = DVec3::from(weights);
    Some((weights.dot(corners.map(|corner| corner.x).into()) / weights.element_sum(), from_behind))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{cube, cuboid, joined, reversed};

    #[test]
    fn each_shell_finds_the_innermost_shell_around_it() {
        let surface = joined(&[cube(2.0, 3.0), cube(0.0, 5.0), reversed(cube(1.0, 4.0)), cube(7.0, 8.0)]);
        let shells = Shells::of(&surface);
        assert_eq!(shells.nesting(&surface), [(3, None), (1, None), (2, Some(1)), (0, Some(2))]);
        assert!(shells.inside_out(&surface).is_empty());
    }

    #[test]
    fn an_inward_shell_outside_any_solid_is_inside_out() {
        let surface = joined(&[cube(0.0, 1.0), reversed(cube(2.0, 3.0))]);
        assert_eq!(Shells::of(&surface).inside_out(&surface).len(), 1);
    }

    #[test]
    fn hollow_bodies_in_a_row_nest_as_they_were_built() {
        for step in [DVec3::X, DVec3::Y, DVec3::NEG_Z, DVec3::ONE, DVec3::new(1.0, 0.01, -0.02)] {
            let mut parts = vec![cube(-900.0, 900.0), reversed(cube(-800.0, 800.0))];
            let mut parents = vec![None, Some(0)];
            for body in 0..100 {
                let centre = 7.0 * f64::from(body) * step;
                let around = |radius: f64| cuboid((centre - radius).into(), (centre + radius).into());
                parents.extend([1, parts.len(), parts.len() + 1].map(Some));
                parts.extend([around(3.0), reversed(around(2.0)), around(1.0)]);
            }
            let surface = joined(&parts);
            let shells = Shells::of(&surface);
            let mut nesting = shells.nesting(&surface);
            nesting.sort_unstable();
            assert_eq!(nesting, Vec::from_iter(parents.into_iter().enumerate()));
            assert!(shells.inside_out(&surface).is_empty());
        }
    }
}
