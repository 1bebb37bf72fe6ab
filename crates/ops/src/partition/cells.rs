//! The rule for a cell, which is the cube between eight samples and has a corner of their voxels at its centre.
//!
//! If the voxels' own faces make a manifold there for every label, the cell has one vertex. Otherwise it is split: a small
//! octahedron is cut out of the voxels around its centre, and a thin prism along each edge around which a label comes twice.
//! Then no more than three pieces meet along a line, so every label is a manifold, and every piece is convex, so none cross.
//! The small pieces go to labels that they join to nothing new, and so each label has the topology of its own mask.

use std::cmp::Reverse;

use glam::{IVec3, Vec3A};

use isomarch_core::mesh::BACKGROUND;

/// The region beyond the grid. It is background, but its faces stay flat.
pub const PADDING: u32 = u32::MAX;

/// How far the octahedron of a split cell reaches from its centre, where there is no need for less or more.
pub const SPREAD: f32 = 0.125;

/// The corners in each side of a cell: the lower and the upper one along each axis. A corner has a bit for each axis.
const SIDES: [u8; 6] = [0x55, 0xaa, 0x33, 0xcc, 0x0f, 0xf0];

pub fn is_label(region: u32) -> bool {
    region != BACKGROUND && region != PADDING
}

/// The step from a cell's first corner to another.
pub fn step_to(corner: usize) -> IVec3 {
    IVec3::from([0, 1, 2].map(|axis| (corner >> axis & 1) as i32))
}

/// The way from a cell's centre to one of its sides.
pub fn towards(side: usize) -> Vec3A {
    Vec3A::AXES[side / 2] * if side % 2 == 1 { 1.0 } else { -1.0 }
}

