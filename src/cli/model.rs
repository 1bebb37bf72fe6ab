//! From a volume or a mesh file to whole meshes, where the flags put them.

use std::collections::BTreeSet;

use clap::Args;
use rayon::prelude::*;

use super::console::Console;
use super::flags::{GridFlags, LabelFlags, LevelFlags, RefineFlags, Transform, TransformFlags};
use super::record::Record;
use super::volume::Volume;
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::grid::rereadable;
use crate::formats::mesh::Format;
use crate::geometry::Tags;
use crate::grid::{Header, Inside, Label, Level, Meaning};
use crate::march::Extraction;
use crate::mesh::{LabelInfo, Mesh, Object, Surface, Topology};
use crate::refine::Rails;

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
    transform: TransformFlags,
}

pub struct Model {
    pub objects: Vec<Object>,
    pub tags: Tags,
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
            self.transform.resolve(header.placement.bounds(header.dims, 0.0).middle(), header.placement.tags)?;
        if header.dims.contains(&1) {
            console
                .note("the grid is flat, so the mesh is a slab one sample thick; `isomarch contour` gives its outline");
        }
        let volume = Volume::new(grid, input, given, &self.level, console)?;
        self.remark_on_mask(volume.is_mask, console);
        Ok((volume, transform))
    }

    pub fn march(&self, input: &Input, console: &Console) -> Result<Model> {
        let (mut model, transform, rails) =
            if self.labels.is_on() { self.march_labels(input, console)? } else { self.march_level(input, console)? };
        self.refine.apply(&mut model.objects, transform.placing, rails.as_ref(), console)?;
        if self.refine.is_on() && !self.level.allow_empty {
            model.drop_emptied(console)?;
        }
        Ok(model)
    }

    fn march_level(&self, input: &Input, console: &Console) -> Result<(Model, Transform, Option<Rails>)> {
        let (mut volume, transform) = self.volume(input, console)?;
        if self.refine.smooths() {
            volume = volume.centre_on_mask(input)?;
        }
        let extraction = volume.extraction(transform.whole())?;
        let (mesh, tally) = Mesh::collect(&extraction, &console.progress("meshing"))?;
        volume.review(tally, mesh.triangles.is_empty().then_some("surface"))?;
        let model = Model {
            objects: vec![Object::of_mesh(input.stem(), mesh)],
            tags: transform.tags,
            level: Some(volume.level),
        };
        Ok((model, transform, rails(&volume, &extraction, &transform)))
    }

    fn march_labels(&self, input: &Input, console: &Console) -> Result<(Model, Transform, Option<Rails>)> {
        if self.level.topology() != crate::march::Topology::Classic {
            return Err(crate::Error::usage(
                "--labels keeps --topology classic, since two labels cannot both join across one face",
            ));
        }
        // Each layer reads the input anew.
        let input = &if input.is_pipe() { input.spooled()? } else { input.clone() };
        let layers = self.grid.open_layers(input, console)?;
        let header = layers[0].header.clone();
        let transform =
            self.transform.resolve(header.placement.bounds(header.dims, 0.0).middle(), header.placement.tags)?;
        let layer_of = |header: &Header| if header.has_layers() { header.frame } else { 0 };
        let catalogue =
            self.labels.catalogue(&header.labels, &Vec::from_iter(layers.iter().map(|grid| layer_of(&grid.header))))?;
        let (mut objects, mut found, mut last_rails) = (Vec::new(), BTreeSet::new(), None);
        for grid in layers {
            let (layer, mut grid) = (layer_of(&grid.header), grid.rescaled());
            if header.meaning != Meaning::Labels && catalogue.wants_all() {
                grid = rereadable(grid, input)?;
                if grid.looks_continuous()? {
                    bail!(
                        "the samples are continuous, like a scan's, and no labels; use --level, or name the values with --label"
                    );
                }
            }
            let volume = Volume::of_labels(grid, &self.level, console);
            let extraction = volume.extraction(transform.whole())?;
            for (value, mesh) in
                extraction.labels(|value| catalogue.wants((layer, value)), &console.progress("meshing"))?
            {
                let (Label { value, name, colour, .. }, layer) =
                    (catalogue.label((layer, value)), header.has_layers().then_some(layer));
                found.insert((layer.unwrap_or(0), value));
                objects.push(Object {
                    label: Some(LabelInfo { value, layer, is_named: name.is_some(), voxels: mesh.voxels }),
                    colour: Some(colour.unwrap_or(distinct_colour(value))),
                    closure: mesh.closure,
                    ..Object::new(name.unwrap_or(format!("label-{value}")), mesh.surface)
                });
            }
            last_rails = rails(&volume, &extraction, &transform);
        }
        catalogue.check_found(&found)?;
        if objects.is_empty() && !self.level.allow_empty {
            bail!("there are no labels: every sample is 0; pass --allow-empty to accept that");
        }
        self.remark_on_mask(true, console);
        let level = Level { value: 0.5, inside: Inside::Above };
        Ok((Model { objects, tags: transform.tags, level: Some(level) }, transform, last_rails))
    }

    fn remark_on_mask(&self, is_mask: bool, console: &Console) {
        if is_mask && !self.refine.smooths() {
            console.note_once("a mask's surface is stepped, so its area reads about 8% high; --smooth corrects that");
        }
    }
}

fn rails(volume: &Volume, extraction: &Extraction, transform: &Transform) -> Option<Rails> {
    volume.is_mask.then(|| Rails {
        placement: volume.grid.header.placement.transformed(transform.conversion),
        clearance: extraction.clearance(),
    })
}

/// Hues a golden angle apart, so that neighbouring numbers differ clearly.
fn distinct_colour(value: i128) -> [u8; 3] {
    let hue = (value % 100_000) as f64 * 2.399_963;
    [0.0, 2.094, 4.189].map(|phase: f64| (165.0 + 70.0 * (hue - phase).cos()) as u8)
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
    let mut model = Model { objects: vec![object], tags: transform.tags, level: None };
    if refine.is_on() {
        refine.apply(&mut model.objects, transform.placing, None, console)?;
        model.drop_emptied(console)?;
    }
    Ok(model)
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
        let lose = |surface: &mut Surface| {
            let mut welded = if surface.round() { surface.clone() } else { return 0 };
            welded.weld();
            surface.points.len() - welded.points.len()
        };
        let losses: Vec<_> = self.objects.par_iter_mut().map(|object| lose(&mut object.surface)).collect();
        for (Object { name, .. }, lost) in self.objects.iter().zip(losses).filter(|(_, lost)| *lost > 0) {
            console.warn(format!("{name}: {lost} vertices fall on others in 32-bit floats; --center may avoid that"));
        }
    }

    /// The metrics that `mesh` prints.
    pub fn records(&self) -> Vec<Record> {
        let record = |object: &Object| {
            Record::default().label(object).measures(&object.measures(), self.tags.units).level(self.level)
        };
        self.objects.par_iter().map(record).collect()
    }
}
