//! Cuts a polygon into triangles that use every one of its points.

use spade::handles::FixedVertexHandle;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use super::polygon::Point;

/// The constrained Delaunay triangles that lie left of the sides; none if the sides cross or touch.
pub fn triangulate(points: &[Point], sides: &[[usize; 2]]) -> Option<Vec<[usize; 3]>> {
    let mut is_simple = true;
    let all = ConstrainedDelaunayTriangulation::<Point2<f64>>::try_bulk_load_cdt(
        points.iter().map(|&point| spade::mitigate_underflow(point.into())).collect(),
        sides.to_vec(),
        |_| is_simple = false,
    )
    .ok()?;
    if !is_simple || all.num_vertices() != points.len() {
        return None;
    }
    let edge = |side: &[usize; 2]| {
        all.get_edge_from_neighbors(FixedVertexHandle::from_index(side[0]), FixedVertexHandle::from_index(side[1]))
    };
    let mut frontier: Vec<_> = sides.iter().map(edge).collect::<Option<_>>()?;
    let mut is_filled = vec![false; all.num_all_faces()];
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
