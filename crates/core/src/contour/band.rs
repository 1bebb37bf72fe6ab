//! The region between two levels.
//!
//! At the grid's border and around missing samples, both levels' rings pass through the same points, so simply
//! nesting them would give polygons that touch themselves. Instead the upper level's rings are reversed, the
//! segments that both levels have cancel, and the rest are linked into new rings.

use std::collections::HashMap;

use super::Rings;
use crate::geometry::polygon::Point;

/// The rings of the region inside `lower` and outside `upper`. For a point that both levels may share,
/// `inwards` returns a point slightly further inside; for any other it returns `None`.
pub fn band(lower: &Rings, upper: &Rings, inwards: impl Fn(Point) -> Option<Point>) -> Rings {
    let upper_start = lower.points.len();
    let mut points = [&lower.points[..], &upper.points].concat();
    let (mut forward, mut backward) = (vec![0; points.len()], vec![0; points.len()]);
    for span in lower
        .spans
        .iter()
        .cloned()
        .chain(upper.spans.iter().map(|span| span.start + upper_start..span.end + upper_start))
    {
        for from in span.clone() {
            let to = if from + 1 == span.end { span.start } else { from + 1 };
            (forward[from], backward[to]) = (to, from);
        }
    }
    let mut next: Vec<_> = forward[..upper_start].iter().chain(&backward[upper_start..]).copied().map(Some).collect();

    let key = |point: Point| point.map(f64::to_bits);
    let lower_on_border: HashMap<_, _> =
        (0..upper_start).filter(|&low| inwards(points[low]).is_some()).map(|low| (key(points[low]), low)).collect();
    let mut nudges = Vec::new();
    for high in upper_start..points.len() {
        let Some(inner) = inwards(points[high]) else { continue };
        let Some(&low) = lower_on_border.get(&key(points[high])) else { continue };
        let has_same_neighbour = |neighbours: &[usize]| points[neighbours[low]] == points[neighbours[high]];
        match (has_same_neighbour(&backward), has_same_neighbour(&forward)) {
            (true, true) => (next[low], next[high]) = (None, None),
            (false, true) => (next[low], next[high]) = (Some(backward[high]), None),
            (true, false) => (next[low], next[high]) = (None, Some(forward[low])),
            // The levels touch at this point only. Nudge the upper one inwards, so that the band does not pinch.
            (false, false) => nudges.push((high, inner)),
        }
    }
    nudges.into_iter().for_each(|(high, inner)| points[high] = inner);

    let mut rings = Rings::default();
    for first in 0..points.len() {
        let start = rings.points.len();
        let mut current = first;
        while let Some(following) = next[current].take() {
            rings.points.push(points[current]);
            current = following;
        }
        rings.spans.extend(Some(start..rings.points.len()).filter(|span| !span.is_empty()));
    }
    rings
}
