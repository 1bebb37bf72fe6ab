//! PLY headers, written by ply-rs.

use std::io;

use ply_rs::ply::{Addable, DefaultElement, ElementDef, Encoding, Header, PropertyDef, PropertyType, ScalarType};

use isomarch_core::geometry::CoordinateSystem;

/// An element whose scalar properties are given as groups of names with one type.
pub fn element(name: &str, count: u64, groups: &[(ScalarType, &[&str])]) -> ElementDef {
    let mut element = ElementDef { count: count as usize, ..ElementDef::new(name.into()) };
    for (scalar, names) in groups {
        names.iter().for_each(|&name| {
            element.properties.add(PropertyDef::new(name.into(), PropertyType::Scalar(scalar.clone())))
        });
    }
    element
}

pub fn bytes(
    ascii: bool,
    system: CoordinateSystem,
    comments: Vec<String>,
    elements: [ElementDef; 2],
) -> io::Result<Vec<u8>> {
    let mut header = Header::new();
    header.encoding = if ascii { Encoding::Ascii } else { Encoding::BinaryLittleEndian };
    header.comments = [comments, system.words()].concat();
    elements.into_iter().for_each(|element| header.elements.add(element));
    let mut bytes = Vec::new();
    ply_rs::writer::Writer::<DefaultElement>::new().write_header(&mut bytes, &header)?;
    Ok(bytes)
}
