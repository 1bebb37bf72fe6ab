//! Taubin smoothing of any mesh, which keeps the volume of each shell.
//!
//! Each of Taubin's passes (1995) takes a shrinking Laplacian step and then a slightly larger inflating one, which
//! removes ripples and preserves large shapes. Together, the passes are a polynomial in the Laplacian. A Chebyshev
//! series comes within 0.1% of it in a quarter of the steps. Any volume that is still lost is restored by moving the
//! vertices along their normals.

use glam::{DVec3, Vec3A};
use itertools::izip;

use super::caps::Caps;
use super::chebyshev;
use super::neighbours::{BLOCK, Neighbours};
use isomarch_core::error::Result;
use isomarch_core::geometry::Bounds;
use isomarch_core::mesh::{TriangleMesh, is_crease};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

/// Taubin's λ.
const SHRINK: f64 = 0.5;
/// Taubin's −μ. It amplifies some wavelengths a little, so only the first stage has it.
const INFLATE: f64 = 0.53;
/// The passes in one stage, after which the volume is restored.
const STAGE: usize = 30;
/// The part of the way back to the first stage's result that each later one goes. That makes the stages converge.
const PULL: f32 = 0.05;
const MAX_TERMS: usize = 15;
/// A shell that a stage leaves with less than this part of its area is too small to be smoothed.
const MIN_AREA_KEPT: f64 = 0.1;

/// What smoothing leaves as it is.
#[derive(Clone, Copy)]
pub struct Kept<'a> {
    pub caps: &'a Caps,
    /// The edges at which triangles differ by more than so many degrees.
    pub crease_angle: Option<f64>,
    /// As in a mesh from CAD, where those are the shape.
    pub long_edges: bool,
}

pub fn smooth(
    surface: &mut TriangleMesh,
    kept @ Kept { caps, .. }: Kept,
    passes: usize,
    progress: Progress,
) -> Result<()> {
    let neighbours = Neighbours::of(surface);
    let smoother = Smoother::new(surface, &neighbours, kept);
    let count = smoother.start.len();
    let (mut moves, mut scratch) = (Vec::<Vec3A>::new(), <[Vec<Vec3A>; 3]>::default());
    parallel::for_each(scratch.iter_mut().chain([&mut moves]), |buffer| parallel::resize(buffer, count));
    let mut first_moves = Vec::new();
    let mut is_active = vec![true; neighbours.shell_count];
    let targets = smoother.measure(&moves, &is_active, &mut scratch);
    for done in (0..passes).step_by(STAGE) {
        let series = series(STAGE.min(passes - done), if done == 0 { INFLATE } else { SHRINK });
        if done == STAGE {
            first_moves.clone_from(&moves);
        }
        moves.iter_mut().zip(&first_moves).for_each(|(own, &first)| *own = own.lerp(first, PULL));
        let stage_progress = |part: f64| progress(((done as f64 + part * STAGE as f64) / passes as f64).min(1.0));
        smoother.filter(&series, &mut moves, &mut scratch, &stage_progress)?;
        smoother.restore_volumes(&mut moves, &targets, &mut is_active, &mut scratch);
    }

    parallel::for_each(
        izip!(&neighbours.blocks, surface.vertices.chunks_mut(BLOCK), (0..).step_by(BLOCK)),
        |(block, vertices, first)| {
            for slot in
                block.runs().filter(|run| is_active[run.shell]).flat_map(|run| run.slots).map(|local| first + local)
            {
                let vertex = &mut vertices[neighbours.vertices[slot] as usize % BLOCK];
                let step = moves[slot].as_dvec3() * smoother.unit;
                let moved = DVec3::from(*vertex) + step;
                // A vertex that would pass a cap keeps its distance from it.
                let passed = caps.of(caps.passed_by(moved.as_vec3().into()));
                *vertex = passed.fold(moved, |moved, cap| moved - cap.normal * cap.normal.dot(step)).into();
            }
        },
    );
    progress(1.0)
}

fn series(passes: usize, inflate: f64) -> Vec<f32> {
    let response = |laplacian: f64| ((1.0 + SHRINK * laplacian) * (1.0 - inflate * laplacian)).powi(passes as i32);
    chebyshev::series(MAX_TERMS.min(2 * passes), response)
}

