//! Finds the pairs of triangles that meet, among as many as fit the cache.
//!
//! Quick tests in `f32`, with a margin for rounding, clear nearly all pairs. Exact predicates decide the rest.

use glam::{DVec3, Vec3A, Vec4};

use super::box_tree::{Aabb, BoxTree};
use super::pairs::{Crowded, Pair, for_pairs_apart};
use crate::abort::checkpoint;
use crate::geometry::triangle::{intersect, normal};
use crate::geometry::widen;
use crate::mesh::Csr;
use crate::number::mixed;

/// Far above the relative rounding error of the quick tests.
const MARGIN: f32 = 1e-5;
/// Far above the error of a product of up to four offsets, in units of the blur and of the other factors.
const BLUR_MARGIN: f32 = 200.0;
/// Products below this may have lost digits by underflow.
const TINY: f32 = 1e-30;

/// The pairs of triangles that have a point in common other than a shared vertex or edge, where one has a changed
/// vertex. A changed triangle without area is paired with itself. `may_meet` excuses a pair by a vertex of each.
pub fn intersections(
    positions: &[[f32; 3]],
    triangles: &[[u32; 3]],
    is_changed: &[bool],
    may_meet: &dyn Fn(u32, u32) -> bool,
) -> Vec<Pair> {
    let (points, position) = (Points::exact(positions), |vertex: u32| widen(positions[vertex as usize]));
    let has_changed =
        |triangle: [u32; 3]| triangle.iter().fold(false, |any, &vertex| any | is_changed[vertex as usize]);
    let mut triangles = triangles.to_vec();
    let changed = triangles.iter().copied().filter(|&triangle| has_changed(triangle));
    if 8 * changed.clone().count() < triangles.len() {
        let tree = BoxTree::new(&Vec::from_iter(changed.map(|triangle| Aabb::of(points.corners(triangle)))));
        triangles.retain(|&triangle| tree.touches(Aabb::of(points.corners(triangle))));
    }
    let mut found = Vec::new();
    let mut decide = |doubt| match doubt {
        Doubt::Apart([first, second]) if may_meet(first[0], second[0]) => {}
        Doubt::Apart(pair) | Doubt::Adjacent(pair) => {
            found.extend((pair.into_iter().any(has_changed) && meet(pair, position)).then_some(pair));
        }
        Doubt::Flat(own) => found.extend((has_changed(own) && !has_area(own, position)).then_some([own; 2])),
    };
    points.for_doubts(&triangles, usize::MAX, &mut decide).expect("there is no limit");
    found
}

fn has_area(triangle: [u32; 3], position: impl Fn(u32) -> DVec3) -> bool {
    normal(triangle.map(position)) != DVec3::ZERO
}

/// Whether two triangles have an area, and a point in common other than a shared vertex or edge.
pub(super) fn meet([first, second]: Pair, position: impl Fn(u32) -> DVec3 + Copy) -> bool {
    has_area(first, position) && has_area(second, position) && intersect(first, second, position)
}

/// Positions for the quick tests. A power of two has brought their extent near 64, so that products stay in range.
pub(super) struct Points {
    points: Vec<Vec3A>,
    /// How far rounding may have moved a coordinate.
    blur: f32,
}

impl Points {
    fn exact(positions: &[[f32; 3]]) -> Self {
        let points = positions.iter().map(|&position| Vec3A::from(position));
        let first = points.clone().next().unwrap_or_default();
        let extent = points.clone().fold(Vec3A::ZERO, |extent, point| extent.max((point - first).abs())).max_element();
        let scale = 2f32.powi((6.0 - extent.log2()).clamp(-100.0, 100.0) as i32);
        Self { points: points.map(|point| point * scale).collect(), blur: 0.0 }
    }

    /// Rounding keeps the order along each axis, so boxes that touched still do.
    pub fn rounded(positions: &[[f64; 3]]) -> Self {
        let narrow = Vec::from_iter(positions.iter().map(|position| position.map(|coordinate| coordinate as f32)));
        if narrow.iter().zip(positions).all(|(&narrow, &wide)| widen(narrow) == DVec3::from(wide)) {
            return Self::exact(&narrow);
        }
        let offsets = positions.iter().map(|&position| DVec3::from(position) - DVec3::from(positions[0]));
        let scale = 64.0 / offsets.clone().fold(DVec3::ZERO, |most, offset| most.max(offset.abs())).max_element();
        Self {
            points: offsets.map(|offset| (offset * scale.min(f64::MAX)).as_vec3a()).collect(),
            blur: 64.0 * f32::EPSILON,
        }
    }

    #[inline(always)]
    fn corners(&self, triangle: [u32; 3]) -> [Vec3A; 3] {
        triangle.map(|vertex| self.points[vertex as usize])
    }

