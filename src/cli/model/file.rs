//! The mesh of a mesh file.

use super::Model;
use crate::cli::console::Console;
use crate::cli::flags::{GridFlags, RefineFlags, TransformFlags};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::{self, Format};
use crate::geometry::Tags;
use crate::mesh::{Object, Surface, Topology};

/// As it is in the file, with its seams closed.
pub fn read_object(format: &Format, input: &Input, console: &Console) -> Result<(Object, Tags)> {
    if mesh::ply_has_labels(&input.head()?) {
        console.warn(format!(
            "{}: its labels are welded into one mesh; give the label map itself, with --labels, to keep them apart",
            input.name
        ));
    }
    let (mut surface, tags) = format.read(input)?;
    let topology_of = |surface: &Surface| Topology::of(surface.points.len(), &surface.triangles);
    let mut topology = topology_of(&surface);
    if let joined @ 1.. = surface.close_seams(&topology) {
        console.note(format!(
            "{}: joined {joined} vertices across seams narrower than a billionth of the mesh",
            input.name
        ));
        topology = topology_of(&surface);
    }
    Ok((Object { closure: topology.closure, topology: Some(topology), ..Object::new(input.stem(), surface) }, tags))
}

pub fn read_mesh(
    format: &Format,
    input: &Input,
    grid: &GridFlags,
    refine: &RefineFlags,
    flags: &TransformFlags,
    console: &Console,
) -> Result<Model> {
    if grid.shapes_a_grid() {
        console.warn(format!("{}: this is a mesh, so the flags for grids do nothing", input.name));
    }
    let (mut object, tags) = read_object(format, input, console)?;
    let surface = &mut object.surface;
    let transform = flags.resolve(surface.bounds().middle(), Tags { units: grid.units.or(tags.units), ..tags })?;
    surface.transform(transform.whole());
    if !surface.points.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
        bail!("the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
    }
    let mut model = Model { objects: vec![object], tags: transform.tags, level: None };
    if refine.is_on() {
        refine.apply(&mut model.objects, transform.placing, None, console)?;
        model.drop_emptied(console)?;
    }
    Ok(model)
}
