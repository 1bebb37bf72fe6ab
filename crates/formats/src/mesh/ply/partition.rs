//! PLY for labels that conform: each triangle once, with the labels `inside` and `outside` it.
//!
//! A comment gives each label's value, its voxels, its colour and any name. The name is in hexadecimal, since PLY's header
//! is ASCII and readers search it for keywords. Where a `double` would round a label, faces have the place of its comment.
//!
//! The comment `isomarch numbered` marks a file whose faces have places. The background is 0, or if 0 is a label, the
//! number in the comment `isomarch background`.

use std::collections::BTreeMap;
use std::io::Write;

use ply_rs::ply::{Addable, PropertyDef, PropertyType, ScalarType};

use super::objects;
use super::write::{Extras, check_size, encode_coloured, face_element, is_exact};
use crate::mesh::WriteSettings;
use crate::mesh::description::{described, is_label};
use crate::mesh::records::write_ranges;
use crate::{ply_header, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Coordinate;
use isomarch_core::mesh::{BACKGROUND, Label, Partition, Surface, TriangleMesh};

const MARK: &str = "isomarch conforming";
/// The comments that say that the faces have places, and what stands for the background if that is not 0.
const NUMBERED: &str = "isomarch numbered";
const BACKGROUND_IS: &str = "isomarch background ";
pub(super) const SIDES: [&str; 2] = ["inside", "outside"];

/// Whether these first bytes are those of such a file.
pub fn is_partition(head: &[u8]) -> bool {
    let head = text::decode(head);
    head.starts_with("ply") && text::lines(&head).take(8).any(|(_, line)| line.strip_prefix("comment ") == Some(MARK))
}

pub(super) fn write<C: Coordinate + ryu::Float>(
    partition: &Partition<C>,
    settings: WriteSettings,
    out: &mut (impl Write + Send + ?Sized),
) -> Result<()> {
    let Partition { vertices, vertex_colours, triangles, sides, regions } = partition;
    check_size(vertices.len() as u64)?;
    let mut values = partition.values();
    let is_numbered = !values.iter().all(|&value| is_exact(value));
    if is_numbered {
        values = (0..values.len() as i128).collect();
    }
    let remarks =
        [is_numbered.then(|| NUMBERED.into()), (values[0] != 0).then(|| format!("{BACKGROUND_IS}{}", values[0]))];
    let fits = values.iter().all(|&value| i32::try_from(value).is_ok());
    let mut face = face_element(triangles.len() as u64);
    for name in SIDES {
        let scalar = if fits { ScalarType::Int } else { ScalarType::Double };
        face.properties.add(PropertyDef::new(name.into(), PropertyType::Scalar(scalar)));
    }
    let vertex = Extras::of::<C>(vertex_colours).vertex_element(vertices.len() as u64, false);
    let scale = vertex_colours.scale.as_ref().map(|_| {
        objects::comment(
            &TriangleMesh { vertex_colours: vertex_colours.select(0..0), ..TriangleMesh::default() }.into(),
        )
    });
    let comments = [Some(MARK.into())]
        .into_iter()
        .chain(remarks)
        .chain(regions.iter().map(comment))
        .chain([scale])
        .flatten()
        .collect();
    out.write_all(&ply_header::bytes(settings.ascii, settings.system, comments, [vertex, face])?)?;

    write_ranges(out, [vertices.len()].into_iter(), |(_, range), bytes| {
        encode_coloured(&vertices[range.clone()], (vertex_colours, range.start), &[], settings.ascii, bytes)
    })?;
    write_ranges(out, [triangles.len()].into_iter(), |(_, range), bytes| {
        for (&[a, b, c], sides) in triangles[range.clone()].iter().zip(&sides[range]) {
            let [inside, outside] = [values[sides[0] as usize], values[sides[1] as usize]];
            if settings.ascii {
                bytes.extend(format!("3 {a} {b} {c} {inside} {outside}\n").bytes());
                continue;
            }
            bytes.push(3);
            bytes.extend_from_slice(bytemuck::bytes_of(&[a.to_le(), b.to_le(), c.to_le()]));
            match fits {
                true => {
                    bytes.extend_from_slice(bytemuck::bytes_of(&[(inside as i32).to_le(), (outside as i32).to_le()]))
                }
                false => bytes.extend([inside, outside].into_iter().flat_map(|value| (value as f64).to_le_bytes())),
            }
        }
    })
}

fn comment(region: &Surface) -> Option<String> {
    let Label { value, voxels, name, .. } = region.label.as_ref()?;
    let name = name.as_ref().map(|name| format!(" {}", hex::encode(name))).unwrap_or_default();
    Some(format!("label {value} {voxels} {}{name}", hex::encode(region.colour?)))
}

fn region_in(comment: &str) -> Option<(i128, Surface)> {
    let mut words = comment.strip_prefix("comment label ")?.split_whitespace();
    let (value, voxels) = (words.next()?.parse().ok().filter(is_label)?, words.next()?.parse().ok()?);
    let colour = hex::decode(words.next()?).ok()?.try_into().ok();
    let name = words.next().and_then(|name| String::from_utf8(hex::decode(name).ok()?).ok());
    Some((value, Surface { colour, label: Some(Label::new(value, voxels, name)), ..Surface::default() }))
}

/// From the mesh of a file, the labels on the sides of its faces, and its comments.
pub(super) fn assemble(mesh: Surface, sides: &[[f64; 2]], comments: &str) -> Result<Partition<f64>> {
    let remarks = || comments.lines().filter_map(|line| line.strip_prefix("comment "));
    let background = remarks().find_map(|remark| remark.strip_prefix(BACKGROUND_IS)?.parse().ok()).unwrap_or(0.0);
    let is_sound = |&[inside, outside]: &[f64; 2]| {
        inside.fract() == 0.0 && outside.fract() == 0.0 && inside != background && inside != outside
    };
    if sides.len() != mesh.triangles.len() || !sides.iter().all(is_sound) {
        bail!(
            Malformed,
            "each face must be a triangle, with two different labels 'inside' and 'outside'; make the file again"
        );
    }
    if let Some(value) = sides.as_flattened().iter().find(|&&value| !is_label(&(value as i128))) {
        bail!(Malformed, "a face has the label {value:e}, which is past 64 bits; make the file again");
    }
    let is_numbered = remarks().any(|remark| remark == NUMBERED);
    let key = |(place, (value, region))| (if is_numbered { place } else { value }, region);
    let mut known = BTreeMap::from_iter((1..).zip(comments.lines().filter_map(region_in)).map(key));
    let mut numbers = BTreeMap::new();
    sides
        .as_flattened()
        .iter()
        .filter(|&&value| value != background)
        .for_each(|&value| _ = numbers.insert(value as i128, 0));
    let mut regions = vec![Surface::default()];
    for (&value, number) in &mut numbers {
        *number = regions.len() as u32;
        let unknown = Surface { label: Some(Label::new(value, 0, None)), ..Surface::default() };
        regions.push(known.remove(&value).unwrap_or(unknown));
    }
    let sides = sides
        .iter()
        .map(|pair| pair.map(|value| numbers.get(&(value as i128)).copied().unwrap_or(BACKGROUND)))
        .collect();
    let TriangleMesh { vertices, triangles, mut vertex_colours, .. } = mesh.mesh;
    vertex_colours.scale =
        objects::descriptions(comments).first().and_then(|only| described(only).mesh.vertex_colours.scale);
    Ok(Partition { vertices, vertex_colours, triangles, sides, regions })
}
