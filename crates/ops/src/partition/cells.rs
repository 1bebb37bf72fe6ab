//! The rule for a cell, which is the cube between eight samples and has a corner of their voxels at its centre.
//!
//! Cut each cell into six tetrahedra around its diagonal. Put a vertex in each, and a polygon across each edge whose ends
//! differ. Then no more than three voxels meet along a line, so every label is a manifold. A cell keeps those six vertices only
//! where it must: if the voxels' own faces make a manifold there for every label, they are merged into one.

use glam::{IVec3, Vec3A};

use isomarch_core::mesh::BACKGROUND;

/// The region beyond the grid. It is background, but its faces stay flat.
pub const PADDING: u32 = u32::MAX;

/// How far the vertices of a split cell lie from its centre, along two axes each, where there is no need for less or more.
pub const SPREAD: f32 = 0.125;

/// Each tetrahedron is a path across the cell, along the axes in this order.
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
/// The corners in the lower and the upper face along each axis. A corner has a bit for each axis.
const FACES: [u8; 6] = [0x55, 0xaa, 0x33, 0xcc, 0x0f, 0xf0];

pub fn is_label(region: u32) -> bool {
    region != BACKGROUND && region != PADDING
}

/// The step from a cell's first corner to another.
pub fn step_to(corner: usize) -> IVec3 {
    IVec3::from([0, 1, 2].map(|axis| (corner >> axis & 1) as i32))
}

