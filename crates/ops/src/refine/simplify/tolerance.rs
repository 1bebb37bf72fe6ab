//! Proves, in one block, that no point of either surface of a label is further than the tolerance from the other.
//!
//! That held before the block's collapses, so only what they have changed is looked at.

use glam::Vec3A;
use itertools::Itertools;

use super::coarse::Coarse;
use super::cover::{Cover, FacePlane};
use super::group::{GROUP, Triangle};
use super::nearby::{Guesses, Nearby, has_labels};
use isomarch_core::spatial::box_tree::{Aabb, BoxTree, lanes};

/// The part of the tolerance that is left for pieces too small to split.
const SLACK: f32 = 0.01;

pub struct Tolerance {
    distance: f32,
    /// The original triangles near the block, and those for which the last check has blamed a triangle.
    original: Nearby,
    failures: Vec<usize>,
    /// For each, the block's triangle that it has been found near, if one will do.
    witnesses: Vec<u32>,
    /// Beyond these, the original is the concern of other blocks.
    walls: [FacePlane; 6],
    /// The block's points and triangles before its first collapse.
    initial: (Vec<Vec3A>, Vec<[u32; 3]>),
    initial_sides: Vec<[u32; 2]>,
    /// The points and triangles at the last check, if there has been one.
    checked: Option<(Vec<Vec3A>, Vec<[u32; 3]>)>,
}

