//! Grids of typed samples: where they lie, how their planes are read, and which level suits them.
//!
//! Sizes and indices are in storage order, fastest axis first. A plane is every sample with the
//! same last index; a slab is a run of planes.

mod array;
mod band;
mod crossing;
mod derived;
mod excerpt;
mod gradient;
mod guess;
mod histogram;
mod interpolation;
mod kind;
mod labels;
mod level;
mod masked;
mod patchiness;
mod placement;
mod sample;
mod section;
mod source;
mod stats;
mod stops;
mod threshold;
mod truth;
mod window;

use std::ops::Range;

pub use array::Element;
pub use band::{BRICK_SAMPLES, Band, CUBIC_BRICK, ComputedPlanes, Cuboid, SampleSink};
pub use crossing::{Crossing, CrossingCursor, PlaneCrossings};
pub use gradient::around_edge;
pub use guess::{LevelChoice, halfway};
pub use half::f16;
pub use interpolation::trilinear;
pub use kind::Kind;
pub use labels::{LABEL_TOLERANCE, LabelEntry, check_labels};
pub use level::{Inside, Level, Rescale};
pub use placement::Placement;
pub use sample::with_sample_type;
pub use sample::{Sample, SampleType};
pub use section::{Section, Slicer};
pub use source::{Access, Converted, Gathered, GridFunction, PlaneBuffer, PlaneSource, SparsePlanes};
pub use stats::SampleStats;
pub use stops::Stops;

use crate::error::{Result, bail};
use crate::hint::CROP;
use crate::parallel;

/// Keeps the vertices of one layer within 32-bit indices.
const MAX_PLANE_SAMPLES: usize = 1 << 30;
/// Larger planes are computed one at a time, to save memory.
const MAX_BRICKED_PLANE: usize = 1 << 21;
const MAX_SIDE: usize = 1 << 28;

pub struct Grid<'a> {
    pub header: Header,
    pub source: Box<dyn PlaneSource + 'a>,
}

/// All that is known of a grid without reading its samples.
#[derive(Debug, Clone)]
pub struct Header {
    /// The name of the format that it was read from.
    pub format: &'static str,
    pub dims: [usize; 3],
    pub sample_type: SampleType,
    /// The sample type in the file. It differs from `sample_type` after a conversion, such as of no-data to
    /// NaN.
    pub stored_type: SampleType,
    pub rescale: Rescale,
    pub placement: Placement,
    /// The indices that stay in their place under a new spacing.
    pub pivot: glam::DVec3,
    pub content: Content,
    /// Whether this is a picture with no placement of its own, whose first row is the top.
    pub is_picture: bool,
    /// Whether it has been drawn from outlines on a lattice of its own, which no other layer shares.
    pub is_of_outlines: bool,
    /// Whether its last samples along each axis lie a whole period after its first, if it is periodic.
    pub repeats_ends: bool,
    /// Whether its format is one for maps alone.
    pub is_of_map_format: bool,
    /// Whether its file can hold several arrays or series to choose from.
    pub has_datasets: bool,
    /// How many time points or channels the file has. The grid is one of them.
    pub frames: usize,
    pub frame: usize,
    pub labels: Vec<LabelEntry>,
    pub atoms: Vec<crate::geometry::Atom>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

/// What a file says its samples are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// A plain array, from a format that implies nothing about what the samples mean.
    Bare,
    Intensities,
    Labels,
    /// Signed, and negative inside.
    Distances,
}

impl Header {
    /// A header with the identity placement. Refuses sizes past the limits, so that no product of
    /// them overflows later.
    pub fn new(dims: [usize; 3], sample_type: SampleType) -> Result<Self> {
        check_size(dims)?;
        let (rescale, placement) = Default::default();
        Ok(Self {
            format: "array",
            dims,
            sample_type,
            stored_type: sample_type,
            is_picture: false,
            is_of_outlines: false,
            repeats_ends: false,
            is_of_map_format: false,
            has_datasets: false,
            rescale,
            placement,
            pivot: glam::DVec3::ZERO,
            content: Content::Intensities,
            frames: 1,
            frame: 0,
            labels: vec![],
            atoms: vec![],
            notes: vec![],
        })
    }

    /// Whether the frames are layers of labels that overlap.
    pub fn has_layers(&self) -> bool {
        self.labels.iter().any(|label| label.layer > 0)
    }

    /// Whether it is a flat grid that lies on the earth.
    pub fn is_map(&self) -> bool {
        let system = self.placement.system;
        self.dims.contains(&1) && (system.epsg.is_some() || system.is_in_degrees || self.is_of_map_format)
    }

    pub fn plane_samples(&self) -> usize {
        self.dims[0] * self.dims[1]
    }

    pub fn plane_bytes(&self) -> usize {
        self.plane_samples() * self.sample_type.size()
    }

    pub fn samples(&self) -> u64 {
        self.plane_samples() as u64 * self.dims[2] as u64
    }

    pub fn bytes(&self) -> u64 {
        self.samples() * self.sample_type.size() as u64
    }

    /// Whether the file or the options say where the samples lie. A bare array does not.
    pub fn has_place(&self) -> bool {
        self.content != Content::Bare || self.placement.named_affine() != glam::DAffine3::IDENTITY
    }

