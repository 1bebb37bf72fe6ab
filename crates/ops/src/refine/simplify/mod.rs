//! Simplifies a mesh by collapsing edges, the cheapest first.
//!
//! A collapse keeps the topology, the volume and the caps, and flips no triangle. Blocks of space are simplified side
//! by side, and each then undoes the collapses that have made triangles cross or have exceeded the tolerance. Labels that
//! share triangles are simplified as one mesh, which has each of those once.

mod block;
mod coarse;
mod cover;
mod deviation;
mod fans;
mod floor;
mod gauge;
mod group;
mod joining;
mod label_stream;
mod lanes;
mod link;
mod nearby;
mod pass;
mod prism;
mod quadric;
mod rows;
mod samples;
mod star;
mod stream;
mod tolerance;
mod working;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::{DAffine3, DVec3};

use self::block::Ranking;
pub use self::floor::Floor;
use self::gauge::Gauge;
use self::joining::{Joined, split};
pub use self::label_stream::SimplifiedLabels;
use self::pass::Pass;
pub use self::rows::Rows;
pub use self::stream::SimplifiedStream;
use self::working::{Objects, Rules, Working};
use super::caps::Caps;
use super::guard::Contacts;
use isomarch_core::error::Result;
use isomarch_core::geometry::Bounds;
use isomarch_core::mesh::Surface;
use isomarch_core::observer::Progress;
use isomarch_core::spatial::blocking::{BLOCK_SIDE, Blocking, EVERY_ROW, typical_edge};

/// A mesh of up to so many triangles is one block.
const SMALL: usize = 20_000;

/// The least fraction of its free vertices that a pass over several blocks keeps.
const MIN_KEPT: f64 = 0.125;

/// Simplification stops at whichever limit it reaches first.
pub struct Limits<'a> {
    /// The triangles to keep of each surface. Labels that touch pool theirs.
    pub triangles: Option<&'a [usize]>,
    /// Measured before `placing`.
    pub max_error: Option<f64>,
    /// What has placed the surfaces.
    pub placing: DAffine3,
    pub caps: &'a Caps,
    /// Some of the surfaces may pass through others. Those are then kept only from cutting themselves.
    pub may_overlap: bool,
    /// Labels keep each of their contacts, and their shared triangles count once.
    pub conform: bool,
}

/// The surfaces' positions must be exact in `f32`, and stay so. Each surface gets its `deviation`.
pub fn simplify(surfaces: &mut [Surface], goal: &Limits, progress: Progress) -> Result<()> {
    let bounds = Surface::bounds_of(surfaces);
    let Joined { mesh: original, object_of } = Joined::take(surfaces);
    let edge = typical_edge(&original.positions, &original.triangles);
    let gauge = Gauge::new(goal.placing, bounds, edge);
    let rules = Rules {
        gauge,
        caps: goal.caps.clone(),
        contacts: Contacts::find(&original.positions, &original.triangles, &original.objects, goal.may_overlap),
        tolerance: goal.max_error.map(|max_error| gauge.tolerance(max_error)),
        conform: goal.conform,
    };
    let mut working = Working { mesh: original.clone(), ..Working::default() };
    working.extend_to_mesh(&rules);

    let targets = goal.triangles.map(|targets| {
        let mut pooled = vec![0; surfaces.len()];
        targets.iter().zip(&object_of).for_each(|(target, &object)| pooled[object as usize] += target);
        pooled
    });
    let planned = count(&original, &rules, surfaces.len()).iter().sum::<usize>();
    let planned = planned.saturating_sub(targets.iter().flatten().sum());
    let made = AtomicUsize::new(0);
    let on_removed = |more| progress(((made.fetch_add(more, Relaxed) + more) as f64 / planned.max(1) as f64).min(1.0));
    let job = Job { rules: &rules, original: &original, bounds, on_removed: &on_removed };
    match &targets {
        _ if original.triangles.is_empty() || rules.tolerance == Some(0.0) => {}
        Some(targets) => job.reach(targets, &mut working)?,
        None => job.exhaust(&mut working)?,
    }
    let deviations = job.deviations(&working, 1 + surfaces.len());
    drop(original);
    split(working.mesh, surfaces);
    surfaces
        .iter_mut()
        .zip(&deviations[1..])
        .for_each(|(surface, &distance)| surface.deviation = Some(gauge.in_output(distance)));
    progress(1.0)
}

