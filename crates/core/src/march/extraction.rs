//! Streams a whole grid through the kernel.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::{DAffine3, DVec3};

use super::band::{self, Bricks};
use super::blocks::{BLOCK_LAYERS, BlockEdit};
use super::cells::Cases;
use super::crossings::Interpolation;
use super::cube::Orientation;
use super::signs::{BitPlane, Classify};
use super::slab::{Kernel, Scratch, Seam, SlabTotals};
use super::trilinear::Trilinear;
use super::{Border, Topology, precision};
use crate::error::Result;
use crate::grid::{
    Band, ComputedPlanes, Gathered, Grid, Inside, Level, PlaneBuffer, Sample, SparsePlanes, with_sample_type,
};
use crate::mesh::{Patch, PatchSource};
use crate::observer::Progress;

/// A patch of this size stays in the cache on its way to a file.
const PATCH_TRIANGLES: usize = 1 << 16;
/// So that a small grid is one slab.
const FIRST_SLAB_SAMPLES: usize = 40_000;
/// Bounds a patch when a dense region follows an empty one.
const SLAB_SAMPLES: usize = 1 << 22;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub level: Level,
    pub border: Border,
    pub topology: Topology,
    /// Applied after the grid's own affine, before the one rounding to `f32`.
    pub transform: DAffine3,
}

pub struct Extraction<'a> {
    pub(super) grid: &'a Grid<'a>,
    pub(super) level: Level,
    pub(super) kernel: Kernel,
    /// The layers in each slab. `None` adapts it, so that a patch has about `PATCH_TRIANGLES`.
    slab_layers: Option<usize>,
    layers: Range<usize>,
    /// Whether the caller gets the sites. The kernel may record them for the steps below as well.
    pub(super) keeps_sites: bool,
    opens_at_missing: bool,
    edit: Option<&'a dyn PatchEdit>,
    pub(super) block_edit: Option<&'a dyn BlockEdit>,
}

/// Changes a patch that has its sites. Patches must still fit together, however the layers are divided among them. No
/// two meet in the first or the last plane of the grid.
pub trait PatchEdit: Sync {
    fn apply(&self, patch: &mut Patch, layers: Range<usize>) -> Result<()>;
}

#[derive(Default)]
struct SlabWork<T> {
    layers: Range<usize>,
    scratch: Scratch,
    gathered: Gathered,
    bricks: Bricks,
    /// Whole planes, of which only a band has been computed.
    band: PlaneBuffer<'static>,
    patch: Patch,
    /// For an edit of blocks: the layers that it sees, and some of them on their way there.
    marched: [Patch; 2],
    totals: SlabTotals,
    prepared: T,
}

impl<'a> Extraction<'a> {
    pub fn new(grid: &'a Grid<'a>, Settings { level, border, topology, transform }: Settings) -> Result<Self> {
        let header = &grid.header;
        let level = level.checked()?;
        let placement = header.placement.transformed(transform);
        placement.check()?;
        let clearance = precision::clearance(&placement, header.dims)?;
        let orientation = Orientation::new(header.placement.axis_order(), placement.affine.matrix3.determinant() < 0.0);
        let stored_level = header.rescale.undo(level.value);
        let kernel = Kernel {
            simd_level: fearless_simd::Level::new(),
            lattice: BitPlane::new(header.dims[0], header.dims[1]),
            depth: header.dims[2],
            interpolation: Interpolation { level: stored_level, clearance, cap_clearance: clearance, border },
            cases: Cases::new(orientation),
            trilinear: (topology == Topology::Trilinear)
                .then(|| Trilinear::new(orientation, stored_level, level.inside == Inside::Above)),
            placement,
            records_sites: grid.source.has_crossings(),
        };
        // An open surface needs a cell whose corners are all samples.
        let is_flat = border == Border::Open && header.dims.contains(&1);
        let layers = 0..if is_flat { 0 } else { header.dims[2] + 1 };
        Ok(Self {
            grid,
            level,
            kernel,
            slab_layers: None,
            layers,
            keeps_sites: false,
            opens_at_missing: false,
            edit: None,
            block_edit: None,
        }
        .with_clearance(clearance))
    }

