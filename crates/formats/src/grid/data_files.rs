//! Samples that a detached header spreads over a list of files.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use super::payload::Frames;
use crate::Input;
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::grid::{Access, Grid, Header, PlaneBuffer, PlaneSource};
use isomarch_core::parallel::lock;

/// A grid whose samples are divided equally among files. `open` gets a file and what it holds.
pub fn open(
    input: &Input,
    header: Header,
    mut frames: Frames,
    mut names: Vec<PathBuf>,
    open: impl Fn(Input, Header, Frames) -> Result<Grid<'static>> + Send + Sync + 'static,
) -> Result<Grid<'static>> {
    if frames.after_axes == 3 && names.len() > 1 {
        if !names.len().is_multiple_of(frames.count) {
            bail!(
                Malformed,
                "{} files cannot be divided evenly among {} frames; mend the header",
                names.len(),
                frames.count
            );
        }
        let each = names.len() / frames.count;
        (names, frames) = (names[frames.index * each..][..each].to_vec(), Frames::ONE);
    }
    let [nx, ny, nz] = header.dims;
    if names.len() > nz && names.len().is_multiple_of(nz) {
        bail!(Unsupported, "data files that hold less than a plane each are not read; save the samples in one file");
    }
    if names.is_empty() || !nz.is_multiple_of(names.len()) {
        bail!(Malformed, "{} files cannot hold equal numbers of the {nz} planes; mend the header", names.len());
    }
    names.iter().try_for_each(|name| input.register_companion(name))?;
    // This is cloned for each file, so it leaves out the labels, which may be as many as the files.
    let part = Header::new([nx, ny, nz / names.len()], header.sample_type)?;
    let (planes_each, input) = (part.dims[2], input.clone());
    let open = move |index: usize| {
        let file = input.companion(&names[index])?;
        Ok(open(file.clone(), part.clone(), frames).in_file(file.name)?.source)
    };
    // Opening the first file confirms the plane's size before one is allocated.
    let first = open(0)?;
    let current = (planes_each > 1 && first.access() != Access::Random).then(|| Mutex::new((0, first)));
    Ok(Grid::new(header, DataFiles { open, planes_each, current }))
}

struct DataFiles<F> {
    open: F,
    planes_each: usize,
    /// For compressed files of several planes, the one being read. Opened anew, it would be decoded from its
    /// start for every slab.
    current: Option<Mutex<(usize, Box<dyn PlaneSource>)>>,
}

impl<F: Fn(usize) -> Result<Box<dyn PlaneSource>> + Send + Sync> PlaneSource for DataFiles<F> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let mut filled = 0;
        for index in planes.start / self.planes_each..planes.end.div_ceil(self.planes_each) {
            let first = index * self.planes_each;
            let mut append = |source: &dyn PlaneSource| -> Result<()> {
                let mut part = PlaneBuffer::default();
                source.read(planes.start.saturating_sub(first)..self.planes_each.min(planes.end - first), &mut part)?;
                into.fill(filled + part.bytes().len())[filled..].copy_from_slice(part.bytes());
                filled += part.bytes().len();
                Ok(())
            };
            match self.current.as_ref().map(lock) {
                None => append(&*(self.open)(index)?)?,
                Some(mut current) => {
                    if current.0 != index {
                        *current = (index, (self.open)(index)?);
                    }
                    append(&*current.1)?;
                }
            }
        }
        Ok(())
    }

    fn access(&self) -> Access {
        if self.current.is_some() { Access::Forward } else { Access::Random }
    }
}
