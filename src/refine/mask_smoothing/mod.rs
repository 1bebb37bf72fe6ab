//! Smooths the surfaces of masks by sliding each vertex along its own edge of the grid.
//!
//! No sample changes side, so walls of one voxel survive, the topology stays, and two labels that share
//! a vertex go on sharing it. Each vertex moves towards its neighbours' mean curvature, which leaves
//! balls round, and each shell is steered to the volume of its voxels.

mod flow;
mod neighbours;

use foldhash::HashMap;
use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use self::flow::Flow;
use self::neighbours::Neighbours;
use crate::grid::Placement;
use crate::mesh::Surface;

/// The share of an edge that stays clear at each end, so that triangles keep some size.
const MARGIN: f64 = 0.03;

/// The grid on whose edges the vertices lie, halfway along.
pub struct MaskGrid {
    pub placement: Placement,
    /// The least share of an edge that keeps vertices apart in `f32`.
    pub clearance: f64,
}

/// Where in the grid a vertex is.
#[derive(Clone, Copy, PartialEq)]
enum Seat {
    /// Halfway along the edge that has this start and this axis.
    Edge([i32; 3], u8),
    /// Within a cell, where it keeps to the middle of its neighbours.
    Cell,
    /// On an open border or on a cap.
    Fixed,
}

pub fn smooth_masks(surfaces: &mut [&mut Surface], mask_grid: &MaskGrid, passes: usize) {
    match surfaces {
        [only] => smooth(only, mask_grid, passes, false),
        _ => {
            let mut all = Surface::default();
            surfaces.iter().for_each(|surface| all.append(surface));
            smooth(&mut all, mask_grid, passes, true);
            surfaces
                .iter_mut()
                .flat_map(|surface| &mut surface.points)
                .zip(all.points)
                .for_each(|(old, new)| *old = new);
        }
    }
}

fn smooth(surface: &mut Surface, mask_grid: &MaskGrid, passes: usize, has_twins: bool) {
    let (rings, to_indices) = (Neighbours::of(surface), mask_grid.placement.indices());
    let seat = |(place, &vertex): (usize, &u32)| {
        if rings.is_closed[place] { mask_grid.seat(to_indices(surface.point(vertex))) } else { Seat::Fixed }
    };
    let mut seats: Vec<_> = rings.vertices.par_iter().enumerate().map(seat).collect();
    let twins = if has_twins { pair_twins(&rings.vertices, surface, &mut seats) } else { vec![] };

    // The flow works in steps of the grid from its middle, where `f32` is enough.
    let (centre, unit) = (surface.bounds().middle(), mask_grid.placement.finest_step());
    let start = |(&vertex, &seat): (&u32, &Seat)| {
        let (middle, edge) = mask_grid.line(seat).unwrap_or((surface.point(vertex), DVec3::ZERO));
        (((middle - centre) / unit).as_vec3a(), (edge / unit).as_vec3a())
    };
    let (points, edges): (Vec<Vec3A>, Vec<Vec3A>) = rings.vertices.par_iter().zip(&seats).map(start).unzip();
    let mut flow = Flow::new(&rings, &seats, points, edges, twins, 0.5 - MARGIN.max(mask_grid.clearance) as f32);
    let steps = mask_grid.placement.affine.matrix3 / unit;
    flow.aim_at_voxels(&seats, steps.x_axis.cross(steps.y_axis));
    flow.run(passes);

    surface.points.par_chunks_mut(neighbours::BLOCK).enumerate().for_each(|(block, points)| {
        for place in (block * neighbours::BLOCK..).take(points.len()) {
            let point = &mut points[rings.vertices[place] as usize % neighbours::BLOCK];
            match mask_grid.line(seats[place]) {
                Some((middle, edge)) => *point = (middle + edge * f64::from(flow.share(place))).into(),
                None if seats[place] == Seat::Cell => *point = (flow.point(place).as_dvec3() * unit + centre).into(),
                None => {}
            }
        }
    });
}

impl MaskGrid {
    fn seat(&self, indices: DVec3) -> Seat {
        // How far rounding to `f32` may have moved a vertex, in half steps.
        let slack = 2.0 * self.clearance.clamp(1e-6, 0.2);
        let nearest = |halves: f64| (halves + 0.5f64.copysign(halves)) as i32;
        let halves = (2.0 * indices).to_array().map(nearest);
        let is_near = [0, 1, 2].map(|axis| (2.0 * indices[axis] - f64::from(halves[axis])).abs() < slack);
        let mut between = (0..3).filter(|&axis| !is_near[axis] || halves[axis] & 1 == 1);
        match (between.clone().count(), between.next()) {
            (1, Some(axis)) if is_near[axis] => Seat::Edge(halves.map(|half| half >> 1), axis as u8),
            (0 | 1, _) => Seat::Fixed,
            _ => Seat::Cell,
        }
    }

    /// An edge's middle, and the way from its start to its end.
    fn line(&self, seat: Seat) -> Option<(DVec3, DVec3)> {
        let Seat::Edge(start, axis) = seat else { return None };
        let start = DVec3::from(start.map(f64::from));
        let (from, to) =
            (self.placement.position(start), self.placement.position(start + DVec3::AXES[usize::from(axis)]));
        Some((from.midpoint(to), to - from))
    }
}

/// For each place, that of the same vertex in another label, or else itself.
fn pair_twins(vertices: &[u32], surface: &Surface, seats: &mut [Seat]) -> Vec<u32> {
    let mut first_at = HashMap::with_capacity_and_hasher(vertices.len(), Default::default());
    let mut twins = Vec::with_capacity(vertices.len());
    for (place, &vertex) in (0..).zip(vertices) {
        let twin = *first_at.entry(surface.point(vertex).as_vec3().to_array().map(f32::to_bits)).or_insert(place);
        twins.push(twin);
        twins[twin as usize] = place;
        // What stays for one label stays for both.
        if seats[place as usize] != seats[twin as usize] {
            (seats[place as usize], seats[twin as usize]) = (Seat::Fixed, Seat::Fixed);
        }
    }
    twins
}
