//! Collapses the edges in one block's core.

mod collapse;
mod undo;

use foldhash::{HashMap, HashSet};
use glam::Vec3A;
use itertools::Itertools;

use self::collapse::{Collapse, Refusal};
use super::fans::{Face, Fans, REMOVED};
use super::link::Slivers;
use super::quadric::Quadric;
use super::samples::Samples;
use super::star::Star;
use super::tolerance::Tolerance;
use super::working::{Objects, Rules, SampleList, VertexState, Working};
use crate::refine::caps::CapSet;
use isomarch_core::spatial::blocking::{BlockIndex, Blocking};

/// A round of up to so many edges takes them in the order of their costs.
const FEW: usize = 256;
/// A ratio of costs that stands for about ten times the distance.
const FAR_CHEAPER: f32 = 0.01;

/// What a block takes from the whole mesh.
pub struct Share {
    pub index: BlockIndex,
    pub triangles: Vec<u32>,
    /// With a tolerance: the samples of each of those triangles, and the original triangles that the block sees.
    pub samples: Vec<SampleList>,
    pub originals: Vec<u32>,
}

/// What a block gives back. Indices and labels are those of the whole mesh.
pub struct Outcome {
    pub vertices: Vec<(u32, [f32; 3], VertexState)>,
    /// Each triangle that remains, with its samples, and its face if that has changed. The block may have turned the
    /// others over, which must not reach a neighbour: a part of a split job has not run all those.
    pub triangles: Vec<(u32, Option<Face>, SampleList)>,
    pub removed: Vec<u32>,
}

/// An edge that may be collapsed.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// The bits of the cost, which sort as the cost does, and then bits that break ties.
    pub key: u64,
    pub ends: [u32; 2],
    pub object: u32,
}

/// The key of a cost that is so many times as high.
pub fn scaled_key(key: u64, factor: f32) -> u64 {
    u64::from((f32::from_bits((key >> 32) as u32) * factor).abs().to_bits()) << 32 | u64::from(u32::MAX)
}

/// So many triangles of an object, as the job counts them.
pub type Removal = (u32, u32);

/// Where the error of a collapse is taken, to rank it.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranking {
    /// At the best point of the edge. That is quick, and good enough while triangles are small beside the features.
    Quick,
    /// At the best point of all.
    Exact,
}

pub struct Block<'a> {
    rules: &'a Rules,
    blocking: &'a Blocking,
    ranking: Ranking,
    index: BlockIndex,
    /// The indices in the whole mesh of the vertices, the triangles and the labels.
    vertex_ids: Vec<u32>,
    triangle_ids: Vec<u32>,
    label_ids: Vec<u32>,
    fans: Fans,

    // These have an entry for each vertex.
    positions: Vec<[f32; 3]>,
    points: Vec<Vec3A>,
    quadrics: Vec<Quadric>,
    caps: Vec<CapSet>,
    objects: Vec<u32>,
    states: Vec<VertexState>,
    is_free: Vec<bool>,
    /// Its triangles have had different sides.
    is_junction: Vec<bool>,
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
    /// The positions, the triangles and their sides before the first collapse.
    initial: Objects,
    /// Whether each vertex was free then.
    was_free: Vec<bool>,
    /// The pairs of labels that had a triangle between them.
    neighbours: HashSet<[u32; 2]>,
    /// For each label, six times the volume that it has gained.
    gains: Vec<f32>,
    star: Star,
    limit: Option<(Samples, Tolerance)>,
}

/// Numbers labels as they first appear, so that nothing depends on their numbers in the whole mesh.
#[derive(Default)]
struct Numbering {
    ids: Vec<u32>,
    numbers: HashMap<u32, u32>,
    /// Each pair that has been met, with its new numbers.
    pairs: HashMap<[u32; 2], [u32; 2]>,
}

impl Numbering {
    fn apply(&mut self, sides: &mut [[u32; 2]]) {
        let mut number = |id: u32| {
            *self.numbers.entry(id).or_insert_with(|| {
                self.ids.push(id);
                self.ids.len() as u32 - 1
            })
        };
        number(0);
        for run in sides.chunk_by_mut(|a, b| a == b) {
            let pair = run[0];
            run.fill(*self.pairs.entry(pair).or_insert_with(|| pair.map(&mut number)));
        }
    }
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
        let (mut mesh, vertex_ids) = working.mesh.extract(&triangle_ids);
        let (points, count) = (rules.gauge.points(&mesh.positions), vertex_ids.len());
        let mut states = Vec::from_iter(vertex_ids.iter().map(|&vertex| working.states[vertex as usize]));
        let mut numbering = Numbering::default();
        numbering.apply(&mut mesh.sides);
        // All the triangles between two labels are to face the same way.
        for (triangle, sides) in mesh.triangles.iter_mut().zip(&mut mesh.sides) {
            if (1..sides[0]).contains(&sides[1]) {
                triangle.swap(1, 2);
                sides.swap(0, 1);
            }
        }
        let neighbours = numbering.pairs.values().map(|&[a, b]| [a.min(b), a.max(b)]).collect();

