//! The members of a zip archive, each read in place.

use zip::{CompressionMethod, ZipArchive};

use crate::Input;
use crate::input::Codec;
use isomarch_core::error::{Result, error};

pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
}

/// Each file's name, with its bytes or the reason why they cannot be read.
pub fn members(input: &Input) -> Result<Vec<(String, Result<Input>)>> {
    let input = input.spooled()?;
    let corrupt = |error| error!(Malformed, "the archive is truncated or corrupt ({error}); save it again");
    let mut archive = ZipArchive::new(input.seekable()).map_err(corrupt)?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(corrupt)?;
        let bytes = input.clone().skip(member.data_start().unwrap_or_default());
        let bytes = match member.compression() {
            _ if member.encrypted() => Err(error!(Unsupported, "an encrypted archive is not read; unpack it first")),
            CompressionMethod::STORE => Ok(bytes),
            CompressionMethod::DEFLATE => Ok(bytes.decoded(Codec::Deflate)),
            CompressionMethod::BZIP2 => Ok(bytes.decoded(Codec::Bzip2)),
            other => Err(error!(Unsupported, "the compression {other} is not read; unpack the archive first")),
        };
        let checked = Codec::Checked { length: member.size(), crc: member.crc32() };
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        if !name.ends_with('/') {
            members.push((name, bytes.map(|bytes| bytes.decoded(checked))));
        }
    }
    Ok(members)
}