    /// Keeps vertices further apart, for a mesh that is to be moved and rounded again.
    pub fn with_wide_clearance(self) -> Self {
        let own = self.least_clearance();
        self.with_clearance((64.0 * own).min(0.008).max((4.0 * own).min(0.25)).max(own))
    }

    fn with_clearance(mut self, clearance: f64) -> Self {
        // An open trilinear surface stands in for that of scikit-image, whose vertices it must keep.
        let has_inner_vertices = self.kernel.trilinear.is_some() && self.kernel.interpolation.border != Border::Open;
        let stays_on_edges = !has_inner_vertices && precision::is_along_axes(&self.kernel.placement);
        self.kernel.interpolation.cap_clearance = clearance;
        self.kernel.interpolation.clearance =
            if stays_on_edges { clearance } else { precision::oblique_clearance(clearance) };
        self
    }

    /// Leaves out the cells at missing samples. Slabs then overlap by three planes, which the grid must allow.
    pub fn open_at_missing(mut self) -> Self {
        (self.opens_at_missing, self.kernel.records_sites) = (true, true);
        self
    }

    pub fn with_edit(mut self, edit: &'a dyn PatchEdit) -> Self {
        (self.edit, self.kernel.records_sites) = (Some(edit), true);
        self
    }

    /// Slabs then overlap by many planes, which the grid must allow. It takes the place of an edit of patches.
    pub fn with_block_edit(mut self, edit: &'a dyn BlockEdit) -> Self {
        (self.block_edit, self.kernel.records_sites) = (Some(edit), true);
        self
    }

    /// How many layers beyond their own the triangles of a patch may reach.
    pub fn overhang(&self) -> usize {
        self.block_edit.map_or(0, |edit| edit.halo(self.grid))
    }

    /// Keeps one of `count` equal parts of the layers. Its mesh starts with the vertices of its lower seam.
    pub fn part(self, index: u32, count: u32) -> Self {
        let [start, end] =
            [index, index + 1].map(|index| (self.layers.len() as u64 * u64::from(index) / u64::from(count)) as usize);
        let layers = self.seam_at(start)..self.seam_at(end);
        self.within(layers)
    }

    /// Keeps these layers, as far as the grid has them.
    pub fn within(self, layers: Range<usize>) -> Self {
        // Layers are added to reach a seam, and never dropped.
        let below = (0..=layers.start).rev().find(|&layer| self.seam_at(layer) == layer).unwrap_or(0);
        let [start, end] = [below, self.seam_at(layers.end)].map(|layer| layer.min(self.layers.end));
        Self { layers: start..if layers.is_empty() { start } else { end }, ..self }
    }

    /// The first layer from this one on at which a patch may start. For an edit, the two layers in the padding stay
    /// with their neighbours, since they can be too thin to be worked on alone.
    fn seam_at(&self, layer: usize) -> usize {
        if self.block_edit.is_some() {
            return layer.next_multiple_of(BLOCK_LAYERS).min(layer.max(self.kernel.depth + 1));
        }
        let is_beside_padding = self.edit.is_some() && (layer == 1 || layer == self.kernel.depth);
        if is_beside_padding { self.seam_at(layer + 1) } else { layer }
    }

    pub fn layers(&self) -> Range<usize> {
        self.layers.clone()
    }

