//! Which colour each object of a scene gets.

use std::collections::HashMap;
use std::sync::Mutex;

use super::colour_by::VertexValues;
use super::member::Member;
use crate::options::{COLOUR, SceneOptions, colour_named};
use crate::plan::Plan;
use crate::run::selection::distinct_colour;
use crate::run::{Context, Model};
use isomarch_core::error::Result;
use isomarch_core::mesh::{ColourScale, ObjectKey, VertexColours, object_keys};
use isomarch_core::parallel::{self, lock};
use isomarch_ops::render::Colormap;

/// For a vertex that has no value.
const NO_VALUE: [u8; 3] = [128; 3];
const BONE: [u8; 3] = [238, 230, 208];
const SKIN: [u8; 3] = [222, 160, 128];

pub struct Colouring {
    options: SceneOptions,
    palette: Vec<[u8; 3]>,
    /// The number of each object that has been met, which is the same in every frame.
    numbers: Mutex<HashMap<ObjectKey, usize>>,
    values: Option<VertexValues>,
}

impl Colouring {
    pub fn new(options: &SceneOptions, context: &Context) -> Result<Self> {
        let palette = options.colour.iter().filter_map(|text| colour_named(text)).collect();
        let values = options.coloured_by().map(|by| VertexValues::new(by, context)).transpose()?;
        Ok(Self { options: options.clone(), palette, numbers: Mutex::default(), values })
    }

    /// Gives each surface its colour, and each vertex its value.
    pub fn apply(&self, model: &mut Model, member: &Member) -> Result<()> {
        let mut numbers = lock(&self.numbers);
        for (key, surface) in object_keys(&model.surfaces).into_iter().zip(&mut model.surfaces) {
            let identity = &surface.identity;
            if surface.triangles.is_empty() && identity.frame.is_some() {
                continue;
            }
            let count = numbers.len();
            let number = *numbers.entry(key).or_insert(count);
            let has_siblings = identity.input.is_some() || identity.level_name.is_some() || identity.body.is_some();
            if !self.palette.is_empty() {
                (surface.colour, surface.is_colour_chosen) = (Some(self.palette[number % self.palette.len()]), true);
                surface.vertex_colours = VertexColours::default();
            } else if has_siblings && surface.colour.is_none() {
                surface.colour = Some(match identity.level_name.as_deref().filter(|_| identity.body.is_none()) {
                    Some("bone") => BONE,
                    Some("skin") => SKIN,
                    _ => distinct_colour(number as i128 + 1),
                });
            }
        }
        self.values.as_ref().map_or(Ok(()), |values| values.sample(model, member.task.context))
    }

    /// Turns the values of the vertices into colours.
    pub fn map_values(&self, model: &mut Model, plan: &Plan) -> Result<()> {
        let Some(source) = &self.values else { return Ok(()) };
        source.measure(model, plan)?;
        let values = model.surfaces.iter().flat_map(|each| &each.vertex_colours.values).filter(|each| each.is_finite());
        let (usual_range, usual_name) = source.usual_scale(values.copied());
        let name = self.options.colormap.as_deref().unwrap_or(usual_name);
        let colormap = Colormap::named(name).expect("the name has been checked");
        let range @ [first, last] = self.options.colour_range.unwrap_or_else(|| {
            model.context.note(format!("the colours run from {} to {}", usual_range[0], usual_range[1]));
            usual_range.map(f64::from)
        });
        let colour = |&value: &f32| match f64::from(value) {
            value if value.is_nan() => NO_VALUE,
            value => colormap.at(if first == last { 0.5 } else { (value - first) / (last - first) }),
        };
        for own in model.surfaces.iter_mut().map(|surface| &mut surface.vertex_colours) {
            own.colours =
                parallel::map(own.values.chunks(1 << 14), |run| Vec::from_iter(run.iter().map(colour))).concat();
            own.scale = Some(ColourScale { colormap: name.into(), range });
        }
        Ok(())
    }

    pub fn note_unused(&self, context: &Context) {
        let (colours, objects) = (self.palette.len(), lock(&self.numbers).len());
        if colours > objects.max(1) {
            context.warn(format!("{COLOUR} is given {colours} times, and there are only {objects} objects to colour"));
        }
    }
}
