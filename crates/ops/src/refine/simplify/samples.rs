//! Points of the original surface, by which a collapse is quickly judged against the tolerance.
//!
//! They are the vertices and the midpoints of the edges, added when a collapse first moves those. They catch most
//! collapses that go too far, but prove nothing: `tolerance.rs` does that.

use glam::Vec3A;

use super::half_edges::{HalfEdges, next};
use super::nearby::{Triangle, squared_distance};
use super::star::Star;
use super::working::VertexState;

/// The part of the tolerance that a sample may use. The rest is for the surface between the samples.
pub const SHARE: f32 = 0.87;

pub struct Samples {
    /// Each sample belongs to a triangle near it.
    pub of_triangle: Vec<Vec<Vec3A>>,
    squared_limit: f32,
    /// The triangles of the star after the collapse, each with the normal of a plane through its first side.
    fan: Vec<(Triangle, Vec3A)>,
    /// The star's samples, each with its place in `fan`.
    assigned: Vec<(usize, Vec3A)>,
}

impl Samples {
    pub fn new(of_triangle: Vec<Vec<Vec3A>>, tolerance: f32) -> Self {
        Self { of_triangle, squared_limit: (SHARE * tolerance).powi(2), fan: vec![], assigned: vec![] }
    }

    /// Finds a new triangle for each of the star's samples, with its merged vertex at `apex`, if all are near enough.
    pub fn assign(
        &mut self,
        star: &Star,
        apex: Vec3A,
        half_edge: u32,
        mesh: (&HalfEdges, &[Vec3A], &[VertexState]),
    ) -> bool {
        let (half_edges, points, states) = mesh;
        let Self { of_triangle, squared_limit, fan, assigned } = self;
        fan.clear();
        fan.extend(star.outgoing().iter().map(|&each| {
            let [b, c] = [each, next(each)].map(|side| points[half_edges.end(side) as usize]);
            ([apex, b, c], star.normal.cross(b - apex))
        }));
        assigned.clear();
        let mut assign = |sample: Vec3A, mut place: usize| {
            let is_past = |place: usize| fan[place].1.dot(sample - apex) >= 0.0;
            for _ in 0..fan.len() {
                let following = if place + 1 == fan.len() { 0 } else { place + 1 };
                place = match (is_past(place), is_past(following)) {
                    (true, false) => break,
                    (true, true) => following,
                    (false, _) => place.checked_sub(1).unwrap_or(fan.len() - 1),
                };
            }
            let is_near = |place: &usize| squared_distance(&fan[*place].0, sample) <= *squared_limit;
            let place = Some(place).filter(is_near).or_else(|| (0..fan.len()).find(is_near));
            assigned.extend(place.map(|place| (place, sample)));
            place.is_some()
        };

        let on_edge = [half_edge, half_edges.twin(half_edge)];
        let is_original = |vertex: u32| !states[vertex as usize].has_moved;
        for first in on_edge.into_iter().filter(|&first| is_original(half_edges.start(first))) {
            let own = points[half_edges.start(first) as usize];
            let ends =
                half_edges.outgoing_from(first).skip(usize::from(first != half_edge)).map(|each| half_edges.end(each));
            let midpoints = ends.filter(|&end| is_original(end)).map(|end| own.midpoint(points[end as usize]));
            if !std::iter::once(own).chain(midpoints).all(|sample| assign(sample, 0)) {
                return false;
            }
        }
        let triangles = on_edge.iter().map(|&each| (0, each)).chain(star.outgoing().iter().copied().enumerate());
        let mut triangles = triangles.map(|(place, each)| (place, each as usize / 3));
        triangles.all(|(place, triangle)| of_triangle[triangle].iter().all(|&sample| assign(sample, place)))
    }

    /// Hands the samples over as `assign` has found. The triangles of the half-edges `on_edge` are removed.
    pub fn commit(&mut self, star: &Star, on_edge: [u32; 2]) {
        on_edge.into_iter().for_each(|each| self.of_triangle[each as usize / 3] = vec![]);
        star.outgoing().iter().for_each(|&each| self.of_triangle[each as usize / 3].clear());
        self.assigned
            .iter()
            .for_each(|&(place, sample)| self.of_triangle[star.outgoing()[place] as usize / 3].push(sample));
    }

    /// Hands each sample of these triangles to the nearest of them.
    pub fn share_among(&mut self, triangles: &[(usize, Triangle)]) {
        let all = Vec::from_iter(triangles.iter().flat_map(|&(index, _)| std::mem::take(&mut self.of_triangle[index])));
        for sample in all {
            let distances = triangles.iter().map(|(index, corners)| (squared_distance(corners, sample), *index));
            if let Some((_, index)) = distances.min_by(|a, b| a.0.total_cmp(&b.0)) {
                self.of_triangle[index].push(sample);
            }
        }
    }
}
