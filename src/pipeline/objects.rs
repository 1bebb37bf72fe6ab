//! A model as plain arrays, for a caller that keeps those itself.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use serde_json::{Value, from_value, json};

use super::{Context, Member, Model, Pipeline, Scene, Source};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit, local_origin, widen};
use isomarch_core::grid::{Inside, Level, Placement};
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Closure, Connectivity, Extent, Mesh, Partition, Staircase, Surface, VertexColours};
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_formats::mesh::{describe, described};

/// A [`Surface`] whose arrays are the caller's, with positions in `f32`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Object {
    /// The position of each vertex.
    pub vertices: Vec<[f32; 3]>,
    /// For a mesh so far from the origin that `f32` is too coarse, the true positions, which then count in place of
    /// `vertices`. Otherwise nothing.
    pub far_vertices: Vec<[f64; 3]>,
    /// Indices into `vertices`, counter-clockwise as seen from outside.
    pub triangles: Vec<[u32; 3]>,
    /// The colour of each vertex in sRGB, or nothing.
    pub colours: Vec<[u8; 3]>,
    /// The values that those colours stand for, or nothing.
    pub values: Vec<f32>,
    /// All the rest.
    pub description: Description,
}

/// What is known of an [`Object`] beside its arrays.
///
/// It prints as a JSON object, which later releases will parse too. Where they have values, its keys include `name`, `colour`, `label`
/// (as text, such as `1+2`), `layer`, `input`, `frame`, `body`, `units` and `epsg`.
#[derive(Debug, Clone, Default)]
pub struct Description {
    /// Without its geometry.
    surface: Box<Surface>,
    system: CoordinateSystem,
    conforms: bool,
    /// `None` if it has to be found from the triangles.
    closure: Option<Closure>,
    /// What `{input}` stands for in the name of a file.
    source: String,
}

impl Pipeline {
    /// As [`mesh`](Self::mesh). A plain surface is marched straight into its arrays.
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh).
    pub fn objects(&self, source: &Source) -> Result<Vec<Object>> {
        self.run(source, |source, context| {
            let scene = Scene::of(self, source, &Context { rounds_result: true, ..context.clone() })?;
            if scene.has_members() || self.refine.simplifies() {
                return scene.model().map(Model::into_objects);
            }
            let objects = |member: &Member| match member.can_stream()? {
                true => Ok(vec![member.marched_object()?]),
                false => member.model().map(Model::into_objects),
            };
            Ok(scene.map(objects)?.into_iter().flatten().collect())
        })
    }

    /// Puts objects together again, to measure or write them. Their triangles must be those of their descriptions, unless
    /// those are the default.
    /// Of the pipeline, only the observer and the folder for temporary files count.
    ///
    /// # Errors
    ///
    /// If an index is out of range, a position is not finite, or there are colours or values for only some vertices,
    /// or the objects differ in their coordinate systems.
    pub fn model_of(&self, objects: Vec<Object>) -> Result<Model> {
        let system = objects.first().map(|object| object.description.system).unwrap_or_default();
        if objects.iter().any(|object| object.description.system != system) {
            bail!(
                InvalidOptions,
                "the objects differ in their units or frames; make them in one job, which converts them"
            );
        }
        expect::<[f64; 6]>(objects.iter().map(|object| object.vertices.len() + object.far_vertices.len()).sum());
        let input_name = objects.first().map(|object| object.description.source.clone()).unwrap_or_default();
        let conform = objects.iter().all(|object| object.description.conforms);
        let mut surfaces = parallel::map(objects, Object::into_surface).into_iter().collect::<Result<Vec<_>>>()?;
        let key = |each: &Surface| {
            (each.identity.input.clone(), each.identity.frame, each.label.as_ref().map(|label| label.layer))
        };
        surfaces.chunk_by_mut(|a, b| key(a) == key(b)).filter(|_| conform).for_each(Partition::share);
        Ok(Model { input_name, ..Model::new(surfaces, system, &self.context()) })
    }
}

impl Member<'_> {
    fn marched_object(&self) -> Result<Object> {
        let (isosurface, transform) = self.pipeline.isosurface(self.source, self.context)?;
        let patches = isosurface.patches(&transform, None)?;
        let (Mesh { mut vertices, triangles, closure }, totals) =
            Mesh::collect_observed(&patches, &self.context.progress(Stage::Meshing))?;
        isosurface.check_result(totals, triangles.is_empty(), "surface")?;
        let mut surface = Box::new(self.stand_in(&isosurface));
        surface.is_clipped = isosurface.clips.is_some();
        surface.move_to(transform.origin);
        let in_world = |&vertex: &[f32; 3]| (widen(vertex) + transform.origin).to_array();
        expect::<[f64; 6]>(if transform.origin == DVec3::ZERO { 0 } else { vertices.len() });
        let far_vertices =
            Vec::from_iter(vertices.iter().take_while(|_| transform.origin != DVec3::ZERO).map(in_world));
        vertices.iter_mut().zip(&far_vertices).for_each(|(vertex, far)| *vertex = far.map(|each| each as f32));
        let description = Description {
            surface,
            system: transform.system,
            conforms: false,
            closure: Some(closure),
            source: self.name.into(),
        };
        Ok(Object { vertices, far_vertices, triangles, description, ..Object::default() })
    }
}

impl Model {
    fn into_objects(self) -> Vec<Object> {
        Surface::expect_work(&self.surfaces, 8);
        let (system, source) = (self.system, &self.input_name);
        parallel::map(self.surfaces, |whole| {
            let (vertices, mut surface) = (whole.positions(), Box::new(whole.without_triangles()));
            let VertexColours { colours, values, scale } = whole.vertex_colours;
            surface.vertex_colours.scale = scale;
            let description = Description {
                surface,
                system,
                conforms: whole.shared.is_some(),
                closure: Some(whole.closure),
                source: source.clone(),
            };
            let far_vertices = if whole.origin == DVec3::ZERO { vec![] } else { whole.vertices };
            Object { vertices, far_vertices, triangles: whole.triangles, colours, values, description }
        })
    }
}

