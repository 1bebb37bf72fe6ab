//! A reader that substitutes a few of a file's bytes, to work around a third-party decoder's behaviour.

use std::io::{self, Read, Seek, SeekFrom};

pub struct Overlaid<F> {
    pub file: F,
    /// File offsets, each with the bytes to substitute there.
    pub overlay: Vec<(u64, Vec<u8>)>,
}

impl<F: Read + Seek> Read for Overlaid<F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let start = self.file.stream_position()?;
        let count = self.file.read(into)?;
        for (position, &byte) in self.overlay.iter().flat_map(|(offset, bytes)| (*offset..).zip(bytes)) {
            if (start..start + count as u64).contains(&position) {
                into[(position - start) as usize] = byte;
            }
        }
        Ok(count)
    }
}

impl<F: Seek> Seek for Overlaid<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
