//! Simplifies to a tolerance while a grid is being meshed, in memory that does not grow with its depth.
//!
//! The grid fixes the blocks. Its layers are taken a row of blocks at a time, in three passes, each with larger
//! blocks and with its walls lower than the one before. What lies below the last wall is final, and is delivered as
//! a patch. A part of a split job starts two rows early, and so makes the same patches as a single run.

use std::ops::Range;

use glam::{DAffine3, DVec3};

use super::block::Ranking;
use super::deviation;
use super::gauge::Gauge;
use super::pass::Pass;
use super::working::{Objects, Rules, VertexState, Working};
use crate::refine::caps::Caps;
use crate::refine::guard::Contacts;
use isomarch_core::error::Result;
use isomarch_core::geometry::widen;
use isomarch_core::grid::Placement;
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Patch, retain_marked};
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::Blocking;

/// For each pass, the side of a block, and how far its walls are shifted down along x and y, and along z. In cells.
const PASSES: [(f64, f64, f64); 3] = [(64.0, 8.0, 0.0), (128.0, 40.0, 16.0), (256.0, 24.0, 32.0)];
/// A row is as high as a block of the last pass, unless it would then have more cells than this.
const ROW_CELLS: f64 = (1 << 24) as f64;
/// The margin of a block is at most so many cells. A larger tolerance makes all blocks larger.
const MAX_MARGIN: f64 = 2.0;

/// The rows of a grid's blocks.
pub struct Rows {
    pub(super) rules: Rules,
    /// How many layers beyond their own the triangles of a patch may reach.
    pub(super) overhang: usize,
    /// From positions to cells. Those are the grid's, or multiples of them.
    to_cells: DAffine3,
    margin: DVec3,
    /// The height of a row, in cells.
    row_height: f64,
    /// The z in cells of each plane, from the padding before the first to the padding after the last.
    plane_heights: Vec<f64>,
    /// The rows that are delivered, and how many the whole grid has.
    rows: Range<i32>,
    row_count: i32,
}

/// The meshes from the lowest triangle that is still needed to the last that has arrived.
#[derive(Default)]
pub(super) struct Window {
    working: Working,
    pub original: Objects,
    /// How many of the last vertices the next patch repeats.
    continued: usize,
    /// The next to be simplified.
    row: i32,
}

/// What a row delivers.
pub(super) struct Row {
    pub is_first: bool,
    pub patch: Patch,
    pub sides: Vec<[u32; 2]>,
    /// For each label.
    pub deviations: Vec<f64>,
}

impl Rows {
    /// `placement` leads to the output, and `max_error` is measured before `placing`.
    pub fn new(placement: &Placement, dims: [usize; 3], caps: Caps, placing: DAffine3, max_error: f64) -> Self {
        let gauge =
            Gauge::new(placing, placement.bounds(dims, 0.5), placement.affine.matrix3.determinant().abs().cbrt());
        let tolerance = gauge.tolerance(max_error);
        let to_indices = placement.affine.inverse();
        let heights = (-1..=dims[2] as isize).map(|plane| to_indices.transform_point3(placement.plane_origin(plane)).z);
        let heights = Vec::from_iter(heights);
        let widest_gap = heights.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        let across = to_indices.matrix3 * gauge.to_position.matrix3;
        let margin = DVec3::from([0, 1, 2].map(|axis| across.row(axis).length())) * f64::from(tolerance);
        let scale = (margin / MAX_MARGIN).max(DVec3::new(1.0, 1.0, (widest_gap / 4.0).max(1.0)));
        let to_cells = DAffine3::from_scale(scale.recip())
            * DAffine3::from_translation(DVec3::splat(2.0) * scale - DVec3::Z * heights[0])
            * to_indices;
        let plane_heights = Vec::from_iter(heights.iter().map(|height| (height - heights[0]) / scale.z + 2.0));

        let fits = |side: &f64| side * (dims[0] * dims[1]) as f64 <= ROW_CELLS;
        let row_height = PASSES.map(|(side, ..)| side).into_iter().rfind(fits).unwrap_or(PASSES[0].0);
        let row_count = ((plane_heights[dims[2] + 1] + PASSES[2].2 + 1.0) / row_height).ceil() as i32;
        let rules = Rules { gauge, caps, contacts: Contacts::default(), tolerance: Some(tolerance), conform: false };
        Self {
            rules,
            overhang: 0,
            to_cells,
            margin: margin / scale,
            row_height,
            plane_heights,
            rows: 0..row_count,
            row_count,
        }
    }

