//! Extrudes polygons into prisms.

use glam::DVec2;

use super::{Contour, Polygon};
use crate::error::{Result, error};
use crate::geometry::polygon::Point;
use crate::geometry::{Plane, triangulate};
use crate::hint::CENTER;
use crate::mesh::TriangleMesh;
use crate::parallel;

/// Adds a solid for each polygon, from the plane up to this height along its normal. The contour's point `origin`
/// comes to lie on that of the plane.
pub fn extrude(contour: &Contour, origin: DVec2, plane: Plane, height: f64, surface: &mut TriangleMesh) -> Result<()> {
    for cap in parallel::map(contour.polygons(), |polygon| Cap::new(polygon, origin)) {
        let Cap { points, edges, triangles } = cap?;
        let first = surface.vertices.len() as u32;
        for point in points.iter().map(|&point| plane.to_world(point.into())) {
            surface
                .vertices
                .extend([point, point + plane.normal * height].map(|corner| corner.as_vec3().as_dvec3().to_array()));
        }
        let (bottom, top) = (|point: usize| first + 2 * point as u32, |point: usize| first + 2 * point as u32 + 1);
        let caps = triangles.into_iter().map(|[a, b, c]| [[a, b, c].map(top), [a, c, b].map(bottom)]);
        let walls = edges.into_iter().map(|[a, b]| [[bottom(a), bottom(b), top(b)], [bottom(a), top(b), top(a)]]);
        surface.triangles.extend(
            caps.chain(walls).flatten().map(|[a, b, c]| if plane.is_mirrored() { [a, c, b] } else { [a, b, c] }),
        );
    }
    Ok(())
}

/// A triangulated polygon. The triangles use every point, so that the walls meet the cap without T-junctions.
struct Cap {
    points: Vec<Point>,
    edges: Vec<[usize; 2]>,
    triangles: Vec<[usize; 3]>,
}

impl Cap {
    fn new(polygon: Polygon, origin: DVec2) -> Result<Self> {
        let mut points = Vec::new();
        let mut edges = Vec::new();
        for ring in polygon.rings() {
            edges.extend((0..ring.len()).map(|index| [index, (index + 1) % ring.len()].map(|end| points.len() + end)));
            // Round first, so that no triangle is degenerate at the `f32` positions that will be written.
            points.extend(ring.iter().map(|&point| (DVec2::from(point) - origin).as_vec2().as_dvec2().to_array()));
        }
        let triangles = triangulate(&points, &edges).ok_or_else(|| {
            error!(OptionMismatch, "the outline is too fine for the 32-bit positions of a mesh; try {CENTER}")
        })?;
        Ok(Self { points, edges, triangles })
    }
}
