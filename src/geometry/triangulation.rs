//! Triangulates a polygon, using every one of its points.

use spade::handles::FixedVertexHandle;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use super::polygon::Point;

/// The constrained Delaunay triangles to the left of the directed edges; `None` if edges cross or touch.
pub fn triangulate(points: &[Point], edges: &[[usize; 2]]) -> Option<Vec<[usize; 3]>> {
    let mut is_simple = true;
    let triangulation = ConstrainedDelaunayTriangulation::<Point2<f64>>::try_bulk_load_cdt(
        points.iter().map(|&point| spade::mitigate_underflow(point.into())).collect(),
        edges.to_vec(),
        |_| is_simple = false,
    )
    .ok()?;
    if !is_simple || triangulation.num_vertices() != points.len() {
        return None;
    }
    let directed_edge = |ends: &[usize; 2]| {
        triangulation
            .get_edge_from_neighbors(FixedVertexHandle::from_index(ends[0]), FixedVertexHandle::from_index(ends[1]))
    };
    // Flood-fill the interior, starting from the left of each edge.
    let mut frontier: Vec<_> = edges.iter().map(directed_edge).collect::<Option<_>>()?;
    let mut is_filled = vec![false; triangulation.num_all_faces()];
    let mut triangles = Vec::new();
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
