//! Proves, in one block, that no point of either surface is further than the tolerance from the other.
//!
//! That held before the block's collapses, so only what they have changed is looked at.

use std::collections::BTreeMap;

use glam::Vec3A;

use super::nearby::{Cover, FacePlane, Nearby, Triangle, squared_distance};
use crate::refine::box_tree::{Aabb, BoxTree, Nearest};

/// The part of the tolerance that is left for pieces too small to split.
const SLACK: f32 = 0.01;
/// After so many failures, it is asked whether the block's collapses can be the cause at all.
const PATIENCE: u8 = 2;

pub struct Tolerance {
    distance: f32,
    /// The original triangles near the block, by object, and how often each has failed in a row.
    originals: BTreeMap<u32, (Nearby, Vec<u8>)>,
    /// Beyond these, the original is the concern of other blocks.
    walls: [FacePlane; 6],
    /// The block's points and triangles before its first collapse.
    initial: (Vec<Vec3A>, Vec<[u32; 3]>),
    /// The same at the last check.
    checked: (Vec<Vec3A>, Vec<[u32; 3]>),
}

/// A block as it is now. All but `triangles` have an entry for each vertex.
pub struct Current<'a> {
    pub points: &'a [Vec3A],
    pub triangles: &'a [[u32; 3]],
    pub objects: &'a [u32],
    /// It has changed since the last check.
    pub is_unchecked: &'a [bool],
    /// It is not as it was before the block's first collapse.
    pub is_changed: &'a [bool],
}

fn has_any(triangle: &[u32; 3], flags: &[bool]) -> bool {
    triangle.iter().any(|&vertex| flags[vertex as usize])
}

/// The boxes, grown by `margin`, of the triangles that have a marked vertex.
fn boxes_with((points, triangles): &(Vec<Vec3A>, Vec<[u32; 3]>), flags: &[bool], margin: f32) -> Vec<Aabb> {
    let marked = triangles.iter().filter(|triangle| has_any(triangle, flags));
    marked.map(|triangle| Aabb::of(triangle.map(|vertex| points[vertex as usize])).grown(margin)).collect()
}

impl Tolerance {
    pub fn new(
        distance: f32,
        originals: BTreeMap<u32, Nearby>,
        walls: [FacePlane; 6],
        points: &[Vec3A],
        triangles: &[[u32; 3]],
    ) -> Self {
        let with_failures = |(object, nearby): (u32, Nearby)| {
            let failures = vec![0; nearby.triangles.len()];
            (object, (nearby, failures))
        };
        let initial = (points.to_vec(), triangles.to_vec());
        Self {
            distance,
            originals: originals.into_iter().map(with_failures).collect(),
            walls,
            checked: initial.clone(),
            initial,
        }
    }

    /// Whether a point is within this part of the tolerance from an object's original.
    pub fn is_near(&self, point: Vec3A, object: u32, share: f32) -> bool {
        let squared = (share * self.distance).powi(2);
        self.originals.get(&object).is_some_and(|(original, _)| original.nearest(point, 0, squared).squared <= squared)
    }

    /// The changed triangles that are too far from the original, or nearest to where that is too far from them.
    pub fn violations(&mut self, current: &Current) -> Vec<[u32; 3]> {
        let Self { distance, originals, walls, initial, checked } = self;
        let (limit, slack) = (*distance * (1.0 - SLACK), *distance * SLACK);
        let left = boxes_with(checked, current.is_unchecked, *distance);
        // Where most has changed, it is quicker to check all than to choose.
        let left = (2 * left.len() < checked.1.len()).then(|| BoxTree::new(&left));
        let mut departed = None;

        let mut found = Vec::new();
        for (object, simplified) in Nearby::by_object(current.points, current.triangles, current.objects) {
            let Some((original, failures)) = originals.get_mut(&object) else { continue };
            let mut cover = Cover::new(original, limit, slack);
            for index in simplified.tree.order.iter().map(|&index| index as usize) {
                let vertices = simplified.indices[index];
                if has_any(&vertices, current.is_unchecked)
                    && has_any(&vertices, current.is_changed)
                    && cover.far_point(&simplified.triangles[index], &[]).is_some()
                {
                    found.push(vertices);
                }
            }

            let mut cover = Cover::new(&simplified, limit, slack);
            for index in original.tree.order.iter().map(|&index| index as usize) {
                let (triangle, failures): (&Triangle, _) = (&original.triangles[index], &mut failures[index]);
                let is_affected = match *failures {
                    0 => left.as_ref().is_none_or(|left| left.touches(Aabb::of(*triangle))),
                    1..PATIENCE => true,
                    _ => departed
                        .get_or_insert_with(|| BoxTree::new(&boxes_with(initial, current.is_changed, *distance)))
                        .touches(Aabb::of(*triangle)),
                };
                let far = is_affected.then(|| cover.far_point(triangle, walls)).flatten();
                *failures = if far.is_some() { failures.saturating_add(1) } else { 0 };
                found.extend(far.and_then(|point| nearest_changed(&simplified, point, current.is_changed)));
            }
        }
        *checked = (current.points.to_vec(), current.triangles.to_vec());
        found
    }
}

fn nearest_changed(surface: &Nearby, point: Vec3A, is_changed: &[bool]) -> Option<[u32; 3]> {
    let measure = |item: u32| match has_any(&surface.indices[item as usize], is_changed) {
        true => squared_distance(&surface.triangles[item as usize], point),
        false => f32::INFINITY,
    };
    let nearest = surface.tree.nearest(point, Nearest { item: 0, squared: f32::INFINITY }, 0.0, &measure);
    nearest.squared.is_finite().then(|| surface.indices[nearest.item as usize])
}
