//! Cuts a net into triangles in the output's coordinates, of which no two cross.
//!
//! While nodes stay in their cells, the pyramids that join each quad to the two ends of its edge do not overlap (Ju and
//! Udeshi, 2006). A quad's triangles lie within them if they have those ends on their two sides. The few faces for which that does
//! not hold are tested exactly, and their nodes are moved back as far as is needed.

use foldhash::HashMap;
use glam::Vec3A;

use super::cells::PADDING;
use super::net::{Corner, Net, Quad};
use crate::refine::intersections;
use isomarch_core::error::Result;
use isomarch_core::grid::Placement;
use isomarch_core::memory::reserve;
use isomarch_core::mesh::{BACKGROUND, Partition};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

/// Six times the volume of the thinnest pyramid that is trusted, beside what rounding may take.
const LEAST_VOLUME: f32 = 1e-3;
/// A node is moved halfway back so often, and then all the way.
const HALVINGS: usize = 3;

impl Net {
    /// `clearance` is that of the kernel. The partition has no regions yet. Also gives, for each vertex, a bit for each
    /// side of the grid that it lies in.
    pub fn into_partition(
        mut self,
        placement: &Placement,
        clearance: f64,
        progress: Progress,
    ) -> Result<(Partition, Vec<u8>)> {
        // The proof needs a grid that is evenly spaced.
        let least =
            if placement.plane_origins.is_some() { f32::INFINITY } else { LEAST_VOLUME + 4.0 * clearance as f32 };
        let mut cuts = parallel::from_fn(self.quads.len(), |quad| self.cut(&self.quads[quad], least));
        if !self.moves.is_empty() {
            self.undo_intersections(&mut cuts, least, placement, progress)?;
        }

        let mut partition = Partition::default();
        let vertices_at = |node: usize| if self.nodes[node].case.is_split { 6 } else { 1 };
        let (mut firsts, mut corners) = (Vec::with_capacity(self.nodes.len()), Vec::with_capacity(self.nodes.len()));
        // A tetrahedron whose corners are all background or padding has no triangle.
        let mut used = HashMap::<u32, u8>::default();
        let at_split = self.triangles.iter().flat_map(|triangle| triangle.corners);
        at_split.for_each(|(node, part)| *used.entry(node).or_default() |= 1 << part);
        let parts_of = |node: u32| if vertices_at(node as usize) == 1 { 1 } else { used[&node] };
        for node in 0..self.nodes.len() as u32 {
            if node.is_multiple_of(1 << 16) {
                isomarch_core::abort::checkpoint();
            }
            firsts.push(corners.len() as u32);
            match parts_of(node) {
                1 => corners.push((node, 0)),
                parts => corners.extend((0..6).filter(|part| parts >> part & 1 == 1).map(|part| (node, part))),
            }
        }
        let is_mirrored = placement.affine.matrix3.determinant() < 0.0;
        let oriented = |[a, b, c]: [u32; 3]| if is_mirrored { [a, c, b] } else { [a, b, c] };
        let unpadded = |[behind, ahead]: [u32; 2]| [behind, if ahead == PADDING { BACKGROUND } else { ahead }];
        let vertex = |(node, part): Corner| firsts[node as usize] + (parts_of(node) & ((1 << part) - 1)).count_ones();
        let count = 2 * self.quads.len() + self.triangles.len();
        let Partition { vertices, triangles, sides, .. } = &mut partition;
        let fill_triangles = || {
            reserve(triangles, count);
            for (quad, cut) in self.quads.iter().zip(&cuts) {
                triangles.extend(cut.halves(quad.nodes.map(|node| firsts[node as usize])).map(oriented));
            }
            triangles.extend(self.triangles.iter().map(|triangle| oriented(triangle.corners.map(vertex))));
        };
        let fill_rest = || {
            reserve(sides, count);
            self.quads.iter().for_each(|quad| sides.extend([unpadded(quad.sides); 2]));
            sides.extend(self.triangles.iter().map(|triangle| unpadded(triangle.sides)));
            *vertices = parallel::from_fn(corners.len(), |vertex| self.position(corners[vertex], placement));
        };
        parallel::join(fill_triangles, fill_rest);
        let borders = parallel::from_fn(corners.len(), |vertex| {
            let cell = self.nodes[corners[vertex].0 as usize].cell;
            (cell.cmpeq(glam::IVec3::ZERO).bitmask() | cell.cmpeq(self.dims).bitmask() << 3) as u8
        });
        Ok((partition, borders))
    }

    fn position(&self, corner: Corner, placement: &Placement) -> [f32; 3] {
        let centre = self.nodes[corner.0 as usize].cell.as_dvec3() - 0.5;
        placement.position(centre + self.offset(corner).as_dvec3()).as_vec3().into()
    }

