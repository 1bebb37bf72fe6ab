//! Marches one slab into one patch for all its labels, in which neighbours share vertices and triangles.

use std::ops::Range;

use foldhash::HashMap;

use super::fillings::{Choices, Filling, Leeway, is_sound};
use super::walk::{CrossedEdge, Visitor, Walk};
use crate::error::Result;
use crate::geometry::widen;
use crate::grid::{Header, PlaneBuffer};
use crate::march::Border;
use crate::march::slab::Kernel;
use crate::mesh::{BACKGROUND, CaseAreas, LabelPatch, Region};

/// What all the slabs of a job have in common.
pub struct Job<'a> {
    pub kernel: &'a Kernel,
    pub header: &'a Header,
    pub is_wanted: &'a (dyn Fn(i64) -> bool + Sync),
    pub has_crossings: bool,
    pub areas: Option<&'a CaseAreas>,
    pub leeway: Option<Leeway>,
}

#[derive(Default)]
pub struct SharedSlab {
    pub labels: LabelPatch,
    walk: Walk,
    region_of: HashMap<i64, u32>,
    /// By the cases of a cell's labels, a byte each. It is kept from slab to slab.
    choices: HashMap<u64, Choices>,
    is_on_padding: Vec<bool>,
    /// The cells whose filling has to be checked once their vertices are in place.
    unchecked: Vec<(Cell, [u32; 16], Range<usize>)>,
}

/// The wanted labels of a cell.
#[derive(Clone, Copy, Default)]
struct Cell {
    cases: [u8; 8],
    regions: [u32; 8],
    count: usize,
}

impl Cell {
    #[inline(always)]
    fn triangles(&self, filling: &Filling, edges: &[u32; 16]) -> impl Iterator<Item = ([u32; 3], [u32; 2])> {
        let (region, vertex) =
            (|place: u8| self.regions[usize::from(place) % 8], |edge: u8| edges[usize::from(edge) % 16]);
        filling.iter().map(move |&([a, b, c], behind, ahead)| {
            ([vertex(a), vertex(b), vertex(c)], [region(behind), ahead.map_or(BACKGROUND, region)])
        })
    }
}

struct Marcher<'a> {
    slab: &'a mut SharedSlab,
    job: &'a Job<'a>,
    /// The latest labels with their regions, each in the place that its last bits give.
    recent: [(i64, u32); 64],
    cell: Cell,
}

impl SharedSlab {
    pub fn march(&mut self, job: &Job, planes: &PlaneBuffer) -> Result<()> {
        let (mut walk, layers, kernel) = (std::mem::take(&mut self.walk), self.labels.layers.clone(), job.kernel);
        self.labels.clear();
        self.region_of.clear();
        self.is_on_padding.clear();
        let mut marcher = Marcher { slab: self, job, recent: [(0, BACKGROUND); 64], cell: Cell::default() };
        self.labels.patch.continued = walk.run((kernel, job.header), planes.bytes(), layers.clone(), &mut marcher)?;
        self.walk = walk;
        kernel.placement.stretch(&mut self.labels.patch.vertices);
        if job.has_crossings {
            kernel.relocate(&mut self.labels.patch, kernel.planes_of(&layers).start, &planes.crossings);
        }
        self.refill_unsound_cells();
        if kernel.interpolation.border == Border::Open {
            let is_within = |triangle: &[u32; 3]| !triangle.iter().any(|&vertex| self.is_on_padding[vertex as usize]);
            self.labels.open(&Vec::from_iter(self.labels.patch.triangles.iter().map(is_within)));
        }
        Ok(())
    }

    fn refill_unsound_cells(&mut self) {
        let LabelPatch { patch, sides, .. } = &mut self.labels;
        let (mut refilled, mut done) = ((vec![], vec![]), 0);
        for (cell, edges, range) in self.unchecked.drain(..) {
            let all = &self.choices[&u64::from_le_bytes(cell.cases)].all;
            let point = |edge: u8| widen(patch.vertices[edges[usize::from(edge)] as usize]);
            if let Some(index @ 1..) = all.iter().position(|filling| is_sound(filling, point)) {
                refilled.extend((done..range.start).map(|index| (patch.triangles[index], sides[index])));
                refilled.extend(cell.triangles(&all[index], &edges));
                done = range.end;
            }
        }
        patch.triangles.splice(..done, refilled.0);
        sides.splice(..done, refilled.1);
    }
}

