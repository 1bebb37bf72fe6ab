//! Surfaces made of the voxels' own faces: labels that conform, and blocky ones.

use super::clip::all_clipped;
use super::edit::{remove_empty, warn_of_labels};
use super::model::nothing_left;
use super::refine::{clean, clipping, note_change};
use super::{Context, Task, Transform};
use crate::options::{CONFORMING, MAX_ERROR, MIN_VOLUME};
use crate::plan::{Faces, Measuring, Simplification};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Level, Placement};
use isomarch_core::march::{clearance, precision_advice};
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Label, Partition, Staircase, Surface};
use isomarch_core::observer::Stage;
use isomarch_ops::edit::Clip;
use isomarch_ops::partition::{Limits, Net, Runs, SPREAD, simplify};
use isomarch_ops::refine::CleanUp;

/// In steps, how far apart blocky voxels are set that meet only at an edge or a corner. Others get more room, which a mesh
/// generator needs.
const BLOCKY_SPREAD: f64 = 1.0 / 4096.0;
/// The same for labels that are not smoothed. Any more would change the volume of a thin oblique layer by over 2%.
const STEPPED_SPREAD: f64 = 1.0 / 64.0;
/// The spread is at least so many times the clearance, so that rounding cannot turn a triangle over.
const SPREAD_CLEARANCES: f64 = 8.0;

pub struct FaceMesher<'f> {
    pub task: &'f Task<'f>,
    pub faces: &'f Faces,
    pub transform: &'f Transform,
}

