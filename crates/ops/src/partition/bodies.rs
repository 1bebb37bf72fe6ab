//! The bodies of a label map, and its clean-up: what is dropped goes to the neighbour with which it shares the most faces.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::Runs;
use super::runs::{PlaneRuns, Run};
use crate::refine::CleanUp;
use isomarch_core::mesh::UnionFind;

/// Voxels of one label that are connected by their faces, or of the background also by their edges.
#[derive(Clone, Default)]
pub(super) struct Body {
    pub label: i64,
    pub voxels: u64,
    /// It reaches the first or the last column, row or plane.
    pub touches_border: bool,
}

/// Those of some planes.
pub(super) struct Bodies<'r> {
    pub planes: &'r [PlaneRuns],
    /// For each plane, the number among all of its first run.
    firsts: Vec<usize>,
    of_run: Vec<u32>,
    pub all: Vec<Body>,
}

impl<'r> Bodies<'r> {
    pub fn of(planes: &'r [PlaneRuns]) -> Self {
        let firsts = planes.iter().scan(0, |next, plane| Some(std::mem::replace(next, *next + plane.runs.len())));
        let mut bodies = Self { planes, firsts: firsts.collect(), of_run: vec![], all: vec![] };
        let mut sets = UnionFind::new(planes.iter().map(|plane| plane.runs.len()).sum());
        bodies.for_each_contact(|[a, b], is_same, _| _ = is_same && sets.union(a as u32, b as u32));
        let count;
        (bodies.of_run, count) = sets.into_components();
        bodies.all.resize(count, Body::default());
        for (z, (plane, &first)) in planes.iter().zip(&bodies.firsts).enumerate() {
            let (inner, width) = (plane.rows[1]..plane.rows[plane.rows.len() - 2], plane.runs[plane.rows[1] - 1].end);
            plane.for_each_run(|index, xs| {
                let body = &mut bodies.all[bodies.of_run[first + index] as usize];
                (body.label, body.voxels) = (plane.runs[index].label, body.voxels + xs.len() as u64);
                body.touches_border |=
                    xs.start == 0 || xs.end == width || !inner.contains(&index) || z == 0 || z + 1 == planes.len();
            });
        }
        bodies
    }

    /// The numbers among all of the runs of a row, and those runs.
    fn numbered(&self, y: usize, z: usize) -> (Range<usize>, &'r [Run]) {
        let PlaneRuns { rows, runs } = &self.planes[z];
        (self.firsts[z] + rows[y]..self.firsts[z] + rows[y + 1], &runs[rows[y]..rows[y + 1]])
    }

    /// The runs of a row, and the body of each.
    pub fn row(&self, y: usize, z: usize) -> (&'r [Run], &[u32]) {
        let (numbers, runs) = self.numbered(y, z);
        (runs, &self.of_run[numbers])
    }

    /// Visits pairs of runs that meet, with whether they have one label and how many faces they share. Runs of the
    /// background also meet at their edges.
    fn for_each_contact(&self, mut visit: impl FnMut([usize; 2], bool, u32)) {
        let height = self.planes.first().map_or(0, |plane| plane.rows.len() - 1);
        for (y, z) in (0..self.planes.len()).flat_map(|z| (0..height).map(move |y| (y, z))) {
            let (numbers, own) = self.numbered(y, z);
            numbers
                .clone()
                .zip(own.windows(2))
                .for_each(|(run, pair)| visit([run, run + 1], pair[0].label == pair[1].label, 1));
            let has_background = own.iter().any(|run| run.label == 0);
            for [back, down] in [[1, 0], [0, 1], [1, 1], [-1, 1]] {
                let (shares_faces, at) =
                    (back * down == 0, y.checked_add_signed(-back).zip(z.checked_sub(down as usize)));
                let Some((y, z)) = at.filter(|&(y, _)| y < height && (shares_faces || has_background)) else {
                    continue;
                };
                let ((others, other), [mut a, mut b], mut start) = (self.numbered(y, z), [0; 2], 0);
                while a < own.len() {
                    let end = own[a].end.min(other[b].end);
                    let is_background = |a: usize, b: usize| own[a].label == 0 && other[b].label == 0;
                    if shares_faces || is_background(a, b) {
                        let faces = if shares_faces { end - start } else { 0 };
                        visit([numbers.start + a, others.start + b], own[a].label == other[b].label, faces);
                    }
                    if shares_faces && own[a].end == other[b].end && a + 1 < own.len() {
                        let diagonals = [[a + 1, b], [a, b + 1]].into_iter().filter(|&[a, b]| is_background(a, b));
                        diagonals.for_each(|[a, b]| visit([numbers.start + a, others.start + b], true, 0));
                    }
                    (a, b, start) = (a + usize::from(own[a].end == end), b + usize::from(other[b].end == end), end);
                }
            }
        }
    }
}

