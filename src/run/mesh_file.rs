//! The surfaces of a mesh file.

use itertools::Itertools;

use super::clip::place_clips;
use super::refine::{Provenance, Refiner};
use super::rounding::move_surface;
use super::selection::{LabelSelection, Pass, labelled};
use super::{Context, Task, Transform, Unrefined};
use crate::options::{FILL_CAVITIES, FRAME, LABELS, LARGEST, MIN_VOLUME, SMOOTH};
use crate::plan::{LabelChoice, Refinement, Rounding};
use isomarch_core::error::{Result, bail, empty};
use isomarch_core::geometry::{Bounds, CoordinateSystem};
use isomarch_core::grid::LabelEntry;
use isomarch_core::mesh::{Closure, Connectivity, Identity, Label, Surface, TriangleMesh, timeline};
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_formats::Input;
use isomarch_formats::mesh::{self, Format};
use isomarch_ops::edit::Clip;

pub fn read(task: &Task, choice: Option<&LabelChoice>) -> Result<Unrefined> {
    let (mut surfaces, system, input) = read_with(task, |format, input| read_objects(format, input, task.context))?;
    choose_frames(&mut surfaces, task)?;
    if surfaces.len() > 1 && task.plan.joins_objects {
        surfaces = vec![welded(&surfaces, task.plan.rounding != Rounding::None)?];
    }
    placed(prepared(surfaces, input, task.context)?, system, choice, task)
}

/// The labels of a PLY in which they conform. They can be chosen, placed, simplified and clipped.
pub fn read_partition(task: &Task, choice: Option<&LabelChoice>) -> Result<Unrefined> {
    let (partition, system, _) = read_with(task, |_, input| mesh::read_ply_partition(input))?;
    choose_frames(&mut vec![], task)?;
    let mut surfaces = partition.surfaces();
    let separates_labels =
        task.plan.refining.steps().iter().any(|step| matches!(step, Refinement::CleanUp(_) | Refinement::Smooth(_)));
    // One label has no neighbour to be parted from.
    if let [only] = &mut surfaces[..]
        && (separates_labels || !task.plan.clips.is_empty())
    {
        (only.shared, only.closure) = (None, Connectivity::of(only.vertices.len(), &only.triangles).closure);
        return placed(surfaces, system, choice, task);
    }
    if separates_labels {
        bail!(
            OptionMismatch,
            "{SMOOTH}, {LARGEST}, {MIN_VOLUME} and {FILL_CAVITIES} would separate these labels, which conform; give them with the label map itself"
        );
    }
    let (transform, clips) = place(&mut surfaces, system, task)?;
    let (Task { plan, context, .. }, provenance) = (task, &Provenance { clips, ..Provenance::default() });
    Refiner { plan, transform: &transform, provenance, context }.run(&mut surfaces)?;
    choose_labels(&mut surfaces, choice.unwrap_or(&LabelChoice::default()))?;
    for surface in &mut surfaces {
        // A file may have been changed since it was written.
        let connectivity = Connectivity::of(surface.vertices.len(), &surface.triangles);
        (surface.closure, surface.connectivity) = (connectivity.closure, Some(connectivity));
    }
    Ok(Unrefined { surfaces, transform, provenance: None })
}

/// Refuses the options that are for grids, once the file has proved to be a mesh. A damaged pipe can look like an STL.
fn read_with<'t, T>(
    task: &Task<'t>,
    read: impl FnOnce(&Format, &Input) -> Result<(T, CoordinateSystem)>,
) -> Result<(T, CoordinateSystem, &'t Input)> {
    let (format, input) = task.reader.mesh_file()?.expect("the plan is that of a mesh file");
    let (contents, system) = read(format, input)?;
    if let Some(option) = task.plan.unused {
        task.context.inapplicable(&input.name, format!("this is a mesh, so {option} does not apply"))?;
    }
    Ok((contents, system, input))
}

