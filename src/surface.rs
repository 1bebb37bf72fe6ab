//! What a program sees of a surface.

use bytemuck::TransparentWrapper;

use crate::Label;

/// One named triangle mesh of a [`Model`](crate::Model).
#[derive(Debug, Clone, Default)]
#[repr(transparent)]
pub struct Surface(isomarch_core::mesh::Surface);

impl Surface {
    pub(crate) fn of_all(surfaces: &[isomarch_core::mesh::Surface]) -> &[Self] {
        Self::wrap_slice(surfaces)
    }

    /// The label's name, or else one made from the label's value or the file's name. In a scene it also tells the
    /// input, the level, the frame and the body.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Red, green and blue in sRGB. Labels and the objects of a scene have a colour, and others only if it is given.
    pub fn colour(&self) -> Option<[u8; 3]> {
        self.0.colour
    }

    /// The colour of each vertex in sRGB, or nothing. See [`colour_by`](crate::SceneOptions::colour_by).
    pub fn vertex_colours(&self) -> &[[u8; 3]] {
        &self.0.vertex_colours.colours
    }

    /// The values that those colours stand for, or nothing.
    pub fn vertex_values(&self) -> &[f32] {
        &self.0.vertex_colours.values
    }

    /// The label that this surface encloses, if the grid was meshed by label.
    pub fn label(&self) -> Option<&Label> {
        self.0.label.as_ref()
    }

    /// The position of each vertex, as PLY and OBJ will hold it. Unless the mesh is far from the origin, it converts to `f32` exactly.
    pub fn vertices(&self) -> &[[f64; 3]] {
        &self.0.vertices
    }

    /// Indices into [`vertices`](Self::vertices), counter-clockwise as seen from outside.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.0.triangles
    }

    /// The sum of the triangles' areas.
    pub fn area(&self) -> f64 {
        self.0.area()
    }

    /// The enclosed volume, or `None` if the surface is open or its winding is mixed.
    pub fn volume(&self) -> Option<f64> {
        self.0.volume()
    }
}

// SAFETY: it is `repr(transparent)` around its one field, and adds no invariant.
#[allow(unsafe_code)]
unsafe impl TransparentWrapper<isomarch_core::mesh::Surface> for Surface {}
