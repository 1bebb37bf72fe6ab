//! Distances from points and triangles to the triangles of a block.

use std::collections::BTreeMap;

use glam::{Vec3A, Vec4};

use super::lanes::Lanes;
use crate::refine::box_tree::{Aabb, BoxTree, Nearest};

pub type Triangle = [Vec3A; 3];

/// A plane, as its normal and a point on it.
pub type FacePlane = (Vec3A, Vec3A);

/// How often a triangle may be split before it counts as too far.
const MAX_DEPTH: u32 = 200;

/// The squared distance to a triangle. It is that to some point of it, so rounding cannot make it much too small.
#[inline]
pub fn squared_distance(triangle: &Triangle, point: Vec3A) -> f32 {
    locate(triangle, point).0
}

/// Also tells whether the nearest point is within the triangle, and not on a side.
#[inline]
fn locate(&[a, b, c]: &Triangle, point: Vec3A) -> (f32, bool) {
    let (ab, ac, offset) = (b - a, c - a, point - a);
    let normal = ab.cross(ac);
    let across = offset.cross(normal);
    let (u, v, whole) = (-across.dot(ac), across.dot(ab), normal.length_squared());
    if (u > 0.0) & (v > 0.0) & (u + v < whole) {
        return (offset.distance_squared((ab * u + ac * v) / whole), true);
    }
    let to_side = |offset: Vec3A, side: Vec3A| {
        let fraction = offset.dot_into_vec(side) / (side.dot_into_vec(side) + 1e-30);
        offset.distance_squared(side * fraction.max(Vec3A::ZERO).min(Vec3A::ONE))
    };
    (Vec3A::new(to_side(offset, ab), to_side(offset, ac), to_side(point - b, c - b)).min_element(), false)
}

/// The same for four points at once.
#[inline(always)]
pub fn squared_distances(&[a, b, c]: &Triangle, points: Lanes) -> Vec4 {
    let (ab, ac, offset) = (b - a, c - a, points - Lanes::splat(a));
    let to_side = |offset: Lanes, side: Vec3A| {
        let fraction = offset.dot(Lanes::splat(side / (side.length_squared() + 1e-30)));
        (offset - Lanes::splat(side) * fraction.max(Vec4::ZERO).min(Vec4::ONE)).squared()
    };
    let to_sides = to_side(offset, ab).min(to_side(offset, ac)).min(to_side(points - Lanes::splat(b), c - b));
    let normal = ab.cross(ac);
    let scaled = normal / normal.length_squared();
    let (u, v) = (offset.dot(Lanes::splat(ac.cross(scaled))), offset.dot(Lanes::splat(scaled.cross(ab))));
    let is_over = u.cmpgt(Vec4::ZERO) & v.cmpgt(Vec4::ZERO) & (u + v).cmplt(Vec4::ONE);
    Vec4::select(is_over, (offset - Lanes::splat(ab) * u - Lanes::splat(ac) * v).squared(), to_sides)
}

/// Triangles, of which there must be some, arranged for finding the nearest.
pub struct Nearby {
    pub triangles: Vec<Triangle>,
    /// The vertices of each triangle.
    pub indices: Vec<[u32; 3]>,
    pub tree: BoxTree,
}

impl Nearby {
    /// The triangles of each object. `objects` has the object of each vertex.
    pub fn by_object(points: &[Vec3A], triangles: &[[u32; 3]], objects: &[u32]) -> BTreeMap<u32, Self> {
        let object = |triangle: &[u32; 3]| objects[triangle[0] as usize];
        let runs = triangles.chunk_by(|a, b| object(a) == object(b));
        runs.map(|run| (object(&run[0]), Self::new(points, run.to_vec()))).collect()
    }

    pub fn new(points: &[Vec3A], indices: Vec<[u32; 3]>) -> Self {
        let triangles = Vec::from_iter(indices.iter().map(|triangle| triangle.map(|vertex| points[vertex as usize])));
        Self { tree: BoxTree::new(&Vec::from_iter(triangles.iter().copied().map(Aabb::of))), triangles, indices }
    }

    /// The nearest triangle, or any within the squared distance `enough`. A good `guess` spares the search.
    #[inline]
    pub fn nearest(&self, point: Vec3A, guess: u32, enough: f32) -> Nearest {
        let measure = |item: u32| squared_distance(&self.triangles[item as usize], point);
        self.tree.nearest(point, Nearest { item: guess, squared: measure(guess) }, enough, &measure)
    }

    /// A triangle right under a point and within the squared distance `enough`, given as at 0. Else the nearest.
    fn under(&self, point: Vec3A, guess: u32, enough: f32) -> Nearest {
        let measure = |item: u32| match locate(&self.triangles[item as usize], point) {
            (squared, true) if squared <= enough => 0.0,
            (squared, _) => squared,
        };
        self.tree.nearest(point, Nearest { item: guess, squared: measure(guess) }, 0.0, &measure)
    }
}

/// Proves that triangles lie within a distance of a surface.
///
/// The distance to one triangle is convex, so a convex polygon is near enough if its corners are near enough to the
/// same triangle. Any other polygon is split, where it can be along a side of the triangle under its centre.
pub struct Cover<'a> {
    surface: &'a Nearby,
    limit: f32,
    /// A polygon this small is judged by its centre. What is proven is therefore `limit + slack`.
    slack: f32,
    /// The corners of the polygons that are being split. The last are those of the current one.
    corners: Vec<Vec3A>,
    guess: u32,
}

impl<'a> Cover<'a> {
    pub fn new(surface: &'a Nearby, limit: f32, slack: f32) -> Self {
        Self { surface, limit, slack, corners: vec![], guess: 0 }
    }

