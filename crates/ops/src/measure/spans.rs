//! Where the rows of a lattice run inside a surface.
//!
//! Each triangle is cut by the planes, and each cut by the rows. A point on the surface counts as just before it along
//! every axis, so no crossing is missed or met twice, and surfaces that share a face share no sample.

use std::ops::Range;

use glam::{DMat3, DVec2, DVec3, IVec3};
use rayon::prelude::*;

use super::subdivision::longest_edge;
use crate::distance::{Row, SignedDistance};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, euler_rotation};
use isomarch_core::grid::Placement;
use isomarch_core::hint::{SCALE, SPACING};
use isomarch_core::mesh::{Closure, TriangleMesh};
use isomarch_core::parallel;

/// The indices of a lattice that count, along each axis.
pub type Window = [Range<i32>; 3];

/// Of an edge, to the root of its surface's area. A square wire reaches it at 4 × 10⁸ times its width.
const MAX_SLENDERNESS: f64 = 1e4;
const REACH: i32 = 1 << 29;
pub const EVERYWHERE: Window = [-REACH..REACH, -REACH..REACH, -REACH..REACH];

pub fn window_of(dims: [usize; 3]) -> Window {
    dims.map(|side| 0..side as i32)
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    /// The index of its plane, and of its row in that.
    pub row: [i32; 2],
    /// In fractional indices.
    pub ends: [f64; 2],
}

impl Span {
    pub fn samples(&self) -> Range<i32> {
        floor(self.ends[0]) + 1..floor(self.ends[1]) + 1
    }

    pub fn length(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    pub fn indices(&self, x: f64) -> DVec3 {
        DVec3::new(x, self.row[1].into(), self.row[0].into())
    }
}

/// In storage order.
#[derive(Debug, Clone, Default)]
pub struct Spans(pub Vec<Span>);

/// Unlike `f64::floor`, this needs no call.
#[inline]
fn floor(value: f64) -> i32 {
    let truncated = value.clamp((-2 * REACH).into(), (2 * REACH).into()) as i32;
    truncated - i32::from(f64::from(truncated) > value)
}

/// The indices above the lesser of two, up to the greater, as far as they are in a range.
#[inline]
fn between(one: i32, other: i32, range: &Range<i32>) -> Range<i32> {
    (one.min(other) + 1).max(range.start)..(one.max(other) + 1).min(range.end)
}

struct Crossing {
    /// Sorts as its row does.
    row: i64,
    x: f64,
    /// Its change to the winding number.
    turn: i32,
}

impl Spans {
    /// Where the winding number is not zero. The inside of an open surface spans its holes.
    pub fn of(mesh: &TriangleMesh, lattice: &Placement, window: &Window) -> Self {
        if mesh.closure != Closure::Closed && !mesh.triangles.is_empty() {
            return Self::of_open(mesh, lattice, window);
        }
        Self::with_crossings(mesh, lattice, window).0
    }

    /// For a closed surface, with how often the rows cross it.
    pub(super) fn with_crossings(mesh: &TriangleMesh, lattice: &Placement, window: &Window) -> (Self, usize) {
        let mut crossings = crossings(mesh, lattice, window);
        crossings.par_sort_unstable_by(|a, b| a.row.cmp(&b.row).then(a.x.total_cmp(&b.x)).then(b.turn.cmp(&a.turn)));
        let (mut spans, mut winding, mut start) = (Vec::new(), 0, 0.0);
        let [first, last] = [window[0].start, window[0].end].map(|index| f64::from(index) - 0.5);
        for &Crossing { row, x, turn } in &crossings {
            let x = x.clamp(first, last);
            if winding == 0 {
                start = x;
            }
            winding += turn;
            if winding == 0 && x > start {
                spans.push(Span { row: [(row >> 32) as i32, row as i32 - 2 * REACH], ends: [start, x] });
            }
        }
        (Self(spans), crossings.len())
    }

