//! An implicit half-edge structure whose collapses can be undone. Half-edge `3t + i` runs from corner `i` of
//! triangle `t` to the next corner.

use isomarch_core::mesh::Csr;

const NONE: u32 = u32::MAX;

pub struct HalfEdges {
    /// The vertex at which each half-edge starts. A removed triangle keeps its entries, for `restore`.
    starts: Vec<u32>,
    /// The opposite half-edge of each, if it has just one.
    twins: Vec<u32>,
    /// A half-edge that starts at each vertex.
    outgoing: Vec<u32>,
    pub is_removed: Vec<bool>,
    /// Whether each vertex may move. One without a single closed fan, on a boundary or a defect, never does.
    pub is_free: Vec<bool>,
}

#[inline(always)]
pub fn next(half_edge: u32) -> u32 {
    if half_edge % 3 == 2 { half_edge - 2 } else { half_edge + 1 }
}

#[inline(always)]
fn previous(half_edge: u32) -> u32 {
    if half_edge.is_multiple_of(3) { half_edge + 2 } else { half_edge - 1 }
}

impl HalfEdges {
    /// `is_free` says which vertices the caller lets move.
    pub fn new(triangles: Vec<[u32; 3]>, mut is_free: Vec<bool>) -> Self {
        let sides = |(first, &[a, b, c]): (u32, &[u32; 3])| [(a, [b, first]), (b, [c, first + 1]), (c, [a, first + 2])];
        let sides = (0..).step_by(3).zip(&triangles).flat_map(sides);
        let leaving = Csr::new(is_free.len(), sides.clone());
        let mut twins = Vec::with_capacity(3 * triangles.len());
        sides.for_each(|(from, [to, _])| {
            let back = leaving.get(to as usize).iter();
            twins.push(back.fold(NONE, |found, &[end, half_edge]| if end == from { half_edge } else { found }));
        });
        let outgoing =
            (0..is_free.len()).map(|vertex| leaving.get(vertex).first().map_or(NONE, |side| side[1])).collect();
        let is_removed = vec![false; triangles.len()];
        let starts = triangles.into_flattened();
        for (half_edge, &twin) in (0..).zip(&twins) {
            if twin == half_edge || twins.get(twin as usize) != Some(&half_edge) {
                [half_edge, next(half_edge)].into_iter().for_each(|end| is_free[starts[end as usize] as usize] = false);
            }
        }
        let mut half_edges = Self { starts, twins, outgoing, is_removed, is_free };
        for vertex in 0..half_edges.is_free.len() {
            let valence = leaving.get(vertex).len();
            half_edges.is_free[vertex] =
                half_edges.is_free[vertex] && valence > 2 && half_edges.around(vertex as u32).count() == valence;
        }
        half_edges
    }

    #[inline(always)]
    pub fn start(&self, half_edge: u32) -> u32 {
        self.starts[half_edge as usize]
    }

    #[inline(always)]
    pub fn end(&self, half_edge: u32) -> u32 {
        self.start(next(half_edge))
    }

    #[inline(always)]
    pub fn twin(&self, half_edge: u32) -> u32 {
        self.twins[half_edge as usize]
    }

    /// The next half-edge counter-clockwise around the start of this one.
    #[inline(always)]
    pub fn turn(&self, half_edge: u32) -> u32 {
        self.twin(previous(half_edge))
    }

    /// All triangles, the removed ones too.
    pub fn triangles(&self) -> &[[u32; 3]] {
        self.starts.as_chunks().0
    }

    pub fn remaining(&self) -> Vec<[u32; 3]> {
        self.triangles()
            .iter()
            .zip(&self.is_removed)
            .filter(|(_, is_removed)| !**is_removed)
            .map(|(triangle, _)| *triangle)
            .collect()
    }

    /// The outgoing half-edges of a vertex with a closed fan, counter-clockwise from `first`.
    #[inline(always)]
    pub fn outgoing_from(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&half_edge| {
            Some(self.turn(half_edge)).filter(|&half_edge| half_edge != first)
        })
    }

    #[inline(always)]
    pub fn around(&self, vertex: u32) -> impl Iterator<Item = u32> {
        self.outgoing_from(self.outgoing[vertex as usize])
    }

    /// Merges a half-edge's end into its start, and removes the two triangles on the edge. `outgoing` lists the
    /// half-edges that start at either vertex and survive.
    #[inline]
    pub fn collapse(&mut self, half_edge: u32, outgoing: &[u32]) {
        let kept = self.start(half_edge);
        outgoing.iter().for_each(|&other| self.starts[other as usize] = kept);
        self.outgoing[kept as usize] = outgoing[0];
        for removed in [half_edge, self.twin(half_edge)] {
            let [a, b] = [next(removed), previous(removed)].map(|other| self.twin(other));
            (self.twins[a as usize], self.twins[b as usize]) = (b, a);
            self.outgoing[self.starts[a as usize] as usize] = a;
            self.is_removed[removed as usize / 3] = true;
        }
    }

    /// Undoes the collapse of a half-edge. Every later collapse next to it must have been undone.
    pub fn restore(&mut self, half_edge: u32) {
        let twin = self.twin(half_edge);
        for removed in [twin, half_edge] {
            for side in [next(removed), previous(removed)] {
                let other = self.twin(side);
                self.twins[other as usize] = side;
            }
            self.outgoing[self.starts[removed as usize] as usize] = removed;
            self.is_removed[removed as usize / 3] = false;
        }
        let restored = self.start(twin);
        Vec::from_iter(self.outgoing_from(twin)).into_iter().for_each(|other| self.starts[other as usize] = restored);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::sphere;

    #[test]
    fn a_collapse_removes_two_triangles_and_can_be_undone() {
        let octahedron = sphere(0);
        let mut half_edges = HalfEdges::new(octahedron.triangles.clone(), vec![true; 6]);
        let (removed_vertex, twins) = (half_edges.end(0), half_edges.twins.clone());
        let surviving = |first| half_edges.outgoing_from(first).skip(1).take(2);
        let outgoing = Vec::from_iter(surviving(0).chain(surviving(half_edges.twin(0))));
        half_edges.collapse(0, &outgoing);

        assert_eq!(half_edges.remaining().len(), 6);
        assert!(!half_edges.remaining().as_flattened().contains(&removed_vertex));
        for half_edge in (0..24).filter(|&half_edge| !half_edges.is_removed[half_edge as usize / 3]) {
            let twin = half_edges.twin(half_edge);
            assert_eq!((half_edges.twin(twin), half_edges.start(twin)), (half_edge, half_edges.end(half_edge)));
        }

        half_edges.restore(0);
        assert_eq!((half_edges.remaining(), half_edges.twins), (octahedron.triangles, twins));
    }

    #[test]
    fn vertices_on_a_boundary_or_in_two_fans_are_not_free() {
        let mut triangles = sphere(0).triangles;
        triangles.extend(sphere(0).triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 5)));
        let hole = triangles.swap_remove(triangles.iter().position(|triangle| !triangle.contains(&5)).unwrap());
        let expected = Vec::from_iter((0..11).map(|vertex| vertex != 5 && !hole.contains(&vertex)));
        assert_eq!(HalfEdges::new(triangles, vec![true; 11]).is_free, expected);
    }
}
