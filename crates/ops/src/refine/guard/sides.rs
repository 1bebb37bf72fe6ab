//! Finds harm that leaves no crossing: a small shell that the surface has swept over, or that has turned inside out.

use glam::{Vec3A, Vec3Swizzles};

use isomarch_core::geometry::triangle::{normal, squared_distance};
use isomarch_core::geometry::widen;
use isomarch_core::mesh::{Shells, intersect_x_line};
use isomarch_core::spatial::box_tree::{Aabb, BoxTree, Nearest};

/// A shell with more vertices than this is too large to be swept over whole.
const SMALL: usize = 2000;

/// A mesh at one time. Its vertices have the same indices at every time.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub positions: &'a [[f32; 3]],
    pub triangles: &'a [[u32; 3]],
    /// The label behind each triangle and the one that it faces, or 0. It may be empty for a single surface.
    pub sides: &'a [[u32; 2]],
}

/// A changed triangle to blame for each small shell that has changed sides. A shell counts only if `is_whole` holds
/// for all its vertices. `may_meet` excuses two shells by a vertex of each.
pub fn side_changes(
    states: [State; 2],
    is_changed: &[bool],
    is_whole: &dyn Fn(u32) -> bool,
    may_meet: &dyn Fn(u32, u32) -> bool,
) -> Vec<[u32; 3]> {
    let shells = Shells::label_vertices(states[0].positions.len(), states[0].triangles);
    side_changes_of(&shells, states, is_changed, is_whole, may_meet)
}

/// The same, given the shell of each vertex and the number of shells.
pub(super) fn side_changes_of(
    &(ref shell_of, count): &(Vec<u32>, usize),
    [before, after]: [State; 2],
    is_changed: &[bool],
    is_whole: &dyn Fn(u32) -> bool,
    may_meet: &dyn Fn(u32, u32) -> bool,
) -> Vec<[u32; 3]> {
    let shell = |vertex: u32| shell_of[vertex as usize] as usize;
    let mut sizes = vec![0; count];
    for vertex in 0..shell_of.len() as u32 {
        let size = &mut sizes[shell(vertex)];
        *size += if *size > SMALL || is_whole(vertex) { 1 } else { SMALL + 1 };
    }
    if sizes.iter().all(|&size| size > SMALL) {
        return vec![];
    }
    // A vertex of each small shell, as it is now.
    let mut witnesses = vec![None; count];
    after
        .triangles
        .iter()
        .filter(|each| sizes[shell(each[0])] <= SMALL)
        .for_each(|each| witnesses[shell(each[0])] = Some(each[0]));
    let origins =
        Vec::from_iter(witnesses.iter().flatten().map(|&vertex| (vertex, widen(after.positions[vertex as usize]))));
    if origins.is_empty() {
        return vec![];
    }

    // The changed triangles, less what they were, enclose what has been swept. A ray along x tells if a point is in it.
    let rays = origins.iter().map(|(_, origin)| Aabb::of([origin.as_vec3a(); 3]));
    let rays = BoxTree::new(&Vec::from_iter(rays));
    let has_changed = |triangle: &[u32; 3]| triangle.iter().any(|&vertex| is_changed[vertex as usize]);
    let corners = |state: State, triangle: [u32; 3]| triangle.map(|vertex| widen(state.positions[vertex as usize]));
    let are_apart = |a: u32, b: u32| shell(a) != shell(b) && !may_meet(a, b);
    let mut windings = vec![0; origins.len()];
    let mut volumes = vec![[0.0; 2]; count];
    for (time, state) in [before, after].into_iter().enumerate() {
        for (index, triangle) in state.triangles.iter().enumerate() {
            // Each label counts by its number, so a point that has gone from one to another shows too.
            let step = state.sides.get(index).map_or(1, |&[behind, ahead]| i64::from(behind) - i64::from(ahead));
            let corners = corners(state, *triangle);
            if let Some(apex) = witnesses[shell(triangle[0])] {
                volumes[shell(triangle[0])][time] +=
                    (corners[0] - widen(after.positions[apex as usize])).dot(normal(corners)) * step as f64;
            }
            if has_changed(triangle) {
                let Aabb { min, max } = Aabb::of(corners.map(|corner| corner.as_vec3a()));
                rays.for_touching(Aabb { min: min.with_x(f32::MIN), max }, |ray| {
                    let (vertex, origin) = origins[ray as usize];
                    let hit = are_apart(vertex, triangle[0]).then(|| intersect_x_line(corners, origin.yz())).flatten();
                    if let Some((_, from_behind)) = hit.filter(|&(x, _)| x >= origin.x) {
                        windings[ray as usize] += if from_behind == (time == 1) { step } else { -step };
                    }
                });
            }
        }
    }

    let is_flipped =
        |vertex: u32| matches!(volumes[shell(vertex)], [old, new] if old != 0.0 && old.signum() * new <= 0.0);
    let mut faults =
        origins.iter().zip(windings).filter(|&(&(vertex, _), winding)| winding != 0 || is_flipped(vertex)).peekable();
    if faults.peek().is_none() {
        return vec![];
    }
    let changed = Vec::from_iter(after.triangles.iter().copied().filter(has_changed));
    let boxes =
        changed.iter().map(|triangle| Aabb::of(triangle.map(|vertex| Vec3A::from(after.positions[vertex as usize]))));
    let tree = BoxTree::new(&Vec::from_iter(boxes));
    let blame = |(&(vertex, origin), winding): (&(u32, glam::DVec3), i64)| {
        let measure = |item: u32| {
            let triangle = changed[item as usize];
            let is_suspect =
                if winding == 0 { shell(triangle[0]) == shell(vertex) } else { are_apart(vertex, triangle[0]) };
            if is_suspect { squared_distance(corners(after, triangle), origin) as f32 } else { f32::INFINITY }
        };
        let nearest = tree.nearest(origin.as_vec3a(), Nearest { item: 0, squared: f32::INFINITY }, 0.0, &measure);
        nearest.squared.is_finite().then(|| changed[nearest.item as usize])
    };
    faults.filter_map(blame).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{cube, joined, reversed};

    #[test]
    fn a_cavity_that_is_left_outside_or_mirrored_is_found() {
        let surface = joined(&[cube(0.0, 8.0), reversed(cube(6.0, 7.0))]);
        let (positions, triangles) = (&surface.rounded_vertices(), &surface.triangles);
        let blamed_after = |moved: std::ops::Range<usize>, new_x: fn(f32) -> f32| {
            let is_changed = Vec::from_iter((0..16).map(|vertex| moved.contains(&vertex)));
            let mut new = positions.clone();
            new[moved].iter_mut().for_each(|position| position[0] = new_x(position[0]));
            let states = [positions, &new].map(|positions| State { positions, triangles, sides: &[] });
            side_changes(states, &is_changed, &|_| true, &|_, _| false).first().map(|triangle| triangle[0] / 8)
        };
        assert_eq!(blamed_after(0..8, |x| 0.95 * x), None);
        assert_eq!(blamed_after(0..8, |x| 0.5 * x), Some(0));
        assert_eq!(blamed_after(8..16, |x| 13.0 - x), Some(1));
    }
}
