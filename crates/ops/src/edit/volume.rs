//! A grid that is computed from others, a block of planes at a time and on all cores.
//!
//! Each plane is kept until every step that reads it has passed it. So an input is read once, from first to last,
//! however far the steps reach, and memory does not grow with the depth of the grid.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::Pod;

use super::inside_volume::InsideVolume;
use isomarch_core::error::Result;
use isomarch_core::grid::{Access, Grid, Header, PlaneBuffer, PlaneCrossings, PlaneSource};
use isomarch_core::memory::zeros;
use isomarch_core::parallel::{self, SeparatePool, lock};

/// About so many samples make a block.
const BLOCK_SAMPLES: usize = 1 << 22;

/// The samples of consecutive planes, as `u64` so that they are aligned for any sample type.
type Block = Arc<Vec<u64>>;

/// The samples of one plane, and the crossings on its edges where the step that made it gives them.
#[derive(Clone)]
pub struct MadePlane {
    block: Block,
    bytes: Range<usize>,
    pub crossings: Arc<PlaneCrossings>,
}

impl MadePlane {
    pub fn samples<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.as_ref())
    }
}

impl AsRef<[u8]> for MadePlane {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.block)[self.bytes.clone()]
    }
}

/// A plane that a step is to fill. Its samples hold what an earlier one has left.
pub struct NewPlane<'a> {
    bytes: &'a mut [u8],
    pub crossings: Arc<PlaneCrossings>,
}

impl NewPlane<'_> {
    pub fn samples<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.bytes)
    }

    pub fn samples_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self.bytes)
    }
}

/// Consecutive planes of a step's input.
pub struct Slab<'a> {
    pub header: &'a Header,
    pub range: Range<usize>,
    planes: Vec<MadePlane>,
}

impl Slab<'_> {
    /// For a plane beyond the slab, this gives the nearest.
    pub fn plane(&self, z: isize) -> &MadePlane {
        &self.planes[(z - self.range.start as isize).clamp(0, self.planes.len() as isize - 1) as usize]
    }

    /// Likewise for a row.
    #[inline(always)]
    pub fn row<T: Pod>(&self, y: isize, z: isize) -> &[T] {
        let [width, height, _] = self.header.dims;
        &self.plane(z).samples()[y.clamp(0, height as isize - 1) as usize * width..][..width]
    }
}

/// Divides some planes into strips of so many rows. Each strip has its rows, and their samples in every plane.
pub fn strips<'a, T>(
    planes: impl Iterator<Item = &'a mut [T]>,
    [width, height, _]: [usize; 3],
    rows: usize,
) -> Vec<(Range<usize>, Vec<&'a mut [T]>)> {
    let mut strips = Vec::from_iter((0..height).step_by(rows).map(|top| (top..height.min(top + rows), vec![])));
    for plane in planes {
        strips.iter_mut().zip(plane.chunks_mut(rows * width)).for_each(|(strip, samples)| strip.1.push(samples));
    }
    strips
}

/// One step of editing.
pub trait Filter: Send + Sync {
    /// The planes of the inputs that these planes need. Any beyond the grid are left out.
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes
    }

    /// Fills in the planes from `first` on. It may start rayon jobs.
    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()>;

    fn gives_crossings(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub struct Volume<'a>(Arc<Node<'a>>);

struct Node<'a> {
    header: Header,
    filter: Box<dyn Filter + 'a>,
    inputs: Vec<Reader<'a>>,
    is_read_once: bool,
    cache: Mutex<Cache>,
    inside_volume: OnceLock<Arc<InsideVolume>>,
}

#[derive(Default)]
struct Cache {
    planes: BTreeMap<usize, MadePlane>,
    /// For each reader, the first plane of its latest read.
    positions: Vec<usize>,
    /// Fresh memory is slow, so a block is used again once no plane refers to it.
    blocks: Vec<Block>,
}

impl<'a> Volume<'a> {
    pub fn of(grid: Grid<'a>) -> Self {
        let is_read_once = grid.source.access() == Access::Once;
        Self::with_node(grid.header.clone(), Box::new(grid), vec![], is_read_once)
    }

    /// Where two inputs have a source in common, the one that reaches further must come first.
    pub fn new(header: Header, inputs: &[&Self], filter: impl Filter + 'a) -> Self {
        let is_read_once = inputs.iter().any(|input| input.0.is_read_once);
        let header = Header { stored_type: header.sample_type, ..header };
        Self::with_node(header, Box::new(filter), inputs.iter().map(|input| input.reader()).collect(), is_read_once)
    }

    fn with_node(header: Header, filter: Box<dyn Filter + 'a>, inputs: Vec<Reader<'a>>, is_read_once: bool) -> Self {
        Self(Arc::new(Node {
            header,
            filter,
            inputs,
            is_read_once,
            cache: Mutex::default(),
            inside_volume: OnceLock::new(),
        }))
    }

    pub fn header(&self) -> &Header {
        &self.0.header
    }

    pub fn has_crossings(&self) -> bool {
        self.0.filter.gives_crossings()
    }

    /// The measure that each plane is added to as it is made. A volume has one at most.
    pub fn inside_volume(&self, new: impl FnOnce(&Header) -> InsideVolume) -> Arc<InsideVolume> {
        self.0.inside_volume.get_or_init(|| Arc::new(new(self.header()))).clone()
    }

