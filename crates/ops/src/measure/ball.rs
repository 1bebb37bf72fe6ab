//! The largest ball within a solid that holds a given point.
//!
//! Its centre climbs the distance to the surface, by a proximal bundle method. Each contact that has been met gives two
//! linear bounds on the next step: its tangent plane limits the radius, and the centre must stay nearer to the held point
//! than to the contact. The steps of a mask leave many small summits, so the climb starts again from beside the best.

use glam::{DVec3, DVec4};

use super::triangle_tree::TriangleTree;
use isomarch_core::geometry::spread_in_cube;

/// As shares of the radius: the gain at which a climb ends, and how far outside the ball the point may lie.
const TOLERANCE: f64 = 0.002;
/// How often the surface is searched for one point, at most.
const SEARCHES: usize = 28;
/// There is no new start once so many triangles have been tried.
const EFFORT: usize = 1200;
/// So many of the latest contacts bound a step.
const BUNDLE: usize = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ball {
    pub centre: DVec3,
    pub radius: f64,
}

#[derive(Clone, Copy)]
struct Contact {
    point: DVec3,
    /// Of unit length, towards the centre from which it was found.
    normal: DVec3,
}

pub struct Climb<'t> {
    tree: &'t TriangleTree<'t>,
    held: DVec3,
    /// A length like the solid's usual radius.
    scale: f64,
    contacts: Vec<Contact>,
    tried: usize,
}

impl<'t> Climb<'t> {
    pub fn new(tree: &'t TriangleTree, held: DVec3, scale: f64) -> Self {
        Self { tree, held, scale, contacts: Vec::with_capacity(SEARCHES), tried: 0 }
    }

    /// `known` is the largest ball that is known to hold the point, or has no radius. `seed` varies the new starts.
    pub fn run(mut self, known: Ball, seed: usize) -> Ball {
        // Only a ball that beats the best is measured exactly. The others just show the way.
        let floor = |best: Ball| best.radius * (1.0 + TOLERANCE);
        let first = self.ball_at(self.held, floor(known));
        let (mut current, mut best, mut boldness) =
            (first, if first.radius >= floor(known) { first } else { known }, 1.0);
        for search in (1..SEARCHES).take_while(|_| first.radius > 0.0) {
            let length = current.radius.max(self.scale);
            let mut step = self.step(current, DVec4::W * 6.0 * boldness * length);
            let is_new_start = step.w < TOLERANCE * current.radius;
            if is_new_start && self.tried >= EFFORT {
                break;
            } else if is_new_start {
                (current, boldness) = (best, 1.0);
                step = self
                    .step(current, (spread_in_cube(seed * SEARCHES + search) * 2.0 - 1.0).extend(0.0) * current.radius);
            }
            let trial = self.ball_at(current.centre + step.truncate().clamp_length_max(1.5 * length), floor(best));
            // A ball that misses the point by less than the point's own depth is still on its side of the surface.
            let holds =
                trial.centre.distance(self.held) - trial.radius <= (TOLERANCE * trial.radius).min(0.9 * first.radius);
            if holds && (is_new_start || trial.radius > current.radius) {
                current = trial;
                best = if trial.radius >= floor(best) { trial } else { best };
            } else {
                boldness *= 0.7;
            }
        }
        best
    }

    fn ball_at(&mut self, centre: DVec3, floor: f64) -> Ball {
        let (point, tried) = self.tree.nearest(centre, floor);
        self.tried += tried;
        self.contacts.push(Contact { point, normal: (centre - point).normalize_or_zero() });
        Ball { centre, radius: centre.distance(point) }
    }

    /// The change of a ball's centre and radius that is nearest to a wish, within the bounds of the contacts.
    fn step(&self, Ball { centre, radius }: Ball, wish: DVec4) -> DVec4 {
        // Each has a unit normal, a limit along that, and its multiplier.
        let mut bounds = [(DVec4::ZERO, 0.0, 0.0); 2 * BUNDLE];
        let contacts = &self.contacts[self.contacts.len().saturating_sub(BUNDLE)..];
        for (&Contact { point, normal }, pair) in contacts.iter().zip(bounds.as_chunks_mut().0) {
            let (offset, to_contact) = (centre - point, point - self.held);
            // Where the surface curves away, the tangent plane would cut into this ball.
            let normal = if normal.dot(offset) >= radius * (1.0 - TOLERANCE) { normal } else { offset.normalize() };
            let room = (offset.length_squared() - centre.distance_squared(self.held)) / (2.0 * to_contact.length());
            let half = std::f64::consts::FRAC_1_SQRT_2;
            *pair = [
                ((-normal).extend(1.0) * half, (normal.dot(offset) - radius) * half, 0.0),
                (to_contact.normalize().extend(0.0), room, 0.0),
            ];
        }
        // Hildreth's method projects onto one bound at a time.
        let mut step = wish;
        for _ in 0..24 {
            let mut greatest = 0.0f64;
            for (normal, limit, multiplier) in &mut bounds[..2 * contacts.len()] {
                let change = (normal.dot(step) - *limit).max(-*multiplier);
                if change != 0.0 {
                    (step, *multiplier, greatest) =
                        (step - *normal * change, *multiplier + change, greatest.max(change.abs()));
                }
            }
            if greatest < TOLERANCE * radius {
                break;
            }
        }
        step
    }
}
