//! Solids from polygons.

use glam::DVec2;
use rayon::prelude::*;
use spade::handles::FixedVertexHandle;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use super::{Contour, Polygon};
use crate::error::{Error, Result};
use crate::geometry::Plane;
use crate::mesh::Mesh;

/// Adds a solid for each polygon, from the plane up to this height along its normal.
pub fn extrude(contour: &Contour, plane: Plane, height: f64, mesh: &mut Mesh) -> Result<()> {
    let polygons: Vec<_> = contour.polygons().collect();
    for Cap { points, sides, triangles } in polygons.into_par_iter().map(Cap::new).collect::<Result<Vec<_>>>()? {
        let first = mesh.vertices.len() as u32;
        for point in points.iter().map(|point| plane.to_world(DVec2::new(point.x, point.y))) {
            mesh.vertices.extend([point, point + plane.normal * height].map(|corner| corner.as_vec3().to_array()));
        }
        let (low, high) = (|point: usize| first + 2 * point as u32, |point: usize| first + 2 * point as u32 + 1);
        let caps = triangles.into_iter().map(|[a, b, c]| [[a, b, c].map(high), [a, c, b].map(low)]);
        let walls = sides.into_iter().map(|[a, b]| [[low(a), low(b), high(b)], [low(a), high(b), high(a)]]);
        mesh.triangles.extend(
            caps.chain(walls).flatten().map(|[a, b, c]| if plane.is_mirrored() { [a, c, b] } else { [a, b, c] }),
        );
    }
    Ok(())
}

/// A polygon cut into triangles that use every point, so that none of the walls ends on a side.
struct Cap {
    points: Vec<Point2<f64>>,
    sides: Vec<[usize; 2]>,
    triangles: Vec<[usize; 3]>,
}

impl Cap {
    fn new(polygon: Polygon) -> Result<Self> {
        let (mut points, mut sides) = (Vec::new(), Vec::new());
        for ring in polygon.rings() {
            sides.extend((0..ring.len()).map(|place| [place, (place + 1) % ring.len()].map(|end| points.len() + end)));
            // The triangles must have an area at the positions that will be written.
            points.extend(
                ring.iter().map(|point| spade::mitigate_underflow(point.map(|part| f64::from(part as f32)).into())),
            );
        }
        let triangles = fill(&points, &sides)
            .ok_or_else(|| Error::new("the outline is too fine for the 32-bit positions of a mesh; try --center"))?;
        Ok(Self { points, sides, triangles })
    }
}

/// The constrained Delaunay triangles that lie left of the sides.
fn fill(points: &[Point2<f64>], sides: &[[usize; 2]]) -> Option<Vec<[usize; 3]>> {
    let mut is_simple = true;
    let all = ConstrainedDelaunayTriangulation::<_>::try_bulk_load_cdt(points.to_vec(), sides.to_vec(), |_| {
        is_simple = false
    })
    .ok()?;
    if !is_simple || all.num_vertices() != points.len() {
        return None;
    }
    let edge = |side: &[usize; 2]| {
        all.get_edge_from_neighbors(FixedVertexHandle::from_index(side[0]), FixedVertexHandle::from_index(side[1]))
    };
    let mut frontier: Vec<_> = sides.iter().map(edge).collect::<Option<_>>()?;
    let (mut is_filled, mut triangles) = (vec![false; all.num_all_faces()], Vec::new());
    while let Some(edge) = frontier.pop() {
        let face = edge.face().as_inner()?;
        if !std::mem::replace(&mut is_filled[face.index()], true) {
            triangles.push(face.vertices().map(|vertex| vertex.index()));
            frontier.extend(
                face.adjacent_edges().into_iter().filter(|edge| !edge.is_constraint_edge()).map(|edge| edge.rev()),
            );
        }
    }
    Some(triangles)
}
