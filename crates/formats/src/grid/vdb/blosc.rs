//! Blosc's frames, as OpenVDB writes them: blocks of LZ4 whose bytes are shuffled. The C library needs a C compiler.

use super::cursor::Cursor;
use isomarch_core::error::{Result, bail, error};

const SHUFFLED: u8 = 0x01;
const STORED: u8 = 0x02;
const BIT_SHUFFLED: u8 = 0x04;
const UNSPLIT: u8 = 0x10;
const LZ4: u8 = 1;
/// A block has a stream for each byte of its items, unless the streams would be shorter than this.
const LEAST_STREAM: usize = 128;

pub fn decode(frame: &[u8], length: usize) -> Result<Vec<u8>> {
    let corrupt = || error!(Malformed, "a block of Blosc is corrupt; save the file again");
    let mut header = Cursor(frame);
    let [_, _, flags, item] = header.u32()?.to_le_bytes();
    let (item, [total, block, _]) = (usize::from(item), [header.u32()?, header.u32()?, header.u32()?]);
    let block = block as usize;
    if total as usize != length || item == 0 || (block == 0 && length > 0) {
        return Err(corrupt());
    }
    if flags & STORED != 0 || length == 0 {
        return Ok(header.take(length)?.into());
    }
    if flags >> 5 != LZ4 || flags & BIT_SHUFFLED != 0 {
        bail!(Unsupported, "Blosc is read with LZ4 only; save the file again with OpenVDB's own compression");
    }
    let (mut bytes, mut shuffled) = (vec![0; length], Vec::new());
    for decoded in bytes.chunks_mut(block) {
        let mut streams = Cursor(frame.get(header.u32()? as usize..).ok_or_else(corrupt)?);
        let is_split = flags & UNSPLIT == 0 && decoded.len() == block && block / item >= LEAST_STREAM;
        shuffled.resize(decoded.len(), 0);
        for stream in shuffled.chunks_mut(if is_split { block / item } else { block }) {
            let size = streams.u32()? as usize;
            match streams.take(size)? {
                stored if size == stream.len() => stream.copy_from_slice(stored),
                packed if lz4_flex::decompress_into(packed, stream).ok() == Some(stream.len()) => {}
                _ => return Err(corrupt()),
            }
        }
        decoded.copy_from_slice(&shuffled);
        let count = decoded.len() / item;
        if flags & SHUFFLED != 0 && count > 0 {
            for (byte, stream) in shuffled.chunks_exact(count).take(item).enumerate() {
                decoded[byte..].iter_mut().step_by(item).zip(stream).for_each(|(slot, &value)| *slot = value);
            }
        }
    }
    Ok(bytes)
}
