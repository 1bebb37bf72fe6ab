//! The surface of one level, simplified row by row as it is marched.

use glam::DVec3;

use super::rows::{Row, Rows, Window};
use isomarch_core::error::Result;
use isomarch_core::march::{Extraction, Seam, SlabTotals};
use isomarch_core::mesh::{Closure, Measures, Patch, PatchSource};
use isomarch_core::observer::{Progress, UNOBSERVED};
use isomarch_core::parallel::SeparatePool;

pub struct SimplifiedStream<'a> {
    extraction: Extraction<'a>,
    rows: Rows,
}

fn seam_of(vertices: &[[f32; 3]]) -> Seam {
    let bytes = Vec::from_iter(vertices.as_flattened().iter().flat_map(|coordinate| coordinate.to_le_bytes()));
    Seam { vertices: vertices.len(), checksum: crc32fast::hash(&bytes) }
}

impl<'a> SimplifiedStream<'a> {
    pub fn new(extraction: Extraction<'a>, mut rows: Rows) -> Self {
        rows.overhang = extraction.overhang();
        Self { extraction, rows }
    }

    /// Keeps one of `count` equal parts of the rows. Its mesh starts with the vertices of its lower seam.
    pub fn part(self, index: u32, count: u32) -> Self {
        let rows = self.rows.part(index, count);
        Self { extraction: self.extraction.within(rows.layers()), rows }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.layers().is_empty()
    }

    pub fn middle(&self) -> DVec3 {
        self.extraction.middle()
    }

    /// Hands over the patches in order. Also returns the volume before and after, if the mesh is whole and closed.
    pub fn run(
        &self,
        accept: &mut (dyn FnMut(&Patch) -> Result<()> + Send),
        progress: Progress,
    ) -> Result<(SlabTotals, Option<[f64; 2]>)> {
        let (pool, apex, all_layers) = (SeparatePool::default(), self.middle(), self.extraction.layers());
        let (mut window, mut closure) = (Window::default(), Closure::Closed);
        let [mut before, mut after] = [Measures::default(), Measures::default()];
        let (mut seams, mut layers) = ([Seam::default(); 2], all_layers.start);
        let append = |patch: &Patch, measures: &mut Measures| {
            before.add(measures);
            window.append(patch, std::iter::empty());
            (layers, closure) = (layers + patch.layer_ends.len(), closure.max(patch.closure));
            let poll = || progress((layers - all_layers.start) as f64 / all_layers.len() as f64);
            let mut deliver = |Row { is_first, patch, deviations, .. }| {
                let mut patch = Patch { closure, deviation: Some(deviations[1]), ..patch };
                if is_first {
                    seams[0] = seam_of(&patch.vertices[..std::mem::take(&mut patch.repeated)]);
                }
                seams[1] = seam_of(&patch.vertices[patch.vertices.len() - patch.continued..]);
                after.add(&Measures::of_patch(&patch, apex));
                accept(&patch)
            };
            if self.rows.is_due(&window, layers) {
                pool.run(|| self.rows.advance(&mut window, (layers, 2), &poll, &mut deliver))?;
            }
            poll()
        };
        let totals =
            self.extraction.run(|patch, measures| *measures = Measures::of_patch(patch, apex), append, UNOBSERVED)?;
        let volumes = before.volume().zip(after.volume()).filter(|_| self.rows.is_whole());
        Ok((SlabTotals { seams, ..totals }, volumes.map(Into::into)))
    }
}
