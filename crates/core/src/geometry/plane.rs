//! A plane in space, with coordinates of its own.

use glam::{DAffine3, DQuat, DVec2, DVec3};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Plane {
    /// The directions of the plane's x and y. With the normal, they are orthonormal.
    pub axes: [DVec3; 2],
    pub normal: DVec3,
    /// The distance from the world's origin, along the normal.
    pub offset: f64,
}

impl Plane {
    /// The plane on which one coordinate is constant. Its x and y are the other two coordinates, in order.
    pub fn across(axis: usize, offset: f64) -> Self {
        Self { axes: [[1, 2], [0, 2], [0, 1]][axis].map(|other| DVec3::AXES[other]), normal: DVec3::AXES[axis], offset }
    }

    /// The plane through a point with this unit normal. Unless the normal is a coordinate axis, the plane's
    /// axes are x and y under the shortest rotation from z to the normal.
    pub fn through(point: DVec3, normal: DVec3) -> Self {
        match DVec3::AXES.iter().position(|&axis| axis == normal) {
            Some(axis) => Self::across(axis, point[axis]),
            None => {
                let rotation = DQuat::from_rotation_arc(DVec3::Z, normal);
                let x = (rotation * DVec3::X).reject_from_normalized(normal).normalize();
                Self { axes: [x, normal.cross(x)], normal, offset: point.dot(normal) }
            }
        }
    }

    /// The image of the plane. Its normal points to the image of the side that it pointed to.
    pub fn transformed(self, affine: DAffine3) -> Self {
        let normal = (affine.matrix3.inverse().transpose() * self.normal).normalize();
        Self::through(affine.transform_point3(self.normal * self.offset), normal)
    }

    /// The plane coordinates of the orthogonal projection of a point or a direction.
    pub fn project(&self, vector: DVec3) -> DVec2 {
        self.axes.map(|axis| axis.dot(vector)).into()
    }

    pub fn to_world(self, point: DVec2) -> DVec3 {
        self.axes[0] * point.x + self.axes[1] * point.y + self.normal * self.offset
    }

    pub fn is_mirrored(&self) -> bool {
        self.axes[0].cross(self.axes[1]).dot(self.normal) < 0.0
    }
}
