//! Collapses the edges in one block's core.

mod undo;

use glam::{DVec3, Vec3A};

use super::half_edges::{HalfEdges, next};
use super::nearby::Nearby;
use super::quadric::Quadric;
use super::samples::{SHARE, Samples};
use super::star::Star;
use super::tolerance::Tolerance;
use super::working::{Objects, Rules, VertexState, Working};
use crate::refine::blocking::{BlockIndex, Blocking};
use crate::refine::caps::CapSet;

/// A round of up to so many edges takes them in the order of their costs.
const FEW: usize = 256;

/// What a block takes from the whole mesh.
pub struct Share {
    pub index: BlockIndex,
    pub triangles: Vec<u32>,
    /// With a tolerance: the samples of each of those triangles, and the original triangles that the block sees.
    pub samples: Vec<Vec<Vec3A>>,
    pub originals: Vec<u32>,
}

/// What a block gives back. Indices are those of the whole mesh.
pub struct Outcome {
    pub vertices: Vec<(u32, [f32; 3], VertexState)>,
    /// Each triangle of the core that remains, with its vertices and its samples.
    pub triangles: Vec<(u32, [u32; 3], Vec<Vec3A>)>,
    pub removed: Vec<u32>,
}

/// An edge that may be collapsed.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// The bits of the cost, which sort as the cost does, and then bits that break ties.
    pub key: u64,
    pub ends: [u32; 2],
    half_edge: u32,
    pub object: u32,
}

/// Where the error of a collapse is taken, to rank it.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranking {
    /// At the best point of the edge. That is quick, and good enough while triangles are small beside the features.
    Quick,
    /// At the best point of all.
    Exact,
}

enum Refusal {
    /// The collapse would spoil the triangles around it, as they are now.
    Shape,
    /// It would exceed the tolerance. That is too costly to find out again before an end moves.
    Distance,
}

/// What it takes to undo a collapse.
struct Collapse {
    half_edge: u32,
    /// The position and the caps of the edge's start before it.
    position: [f32; 3],
    caps: CapSet,
    /// `Block::latest` of the two ends before it.
    earlier: [u32; 2],
}

pub struct Block<'a> {
    rules: &'a Rules,
    blocking: &'a Blocking,
    ranking: Ranking,
    index: BlockIndex,
    /// The indices in the whole mesh of the vertices, and of the triangles.
    vertex_ids: Vec<u32>,
    triangle_ids: Vec<u32>,
    half_edges: HalfEdges,

    // These have an entry for each vertex.
    positions: Vec<[f32; 3]>,
    points: Vec<Vec3A>,
    quadrics: Vec<Quadric>,
    caps: Vec<CapSet>,
    objects: Vec<u32>,
    states: Vec<VertexState>,
    /// The number, counted from 1, of the latest collapse that has moved or removed it; else 0.
    latest: Vec<u32>,
    /// The same for the latest collapse of a neighbour.
    latest_nearby: Vec<u32>,
    /// It has changed since the last check.
    is_unchecked: Vec<bool>,
    /// It has changed since its edges were costed. `stale` lists these.
    is_stale: Vec<bool>,

    stale: Vec<u32>,
    pub candidates: Vec<Candidate>,
    /// Edges that wait for their stars to change, each with the length of the history when it was refused.
    refused: Vec<(Candidate, u32)>,
    history: Vec<Collapse>,
    /// The positions and the triangles before the first collapse.
    initial: (Vec<[f32; 3]>, Vec<[u32; 3]>),
    /// Whether each vertex was free then.
    was_free: Vec<bool>,
    star: Star,
    limit: Option<(Samples, Tolerance)>,
}

