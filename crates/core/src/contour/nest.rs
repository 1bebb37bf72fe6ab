//! Assigns each hole to its polygon.
//!
//! A ring has a point wherever it crosses a row of the grid. The polygon's interior lies just left of a hole's
//! first crossing, so the next crossing to the left belongs to the same polygon: to its outer ring, or to an
//! earlier hole. No ring is ever tested against another.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use glam::DVec2;
use rayon::prelude::*;

use super::{Contour, Rings};
use crate::geometry::polygon::{Point, area_and_moment};
use crate::parallel;

/// The bits of `Hole::neighbour` that hold a ring index. The other 29 are enough for any column of a grid.
const RING_BITS: u32 = 35;
/// One ring can have most of the points, so rings are divided among threads in chunks of this many points.
const CHUNK: usize = 1 << 14;

/// Adding and subtracting this rounds to a whole number, which is quicker than a cast.
const ROUNDER: f64 = (3u64 << 51) as f64;

struct Hole {
    ring: usize,
    /// The row of the hole's first upward crossing.
    row: usize,
    /// The x of that crossing.
    x: f64,
    /// The nearest crossing to the left found so far: its column in the high bits, and its ring in the low bits.
    neighbour: AtomicU64,
}

/// Calls `visit` with the row and the x of each point in `ring[part]` at which the ring crosses a row upwards
/// (`goes_up`) or downwards. At a downward crossing, the interior is to the right.
fn for_each_crossing(ring: &[Point], part: Range<usize>, goes_up: bool, mut visit: impl FnMut(usize, f64)) {
    let mut found = [[0.0; 2]; 64];
    let mut previous_y = ring[part.start.checked_sub(1).unwrap_or(ring.len() - 1)][1];
    for chunk in ring[part].chunks(found.len()) {
        // A branch here would be unpredictable, so the crossings are collected without one.
        let mut count = 0;
        for &point @ [_, y] in chunk {
            found[count % 64] = point;
            count += usize::from((y + ROUNDER - ROUNDER == y) & ((previous_y < y) == goes_up));
            previous_y = y;
        }
        found[..count].iter().for_each(|&[x, y]| visit(y as u32 as usize, x));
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
                    first = first.filter(|&earliest| earliest < (row, x)).or(Some((row, x)))
                });
            }
            let (row, x) = first?;
            Some(Hole { ring, row, x, neighbour: AtomicU64::new(ring as u64) })
        };
        let mut holes: Vec<Hole> = parallel::map(spans.iter().enumerate(), as_hole).into_iter().flatten().collect();
        holes.par_sort_unstable_by(|a, b| a.row.cmp(&b.row).then(a.x.total_cmp(&b.x)));

        if let Some(last) = holes.last() {
            let row_starts: Vec<_> =
                (0..last.row + 2).map(|row| holes.partition_point(|hole| hole.row < row)).collect();
            let chunks = |(ring, span): (usize, &Range<usize>)| {
                let count = span.len();
                (0..count).step_by(CHUNK).map(move |start| (ring, start..count.min(start + CHUNK)))
            };
            parallel::for_each(spans.iter().enumerate().flat_map(chunks), |(ring, part)| {
                for_each_crossing(&points[spans[ring].clone()], part, false, |row, x| {
                    let Some(&[start, end]) = row_starts.get(row..row + 2) else { return };
                    let in_row = &holes[start..end];
                    if let Some(hole) = in_row.get(in_row.partition_point(|hole| hole.x <= x)) {
                        // x is above −1, so the column is positive. It identifies the crossing, because no two
                        // downward crossings lie on one grid edge.
                        let own = u64::from((x + 2.0) as u32) << RING_BITS | ring as u64;
                        if own > hole.neighbour.load(Relaxed) {
                            hole.neighbour.fetch_max(own, Relaxed);
                        }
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
