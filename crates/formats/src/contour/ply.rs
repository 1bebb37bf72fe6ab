//! PLY with edges and no faces, in world coordinates. Positions are `double`, which map coordinates need.

use std::io::{self, Write};

use ply_rs::ply::ScalarType::{Double, Int};

use super::{Drawing, Format};
use crate::ply_header::{self, element};
use crate::{Encoding, FileType};

pub(super) const FORMAT: Format =
    Format { file_type: FileType { name: "ply", encoding: Encoding::Either }, note: |_| None, write };

fn write(drawing: &Drawing, out: &mut dyn Write) -> io::Result<()> {
    let mut vertices = Vec::new();
    let mut edges = Vec::new();
    for figure in &drawing.figures {
        for (points, is_ring) in figure.contour.paths() {
            let sides = 0..points.len() - usize::from(!is_ring);
            edges.extend(sides.map(|side| [side, (side + 1) % points.len()].map(|end| (vertices.len() + end) as u32)));
            vertices.extend(points.iter().map(|&point| figure.plane.to_world(point.into()).to_array()));
        }
    }
    let elements = [
        element("vertex", vertices.len() as u64, &[(Double, &["x", "y", "z"])]),
        element("edge", edges.len() as u64, &[(Int, &["vertex1", "vertex2"])]),
    ];
    out.write_all(&ply_header::bytes(drawing.ascii, drawing.system, vec!["isomarch".into()], elements)?)?;
    if drawing.ascii {
        vertices.iter().try_for_each(|[x, y, z]| writeln!(out, "{x} {y} {z}"))?;
        return edges.iter().try_for_each(|[from, to]| writeln!(out, "{from} {to}"));
    }
    vertices.as_flattened().iter().try_for_each(|coordinate| out.write_all(&coordinate.to_le_bytes()))?;
    edges.as_flattened().iter().try_for_each(|index| out.write_all(&index.to_le_bytes()))
}