    /// Hands over what the quick tests do not clear. See [`for_pairs_apart`] for `max_touching`.
    pub fn for_doubts(
        &self,
        triangles: &[[u32; 3]],
        max_touching: usize,
        visit: &mut dyn FnMut(Doubt),
    ) -> Result<(), Crowded> {
        let &Self { ref points, blur } = self;
        for_pairs_apart(points, triangles, max_touching, &mut |pairs| {
            checkpoint();
            for &pair in pairs {
                let [a, b] = pair.map(|triangle| self.corners(triangle));
                if !separates(a, b, blur) && !separates(b, a, blur) {
                    visit(Doubt::Apart(pair));
                }
            }
        })?;

        let is_doubtful = doubtful_fans(points, triangles, blur);
        let at_doubtful = |&triangle: &[u32; 3]| {
            triangle.into_iter().filter(|&vertex| is_doubtful[vertex as usize]).map(move |vertex| (vertex, triangle))
        };
        let at_doubtful = Vec::from_iter(triangles.iter().flat_map(at_doubtful));
        let fans = Csr::new(points.len(), at_doubtful.iter().copied());
        for (vertex, fan) in (0..points.len()).map(|vertex| (vertex as u32, fans.get(vertex))) {
            for (index, &first) in fan.iter().enumerate() {
                let pairs = fan[..index].iter().map(|&second| [first, second]);
                let doubtful = pairs.filter(|&pair| !part_at(vertex, pair, |vertex| points[vertex as usize], blur));
                doubtful.for_each(|pair| visit(Doubt::Adjacent(pair)));
            }
        }
        at_doubtful.iter().for_each(|&(_, triangle)| visit(Doubt::Flat(triangle)));
        Ok(())
    }
}

/// What the quick tests leave to exact ones.
pub(super) enum Doubt {
    /// Two triangles without a common vertex may meet.
    Apart(Pair),
    /// Two with a common vertex may have more in common than that, or than a side.
    Adjacent(Pair),
    /// A triangle may have no area.
    Flat([u32; 3]),
}

/// Whether the quick tests clear a pair. The points must be its positions times a power of two that makes its size moderate.
#[inline]
pub fn are_clearly_apart(pair: Pair, point: impl Fn(u32) -> Vec3A + Copy) -> bool {
    match pair[0].into_iter().find(|vertex| pair[1].contains(vertex)) {
        Some(shared) => part_at(shared, pair, point, 0.0),
        None => {
            let [a, b] = pair.map(|triangle| triangle.map(point));
            separates(a, b, 0.0) || separates(b, a, 0.0)
        }
    }
}

/// Whether the plane of the first triangle, or one upright on a side of it, clearly has the second wholly beyond it.
#[inline]
fn separates([a, b, c]: [Vec3A; 3], second: [Vec3A; 3], blur: f32) -> bool {
    let (b, c, [p, q, r]) = (b - a, c - a, second.map(|corner| corner - a));
    let normal = b.cross(c);
    let axes = [normal, b.cross(normal), (c - b).cross(normal), normal.cross(c)];
    let [x, y, z] = [0, 1, 2].map(|axis| Vec4::from(axes.map(|each| each[axis])));
    let extent = b.abs().max(c.abs()).max(p.abs()).max(q.abs()).max(r.abs()).max_element();
    let margin = (x.abs() + y.abs() + z.abs()) * (MARGIN * extent + BLUR_MARGIN * blur) + TINY;
    let [b, c, p, q, r] = [b, c, p, q, r].map(|point| x * point.x + y * point.y + z * point.z);
    let is_above = p.min(q).min(r).cmpgt(b.max(c).max(Vec4::ZERO) + margin);
    let is_below = p.max(q).max(r).cmplt(b.min(c).min(Vec4::ZERO) - margin);
    (is_above | is_below).any()
}

/// Whether two triangles at a vertex clearly have no more in common than that, or than a side.
#[inline]
fn part_at(vertex: u32, triangles: Pair, point: impl Fn(u32) -> Vec3A, blur: f32) -> bool {
    let across = |[a, b, c]: [u32; 3]| {
        if a == vertex {
            [b, c]
        } else if b == vertex {
            [c, a]
        } else {
            [a, b]
        }
    };
    let ([a, b], [c, d]) = (across(triangles[0]), across(triangles[1]));
    let [p, q, r, s] = [a, b, c, d].map(|other| point(other) - point(vertex));
    let extent = p.abs().max(q.abs()).max(r.abs()).max(s.abs()).max_element();
    // Far above the rounding error of a product of so many offsets.
    let margin = MARGIN * (extent + blur) + BLUR_MARGIN * blur;
    let [square, cube] = [1, 2].map(|others| margin * (extent + blur).powi(others) + TINY);
    let shared = [(a == c, p, q, s), (a == d, p, q, r), (b == c, q, p, s), (b == d, q, p, r)];
    if let Some(&(_, side, own, other)) = shared.iter().find(|(is_shared, ..)| *is_shared) {
        let normal = side.cross(own);
        return normal.dot(other).abs() > cube || normal.dot(side.cross(other)) < -cube * (extent + blur);
    }
    let is_beside = |normal: Vec3A, [first, second]: [Vec3A; 2]| {
        let heights = [normal.dot(first), normal.dot(second)];
        heights[0].min(heights[1]) > cube || heights[0].max(heights[1]) < -cube
    };
    let unit = |offset: Vec3A| offset / (offset.length() + TINY);
    is_beside(p.cross(q), [r, s]) || is_beside(r.cross(s), [p, q]) || {
        let between = (unit(unit(p) + unit(q)) - unit(unit(r) + unit(s))) * extent;
        between.dot(p).min(between.dot(q)) > square && between.dot(r).max(between.dot(s)) < -square
    }
}

