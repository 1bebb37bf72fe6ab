//! Fills the loops of all the labels in a cell, so that no two overlap and those that coincide share their triangles.
//!
//! Each label's own case does that in 95% of the ways to label a cell. In the rest, two labels cut one flat facet along
//! different diagonals, or cut each other. Other diagonals then mend it. Some always do, also once the vertices have
//! moved along their edges: each label can keep to the outside of the convex hull of all the rest.

use std::cmp::Reverse;

use glam::DVec3;
use itertools::Itertools;

use crate::geometry::triangle::{intersect, normal, orientation};
use crate::march::cube::Orientation;
use crate::march::tables::rule::{fillings, midpoint};

/// A triangle by the edges of its cell.
type Facet = [u8; 3];

/// The triangles of a cell, each with the place among its labels of the one behind it and of any that it faces.
pub type Filling = Vec<(Facet, u8, Option<u8>)>;

/// The ways to fill a cell with these labels.
pub struct Choices {
    /// The best first. It is sound while the vertices are at the middles of their edges.
    pub all: Vec<Filling>,
    /// Each label's own triangles, if the best has another shape.
    pub unmended: Option<Filling>,
}

impl Choices {
    /// `cases` are the corners of each label. `is_mirrored` tells whether the indices are, as seen in the output.
    pub fn new(cases: &[u8], axes: Orientation, is_mirrored: bool) -> Self {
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
            let is_reshaped = |(facets, options): &(&&Vec<Facet>, &Vec<Vec<Facet>>)| {
                !shape(facets).abs_diff_eq(shape(&options[0]), 1e-9)
            };
            (labels.iter().zip(&options).filter(is_reshaped).count(), shared(&labels))
        };
        let mut all = Vec::from_iter(options.iter().multi_cartesian_product().map(ranked));
        let own = all[0].1.clone();
        all.sort_by_key(|(reshaped, filling)| (*reshaped, filling.len()));
        let best = all.iter().position(|(_, filling)| is_sound(filling, point)).expect("every cell can be filled");
        all[..=best].rotate_right(1);
        all[1..].sort_by_key(|(_, filling)| Reverse(filling.iter().filter(|(.., ahead)| ahead.is_some()).count()));
        Self { unmended: (all[0].0 > 0).then_some(own), all: all.into_iter().map(|(_, filling)| filling).collect() }
    }

    /// Whether moving the vertices could make labels overlap. A label does not cut itself, or one that has all its triangles.
    pub fn may_fail(&self) -> bool {
        !self.all[0].iter().map(|&(_, behind, ahead)| (behind, ahead)).all_equal()
    }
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
            let choices = Choices::new(cases, axes, false);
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
