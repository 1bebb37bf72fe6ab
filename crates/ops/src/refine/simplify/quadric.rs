//! The quadric error metric: the sum of squared distances to the planes of some triangles, weighted by area
//! (Garland and Heckbert, 1997).

use glam::{Mat3A, Vec3A, Vec3Swizzles};

/// A vertex among triangles of the usual size has a weight of about 5.
const LEAST_WEIGHT: f32 = 2.0;
const TIP_WEIGHT: f32 = 200.0;
/// From 0 for a flat vertex to 1 for a needle. The corner of a box has 0.42, and needs no help.
const LEAST_SHARPNESS: f32 = 0.45;

/// The function xᵀ A x − 2 b·x + c, where A is symmetric. x counts from the vertex that has the quadric, which
/// keeps the terms small enough for `f32`.
#[derive(Clone, Copy, Default)]
pub struct Quadric {
    /// The xx, yy and zz entries of A.
    diagonal: Vec3A,
    /// The yz, zx and xy entries of A.
    off_diagonal: Vec3A,
    /// b and c.
    rest: glam::Vec4,
}

impl std::ops::AddAssign for Quadric {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.diagonal += other.diagonal;
        self.off_diagonal += other.off_diagonal;
        self.rest += other.rest;
    }
}

/// The product of a symmetric matrix and a vector.
#[inline(always)]
fn times(diagonal: Vec3A, off_diagonal: Vec3A, vector: Vec3A) -> Vec3A {
    diagonal * vector + off_diagonal.zxy() * vector.yzx() + off_diagonal.yzx() * vector.zxy()
}

impl Quadric {
    /// The quadric of a triangle at any of its corners. `normal` is not normalised.
    #[inline]
    pub fn of_triangle(normal: Vec3A) -> Self {
        let unit = normal / (normal.length() + 1e-30);
        Self { diagonal: unit * normal, off_diagonal: unit.yzx() * normal.zxy(), rest: glam::Vec4::ZERO }
    }

    /// Keeps a thin tip, such as the end of a vessel, from being drawn in. Its triangles are small, and their planes nearly
    /// parallel to it, so they alone would hardly object. `normal` is the sum of the normals that have made the quadric.
    #[inline]
    pub fn guard_tip(&mut self, normal: Vec3A) {
        let (weight, length) = (self.weight() + 1e-30, normal.length() + 1e-30);
        let scale = (LEAST_WEIGHT / weight).max(1.0);
        (self.diagonal, self.off_diagonal) = (self.diagonal * scale, self.off_diagonal * scale);
        // Around a tip the normals cancel. It gets one more plane, across their sum.
        let sharpness = 1.0 - length / weight;
        if sharpness > LEAST_SHARPNESS {
            *self += Self::of_triangle(normal * (TIP_WEIGHT * sharpness * sharpness / length));
        }
    }

    /// The same function, with x counted from `origin`.
    #[inline(always)]
    pub fn about(&self, origin: Vec3A) -> Self {
        let b = Vec3A::from_vec4(self.rest);
        let moved = b - times(self.diagonal, self.off_diagonal, origin);
        Self { rest: moved.extend(self.rest.w - origin.dot(b + moved)), ..*self }
    }

    /// The sum of the quadrics at the two ends of an edge, about its midpoint.
    #[inline(always)]
    pub fn of_edge(start: &Self, end: &Self, edge: Vec3A) -> Self {
        let mut sum = start.about(0.5 * edge);
        sum += end.about(-0.5 * edge);
        sum
    }

    /// The least sum of the quadrics at the two ends of an edge, between these fractions of the way along it.
    /// It ranks edges nearly as the true minimum does, at a third of the cost.
    #[inline(always)]
    pub fn least_along(start: &Self, end: &Self, edge: Vec3A, [from, to]: [f32; 2]) -> f32 {
        let (squares, products) = (edge * edge, 2.0 * edge.yzx() * edge.zxy());
        let [(at_start, slope), (at_end, end_slope)] = [start, end].map(|quadric| {
            let curvature = quadric.diagonal * squares + quadric.off_diagonal * products;
            (curvature.element_sum(), Vec3A::from_vec4(quadric.rest).dot(edge))
        });
        let best = (slope + end_slope + at_end) / (at_start + at_end + 1e-30);
        let best = if best > from { best } else { from };
        let t = if best < to { best } else { to };
        let sum = t * (at_start * t - 2.0 * slope) + (t - 1.0) * (at_end * (t - 1.0) - 2.0 * end_slope);
        (sum + start.rest.w + end.rest.w).abs()
    }

    /// The sum of the planes' weights, which is the trace of A.
    #[inline(always)]
    pub fn weight(&self) -> f32 {
        self.diagonal.element_sum()
    }

    /// About the mean squared angle between its planes' normals and their mean. It is 0 if all the planes are one.
    #[inline]
    pub fn bend(&self) -> f32 {
        let minors = self.diagonal.yzx() * self.diagonal.zxy() - self.off_diagonal * self.off_diagonal;
        minors.element_sum() / (self.weight() * self.weight())
    }

    #[inline(always)]
    pub fn error(&self, point: Vec3A) -> f32 {
        self.about(point).rest.w.abs()
    }

    /// The point of minimum error, pulled weakly towards the origin in directions that the planes leave free.
    ///
    /// Also returns the inverse of the regularised A. Multiplied by the normal of a constraint plane, it gives
    /// the direction in which the point reaches that plane with the least added error.
    #[inline(always)]
    pub fn minimiser(&self) -> (Vec3A, Mat3A) {
        let scale = (self.weight() + 1e-30).recip();
        let (diagonal, off_diagonal) = (self.diagonal * scale + 1e-3, self.off_diagonal * scale);
        let adjugate_diagonal = diagonal.yzx() * diagonal.zxy() - off_diagonal * off_diagonal;
        let adjugate_off = off_diagonal.yzx() * off_diagonal.zxy() - diagonal * off_diagonal;
        let determinant =
            diagonal * adjugate_diagonal + (off_diagonal * adjugate_off).yzx() + (off_diagonal * adjugate_off).zxy();
        let factor = scale / determinant.x;
        let (d, o) = (adjugate_diagonal * factor, adjugate_off * factor);
        let inverse = Mat3A::from_cols(Vec3A::new(d.x, o.z, o.y), Vec3A::new(o.z, d.y, o.x), Vec3A::new(o.y, o.x, d.z));
        let b = Vec3A::from_vec4(self.rest);
        let point = times(d, o, b);
        // A second step takes the pull off a plane of little weight, such as the small face at a corner.
        (point + times(d, o, b - times(self.diagonal, self.off_diagonal, point)), inverse)
    }
}

#[test]
fn three_planes_have_their_minimum_at_the_corner() {
    let corner = Vec3A::new(1.0, 2.0, 3.0);
    let mut quadric = Quadric::default();
    Vec3A::AXES.into_iter().for_each(|normal| quadric += Quadric::of_triangle(normal).about(-corner));
    assert_eq!(quadric.about(corner + Vec3A::new(1.0, 2.0, 2.0)).rest.w, 9.0);
    let edge = Vec3A::new(2.0, 0.0, 0.0);
    assert_eq!(Quadric::least_along(&quadric, &quadric.about(edge), edge, [0.0, 1.0]), 2.0 * 13.0);
    quadric += Quadric::of_triangle(Vec3A::new(1.0, -2.0, 0.5)).about(-corner);
    assert!(quadric.minimiser().0.distance(corner) < 0.001);
}
