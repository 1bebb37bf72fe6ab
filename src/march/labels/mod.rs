//! Marching cubes for every label of a label map at once.
//!
//! An edge between two labels has a vertex for each, at one position. A cell is cut once for each label
//! among its corners, by the case of that label's own mask. So the work follows the surfaces, and not
//! the number of labels, and each mesh is just what its mask alone would give.

mod slab;

use std::collections::BTreeMap;

use self::slab::{Piece, Slab};
use super::{Border, Extraction};
use crate::error::{Result, bail};
use crate::grid::{Progress, SampleType};
use crate::mesh::{Closure, Surface};

const SLAB_LAYERS: usize = 8;

#[derive(Default)]
pub struct LabelMesh {
    pub voxels: u64,
    pub surface: Surface,
    pub closure: Closure,
}

impl Extraction<'_> {
    /// The mesh of each wanted label. The samples must need no rescale.
    pub fn labels(
        &self,
        is_wanted: impl Fn(i128) -> bool + Sync,
        progress: Progress,
    ) -> Result<BTreeMap<i128, LabelMesh>> {
        let (header, kernel) = (&self.grid.header, &self.kernel);
        let all_layers = header.dims[2] + 1;
        let (mut starts, mut meshes) = ((0..all_layers).step_by(SLAB_LAYERS), BTreeMap::<_, LabelMesh>::new());
        let value =
            |label: i64| if header.sample_type == SampleType::U64 { (label as u64).into() } else { i128::from(label) };
        self.grid.for_each_slab(
            |slab: &mut Slab| {
                slab.layers = starts.next().map(|start| start..all_layers.min(start + SLAB_LAYERS))?;
                Some(kernel.planes_of(&slab.layers))
            },
            |bytes, slab| slab.march(kernel, header, bytes, &|label| label != 0 && is_wanted(value(label))),
            |slab| {
                progress(slab.layers.end as f64 / all_layers as f64);
                slab.pieces().iter().try_for_each(|piece| meshes.entry(value(piece.label)).or_default().append(piece))
            },
        )?;
        if kernel.interpolation.border == Border::Open {
            meshes.values_mut().for_each(|mesh| mesh.surface.drop_unused_points());
        }
        Ok(meshes)
    }
}

impl LabelMesh {
    fn append(&mut self, Piece { patch, voxels, .. }: &Piece) -> Result<()> {
        let Surface { points, triangles } = &mut self.surface;
        let first = (points.len() - patch.repeated) as u32;
        if u32::try_from(points.len() + patch.vertices.len()).is_err() {
            bail!("a label has over 2^32 vertices, more than a mesh in memory can index; --crop the grid");
        }
        points.extend(patch.new_vertices().iter().map(|&[x, y, z]| [x.into(), y.into(), f64::from(z)]));
        triangles.extend(patch.triangles.iter().map(|&[a, b, c]| [first + a, first + b, first + c]));
        (self.voxels, self.closure) = (self.voxels.wrapping_add_signed(*voxels), self.closure.max(patch.closure));
        Ok(())
    }
}
