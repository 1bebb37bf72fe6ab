//! From a volume or a mesh file to whole meshes, where the flags put them.

mod file;
mod labels;

use clap::Args;
pub use file::{read_mesh, read_object};
use rayon::prelude::*;

use super::console::Console;
use super::flags::{GridFlags, LabelFlags, LevelFlags, RefineFlags, Transform, TransformFlags};
use super::record::{Record, number};
use super::volume::Volume;
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::geometry::{CoordinateSystem, f32_spacing};
use crate::grid::Level;
use crate::march::Extraction;
use crate::mesh::{Mesh, Object};
use crate::refine::MaskGrid;

#[derive(Args)]
pub struct ModelFlags {
    #[command(flatten)]
    pub level: LevelFlags,

    #[command(flatten)]
    pub grid: GridFlags,

    #[command(flatten)]
    pub labels: LabelFlags,

    #[command(flatten)]
    pub refine: RefineFlags,

    #[command(flatten)]
    pub transform: TransformFlags,
}

pub struct Model {
    pub objects: Vec<Object>,
    pub system: CoordinateSystem,
    /// For the surface of a volume.
    pub level: Option<Level>,
}

impl ModelFlags {
    /// Whether there are steps that cannot work on a patch at a time.
    pub fn needs_whole_mesh(&self) -> bool {
        self.labels.is_on() || self.refine.is_on()
    }

    pub fn load(&self, input: &Input, console: &Console) -> Result<Model> {
        let Some(format) = self.grid.mesh_format(input)? else { return self.march(input, console) };
        if self.labels.is_on() {
            bail!("this is a mesh, and --labels needs a label map");
        }
        if self.level.given() != (None, None) {
            console.warn(format!("{}: this is a mesh, so a level does nothing", input.name));
        }
        read_mesh(format, input, &self.grid, &self.refine, &self.transform, console)
    }

    /// Opens a volume, and settles its level and the place of its surface.
    pub fn volume<'a>(&'a self, input: &Input, console: &'a Console) -> Result<(Volume<'a>, Transform)> {
        let given = self.level.only()?;
        let (_, grid) = self.grid.open(input, console)?;
        let header = &grid.header;
        let transform =
            self.transform.resolve(header.placement.bounds(header.dims, 0.0).middle(), header.placement.system)?;
        if header.dims.contains(&1) {
            console
                .note("the grid is flat, so the mesh is a slab one sample thick; `isomarch contour` gives its outline");
        }
        if header.is_picture {
            console.note("y runs down a picture's rows, so it is mirrored from above; `isomarch contour --extrude` turns it upright");
        }
        let volume = Volume::new(grid, input, given, &self.level, console)?;
        self.remark_on_mask(volume.is_mask, console);
        Ok((volume, transform))
    }

    pub fn march(&self, input: &Input, console: &Console) -> Result<Model> {
        let (mut model, transform, mask_grid) =
            if self.labels.is_on() { self.march_labels(input, console)? } else { self.march_level(input, console)? };
        self.refine.apply(&mut model.objects, transform.placing, mask_grid.as_ref(), console)?;
        if self.refine.is_on() && !self.level.allow_empty {
            model.drop_emptied(console)?;
        }
        Ok(model)
    }

    fn march_level(&self, input: &Input, console: &Console) -> Result<(Model, Transform, Option<MaskGrid>)> {
        let (mut volume, transform) = self.volume(input, console)?;
        if self.refine.smooths() {
            volume = volume.centre_on_mask(input)?;
        }
        let extraction = volume.extraction(transform.whole())?;
        let (mesh, totals) = Mesh::collect(&extraction, &console.progress("meshing"))?;
        volume.review(totals, mesh.triangles.is_empty().then_some("surface"))?;
        let model = Model {
            objects: vec![Object::of_mesh(input.stem(), mesh)],
            system: transform.system,
            level: Some(volume.level),
        };
        Ok((model, transform, mask_grid(&volume, &extraction, &transform)))
    }

    fn remark_on_mask(&self, is_mask: bool, console: &Console) {
        if is_mask && !self.refine.smooths() {
            console.note_once("a mask's surface is stepped, so its area reads about 8% high; --smooth corrects that");
        }
    }
}

fn mask_grid(volume: &Volume, extraction: &Extraction, transform: &Transform) -> Option<MaskGrid> {
    volume.is_mask.then(|| MaskGrid {
        placement: volume.grid.header.placement.transformed(transform.conversion),
        clearance: extraction.clearance(),
    })
}

impl Model {
    fn drop_emptied(&mut self, console: &Console) -> Result<()> {
        let before = self.objects.len();
        self.objects.retain(|object| !object.surface.triangles.is_empty());
        match before - self.objects.len() {
            _ if self.objects.is_empty() => bail!("nothing is left of the mesh; choose a smaller --min-volume"),
            0 => {}
            count => console.note(format!("nothing is left of {count} labels, which are left out")),
        }
        Ok(())
    }

    /// Rounds the positions to what files hold, and warns if that harms the mesh.
    pub fn round(&mut self, console: &Console) {
        let warnings: Vec<_> = self.objects.par_iter_mut().map(round).collect();
        warnings
            .into_iter()
            .flatten()
            .for_each(|harm| console.warn(format!("{harm} in 32-bit floats; --center may avoid that")));
    }

    /// The metrics that `mesh` prints.
    pub fn records(&self) -> Vec<Record> {
        let record = |object: &Object| {
            Record::default().label(object).measures(&object.measures(), self.system.units).level(self.level)
        };
        self.objects.par_iter().map(record).collect()
    }
}

/// Rounds one object, and tells the harm.
fn round(Object { name, surface, .. }: &mut Object) -> Option<String> {
    /// As a share of the mesh's size.
    const NOTABLE_SHIFT: f64 = 1e-4;
    let mut welded = surface.round().then(|| surface.clone())?;
    welded.weld();
    let (lost, bounds) = (surface.points.len() - welded.points.len(), surface.bounds());
    match f32_spacing(bounds.max_abs_coordinate()) / 2.0 {
        _ if lost > 0 => Some(format!("{name}: {lost} vertices fall on others")),
        shift if shift > NOTABLE_SHIFT * bounds.diagonal() => {
            Some(format!("{name}: vertices move by up to {}", number(shift)))
        }
        _ => None,
    }
}
