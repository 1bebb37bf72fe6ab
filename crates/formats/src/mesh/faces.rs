//! Polygonal faces, as in PLY and OBJ, and their triangulation.

use glam::DVec3;

use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Plane, triangulate};
use isomarch_core::mesh::{Surface, TriangleMesh, VertexColours};

/// Collects faces, which may be read before the vertices that they refer to.
#[derive(Default)]
pub struct Faces {
    corners: Vec<u32>,
    ends: Vec<usize>,
}

impl Faces {
    /// Indices count from 0.
    pub fn push_corner(&mut self, index: i64) -> Result<()> {
        let Ok(index) = index.try_into() else {
            bail!(Malformed, "face {} has an index that is out of range; export the mesh again", self.ends.len() + 1)
        };
        self.corners.push(index);
        Ok(())
    }

    pub fn end_face(&mut self) {
        self.ends.push(self.corners.len());
    }

    /// The surface is not welded yet.
    pub fn into_surface(self, points: Vec<[f64; 3]>, vertex_colours: VertexColours) -> Result<Surface> {
        let mut surface =
            TriangleMesh { vertex_colours, ..TriangleMesh::new(points, Vec::with_capacity(self.ends.len())) };
        let mut start = 0;
        for (number, end) in (1..).zip(self.ends) {
            let corners = &self.corners[std::mem::replace(&mut start, end)..end];
            if corners.iter().any(|&corner| corner as usize >= surface.vertices.len()) {
                let count = surface.vertices.len();
                bail!(
                    Malformed,
                    "face {number} has an index that is out of range for {count} vertices; export the mesh again"
                );
            }
            match *corners {
                [a, b, c] => surface.triangles.push([a, b, c]),
                [_, _, _, ..] => surface.triangles.extend(split(&surface, corners)),
                _ => bail!(Malformed, "face {number} has fewer than three corners; export the mesh again"),
            }
        }
        if surface.triangles.is_empty() && !surface.vertices.is_empty() {
            bail!(Unsupported, "there are points but no faces, so this is not a surface; export it as a mesh");
        }
        Ok(surface.into())
    }
}

/// Triangulates a polygon: as a fan, unless it is concave and the fan would fold over.
fn split(surface: &TriangleMesh, corners: &[u32]) -> Vec<[u32; 3]> {
    let fan: Vec<_> = corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]).collect();
    let normal: DVec3 = fan.iter().map(|&triangle| surface.normal(triangle)).sum();
    let is_folded = fan.iter().any(|&triangle| surface.normal(triangle).dot(normal) <= 0.0);
    let Some(normal) = normal.try_normalize().filter(|_| is_folded) else { return fan };
    let plane = Plane::through(DVec3::ZERO, normal);
    let flat = |corner: u32| plane.project(surface.vertex(corner) - surface.vertex(corners[0]));
    let points: Vec<_> = corners
        .iter()
        .map(|&corner| [flat(corner).x, if plane.is_mirrored() { -flat(corner).y } else { flat(corner).y }])
        .collect();
    let sides: Vec<_> = (0..corners.len()).map(|corner| [corner, (corner + 1) % corners.len()]).collect();
    triangulate(&points, &sides)
        .map_or(fan, |triangles| triangles.into_iter().map(|triangle| triangle.map(|corner| corners[corner])).collect())
}
