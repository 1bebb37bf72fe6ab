//! A software renderer for meshes.
//!
//! A picture is drawn in horizontal bands, in parallel. A depth buffer first finds the visible triangle at each
//! of a pixel's nine samples, and shading is deferred until then.

mod annotations;
mod camera;
mod colormap;
mod molecule;
mod pen;
mod raster;
mod shading;
mod slices;
mod view;

use glam::Vec3;

use self::camera::Camera;
pub use self::camera::{CameraOptions, Projection};
pub use self::colormap::Colormap;
pub use self::molecule::balls_and_sticks;
use self::raster::{BAND, DepthBuffer, Raster, SAMPLES};
use self::shading::{Scene, Shader};
pub use self::slices::{Greys, Slices};
pub use self::view::View;
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem};
use isomarch_core::hint::SIZE;
use isomarch_core::mesh::{Surface, TriangleMesh};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

pub const MAX_SIDE: usize = 8192;
/// That of a translucent surface.
const OPACITY: f32 = 0.45;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    Wire,
    HiddenLine,
    Flat,
    #[default]
    Smooth,
    /// Smooth, with shadows and ambient occlusion.
    Traced,
}

#[derive(Debug, Clone, Copy)]
pub struct RenderOptions {
    pub view: View,
    pub camera: CameraOptions,
    pub style: Style,
    pub size: [usize; 2],
    /// Whether to draw the axis marker and the scale bar.
    pub has_annotations: bool,
    /// The box that the camera fits, in place of the mesh.
    pub framed: Option<Bounds>,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            view: View::Iso,
            camera: CameraOptions::default(),
            style: Style::default(),
            size: [1024; 2],
            has_annotations: true,
            framed: None,
        }
    }
}

/// Rows of sRGB pixels, from the top.
pub struct Picture {
    pub size: [usize; 2],
    pub pixels: Vec<[u8; 3]>,
    /// No triangle is in view.
    pub is_blank: bool,
}

impl Picture {
    pub fn white(size: [usize; 2]) -> Self {
        Self { size, pixels: vec![[255; 3]; size[0] * size[1]], is_blank: true }
    }

    fn paste(&mut self, other: &Self, [left, top]: [usize; 2]) {
        for (row, from) in self.pixels.chunks_mut(self.size[0]).skip(top).zip(other.pixels.chunks(other.size[0])) {
            row[left..][..from.len()].copy_from_slice(from);
        }
        self.is_blank &= other.is_blank;
    }
}

impl RenderOptions {
    pub fn render(&self, surfaces: &[Surface], system: CoordinateSystem, progress: Progress) -> Result<Picture> {
        let surface = Surface::joined(surfaces);
        if surface.measures().area() == 0.0 {
            bail!(Empty, "the mesh is empty, so there is nothing to show");
        }
        let scene = Scene::new(&surface, surfaces, self.style);
        let corners =
            self.framed.map(|bounds| Surface::from(TriangleMesh::new(bounds.corners().map(Into::into).into(), vec![])));
        let panel = |view: View, size, progress: Progress| {
            let direction @ [back, _] = view.direction(system.space)?;
            // A sheet has a view along each axis. A view that is parallel to the requested up vector keeps its
            // default one.
            let up = self.camera.up.filter(|&up| self.view != View::Sheet || !is_parallel(up, back));
            // Only in a parallel projection does each pixel have coordinates.
            let has_rulers = self.view == View::Sheet && view != View::Iso;
            let projection = if has_rulers { Projection::Orthographic } else { self.camera.projection };
            let camera = Camera::new(
                CameraOptions { up, projection, ..self.camera },
                direction,
                size,
                corners.as_ref().unwrap_or(&surface),
            )?;
            let mut picture = draw(&scene, &camera, progress)?;
            if self.has_annotations {
                annotations::add(
                    &mut picture,
                    &camera,
                    system,
                    (self.view == View::Sheet).then(|| view.title(system.space)),
                    has_rulers,
                );
            }
            Ok::<_, Error>(picture)
        };
        let scale = surface.vertex_colours.scale.as_ref().filter(|_| self.has_annotations);
        let size = [self.size[0] - scale.map_or(0, |_| annotations::colour_bar_width(self.size)), self.size[1]];
        let (views, size) = match self.view {
            View::Sheet => (vec![View::Front, View::Left, View::Top, View::Iso], size.map(|side| side / 2)),
            view => (vec![view], size),
        };
        if size.contains(&0) {
            bail!(OptionMismatch, "a sheet of four needs a larger {SIZE}");
        }
        let mut whole = Picture::white(self.size);
        for (index, &view) in views.iter().enumerate() {
            let picture = panel(view, size, &|fraction| progress((index as f64 + fraction) / views.len() as f64))?;
            whole.paste(&picture, [index % 2 * size[0], index / 2 * size[1]]);
        }
        scale.inspect(|scale| annotations::add_colour_bar(&mut whole, scale));
        Ok(whole)
    }
}