    /// The columns must be even, and the window that of a grid.
    fn of_open(mesh: &TriangleMesh, lattice: &Placement, window: &Window) -> Self {
        let Bounds { min, max } = Bounds::of(mesh.bounds().corners().map(lattice.indices()));
        let [columns, rows, planes] = [0, 1, 2].map(|axis| between(floor(min[axis]), floor(max[axis]), &window[axis]));
        let distance = SignedDistance::new(mesh.clone());
        let of_row = |(z, y): (i32, i32)| {
            let (mut values, mut x, mut spans) = (vec![0.0; columns.len()], f64::from(columns.start), Vec::new());
            let start = lattice.position(DVec3::new(x, y.into(), z.into()));
            distance.fill_within(0.0, Row::new(start, lattice.affine.matrix3.x_axis), &mut values);
            for run in values.chunk_by(|a, b| (*a < 0.0) == (*b < 0.0)) {
                let ends = [x - 0.5, x + run.len() as f64 - 0.5];
                spans.extend((run[0] < 0.0).then_some(Span { row: [z, y], ends }));
                x += run.len() as f64;
            }
            spans
        };
        Self(parallel::map(itertools::iproduct!(planes, rows), of_row).concat())
    }

    /// The indices of the samples within it.
    pub fn samples(&self) -> impl Iterator<Item = IVec3> + Clone {
        self.0.iter().flat_map(|span| span.samples().map(|x| IVec3::new(x, span.row[1], span.row[0])))
    }

    pub fn sample_count(&self) -> usize {
        self.0.iter().map(|span| span.samples().len()).sum()
    }

    /// What lies within both.
    pub fn shared_with(&self, other: &Self) -> Self {
        let (mut shared, mut own, mut others) = (Vec::new(), &self.0[..], &other.0[..]);
        while let ([a, own_rest @ ..], [b, other_rest @ ..]) = (own, others) {
            let ends = [a.ends[0].max(b.ends[0]), a.ends[1].min(b.ends[1])];
            shared.extend((a.row == b.row && ends[0] < ends[1]).then_some(Span { ends, ..*a }));
            if (a.row, a.ends[1]) < (b.row, b.ends[1]) { own = own_rest } else { others = other_rest }
        }
        Self(shared)
    }
}

fn crossings(mesh: &TriangleMesh, lattice: &Placement, window: &Window) -> Vec<Crossing> {
    // Triangles are flat in these coordinates, though not in the indices of an uneven lattice.
    let (to_even, indices, [columns, rows]) = (lattice.affine.inverse(), lattice.indices(), &lattice.stops);
    let even = |vertex: u32| to_even.transform_point3(mesh.vertex(vertex));
    let planes = parallel::from_fn(mesh.vertices.len(), |vertex| match lattice.plane_origins {
        Some(_) => floor(indices(mesh.vertex(vertex as u32)).z),
        None => floor(even(vertex as u32).z),
    });
    let of_chunk = |triangles: &[[u32; 3]]| {
        let mut found = Vec::new();
        for triangle in triangles {
            let own @ [a, b, c] = triangle.map(|vertex| planes[vertex as usize]);
            for z in between(a.min(b).min(c), a.max(b).max(c), &window[2]) {
                let origin = match &lattice.plane_origins {
                    Some(_) => to_even.transform_point3(lattice.plane_origin(z as isize)),
                    None => DVec3::Z * f64::from(z),
                };
                // Both triangles at an edge must get the same point.
                let cut = |below: usize, above: usize| {
                    let (low, high) = (even(triangle[below]) - origin, even(triangle[above]) - origin);
                    low.truncate() + (high - low).truncate() * (low.z / (low.z - high.z)).clamp(0.0, 1.0)
                };
                let [mut from, mut to] = [DVec2::ZERO; 2];
                for (corner, next) in [(0, 1), (1, 2), (2, 0)] {
                    match (own[corner] >= z, own[next] >= z) {
                        (false, true) => from = cut(corner, next),
                        (true, false) => to = cut(next, corner),
                        _ => {}
                    }
                }
                let [first, last] = [from, to].map(|end| floor(rows.index(end.y)));
                found.extend(between(first, last, &window[1]).map(|y| Crossing {
                    row: i64::from(z) << 32 | i64::from(y + 2 * REACH),
                    x: columns.index(from.x + (to.x - from.x) * ((rows.at(y.into()) - from.y) / (to.y - from.y))),
                    turn: (last - first).signum(),
                }));
            }
        }
        found
    };
    parallel::map(mesh.triangles.chunks(1 << 14), of_chunk).into_iter().flatten().collect()
}

/// Refuses a needle. Rays are spaced by a surface's area, so countless planes of them would cut it.
pub fn check_not_too_slender(mesh: &TriangleMesh) -> Result<()> {
    let area = mesh.area();
    let longest = mesh.triangles.iter().map(|&triangle| longest_edge(mesh, triangle)).fold(0.0, f64::max);
    if area > 0.0 && longest > MAX_SLENDERNESS * area.sqrt() {
        bail!(
            OptionMismatch,
            "a surface with an edge of {longest:.1e} and an area of {area:.1e} is too slender to be measured; check {SCALE} and {SPACING}"
        );
    }
    Ok(())
}

/// A lattice with these steps along its rows and across them, turned so that it is in step with no face of a model.
pub fn oblique_lattice(origin: DVec3, along: f64, across: f64) -> Placement {
    let steps = euler_rotation(DVec3::new(31.7, 47.3, 20.9)) * DMat3::from_diagonal(DVec3::new(along, across, across));
    Placement::new(glam::DAffine3::from_mat3_translation(steps, origin), [0, 1, 2])
}

#[cfg(test)]
mod tests {
    use glam::DAffine3;

