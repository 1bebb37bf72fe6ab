//! From a volume or a mesh file to whole meshes, where the flags put them.

use clap::Args;

use super::console::Console;
use super::flags::{GridFlags, LevelFlags, Transform, TransformFlags};
use super::record::Record;
use super::volume::Volume;
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::Format;
use crate::geometry::Tags;
use crate::grid::Level;
use crate::mesh::{Object, Surface, Topology};

#[derive(Args)]
pub struct ModelFlags {
    #[command(flatten)]
    level: LevelFlags,

    #[command(flatten)]
    pub grid: GridFlags,

    #[command(flatten)]
    transform: TransformFlags,
}

pub struct Model {
    pub objects: Vec<Object>,
    pub tags: Tags,
    /// For the surface of a volume.
    pub level: Option<Level>,
}

impl ModelFlags {
    pub fn load(&self, input: &Input, console: &Console) -> Result<Model> {
        let Some(format) = self.grid.mesh_format(input)? else { return self.march(input, console) };
        if self.level.given() != (None, None) {
            console.warn(format!("{}: this is a mesh, so a level does nothing", input.name));
        }
        read_mesh(format, input, &self.grid, &self.transform, console)
    }

    /// Opens a volume, and settles its level and the place of its surface.
    pub fn volume<'a>(&'a self, input: &Input, console: &'a Console) -> Result<(Volume<'a>, Transform)> {
        let given = self.level.only()?;
        let (_, grid) = self.grid.open(input, console)?;
        let header = &grid.header;
        let transform =
            self.transform.resolve(header.placement.bounds(header.dims, 0.0).middle(), header.placement.tags)?;
        if header.dims.contains(&1) {
            console
                .note("the grid is flat, so the mesh is a slab one sample thick; `isomarch contour` gives its outline");
        }
        Ok((Volume::new(grid, input, given, &self.level, console)?, transform))
    }

    pub fn march(&self, input: &Input, console: &Console) -> Result<Model> {
        let (volume, transform) = self.volume(input, console)?;
        let (mesh, tally) = volume.extraction(transform.whole())?.collect(&console.progress("meshing"))?;
        volume.review(tally, mesh.triangles.is_empty().then_some("surface"))?;
        Ok(Model {
            objects: vec![Object::of_mesh(input.stem(), mesh)],
            tags: transform.tags,
            level: Some(volume.level),
        })
    }
}

pub fn read_mesh(
    format: &Format,
    input: &Input,
    grid: &GridFlags,
    flags: &TransformFlags,
    console: &Console,
) -> Result<Model> {
    if grid.shapes_a_grid() {
        console.warn(format!("{}: this is a mesh, so the flags for grids do nothing", input.name));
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
    let transform = flags.resolve(surface.bounds().middle(), Tags { units: grid.units.or(tags.units), ..tags })?;
    surface.transform(transform.whole());
    if !surface.points.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
        bail!("the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
    }
    let object = Object { closure: topology.closure, topology: Some(topology), ..Object::new(input.stem(), surface) };
    Ok(Model { objects: vec![object], tags: transform.tags, level: None })
}

impl Model {
    /// Rounds the positions to what files hold, and warns if that harms the mesh.
    pub fn round(&mut self, console: &Console) {
        for Object { name, surface, .. } in &mut self.objects {
            if surface.round() {
                let mut welded = surface.clone();
                welded.weld();
                if let lost @ 1.. = surface.points.len() - welded.points.len() {
                    console.warn(format!(
                        "{name}: {lost} vertices fall on others in 32-bit floats; --center may avoid that"
                    ));
                }
            }
        }
    }

    /// The metrics that `mesh` prints.
    pub fn records(&self) -> Vec<Record> {
        let record =
            |object: &Object| Record::default().measures(&object.measures(), self.tags.units).level(self.level);
        self.objects.iter().map(record).collect()
    }
}
