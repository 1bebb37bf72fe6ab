//! Simplifies outlines within a tolerance, without ever making lines cross or swap sides.
//!
//! This is the Douglas–Peucker method, with the added rule that a shortcut must not sweep over another point (Saalfeld,
//! 1999). Then it crosses no segment either, since one that did would have an end between the chain and the shortcut.
//! It works on arcs between junctions, so that bands which share a border still do afterwards.

use foldhash::{HashMap, HashSet};
use glam::DVec2;

use super::Contour;
use super::corridor::{Corridor, PointIndex};
use crate::abort::checkpoint;
use crate::geometry::f32_spacing;
use crate::geometry::polygon::{Point, distance_to_segment, side_of};

/// Simplifies contours that lie in one plane together, so that they stay consistent with each other.
/// With `as_f32`, that also holds once the points are rounded to the positions of a mesh.
pub fn simplify(contours: &mut [Contour], tolerance: f64, as_f32: bool) {
    // A node is a distinct point, shared by all paths through it.
    let mut nodes = HashMap::default();
    nodes.reserve(contours.iter().map(|contour| contour.points.len()).sum());
    let mut points = Vec::new();
    let mut paths: Vec<Vec<usize>> = Vec::new();
    for (path, is_ring) in contours.iter().flat_map(Contour::paths) {
        let node = |point: &Point| {
            *nodes.entry(<(u64, u64)>::from(point.map(|coordinate| (coordinate + 0.0).to_bits()))).or_insert_with(
                || {
                    points.push(DVec2::from(*point));
                    points.len() - 1
                },
            )
        };
        paths.push(path.iter().chain(is_ring.then_some(&path[0])).map(node).collect());
    }
    drop(nodes);

    let is_junction = junctions(&paths, points.len());
    let (arcs, links) = arcs(&paths, &is_junction);
    let mut simplifier = Simplifier {
        index: PointIndex::new(&points),
        is_junction,
        links,
        is_dropped: vec![false; points.len()],
        rounded: as_f32
            .then(|| points.iter().map(|point| point.to_array().map(|at| f64::from(at as f32)).into()).collect()),
        points,
        tolerance,
    };
    for arc in &arcs {
        checkpoint();
        simplifier.simplify(arc);
    }

    let mut paths = paths.iter();
    for contour in contours {
        let old = std::mem::take(&mut contour.points);
        for (path, nodes) in contour.polygons.iter_mut().flatten().chain(&mut contour.lines).zip(&mut paths) {
            let start = contour.points.len();
            let kept = old[path.clone()].iter().zip(nodes).filter(|&(_, &node)| !simplifier.is_dropped[node]);
            contour.points.extend(kept.map(|(point, _)| point));
            *path = start..contour.points.len();
        }
    }
}

/// Marks the ends of the paths, and each node at which two of them diverge.
fn junctions(paths: &[Vec<usize>], nodes: usize) -> Vec<bool> {
    let (mut neighbours, mut is_junction) = (vec![None; nodes], vec![false; nodes]);
    for path in paths {
        (is_junction[path[0]], is_junction[path[path.len() - 1]]) = (true, true);
        for &[before, node, after] in path.array_windows() {
            let pair = link(before, after);
            is_junction[node] |= *neighbours[node].get_or_insert(pair) != pair;
        }
    }
    is_junction
}

/// The ends of a segment, in ascending order.
type Link = (usize, usize);

fn link(a: usize, b: usize) -> Link {
    (a.min(b), a.max(b))
}

/// Cuts paths into arcs at the junctions. An arc that paths share is returned once. Also gives the segments at junctions.
fn arcs<'a>(paths: &'a [Vec<usize>], is_junction: &[bool]) -> (Vec<&'a [usize]>, HashSet<Link>) {
    let (mut arcs, mut links) = (Vec::new(), HashSet::default());
    for path in paths {
        let junctions: Vec<_> = (0..path.len()).filter(|&index| is_junction[path[index]]).collect();
        for arc in junctions.windows(2).map(|ends| &path[ends[0]..=ends[1]]) {
            if links.insert(link(arc[0], arc[1])) {
                links.insert(link(arc[arc.len() - 1], arc[arc.len() - 2]));
                arcs.push(arc);
            }
        }
    }
    (arcs, links)
}

