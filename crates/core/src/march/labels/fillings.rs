//! Fills the loops of all the labels in a cell, so that no two overlap and those that coincide share their triangles.
//!
//! Each label's own case does that in 95% of the ways to label a cell. In the rest, two labels cut one flat facet along
//! different diagonals, or cut each other. Other diagonals then mend it. Some always do, also once the vertices have
//! moved along their edges: each label can keep to the outside of the convex hull of all the rest.

use std::cmp::Reverse;

use glam::{DMat3, DVec3};
use itertools::Itertools;

use crate::geometry::triangle::{Triangle, intersect, normal, orientation, squared_distance};
use crate::march::cube::Orientation;
use crate::march::tables::rule::{fillings, midpoint};

/// A triangle by the edges of its cell.
type Facet = [u8; 3];

/// The triangles of a cell, each with the place among its labels of the one behind it and of any that it faces.
pub type Filling = Vec<(Facet, u8, Option<u8>)>;

/// How far a label may give way to another.
#[derive(Clone, Copy)]
pub struct Leeway {
    /// The edges of the largest cell.
    pub steps: DMat3,
    pub distance: f64,
}

/// The ways to fill a cell with these labels.
pub struct Choices {
    /// The best first. Unless the labels `overlap`, it is sound while the vertices are at the middles of their edges.
    pub all: Vec<Filling>,
    /// Each label's own triangles, if the best has another shape.
    pub unmended: Option<Filling>,
    /// With a leeway, how far the best is from those, at most.
    pub given_way: f64,
    /// No sound filling is within the leeway.
    pub overlap: bool,
}

impl Choices {
    /// `cases` are the corners of each label. `is_mirrored` tells whether the indices are, as seen in the output.
    pub fn new(cases: &[u8], axes: Orientation, is_mirrored: bool, leeway: Option<Leeway>) -> Self {
        let point = |edge: u8| midpoint(edge) * if is_mirrored { -1.0 } else { 1.0 };
        let of_case = |&case: &u8| {
            let unstored = (0..=255).find(|&other| axes.case(other) == case).unwrap_or(case);
            Vec::from_iter(fillings(unstored).iter().map(|facets| Vec::from_iter(axes.triangles(facets))))
        };
        let options = Vec::from_iter(cases.iter().map(of_case));
        let shape = |facets: &[Facet]| {
            let measures = |facet: &Facet| {
                let (normal, corner) = (normal(facet.map(point)), point(facet[0]) - DVec3::new(0.1, 0.3, 0.7));
                DVec3::new(normal.length(), normal.dot(corner), normal.dot(corner).powi(2) / normal.length())
            };
            facets.iter().map(measures).sum::<DVec3>()
        };
        let ranked = |labels: Vec<&Vec<Facet>>| {
            let is_reshaped = |[facets, own]: &[&Vec<Facet>; 2]| !shape(facets).abs_diff_eq(shape(own), 1e-9);
            let pairs = labels.iter().zip(&options).map(|(&facets, options)| [facets, &options[0]]);
            (Vec::from_iter(pairs.filter(is_reshaped).map(|pair| pair.map(Vec::clone))), shared(&labels))
        };
        let mut all = Vec::from_iter(options.iter().multi_cartesian_product().map(ranked));
        let own = all[0].1.clone();
        all.sort_by_key(|(reshaped, filling)| (reshaped.len(), filling.len()));
        let given_way = |reshaped: &[[Vec<Facet>; 2]]| {
            let apart = |pair| leeway.map_or(0.0, |leeway| distance_between(pair, leeway.steps));
            reshaped.iter().map(apart).fold(0.0, f64::max)
        };
        let sound = all.iter().enumerate().filter(|(_, (_, filling))| is_sound(filling, point));
        let best = sound
            .map(|(index, (reshaped, _))| (index, given_way(reshaped)))
            .find(|&(_, distance)| leeway.is_none_or(|leeway| distance <= leeway.distance));
        let (index, given_way) = best.unwrap_or_default();
        all[..=index].rotate_right(1);
        all[1..].sort_by_key(|(_, filling)| Reverse(filling.iter().filter(|(.., ahead)| ahead.is_some()).count()));
        Self {
            unmended: (!all[0].0.is_empty()).then_some(own),
            all: all.into_iter().map(|(_, filling)| filling).collect(),
            given_way,
            overlap: best.is_none(),
        }
    }

    /// Whether moving the vertices could make labels overlap. A label does not cut itself, or one that has all its triangles.
    pub fn may_fail(&self) -> bool {
        !self.all[0].iter().map(|&(_, behind, ahead)| (behind, ahead)).all_equal()
    }
}