    pub fn into_grid(self) -> Grid<'a> {
        Grid::new(self.header().clone(), Planes { reader: self.reader(), pool: SeparatePool::default() })
    }

    fn reader(&self) -> Reader<'a> {
        let positions = &mut lock(&self.0.cache).positions;
        positions.push(0);
        Reader { volume: self.clone(), index: positions.len() - 1 }
    }
}

struct Reader<'a> {
    volume: Volume<'a>,
    index: usize,
}

impl Reader<'_> {
    fn is_ready(&self, mut range: Range<usize>) -> bool {
        let cache = lock(&self.volume.0.cache);
        range.all(|z| cache.planes.contains_key(&z))
    }

    fn read(&self, range: Range<isize>) -> Result<Slab<'_>> {
        let node = &*self.volume.0;
        let depth = node.header.dims[2] as isize;
        let start = range.start.clamp(0, depth - 1);
        let range = start as usize..range.end.clamp(start + 1, depth) as usize;
        let cache = &mut *lock(&node.cache);
        cache.positions[self.index] = range.start;
        cache.planes = cache.planes.split_off(cache.positions.iter().min().unwrap_or(&0));
        for z in range.clone() {
            if !cache.planes.contains_key(&z) {
                node.compute_block_of(z, cache)?;
            }
        }
        let planes = cache.planes.range(range.clone()).map(|(_, plane)| plane.clone()).collect();
        Ok(Slab { header: &node.header, range, planes })
    }
}

impl Node<'_> {
    fn block_planes(&self) -> usize {
        (BLOCK_SAMPLES / self.header.plane_samples()).clamp(4, 64).next_multiple_of(4)
    }

    /// The grid alone fixes the blocks, so a part of a split job computes just what a single run does.
    fn compute_block_of(&self, z: usize, cache: &mut Cache) -> Result<()> {
        let size = self.block_planes();
        let first = z / size * size;
        let end = self.header.dims[2].min(first + size);
        let needed = self.filter.needs(first as isize..end as isize);
        let inputs = self.inputs.iter().map(|input| input.read(needed.clone())).collect::<Result<Vec<_>>>()?;
        let bytes = self.header.plane_bytes();
        let mut block = match cache.blocks.iter().position(|block| Arc::strong_count(block) == 1) {
            Some(unused) => Arc::unwrap_or_clone(cache.blocks.swap_remove(unused)),
            None => zeros((size.min(self.header.dims[2]) * bytes).div_ceil(8)),
        };
        let planes = bytemuck::cast_slice_mut(&mut block).chunks_mut(bytes).take(end - first);
        let mut planes = Vec::from_iter(planes.map(|bytes| NewPlane { bytes, crossings: Arc::default() }));
        self.filter.apply(&inputs, first as isize, &mut planes)?;
        if let Some(inside_volume) = self.inside_volume.get() {
            parallel::for_each((first..).zip(&planes), |(z, plane)| inside_volume.add(z, plane));
        }

        let crossings = Vec::from_iter(planes.into_iter().map(|plane| plane.crossings));
        let block = Arc::new(block);
        for (index, crossings) in crossings.into_iter().enumerate() {
            cache.planes.insert(
                first + index,
                MadePlane { block: block.clone(), bytes: index * bytes..(index + 1) * bytes, crossings },
            );
        }
        cache.blocks.push(block);
        Ok(())
    }
}

/// The first step, which has no inputs.
impl Filter for Grid<'_> {
    fn apply(&self, _: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let read = |(z, plane): (usize, &mut NewPlane)| {
            let mut buffer = PlaneBuffer::default();
            self.source.read(z..z + 1, &mut buffer)?;
            plane.samples_mut().copy_from_slice(buffer.bytes());
            Ok(())
        };
        let mut planes = (first as usize..).zip(output);
        match self.source.access() {
            Access::Random => parallel::map(planes, read).into_iter().collect(),
            Access::Forward | Access::Once => planes.try_for_each(read),
        }
    }
}

struct Planes<'a> {
    reader: Reader<'a>,
    pool: SeparatePool,
}

impl PlaneSource for Planes<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let read = || self.reader.read(planes.start as isize..planes.end as isize);
        let slab = if self.reader.is_ready(planes.clone()) { read() } else { self.pool.run(read) }?;
        let (first, last) = (&slab.planes[0], &slab.planes[planes.len() - 1]);
        if Arc::ptr_eq(&first.block, &last.block) {
            into.lend(MadePlane { bytes: first.bytes.start..last.bytes.end, ..first.clone() });
        } else {
            let slots = into.fill(planes.len() * first.bytes.len()).chunks_mut(first.bytes.len());
            slots.zip(&slab.planes).for_each(|(slot, plane)| slot.copy_from_slice(plane.samples()));
        }
        into.crossings = slab.planes.iter().map(|plane| plane.crossings.clone()).collect();
        Ok(())
    }

    fn access(&self) -> Access {
        if self.reader.volume.0.is_read_once { Access::Once } else { Access::Forward }
    }

    fn block_planes(&self) -> Option<usize> {
        Some(self.reader.volume.0.block_planes())
    }

    fn has_crossings(&self) -> bool {
        self.reader.volume.has_crossings()
    }
}
