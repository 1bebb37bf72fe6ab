//! Merges coincident vertices.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::{HashMap, HashMapExt};
use glam::DVec3;

use super::{Connectivity, Csr, TriangleMesh, UnionFind};
use crate::error::Result;
use crate::memory::expect;
use crate::parallel;

/// A hash table of about so many points fits the cache.
const RUN: usize = 1 << 13;
/// The widest gap that `close_seams` closes, as a fraction of the bounding box's diagonal.
const SEAM_TOLERANCE: f64 = 1e-9;

/// The bits of a position.
type Key = (u64, u64, u64);

#[inline]
fn key(point: [f64; 3]) -> Key {
    // Adding zero turns −0 into 0.
    point.map(|coordinate| (coordinate + 0.0).to_bits()).into()
}

/// Gives each distinct position an index, in order of first appearance.
#[derive(Default)]
pub struct Welder {
    indices: HashMap<Key, u32>,
    pub vertices: Vec<[f64; 3]>,
}

impl Welder {
    fn with_capacity(points: usize) -> Self {
        Self { indices: HashMap::with_capacity(points), vertices: Vec::with_capacity(points) }
    }

    #[inline]
    pub fn index(&mut self, point: [f64; 3]) -> u32 {
        match self.indices.entry(key(point)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.vertices.push(point);
                *new.insert(self.vertices.len() as u32 - 1)
            }
        }
    }
}

/// What a `Welder` makes of several runs of points, one after the other: the distinct ones, and the index of each.
fn distinct(runs: &[&[[f64; 3]]]) -> (Vec<[f64; 3]>, Vec<u32>) {
    let starts = Vec::from_iter(runs.iter().scan(0, |end, run| Some(std::mem::replace(end, *end + run.len()))));
    let first = first_equals(runs, &starts);
    let is_first = |place: usize| first[place].load(Relaxed) as usize == place;
    let places = |run: usize| starts[run]..starts[run] + runs[run].len();
    let counts = parallel::map(0..runs.len(), |run| places(run).filter(|&place| is_first(place)).count());
    expect::<[u64; 4]>(first.len());
    let (mut vertices, mut numbers) = (vec![[0.0; 3]; counts.iter().sum()], vec![0; first.len()]);
    let bases = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + *count as u32)));
    let shares = itertools::izip!(
        0..,
        bases,
        parallel::pieces(&mut vertices, counts.iter().copied()),
        parallel::pieces(&mut numbers, runs.iter().map(|run| run.len()))
    );
    parallel::for_each(shares, |(run, base, vertices, numbers)| {
        let firsts = places(run).zip(runs[run].iter().zip(numbers)).filter(|&(place, _)| is_first(place));
        for ((_, (point, number)), (index, vertex)) in firsts.zip((base..).zip(vertices)) {
            (*vertex, *number) = (*point, index);
        }
    });
    (vertices, parallel::from_fn(first.len(), |place| numbers[first[place].load(Relaxed) as usize]))
}

/// For each point, the place of the first that equals it. A hash deals the points to tables that are filled side by side.
fn first_equals(runs: &[&[[f64; 3]]], starts: &[usize]) -> Vec<AtomicU32> {
    let total: usize = runs.iter().map(|run| run.len()).sum();
    let (tables, hasher) = ((total / RUN).next_power_of_two().min(1024), foldhash::fast::RandomState::default());
    let dealt = parallel::map(runs, |run| {
        let table = |&point: &[f64; 3]| (hasher.hash_one(key(point)) >> 32) as u32 & (tables as u32 - 1);
        Csr::new(tables, Vec::from_iter(run.iter().map(table)).iter().copied().zip(0u32..))
    });
    let first = Vec::from_iter((0..total as u32).map(AtomicU32::new));
    parallel::for_each(0..tables, |table| {
        // Gathering comes first, so that its cache misses overlap.
        let mut points = Vec::with_capacity(2 * total / tables);
        for (run, start, dealt) in itertools::izip!(runs, starts, &dealt) {
            points.extend(dealt.get(table).iter().map(|&index| (key(run[index as usize]), *start as u32 + index)));
        }
        let mut known = HashMap::with_capacity(points.len());
        for (key, place) in points {
            match *known.entry(key).or_insert(place) {
                earlier if earlier != place => first[place as usize].store(earlier, Relaxed),
                _ => {}
            }
        }
    });
    first
}

impl TriangleMesh {
    /// Welds so many loose triangles. `corners` gives those of a range, on any thread.
    pub fn of_soup(
        count: usize,
        corners: &(dyn Fn(Range<usize>) -> Result<Vec<[[f32; 3]; 3]>> + Sync),
    ) -> Result<Self> {
        expect::<[u32; 3]>(count);
        let mut triangles = vec![[0; 3]; count];
        // Triangles that share a vertex are mostly near each other in the list, so each run is first welded by itself.
        let weld_run = |(start, triangles): (usize, &mut [[u32; 3]])| {
            let (corners, mut welder) =
                (corners(start..start + triangles.len())?, Welder::with_capacity(triangles.len()));
            for (vertex, corner) in triangles.as_flattened_mut().iter_mut().zip(corners.as_flattened()) {
                *vertex = welder.index(corner.map(f64::from));
            }
            Ok(welder.vertices)
        };
        let runs = parallel::map((0..).step_by(RUN).zip(triangles.chunks_mut(RUN)), weld_run);
        let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
        let (vertices, mut indices) = distinct(&Vec::from_iter(runs.iter().map(Vec::as_slice)));
        let indices = parallel::pieces(&mut indices, Vec::from_iter(runs.iter().map(Vec::len)));
        drop(runs);
        parallel::for_each(triangles.chunks_mut(RUN).zip(indices), |(triangles, indices)| {
            triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = indices[*vertex as usize]);
        });
        Ok(Self::new(vertices, triangles))
    }

    /// Merges vertices whose positions are exactly equal.
    pub fn weld(&mut self) {
        let (vertices, indices) = distinct(&Vec::from_iter(self.vertices.chunks(RUN)));
        parallel::update(self.triangles.as_flattened_mut(), |_, vertex| *vertex = indices[*vertex as usize]);
        if !self.vertex_colours.is_empty() {
            let mut first = vec![0; vertices.len()];
            indices.iter().enumerate().rev().for_each(|(old, &new)| first[new as usize] = old);
            self.vertex_colours = self.vertex_colours.select(first.into_iter());
        }
        (self.vertices, self.sites) = (vertices, vec![]);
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
    fn many_runs_are_welded_as_one_welder_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let corners =
            Vec::from_iter((0..5 * RUN + 7).map(|_| [(); 3].map(|()| [(); 3].map(|()| f32::from(random.i8(-20..20))))));
        let mut welder = Welder::default();
        let triangles =
            Vec::from_iter(corners.iter().map(|each| each.map(|corner| welder.index(corner.map(f64::from)))));
        let mut loose = soup(corners.iter().map(|each| each.map(crate::geometry::widen)));
        loose.weld();
        for mesh in [loose, TriangleMesh::of_soup(corners.len(), &|range| Ok(corners[range].to_vec())).unwrap()] {
            assert!(mesh.vertices == welder.vertices && mesh.triangles == triangles);
        }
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
