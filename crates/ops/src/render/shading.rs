//! Shades each pixel from the triangles at its samples. The lights move with the camera.

use std::borrow::Cow;
use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3};
use itertools::Itertools;

use super::Style;
use super::camera::Camera;
use super::raster::SAMPLES;
use isomarch_core::geometry::triangle::{Ray, Triangle};
use isomarch_core::mesh::{Csr, Surface, TriangleMesh};
use isomarch_core::parallel;
use isomarch_core::spatial::Bvh;

const DEFAULT_COLOUR: [u8; 3] = [226, 206, 174];
/// The back of a triangle, which shows only where a mesh is open or inside out.
const BACK_COLOUR: [u8; 3] = [186, 104, 116];
const INK: Vec3 = Vec3::new(0.015, 0.02, 0.03);
/// The direction towards the key light, in the camera's frame.
const KEY_LIGHT: DVec3 = DVec3::new(-0.48, 0.64, -0.6);
/// The direction towards the fill light, in the camera's frame.
const FILL_LIGHT: DVec3 = DVec3::new(0.8, 0.0, -0.6);
/// Triangles at more than 40° to each other meet in a sharp edge, unless the surface has a crease angle of its own.
const CREASE_COSINE: f64 = 0.766;
/// The number of ambient occlusion rays for each sample.
const OCCLUSION_RAYS: usize = 3;
/// The length of those rays, as a fraction of the bounding box's diagonal.
const OCCLUSION_RANGE: f64 = 0.2;
/// Further translucent levels share a layer, and so hide each other.
const MAX_TRANSLUCENT_LAYERS: usize = 8;
const FACET_CACHE_SIZE: usize = 1 << 12;

struct Material {
    /// The index just past the last triangle with this material.
    end: u32,
    colour: Vec3,
    is_solid: bool,
    /// 0 if it is opaque. Each translucent level has a layer of its own.
    layer: usize,
}

pub struct Scene<'a> {
    pub surface: &'a Surface,
    pub style: Style,
    materials: Vec<Material>,
    pub layers: usize,
    links: Option<Csr<[u32; 2]>>,
    bvh: Option<Bvh<'a>>,
    size: f64,
    crease_cosine: f64,
}

fn from_srgb(colour: [u8; 3]) -> Vec3 {
    Vec3::from(colour.map(|channel| (f32::from(channel) / 255.0).powf(2.2)))
}

pub fn to_srgb(light: f32) -> u8 {
    (light.powf(1.0 / 2.2) * 255.0 + 0.5) as u8
}

impl<'a> Scene<'a> {
    /// `surface` must be `surfaces` joined into one.
    pub fn new(surface: &'a Surface, surfaces: &[Surface], style: Style) -> Self {
        let is_translucent = |surface: &&Surface| surface.is_translucent && style != Style::Wire;
        let level = |surface: &Surface| (surface.identity.input.clone(), surface.identity.level_name.clone());
        let translucent_levels =
            Vec::from_iter(surfaces.iter().filter(is_translucent).map(level).unique().take(MAX_TRANSLUCENT_LAYERS));
        let layer = |surface: &Surface| match is_translucent(&surface) {
            true => 1 + translucent_levels.iter().position(|each| *each == level(surface)).unwrap_or(0),
            false => 0,
        };
        // What is translucent casts no shadow.
        let opaque = || match translucent_levels.is_empty() {
            true => Cow::Borrowed(&surface.mesh),
            false => Cow::Owned(TriangleMesh::joined(&Vec::from_iter(
                surfaces.iter().filter(|each| !is_translucent(each)).map(|each| &each.mesh),
            ))),
        };
        let material = |end: &mut u32, surface: &Surface| {
            *end += surface.triangles.len() as u32;
            let is_solid = surface.measures().volume() > Some(0.0);
            Some(Material {
                end: *end,
                colour: from_srgb(surface.colour.unwrap_or(DEFAULT_COLOUR)),
                is_solid,
                layer: layer(surface),
            })
        };
        let (links, bvh) = parallel::join(
            || {
                matches!(style, Style::Smooth | Style::Traced)
                    .then(|| Csr::vertex_links(surface.vertices.len(), &surface.triangles))
            },
            || (style == Style::Traced).then(|| Bvh::of(opaque())),
        );
        let materials = surfaces.iter().scan(0, material).collect();
        let crease_cosine = surface.crease_angle.map_or(CREASE_COSINE, |degrees| degrees.to_radians().cos());
        Self {
            surface,
            style,
            materials,
            layers: 1 + translucent_levels.len(),
            links,
            bvh,
            size: surface.bounds().diagonal(),
            crease_cosine,
        }
    }

