//! Marches one slab into a patch. The patch depends on nothing but the slab's samples.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::Border;
use super::cells::{Cases, Cells, Run};
use super::crossings::{Interpolation, SamplePlane, VertexPlacer, push_sites};
use super::signs::{BitPlane, Classify, classify_rows};
use super::trilinear::{Decisions, Trilinear};
use crate::grid::Placement;
use crate::mesh::{Patch, VertexSite};

/// What marching found out about the samples, in one slab or summed over all.
#[derive(Debug, Clone, Copy, Default)]
pub struct SlabTotals {
    /// The number of NaN samples.
    pub missing: u64,
    /// False if the level misses the data, or only ever lies on samples.
    pub crosses_between_samples: bool,
    /// The number of edges on which the surface passes from a sample to the padding.
    pub border_crossings: u64,
    /// The planes that a part of a split job has in common with the part before and the part after.
    pub seams: [Seam; 2],
}

impl SlabTotals {
    /// Adds all but the seams.
    pub fn add(&mut self, other: &Self) {
        self.missing += other.missing;
        self.border_crossings += other.border_crossings;
        self.crosses_between_samples |= other.crosses_between_samples;
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Seam {
    /// How many vertices lie in the plane.
    pub vertices: usize,
    /// The CRC-32 of the samples in the plane.
    pub checksum: u32,
}

/// What all slabs of a grid share.
pub struct Kernel {
    pub simd_level: Level,
    pub lattice: BitPlane,
    pub depth: usize,
    pub placement: Placement,
    pub interpolation: Interpolation,
    pub cases: Cases,
    pub trilinear: Option<Trilinear>,
    /// Whether patches get the site of each vertex.
    pub records_sites: bool,
}

/// Buffers that one slab leaves to the next.
#[derive(Default)]
pub struct Scratch {
    bits: [Vec<u64>; 2],
    cells: Cells,
    decisions: Decisions,
    on_padding: Vec<u32>,
}

/// Compiles scalar code for the baseline and for AVX2, whose bit instructions it gains from. `dispatch!` would
/// make four copies for each sample type, and the other two are no faster.
macro_rules! dispatch_scalar {
    ($level:expr, $work:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            level if let Some(avx2) = level.as_avx2() => fearless_simd::Simd::vectorize(
                avx2,
                #[inline(always)]
                || $work,
            ),
            _ => $work,
        }
    };
}

const FIRST_VERTICES: usize = 1 << 12;

/// The first vertex on a plane's edges along x, and the first on those along y.
type PlaneStarts = [u32; 2];

impl Kernel {
    /// The planes whose samples these layers need.
    pub fn planes_of(&self, layers: &Range<usize>) -> Range<usize> {
        layers.start.saturating_sub(1)..layers.end.min(self.depth)
    }

    /// `range` is the least and the greatest stored value that is inside.
    pub fn march<T: Classify>(
        &self,
        samples: &[T],
        range: [T; 2],
        layers: Range<usize>,
        scratch: &mut Scratch,
        patch: &mut Patch,
    ) -> SlabTotals {
        let lattice = self.lattice;
        let plane_samples = self.lattice.width * self.lattice.height;
        let first_plane = self.planes_of(&layers).start as isize;
        let samples_of = |plane: isize| {
            let start = usize::try_from(plane - first_plane).ok().map(|index| index * plane_samples);
            start.and_then(|start| samples.get(start..start + plane_samples)).unwrap_or_default()
        };
        let classify = |plane: isize, bits: &mut Vec<u64>| {
            if samples_of(plane).is_empty() {
                bits.clear();
            }
            bits.resize(lattice.words(), 0);
            dispatch!(self.simd_level, simd => classify_rows(simd, samples_of(plane), range, lattice, &mut bits[lattice.row_words..]))
        };
        self.march_planes::<T, false>(|plane| (samples_of(plane), &[]), classify, layers, scratch, patch)
    }

