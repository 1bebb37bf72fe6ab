//! Stacks extruded contours.

use crate::contour::extrude;
use crate::error::{Error, Result, bail};
use crate::formats::contour::Drawing;
use crate::geometry::{Plane, f32_spacing};
use crate::mesh::Mesh;

/// Layers stand on their planes, and the levels of one plane on one another, the widest lowest.
pub fn solids(drawing: &Drawing, height: f64, layer_step: Option<f64>) -> Result<Mesh> {
    let mut mesh = Mesh::default();
    for figures in drawing.figures.chunk_by(|a, b| a.layer == b.layer) {
        let total = height * figures.len() as f64;
        if layer_step.is_some_and(|step| total > step * (1.0 + 1e-9)) {
            return Err(Error::usage(
                "the layers would overlap; --extrude, times the number of levels, must not exceed --layers",
            ));
        }
        for (index, figure) in figures.iter().enumerate() {
            let storey = if figure.is_below_its_level() { figures.len() - 1 - index } else { index };
            let plane = Plane { offset: figure.plane.offset + height * storey as f64, ..figure.plane };
            // Solids that shared a face would weld into something that is none.
            let across = if plane.normal.abs().max_element() == 1.0 { 0.0 } else { drawing.page.max_abs_coordinate() };
            let gap = 4.0 * f32_spacing(figure.plane.offset.abs() + total + across);
            if height < 4.0 * gap || gap.is_nan() {
                bail!(
                    "32-bit floats cannot hold a height of {height:?} at these coordinates; change it, or try --center"
                );
            }
            extrude(&figure.contour, plane, if drawing.figures.len() > 1 { height - gap } else { height }, &mut mesh)?;
        }
    }
    Ok(mesh)
}