/// A bound on the Hausdorff distance between two fillings of one label's loops, which is about 2% too high.
fn distance_between(pair: &[Vec<Facet>; 2], steps: DMat3) -> f64 {
    let placed = |facet: &Facet| facet.map(|edge| steps * midpoint(edge));
    let [first, second] = pair.each_ref().map(|facets| Vec::from_iter(facets.iter().map(placed)));
    let mut due = Vec::from_iter(first.iter().map(|&own| (own, &second, 0)));
    due.extend(second.iter().map(|&own| (own, &first, 0)));
    let (mut reached, mut bound, mut next) = (0.0, 0.0, 0);
    while let Some(&([a, b, c], others, depth)) = due.get(next) {
        next += 1;
        let nearest =
            |distance: &dyn Fn(Triangle) -> f64| others.iter().map(|&other| distance(other)).fold(f64::MAX, f64::min);
        reached = nearest(&|other| squared_distance(other, (a + b + c) / 3.0)).max(reached);
        // The distance to one triangle is convex, and so is greatest at a corner.
        let own =
            nearest(&|other| [a, b, c].map(|corner| squared_distance(other, corner)).into_iter().fold(0.0, f64::max));
        if own <= 1.04 * reached || depth == 7 {
            bound = own.max(bound);
        } else {
            let [p, q, r] = [a.midpoint(b), b.midpoint(c), c.midpoint(a)];
            due.extend([[a, p, r], [p, b, q], [r, q, c], [p, q, r]].map(|piece| (piece, others, depth + 1)));
        }
    }
    f64::sqrt(bound)
}

/// The triangles of some labels, each once.
fn shared(labels: &[&Vec<Facet>]) -> Filling {
    let mut filling = Filling::new();
    for (label, &facets) in (0..).zip(labels) {
        for &[a, b, c] in facets {
            match filling.iter_mut().find(|(other, ..)| [[a, c, b], [c, b, a], [b, a, c]].contains(other)) {
                Some((.., ahead)) => *ahead = Some(label),
                None => filling.push(([a, b, c], label, None)),
            }
        }
    }
    filling
}

/// Whether no labels overlap, exactly. They could without a crossing, where two cut one quad along different diagonals.
pub fn is_sound(filling: &Filling, point: impl Fn(u8) -> DVec3) -> bool {
    filling.iter().array_combinations().all(|[&(first, own, ahead), &(second, other, beyond)]| {
        if own == other || Some(own) == beyond || ahead == Some(other) || (ahead.is_some() && ahead == beyond) {
            return true;
        }
        let mut apart = second.into_iter().filter(|edge| !first.contains(edge));
        match (apart.next(), apart.next()) {
            (None, _) => false,
            (Some(apex), None) if ahead.is_none() && beyond.is_none() && are_opposed(first, second) => {
                orientation(first.map(&point), point(apex)) < 0
            }
            _ => !intersect(first.map(u32::from), second.map(u32::from), |edge| point(edge as u8)),
        }
    })
}

/// Whether two triangles run along a common side in opposite directions.
fn are_opposed([a, b, c]: Facet, [p, q, r]: Facet) -> bool {
    [[a, b], [b, c], [c, a]].iter().any(|side| [[q, p], [r, q], [p, r]].contains(side))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::AxisOrder;
    use crate::march::cube::EDGES;

    /// Each way to give the corners from this one on to labels.
    fn partitions(corner: u8, labels: Vec<u8>) -> Vec<Vec<u8>> {
        if corner == 8 {
            return vec![labels];
        }
        let with_corner = |label: usize| {
            let mut labels = labels.clone();
            labels.resize(labels.len().max(label + 1), 0);
            labels[label] |= 1 << corner;
            partitions(corner + 1, labels)
        };
        (0..=labels.len()).flat_map(with_corner).collect()
    }

    #[test]
    fn every_cell_can_be_filled_wherever_its_vertices_lie() {
        let axes = Orientation::new(AxisOrder { axes: [0, 1, 2], reversed: [false; 3] }, false);
        let (all, mut random) = (partitions(0, vec![]), fastrand::Rng::with_seed(1));
        assert_eq!(all.len(), 4140, "the eighth Bell number");
        let mut mended = 0;
        for cases in &all[1..] {
            let choices = Choices::new(cases, axes, false, None);
            mended += usize::from(choices.unmended.is_some());
            for _ in 0..4 {
                let points = EDGES.map(|ends| {
                    let [from, to] = ends.map(|end| DVec3::from([0, 1, 2].map(|axis| f64::from(end >> axis & 1))));
                    from.lerp(to, 0.01 + 0.98 * random.f64())
                });
                let is_filled = |filling| is_sound(filling, |edge| points[usize::from(edge)]);
                assert!(choices.all.iter().any(is_filled), "{cases:?}");
            }
        }
        assert_eq!(mended, 144);
    }
}
