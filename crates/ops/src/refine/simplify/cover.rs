//! Proves that triangles lie within a distance of a surface.
//!
//! The distance to one triangle is convex, so a convex polygon is near enough if its corners are near enough to the
//! same triangle. A larger one is tried with a prism. Any other is split, where it can be along a side of the triangle under its centre.

use glam::Vec3A;

use super::group::{GROUP, Triangle};
use super::nearby::Nearby;
use super::prism::Prism;
use isomarch_core::spatial::box_tree::{Aabb, Nearest};

/// A plane, as its normal and a point on it.
pub type FacePlane = (Vec3A, Vec3A);

/// How often a triangle may be split before it counts as too far.
const MAX_DEPTH: u32 = 200;

pub struct Cover<'a> {
    surface: &'a Nearby,
    pub limit: f32,
    /// A polygon this small is judged by its centre. What is proven is therefore `limit + slack`.
    pub slack: f32,
    /// The corners of the polygons that are being split. The last are those of the current one.
    corners: Vec<Vec3A>,
    /// That of the polygons, or zero if rounding hides it.
    normal: Vec3A,
    /// The surface of each has to be near. A single triangle shows that only if it has both.
    labels: [u32; 2],
    /// The group that has been nearest of late, and the longest side of its triangle that was.
    guess: usize,
    side: f32,
    near: Vec<u32>,
}

impl<'a> Cover<'a> {
    pub fn new(surface: &'a Nearby, limit: f32, slack: f32) -> Self {
        Self {
            surface,
            limit,
            slack,
            corners: vec![],
            normal: Vec3A::ZERO,
            labels: [0; 2],
            guess: 0,
            side: f32::INFINITY,
            near: vec![],
        }
    }

    /// One of a triangle's labels whose surface is too far from a point of it behind the `walls`, and that point.
    pub fn far_label(&mut self, triangle: &Triangle, sides: [u32; 2], walls: &[FacePlane]) -> Option<(u32, Vec3A)> {
        // Nearly always, what is between two labels is near what was between both.
        let far = self.far_point(triangle, sides, walls)?;
        if sides[1] == 0 {
            return Some((sides[0], far));
        }
        sides.into_iter().find_map(|label| Some((label, self.far_point(triangle, [label, 0], walls)?)))
    }

    /// A point of the triangle, behind all the `walls`, that is not shown to be near the surface of both labels.
    pub fn far_point(&mut self, triangle: &Triangle, labels: [u32; 2], walls: &[FacePlane]) -> Option<Vec3A> {
        (self.labels, self.normal) =
            (labels, (triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]).normalize_or_zero());
        self.corners.clear();
        self.corners.extend(triangle);
        let mut first = 0;
        for &(normal, origin) in walls {
            if self.corners[first..].iter().any(|&corner| normal.dot(corner - origin) > 0.0) {
                first = self.clip(first, (normal, origin));
            }
        }
        (first < self.corners.len()).then(|| self.search(first, 0).err())?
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

