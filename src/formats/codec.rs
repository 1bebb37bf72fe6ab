//! The ways in which bytes are packed.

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
    /// Pairs of a value and a count.
    Runs,
    /// So many bytes as they are, which must have this CRC-32.
    Checked {
        length: u64,
        crc: u32,
    },
}

impl Codec {
    /// The most bytes that so many packed ones can stand for.
    pub fn most_from(self, packed: u64) -> u64 {
        match self {
            Self::Gzip | Self::Zlib | Self::Deflate => packed.saturating_mul(MAX_DEFLATE_RATIO),
            Self::Bzip2 => packed.saturating_mul(1 << 21),
            Self::Runs => packed.saturating_mul(128),
            Self::Checked { length, .. } => packed.min(length),
        }
    }

    pub fn decoder(self, packed: impl BufRead + Send + 'static) -> Box<dyn Read + Send> {
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Zlib => Box::new(ZlibDecoder::new(packed)),
            Self::Deflate => Box::new(DeflateDecoder::new(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Runs => Box::new(Runs { packed, value: 0, left: 0 }),
            Self::Checked { length, crc } => {
                Box::new(Checked { bytes: flate2::CrcReader::new(packed.take(length)), crc })
            }
        }
    }
}

struct Runs<R> {
    packed: R,
    value: u8,
    left: usize,
}

impl<R: Read> Read for Runs<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            let mut pair = [0; 2];
            match self.packed.read_exact(&mut pair) {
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
