//! Derives the case tables: squares from one sentence, and cubes from squares.

use glam::DVec3;
use itertools::Itertools;

use super::{CENTRE, CUBES};
use crate::march::cube::{EDGES, FACES, edge_between, is_inside};

/// A square's corners are numbered counter-clockwise from the bottom left. This is the edge that
/// follows each of them on that way round: bottom, right, top, left.
const EDGE_AFTER_CORNER: [u8; 4] = [2, 1, 0, 3];

/// Each run of inside corners is cut off by one segment, which has the run on its left.
pub fn square(case: u8) -> Vec<[u8; 2]> {
    let inside = |corner: usize| is_inside(case, corner as u8 % 4);
    let ends_of_runs = (0..4).filter(|&corner| inside(corner) && !inside(corner + 1));
    let before_run = |end: usize| (end + 1..end + 4).rev().find(|&corner| !inside(corner)).unwrap() % 4;
    ends_of_runs.map(|end| [EDGE_AFTER_CORNER[end], EDGE_AFTER_CORNER[before_run(end)]]).collect()
}

/// Every way to fill the loops of a case. The table's comes first.
pub fn fillings(case: u8) -> Vec<Vec<[u8; 3]>> {
    let all = loops(case, 0).into_iter().map(|edges| triangulations(&edges)).multi_cartesian_product();
    let own = CUBES[usize::from(case)];
    [own.to_vec()].into_iter().chain(all.map(|loops| loops.concat()).filter(|other| other != own)).collect()
}

#[cfg(test)]
pub fn cube(case: u8) -> Vec<[u8; 3]> {
    loops(case, 0).iter().flat_map(|edges| triangulate(edges).expect("every loop can be filled")).collect()
}

/// A loop's edges, and the triangles that fill it.
#[cfg(test)]
pub type Filled = (Vec<u8>, Vec<[u8; 3]>);

/// Each case, with each choice of the ambiguous faces on which the inside corners are joined.
#[cfg(test)]
pub fn trilinear() -> impl Iterator<Item = (u8, u8, Vec<Filled>)> {
    use crate::march::cube::is_ambiguous;
    let fan =
        |edges: &[u8]| (0..edges.len()).map(|index| [edges[index], edges[(index + 1) % edges.len()], CENTRE]).collect();
    let fill = move |edges: Vec<u8>| (edges.clone(), triangulate(&edges).unwrap_or_else(|| fan(&edges)));
    let all = (0..=255).flat_map(|case| (0..64).map(move |joined| (case, joined)));
    let possible = all.filter(|&(case, joined)| (0..6).all(|face| joined >> face & 1 == 0 || is_ambiguous(case, face)));
    possible.map(move |(case, joined)| (case, joined, loops(case, joined).into_iter().map(fill).collect()))
}

/// The closed chains of the six faces' segments, counter-clockwise as seen from outside the solid.
fn loops(case: u8, joined: u8) -> Vec<Vec<u8>> {
    let mut next = [None; 12];
    for (face, corners) in FACES.into_iter().enumerate() {
        let face_case = (0..4).map(|index| u8::from(is_inside(case, corners[index])) << index).sum();
        let cube_edge = |edge| {
            let index = EDGE_AFTER_CORNER.iter().position(|&after| after == edge).unwrap();
            edge_between(corners[index], corners[(index + 1) % 4])
        };
        // Keeping the outside corners apart joins the inside ones.
        let segments = match joined >> face & 1 {
            0 => square(face_case),
            _ => square(15 - face_case).into_iter().map(|[from, to]| [to, from]).collect(),
        };
        // Seen from outside the cube, a segment has the solid on its left; the surface runs against it.
        for [from, to] in segments {
            next[usize::from(cube_edge(to))] = Some(cube_edge(from));
        }
    }
    let chain =
        |first: u8| std::iter::successors(Some(first), |&edge| next[usize::from(edge)].take()).skip(1).collect();
    (0..12).map(chain).filter(|edges: &Vec<u8>| !edges.is_empty()).collect()
}

pub fn midpoint(edge: u8) -> DVec3 {
    if edge == CENTRE {
        return DVec3::splat(0.5);
    }
    let position = |corner: u8| DVec3::from([0, 1, 2].map(|axis| f64::from(corner >> axis & 1)));
    EDGES[usize::from(edge)].map(position).into_iter().sum::<DVec3>() / 2.0
}

fn share_a_face(a: u8, b: u8) -> bool {
    let holds = |face: &[u8; 4], edge: u8| EDGES[usize::from(edge)].iter().all(|corner| face.contains(corner));
    FACES.iter().any(|face| holds(face, a) && holds(face, b))
}

/// The triangles that fill a loop, with the vertices at the middles of their edges: in the fewest planes, and then with
/// the least area. Flat facets stay flat under any spacing, whereas what has the least area in a cube need not have it
/// between thick slices.
#[cfg(test)]
fn triangulate(edges: &[u8]) -> Option<Vec<[u8; 3]>> {
    let normal = |triangle: &[u8; 3]| crate::geometry::triangle::normal(triangle.map(midpoint));
    let cost = |triangles: &[[u8; 3]]| {
        let is_in_new_plane = |&(index, triangle): &(usize, &[u8; 3])| {
            let is_off = |earlier: &[u8; 3]| {
                triangle.iter().any(|&edge| normal(earlier).dot(midpoint(edge) - midpoint(earlier[0])) != 0.0)
            };
            triangles[..index].iter().all(is_off)
        };
        let area: f64 = triangles.iter().map(|triangle| normal(triangle).length() / 2.0).sum();
        // The first of equal areas wins, whatever the rounding.
        (triangles.iter().enumerate().filter(is_in_new_plane).count(), (area * 1e9).round() as u64)
    };
    triangulations(edges).into_iter().min_by_key(|triangles| cost(triangles))
}

/// Every way to fill a loop with no diagonal in a face of the cube: the neighbouring cell could draw the same diagonal,
/// and four triangles would meet there.
fn triangulations(edges: &[u8]) -> Vec<Vec<[u8; 3]>> {
    let last = edges.len() - 1;
    if last < 2 {
        return vec![vec![]];
    }
    let is_allowed = |from: usize, to: usize| to == from + 1 || !share_a_face(edges[from], edges[to]);
    let mut all = Vec::new();
    for apex in (1..last).filter(|&apex| is_allowed(0, apex) && is_allowed(apex, last)) {
        for before in triangulations(&edges[..=apex]) {
            for after in triangulations(&edges[apex..]) {
                all.push([&before[..], &[[edges[0], edges[apex], edges[last]]], &after].concat());
            }
        }
    }
    all
}
