//! Small closed meshes for unit tests, here and in `isomarch-ops`, all wound outwards.

use glam::DVec3;

use super::TriangleMesh;

/// The origin and the three unit points on the axes.
pub fn tetrahedron() -> TriangleMesh {
    let vertices = vec![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    TriangleMesh::new(vertices, vec![[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
}

/// An axis-aligned box. Its first two triangles are the bottom face.
pub fn cuboid(min: [f64; 3], max: [f64; 3]) -> TriangleMesh {
    let corners = crate::geometry::Bounds { min: min.into(), max: max.into() }.corners();
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let triangles = faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
    TriangleMesh::new(corners.map(Into::into).to_vec(), triangles)
}

pub fn cube(min: f64, max: f64) -> TriangleMesh {
    cuboid([min; 3], [max; 3])
}

/// A subdivided octahedron with its vertices on the unit sphere. It has 8 × 4^`subdivisions` triangles.
pub fn sphere(subdivisions: usize) -> TriangleMesh {
    let octant = |index: usize| {
        let [x, y, z] = [0, 1, 2].map(|axis| DVec3::AXES[axis] * if index >> axis & 1 == 1 { -1.0 } else { 1.0 });
        if index.count_ones().is_multiple_of(2) { [x, y, z] } else { [x, z, y] }
    };
    let split = |[a, b, c]: [DVec3; 3]| {
        let [ab, bc, ca] = [a + b, b + c, c + a].map(DVec3::normalize);
        [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]
    };
    let mut triangles = Vec::from_iter((0..8).map(octant));
    for _ in 0..subdivisions {
        triangles = triangles.into_iter().flat_map(split).collect();
    }
    let mut surface = soup(triangles);
    surface.weld();
    surface
}

/// Triangles that share no vertices.
pub fn soup(triangles: impl IntoIterator<Item = [DVec3; 3]>) -> TriangleMesh {
    let vertices = Vec::from_iter(triangles.into_iter().flatten().map(Into::into));
    let triangles = (0..vertices.len() as u32).step_by(3).map(|first| [first, first + 1, first + 2]).collect();
    TriangleMesh::new(vertices, triangles)
}

pub fn reversed(mut surface: TriangleMesh) -> TriangleMesh {
    surface.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    surface
}

pub fn joined(surfaces: &[TriangleMesh]) -> TriangleMesh {
    TriangleMesh::joined(&Vec::from_iter(surfaces))
}

/// A point in the cube from −`extent` to `extent`.
pub fn random_point(random: &mut fastrand::Rng, extent: f64) -> DVec3 {
    DVec3::from([(); 3].map(|()| (2.0 * random.f64() - 1.0) * extent))
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