    /// Has each patch say where in the grid its vertices are.
    pub fn with_sites(mut self) -> Self {
        (self.keeps_sites, self.kernel.records_sites) = (true, true);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// The fraction of a step that rounding needs to keep two vertices apart.
    pub fn least_clearance(&self) -> f64 {
        self.kernel.interpolation.cap_clearance
    }

    /// The planes that are read for these layers.
    fn planes_of(&self, layers: &Range<usize>) -> Range<usize> {
        let halo = self.block_edit.map_or(0, |edit| self.halo_of(edit) + edit.reach(self.grid));
        let halo = halo + usize::from(self.opens_at_missing);
        self.kernel.planes_of(&(layers.start.saturating_sub(halo)..layers.end + halo))
    }

    fn march<T: Classify>(
        &self,
        samples: &[T],
        layers: Range<usize>,
        scratch: &mut Scratch,
        patch: &mut Patch,
    ) -> SlabTotals {
        self.kernel.march(samples, self.level.stored_range::<T>(self.grid.header.rescale), layers, scratch, patch)
    }

    /// The bytes of the planes that these layers lie between. `planes` start at `first`.
    fn bytes_of<'p>(&self, planes: &'p PlaneBuffer, first: usize, layers: &Range<usize>) -> &'p [u8] {
        let (own, plane_bytes) = (self.kernel.planes_of(layers), self.grid.header.plane_bytes());
        &planes.bytes()[(own.start - first) * plane_bytes..][..own.len() * plane_bytes]
    }

    /// The surface in some layers, before any edit. `planes` start at `first`.
    pub(super) fn march_layers(
        &self,
        (planes, first): (&PlaneBuffer, usize),
        layers: Range<usize>,
        scratch: &mut Scratch,
        patch: &mut Patch,
    ) -> SlabTotals {
        let bytes = self.bytes_of(planes, first, &layers);
        let totals = with_sample_type!(self.grid.header.sample_type, T => {
            let totals = self.march::<T>(bytemuck::cast_slice(bytes), layers.clone(), scratch, patch);
            self.kernel.placement.stretch(&mut patch.vertices);
            if self.opens_at_missing && T::IS_FLOAT {
                self.kernel.open_at_missing::<T>(patch, bytemuck::cast_slice(planes.bytes()), first, layers.start);
            }
            totals
        });
        if self.grid.source.has_crossings() {
            self.kernel.relocate(patch, first, &planes.crossings);
        }
        totals
    }

    /// Whether any sample is read but those at the ends of crossed edges.
    fn needs_planes(&self) -> bool {
        self.block_edit.is_some() || self.opens_at_missing || self.kernel.trilinear.is_some()
    }

    /// The source, if its background can be skipped. A part needs whole planes for its seams.
    fn sparse(&self) -> Option<&dyn SparsePlanes> {
        let is_whole = self.layers == (0..self.kernel.depth + 1);
        let is_outside = |background: f32| !background.is_nan() && !self.level.is_inside(background.into());
        self.grid.source.sparse().filter(|source| is_whole && !self.needs_planes() && is_outside(source.background()))
    }

    /// The source, if it can be computed near the surface alone.
    fn banded(&self) -> Option<&dyn ComputedPlanes> {
        self.grid.source.computed().filter(|source| source.has_band())
    }

    fn make_patch<P>(&self, read: &PlaneBuffer, slab: &mut SlabWork<P>) -> Result<()> {
        let SlabWork { layers, scratch, gathered, bricks, band, patch, marched, totals, .. } = slab;
        let (first, mut planes) = (self.planes_of(layers).start, read);
        if let Some(source) = self.banded().filter(|_| self.needs_planes()) {
            // An ambiguous cell is decided by all its corners.
            let reach = if self.kernel.trilinear.is_some() { 3f64.sqrt() } else { 1.0 };
            source.read_band(self.planes_of(layers), Some(Band { levels: [self.level.value; 2], reach }), band)?;
            planes = band;
        }
        if let Some(edit) = self.block_edit {
            *totals = self.march_block(edit, (planes, first), layers.clone(), scratch, marched, patch);
        } else {
            *totals = if let Some(source) = self.sparse() {
                self.kernel.march_sparse(source, self.level, layers.clone(), (scratch, gathered), patch)
            } else if let Some(source) = self.banded().filter(|_| !self.needs_planes()) {
                self.kernel.march_band(source, self.level, layers.clone(), (scratch, bricks), patch)?
            } else {
                self.march_layers((planes, first), layers.clone(), scratch, patch)
            };
            self.edit.map_or(Ok(()), |edit| edit.apply(patch, layers.clone()))?;
        }
        if !self.keeps_sites {
            patch.sites.clear();
        }
        self.mark_seams((read, first), slab)
    }

    /// Records a part's seam, if this slab is its first or its last. `read` has the planes from `first` on, if any.
    fn mark_seams<P>(&self, (read, first): (&PlaneBuffer, usize), slab: &mut SlabWork<P>) -> Result<()> {
        let plane_bytes = self.grid.header.plane_bytes();
        let checksum = |plane: usize| -> Result<u32> {
            if self.banded().is_none() {
                return Ok(crc32fast::hash(&read.bytes()[(plane - first) * plane_bytes..][..plane_bytes]));
            }
            let mut whole = PlaneBuffer::default();
            self.grid.source.read(plane..plane + 1, &mut whole)?;
            Ok(crc32fast::hash(whole.bytes()))
        };
        let Range { start, end } = slab.layers;
        if start == self.layers.start && start > 0 {
            let vertices = std::mem::take(&mut slab.patch.repeated);
            slab.totals.seams[0] = Seam { vertices, checksum: checksum(start - 1)? };
        }
        if end == self.layers.end && end <= self.grid.header.dims[2] {
            slab.totals.seams[1] = Seam { vertices: slab.patch.continued, checksum: checksum(end - 1)? };
        }
        Ok(())
    }
}

