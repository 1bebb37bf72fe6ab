//! The samples around a point on an edge of the grid.

use glam::{Vec3, Vec4};

/// The unit vector down the gradient, and the greatest range of the four cells at the edge. The last axis runs fastest.
#[inline]
pub fn around_edge(samples: &[f32], shape: [usize; 3], point: [f32; 3]) -> ([f32; 3], f32) {
    let last = shape.map(|side| side - 1);
    let point = Vec3::from(point);
    let along = (point - (point + 0.5).as_ivec3().as_vec3()).abs().max_position();
    let [u, v] = [(along + 1) % 3, (along + 2) % 3];
    // Each axis has the index before the edge, those of its ends, and the one after it.
    let indices = |axis: usize| {
        let start = ((point[axis] + if axis == along { 0.0 } else { 0.5 }) as usize)
            .min(last[axis] - usize::from(axis == along && last[axis] > 0));
        [start.saturating_sub(1), start, (start + 1).min(last[axis]), (start + 2).min(last[axis])]
    };
    let (ends, us, vs) = (indices(along), indices(u), indices(v));
    let strides = [shape[1] * shape[2], shape[2], 1];
    let at =
        |end: usize, i: usize, j: usize| samples[ends[end] * strides[along] + us[i] * strides[u] + vs[j] * strides[v]];
    let row = |end, i| [at(end, i, 0), at(end, i, 1), at(end, i, 2)];
    let planes = [[row(1, 0), row(1, 1), row(1, 2)], [row(2, 0), row(2, 1), row(2, 2)]];

    let slope = |high: f32, low: f32, steps: usize| (high - low) * if steps == 2 { 0.5 } else { 1.0 };
    let gradient = |end: usize| {
        let plane = &planes[end];
        let mut gradient = Vec3::ZERO;
        gradient[along] = slope(at(end + 2, 1, 1), at(end, 1, 1), ends[end + 2] - ends[end]);
        gradient[u] = slope(plane[2][1], plane[0][1], us[2] - us[0]);
        gradient[v] = slope(plane[1][2], plane[1][0], vs[2] - vs[0]);
        gradient
    };
    let down = -gradient(0).lerp(gradient(1), point[along] - ends[1] as f32);
    // Opposite slopes can cancel, which leaves the edge's own.
    let fallback = Vec3::AXES[along] * (planes[0][1][1] - planes[1][1][1]).signum();

    let extreme = |pick: fn(Vec4, Vec4) -> Vec4| {
        // A lane for each cell.
        let corner = |plane: &[[f32; 3]; 3], i: usize, j: usize| {
            Vec4::new(plane[i][j], plane[i][j + 1], plane[i + 1][j], plane[i + 1][j + 1])
        };
        let face = |plane| {
            pick(pick(corner(plane, 0, 0), corner(plane, 0, 1)), pick(corner(plane, 1, 0), corner(plane, 1, 1)))
        };
        pick(face(&planes[0]), face(&planes[1]))
    };
    let direction = down.as_dvec3().try_normalize().map_or(fallback, |unit| unit.as_vec3());
    (direction.into(), (extreme(Vec4::max) - extreme(Vec4::min)).max_element())
}

#[test]
fn a_linear_field_has_its_own_gradient_also_at_the_border() {
    let samples = ndarray::Array3::from_shape_fn([3, 4, 2], |(i, j, k)| (2 * i + 3 * j + 6 * k) as f32);
    for point in [[0.5, 0.0, 0.0], [1.0, 1.25, 1.0], [2.0, 3.0, 0.75], [2.0, 3.0, 1.0]] {
        let (direction, range) = around_edge(samples.as_slice().unwrap(), [3, 4, 2], point);
        assert!(Vec3::from(direction).abs_diff_eq(Vec3::new(2.0, 3.0, 6.0) / -7.0, 1e-6) && range == 11.0, "{point:?}");
    }
}
