//! Judges the collapse of one edge, and makes it.

use glam::{DVec3, Vec3A};

use super::Block;
use crate::refine::caps::CapSet;
use crate::refine::simplify::fans::{Corner, Undo};
use crate::refine::simplify::link::{Link, Slivers};
use crate::refine::simplify::quadric::Quadric;
use crate::refine::simplify::samples::{Before, SHARE};
use crate::refine::simplify::star::Neighbourhood;

/// In radians, about how narrow the wedge between two surfaces may become where labels meet.
const LEAST_WEDGE: f64 = 0.04;
/// What a label may gain or lose where it meets others, as a part of a cube whose face has the area of the label's link.
const VOLUME_BUDGET: f32 = 0.004;

pub enum Refusal {
    /// The collapse would spoil the triangles around it, as they are now.
    Shape,
    /// It would exceed the tolerance. That is too costly to find out again before an end moves.
    Distance,
}

/// What it takes to undo a collapse.
#[derive(Clone, Copy)]
pub struct Collapse {
    pub undo: Undo,
    /// The position and the caps of the edge's start before it.
    pub position: [f32; 3],
    pub caps: CapSet,
    /// `Block::latest` of the two ends before it.
    pub earlier: [u32; 2],
    pub removed: u32,
}

/// The volume budget of a link, in the unit of its `volume`.
fn budget(link: &Link) -> f32 {
    let area = 0.5 * link.normal.length();
    6.0 * VOLUME_BUDGET * area * area.sqrt()
}

impl Block<'_> {
    /// Returns how many triangles have gone, as the job counts them.
    pub(super) fn try_collapse(&mut self, ends: [u32; 2], slivers: Slivers) -> Result<u32, Refusal> {
        let may_touch = |a: u32, b: u32| self.neighbours.contains(&[a.min(b), a.max(b)]);
        let rules = Neighbourhood { conform: self.rules.conform, may_touch: &may_touch };
        if !self.star.gather(&self.fans, &self.points, ends, &rules) {
            return Err(Refusal::Shape);
        }
        let [a, b] = ends.map(|end| end as usize);
        let quadric = Quadric::of_edge(&self.quadrics[a], &self.quadrics[b], self.star.edge);
        let (position, caps) = self.merged_position(&quadric, self.caps[a] | self.caps[b]).ok_or(Refusal::Shape)?;
        let point = self.rules.gauge.point(position);
        let offset = point - self.star.midpoint;
        let gain = |link: &Link| link.normal.dot(offset) - link.volume;
        let keeps_volume = |link: &Link| {
            let earlier = self.gains[link.label as usize];
            link.label == 0 || (earlier + gain(link)).abs() <= earlier.abs().max(budget(link))
        };
        if !((self.star.is_plain || self.star.links().iter().all(keeps_volume))
            && self.star.links().iter().all(|link| link.accepts(offset, slivers))
            && self.blocking.is_in_core(position, self.index))
        {
            return Err(Refusal::Shape);
        }
        if let Some((samples, tolerance)) = &mut self.limit {
            let before =
                Before { fans: &self.fans, points: &self.points, quadrics: &self.quadrics, states: &self.states };
            let is_near = |link: &Link| link.label == 0 || tolerance.is_near(point, link.label, SHARE);
            if !samples.assign(&self.star, ends, point, &before)
                || (samples.is_strained && !self.star.links().iter().all(is_near))
            {
                return Err(Refusal::Distance);
            }
        }

        let undo = self.fans.collapse(ends, self.star.kept(), &self.star.removed);
        let old_position = std::mem::replace(&mut self.positions[a], position);
        self.is_junction[a] |= self.is_junction[b];
        if !self.are_in_order(ends[0], self.star.kept(), LEAST_WEDGE) {
            self.positions[a] = old_position;
            self.fans.restore(undo);
            return Err(Refusal::Shape);
        }
        if let Some((samples, _)) = &mut self.limit {
            samples.commit(&self.star);
        }
        for link in self.star.links().iter().filter(|link| !self.star.is_plain && link.label != 0) {
            self.gains[link.label as usize] += gain(link);
        }
        let on_edge = self.star.removed.iter().filter(|corner| corner.across.contains(&ends[1]));
        let removed = on_edge.map(|corner| self.rules.weight(corner.sides)).sum();
        let earlier = [self.latest[a], self.latest[b]];
        self.history.push(Collapse { undo, position: old_position, caps: self.caps[a], earlier, removed });
        let drift = |end: usize| self.states[end].drift + self.points[end].distance(point);
        self.states[a].drift = drift(a).max(drift(b));
        (self.points[a], self.caps[a], self.quadrics[a]) = (point, caps, quadric.about(offset));
        self.is_free[b] = false;
        let number = self.history.len() as u32;
        for vertex in [a, b] {
            (self.latest[vertex], self.states[vertex].is_sampled) = (number, true);
            self.mark_changed(vertex);
        }
        for corner in self.star.kept() {
            corner.across.iter().for_each(|&vertex| self.latest_nearby[vertex as usize] = number);
        }
        Ok(removed)
    }

    /// Whether the surfaces are in order at each edge of these corners of a vertex along which labels meet.
    #[inline]
    pub(super) fn are_in_order(&self, vertex: u32, corners: &[Corner], least_angle: f64) -> bool {
        let is_junction = |vertex: u32| self.is_junction[vertex as usize];
        let is_in_order = |edge| self.fans.is_in_order(edge, &self.positions, least_angle);
        let is_spoke_in_order = |end: u32, place: usize| {
            let has_end = |other: &&Corner| other.across.contains(&end);
            // Each is looked at once, at its third triangle.
            !is_junction(end) || corners[..place].iter().filter(has_end).count() != 2 || is_in_order([vertex, end])
        };
        corners.iter().enumerate().all(|(place, &Corner { across: across @ [next, last], .. })| {
            (!(is_junction(next) & is_junction(last)) || is_in_order(across))
                && (!is_junction(vertex) || (is_spoke_in_order(next, place) && is_spoke_in_order(last, place)))
        })
    }

    /// The planes of some caps, for points that count from `origin`.
    fn planes(&self, caps: CapSet, origin: Vec3A) -> impl Iterator<Item = (DVec3, f64)> {
        let planes = self.rules.caps.of(caps).map(|cap| self.rules.gauge.plane((cap.normal, cap.offset)));
        planes.map(move |(normal, offset)| (normal, offset - normal.dot(origin.as_dvec3())))
    }

    /// Where the star's merged vertex goes: onto these caps, and onto any that it would otherwise pass.
    fn merged_position(&self, quadric: &Quadric, mut caps: CapSet) -> Option<([f32; 3], CapSet)> {
        let owed = |link: &Link| match self.star.is_plain {
            true => 0.0,
            false => (-self.gains[link.label as usize]).clamp(-budget(link), budget(link)),
        };
        loop {
            let point = match caps {
                0 if self.star.is_plain => self.star.best_point(quadric),
                _ if caps.count_ones() > 3 || self.rules.caps.are_opposed(caps) => return None,
                _ => self.star.best_point_on(quadric, self.planes(caps, self.star.midpoint), owed),
            };
            let position =
                self.rules.gauge.to_position.transform_point3(self.star.midpoint.as_dvec3() + point.as_dvec3());
            let position = if caps == 0 { position } else { self.rules.caps.project(caps, position) }.as_vec3();
            match self.rules.caps.passed_by(position.into()) & !caps {
                0 => return position.is_finite().then_some((position.into(), caps)),
                passed => caps |= passed,
            }
        }
    }
}