struct Job<'a> {
    rules: &'a Rules,
    original: &'a Objects,
    bounds: Bounds,
    on_removed: &'a (dyn Fn(usize) -> Result<()> + Sync),
}

impl Job<'_> {
    /// The pass of this number, with blocks `growth` times as wide as the mesh's triangles ask for.
    fn pass(&self, number: usize, growth: f64, mesh: &Objects) -> Pass<'_> {
        let margin = self.rules.gauge.in_output(self.rules.tolerance.unwrap_or(0.0));
        let side = growth * BLOCK_SIDE * typical_edge(&mesh.positions, &mesh.triangles).max(margin);
        let blocking = if mesh.triangles.len() <= SMALL {
            let reach = 4.0 * (self.bounds.diagonal() + margin);
            Blocking::cubic(self.bounds.middle() - reach, 2.0 * reach, margin)
        } else {
            // Multiples of the golden ratio keep the walls of all passes well apart.
            let shift = (0.1 + 0.618 * number as f64).fract();
            Blocking::cubic(self.bounds.min - DVec3::splat(shift * side), side, margin)
        };
        Pass {
            rules: self.rules,
            original: self.original,
            blocking,
            ranking: if number == 0 && mesh.triangles.len() > SMALL { Ranking::Quick } else { Ranking::Exact },
            rows: EVERY_ROW,
            kept_last: 0,
            on_removed: self.on_removed,
        }
    }

    fn exhaust(&self, working: &mut Working) -> Result<()> {
        (0..3).try_for_each(|number| self.pass(number, 1.0, &working.mesh).exhaust(working))
    }

    fn reach(&self, targets: &[usize], working: &mut Working) -> Result<()> {
        let count = |mesh: &Objects| count(mesh, self.rules, targets.len());
        let excess = |counts: &[usize]| {
            counts.iter().zip(targets).map(|(count, &target)| count.saturating_sub(target)).sum::<usize>()
        };
        let mut counts = count(&working.mesh);
        let mut stalled_passes = 0;
        for number in 0.. {
            if excess(&counts) == 0 || stalled_passes == 2 {
                break;
            }
            let is_whole = working.mesh.triangles.len() <= SMALL;
            // The triangles at the walls stay fine, so the cores must not take the whole reduction.
            let per_vertex = counts.iter().sum::<usize>() as f64 / working.mesh.positions.len() as f64;
            let wanted = |object: usize| targets[object] as f64 / counts[object] as f64;
            let is_last = |object: usize| is_whole || wanted(object) > 0.45;
            let quota = |object: usize, free: usize| {
                let kept = if is_last(object) { MIN_KEPT } else { (1.3 * wanted(object)).max(MIN_KEPT) };
                let most =
                    if is_whole { usize::MAX } else { ((1.0 - kept) * per_vertex * free as f64).ceil() as usize };
                counts[object].saturating_sub(targets[object]).min(most)
            };
            let pass = self.pass(number, f64::from(1 + stalled_passes), &working.mesh);
            if number == 0 && targets.len() == 1 && !is_last(0) {
                pass.approach_quota(working, &|free| quota(0, free))?;
            } else if number == 0 && targets.len() == 1 {
                pass.remove_in_waves(working, excess(&counts), &|free| quota(0, free))?;
            } else {
                pass.fill_quotas(working, targets.len(), &quota)?;
            }
            let before = std::mem::replace(&mut counts, count(&working.mesh));
            stalled_passes += u32::from(10 * excess(&counts) > 9 * excess(&before));
        }
        Ok(())
    }

    fn deviations(&self, simplified: &Working, labels: usize) -> Vec<f32> {
        let gauge = &self.rules.gauge;
        // The first margin is a guess. A distance beyond it may be too large, since a nearer triangle was not seen.
        let mut margin = self.rules.tolerance.filter(|&tolerance| tolerance > 0.0).unwrap_or(2.0);
        loop {
            let width = gauge.in_output(margin);
            let side = (BLOCK_SIDE * gauge.in_output(1.0)).max(16.0 * width);
            let blocking = Blocking::cubic(self.bounds.min, side, width);
            let greatest = deviation::measure((self.original, simplified), labels, gauge, &blocking, EVERY_ROW);
            let most = greatest.iter().copied().fold(0.0, f32::max);
            if most <= margin || width > self.bounds.diagonal() {
                return greatest;
            }
            margin = most.min(4.0 * margin);
        }
    }
}

