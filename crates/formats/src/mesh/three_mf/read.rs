//! Reads 3MF: an object for each mesh that is built, where it is built.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};

use super::model::{Model, Reference};
use super::slicers::{self, Part, Settings};
use super::xml::{corrupt, for_each_element};
use crate::mesh::Contents;
use crate::mesh::instances::Instances;
use crate::{Input, archive};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::mesh::Surface;

/// Names within the archive do not tell letter cases apart, and may start with a slash.
fn key(name: &str) -> String {
    name.trim_start_matches('/').to_lowercase()
}

pub fn read(input: &Input) -> Result<Contents> {
    let (mut root, mut models, mut settings) = (key("3D/3dmodel.model"), HashMap::new(), HashMap::new());
    for (name, member) in archive::members(input)? {
        match &*key(&name) {
            "_rels/.rels" => for_each_element(&member?, |element| {
                let [kind, target] = element.texts(["Type", "Target"])?;
                kind.filter(|kind| kind.ends_with("/3dmodel"))
                    .and(target)
                    .into_iter()
                    .for_each(|target| root = key(&target));
                Ok(())
            })?,
            name if slicers::holds_settings(name) => settings.extend(slicers::read(&member?)?),
            name if name.ends_with(".model") => _ = models.insert(name.to_owned(), Model::read(&member?)?),
            _ => {}
        }
    }
    let Some(model) = models.get(&root) else {
        bail!(Malformed, "the archive has no 3D model; export it as 3MF again")
    };
    let meshes = models.values().flat_map(|model| model.objects.values()).map(|object| &object.mesh);
    let instances = Instances::new(meshes.map(|mesh| mesh.vertices.len() + mesh.triangles.len()).sum());
    let mut builder = Builder { models: &models, settings: &settings, root: &root, instances, surfaces: vec![] };
    for item in &model.build {
        builder.add(item, Context { file: &root, transform: DAffine3::IDENTITY, depth: 0, name: "", part: None })?;
    }
    Ok((
        builder.surfaces,
        CoordinateSystem { units: model.unit, epsg: model.epsg, space: model.space, ..CoordinateSystem::default() },
    ))
}

struct Builder<'a> {
    models: &'a HashMap<String, Model>,
    /// Those of the objects in the root model.
    settings: &'a HashMap<u32, Settings>,
    root: &'a str,
    instances: Instances,
    surfaces: Vec<Surface>,
}

/// What an object has from the one that refers to it.
#[derive(Clone, Copy)]
struct Context<'a> {
    file: &'a str,
    transform: DAffine3,
    depth: usize,
    name: &'a str,
    /// What the slicer says of this component.
    part: Option<&'a Part>,
}

impl Builder<'_> {
    fn add(&mut self, reference: &Reference, parent: Context) -> Result<()> {
        let file = &reference.path.as_deref().map_or(parent.file.into(), key);
        let found = self.models.get(file).and_then(|model| Some((model, model.objects.get(&reference.id)?)));
        let (model, object) = found.ok_or_else(|| corrupt(format!("there is no object {}", reference.id)))?;
        self.instances.count(parent.depth, object.mesh.vertices.len() + object.mesh.triangles.len())?;
        let units = model.unit.zip(self.models[parent.file].unit);
        let scale = DAffine3::from_scale(DVec3::splat(units.map_or(1.0, |(own, outer)| own.in_terms_of(outer))));
        let transform = parent.transform * reference.transform * scale;
        if !parent.part.map_or(Ok(!object.is_auxiliary), Part::is_printed)? {
            return Ok(());
        }
        // A copy refers to its original, which has the settings.
        let settings = self.settings.get(&reference.id).filter(|_| file == self.root);
        let own_name = settings.map_or("", |settings| &settings.name);
        let names = [parent.part.map_or("", |part| &part.name), &object.mesh.name, own_name, parent.name];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default();

        let parts = settings.map_or(&object.parts, |settings| &settings.parts);
        let ranges = Vec::from_iter(parts.iter().filter_map(|part| Some((part, part.triangles.clone()?))));
        if ranges.is_empty() {
            self.add_mesh(object.mesh.clone(), &object.colours, name, transform);
        }
        for (part, range) in ranges.iter().filter(|_| !object.mesh.triangles.is_empty()) {
            let triangles =
                object.mesh.triangles.get(range.clone()).ok_or_else(|| corrupt("a part is out of range"))?;
            if part.is_printed()? {
                self.instances.count(parent.depth, 0)?;
                let name = if ranges.len() > 1 && !part.name.is_empty() { &part.name } else { name };
                let colours = object.colours.get(range.clone()).unwrap_or_default();
                self.add_mesh(object.mesh.with_triangles(triangles), colours, name, transform);
            }
        }
        object.components.iter().enumerate().try_for_each(|(place, component)| {
            let part = settings.and_then(|settings| settings.of_component(place, component.id));
            self.add(component, Context { file, transform, depth: parent.depth + 1, name, part })
        })
    }

    fn add_mesh(&mut self, mut mesh: Surface, colours: &[[[u8; 3]; 3]], name: &str, transform: DAffine3) {
        if !mesh.triangles.is_empty() {
            mesh.name = name.into();
            mesh.weld();
            if !colours.is_empty() {
                mesh.colour_corners(colours);
            }
            mesh.unify_colours();
            mesh.transform(transform);
            self.surfaces.push(mesh);
        }
    }
}