/// Marks each vertex unless its triangles, seen along their mean normal, clearly face one way and go around it
/// just once. Only at a marked vertex can two triangles that share it cross.
fn doubtful_fans(points: &[Vec3A], triangles: &[[u32; 3]], blur: f32) -> Vec<bool> {
    #[derive(Clone, Copy, Default)]
    struct Fan {
        normal: Vec3A,
        /// A direction at right angles to the normal.
        across: Vec3A,
        /// The sum of a hash of each edge that leaves, less each that arrives. It is 0 if the fan is closed.
        imbalance: u64,
        /// How often the fan passes to the side that `across` points to. A triangle in doubt counts twice.
        turns: u32,
    }
    let mut fans = vec![Fan::default(); points.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
        let normal = (b - a).cross(c - a);
        let hashes = triangle.map(|vertex| mixed(vertex.into()));
        for (own, next, previous) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
            let fan = &mut fans[triangle[own] as usize];
            fan.normal += normal;
            fan.imbalance = fan.imbalance.wrapping_add(hashes[next].wrapping_sub(hashes[previous]));
        }
    }
    for fan in &mut fans {
        fan.normal = fan.normal.normalize_or(Vec3A::Z);
        fan.across = fan.normal.any_orthonormal_vector();
    }
    for triangle in triangles {
        let corners @ [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
        let normal = (b - a).cross(c - a);
        let (squares, lengths) = ((b - a) * (b - a) + (c - a) * (c - a), (b - a).abs() + (c - a).abs() + blur);
        let margin = (MARGIN * squares + BLUR_MARGIN * blur * lengths).element_sum() + TINY;
        for (own, next, previous) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
            let fan = &mut fans[triangle[own] as usize];
            let [from, to] = [next, previous].map(|other| fan.across.dot(corners[other] - corners[own]) >= 0.0);
            let is_clear = fan.normal.dot(normal) > margin;
            fan.turns += u32::from(!from & to) + 2 * u32::from(!is_clear);
        }
    }
    fans.iter().map(|fan| fan.turns != 1 || fan.imbalance != 0).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::mesh::fixtures::{random_point, sphere};

    #[test]
    fn the_quick_tests_miss_nothing_that_the_exact_ones_find() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut total = 0;
        for round in 0..200 {
            let mut surface = sphere(2);
            // Whole coordinates make many contacts exact.
            let scale = [1.0, 1e-12, 1e9][round % 3];
            for vertex in &mut surface.vertices {
                let moved = 9.0 * (glam::DVec3::from(*vertex) + random_point(&mut random, 0.002 * round as f64));
                *vertex = (if round % 2 == 0 { moved.round() } else { moved } * scale).into();
            }
            surface.round();
            let found = intersections(&surface.rounded_vertices(), &surface.triangles, &[true; 66], &|_, _| false);
            let crossing = BTreeSet::from_iter(found.into_iter().filter(|[a, b]| a != b).flatten());
            let meets = |own: &[u32; 3]| {
                surface.triangles.iter().any(|other| other != own && meet([*own, *other], |at| surface.vertex(at)))
            };
            assert_eq!(crossing, surface.triangles.iter().copied().filter(meets).collect(), "round {round}");
            total += crossing.len();
        }
        assert!(total > 500);
    }

    #[test]
    fn a_fan_that_winds_twice_crosses_itself() {
        let rim = |step: u32| [(1.25 * step as f32).cos(), (1.25 * step as f32).sin(), 0.01 * step as f32];
        let positions = Vec::from_iter((0..10).map(rim).chain([[0.0; 3]]));
        let triangles = Vec::from_iter((0..10).map(|step| [10, step, (step + 1) % 10]));
        assert!(!intersections(&positions, &triangles, &[true; 11], &|_, _| false).is_empty());
        assert!(intersections(&positions, &triangles, &[false; 11], &|_, _| false).is_empty());
    }
}
