//! Stacks extruded contours.

use crate::options::{CENTER, EXTRUDE, LAYERS};
use isomarch_core::contour::extrude;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Plane, f32_spacing};
use isomarch_core::mesh::Surface;
use isomarch_formats::contour::Drawing;

/// Each layer stands on its plane. The levels of one plane stand on one another, the widest lowest.
pub fn stack(drawing: &Drawing, height: f64, layer_step: Option<f64>) -> Result<Surface> {
    let mut surface = Surface::default();
    for figures in drawing.figures.chunk_by(|a, b| a.layer == b.layer) {
        let total_height = height * figures.len() as f64;
        if layer_step.is_some_and(|step| total_height > step * (1.0 + 1e-9)) {
            bail!(
                InvalidOptions,
                "the layers would overlap; {EXTRUDE}, times the number of levels, must not exceed {LAYERS}"
            );
        }
        for (index, figure) in figures.iter().enumerate() {
            let below = if figure.is_below_its_level() { figures.len() - 1 - index } else { index };
            let (offset, shift) =
                (figure.plane.offset - figure.plane.normal.dot(drawing.origin), figure.plane.project(drawing.origin));
            let plane = Plane { offset: offset + height * below as f64, ..figure.plane };
            let page = drawing.page.translated(-shift.extend(0.0));
            // A gap keeps the solids apart, since two that shared a face would weld into a non-manifold mesh.
            // On an oblique plane, the rounding of all three coordinates counts.
            let across = if plane.normal.abs().max_element() == 1.0 { 0.0 } else { page.max_abs_coordinate() };
            let gap = 4.0 * f32_spacing(offset.abs() + total_height + across);
            if height < 4.0 * gap || gap.is_nan() {
                bail!(
                    OptionMismatch,
                    "32-bit floats cannot hold a height of {height:?} at these coordinates; change it, or try {CENTER}"
                );
            }
            extrude(
                &figure.contour,
                shift,
                plane,
                if drawing.figures.len() > 1 { height - gap } else { height },
                &mut surface,
            )?;
        }
    }
    surface.move_to(drawing.origin);
    Ok(surface)
}
