//! Marching cubes for every label of a label map at once.
//!
//! An edge between two labels has a vertex for each, at one position. A cell is cut once for each label
//! among its corners, by the case of that label's own mask. So the work grows with the surfaces, and not
//! with the number of labels, and each mesh is just what its mask alone would give.

mod slab;

use std::collections::BTreeMap;

use self::slab::{LabelSlab, Piece};
use super::{Border, Extraction};
use crate::error::Result;
use crate::mesh::{Label, Surface};
use crate::observer::Progress;

const SLAB_LAYERS: usize = 8;

impl Extraction<'_> {
    /// The mesh of each wanted label. The grid must have no slope or intercept.
    pub fn labels(
        &self,
        is_wanted: &(dyn Fn(i128) -> bool + Sync),
        progress: Progress,
    ) -> Result<BTreeMap<i128, Surface>> {
        let header = &self.grid.header;
        let kernel = &self.kernel;
        let all_layers = header.dims[2] + 1;
        let (mut starts, mut surfaces) = ((0..all_layers).step_by(SLAB_LAYERS), BTreeMap::<_, Surface>::new());
        let value = |label: i64| header.sample_type.label_value(label);
        self.grid.for_each_slab(
            |slab: &mut LabelSlab| {
                slab.layers = starts.next().map(|start| start..all_layers.min(start + SLAB_LAYERS))?;
                Some(kernel.planes_of(&slab.layers))
            },
            |planes, slab| {
                slab.march(kernel, header, planes.bytes(), &|label| label != 0 && is_wanted(value(label)))?;
                slab.pieces().iter_mut().for_each(|piece| kernel.placement.stretch(&mut piece.patch.vertices));
                let first_plane = kernel.planes_of(&slab.layers).start;
                for Piece { patch, .. } in slab.pieces().iter_mut().filter(|_| self.grid.source.has_crossings()) {
                    kernel.relocate(patch, first_plane, &planes.crossings);
                    if !self.keeps_sites {
                        patch.sites.clear();
                    }
                }
                Ok(())
            },
            |slab| {
                progress(slab.layers.end as f64 / all_layers as f64)?;
                slab.pieces().iter().try_for_each(|piece| {
                    let value = value(piece.label);
                    append(surfaces.entry(value).or_default(), value, piece)
                })
            },
        )?;
        if kernel.interpolation.border == Border::Open {
            surfaces.values_mut().for_each(|surface| surface.drop_unused_vertices());
        }
        surfaces.values_mut().for_each(|surface| surface.shrink_to_fit());
        Ok(surfaces)
    }
}

fn append(surface: &mut Surface, value: i128, piece: &Piece) -> Result<()> {
    let label = surface.label.get_or_insert(Label { value, ..Label::default() });
    label.voxels = label.voxels.wrapping_add_signed(piece.voxels);
    surface.append(&piece.patch)
}
