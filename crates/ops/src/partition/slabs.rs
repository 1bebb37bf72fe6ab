//! Makes the faces of a grid's voxels slab by slab, in memory that does not grow with its depth.
//!
//! The grid alone fixes the slabs. Each is smoothed by itself, some way into the next, which then fades from that
//! surface to its own. The three layers at a seam are kept from crossing first and alone, and then stay. So a slab
//! depends only on itself and the one before, and a part of a split job makes the same patches as a single run.

use std::ops::Range;

use glam::Vec3A;
use itertools::Itertools;

use super::Runs;
use super::bodies::Bodies;
use super::cells::Rule;
use super::guard::Guard;
use super::net::{Design, Net};
use super::sheets::{Layout, Sheets};
use super::smooth::{STAGE, Smoother};
use isomarch_core::error::Result;
use isomarch_core::grid::Placement;
use isomarch_core::march::Border;
use isomarch_core::mesh::{CaseAreas, LabelPatch};
use isomarch_core::observer::Progress;

const SLAB_LAYERS: usize = 64;
/// Slabs end so far past a multiple of that, since each then completes a row of the simplifier's blocks.
const SLAB_SHIFT: usize = 4;
/// Over so many layers one slab fades into the next, after one stage of smoothing. The reach of more grows with their
/// fourth root.
const FADE: f64 = 6.0;
const MAX_FADE: usize = 24;

pub struct VoxelFaces<'a> {
    /// It leads to the output.
    pub placement: &'a Placement,
    pub dims: [usize; 3],
    /// The kernel's.
    pub clearance: f64,
    /// In steps, about how far apart voxels are set that meet only at an edge or a corner.
    pub spread: f64,
    pub border: Border,
    /// Labels leave no gap between them, even if that joins voxels which share no face.
    pub conform: bool,
    pub smoothing_passes: usize,
    /// With these, each region gets its area without steps.
    pub areas: Option<&'a CaseAreas>,
    /// The next step needs much memory, so a slab's buffers are freed before that, and not kept for the next slab.
    pub frees_buffers: bool,
}

impl VoxelFaces<'_> {
    fn slabs(&self) -> Vec<Range<usize>> {
        let layers = self.dims[2] + 1;
        let count = (layers + SLAB_LAYERS / 2 - SLAB_SHIFT) / SLAB_LAYERS;
        let ends = (1..count).map(|slab| slab * SLAB_LAYERS + SLAB_SHIFT);
        [0].into_iter().chain(ends).chain([layers]).tuple_windows().map(|(start, end)| start..end).collect()
    }

    /// The layers of one of `count` equal parts of the slabs.
    pub fn part(&self, index: u32, count: u32) -> Range<usize> {
        let slabs = self.slabs();
        let start = |index: u32| {
            slabs.get(slabs.len() * index as usize / count as usize).map_or(self.dims[2] + 1, |slab| slab.start)
        };
        start(index)..start(index + 1)
    }

    /// Hands over the slabs that these layers lie in.
    pub fn run(
        &self,
        runs: &mut Runs,
        layers: Range<usize>,
        progress: Progress,
        accept: &mut dyn FnMut(&LabelPatch) -> Result<()>,
    ) -> Result<()> {
        let (passes, is_cut_off, end) = (self.smoothing_passes, self.border != Border::Voxel, self.dims[2] + 1);
        let dims = self.dims.map(|side| side as i32).into();
        let design = Design { rule: Rule::new(), dims, conform: self.conform, areas: self.areas, is_cut_off };
        let steps = self.placement.affine.matrix3;
        let layout = Layout {
            placement: self.placement,
            scale: (0..3).map(|axis| steps.col(axis).length()).fold(0.0, f64::max).recip() as f32,
            clearance: self.clearance as f32,
            spread: self.spread as f32,
            inset: if is_cut_off { (0.5 - self.clearance) as f32 } else { 0.0 },
            is_open: self.border == Border::Open,
        };
        let fade = ((FADE * (passes.div_ceil(STAGE) as f64).powf(0.25)) as usize).min(MAX_FADE);
        let slabs = self.slabs();
        let [first, last] =
            [layers.start, layers.end.saturating_sub(1)].map(|layer| slabs.partition_point(|slab| slab.end <= layer));
        let (mut net, mut smoother, mut sheets) = (Net::default(), Smoother::default(), Sheets::default());
        // The moves that the slab before has for the first layers of this one.
        let (mut labels, mut carried) = (LabelPatch::default(), Vec::<Vec3A>::new());
        for index in (first.saturating_sub(usize::from(passes > 0))..=last).filter(|_| !layers.is_empty()) {
            let own = slabs[index].clone();
            let margin = if passes > 0 { [2 + fade / 6, 1 + fade + fade / 3] } else { [1, 0] };
            let all = own.start.saturating_sub(margin[0])..end.min(own.end + margin[1]);
            let planes = all.start.saturating_sub(1)..all.end.min(self.dims[2]);
            runs.read(planes.clone(), &|_| progress(0.0))?;
            net.build(&design, Bodies::of(&runs.planes[..planes.len()]), [all, own.clone()])?;
            sheets.build(&net);
            let placed = own.start.saturating_sub(1)..own.end;
            if passes == 0 {
                sheets.place(&net, &layout, placed);
            } else {
                // How far a layer has faded to the slab that starts here.
                let faded = |z: usize, start: usize| match start {
                    0 => 1.0,
                    _ if start == end => 0.0,
                    _ => (z.saturating_sub(start) as f32 / (fade + 1) as f32).min(1.0),
                };
                smoother.run(&mut net, passes, layout.spread, progress)?;
                net.steer(|z| faded(z, own.start) - faded(z, own.end), layout.spread);
                let guard = Guard { layout: &layout, polygons: sheets.polygons_by_node(), progress };
                if own.end < end {
                    settle_seam(&mut net, &mut sheets, &guard, own.end - 1)?;
                }
                let next = net.moves[net.nodes_of(own.end - 1..own.end + fade + 1)].to_vec();
                let nodes = net.nodes_of(placed.start..placed.start + fade + 2);
                for (node, earlier) in nodes.zip(std::mem::replace(&mut carried, next)) {
                    let share = faded(net.lists.nodes[node].cell.z as usize, own.start);
                    net.moves[node] = earlier + (net.moves[node] - earlier) * share;
                }
                if index < first {
                    continue;
                }
                sheets.place(&net, &layout, placed);
                let [below, above] = [own.start > 0, own.end < end].map(usize::from);
                guard.run(&mut net, &mut sheets, own.start..own.end - above, own.start + below..own.end - 2 * above)?;
            }
            sheets.fill(&net, &layout, own, &mut labels);
            if self.frees_buffers {
                (net, smoother, sheets) = Default::default();
            }
            accept(&labels)?;
        }
        Ok(())
    }
}

/// Keeps the layer of a seam and the two beside it from crossing while the layers beyond are at rest. Those can then
/// always give way.
fn settle_seam(net: &mut Net, sheets: &mut Sheets, guard: &Guard, seam: usize) -> Result<()> {
    let beyond = [seam - 3..seam - 1, seam + 2..seam + 4].map(|layers| net.nodes_of(layers));
    let moves = beyond.clone().map(|nodes| Vec::from_iter(net.moves[nodes].iter_mut().map(std::mem::take)));
    sheets.place(net, guard.layout, seam - 3..seam + 4);
    guard.run(net, sheets, seam - 2..seam + 3, seam - 1..seam + 2)?;
    beyond.into_iter().zip(moves).for_each(|(nodes, moves)| net.moves[nodes].copy_from_slice(&moves));
    Ok(())
}
