//! Simplifies a partition by collapsing edges, so that each label stays a solid of about the same volume.
//!
//! Each pass makes cheap collapses that have no triangle in common, and then takes back those whose triangles cross.

mod collapse;
mod stars;

use std::ops::Range;

use rstar::RTree;

use self::collapse::Collapse;
use self::stars::Stars;
use crate::refine::{Submesh, intersections};
use isomarch_core::error::Result;
use isomarch_core::geometry::{triangle, widen};
use isomarch_core::mesh::{Partition, Shells, Surface, compact, retain_marked};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;
use isomarch_core::spatial::Bvh;

/// The fraction of its volume that a label may gain or lose. A tiny one may change by more.
const VOLUME_BUDGET: f64 = 0.01;
const TINY_VOLUME_BUDGET: f64 = 0.1;
/// A pass tries the edges of this share of the vertices, and of more once that yields little.
const SHARE: f64 = 0.4;
/// A large mesh is worked on in so many ranges of its vertices at once.
const RANGES: usize = 8;
const RANGE_VERTICES: usize = 1 << 15;

#[derive(Clone, Copy)]
pub struct Limits {
    /// No more collapses are made once there are so few.
    pub triangles: usize,
    /// How far the surface may move.
    pub max_error: f64,
}

/// A partition, with what simplifying keeps track of.
struct Working<'a> {
    mesh: &'a mut Partition,
    limits: Limits,
    vertices: Vec<VertexState>,
    /// For each triangle, the sum of the moves that have led to it.
    errors: Vec<f32>,
    /// For each region, the volume that it has gained, and how far that may go either way.
    gains: Vec<f64>,
    budgets: Vec<f64>,
    /// One vertex of each connected part stays where it is. It shows if another part sweeps over its own.
    anchors: RTree<[f64; 3]>,
}

#[derive(Clone, Copy, Default)]
struct VertexState {
    /// A bit for each side of the grid that it lies in.
    borders: u8,
    is_anchor: bool,
    /// How often its collapse has been taken back.
    failures: u8,
}

/// `borders` has, for each vertex, a bit for each flat side that it must stay in; it may be empty. Each region is given its
/// deviation.
pub fn simplify(mesh: &mut Partition, borders: &[u8], limits: Limits, progress: Progress) -> Result<()> {
    let start = mesh.triangles.len();
    let labels = Vec::from_iter(1..mesh.regions.len() as u32);
    let originals = Vec::from_iter(mesh.surfaces(&labels).iter().map(|surface| surface.rounded_vertices()));
    let mut working = Working::new(mesh, borders, limits);
    let mut share = SHARE;
    for pass in 0.. {
        let before = working.mesh.triangles.len();
        if before <= limits.triangles {
            break;
        }
        progress((start - before) as f64 / (start - limits.triangles) as f64)?;
        working.pass(pass, share);
        let removed = before - working.mesh.triangles.len();
        match share {
            1.0.. if removed <= before / 1000 => break,
            _ if removed <= before / 40 => share = (share + 0.2).min(1.0),
            _ => share = (share - 0.05).max(SHARE),
        }
    }
    let deviations =
        parallel::map(mesh.surfaces(&labels).iter().zip(&originals), |(surface, points)| furthest(points, surface));
    mesh.regions[1..].iter_mut().zip(deviations).for_each(|(region, deviation)| region.deviation = Some(deviation));
    progress(1.0)
}

/// The greatest distance from some points to a surface.
fn furthest(points: &[[f32; 3]], surface: &Surface) -> f64 {
    let (bvh, mut guess, mut most) = (Bvh::new(surface), 0, 0.0);
    for point in points.iter().copied().map(widen) {
        if triangle::squared_distance(bvh.corners(guess), point) > most * most {
            let nearest = bvh.nearest(point, guess);
            (guess, most) = (nearest.triangle, nearest.distance.max(most));
        }
    }
    most
}

