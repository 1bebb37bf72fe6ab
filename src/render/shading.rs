//! The light that a pixel gets from the triangles at its samples. The lamps move with the camera.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3};

use super::Style;
use super::camera::Camera;
use super::raster::SAMPLES;
use crate::distance::Bvh;
use crate::geometry::triangle::{Ray, Triangle};
use crate::mesh::{Csr, Surface};

const PLAIN_COLOUR: [u8; 3] = [226, 206, 174];
/// The back of a triangle, which shows only where a mesh is open or inside out.
const BACK_COLOUR: [u8; 3] = [186, 104, 116];
const INK: Vec3 = Vec3::new(0.015, 0.02, 0.03);
/// Towards the lamps, in the camera's frame.
const KEY: DVec3 = DVec3::new(-0.48, 0.64, -0.6);
const FILL: DVec3 = DVec3::new(0.8, 0.0, -0.6);
/// Triangles at more than 40° to each other meet in a sharp edge.
const CREASE_COSINE: f64 = 0.766;
/// Rays to the sky from each sample, and how far they go as a share of the mesh's size.
const SKY_RAYS: usize = 3;
const SKY_REACH: f64 = 0.2;
const REMEMBERED: usize = 1 << 12;

struct Material {
    /// The number of the first triangle that is not of it.
    end: u32,
    colour: Vec3,
    is_solid: bool,
}

pub struct Scene<'a> {
    pub surface: &'a Surface,
    pub style: Style,
    materials: Vec<Material>,
    links: Option<Csr<[u32; 2]>>,
    bvh: Option<Bvh<'a>>,
    size: f64,
}

fn from_srgb(colour: [u8; 3]) -> Vec3 {
    Vec3::from(colour.map(|channel| (f32::from(channel) / 255.0).powf(2.2)))
}

pub fn to_srgb(light: f32) -> u8 {
    (light.powf(1.0 / 2.2) * 255.0 + 0.5) as u8
}

impl<'a> Scene<'a> {
    /// The surface is that of all the objects.
    pub fn new(surface: &'a Surface, surfaces: &[Surface], style: Style) -> Self {
        let material = |end: &mut u32, surface: &Surface| {
            *end += surface.triangles.len() as u32;
            let is_solid = surface.measures().volume() > Some(0.0);
            Some(Material { end: *end, colour: from_srgb(surface.colour.unwrap_or(PLAIN_COLOUR)), is_solid })
        };
        let (links, bvh) = rayon::join(
            || {
                matches!(style, Style::Smooth | Style::Traced)
                    .then(|| Csr::vertex_links(surface.vertices.len(), &surface.triangles))
            },
            || (style == Style::Traced).then(|| Bvh::new(surface)),
        );
        let materials = surfaces.iter().scan(0, material).collect();
        Self { surface, style, materials, links, bvh, size: surface.bounds().diagonal() }
    }

    fn material(&self, triangle: u32) -> &Material {
        &self.materials[self.materials.partition_point(|material| material.end <= triangle)]
    }

    /// Whether a triangle is left out when it faces away.
    pub fn is_culled(&self, triangle: u32) -> bool {
        self.style != Style::Wire && self.material(triangle).is_solid
    }

    /// The normal at each corner, from the triangles there that lie on this side of any crease.
    fn normals(&self, triangle: [u32; 3], own: DVec3) -> [DVec3; 3] {
        let Some(links) = &self.links else { return [own; 3] };
        triangle.map(|vertex| {
            let around = links.get(vertex as usize);
            // The middle of a large fan would make the work quadratic.
            let around = around
                .iter()
                .take(if around.len() > 64 { 0 } else { 64 })
                .map(|&[b, c]| self.surface.normal([vertex, b, c]));
            let is_near = |normal: &DVec3| {
                normal.dot(own) * normal.dot(own).abs() > CREASE_COSINE.powi(2) * normal.length_squared()
            };
            around.filter(is_near).sum::<DVec3>().normalize_or(own)
        })
    }
}

/// What the samples in one triangle share.
#[derive(Clone, Copy, Default)]
struct Facet {
    triangle: Option<u32>,
    corners: Triangle,
    normal: DVec3,
    normals: [DVec3; 3],
    colour: Vec3,
}

pub struct Shader<'a> {
    scene: &'a Scene<'a>,
    camera: &'a Camera,
    facets: Vec<Facet>,
}

impl<'a> Shader<'a> {
    pub fn new(scene: &'a Scene, camera: &'a Camera) -> Self {
        Self { scene, camera, facets: vec![Facet::default(); REMEMBERED] }
    }

    /// The mean over a pixel's samples, which are in rows, on white.
    pub fn pixel(&mut self, [x, y]: [usize; 2], triangles: [Option<u32>; SAMPLES * SAMPLES]) -> Vec3 {
        // Each pixel turns the pattern of its rays by another amount, which leaves an even grain.
        let turn = (DVec2::new(0.754_877_666, 0.569_840_291).dot(DVec2::new(x as f64, y as f64))).fract();
        let is_even = matches!(self.scene.style, Style::Flat | Style::Smooth);
        let mut sum = Vec3::ZERO;
        let mut done = 0u16;
        for sample in (0..triangles.len()).map(|step| (triangles.len() / 2 + step) % triangles.len()) {
            if done >> sample & 1 == 1 {
                continue;
            }
            // Within one triangle, plain shading varies too little to need each of its samples.
            let is_alike = |other: usize| triangles[other] == triangles[sample];
            let alike = match is_even {
                true => (0..triangles.len()).fold(0, |bits, other| bits | u16::from(is_alike(other)) << other),
                false => 1 << sample,
            };
            let within = (DVec2::new((sample % SAMPLES) as f64, (sample / SAMPLES) as f64) + 0.5) / SAMPLES as f64;
            let ray = self.camera.ray(DVec2::new(x as f64, y as f64) + within);
            let light = triangles[sample].map_or(Vec3::ONE, |triangle| {
                let facet = self.facet(triangle);
                self.light(&facet, ray, sample, turn)
            });
            (sum, done) = (sum + light * alike.count_ones() as f32, done | alike);
        }
        sum / triangles.len() as f32
    }