/// The way from a cell's centre to that of a tetrahedron.
pub fn towards(tetrahedron: u8) -> Vec3A {
    let [first, _, last] = ORDERS[usize::from(tetrahedron)];
    Vec3A::AXES[first] - Vec3A::AXES[last]
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Case {
    /// Whether it keeps six vertices.
    pub is_split: bool,
    /// Bits for the six sides of the cell: those through which a surface passes, and those where three regions meet.
    pub surfaces: u8,
    pub junctions: u8,
}

pub struct Rule {
    /// Whether the voxels at a set of corners have a manifold surface.
    is_manifold: [bool; 256],
    /// For the edge from a cell's first corner to each other, the tetrahedra around it counter-clockwise. Each is given
    /// by how far its cell lies back, as the bits of a corner, and by its number there.
    pub rings: [Vec<(usize, u8)>; 8],
}

impl Rule {
    pub fn new() -> Self {
        let is_manifold = std::array::from_fn(|corners| {
            is_connected(corners as u8) && is_connected(!corners as u8) && !has_checker(corners as u8)
        });
        Self { is_manifold, rings: std::array::from_fn(ring) }
    }

    /// `None` if no surface passes through the cell.
    #[inline]
    pub fn case(&self, regions: &[u32; 8]) -> Option<Case> {
        let (mut left, mut empty, mut case) = (0xffu8, 0, Case::default());
        // The sides that have a first, a second and a third region, and those that have a label.
        let (mut once, mut with_label) = (0, 0);
        while left != 0 {
            let region = regions[left.trailing_zeros() as usize];
            let corners = (0..8).fold(0, |corners, corner| corners | u8::from(regions[corner] == region) << corner);
            let sides = (0..6).fold(0, |sides, side| sides | u8::from(corners & FACES[side] != 0) << side);
            case.junctions |= case.surfaces & sides;
            case.surfaces |= once & sides;
            once |= sides;
            left &= !corners;
            if is_label(region) {
                with_label |= sides;
                case.is_split |= !self.is_manifold[usize::from(corners)];
            } else {
                empty |= corners;
            }
        }
        case.is_split |= !self.is_manifold[usize::from(empty)];
        case.surfaces &= with_label;
        (case.surfaces != 0).then_some(case)
    }
}

/// The vertex around which the polygon across an edge is best fanned. The edge runs from the origin to a corner. At the
/// border three vertices can be in line as seen along the edge, and those must not make a triangle.
pub fn apex(polygon: &[Vec3A], corner: usize) -> usize {
    let (count, end) = (polygon.len(), step_to(corner).as_vec3a());
    let least_height = |apex: usize| {
        let height = |next: usize| {
            let [a, b, c] = [apex, next % count, (next + 1) % count].map(|vertex| polygon[vertex]);
            let normal = (b - a).cross(c - a).normalize_or_zero();
            normal.dot(a).min(normal.dot(end - a))
        };
        (apex + 1..apex + count - 1).map(height).fold(f32::INFINITY, f32::min)
    };
    (0..count).max_by(|&a, &b| least_height(a).total_cmp(&least_height(b))).unwrap_or(0)
}

/// Whether some corners are connected along the cell's edges.
fn is_connected(corners: u8) -> bool {
    let spread = |set: u8| {
        (0..3).fold(set, |all, axis| {
            all | (set & FACES[2 * axis]) << (1 << axis) | (set & FACES[2 * axis + 1]) >> (1 << axis)
        })
    };
    (0..8).fold(corners & corners.wrapping_neg(), |reached, _| spread(reached) & corners) == corners
}

/// Whether a side of the cell has just two of these corners, and those opposite one another.
fn has_checker(corners: u8) -> bool {
    FACES.iter().any(|&face| (corners & face).count_ones() == 2 && !is_connected(corners & face))
}

fn ring(corner: usize) -> Vec<(usize, u8)> {
    let has_edge = |&(back, tetrahedron): &(usize, u8)| {
        let [first, second, _] = ORDERS[usize::from(tetrahedron)];
        let path = [0, 1 << first, 1 << first | 1 << second, 7];
        back & corner == 0 && path.contains(&back) && path.contains(&(back | corner))
    };
    let mut ring =
        Vec::from_iter((0..8).flat_map(|back| (0..6).map(move |tetrahedron| (back, tetrahedron))).filter(has_edge));
    let (across, up) = step_to(corner).as_vec3a().normalize_or(Vec3A::X).any_orthonormal_pair();
    let angle = |&(back, tetrahedron): &(usize, u8)| {
        let centre = 0.5 + 0.25 * towards(tetrahedron) - step_to(back).as_vec3a();
        centre.dot(up).atan2(centre.dot(across))
    };
    ring.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
    ring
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
            assert_eq!(Rule::new().is_manifold[corners], is_disc, "{corners:08b}");
        }
    }

    /// Then each voxel is star-shaped about its sample, so that no two triangles cross.
    #[test]
    fn every_triangle_has_the_ends_of_its_edge_on_its_two_sides() {
        let rule = Rule::new();
        assert_eq!(rule.rings[1..].iter().map(Vec::len).collect::<Vec<_>>(), [6, 6, 4, 6, 4, 4, 6]);
        // The edge starts at the origin. The cells on each of its six sides may lie in the border, but only those that lie in
        // one at most are ever split.
        for (borders, spread) in (0..64).flat_map(|borders| [1e-3, SPREAD, 0.25].map(|spread| (borders, spread))) {
            let is_on_border = |back: usize| [0, 1, 2].map(|axis| borders >> (2 * axis + (back >> axis & 1)) & 1 == 1);
            let may_split = |back: usize| is_on_border(back).iter().filter(|&&is_on| is_on).count() <= 1;
            let splits = (0..256).filter(|split| (0..8).all(|back| split >> back & 1 == 0 || may_split(back)));
            for (corner, split) in splits.flat_map(|split| (1..8).map(move |corner| (corner, split))) {
                let polygon = |spread: f32| {
                    let position = |&(back, tetrahedron): &(usize, u8)| {
                        let offset = towards(tetrahedron) * spread * f32::from(split >> back & 1 == 1);
                        0.5 + Vec3A::select(is_on_border(back).into(), Vec3A::ZERO, offset) - step_to(back).as_vec3a()
                    };
                    let mut polygon = Vec::from_iter(rule.rings[corner].iter().map(position));
                    polygon.dedup();
                    polygon.pop_if(|last| *last == position(&rule.rings[corner][0]));
                    polygon
                };
                let first = apex(&polygon(SPREAD), corner);
                let mut polygon = Vec::from_iter(polygon(spread).into_iter().map(Vec3A::as_dvec3));
                polygon.rotate_left(first);
                for pair in polygon.get(1..).unwrap_or_default().windows(2) {
                    let normal = (pair[0] - polygon[0]).cross(pair[1] - polygon[0]).normalize();
                    let [start, end] = [0, corner].map(|end| normal.dot(step_to(end).as_dvec3() - polygon[0]));
                    assert!(
                        start < -0.01 && end > 0.01,
                        "edge {corner}, split {split:08b}, borders {borders:06b}, {spread}"
                    );
                }
            }
        }
    }
}
