//! A look-at camera. In its own frame x is to the right, y is up, and z is the depth ahead of the eye.

use glam::{DMat3, DVec2, DVec3};

use crate::error::{Result, error};
use crate::geometry::direction;
use crate::geometry::triangle::Ray;
use crate::hint::{EYE, TARGET, UP};
use crate::mesh::Surface;

/// The share of the picture's width or height that a framed object fills.
const FILL: f64 = 0.86;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    /// With this vertical field of view, in degrees.
    Perspective(f64),
    Orthographic,
}

/// What the user has said of the camera.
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
    fn axes(&self, back: DVec3, usual_up: DVec3) -> Result<DMat3> {
        let back = direction(back.into());
        let back = back.ok_or_else(|| {
            error!(InvalidOptions, "the eye is on the target, so there is no view; move {EYE} or {TARGET}")
        })?;
        let mut ups =
            self.up.map_or(vec![usual_up, DVec3::Y], |up| vec![direction(up).unwrap_or_default()]).into_iter();
        let right = ups.find_map(|up| Some(up.cross(back)).filter(|right| right.length() > 1e-9));
        let right = right
            .ok_or_else(|| {
                error!(InvalidOptions, "{UP} lies along the view, so the picture has no top; choose another")
            })?
            .normalize();
        Ok(DMat3::from_cols(right, back.cross(right), -back))
    }

    /// Finds what it can before a mesh is read.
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
    /// Pixels for a unit of length: at any depth, or in perspective at a depth of 1.
    scale: f64,
    pub target_depth: f64,
    /// What is nearer is cut off.
    pub near: f64,
}

impl Camera {
    /// What the aim leaves open comes from the view's direction and up, and frames the surface.
    pub fn new(camera: CameraOptions, [back, up]: [DVec3; 2], size: [usize; 2], surface: &Surface) -> Result<Self> {
        let bounds = surface.bounds();
        let half = DVec2::from(size.map(|side| side as f64 / 2.0));
        let target = camera.target.map_or(bounds.middle(), DVec3::from);
        let axes = camera.axes(camera.eye.map_or(back, |eye| DVec3::from(eye) - target), up)?;
        let points = || surface.vertices.iter().map(|&point| axes.transpose() * (DVec3::from(point) - target));
        // The length that a point needs for a pixel, to be in the picture.
        let need = |point: DVec3| (point.truncate().abs() / (FILL * half)).max_element();
        let (scale, framing_depth) = match camera.projection {
            Projection::Perspective(degrees) => {
                let scale = half.y / (degrees / 2.0).to_radians().tan();
                (
                    scale,
                    points()
                        .map(|point| (need(point) * scale).max(0.1 * bounds.diagonal()) - point.z)
                        .fold(0.0, f64::max),
                )
            }
            Projection::Orthographic => {
                let length = points().map(need).fold(1e-9 * bounds.diagonal(), f64::max);
                (length.recip(), bounds.diagonal() + target.distance(bounds.middle()))
            }
        };
        let eye = camera.eye.map_or(target - axes.z_axis * framing_depth, DVec3::from);
        let target_depth = eye.distance(target);
        let near = 1e-6 * bounds.diagonal();
        Ok(Self {
            size,
            eye,
            axes,
            is_perspective: camera.projection != Projection::Orthographic,
            scale,
            target_depth,
            near,
        })
    }

    pub fn in_own_frame(&self, point: DVec3) -> DVec3 {
        self.axes.transpose() * (point - self.eye)
    }

    /// The length of a pixel at a depth.
    pub fn pixel_at(&self, depth: f64) -> f64 {
        if self.is_perspective { depth / self.scale } else { self.scale.recip() }
    }

    fn middle(&self) -> DVec2 {
        DVec2::new(self.size[0] as f64, self.size[1] as f64) / 2.0
    }

    /// From the camera's frame to pixels from the top left corner, with a nearness that is linear in them.
    pub fn project(&self, point: DVec3) -> DVec3 {
        let nearness = if self.is_perspective { point.z.recip() } else { -point.z };
        (self.middle() + DVec2::new(point.x, -point.y) / self.pixel_at(point.z)).extend(nearness)
    }

    /// The way along it is the depth.
    pub fn ray(&self, pixel: DVec2) -> Ray {
        let offset = (pixel - self.middle()) / self.scale;
        let aside = self.axes.x_axis * offset.x - self.axes.y_axis * offset.y;
        match self.is_perspective {
            true => Ray { origin: self.eye, direction: self.axes.z_axis + aside },
            false => Ray { origin: self.eye + aside, direction: self.axes.z_axis },
        }
    }
}
