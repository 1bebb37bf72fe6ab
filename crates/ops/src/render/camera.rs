//! A look-at camera. In its own frame x is to the right, y is up, and z is the depth ahead of the eye.

use glam::{DMat3, DVec2, DVec3};

use isomarch_core::error::{Result, error};
use isomarch_core::geometry::direction;
use isomarch_core::geometry::triangle::Ray;
use isomarch_core::hint::{EYE, TARGET, UP};
use isomarch_core::mesh::Surface;

/// The fraction of the picture's width or height that an automatically framed mesh fills.
const FRAME_FRACTION: f64 = 0.86;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    /// With this vertical field of view, in degrees.
    Perspective(f64),
    Orthographic,
}

/// The camera settings that the user chose. Those that are `None` are derived from the view and the mesh.
#[derive(Debug, Clone, Copy)]
pub struct CameraOptions {
    pub eye: Option<[f64; 3]>,
    pub target: Option<[f64; 3]>,
    pub up: Option<[f64; 3]>,
    pub projection: Projection,
}

impl Default for CameraOptions {
    fn default() -> Self {
        Self { eye: None, target: None, up: None, projection: Projection::Perspective(30.0) }
    }
}

impl CameraOptions {
    /// The camera's axes, for an eye in this direction from the target.
    fn axes(&self, back: DVec3, default_up: DVec3) -> Result<DMat3> {
        let back = direction(back.into());
        let back = back.ok_or_else(|| {
            error!(InvalidOptions, "the eye is on the target, so there is no view; move {EYE} or {TARGET}")
        })?;
        let mut ups =
            self.up.map_or(vec![default_up, DVec3::Y], |up| vec![direction(up).unwrap_or_default()]).into_iter();
        let right = ups.find_map(|up| Some(up.cross(back)).filter(|right| right.length() > 1e-9));
        let right = right
            .ok_or_else(|| {
                error!(InvalidOptions, "{UP} lies along the view, so the picture has no top; choose another")
            })?
            .normalize();
        Ok(DMat3::from_cols(right, back.cross(right), -back))
    }

    /// Reports the errors that can be found before a mesh is read.
    pub fn check(&self) -> Result<()> {
        self.eye
            .zip(self.target)
            .map_or(Ok(()), |(eye, target)| self.axes(DVec3::from(eye) - DVec3::from(target), DVec3::Z).map(drop))
    }
}

pub struct Camera {
    pub size: [usize; 2],
    eye: DVec3,
    /// From the camera's frame to the world's.
    pub axes: DMat3,
    is_perspective: bool,
    /// Pixels per unit of length. In perspective, this holds at a depth of 1.
    scale: f64,
    pub target_depth: f64,
    /// The depth of the near clipping plane.
    pub near: f64,
}

impl Camera {
    /// Settings that `options` leaves out come from the view's `back` and `up` directions, and are chosen to
    /// frame the surface.
    pub fn new(options: CameraOptions, [back, up]: [DVec3; 2], size: [usize; 2], surface: &Surface) -> Result<Self> {
        let bounds = surface.bounds();
        let half_size = DVec2::from(size.map(|side| side as f64 / 2.0));
        let target = options.target.map_or(bounds.middle(), DVec3::from);
        let axes = options.axes(options.eye.map_or(back, |eye| DVec3::from(eye) - target), up)?;
        let points = || surface.vertices.iter().map(|&point| axes.transpose() * (DVec3::from(point) - target));
        // The smallest pixel size, in world units, at which a point is within the frame.
        let min_pixel_size = |point: DVec3| (point.truncate().abs() / (FRAME_FRACTION * half_size)).max_element();
        let (scale, framing_depth) = match options.projection {
            Projection::Perspective(degrees) => {
                let scale = half_size.y / (degrees / 2.0).to_radians().tan();
                let depth_needed =
                    |point: DVec3| (min_pixel_size(point) * scale).max(0.1 * bounds.diagonal()) - point.z;
                (scale, points().map(depth_needed).fold(0.0, f64::max))
            }
            Projection::Orthographic => {
                let pixel_size = points().map(min_pixel_size).fold(1e-9 * bounds.diagonal(), f64::max);
                (pixel_size.recip(), bounds.diagonal() + target.distance(bounds.middle()))
            }
        };
        let eye = options.eye.map_or(target - axes.z_axis * framing_depth, DVec3::from);
        let target_depth = eye.distance(target);
        let near = 1e-6 * bounds.diagonal();
        Ok(Self {
            size,
            eye,
            axes,
            is_perspective: options.projection != Projection::Orthographic,
            scale,
            target_depth,
            near,
        })
    }

    pub fn to_camera_frame(&self, point: DVec3) -> DVec3 {
        self.axes.transpose() * (point - self.eye)
    }

    /// The size of a pixel in world units at this depth.
    pub fn pixel_size_at(&self, depth: f64) -> f64 {
        if self.is_perspective { depth / self.scale } else { self.scale.recip() }
    }

    fn middle(&self) -> DVec2 {
        DVec2::new(self.size[0] as f64, self.size[1] as f64) / 2.0
    }

    /// Projects from the camera's frame to pixels from the top left corner. The z of the result is the
    /// nearness: a reversed depth that is linear in screen space.
    pub fn project(&self, point: DVec3) -> DVec3 {
        let nearness = if self.is_perspective { point.z.recip() } else { -point.z };
        (self.middle() + DVec2::new(point.x, -point.y) / self.pixel_size_at(point.z)).extend(nearness)
    }

    /// The ray through a position in the picture, scaled so that its t is the depth.
    pub fn ray(&self, pixel: DVec2) -> Ray {
        let offset = (pixel - self.middle()) / self.scale;
        let lateral = self.axes.x_axis * offset.x - self.axes.y_axis * offset.y;
        match self.is_perspective {
            true => Ray { origin: self.eye, direction: self.axes.z_axis + lateral },
            false => Ray { origin: self.eye + lateral, direction: self.axes.z_axis },
        }
    }
}