impl Runs<'_> {
    /// The least volume is in voxels. A cavity is a part of the background that does not reach the border.
    pub fn clean_up(&mut self, clean_up: CleanUp) {
        if clean_up.largest.is_some() || clean_up.min_volume.is_some() {
            self.give_away(|bodies| {
                let mut by_size = Vec::from_iter(0..bodies.len());
                by_size.sort_by_key(|&index| (bodies[index].label, Reverse(bodies[index].voxels)));
                let mut is_dropped = vec![false; bodies.len()];
                let of_labels = by_size.chunk_by(|&a, &b| bodies[a].label == bodies[b].label);
                for (rank, &index) in of_labels.flat_map(|indices| indices.iter().enumerate()) {
                    let is_small = clean_up.min_volume.is_some_and(|least| (bodies[index].voxels as f64) < least);
                    is_dropped[index] =
                        bodies[index].label != 0 && (is_small || clean_up.largest.is_some_and(|count| rank >= count));
                }
                is_dropped
            });
        }
        if clean_up.fill_cavities {
            self.give_away(|bodies| bodies.iter().map(|body| body.label == 0 && !body.touches_border).collect());
        }
    }

    /// `choose` marks the bodies that are dropped.
    fn give_away(&mut self, choose: impl FnOnce(&[Body]) -> Vec<bool>) {
        let found = Bodies::of(&self.planes);
        let is_dropped = choose(&found.all);
        let mut faces = BTreeMap::<usize, BTreeMap<usize, u64>>::new();
        found.for_each_contact(|runs, _, count| {
            let [a, b] = runs.map(|run| found.of_run[run] as usize);
            for (own, other) in [(a, b), (b, a)].into_iter().filter(|&(own, _)| a != b && count > 0 && is_dropped[own])
            {
                *faces.entry(own).or_default().entry(other).or_default() += u64::from(count);
            }
        });

        let Bodies { of_run: body_of, all: bodies, .. } = found;
        // A body that has only dropped neighbours waits until one of them has been given away.
        let mut labels = Vec::from_iter(
            bodies.iter().zip(&is_dropped).map(|(body, &is_dropped)| (!is_dropped).then_some(body.label)),
        );
        let mut due = Vec::from_iter(faces.keys().copied());
        while !due.is_empty() {
            let heir = |&body: &usize| {
                let mut by_label = BTreeMap::<i64, u64>::new();
                let settled = faces[&body].iter().filter_map(|(&other, &count)| Some((labels[other]?, count)));
                settled.for_each(|(label, count)| *by_label.entry(label).or_default() += count);
                Some((body, by_label.into_iter().max_by_key(|&(_, count)| count)?.0))
            };
            let given = Vec::from_iter(due.iter().filter_map(heir));
            given.iter().for_each(|&(body, label)| labels[body] = Some(label));
            due = given
                .iter()
                .flat_map(|(body, _)| faces[body].keys().copied())
                .filter(|&body| labels[body].is_none())
                .collect();
            due.sort_unstable();
            due.dedup();
        }
        for (run, &body) in self.planes.iter_mut().flat_map(|plane| &mut plane.runs).zip(&body_of) {
            run.label = labels[body as usize].unwrap_or(0);
        }
    }
}