        let is_in_core = Vec::from_iter(mesh.positions.iter().map(|&position| blocking.is_in_core(position, index)));
        let (mut is_free, mut is_junction) = (is_in_core.clone(), vec![false; count]);
        let (mut quadrics, mut sides_at) = (vec![Quadric::default(); count], vec![REMOVED; count]);
        let mut normals = vec![Vec3A::ZERO; count];
        for (triangle, &sides) in mesh.triangles.iter().zip(&mesh.sides) {
            let vertices @ [first, second, third] = triangle.map(|vertex| vertex as usize);
            let [a, b, c] = vertices.map(|vertex| points[vertex]);
            let normal = (b - a).cross(c - a);
            let quadric = Quadric::of_triangle(normal);
            let is_proper = (first != second) & (second != third) & (third != first);
            let is_within = is_in_core[first] & is_in_core[second] & is_in_core[third];
            for vertex in vertices {
                quadrics[vertex] += quadric;
                normals[vertex] += normal;
                is_free[vertex] &= is_within & is_proper;
                let earlier = std::mem::replace(&mut sides_at[vertex], sides);
                is_junction[vertex] |= (earlier != sides) & (earlier != REMOVED);
            }
        }
        // Where labels meet, the normals do not all face one way.
        for vertex in (0..count).filter(|&vertex| is_free[vertex] && !is_junction[vertex]) {
            quadrics[vertex].guard_tip(normals[vertex]);
        }
        let limit = rules.tolerance.map(|distance| {
            // Within a flat face, the farthest point from a triangle is on the face's rim.
            let flat = states
                .iter_mut()
                .zip(&quadrics)
                .zip(&is_free)
                .filter(|((_, quadric), is_free)| **is_free && quadric.bend() < 1e-6);
            flat.for_each(|((state, _), _)| state.is_sampled = true);
            let mut near = original.extract(&originals).0;
            numbering.apply(&mut near.sides);
            let walls = rules.gauge.walls(blocking, index);
            let tolerance =
                Tolerance::new(distance, near.nearby(&rules.gauge), walls, &points, (&mesh.triangles, &mesh.sides));
            (Samples::new(samples, triangle_ids.len(), distance), tolerance)
        });

