//! Reads the parts of a job back as the patches of one mesh.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::DVec3;
use ply_rs::ply::{DefaultElement, Encoding};

use super::manifest::Manifest;
use isomarch_core::error::{Error, InFile, Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::Level;
use isomarch_core::mesh::{Closure, Patch, PatchSource};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

const FACE_BYTES: usize = 13;
const MAX_HEADER_BYTES: u64 = 4096;
const PATCH_TRIANGLES: usize = 1 << 16;

struct Part {
    path: PathBuf,
    manifest: Manifest,
    system: CoordinateSystem,
    crease_angle: Option<f64>,
    header_bytes: u64,
    vertices: usize,
    triangles: usize,
}

/// All the parts of one job, in order.
pub struct Parts {
    parts: Vec<Part>,
    first_vertex: DVec3,
}

fn corrupt() -> Error {
    error!(Malformed, "the part is truncated, or has been changed; make it again")
}

impl Part {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            bail!(Unsupported, "a part is read from a file; name each one");
        }
        let mut head = ply_rs::parser::Reader::new(BufReader::new((&file).take(MAX_HEADER_BYTES)));
        let header = ply_rs::parser::Parser::<DefaultElement>::new().read_header(&mut head).map_err(|_| {
            error!(Malformed, "this is not a part of a job, or is truncated; `isomarch mesh --part K/N` writes those")
        })?;
        let manifest = Manifest::find_in(&header.comments)?;
        let header_bytes = MAX_HEADER_BYTES - head.get_ref().get_ref().limit() - head.get_ref().buffer().len() as u64;
        let [vertices, triangles] =
            ["vertex", "face"].map(|name| header.elements.get(name).map_or(0, |element| element.count));
        let size = u128::from(header_bytes)
            + vertices as u128 * manifest.vertex_bytes() as u128
            + triangles as u128 * FACE_BYTES as u128;
        let has_its_seams = manifest.seams.iter().all(|seam| seam.vertices <= vertices);
        if size != file.metadata()?.len().into() || header.encoding != Encoding::BinaryLittleEndian || !has_its_seams {
            return Err(corrupt());
        }
        Ok(Self {
            path: path.into(),
            manifest,
            system: CoordinateSystem::find_in(&header.comments.join(" ")),
            crease_angle: crate::mesh::ply::crease_angle_in(&header.comments.join(" ")),
            header_bytes,
            vertices,
            triangles,
        })
    }

    fn bytes(&self, start: usize, count: usize) -> Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        let mut bytes = vec![0; count];
        file.seek(SeekFrom::Start(self.header_bytes + start as u64))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn read_vertices(&self, range: Range<usize>) -> Result<Vec<[f32; 3]>> {
        let (size, origin) = (self.manifest.vertex_bytes(), self.manifest.origin);
        let bytes = self.bytes(range.start * size, range.len() * size)?;
        let single = |vertex: &[_; 3]| vertex.map(f32::from_le_bytes);
        let double = |vertex: &[_; 3]| (DVec3::from(vertex.map(f64::from_le_bytes)) - origin).as_vec3().into();
        let vertices: Vec<[f32; 3]> = match origin {
            DVec3::ZERO => bytes.as_chunks().0.as_chunks().0.iter().map(single).collect(),
            _ => bytes.as_chunks().0.as_chunks().0.iter().map(double).collect(),
        };
        Some(vertices)
            .filter(|vertices| vertices.as_flattened().iter().all(|number| number.is_finite()))
            .ok_or_else(corrupt)
    }

    /// Fills a patch with these triangles and the range of vertices that they span. `known` counts the part's
    /// vertices that earlier patches have delivered, and is updated.
    fn read_patch(&self, triangles: Range<usize>, known: &mut usize, patch: &mut Patch) -> Result<()> {
        patch.clear();
        let bytes = self.bytes(
            self.vertices * self.manifest.vertex_bytes() + triangles.start * FACE_BYTES,
            triangles.len() * FACE_BYTES,
        )?;
        let faces = bytes.as_chunks::<FACE_BYTES>().0;
        let index = |face: &[u8], at: usize| u32::from_le_bytes([face[at], face[at + 1], face[at + 2], face[at + 3]]);
        patch.triangles.extend(faces.iter().map(|face| [index(face, 1), index(face, 5), index(face, 9)]));
        let indices = patch.triangles.as_flattened_mut();
        let (least, most) =
            indices.iter().fold((u32::MAX, 0), |(least, most), &index| (least.min(index), most.max(index)));
        if most as usize >= self.vertices || faces.iter().any(|face| face[0] != 3) {
            return Err(corrupt());
        }
        let (start, end) = ((least as usize).min(*known), (most as usize + 1).max(*known));
        let end = if triangles.end == self.triangles { self.vertices } else { end };
        indices.iter_mut().for_each(|index| *index -= start as u32);
        patch.vertices = self.read_vertices(start..end)?;
        patch.layer_ends.push(triangles.len());
        patch.closure = if self.manifest.is_cut_open { Closure::Open } else { Closure::Closed };
        patch.deviation = self.manifest.deviation;
        (patch.repeated, *known) = (*known - start, end);
        Ok(())
    }

    fn check_follows(&self, before: &Self) -> Result<()> {
        let seam = self.manifest.seams[0];
        if seam != before.manifest.seams[1]
            || self.read_vertices(0..seam.vertices)?
                != before.read_vertices(before.vertices - seam.vertices..before.vertices)?
        {
            bail!(
                OptionMismatch,
                "this part does not meet {}, so one is from another job, with other samples; make them again",
                before.path.display()
            );
        }
        Ok(())
    }
}

