//! A model as plain arrays, for a caller that keeps those itself.

use glam::DVec3;

use super::Job;
use super::description::Description;
use crate::options::{JobOptions, Pipeline};
use crate::plan::Goal;
use crate::run::caps::cuts_of;
use crate::run::level::open_isosurface;
use crate::run::value_file::InputLayout;
use crate::run::{Context, Model};
use crate::scene::Member;
use crate::source::Source;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{local_origin, widen};
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Connectivity, Mesh, Partition, Surface, TriangleMesh, VertexColours};
use isomarch_core::observer::Stage;
use isomarch_core::parallel;

/// A [`Surface`](crate::Surface) whose arrays are the caller's, with positions in `f32`.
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

impl Pipeline {
    /// As [`mesh`](Self::mesh). A plain surface is marched straight into its arrays.
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh).
    pub fn objects(&self, source: &Source) -> Result<Vec<Object>> {
        Job::new(JobOptions::of(self), Goal::Arrays, source)?.on_scene(|scene| {
            if scene.has_members() {
                return scene.model().map(Model::into_objects);
            }
            let objects = |member: &Member| match member.streams() {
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
        let layout = objects.first().map(|object| object.description.layout.clone()).unwrap_or_default();
        let (atoms, objects): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|object| object.description.surface.is_of_atoms);
        let atoms = atoms.into_iter().map(Object::into_surface).collect::<Result<_>>()?;
        let conform = objects.iter().all(|object| object.description.conforms);
        let mut surfaces = parallel::map(objects, Object::into_surface).into_iter().collect::<Result<Vec<_>>>()?;
        let key = |each: &Surface| {
            (each.identity.input.clone(), each.identity.frame, each.label.as_ref().map(|label| label.layer))
        };
        surfaces.chunk_by_mut(|a, b| key(a) == key(b)).filter(|_| conform).for_each(|set| _ = Partition::share(set));
        Ok(Model { input_name, layout, atoms, ..Model::new(surfaces, system, &Context::new(self)) })
    }
}

impl Member<'_> {
    fn marched_object(&self) -> Result<Object> {
        let (isosurface, transform) = open_isosurface(&self.task)?;
        let patches = isosurface.patches(&transform)?;
        let (Mesh { mut vertices, triangles, closure }, totals) =
            Mesh::collect_observed(&patches, &self.task.context.progress(Stage::Meshing))?;
        isosurface.check_result(totals, triangles.is_empty(), "surface")?;
        let mut surface = Box::new(self.stand_in(&isosurface));
        surface.is_clipped = isosurface.clips.is_some();
        surface.cuts = cuts_of(&surface, self.task.plan, &transform);
        surface.move_to(transform.origin);
        let in_world = |&vertex: &[f32; 3]| (widen(vertex) + transform.origin).to_array();
        expect::<[f64; 6]>(if transform.origin == DVec3::ZERO { 0 } else { vertices.len() });
        let far_vertices =
            Vec::from_iter(vertices.iter().take_while(|_| transform.origin != DVec3::ZERO).map(in_world));
        vertices.iter_mut().zip(&far_vertices).for_each(|(vertex, far)| *vertex = far.map(|each| each as f32));
        let description = Description {
            surface,
            system: transform.system,
            layout: InputLayout::of(self.task.plan, &transform),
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
        let (system, source, layout) = (self.system, &self.input_name, &self.layout);
        parallel::map(self.surfaces.into_iter().chain(self.atoms), |whole| {
            let (vertices, mut surface) = (whole.positions(), Box::new(whole.without_triangles()));
            let VertexColours { colours, values, scale, .. } = whole.mesh.vertex_colours;
            surface.vertex_colours.scale = scale;
            let description = Description {
                surface,
                system,
                layout: layout.clone(),
                conforms: whole.shared.is_some(),
                closure: Some(whole.mesh.closure),
                source: source.clone(),
            };
            let far_vertices = if whole.mesh.origin == DVec3::ZERO { vec![] } else { whole.mesh.vertices };
            Object { vertices, far_vertices, triangles: whole.mesh.triangles, colours, values, description }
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
        let vertex_colours = VertexColours {
            colours,
            values,
            scale: description.surface.vertex_colours.scale.clone(),
            ..VertexColours::default()
        };
        let mut surface = description.surface.with_mesh(TriangleMesh {
            vertices,
            triangles,
            vertex_colours,
            closure,
            ..description.surface.emptied()
        });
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