    use super::*;
    use crate::fixtures::{cube, joined, reversed};
    use isomarch_core::grid::Stops;

    #[test]
    fn faces_through_the_samples_leave_each_in_one_box() {
        let count = |mesh: &TriangleMesh| Spans::of(mesh, &Placement::default(), &EVERYWHERE).samples().count();
        assert_eq!(count(&cube(-3.0, 4.0)), 343);
        assert_eq!(count(&reversed(cube(-3.0, 4.0))), 343);
        assert_eq!(count(&joined(&[cube(0.0, 5.0), reversed(cube(1.0, 3.0))])), 125 - 8);
        assert_eq!(count(&joined(&[cube(0.0, 3.0), cube(2.0, 5.0)])), 27 + 27 - 1);
    }

    #[test]
    fn the_samples_of_any_lattice_are_those_within_a_box() {
        let stops = || Stops::through(&[0.0, 0.3, 1.5, 1.9, 2.2, 4.0, 4.4, 6.0]).unwrap();
        let turn = DAffine3::from_rotation_translation(glam::DQuat::from_rotation_y(0.4), DVec3::splat(-1.03));
        let uneven = Placement::rectilinear(DVec3::ZERO, [stops(), stops(), stops()], [0, 1, 2]).transformed(turn);
        let mut open = cube(0.0, 3.0);
        (open.closure, _) = (Closure::Open, open.triangles.pop());
        for (mesh, lattice) in [(cube(0.0, 3.0), uneven), (open, Placement::new(turn, [0, 1, 2]))] {
            let all = itertools::iproduct!(0..8, 0..8, 0..8).map(|(z, y, x)| IVec3::new(x, y, z));
            let inside = all.filter(|at| (lattice.position(at.as_dvec3()) - 1.5).abs().max_element() < 1.5);
            let found = Vec::from_iter(Spans::of(&mesh, &lattice, &window_of([8; 3])).samples());
            assert!(found.len() > 20);
            assert_eq!(found, Vec::from_iter(inside));
        }
    }
}