/// For a vertex on a crease, its two neighbours along it. At a corner or at the end of a crease, itself twice.
fn along_crease(slot: usize, one_ring: &[u32], position: impl Fn(usize) -> DVec3, cosine: f64) -> Option<[usize; 2]> {
    let (own, count) = (position(slot), one_ring.len());
    let spoke = |index: usize| position(one_ring[index % count] as usize) - own;
    let is_sharp = |&index: &usize| {
        is_crease(spoke(index + count - 1).cross(spoke(index)), spoke(index).cross(spoke(index + 1)), cosine)
    };
    let mut creases = (0..count).filter(is_sharp);
    match (creases.next()?, creases.next(), creases.next()) {
        (a, Some(b), None) if !is_crease(-spoke(a), spoke(b), cosine) => {
            Some([a, b].map(|index| one_ring[index] as usize))
        }
        _ => Some([slot; 2]),
    }
}

/// For each shell of a mesh file, the length past which an edge is part of the shape, as in CAD, and not of its ripples.
fn longest_smoothed_edges(surface: &TriangleMesh, neighbours: &Neighbours) -> Vec<f64> {
    let mut bounds = vec![Bounds::default(); neighbours.shell_count];
    neighbours.for_each_slot(|slot, shell, _| {
        bounds[shell] = bounds[shell].union(Bounds::of([surface.vertex(neighbours.vertices[slot])]));
    });
    let usual = TriangleMesh::median_edge([surface]);
    bounds.into_iter().map(|bounds| (bounds.diagonal() / 6.0).min(6.0 * usual)).collect()
}

#[derive(Clone, Copy, Default)]
struct ShellSize {
    volume: f64,
    /// The area that belongs to free vertices: the volume gained when they all move a unit along their normals.
    free_area: f64,
}

/// Per-vertex arrays are indexed by slot, the order into which `Neighbours` sorts the vertices.
struct Smoother<'a> {
    neighbours: &'a Neighbours,
    /// Where each vertex starts, from the middle of the surface and in units of `unit`.
    start: Vec<Vec3A>,
    unit: f64,
    /// It is on no cap, crease, boundary or defect, and so may move along its normal.
    is_free: Vec<bool>,
    /// The slots that do not follow their one-ring, each with the two that it follows instead: its neighbours along
    /// a crease or the rim of a cap, or else itself.
    held: Vec<(usize, [usize; 2])>,
    /// A point on each shell, about which its volume is summed.
    anchors: Vec<Vec3A>,
}

impl<'a> Smoother<'a> {
    fn new(surface: &TriangleMesh, neighbours: &'a Neighbours, Kept { caps, crease_angle, long_edges }: Kept) -> Self {
        let bounds = surface.bounds();
        let (middle, unit) = (bounds.middle(), (bounds.diagonal() / 1024.0).max(f64::MIN_POSITIVE));
        let count = surface.vertices.len();
        let position = |slot: usize| surface.vertex(neighbours.vertices[slot]);
        let start = parallel::from_fn(count, |slot| ((position(slot) - middle) / unit).as_vec3a());
        let on_caps = parallel::from_fn(count, |slot| caps.at(position(slot).as_vec3().into()));
        let mut is_free = parallel::from_fn(count, |slot| neighbours.is_closed[slot] && on_caps[slot] == 0);
        let mut anchors = vec![Vec3A::ZERO; neighbours.shell_count];
        let mut held = Vec::new();
        let crease_cosine = crease_angle.map(|degrees| degrees.to_radians().cos());
        let longest_edges = if long_edges { longest_smoothed_edges(surface, neighbours) } else { vec![] };
        neighbours.for_each_slot(|slot, shell, one_ring| {
            anchors[shell] = start[slot];
            let is_long = |&next: &u32| position(slot).distance(position(next as usize)) > longest_edges[shell];
            if !longest_edges.is_empty() && one_ring.iter().any(is_long) {
                is_free[slot] = false;
                return held.push((slot, [slot; 2]));
            }
            let along_crease = crease_cosine
                .filter(|_| neighbours.is_closed[slot])
                .and_then(|cosine| along_crease(slot, one_ring, position, cosine));
            if is_free[slot] {
                is_free[slot] = along_crease.is_none();
                return held.extend(along_crease.map(|followed| (slot, followed)));
            }
            let is_on_cap = |index: usize| on_caps[one_ring[index % one_ring.len()] as usize] & on_caps[slot] != 0;
            let is_along_rim =
                |&index: &usize| is_on_cap(index) && is_on_cap(index + 1) != is_on_cap(index + one_ring.len() - 1);
            let may_slide = neighbours.is_closed[slot] && on_caps[slot].is_power_of_two();
            let along_rim = match Vec::from_iter((0..one_ring.len()).filter(is_along_rim))[..] {
                [a, b] if may_slide => Some([a, b].map(|index| one_ring[index] as usize)),
                [] if may_slide && (0..one_ring.len()).all(is_on_cap) => None,
                _ => Some([slot; 2]),
            };
            let followed =
                if along_crease.is_none() || along_crease == along_rim { along_rim } else { Some([slot; 2]) };
            held.extend(followed.map(|followed| (slot, followed)));
        });
        Self { neighbours, start, unit, is_free, held, anchors }
    }

