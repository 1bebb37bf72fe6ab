//! The pieces in which labels that share their triangles are delivered, and their joining into a mesh for each label.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use glam::DVec3;

use super::partition::{Shared, with_background};
use super::patch::max_deviation;
use super::{BACKGROUND, Closure, Csr, Patch, TriangleMesh, retain_marked};
use crate::error::{Result, bail};
use crate::geometry::widen;
use crate::hint::CROP;
use crate::memory::expect;
use crate::parallel;

/// The surfaces between the labels of some layers, with each triangle once.
#[derive(Debug, Default)]
pub struct LabelPatch {
    pub layers: Range<usize>,
    pub patch: Patch,
    /// For each triangle, the region behind it and the one that it faces. The background is never behind.
    pub sides: Vec<[u32; 2]>,
    /// The first is the background.
    pub regions: Vec<Region>,
    /// The triangles, in order, of the cells in which a label has given way to another, and those of the labels' own masks.
    pub mended: Vec<[u32; 3]>,
    pub unmended: Vec<([u32; 3], [u32; 2])>,
    /// With a leeway: how far any label has given way, and the number of cells in which that would have been too far.
    pub given_way: f64,
    pub overlaps: usize,
}

/// A label in a patch. The sums are over the patch's layers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Region {
    pub label: i64,
    pub voxels: i64,
    /// Its area without the steps of its voxels, if that has been asked for.
    pub smooth_area: f64,
    pub is_open: bool,
    pub deviation: Option<f64>,
}

impl LabelPatch {
    pub fn clear(&mut self) {
        self.patch.clear();
        self.sides.clear();
        self.regions = vec![Region::default()];
        self.mended.clear();
        self.unmended.clear();
        (self.given_way, self.overlaps) = (0.0, 0);
    }

    /// What its triangles add to the volume of the wanted labels, as tetrahedra with this apex.
    pub fn volume(&self, apex: DVec3, is_wanted: &dyn Fn(i64) -> bool) -> f64 {
        let is_wanted = Vec::from_iter(self.regions.iter().map(|region| region.label != 0 && is_wanted(region.label)));
        let is_outer = |(_, sides): &(_, &[u32; 2])| is_wanted[sides[0] as usize] != is_wanted[sides[1] as usize];
        let volume = |(triangle, sides): (&[u32; 3], &[u32; 2])| {
            let [a, b, c] = triangle.map(|vertex| widen(self.patch.vertices[vertex as usize]) - apex);
            a.dot(b.cross(c)) / if is_wanted[sides[0] as usize] { 6.0 } else { -6.0 }
        };
        self.patch.triangles.iter().zip(&self.sides).filter(is_outer).map(volume).sum()
    }

    /// Keeps the marked triangles. The labels behind the rest are then open, and so are any ahead.
    pub fn open(&mut self, is_kept: &[bool]) {
        let dropped = self.sides.iter().zip(is_kept).filter(|(_, is_kept)| !**is_kept).flat_map(|(sides, _)| sides);
        dropped
            .for_each(|&side| self.regions.get_mut(side as usize).into_iter().for_each(|region| region.is_open = true));
        retain_marked(&mut self.patch.triangles, is_kept);
        retain_marked(&mut self.sides, is_kept);
    }
}

/// Numbers the labels of a job as they are met. The background is 0.
pub struct LabelNumbers {
    pub labels: Vec<i64>,
    numbers: HashMap<i64, u32>,
}

impl Default for LabelNumbers {
    fn default() -> Self {
        Self { labels: vec![0], numbers: HashMap::from_iter([(0, BACKGROUND)]) }
    }
}

impl LabelNumbers {
    pub fn of(&mut self, regions: &[Region]) -> Vec<u32> {
        let number = |&Region { label, .. }: &Region| {
            *self.numbers.entry(label).or_insert_with(|| {
                self.labels.push(label);
                self.labels.len() as u32 - 1
            })
        };
        regions.iter().map(number).collect()
    }
}

/// All that has been found of a label.
#[derive(Default)]
pub struct GatheredLabel {
    pub mesh: TriangleMesh,
    pub voxels: i64,
    pub smooth_area: f64,
    pub shared: Option<Shared>,
    /// Those of `shared`, until all have been found.
    vertices: Vec<u32>,
    others: Vec<u32>,
    /// Its vertices in the latest seam: the place there of each, and its own number.
    seam: Vec<[u32; 2]>,
}

/// Joins patches. A label's vertices are numbered as its triangles first use them, wherever the patches meet.
pub struct LabelGatherer<'a> {
    is_wanted: &'a (dyn Fn(i64) -> bool + Sync),
    /// Each label is to know what it shares with the others.
    shares: bool,
    labels: BTreeMap<i64, GatheredLabel>,
    /// For that, the number of each label that has been met, and how many vertices all have had.
    numbers: LabelNumbers,
    vertices: usize,
}

impl<'a> LabelGatherer<'a> {
    pub fn new(is_wanted: &'a (dyn Fn(i64) -> bool + Sync), shares: bool) -> Self {
        Self { is_wanted, shares, labels: BTreeMap::new(), numbers: LabelNumbers::default(), vertices: 0 }
    }

    /// Adds the sums of a patch. Simplifying moves triangles between patches, so those are added apart.
    pub fn count(&mut self, regions: &[Region]) {
        for region in regions[1..].iter().filter(|region| (self.is_wanted)(region.label)) {
            let gathered = self.labels.entry(region.label).or_default();
            gathered.voxels += region.voxels;
            gathered.smooth_area += region.smooth_area;
            if region.is_open {
                gathered.mesh.closure = Closure::Open;
            }
        }
    }

