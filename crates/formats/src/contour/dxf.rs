//! DXF release 12, which every CAD program and cutter reads: a polyline for each ring or line.

use std::io::{self, Write};

use super::{Drawing, Figure, Format, push_pair, write_paths};
use crate::{Encoding, FileType};
use isomarch_core::geometry::Unit;

pub(super) const FORMAT: Format =
    Format { file_type: FileType { name: "dxf", encoding: Encoding::Text }, note: |_| None, write };

/// The value of `$INSUNITS`.
fn unit_code(units: Option<Unit>) -> u8 {
    match units {
        Some(Unit::Inch) => 1,
        Some(Unit::Foot) => 2,
        Some(Unit::Millimetre) => 4,
        Some(Unit::Centimetre) => 5,
        Some(Unit::Metre) => 6,
        Some(Unit::Kilometre) => 7,
        Some(Unit::Angstrom) => 11,
        Some(Unit::Nanometre) => 12,
        Some(Unit::Micrometre) => 13,
        _ => 0,
    }
}

/// The figure's DXF layer name. These may not contain a full stop, so it becomes `P`.
fn layer(figure: &Figure) -> String {
    figure.name().to_uppercase().replace('.', "P")
}

fn write(drawing: &Drawing, out: &mut dyn Write) -> io::Result<()> {
    write!(
        out,
        "0\nSECTION\n2\nHEADER\n9\n$ACADVER\n1\nAC1009\n9\n$INSUNITS\n70\n{}\n0\nENDSEC\n",
        unit_code(drawing.system.units)
    )?;
    write!(out, "0\nSECTION\n2\nTABLES\n0\nTABLE\n2\nLAYER\n70\n{}\n", drawing.figures.len().min(i16::MAX as usize))?;
    for (figure, colour) in drawing.figures.iter().zip((1..=7).cycle()) {
        write!(out, "0\nLAYER\n2\n{}\n70\n0\n62\n{colour}\n6\nCONTINUOUS\n", layer(figure))?;
    }
    write!(out, "0\nENDTAB\n0\nENDSEC\n0\nSECTION\n2\nENTITIES\n")?;
    for figure in &drawing.figures {
        let layer = layer(figure);
        let elevation = drawing.heights.map_or(figure.plane.offset, |heights| heights.apply(figure.levels().0));
        let vertex = format!("0\nVERTEX\n8\n{layer}\n10\n");
        write_paths(out, figure.contour.paths(), |text, points, is_ring| {
            let flags = u8::from(is_ring);
            text.extend(
                format!("0\nPOLYLINE\n8\n{layer}\n66\n1\n10\n0\n20\n0\n30\n{elevation}\n70\n{flags}\n").bytes(),
            );
            points.iter().for_each(|&point| push_pair(text, point, [&vertex, "\n20\n", "\n"]));
            text.extend(format!("0\nSEQEND\n8\n{layer}\n").bytes());
        })?;
    }
    write!(out, "0\nENDSEC\n0\nEOF\n")
}
