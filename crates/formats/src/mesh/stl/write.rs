//! Writes STL.
//!
//! stl_io is the reference that this must match byte for byte. It is not the writer, since it needs the count first,
//! has no title, and takes three times as long to encode.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use glam::{Mat4, Vec4};

use super::{FACET_BYTES, TITLE_BYTES};
use crate::mesh::records::{push_line, write_blocks};
use crate::mesh::{Encoder, PatchWriter, Place, WriteSettings};
use crate::{Output, Sink};
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::PART;
use isomarch_core::mesh::{LANES, Patch, Surface, Vectors};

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

fn encode_binary(vertices: &[[f32; 3]], triangles: &[[u32; 3]], bytes: &mut Vec<u8>) {
    // The facets past the last are filled with stale numbers, and cut off.
    bytes.resize(triangles.len().next_multiple_of(LANES) * FACET_BYTES, 0);
    dispatch!(Level::new(), simd => fill_facets(simd, vertices, triangles, bytes.as_chunks_mut().0));
    bytes.truncate(triangles.len() * FACET_BYTES);
}

/// The corners come first, for as many facets as fit the nearest cache. The normals are then found from those copies,
/// which need no indices.
#[inline(always)]
fn fill_facets<S: Simd>(simd: S, vertices: &[[f32; 3]], triangles: &[[u32; 3]], facets: &mut [Facet]) {
    const RUN: usize = 16 * LANES;
    for (triangles, facets) in triangles.chunks(RUN).zip(facets.chunks_mut(RUN)) {
        for (&[a, b, c], facet) in triangles.iter().zip(&mut *facets) {
            put(facet, 1, vertices[a as usize]);
            put(facet, 2, vertices[b as usize]);
            put(facet, 3, vertices[c as usize]);
            facet[48..].fill(0);
        }
        for facets in facets.as_chunks_mut::<LANES>().0 {
            let (a, b, c) = (vectors(simd, facets, 1), vectors(simd, facets, 2), vectors(simd, facets, 3));
            let normal = (b - a).cross(c - a);
            // A triangle without area gets zero.
            let unit = normal * (f64x8::splat(simd, 1.0) / normal.dot(normal).sqrt().max(f64::MIN_POSITIVE));
            let [x, y, z] = [narrowed(unit.0[0]), narrowed(unit.0[1]), narrowed(unit.0[2])];
            for (lane, facet) in facets.iter_mut().enumerate() {
                put(facet, 0, [x[lane], y[lane], z[lane]]);
            }
        }
    }
}

/// Its vectors are the normal and the three corners.
type Facet = [u8; FACET_BYTES];

#[inline(always)]
fn put(facet: &mut Facet, vector: usize, [x, y, z]: [f32; 3]) {
    facet[12 * vector..][..12].copy_from_slice([x.to_le_bytes(), y.to_le_bytes(), z.to_le_bytes()].as_flattened());
}

#[inline(always)]
fn number(facet: &Facet, index: usize) -> f32 {
    f32::from_le_bytes(facet.as_chunks().0[index])
}

/// One corner of eight facets.
#[inline(always)]
fn vectors<S: Simd>(simd: S, facets: &[Facet; LANES], vector: usize) -> Vectors<S> {
    // Each load starts a number early, since the last corner has none after it.
    let load = |lane: usize| {
        let at = |index: usize| number(&facets[lane], 3 * vector - 1 + index);
        Vec4::new(at(0), at(1), at(2), at(3))
    };
    let low = Mat4::from_cols(load(0), load(1), load(2), load(3)).transpose();
    let high = Mat4::from_cols(load(4), load(5), load(6), load(7)).transpose();
    let wide = |low: Vec4, high: Vec4| {
        bytemuck::cast::<_, [f64; LANES]>([low.as_dvec4().to_array(), high.as_dvec4().to_array()])
    };
    let (x, y, z) = (wide(low.y_axis, high.y_axis), wide(low.z_axis, high.z_axis), wide(low.w_axis, high.w_axis));
    Vectors([x.simd_into(simd), y.simd_into(simd), z.simd_into(simd)])
}

#[inline(always)]
fn narrowed<S: Simd>(wide: f64x8<S>) -> [f32; LANES] {
    let mut narrow = [0.0; LANES];
    for lane in 0..LANES {
        narrow[lane] = wide[lane] as f32;
    }
    narrow
}

fn encode_text(vertices: &[[f32; 3]], triangles: &[[u32; 3]], text: &mut Vec<u8>) {
    text.clear();
    let mut bytes = Vec::new();
    encode_binary(vertices, triangles, &mut bytes);
    for facet in bytes.as_chunks().0 {
        let vector = |vector: usize| [0, 1, 2].map(|axis| number(facet, 3 * vector + axis));
        push_line(text, "facet normal ", vector(0));
        text.extend_from_slice(b" outer loop\n");
        (1..4).for_each(|corner| push_line(text, "  vertex ", vector(corner)));
        text.extend_from_slice(b" endloop\nendfacet\n");
    }
}
