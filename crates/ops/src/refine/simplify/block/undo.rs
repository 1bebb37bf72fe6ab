//! Checks a block's collapses, and undoes those that have done harm.

use super::{Block, Collapse, Removal};
use crate::refine::guard::{State, side_changes};
use crate::refine::simplify::fans::REMOVED;
use crate::refine::simplify::quadric::Quadric;
use crate::refine::simplify::tolerance::Current;
use isomarch_core::spatial::intersections;

/// In radians, far above what rounding does to an angle.
const CLEAR_ANGLE: f64 = 1e-6;

impl Block<'_> {
    /// Undoes collapses until no changed triangle crosses another or exceeds the tolerance, and no shell has changed
    /// sides. The ends of a harmful collapse move no more in this block. Returns what the undone collapses had removed.
    pub fn undo_harm(&mut self) -> Vec<Removal> {
        let mut undone = Vec::new();
        while self.is_unchecked.contains(&true) {
            let faults = self.faults();
            self.is_unchecked.fill(false);
            for vertices in faults.iter().map(|fault| fault.as_flattened()) {
                let culprit = self.most_recent(vertices.iter().copied());
                // Undoing for an earlier fault may have mended this one.
                if self.latest[culprit as usize] > 0
                    && !vertices.iter().any(|&vertex| self.is_unchecked[vertex as usize])
                {
                    self.undo_with_dependants(culprit, &mut undone);
                }
            }
        }
        self.update_candidates();
        undone
    }

    /// Pairs of triangles, of which one at least is to blame.
    fn faults(&mut self) -> Vec<[[u32; 3]; 2]> {
        let (triangles, sides) = self.fans.remaining();
        let may_meet = |a: u32, b: u32| self.rules.contacts.has(self.objects[a as usize], self.objects[b as usize]);
        let mut faults = intersections(&self.positions, &triangles, &self.is_unchecked, &may_meet);
        let is_changed = &Vec::from_iter(self.latest.iter().map(|&latest| latest > 0));
        if let Some((_, tolerance)) = &mut self.limit {
            let Self { points, is_unchecked, fans, .. } = self;
            let ids =
                &Vec::from_iter((0..).zip(&fans.faces).filter(|(_, face)| face.sides != REMOVED).map(|(id, _)| id));
            let current = Current { points, triangles: &triangles, sides: &sides, ids, is_unchecked, is_changed };
            faults.extend(tolerance.violations(&current).into_iter().map(|triangle| [triangle; 2]));
        }
        faults.extend(self.misordered(&triangles));
        // Where triangles cross, sides have no meaning.
        if !faults.as_flattened().as_flattened().iter().any(|&vertex| is_changed[vertex as usize]) {
            let initial = &self.initial;
            let before = State { positions: &initial.positions, triangles: &initial.triangles, sides: &initial.sides };
            let after = State { positions: &self.positions, triangles: &triangles, sides: &sides };
            let blamed = side_changes([before, after], is_changed, &|vertex| self.was_free[vertex as usize], &may_meet);
            faults.extend(blamed.into_iter().map(|triangle| [triangle; 2]));
        }
        faults
    }

    /// A collapse leaves the surfaces in order where labels meet, but undoing one may set old triangles beside new ones.
    fn misordered(&self, triangles: &[[u32; 3]]) -> Vec<[[u32; 3]; 2]> {
        let mut faults = Vec::new();
        for &[a, b, c] in triangles.iter().filter(|each| each.iter().any(|&vertex| self.is_unchecked[vertex as usize]))
        {
            for edge in [[a, b], [b, c], [c, a]] {
                if edge.iter().all(|&end| self.is_junction[end as usize])
                    && !self.fans.is_in_order(edge, &self.positions, CLEAR_ANGLE)
                {
                    let on_edge = self.fans.around(edge[0]).filter(|corner| corner.across.contains(&edge[1]));
                    faults.push([[a, b, c], [self.most_recent(on_edge.flat_map(|corner| corner.across)); 3]]);
                }
            }
        }
        faults
    }

    fn most_recent(&self, vertices: impl Iterator<Item = u32>) -> u32 {
        vertices.max_by_key(|&vertex| self.latest[vertex as usize]).unwrap_or_default()
    }

    /// Undoes a vertex's latest collapse, after the later ones that have changed its star.
    fn undo_with_dependants(&mut self, vertex: u32, undone: &mut Vec<Removal>) {
        let mut waiting = vec![vertex];
        while let Some(&vertex) = waiting.last() {
            let neighbour = self.most_recent(self.fans.around(vertex).flat_map(|corner| corner.across));
            if self.latest[neighbour as usize] > self.latest[vertex as usize] {
                waiting.push(neighbour);
                continue;
            }
            waiting.pop();
            let collapse = self.history[self.latest[vertex as usize] as usize - 1];
            self.undo(collapse);
            collapse.undo.ends.into_iter().for_each(|end| self.is_free[end as usize] = !waiting.is_empty());
            undone.push((self.objects[vertex as usize], collapse.removed));
        }
    }

    fn undo(&mut self, Collapse { undo, position, caps, earlier, .. }: Collapse) {
        self.fans.restore(undo);
        let kept = undo.ends[0] as usize;
        (self.positions[kept], self.points[kept], self.caps[kept]) = (position, self.rules.gauge.point(position), caps);
        let mut star = Vec::new();
        for (end, earlier) in undo.ends.into_iter().zip(earlier) {
            let (own, mut quadric) = (self.points[end as usize], Quadric::default());
            for corner in self.fans.around(end) {
                let [b, c] = corner.across.map(|vertex| self.points[vertex as usize] - own);
                quadric += Quadric::of_triangle(b.cross(c));
                star.extend(Some(corner.triangle()).filter(|triangle| !star.contains(triangle)));
            }
            (self.latest[end as usize], self.quadrics[end as usize]) = (earlier, quadric);
            self.mark_changed(end as usize);
        }
        if let Some((samples, _)) = &mut self.limit {
            samples.share_among(&star, &self.fans.faces, &self.points);
        }
    }
}