    /// Takes the place of another grid if it has that one's size, and returns whether it did.
    pub fn adopt_placement(&mut self, other: &Placement, dims: [usize; 3]) -> bool {
        let adopts = self.named_dims() == other.named_axes.map(|axis| dims[axis]);
        if adopts {
            let named_axes = self.placement.named_axes;
            self.placement = match other.named_axes == named_axes {
                true => other.clone(),
                false => other.stored_as(named_axes, dims),
            };
        }
        adopts
    }

    /// The sizes in the order in which the user names the axes.
    pub fn named_dims(&self) -> [usize; 3] {
        self.placement.named_axes.map(|axis| self.dims[axis])
    }
}

/// Checks the size limits. A source that supports `narrow` may exceed them until it has been cropped.
pub fn check_size(dims @ [nx, ny, nz]: [usize; 3]) -> Result<()> {
    if dims.contains(&0) {
        bail!(Malformed, "the grid is {nx} × {ny} × {nz}, so it has no samples");
    }
    if dims.iter().any(|&side| side > MAX_SIDE) || nx.saturating_mul(ny) > MAX_PLANE_SAMPLES {
        bail!(
            TooLarge,
            "a grid of {nx} × {ny} × {nz} is past the limit of 2^28 samples a side and 2^30 a plane; \
             check the header, or keep it as Zarr or HDF5 and read it in tiles with {CROP}"
        );
    }
    Ok(())
}

impl<'a> Grid<'a> {
    pub fn new(header: Header, source: impl PlaneSource + 'a) -> Self {
        Self { header, source: Box::new(source) }
    }

    /// A grid of samples that are in memory, and of the header's type.
    pub fn from_samples<T: Sample>(header: Header, samples: Vec<T>) -> Self {
        let plane_bytes = header.plane_bytes();
        Self::new(header, source::Memory { samples: PlaneBuffer::of(samples), plane_bytes })
    }

    /// Reads the slabs that `plan` names, runs `work` on them in parallel, and `commit`s the
    /// results in order. A slab starts no earlier than the last plane of the one before.
    pub fn for_each_slab<T: Default + Send>(
        &self,
        mut plan: impl FnMut(&mut T) -> Option<Range<usize>> + Send,
        work: impl Fn(&PlaneBuffer, &mut T) -> Result<()> + Sync,
        mut commit: impl FnMut(&mut T) -> Result<()> + Send,
    ) -> Result<()> {
        let reads_in_parallel = self.source.access() == Access::Random;
        parallel::in_order(
            |(range, planes, item): &mut (Range<usize>, PlaneBuffer, T)| {
                let Some(planned) = plan(item) else { return Ok(false) };
                *range = planned;
                if !reads_in_parallel {
                    self.source.read(range.clone(), planes)?;
                }
                Ok(true)
            },
            |(range, planes, item)| {
                if reads_in_parallel && range.start < range.end {
                    self.source.read(range.clone(), planes)?;
                }
                let outcome = work(planes, item);
                planes.release();
                outcome
            },
            |(_, _, item)| commit(item),
        )
    }

    /// Plane ranges of about `bytes` bytes each, which cover the grid without overlap.
    pub fn slabs(&self, bytes: usize) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let depth = self.header.dims[2];
        let planes = (bytes / self.header.plane_bytes()).max(1);
        let is_in_bricks = self.source.computed().is_some() && self.header.plane_samples() <= MAX_BRICKED_PLANE;
        let planes = if is_in_bricks { planes.next_multiple_of(CUBIC_BRICK.z) } else { planes };
        (0..depth).step_by(planes).map(move |first| first..depth.min(first + planes))
    }

    /// Hands every sample's bytes to `take`, in storage order. They are read or computed on all cores.
    pub fn copy_samples(&self, mut take: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        let mut slabs = self.slabs(1 << 17);
        let keep = |planes: &PlaneBuffer, copy: &mut Vec<u8>| {
            planes.bytes().clone_into(copy);
            Ok(())
        };
        self.for_each_slab(|_| slabs.next(), keep, |bytes| take(bytes))
    }

    /// What `convert` makes of each sample's real value, in storage order.
    pub fn collect_values<U: Send>(&self, convert: impl Fn(f64) -> U + Sync) -> Result<Vec<U>> {
        let mut values = Vec::new();
        crate::memory::reserve(&mut values, self.header.samples() as usize);
        self.copy_samples(|bytes| {
            with_sample_type!(self.header.sample_type, T => {
                let samples = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
                values.extend(samples.map(|sample| convert(self.header.rescale.apply(Sample::to_f64(sample)))));
            });
            Ok(())
        })?;
        Ok(values)
    }

    /// The same grid, read once and held in memory.
    pub fn load(&self) -> Result<Grid<'static>> {
        let mut samples = PlaneBuffer::default();
        self.source.read(0..self.header.dims[2], &mut samples)?;
        let source = source::Memory { samples: samples.into_owned(), plane_bytes: self.header.plane_bytes() };
        Ok(Grid::new(self.header.clone(), source))
    }
}
