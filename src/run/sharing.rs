//! Labels that are made and refined together, so that neighbours share their triangles and cannot cut each other.
//!
//! ```text
//! marching, or the voxels' faces and smoothing ─ LabelPatch ─ simplifying ─ LabelPatch ─ a Surface for each label
//! ```

use std::ops::Range;
use std::sync::Mutex;

use super::isosurface::Isosurface;
use super::level::extent_of;
use super::refine::{Provenance, note_change};
use super::{Task, Transform};
use crate::options::{MAX_ERROR, SMOOTH};
use crate::plan::{Faces, Measuring, Refinement};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Level, Placement};
use isomarch_core::march::{Border, Extraction, Leeway, clearance, precision_advice};
use isomarch_core::mesh::{
    CaseAreas, GatheredLabel, Label, LabelGatherer, LabelPatch, PatchSource, Staircase, Surface,
};
use isomarch_core::observer::Stage;
use isomarch_core::parallel::{SeparatePool, lock};
use isomarch_formats::mesh::part::PartId;
use isomarch_ops::partition::{Runs, SPREAD, VoxelFaces, Voxels};
use isomarch_ops::refine::{CleanUp, Rows, SimplifiedLabels};

/// In steps, how far apart blocky voxels are set that meet only at an edge or a corner. Others get more room, which a mesh
/// generator needs.
const BLOCKY_SPREAD: f64 = 1.0 / 4096.0;
/// The same for labels that are not smoothed. Any more would change the volume of a thin oblique layer by over 2%.
const STEPPED_SPREAD: f64 = 1.0 / 64.0;
/// The spread is at least so many times the clearance, so that rounding cannot turn a triangle over.
const SPREAD_CLEARANCES: f64 = 12.0;

/// The share of the greatest error by which a label may give way. The proof of that error needs some slack.
const LEEWAY: f64 = 0.97;

/// One march through a grid.
#[derive(Clone, Copy)]
pub struct Sharing<'s> {
    pub task: &'s Task<'s>,
    pub transform: &'s Transform,
    pub isosurface: &'s Isosurface<'s>,
    pub faces: Option<&'s Faces>,
    /// What is inside it is the label 1.
    pub level: Option<Level>,
    pub is_wanted: &'s (dyn Fn(i64) -> bool + Sync),
    pub value: &'s (dyn Fn(i64) -> i128 + Sync),
    pub part: Option<PartId>,
}

/// What makes the patches, and what simplifies them on the way. Without `faces`, they are marched.
struct Makers<'m> {
    extraction: Extraction<'m>,
    faces: Option<VoxelFaces<'m>>,
    areas: Option<&'m CaseAreas>,
    rows: Option<Rows>,
}

#[derive(Default)]
struct Findings {
    /// If the voxels are cleaned up first, how many each label had before that.
    as_read: Vec<(i64, u64)>,
    /// That of all the labels before simplifying, if it is to be told.
    volume: Option<f64>,
    /// As in a `LabelPatch`.
    given_way: f64,
    overlaps: usize,
}

pub fn surface_of(value: i128, GatheredLabel { mut mesh, voxels, shared, .. }: GatheredLabel) -> Surface {
    mesh.shrink_to_fit();
    Surface { mesh, shared, label: Some(Label::new(value, voxels as u64, None)), ..Surface::default() }
}