/// Keeps the wanted frames of a file that has several, with what stands still.
fn choose_frames(surfaces: &mut Vec<Surface>, Task { reader, context, .. }: &Task) -> Result<()> {
    let read = &reader.reading.options;
    let wanted = read.frames.clone().or(read.frame.map(|frame| frame..frame.saturating_add(1)));
    match (wanted, timeline(surfaces)) {
        (Some(wanted), Some(frames)) => {
            let last = if wanted.end == usize::MAX { wanted.start } else { wanted.end - 1 };
            if last > *frames.end() || wanted.end <= *frames.start() {
                bail!(
                    OptionMismatch,
                    "the frames run from {} to {}; choose among those with {FRAME}",
                    frames.start(),
                    frames.end()
                );
            }
            surfaces.retain(|surface| surface.identity.frame.is_none_or(|frame| wanted.contains(&frame)));
        }
        // Among several inputs, a mesh without frames appears in every frame.
        (Some(wanted), None) if read.frame.is_some() || (wanted != (0..usize::MAX) && !context.shares_options) => {
            context.inapplicable(reader.source.name(), format!("this is a mesh, so {FRAME} does not apply"))?
        }
        _ => {}
    }
    Ok(())
}

/// Keeps the wanted labels of a mesh file, and names them.
fn choose_labels(surfaces: &mut Vec<Surface>, choice: &LabelChoice) -> Result<()> {
    let Some(labels) = surfaces.iter().map(|surface| surface.label.clone()).collect::<Option<Vec<_>>>() else {
        bail!(OptionMismatch, "this is a mesh, and {LABELS} needs a label map")
    };
    let found = Vec::from_iter(labels.into_iter().map(|label| (label.layer.unwrap_or(0), label)));
    let entry = |((layer, label), surface): (&(usize, Label), &Surface)| {
        let entry = LabelEntry { value: label.value, layer: *layer, name: label.name.clone(), colour: surface.colour };
        label.joined.is_empty().then_some(entry)
    };
    let entries = Vec::from_iter(found.iter().zip(&*surfaces).filter_map(entry));
    let layers = Vec::from_iter(found.iter().map(|&(layer, _)| layer).unique());
    let selection = LabelSelection::new(choice, &entries, &layers)?;
    if let [absent, ..] = &selection.absent(&found)[..] {
        let advice = if absent.contains('+') {
            "join labels in the label map itself"
        } else {
            "`isomarch stats` lists those that it has"
        };
        return Err(empty(format!("the file has no label {absent}"), advice));
    }
    let wanted = std::mem::take(surfaces).into_iter().zip(found);
    for (surface, (layer, label)) in wanted.filter(|(_, (layer, label))| selection.wants_meshed(*layer, label)) {
        let is_as_stored = (choice.table.is_none() && !surface.name.is_empty()) || !label.joined.is_empty();
        surfaces.push(if is_as_stored {
            surface
        } else {
            labelled(surface, selection.named(label.clone(), &Pass::default(), layer, label.layer.is_some()))
        });
    }
    Ok(())
}

/// Moves the surfaces to their place, and returns the clips that are to cut them there.
fn place(
    surfaces: &mut [Surface],
    system: CoordinateSystem,
    Task { plan, context, .. }: &Task,
) -> Result<(Transform, Vec<Clip>)> {
    let system = CoordinateSystem { units: plan.reading.options.units.or(system.units), ..system };
    let bounds = Surface::bounds_of(surfaces);
    let transform = Transform::new(plan, bounds.middle(), system, context)?;
    let transform = transform.about_own_origin(bounds.corners(), || Surface::median_edge(surfaces), plan.rounding);
    let grown = plan.edits.growth() / transform.unit_scale();
    let corners = Bounds { min: bounds.min - grown, max: bounds.max + grown }
        .corners()
        .map(|corner| transform.conversion.transform_point3(corner));
    let clips = if bounds.is_empty() { vec![] } else { place_clips(plan, corners, 0.0, &transform)? };
    surfaces.iter_mut().try_for_each(|surface| move_surface(surface, transform.combined(), plan.rounding))?;
    Ok((transform, clips))
}

fn placed(
    mut surfaces: Vec<Surface>,
    system: CoordinateSystem,
    choice: Option<&LabelChoice>,
    task: &Task,
) -> Result<Unrefined> {
    if let Some(choice) = choice {
        choose_labels(&mut surfaces, choice)?;
    } else if let [only] = &mut surfaces[..] {
        // One object is reported as any other mesh is.
        let frame = only.identity.frame.filter(|_| task.reader.reading.options.frames.is_some());
        (only.label, only.identity) =
            (None, Identity { frame, stored_name: only.identity.stored_name.take(), ..Identity::default() });
    }
    surfaces.iter_mut().for_each(|surface| surface.crease_angle = task.plan.marching.sharp.or(surface.crease_angle));
    let (transform, clips) = place(&mut surfaces, system, task)?;
    Ok(Unrefined { surfaces, transform, provenance: Some(Provenance { clips, ..Provenance::default() }) })
}