struct Simplifier {
    points: Vec<DVec2>,
    /// A shortcut can pass so close to a point that rounding puts the point on its other side.
    rounded: Option<Vec<DVec2>>,
    index: PointIndex,
    is_junction: Vec<bool>,
    /// The segments and the shortcuts that end at a junction. One with a dropped end no longer counts.
    links: HashSet<Link>,
    is_dropped: Vec<bool>,
    tolerance: f64,
}

impl Simplifier {
    fn simplify(&mut self, arc: &[usize]) {
        let mut chains = vec![arc];
        while let Some(chain) = chains.pop() {
            let &[first, ref inner @ .., last] = chain else { continue };
            let distance =
                |node: usize| distance_to_segment(self.points[node], [self.points[first], self.points[last]]);
            let farthest = inner.iter().map(|&node| distance(node)).zip(1..).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((deviation, farthest)) = farthest else { continue };
            if deviation <= self.tolerance && first != last {
                inner.iter().for_each(|&node| self.is_dropped[node] = true);
                if self.can_shortcut(chain, chain[farthest]) {
                    self.links.extend((self.is_junction[first] || self.is_junction[last]).then_some(link(first, last)));
                    continue;
                }
                inner.iter().for_each(|&node| self.is_dropped[node] = false);
            }
            // Splitting near an end, again and again, would take quadratic time on a long zigzag.
            let margin = if chain.len() > 1024 { chain.len() / 16 } else { 1 };
            let split = farthest.clamp(margin, chain.len() - 1 - margin);
            chains.extend([&chain[split..], &chain[..=split]]);
        }
    }

    /// Whether a chain can be replaced by the shortcut between its ends. `apex` is its node that is farthest from that.
    fn can_shortcut(&self, chain: &[usize], apex: usize) -> bool {
        let ends @ [first, last] = [chain[0], chain[chain.len() - 1]];
        let magnitude =
            [first, last, apex].map(|node| self.points[node].abs().max_element()).into_iter().fold(0.0, f64::max);
        let margin = if self.rounded.is_some() { 4.0 * f32_spacing(magnitude) } else { 1e-14 * magnitude };
        let corridor =
            Corridor::around(ends.map(|end| self.points[end]), chain.iter().map(|&node| self.points[node]), margin);
        let is_swept = |points: &Vec<DVec2>, node: usize| {
            lies_on(points[node], ends.map(|end| points[end])) || Self::surrounds(points, chain, points[node])
        };
        let is_in_the_way = |node: usize| {
            !self.is_dropped[node]
                && !ends.contains(&node)
                && [&self.points].into_iter().chain(&self.rounded).any(|points| is_swept(points, node))
        };
        !((self.is_junction[first] || self.is_junction[last]) && self.links.contains(&link(first, last)))
            && !self.has_twin(first, chain[1])
            && !self.has_twin(last, chain[chain.len() - 2])
            && !self.index.any(&corridor, self.points[apex], &is_in_the_way)
    }

    /// Where a band would pinch, `band` leaves two segments very close together, and they must stay together.
    fn has_twin(&self, end: usize, next: usize) -> bool {
        let (point, reach) = (self.points[next], 0.01 * self.points[end].distance(self.points[next]));
        let is_twin = |node: usize| {
            !self.is_dropped[node] && self.points[node].distance(point) < reach && self.links.contains(&link(end, node))
        };
        self.is_junction[end]
            && self.index.any(&Corridor::around([self.points[end], point], [point].into_iter(), reach), point, &is_twin)
    }

    /// Whether the loop formed by a chain and its shortcut winds around a point.
    fn surrounds(points: &[DVec2], chain: &[usize], point: DVec2) -> bool {
        let edges = chain.iter().zip(chain[1..].iter().chain(&chain[..1])).map(|(&a, &b)| [points[a], points[b]]);
        let crossing = |edge @ [a, b]: [DVec2; 2]| match (a.y <= point.y, b.y <= point.y) {
            (true, false) => i32::from(side_of(edge, point) > 0.0),
            (false, true) => -i32::from(side_of(edge, point) < 0.0),
            _ => 0,
        };
        edges.map(crossing).sum::<i32>() != 0
    }
}

fn lies_on(point: DVec2, segment @ [from, to]: [DVec2; 2]) -> bool {
    point == point.clamp(from.min(to), from.max(to)) && side_of(segment, point) == 0.0
}
