//! Triangles that meet others of their mesh anywhere but in the vertices and edges that they share.

use glam::DVec3;
use rayon::prelude::*;

use super::Bvh;
use crate::geometry::triangle::{height_sign, side_within, touches};
use crate::mesh::{Defect, Surface};

/// The tests are exact. Triangles without area are passed over, since they are a defect of their own.
pub fn self_intersections(surface: &Surface) -> Defect {
    let bvh = Bvh::new(surface);
    let has_area = |triangle: [u32; 3]| surface.normal(triangle) != DVec3::ZERO;
    let is_cut = |&(index, &own): &(usize, &[u32; 3])| {
        let others = bvh.around(surface.corners(own)).filter(|&other| other as usize != index);
        has_area(own)
            && others
                .map(|other| surface.triangles[other as usize])
                .any(|other| has_area(other) && meet(surface, own, other))
    };
    let cut: Vec<_> = surface.triangles.par_iter().enumerate().filter(is_cut).map(|(_, &triangle)| triangle).collect();
    let centroid = cut.first().map(|&triangle| surface.corners(triangle).iter().sum::<DVec3>() / 3.0);
    Defect { name: "self_intersections", count: cut.len() as u64, position: centroid.map(Into::into) }
}

fn meet(surface: &Surface, first: [u32; 3], second: [u32; 3]) -> bool {
    // The corners that they share come first.
    let sorted = |mut own: [u32; 3], other: [u32; 3]| {
        own.sort_unstable_by_key(|vertex| !other.contains(vertex));
        surface.corners(own)
    };
    let (a, b) = (sorted(first, second), sorted(second, first));
    let reaches = |from: [DVec3; 3], to, side: usize| touches(to, [from[(side + 1) % 3], from[(side + 2) % 3]]);
    match first.iter().filter(|vertex| second.contains(vertex)).count() {
        0 => (0..3).any(|side| reaches(a, b, side) || reaches(b, a, side)),
        1 => reaches(a, b, 0) || reaches(b, a, 0),
        2 => height_sign(a, b[2]) == 0 && side_within(a)([a[0], a[1]], a[2]) == side_within(a)([a[0], a[1]], b[2]),
        _ => true,
    }
}