impl PatchSource for Extraction<'_> {
    type Findings = SlabTotals;

    /// The middle of the grid, in the output's coordinates.
    fn middle(&self) -> DVec3 {
        self.kernel.placement.bounds(self.grid.header.dims, 0.0).middle()
    }

    fn run<P: Default + Send>(
        &self,
        prepare: impl Fn(&Patch, &mut P) + Sync,
        mut accept: impl FnMut(&Patch, &mut P) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<SlabTotals> {
        let header = &self.grid.header;
        let mut next_layer = self.layers.start;
        let mut total = SlabTotals::default();
        let most_layers = (SLAB_SAMPLES / header.plane_samples()).max(4);
        let suitable_layers = AtomicUsize::new((FIRST_SLAB_SAMPLES / header.plane_samples()).max(4));
        self.grid.for_each_slab(
            |slab: &mut SlabWork<P>| {
                let of_band = self.banded().filter(|_| !self.needs_planes()).map(|_| band::SLAB_LAYERS);
                let layers = self.slab_layers.or(of_band).unwrap_or(suitable_layers.load(Relaxed));
                let layers = if self.block_edit.is_some() { 1 } else { layers };
                // The layer between two blocks is a slab by itself, since its planes have to be copied.
                let in_block = |size: usize| (next_layer.next_multiple_of(size) - next_layer).max(1);
                let layers = self.grid.source.block_planes().map_or(layers, |size| layers.min(in_block(size)));
                slab.layers = next_layer..self.layers.end.min(self.seam_at(next_layer + layers));
                next_layer = slab.layers.end;
                (!slab.layers.is_empty()).then(|| {
                    if self.sparse().is_some() || self.banded().is_some() { 0..0 } else { self.planes_of(&slab.layers) }
                })
            },
            |planes, slab| {
                self.make_patch(planes, slab)?;
                if slab.layers.len() > 1 {
                    let layers = PATCH_TRIANGLES * slab.layers.len() / slab.patch.triangles.len().max(1);
                    suitable_layers.store(layers.min(2 * slab.layers.len()).clamp(2, most_layers), Relaxed);
                }
                prepare(&slab.patch, &mut slab.prepared);
                Ok(())
            },
            |slab| {
                total.add(&slab.totals);
                if slab.layers.start == self.layers.start {
                    total.seams[0] = slab.totals.seams[0];
                }
                total.seams[1] = slab.totals.seams[1];
                progress((slab.layers.end - self.layers.start) as f64 / self.layers.len() as f64)?;
                accept(&slab.patch, &mut slab.prepared)
            },
        )?;
        Ok(total)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;

    use super::super::signs::tests::vector_levels;
    use super::*;
    use crate::mesh::{Measures, Mesh, TriangleMesh, VertexSite};
    use crate::observer::UNOBSERVED;

    fn mesh_and_measures(extraction: &Extraction) -> (Mesh, Measures) {
        let mut mesh = Mesh::default();
        let mut measures = Measures::default();
        let prepare = |patch: &Patch, part: &mut Measures| *part = Measures::of_patch(patch, extraction.middle());
        let accept = |patch: &Patch, part: &mut Measures| {
            measures.add(part);
            mesh.append(patch)
        };
        extraction.run(prepare, accept, UNOBSERVED).unwrap();
        (mesh, measures)
    }

    #[test]
    fn each_vertex_lies_at_its_site() {
        let mut random = fastrand::Rng::with_seed(3);
        let samples = Array3::from_shape_simple_fn((9, 5, 70), || random.f32());
        let grid = Grid::from_view(samples.view(), DAffine3::IDENTITY).unwrap();
        let level = Level { value: 0.5, inside: Inside::Above };
        for (border, topology) in [(Border::Voxel, Topology::Classic), (Border::Open, Topology::Trilinear)] {
            let extraction =
                Extraction::new(&grid, Settings { level, border, topology, transform: DAffine3::IDENTITY });
            let (surface, _) = TriangleMesh::collect(&extraction.unwrap().with_sites(), UNOBSERVED).unwrap();
            assert_eq!(surface.sites.len(), surface.vertices.len());
            assert_eq!(surface.sites.contains(&VertexSite::Cell), topology == Topology::Trilinear);
            // The array's last axis is stored fastest.
            for (&[k, j, i], site) in surface.vertices.iter().zip(&surface.sites) {
                let indices = [i, j, k];
                let between = Vec::from_iter((0..3).filter(|&axis| indices[axis].fract() != 0.0));
                match *site {
                    VertexSite::Edge { start, axis } => {
                        assert_eq!(
                            (start, vec![usize::from(axis)]),
                            (indices.map(|index| index.floor() as i32), between)
                        );
                    }
                    VertexSite::Cell => assert!(between.len() > 1),
                }
            }
        }
    }

    #[test]
    fn neither_slab_size_nor_vector_width_changes_a_bit() {
        let mut random = fastrand::Rng::with_seed(2);
        let samples = Array3::from_shape_simple_fn((13, 7, 131), || random.f32());
        let grid = Grid::from_view(samples.view(), DAffine3::from_rotation_x(0.4)).unwrap();
        for (border, topology) in [Border::Voxel, Border::Sample, Border::Open]
            .into_iter()
            .flat_map(|border| [(border, Topology::Classic), (border, Topology::Trilinear)])
        {
            let settings = Settings {
                level: Level { value: 0.5, inside: Inside::Above },
                border,
                topology,
                transform: DAffine3::IDENTITY,
            };
            let mut extraction = Extraction::new(&grid, settings).unwrap();
            let expected = mesh_and_measures(&extraction);
            assert!(expected.1.triangles > 10_000);
            for (layers, simd_level) in (1..=15).zip(vector_levels().into_iter().cycle()) {
                (extraction.slab_layers, extraction.kernel.simd_level) = (Some(layers), simd_level);
                assert!(mesh_and_measures(&extraction) == expected, "{border:?}, {layers} layers, {simd_level:?}");
            }
        }
    }
}
