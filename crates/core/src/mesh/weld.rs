//! Merges coincident vertices.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};
use glam::DVec3;

use super::{Connectivity, TriangleMesh, UnionFind};

/// The widest gap that `close_seams` closes, as a fraction of the bounding box's diagonal.
const SEAM_TOLERANCE: f64 = 1e-9;

/// Gives each distinct position an index, in order of first appearance.
#[derive(Default)]
pub struct Welder {
    indices: HashMap<[u64; 3], u32>,
    pub vertices: Vec<[f64; 3]>,
}

impl Welder {
    pub fn with_capacity(points: usize) -> Self {
        Self { indices: HashMap::with_capacity(points), vertices: Vec::with_capacity(points) }
    }

    #[inline]
    pub fn index(&mut self, point: [f64; 3]) -> u32 {
        // Adding zero turns −0 into 0.
        match self.indices.entry(point.map(|coordinate| (coordinate + 0.0).to_bits())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.vertices.push(point);
                *new.insert(self.vertices.len() as u32 - 1)
            }
        }
    }
}

impl TriangleMesh {
    /// Merges vertices whose positions are exactly equal.
    pub fn weld(&mut self) {
        let mut welder = Welder::with_capacity(self.vertices.len());
        let indices: Vec<_> = self.vertices.iter().map(|&point| welder.index(point)).collect();
        self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = indices[*vertex as usize]);
        if !self.vertex_colours.is_empty() {
            let mut first = vec![0; welder.vertices.len()];
            indices.iter().enumerate().rev().for_each(|(old, &new)| first[new as usize] = old);
            self.vertex_colours = self.vertex_colours.select(first.into_iter());
        }
        self.vertices = welder.vertices;
        self.drop_unused_vertices();
    }

    /// Merges boundary vertices that nearly coincide, as CAD exports leave them. Returns the number of merges.
    pub fn close_seams(&mut self, connectivity: &Connectivity) -> usize {
        if connectivity.boundary_vertices.is_empty() {
            return 0;
        }
        let bounds = self.bounds();
        let tolerance = SEAM_TOLERANCE * bounds.diagonal();
        // A spatial hash. Cells are twice the tolerance wide, so the corners of the tolerance box around a
        // point reach every cell that can hold a match.
        let cell =
            |point: DVec3| ((point - bounds.min) / (2.0 * tolerance)).floor().to_array().map(|index| index as i64);
        let mut cells = HashMap::<_, Vec<u32>>::new();
        let mut sets = UnionFind::new(self.vertices.len());
        let mut joined = 0;
        for &vertex in &connectivity.boundary_vertices {
            let point = self.vertex(vertex);
            let nearby_cells =
                crate::geometry::Bounds { min: point - tolerance, max: point + tolerance }.corners().map(cell);
            let mut candidates = nearby_cells.iter().filter_map(|cell| cells.get(cell)).flatten();
            match candidates.find(|&&other| self.vertex(other).distance(point) <= tolerance) {
                Some(&other) => joined += usize::from(sets.union(other, vertex)),
                None => cells.entry(cell(point)).or_default().push(vertex),
            }
        }
        if joined > 0 {
            self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = sets.find(*vertex));
            self.drop_unused_vertices();
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{cube, soup};

    fn unwelded_cube() -> TriangleMesh {
        let cube = cube(0.0, 1.0);
        soup(cube.triangles.iter().map(|&triangle| cube.corners(triangle)))
    }

    fn connectivity(surface: &TriangleMesh) -> Connectivity {
        Connectivity::of(surface.vertices.len(), &surface.triangles)
    }

    #[test]
    fn welding_closes_a_triangle_soup_whatever_the_sign_of_zero() {
        let mut surface = unwelded_cube();
        surface.vertices[0] = [-0.0; 3];
        surface.weld();
        assert_eq!(surface.vertices.len(), 8);
        assert!(connectivity(&surface).is_closed_manifold());
    }

    #[test]
    fn only_seams_within_the_tolerance_are_closed() {
        for (gap, merges) in [(1e-10, 1), (1e-6, 0)] {
            let mut surface = unwelded_cube();
            surface.vertices[0][0] += gap;
            surface.weld();
            assert_eq!(surface.close_seams(&connectivity(&surface)), merges);
            assert_eq!(connectivity(&surface).is_closed_manifold(), merges == 1);
        }
    }
}