    fn material(&self, triangle: u32) -> &Material {
        &self.materials[self.materials.partition_point(|material| material.end <= triangle)]
    }

    pub fn layer(&self, triangle: u32) -> usize {
        if self.layers > 1 { self.material(triangle).layer } else { 0 }
    }

    /// Whether a triangle is left out when it faces away.
    pub fn is_culled(&self, triangle: u32) -> bool {
        self.style != Style::Wire && self.material(triangle).is_solid
    }

    /// The shading normal at each corner: the mean over the triangles there that no crease separates from this one.
    fn normals(&self, triangle: [u32; 3], face_normal: DVec3) -> [DVec3; 3] {
        let Some(links) = &self.links else { return [face_normal; 3] };
        triangle.map(|vertex| {
            let link = links.get(vertex as usize);
            // The centre of a large fan would make the work quadratic, so it keeps the face normal.
            let normals = link
                .iter()
                .take(if link.len() > 64 { 0 } else { 64 })
                .map(|&[b, c]| self.surface.normal([vertex, b, c]));
            let is_smooth = |normal: &DVec3| {
                normal.dot(face_normal) * normal.dot(face_normal).abs()
                    > self.crease_cosine * self.crease_cosine.abs() * normal.length_squared()
            };
            normals.filter(is_smooth).sum::<DVec3>().normalize_or(face_normal)
        })
    }
}

/// Shading data that all samples in one triangle have in common.
#[derive(Clone, Copy, Default)]
struct Facet {
    triangle: Option<u32>,
    corners: Triangle,
    normal: DVec3,
    normals: [DVec3; 3],
    colours: [Vec3; 3],
}

pub struct Shader<'a> {
    scene: &'a Scene<'a>,
    camera: &'a Camera,
    /// A direct-mapped cache, indexed by triangle.
    facet_cache: Vec<Facet>,
}

impl<'a> Shader<'a> {
    pub fn new(scene: &'a Scene, camera: &'a Camera) -> Self {
        Self { scene, camera, facet_cache: vec![Facet::default(); FACET_CACHE_SIZE] }
    }

    /// The mean colour of a pixel's samples, against a background. `triangles` lists the samples row by row.
    pub fn pixel(&mut self, [x, y]: [usize; 2], triangles: [Option<u32>; SAMPLES * SAMPLES], background: Vec3) -> Vec3 {
        // Each pixel rotates its ray pattern by a different amount, which makes the noise an even grain.
        let jitter = (DVec2::new(0.754_877_666, 0.569_840_291).dot(DVec2::new(x as f64, y as f64))).fract();
        let shades_once_per_triangle = matches!(self.scene.style, Style::Flat | Style::Smooth);
        let mut sum = Vec3::ZERO;
        let mut done = 0u16;
        for sample in (0..triangles.len()).map(|step| (triangles.len() / 2 + step) % triangles.len()) {
            if done >> sample & 1 == 1 {
                continue;
            }
            // Flat and smooth shading vary so little within a pixel that one sample for each triangle is enough.
            let is_same_triangle = |other: usize| triangles[other] == triangles[sample];
            let sample_mask = match shades_once_per_triangle {
                true => (0..triangles.len()).fold(0, |bits, other| bits | u16::from(is_same_triangle(other)) << other),
                false => 1 << sample,
            };
            let within = (DVec2::new((sample % SAMPLES) as f64, (sample / SAMPLES) as f64) + 0.5) / SAMPLES as f64;
            let ray = self.camera.ray(DVec2::new(x as f64, y as f64) + within);
            let light = triangles[sample].map_or(background, |triangle| {
                let facet = self.facet(triangle);
                self.light(&facet, ray, sample, jitter)
            });
            (sum, done) = (sum + light * sample_mask.count_ones() as f32, done | sample_mask);
        }
        sum / triangles.len() as f32
    }

    fn facet(&mut self, triangle: u32) -> Facet {
        let scene = self.scene;
        let slot = &mut self.facet_cache[triangle as usize % FACET_CACHE_SIZE];
        if slot.triangle != Some(triangle) {
            let vertices = scene.surface.triangles[triangle as usize];
            let corners = scene.surface.corners(vertices);
            let normal = scene.surface.normal(vertices).normalize_or(DVec3::Z);
            let normals = scene.normals(vertices, normal);
            let colours = match &scene.surface.vertex_colours.colours[..] {
                [] => [scene.material(triangle).colour; 3],
                colours => vertices.map(|vertex| from_srgb(colours[vertex as usize])),
            };
            *slot = Facet { triangle: Some(triangle), corners, normal, normals, colours };
        }
        *slot
    }