    /// Sets each element of `into` from its slot, its old value, and the mean of `from` over its neighbours.
    #[inline(always)]
    fn sweep(&self, from: &[Vec3A], into: &mut [Vec3A], combine: impl Fn(usize, Vec3A, Vec3A) -> Vec3A + Sync) {
        let held = self.held.iter().map(|&(slot, [a, b])| combine(slot, into[slot], from[a].midpoint(from[b])));
        let held = Vec::from_iter(held);
        parallel::for_each(
            izip!(&self.neighbours.blocks, into.chunks_mut(BLOCK), (0..).step_by(BLOCK)),
            |(block, into, first)| {
                for run in block.runs() {
                    run.with_one_rings(
                        #[inline(always)]
                        |one_rings, valence| {
                            let slots = (first + run.slots.start..).zip(&mut into[run.slots.clone()]);
                            for ((slot, value), one_ring) in slots.zip(one_rings) {
                                let sum: Vec3A = one_ring.iter().map(|&next| from[next as usize]).sum();
                                *value = combine(slot, *value, sum * (valence as f32).recip());
                            }
                        },
                    );
                }
            },
        );
        self.held.iter().zip(held).for_each(|(&(slot, _), value)| into[slot] = value);
    }

    /// Adds one stage to the moves.
    fn filter(
        &self,
        series: &[f32],
        moves: &mut [Vec3A],
        scratch: &mut [Vec<Vec3A>; 3],
        progress: Progress,
    ) -> Result<()> {
        let [laplacian, newer, _] = scratch;
        parallel::update(newer, |slot, point| *point = self.start[slot] + moves[slot]);
        self.sweep(newer, laplacian, |slot, _, mean| mean - newer[slot]);
        let sweep = |newer: &[Vec3A], older: &mut [Vec3A], term: chebyshev::Term| {
            self.sweep(newer, older, |slot, older, mean| term.next(slot, older, mean))
        };
        chebyshev::sum(series, scratch, sweep, progress)?;
        parallel::update(moves, |slot, own| *own += scratch[1][slot]);
        Ok(())
    }

    /// Measures the wanted shells, and fills the first scratch array with their free vertices' unit normals.
    fn measure(
        &self,
        moves: &[Vec3A],
        is_wanted: &[bool],
        [normals, points, _]: &mut [Vec<Vec3A>; 3],
    ) -> Vec<ShellSize> {
        parallel::update(points, |slot, point| *point = self.start[slot] + moves[slot]);
        let points = &points[..];
        let sizes = parallel::map(
            izip!(&self.neighbours.blocks, normals.chunks_mut(BLOCK), (0..).step_by(BLOCK)),
            |(block, normals, first)| {
                let runs = block.runs().filter(|run| is_wanted[run.shell]);
                Vec::from_iter(runs.map(|run| {
                    let mut size = ShellSize::default();
                    run.with_one_rings(
                        #[inline(always)]
                        |one_rings, valence| {
                            let slots = (first + run.slots.start..).zip(&mut normals[run.slots.clone()]);
                            for ((slot, normal), one_ring) in slots.zip(one_rings) {
                                let point = points[slot];
                                let mut previous = points[one_ring[valence - 1] as usize] - point;
                                // Six times the gradient of the volume.
                                let mut gradient = Vec3A::ZERO;
                                for edge in one_ring.iter().map(|&next| points[next as usize] - point) {
                                    gradient += std::mem::replace(&mut previous, edge).cross(edge);
                                }
                                size.volume += f64::from((point - self.anchors[run.shell]).dot(gradient));
                                let length = gradient.length();
                                *normal = if self.is_free[slot] { gradient / (length + 1e-30) } else { Vec3A::ZERO };
                                size.free_area += if self.is_free[slot] { f64::from(length) } else { 0.0 };
                            }
                        },
                    );
                    (run.shell, size)
                }))
            },
        );
        let mut sums = vec![ShellSize::default(); self.anchors.len()];
        for (shell, ShellSize { volume, free_area }) in sizes.into_iter().flatten() {
            sums[shell].volume += volume / 18.0;
            sums[shell].free_area += free_area / 6.0;
        }
        sums
    }