/// A block as it is now.
pub struct Current<'a> {
    pub points: &'a [Vec3A],
    pub triangles: &'a [[u32; 3]],
    pub sides: &'a [[u32; 2]],
    /// The index that each had before any was removed.
    pub ids: &'a [u32],
    /// For each vertex, whether it has changed since the last check.
    pub is_unchecked: &'a [bool],
    /// Whether it is not as it was before the block's first collapse.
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
        original: Nearby,
        walls: [FacePlane; 6],
        points: &[Vec3A],
        (triangles, sides): (&[[u32; 3]], &[[u32; 2]]),
    ) -> Self {
        let (failures, initial) = (vec![], (points.to_vec(), triangles.to_vec()));
        let witnesses = vec![u32::MAX; GROUP * original.boxes.len()];
        Self { distance, original, failures, witnesses, walls, initial, initial_sides: sides.to_vec(), checked: None }
    }

    /// Whether a point is within this part of the tolerance from a label's original.
    pub fn is_near(&self, point: Vec3A, label: u32, share: f32) -> bool {
        self.original.squared_distance(point, label, [(share * self.distance).powi(2); 2]).is_finite()
    }

    /// The changed triangles that are too far from the original, or nearest to where that is too far from them.
    pub fn violations(&mut self, current: &Current) -> Vec<[u32; 3]> {
        let Self { distance, original, failures, witnesses, walls, initial, initial_sides, checked } = self;
        let (limit, slack) = (*distance * (1.0 - SLACK), *distance * SLACK);
        let simplified = Coarse::new(current.points, current.triangles, current.sides);
        let mut cover = Cover::new(original, limit, slack);
        let is_too_far = |(vertices, (triangle, sides)): &(&[u32; 3], &(Triangle, [u32; 2]))| {
            has_any(vertices, current.is_unchecked)
                && has_any(vertices, current.is_changed)
                && cover.far_label(triangle, *sides, &[]).is_some()
        };
        let mut found =
            Vec::from_iter(current.triangles.iter().zip(&simplified.triangles).filter(is_too_far).map(|each| *each.0));

        let earlier = checked.as_ref().unwrap_or(initial);
        let left = earlier.1.iter().filter(|triangle| has_any(triangle, current.is_unchecked)).count();
        // Where most has changed, it is quicker to check all than to choose.
        let is_all_due = 2 * left >= earlier.1.len();
        let is_within = |&Aabb { min, max }: &Aabb| {
            walls
                .iter()
                .all(|&(normal, origin)| normal.dot(min.midpoint(max) - origin) <= 0.5 * normal.abs().dot(max - min))
        };
        let mut is_due = Vec::from_iter(original.boxes.iter().map(|aabb| is_all_due && is_within(aabb)));
        if !is_all_due {
            for aabb in boxes_with(earlier, current.is_unchecked, *distance) {
                original.tree.for_touching(aabb, |group| is_due[group as usize] = true);
            }
        }
        // Most original triangles are near one simplified triangle with all their corners.
        let (mut doubtful, mut guesses) = (Vec::new(), Guesses::default());
        let mut is_as_checked = vec![false; initial.1.len()];
        for (triangle, &id) in current.triangles.iter().zip(current.ids) {
            is_as_checked[id as usize] = !has_any(triangle, current.is_unchecked);
        }
        for (group, witnesses) in
            witnesses.as_chunks_mut::<GROUP>().0.iter_mut().enumerate().filter(|&(group, _)| is_due[group])
        {
            let is_lapsed = |lane: &usize| is_as_checked.get(witnesses[*lane] as usize) != Some(&true);
            let due = lanes(original.members(group)).filter(is_lapsed).fold(0, |due, lane| due | 1 << lane);
            if due != 0 {
                let found =
                    |near, other: u32| lanes(near).for_each(|lane| witnesses[lane] = current.ids[other as usize]);
                for lane in lanes(original.beyond((group, due), (&simplified, &mut guesses), limit, found)) {
                    witnesses[lane] = u32::MAX;
                    doubtful.push(GROUP * group + lane);
                }
            }
        }
        doubtful.extend(failures.drain(..).filter(|place| !is_due[place / GROUP]));
        // Beyond the walls, the original is the concern of other blocks.
        let is_beyond = |place: &usize, &(normal, origin): &FacePlane| {
            original.triangle(*place).iter().all(|&corner| normal.dot(corner - origin) > 0.0)
        };
        doubtful.retain(|place| !walls.iter().any(|wall| is_beyond(place, wall)));
        if !doubtful.is_empty() {
            let mut is_near = vec![false; current.triangles.len()];
            for group in doubtful.iter().map(|place| place / GROUP).dedup() {
                simplified
                    .tree
                    .for_touching(original.boxes[group].grown(*distance), |index| is_near[index as usize] = true);
            }
            let near = current
                .triangles
                .iter()
                .zip(current.sides)
                .zip(is_near)
                .filter_map(|(each, is_near)| is_near.then_some(each));
            let (triangles, sides): (Vec<[u32; 3]>, Vec<[u32; 2]>) = near.unzip();
            let nearby = Nearby::new(current.points, &triangles, &sides);
            let mut cover = Cover::new(&nearby, limit, slack);
            // An original may have been too far before the block's collapses, as where its label has given way to another.
            let mut departed = None;
            let mut has_lost_neighbour = |place: usize, label: u32| {
                let (tree, sides) = departed.get_or_insert_with(|| {
                    let changed =
                        initial.1.iter().zip(&*initial_sides).filter(|each| has_any(each.0, current.is_changed));
                    (
                        BoxTree::new(&boxes_with(initial, current.is_changed, *distance)),
                        Vec::from_iter(changed.map(|each| *each.1)),
                    )
                });
                let mut is_found = false;
                tree.for_touching(Aabb::of(original.triangle(place)), |item| {
                    is_found |= sides[item as usize].contains(&label)
                });
                is_found
            };
            for place in doubtful {
                let Some((label, point)) = cover.far_label(&original.triangle(place), original.sides(place), walls)
                else {
                    continue;
                };
                let nearest = |reach: f32| nearest_changed(&simplified, current, label, (point, reach));
                let blamed = nearest(2.0 * *distance)
                    .or_else(|| has_lost_neighbour(place, label).then(|| nearest(f32::INFINITY))?);
                failures.extend(blamed.map(|_| place));
                found.extend(blamed);
            }
        }
        *checked = Some((current.points.to_vec(), current.triangles.to_vec()));
        found
    }
}

fn nearest_changed(surface: &Coarse, current: &Current, label: u32, (point, reach): (Vec3A, f32)) -> Option<[u32; 3]> {
    let counts = |item: usize| {
        has_labels(surface.triangles[item].1, [label, 0]) && has_any(&current.triangles[item], current.is_changed)
    };
    let nearest = surface.nearest(point, [0.0, reach * reach], counts);
    (nearest.squared < reach * reach).then(|| current.triangles[nearest.item as usize])
}