    fn light(&self, facet: &Facet, ray: Ray, sample: usize, jitter: f64) -> Vec3 {
        if self.scene.style == Style::Wire {
            // Distant wires are paler, as a depth cue.
            let depth = self.camera.to_camera_frame(facet.corners[0]).z - self.camera.target_depth;
            return facet.colours[0] * (0.25 + 0.9 * depth / self.scene.size).clamp(0.04, 0.7) as f32;
        }
        let (depth, barycentric) = ray.intersect_plane(facet.corners);
        let ([first, second, third], weights) = (facet.colours, barycentric.as_vec3().max(Vec3::ZERO).min(Vec3::ONE));
        let front = first + (second - first) * weights.y + (third - first) * weights.z;
        let (side, colour) =
            if facet.normal.dot(ray.direction) > 0.0 { (-1.0, from_srgb(BACK_COLOUR)) } else { (1.0, front) };
        let blend =
            facet.normals[0] * barycentric.x + facet.normals[1] * barycentric.y + facet.normals[2] * barycentric.z;
        let normal = blend.normalize_or(facet.normal) * side;
        let key = self.camera.axes * KEY_LIGHT;
        if self.scene.style == Style::HiddenLine {
            let paper = colour.lerp(Vec3::ONE, 0.6) * (0.85 + 0.15 * normal.dot(key) as f32);
            return if self.is_on_an_edge(facet.corners, ray, depth) { INK } else { paper };
        }
        let mut sky_visibility = 1.0;
        let mut key_visibility = f64::from(normal.dot(key) > 0.0);
        if let Some(bvh) = &self.scene.bvh {
            // Lift the origin by a pixel, since rays around a smooth normal could otherwise start below
            // neighbouring facets.
            let origin = ray.at(depth) + facet.normal * (side * self.camera.pixel_size_at(depth));
            let visibility = |direction, max_t| f64::from(!bvh.is_occluded(Ray { origin, direction }, max_t));
            let to_sky = |index| {
                sample_direction(
                    normal,
                    sample + index * SAMPLES * SAMPLES,
                    OCCLUSION_RAYS * SAMPLES * SAMPLES,
                    jitter,
                    1.0,
                )
            };
            sky_visibility = (0..OCCLUSION_RAYS)
                .map(|index| visibility(to_sky(index), OCCLUSION_RANGE * self.scene.size))
                .sum::<f64>()
                / OCCLUSION_RAYS as f64;
            if key_visibility > 0.0 {
                key_visibility =
                    visibility(sample_direction(key, sample, SAMPLES * SAMPLES, jitter, 0.1), f64::INFINITY);
            }
        }
        let ambient = 0.17
            + 0.07 * normal.dot(self.camera.axes.y_axis)
            + 0.17 * normal.dot(self.camera.axes * FILL_LIGHT).max(0.0);
        let to_eye = -ray.direction.normalize();
        let ambient = ambient + 0.12 * normal.dot(to_eye).max(0.0);
        let highlight = normal.dot((key + to_eye).normalize()).max(0.0).powi(48);
        let ambient = if self.scene.bvh.is_some() { 0.02 + 1.25 * ambient * sky_visibility } else { ambient };
        colour * (ambient + 0.72 * key_visibility * normal.dot(key)) as f32 + (0.16 * key_visibility * highlight) as f32
    }

    /// Whether a ray hits the line drawn along an edge. Lines are thinner in small triangles, so that a fine
    /// mesh does not turn black.
    fn is_on_an_edge(&self, corners: Triangle, ray: Ray, depth: f64) -> bool {
        let edges = [0, 1, 2].map(|edge| (corners[edge], corners[(edge + 1) % 3] - corners[edge]));
        let longest = edges.iter().map(|(_, along)| along.length()).fold(0.0, f64::max);
        let width = (0.6 * self.camera.pixel_size_at(depth)).min(0.06 * longest);
        edges
            .iter()
            .any(|&(from, along)| (from - ray.origin).dot(ray.direction.cross(along).normalize_or_zero()).abs() < width)
    }
}

/// Direction `index` of `count` around an axis: a Fibonacci spiral on a disc of this radius, lifted onto the
/// hemisphere. A radius of 1 gives a cosine-weighted distribution over the whole hemisphere.
fn sample_direction(axis: DVec3, index: usize, count: usize, jitter: f64, radius: f64) -> DVec3 {
    let squared = radius * radius * (index as f64 + (jitter * 7.0).fract()) / count as f64;
    let (x, y) = axis.any_orthonormal_pair();
    let on_disc = DVec2::from_angle(TAU * (jitter + index as f64 * 0.381_966)) * squared.sqrt();
    x * on_disc.x + y * on_disc.y + axis * (1.0 - squared).sqrt()
}
