//! The region between two levels.
//!
//! Both levels close on the same points at the border and around missing samples, so nesting their
//! rings would give polygons that touch themselves. Instead the upper level is reversed, segments
//! that both have cancel, and the rest is chained anew.

use std::collections::HashMap;

use super::Rings;
use crate::geometry::polygon::Point;

/// The rings of what is within `lower` and not within `upper`. `inwards` gives, for a point that both
/// levels may have, one that is a hair further inside.
pub fn band(lower: &Rings, upper: &Rings, inwards: impl Fn(Point) -> Option<Point>) -> Rings {
    let split = lower.points.len();
    let mut points = [&lower.points[..], &upper.points].concat();
    let (mut forward, mut backward) = (vec![0; points.len()], vec![0; points.len()]);
    for span in lower.spans.iter().cloned().chain(upper.spans.iter().map(|span| span.start + split..span.end + split)) {
        for from in span.clone() {
            let to = if from + 1 == span.end { span.start } else { from + 1 };
            (forward[from], backward[to]) = (to, from);
        }
    }
    let mut next: Vec<_> = forward[..split].iter().chain(&backward[split..]).copied().map(Some).collect();

    let key = |point: Point| point.map(f64::to_bits);
    let on_rim: HashMap<_, _> =
        (0..split).filter(|&low| inwards(points[low]).is_some()).map(|low| (key(points[low]), low)).collect();
    let mut moves = Vec::new();
    for high in split..points.len() {
        let Some(inner) = inwards(points[high]) else { continue };
        let Some(&low) = on_rim.get(&key(points[high])) else { continue };
        let shares = |neighbours: &[usize]| points[neighbours[low]] == points[neighbours[high]];
        match (shares(&backward), shares(&forward)) {
            (true, true) => (next[low], next[high]) = (None, None),
            (false, true) => (next[low], next[high]) = (Some(backward[high]), None),
            (true, false) => (next[low], next[high]) = (None, Some(forward[low])),
            // The levels only touch here, and the band would pinch.
            (false, false) => moves.push((high, inner)),
        }
    }
    moves.into_iter().for_each(|(high, inner)| points[high] = inner);

    let mut rings = Rings::default();
    for first in 0..points.len() {
        let start = rings.points.len();
        let mut at = first;
        while let Some(following) = next[at].take() {
            rings.points.push(points[at]);
            at = following;
        }
        rings.spans.extend(Some(start..rings.points.len()).filter(|span| !span.is_empty()));
    }
    rings
}
