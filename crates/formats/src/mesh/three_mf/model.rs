//! One model file of a 3MF archive: its unit, its objects and what it builds of them.

use std::collections::HashMap;

use glam::DAffine3;
use itertools::Itertools;

use super::UNITS;
use super::slicers::{self, Part};
use super::xml::{Element, corrupt, for_each_element};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Space, Unit};
use isomarch_core::mesh::{GREY, Surface};

#[derive(Default)]
pub struct Model {
    pub unit: Option<Unit>,
    pub epsg: Option<u16>,
    pub space: Option<Space>,
    pub objects: HashMap<u32, Object>,
    pub build: Vec<Reference>,
    /// The colours of each group of properties.
    groups: HashMap<u32, Vec<[u8; 3]>>,
    /// The id of the object or group that is being read.
    current: u32,
}

#[derive(Default)]
pub struct Object {
    /// With its name and its colour. It is not welded.
    pub mesh: Surface,
    /// Empty, or those at the corners of each triangle.
    pub colours: Vec<[[u8; 3]; 3]>,
    /// The parts that Slic3r lists within the mesh.
    pub parts: Vec<Part>,
    pub components: Vec<Reference>,
    /// It is a support or the like, and no part of the model.
    pub is_auxiliary: bool,
    group: Option<u32>,
}

pub struct Reference {
    pub id: u32,
    /// The model file that has the object, if it is another.
    pub path: Option<String>,
    pub transform: DAffine3,
}

impl Model {
    pub fn read(input: &Input) -> Result<Self> {
        let mut model = Self::default();
        for_each_element(input, |element| model.add(&element))?;
        Ok(model)
    }

    fn add(&mut self, element: &Element) -> Result<()> {
        match element.name() {
            "vertex" => {
                let [x, y, z] = element.numbers(["x", "y", "z"])?.map(|each| element.required(each));
                let mesh = &mut self.object()?.mesh;
                if !mesh.triangles.is_empty() {
                    return Err(corrupt("a vertex follows the triangles"));
                }
                mesh.vertices.push([x?, y?, z?]);
            }
            "triangle" => self.add_triangle(element)?,
            "model" => {
                self.epsg = element.text("epsg")?.and_then(|code| code.parse().ok());
                self.space = element.text("space")?.and_then(|name| Space::named(&name));
                let name = element.text("unit")?.unwrap_or("millimeter".into());
                let known = UNITS.iter().find(|(_, known)| known.eq_ignore_ascii_case(name.trim()));
                self.unit = Some(known.ok_or_else(|| corrupt(format!("'{}' is no unit", text::excerpt(&name))))?.0);
            }
            "object" => {
                let [group, index] = element.numbers(["pid", "pindex"])?;
                let colour = self.colour(group, index.or(Some(0)));
                let name = element.text("name")?.unwrap_or_default();
                let is_auxiliary =
                    element.text("type")?.is_some_and(|kind| kind.ends_with("support") || kind == "other");
                let mesh = Surface { name, colour, is_colour_chosen: colour.is_some(), ..Surface::default() };
                self.current = element.number("id")?;
                self.objects.insert(self.current, Object { mesh, is_auxiliary, group, ..Object::default() });
            }
            "metadata" | "setting" if slicers::marks_cura_modifier(element)? => {
                self.objects.entry(self.current).and_modify(|object| object.is_auxiliary = true);
            }
            "volume" => self.object()?.parts.push(Part::of(element)?),
            "component" => self.object()?.components.push(Reference::of(element)?),
            "item" => self.build.push(Reference::of(element)?),
            "basematerials" | "colorgroup" => self.current = element.number("id")?,
            "base" | "color" => {
                let [shown, colour] = element.texts(["displaycolor", "color"])?;
                let colour =
                    shown.or(colour).and_then(|text| hex::decode(text.trim().get(1..7)?).ok()?.try_into().ok());
                self.groups.entry(self.current).or_default().push(colour.unwrap_or(GREY));
            }
            name @ ("beamlattice" | "booleanshape" | "displacementmesh" | "levelset") => {
                bail!(Unsupported, "a {name} is not read; export the model as triangles")
            }
            _ => {}
        }
        Ok(())
    }

    fn object(&mut self) -> Result<&mut Object> {
        self.objects.get_mut(&self.current).ok_or_else(|| corrupt("a mesh is in no object"))
    }

    fn colour(&self, group: Option<u32>, index: Option<u32>) -> Option<[u8; 3]> {
        self.groups.get(&group?)?.get(index? as usize).copied()
    }

    fn add_triangle(&mut self, element: &Element) -> Result<()> {
        let [a, b, c, group, first, second, third] = element.numbers(["v1", "v2", "v3", "pid", "p1", "p2", "p3"])?;
        let triangle = [element.required(a)?, element.required(b)?, element.required(c)?];
        let group = if first.is_some() { group.or(self.object()?.group) } else { None };
        let colours = [first, second, third].map(|index| self.colour(group, index.or(first)));
        let object = self.object()?;
        let (mesh, own) = (&mut object.mesh.mesh, object.mesh.colour.unwrap_or(GREY));
        if triangle.iter().any(|&vertex| vertex as usize >= mesh.vertices.len()) {
            return Err(corrupt("a triangle has an index that is out of range"));
        }
        if colours != [None; 3] || !object.colours.is_empty() {
            object.colours.resize(mesh.triangles.len(), [own; 3]);
            object.colours.push(colours.map(|colour| colour.unwrap_or(own)));
        }
        mesh.triangles.push(triangle);
        Ok(())
    }
}

impl Reference {
    fn of(element: &Element) -> Result<Self> {
        let parse = |text: String| {
            let numbers = text.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<f64>>>();
            numbers
                .and_then(|numbers| numbers.into_iter().collect_array())
                .ok_or_else(|| corrupt("a transform is not 12 numbers"))
        };
        let numbers = element.text("transform")?.map(parse).transpose()?;
        let transform = numbers.map_or(DAffine3::IDENTITY, |numbers| DAffine3::from_cols_array(&numbers));
        Ok(Self { id: element.number("objectid")?, path: element.text("path")?, transform })
    }
}
