//! A surface for each label of a label map.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::clip::place_clips;
use super::edit::{Changes, Editor};
use super::faces::{FaceMesher, note_touching};
use super::isosurface::{Isosurface, note_unsharp_mask};
use super::level::extent_of;
use super::refine::Provenance;
use super::selection::{LabelSelection, Pass, labelled};
use super::{Context, Reader, Task, Transform, Unrefined};
use crate::options::{ALLOW_EMPTY, CONFORMING, LABEL, LABELS, LEVEL};
use crate::plan::{Faces, LabelChoice, Measuring, Refinement};
use isomarch_core::error::{Error, Result, bail, empty};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Content, Grid, Header};
use isomarch_core::mesh::{Label, Surface};
use isomarch_core::observer::Stage;
use isomarch_core::parallel::lock;
use isomarch_ops::refine::Caps;

/// One layer of a label map, with the labels of each union made one.
pub struct LabelGrid<'g> {
    pub grid: Grid<'g>,
    pub wanted: WantedLabels,
}

/// The labels that one march through a layer is to give.
pub struct WantedLabels {
    layer: usize,
    pass: Pass,
    /// The labels of its unions that have been met so far.
    met: Arc<Mutex<BTreeSet<i128>>>,
}

/// A label map that has been opened, with what has been found in it so far.
pub struct LabelMap {
    pub header: Header,
    selection: LabelSelection,
    layers: Vec<usize>,
    found: Vec<(usize, Label)>,
}

impl LabelMap {
    /// Also gives a grid for each march that the choice needs. The reader must be fit to be opened again.
    pub fn open<'r>(reader: &'r Reader, choice: &LabelChoice, context: &Context) -> Result<(Self, Vec<LabelGrid<'r>>)> {
        let grids = reader.open_layers(context)?;
        let header = grids[0].header.clone();
        let layers = Vec::from_iter(grids.iter().map(|grid| if header.has_layers() { grid.header.frame } else { 0 }));
        let selection = LabelSelection::new(choice, &header.labels, &layers)?;
        let mut marches = Vec::new();
        for (index, (grid, &layer)) in grids.into_iter().zip(&layers).enumerate() {
            let mut grid = Some(grid);
            for pass in selection.passes(layer) {
                let again = || Ok::<_, Error>(reader.open_layers(&context.unobserved())?.swap_remove(index));
                let (mut grid, met) = (grid.take().map_or_else(again, Ok)?.rescaled(), Arc::default());
                if let replacements @ [_, ..] = &pass.replacements()[..] {
                    grid = grid.relabelled(replacements.into(), Arc::clone(&met));
                }
                if header.content != Content::Labels && selection.wants_all() {
                    grid = context.rereadable(grid)?;
                    if grid.looks_continuous()? {
                        bail!(
                            OptionMismatch,
                            "the samples are continuous, like a scan's, not labels; use {LEVEL}, or name the values with {LABEL}"
                        );
                    }
                }
                marches.push(LabelGrid { grid, wanted: WantedLabels { layer, pass, met } });
            }
        }
        Ok((Self { header, selection, layers, found: vec![] }, marches))
    }

    pub fn wants(&self, wanted: &WantedLabels, value: i128) -> bool {
        self.selection.is_wanted_in(&wanted.pass, (wanted.layer, value))
    }

    /// Gives a label that has been found its name and its colour.
    pub fn named(&mut self, wanted: &WantedLabels, label: Label) -> (Label, [u8; 3]) {
        let named = self.selection.named(label, &wanted.pass, wanted.layer, self.header.has_layers());
        self.found.push((wanted.layer, named.0.clone()));
        named
    }

    /// Tells what editing has done to the labels, and refuses a job that lacks one which was chosen, or has none.
    pub fn check(&self, changes: &Changes, is_empty: bool, task: &Task) -> Result<()> {
        let Task { plan, reader, context, .. } = *task;
        changes.note_for_labels(
            &|value| self.layers.iter().any(|&layer| self.selection.wants((layer, value.into()))),
            context,
        );
        let is_refused = is_empty && !plan.allows_empty;
        if is_refused {
            changes.check_not_emptied()?;
        }
        if let absent @ [_, ..] = &self.selection.absent(&self.found)[..] {
            let when = [(plan.contour.plane.is_some(), " where it is cut"), (!plan.edits.is_empty(), " after editing")];
            let when = String::from_iter(when.into_iter().filter_map(|(applies, words)| applies.then_some(words)));
            let cause = match absent.iter().any(|word| word == "0") {
                true => "0 is the background, and not a label".into(),
                false => format!("no voxel has the label {}{when}", absent.join(" or ")),
            };
            let costs_only_itself = plan.measuring == Measuring::Only || context.scene.is_some();
            if !(plan.allows_empty || (costs_only_itself && !self.found.is_empty())) {
                return Err(empty(cause, format!("{LABELS} gives all that there are")));
            }
            context.warn(if context.scene.is_some() { cause } else { format!("{}: {cause}", reader.source.name()) });
        }
        if is_refused {
            return Err(empty("there are no labels: every sample is 0", format!("pass {ALLOW_EMPTY} to accept that")));
        }
        Ok(())
    }
}

