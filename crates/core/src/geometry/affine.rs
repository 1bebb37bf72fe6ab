//! Operations on linear and affine maps that glam lacks.

use glam::{DAffine3, DMat3, DMat4, DVec3};

/// The 4×4 matrix, by rows.
pub fn rows(affine: DAffine3) -> [[f64; 4]; 4] {
    // Adding zero turns −0 into 0.
    DMat4::from(affine).transpose().to_cols_array_2d().map(|row| row.map(|entry| entry + 0.0))
}

/// The inverse of `rows`, without the last row.
pub fn from_rows([x, y, z]: [[f64; 4]; 3]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array_2d(&[x, y, z, [0.0, 0.0, 0.0, 1.0]]).transpose())
}

/// Normalises a vector of any magnitude, without overflow or underflow. `None` for a zero vector.
pub fn direction(vector: [f64; 3]) -> Option<DVec3> {
    let vector = DVec3::from(vector);
    (vector / vector.abs().max_element()).try_normalize()
}

/// The vector times its own transpose.
#[inline]
pub fn outer_product(vector: DVec3) -> DMat3 {
    DMat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z)
}

/// Each singular value with its right singular vector, the greatest first. For a covariance these are the eigenvalues
/// and the eigenvectors.
pub fn singular_values(matrix: DMat3) -> [(f64, DVec3); 3] {
    // One-sided Jacobi: rotate pairs of columns until all are orthogonal; their lengths then are
    // the singular values. Unlike the eigenvalues of MᵀM, this keeps the small ones accurate.
    let (mut columns, mut vectors) = ([matrix.x_axis, matrix.y_axis, matrix.z_axis], DVec3::AXES);
    for (i, j) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(24) {
        let (a, b) = (columns[i], columns[j]);
        if a.dot(b) != 0.0 {
            let (sin, cos) = (0.5 * (2.0 * a.dot(b)).atan2(a.length_squared() - b.length_squared())).sin_cos();
            for each in [&mut columns, &mut vectors] {
                (each[i], each[j]) = (cos * each[i] + sin * each[j], cos * each[j] - sin * each[i]);
            }
        }
    }
    let mut pairs = [0, 1, 2].map(|axis| (columns[axis].length(), vectors[axis]));
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

/// The smallest singular value: no unit vector comes out shorter. Zero for a singular map.
pub fn min_singular_value(matrix: DMat3) -> f64 {
    singular_values(matrix).into_iter().map(|(value, _)| value).fold(f64::INFINITY, f64::min)
}

/// Whether the columns are nearly coplanar, whatever their lengths.
pub fn is_singular(matrix: DMat3) -> bool {
    let [x, y, z] = [0, 1, 2].map(|axis| matrix.col(axis).normalize_or_zero());
    x.cross(y).dot(z).abs() < 1e-6
}

/// A rotation about a unit axis, counter-clockwise as seen from its tip. Quarter turns are exact.
pub fn rotation(axis: DVec3, degrees: f64) -> DMat3 {
    let (sin, cos) = (degrees % 360.0).to_radians().sin_cos();
    let (sin, cos) = if degrees % 90.0 == 0.0 { (sin.round(), cos.round()) } else { (sin, cos) };
    let [x, y, z] = DVec3::AXES.map(|unit| unit * cos + axis.cross(unit) * sin + axis * axis.dot(unit) * (1.0 - cos));
    DMat3::from_cols(x, y, z)
}

/// Rotates by these angles in degrees about z, then x, then y.
pub fn euler_rotation(degrees: DVec3) -> DMat3 {
    rotation(DVec3::Y, degrees.y) * rotation(DVec3::X, degrees.x) * rotation(DVec3::Z, degrees.z)
}

/// The gap between neighbouring `f32` values of this magnitude.
pub fn f32_spacing(magnitude: f64) -> f64 {
    let value = magnitude.abs() as f32;
    f64::from(value.next_up() - value)
}

/// A position as a mesh stores it, in full precision.
#[inline]
pub fn widen(position: [f32; 3]) -> DVec3 {
    position.map(f64::from).into()
}

/// The signed permutation of the axes that is nearest to a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AxisOrder {
    /// The world axis nearest to each column.
    pub axes: [usize; 3],
    /// Whether each column points in the negative direction of its axis.
    pub reversed: [bool; 3],
}

impl AxisOrder {
    pub fn nearest(matrix: DMat3) -> Self {
        let direction = |column| matrix.col(column).normalize_or_zero();
        let fit = |axes: &[usize; 3]| (0..3).map(|column| direction(column)[axes[column]].abs()).sum::<f64>();
        let orders = [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let axes = orders.into_iter().fold([0, 1, 2], |best, axes| if fit(&axes) > fit(&best) { axes } else { best });
        Self { axes, reversed: std::array::from_fn(|column| direction(column)[axes[column]] < 0.0) }
    }

    pub fn is_mirrored(self) -> bool {
        let is_odd = (self.axes[0] + 1) % 3 != self.axes[1];
        self.reversed.into_iter().fold(is_odd, |mirrored, reversed| mirrored != reversed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smallest_stretch_is_the_smallest_scale_between_two_rotations() {
        let before = DMat3::from_rotation_x(0.7) * DMat3::from_rotation_z(2.0);
        let after = DMat3::from_rotation_y(1.1);
        for scale in [1.0, 0.3, 1e-7] {
            let stretch = min_singular_value(after * DMat3::from_diagonal(DVec3::new(5.0, -scale, 2.0)) * before);
            assert!((stretch / scale - 1.0).abs() < 1e-6, "{stretch} for {scale}");
        }
    }
}
