//! The convex hull by Quickhull (Barber, Dobkin and Huhdanpaa, 1996).
//!
//! Rounded distances choose the next point. Exact signs decide which faces it sees, so the hull stays convex however many
//! points of a lattice share a plane.

use glam::DVec3;

use isomarch_core::geometry::triangle::{normal, orientation};
use isomarch_core::mesh::TriangleMesh;

/// A point counts as on the hull if it is beyond it by less than this share of the whole size.
const TOLERANCE: f64 = 1e-10;

pub struct Polyhedron {
    /// About the middle of the points.
    pub mesh: TriangleMesh,
    /// For each triangle, the one across the edge that starts at each corner.
    pub neighbours: Vec<[u32; 3]>,
    /// The points lie in a plane, and it is a very low pyramid over them.
    pub is_flat: bool,
}

#[derive(Default)]
struct Face {
    corners: [u32; 3],
    neighbours: [u32; 3],
    normal: DVec3,
    /// A point that is higher than this along the normal is outside.
    limit: f64,
    outside: Vec<DVec3>,
    is_gone: bool,
}

struct Builder {
    vertices: Vec<DVec3>,
    faces: Vec<Face>,
    tolerance: f64,
    /// For each vertex of the horizon, the new face whose edge starts there.
    starting_at: Vec<u32>,
}

fn highest(points: impl IntoIterator<Item = DVec3>, height: impl Fn(DVec3) -> f64) -> (f64, DVec3) {
    let higher = |best: (f64, DVec3), point| Some((height(point), point)).filter(|own| own.0 > best.0).unwrap_or(best);
    points.into_iter().fold((f64::NEG_INFINITY, DVec3::ZERO), higher)
}

impl Polyhedron {
    pub fn around(mesh: &TriangleMesh) -> Option<Self> {
        let bounds = Some(mesh.bounds()).filter(|bounds| !bounds.is_empty())?;
        let (middle, tolerance) = (bounds.middle(), TOLERANCE * bounds.diagonal());
        let points = || mesh.vertices.iter().map(|&vertex| DVec3::from(vertex) - middle);
        // Some of the points give a start that is nearly as large.
        let start = tetrahedron(points().step_by(mesh.vertices.len() / 256 + 1), 1e6 * tolerance);
        let (corners, is_flat) = start.filter(|start| !start.1).or_else(|| tetrahedron(points(), tolerance))?;
        let mut builder = Builder { vertices: corners.into(), faces: vec![], tolerance, starting_at: vec![0; 4] };
        for (corners, neighbours) in
            [([0, 1, 2], [1, 2, 3]), ([1, 0, 3], [0, 3, 2]), ([2, 1, 3], [0, 1, 3]), ([0, 2, 3], [0, 2, 1])]
        {
            builder.add_face(corners, neighbours);
        }
        builder.distribute(points(), 0);
        // Taking the faces in the order of their making grows the hull evenly, which drops inner points soonest.
        let mut next = 0;
        while next < builder.faces.len() {
            builder.expand(next);
            next += 1;
        }
        Some(builder.finish(is_flat))
    }
}

/// Four points far apart, the last of them behind the triangle of the others, and whether that has been made up.
fn tetrahedron(points: impl Iterator<Item = DVec3> + Clone, tolerance: f64) -> Option<([DVec3; 4], bool)> {
    let (_, a) = highest(points.clone(), DVec3::length_squared);
    let (_, b) = highest(points.clone(), |point| point.distance_squared(a));
    let along = (b - a).try_normalize()?;
    let (squared, c) = highest(points.clone(), |point| along.cross(point - a).length_squared());
    let across = normal([a, b, c]).try_normalize().filter(|_| squared.sqrt() > tolerance)?;
    let (height, d) = highest(points, |point| across.dot(point - a).abs());
    let is_flat = height <= tolerance;
    let d = if is_flat { (a + b + c) / 3.0 + across * 100.0 * tolerance } else { d };
    Some((if across.dot(d - a) < 0.0 { [a, b, c, d] } else { [b, a, c, d] }, is_flat))
}

impl Builder {
    fn add_face(&mut self, corners: [u32; 3], neighbours: [u32; 3]) {
        let points = corners.map(|corner| self.vertices[corner as usize]);
        let normal = normal(points).normalize_or_zero();
        let limit = normal.dot(points[0]) + self.tolerance;
        self.faces.push(Face { corners, neighbours, normal, limit, ..Face::default() });
    }

    /// Gives each point to a face that it is outside of, among those from `first` on.
    fn distribute(&mut self, points: impl IntoIterator<Item = DVec3>, first: usize) {
        let (faces, mut last) = (&mut self.faces[first..], 0);
        for point in points {
            let is_outside = |face: &Face| face.normal.dot(point) > face.limit;
            // Points that follow each other tend to lie together.
            if let Some(face) = if is_outside(&faces[last]) { Some(last) } else { faces.iter().position(is_outside) } {
                faces[face].outside.push(point);
                last = face;
            }
        }
    }

    fn sees(&self, point: DVec3, face: usize) -> bool {
        orientation(self.faces[face].corners.map(|corner| self.vertices[corner as usize]), point) < 0
    }

    /// Takes in the point that is furthest outside a face.
    fn expand(&mut self, face: usize) {
        let Face { outside, normal, .. } = &self.faces[face];
        let (_, apex) = highest(outside.iter().copied(), |point| normal.dot(point));
        if outside.is_empty() || !self.sees(apex, face) {
            return;
        }
        let (first_new, apex_index) = (self.faces.len(), self.vertices.len() as u32);
        self.vertices.push(apex);
        self.starting_at.push(0);
        let (mut seen, mut done) = (vec![face], 0);
        self.faces[face].is_gone = true;
        while let Some(&own) = seen.get(done) {
            let Face { corners, neighbours, .. } = self.faces[own];
            for (edge, other) in neighbours.into_iter().map(|other| other as usize).enumerate() {
                if self.faces[other].is_gone {
                    continue;
                }
                if self.sees(apex, other) {
                    self.faces[other].is_gone = true;
                    seen.push(other);
                    continue;
                }
                let (from, to, new) = (corners[edge], corners[(edge + 1) % 3], self.faces.len() as u32);
                let back = self.faces[other].corners.iter().position(|&corner| corner == to).expect("they share it");
                (self.faces[other].neighbours[back], self.starting_at[from as usize]) = (new, new);
                self.add_face([from, to, apex_index], [other as u32, 0, 0]);
            }
            done += 1;
        }
        for new in first_new..self.faces.len() {
            let next = self.starting_at[self.faces[new].corners[1] as usize];
            self.faces[new].neighbours[1] = next;
            self.faces[next as usize].neighbours[2] = new as u32;
        }
        for gone in seen {
            let orphans = std::mem::take(&mut self.faces[gone].outside);
            self.distribute(orphans, first_new);
        }
    }

    fn finish(self, is_flat: bool) -> Polyhedron {
        let count_before =
            |kept: &mut u32, face: &Face| Some(std::mem::replace(kept, *kept + u32::from(!face.is_gone)));
        let numbers = Vec::from_iter(self.faces.iter().scan(0, count_before));
        let kept = self.faces.iter().filter(|face| !face.is_gone);
        let (triangles, neighbours) =
            kept.map(|face| (face.corners, face.neighbours.map(|other| numbers[other as usize]))).unzip();
        let mut mesh = TriangleMesh::new(self.vertices.into_iter().map(Into::into).collect(), triangles);
        mesh.drop_unused_vertices();
        Polyhedron { mesh, neighbours, is_flat }
    }
}