impl Sharing<'_> {
    /// The surfaces, smoothed and as far as that can be done on the way simplified. If labels that conform have more steps
    /// to come, those that are not wanted are among them.
    pub fn surfaces(&self, extraction: Extraction, provenance: Provenance) -> Result<(Vec<Surface>, Provenance)> {
        let Self { task: Task { plan, context, .. }, transform, isosurface, .. } = *self;
        let (header, conform) = (&isosurface.grid.header, plan.mesher.conforms());
        let (passes, max_error) = (plan.refining.smoothing_passes(), plan.refining.local_error());
        let provenance = Provenance { is_smoothed: true, is_simplified: max_error.is_some(), ..provenance };
        let has_more_steps = provenance.steps_due(plan).any(|step| !matches!(step, Refinement::CleanUp(_)));
        let extent = extent_of(plan, header, transform);
        let has_faces = self.faces.is_some() || passes > 0;
        // Marched triangles tell that area themselves, until they are simplified.
        let hides_steps = has_faces || max_error.is_some();
        let is_measured = hides_steps
            && plan.measuring != Measuring::Never
            && plan.marching.border != Border::Sample
            && !extent.placement.is_stretched();
        let areas = is_measured.then(|| extent.case_areas());
        let faces = has_faces.then(|| self.spread(&extent.placement)).transpose()?.map(|spread| VoxelFaces {
            placement: &extent.placement,
            dims: header.dims,
            clearance: extraction.least_clearance(),
            spread,
            border: plan.marching.border,
            conform,
            smoothing_passes: passes,
            areas,
            frees_buffers: max_error.is_some(),
        });
        let rows = max_error.map(|max_error| {
            Rows::new(&extent.placement, header.dims, provenance.caps.clone(), transform.placing, max_error)
        });
        let is_gathered = |label| (conform && has_more_steps) || (self.is_wanted)(label);
        let mut gatherer = LabelGatherer::new(&is_gathered, conform || has_more_steps);
        let found = self.gather(Makers { extraction, faces, areas, rows }, &is_gathered, &mut gatherer)?;

        let mut labels = gatherer.finish(self.value);
        for (label, voxels) in found.as_read.into_iter().filter(|&(label, _)| label != 0 && is_gathered(label)) {
            labels.entry(label).or_default().voxels = voxels as i64;
        }
        let surface = |(label, mut gathered): (i64, GatheredLabel)| {
            gathered.mesh.deviation = gathered.mesh.deviation.or(max_error.map(|_| 0.0));
            let staircase = match is_measured {
                true => Staircase::Measured(gathered.smooth_area),
                false if hides_steps => Staircase::Lost,
                false => Staircase::Unknown,
            };
            Surface { staircase, ..surface_of((self.value)(label), gathered) }
        };
        let surfaces = Vec::from_iter(labels.into_iter().map(surface));
        if found.overlaps > 0 {
            context.warn(format!(
                "neighbours overlap in {} cells, as their own masks do, since parting them would exceed {MAX_ERROR}; allow 0.4 of a step, or give {SMOOTH}",
                found.overlaps
            ));
        }
        let after = || surfaces.iter().map(|each| each.volume()).sum::<Option<f64>>();
        if let Some(volumes) = found.volume.and_then(|before| Some([before, after()?])) {
            note_change("simplifying", volumes.map(|volume| volume / transform.volume_scale()), context);
        }
        Ok((surfaces, Provenance { given_way: found.given_way, ..provenance }))
    }

    /// Makes the patches of the job's part, and simplifies them if there are rows.
    fn gather(
        &self,
        makers: Makers,
        is_gathered: &(dyn Fn(i64) -> bool + Sync),
        gatherer: &mut LabelGatherer,
    ) -> Result<Findings> {
        let (Task { plan, context, .. }, Makers { extraction, faces, areas, rows }) = (self.task, makers);
        let PartId { index, count } = self.part.unwrap_or(PartId { index: 0, count: 1 });
        let rows = rows.map(|rows| rows.part(index, count));
        let (own, stage) = match (&rows, &faces) {
            (Some(rows), _) => (rows.own_layers(), Stage::Simplifying),
            (_, Some(faces)) if faces.smoothing_passes > 0 => (faces.part(index, count), Stage::Smoothing),
            (_, Some(faces)) => (faces.part(index, count), Stage::Meshing),
            _ => (extraction.label_slabs(index, count), Stage::Meshing),
        };
        let layers = rows.as_ref().map_or(own.clone(), Rows::layers);
        let wants_volume = rows.is_some() && self.part.is_none() && context.wants_notices();
        let mut found = Findings { volume: wants_volume.then_some(0.0), ..Findings::default() };
        let mut simplifier = rows.map(|rows| SimplifiedLabels::new(rows, plan.mesher.conforms()));
        let (progress, done, apex) = (context.progress(stage), Mutex::new(0.0), extraction.middle());
        let poll = || progress(*lock(&done));
        let mut accept = |patch: &LabelPatch| {
            if own.contains(&patch.layers.start) {
                gatherer.count(&patch.regions);
                found.overlaps += patch.overlaps;
            }
            found.given_way = found.given_way.max(patch.given_way);
            found.volume.iter_mut().for_each(|volume| *volume += patch.volume(apex, is_gathered));
            match &mut simplifier {
                Some(simplifier) => {
                    simplifier.push(patch, plan.edits.is_empty(), &poll, &mut |row| gatherer.add(row))?
                }
                None => gatherer.add(patch)?,
            }
            *lock(&done) = ((patch.layers.end - layers.start) as f64 / layers.len() as f64).min(1.0);
            poll()
        };
        let as_read = match faces {
            Some(faces) => self.run_faces(&faces, layers.clone(), &poll, &mut accept)?,
            None => {
                let (pool, extraction) = (SeparatePool::default(), extraction.within(layers.clone()));
                extraction
                    .shared_labels(self.is_wanted, areas, self.leeway(), &mut |patch| pool.run(|| accept(patch)))?;
                vec![]
            }
        };
        Ok(Findings { as_read, ..found })
    }

    /// Given if an error is measured from each label's own mask. After an edit or a clip, the labels that it is measured
    /// from have been parted already.
    fn leeway(&self) -> Option<Leeway> {
        let (plan, header) = (self.task.plan, &self.isosurface.grid.header);
        let max_error = plan.refining.any_error().filter(|_| plan.edits.is_empty() && plan.clips.is_empty())?;
        let steps = header.placement.transformed(self.transform.conversion).widest_steps(header.dims);
        Some(Leeway { steps, distance: LEEWAY * max_error })
    }

    /// In steps, how far apart voxels are set that meet only at an edge or a corner.
    fn spread(&self, placement: &Placement) -> Result<f64> {
        let dims = self.isosurface.grid.header.dims;
        let clearance = clearance(placement, dims)? * if self.transform.postponed.is_some() { 4.0 } else { 1.0 };
        let spread = (SPREAD_CLEARANCES * clearance).max(match self.task.plan.refining.smooths() {
            true => SPREAD.into(),
            false if self.faces.is_some_and(|faces| faces.is_blocky) => BLOCKY_SPREAD,
            false => STEPPED_SPREAD,
        });
        if spread > 0.25 {
            let advice = precision_advice(placement, dims);
            bail!(OptionMismatch, "32-bit floats are too coarse to keep voxels apart in this grid; {advice}");
        }
        Ok(spread)
    }

    /// If the voxels are cleaned up first, returns how many each label had before that.
    fn run_faces(
        &self,
        faces: &VoxelFaces,
        layers: Range<usize>,
        poll: &(dyn Fn() -> Result<()> + Sync),
        accept: &mut dyn FnMut(&LabelPatch) -> Result<()>,
    ) -> Result<Vec<(i64, u64)>> {
        let Self { task: Task { context, .. }, transform, isosurface, level, .. } = *self;
        // Labels that conform shape their neighbours, whether they are wanted or not.
        let is_wanted = |label| self.faces.is_some() || (self.is_wanted)(label);
        let mut runs = Runs::new(Voxels { grid: &isosurface.grid, level, is_wanted: &is_wanted });
        let (clean_up, mut as_read) =
            (transform.scaled(self.faces.map(|faces| faces.clean_up).unwrap_or_default()), vec![]);
        if clean_up != CleanUp::default() {
            runs.read(0..faces.dims[2], &context.progress(Stage::Reading))?;
            let voxel = faces.placement.affine.matrix3.determinant().abs();
            as_read = Vec::from_iter(runs.counts());
            runs.clean_up(CleanUp { min_volume: clean_up.min_volume.map(|volume| volume / voxel), ..clean_up });
            let volume = |counts: &[(i64, u64)]| {
                let voxels: u64 = counts.iter().filter(|&&(label, _)| label != 0).map(|(_, voxels)| voxels).sum();
                voxels as f64 * voxel / transform.volume_scale()
            };
            note_change("clean-up", [volume(&as_read), volume(&Vec::from_iter(runs.counts()))], context);
        }
        faces.run(&mut runs, layers, &|_| poll(), accept)?;
        Ok(as_read)
    }
}
