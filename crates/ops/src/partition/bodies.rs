//! Clean-up of a label map: what is dropped goes to the neighbour with which it shares the most faces.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::Runs;
use crate::refine::CleanUp;
use isomarch_core::mesh::{BACKGROUND, UnionFind};

/// Voxels of one region that are connected, as they are in the mesh.
#[derive(Clone, Default)]
struct Body {
    region: u32,
    voxels: u64,
    touches_border: bool,
}

/// A run, with its number among all.
#[derive(Clone)]
struct Span {
    number: u32,
    xs: Range<u32>,
    region: u32,
}

impl Runs {
    /// The least volume is in voxels. A cavity is a part of the background that does not reach the border.
    pub fn clean_up(&mut self, clean_up: CleanUp) {
        if clean_up.largest.is_some() || clean_up.min_volume.is_some() {
            self.give_away(|bodies| {
                let mut by_size = Vec::from_iter(0..bodies.len());
                by_size.sort_by_key(|&index| (bodies[index].region, Reverse(bodies[index].voxels)));
                let mut is_dropped = vec![false; bodies.len()];
                let of_regions = by_size.chunk_by(|&a, &b| bodies[a].region == bodies[b].region);
                for (rank, &index) in of_regions.flat_map(|indices| indices.iter().enumerate()) {
                    let is_small = clean_up.min_volume.is_some_and(|least| (bodies[index].voxels as f64) < least);
                    is_dropped[index] = bodies[index].region != BACKGROUND
                        && (is_small || clean_up.largest.is_some_and(|count| rank >= count));
                }
                is_dropped
            });
        }
        if clean_up.fill_cavities {
            self.give_away(|bodies| {
                bodies.iter().map(|body| body.region == BACKGROUND && !body.touches_border).collect()
            });
        }
    }

    /// `choose` marks the bodies that are dropped.
    fn give_away(&mut self, choose: impl FnOnce(&[Body]) -> Vec<bool>) {
        let (body_of, bodies) = self.bodies();
        let is_dropped = choose(&bodies);
        let mut faces = BTreeMap::<usize, BTreeMap<usize, u64>>::new();
        self.for_each_contact(|spans, count| {
            let [a, b] = spans.map(|span| body_of[span.number as usize] as usize);
            for (own, other) in [(a, b), (b, a)].into_iter().filter(|&(own, _)| a != b && count > 0 && is_dropped[own])
            {
                *faces.entry(own).or_default().entry(other).or_default() += u64::from(count);
            }
        });

        // A body that has only dropped neighbours waits until one of them has been given away.
        let mut regions = Vec::from_iter(
            bodies.iter().zip(&is_dropped).map(|(body, &is_dropped)| (!is_dropped).then_some(body.region)),
        );
        let mut due = Vec::from_iter(faces.keys().copied());
        while !due.is_empty() {
            let heir = |&body: &usize| {
                let mut by_region = BTreeMap::<u32, u64>::new();
                let settled = faces[&body].iter().filter_map(|(&other, &count)| Some((regions[other]?, count)));
                settled.for_each(|(region, count)| *by_region.entry(region).or_default() += count);
                Some((body, by_region.into_iter().max_by_key(|&(_, count)| count)?.0))
            };
            let given = Vec::from_iter(due.iter().filter_map(heir));
            given.iter().for_each(|&(body, region)| regions[body] = Some(region));
            due = given
                .iter()
                .flat_map(|(body, _)| faces[body].keys().copied())
                .filter(|&body| regions[body].is_none())
                .collect();
            due.sort_unstable();
            due.dedup();
        }
        for (run, &body) in self.planes.iter_mut().flat_map(|plane| &mut plane.runs).zip(&body_of) {
            run.region = regions[body as usize].unwrap_or(BACKGROUND);
        }
    }

    /// The body of each run, and the bodies.
    fn bodies(&self) -> (Vec<u32>, Vec<Body>) {
        let mut sets = UnionFind::new(self.planes.iter().map(|plane| plane.runs.len()).sum());
        self.for_each_contact(|[a, b], _| {
            if a.region == b.region {
                sets.union(a.number, b.number);
            }
        });
        let (body_of, count) = sets.into_components();
        let (mut bodies, spans, [width, height, depth]) = (vec![Body::default(); count], self.spans(), self.dims);
        for (y, z) in self.rows() {
            for Span { number, xs, region } in spans(y, z) {
                let body = &mut bodies[body_of[number as usize] as usize];
                body.region = region;
                body.voxels += xs.len() as u64;
                body.touches_border |=
                    xs.start == 0 || xs.end as usize == width || y == 0 || z == 0 || y + 1 == height || z + 1 == depth;
            }
        }
        (body_of, bodies)
    }

    /// Gives the runs of the row at a y and a z.
    fn spans(&self) -> impl Fn(usize, usize) -> Vec<Span> {
        let firsts = self.planes.iter().scan(0, |next, plane| Some(std::mem::replace(next, *next + plane.runs.len())));
        let firsts = Vec::from_iter(firsts);
        move |y, z| {
            let (first, mut start) = ((firsts[z] + self.planes[z].rows[y]) as u32, 0);
            let runs = (first..).zip(self.row(y, z));
            runs.map(|(number, run)| Span {
                number,
                xs: std::mem::replace(&mut start, run.end)..run.end,
                region: run.region,
            })
            .collect()
        }
    }

    /// Visits each pair of runs that an edge of the cells' tetrahedra joins, with the number of faces that they share.
    fn for_each_contact(&self, mut visit: impl FnMut([&Span; 2], u32)) {
        let spans = self.spans();
        for (y, z) in self.rows() {
            let own = spans(y, z);
            own.windows(2).for_each(|pair| visit([&pair[0], &pair[1]], 1));
            for (back, down) in [(1, 0), (0, 1), (1, 1)].into_iter().filter(|&(back, down)| back <= y && down <= z) {
                let earlier = spans(y - back, z - down);
                for span in &own {
                    let first = earlier.partition_point(|other| other.xs.end < span.xs.start);
                    for other in earlier[first..].iter().take_while(|other| other.xs.start < span.xs.end) {
                        let overlap = span.xs.end.min(other.xs.end) - span.xs.start.max(other.xs.start);
                        visit([span, other], if back + down == 1 { overlap } else { 0 });
                    }
                }
            }
        }
    }
}
