//! The coordinates in which simplifying computes.

use glam::{DAffine3, DVec3, Vec3A};

use super::cover::FacePlane;
use isomarch_core::geometry::{Bounds, f32_spacing, min_singular_value, widen};
use isomarch_core::spatial::blocking::{BlockIndex, Blocking};

/// Relates positions, which are as the output holds them, to points. A point is measured before the result is
/// placed, from the middle of the mesh and in units of about an edge, so that `f32` serves at any scale.
#[derive(Clone, Copy)]
pub struct Gauge {
    pub to_position: DAffine3,
    pub to_point: DAffine3,
    /// The length of a unit before the result is placed.
    unit: f64,
    /// How far rounding may move a position, in units.
    rounding: f64,
}

impl Gauge {
    /// `bounds` and `edge` are those of the placed mesh.
    pub fn new(placing: DAffine3, bounds: Bounds, edge: f64) -> Self {
        let unit = edge / placing.matrix3.determinant().abs().cbrt();
        let to_position = DAffine3::from_mat3_translation(placing.matrix3 * unit, bounds.middle());
        let rounding = 4.0 * f32_spacing(bounds.max_abs_coordinate()) / min_singular_value(to_position.matrix3);
        Self { to_position, to_point: to_position.inverse(), unit, rounding }
    }

    #[inline]
    pub fn point(&self, position: [f32; 3]) -> Vec3A {
        self.to_point.transform_point3(widen(position)).as_vec3a()
    }

    pub fn points(&self, positions: &[[f32; 3]]) -> Vec<Vec3A> {
        positions.iter().map(|&position| self.point(position)).collect()
    }

    /// A plane `normal · position = offset` in the same form for points, with a unit normal.
    pub fn plane(&self, (normal, offset): (DVec3, f64)) -> (DVec3, f64) {
        let (unit_normal, length) = (self.to_position.matrix3.transpose() * normal).normalize_and_length();
        (unit_normal, (offset - normal.dot(self.to_position.translation)) / length)
    }

    /// The walls of a block, for points. Their normals point outwards.
    pub fn walls(&self, blocking: &Blocking, block: BlockIndex) -> [FacePlane; 6] {
        let walls = blocking.walls(block).map(|wall| self.plane(wall));
        walls.map(|(normal, offset)| (normal.as_vec3a(), (normal * offset).as_vec3a()))
    }

    /// The distance between points that keeps their positions within `max_error`, rounding included.
    pub fn tolerance(&self, max_error: f64) -> f32 {
        (max_error / self.unit - self.rounding).clamp(0.0, 1e9) as f32
    }

    /// The greatest distance in the output that a distance between points can stand for.
    pub fn in_output(&self, distance: f32) -> f64 {
        f64::from(distance) / min_singular_value(self.to_point.matrix3)
    }
}