    /// Keeps one of `count` equal parts of the rows.
    pub fn part(self, index: u32, count: u32) -> Self {
        let [start, end] =
            [index, index + 1].map(|index| (self.row_count as u64 * u64::from(index) / u64::from(count)) as i32);
        Self { rows: start..end, ..self }
    }

    pub fn is_whole(&self) -> bool {
        self.rows == (0..self.row_count)
    }

    /// The layers that have to be meshed.
    pub fn layers(&self) -> Range<usize> {
        let below = self.layers_below(f64::from(self.rows.start - 2) * self.row_height - 2.0 * MAX_MARGIN);
        if self.rows.is_empty() { 0..0 } else { below.saturating_sub(1 + self.overhang)..self.own_layers().end }
    }

    /// Those of the layers that are not another part's.
    pub fn own_layers(&self) -> Range<usize> {
        let before = |row: i32| if row == 0 { 0 } else { self.layers_for(row - 1) };
        before(self.rows.start)..before(self.rows.end)
    }

    /// Simplifies each row that is complete once so many layers have been meshed, and hands over those that are wanted.
    /// The window has labels below `labels`.
    pub(super) fn advance(
        &self,
        window: &mut Window,
        (layers, labels): (usize, usize),
        poll: &(dyn Fn() -> Result<()> + Sync),
        accept: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        while self.is_due(window, layers) {
            window.row = window.row.max(self.rows.start - 2);
            self.simplify_row(window, labels, poll)?.map_or(Ok(()), &mut *accept)?;
            window.row += 1;
        }
        Ok(())
    }

    pub(super) fn is_due(&self, window: &Window, layers: usize) -> bool {
        let row = window.row.max(self.rows.start - 2);
        row < self.rows.end && layers >= self.layers_for(row)
    }

    /// How many layers start below this height.
    fn layers_below(&self, height: f64) -> usize {
        self.plane_heights[..self.plane_heights.len() - 1].partition_point(|&plane| plane < height)
    }

    /// How many layers must have been meshed before a row can be simplified.
    fn layers_for(&self, row: i32) -> usize {
        let layers = self.layers_below(f64::from(row + 1) * self.row_height + 2.0 * MAX_MARGIN);
        (layers + self.overhang).min(self.plane_heights.len() - 1)
    }

    /// The blocking of a pass, and the z of its blocks in a row.
    fn blocks(&self, (side, shift, drop): (f64, f64, f64), row: i32) -> (Blocking, Range<i32>) {
        let sides = DVec3::new(side, side, side.min(self.row_height));
        let to_blocks = DAffine3::from_scale(sides.recip())
            * DAffine3::from_translation(DVec3::new(shift, shift, drop))
            * self.to_cells;
        let per_row = (self.row_height / sides.z) as i32;
        (Blocking::new(to_blocks, self.margin / sides), row * per_row..(row + 1) * per_row)
    }

    fn height(&self, position: [f32; 3]) -> f64 {
        self.to_cells.matrix3.row(2).dot(widen(position)) + self.to_cells.translation.z
    }

    /// The height of the last pass's wall below a row.
    fn floor(&self, row: i32) -> f64 {
        f64::from(row) * self.row_height - PASSES[2].2
    }

