//! Gives each hole to its polygon.
//!
//! Rings have a point wherever they meet a row of the grid. Just left of a hole's first such point
//! lies the polygon's interior, so the next point to the left is on the same polygon: on its outer
//! ring, or on an earlier hole. No ring is ever tested against another.

use glam::DVec2;
use rayon::prelude::*;

use super::{Contour, Rings};
use crate::geometry::polygon::{Point, area_and_moment};

struct Hole {
    ring: usize,
    row: usize,
    x: f64,
    /// The nearest point to the left so far, and its ring.
    neighbour: (f64, usize),
}

/// Calls `visit` with the row and the x of each point where a ring crosses a row going up, or down.
/// Going down, it has the interior to the right of that point.
fn for_each_crossing(ring: &[Point], goes_up: bool, mut visit: impl FnMut(usize, f64)) {
    let (mut found, mut before) = ([[0.0; 2]; 256], ring[ring.len() - 1][1]);
    for run in ring.chunks(found.len()) {
        // Which points qualify cannot be predicted, so they are picked without a branch.
        let mut count = 0;
        for &point @ [_, y] in run {
            found[count % 256] = point;
            count += usize::from((f64::from(y as i32) == y) & ((before < y) == goes_up));
            before = y;
        }
        found[..count].iter().for_each(|&[x, y]| visit(y as usize, x));
    }
}

impl Rings {
    pub fn nest(self) -> Contour {
        let Self { points, spans } = self;
        let as_hole = |(ring, span): (usize, &std::ops::Range<usize>)| {
            let points = &points[span.clone()];
            let mut first = None;
            if area_and_moment(points, DVec2::ZERO).0 < 0.0 {
                for_each_crossing(points, true, |row, x| {
                    first = first.filter(|&least| least < (row, x)).or(Some((row, x)))
                });
            }
            let (row, x) = first?;
            Some(Hole { ring, row, x, neighbour: (f64::NEG_INFINITY, ring) })
        };
        let mut holes: Vec<Hole> = spans.par_iter().enumerate().filter_map(as_hole).collect();
        holes.sort_by(|a, b| a.row.cmp(&b.row).then(a.x.total_cmp(&b.x)));

        if let Some(last) = holes.last() {
            let starts: Vec<_> = (0..last.row + 2).map(|row| holes.partition_point(|hole| hole.row < row)).collect();
            for (ring, span) in spans.iter().enumerate() {
                for_each_crossing(&points[span.clone()], false, |row, x| {
                    let Some(&[start, end]) = starts.get(row..row + 2) else { return };
                    let in_row = &mut holes[start..end];
                    let next = in_row.partition_point(|hole| hole.x <= x);
                    if let Some(hole) = in_row.get_mut(next).filter(|hole| x > hole.neighbour.0) {
                        hole.neighbour = (x, ring);
                    }
                });
            }
        }

        let mut polygon_of = vec![Some(0); spans.len()];
        holes.iter().for_each(|hole| polygon_of[hole.ring] = None);
        let mut polygons = Vec::with_capacity(spans.len() - holes.len());
        for (polygon, span) in polygon_of.iter_mut().zip(&spans).filter(|(polygon, _)| polygon.is_some()) {
            *polygon = Some(polygons.len());
            polygons.push(vec![span.clone()]);
        }
        for hole in holes {
            let polygon = polygon_of[hole.neighbour.1].expect("an outer ring or an earlier hole lies left of a hole");
            polygon_of[hole.ring] = Some(polygon);
            polygons[polygon].push(spans[hole.ring].clone());
        }
        Contour { points, polygons, lines: vec![] }
    }
}
