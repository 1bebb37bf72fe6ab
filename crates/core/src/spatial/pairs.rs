//! The pairs of triangles that have no vertex in common and whose boxes touch.
//!
//! Neighbours along a Morton curve form groups. A tree finds the groups that touch, and one triangle is compared with
//! a whole group at once.

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use glam::Vec3A;

use super::box_tree::{Aabb, BoxTree, lanes, morton_keys};

/// Two triangles, by their vertices.
pub type Pair = [[u32; 3]; 2];

const GROUP: usize = 16;
/// One group in so many is asked how many others it touches.
const SAMPLE_STEP: usize = 31;

/// Axis by axis, and corner by corner. A lane without a triangle has the empty box.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Group {
    min: [[f32; GROUP]; 3],
    max: [[f32; GROUP]; 3],
    vertices: [[u32; GROUP]; 3],
}

impl Group {
    #[inline(always)]
    fn triangle(&self, lane: usize) -> [u32; 3] {
        [self.vertices[0][lane], self.vertices[1][lane], self.vertices[2][lane]]
    }

    /// A bit for each triangle whose box touches the one between these corners.
    #[inline(always)]
    fn touching<S: Simd>(&self, simd: S, min: [f32; 3], max: [f32; 3]) -> u32 {
        let mut bits = u64::MAX;
        for axis in 0..3 {
            let (own_min, own_max) =
                (f32x16::from_slice(simd, &self.min[axis]), f32x16::from_slice(simd, &self.max[axis]));
            bits &= (own_min.simd_le(max[axis]) & own_max.simd_ge(min[axis])).to_bitmask();
        }
        bits as u32
    }

    /// A bit for each triangle that has one of these vertices.
    #[inline(always)]
    fn sharing<S: Simd>(&self, simd: S, [a, b, c]: [u32; 3]) -> u32 {
        let mut bits = 0;
        for corners in &self.vertices {
            let corners = u32x16::from_slice(simd, corners);
            bits |= (corners.simd_eq(a) | corners.simd_eq(b) | corners.simd_eq(c)).to_bitmask();
        }
        bits as u32
    }
}

/// The boxes of the triangles overlap so often that listing their pairs would take too long.
#[derive(Debug)]
pub struct Crowded;

/// Hands each pair to `visit` once, in batches. It gives up if a group touches more than `max_touching` on average.
pub fn for_pairs_apart(
    points: &[Vec3A],
    triangles: &[[u32; 3]],
    max_touching: usize,
    visit: &mut dyn FnMut(&[Pair]),
) -> Result<(), Crowded> {
    let corners = |triangle: [u32; 3]| triangle.map(|vertex| points[vertex as usize]);
    let keys = morton_keys(triangles.iter().map(|&triangle| corners(triangle).into_iter().sum()));
    let empty =
        Group { min: [[f32::INFINITY; GROUP]; 3], max: [[f32::NEG_INFINITY; GROUP]; 3], vertices: [[0; GROUP]; 3] };
    let mut groups = vec![empty; triangles.len().div_ceil(GROUP)];
    let mut boxes = vec![Aabb::EMPTY; groups.len()];
    for ((group, all), keys) in groups.iter_mut().zip(&mut boxes).zip(keys.chunks(GROUP)) {
        for (lane, triangle) in (0..GROUP).zip(keys.iter().map(|&key| triangles[key as u32 as usize])) {
            let aabb = Aabb::of(corners(triangle));
            *all = all.union(aabb);
            for (axis, vertex) in triangle.into_iter().enumerate() {
                (group.min[axis][lane], group.max[axis][lane], group.vertices[axis][lane]) =
                    (aabb.min[axis], aabb.max[axis], vertex);
            }
        }
    }

    let (tree, level) = (BoxTree::new(&boxes), Level::new());
    let mut touching = 0;
    boxes.iter().step_by(SAMPLE_STEP).for_each(|&aabb| tree.for_touching(aabb, |_| touching += SAMPLE_STEP));
    if touching / boxes.len().max(SAMPLE_STEP) > max_touching {
        return Err(Crowded);
    }
    let (mut near, mut pairs) = (Vec::new(), Vec::new());
    for (own, &aabb) in boxes.iter().enumerate() {
        near.clear();
        tree.for_touching(aabb, |other| near.extend(Some(other as usize).filter(|&other| other <= own)));
        pairs.clear();
        dispatch!(level, simd => pair_up(simd, &groups, own, aabb, &near, &mut pairs));
        visit(&pairs);
    }
    Ok(())
}

/// Appends the pairs that a group's triangles make with those of the groups `near` it, which include itself.
#[inline(always)]
fn pair_up<S: Simd>(simd: S, groups: &[Group], own: usize, aabb: Aabb, near: &[usize], pairs: &mut Vec<Pair>) {
    let group = &groups[own];
    for &index in near {
        let other = &groups[index];
        for lane in lanes(other.touching(simd, aabb.min.into(), aabb.max.into())) {
            let triangle = other.triangle(lane);
            let (min, max) = (
                [other.min[0][lane], other.min[1][lane], other.min[2][lane]],
                [other.max[0][lane], other.max[1][lane], other.max[2][lane]],
            );
            let unseen = if index == own { (1 << lane) - 1 } else { u32::MAX };
            for partner in lanes(group.touching(simd, min, max) & !group.sharing(simd, triangle) & unseen) {
                pairs.push([triangle, group.triangle(partner)]);
            }
        }
    }
}