fn read_objects(format: &Format, input: &Input, context: &Context) -> Result<(Vec<Surface>, CoordinateSystem)> {
    let has_labels = mesh::ply_has_labels(&input.head()?);
    let (surfaces, system) = format.read(input)?;
    if has_labels && surfaces.len() == 1 {
        context.warn(format!(
            "{}: its labels are welded into one mesh; give the label map itself, with {LABELS}, to keep them apart",
            input.name
        ));
    }
    Ok((surfaces, system))
}

/// Several objects as one. If that is to be a result, it has to be a solid.
fn welded(surfaces: &[Surface], is_result: bool) -> Result<Surface> {
    if timeline(surfaces).is_some() {
        bail!(OptionMismatch, "its frames would be welded into one mesh; choose one with {FRAME}");
    }
    let mut all = Surface { crease_angle: surfaces[0].crease_angle, ..Surface::joined(surfaces).into_owned() };
    let count = all.vertices.len();
    all.weld();
    if is_result && all.vertices.len() < count && surfaces.iter().all(|surface| surface.label.is_some()) {
        bail!(
            OptionMismatch,
            "its labels touch, so one mesh of them would be no solid; put {{label}} in the name, or write GLB or 3MF"
        );
    }
    Ok(all)
}

/// The objects of a file, named and with their seams closed.
fn prepared(mut surfaces: Vec<Surface>, input: &Input, context: &Context) -> Result<Vec<Surface>> {
    let name = &input.name;
    let close = |surface: &mut Surface| {
        let connectivity_of = |surface: &Surface| Connectivity::of(surface.vertices.len(), &surface.triangles);
        let mut connectivity = connectivity_of(surface);
        let joined = surface.close_seams(&connectivity);
        if joined > 0 {
            connectivity = connectivity_of(surface);
        }
        (surface.closure, surface.connectivity) = (connectivity.closure, Some(connectivity));
        joined
    };
    if let joined @ 1.. = parallel::map(&mut surfaces, close).into_iter().sum::<usize>() {
        context.note(format!("{name}: joined {joined} vertices across seams narrower than a billionth of the mesh"));
    }
    let has_several = surfaces.len() > 1;
    for surface in surfaces.iter_mut().filter(|surface| !surface.name.is_empty()) {
        surface.identity.stored_name = Some(surface.name.clone());
    }
    for (index, surface) in surfaces.iter_mut().enumerate().filter(|_| has_several) {
        if surface.name.is_empty() {
            surface.name = format!("object-{index}");
        }
        surface.identity.object = surface.label.is_none().then(|| surface.name.clone());
    }
    context.progress(Stage::Reading)(1.0)?;
    Ok(surfaces)
}

/// The surface of a file, to which signed distances are to be measured.
pub fn surface_to_sample(input: &Input, context: &Context) -> Result<(TriangleMesh, CoordinateSystem)> {
    let Some(format) = Format::of(input)? else {
        bail!(
            Unsupported,
            "this is not an STL, PLY, OBJ, glTF, 3MF or VTK surface; `isomarch mesh` makes one of a volume"
        )
    };
    let (surfaces, system) = read_objects(format, input, context)?;
    let surfaces = if surfaces.len() > 1 { vec![welded(&surfaces, false)?] } else { surfaces };
    let surface = prepared(surfaces, input, context)?.remove(0);
    if surface.area() == 0.0 {
        bail!(Empty, "the mesh is empty, so there is nothing to measure a distance to");
    }
    let name = &input.name;
    match surface.closure {
        Closure::Closed => {}
        Closure::Open => context.note(format!("{name}: the mesh is open, so the sign spans its holes")),
        Closure::MixedWinding => {
            context.warn(format!("{name}: some triangles face the wrong way, and the sign may be wrong near them"))
        }
    }
    Ok((surface.mesh, system))
}
