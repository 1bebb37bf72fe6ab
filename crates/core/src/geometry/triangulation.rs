//! Triangulates a polygon, using every one of its points.

use std::cmp::Reverse;

use glam::{DMat2, DVec2};
use spade::handles::FixedVertexHandle;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use super::polygon::Point;

type Cdt = ConstrainedDelaunayTriangulation<Point2<f64>>;

/// Up to this many points, the bulk loader is fast on any shape.
const FEW_POINTS: usize = 4096;
/// A polygon is elongated if its points spread about this many times further one way than the other.
const ELONGATION: f64 = 8.0;

/// The constrained Delaunay triangles to the left of the directed edges; `None` if edges cross or touch.
pub fn triangulate(points: &[Point], edges: &[[usize; 2]]) -> Option<Vec<[usize; 3]>> {
    let vertices = Vec::from_iter(points.iter().map(|&point| spade::mitigate_underflow(point.into())));
    // The bulk loader sweeps a circle outwards, which takes quadratic time on an elongated or a round polygon.
    let is_shuffled = points.len() > FEW_POINTS && (is_elongated(points) || is_round(points));
    let mut point_of = Vec::from_iter(0..points.len());
    if is_shuffled {
        // Random rounds of doubling size keep the flips few, and the rings' order within a round keeps the walks
        // short (Amenta, Choi and Rote, 2003).
        point_of.sort_by_cached_key(|&point| Reverse(scrambled(point).leading_zeros()));
    }
    let mut vertex_of = vec![FixedVertexHandle::from_index(0); points.len()];
    point_of.iter().enumerate().for_each(|(vertex, &point)| vertex_of[point] = FixedVertexHandle::from_index(vertex));
    let triangulation = if is_shuffled {
        insert_each(
            point_of.iter().map(|&point| vertices[point]),
            edges.iter().map(|ends| ends.map(|end| vertex_of[end])),
        )?
    } else {
        bulk_load(vertices, edges)?
    };
    let directed_edge =
        |ends: &[usize; 2]| triangulation.get_edge_from_neighbors(vertex_of[ends[0]], vertex_of[ends[1]]);
    // Flood-fill the interior, starting from the left of each edge.
    let mut frontier: Vec<_> = edges.iter().map(directed_edge).collect::<Option<_>>()?;
    let mut is_filled = vec![false; triangulation.num_all_faces()];
    let mut triangles = Vec::new();
    while let Some(edge) = frontier.pop() {
        let face = edge.face().as_inner()?;
        if !std::mem::replace(&mut is_filled[face.index()], true) {
            triangles.push(face.vertices().map(|vertex| point_of[vertex.index()]));
            frontier.extend(
                face.adjacent_edges().into_iter().filter(|edge| !edge.is_constraint_edge()).map(|edge| edge.rev()),
            );
        }
    }
    Some(triangles)
}

/// Whether all points are at about one distance from their mean.
fn is_round(points: &[Point]) -> bool {
    let mean = points.iter().map(|&point| DVec2::from(point)).sum::<DVec2>() / points.len() as f64;
    let radii = points.iter().map(|&point| mean.distance(point.into()));
    radii.clone().fold(f64::INFINITY, f64::min) > 0.5 * radii.fold(0.0, f64::max)
}

fn bulk_load(vertices: Vec<Point2<f64>>, edges: &[[usize; 2]]) -> Option<Cdt> {
    let count = vertices.len();
    let mut is_simple = true;
    let triangulation = Cdt::try_bulk_load_cdt(vertices, edges.to_vec(), |_| is_simple = false).ok()?;
    (is_simple && triangulation.num_vertices() == count).then_some(triangulation)
}

fn insert_each(
    vertices: impl Iterator<Item = Point2<f64>>,
    mut edges: impl Iterator<Item = [FixedVertexHandle; 2]>,
) -> Option<Cdt> {
    let mut triangulation = Cdt::new();
    for (index, vertex) in vertices.enumerate() {
        // A repeated point gets the handle of its first.
        triangulation.insert(vertex).ok().filter(|handle| handle.index() == index)?;
    }
    edges.all(|[from, to]| triangulation.try_add_constraint(from, to).len() == 1).then_some(triangulation)
}

fn is_elongated(points: &[Point]) -> bool {
    let mean = points.iter().map(|&point| DVec2::from(point)).sum::<DVec2>() / points.len() as f64;
    let offsets = points.iter().map(|&point| DVec2::from(point) - mean);
    let scatter: DMat2 = offsets.map(|offset| DMat2::from_cols(offset * offset.x, offset * offset.y)).sum();
    (scatter.x_axis.x + scatter.y_axis.y).powi(2) > ELONGATION.powi(2) * scatter.determinant()
}

/// Bits that look random, and are the same in every run.
fn scrambled(index: usize) -> u64 {
    // 2^64 over the golden ratio.
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (index as u64).wrapping_mul(ODD);
    (product ^ product >> 32).wrapping_mul(ODD)
}

#[test]
fn a_long_strip_with_holes_is_covered_exactly() {
    let length = 1500;
    let side = |y: f64| (0..=length).map(move |x| [f64::from(x), y]);
    let mut rings = vec![Vec::from_iter(side(0.0).chain(side(3.0).rev()))];
    rings.extend((1..length - 1).step_by(2).map(f64::from).map(|x| vec![[x, 1.0], [x, 2.0], [x + 1.0, 1.0]]));
    let mut points = Vec::new();
    let mut edges = Vec::new();
    for ring in &rings {
        edges.extend((0..ring.len()).map(|index| [index, (index + 1) % ring.len()].map(|end| points.len() + end)));
        points.extend_from_slice(ring);
    }
    assert!(points.len() > FEW_POINTS && is_elongated(&points));
    let holes = rings.len() - 1;
    let triangles = triangulate(&points, &edges).unwrap();
    assert_eq!(triangles.len(), points.len() + 2 * holes - 2);
    let area = |triangle: &[usize; 3]| super::polygon::area_and_moment(&triangle.map(|at| points[at]), DVec2::ZERO).0;
    assert!(triangles.iter().all(|triangle| area(triangle) > 0.0));
    assert_eq!(triangles.iter().map(area).sum::<f64>(), f64::from(3 * length) - holes as f64 / 2.0);

    // A hole that touches the outer ring at a vertex, touches it on an edge, or crosses it.
    for corner in [[1497.0, 0.0], [1497.5, 0.0], [1497.5, -1.0]] {
        *points.last_mut().unwrap() = corner;
        assert_eq!(triangulate(&points, &edges), None);
    }
}
