//! Samples that are computed only in a narrow band around a surface.

use std::ops::Range;

use glam::USizeVec3;

use super::{Grid, GridFunction, PlaneBuffer, PlaneSource};
use crate::error::Result;

/// How many samples are computed together.
pub const BRICK_SAMPLES: usize = 64;
pub const CUBIC_BRICK: USizeVec3 = USizeVec3::splat(4);
const FLAT_BRICK: USizeVec3 = USizeVec3::new(8, 8, 1);

/// The samples within `reach` steps of where a function is at one of two levels, or is missing.
#[derive(Debug, Clone, Copy)]
pub struct Band {
    pub levels: [f64; 2],
    pub reach: f64,
}

impl Band {
    /// If no value from `low` to `high` is at a level, even as `f32`: one of them, to stand in for all.
    pub fn stand_in(&self, low: f64, high: f64) -> Option<f32> {
        let [low, high] = [low as f32, high as f32];
        self.levels.iter().all(|&level| level < low.into() || level > high.into()).then_some(low)
    }
}

/// The indices from `start` up to but not including `end`.
#[derive(Debug, Clone, Copy)]
pub struct Cuboid {
    pub start: USizeVec3,
    pub end: USizeVec3,
}

impl Cuboid {
    pub fn of_planes([width, height, _]: [usize; 3], planes: Range<usize>) -> Self {
        Self { start: USizeVec3::new(0, 0, planes.start), end: USizeVec3::new(width, height, planes.end) }
    }

    pub fn size(self) -> USizeVec3 {
        self.end - self.start
    }

    /// Its two halves, which meet between bricks. `None` if it is one brick.
    pub fn halves(self, brick: USizeVec3) -> Option<[Self; 2]> {
        let size = self.size();
        let axis = USizeVec3::select(size.cmpgt(brick), size, USizeVec3::ZERO).max_position();
        let (mut low, mut high) = (self, self);
        low.end[axis] = self.start[axis] + size[axis].div_ceil(2 * brick[axis]) * brick[axis];
        high.start[axis] = low.end[axis];
        (size[axis] > brick[axis]).then_some([low, high])
    }

    /// Its parts of this size, x fastest. Those at its far sides may be smaller.
    pub fn parts(self, size: USizeVec3) -> impl Iterator<Item = Self> {
        let along = move |axis: usize| (self.start[axis]..self.end[axis]).step_by(size[axis]);
        let starts =
            along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| USizeVec3::new(x, y, z))));
        starts.map(move |start| Self { start, end: self.end.min(start + size) })
    }
}

/// Takes the samples of some planes, in any order and each once.
pub trait SampleSink {
    /// The size of a brick. Bricks lie side by side from the start of the planes.
    fn brick_size(&self) -> USizeVec3;

    /// `values` are those of a whole brick, x fastest, even if `cuboid` is cut short.
    fn brick(&mut self, cuboid: Cuboid, values: &[f32; BRICK_SAMPLES]);

    /// These samples are outside the band, and `stand_in` is on their side of it.
    fn uniform(&mut self, cuboid: Cuboid, stand_in: f32);
}

/// Planes of `f32` that are computed as they are asked for.
pub trait ComputedPlanes: Sync {
    fn dims(&self) -> [usize; 3];

    /// Whether a band takes less work than all samples.
    fn has_band(&self) -> bool;

    /// Without a band, every sample is computed.
    fn compute(&self, planes: Range<usize>, band: Option<Band>, sink: &mut dyn SampleSink) -> Result<()>;

    /// As whole planes, with stand-ins outside the band.
    fn read_band(&self, planes: Range<usize>, band: Option<Band>, into: &mut PlaneBuffer) -> Result<()> {
        let whole = Cuboid::of_planes(self.dims(), planes.clone());
        let samples = bytemuck::cast_slice_mut(into.fill(size_of::<f32>() * whole.size().element_product()));
        self.compute(planes, band, &mut WholePlanes { whole, samples })
    }
}

struct WholePlanes<'a> {
    whole: Cuboid,
    samples: &'a mut [f32],
}

impl WholePlanes<'_> {
    /// `fill` also gets the y and z of each row within the cuboid.
    #[inline(always)]
    fn for_rows(&mut self, cuboid: Cuboid, fill: impl Fn(&mut [f32], usize, usize)) {
        let (start, size, whole) = (cuboid.start - self.whole.start, cuboid.size(), self.whole.size());
        for z in 0..size.z {
            for y in 0..size.y {
                fill(&mut self.samples[((start.z + z) * whole.y + start.y + y) * whole.x + start.x..][..size.x], y, z);
            }
        }
    }
}

impl SampleSink for WholePlanes<'_> {
    fn brick_size(&self) -> USizeVec3 {
        if self.whole.size().z > 2 { CUBIC_BRICK } else { FLAT_BRICK }
    }

    fn brick(&mut self, cuboid: Cuboid, values: &[f32; BRICK_SAMPLES]) {
        let brick = self.brick_size();
        self.for_rows(cuboid, |row, y, z| row.copy_from_slice(&values[(z * brick.y + y) * brick.x..][..row.len()]));
    }

    fn uniform(&mut self, cuboid: Cuboid, stand_in: f32) {
        self.for_rows(cuboid, |row, _, _| row.fill(stand_in));
    }
}

impl Grid<'_> {
    /// The same within the band. Beyond it, computed samples tell only their side.
    pub fn narrowed_to(self, band: Band) -> Self {
        match self.source.computed().is_some_and(|planes| planes.has_band()) {
            true => Self::new(self.header, Narrowed(self.source, band)),
            false => self,
        }
    }
}

struct Narrowed<'a>(Box<dyn PlaneSource + 'a>, Band);

impl PlaneSource for Narrowed<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        self.0.computed().expect("only such a grid is narrowed").read_band(planes, Some(self.1), into)
    }

    fn function(&self) -> Option<&dyn GridFunction> {
        self.0.function()
    }
}