impl<'a> Working<'a> {
    fn new(mesh: &'a mut Partition, borders: &[u8], limits: Limits) -> Self {
        let (shell_of, shells) = Shells::label_vertices(mesh.vertices.len(), &mesh.triangles);
        let (mut is_anchored, mut anchors) = (vec![shells == 1; shells], vec![]);
        let state = |(vertex, &shell): (usize, &u32)| {
            let is_anchor = !std::mem::replace(&mut is_anchored[shell as usize], true);
            anchors.extend(is_anchor.then(|| widen(mesh.vertices[vertex]).to_array()));
            VertexState { borders: borders.get(vertex).copied().unwrap_or(0), is_anchor, failures: 0 }
        };
        let vertices = shell_of.iter().enumerate().map(state).collect();

        let (mut volumes, mut area) = (vec![0.0; mesh.regions.len()], 0.0);
        let apex = mesh.vertices.first().copied().map(widen).unwrap_or_default();
        for (triangle, &[behind, ahead]) in mesh.triangles.iter().zip(&mesh.sides) {
            let corners = triangle.map(|vertex| widen(mesh.vertices[vertex as usize]));
            let normal = triangle::normal(corners);
            area += normal.length() / 2.0;
            volumes[behind as usize] += normal.dot(corners[0] - apex) / 6.0;
            volumes[ahead as usize] -= normal.dot(corners[0] - apex) / 6.0;
        }
        let voxel = (2.0 * area / mesh.triangles.len() as f64).powf(1.5);
        let budget = |volume: &f64| VOLUME_BUDGET * volume + (TINY_VOLUME_BUDGET * volume).min(voxel);
        let budgets = [f64::INFINITY].into_iter().chain(volumes[1..].iter().map(budget)).collect();
        let (errors, gains) = (vec![0.0; mesh.triangles.len()], vec![0.0; volumes.len()]);
        Self { mesh, limits, vertices, errors, gains, budgets, anchors: RTree::bulk_load(anchors) }
    }

    fn pass(&mut self, pass: usize, share: f64) {
        let (stars, count) = (Stars::new(self), self.vertices.len());
        let limit = stars.cost_of_share(share);
        // The ranges shift from pass to pass, since no collapse spans two.
        let size = if share < 1.0 { count.div_ceil(RANGES).max(RANGE_VERTICES) } else { count };
        let shift = if size < count { pass % 3 * size / 3 } else { 0 };
        let ranges =
            (0..count + shift).step_by(size).map(|start| start.saturating_sub(shift)..count.min(start + size - shift));
        let mut collapses =
            Vec::from_iter(parallel::map(ranges, |range| choose(&stars, range, limit)).into_iter().flatten());
        collapses.sort_by(|a, b| a.cost.total_cmp(&b.cost));

        let (mut excess, mut gains) = (self.mesh.triangles.len() - self.limits.triangles, self.gains.clone());
        collapses.retain(|collapse| {
            let is_made = excess > 0 && self.allows(&gains, collapse);
            if is_made {
                excess = excess.saturating_sub(collapse.removed);
                collapse.gains.iter().for_each(|&(region, gain)| gains[region as usize] += gain);
            }
            is_made
        });
        self.apply(&collapses);
    }

    /// Whether a collapse keeps each region within its budget, or at least no further from it.
    fn allows(&self, gains: &[f64], collapse: &Collapse) -> bool {
        collapse.gains.iter().all(|&(region, gain)| {
            let (before, budget) = (gains[region as usize], self.budgets[region as usize]);
            (before + gain).abs() <= budget.max(before.abs() + 1e-6 * budget)
        })
    }

