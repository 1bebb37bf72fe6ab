//! Measures how far a simplified mesh is from the original.
//!
//! The distance to the other surface is taken at the vertices of both, and at the midpoints of the simplified edges.
//! The greatest distance nearly always lies at or close to one of those.

use std::collections::BTreeMap;
use std::sync::Mutex;

use glam::Vec3A;

use super::frame::Frame;
use super::nearby::Nearby;
use super::working::Objects;
use crate::parallel::{self, lock};
use crate::refine::lattice::{BlockIndex, Lattice};

/// Raises each object's entry of `greatest` to the greatest distance in the blocks whose z is in `rows`. That is too
/// large only if it exceeds the lattice's margin.
pub fn measure(
    meshes: [&Objects; 2],
    frame: &Frame,
    lattice: &Lattice,
    rows: std::ops::Range<i32>,
    greatest: &mut [f32],
) {
    let [originals, simplified] = meshes.map(|mesh| lattice.bin(&mesh.positions, &mesh.triangles, rows.clone()));
    let mut blocks = Vec::from_iter(originals.keys().chain(simplified.keys()).copied());
    blocks.sort_unstable();
    blocks.dedup();
    let greatest = Mutex::new(greatest);
    parallel::for_each(blocks, |block| {
        let extract = |mesh: &Objects, bins: &BTreeMap<BlockIndex, Vec<u32>>| {
            let (submesh, points, objects) = mesh.extract(bins.get(&block).map_or(&[], |chosen| chosen), frame);
            (Nearby::by_object(&points, &submesh.triangles, &objects), points.len())
        };
        let sides = [extract(meshes[0], &originals), extract(meshes[1], &simplified)];
        let is_in_block = |point: Vec3A| {
            lattice.block_of(frame.to_position.transform_point3(point.as_dvec3()).as_vec3().into()) == block
        };
        for (side, (surfaces, vertices)) in sides.iter().enumerate() {
            let mut is_done = vec![false; *vertices];
            for (&object, from) in surfaces {
                // Starting from what is known only saves time: a point within it cannot change the result.
                let known = lock(&greatest)[object as usize];
                let found = farthest(from, sides[1 - side].0.get(&object), side == 1, known, &mut is_done, is_in_block);
                let entry = &mut lock(&greatest)[object as usize];
                *entry = entry.max(found);
            }
        }
    });
}

fn farthest(
    from: &Nearby,
    to: Option<&Nearby>,
    with_midpoints: bool,
    mut greatest: f32,
    is_done: &mut [bool],
    counts: impl Fn(Vec3A) -> bool,
) -> f32 {
    let mut points = Vec::with_capacity(from.triangles.len());
    for index in from.tree.order.iter().map(|&index| index as usize) {
        let (corners, vertices) = (from.triangles[index], from.indices[index]);
        for (own, next) in [(0, 1), (1, 2), (2, 0)] {
            let count = points.len() + usize::from(!std::mem::replace(&mut is_done[vertices[own] as usize], true));
            points.push(corners[own]);
            points.truncate(count);
            if with_midpoints && vertices[own] < vertices[next] {
                points.push(corners[own].midpoint(corners[next]));
            }
        }
    }
    let mut guess = 0;
    for point in points {
        let nearest = to.map(|to| to.nearest(point, guess, 0.999 * greatest * greatest));
        guess = nearest.map_or(0, |nearest| nearest.item);
        let distance = nearest.map_or(f32::INFINITY, |nearest| nearest.squared.sqrt());
        if distance > greatest && counts(point) {
            greatest = distance;
        }
    }
    greatest
}
