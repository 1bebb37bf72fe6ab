//! Leaves out the cells that have a missing sample at a corner, so that the surface ends where the data does.

use glam::IVec3;

use super::slab::Kernel;
use crate::geometry::widen;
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

        let indices = self.placement.indices();
        let (mut cells, mut start) = (Vec::new(), 0);
        for (layer, end) in (first_layer as i32..).zip(&mut patch.layer_ends) {
            for index in start..*end {
                let triangle = patch.triangles[index];
                let cell = match triangle.into_iter().find(|&vertex| patch.sites[vertex as usize] == VertexSite::Cell) {
                    Some(inner) => indices(widen(patch.vertices[inner as usize])).floor().as_ivec3(),
                    None => VertexSite::cell_of(triangle.map(|vertex| patch.sites[vertex as usize])),
                };
                if is_whole(cell.with_z(layer - 1)) {
                    patch.triangles[cells.len()] = triangle;
                    cells.push(cell.with_z(layer - 1));
                }
            }
            (start, *end) = (*end, cells.len());
        }
        patch.triangles.truncate(cells.len());

        // Both patches at a seam see all four cells around a vertex, so they agree on whether it stays.
        let (first, last) = self.cell_range();
        let (mut is_used, mut is_pinched) = (vec![false; patch.sites.len()], vec![false; patch.sites.len()]);
        patch.triangles.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
        for (vertex, &site) in patch.sites.iter().enumerate() {
            let Some([least, most]) = site.cells() else { continue };
            let (least, most) = (least.max(first), most.min(last));
            let corners = (0..8).map(|corner| {
                IVec3::select(glam::BVec3::new(corner & 1 > 0, corner & 2 > 0, corner & 4 > 0), most, least)
            });
            let whole = corners.filter(|&cell| is_whole(cell)).count();
            is_pinched[vertex] = whole == 4 && (most - least).element_sum() == 2 && is_whole(least) == is_whole(most);
            is_used[vertex] = whole > 0 && !is_pinched[vertex];
            if whole % 8 > 0 {
                patch.closure = Closure::Open;
            }
        }
        self.part_pinched(patch, &cells, &is_pinched, &mut is_used, first_layer);
        patch.cut_away(&Vec::from_iter((0..).zip(is_used).filter(|&(_, is_used)| !is_used).map(|(vertex, _)| vertex)));
    }

    /// Where just two opposite cells around an edge are left, each gets a vertex of its own, a little way inside it.
    fn part_pinched(
        &self,
        patch: &mut Patch,
        cells: &[IVec3],
        is_pinched: &[bool],
        is_used: &mut Vec<bool>,
        first_layer: usize,
    ) {
        if !is_pinched.contains(&true) {
            return;
        }
        // Vertices come plane by plane, with those of each layer in between.
        let tier = |previous: &mut i32, site: &VertexSite| {
            *previous = site.tier(*previous);
            Some(*previous)
        };
        let mut tiers = Vec::from_iter(patch.sites.iter().scan(2 * (first_layer as i32 - 1), tier));
        let mut copies = foldhash::HashMap::default();
        for (triangle, &cell) in patch.triangles.iter_mut().zip(cells) {
            for vertex in triangle.iter_mut().filter(|vertex| is_pinched[**vertex as usize]) {
                let (position, middle) =
                    (widen(patch.vertices[*vertex as usize]), self.placement.position(cell.as_dvec3() + 0.5));
                *vertex = *copies.entry((*vertex, cell)).or_insert_with(|| {
                    patch.vertices.push(position.lerp(middle, self.interpolation.cap_clearance).as_vec3().into());
                    patch.sites.push(VertexSite::Cell);
                    tiers.push(2 * cell.z + 1);
                    is_used.push(true);
                    tiers.len() as u32 - 1
                });
            }
        }
        let (mut order, mut new_index) = (Vec::from_iter(0..tiers.len()), vec![0; tiers.len()]);
        order.sort_by_key(|&vertex| tiers[vertex]);
        (0..).zip(&order).for_each(|(new, &old)| new_index[old] = new);
        patch.vertices = order.iter().map(|&vertex| patch.vertices[vertex]).collect();
        patch.sites = order.iter().map(|&vertex| patch.sites[vertex]).collect();
        *is_used = order.iter().map(|&vertex| is_used[vertex]).collect();
        patch.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = new_index[*vertex as usize]);
    }

    /// The least and the greatest index of a cell that is meshed.
    fn cell_range(&self) -> (IVec3, IVec3) {
        let last = IVec3::new(self.lattice.width as i32, self.lattice.height as i32, self.depth as i32) - 1;
        if self.interpolation.border == super::Border::Open { (IVec3::ZERO, last - 1) } else { (IVec3::NEG_ONE, last) }
    }
}
