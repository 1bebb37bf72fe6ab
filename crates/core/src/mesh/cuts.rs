//! The part of a surface that the border, a clip or a mask has made.

use std::sync::Arc;

use foldhash::HashSet;
use glam::{DAffine3, DVec3, IVec3};

use super::VertexSite;
use super::measures::bounds_of;
use crate::geometry::{Plane, triangle};
use crate::grid::Placement;

/// The edges of a lattice that lead out of a mask.
#[derive(Debug, Clone)]
pub struct MaskEdges {
    placement: Placement,
    edges: Arc<HashSet<u64>>,
}

impl MaskEdges {
    /// The edges are given by their keys.
    pub fn new(placement: Placement, edges: HashSet<u64>) -> Self {
        Self { placement, edges: edges.into() }
    }

    /// Edges share a key only if they are a million steps apart.
    pub fn key(site: VertexSite) -> Option<u64> {
        let VertexSite::Edge { start, axis } = site else { return None };
        Some(start.into_iter().fold(0, |key, index| key << 20 ^ (index + 2) as u64) << 2 | u64::from(axis))
    }

    pub(super) fn transformed(&self, affine: DAffine3) -> Self {
        Self { placement: self.placement.transformed(affine), edges: self.edges.clone() }
    }

    /// Whether a point is nearest to one of them.
    fn test(&self) -> impl Fn(DVec3) -> bool {
        let indices = self.placement.indices();
        move |point| {
            let at = indices(point);
            let nearest = (at + 2.5).as_ivec3() - 2;
            let offsets = at - nearest.as_dvec3();
            let axis = offsets.abs().max_position();
            let start = (nearest - IVec3::AXES[axis] * i32::from(offsets[axis] < 0.0)).into();
            Self::key(VertexSite::Edge { start, axis: axis as u8 }).is_some_and(|key| self.edges.contains(&key))
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cuts {
    /// A triangle that lies wholly beyond one of these is part of a cap. There are 32 at most.
    pub planes: Vec<Plane>,
    /// About that of the surface.
    pub size: f64,
}

impl Cuts {
    /// Areas are summed as multiples of this part of the size squared, so that the order does not matter.
    const QUANTUM: f64 = 1.0 / (1u128 << 80) as f64;

    pub(super) fn transformed(&self, affine: DAffine3) -> Self {
        let planes = self.planes.iter().map(|plane| plane.transformed(affine)).collect();
        Self { planes, size: self.size * affine.matrix3.determinant().abs().cbrt() }
    }

    /// The area of the caps among some triangles, in units that `area` converts. A mask has made a third of a triangle
    /// for each corner that lies on it.
    pub fn quanta<C: Copy + Into<f64>>(
        &self,
        points: &[[C; 3]],
        triangles: &[[u32; 3]],
        mask: Option<&MaskEdges>,
    ) -> u128 {
        const ON_MASK: u64 = 1 << 32;
        let (position, corners) = (|point: &[C; 3]| DVec3::from(point.map(Into::into)), bounds_of(points).corners());
        let is_beyond = |plane: &Plane, point: DVec3| plane.normal.dot(point) >= plane.offset;
        let reached = Vec::from_iter(self.planes.iter().filter(|plane| corners.iter().any(|&at| is_beyond(plane, at))));
        if reached.is_empty() && mask.is_none() {
            return 0;
        }
        let is_on_mask = mask.map(MaskEdges::test);
        let marks = Vec::from_iter(points.iter().map(position).map(|point| {
            let planes = reached.iter().fold(0, |bits, plane| bits << 1 | u64::from(is_beyond(plane, point)));
            planes | if is_on_mask.as_ref().is_some_and(|test| test(point)) { ON_MASK } else { 0 }
        }));
        let of_triangle = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| marks[vertex as usize]);
            let thirds = if (a & b & c) % ON_MASK != 0 { 3 } else { (a / ON_MASK + b / ON_MASK + c / ON_MASK) as u8 };
            if thirds == 0 {
                return 0;
            }
            let normal = triangle::normal(triangle.map(|vertex| position(&points[vertex as usize])));
            (normal.length() * f64::from(thirds) / 6.0 / self.area(1)) as u128
        };
        triangles.iter().map(of_triangle).sum()
    }

    pub fn area(&self, quanta: u128) -> f64 {
        quanta as f64 * Self::QUANTUM * self.size * self.size
    }
}