impl Marcher<'_> {
    /// A label that is not wanted is background.
    #[inline(always)]
    fn region(&mut self, label: i64) -> u32 {
        let (recent, SharedSlab { region_of, labels, .. }) = (&mut self.recent[label as usize % 64], &mut *self.slab);
        if recent.0 != label {
            let add = || {
                if !(self.job.is_wanted)(label) {
                    return BACKGROUND;
                }
                labels.regions.push(Region { label, ..Region::default() });
                labels.regions.len() as u32 - 1
            };
            *recent = (label, *region_of.entry(label).or_insert_with(add));
        }
        recent.1
    }
}

impl Visitor for Marcher<'_> {
    #[inline(always)]
    fn edge(&mut self, edge: &CrossedEdge) {
        self.slab.labels.patch.vertices.push(edge.position);
        self.slab.is_on_padding.push(edge.is_on_padding);
        if self.job.has_crossings {
            self.slab.labels.patch.sites.push(edge.site());
        }
        if edge.axis == 0 {
            for (label, voxels) in edge.labels.into_iter().zip([edge.voxels(), -edge.voxels()]) {
                let region = self.region(label);
                self.slab.labels.regions[region as usize].voxels += voxels;
            }
        }
    }

    fn after_seam(&mut self) {
        let LabelPatch { patch, regions, .. } = &mut self.slab.labels;
        patch.repeated = patch.vertices.len();
        regions.iter_mut().for_each(|region| region.voxels = 0);
    }

    #[inline(always)]
    fn label(&mut self, label: i64, case: u8, _: &[u32; 16]) {
        let (region, cell) = (self.region(label), &mut self.cell);
        if region != BACKGROUND {
            (cell.cases[cell.count % 8], cell.regions[cell.count % 8]) = (case, region);
            cell.count += 1;
        }
    }

    #[inline(always)]
    fn after_cell(&mut self, layer: usize, edges: &[u32; 16]) {
        let (cell, Job { kernel, has_crossings, areas, leeway, .. }) = (std::mem::take(&mut self.cell), self.job);
        if cell.count == 0 {
            return;
        }
        let SharedSlab { labels, choices, is_on_padding, unchecked, .. } = self.slab;
        let choices = choices.entry(u64::from_le_bytes(cell.cases)).or_insert_with(|| {
            let is_mirrored = kernel.placement.affine.matrix3.determinant() < 0.0;
            Choices::new(&cell.cases[..cell.count], kernel.cases.orientation, is_mirrored, *leeway)
        });
        let first = labels.sides.len();
        for (triangle, sides) in cell.triangles(&choices.all[0], edges) {
            labels.patch.triangles.push(triangle);
            labels.sides.push(sides);
        }
        let own = first..labels.sides.len();
        let is_cut_off = kernel.interpolation.border != Border::Voxel
            && labels.patch.triangles[first..].as_flattened().iter().any(|&vertex| is_on_padding[vertex as usize]);
        if let Some(areas) = areas.filter(|_| !is_cut_off) {
            let areas = &areas[layer.min(areas.len() - 1)];
            for (&region, &case) in cell.regions.iter().zip(&cell.cases).take(cell.count) {
                labels.regions[region as usize].smooth_area += areas[usize::from(case)];
            }
        }
        if *has_crossings || is_cut_off {
            unchecked.extend(choices.may_fail().then_some((cell, *edges, own)));
        } else if let Some(unmended) = &choices.unmended {
            labels.mended.extend(own.map(|index| labels.patch.triangles[index]));
            labels.unmended.extend(cell.triangles(unmended, edges));
            labels.given_way = labels.given_way.max(choices.given_way);
        } else if choices.overlap {
            labels.overlaps += 1;
        }
    }
}