    /// Offsets the free vertices along their normals, in Newton steps towards each shell's target volume. A shell
    /// whose volume cannot be restored, as with very few triangles, becomes inactive and is left unsmoothed.
    fn restore_volumes(
        &self,
        moves: &mut [Vec3A],
        targets: &[ShellSize],
        is_active: &mut [bool],
        scratch: &mut [Vec<Vec3A>; 3],
    ) {
        const STEPS: usize = 8;
        let mut is_off = is_active.to_vec();
        for step in 0..=STEPS {
            let sizes = self.measure(moves, &is_off, scratch);
            let mut offsets = vec![0.0; sizes.len()];
            for shell in 0..sizes.len() {
                let (ShellSize { volume, free_area }, target) = (sizes[shell], targets[shell]);
                if !is_off[shell] {
                    continue;
                }
                let (lack, floor) = (target.volume - volume, 1e-6 * target.free_area.powf(1.5));
                let has_collapsed = free_area <= MIN_AREA_KEPT * target.free_area;
                is_active[shell] = !has_collapsed && (step < STEPS || lack.abs() <= 1e-3 * target.volume.abs() + floor);
                let max_offset = 0.1 * free_area.sqrt();
                offsets[shell] =
                    if is_active[shell] { (lack / free_area).min(max_offset).max(-max_offset) as f32 } else { 0.0 };
                // What a step leaves is about the square of what it found.
                is_off[shell] = is_active[shell] && lack.abs() > 3e-4 * target.volume.abs() + floor;
            }
            let blocks = izip!(&self.neighbours.blocks, moves.chunks_mut(BLOCK), scratch[0].chunks(BLOCK));
            parallel::for_each(blocks, |(block, moves, normals)| {
                for run in block.runs().filter(|run| offsets[run.shell] != 0.0) {
                    run.slots.clone().for_each(|local| moves[local] += normals[local] * offsets[run.shell]);
                }
            });
            if !is_off.contains(&true) {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;
    use crate::fixtures::{assert_near, random_point, sphere};
    use isomarch_core::observer::UNOBSERVED;

    #[test]
    fn the_series_has_the_response_of_the_passes() {
        for passes in [1, 2, 7, 30] {
            let series = series(passes, INFLATE);
            for angle in (0..=100).map(|step| PI * f64::from(step) / 100.0) {
                let k = 1.0 - angle.cos();
                let added: f64 =
                    (0..).zip(&series).map(|(term, &each)| f64::from(each) * (f64::from(term) * angle).cos()).sum();
                let response = ((1.0 - 0.5 * k) * (1.0 + 0.53 * k)).powi(passes as i32);
                assert!((1.0 - k * added - response).abs() < 1e-3, "{passes} passes at {k}");
            }
        }
    }

    #[test]
    fn smoothing_reduces_noise_and_keeps_the_volume() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut surface = sphere(3);
        for vertex in &mut surface.vertices {
            *vertex = (DVec3::from(*vertex) + random_point(&mut random, 0.04)).into();
        }
        let noise = |surface: &TriangleMesh| {
            surface.vertices.iter().map(|&point| (DVec3::from(point).length() - 1.0).powi(2)).sum::<f64>()
        };
        let before = surface.clone();
        smooth(&mut surface, Kept { caps: &Caps::default(), crease_angle: None, long_edges: true }, 10, UNOBSERVED)
            .unwrap();
        assert!(noise(&surface) < noise(&before) / 2.0);
        assert_near(surface.volume().unwrap(), before.volume().unwrap(), 1e-6);
    }

    #[test]
    fn boundary_vertices_do_not_move() {
        let mut surface = sphere(2);
        let hole = surface.triangles.pop().unwrap();
        let before = surface.clone();
        smooth(&mut surface, Kept { caps: &Caps::default(), crease_angle: None, long_edges: true }, 3, UNOBSERVED)
            .unwrap();
        assert_ne!(surface.vertices, before.vertices);
        assert_eq!(surface.corners(hole), before.corners(hole));
    }
}