    /// Makes the collapses, less those that make triangles cross.
    fn apply(&mut self, collapses: &[Collapse]) {
        let (mesh, count) = (&mut *self.mesh, self.vertices.len());
        let mut positions = mesh.vertices.clone();
        let (mut merged_into, mut collapse_at) = (Vec::from_iter(0..count as u32), vec![None::<&Collapse>; count]);
        for collapse in collapses {
            (merged_into[collapse.from], collapse_at[collapse.to]) = (collapse.to as u32, Some(collapse));
            positions[collapse.to] = collapse.position;
        }
        let mut is_changed = Vec::from_iter(collapse_at.iter().map(Option::is_some));
        let is_proper = |&[a, b, c]: &[u32; 3]| a != b && b != c && c != a;
        loop {
            let merged =
                |index: usize| Some(mesh.triangles[index].map(|vertex| merged_into[vertex as usize])).filter(is_proper);
            let pairs =
                intersections_in_parallel(&positions, &parallel::filter_map(mesh.triangles.len(), merged), &is_changed);
            is_changed.fill(false);
            for collapse in pairs.iter().filter_map(|&vertex| collapse_at[vertex as usize].take()) {
                (merged_into[collapse.from], positions[collapse.to]) =
                    (collapse.from as u32, mesh.vertices[collapse.to]);
                (is_changed[collapse.from], is_changed[collapse.to]) = (true, true);
                self.vertices[collapse.from].failures += 1;
            }
            if !is_changed.contains(&true) {
                break;
            }
        }

        collapse_at
            .iter()
            .flatten()
            .flat_map(|collapse| &collapse.gains)
            .for_each(|&(region, gain)| self.gains[region as usize] += gain);
        let is_left = Vec::from_iter((0..).zip(&merged_into).map(|(vertex, &into)| vertex == into));
        let new_index = compact(&is_left, &mut positions, &mut Vec::<()>::new());
        for (triangle, error) in mesh.triangles.iter_mut().zip(&mut self.errors) {
            for vertex in triangle {
                let into = merged_into[*vertex as usize] as usize;
                *error = collapse_at[into].map_or(*error, |collapse| collapse.error);
                *vertex = new_index[into];
            }
        }
        let is_kept = Vec::from_iter(mesh.triangles.iter().map(is_proper));
        retain_marked(&mut mesh.triangles, &is_kept);
        retain_marked(&mut mesh.sides, &is_kept);
        retain_marked(&mut self.errors, &is_kept);
        retain_marked(&mut self.vertices, &is_left);
        mesh.vertices = positions;
    }
}

/// Collapses among a range of vertices, of which none has an end in the triangles of another.
fn choose(stars: &Stars, range: Range<usize>, limit: f64) -> Vec<Collapse> {
    let (mut is_taken, mut collapses) = (vec![false; range.len()], vec![]);
    let (mut edges, mut scratch) = (vec![], Default::default());
    for from in range.clone() {
        if is_taken[from - range.start] || stars.least_cost(from) > limit {
            continue;
        }
        edges.clear();
        edges.extend(
            stars
                .edges_from(from)
                .filter(|edge| edge.cost <= limit && range.contains(&edge.to) && !is_taken[edge.to - range.start]),
        );
        edges.sort_unstable_by(|a, b| a.cost.total_cmp(&b.cost).then(a.to.cmp(&b.to)));
        edges.dedup_by_key(|edge| edge.to);
        let around = |to: usize| stars.neighbours(from).chain(stars.neighbours(to));
        // After each failure, the next edge is tried.
        let untried = edges.iter().skip(stars.working.vertices[from].failures.into());
        let mut within = untried.filter(|edge| around(edge.to).all(|vertex| range.contains(&vertex)));
        if let Some(collapse) = within.find_map(|edge| Collapse::of(stars, edge, &mut scratch)) {
            around(collapse.to).for_each(|vertex| is_taken[vertex - range.start] = true);
            collapses.push(collapse);
        }
    }
    collapses
}

/// The vertices of the triangles that cross. The mesh is tested in slices, across the axis along which it is longest.
fn intersections_in_parallel(positions: &[[f32; 3]], triangles: &[[u32; 3]], is_changed: &[bool]) -> Vec<u32> {
    let bounds = isomarch_core::geometry::Bounds::of(positions.iter().copied().map(widen));
    let (axis, slices) =
        ((bounds.max - bounds.min).max_position(), (triangles.len() / RANGE_VERTICES).clamp(1, RANGES));
    let scale = slices as f64 / (bounds.max - bounds.min)[axis];
    let slice_of = Vec::from_iter(
        positions.iter().map(|at| (((f64::from(at[axis]) - bounds.min[axis]) * scale) as usize).min(slices - 1) as u8),
    );
    let in_slice = |slice: u8| {
        let meets = |triangle: &&[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| slice_of[vertex as usize]);
            (a.min(b).min(c)..=a.max(b).max(c)).contains(&slice)
        };
        let part = Submesh::new(
            triangles,
            &Vec::from_iter((0..).zip(triangles).filter(|(_, each)| meets(each)).map(|(index, _)| index)),
        );
        let pairs = intersections(&part.gather(positions), &part.triangles, &part.gather(is_changed), &|_, _| false);
        Vec::from_iter(pairs.as_flattened().as_flattened().iter().map(|&vertex| part.vertices[vertex as usize]))
    };
    parallel::map(0..slices as u8, in_slice).concat()
}
