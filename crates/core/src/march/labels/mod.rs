//! Marching cubes for every label of a label map at once.
//!
//! A cell is cut once for each label among its corners, by the case of that label's own mask. So the work grows with
//! the surfaces, and not with the number of labels. The grid must have no slope or intercept, and 0 is its background.

mod apart;
mod fillings;
mod together;
mod walk;

use std::collections::BTreeMap;
use std::ops::Range;

use self::apart::{Piece, Pieces};
pub use self::fillings::Leeway;
use self::together::{Job, SharedSlab};
use super::Extraction;
use crate::error::Result;
use crate::mesh::{CaseAreas, GatheredLabel, LabelPatch};
use crate::observer::Progress;

const SLAB_LAYERS: usize = 8;

type IsWanted<'a> = &'a (dyn Fn(i64) -> bool + Sync);

impl Extraction<'_> {
    /// The mesh of each wanted label, as its mask alone would give it. With an open border, some vertices are unused.
    pub fn labels(&self, is_wanted: IsWanted, progress: Progress) -> Result<BTreeMap<i64, GatheredLabel>> {
        let (header, kernel, layers) = (&self.grid.header, &self.kernel, self.layers());
        let (mut slabs, mut labels) = (slabs(layers.clone()), BTreeMap::<_, GatheredLabel>::new());
        self.grid.for_each_slab(
            |slab: &mut Pieces| {
                slab.layers = slabs.next()?;
                Some(kernel.planes_of(&slab.layers))
            },
            |planes, slab| {
                slab.march((kernel, header), planes.bytes(), &|label| label != 0 && is_wanted(label))?;
                slab.all().iter_mut().for_each(|piece| kernel.placement.stretch(&mut piece.patch.vertices));
                let first_plane = kernel.planes_of(&slab.layers).start;
                for Piece { patch, .. } in slab.all().iter_mut().filter(|_| self.grid.source.has_crossings()) {
                    kernel.relocate(patch, first_plane, &planes.crossings);
                    if !self.keeps_sites {
                        patch.sites.clear();
                    }
                }
                Ok(())
            },
            |slab| {
                progress((slab.layers.end - layers.start) as f64 / layers.len() as f64)?;
                let is_first = slab.layers.start == layers.start;
                slab.all().iter_mut().try_for_each(|Piece { label, patch, voxels, .. }| {
                    let gathered = labels.entry(*label).or_default();
                    gathered.voxels += *voxels;
                    // The first slab of a part has no earlier one to repeat.
                    patch.repeated *= usize::from(!is_first);
                    gathered.mesh.append(patch)
                })
            },
        )?;
        Ok(labels)
    }

    /// The layers of one of `count` equal parts of the slabs of `shared_labels`.
    pub fn label_slabs(&self, index: u32, count: u32) -> Range<usize> {
        let end = self.layers().end;
        let start = |index: u32| (end.div_ceil(SLAB_LAYERS) * index as usize / count as usize * SLAB_LAYERS).min(end);
        start(index)..start(index + 1)
    }

    /// Hands over the wanted labels slab by slab, in patches that they share, in which no two overlap unless they
    /// would have to give way by more than `leeway`. With `areas`, each region gets its area without steps.
    /// Slabs are fixed by the grid, so a part has those that its layers lie in.
    pub fn shared_labels(
        &self,
        is_wanted: IsWanted,
        areas: Option<&CaseAreas>,
        leeway: Option<Leeway>,
        accept: &mut (dyn FnMut(&LabelPatch) -> Result<()> + Send),
    ) -> Result<()> {
        let (kernel, Range { start, end }) = (&self.kernel, self.layers());
        let job = Job {
            kernel,
            header: &self.grid.header,
            is_wanted: &|label| label != 0 && is_wanted(label),
            has_crossings: self.grid.source.has_crossings(),
            areas,
            leeway,
        };
        let whole = start - start % SLAB_LAYERS..end.next_multiple_of(SLAB_LAYERS).min(kernel.depth + 1);
        let mut slabs = slabs(if start < end { whole } else { 0..0 });
        self.grid.for_each_slab(
            |slab: &mut SharedSlab| {
                slab.labels.layers = slabs.next()?;
                Some(kernel.planes_of(&slab.labels.layers))
            },
            |planes, slab| slab.march(&job, planes),
            |slab| accept(&slab.labels),
        )
    }
}

fn slabs(layers: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    layers.clone().step_by(SLAB_LAYERS).map(move |start| start..layers.end.min(start + SLAB_LAYERS))
}