impl FaceMesher<'_> {
    /// The refined surface of each wanted label or, given a level, that of the samples inside it. The clips are made
    /// only if the labels conform.
    pub fn surfaces(
        &self,
        grid: &Grid,
        level: Option<Level>,
        is_wanted: &dyn Fn(i128) -> bool,
        clips: &[Clip],
    ) -> Result<Vec<Surface>> {
        let Task { plan, context, .. } = *self.task;
        let (mut partition, borders) = self.partition(grid, level)?;
        self.simplify(&mut partition, &borders)?;
        let is_cut = self.faces.conform && !clips.is_empty();
        let regions =
            (1..partition.regions.len() as u32).filter(|&region| is_cut || is_wanted(partition.value_of(region)));
        let mut surfaces = partition.surfaces(&Vec::from_iter(regions));
        if is_cut {
            self.clip(&mut surfaces, clips)?;
            surfaces.retain(|surface| is_wanted(surface.value()));
        }
        surfaces.iter_mut().filter(|_| !self.faces.conform).for_each(|surface| surface.shared = None);
        let (had_any, lost) = (!surfaces.is_empty(), remove_empty(&mut surfaces));
        if surfaces.is_empty() && had_any && !plan.allows_empty {
            return Err(if is_cut { all_clipped() } else { nothing_left() });
        }
        warn_of_labels("nothing is left", &lost, context);
        Ok(surfaces)
    }

    /// In steps, how far apart voxels are set that meet only at an edge or a corner, and the clearance.
    fn spread(&self, placement: &Placement, dims: [usize; 3]) -> Result<(f64, f64)> {
        let clearance = clearance(placement, dims)? * if self.transform.postponed.is_some() { 4.0 } else { 1.0 };
        let spread = (SPREAD_CLEARANCES * clearance).max(match self.faces.smoothing_passes {
            _ if self.faces.is_blocky => BLOCKY_SPREAD,
            0 => STEPPED_SPREAD,
            _ => SPREAD.into(),
        });
        if spread > 0.25 {
            let advice = precision_advice(placement, dims);
            bail!(OptionMismatch, "32-bit floats are too coarse to keep voxels apart in this grid; {advice}");
        }
        Ok((spread, clearance))
    }

    /// Cleans up voxels of this volume. Returns how many each region has, before and after.
    fn clean_up(&self, runs: &mut Runs, voxel: f64) -> [Vec<u64>; 2] {
        let (before, clean_up) = (runs.voxels(), self.transform.scaled(self.faces.clean_up));
        if clean_up == CleanUp::default() {
            return [before.clone(), before];
        }
        runs.clean_up(CleanUp { min_volume: clean_up.min_volume.map(|volume| volume / voxel), ..clean_up });
        let counts = [before, runs.voxels()];
        let volume = |counts: &Vec<u64>| counts[1..].iter().sum::<u64>() as f64 * voxel / self.transform.volume_scale();
        note_change("clean-up", counts.each_ref().map(volume), self.task.context);
        counts
    }

    /// The cleaned and smoothed faces, and the borders of the grid that each vertex lies on.
    fn partition(&self, grid: &Grid, level: Option<Level>) -> Result<(Partition, Vec<u8>)> {
        let (Task { plan, context, .. }, passes) = (self.task, self.faces.smoothing_passes);
        let placement = grid.header.placement.transformed(self.transform.combined());
        let (spread, clearance) = self.spread(&placement, grid.header.dims)?;
        let mut runs = Runs::read(grid, level, &context.progress(Stage::Reading))?;
        // Each run ends in a face, and has about two more along each of the other axes.
        expect::<[u8; 1000]>(runs.count());
        let [as_read, voxels] = self.clean_up(&mut runs, placement.affine.matrix3.determinant().abs());

        let mut net = Net::of(&runs, spread, &context.progress(Stage::Meshing))?;
        let progress = context.progress(if passes > 0 { Stage::Smoothing } else { Stage::Meshing });
        if passes > 0 {
            net.smooth(passes, &voxels, &progress)?;
        }
        let (mut partition, borders) = net.into_partition(&placement, clearance, &progress)?;
        let areas = (plan.measuring == Measuring::Only).then(|| runs.smooth_areas(placement.affine.matrix3));
        let mut areas = areas.into_iter().flatten();
        let region = |(&value, voxels)| Surface {
            staircase: areas.next().map_or(Staircase::Lost, Staircase::Measured),
            label: level.is_none().then_some(Label::new(value, voxels, None)),
            ..Surface::default()
        };
        partition.regions = runs.values.iter().zip(as_read).map(region).collect();
        Ok((partition, borders))
    }

    /// Cuts all the labels of a partition so that they still conform, and chooses among the bodies that are left.
    pub fn clip(&self, surfaces: &mut [Surface], clips: &[Clip]) -> Result<()> {
        clipping(surfaces, self.task.plan, |surfaces| {
            clips.iter().try_for_each(|clip| clip.apply_to_conforming(surfaces))
        })?;
        let bodies = self.transform.scaled(self.faces.bodies);
        if bodies != CleanUp::default() {
            clean(surfaces, bodies)?;
            Partition::share(surfaces);
        }
        Ok(())
    }

    pub fn simplify(&self, partition: &mut Partition, borders: &[u8]) -> Result<()> {
        let (transform, context) = (self.transform, self.task.context);
        let Some(Simplification { amount, max_error }) =
            self.faces.simplification.filter(|_| !partition.triangles.is_empty())
        else {
            return Ok(());
        };
        let wanted = amount.map(|amount| amount.of(partition.triangles.len()).max(1));
        let placing = transform.placing.matrix3;
        let least_scale = [placing.x_axis, placing.y_axis, placing.z_axis]
            .map(|axis| axis.length())
            .into_iter()
            .fold(f64::INFINITY, f64::min);
        let limits = Limits {
            triangles: wanted.unwrap_or(0),
            max_error: max_error.map_or(f64::INFINITY, |error| error * least_scale),
        };
        simplify(partition, borders, limits, &context.progress(Stage::Simplifying))?;
        let left = partition.triangles.len();
        if let Some(wanted) = wanted.filter(|&wanted| left > wanted) {
            let cause = if max_error.is_some() { format!("exceed {MAX_ERROR}, or ") } else { String::new() };
            context.warn(format!(
                "simplifying stopped at {left} triangles and cannot reach {wanted}: fewer would {cause}change a label's volume, \
                 its contacts or its topology; ask for more, or drop specks with {MIN_VOLUME}"
            ));
        }
        Ok(())
    }
}

/// Notes that plain labels which touch are simplified apart.
pub fn note_touching(surfaces: &[Surface], context: &Context) {
    let mut seen = foldhash::HashSet::default();
    let mut vertices =
        surfaces.iter().flat_map(|surface| surface.vertices.iter().map(move |&vertex| (surface.layer(), vertex)));
    if surfaces.len() > 1
        && context.wants_notices()
        && !vertices.all(|(layer, vertex)| seen.insert((layer, vertex.map(f64::to_bits))))
    {
        context.note(format!(
            "labels that touch are simplified apart, and may then cut each other; {CONFORMING} keeps them together"
        ));
    }
}
