//! The triangles around an edge, whether it may collapse, and where the merged vertex goes.
//!
//! Each label at the edge has to stay a manifold. The background between labels need not: a gap may close.

use glam::{DMat3, DVec3, Vec3A};

use super::fans::{Corner, Fans, REMOVED};
use super::link::{Kept, Link};
use super::quadric::Quadric;

const CORNERS: usize = 32;
const LABELS: usize = 8;
/// Where labels meet, their volumes can seldom all be kept. Each then weighs so many times as much as the shape.
const VOLUME_WEIGHT: f32 = 100.0;

/// Points count from the edge's midpoint.
#[derive(Default)]
pub struct Star {
    /// Those that stay, first at the start of the edge and then at its end.
    kept: [Corner; CORNERS],
    count: usize,
    at_end: usize,
    /// Those on the edge, and then any that has come to coincide with another.
    pub removed: Vec<Corner>,
    /// One for each label, or just one if all the triangles have the same sides.
    links: [Link; LABELS],
    labels: usize,
    pub is_plain: bool,
    pub midpoint: Vec3A,
    /// From the start of the edge to its end.
    pub edge: Vec3A,
    places: Vec<u8>,
}

/// What a collapse has to keep of the labels that meet at it.
pub struct Neighbourhood<'a> {
    /// No interface may vanish, and the background is a label like any other.
    pub conform: bool,
    pub may_touch: &'a dyn Fn(u32, u32) -> bool,
}

impl Star {
    pub fn new(vertices: usize) -> Self {
        Self { places: vec![0; vertices], ..Self::default() }
    }

    /// Collects an edge's star, and returns whether its collapse keeps the topology of each label.
    #[inline]
    pub fn gather(&mut self, fans: &Fans, points: &[Vec3A], [a, b]: [u32; 2], rules: &Neighbourhood) -> bool {
        let [start, end] = [a, b].map(|vertex| points[vertex as usize]);
        (self.midpoint, self.edge) = (start.midpoint(end), end - start);
        self.removed.clear();
        let mut count = 0;
        for (own, other) in [(a, b), (b, a)] {
            self.at_end = count;
            for corner in fans.listed(own) {
                let Some(slot) = self.kept.get_mut(count) else { return false };
                let is_on_edge = (corner.across[0] == other) | (corner.across[1] == other);
                *slot = corner;
                count += usize::from(!is_on_edge & (corner.sides != REMOVED));
                if (own == a) & is_on_edge & (corner.sides != REMOVED) {
                    self.removed.push(corner);
                }
            }
        }
        self.count = count;
        let Some(&Corner { sides, .. }) = self.removed.first() else { return false };
        let has_sides = |corners: &[Corner]| corners.iter().fold(true, |all, corner| all & (corner.sides == sides));
        self.is_plain = has_sides(&self.kept[..count]) & has_sides(&self.removed);
        if self.is_plain {
            (self.links[0].label, self.links[0].corners, self.labels) = (sides[0], ((1u64 << count) - 1) as u32, 1);
            if self.removed.len() != 2 {
                return false;
            }
        } else if !self.find_labels(rules) {
            return false;
        }
        let kept = Kept { corners: &self.kept, at_end: self.at_end, midpoint: self.midpoint, edge: self.edge };
        self.links[..self.labels].iter_mut().all(|link| link.trace(&kept, points, &mut self.places))
            && (self.is_plain || self.join_twins(rules))
    }

    fn find_labels(&mut self, rules: &Neighbourhood) -> bool {
        self.labels = 0;
        for (place, corner) in self.kept[..self.count].iter().enumerate() {
            for label in corner.sides.into_iter().filter(|&label| label != 0 || rules.conform) {
                match self.links[..self.labels].iter().position(|link| link.label == label) {
                    Some(known) => self.links[known].corners |= 1 << place,
                    None if self.labels == LABELS => return false,
                    None => {
                        (self.links[self.labels].label, self.links[self.labels].corners) = (label, 1 << place);
                        self.labels += 1;
                    }
                }
            }
        }
        let (links, at_start) = (&self.links[..self.labels], ((1u64 << self.at_end) - 1) as u32);
        let ends = |link: &Link| [link.corners & at_start != 0, link.corners & !at_start != 0];
        let has_edge_if_both = |link: &Link| {
            let on_edge = self.removed.iter().filter(|corner| corner.sides.contains(&link.label)).count();
            on_edge == if ends(link) == [true; 2] { 2 } else { 0 }
        };
        let only_at = |at: [bool; 2]| links.iter().filter(move |link| ends(link) == at).map(|link| link.label);
        let lives_on = |&Corner { sides: [behind, ahead], .. }: &Corner| match rules.conform {
            true => self.kept().iter().any(|other| [[behind, ahead], [ahead, behind]].contains(&other.sides)),
            false => [behind, ahead].iter().all(|&label| label == 0 || links.iter().any(|link| link.label == label)),
        };
        links.iter().all(has_edge_if_both)
            && self.removed.iter().all(lives_on)
            && only_at([true, false]).all(|first| only_at([false, true]).all(|second| (rules.may_touch)(first, second)))
    }

