//! Proves in one step that a polygon lies near a finely meshed surface.
//!
//! The prism over the polygon reaches a given distance above and below it. If the surface crosses neither lid, and has
//! no rim in between, then every upright line through the prism meets it an odd number of times, or none does. So one
//! line tells whether each point of the polygon has the surface above or below it within that distance.

use fearless_simd::{f32x16, prelude::*};
use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::group::Vectors;
use isomarch_core::spatial::box_tree::{Aabb, lanes};

const MAX_CORNERS: usize = 8;

pub struct Prism {
    /// The point of the polygon through which the line runs. Local coordinates count from it.
    foot: Vec3A,
    /// The last is upright.
    axes: [Vec3A; 3],
    reach: f32,
    corners: [Vec2; MAX_CORNERS],
    /// For each side of the polygon, a direction and the product with it beyond which a point is clearly outside.
    walls: [(Vec2, f32); MAX_CORNERS],
    count: usize,
    /// Far more than rounding moves a point.
    gap: f32,
    pub aabb: Aabb,
}

impl Prism {
    /// `normal` is the unit normal of the convex polygon. `None` if that has too many corners.
    #[inline]
    pub fn new(polygon: &[Vec3A], normal: Vec3A, reach: f32) -> Option<Self> {
        let (&[a, b, c, ..], count @ ..=MAX_CORNERS) = (polygon, polygon.len()) else { return None };
        // Uneven weights keep the line off the edges of a regular mesh.
        let middle = a + polygon.iter().map(|&corner| corner - a).sum::<Vec3A>() / count as f32;
        let (foot, (x, y)) = (middle + 0.0371 * (b - middle) + 0.0613 * (c - middle), normal.any_orthonormal_pair());
        let (mut corners, mut aabb, mut tilt) = ([Vec2::ZERO; MAX_CORNERS], Aabb::of([foot; 3]), 0f32);
        for (local, &corner) in corners.iter_mut().zip(polygon) {
            *local = Vec2::new(x.dot(corner - foot), y.dot(corner - foot));
            (aabb, tilt) = (aabb.union(Aabb::of([corner; 3])), tilt.max(normal.dot(corner - foot).abs()));
        }
        let gap = 1e-5 * (1.0 + (aabb.max - aabb.min).element_sum());
        let mut walls = [(Vec2::ZERO, 0.0); MAX_CORNERS];
        for (side, wall) in walls[..count].iter_mut().enumerate() {
            let outwards = (corners[side] - corners[if side + 1 == count { 0 } else { side + 1 }]).perp();
            *wall = (outwards, beyond(&corners[..count], outwards, gap));
        }
        let room = normal.abs() * reach + 4.0 * gap + tilt;
        let aabb = Aabb { min: aabb.min - room, max: aabb.max + room };
        // Rounding has lifted the corners off their plane.
        let reach = Some(reach - tilt - gap).filter(|&reach| reach > 0.0)?;
        Some(Self { foot, axes: [x, y, normal], reach, corners, walls, count, gap, aabb })
    }

    /// Of the `wanted` among sixteen triangles, those that the line meets within the prism. `None` if one may cross a lid,
    /// or if it is not clear. `rims` marks, side by side, where the surface ends.
    #[inline(always)]
    pub fn hits<S: Simd>(&self, simd: S, corners: [Vectors<S>; 3], wanted: u32, rims: [u16; 3]) -> Option<u32> {
        let (foot, [x, y, z]) = (Vectors::splat(simd, self.foot), self.axes);
        let offsets = [corners[0].minus(foot), corners[1].minus(foot), corners[2].minus(foot)];
        let heights @ [ah, bh, ch] = along(simd, offsets, z);
        let (lowest, highest) = (ah.min(bh).min(ch), ah.max(bh).max(ch));
        let near = wanted & (lowest.simd_le(self.reach) & highest.simd_ge(-self.reach)).to_bitmask() as u32;
        if near == 0 {
            return Some(0);
        }
        let (xs @ [ax, bx, cx], ys @ [ay, by, cy]) = (along(simd, offsets, x), along(simd, offsets, y));
        let at_lid = (lowest.simd_le(-self.reach) | highest.simd_ge(self.reach)).to_bitmask() as u32;
        let mut suspect = near & (at_lid | u32::from(rims[0] | rims[1] | rims[2]));
        for &(Vec2 { x, y }, limit) in &self.walls[..if suspect == 0 { 0 } else { self.count }] {
            let least = (ax * x + ay * y).min(bx * x + by * y).min(cx * x + cy * y);
            suspect &= !(least.simd_gt(limit).to_bitmask() as u32);
        }
        if suspect != 0 {
            let [xs, ys, heights] = [xs, ys, heights].map(|corners| corners.map(<[f32; 16]>::from));
            let local = |lane: usize| [0, 1, 2].map(|at| Vec3A::new(xs[at][lane], ys[at][lane], heights[at][lane]));
            if lanes(suspect).any(|lane| self.is_breached(local(lane), rims.map(|rim| rim >> lane & 1 == 1))) {
                return None;
            }
        }

        // Rounding can turn such a difference of products into zero, but cannot change its sign.
        let [u, v, w] = [bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx];
        let (least, most) = (u.min(v).min(w), u.max(v).max(w));
        let touched = near & (least.simd_ge(0.0) | most.simd_le(0.0)).to_bitmask() as u32;
        if touched == 0 {
            return Some(0);
        }
        let (height, lid) = ((u * ah + v * bh + w * ch).abs(), (u + v + w).abs() * self.reach);
        let is_clear = (least.simd_gt(0.0) | most.simd_lt(0.0)) & (height - lid).abs().simd_gt(lid * 1e-3);
        (touched & !(is_clear.to_bitmask() as u32) == 0).then(|| touched & height.simd_lt(lid).to_bitmask() as u32)
    }

