//! A point on an edge or at a corner of the true surface, with the loop of a cell that is to be fanned around it.

use std::ops::Range;

use glam::{DMat3, DVec3, IVec3};

use super::tangents::Tangent;

/// A third face makes a corner if the sine of its angle with the edge of the other two is above this.
const LEAST_CORNER_SINE: f64 = 0.1;
/// Keeps a point in a cap where more faces meet than a point can lie in.
const CAP_WEIGHT: f64 = 1e6;

/// A vertex of a loop, with the side from it to the next one.
#[derive(Clone, Copy)]
pub struct Side {
    pub vertex: u32,
    pub position: DVec3,
    pub tangent: Tangent,
    /// Whether the side runs from one face to another.
    pub is_creased: bool,
    /// Where the edge leaves the grid, if the side is creased and lies in an open border.
    pub open_end: Option<DVec3>,
}

pub struct Feature {
    pub cell: IVec3,
    /// The loop's triangles in the marched patch.
    pub replaced: Range<usize>,
    /// Counter-clockwise. The last is creased.
    pub sides: Vec<Side>,
    pub point: Point,
}

#[derive(Clone, Copy, Default)]
pub struct Point {
    pub position: DVec3,
    /// The unit vector along its edge, or zero at a corner.
    pub direction: DVec3,
}

/// The sides of a loop that start on one face. Only the last is creased.
pub type Face<'a> = &'a [Side];

/// The mean of a face's tangent planes.
pub fn plane_of(face: Face) -> Tangent {
    let (normal, offset) = face
        .iter()
        .fold((DVec3::ZERO, 0.0), |sum, Side { tangent, .. }| (sum.0 + tangent.normal, sum.1 + tangent.offset));
    let length = normal.length();
    Tangent { normal: normal / length, offset: offset / length, ..face[0].tangent }
}

/// The point that is nearest to some planes and, along their edge, to `near`.
pub fn meeting_point(planes: &[Tangent], near: DVec3) -> Point {
    let pairs =
        planes.iter().enumerate().flat_map(|(index, a)| planes[..index].iter().map(|b| a.normal.cross(b.normal)));
    let along = pairs.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or_default().normalize();
    let is_corner = planes.iter().any(|plane| plane.normal.dot(along).abs() > LEAST_CORNER_SINE);
    let direction = if is_corner { DVec3::ZERO } else { along };
    let outer = |vector: DVec3| DMat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z);
    let (mut matrix, mut right) = (outer(direction), DVec3::ZERO);
    for plane in planes {
        let weight = if plane.is_cap && planes.len() > 2 + usize::from(is_corner) { CAP_WEIGHT } else { 1.0 };
        matrix += outer(plane.normal) * weight;
        right -= plane.normal * plane.height(near) * weight;
    }
    Point { position: (near + matrix.inverse() * right).as_vec3().as_dvec3(), direction }
}

impl Feature {
    /// Its layer of cells.
    pub fn layer(&self) -> usize {
        (self.cell.z + 1) as usize
    }

    pub fn faces(&self) -> impl Iterator<Item = Face<'_>> {
        self.sides.split_inclusive(|side| side.is_creased)
    }

    /// Each side, with the side after it.
    pub fn pairs(&self) -> impl Iterator<Item = (&Side, &Side)> {
        self.sides.iter().zip(self.sides[1..].iter().chain(&self.sides[..1]))
    }

    pub fn creases(&self) -> impl Iterator<Item = (&Side, &Side)> {
        self.pairs().filter(|(side, _)| side.is_creased)
    }

    /// The vertices that it adds.
    pub fn points(&self) -> impl Iterator<Item = DVec3> {
        self.sides.iter().filter_map(|side| side.open_end).chain([self.point.position])
    }

    pub fn centre(&self) -> DVec3 {
        self.sides.iter().map(|side| side.position).sum::<DVec3>() / self.sides.len() as f64
    }
}
