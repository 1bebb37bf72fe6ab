//! Reads the parts of a job back as the patches of one mesh.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use glam::DVec3;

use super::file::{Part, corrupt};
use crate::mesh::{Format, Place, WriteSettings};
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::Level;
use isomarch_core::mesh::{Closure, Measures, Patch, PatchSource};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

const PATCH_TRIANGLES: usize = 1 << 16;

/// All the parts of one job, in order.
pub struct Parts {
    pub(super) parts: Vec<Part>,
    first_vertex: DVec3,
}

impl Part {
    /// Fills a patch with these triangles and the range of vertices that they span. `known` counts the part's
    /// vertices that earlier patches have delivered, and is updated.
    fn read_patch(&self, triangles: Range<usize>, known: &mut usize, patch: &mut Patch) -> Result<()> {
        patch.clear();
        patch.triangles = self.read_triangles(triangles.clone(), 0..self.vertices)?;
        let indices = patch.triangles.as_flattened_mut();
        let (least, most) =
            indices.iter().fold((u32::MAX, 0), |(least, most), &index| (least.min(index), most.max(index)));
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

impl Parts {
    /// Writes one part of a level where it belongs in the file of all, whose format must allow that.
    pub fn write_share(
        mut self,
        index: usize,
        (format, settings, file): (&Format, WriteSettings, &File),
        progress: Progress,
    ) -> Result<Measures> {
        let sum = |parts: &[Part]| {
            let vertices = parts.iter().map(|part| (part.vertices - part.manifest.seams[0].vertices) as u64).sum();
            [vertices, parts.iter().map(|part| part.triangles as u64).sum()]
        };
        let mut place = Place { before: sum(&self.parts[..index]), total: sum(&self.parts) };
        let (write_at, mut measures) = (format.write_at.expect("the caller has checked it"), Measures::default());
        if index == 0 {
            write_at(&Patch::default(), place, settings, file)?;
        }
        self.parts = vec![self.parts.swap_remove(index)];
        self.run(
            |patch, own: &mut Measures| *own = Measures::of_patch(patch, self.middle()),
            |patch, own| {
                write_at(patch, place, settings, file)?;
                place.before = [place.before[0] + own.vertices, place.before[1] + own.triangles];
                measures.add(own);
                Ok(())
            },
            progress,
        )?;
        Ok(measures)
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
