//! Surfaces made of the voxels' own faces: labels that conform, and blocky ones.

use super::edit::{Form, remove_empty, warn_of_labels};
use super::refine::note_change;
use super::{Context, Pipeline, Source, Transform, first_given};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Level};
use isomarch_core::hint::{
    BORDER, CLIP, CONFORMING, CROP, MAX_ERROR, MIN_VOLUME, MISSING, RELIEF, SHARP, SMOOTH, TOPOLOGY,
};
use isomarch_core::march::{Border, Missing, Topology, clearance, precision_advice};
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Label, Partition, Staircase, Surface};
use isomarch_core::observer::Stage;
use isomarch_ops::partition::{Limits, Net, Runs, SPREAD, simplify};
use isomarch_ops::refine::CleanUp;

/// In steps, how far apart blocky voxels are set that meet only at an edge or a corner. Others get more room, which a mesh
/// generator needs.
const BLOCKY_SPREAD: f64 = 1.0 / 4096.0;
/// The same for labels that are not smoothed. Any more would change the volume of a thin oblique layer by over 2%.
const STEPPED_SPREAD: f64 = 1.0 / 64.0;
/// The spread is at least so many times the clearance, so that rounding cannot turn a triangle over.
const SPREAD_CLEARANCES: f64 = 8.0;

impl Pipeline {
    pub(super) fn check_partition(&self) -> Result<()> {
        let (surface, edit) = (&self.surface, &self.edit);
        let Some(own) = surface.partition_option() else { return Ok(()) };
        let others = [
            (SHARP, surface.sharp.is_some()),
            (BORDER, surface.border != Border::default()),
            (TOPOLOGY, surface.topology != Topology::default()),
            (MISSING, edit.missing != Missing::default()),
            (RELIEF, edit.relief.is_some()),
            (SMOOTH, surface.blocky && self.refine.smooth > 0),
        ];
        if let Some(other) = first_given(&others) {
            bail!(InvalidOptions, "{own} is made of the voxels' own faces, so it cannot be used with {other}");
        }
        if let Some(other) = edit.offset().filter(|_| surface.is_by_label()) {
            bail!(InvalidOptions, "{other} moves each label by itself, so it cannot be used with {own}");
        }
        if surface.conforming && !edit.clip.is_empty() {
            bail!(
                InvalidOptions,
                "{CLIP} cuts each label by itself, so it cannot be used with {CONFORMING}; try {CROP}"
            );
        }
        Ok(())
    }

    /// Whether a blocky mesh is made by label, so as to keep the colours of a `.vox` file.
    pub(super) fn is_voxel_art(&self, source: &Source, context: &Context) -> Result<bool> {
        let may_be = self.surface.blocky
            && self.surface.level_request() == (None, None)
            && self.edit.grid_step(Form::Crossings).is_none();
        Ok(may_be
            && !context.wants_one_surface
            && source.input().map_or(Ok(false), |input| input.head().map(|head| head.starts_with(b"VOX ")))?)
    }

    /// The refined surface of each wanted label or, given a level, that of the samples inside it.
    pub(super) fn partition_surfaces(
        &self,
        grid: &Grid,
        level: Option<Level>,
        is_wanted: &dyn Fn(i128) -> bool,
        transform: &Transform,
        context: &Context,
    ) -> Result<Vec<Surface>> {
        let (placement, dims) = (grid.header.placement.transformed(transform.combined()), grid.header.dims);
        let clearance = clearance(&placement, dims)? * if transform.postponed.is_some() { 4.0 } else { 1.0 };
        let spread = (SPREAD_CLEARANCES * clearance).max(match self.refine.smooth {
            _ if self.surface.blocky => BLOCKY_SPREAD,
            0 => STEPPED_SPREAD,
            _ => SPREAD.into(),
        });
        if spread > 0.25 {
            bail!(
                OptionMismatch,
                "32-bit floats are too coarse to keep voxels apart in this grid; {}",
                precision_advice(&placement, dims)
            );
        }

        let mut runs = Runs::read(grid, level, &context.progress(Stage::Reading))?;
        // Each run ends in a face, and has about two more along each of the other axes.
        expect::<[u8; 1000]>(runs.count());
        let as_read = runs.voxels();
        let mut clean_up = self.refine_after_edits().clean_up(transform);
        // Which bodies are the largest is known only after a cut.
        clean_up.largest.take_if(|_| !self.edit.clip.is_empty());
        let voxel = placement.affine.matrix3.determinant().abs();
        runs.clean_up(CleanUp { min_volume: clean_up.min_volume.map(|volume| volume / voxel), ..clean_up });
        let voxels = if clean_up == CleanUp::default() { as_read.clone() } else { runs.voxels() };
        if clean_up != CleanUp::default() {
            let volume = |counts: &[u64]| counts[1..].iter().sum::<u64>() as f64 * voxel / transform.volume_scale();
            note_change("clean-up", [volume(&as_read), volume(&voxels)], context);
        }

        let mut net = Net::of(&runs, spread, &context.progress(Stage::Meshing))?;
        let stage = if self.refine.smooth > 0 { Stage::Smoothing } else { Stage::Meshing };
        if self.refine.smooth > 0 {
            net.smooth(self.refine.smooth, &voxels, &context.progress(stage))?;
        }
        let (mut partition, borders) = net.into_partition(&placement, clearance, &context.progress(stage))?;
        let mut areas =
            context.only_measures.then(|| runs.smooth_areas(placement.affine.matrix3)).into_iter().flatten();
        let region = |(&value, voxels)| Surface {
            staircase: areas.next().map_or(Staircase::Lost, Staircase::Measured),
            label: level.is_none().then_some(Label::new(value, voxels, None)),
            ..Surface::default()
        };
        partition.regions = runs.values.iter().zip(as_read).map(region).collect();
        self.simplify_partition(&mut partition, &borders, transform, context)?;

        let wanted = (1..runs.values.len() as u32).filter(|&region| is_wanted(runs.values[region as usize]));
        let mut surfaces = partition.surfaces(&Vec::from_iter(wanted));
        surfaces.iter_mut().filter(|_| !self.surface.conforming).for_each(|surface| surface.shared = None);
        let (had_any, lost) = (!surfaces.is_empty(), remove_empty(&mut surfaces));
        if surfaces.is_empty() && had_any && !self.surface.allow_empty {
            bail!(Empty, "nothing is left of the mesh; choose a smaller {MIN_VOLUME}");
        }
        warn_of_labels("nothing is left", &lost, context);
        Ok(surfaces)
    }

    pub(super) fn simplify_partition(
        &self,
        partition: &mut Partition,
        borders: &[u8],
        transform: &Transform,
        context: &Context,
    ) -> Result<()> {
        let (amount, max_error) = (self.refine.simplify, self.refine.max_error);
        if !self.refine.simplifies() || partition.triangles.is_empty() {
            return Ok(());
        }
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
    let layer_of = |surface: &Surface| surface.label.as_ref().and_then(|label| label.layer);
    let mut seen = foldhash::HashSet::default();
    let mut vertices =
        surfaces.iter().flat_map(|surface| surface.vertices.iter().map(move |&vertex| (layer_of(surface), vertex)));
    if surfaces.len() > 1
        && context.wants_notices()
        && !vertices.all(|(layer, vertex)| seen.insert((layer, vertex.map(f64::to_bits))))
    {
        context.note(format!(
            "labels that touch are simplified apart, and may then cut each other; {CONFORMING} keeps them together"
        ));
    }
}
