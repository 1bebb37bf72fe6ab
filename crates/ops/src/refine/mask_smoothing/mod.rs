//! Smooths the surfaces of masks by sliding each vertex along its own grid edge.
//!
//! No sample changes side, so walls one voxel thick survive, and the topology is kept. Each vertex moves to bring its curvature towards the mean of its neighbours'
//! curvatures, which leaves spheres round. Each shell is also steered towards the volume of its voxels.

mod flow;

use glam::{DAffine3, DVec3, Vec3A};
use rayon::prelude::*;

use self::flow::Flow;
use super::neighbours::{BLOCK, Neighbours};
use isomarch_core::error::Result;
use isomarch_core::grid::Placement;
use isomarch_core::march::Border;
use isomarch_core::mesh::{TriangleMesh, VertexSite};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

/// The fraction of an edge that stays clear at each end, so that triangles keep some size.
const MARGIN: f64 = 0.03;

/// The grid of a mask. The vertices of its surface start halfway along the edges.
pub struct MaskGrid {
    pub placement: Placement,
    pub dims: [usize; 3],
    pub border: Border,
    /// The smallest fraction of an edge that keeps vertices apart in `f32`.
    pub clearance: f64,
}

/// How a vertex may move.
#[derive(Clone, Copy, PartialEq)]
enum Constraint {
    /// It slides along the grid edge with this start sample and this axis.
    Edge([i32; 3], u8),
    /// It lies within a cell, and follows the mean of its neighbours.
    Cell,
    /// It does not move, because it is on an open boundary or on a cap at the samples.
    Fixed,
}

/// `placing` has moved the surface from the grid. It must have its `sites`, which this consumes. Positions come out rounded
/// to `f32`.
pub fn smooth_mask(
    surface: &mut TriangleMesh,
    grid: &MaskGrid,
    placing: DAffine3,
    passes: usize,
    progress: Progress,
) -> Result<()> {
    let sites = std::mem::take(&mut surface.sites);
    surface.transform(placing.inverse());
    let neighbours = Neighbours::of(surface);
    let constraint = |(&vertex, &is_closed): (&u32, &bool)| {
        if is_closed { grid.constraint(sites[vertex as usize]) } else { Constraint::Fixed }
    };
    let constraints: Vec<_> = neighbours.vertices.par_iter().zip(&neighbours.is_closed).map(constraint).collect();
    drop(sites);

    // The flow works in grid steps from the centre of the surface, so that `f32` is precise enough.
    let centre = surface.bounds().middle();
    let unit = grid.placement.finest_step();
    let start = |(&vertex, &constraint): (&u32, &Constraint)| {
        let (midpoint, edge) = grid.edge(constraint).unwrap_or((surface.vertex(vertex), DVec3::ZERO));
        (((midpoint - centre) / unit).as_vec3a(), (edge / unit).as_vec3a())
    };
    let (points, edges): (Vec<Vec3A>, Vec<Vec3A>) = neighbours.vertices.par_iter().zip(&constraints).map(start).unzip();
    let mut flow = Flow::new(&neighbours, &constraints, points, edges, 0.5 - MARGIN.max(grid.clearance) as f32);
    let steps = grid.placement.affine.matrix3 / unit;
    flow.target_voxel_volumes(&constraints, steps.x_axis.cross(steps.y_axis));
    for (slot, &constraint) in constraints.iter().enumerate() {
        if matches!(constraint, Constraint::Edge(start, axis) if grid.leads_to_padding(start, axis)) {
            flow.hold(slot);
        }
    }
    flow.run(passes, progress)?;

    parallel::for_each(surface.vertices.chunks_mut(BLOCK).enumerate(), |(block, vertices)| {
        for slot in (block * BLOCK..).take(vertices.len()) {
            let vertex = &mut vertices[neighbours.vertices[slot] as usize % BLOCK];
            match grid.edge(constraints[slot]) {
                Some((midpoint, edge)) => *vertex = (midpoint + edge * f64::from(flow.offset(slot))).into(),
                None if constraints[slot] == Constraint::Cell => {
                    *vertex = (flow.point(slot).as_dvec3() * unit + centre).into();
                }
                None => {}
            }
        }
    });
    surface.transform(placing);
    surface.round();
    Ok(())
}

impl MaskGrid {
    /// A vertex on such an edge is on a cap, which stays flat.
    fn leads_to_padding(&self, start: [i32; 3], axis: u8) -> bool {
        let along = start[usize::from(axis)];
        along < 0 || along as usize + 1 == self.dims[usize::from(axis)]
    }

    fn constraint(&self, site: VertexSite) -> Constraint {
        let VertexSite::Edge { start, axis } = site else { return Constraint::Cell };
        let is_off_midpoint = self.border == Border::Sample && self.leads_to_padding(start, axis);
        if is_off_midpoint { Constraint::Fixed } else { Constraint::Edge(start, axis) }
    }

    /// The midpoint of the edge that a vertex slides on, and the vector from its start to its end.
    #[inline]
    fn edge(&self, constraint: Constraint) -> Option<(DVec3, DVec3)> {
        let Constraint::Edge(start, axis) = constraint else { return None };
        let from = self.placement.position(DVec3::from(start.map(f64::from)));
        let plane = start[2] as isize;
        let edge = match axis {
            2 => self.placement.plane_origin(plane + 1) - self.placement.plane_origin(plane),
            _ => self.placement.affine.matrix3.col(axis.into()),
        };
        Some((from + 0.5 * edge, edge))
    }
}
