//! Labels that are made and refined together, so that neighbours share their triangles and cannot cut each other.
//!
//! ```text
//! marching, or the voxels' faces and smoothing ─ LabelPatch ─ simplifying ─ LabelPatch ─ a Surface for each label
//! ```

use std::ops::Range;
use std::sync::Mutex;

use super::edit::warn_of_labels;
use super::isosurface::Isosurface;
use super::level::extent_of;
use super::refine::{Provenance, note_change};
use super::{Task, Transform};
use crate::options::MAX_ERROR;
use crate::plan::{Faces, Measuring, Refinement};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Level, Placement};
use isomarch_core::march::{Border, Extraction, clearance, precision_advice};
use isomarch_core::mesh::{GatheredLabel, Label, LabelGatherer, LabelPatch, PatchSource, Staircase, Surface};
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

pub fn surface_of(value: i128, GatheredLabel { mut mesh, voxels, shared, .. }: GatheredLabel) -> Surface {
    mesh.shrink_to_fit();
    Surface { mesh, shared, label: Some(Label::new(value, voxels as u64, None)), ..Surface::default() }
}

impl Sharing<'_> {
    /// The surfaces, smoothed and as far as that can be done on the way simplified. If labels that conform have more steps
    /// to come, those that are not wanted are among them.
    pub fn surfaces(&self, extraction: Extraction, provenance: Provenance) -> Result<(Vec<Surface>, Provenance)> {
        let Self { task: Task { plan, context, .. }, transform, isosurface, part, .. } = *self;
        let (header, conform) = (&isosurface.grid.header, plan.mesher.conforms());
        let (passes, max_error) = (plan.refining.smoothing_passes(), plan.refining.local_error());
        let provenance = Provenance { is_smoothed: true, is_simplified: max_error.is_some(), ..provenance };
        let has_more_steps = provenance.steps_due(plan).any(|step| !matches!(step, Refinement::CleanUp(_)));
        let extent = extent_of(plan, header, transform);
        let has_faces = self.faces.is_some() || passes > 0;
        // Marched triangles tell that area themselves, until they are simplified.
        let is_measured = plan.measuring != Measuring::Never
            && (has_faces || max_error.is_some())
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

        let PartId { index, count } = part.unwrap_or(PartId { index: 0, count: 1 });
        let rows = max_error.map(|max_error| {
            Rows::new(&extent.placement, header.dims, provenance.caps.clone(), transform.placing, max_error)
                .part(index, count)
        });
        let own = match (&rows, &faces) {
            (Some(rows), _) => rows.own_layers(),
            (_, Some(faces)) => faces.part(index, count),
            _ => extraction.label_slabs(index, count),
        };
        let layers = rows.as_ref().map_or(own.clone(), Rows::layers);
        let mut simplifier = rows.map(|rows| SimplifiedLabels::new(rows, conform));
        let is_gathered = |label| (conform && has_more_steps) || (self.is_wanted)(label);
        let mut gatherer = LabelGatherer::new(&is_gathered, conform || has_more_steps);
        let stage =
            [(max_error.is_some(), Stage::Simplifying), (passes > 0, Stage::Smoothing)].into_iter().find(|each| each.0);
        let (progress, done) = (context.progress(stage.map_or(Stage::Meshing, |each| each.1)), Mutex::new(0.0));
        let poll = || progress(*lock(&done));
        let (apex, mut volume) =
            (extraction.middle(), (max_error.is_some() && part.is_none() && context.wants_notices()).then_some(0.0));
        let mut accept = |patch: &LabelPatch| {
            if own.contains(&patch.layers.start) {
                gatherer.count(&patch.regions);
            }
            volume.iter_mut().for_each(|volume| *volume += patch.volume(apex, &is_gathered));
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
                let pool = SeparatePool::default();
                let extraction = extraction.within(layers.clone());
                extraction
                    .shared_labels(self.is_wanted, areas, &mut |patch| pool.run(|| accept(patch)))
                    .map(|()| vec![])?
            }
        };

        let mut labels = gatherer.finish(self.value);
        for (label, voxels) in as_read.into_iter().filter(|&(label, _)| label != 0 && is_gathered(label)) {
            labels.entry(label).or_default().voxels = voxels as i64;
        }
        let surface = |(label, mut gathered): (i64, GatheredLabel)| {
            gathered.mesh.deviation = gathered.mesh.deviation.or(max_error.map(|_| 0.0));
            let staircase = match is_measured {
                true => Staircase::Measured(gathered.smooth_area),
                false if has_faces || max_error.is_some() => Staircase::Lost,
                false => Staircase::Unknown,
            };
            Surface { staircase, ..surface_of((self.value)(label), gathered) }
        };
        let surfaces = Vec::from_iter(labels.into_iter().map(surface));
        let strays = surfaces.iter().filter(|surface| surface.deviation > max_error);
        warn_of_labels(
            &format!("keeping neighbours from crossing where three meet in a cell takes more than the {MAX_ERROR}"),
            &Vec::from_iter(strays.map(Surface::value)),
            context,
        );
        if let Some(volumes) =
            volume.zip(volume.and_then(|_| surfaces.iter().map(|each| each.volume()).sum::<Option<f64>>()))
        {
            note_change("simplifying", [volumes.0, volumes.1].map(|volume| volume / transform.volume_scale()), context);
        }
        Ok((surfaces, provenance))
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
