//! Writes VTK's XML polygonal data, with raw appended arrays. Each triangle has the labels `inside` and `outside` it.

use super::BACKGROUND;
use crate::Sink;
use crate::mesh::WriteSettings;
use crate::mesh::records::write_blocks;
use isomarch_core::error::Result;
use isomarch_core::geometry::Coordinate;
use isomarch_core::mesh::{Partition, Surface, VertexColours};

pub fn write<C: Coordinate>(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    let partition = Partition::<C>::of(surfaces);
    let Partition { vertices, triangles, sides, vertex_colours: VertexColours { values, .. }, .. } = &partition;
    let mut labels = partition.values();
    let is_signed = labels.iter().all(|&label| i64::try_from(label).is_ok());
    if !is_signed && labels[0] < 0 {
        labels[0] = (1..).find(|free| !labels.contains(free)).unwrap_or_default();
    }
    let background = if labels[0] == 0 { String::new() } else { format!(" {BACKGROUND}{}", labels[0]) };
    let label = if is_signed { "Int64" } else { "UInt64" };
    // The sizes in bytes, each of which is written before its array.
    let sizes = [
        size_of_val(&vertices[..]),
        24 * triangles.len(),
        8 * triangles.len(),
        8 * sides.len(),
        8 * sides.len(),
        4 * values.len(),
    ];
    let array = |index: usize, kind: &str, more: &str| {
        let offset = sizes[..index].iter().sum::<usize>() + 8 * index;
        format!(r#"<DataArray type="{kind}" {more} format="appended" offset="{offset}"/>"#)
    };
    let lines = [
        r#"<?xml version="1.0"?>"#.into(),
        format!("<!-- isomarch {}{background} -->", settings.system.words().join(" ")),
        r#"<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64"><PolyData>"#.into(),
        settings.system.space.map(|space| field_data("SPACE", space.name())).unwrap_or_default(),
        format!(r#"<Piece NumberOfPoints="{}" NumberOfPolys="{}">"#, vertices.len(), triangles.len()),
        format!("<Points>{}</Points>", array(0, &format!("Float{}", 8 * size_of::<C>()), r#"NumberOfComponents="3""#)),
        format!(
            "<Polys>{}{}</Polys>",
            array(1, "Int64", r#"Name="connectivity""#),
            array(2, "Int64", r#"Name="offsets""#)
        ),
        format!(
            r#"<CellData Scalars="inside">{}{}</CellData>"#,
            array(3, label, r#"Name="inside""#),
            array(4, label, r#"Name="outside""#)
        ),
        match values.is_empty() {
            true => String::new(),
            false => format!(r#"<PointData Scalars="value">{}</PointData>"#, array(5, "Float32", r#"Name="value""#)),
        } + r#"</Piece></PolyData><AppendedData encoding="raw">"#,
        "_".into(),
    ];
    out.write_all(lines.join("\n").as_bytes())?;

    let start = |out: &mut dyn Sink, index: usize| out.write_all(&(sizes[index] as u64).to_le_bytes());
    start(out, 0)?;
    write_blocks(out, vertices.as_flattened(), |block, bytes| {
        bytes.resize(size_of_val(block), 0);
        bytes.chunks_exact_mut(size_of::<C>()).zip(block).for_each(|(slot, number)| number.write_le(slot))
    })?;
    start(out, 1)?;
    write_blocks(out, triangles.as_flattened(), |block, bytes| {
        bytes.extend(block.iter().flat_map(|&vertex| u64::from(vertex).to_le_bytes()))
    })?;
    start(out, 2)?;
    (1..=triangles.len() as u64).try_for_each(|count| out.write_all(&(3 * count).to_le_bytes()))?;
    for side in 0..2 {
        start(out, 3 + side)?;
        write_blocks(out, sides, |block, bytes| {
            bytes.extend(block.iter().flat_map(|pair| (labels[pair[side] as usize] as u64).to_le_bytes()))
        })?;
    }
    if !values.is_empty() {
        start(out, 5)?;
        values.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
    }
    Ok(out.write_all(b"\n</AppendedData></VTKFile>\n")?)
}

/// A string that describes the whole, as the numbers of its bytes. 3D Slicer looks there for the frame.
fn field_data(name: &str, text: &str) -> String {
    let bytes = String::from_iter(text.bytes().map(|byte| format!("{byte} ")));
    format!(
        r#"<FieldData><Array type="String" Name="{name}" NumberOfTuples="1" format="ascii">{bytes}0</Array></FieldData>"#
    )
}