    fn facet(&mut self, triangle: u32) -> Facet {
        let scene = self.scene;
        let slot = &mut self.facets[triangle as usize % REMEMBERED];
        if slot.triangle != Some(triangle) {
            let vertices = scene.surface.triangles[triangle as usize];
            let corners = scene.surface.corners(vertices);
            let normal = scene.surface.normal(vertices).normalize_or(DVec3::Z);
            let normals = scene.normals(vertices, normal);
            let colour = scene.material(triangle).colour;
            *slot = Facet { triangle: Some(triangle), corners, normal, normals, colour };
        }
        *slot
    }

    fn light(&self, facet: &Facet, ray: Ray, sample: usize, turn: f64) -> Vec3 {
        if self.scene.style == Style::Wire {
            // Far wires are paler, which tells them from near ones.
            let depth = self.camera.in_own_frame(facet.corners[0]).z - self.camera.target_depth;
            return facet.colour * (0.25 + 0.9 * depth / self.scene.size).clamp(0.04, 0.7) as f32;
        }
        let (depth, weights) = ray.meet(facet.corners);
        let (side, colour) =
            if facet.normal.dot(ray.direction) > 0.0 { (-1.0, from_srgb(BACK_COLOUR)) } else { (1.0, facet.colour) };
        let blend = facet.normals[0] * weights.x + facet.normals[1] * weights.y + facet.normals[2] * weights.z;
        let normal = blend.normalize_or(facet.normal) * side;
        let key = self.camera.axes * KEY;
        if self.scene.style == Style::HiddenLine {
            let paper = colour.lerp(Vec3::ONE, 0.6) * (0.85 + 0.15 * normal.dot(key) as f32);
            return if self.is_on_a_line(facet.corners, ray, depth) { INK } else { paper };
        }
        let mut sky = 1.0;
        let mut sun = f64::from(normal.dot(key) > 0.0);
        if let Some(bvh) = &self.scene.bvh {
            // Lifted by a pixel, since a smooth normal lets rays start below the facets around.
            let origin = ray.at(depth) + facet.normal * (side * self.camera.pixel_at(depth));
            let is_clear = |direction, reach| f64::from(!bvh.blocks(Ray { origin, direction }, reach));
            let to_sky =
                |index| spread(normal, sample + index * SAMPLES * SAMPLES, SKY_RAYS * SAMPLES * SAMPLES, turn, 1.0);
            sky = (0..SKY_RAYS).map(|index| is_clear(to_sky(index), SKY_REACH * self.scene.size)).sum::<f64>()
                / SKY_RAYS as f64;
            if sun > 0.0 {
                sun = is_clear(spread(key, sample, SAMPLES * SAMPLES, turn, 0.1), f64::INFINITY);
            }
        }
        let ambient =
            0.17 + 0.07 * normal.dot(self.camera.axes.y_axis) + 0.17 * normal.dot(self.camera.axes * FILL).max(0.0);
        let to_eye = -ray.direction.normalize();
        let ambient = ambient + 0.12 * normal.dot(to_eye).max(0.0);
        let highlight = normal.dot((key + to_eye).normalize()).max(0.0).powi(48);
        let ambient = if self.scene.bvh.is_some() { 0.02 + 1.25 * ambient * sky } else { ambient };
        colour * (ambient + 0.72 * sun * normal.dot(key)) as f32 + (0.16 * sun * highlight) as f32
    }

    /// Lines thin out in small triangles, so that a fine mesh does not turn black.
    fn is_on_a_line(&self, corners: Triangle, ray: Ray, depth: f64) -> bool {
        let sides = [0, 1, 2].map(|side| (corners[side], corners[(side + 1) % 3] - corners[side]));
        let longest = sides.iter().map(|(_, along)| along.length()).fold(0.0, f64::max);
        let width = (0.6 * self.camera.pixel_at(depth)).min(0.06 * longest);
        sides
            .iter()
            .any(|&(from, along)| (from - ray.origin).dot(ray.direction.cross(along).normalize_or_zero()).abs() < width)
    }
}

/// One of so many directions around an axis, along a sunflower's spiral over a disc of this radius.
/// A radius of 1 covers the hemisphere as densely as it lights a surface.
fn spread(axis: DVec3, index: usize, count: usize, turn: f64, radius: f64) -> DVec3 {
    let squared = radius * radius * (index as f64 + (turn * 7.0).fract()) / count as f64;
    let (x, y) = axis.any_orthonormal_pair();
    let around = DVec2::from_angle(TAU * (turn + index as f64 * 0.381_966)) * squared.sqrt();
    x * around.x + y * around.y + axis * (1.0 - squared).sqrt()
}
