//! What a closed mesh encloses. Where its shells overlap or touch, that is their union, and some faces lie buried in it.

use super::spans::{EVERYWHERE, Span, Spans, oblique_lattice};
use super::subdivided;
use super::triangle_tree::TriangleTree;
use crate::distance::SignedDistance;
use isomarch_core::mesh::{Measures, TriangleMesh, retain_marked};

/// About how often rays cross the surface in the search for buried faces, and into how many pieces it is then cut.
const CROSSINGS: f64 = 2e4;
const PIECES: f64 = 2e5;
/// Rounding can bury a few crossings of a sound mesh, where a ray grazes it.
const NOTABLE_SHARE: f64 = 5e-4;

pub struct Solid<'m> {
    pub(super) mesh: &'m TriangleMesh,
    pub(super) measures: Measures,
    /// That of the union, and negative if the mesh is inside out.
    pub volume: f64,
    /// Given if there are buried faces: the others.
    exposed: Option<TriangleMesh>,
}

impl<'m> Solid<'m> {
    /// `None` unless the mesh encloses a volume. The shells of a grid's mesh cannot overlap, which saves a search.
    pub fn of(mesh: &'m TriangleMesh, may_overlap: bool) -> Option<Self> {
        let measures = mesh.measures();
        let volume = measures.volume().filter(|&volume| volume != 0.0)?;
        let mut solid = Self { mesh, measures, volume, exposed: None };
        let rays = |crossings: f64| {
            let step = (solid.measures.area() / (2.0 * crossings)).sqrt();
            (Spans::with_crossings(mesh, &oblique_lattice(solid.measures.apex, step, step), &EVERYWHERE), step)
        };
        // Faces that touch leave a gap of no more than rounding.
        let is_parted = |[a, b]: &[Span; 2]| a.row != b.row || b.ends[0] - a.ends[1] > 1e-4;
        let has_buried = |(spans, crossings): (Spans, usize)| {
            let exposed = 2 + 2 * spans.0.array_windows().filter(|pair| is_parted(pair)).count();
            crossings.saturating_sub(exposed) as f64 > NOTABLE_SHARE * crossings as f64
        };
        if may_overlap && has_buried(rays(CROSSINGS).0) {
            let ((spans, _), step) = rays(20.0 * CROSSINGS);
            solid.volume = (spans.0.iter().map(Span::length).sum::<f64>() * step.powi(3)).copysign(volume);
            solid.exposed = Some(solid.without_buried_faces());
        }
        Some(solid)
    }

    pub fn has_buried_faces(&self) -> bool {
        self.exposed.is_some()
    }

    /// A face may be partly buried, so it is cut small first. The cracks that this leaves let no ball through.
    fn without_buried_faces(&self) -> TriangleMesh {
        let mut fine = subdivided(self.mesh, 2.5 * (self.measures.area() / PIECES).sqrt());
        let outwards = 1e-5 * self.measures.bounds.diagonal() * self.volume.signum();
        let before = |&triangle: &[u32; 3]| {
            let middle = fine.corners(triangle).into_iter().sum::<glam::DVec3>() / 3.0;
            (middle + fine.normal(triangle).normalize_or_zero() * outwards).to_array()
        };
        let distances =
            SignedDistance::new(self.mesh.clone()).at_points(&Vec::from_iter(fine.triangles.iter().map(before)));
        retain_marked(&mut fine.triangles, &Vec::from_iter(distances.into_iter().map(|distance| distance >= 0.0)));
        fine
    }

    /// Of the faces that are not buried.
    pub(super) fn tree(&self) -> TriangleTree<'_> {
        let exposed = self.exposed.as_ref().filter(|exposed| !exposed.triangles.is_empty());
        TriangleTree::new(exposed.unwrap_or(self.mesh), self.measures.bounds, self.volume)
    }

    /// A length like the radius of its usual ball.
    pub(super) fn scale(&self) -> f64 {
        self.volume.abs() / self.measures.area()
    }
}
