//! Marches a sparse grid without the columns and rows of a slab that hold only its background.
//!
//! Leaving them out changes neither the cut cells nor their order, so the patch is that of the whole planes once each
//! vertex is put at its true indices.

use std::ops::Range;

use super::signs::BitPlane;
use super::slab::{Kernel, Scratch, SlabTotals};
use crate::grid::{Gathered, Level, Rescale, SparsePlanes};
use crate::mesh::{Patch, VertexSite};

impl Kernel {
    /// The background must be outside, and the kernel must make no vertex within a cell.
    pub(super) fn march_sparse(
        &self,
        source: &dyn SparsePlanes,
        level: Level,
        layers: Range<usize>,
        (scratch, gathered): (&mut Scratch, &mut Gathered),
        patch: &mut Patch,
    ) -> SlabTotals {
        let planes = self.planes_of(&layers);
        source.gather(planes.clone(), gathered);
        let Gathered { columns, rows, samples } = &*gathered;
        let narrow = Self {
            lattice: BitPlane::new(columns.len(), rows.len()),
            placement: self.placement.clone(),
            cases: self.cases.clone(),
            trilinear: None,
            records_sites: true,
            ..*self
        };
        // Its planes of bits keep their padding clear only while the lattice stays the same.
        *scratch = Scratch::default();
        let totals = narrow.march(samples, level.stored_range(Rescale::default()), layers, scratch, patch);

        let sample = |[x, y, z]: [i32; 3]| {
            let [x, y, z] = [x as usize, y as usize, (z as usize).wrapping_sub(planes.start)];
            let is_on_grid = x < columns.len() && y < rows.len() && z < planes.len();
            is_on_grid.then(|| f64::from(samples[(z * rows.len() + y) * columns.len() + x]))
        };
        let true_index = |kept: &[usize], index: i32| if index < 0 { index } else { kept[index as usize] as i32 };
        let steps = self.placement.affine.matrix3;
        for (vertex, site) in patch.vertices.iter_mut().zip(&mut patch.sites) {
            let VertexSite::Edge { start, axis } = site else { continue };
            let (mut end, axis) = (*start, usize::from(*axis));
            end[axis] += 1;
            let fraction = match (sample(*start), sample(end)) {
                (Some(from), Some(to)) => self.interpolation.between(from, to).0,
                (from, _) => self.interpolation.to_padding(from.is_none()),
            };
            let [x, y, z] = [true_index(columns, start[0]), true_index(rows, start[1]), start[2]];
            *start = [x, y, z];
            let origin = self.placement.plane_origin(z as isize);
            let edge = if axis == 2 { self.placement.plane_origin(z as isize + 1) - origin } else { steps.col(axis) };
            let position = origin + steps.y_axis * f64::from(y) + steps.x_axis * f64::from(x) + edge * fraction;
            *vertex = position.as_vec3().into();
        }
        totals
    }
}
