//! Checks a block's collapses, and undoes those that have done harm.

use super::{Block, Collapse};
use crate::refine::guard::{State, intersections, side_changes};
use crate::refine::simplify::quadric::Quadric;
use crate::refine::simplify::tolerance::Current;

impl Block<'_> {
    /// Undoes collapses until no changed triangle crosses another or exceeds the tolerance, and no shell has changed
    /// sides. The ends of a harmful collapse move no more in this block. Returns the object of each undone collapse.
    pub fn undo_harm(&mut self) -> Vec<u32> {
        let mut undone = Vec::new();
        while self.is_unchecked.contains(&true) {
            let triangles = self.half_edges.remaining();
            let may_meet = |a: u32, b: u32| self.rules.contacts.has(self.objects[a as usize], self.objects[b as usize]);
            let mut faults = intersections(&self.positions, &triangles, &self.is_unchecked, &may_meet);
            let is_changed = &Vec::from_iter(self.latest.iter().map(|&latest| latest > 0));
            // Where triangles cross, sides have no meaning.
            if !faults.as_flattened().as_flattened().iter().any(|&vertex| is_changed[vertex as usize]) {
                let before = State { positions: &self.initial.0, triangles: &self.initial.1 };
                let after = State { positions: &self.positions, triangles: &triangles };
                let blamed =
                    side_changes([before, after], is_changed, &|vertex| self.was_free[vertex as usize], &may_meet);
                faults.extend(blamed.into_iter().map(|triangle| [triangle; 2]));
            }
            if let Some((_, tolerance)) = &mut self.limit {
                let Self { points, objects, is_unchecked, .. } = self;
                let current = Current { points, triangles: &triangles, objects, is_unchecked, is_changed };
                faults.extend(tolerance.violations(&current).into_iter().map(|triangle| [triangle; 2]));
            }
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

    fn most_recent(&self, vertices: impl Iterator<Item = u32>) -> u32 {
        vertices.max_by_key(|&vertex| self.latest[vertex as usize]).unwrap_or_default()
    }

    /// Undoes a vertex's latest collapse, after the later ones that have changed its star.
    fn undo_with_dependants(&mut self, vertex: u32, undone: &mut Vec<u32>) {
        let mut waiting = vec![vertex];
        while let Some(&vertex) = waiting.last() {
            let neighbour = self.most_recent(self.half_edges.around(vertex).map(|each| self.half_edges.end(each)));
            if self.latest[neighbour as usize] > self.latest[vertex as usize] {
                waiting.push(neighbour);
                continue;
            }
            waiting.pop();
            let ends = self.undo_latest(vertex as usize);
            ends.into_iter().for_each(|end| self.half_edges.is_free[end] = !waiting.is_empty());
            undone.push(self.objects[vertex as usize]);
        }
    }

    /// Returns the ends of the restored edge.
    fn undo_latest(&mut self, kept: usize) -> [usize; 2] {
        let Collapse { half_edge, position, caps, earlier } = self.history[self.latest[kept] as usize - 1];
        self.half_edges.restore(half_edge);
        (self.positions[kept], self.points[kept], self.caps[kept]) = (position, self.rules.gauge.point(position), caps);
        let ends = [kept, self.half_edges.end(half_edge) as usize];
        let mut star = Vec::new();
        for (end, earlier) in ends.into_iter().zip(earlier) {
            (self.latest[end], self.quadrics[end]) = (earlier, Quadric::default());
            for triangle in self.half_edges.around(end as u32).map(|each| each as usize / 3) {
                let corners @ [a, b, c] =
                    self.half_edges.triangles()[triangle].map(|vertex| self.points[vertex as usize]);
                self.quadrics[end] += Quadric::of_triangle((b - a).cross(c - a));
                star.push((triangle, corners));
            }
            self.mark_changed(end);
        }
        if let Some((samples, _)) = &mut self.limit {
            samples.share_among(&star);
        }
        ends
    }
}