impl Parts {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut parts =
            paths.iter().map(|path| Part::open(path).in_file(path.display())).collect::<Result<Vec<_>>>()?;
        parts.sort_by_key(|part| part.manifest.id.index);
        let job = |part: &Part| (part.manifest.job, part.manifest.origin, part.manifest.level, part.manifest.id.count);
        let index = |part: &Part| part.manifest.id.index;
        let refuse = |part: &Part, cause: String| Err(error!(OptionMismatch, "{cause}")).in_file(part.path.display());
        if let Some(part) = parts.iter().find(|part| job(part) != job(&parts[0])) {
            let first = parts[0].path.display();
            return refuse(
                part,
                format!(
                    "this part is from another job than {first}: the file's name, its grid, the flags or N differ; leave it out"
                ),
            );
        }
        if let Some(pair) = parts.windows(2).find(|pair| index(&pair[0]) == index(&pair[1])) {
            return refuse(
                &pair[1],
                format!(
                    "part {} is repeated: {} is that one too; give it once",
                    index(&pair[1]),
                    pair[0].path.display()
                ),
            );
        }
        let count = parts[0].manifest.id.count;
        let missing = Vec::from_iter((0..count).filter(|wanted| parts.binary_search_by_key(wanted, index).is_err()));
        if !missing.is_empty() {
            let shown = Vec::from_iter(missing.iter().take(20).map(|index| format!("{index}/{count}"))).join(", ");
            bail!(
                OptionMismatch,
                "{} of {count} parts are missing, starting with {shown}; make them with `isomarch mesh --part`",
                missing.len()
            );
        }
        for pair in Vec::from_iter(parts.iter().filter(|part| part.manifest.has_layers)).windows(2) {
            pair[1].check_follows(pair[0]).in_file(pair[1].path.display())?;
        }
        let mut first_vertex = DVec3::ZERO;
        if let Some(part) = parts.iter().find(|part| part.vertices > 0) {
            if part.manifest.seams[0].vertices > 0 {
                return Err(corrupt()).in_file(part.path.display());
            }
            first_vertex = part.read_vertices(0..1).in_file(part.path.display())?[0].map(f64::from).into();
        }
        Ok(Self { parts, first_vertex })
    }

    pub fn crease_angle(&self) -> Option<f64> {
        self.parts[0].crease_angle
    }

    pub fn system(&self) -> CoordinateSystem {
        self.parts[0].system
    }

    /// The patches are relative to this.
    pub fn origin(&self) -> DVec3 {
        self.parts[0].manifest.origin
    }

    pub fn level(&self) -> Level {
        self.parts[0].manifest.level
    }

    pub fn triangles(&self) -> u64 {
        self.parts.iter().map(|part| part.triangles as u64).sum()
    }
}

impl PatchSource for Parts {
    type Findings = ();

    fn middle(&self) -> DVec3 {
        self.first_vertex
    }

    fn run<P: Default + Send>(
        &self,
        prepare: impl Fn(&Patch, &mut P) + Sync,
        mut accept: impl FnMut(&Patch, &mut P) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<()> {
        // With an open border, a part may have the vertices of its upper seam and no triangle.
        let mut parts = self.parts.iter().filter(|part| part.vertices + part.triangles > 0).peekable();
        let mut start = 0;
        let mut known = 0;
        let mut repeated = 0;
        let mut done = 0;
        let total = self.triangles();
        parallel::in_order(
            |(patch, _): &mut (Patch, P)| {
                let Some(part) = parts.peek() else { return Ok(false) };
                if start == 0 {
                    known = part.manifest.seams[0].vertices;
                }
                // In a wide grid, enlarge the patches so that rereading their repeated vertices stays a small
                // fraction of the work.
                let end = part.triangles.min(start + PATCH_TRIANGLES.max(repeated));
                part.read_patch(start..end, &mut known, patch).in_file(part.path.display())?;
                (start, repeated) = (end % part.triangles.max(1), patch.repeated);
                parts.next_if(|_| start == 0);
                Ok(true)
            },
            |(patch, prepared)| {
                prepare(patch, prepared);
                Ok(())
            },
            |(patch, prepared)| {
                done += patch.triangles.len() as u64;
                progress(done as f64 / total as f64)?;
                accept(patch, prepared)
            },
        )
    }
}
