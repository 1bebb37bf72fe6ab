//! Reads STL. stl_io is not used, because it reads on one core, and of a text file only the first solid.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use super::{FACET_BYTES, HEADER_BYTES, TITLE_BYTES};
use crate::mesh::faces::Faces;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::mesh::{Surface, TriangleMesh, VertexColours, Welder};

pub fn starts_with_solid(head: &[u8]) -> bool {
    text::starts_with(head, "solid")
}

fn is_binary(head: &[u8]) -> bool {
    text::decode(head)
        .chars()
        .any(|character| character.is_control() && !character.is_whitespace() && character != '\x1a')
}

/// The triangle count in a binary header, and the file size that it implies.
fn declared(head: &[u8]) -> Option<(u64, u64)> {
    let count = u64::from(u32::from_le_bytes(*head.get(TITLE_BYTES..)?.first_chunk()?));
    Some((count, HEADER_BYTES as u64 + count * FACET_BYTES as u64))
}

/// Whether this looks like binary STL. The format has no signature, so the file size must match the triangle
/// count. A pipe has no size, so any binary content passes.
pub fn looks_like_binary_stl(head: &[u8], input: &Input) -> bool {
    declared(head).is_some_and(|(_, size)| size == input.size_limit() || (input.is_pipe() && is_binary(head)))
}

pub fn read(input: &Input) -> Result<(Surface, CoordinateSystem)> {
    let input = input.spooled()?;
    let head = input.head()?;
    // Many binary files start with "solid" too.
    if !looks_like_binary_stl(&head, &input) && !is_binary(&head) {
        return read_text(&input.text()?);
    }
    let Some((count, size)) = declared(&head) else { return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()) };
    let held = (input.size_limit() - HEADER_BYTES as u64) / FACET_BYTES as u64;
    // Some writers add a few bytes. After no triangle at all, those show that the file is something else.
    if held != count || (count == 0 && size != input.size_limit()) {
        let fault = if size > input.size_limit() { "truncated, or not STL" } else { "corrupt, or not STL" };
        bail!(Malformed, "the header counts {count} triangles, but there is room for {held}; the file is {fault}");
    }
    let corners = |facets: Range<usize>| {
        let (mut file, mut bytes) = (input.seekable(), vec![0; facets.len() * FACET_BYTES]);
        file.seek(SeekFrom::Start((HEADER_BYTES + facets.start * FACET_BYTES) as u64))?;
        file.read_exact(&mut bytes)?;
        // The corners follow the normal.
        let of_facet = |facet: &[u8]| bytemuck::pod_read_unaligned::<[[[u8; 4]; 3]; 3]>(&facet[12..48]);
        Ok(bytes
            .chunks(FACET_BYTES)
            .map(|facet| of_facet(facet).map(|corner| corner.map(f32::from_le_bytes)))
            .collect())
    };
    let system = CoordinateSystem::find_in(&String::from_utf8_lossy(&head[..TITLE_BYTES]));
    Ok((TriangleMesh::of_soup(count as usize, &corners)?.into(), system))
}

fn read_text(text: &str) -> Result<(Surface, CoordinateSystem)> {
    let mut welder = Welder::default();
    let mut faces = Faces::default();
    let mut system = None;
    let mut is_in_solid = false;
    let mut is_in_facet = false;
    let mut words = text::lines(text)
        .flat_map(|(line, rest)| rest.split_whitespace().map(move |word| (line, word, rest)))
        .peekable();
    while let Some((line, word, whole_line)) = words.next() {
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        if is_in_facet && is("vertex") {
            let mut coordinate = || {
                let (line, word, _) = words.next().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
                text::coordinate(line, word)
            };
            faces.push_corner(welder.index([coordinate()?, coordinate()?, coordinate()?]).into())?;
        } else if is("facet") && words.peek().is_some_and(|(_, next, _)| next.eq_ignore_ascii_case("normal")) {
            if std::mem::replace(&mut is_in_facet, true) {
                bail!(Malformed, "line {line}: a facet starts within another; the file is corrupt");
            }
        } else if is_in_facet && is("endfacet") {
            faces.end_face();
            is_in_facet = false;
        } else if is("solid") && whole_line.starts_with(word) {
            is_in_solid = true;
            system.get_or_insert_with(|| CoordinateSystem::find_in(whole_line));
        } else if is("endsolid") || (is("end") && !is_in_facet) {
            is_in_solid = false;
        } else if (is("vertex") || is("endfacet")) && whole_line.starts_with(word) {
            bail!(Malformed, "line {line}: '{word}' stands outside a facet; the file is corrupt");
        }
    }
    match system {
        None => bail!(Malformed, "this is text, but has no 'solid'; export the mesh as STL again"),
        Some(_) if is_in_solid || is_in_facet => {
            bail!(Malformed, "there is no 'endsolid' at the end; the file is truncated")
        }
        Some(system) => {
            let mut surface = faces.into_surface(welder.vertices, VertexColours::default())?;
            surface.drop_unused_vertices();
            Ok((surface, system))
        }
    }
}