    /// `samples_of` gives the `samples` and `bricks` of a `SamplePlane`. `classify` fills in a plane's bits, and returns
    /// how many of its samples are missing.
    #[inline(always)]
    pub(super) fn march_planes<'s, T: Classify, const IN_BRICKS: bool>(
        &self,
        samples_of: impl Fn(isize) -> (&'s [T], &'s [usize]),
        classify: impl Fn(isize, &mut Vec<u64>) -> u64,
        layers: Range<usize>,
        scratch: &mut Scratch,
        patch: &mut Patch,
    ) -> SlabTotals {
        let lattice = self.lattice;
        let Scratch { bits: [lower_bits, upper_bits], cells, decisions, on_padding } = scratch;
        patch.clear();
        // Growing from nothing would take a tenth of a small grid's time.
        patch.vertices.reserve(FIRST_VERTICES);
        patch.triangles.reserve(2 * FIRST_VERTICES);
        on_padding.clear();
        let axes = self.placement.affine.matrix3;
        let mut placer = VertexPlacer {
            lattice,
            interpolation: self.interpolation,
            steps: [axes.x_axis, axes.y_axis],
            vertices: &mut patch.vertices,
            on_padding,
            crosses_between_samples: false,
        };
        let mut missing = 0;
        let mut lower_starts = None;
        classify(layers.start as isize - 1, upper_bits);
        for layer in layers.map(|layer| layer as isize) {
            std::mem::swap(lower_bits, upper_bits);
            missing += classify(layer, upper_bits);
            let plane = |plane, bits| {
                let (samples, bricks) = samples_of(plane);
                SamplePlane { samples, bricks, bits, origin: self.placement.plane_origin(plane) }
            };
            let (lower, upper) = (plane(layer - 1, &lower_bits[..]), plane(layer, &upper_bits[..]));
            self.find_cells(cells, [lower.bits, upper.bits]);

            let lower_start = *lower_starts.get_or_insert_with(|| {
                let starts = self.place_in_plane::<T, IN_BRICKS>(&mut placer, &cells.runs, lower);
                patch.repeated = placer.vertices.len();
                starts
            });
            let z = placer.vertices.len() as u32;
            dispatch_scalar!(self.simd_level, placer.place::<2, IN_BRICKS, T>(&cells.runs, lower, upper));
            let inner_start = placer.vertices.len();
            if let Some(trilinear) = &self.trilinear {
                dispatch_scalar!(self.simd_level, trilinear.decide(lattice, cells, [lower, upper], decisions));
                placer.vertices.resize(inner_start + decisions.inner_vertices, [0.0; 3]);
            }
            let ([x0, y0], [x1, y1]) = (
                lower_start,
                *lower_starts.insert(self.place_in_plane::<T, IN_BRICKS>(&mut placer, &cells.runs, upper)),
            );
            // No edge within the padding is crossed, so the counters of parallel edges start at the same vertex.
            let first = [x0, x0, x1, x1, y0, y0, y1, y1, z, z, z, z, inner_start as u32, 0, 0, 0];
            self.triangulate(cells, decisions, first, &mut patch.triangles);
            if let Some(trilinear) = self.trilinear.as_ref().filter(|_| decisions.inner_vertices > 0) {
                trilinear.complete(decisions, inner_start, placer.vertices, &mut patch.triangles);
            }
            if self.records_sites {
                self.record_sites(&cells.runs, [lower.bits, upper.bits], layer, decisions, &mut patch.sites);
            }
            patch.layer_ends.push(patch.triangles.len());
        }
        let crosses_between_samples = placer.crosses_between_samples;
        let repeated = on_padding.partition_point(|&vertex| (vertex as usize) < patch.repeated);
        let border_crossings = (on_padding.len() - repeated) as u64;
        let totals = SlabTotals { missing, crosses_between_samples, border_crossings, ..SlabTotals::default() };
        patch.continued = lower_starts.map_or(0, |[first, _]| patch.vertices.len() - first as usize);
        if self.interpolation.border == Border::Open {
            patch.cut_away(on_padding);
        }
        totals
    }

    /// Appends the sites of a layer's vertices, in the order in which `march` has placed them.
    fn record_sites(
        &self,
        runs: &[Run],
        [lower, upper]: [&[u64]; 2],
        layer: isize,
        decisions: &Decisions,
        sites: &mut Vec<VertexSite>,
    ) {
        let push_plane = |bits, z, sites: &mut _| {
            push_sites::<0>(self.lattice, runs, [bits; 2], z, sites);
            push_sites::<1>(self.lattice, runs, [bits; 2], z, sites);
        };
        // After a slab's first layer, the lower plane has been recorded as the upper one of the layer before.
        if sites.is_empty() {
            push_plane(lower, layer - 1, sites);
        }
        push_sites::<2>(self.lattice, runs, [lower, upper], layer - 1, sites);
        sites.resize(sites.len() + decisions.inner_vertices, VertexSite::Cell);
        push_plane(upper, layer, sites);
    }

    fn find_cells(&self, cells: &mut Cells, planes: [&[u64]; 2]) {
        dispatch!(self.simd_level, simd => cells.find(simd, self.lattice, planes));
    }

    fn place_in_plane<T: Classify, const IN_BRICKS: bool>(
        &self,
        placer: &mut VertexPlacer,
        runs: &[Run],
        plane: SamplePlane<T>,
    ) -> PlaneStarts {
        let along_x = placer.vertices.len() as u32;
        dispatch_scalar!(self.simd_level, placer.place::<0, IN_BRICKS, T>(runs, plane, plane));
        let along_y = placer.vertices.len() as u32;
        dispatch_scalar!(self.simd_level, placer.place::<1, IN_BRICKS, T>(runs, plane, plane));
        [along_x, along_y]
    }

    fn triangulate(&self, cells: &Cells, decisions: &mut Decisions, first: [u32; 16], triangles: &mut Vec<[u32; 3]>) {
        match self.trilinear.as_ref().filter(|_| !decisions.are_classic()) {
            Some(trilinear) => {
                dispatch!(self.simd_level, simd => trilinear.triangulate(simd, decisions, first, triangles))
            }
            None => dispatch!(self.simd_level, simd => self.cases.triangulate(simd, &cells.cases, first, triangles)),
        }
    }
}