    /// A point of the triangle, behind all the `walls`, that is too far from the surface.
    pub fn far_point(&mut self, triangle: &Triangle, walls: &[FacePlane]) -> Option<Vec3A> {
        self.corners.clear();
        self.corners.extend(triangle);
        let mut first = 0;
        for &(normal, origin) in walls {
            if self.corners[first..].iter().any(|&corner| normal.dot(corner - origin) > 0.0) {
                first = self.clip(first, (normal, origin));
            }
        }
        self.search(first, 0).err()
    }

    /// Appends the part of the last polygon that is behind a plane, and returns where that starts.
    fn clip(&mut self, first: usize, (normal, origin): FacePlane) -> usize {
        let end = self.corners.len();
        let mut from = self.corners[end - 1];
        let mut from_height = normal.dot(from - origin);
        for index in first..end {
            let to = self.corners[index];
            let to_height = normal.dot(to - origin);
            if (from_height < 0.0) != (to_height < 0.0) {
                self.corners.push(from + (to - from) * (from_height / (from_height - to_height)));
            }
            if to_height < 0.0 {
                self.corners.push(to);
            }
            (from, from_height) = (to, to_height);
        }
        end
    }

    /// The first corner of the last polygon that is too far from the guessed triangle.
    fn far_corner(&self, first: usize) -> Option<Vec3A> {
        let triangle = &self.surface.triangles[self.guess as usize];
        self.corners[first..].chunks(4).find_map(|corners| {
            let corners = [0, 1, 2, 3].map(|lane| corners[lane.min(corners.len() - 1)]);
            let is_near = squared_distances(triangle, Lanes::new(corners)).cmple(Vec4::splat(self.limit * self.limit));
            corners.get(is_near.bitmask().trailing_ones() as usize).copied()
        })
    }

    fn search(&mut self, first: usize, depth: u32) -> Result<(), Vec3A> {
        let Some(mut far) = self.far_corner(first) else { return Ok(()) };
        let (polygon, squared_limit) = (&self.corners[first..], self.limit * self.limit);
        let centre =
            polygon[0] + polygon.iter().map(|&corner| corner - polygon[0]).sum::<Vec3A>() / polygon.len() as f32;
        let nearest = self.surface.under(centre, self.guess, squared_limit);
        if nearest.squared > squared_limit || depth == MAX_DEPTH {
            return Err(centre);
        }
        if std::mem::replace(&mut self.guess, nearest.item) != nearest.item {
            let Some(corner) = self.far_corner(first) else { return Ok(()) };
            far = corner;
        }

        let (normal, origin) = match self.wall_between(centre, far) {
            Some(wall) => wall,
            None if self.surface.nearest(far, self.guess, squared_limit).squared > squared_limit => return Err(far),
            None => {
                let offsets = polygon.iter().map(|&corner| corner - centre);
                let longest =
                    offsets.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or_default();
                if longest.length() <= self.slack {
                    return Ok(());
                }
                (longest, centre)
            }
        };
        let end = self.corners.len();
        for normal in [normal, -normal] {
            self.clip(first, (normal, origin));
            self.search(end, depth + 1)?;
            self.corners.truncate(end);
        }
        Ok(())
    }

    /// A plane just outside a side of the guessed triangle, with `near` behind it and `far` in front.
    fn wall_between(&self, near: Vec3A, far: Vec3A) -> Option<FacePlane> {
        let [a, b, c] = self.surface.triangles[self.guess as usize];
        let (normal, gap) = ((b - a).cross(c - a), 0.2 * self.limit);
        [(a, b), (b, c), (c, a)].into_iter().find_map(|(from, to)| {
            let outwards = (to - from).cross(normal).normalize_or_zero();
            let is_between = outwards.dot(far - from) > 2.0 * gap && outwards.dot(near - from) < gap;
            is_between.then(|| (outwards, from + outwards * gap))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distance::Comparison;
    use crate::fixtures::{random_point, sphere};
    use isomarch_core::geometry::triangle;
    use isomarch_core::mesh::TriangleMesh;

    #[test]
    fn distances_agree_with_those_in_full_precision() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let [a, b, c, point] = [(); 4].map(|()| random_point(&mut random, 1.0));
            let quick = squared_distance(&[a, b, c].map(|corner| corner.as_vec3a()), point.as_vec3a());
            assert!((f64::from(quick) - triangle::squared_distance([a, b, c], point)).abs() < 1e-4);
            let in_lanes =
                squared_distances(&[a, b, c].map(|corner| corner.as_vec3a()), Lanes::splat(point.as_vec3a()));
            assert!((in_lanes.w - quick).abs() < 1e-4);
        }
    }

    #[test]
    fn two_surfaces_cover_each_other_just_beyond_their_hausdorff_distance() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..10 {
            let surfaces = [1, 2].map(|subdivisions| {
                let mut surface = sphere(subdivisions);
                surface.vertices.iter_mut().flatten().for_each(|coordinate| *coordinate += 0.1 * random.f64());
                surface
            });
            let nearby = |surface: &TriangleMesh| {
                Nearby::new(
                    &Vec::from_iter(surface.rounded_vertices().into_iter().map(Vec3A::from)),
                    surface.triangles.clone(),
                )
            };
            let [a, b] = surfaces.each_ref().map(nearby);
            let are_within = |limit: f32| {
                [(&a, &b), (&b, &a)].into_iter().all(|(from, to)| {
                    let mut cover = Cover::new(to, limit, 0.005 * limit);
                    from.triangles.iter().all(|triangle| cover.far_point(triangle, &[]).is_none())
                })
            };
            let hausdorff = Comparison::of(&surfaces[0], &surfaces[1], 1000).hausdorff as f32;
            assert!(are_within(1.01 * hausdorff) && !are_within(0.99 * hausdorff));
        }
    }
}
