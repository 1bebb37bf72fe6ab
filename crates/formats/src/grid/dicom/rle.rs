//! RLE Lossless (PS3.5 annex G): a PackBits segment for each byte of a sample, the most significant first.

/// Fills the plane with little-endian samples of `size` bytes. `None` if the frame has too few.
pub fn decode(frame: &[u8], size: usize, plane: &mut [u8]) -> Option<()> {
    let header = frame.first_chunk::<64>()?.as_chunks().0;
    let field = |index: usize| u32::from_le_bytes(header[index]) as usize;
    if field(0) != size {
        return None;
    }
    let count = plane.len() / size;
    let mut bytes = Vec::with_capacity(count + 128);
    for segment in 1..=size {
        let mut rest = frame.get(field(segment)..if segment < size { field(segment + 1) } else { frame.len() })?;
        bytes.clear();
        while bytes.len() < count {
            let (&code, tail) = rest.split_first()?;
            let code = usize::from(code);
            let run;
            (run, rest) = tail.split_at_checked(if code < 128 { code + 1 } else { usize::from(code > 128) })?;
            match code {
                ..=128 => bytes.extend(run),
                _ => bytes.resize(bytes.len() + 257 - code, run[0]),
            }
        }
        plane.chunks_exact_mut(size).zip(&bytes).for_each(|(sample, &byte)| sample[size - segment] = byte);
    }
    Some(())
}