        let faces = mesh.triangles.iter().zip(&mesh.sides).map(|(&vertices, &sides)| Face { vertices, sides });
        let mut block = Self {
            rules,
            blocking,
            ranking,
            index,
            vertex_ids,
            triangle_ids,
            gains: vec![0.0; numbering.ids.len()],
            label_ids: numbering.ids,
            fans: Fans::new(faces.collect(), count),
            caps: mesh.positions.iter().map(|&position| rules.caps.at(position)).collect(),
            positions: mesh.positions.clone(),
            points,
            quadrics,
            objects: std::mem::take(&mut mesh.objects),
            initial: mesh,
            was_free: is_free.clone(),
            is_free,
            is_junction,
            neighbours,
            latest: vec![0; count],
            latest_nearby: vec![0; count],
            refused: vec![],
            is_unchecked: vec![false; count],
            is_stale: states.iter().map(|state| !state.is_settled).collect(),
            stale: (0..count as u32).filter(|&vertex| !states[vertex as usize].is_settled).collect(),
            states,
            candidates: Vec::with_capacity(3 * count),
            history: Vec::with_capacity(count),
            star: Star::new(count),
            limit,
        };
        block.update_candidates();
        block
    }

    /// The object of each vertex that may move.
    pub fn free_vertices(&self) -> impl Iterator<Item = u32> {
        self.objects.iter().zip(&self.is_free).filter(|(_, is_free)| **is_free).map(|(&object, _)| object)
    }

    /// Tries each candidate whose key is at most its object's threshold, unless an end has just moved, until `most`
    /// triangles have gone. Returns what each collapse has removed.
    pub fn collapse_cheapest(&mut self, threshold: impl Fn(u32) -> u64, most: usize) -> Vec<Removal> {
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
        let (mut collapsed, mut total) = (Vec::new(), 0);
        let is_small = self.limit.is_none() && candidates.len() + self.refused.len() <= FEW;
        for &index in &cheapest[..count] {
            let Candidate { ends: ends @ [a, b], object, key } = candidates[index as usize];
            if !(self.is_stale[a as usize] | self.is_stale[b as usize]) && total < most {
                if let Some(removal) = is_small.then(|| self.collapse_far_cheaper(key, object)).flatten() {
                    (total, _) = (total + removal.1 as usize, collapsed.push(removal));
                    continue;
                }
                match self.try_collapse(ends, Slivers::Refused) {
                    Ok(removed) => (total, _) = (total + removed as usize, collapsed.push((object, removed))),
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

    /// Among the last few edges, a sliver is the lesser harm beside a collapse that would wreck the shape, as by taking a
    /// corner off a box. So the edges that were refused, and cost far less than this key, are tried again.
    fn collapse_far_cheaper(&mut self, key: u64, object: u32) -> Option<Removal> {
        let is_due = |each: &Candidate| {
            each.object == object
                && each.key < scaled_key(key, FAR_CHEAPER)
                && !each.ends.iter().any(|&end| self.is_stale[end as usize])
        };
        let due = self.refused.iter().map(|&(candidate, _)| candidate).filter(is_due).sorted_by_key(|each| each.key);
        due.into_iter().find_map(|each| Some((object, self.try_collapse(each.ends, Slivers::Tolerated).ok()?)))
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
        for start in self.stale.iter().copied().filter(|&vertex| self.is_free[vertex as usize]) {
            let (object, first) = (self.objects[start as usize], candidates.len());
            let is_due = |end: u32| self.is_free[end as usize] & ((start < end) | !self.is_stale[end as usize]);
            if self.is_junction[start as usize] {
                for end in self.fans.around(start).flat_map(|corner| corner.across) {
                    if is_due(end) && !candidates[first..].iter().any(|known| known.ends[1] == end) {
                        candidates.push(Candidate { key: 0, ends: [start, end], object });
                    }
                }
                continue;
            }
            for corner in self.fans.listed(start) {
                let count = candidates.len() + usize::from(is_due(corner.across[0]) & (corner.sides != REMOVED));
                candidates.push(Candidate { key: 0, ends: [start, corner.across[0]], object });
                candidates.truncate(count);
            }
        }
        let salt =
            self.index.iter().fold(0u32, |salt, &index| salt.wrapping_mul(0x0100_0193).wrapping_add(index as u32));
        for Candidate { key, ends, .. } in &mut candidates[kept..] {
            let tie_break = (ends[0].wrapping_mul(0x85eb_ca6b) ^ ends[1] ^ salt << 16).wrapping_mul(0x9e37_79b1);
            *key = u64::from(self.cost(*ends).to_bits() & !(1 << 31)) << 32 | u64::from(tie_break);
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

    fn mark_changed(&mut self, vertex: usize) {
        self.is_unchecked[vertex] = true;
        if !std::mem::replace(&mut self.is_stale[vertex], true) {
            self.stale.push(vertex as u32);
        }
    }

    /// With `is_exhausted`, every edge between free vertices has been tried.
    pub fn finish(self, is_exhausted: bool) -> Outcome {
        let Self { fans, is_free, vertex_ids, label_ids, latest, .. } = self;
        let vertices = (0..vertex_ids.len()).filter(|&vertex| is_free[vertex] || latest[vertex] > 0);
        let vertices = Vec::from_iter(vertices.map(|vertex| {
            let state = VertexState { is_settled: is_exhausted && is_free[vertex], ..self.states[vertex] };
            (vertex_ids[vertex], self.positions[vertex], state)
        }));
        let mut outcome = Outcome { vertices, triangles: vec![], removed: vec![] };
        for (index, (&id, Face { vertices, sides })) in self.triangle_ids.iter().zip(fans.faces).enumerate() {
            if sides == REMOVED {
                outcome.removed.push(id);
                continue;
            }
            let samples = self
                .limit
                .as_ref()
                .map(|(samples, _)| SampleList::from(samples.of_triangle(index)))
                .unwrap_or_default();
            let face = vertices.iter().any(|&vertex| latest[vertex as usize] > 0).then(|| Face {
                vertices: vertices.map(|vertex| vertex_ids[vertex as usize]),
                sides: sides.map(|side| label_ids[side as usize]),
            });
            if !samples.is_empty() || face.is_some() {
                outcome.triangles.push((id, face, samples));
            }
        }
        outcome
    }
}