    /// Takes the shorter diagonal, unless only the other is proven.
    #[inline]
    fn cut(&self, quad: &Quad, least: f32) -> Cut {
        if self.moves.is_empty() {
            return Cut::default();
        }
        let cell = |corner: usize| self.nodes[quad.nodes[corner] as usize].cell;
        let (along, across) = ((cell(1) - cell(0)).as_vec3a(), (cell(3) - cell(0)).as_vec3a());
        let (middle, half) = (0.5 * (along + across), 0.5 * along.cross(across));
        let moved = |corner: usize| self.moves[quad.nodes[corner] as usize] - middle;
        let points @ [a, b, c, d] = [moved(0), moved(1) + along, moved(2) + along + across, moved(3) + across];
        let parts_ends = |[a, b, c]: [Vec3A; 3]| {
            let normal = (b - a).cross(c - a);
            normal.dot(half) - normal.dot(a).abs() > least
        };
        let proven = |is_turned: bool| {
            let cut = Cut { is_turned, is_proven: true };
            cut.halves(points).into_iter().all(parts_ends).then_some(cut)
        };
        let is_turned = b.distance_squared(d) < a.distance_squared(c);
        proven(is_turned).or_else(|| proven(!is_turned)).unwrap_or(Cut { is_turned, is_proven: false })
    }

    fn undo_intersections(
        &mut self,
        cuts: &mut [Cut],
        least: f32,
        placement: &Placement,
        progress: Progress,
    ) -> Result<()> {
        let mut is_moved = vec![true; self.nodes.len()];
        for round in 0.. {
            progress(1.0)?;
            // Faces lie within the cells of their nodes, so two that cross have a node in common.
            let mut is_doubtful = vec![false; self.nodes.len()];
            let mut doubt = |nodes: &[u32]| {
                if nodes.iter().any(|&node| is_moved[node as usize]) {
                    nodes.iter().for_each(|&node| is_doubtful[node as usize] = true);
                }
            };
            self.triangles.iter().for_each(|triangle| doubt(&triangle.corners.map(|(node, _)| node)));
            cuts.iter().zip(&self.quads).filter(|(cut, _)| !cut.is_proven).for_each(|(_, quad)| doubt(&quad.nodes));
            let near = self.quads_at(&is_doubtful);
            let halves = near.iter().flat_map(|&quad| cuts[quad].halves(self.quads[quad].nodes.map(|node| (node, 0))));
            let at_split = self.triangles.iter().map(|triangle| triangle.corners);
            let faces =
                halves.chain(at_split.filter(|corners| corners.iter().any(|&(node, _)| is_doubtful[node as usize])));
            let mut culprits = self.intersecting_nodes(faces, &is_doubtful, placement);
            culprits.retain(|&node| self.moves[node] != Vec3A::ZERO);
            if culprits.is_empty() {
                break;
            }
            is_moved.fill(false);
            for node in culprits {
                if !std::mem::replace(&mut is_moved[node], true) {
                    self.moves[node] *= if round < HALVINGS { 0.5 } else { 0.0 };
                }
            }
            self.quads_at(&is_moved).into_iter().for_each(|quad| cuts[quad] = self.cut(&self.quads[quad], least));
        }
        Ok(())
    }

    fn quads_at(&self, is_marked: &[bool]) -> Vec<usize> {
        let is_at =
            |quad: usize| self.quads[quad].nodes.iter().fold(false, |any, &node| any | is_marked[node as usize]);
        parallel::filter_map(self.quads.len(), |quad| is_at(quad).then_some(quad))
    }

    /// The nodes of those triangles that cross, where one has a doubtful node.
    fn intersecting_nodes(
        &self,
        faces: impl Iterator<Item = [Corner; 3]>,
        is_doubtful: &[bool],
        placement: &Placement,
    ) -> Vec<usize> {
        let (mut numbers, mut corners) = (HashMap::default(), Vec::new());
        let mut number = |corner: Corner| {
            *numbers.entry(corner).or_insert_with(|| {
                corners.push(corner);
                corners.len() as u32 - 1
            })
        };
        let triangles = Vec::from_iter(faces.map(|face| face.map(&mut number)));
        let positions = Vec::from_iter(corners.iter().map(|&corner| self.position(corner, placement)));
        let is_changed = Vec::from_iter(corners.iter().map(|&(node, _)| is_doubtful[node as usize]));
        let pairs = intersections(&positions, &triangles, &is_changed, &|_, _| false);
        pairs.as_flattened().as_flattened().iter().map(|&vertex| corners[vertex as usize].0 as usize).collect()
    }
}

/// How a quad is cut.
#[derive(Clone, Copy, Default)]
struct Cut {
    /// Along the diagonal from its second corner.
    is_turned: bool,
    /// Its triangles lie within its pyramids.
    is_proven: bool,
}

impl Cut {
    #[inline]
    fn halves<T: Copy>(self, [a, b, c, d]: [T; 4]) -> [[T; 3]; 2] {
        if self.is_turned { [[b, c, d], [b, d, a]] } else { [[a, b, c], [a, c, d]] }
    }
}
