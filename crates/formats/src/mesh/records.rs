//! Encodes vertices and faces, on all cores.

use std::io::Write;
use std::ops::Range;

use isomarch_core::error::Result;
use isomarch_core::parallel;

/// Appends a line of a prefix and numbers, each with the fewest digits that read back the same.
pub fn push_line<const N: usize>(text: &mut Vec<u8>, prefix: &str, numbers: [impl ryu::Float; N]) {
    text.extend_from_slice(prefix.as_bytes());
    for (index, number) in numbers.into_iter().enumerate() {
        text.extend_from_slice(ryu::Buffer::new().format(number).as_bytes());
        text.push(if index + 1 == N { b'\n' } else { b' ' });
    }
}

/// The index of a surface, and a range of its vertices or triangles.
type Block = (usize, Range<usize>);

/// Encodes blocks of items in parallel, and writes them in order. `counts` gives each surface's number of
/// items.
pub fn write_ranges(
    out: &mut (impl Write + Send + ?Sized),
    counts: impl Iterator<Item = usize> + Send,
    encode: impl Fn(Block, &mut Vec<u8>) + Sync,
) -> Result<()> {
    const ITEMS: usize = 1 << 14;
    let cut =
        |(surface, count)| (0..count).step_by(ITEMS).map(move |start| (surface, start..(start + ITEMS).min(count)));
    let mut blocks = counts.enumerate().flat_map(cut);
    parallel::in_order(
        |(block, _): &mut (Block, Vec<u8>)| Ok(blocks.next().map(|next| *block = next).is_some()),
        |(block, bytes)| {
            bytes.clear();
            encode(block.clone(), bytes);
            Ok(())
        },
        |(_, bytes)| Ok(out.write_all(bytes)?),
    )
}

/// Like `write_ranges`, for a single slice of items.
pub fn write_blocks<T: Sync>(
    out: &mut (impl Write + Send + ?Sized),
    items: &[T],
    encode: impl Fn(&[T], &mut Vec<u8>) + Sync,
) -> Result<()> {
    write_ranges(out, [items.len()].into_iter(), |(_, range), bytes| encode(&items[range], bytes))
}
