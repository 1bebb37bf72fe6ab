//! Makes one vertex of those that lie on one spot.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};
use glam::DVec3;

use super::{Connectivity, Surface, UnionFind};

/// The width of a seam that is closed, as a share of the mesh's size.
const SEAM: f64 = 1e-9;

/// Numbers positions in the order in which they first come.
#[derive(Default)]
pub struct Welder {
    indices: HashMap<[u64; 3], u32>,
    pub vertices: Vec<[f64; 3]>,
}

impl Welder {
    pub fn with_capacity(points: usize) -> Self {
        Self { indices: HashMap::with_capacity(points), vertices: Vec::with_capacity(points) }
    }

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

impl Surface {
    /// Welds by exact position.
    pub(crate) fn weld(&mut self) {
        let mut welder = Welder::with_capacity(self.vertices.len());
        let indices: Vec<_> = self.vertices.iter().map(|&point| welder.index(point)).collect();
        self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = indices[*vertex as usize]);
        self.vertices = welder.vertices;
        self.drop_unused_vertices();
    }

    /// Joins vertices on open edges that all but coincide, as CAD exports leave them, and counts them.
    pub(crate) fn close_seams(&mut self, connectivity: &Connectivity) -> usize {
        if connectivity.boundary_vertices.is_empty() {
            return 0;
        }
        let bounds = self.bounds();
        let reach = SEAM * bounds.diagonal();
        // A cell is twice the reach, so what is near a point lies in the cells of eight corners around it.
        let cell = |point: DVec3| ((point - bounds.min) / (2.0 * reach)).floor().to_array().map(|index| index as i64);
        let (mut cells, mut sets, mut joined) = (HashMap::<_, Vec<u32>>::new(), UnionFind::new(self.vertices.len()), 0);
        for &vertex in &connectivity.boundary_vertices {
            let point = self.vertex(vertex);
            let around = crate::geometry::Bounds { min: point - reach, max: point + reach }.corners().map(cell);
            match around
                .iter()
                .filter_map(|cell| cells.get(cell))
                .flatten()
                .find(|&&other| self.vertex(other).distance(point) <= reach)
            {
                Some(&twin) => joined += usize::from(sets.union(twin, vertex)),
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
