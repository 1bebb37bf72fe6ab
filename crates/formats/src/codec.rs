//! Decoders for compressed and checksummed byte streams.

use std::io::{self, BufRead, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

/// Deflate cannot shrink anything by more than this factor.
pub const MAX_DEFLATE_RATIO: u64 = 1032;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Zlib,
    Deflate,
    Bzip2,
    /// Run-length encoding: byte pairs of a value and a repeat count.
    RunLength,
    /// `length` bytes that pass through unchanged, and must have this CRC-32.
    Checked {
        length: u64,
        crc: u32,
    },
}

impl Codec {
    /// An upper bound on the decoded size of `compressed` bytes.
    pub fn max_decoded_size(self, compressed: u64) -> u64 {
        match self {
            Self::Gzip | Self::Zlib | Self::Deflate => compressed.saturating_mul(MAX_DEFLATE_RATIO),
            Self::Bzip2 => compressed.saturating_mul(1 << 21),
            Self::RunLength => compressed.saturating_mul(128),
            Self::Checked { length, .. } => compressed.min(length),
        }
    }

    pub fn decoder(self, compressed: impl BufRead + Send + 'static) -> Box<dyn Read + Send> {
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(compressed)),
            Self::Zlib => Box::new(ZlibDecoder::new(compressed)),
            Self::Deflate => Box::new(DeflateDecoder::new(compressed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(compressed)),
            Self::RunLength => Box::new(RunLength { compressed, value: 0, left: 0 }),
            Self::Checked { length, crc } => {
                Box::new(Checked { bytes: flate2::CrcReader::new(compressed.take(length)), crc })
            }
        }
    }
}

struct RunLength<R> {
    compressed: R,
    value: u8,
    left: usize,
}

impl<R: Read> Read for RunLength<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            let mut pair = [0; 2];
            match self.compressed.read_exact(&mut pair) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(0),
                outcome => outcome?,
            }
            (self.value, self.left) = (pair[0], pair[1].into());
        }
        let count = self.left.min(into.len());
        into[..count].fill(self.value);
        self.left -= count;
        Ok(count)
    }
}

struct Checked<R> {
    bytes: flate2::CrcReader<R>,
    crc: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(into)? {
            0 if !into.is_empty() && self.bytes.crc().sum() != self.crc => {
                Err(io::Error::new(io::ErrorKind::InvalidData, "wrong checksum"))
            }
            count => Ok(count),
        }
    }
}
