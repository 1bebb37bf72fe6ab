//! Tells whether an edge may be collapsed, and where the merged vertex goes.

use std::f64::consts::TAU;

use glam::DVec3;
use rstar::AABB;

use super::stars::{Edge, Stars};
use isomarch_core::geometry::{Bounds, triangle};

/// A triangle may turn until the cosine of the angle is this.
const LEAST_COSINE: f64 = 0.3;
/// A triangle's height over its longest side may not fall below this. Flat faces that are merged within an error need slivers.
const LEAST_ASPECT: f64 = 0.08;
const LEAST_FLAT_ASPECT: f64 = 1e-3;

/// In radians, how narrow the wedge between two triangles may become.
const LEAST_WEDGE: f64 = 0.3;
/// No triangle can turn far enough to close a wedge whose cosine is below this.
const OPEN_COSINE: f64 = -0.95;

pub struct Collapse {
    pub from: usize,
    pub to: usize,
    pub position: [f32; 3],
    pub cost: f64,
    /// The sum of the moves that lead to the new triangles.
    pub error: f32,
    /// How many triangles go.
    pub removed: usize,
    /// The volume that each region gains.
    pub gains: Vec<(u32, f64)>,
}

/// The triangles at either end of an edge.
#[derive(Default)]
pub struct Around {
    all: Vec<u32>,
    on_edge: Vec<u32>,
    /// The neighbours of each end.
    rings: [Vec<usize>; 2],
}

impl Collapse {
    pub fn of(stars: &Stars, edge @ &Edge { from, to, cost, .. }: &Edge, around: &mut Around) -> Option<Self> {
        around.gather(stars, [from, to]);
        if !around.keeps_manifolds(stars, [from, to]) || !around.keeps_contacts(stars) {
            return None;
        }
        let (working, point) = (stars.working, around.place(stars, edge).as_vec3().as_dvec3());
        let (mut gains, mut error, mut furthest) = (Vec::<(u32, f64)>::with_capacity(3), 0.0f32, 0.0f64);
        for &index in &around.all {
            let old = stars.corners(index);
            let normal = triangle::normal(old);
            let height = normal.dot(point - old[0]);
            for (region, gain) in stars.sides(index).into_iter().zip([height / 6.0, -height / 6.0]) {
                match gains.iter_mut().find(|(known, _)| *known == region) {
                    Some((_, sum)) => *sum += gain,
                    None => gains.push((region, gain)),
                }
            }
            error = error.max(working.errors[index as usize]);
            furthest = furthest.max(height.abs() / normal.length());
            let new = stars
                .triangle(index)
                .map(|vertex| if vertex == from || vertex == to { point } else { stars.position(vertex) });
            let least_aspect = if working.limits.triangles == 0 { LEAST_FLAT_ASPECT } else { LEAST_ASPECT };
            if !around.on_edge.contains(&index) && !is_sound(old, new, least_aspect) {
                return None;
            }
        }
        let error = error + furthest as f32;
        let collapse =
            Self { from, to, position: point.as_vec3().into(), cost, error, removed: around.on_edge.len(), gains };
        (f64::from(error) <= working.limits.max_error
            && working.allows(&working.gains, &collapse)
            && (furthest == 0.0
                || !(around.closes_wedge(stars, [from, to], point) || around.sweeps_over_vertex(stars, point))))
        .then_some(collapse)
    }
}

fn is_sound(old: [DVec3; 3], new: [DVec3; 3], least_aspect: f64) -> bool {
    let [(before, old_aspect), (after, aspect)] = [old, new].map(|corners @ [a, b, c]| {
        let (normal, length) = triangle::normal(corners).normalize_and_length();
        (normal, length / a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)))
    });
    aspect >= least_aspect.min(old_aspect) && before.dot(after) > LEAST_COSINE
}

impl Around {
    fn gather(&mut self, stars: &Stars, ends @ [from, to]: [usize; 2]) {
        self.on_edge.clear();
        self.on_edge.extend(stars.at(from).iter().filter(|&&index| stars.triangle(index).contains(&to)));
        self.all.clear();
        self.all.extend(stars.at(from).iter().chain(stars.at(to).iter().filter(|index| !self.on_edge.contains(index))));
        for (ring, end) in self.rings.iter_mut().zip(ends) {
            ring.clear();
            ring.extend(stars.neighbours(end).filter(|vertex| !ends.contains(vertex)));
            ring.sort_unstable();
            ring.dedup();
        }
    }

    /// The link condition, for the whole mesh and for the surface of each region.
    fn keeps_manifolds(&self, stars: &Stars, [from, to]: [usize; 2]) -> bool {
        let has = |index: u32, vertex: usize| stars.triangle(index).contains(&vertex);
        let along = |a: usize, b: usize| stars.at(a).iter().copied().filter(move |&index| has(index, b));
        let is_common = |vertex: &usize| self.rings.iter().all(|ring| ring.binary_search(vertex).is_ok());
        let closes_triangle = |apex: usize| {
            let Some(&own) = self.on_edge.iter().find(|&&index| has(index, apex)) else { return false };
            // Any other region at both its sides would have the three edges without the triangle.
            let mut others =
                along(from, apex).flat_map(|index| stars.sides(index)).filter(|side| !stars.sides(own).contains(side));
            !others.any(|side| along(to, apex).any(|index| stars.sides(index).contains(&side)))
        };
        let has_twin = |&index: &u32| {
            let moved = stars.triangle(index).map(|vertex| if vertex == from { to } else { vertex });
            moved.iter().filter(|vertex| is_common(vertex)).count() == 2
                && stars.at(to).iter().any(|&other| moved.iter().all(|&vertex| has(other, vertex)))
        };
        stars.count_regions(self.on_edge.iter().copied()) == stars.regions_at(from)
            && self.rings[0].iter().copied().filter(is_common).all(closes_triangle)
            && !stars.at(from).iter().any(has_twin)
    }

