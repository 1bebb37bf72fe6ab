//! The options of one kind of result: mesh files or contours.

use std::path::PathBuf;

use super::values::*;
use isomarch_core::geometry::direction;

options! {
    /// How a mesh is written.
    WriteOptions at write, "Writing files" {
        /// The format, where there is no extension that names one.
        format: Option<MeshFormat> => FORMAT = choice!("FORMAT":
            "stl" => MeshFormat::Stl, "ply" => MeshFormat::Ply, "obj" => MeshFormat::Obj, "glb" => MeshFormat::Glb,
            "3mf" => MeshFormat::ThreeMf, "vtp" => MeshFormat::Vtp, "smesh" => MeshFormat::Smesh,
            "neuroglancer" => MeshFormat::Neuroglancer, "html" => MeshFormat::Html
        );
        /// Write STL and PLY as text.
        ascii: bool => ASCII = SWITCH;
        /// Write smooth vertex normals, in PLY, OBJ and GLB.
        ///
        /// The last two split them at [sharp](crate::SurfaceOptions::sharp) edges.
        normals: bool => NORMALS = SWITCH;
        /// Write a mask on the samples of this grid, in place of a mesh.
        ///
        /// It has 1 inside and 0 outside, or labels if there are several objects. The format is NIfTI, NRRD or NumPy's.
        like: Option<PathBuf> => LIKE = PATH.called("GRID");
    }
}

options! {
    /// What [`Pipeline::contours`](crate::Pipeline::contours) outlines, beyond the pipeline's own levels.
    ContourOptions at contour, "Choosing the contours" {
        /// Make a contour at every multiple of STEP within the samples' range.
        every: Option<f64> => EVERY = POSITIVE.called("STEP");
        /// Outline the regions between consecutive levels.
        bands: bool => BANDS = SWITCH;
        /// The plane to cut a volume along: z=12.5, or a point and a normal as PX,PY,PZ:NX,NY,NZ.
        plane: Option<CutPlane> => PLANE = CUT_PLANE;
        /// Cut the whole volume into parallel planes this far apart, along z or parallel to the plane that is given.
        layers: Option<f64> => LAYERS = POSITIVE.called("STEP");
        /// Drop points that lie within D of the outline. Rings never come to cross.
        tolerance: Option<f64> => TOLERANCE = NOT_NEGATIVE;
        /// Extrude the outlines into a solid of this height, for output in a mesh format.
        extrude: Option<f64> => EXTRUDE = POSITIVE.called("H");
    }
}

/// A format in which meshes are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshFormat {
    /// STL, which holds one surface.
    Stl,
    /// PLY. Several labels are told apart by a property.
    Ply,
    /// Wavefront OBJ.
    Obj,
    /// Binary glTF, in metres and with y up.
    Glb,
    /// 3MF.
    ThreeMf,
    /// VTK's XML polygonal data. Each triangle has the labels on its two sides.
    Vtp,
    /// TetGen's surface mesh, with a point in each region.
    Smesh,
    /// Neuroglancer's precomputed meshes, in nanometres. The output is a folder.
    Neuroglancer,
    /// One web page with the meshes and a viewer, which needs no network.
    Html,
}

impl MeshFormat {
    pub(crate) fn extension(self) -> &'static str {
        FORMAT.syntax.choices[self as usize]
    }
}

/// A plane through a volume, in the output's coordinates.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum CutPlane {
    /// One on which a coordinate is constant.
    Across {
        /// 0, 1 or 2, for x, y or z.
        axis: usize,
        /// The coordinate.
        offset: f64,
    },
    /// Any plane.
    Through {
        /// A point on it.
        point: [f64; 3],
        /// Of any length but zero.
        normal: [f64; 3],
    },
}

const CUT_PLANE: Value<CutPlane> =
    Value::new(Form::Plane, "PLANE", cut_plane).range("finite, with a normal that is not zero", |plane| match *plane {
        CutPlane::Across { axis, offset } => axis < 3 && offset.is_finite(),
        CutPlane::Through { point, normal } => are_finite(&point) && direction(normal).is_some(),
    });

pub(super) fn cut_plane(text: &str) -> Parsed<CutPlane> {
    if let Some((name, offset)) = text.split_once('=') {
        return Ok(CutPlane::Across { axis: axis(name)?, offset: finite(offset)? });
    }
    let (point, normal) = text.split_once(':').ok_or("give z=12.5, or PX,PY,PZ:NX,NY,NZ")?;
    Ok(CutPlane::Through { point: vector(point)?, normal: vector(normal)? })
}

#[test]
fn each_format_is_listed_in_its_own_place() {
    for &name in FORMAT.syntax.choices {
        let mut options = super::JobOptions::default();
        FORMAT.set(&mut options, name.as_ref()).unwrap();
        assert_eq!(options.write.format.map(MeshFormat::extension), Some(name));
    }
}