impl WantedLabels {
    /// For a grid that has been read to its end.
    pub fn warn_of_unmet(&self, context: &Context) {
        let met = lock(&self.met);
        for [absent, _] in self.pass.replacements().iter().filter(|[old, _]| !met.is_empty() && !met.contains(old)) {
            context.warn(format!("no voxel has the label {absent}, so it adds nothing to its union"));
        }
    }
}

pub fn mesh(task: &Task, choice: &LabelChoice, faces: Option<&Faces>) -> Result<Unrefined> {
    let Task { plan, context, .. } = *task;
    plan.marching.sharp.inspect(|_| note_unsharp_mask(context));
    let reader = task.reader.reopenable()?;
    let (mut map, grids) = LabelMap::open(&reader, choice, context)?;
    if faces.is_some_and(|faces| faces.conform) && grids.len() > map.layers.len() {
        bail!(InvalidOptions, "a label is chosen twice, which would overlap, so {CONFORMING} cannot be used");
    }
    let transform = Transform::for_grid(plan, &map.header, context)?;
    let mut editor = Editor::new(plan, &map.header, transform, context);
    let (mut surfaces, mut provenance) = (Vec::new(), Provenance::default());
    let bounds = grids.iter().map(|LabelGrid { grid, .. }| grid.header.placement.bounds(grid.header.dims, 0.5));
    let outlined = map.header.is_of_outlines.then(|| bounds.fold(Bounds::default(), Bounds::union));
    for LabelGrid { grid, wanted } in grids {
        let extent = extent_of(plan, &grid.header, &transform);
        let mut isosurface = Isosurface::of_labels(editor.edit_labels(grid)?, plan, context);
        isosurface.extent = Some(editor.edited_extent(&extent, &isosurface.grid.header));
        let mut of_layer;
        (of_layer, provenance) =
            march_labels(&isosurface, &|value| map.wants(&wanted, value), faces, outlined, &transform, task)?;
        wanted.warn_of_unmet(context);
        for surface in &mut of_layer {
            let named = map.named(&wanted, surface.label.take().unwrap_or_default());
            *surface = isosurface.describe(labelled(std::mem::take(surface), named));
        }
        editor.offset_labels(&mut of_layer, &isosurface.grid.header)?;
        surfaces.append(&mut of_layer);
    }
    map.check(&editor.changes, surfaces.is_empty(), task)?;
    if plan.refining.steps().iter().any(|step| matches!(step, Refinement::Simplify(_))) {
        note_touching(&surfaces, context);
    }
    Ok(Unrefined { surfaces, transform, provenance: Some(provenance) })
}

/// `outlined` are the bounds of all layers, if each has been drawn from outlines on its own lattice.
fn march_labels(
    isosurface: &Isosurface,
    is_wanted: &(dyn Fn(i128) -> bool + Sync),
    faces: Option<&Faces>,
    outlined: Option<Bounds>,
    transform: &Transform,
    task: &Task,
) -> Result<(Vec<Surface>, Provenance)> {
    let (Task { plan, context, .. }, Header { placement, dims, .. }) = (task, &isosurface.grid.header);
    let reach = plan.edits.growth() / transform.unit_scale() / placement.finest_step();
    let margin = reach * placement.finest_step();
    let corners = outlined.map_or(placement.corners(*dims, 0.5 + reach), |Bounds { min, max }| {
        Bounds { min: min - margin, max: max + margin }.corners()
    });
    let clips = place_clips(plan, corners.map(|corner| transform.conversion.transform_point3(corner)), 0.0, transform)?;
    if let Some(faces) = faces {
        let surfaces = FaceMesher { task, faces, transform }.surfaces(&isosurface.grid, None, is_wanted, &clips)?;
        return Ok((surfaces, Provenance { is_grid: true, clips, ..Provenance::default() }));
    }
    let is_offset = !plan.edits.offsets.is_empty();
    let (extraction, mut provenance) =
        isosurface.extraction_to_refine(transform, (plan.refining.smooths() && outlined.is_none()) || is_offset)?;
    // Offsets take the vertices off the grid's edges, and growing takes them past its caps.
    // Outlines have no steps to smooth, and their lattice cuts nothing off.
    provenance.mask_grid.take_if(|_| is_offset || outlined.is_some());
    if reach > 0.0 || outlined.is_some() {
        provenance.caps = Caps::default();
    }
    let surfaces = extraction.labels(is_wanted, &context.progress(Stage::Meshing))?.into_values().collect();
    Ok((surfaces, Provenance { clips, ..provenance }))
}
