//! Writes STL.
//!
//! stl_io is the reference that this must match byte for byte. It is not the writer, since it needs the count first,
//! has no title, and takes three times as long to encode.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::{FACET_BYTES, TITLE_BYTES};
use crate::mesh::records::{push_line, write_blocks};
use crate::mesh::{Encoder, PatchWriter, Place, WriteSettings};
use crate::{Output, Sink};
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::PART;
use isomarch_core::mesh::{LANES, Patch, Surface, corners};

/// The most triangles of a patch that are encoded ahead of writing; the rest are encoded as they are written.
/// One layer can have millions, such as the cap of a wide grid.
const ENCODED_AHEAD: usize = 1 << 17;
const BLOCK: usize = 1 << 14;

fn split(patch: &Patch) -> (&[[u32; 3]], &[[u32; 3]]) {
    patch.triangles.split_at(patch.triangles.len().min(ENCODED_AHEAD))
}

struct Writer<'a> {
    file: &'a File,
    settings: WriteSettings,
    triangles: u64,
    block: Vec<u8>,
}

fn title(settings: WriteSettings) -> String {
    [vec!["isomarch".into()], settings.system.words()].concat().join(" ")
}

fn start(settings: WriteSettings, triangles: u64) -> Result<Vec<u8>> {
    match u32::try_from(triangles) {
        _ if settings.ascii => Ok(format!("solid {}\n", title(settings)).into()),
        Ok(count) => Ok([format!("{:TITLE_BYTES$}", title(settings)).as_bytes(), &count.to_le_bytes()].concat()),
        Err(_) => bail!(
            TooLarge,
            "binary STL holds at most 2^32 − 1 triangles, and the mesh has more; keep it in several files with {PART}"
        ),
    }
}

fn end(settings: WriteSettings) -> Vec<u8> {
    if settings.ascii { format!("endsolid {}\n", title(settings)).into() } else { vec![] }
}

pub fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    out.write_all(&start(settings, surfaces.iter().map(|surface| surface.triangles.len() as u64).sum())?)?;
    let encode = if settings.ascii { encode_text } else { encode_binary };
    for surface in surfaces {
        let vertices = surface.positions();
        write_blocks(out, &surface.triangles, |run, bytes| encode(&vertices, run, bytes))?;
    }
    Ok(out.write_all(&end(settings))?)
}

pub fn stream(output: &Output, settings: WriteSettings) -> Result<Box<dyn PatchWriter + '_>> {
    (&output.file).write_all(&start(settings, 0)?)?;
    Ok(Box::new(Writer { file: &output.file, settings, triangles: 0, block: vec![] }))
}

/// Writes a patch where it belongs in a binary file, with the header if it is the first.
pub fn write_at(patch: &Patch, Place { before, total }: Place, settings: WriteSettings, mut file: &File) -> Result<()> {
    let (header, mut bytes) = (start(settings, total[1])?, Vec::new());
    if before == [0; 2] {
        file.rewind().and_then(|()| file.write_all(&header))?;
    }
    encode_binary(&patch.vertices, &patch.triangles, &mut bytes);
    file.seek(SeekFrom::Start(header.len() as u64 + FACET_BYTES as u64 * before[1]))?;
    Ok(file.write_all(&bytes)?)
}

impl PatchWriter for Writer<'_> {
    fn encoder(&self) -> Encoder {
        let encode = if self.settings.ascii { encode_text } else { encode_binary };
        Box::new(move |patch, bytes| encode(&patch.vertices, split(patch).0, bytes))
    }

    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()> {
        self.triangles += patch.triangles.len() as u64;
        // Called only for its check, to fail as soon as there are too many triangles.
        start(self.settings, self.triangles)?;
        self.file.write_all(encoded)?;
        let encode = if self.settings.ascii { encode_text } else { encode_binary };
        for triangles in split(patch).1.chunks(BLOCK) {
            encode(&patch.vertices, triangles, &mut self.block);
            self.file.write_all(&self.block)?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.file.write_all(&end(self.settings))?;
        self.file.rewind()?;
        Ok(self.file.write_all(&start(self.settings, self.triangles)?)?)
    }
}

/// The x, y and z of up to eight unit normals; zero for a triangle without area.
#[inline(always)]
fn normals<S: Simd>(simd: S, vertices: &[[f32; 3]], triangles: &[[u32; 3]]) -> [[f32; LANES]; 3] {
    let [a, b, c] = corners(simd, vertices, triangles);
    let normal = (b - a).cross(c - a);
    let unit = normal * (f64x8::splat(simd, 1.0) / normal.dot(normal).sqrt().max(f64::MIN_POSITIVE));
    let mut components = [[0.0; LANES]; 3];
    for (narrow, wide) in components.iter_mut().zip(unit.0) {
        for lane in 0..LANES {
            narrow[lane] = wide[lane] as f32;
        }
    }
    components
}

fn encode_binary(vertices: &[[f32; 3]], triangles: &[[u32; 3]], bytes: &mut Vec<u8>) {
    bytes.resize(triangles.len() * FACET_BYTES, 0);
    dispatch!(Level::new(), simd => fill_facets(simd, vertices, triangles, bytes.as_chunks_mut().0));
}

#[inline(always)]
fn fill_facets<S: Simd>(simd: S, vertices: &[[f32; 3]], triangles: &[[u32; 3]], facets: &mut [[u8; FACET_BYTES]]) {
    for (run, facets) in triangles.chunks(LANES).zip(facets.chunks_mut(LANES)) {
        let [x, y, z] = normals(simd, vertices, run);
        for (lane, (&[a, b, c], facet)) in (0..LANES).zip(run.iter().zip(facets)) {
            let vectors =
                [[x[lane], y[lane], z[lane]], vertices[a as usize], vertices[b as usize], vertices[c as usize]];
            for (slot, number) in facet.as_chunks_mut().0.iter_mut().zip(vectors.as_flattened()) {
                *slot = number.to_le_bytes();
            }
            facet[48..].fill(0);
        }
    }
}

fn encode_text(vertices: &[[f32; 3]], triangles: &[[u32; 3]], text: &mut Vec<u8>) {
    text.clear();
    for run in triangles.chunks(LANES) {
        let normals = dispatch!(Level::new(), simd => normals(simd, vertices, run));
        for (lane, triangle) in run.iter().enumerate() {
            push_line(text, "facet normal ", normals.map(|component| component[lane]));
            text.extend_from_slice(b" outer loop\n");
            triangle.iter().for_each(|&vertex| push_line(text, "  vertex ", vertices[vertex as usize]));
            text.extend_from_slice(b" endloop\nendfacet\n");
        }
    }
}