fn is_parallel(up: [f64; 3], back: glam::DVec3) -> bool {
    isomarch_core::geometry::direction(up).unwrap_or_default().cross(back).length() <= 1e-9
}

fn draw(scene: &Scene, camera: &Camera, progress: Progress) -> Result<Picture> {
    let of_layer = |layer| {
        Raster::new(
            scene.surface,
            camera,
            |triangle| scene.layer(triangle) == layer,
            |triangle| scene.is_culled(triangle),
        )
    };
    let rasters = Vec::from_iter((0..scene.layers).map(of_layer));
    let mut picture = Picture::white(camera.size);
    let [width, height] = camera.size;
    let rows_done = std::sync::atomic::AtomicUsize::new(0);
    let draw_band = |(band, pixels): (usize, &mut [[u8; 3]])| {
        progress(rows_done.fetch_add(BAND, std::sync::atomic::Ordering::Relaxed) as f64 / height as f64)?;
        let buffers = Vec::from_iter(rasters.iter().map(|raster| raster.band(band, scene.style == Style::Wire)));
        let (mut shader, mut order) = (Shader::new(scene, camera), Vec::from_iter(0..buffers.len()));
        for (index, pixel) in pixels.iter_mut().enumerate() {
            let (x, y, mut light) = (index % width * SAMPLES, index / width * SAMPLES, None);
            let samples: [_; SAMPLES * SAMPLES] =
                std::array::from_fn(|sample| (x + sample % SAMPLES, y + sample / SAMPLES));
            let nearest =
                |layer: usize| samples.iter().map(|&(x, y)| buffers[layer].nearness(x, y)).fold(f64::MIN, f64::max);
            order[1..].sort_by(|&a, &b| nearest(a).total_cmp(&nearest(b)).then(a.cmp(&b)));
            for &layer in &order {
                let is_in_front = |x, y| layer == 0 || buffers[layer].nearness(x, y) > buffers[0].nearness(x, y);
                let triangles = samples.map(|(x, y)| buffers[layer].at(x, y).filter(|_| is_in_front(x, y)));
                if triangles.iter().any(Option::is_some) {
                    let behind = light.unwrap_or(Vec3::ONE);
                    let own = shader.pixel([index % width, band * BAND + index / width], triangles, behind);
                    light = Some(if layer == 0 { own } else { behind.lerp(own, OPACITY) });
                }
            }
            light.into_iter().for_each(|light| *pixel = light.min(Vec3::ONE).to_array().map(shading::to_srgb));
        }
        Ok(buffers.iter().all(DepthBuffer::is_blank))
    };
    let are_blank = parallel::map(picture.pixels.chunks_mut(BAND * width).enumerate(), draw_band);
    picture.is_blank =
        are_blank.into_iter().try_fold(true, |all, is_blank: Result<bool>| Ok::<_, Error>(all & is_blank?))?;
    progress(1.0)?;
    Ok(picture)
}