    fn search(&mut self, first: usize, depth: u32) -> Result<(), Vec3A> {
        let (&Self { surface, limit, labels, .. }, polygon) = (&*self, &self.corners[first..]);
        let Some(&start) = polygon.first() else { return Ok(()) };
        let around = polygon.iter().fold(Aabb::EMPTY, |all, &corner| all.union(Aabb { min: corner, max: corner }));
        // A triangle that clears the polygon reaches this far on every side.
        let core = Aabb { min: around.max - limit, max: around.min + limit };
        let is_cleared_by = |group: usize| surface.is_near_all(group, labels, polygon, limit * limit);
        let reaches = |aabb: &Aabb| (aabb.min.cmple(core.max) & aabb.max.cmpge(core.min)).all();
        if surface.boxes.get(self.guess).is_some_and(reaches) && is_cleared_by(self.guess) {
            return Ok(());
        }
        let centre = start + polygon.iter().map(|&corner| corner - start).sum::<Vec3A>() / polygon.len() as f32;
        let longer =
            |most: Vec3A, offset: Vec3A| if offset.length_squared() > most.length_squared() { offset } else { most };
        let longest = polygon.iter().map(|&corner| corner - centre).fold(Vec3A::ZERO, longer);
        let (mut cut, radius) = ((longest, centre), longest.length());
        if (depth == 0 || radius > 0.7 * surface.grain)
            && self.normal != Vec3A::ZERO
            && Prism::new(polygon, self.normal, limit)
                .is_some_and(|prism| surface.spans(&prism, labels, &mut self.near))
        {
            return Ok(());
        }
        // No one triangle is likely to clear a polygon that is much larger.
        if radius <= (0.3 * self.side + 0.85 * limit).max(0.6 * self.side) {
            self.near.clear();
            surface.tree.for_touching(core, |group| self.near.extend((group as usize != self.guess).then_some(group)));
            if let Some(&group) = self.near.iter().find(|&&group| is_cleared_by(group as usize)) {
                self.guess = group as usize;
                return Ok(());
            }
        }
        // Halving is quicker while the limit is wide beside the polygon's triangles.
        if radius <= if self.side < 2.0 * limit { 0.6 * limit } else { 0.5 * self.side + limit } || depth == MAX_DEPTH {
            let mut best = [Nearest { item: 0, squared: f32::INFINITY }; 2];
            surface.tree.for_touching(Aabb { min: centre - limit, max: centre + limit }, |group| {
                for (best, own) in
                    best.iter_mut().zip(surface.nearest_in(group as usize, labels, centre, limit * limit))
                {
                    *best = if own.squared < best.squared { own } else { *best };
                }
            });
            let best = best.into_iter().rfind(|best| best.squared.is_finite() && depth < MAX_DEPTH).ok_or(centre)?;
            if radius <= self.slack {
                return Ok(());
            }
            let triangle @ [a, b, c] = surface.triangle(best.item as usize);
            self.guess = best.item as usize / GROUP;
            self.side = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)).sqrt();
            let room = (0.4 * (limit * limit - best.squared).max(0.0).sqrt()).max(0.25 * self.slack);
            cut = wall_between(triangle, room, centre, polygon).unwrap_or(cut);
        }
        let end = self.corners.len();
        for normal in [cut.0, -cut.0] {
            self.clip(first, (normal, cut.1));
            self.search(end, depth + 1)?;
            self.corners.truncate(end);
        }
        Ok(())
    }
}

/// The plane this far outside a side of a triangle that has `near` behind it, and most of a polygon well in front.
fn wall_between([a, b, c]: Triangle, gap: f32, near: Vec3A, polygon: &[Vec3A]) -> Option<FacePlane> {
    let (normal, mut best, mut most) = ((b - a).cross(c - a), None, 2.0 * gap);
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let outwards = (to - from).cross(normal).normalize_or_zero();
        let farthest = polygon.iter().fold(0.0f32, |most, corner| most.max(outwards.dot(corner - from)));
        if farthest > most && outwards.dot(near - from) < gap {
            (best, most) = (Some((outwards, from + outwards * gap)), farthest);
        }
    }
    best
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
            let nearby = Nearby::new(&[a, b, c].map(|corner| corner.as_vec3a()), &[[0, 1, 2]], &[[1, 0]]);
            let quick = nearby.squared_distance(point.as_vec3a(), 1, [0.0, f32::MAX]);
            assert!((f64::from(quick) - triangle::squared_distance([a, b, c], point)).abs() < 1e-4);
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
                    &surface.triangles,
                    &vec![[1, 0]; surface.triangles.len()],
                )
            };
            let [a, b] = surfaces.each_ref().map(nearby);
            let are_within = |limit: f32| {
                [(&a, &b), (&b, &a)].into_iter().all(|(from, to)| {
                    let mut cover = Cover::new(to, limit, 0.005 * limit);
                    (0..GROUP * from.boxes.len())
                        .filter(|&place| from.sides(place)[0] != 0)
                        .all(|place| cover.far_point(&from.triangle(place), [1, 0], &[]).is_none())
                })
            };
            let hausdorff = Comparison::of(&surfaces[0], &surfaces[1], 4096.0, 0.0).hausdorff as f32;
            assert!(are_within(1.01 * hausdorff) && !are_within(0.99 * hausdorff));
        }
    }
}
