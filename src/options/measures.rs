//! What is measured, of one surface or of two.

use std::path::PathBuf;

use super::values::*;

options! {
    /// The metrics that cost extra, and need the whole mesh in memory.
    MetricsOptions at metrics, "Measuring" {
        /// Also count the triangles that cut or touch others, as the defect `self_intersections`.
        intersections: bool => INTERSECTIONS = SWITCH;
        /// Measure each connected surface on its own.
        per_component: bool => PER_COMPONENT = SWITCH;
        /// Measure the convex hull, Feret's diameters and the smallest bounding box.
        hull: bool => HULL = SWITCH;
        /// Measure the local thickness. With the other side inside, that is the pore size.
        thickness: bool => THICKNESS = SWITCH;
        /// Look for walls that are thinner than T in the final mesh, and fail the check if there is one.
        min_wall: Option<f64> => MIN_WALL = POSITIVE.called("T");
        /// Measure the values of another grid within each object, such as their mean.
        ///
        /// It is laid on the input as that of [`colour_by`](crate::SceneOptions::colour_by) is.
        values: Option<PathBuf> => VALUES = PATH;
        /// Measure the morphology features of the IBSI, by its own definitions.
        ibsi: bool => IBSI = SWITCH;
    }
}

options! {
    /// What [`Pipeline::compare`](crate::Pipeline::compare) measures, beyond distances and overlap.
    CompareOptions at compare, "Comparing" {
        /// Also give the surface Dice: the share of both surfaces that lies within D of the other.
        tolerance: Option<f64> => TOLERANCE = NOT_NEGATIVE;
    }
}