impl<'a> Block<'a> {
    pub fn new(
        share: Share,
        working: &Working,
        original: &Objects,
        rules: &'a Rules,
        blocking: &'a Blocking,
        ranking: Ranking,
    ) -> Self {
        let Share { index, triangles: triangle_ids, samples, originals } = share;
        let (submesh, points, objects) = working.mesh.extract(&triangle_ids, &rules.gauge);
        let (positions, states) = (submesh.gather(&working.mesh.positions), submesh.gather(&working.states));
        let count = positions.len();

        let is_in_core = Vec::from_iter(positions.iter().map(|&position| blocking.is_in_core(position, index)));
        let mut is_free = is_in_core.clone();
        let mut quadrics = vec![Quadric::default(); count];
        for triangle in submesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex as usize)) {
            let [a, b, c] = triangle.map(|vertex| points[vertex]);
            let quadric = Quadric::of_triangle((b - a).cross(c - a));
            let is_within = is_in_core[triangle[0]] & is_in_core[triangle[1]] & is_in_core[triangle[2]];
            for vertex in triangle {
                quadrics[vertex] += quadric;
                is_free[vertex] &= is_within;
            }
        }
        let limit = rules.tolerance.map(|distance| {
            let (near, near_points, near_objects) = original.extract(&originals, &rules.gauge);
            let walls = rules.gauge.walls(blocking, index);
            let originals = Nearby::by_object(&near_points, &near.triangles, &near_objects);
            (Samples::new(samples, distance), Tolerance::new(distance, originals, walls, &points, &submesh.triangles))
        });

        let initial = (positions.clone(), submesh.triangles.clone());
        let half_edges = HalfEdges::new(submesh.triangles, is_free);
        let mut block = Self {
            rules,
            blocking,
            ranking,
            index,
            vertex_ids: submesh.vertices,
            triangle_ids,
            initial,
            was_free: half_edges.is_free.clone(),
            half_edges,
            caps: positions.iter().map(|&position| rules.caps.at(position)).collect(),
            positions,
            points,
            quadrics,
            objects,
            latest: vec![0; count],
            latest_nearby: vec![0; count],
            refused: vec![],
            is_unchecked: vec![false; count],
            is_stale: states.iter().map(|state| !state.is_settled).collect(),
            stale: (0..count as u32).filter(|&vertex| !states[vertex as usize].is_settled).collect(),
            states,
            candidates: Vec::with_capacity(3 * count),
            history: Vec::with_capacity(count),
            star: Star::default(),
            limit,
        };
        block.update_candidates();
        block
    }

    /// The object of each vertex that may move.
    pub fn free_vertices(&self) -> impl Iterator<Item = u32> {
        self.objects.iter().zip(&self.half_edges.is_free).filter(|(_, is_free)| **is_free).map(|(&object, _)| object)
    }

    /// Tries each candidate whose key is at most its object's threshold, unless an end has just moved, and up to
    /// `most` collapses. Returns the object of each collapse.
    pub fn collapse_cheapest(&mut self, threshold: impl Fn(u32) -> u64, most: usize) -> Vec<u32> {
        let mut candidates = std::mem::take(&mut self.candidates);
        let mut cheapest = vec![0; candidates.len()];
        let mut count = 0;
        for (index, candidate) in (0u32..).zip(&candidates) {
            cheapest[count] = index;
            count += usize::from(candidate.key <= threshold(candidate.object));
        }
        if count <= FEW {
            cheapest[..count].sort_unstable_by_key(|&index| candidates[index as usize].key);
        }
        let mut collapsed = Vec::new();
        for &index in &cheapest[..count] {
            let Candidate { ends: [a, b], half_edge, object, .. } = candidates[index as usize];
            if !(self.is_stale[a as usize] | self.is_stale[b as usize]) && collapsed.len() < most {
                match self.try_collapse(half_edge) {
                    Ok(()) => collapsed.push(object),
                    Err(Refusal::Shape) => self.refused.push((candidates[index as usize], self.history.len() as u32)),
                    Err(Refusal::Distance) => {}
                }
                candidates[index as usize].key = u64::MAX;
            }
        }
        self.candidates = candidates;
        self.update_candidates();
        collapsed
    }

    /// Costs the edges at the stale vertices anew.
    fn update_candidates(&mut self) {
        let mut candidates = std::mem::take(&mut self.candidates);
        let mut kept = 0;
        for index in 0..candidates.len() {
            let candidate @ Candidate { key, ends: [a, b], .. } = candidates[index];
            candidates[kept] = candidate;
            kept += usize::from(!(self.is_stale[a as usize] | self.is_stale[b as usize]) & (key != u64::MAX));
        }
        candidates.truncate(kept);
        self.refused.retain(|&(candidate @ Candidate { ends, .. }, refused_at)| {
            let is_current = !ends.iter().any(|&end| self.is_stale[end as usize]);
            let has_new_star = ends.iter().any(|&end| self.latest_nearby[end as usize] > refused_at);
            candidates.extend((is_current && has_new_star).then_some(candidate));
            is_current && !has_new_star
        });
        let kept = candidates.len();

        // Listing the edges first keeps the branches of that apart from the arithmetic of costing.
        let is_free = |vertex: u32| self.half_edges.is_free[vertex as usize];
        for start in self.stale.iter().copied().filter(|&vertex| is_free(vertex)) {
            let object = self.objects[start as usize];
            for half_edge in self.half_edges.around(start) {
                let end = self.half_edges.end(half_edge);
                let count =
                    candidates.len() + usize::from(is_free(end) & ((start < end) | !self.is_stale[end as usize]));
                candidates.push(Candidate { key: 0, ends: [start, end], half_edge, object });
                candidates.truncate(count);
            }
        }
        let salt =
            self.index.iter().fold(0u32, |salt, &index| salt.wrapping_mul(0x0100_0193).wrapping_add(index as u32));
        for candidate in &mut candidates[kept..] {
            let tie_break = (candidate.half_edge ^ salt << 16).wrapping_mul(0x9e37_79b1);
            candidate.key = u64::from(self.cost(candidate.ends).to_bits() & !(1 << 31)) << 32 | u64::from(tie_break);
        }
        self.candidates = candidates;
        self.stale.drain(..).for_each(|vertex| self.is_stale[vertex as usize] = false);
    }

    #[inline(always)]
    fn cost(&self, ends: [u32; 2]) -> f32 {
        let [a, b] = ends.map(|end| end as usize);
        let edge = self.points[b] - self.points[a];
        let [start, end] = [&self.quadrics[a], &self.quadrics[b]];
        let error = if self.ranking == Ranking::Exact && self.caps[a] == self.caps[b] {
            let quadric = Quadric::of_edge(start, end, edge);
            quadric.error(quadric.minimiser().0)
        } else {
            // An end that is on a cap which the other is not on stays there.
            let is_held = |own: usize, other: usize| self.caps[own] & !self.caps[other] != 0;
            Quadric::least_along(start, end, edge, [u8::from(is_held(b, a)), u8::from(!is_held(a, b))].map(f32::from))
        };
        // The length term makes short edges go first in planar regions, which keeps triangles evenly sized.
        error + 1e-6 * (start.weight() + end.weight()) * edge.length_squared()
    }

    /// The planes of some caps, for points that count from `origin`.
    fn planes(&self, caps: CapSet, origin: Vec3A) -> impl Iterator<Item = (DVec3, f64)> {
        let planes = self.rules.caps.of(caps).map(|cap| self.rules.gauge.plane((cap.normal, cap.offset)));
        planes.map(move |(normal, offset)| (normal, offset - normal.dot(origin.as_dvec3())))
    }

    /// Where the star's merged vertex goes: onto these caps, and onto any that it would otherwise pass.
    fn merged_position(&self, quadric: &Quadric, mut caps: CapSet) -> Option<([f32; 3], CapSet)> {
        loop {
            let point = match caps {
                0 => self.star.best_point(quadric),
                _ if caps.count_ones() > 3 || self.rules.caps.are_opposed(caps) => return None,
                _ => self.star.best_point_on(quadric, self.planes(caps, self.star.midpoint)),
            };
            let position =
                self.rules.gauge.to_position.transform_point3(self.star.midpoint.as_dvec3() + point.as_dvec3());
            let position = if caps == 0 { position } else { self.rules.caps.project(caps, position) }.as_vec3();
            match self.rules.caps.passed_by(position.into()) & !caps {
                0 => return position.is_finite().then_some((position.into(), caps)),
                passed => caps |= passed,
            }
        }
    }

    fn try_collapse(&mut self, half_edge: u32) -> Result<(), Refusal> {
        if !self.star.gather(&self.half_edges, &self.points, half_edge) {
            return Err(Refusal::Shape);
        }
        let [a, b] = [half_edge, next(half_edge)].map(|each| self.half_edges.start(each) as usize);
        let quadric = Quadric::of_edge(&self.quadrics[a], &self.quadrics[b], self.star.edge);
        let (position, caps) = self.merged_position(&quadric, self.caps[a] | self.caps[b]).ok_or(Refusal::Shape)?;
        let point = self.rules.gauge.point(position);
        if !self.star.accepts(point - self.star.midpoint) || !self.blocking.is_in_core(position, self.index) {
            return Err(Refusal::Shape);
        }
        if let Some((samples, tolerance)) = &mut self.limit
            && !(samples.assign(&self.star, point, half_edge, (&self.half_edges, &self.points, &self.states))
                && tolerance.is_near(point, self.objects[a], SHARE))
        {
            return Err(Refusal::Distance);
        }

        if let Some((samples, _)) = &mut self.limit {
            samples.commit(&self.star, [half_edge, self.half_edges.twin(half_edge)]);
        }
        let earlier = [self.latest[a], self.latest[b]];
        self.history.push(Collapse { half_edge, position: self.positions[a], caps: self.caps[a], earlier });
        self.half_edges.collapse(half_edge, self.star.outgoing());
        (self.positions[a], self.points[a], self.caps[a]) = (position, point, caps);
        self.quadrics[a] = quadric.about(point - self.star.midpoint);
        self.half_edges.is_free[b] = false;
        for vertex in [a, b] {
            (self.latest[vertex], self.states[vertex].has_moved) = (self.history.len() as u32, true);
            self.mark_changed(vertex);
        }
        self.star.link().iter().for_each(|&vertex| self.latest_nearby[vertex as usize] = self.history.len() as u32);
        Ok(())
    }

    fn mark_changed(&mut self, vertex: usize) {
        self.is_unchecked[vertex] = true;
        if !std::mem::replace(&mut self.is_stale[vertex], true) {
            self.stale.push(vertex as u32);
        }
    }

    /// With `is_exhausted`, every edge between free vertices has been tried.
    pub fn finish(self, is_exhausted: bool) -> Outcome {
        let Self { half_edges, vertex_ids, latest, .. } = self;
        let vertices = (0..vertex_ids.len()).filter(|&vertex| half_edges.is_free[vertex] || latest[vertex] > 0);
        let vertices = Vec::from_iter(vertices.map(|vertex| {
            let state = VertexState { is_settled: is_exhausted && half_edges.is_free[vertex], ..self.states[vertex] };
            (vertex_ids[vertex], self.positions[vertex], state)
        }));
        let mut outcome = Outcome { vertices, triangles: vec![], removed: vec![] };
        let mut samples = self.limit.into_iter().flat_map(|(samples, _)| samples.of_triangle);
        for ((&id, triangle), &is_removed) in
            self.triangle_ids.iter().zip(half_edges.triangles()).zip(&half_edges.is_removed)
        {
            let samples = samples.next().unwrap_or_default();
            if is_removed {
                outcome.removed.push(id);
            } else if !samples.is_empty() || triangle.iter().any(|&vertex| latest[vertex as usize] > 0) {
                outcome.triangles.push((id, triangle.map(|vertex| vertex_ids[vertex as usize]), samples));
            }
        }
        outcome
    }
}