    fn simplify_row(
        &self,
        window: &mut Window,
        labels: usize,
        poll: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Row>> {
        let (row, Window { working, original, continued, .. }) = (window.row, window);
        expect::<[u8; 300]>(working.mesh.triangles.len());
        working.extend_to_mesh(&self.rules);
        // The rows before a part are needed only as far as its first depends on them.
        let passes = if self.rules.tolerance == Some(0.0) { 0 } else { (3 + row - self.rows.start).min(3) as usize };
        for &pass in &PASSES[..passes] {
            let (blocking, rows) = self.blocks(pass, row);
            Pass {
                rules: &self.rules,
                original,
                blocking,
                ranking: Ranking::Quick,
                rows,
                kept_last: *continued,
                on_removed: &|_| poll(),
            }
            .exhaust(working)?;
        }
        let delivered = self.rows.contains(&row).then(|| {
            let (blocking, rows) = self.blocks((PASSES[0].0, PASSES[0].1, PASSES[2].2), row);
            let greatest = deviation::measure((original, working), labels, &self.rules.gauge, &blocking, rows);
            let deviations = greatest.into_iter().map(|distance| self.rules.gauge.in_output(distance)).collect();
            let (patch, sides) = self.cut_out(row, &working.mesh);
            Row { is_first: row == self.rows.start, patch, sides, deviations }
        });

        let lowest_needed = self.floor(row + 1) - 2.0 * MAX_MARGIN;
        let needed = |mesh: &Objects| {
            let is_high = parallel::from_fn(mesh.positions.len(), |at| self.height(mesh.positions[at]) > lowest_needed);
            parallel::from_fn(mesh.triangles.len(), |index| {
                mesh.triangles[index].iter().any(|&at| is_high[at as usize])
            })
        };
        working.retain(&needed(&working.mesh), *continued);
        original.retain(&needed(original), *continued);
        Ok(delivered)
    }

    /// The triangles whose lowest vertex is in a row. No triangle is high enough to touch the rows on both sides.
    fn cut_out(&self, row: i32, mesh: &Objects) -> (Patch, Vec<[u32; 2]>) {
        let floors = [self.floor(row), self.floor(row + 1)];
        // 0 below the row, 1 in it and 2 above.
        let side = |&position: &[f32; 3]| floors.iter().filter(|&&floor| self.height(position) > floor).count() as u8;
        let sides = Vec::from_iter(mesh.positions.iter().map(side));
        let (mut patch, mut is_own) = (Patch::default(), Vec::with_capacity(mesh.triangles.len()));
        // For each vertex, a bit for each side on which it has triangles.
        let mut users = vec![0u8; sides.len()];
        for triangle in &mesh.triangles {
            let side = triangle.iter().fold(2, |side, &vertex| side.min(sides[vertex as usize]));
            triangle.iter().for_each(|&vertex| users[vertex as usize] |= 1 << side);
            patch.triangles.extend((side == 1).then_some(triangle));
            is_own.push(side == 1);
        }
        let mut new_index = vec![0; sides.len()];
        let [repeated, _, continued] = [0b011, 0b010, 0b110].map(|wanted| {
            let vertices = (0..users.len()).filter(|&vertex| users[vertex] == wanted);
            let add = |vertex: usize| {
                new_index[vertex] = patch.vertices.len() as u32;
                patch.vertices.push(mesh.positions[vertex]);
            };
            vertices.map(add).count()
        });
        patch.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = new_index[*vertex as usize]);
        let mut labels = mesh.sides.clone();
        retain_marked(&mut labels, &is_own);
        (Patch { repeated, continued, layer_ends: vec![patch.triangles.len()], ..patch }, labels)
    }
}

impl Window {
    pub fn shrink_to_fit(&mut self) {
        self.original.shrink_to_fit();
        self.working.mesh.shrink_to_fit();
        self.working.samples.shrink_to_fit();
    }

    /// Says of some vertices of the latest patch that their triangles are not those of the original.
    pub fn disown(&mut self, patch: &Patch, vertices: impl Iterator<Item = u32>) {
        let Working { mesh, states, .. } = &mut self.working;
        states.resize(mesh.positions.len(), VertexState::default());
        let first = states.len() - patch.vertices.len();
        vertices.for_each(|vertex| states[first + vertex as usize].drift = f32::INFINITY);
    }

    /// Appends a patch, and returns the index in the original of its first vertex. `sides` is empty for a single surface.
    pub fn append(&mut self, patch: &Patch, sides: impl Iterator<Item = [u32; 2]> + Clone) -> usize {
        expect::<[u8; 50]>(self.working.mesh.triangles.len());
        let repeated = std::mem::replace(&mut self.continued, patch.continued);
        let append = |mesh: &mut Objects| {
            mesh.sides.extend(sides.clone());
            mesh.append(&patch.vertices, &patch.triangles, repeated)
        };
        [&mut self.working.mesh, &mut self.original].map(append)[1]
    }
}
