//! The convex hull of a surface, and the sizes that follow from it.

mod calipers;
mod diameter;
mod quickhull;

use self::calipers::Calipers;
use self::quickhull::Polyhedron;
use isomarch_core::mesh::TriangleMesh;

/// The convex hull of an object, and its sizes between parallel planes.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Hull {
    /// The hull's volume.
    pub volume: f64,
    /// The hull's area.
    pub area: f64,
    /// The greatest distance between two points: Feret's greatest diameter.
    pub max_diameter: f64,
    /// The least distance between two parallel planes that hold it: Feret's least diameter.
    pub min_width: f64,
    /// The sides of the turned box of least volume that holds it, the longest first.
    pub box_lengths: [f64; 3],
}

impl Hull {
    /// `None` if the vertices lie on one line.
    #[doc(hidden)]
    pub fn of(mesh: &TriangleMesh) -> Option<Self> {
        let polyhedron = Polyhedron::around(mesh)?;
        let (calipers, measures) = (Calipers::new(&polyhedron), polyhedron.mesh.measures());
        let mut hull = Self {
            volume: measures.volume()?,
            area: measures.area(),
            max_diameter: diameter::of(&polyhedron.mesh),
            min_width: 0.0,
            box_lengths: calipers.least_box(),
        };
        match polyhedron.is_flat {
            true => (hull.volume, hull.box_lengths[2]) = (0.0, 0.0),
            false => hull.min_width = calipers.least_width(),
        }
        Some(hull)
    }
}

/// The volume, the area and the diameter alone.
pub(super) fn sizes(mesh: &TriangleMesh) -> Option<[f64; 3]> {
    let hull = Polyhedron::around(mesh)?.mesh;
    Some([hull.volume()?, hull.area(), diameter::of(&hull)])
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, DQuat, DVec3};
    use itertools::Itertools;

    use super::*;
    use crate::fixtures::{assert_near, random_point};

    fn hull_of(points: impl IntoIterator<Item = DVec3>) -> Option<Hull> {
        Hull::of(&TriangleMesh::new(points.into_iter().map(Into::into).collect(), vec![]))
    }

    #[test]
    fn a_lattice_of_points_has_the_sizes_of_its_box_however_it_is_turned() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..30 {
            let turn = DAffine3::from_quat(DQuat::from_scaled_axis(random_point(&mut random, f64::from(round))));
            let points = itertools::iproduct!(0..4, 0..5, 0..13).map(|(x, y, z)| glam::IVec3::new(x, y, z).as_dvec3());
            let hull = hull_of(points.map(|point| turn.transform_point3(point))).unwrap();
            let sizes = [hull.volume, hull.area, hull.max_diameter, hull.min_width].into_iter().chain(hull.box_lengths);
            sizes.zip([144.0, 192.0, 13.0, 3.0, 12.0, 4.0, 3.0]).for_each(|(got, want)| assert_near(got, want, 1e-6));
        }
    }

    #[test]
    fn diameters_match_a_search_of_all_pairs() {
        let mut random = fastrand::Rng::with_seed(2);
        for round in 0..60 {
            let point =
                |_| Some(random_point(&mut random, 1.0)).map(|at| if round % 2 == 0 { at } else { at.normalize() });
            let points = Vec::from_iter((0..4 + round / 3).filter_map(point));
            let segments = Vec::from_iter(points.iter().array_combinations().map(|[a, b]| a - b));
            let width = |normal: DVec3| segments.iter().map(|each| each.dot(normal).abs()).fold(0.0, f64::max);
            let normals = segments.iter().array_combinations().filter_map(|[a, b]| a.cross(*b).try_normalize());
            let hull = hull_of(points.clone()).unwrap();
            assert_near(hull.min_width, normals.map(width).fold(f64::INFINITY, f64::min), 1e-9);
            assert_near(hull.max_diameter, segments.iter().map(|each| each.length()).fold(0.0, f64::max), 1e-12);
        }
    }

    #[test]
    fn the_least_box_of_a_tetrahedron_lies_on_none_of_its_faces() {
        let corners = [[0.0, 0.0, 0.0], [1.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]];
        let hull = hull_of(corners.map(|corner| DQuat::from_rotation_x(0.3) * DVec3::from(corner))).unwrap();
        hull.box_lengths.into_iter().for_each(|side| assert_near(side, 1.0, 1e-4));
    }

    #[test]
    fn a_flat_shape_has_no_width_and_a_line_no_hull() {
        let hull = hull_of([DVec3::ZERO, DVec3::X * 4.0, DVec3::Y * 3.0, DVec3::new(4.0, 3.0, 0.0)]).unwrap();
        assert_eq!((hull.volume, hull.min_width, hull.max_diameter), (0.0, 0.0, 5.0));
        hull.box_lengths.into_iter().zip([4.0, 3.0, 0.0]).for_each(|(got, want)| assert_near(got, want, 1e-6));
        assert_eq!(hull_of([DVec3::ZERO, DVec3::X, DVec3::X * 2.0]), None);
    }
}
