//! Simplifies outlines within a tolerance, without ever making lines cross or swap sides.
//!
//! This is the Douglas–Peucker method, with the added rule that a shortcut must not meet another segment or
//! sweep over another point (Saalfeld, 1999). It works on arcs between junctions, so that bands which share a
//! border still do afterwards.

use std::collections::HashMap;

use glam::DVec2;
use rstar::primitives::{GeomWithData, Line};
use rstar::{AABB, RTree};

use super::Contour;
use crate::abort::checkpoint;
use crate::geometry::f32_spacing;
use crate::geometry::polygon::{Point, distance_to_segment, side_of};

/// A segment with the node indices of its ends. A node is a distinct point, shared by all paths through it.
type Segment = GeomWithData<Line<Point>, [usize; 2]>;

/// Simplifies contours that lie in one plane together, so that they stay consistent with each other.
/// With `as_f32`, that also holds once the points are rounded to the positions of a mesh.
pub fn simplify(contours: &mut [Contour], tolerance: f64, as_f32: bool) {
    let mut nodes = HashMap::new();
    let mut points = Vec::new();
    let key = |point: &Point| point.map(|coordinate| (coordinate + 0.0).to_bits());
    let mut paths: Vec<Vec<usize>> = Vec::new();
    for (path, is_ring) in contours.iter().flat_map(Contour::paths) {
        let node = |point: &Point| {
            *nodes.entry(key(point)).or_insert_with(|| {
                points.push(DVec2::from(*point));
                points.len() - 1
            })
        };
        paths.push(path.iter().chain(is_ring.then_some(&path[0])).map(node).collect());
    }

    let arcs = arcs(paths, points.len());
    let segments =
        arcs.iter().flat_map(|arc| arc.windows(2)).map(|ends| segment(&points, [ends[0], ends[1]])).collect();
    let mut simplifier = Simplifier {
        original: RTree::bulk_load(segments),
        shortcuts: RTree::new(),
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

    for contour in contours {
        let old = std::mem::take(&mut contour.points);
        for path in contour.polygons.iter_mut().flatten().chain(&mut contour.lines) {
            let start = contour.points.len();
            contour.points.extend(old[path.clone()].iter().filter(|point| !simplifier.is_dropped[nodes[&key(point)]]));
            *path = start..contour.points.len();
        }
    }
}

/// Cuts paths into arcs at their ends and wherever two paths diverge. An arc that paths share is returned once.
fn arcs(paths: Vec<Vec<usize>>, nodes: usize) -> Vec<Vec<usize>> {
    let (mut neighbours, mut is_junction) = (vec![None; nodes], vec![false; nodes]);
    for path in &paths {
        (is_junction[path[0]], is_junction[path[path.len() - 1]]) = (true, true);
        for &[before, node, after] in path.windows(3).filter_map(|three| three.first_chunk()) {
            let pair = [before.min(after), before.max(after)];
            is_junction[node] |= *neighbours[node].get_or_insert(pair) != pair;
        }
    }
    let mut arcs = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for path in &paths {
        let junctions: Vec<_> = (0..path.len()).filter(|&index| is_junction[path[index]]).collect();
        for arc in junctions.windows(2).map(|ends| &path[ends[0]..=ends[1]]) {
            if seen.insert([arc[0], arc[1]].min([arc[arc.len() - 1], arc[arc.len() - 2]])) {
                arcs.push(arc.to_vec());
            }
        }
    }
    arcs
}

fn segment(points: &[DVec2], ends: [usize; 2]) -> Segment {
    Segment::new(Line::new(points[ends[0]].into(), points[ends[1]].into()), ends)
}

struct Simplifier {
    points: Vec<DVec2>,
    /// A shortcut can pass so close to a point that rounding puts the point on its other side.
    rounded: Option<Vec<DVec2>>,
    /// The input segments. One with a dropped end no longer counts.
    original: RTree<Segment>,
    shortcuts: RTree<Segment>,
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
                let holds_rounded = |rounded: &Vec<DVec2>| {
                    let magnitude = self.points[first].abs().max(self.points[last].abs()).max_element() + deviation;
                    self.can_shortcut(rounded, chain, deviation + 4.0 * f32_spacing(magnitude))
                };
                if self.can_shortcut(&self.points, chain, deviation) && self.rounded.as_ref().is_none_or(holds_rounded)
                {
                    self.shortcuts.insert(segment(&self.points, [first, last]));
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

    /// Whether a chain can be replaced by the shortcut between its ends. `deviation` is its greatest distance
    /// from it.
    fn can_shortcut(&self, points: &[DVec2], chain: &[usize], deviation: f64) -> bool {
        let ends = [chain[0], chain[chain.len() - 1]];
        let shortcut @ [from, to] = ends.map(|node| points[node]);
        let search_box = AABB::from_corners((from.min(to) - deviation).into(), (from.max(to) + deviation).into());
        let others = self
            .original
            .locate_in_envelope_intersecting(&search_box)
            .chain(self.shortcuts.locate_in_envelope_intersecting(&search_box));
        others.map(|other| other.data).filter(|other| other.iter().all(|&node| !self.is_dropped[node])).all(|other| {
            let is_swept = |point| {
                lies_on(point, shortcut)
                    || (distance_to_segment(point, shortcut) <= deviation && Self::surrounds(points, chain, point))
            };
            // Where a band would pinch, `band` leaves two segments very close together, and they must stay together.
            let runs_alongside = |[end, next]: [usize; 2]| {
                let epsilon = 0.01 * points[end].distance(points[next]);
                other.contains(&end) && other.iter().any(|&node| points[node].distance(points[next]) < epsilon)
            };
            let mut free_ends = other.into_iter().filter(|node| !ends.contains(node)).peekable();
            free_ends.peek().is_some()
                && !runs_alongside([ends[0], chain[1]])
                && !runs_alongside([ends[1], chain[chain.len() - 2]])
                && !cross(shortcut, other.map(|node| points[node]))
                && !free_ends.any(|node| is_swept(points[node]))
        })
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

/// Whether two segments cross at a point that is an end of neither.
fn cross(a: [DVec2; 2], b: [DVec2; 2]) -> bool {
    let separates = |line, ends: [DVec2; 2]| {
        let [p, q] = ends.map(|end| side_of(line, end));
        p.min(q) < 0.0 && p.max(q) > 0.0
    };
    separates(a, b) && separates(b, a)
}
