//! The quadric error metric: the sum of squared distances to the planes of some triangles, weighted by area
//! (Garland and Heckbert, 1997).

use glam::{DMat3, DVec3};

/// The function xᵀ A x − 2 b·x + c, where A is symmetric.
#[derive(Clone, Copy, Default)]
pub struct Quadric {
    /// The xx, yy and zz entries of A.
    diagonal: DVec3,
    /// The yz, zx and xy entries of A.
    off_diagonal: DVec3,
    b: DVec3,
    c: f64,
}

impl std::ops::Add for Quadric {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            diagonal: self.diagonal + other.diagonal,
            off_diagonal: self.off_diagonal + other.off_diagonal,
            b: self.b + other.b,
            c: self.c + other.c,
        }
    }
}

impl Quadric {
    pub fn of_triangle([a, b, c]: [DVec3; 3]) -> Self {
        let weighted = (b - a).cross(c - a);
        let normal = weighted.normalize_or_zero();
        let weighted_offset = weighted.dot(a);
        let off_diagonal = DVec3::new(normal.y * weighted.z, normal.z * weighted.x, normal.x * weighted.y);
        Self {
            diagonal: normal * weighted,
            off_diagonal,
            b: normal * weighted_offset,
            c: normal.dot(a) * weighted_offset,
        }
    }

    /// A, with `regularisation` added to its diagonal.
    fn matrix(&self, regularisation: f64) -> DMat3 {
        let (DVec3 { x, y, z }, DVec3 { x: yz, y: zx, z: xy }) = (self.diagonal + regularisation, self.off_diagonal);
        DMat3::from_cols_array(&[x, xy, zx, xy, y, yz, zx, yz, z])
    }

    /// The sum of the planes' weights, which is the trace of A.
    pub fn weight(&self) -> f64 {
        self.diagonal.element_sum()
    }

    pub fn error(&self, point: DVec3) -> f64 {
        (point.dot(self.matrix(0.0) * point - 2.0 * self.b) + self.c).max(0.0)
    }

    /// The point of minimum error, pulled weakly towards `near` in directions that the planes leave free.
    ///
    /// Also returns the inverse of the regularised A. Multiplied by the normal of a constraint plane, it gives
    /// the direction in which the point reaches that plane with the least added error.
    pub fn minimiser(&self, near: DVec3) -> (DVec3, DMat3) {
        let inverse = self.matrix(1e-3 * self.weight() + 1e-60).inverse();
        (near + inverse * (self.b - self.matrix(0.0) * near), inverse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::assert_near;

    #[test]
    fn three_planes_have_their_minimum_at_the_corner() {
        let corner = DVec3::new(1.0, 2.0, 3.0);
        let face = |axis: usize| {
            Quadric::of_triangle([corner, corner + DVec3::AXES[axis], corner + DVec3::AXES[(axis + 1) % 3]])
        };
        let quadric = face(0) + face(1) + face(2);
        assert_near(quadric.error(corner + DVec3::new(1.0, 2.0, 2.0)), 9.0, 1e-12);
        assert_near(quadric.minimiser(corner + 0.1).0.distance(corner), 0.0, 1e-3);
    }
}
