//! Leaves out the cells that have a missing sample at a corner, so that the surface ends where the data does.

use glam::IVec3;

use super::slab::Kernel;
use crate::grid::Sample;
use crate::mesh::{Closure, Patch, VertexSite};

impl Kernel {
    /// `samples` start at `first_plane`, and reach one plane further each way than the patch's layers need, which start
    /// at `first_layer`. The patch must have its sites.
    pub fn open_at_missing<T: Sample>(&self, patch: &mut Patch, samples: &[T], first_plane: usize, first_layer: usize) {
        let dims = IVec3::new(self.lattice.width as i32, self.lattice.height as i32, self.depth as i32);
        let is_missing = |at: IVec3| {
            let index =
                || ((at.z as usize - first_plane) * dims.y as usize + at.y as usize) * dims.x as usize + at.x as usize;
            at.cmpge(IVec3::ZERO).all() && at.cmplt(dims).all() && samples[index()].to_f64().is_nan()
        };
        let is_whole =
            |cell: IVec3| !(0..8).any(|corner| is_missing(cell + IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2)));

        let (mut kept, mut start) = (0, 0);
        for (layer, end) in (first_layer as i32..).zip(&mut patch.layer_ends) {
            for index in start..*end {
                let triangle = patch.triangles[index];
                let cell = VertexSite::cell_of(triangle.map(|vertex| patch.sites[vertex as usize])).with_z(layer - 1);
                if is_whole(cell) {
                    patch.triangles[kept] = triangle;
                    kept += 1;
                }
            }
            (start, *end) = (*end, kept);
        }
        patch.triangles.truncate(kept);

        // Both patches at a seam see all four cells around a vertex, so they agree on whether it stays.
        let (first, last) = self.cell_range();
        let mut unused = Vec::new();
        for (vertex, &site) in (0..).zip(&patch.sites) {
            let Some([least, most]) = site.cells() else { continue };
            let (least, most) = (least.max(first), most.min(last));
            let corners = (0..8).map(|corner| {
                IVec3::select(glam::BVec3::new(corner & 1 > 0, corner & 2 > 0, corner & 4 > 0), most, least)
            });
            match corners.filter(|&cell| is_whole(cell)).count() {
                0 => unused.push(vertex),
                8 => {}
                _ => patch.closure = Closure::Open,
            }
        }
        patch.cut_away(&unused);
    }

    /// The least and the greatest index of a cell that is meshed.
    fn cell_range(&self) -> (IVec3, IVec3) {
        let last = IVec3::new(self.lattice.width as i32, self.lattice.height as i32, self.depth as i32) - 1;
        if self.interpolation.border == super::Border::Open { (IVec3::ZERO, last - 1) } else { (IVec3::NEG_ONE, last) }
    }
}
