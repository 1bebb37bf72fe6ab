//! Finds the triangles of a mesh near a point or along a ray. It is built in a fraction of the time that meshing takes.

use std::cell::Cell;
use std::ops::Range;

use glam::{DVec3, Vec3A};

use isomarch_core::geometry::Bounds;
use isomarch_core::geometry::triangle::{Ray, Triangle, closest_point, squared_distance};
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::parallel;
use isomarch_core::spatial::box_tree::{Aabb, BoxTree, Nearest};

/// An item is a run of at most so many triangles that lie together, as those of a cell do.
const RUN: u32 = 4;
/// What is left of a distance within which a rough search still looks.
const NEARLY: f64 = 0.93;

/// Coordinates about a mesh, in which `f32` is fine enough for boxes.
#[derive(Clone, Copy)]
pub struct LocalFrame {
    middle: DVec3,
    scale: f64,
}

impl LocalFrame {
    /// More than the rounding of a coordinate.
    const SLACK: f32 = 2e-7;

    fn point(self, point: DVec3) -> Vec3A {
        ((point - self.middle) * self.scale).as_vec3a()
    }

    pub fn box_around(self, centre: DVec3, radius: f64) -> Aabb {
        Aabb::of([self.point(centre); 3]).grown((radius * self.scale) as f32 + Self::SLACK)
    }
}

pub struct TriangleTree<'m> {
    pub mesh: &'m TriangleMesh,
    pub frame: LocalFrame,
    /// 1 if the triangles face outwards, and −1 if the mesh is inside out.
    pub facing: f64,
    /// The first triangle of each run, and then the count of all.
    starts: Vec<u32>,
    tree: BoxTree,
}

impl<'m> TriangleTree<'m> {
    pub fn new(mesh: &'m TriangleMesh, bounds: Bounds, volume: f64) -> Self {
        const CHUNK: usize = 1 << 14;
        let frame = LocalFrame { middle: bounds.middle(), scale: bounds.diagonal().recip() };
        let size = |aabb: Aabb| (aabb.max - aabb.min).max_element();
        let runs_of = |(chunk, triangles): (usize, &[[u32; 3]])| {
            let (mut starts, mut boxes) = (Vec::<u32>::new(), Vec::<Aabb>::new());
            for (index, &triangle) in ((chunk * CHUNK) as u32..).zip(triangles) {
                let own = Aabb::of(mesh.corners(triangle).map(|corner| frame.point(corner))).grown(LocalFrame::SLACK);
                match starts.last().zip(boxes.last_mut()) {
                    Some((first, run)) if index - first < RUN && size(run.union(own)) < 2.5 * size(own) => {
                        *run = run.union(own)
                    }
                    _ => _ = (starts.push(index), boxes.push(own)),
                }
            }
            (starts, boxes)
        };
        let (mut starts, boxes): (Vec<_>, Vec<_>) =
            parallel::map(mesh.triangles.chunks(CHUNK).enumerate(), runs_of).into_iter().unzip();
        starts.push(vec![mesh.triangles.len() as u32]);
        Self { mesh, frame, facing: volume.signum(), starts: starts.concat(), tree: BoxTree::new(&boxes.concat()) }
    }

    fn run(&self, item: u32) -> Range<usize> {
        self.starts[item as usize] as usize..self.starts[item as usize + 1] as usize
    }

    #[inline]
    pub fn corners(&self, triangle: usize) -> Triangle {
        self.mesh.corners(self.mesh.triangles[triangle])
    }

    /// Of unit length, pointing out of the solid. It is zero for a degenerate triangle.
    pub fn normal(&self, triangle: usize) -> DVec3 {
        self.mesh.normal(self.mesh.triangles[triangle]).normalize_or_zero() * self.facing
    }

    /// The nearest point of the surface, and how many triangles have been tried.
    ///
    /// If it is nearer than `floor`, one that is nearly as near will do. That saves much where a ball fits a round solid,
    /// since every box there reaches into the ball.
    pub fn nearest(&self, point: DVec3, floor: f64) -> (DVec3, usize) {
        let (triangle, tried) = self.search(point, [floor, f64::INFINITY], |_| true);
        (closest_point(self.corners(triangle.unwrap_or_default()), point), tried)
    }

    /// The nearest of the triangles that count, if there is one within reach.
    pub fn nearest_within(&self, point: DVec3, reach: f64, counts: impl Fn(usize) -> bool) -> Option<usize> {
        self.search(point, [0.0, reach], counts).0
    }

    fn search(&self, point: DVec3, [floor, reach]: [f64; 2], counts: impl Fn(usize) -> bool) -> (Option<usize>, usize) {
        let (best, tried) = (Cell::new((None, reach * reach)), Cell::new(0));
        let local = |squared: f64| (squared * self.frame.scale * self.frame.scale) as f32;
        let measure = |item: u32| {
            for triangle in self.run(item) {
                let corners @ [a, b, c] = self.corners(triangle);
                let gap = (a.min(b).min(c) - point).max(point - a.max(b).max(c)).max(DVec3::ZERO);
                let squared =
                    if gap.length_squared() < best.get().1 { squared_distance(corners, point) } else { f64::INFINITY };
                if squared < best.get().1 && counts(triangle) {
                    best.set((Some(triangle), squared));
                }
            }
            tried.set(tried.get() + self.run(item).len());
            local(best.get().1 * if best.get().1 < floor * floor { NEARLY * NEARLY } else { 1.0 })
        };
        self.tree.nearest(self.frame.point(point), Nearest { item: 0, squared: local(reach * reach) }, 0.0, &measure);
        (best.get().0, tried.get())
    }

    /// The first triangle through which a ray leaves the solid, and how far away. The direction must be of unit length.
    pub fn exit(&self, ray: Ray, reach: f64) -> Option<(usize, f64)> {
        let (mut first, mut least) = (None, reach);
        // No ray within the mesh is longer than its diagonal.
        let way = ray.direction * (reach * self.frame.scale).min(1.0);
        self.tree.for_pierced(self.frame.point(ray.origin), way.as_vec3a(), |item| {
            for triangle in self.run(item) {
                let (distance, weights) = ray.intersect_plane(self.corners(triangle));
                let is_hit = distance > 1e-9 / self.frame.scale && distance < least && weights.min_element() >= -1e-9;
                if is_hit && self.normal(triangle).dot(ray.direction) > 0.0 {
                    (first, least) = (Some(triangle), distance);
                }
            }
        });
        first.map(|triangle| (triangle, least))
    }
}