    /// Whether a triangle, in local coordinates, may cross a lid or have a side on the rim within the prism.
    fn is_breached(&self, [a, b, c]: [Vec3A; 3], is_on_rim: [bool; 3]) -> bool {
        let sides = [[a, b], [b, c], [c, a]];
        let crosses = |lid: f32| {
            let crossed = sides.into_iter().filter(|[from, to]| (from.z < lid) != (to.z < lid));
            let mut ends = crossed.map(|[from, to]| from.lerp(to, (lid - from.z) / (to.z - from.z)).xy());
            ends.next().zip(ends.next()).is_some_and(|ends| self.may_touch(ends.into()))
        };
        let ends_within = |side: usize| is_on_rim[side] && self.may_touch(sides[side].map(Vec3A::xy));
        crosses(self.reach) || crosses(-self.reach) || (0..3).any(ends_within)
    }

    /// False only if a segment is clearly beside the polygon.
    fn may_touch(&self, [from, to]: [Vec2; 2]) -> bool {
        let is_beyond = |(outwards, limit): (Vec2, f32)| outwards.dot(from).min(outwards.dot(to)) > limit;
        let is_beside = |outwards| is_beyond((outwards, beyond(&self.corners[..self.count], outwards, self.gap)));
        let across = (to - from).perp();
        !(self.walls[..self.count].iter().copied().any(is_beyond) || is_beside(across) || is_beside(-across))
    }
}

/// The product with a direction beyond which a point is clearly outside a polygon. The foot counts as one of its
/// corners, since rounding can put it beside a sliver.
#[inline]
fn beyond(polygon: &[Vec2], direction: Vec2, gap: f32) -> f32 {
    let farthest = polygon.iter().map(|corner| corner.dot(direction)).fold(0.0, |a, b| if a > b { a } else { b });
    farthest + gap * direction.abs().element_sum()
}

#[inline(always)]
fn along<S: Simd>(simd: S, [a, b, c]: [Vectors<S>; 3], axis: Vec3A) -> [f32x16<S>; 3] {
    let axis = Vectors::splat(simd, axis);
    [a.dot(axis), b.dot(axis), c.dot(axis)]
}

#[cfg(test)]
mod tests {
    use super::super::nearby::Nearby;
    use super::*;
    use crate::fixtures::{random_point, sphere};

    #[test]
    fn only_triangles_that_are_near_the_surface_everywhere_are_cleared() {
        let (mut random, mut counts) = (fastrand::Rng::with_seed(1), [0; 2]);
        for round in 0..40 {
            // A bumpy ball, which in every other round has holes.
            let mut ball = sphere(4);
            let bumped =
                |&vertex: &[f64; 3]| (10.0 * glam::DVec3::from(vertex) + random_point(&mut random, 0.15)).as_vec3a();
            let points = Vec::from_iter(ball.vertices.iter().map(bumped));
            ball.triangles.retain(|_| round % 2 == 0 || random.u8(..20) > 0);
            let surface = Nearby::new(&points, &ball.triangles, &vec![[1, 0]; ball.triangles.len()]);
            for _ in 0..50 {
                let (middle, reach) = (random_point(&mut random, 1.0), 0.1 + 0.3 * random.f32());
                let radius = 9.7 + 0.6 * random.f32();
                let corner = |()| (middle.normalize() + random_point(&mut random, 0.2)).normalize().as_vec3a() * radius;
                let triangle @ [a, b, c] = [(); 3].map(corner);
                let prism = Prism::new(&triangle, (b - a).cross(c - a).normalize(), reach).unwrap();
                let is_cleared = surface.spans(&prism, [1, 0], &mut vec![]);
                counts[usize::from(is_cleared)] += 1;
                for (u, v) in itertools::iproduct!(0..=12u8, 0..=12).filter(|(u, v)| is_cleared && u + v <= 12) {
                    let point = a + ((b - a) * f32::from(u) + (c - a) * f32::from(v)) / 12.0;
                    let direction = prism.axes[2].as_dvec3();
                    let ray = isomarch_core::geometry::triangle::Ray { origin: point.as_dvec3(), direction };
                    let hits = |triangle: &[u32; 3]| {
                        let (t, weights) = ray.intersect_plane(triangle.map(|at| points[at as usize].as_dvec3()));
                        t.abs() <= reach.into() && weights.min_element() >= -1e-9
                    };
                    assert!(ball.triangles.iter().any(hits), "round {round}");
                }
            }
        }
        assert!(counts[0] > 300 && counts[1] > 300, "{counts:?}");
    }
}
