//! The mesh of a mesh file.

use super::Model;
use crate::cli::console::Console;
use crate::cli::flags::{GridFlags, RefineFlags, TransformFlags};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::{self, Format};
use crate::geometry::CoordinateSystem;
use crate::mesh::{Connectivity, Object, Surface};

/// As it is in the file, with its seams closed.
pub fn read_object(format: &Format, input: &Input, console: &Console) -> Result<(Object, CoordinateSystem)> {
    if mesh::ply_has_labels(&input.head()?) {
        console.warn(format!(
            "{}: its labels are welded into one mesh; give the label map itself, with --labels, to keep them apart",
            input.name
        ));
    }
    let (mut surface, system) = format.read(input)?;
    let connectivity_of = |surface: &Surface| Connectivity::of(surface.points.len(), &surface.triangles);
    let mut connectivity = connectivity_of(&surface);
    if let joined @ 1.. = surface.close_seams(&connectivity) {
        console.note(format!(
            "{}: joined {joined} vertices across seams narrower than a billionth of the mesh",
            input.name
        ));
        connectivity = connectivity_of(&surface);
    }
    Ok((
        Object {
            closure: connectivity.closure,
            connectivity: Some(connectivity),
            ..Object::new(input.stem(), surface)
        },
        system,
    ))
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
    let (mut object, system) = read_object(format, input, console)?;
    let surface = &mut object.surface;
    let transform =
        flags.resolve(surface.bounds().middle(), CoordinateSystem { units: grid.units.or(system.units), ..system })?;
    surface.transform(transform.whole());
    if !surface.points.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
        bail!("the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
    }
    let mut model = Model { objects: vec![object], system: transform.system, level: None };
    if refine.is_on() {
        refine.apply(&mut model.objects, transform.placing, None, console)?;
        model.drop_emptied(console)?;
    }
    Ok(model)
}