    /// Two triangles that come to coincide become one between their labels, if there was only background between them.
    fn join_twins(&mut self, rules: &Neighbourhood) -> bool {
        for late in (self.at_end..self.count).rev() {
            let twin @ Corner { across: [next, last], .. } = self.kept[late];
            let is_twin = |other: &Corner| other.across == [last, next] || other.across == [next, last];
            let Some(early) = self.kept[..self.at_end].iter().position(is_twin) else { continue };
            let own = &mut self.kept[early];
            if rules.conform || own.across == twin.across || own.sides[1] != 0 || twin.sides[1] != 0 {
                return false;
            }
            own.sides[1] = twin.sides[0];
            self.removed.push(twin);
            self.kept.copy_within(late + 1..self.count, late);
            self.count -= 1;
            for Link { corners, .. } in &mut self.links[..self.labels] {
                let below = *corners & ((1 << late) - 1) | (*corners >> late & 1) << early;
                *corners = below | *corners >> 1 & !((1 << late) - 1);
            }
        }
        true
    }

    pub fn kept(&self) -> &[Corner] {
        &self.kept[..self.count]
    }

    pub fn links(&self) -> &[Link] {
        &self.links[..self.labels]
    }

    /// A bit for each kept corner that has this label. Any has the background.
    #[inline]
    pub fn corners_of(&self, label: u32) -> u32 {
        let all = ((1u64 << self.count) - 1) as u32;
        match self.is_plain || label == 0 {
            true => all,
            false => self.links().iter().find(|link| link.label == label).map_or(all, |link| link.corners),
        }
    }

    /// The point of least error among those that preserve the volume (Lindstrom and Turk, 1998).
    #[inline]
    pub fn best_point(&self, quadric: &Quadric) -> Vec3A {
        let ((optimum, inverse), Link { normal, volume, .. }) = (quadric.minimiser(), &self.links[0]);
        let direction = inverse * *normal;
        optimum + direction * ((volume - normal.dot(optimum)) / normal.dot(direction))
    }

    /// The same on some planes `normal · point = offset`, which come before the volumes, and for any number of labels.
    /// `owed` is what each is to gain, in the unit of `Link::volume`.
    pub fn best_point_on(
        &self,
        quadric: &Quadric,
        planes: impl Iterator<Item = (DVec3, f64)>,
        owed: impl Fn(&Link) -> f32,
    ) -> Vec3A {
        let (optimum, inverse) = quadric.minimiser();
        let (mut point, mut inverse) = (optimum.as_dvec3(), inverse.as_dmat3());
        // Projects onto the directions that are still free.
        let mut freedom = DMat3::IDENTITY;
        let outer = |a: DVec3| DMat3::from_cols(a * a.x, a * a.y, a * a.z);
        let give = if self.is_plain { 0.0 } else { f64::from(VOLUME_WEIGHT * quadric.weight()).recip() };
        let volumes =
            self.links().iter().map(|link| (link.normal.as_dvec3(), f64::from(link.volume + owed(link)), give));
        for (normal, offset, give) in planes.map(|(normal, offset)| (normal, offset, 0.0)).chain(volumes) {
            // A plane that is nearly parallel to the freedom that the earlier ones leave is passed over.
            let free_part = freedom * normal;
            if free_part.length_squared() > 1e-3 * normal.length_squared() {
                let direction = inverse * normal;
                let stiffness = (normal.dot(direction) + give * normal.length_squared()).recip();
                point += direction * ((offset - normal.dot(point)) * stiffness);
                inverse -= outer(direction) * stiffness;
                if give == 0.0 {
                    freedom -= outer(free_part.normalize());
                }
            }
        }
        point.as_vec3a()
    }
}
