//! Writing a mesh while it is still being made.

use crate::Output;
use isomarch_core::error::{InFile, Result};
use isomarch_core::mesh::{Measures, Patch, PatchSource};
use isomarch_core::observer::Progress;

/// Encodes a patch's records into the buffer, replacing its contents.
pub type Encoder = Box<dyn Fn(&Patch, &mut Vec<u8>) + Sync>;

/// Writes a mesh patch by patch, without knowing its size beforehand.
pub trait PatchWriter: Send {
    /// The part of the encoding that can run on any thread, in any order. `write` receives its result.
    fn encoder(&self) -> Encoder;
    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()>;
    fn finish(&mut self) -> Result<()>;
}

/// Measures the patches and passes them to each writer. The caller must then `finish` the writers.
pub fn write_patches<P: PatchSource>(
    patches: &P,
    mut streams: Vec<(&mut dyn PatchWriter, &Output)>,
    progress: Progress,
) -> Result<(Measures, P::Findings)> {
    let encoders = Vec::from_iter(streams.iter().map(|(stream, _)| stream.encoder()));
    let apex = patches.middle();
    let mut total = Measures::default();
    let findings = patches.run(
        |patch, (measures, blocks): &mut (Measures, Vec<Vec<u8>>)| {
            *measures = Measures::of_patch(patch, apex);
            blocks.resize(encoders.len(), vec![]);
            encoders.iter().zip(blocks).for_each(|(encode, block)| encode(patch, block));
        },
        |patch, (measures, blocks)| {
            total.add(measures);
            let mut writes = streams.iter_mut().zip(blocks);
            writes.try_for_each(|((stream, output), block)| stream.write(patch, block).in_file(&output.target))
        },
        progress,
    )?;
    Ok((total, findings))
}
