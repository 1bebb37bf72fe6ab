//! The surface of a mesh file.

use glam::DAffine3;

use super::refine::Provenance;
use super::selection::LabelSelection;
use super::{Context, Pipeline, Unrefined, first_given};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::{self, Format};
use crate::geometry::{Bounds, CoordinateSystem, widen};
use crate::grid::LabelEntry;
use crate::hint::{CENTER, CLIP, FILL_CAVITIES, LABELS, LARGEST, MAX_ERROR, MIN_VOLUME, SMOOTH};
use crate::mesh::{Closure, Connectivity, Partition, Surface};
use crate::number::rounded;
use crate::observer::Stage;
use crate::refine::{coincident_vertices, flat_triangles};

impl Pipeline {
    fn check_no_grid_option(&self, input: &Input, context: &Context) -> Result<()> {
        let option = self.surface.grid_option().or(self.read.grid_option()).or(self.edit.grid_option());
        option.map_or(Ok(()), |option| {
            context.inapplicable(&input.name, format!("this is a mesh, so {option} does not apply"))
        })
    }

    /// The labels of a PLY in which they conform. They can be chosen, placed and simplified.
    pub(super) fn read_conforming(&self, input: &Input, context: &Context) -> Result<Unrefined> {
        self.check_no_grid_option(input, context)?;
        let refine = &self.refine;
        let needs_voxels = first_given(&[
            (LARGEST, refine.largest.is_some()),
            (MIN_VOLUME, refine.min_volume.is_some()),
            (FILL_CAVITIES, refine.fill_cavities),
            (SMOOTH, refine.smooth > 0),
            (CLIP, !self.edit.clip.is_empty()),
        ]);
        if let Some(option) = needs_voxels {
            bail!(OptionMismatch, "{option} would part these labels, which conform; give it with the label map itself");
        }
        let (mut partition, system) = mesh::read_ply_partition(input)?;
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };
        let transform =
            self.place.resolve(Bounds::of(partition.vertices.iter().copied().map(widen)).middle(), system)?;
        let entry = |region: &Surface| {
            Some(LabelEntry {
                value: region.value(),
                layer: 0,
                name: region.label.as_ref()?.name.clone(),
                colour: region.colour,
            })
        };
        let selection =
            LabelSelection::new(&self.surface, &Vec::from_iter(partition.regions.iter().filter_map(entry)), &[0])?;
        let all = Vec::from_iter(1..partition.regions.len() as u32);
        let mut surfaces = partition.surfaces(&all);
        surfaces.iter_mut().try_for_each(|surface| move_surface(surface, transform.combined(), context))?;
        if refine.simplifies() {
            partition = Partition::of(&surfaces);
            self.simplify_partition(&mut partition, &[], &transform, context)?;
            surfaces = partition.surfaces(&all);
        }
        surfaces.retain(|surface| selection.wants((0, surface.value())));
        if let [absent, ..] = selection.absent(&surfaces.iter().map(|surface| (0, surface.value())).collect())[..] {
            bail!(Empty, "the file has no label {absent}; `isomarch stats` lists those that it has");
        }
        for surface in &mut surfaces {
            *surface = selection.named(std::mem::take(surface), 0, false);
            // A file may have been changed since it was written.
            let connectivity = Connectivity::of(surface.vertices.len(), &surface.triangles);
            (surface.closure, surface.connectivity) = (connectivity.closure, Some(connectivity));
        }
        Ok(Unrefined { surfaces, level: None, transform, provenance: None })
    }

    pub(super) fn read_mesh(&self, format: &Format, input: &Input, context: &Context) -> Result<Unrefined> {
        self.check_no_grid_option(input, context)?;
        let (mut surface, system) = read_surface(format, input, context)?;
        surface.crease_angle = self.surface.sharp.or(surface.crease_angle);
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };
        let transform = self.place.resolve(surface.bounds().middle(), system)?;
        let corners = surface.bounds().corners().map(|corner| transform.conversion.transform_point3(corner));
        let clips = if surface.triangles.is_empty() { vec![] } else { self.clips(corners, 0.0, &transform)? };
        move_surface(&mut surface, transform.combined(), context)?;
        Ok(Unrefined {
            surfaces: vec![surface],
            level: None,
            transform,
            provenance: Some(Provenance { clips, ..Provenance::default() }),
        })
    }
}

/// Refuses a move after which rounding would harm the mesh.
pub fn move_surface(surface: &mut Surface, affine: DAffine3, context: &Context) -> Result<()> {
    let is_at_risk = context.rounds_result && affine != DAffine3::IDENTITY;
    let unmoved = is_at_risk.then(|| surface.rounded_vertices());
    surface.transform(affine);
    if !surface.vertices.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
        bail!(OptionMismatch, "the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
    }
    let faults_at = |positions: &[[f32; 3]]| {
        coincident_vertices(positions).count() + flat_triangles(positions, &surface.triangles).count()
    };
    if let Some(unmoved) = unmoved
        && let faults @ 1.. = faults_at(&surface.rounded_vertices())
        && faults > faults_at(&unmoved)
    {
        bail!(
            OptionMismatch,
            "at coordinates up to {}, 32-bit floats would merge vertices or flatten triangles ({faults} in all); \
             move the mesh less far or to the origin with {CENTER}, or coarsen it first with {MAX_ERROR}",
            rounded(surface.bounds().max_abs_coordinate())
        );
    }
    Ok(())
}

/// The surface as it is in the file, with its seams closed.
pub fn read_surface(format: &Format, input: &Input, context: &Context) -> Result<(Surface, CoordinateSystem)> {
    let name = &input.name;
    if mesh::ply_has_labels(&input.head()?) {
        context.warn(format!(
            "{name}: its labels are welded into one mesh; give the label map itself, with {LABELS}, to keep them apart"
        ));
    }
    let (mut surface, system) = format.read(input)?;
    let connectivity_of = |surface: &Surface| Connectivity::of(surface.vertices.len(), &surface.triangles);
    let mut connectivity = connectivity_of(&surface);
    if let joined @ 1.. = surface.close_seams(&connectivity) {
        context.note(format!("{name}: joined {joined} vertices across seams narrower than a billionth of the mesh"));
        connectivity = connectivity_of(&surface);
    }
    context.progress(Stage::Reading)(1.0)?;
    Ok((
        Surface { name: input.stem(), closure: connectivity.closure, connectivity: Some(connectivity), ..surface },
        system,
    ))
}

/// The surface of a file, to which signed distances are to be measured.
pub fn surface_to_sample(input: &Input, context: &Context) -> Result<(Surface, CoordinateSystem)> {
    let Some(format) = Format::of(input)? else {
        bail!(Unsupported, "this is not an STL, PLY or OBJ file; `isomarch mesh` makes one of a volume")
    };
    let (surface, system) = read_surface(format, input, context)?;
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