/// The corners of a side, in order.
pub fn around(side: usize) -> [usize; 4] {
    let [next, last] = [1, 2].map(|turn| 1 << ((side / 2 + turn) % 3));
    [0, next, next | last, last].map(|corner| corner | (side % 2) << (side / 2))
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Case {
    pub is_split: bool,
    /// Bits for the six sides of the cell: those through which a surface passes, and those where three regions meet.
    pub surfaces: u8,
    pub junctions: u8,
    /// If it has just two regions, the corners of the lesser.
    pub lesser: u8,
    /// Four bits for each axis: the edges that have a face across them, in the order of `around` the lower side.
    pub edges: u16,
}

pub struct Rule {
    /// For each set of corners: whether their voxels have a manifold surface, the sides that have any of them, and the
    /// edges that have just one.
    sets: [(bool, u8, u16); 256],
}

impl Rule {
    pub fn new() -> Self {
        let describe = |corners: u8| {
            let is_manifold = is_connected(corners) && is_connected(!corners) && !has_checker(corners);
            let sides = (0..6).fold(0, |sides, side| sides | u8::from(corners & SIDES[side] != 0) << side);
            let is_crossed = |edge: &usize| {
                let start = around(edge / 4 * 2)[edge % 4];
                (corners >> start ^ corners >> (start | 1 << (edge / 4))) & 1 == 1
            };
            (is_manifold, sides, (0..12).filter(is_crossed).fold(0, |edges, edge| edges | 1 << edge))
        };
        Self { sets: std::array::from_fn(|corners| describe(corners as u8)) }
    }

    /// `None` if no surface passes through the cell.
    #[inline(always)]
    pub fn case(&self, regions: &[u32; 8]) -> Option<Case> {
        let (mut empty, mut case, mut count) = (0, Case::default(), 0);
        // The sides that have a first region, and those that have a label.
        let (mut once, mut with_label, mut least) = (0, 0, PADDING);
        for (region, corners) in sets_of(regions) {
            let (is_manifold, sides, edges) = self.sets[usize::from(corners)];
            case.junctions |= case.surfaces & sides;
            case.surfaces |= once & sides;
            (once, count) = (once | sides, count + 1);
            (least, case.lesser) = (least, case.lesser).min((region, corners));
            if is_label(region) {
                with_label |= sides;
                case.is_split |= !is_manifold;
                case.edges |= edges;
            } else {
                empty |= corners;
            }
        }
        case.is_split |= !self.sets[usize::from(empty)].0;
        case.surfaces &= with_label;
        case.lesser *= u8::from(count == 2);
        (case.surfaces != 0).then_some(case)
    }
}

/// Each region of a cell, with its corners.
#[inline(always)]
pub fn sets_of(regions: &[u32; 8]) -> impl Iterator<Item = (u32, u8)> {
    let mut left = u8::MAX;
    std::iter::from_fn(move || {
        let region = *regions.get(left.trailing_zeros() as usize)?;
        let corners = (0..8).fold(0, |corners, corner| corners | u8::from(regions[corner] == region) << corner);
        left &= !corners;
        Some((region, corners))
    })
}

/// The small pieces of a split cell.
#[derive(Clone, Copy)]
pub struct Split {
    pub node: u32,
    pub regions: [u32; 8],
    pub octahedron: u32,
    /// For each side.
    pub prisms: [Option<u32>; 6],
}

impl Split {
    /// Where no label can have a piece without joining its own voxels, that is background, unless the labels must `conform`.
    pub fn new(node: u32, regions: [u32; 8], conform: bool) -> Self {
        let prism = |side: usize| {
            let [a, b, c, d] = around(side).map(|corner| regions[corner]);
            let is_twice = |[own, opposite]: [u32; 2], others: [u32; 2]| own == opposite && !others.contains(&own);
            let (least, once) = (a.min(b).min(c).min(d), if a == c { b.min(d) } else { a.min(c) });
            match (is_twice([a, c], [b, d]), is_twice([b, d], [a, c])) {
                (false, false) => None,
                (true, true) => Some(if conform { least } else { BACKGROUND }),
                _ => Some(if least == BACKGROUND { least } else { once }),
            }
        };
        let rank = |&(region, corners): &(u32, u8)| {
            (region == PADDING, region == BACKGROUND || is_connected(corners), corners.count_ones(), Reverse(region))
        };
        let best = sets_of(&regions).chain((!conform).then_some((BACKGROUND, 0))).max_by_key(rank);
        Self {
            node,
            regions,
            octahedron: best.map_or(BACKGROUND, |(region, _)| region),
            prisms: std::array::from_fn(prism),
        }
    }

    /// It has one vertex towards each side, or four if a prism leaves there.
    pub fn vertices(&self) -> usize {
        self.vertex(6, 0)
    }

    /// The number of the vertex towards a side, which is next to another side.
    pub fn vertex(&self, side: usize, next_to: usize) -> usize {
        let before = self.prisms[..side].iter().map(|prism| if prism.is_some() { 4 } else { 1 }).sum::<usize>();
        before + self.prisms.get(side).copied().flatten().map_or(0, |_| (next_to + 4 - side / 2 * 2) % 6)
    }

    /// The way from the cell's centre to each vertex, for an octahedron that reaches 1.
    pub fn offsets(&self) -> impl Iterator<Item = Vec3A> {
        (0..6).flat_map(move |side| {
            let has_prism = self.prisms[side].is_some();
            let next_to = move |turn: usize| if has_prism { (side / 2 * 2 + 2 + turn) % 6 } else { side };
            (0..if has_prism { 4 } else { 1 }).map(move |turn| (2.0 * towards(side) + towards(next_to(turn))) / 3.0)
        })
    }
}

/// Whether some corners are connected along the cell's edges.
fn is_connected(corners: u8) -> bool {
    let spread = |set: u8| {
        (0..3).fold(set, |all, axis| {
            all | (set & SIDES[2 * axis]) << (1 << axis) | (set & SIDES[2 * axis + 1]) >> (1 << axis)
        })
    };
    (0..8).fold(corners & corners.wrapping_neg(), |reached, _| spread(reached) & corners) == corners
}

/// Whether a side of the cell has just two of these corners, and those opposite one another.
fn has_checker(corners: u8) -> bool {
    SIDES.iter().any(|&face| (corners & face).count_ones() == 2 && !is_connected(corners & face))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// The voxels' faces that meet at a cell's centre make a manifold if their edges there form one cycle, or none.
    #[test]
    fn a_cell_is_merged_just_if_the_faces_of_its_voxels_make_one_disc() {
        for corners in 1..255usize {
            // Each face lies across an edge of the cell, and joins the two sides of the cell that have that edge.
            let mut neighbours = BTreeMap::<usize, Vec<usize>>::new();
            for (corner, axis) in (0..8).flat_map(|corner| (0..3).map(move |axis| (corner, axis))) {
                if corners >> corner & 1 == 1 && corners >> (corner ^ 1 << axis) & 1 == 0 {
                    let [a, b] = [1, 2].map(|turn| (axis + turn) % 3).map(|other| 2 * other + (corner >> other & 1));
                    neighbours.entry(a).or_default().push(b);
                    neighbours.entry(b).or_default().push(a);
                }
            }
            let mut reached = Vec::from_iter(neighbours.keys().copied().take(1));
            (0..6).for_each(|_| {
                reached = reached.iter().flat_map(|side| &neighbours[side]).chain(&reached).copied().collect()
            });
            let is_disc = neighbours.iter().all(|(side, next)| next.len() == 2 && reached.contains(side));
            assert_eq!(Rule::new().sets[corners].0, is_disc, "{corners:08b}");
        }
    }
}