    /// Whether each interface that loses a triangle has another here.
    fn keeps_contacts(&self, stars: &Stars) -> bool {
        let pair = |&index: &u32| {
            let [a, b] = stars.sides(index);
            [a.min(b), a.max(b)]
        };
        let staying = || self.all.iter().filter(|index| !self.on_edge.contains(index)).map(pair);
        self.on_edge.iter().map(pair).all(|lost| staying().any(|kept| kept == lost))
    }

    /// On the edge. Within an interface, the vertex is then lifted so that the volume stays the same.
    fn place(&self, stars: &Stars, &Edge { from, to, fraction, .. }: &Edge) -> DVec3 {
        let [start, end] = [from, to].map(|vertex| stars.position(vertex));
        let point = if fraction == 1.0 { end } else { start + (end - start) * fraction };
        if fraction == 0.0 || fraction == 1.0 || stars.regions_at(to) > 2 || stars.working.vertices[to].borders != 0 {
            return point;
        }
        let (mut gradient, mut gain) = (DVec3::ZERO, 0.0);
        for corners in self.all.iter().map(|&index| stars.corners(index)) {
            gradient += triangle::normal(corners);
            gain += triangle::normal(corners).dot(point - corners[0]);
        }
        let lift = gradient * (-gain / gradient.length_squared());
        if lift.length() < 0.5 * start.distance(end) { point + lift } else { point }
    }

    /// Whether a triangle turns too far towards another on its outer edge. A small body could so be turned inside out.
    fn closes_wedge(&self, stars: &Stars, ends: [usize; 2], point: DVec3) -> bool {
        self.all.iter().filter(|index| !self.on_edge.contains(index)).any(|&index| {
            let mut corners = stars.triangle(index);
            corners.sort_unstable_by_key(|vertex| !ends.contains(vertex));
            let [moved, a, b] = corners;
            let (origin, axis) = (stars.position(a), (stars.position(b) - stars.position(a)).normalize());
            let across = |point: DVec3| (point - origin).reject_from_normalized(axis).normalize();
            let old = across(stars.position(moved));
            let angle_to = |other: DVec3| axis.dot(old.cross(other)).atan2(old.dot(other));
            let others = stars.at(a).iter().filter(|&&other| other != index).map(|&other| stars.triangle(other));
            let apexes =
                others.filter(|other| other.contains(&b)).flatten().filter(|&vertex| vertex != a && vertex != b);
            apexes.map(|apex| across(stars.position(apex))).filter(|other| other.dot(old) > OPEN_COSINE).any(|other| {
                let turn = angle_to(across(point));
                let gap = (angle_to(other) * turn.signum()).rem_euclid(TAU);
                // The other may turn as far in the same pass.
                turn.abs() > (0.45 * gap).min(gap - LEAST_WEDGE).max(1e-6)
            })
        })
    }

    /// Whether a vertex lies between the old triangles and the new. A small part could so change sides and cross nothing.
    fn sweeps_over_vertex(&self, stars: &Stars, point: DVec3) -> bool {
        let bounds = Bounds::of(self.all.iter().flat_map(|&index| stars.corners(index)).chain([point]));
        let is_swept = |other: DVec3| {
            let is_within = |&index: &u32| {
                let [a, b, c] = stars.corners(index);
                let volumes = [[a, b, c], [point, b, a], [point, c, b], [point, a, c]]
                    .map(|face| triangle::normal(face).dot(other - face[0]));
                ![a, b, c].contains(&other)
                    && (volumes.iter().all(|&volume| volume > 0.0) || volumes.iter().all(|&volume| volume < 0.0))
            };
            other.cmpge(bounds.min).all() && other.cmple(bounds.max).all() && self.all.iter().any(is_within)
        };
        // A part that hangs on this one does so at a junction.
        let junctions = self.rings.iter().flatten().filter(|&&vertex| stars.regions_at(vertex) > 2);
        let attached = junctions.flat_map(|&vertex| stars.at(vertex)).filter(|index| !self.all.contains(index));
        let is_beyond = |vertex: &usize| self.rings.iter().all(|ring| ring.binary_search(vertex).is_err());
        let envelope = AABB::from_corners(bounds.min.to_array(), bounds.max.to_array());
        attached
            .flat_map(|&index| stars.triangle(index))
            .filter(is_beyond)
            .any(|vertex| is_swept(stars.position(vertex)))
            || stars.working.anchors.locate_in_envelope(&envelope).any(|&anchor| is_swept(anchor.into()))
    }
}
