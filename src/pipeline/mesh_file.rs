//! The surfaces of a mesh file.

use itertools::Itertools;

use super::refine::Provenance;
use super::rounding::move_surface;
use super::selection::{LabelSelection, Pass};
use super::{Context, Pipeline, ReadOptions, Transform, Unrefined, first_given};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::LabelEntry;
use isomarch_core::hint::{CLIP, FILL_CAVITIES, FRAME, LABELS, LARGEST, MIN_VOLUME, SMOOTH};
use isomarch_core::mesh::{Closure, Connectivity, Identity, Label, Partition, Surface, timeline};
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_formats::Input;
use isomarch_formats::mesh::{self, Format};
use isomarch_ops::distance::keeping_vertex_colours;

impl Pipeline {
    fn check_no_grid_option(&self, input: &Input, context: &Context) -> Result<()> {
        let option = self
            .surface
            .grid_option()
            .or(ReadOptions { frame: None, ..self.read.clone() }.grid_option())
            .or(self.edit.grid_option());
        option.map_or(Ok(()), |option| {
            context.inapplicable(&input.name, format!("this is a mesh, so {option} does not apply"))
        })
    }

    /// The labels of a PLY in which they conform. They can be chosen, placed and simplified.
    pub(super) fn read_conforming(&self, input: &Input, context: &Context) -> Result<Unrefined> {
        self.check_no_grid_option(input, context)?;
        self.choose_frames(&mut vec![], input, context)?;
        let refine = &self.refine;
        let needs_voxels = first_given(&[
            (LARGEST, refine.largest.is_some()),
            (MIN_VOLUME, refine.min_volume.is_some()),
            (FILL_CAVITIES, refine.fill_cavities),
            (SMOOTH, refine.smooth > 0),
            (CLIP, !self.edit.clip.is_empty()),
        ]);
        let (partition, system) = mesh::read_ply_partition(input)?;
        // One label has no neighbour to be parted from.
        if needs_voxels.is_some() && partition.regions.len() == 2 {
            let mut only = Surface { shared: None, ..partition.surfaces(&[1]).remove(0) };
            only.closure = Connectivity::of(only.vertices.len(), &only.triangles).closure;
            return self.placed_meshes(vec![only], system, context);
        }
        if let Some(option) = needs_voxels {
            bail!(OptionMismatch, "{option} would part these labels, which conform; give it with the label map itself");
        }
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };

        let all = Vec::from_iter(1..partition.regions.len() as u32);
        let mut surfaces = partition.surfaces(&all);
        let transform = self.transform_of(&surfaces, system, context)?;
        surfaces.iter_mut().try_for_each(|surface| move_surface(surface, transform.combined(), context))?;
        if refine.simplifies() {
            keeping_vertex_colours(&mut surfaces, |surfaces| {
                let mut partition = Partition::of(surfaces);
                self.simplify_partition(&mut partition, &[], &transform, context)?;
                *surfaces = partition.surfaces(&all);
                Ok(())
            })?;
        }
        self.choose_labels(&mut surfaces)?;
        for surface in &mut surfaces {
            // A file may have been changed since it was written.
            let connectivity = Connectivity::of(surface.vertices.len(), &surface.triangles);
            (surface.closure, surface.connectivity) = (connectivity.closure, Some(connectivity));
        }
        Ok(Unrefined { surfaces, transform, provenance: None })
    }

    /// Keeps the wanted frames of a file that has several, with what stands still.
    fn choose_frames(&self, surfaces: &mut Vec<Surface>, input: &Input, context: &Context) -> Result<()> {
        let wanted = self.read.frames.clone().or(self.read.frame.map(|frame| frame..frame.saturating_add(1)));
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
            // Among several inputs, a mesh stands still.
            (Some(wanted), None)
                if self.read.frame.is_some() || (wanted != (0..usize::MAX) && !context.shares_options) =>
            {
                context.inapplicable(&input.name, format!("this is a mesh, so {FRAME} does not apply"))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the wanted labels of a mesh file, and names them.
    fn choose_labels(&self, surfaces: &mut Vec<Surface>) -> Result<()> {
        let Some(labels) = surfaces.iter().map(|surface| surface.label.clone()).collect::<Option<Vec<_>>>() else {
            bail!(OptionMismatch, "this is a mesh, and {LABELS} needs a label map")
        };
        let found = Vec::from_iter(labels.into_iter().map(|label| (label.layer.unwrap_or(0), label)));
        let entry = |((layer, label), surface): (&(usize, Label), &Surface)| {
            let entry =
                LabelEntry { value: label.value, layer: *layer, name: label.name.clone(), colour: surface.colour };
            label.joined.is_empty().then_some(entry)
        };
        let entries = Vec::from_iter(found.iter().zip(&*surfaces).filter_map(entry));
        let layers = Vec::from_iter(found.iter().map(|&(layer, _)| layer).unique());
        let selection = LabelSelection::new(&self.surface, &entries, &layers)?;
        if let [absent, ..] = &selection.absent(&found)[..] {
            let advice = if absent.contains('+') {
                "join labels in the label map itself"
            } else {
                "`isomarch stats` lists those that it has"
            };
            bail!(Empty, "the file has no label {absent}; {advice}");
        }
        let wanted = std::mem::take(surfaces).into_iter().zip(found);
        for (surface, (layer, label)) in wanted.filter(|(_, (layer, label))| selection.wants_meshed(*layer, label)) {
            let is_as_stored = (self.surface.names.is_none() && !surface.name.is_empty()) || !label.joined.is_empty();
            surfaces.push(if is_as_stored {
                surface
            } else {
                selection.named(surface, &Pass::default(), layer, label.layer.is_some())
            });
        }
        Ok(())
    }

    pub(super) fn read_mesh(&self, format: &Format, input: &Input, context: &Context) -> Result<Unrefined> {
        self.check_no_grid_option(input, context)?;
        let joins = context.wants_one_surface && !context.only_measures && !self.surface.is_by_label();
        let (mut surfaces, system) = read_objects(format, input, context)?;
        self.choose_frames(&mut surfaces, input, context)?;
        let surfaces = prepared(surfaces, input, joins, context)?;
        self.placed_meshes(surfaces, system, context)
    }

    fn transform_of(&self, surfaces: &[Surface], system: CoordinateSystem, context: &Context) -> Result<Transform> {
        let bounds = Surface::bounds_of(surfaces);
        let transform = self.place.resolve(bounds.middle(), system, context)?;
        Ok(transform.about_own_origin(bounds.corners(), || Surface::median_edge(surfaces), context))
    }

    fn placed_meshes(
        &self,
        mut surfaces: Vec<Surface>,
        system: CoordinateSystem,
        context: &Context,
    ) -> Result<Unrefined> {
        if self.surface.is_by_label() {
            self.choose_labels(&mut surfaces)?;
        } else if let [only] = &mut surfaces[..] {
            // One object is reported as any other mesh is.
            (only.label, only.identity) = (
                None,
                Identity {
                    frame: only.identity.frame.filter(|_| self.read.frames.is_some()),
                    stored_name: only.identity.stored_name.take(),
                    ..Identity::default()
                },
            );
        }
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };
        let bounds = Surface::bounds_of(&surfaces);
        let transform = self.transform_of(&surfaces, system, context)?;
        let corners = bounds.corners().map(|corner| transform.conversion.transform_point3(corner));
        let clips = if bounds.is_empty() { vec![] } else { self.clips(corners, 0.0, &transform)? };
        for surface in &mut surfaces {
            surface.crease_angle = self.surface.sharp.or(surface.crease_angle);
            move_surface(surface, transform.combined(), context)?;
        }
        Ok(Unrefined { surfaces, transform, provenance: Some(Provenance { clips, ..Provenance::default() }) })
    }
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

/// The objects of a file, named and with their seams closed. `joins` says whether several are to be welded into one.
fn prepared(mut surfaces: Vec<Surface>, input: &Input, joins: bool, context: &Context) -> Result<Vec<Surface>> {
    let name = &input.name;
    if surfaces.len() > 1 && joins {
        if timeline(&surfaces).is_some() {
            bail!(OptionMismatch, "its frames would be welded into one mesh; choose one with {FRAME}");
        }
        let mut all = Surface { crease_angle: surfaces[0].crease_angle, ..Surface::joined(&surfaces).into_owned() };
        let count = all.vertices.len();
        all.weld();
        if context.rounds_result && all.vertices.len() < count && surfaces.iter().all(|surface| surface.label.is_some())
        {
            bail!(
                OptionMismatch,
                "its labels touch, so one mesh of them would be no solid; put {{label}} in the name, or write GLB or 3MF"
            );
        }
        surfaces = vec![all];
    }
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
pub fn surface_to_sample(input: &Input, context: &Context) -> Result<(Surface, CoordinateSystem)> {
    let Some(format) = Format::of(input)? else {
        bail!(Unsupported, "this is not an STL, PLY, OBJ, GLB or 3MF file; `isomarch mesh` makes one of a volume")
    };
    let (surfaces, system) = read_objects(format, input, context)?;
    let surface = prepared(surfaces, input, true, context)?.remove(0);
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
    Ok((surface, system))
}
