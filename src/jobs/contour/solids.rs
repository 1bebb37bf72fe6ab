//! Stacks extruded contours.

use glam::{DAffine3, DMat3, DVec3};

use crate::options::{CENTER, EXTRUDE, LAYERS};
use isomarch_core::contour::extrude;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Plane, f32_spacing};
use isomarch_core::mesh::{Surface, TriangleMesh};
use isomarch_formats::contour::Drawing;

/// How contours become solids, once they have been placed.
#[derive(Clone, Copy)]
pub struct Extrusion {
    /// From the foot of a solid to its top.
    pub rise: DVec3,
    /// The most that the solids of one layer may rise together, in units of `rise`.
    pub room: f64,
}

/// Each layer stands on its plane. The levels of one plane stand on one another, the widest lowest.
pub fn stack(drawing: &Drawing, Extrusion { rise, room }: Extrusion) -> Result<Surface> {
    let mut layers = Vec::new();
    for figures in drawing.figures.chunk_by(|a, b| a.layer == b.layer) {
        let (normal, mut layer) = (figures[0].plane.normal, TriangleMesh::default());
        let (offset, height) = (figures[0].plane.offset - normal.dot(drawing.origin), rise.dot(normal).abs());
        let total_height = height * figures.len() as f64;
        if figures.len() as f64 > room * (1.0 + 1e-9) {
            bail!(
                InvalidOptions,
                "the layers would overlap; {EXTRUDE}, times the number of levels, must not exceed {LAYERS}"
            );
        }
        for (index, figure) in figures.iter().enumerate() {
            let below = if figure.is_below_its_level() { figures.len() - 1 - index } else { index };
            let shift = figure.plane.project(drawing.origin);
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
                &mut layer,
            )?;
        }
        // Placing may have mirrored or sheared the direction in which they rise.
        let lean = rise / height - normal;
        if lean.length() > 1e-9 {
            let shear = DMat3::IDENTITY + DMat3::from_cols(lean * normal.x, lean * normal.y, lean * normal.z);
            layer.transform(DAffine3::from_mat3_translation(shear, -lean * offset));
        }
        layers.push(layer);
    }
    let mut surface = Surface::from(TriangleMesh::joined(&Vec::from_iter(&layers)));
    surface.move_to(drawing.origin);
    Ok(surface)
}
