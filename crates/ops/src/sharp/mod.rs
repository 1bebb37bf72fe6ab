//! Restores the edges and corners that marching cuts off (Kobbelt et al., 2001).
//!
//! Where the normals at the vertices of a cell's loop differ by more than an angle, the loop is fanned around the point
//! in which their tangent planes meet. Flipping the edge between two such fans joins their points by an edge. The
//! topology stays the table's, and a fan is left out where it would make triangles cross.
//!
//! The normals have to differ by more than the faces curve, too. A point is dropped if the field shows that it is off
//! the surface, as beside a fillet.
//!
//! The grid alone fixes the blocks of 32 layers. The four layers on each side of a seam are settled first, by both
//! blocks alike, so the result depends neither on threads nor on parts.

mod assemble;
mod cell_set;
mod corners;
mod fans;
mod feature;
mod guard;
mod loops;
mod repair;
mod specks;
mod tangents;
mod zone;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::{DVec3, IVec3};

use self::cell_set::CellSet;
use self::fans::Changes;
use self::tangents::{Field, Samples};
use isomarch_core::geometry::widen;
use isomarch_core::grid::Grid;
use isomarch_core::march::{Block, BlockEdit, Topology};
use isomarch_core::mesh::{Patch, VertexSite};

/// The layers on each side of a seam that both its blocks work on, and alike.
const HALO: usize = 4;

/// A vertex is corrected only within so many cells of a feature.
const NEAR: usize = 2;

pub struct Sharpening {
    /// In radians.
    angle: f64,
    has_found_any: AtomicBool,
}

impl Sharpening {
    pub fn new(degrees: f64) -> Self {
        Self { angle: degrees.to_radians(), has_found_any: false.into() }
    }

    pub fn has_found_any(&self) -> bool {
        self.has_found_any.load(Relaxed)
    }
}

/// The marched mesh of a block and its halo.
struct Marched<'a> {
    patch: &'a Patch,
    block: &'a Block<'a>,
    /// As the block's, once specks have been removed.
    own_vertices: [usize; 4],
    to_indices: &'a dyn Fn(DVec3) -> DVec3,
    dims: IVec3,
    /// How many steps the surface may reach past the last samples.
    margin: f64,
    /// The finest step.
    step: f64,
    /// Nothing is gained by moving the surface less than this.
    tolerance: f64,
}

impl<'a> Marched<'a> {
    fn new(
        patch: &'a Patch,
        block: &'a Block<'a>,
        own_vertices: [usize; 4],
        to_indices: &'a dyn Fn(DVec3) -> DVec3,
        margin: f64,
    ) -> Self {
        let (dims, step) = (block.grid.header.dims.map(|side| side as i32).into(), block.placement.finest_step());
        let tolerance = step * (3.0 * block.clearance).max(1e-3);
        Self { patch, block, own_vertices, to_indices, dims, margin, step, tolerance }
    }

    fn position(&self, vertex: u32) -> DVec3 {
        widen(self.patch.vertices[vertex as usize])
    }

    fn site(&self, vertex: u32) -> VertexSite {
        self.patch.sites[vertex as usize]
    }

    fn triangles_in(&self, layers: Range<usize>) -> Range<usize> {
        let start = |layer: usize| self.patch.layer_ends[..layer - self.block.first_layer].last().map_or(0, |&end| end);
        start(layers.start)..start(layers.end)
    }
}

/// The layers on each side of a block in which features are needed. Those beyond the halo only tell which vertices are
/// corrected, and a function corrects them all.
fn feature_halo(grid: &Grid) -> usize {
    HALO + if grid.source.function().is_some() { 0 } else { NEAR }
}

impl BlockEdit for Sharpening {
    fn halo(&self, grid: &Grid) -> usize {
        // One more layer shows the whole of a speck at the rim.
        feature_halo(grid) + 1
    }

    fn reach(&self, grid: &Grid) -> usize {
        if grid.source.function().is_some() { specks::REACH } else { tangents::REACH }
    }

    fn apply(&self, block: &Block, marched: &mut Patch, patch: &mut Patch) {
        let header = &block.grid.header;
        let samples = Samples::new(header, block.samples, block.first_plane, block.level, self.angle);
        let field = Field::new(samples, block.grid.source.function(), block.placement, block.border, block.clearance);
        let is_pinned = pinned_vertices(marched);
        let mut uncorrected = Vec::new();
        let mut tangents = field.tangents(&marched.sites, |vertex, position| {
            if is_pinned.get(vertex) != Some(&true) {
                let before = std::mem::replace(&mut marched.vertices[vertex], position.as_vec3().into());
                uncorrected.extend((!field.has_function()).then_some((vertex, before)));
            }
        });
        let mut own_vertices = block.vertices;
        if block.topology == Topology::Classic {
            let specks = specks::vertices(&marched.sites, &tangents, field.samples(), block.placement);
            marched.cut_away(&specks);
            tangents.remove(&specks);
            let renumbered = |index: usize| index - specks.partition_point(|&vertex| (vertex as usize) < index);
            own_vertices = own_vertices.map(renumbered);
            uncorrected.retain(|&(vertex, _)| specks.binary_search(&(vertex as u32)).is_err());
            uncorrected.iter_mut().for_each(|(vertex, _)| *vertex = renumbered(*vertex));
        }

        let to_indices = &block.placement.indices();
        let layer_count = header.dims[2] + 1;
        let widened =
            |layers: Range<usize>, by: usize| layers.start.saturating_sub(by)..(layers.end + by).min(layer_count);
        let layers = widened(block.layers.clone(), feature_halo(block.grid));
        let view = Marched::new(marched, block, own_vertices, to_indices, field.margin());
        let (features, on_edges) = loops::features(&view, layers.clone(), &field, &tangents, self.angle);

        // The rim of a fillet looks like that of an edge. Away from features, a smooth shape stays as it was marched.
        let mut near = CellSet::new(view.dims, &layers);
        let cells = features.iter().map(|feature| feature.cell).chain(on_edges);
        cells.for_each(|cell| near.insert([cell + 1 - NEAR as i32, cell + NEAR as i32]));
        for (vertex, before) in uncorrected {
            if matches!(marched.sites[vertex], VertexSite::Edge { start, .. } if !near.contains(start.into())) {
                marched.vertices[vertex] = before;
            }
        }
        let marched = Marched::new(marched, block, own_vertices, to_indices, field.margin());

        // The layers around a seam are settled first and by themselves, so that the blocks on both sides agree on them.
        let Range { start, end } = block.layers;
        let seams = [start, end].into_iter().filter(|&seam| seam > 0 && seam < layer_count);
        let mut changes = Changes::default();
        for layers in seams.map(|seam| widened(seam..seam, HALO)).chain(Some(start..end)) {
            guard::add_features(&marched, &features, layers, &mut changes);
        }
        self.has_found_any.fetch_or(!changes.added.is_empty(), Relaxed);
        assemble::own_patch(&marched, &changes, patch);
    }
}

/// Marks the vertices that share a triangle with one inside a cell, which was placed to suit them. The list is empty if
/// there are none.
fn pinned_vertices(patch: &Patch) -> Vec<bool> {
    if !patch.sites.contains(&VertexSite::Cell) {
        return vec![];
    }
    let mut is_pinned = vec![false; patch.vertices.len()];
    let is_inner = |&vertex: &u32| patch.sites[vertex as usize] == VertexSite::Cell;
    let at_inner = patch.triangles.iter().filter(|triangle| triangle.iter().any(is_inner));
    at_inner.flatten().for_each(|&vertex| is_pinned[vertex as usize] = true);
    is_pinned
}