impl Object {
    fn into_surface(self) -> Result<Surface> {
        let Self { vertices, far_vertices, triangles, colours, values, description } = self;
        let is_far = !far_vertices.is_empty();
        let vertices =
            if is_far { far_vertices } else { vertices.into_iter().map(|vertex| vertex.map(f64::from)).collect() };
        let is_sound = triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < vertices.len())
            && vertices.as_flattened().iter().all(|coordinate| coordinate.is_finite())
            && [0, vertices.len()].contains(&colours.len())
            && [0, colours.len()].contains(&values.len());
        if !is_sound {
            bail!(
                InvalidOptions,
                "vertices must be finite, indices within range, and any colours and values one for each vertex"
            );
        }
        let closure = description.closure.unwrap_or_else(|| Connectivity::of(vertices.len(), &triangles).closure);
        let vertex_colours = VertexColours { colours, values, scale: description.surface.vertex_colours.scale.clone() };
        let mut surface = Surface { vertices, triangles, vertex_colours, closure, ..*description.surface };
        let is_as_rounded = |&vertex: &[f64; 3]| {
            let local = DVec3::from(vertex) - surface.origin;
            local.as_vec3().as_dvec3() == local
        };
        // The caller may have moved the vertices.
        if !is_far {
            surface.origin = DVec3::ZERO;
        } else if !surface.vertices.iter().all(is_as_rounded) {
            surface.origin =
                local_origin(surface.bounds(), || Surface::median_edge(std::slice::from_ref(&surface)), false);
        }
        Ok(surface)
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { surface, system, conforms, closure, source } = self;
        let grid = surface.extent.as_deref().filter(|extent| !extent.is_of_heights).map(
            |Extent { placement, dims, margin, .. }| {
                let origins =
                    placement.plane_origins.as_ref().map(|origins| Vec::from_iter(origins.iter().map(DVec3::to_array)));
                json!([placement.affine.to_cols_array(), origins, dims, margin])
            },
        );
        let more = [
            ("object", json!(surface.identity.object)),
            ("threshold", json!(surface.identity.level.map(|level| (level.value, level.inside == Inside::Above)))),
            ("deviation", json!(surface.deviation)),
            (
                "closed",
                json!(
                    closure
                        .filter(|&closure| closure != Closure::MixedWinding)
                        .map(|closure| closure == Closure::Closed)
                ),
            ),
            ("source", json!(source)),
            ("conforms", json!(conforms)),
            ("units", json!(system.units.map(Unit::name))),
            ("space", json!(system.space.map(Space::name))),
            ("epsg", json!(system.epsg)),
            ("origin", json!(Some(surface.origin.to_array()).filter(|origin| *origin != [0.0; 3]))),
            ("grid", json!(grid)),
            (
                "staircase",
                match surface.staircase {
                    Staircase::Unknown => Value::Null,
                    Staircase::OfMask if surface.extent.as_ref().is_some_and(|extent| extent.edited.is_none()) => {
                        "mask".into()
                    }

                    Staircase::Measured(area) => area.into(),
                    Staircase::OfMask | Staircase::Lost => "lost".into(),
                },
            ),
            ("masked", json!(surface.extent.as_ref().map(|extent| extent.masked_share).filter(|&share| share != 1.0))),
        ];
        let mut all = describe(surface);
        more.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| all[key] = value);
        all.fmt(f)
    }
}

impl FromStr for Description {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = Value::Object(text.parse().map_err(|cause| error!(Malformed, "this is no description: {cause}"))?);
        let mut surface = Box::new(described(&all));
        let level = |(value, is_above)| Level { value, inside: if is_above { Inside::Above } else { Inside::Below } };
        let extent = |(affine, origins, dims, margin): (_, Option<Vec<[f64; 3]>>, [usize; 3], _)| {
            let plane_origins = origins.map(|origins| origins.into_iter().map(DVec3::from).collect());
            let placement =
                Placement { affine: DAffine3::from_cols_array(&affine), plane_origins, ..Placement::default() };
            let mut extent = Extent::new(placement, dims.map(|side| side.max(1)), margin);
            extent.masked_share = all["masked"].as_f64().unwrap_or(1.0);
            Arc::new(extent)
        };
        surface.identity.object = all["object"].as_str().map(str::to_owned);
        surface.identity.level = from_value(all["threshold"].clone()).ok().map(level);
        surface.extent = from_value(all["grid"].clone()).ok().map(extent);
        surface.origin = from_value(all["origin"].clone()).map_or(DVec3::ZERO, DVec3::from_array);
        surface.staircase = match all["staircase"].as_str() {
            Some("mask") => Staircase::OfMask,

            Some(_) => Staircase::Lost,
            None => all["staircase"].as_f64().map_or(Staircase::Unknown, Staircase::Measured),
        };
        surface.deviation = all["deviation"].as_f64();
        let closure = all["closed"].as_bool().map(|is_closed| if is_closed { Closure::Closed } else { Closure::Open });
        let source = all["source"].as_str().unwrap_or_default().into();
        let (units, space) =
            (all["units"].as_str().and_then(Unit::named), all["space"].as_str().and_then(Space::named));
        Ok(Self {
            surface,
            system: CoordinateSystem { units, space, epsg: from_value(all["epsg"].clone()).ok(), heights: None },
            conforms: all["conforms"] == true,
            closure,
            source,
        })
    }
}
