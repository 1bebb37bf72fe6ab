//! A tube between two loops of a cell.
//!
//! A strip of triangles joins the loops. A rung, which is an edge from one loop to the other, may lie in a face of the cell, where the next cell
//! could have one too, so each rung gets a vertex in its middle that is pulled in towards the saddle.

use glam::DVec3;

/// The fraction of the way from a rung's midpoint to the saddle.
const PULL: f64 = 0.1;

/// Appends the tube's triangles, and places one vertex for each vertex of the loops, from `first` on.
pub fn build(
    [a, mut b]: [Vec<u32>; 2],
    saddle: DVec3,
    first: usize,
    vertices: &mut [[f32; 3]],
    triangles: &mut Vec<[u32; 3]>,
) {
    // The ends of a tube run against one another.
    b.reverse();
    let rungs = rungs(&a, &b, vertices);
    let start = triangles.len();
    for (index, &[a, b]) in rungs.iter().enumerate() {
        let following = (index + 1) % rungs.len();
        let [next_a, next_b] = rungs[following];
        let [middle, next_middle] = [index, following].map(|rung| (first + rung) as u32);
        triangles.extend(match a == next_a {
            true => [[a, next_middle, middle], [b, middle, next_middle], [b, next_middle, next_b]],
            false => [[b, middle, next_middle], [a, next_middle, middle], [a, next_a, next_middle]],
        });
    }
    // Symmetric samples can put two middles on one spot, or three vertices in a line. Uneven pulls undo that.
    for attempt in 0..16 {
        for (index, &[a, b]) in rungs.iter().enumerate() {
            let pull = PULL * (1.0 + (0.618 * (attempt * (index + 1)) as f64).fract());
            vertices[first + index] =
                point(vertices, a).midpoint(point(vertices, b)).lerp(saddle, pull).as_vec3().into();
        }
        let middles = &vertices[first..][..rungs.len()];
        let has_area = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| point(vertices, vertex));
            (b - a).cross(c - a) != DVec3::ZERO
        };
        if (1..middles.len()).all(|index| !middles[..index].contains(&middles[index]))
            && triangles[start..].iter().all(has_area)
        {
            break;
        }
    }
}

fn point(vertices: &[[f32; 3]], vertex: u32) -> DVec3 {
    vertices[vertex as usize].map(f64::from).into()
}

/// From the shortest rung on, steps along whichever loop gives the shorter next one.
fn rungs(a: &[u32], b: &[u32], vertices: &[[f32; 3]]) -> Vec<[u32; 2]> {
    let rung = |[i, j]: [usize; 2]| [a[i % a.len()], b[j % b.len()]];
    let length = |at: [usize; 2]| point(vertices, rung(at)[0]).distance_squared(point(vertices, rung(at)[1]));
    let all = (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| [i, j]));
    let start = all.map(|at| (length(at), at)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1;
    let end = [start[0] + a.len(), start[1] + b.len()];
    let mut at = start;
    let mut rungs = Vec::with_capacity(12);
    while at != end {
        rungs.push(rung(at));
        // A rung that came twice would pinch the tube.
        let is_free =
            |step: [usize; 2]| step == end || (step[0] <= end[0] && step[1] <= end[1] && !rungs.contains(&rung(step)));
        let [along_a, along_b] = [[at[0] + 1, at[1]], [at[0], at[1] + 1]];
        at = if is_free(along_a) && (!is_free(along_b) || length(along_a) <= length(along_b)) {
            along_a
        } else {
            along_b
        };
    }
    rungs
}