/// The triangles of each object, as the job counts them.
fn count(mesh: &Objects, rules: &Rules, objects: usize) -> Vec<usize> {
    let mut counts = vec![0; objects];
    if mesh.sides.is_empty() && objects == 1 {
        return vec![mesh.triangles.len()];
    }
    for (index, triangle) in mesh.triangles.iter().enumerate() {
        counts[mesh.objects[triangle[0] as usize] as usize] += rules.weight(mesh.sides_of(index)) as usize;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distance::Comparison;
    use crate::fixtures::{assert_near, joined, reversed, sphere};
    use isomarch_core::mesh::{Inspection, TriangleMesh};
    use isomarch_core::observer::UNOBSERVED;
    use isomarch_core::spatial::self_intersections;

    fn simplified(mut surface: TriangleMesh, triangles: Option<&[usize]>, max_error: Option<f64>) -> TriangleMesh {
        surface.round();
        let (caps, mut surfaces) = (&Caps::default(), [Surface::from(surface)]);
        let goal =
            Limits { triangles, max_error, placing: DAffine3::IDENTITY, caps, may_overlap: false, conform: false };
        simplify(&mut surfaces, &goal, UNOBSERVED).unwrap();
        std::mem::take(&mut surfaces[0].mesh)
    }

    #[test]
    fn a_simplified_sphere_is_a_solid_of_the_same_volume() {
        let surface = simplified(sphere(3), Some(&[100]), None);
        let inspection = Inspection::of(&surface);
        assert_eq!((surface.triangles.len(), inspection.genus), (100, Some(0)));
        assert!(inspection.is_solid());
        assert_near(surface.volume().unwrap(), sphere(3).volume().unwrap(), 1e-6);
    }

    #[test]
    fn the_surface_stays_within_the_error_limit() {
        let surface = simplified(sphere(3), None, Some(0.05));
        assert!(surface.triangles.len() < 200);
        assert!(Comparison::of(&surface, &sphere(3), 200_000.0, 0.0).hausdorff <= 0.05);
    }

    #[test]
    fn a_needle_keeps_its_length() {
        // A ball that is drawn out at one pole, as smoothing leaves the end of a thin vessel.
        let mut surface = sphere(5);
        for vertex in &mut surface.vertices {
            let [x, y, z] = *vertex;
            let near = (1.0 - x.hypot(y) / 0.2).max(0.0) * f64::from(z > 0.0);
            let narrowing = if near > 0.0 { 0.02 } else { 1.0 };
            *vertex = [x * narrowing, y * narrowing, z + 0.2 * near];
        }
        let top = simplified(surface, Some(&[2000]), None).bounds().max.z;
        assert_near(top, 1.2, 0.001);
    }

    #[test]
    fn the_sides_of_a_thin_wall_do_not_come_to_cross() {
        let mut inner = reversed(sphere(6));
        inner.transform(DAffine3::from_scale(DVec3::splat(0.998)) * DAffine3::from_rotation_x(0.3));
        let surface = simplified(joined(&[sphere(6), inner]), Some(&[2000]), None);
        assert!(surface.triangles.len() < 20_000, "{}", surface.triangles.len());
        assert_eq!(self_intersections(&surface).count, 0);
    }
}
