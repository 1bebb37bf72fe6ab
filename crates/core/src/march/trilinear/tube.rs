//! A tube between two loops of a cell.
//!
//! The loops lie on the cell's faces, so their convex hull has a band that joins them and cannot cross itself. A rung,
//! which is an edge across that band, may lie in a face of the cell, where the next cell could have one too. So each
//! rung gets a vertex in its middle that is pulled towards a point within the hull. Seen from that point nothing
//! moves, so no triangle comes to hide, or to cross, another.

use glam::DVec3;

use crate::geometry::triangle::{intersect, normal, orientation};
use crate::geometry::widen;

/// The least fraction of the way from a rung's midpoint to the centre.
const PULL: f64 = 0.1;

/// Appends the tube's triangles, and places one vertex for each vertex of the loops, from `first` on.
pub fn build(loops: [Vec<u32>; 2], first: usize, vertices: &mut [[f32; 3]], triangles: &mut Vec<[u32; 3]>) {
    let mean = |each: &Vec<u32>| each.iter().map(|&vertex| point(vertices, vertex)).sum::<DVec3>() / each.len() as f64;
    let centre = mean(&loops[0]).midpoint(mean(&loops[1]));
    let band = band(&loops, centre, vertices);

    let mut rungs = Vec::new();
    let mut middle_of = |from: u32, to: u32| {
        let is_in_loop =
            |each: &Vec<u32>| (0..each.len()).any(|at| [each[at], each[(at + 1) % each.len()]] == [from, to]);
        let rung = [from.min(to), from.max(to)];
        (!loops.iter().any(is_in_loop)).then(|| {
            let index = rungs.iter().position(|&other| other == rung).unwrap_or(rungs.len());
            rungs.extend((index == rungs.len()).then_some(rung));
            (first + index) as u32
        })
    };
    let start = triangles.len();
    for mut corners in band {
        let mut middles = [0, 1, 2].map(|side| middle_of(corners[side], corners[(side + 1) % 3]));
        // Turns the triangle so that its rungs come last.
        let turn = (0..3).find(|&side| middles[side].is_none() && middles[(side + 2) % 3].is_some()).unwrap_or(0);
        corners.rotate_left(turn);
        middles.rotate_left(turn);
        let [a, b, c] = corners;
        match middles {
            [Some(ab), Some(bc), Some(ca)] => triangles.extend([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]),
            [None, Some(bc), Some(ca)] => triangles.extend([[c, ca, bc], [a, bc, ca], [a, b, bc]]),
            [.., Some(ca)] => triangles.extend([[a, b, ca], [b, c, ca]]),
            _ => triangles.push(corners),
        }
    }

    // Where loop vertices nearly coincide, rounding can still spoil the tube. Other pulls undo that.
    for attempt in 0..32 {
        for (index, &[a, b]) in rungs.iter().enumerate() {
            let pull =
                PULL * (1.0 + f64::from(attempt).min(4.0) * (0.618 * f64::from(attempt) * (index + 1) as f64).fract());
            vertices[first + index] =
                point(vertices, a).midpoint(point(vertices, b)).lerp(centre, pull).as_vec3().into();
        }
        if is_sound(&triangles[start..], centre, vertices) {
            break;
        }
    }
}

fn point(vertices: &[[f32; 3]], vertex: u32) -> DVec3 {
    widen(vertices[vertex as usize])
}

/// Whether every triangle has an area and none crosses another. None does if all turn one side to the centre.
fn is_sound(triangles: &[[u32; 3]], centre: DVec3, vertices: &[[f32; 3]]) -> bool {
    let position = |vertex| point(vertices, vertex);
    let sides = triangles.iter().map(|triangle| i32::from(orientation(triangle.map(position), centre)));
    let is_clear = |(index, &triangle): (usize, &[u32; 3])| {
        normal(triangle.map(position)) != DVec3::ZERO
            && triangles[..index].iter().all(|&other| !intersect(triangle, other, position))
    };
    sides.sum::<i32>().unsigned_abs() as usize == triangles.len() || triangles.iter().enumerate().all(is_clear)
}

/// The triangles of the convex hull between two loops, one for each of their vertices, wound as the loops are.
fn band(loops: &[Vec<u32>; 2], centre: DVec3, vertices: &[[f32; 3]]) -> Vec<[u32; 3]> {
    let position = |vertex| point(vertices, vertex);
    let above = |triangle: [u32; 3], point: DVec3| normal(triangle.map(position)).dot(point - position(triangle[0]));
    // The band faces into the hull if the tunnel is of the outside. The loops' area vectors tell which it is.
    let facing = loops.iter().map(|each| {
        let fan = (1..each.len() - 1).map(|at| above([each[0], each[at], each[at + 1]], centre));
        fan.sum::<f64>()
    });
    let outwards = facing.sum::<f64>().signum();
    let is_beyond = |triangle: [u32; 3], vertex: u32| {
        !triangle.contains(&vertex) && outwards * above(triangle, position(vertex)) > 0.0
    };

    // Three neighbours in one loop make a triangle of the band if no vertex lies beyond them.
    let mut triangles = Vec::new();
    let [a, mut b] = loops.clone().map(|mut each| {
        while each.len() > 3 {
            let ear = |at: usize| [0, 1, 2].map(|offset| each[(at + offset) % each.len()]);
            let is_on_hull = |&at: &usize| !loops.iter().flatten().any(|&vertex| is_beyond(ear(at), vertex));
            let Some(at) = (0..each.len()).find(is_on_hull) else { break };
            triangles.push(ear(at));
            each.remove((at + 1) % each.len());
        }
        each
    });

    // The rest is gift wrapping, from the triangle on the first loop's first edge. The loops run against one another.
    b.reverse();
    let apex = (0..b.len()).reduce(|best, at| if is_beyond([a[0], a[1], b[best]], b[at]) { at } else { best });
    b.rotate_left(apex.unwrap_or(0));
    let rung = |[i, j]: [usize; 2]| [a[i % a.len()], b[j % b.len()]];
    let end = [a.len(), b.len()];
    let mut rungs = Vec::new();
    let mut at = [0, 0];
    while at != end {
        rungs.push(rung(at));
        // A rung that came twice would pinch the tube.
        let is_free =
            |step: [usize; 2]| step == end || (step[0] <= end[0] && step[1] <= end[1] && !rungs.contains(&rung(step)));
        let [along_a, along_b] = [[at[0] + 1, at[1]], [at[0], at[1] + 1]];
        let ([from_a, from_b], [next_a, _], [_, next_b]) = (rung(at), rung(along_a), rung(along_b));
        let is_on_hull = || at == [0, 0] || !is_beyond([from_a, next_a, from_b], next_b);
        let takes_a = is_free(along_a) && (!is_free(along_b) || is_on_hull());
        triangles.push(if takes_a { [from_a, next_a, from_b] } else { [from_a, next_b, from_b] });
        at = if takes_a { along_a } else { along_b };
    }
    triangles
}