    /// Each label with its triangles and its sums. `value` gives the value of a label.
    pub fn finish(self, value: impl Fn(i64) -> i128) -> BTreeMap<i64, GatheredLabel> {
        let values = Arc::from(with_background(self.numbers.labels[1..].iter().copied().map(&value)));
        let with_shared = |(label, mut gathered): (i64, GatheredLabel)| {
            gathered.shared = self.numbers.numbers.get(&label).map(|&region| Shared {
                region,
                vertices: std::mem::take(&mut gathered.vertices),
                others: std::mem::take(&mut gathered.others),
                values: Arc::clone(&values),
            });
            (label, gathered)
        };
        self.labels.into_iter().map(with_shared).collect()
    }

    /// Adds the triangles of a patch.
    pub fn add(&mut self, labels @ LabelPatch { patch, sides, regions, .. }: &LabelPatch) -> Result<()> {
        expect::<[u8; 80]>(sides.len());
        let first = self.vertices.saturating_sub(patch.repeated);
        self.vertices = first + patch.vertices.len();
        if self.shares && u32::try_from(self.vertices).is_err() {
            bail!(
                TooLarge,
                "the labels have over 2^32 vertices, more than a mesh in memory can index; choose a {CROP}"
            );
        }
        let numbers = self.shares.then(|| self.numbers.of(regions));
        let runs_of = runs_by_region(sides, regions.len());
        let mut region_of = HashMap::default();
        for (index, region) in regions.iter().enumerate().skip(1) {
            if (!runs_of.get(index).is_empty() || region.deviation > Some(0.0)) && (self.is_wanted)(region.label) {
                let mesh = &mut self.labels.entry(region.label).or_default().mesh;
                mesh.deviation = max_deviation(mesh.deviation, region.deviation);
                region_of.insert(region.label, index);
            }
        }
        let mut due = Vec::new();
        for (label, gathered) in &mut self.labels {
            match region_of.get(label) {
                Some(&region) => due.push((region, gathered)),
                None => gathered.seam = vec![],
            }
        }
        // Each group needs a table of all the vertices.
        let group_size = due.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        parallel::for_each(due.chunks_mut(group_size), |group| {
            let mut own_numbers = vec![0; patch.vertices.len()];
            for (region, gathered) in group {
                let shared = numbers.as_deref().map(|numbers| (numbers, first as u32));
                gathered.append(labels, *region as u32, runs_of.get(*region), &mut own_numbers, shared);
            }
        });
        Ok(())
    }
}

/// For each region, the start and the end of each run of triangles that have it on one side.
fn runs_by_region(sides: &[[u32; 2]], regions: usize) -> Csr<[u32; 2]> {
    let mut runs = Vec::new();
    let mut start = 0;
    for run in sides.chunk_by(|a, b| a == b) {
        runs.push((run[0], [start, start + run.len() as u32]));
        start += run.len() as u32;
    }
    Csr::new(regions, runs.iter().flat_map(|&([behind, ahead], range)| [(behind, range), (ahead, range)]))
}

impl GatheredLabel {
    /// `numbers` is a table of zeros, for one more than the label's own number for each vertex. `shared` has the number of
    /// each region among all labels, and that of the patch's first vertex.
    fn append(
        &mut self,
        LabelPatch { patch, sides, .. }: &LabelPatch,
        region: u32,
        runs: &[[u32; 2]],
        numbers: &mut [u32],
        shared: Option<(&[u32], u32)>,
    ) {
        self.seam.iter().for_each(|&[place, own]| numbers[place as usize] = own + 1);
        let count = runs.iter().map(|[start, end]| (end - start) as usize).sum();
        let (known, mut met, mut new) = (self.mesh.vertices.len() as u32, vec![0; 3 * count], 0);
        self.mesh.triangles.reserve(count);
        for &[start, end] in runs {
            let [behind, ahead] = sides[start as usize];
            let mut own = |vertex: u32| {
                let (number, is_new) = (numbers[vertex as usize], numbers[vertex as usize] == 0);
                met[new] = vertex;
                new += usize::from(is_new);
                numbers[vertex as usize] = if is_new { known + new as u32 } else { number };
                numbers[vertex as usize] - 1
            };
            self.mesh.triangles.extend(patch.triangles[start as usize..end as usize].iter().map(|&[a, b, c]| {
                let [b, c] = if behind == region { [b, c] } else { [c, b] };
                [own(a), own(b), own(c)]
            }));
            if let Some((labels, _)) = shared {
                let other = labels[if behind == region { ahead } else { behind } as usize];
                self.others.resize(self.mesh.triangles.len(), other);
            }
        }
        let met = &met[..new];
        self.mesh.vertices.extend(met.iter().map(|&vertex| patch.vertices[vertex as usize].map(f64::from)));
        if let Some((_, first)) = shared {
            self.vertices.extend(met.iter().map(|vertex| first + vertex));
        }
        self.seam.drain(..).for_each(|[place, _]| numbers[place as usize] = 0);
        let upper_seam = (patch.vertices.len() - patch.continued) as u32;
        for (own, &vertex) in (known..).zip(met) {
            numbers[vertex as usize] = 0;
            self.seam.extend(vertex.checked_sub(upper_seam).map(|place| [place, own]));
        }
    }
}
