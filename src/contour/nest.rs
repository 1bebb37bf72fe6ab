//! Gives each hole to its polygon.
//!
//! Rings have a point wherever they meet a row of the grid. Just left of a hole's first such point
//! lies the polygon's interior, so the next point to the left is on the same polygon: on its outer
//! ring, or on an earlier hole. No ring is ever tested against another.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use glam::DVec2;
use rayon::prelude::*;

use super::{Contour, Rings};
use crate::geometry::polygon::{Point, area_and_moment};

/// A side of a grid has under 2^29 columns.
const RING_BITS: u32 = 35;
/// One ring can have most of the points, so threads share runs of them.
const RUN: usize = 1 << 14;

struct Hole {
    ring: usize,
    row: usize,
    x: f64,
    /// The column of the nearest point to the left so far, and in the low bits its ring.
    neighbour: AtomicU64,
}

/// Calls `visit` with the row and the x of each point where a ring crosses a row going up, or down.
/// Going down, it has the interior to the right of that point. `part` is the range of its points to look at.
fn for_each_crossing(ring: &[Point], part: Range<usize>, goes_up: bool, mut visit: impl FnMut(usize, f64)) {
    let mut found = [[0.0; 2]; 64];
    let mut before = ring[part.start.checked_sub(1).unwrap_or(ring.len() - 1)][1];
    for run in ring[part].chunks(found.len()) {
        // Which points qualify cannot be predicted, so they are picked without a branch.
        let mut count = 0;
        for &point @ [_, y] in run {
            found[count % 64] = point;
            count += usize::from((f64::from(y as i32) == y) & ((before < y) == goes_up));
            before = y;
        }
        found[..count].iter().for_each(|&[x, y]| visit(y as usize, x));
    }
}

impl Rings {
    pub fn nest(self) -> Contour {
        let Self { points, spans } = self;
        let as_hole = |(ring, span): (usize, &Range<usize>)| {
            let points = &points[span.clone()];
            let mut first = None;
            if area_and_moment(points, DVec2::ZERO).0 < 0.0 {
                for_each_crossing(points, 0..points.len(), true, |row, x| {
                    first = first.filter(|&least| least < (row, x)).or(Some((row, x)))
                });
            }
            let (row, x) = first?;
            Some(Hole { ring, row, x, neighbour: AtomicU64::new(ring as u64) })
        };
        let mut holes: Vec<Hole> = spans.par_iter().enumerate().filter_map(as_hole).collect();
        holes.par_sort_unstable_by(|a, b| a.row.cmp(&b.row).then(a.x.total_cmp(&b.x)));

        if let Some(last) = holes.last() {
            let starts: Vec<_> = (0..last.row + 2).map(|row| holes.partition_point(|hole| hole.row < row)).collect();
            let runs = |(ring, span): (usize, &Range<usize>)| {
                let count = span.len();
                (0..count).step_by(RUN).map(move |start| (ring, start..count.min(start + RUN)))
            };
            Vec::from_iter(spans.iter().enumerate().flat_map(runs)).into_par_iter().for_each(|(ring, part)| {
                for_each_crossing(&points[spans[ring].clone()], part, false, |row, x| {
                    let Some(&[start, end]) = starts.get(row..row + 2) else { return };
                    let in_row = &holes[start..end];
                    if let Some(hole) = in_row.get(in_row.partition_point(|hole| hole.x <= x)) {
                        // Points lie past −1, and no two that go down lie on one edge.
                        hole.neighbour.fetch_max(((x + 2.0) as u64) << RING_BITS | ring as u64, Relaxed);
                    }
                });
            });
        }

        let mut polygon_of = vec![Some(0); spans.len()];
        holes.iter().for_each(|hole| polygon_of[hole.ring] = None);
        let mut polygons = Vec::with_capacity(spans.len() - holes.len());
        for (polygon, span) in polygon_of.iter_mut().zip(&spans).filter(|(polygon, _)| polygon.is_some()) {
            *polygon = Some(polygons.len());
            polygons.push(vec![span.clone()]);
        }
        for hole in holes {
            let neighbour = (hole.neighbour.into_inner() % (1 << RING_BITS)) as usize;
            let polygon = polygon_of[neighbour].expect("an outer ring or an earlier hole lies left of a hole");
            polygon_of[hole.ring] = Some(polygon);
            polygons[polygon].push(spans[hole.ring].clone());
        }
        Contour { points, polygons, lines: vec![] }
    }
}
