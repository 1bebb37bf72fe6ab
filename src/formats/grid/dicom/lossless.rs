//! Lossless JPEG of one component (ITU-T T.81 annex H).
//!
//! jpeg-decoder is not used for it: it predicts wrongly after a restart marker and under a point transform.

use super::jpeg::Markers;

/// For each 16-bit prefix, the length of the code that it starts with and that code's category.
fn huffman_table(markers: &Markers, wanted: u8) -> Option<Vec<[u8; 2]>> {
    let mut found = None;
    for mut rest in markers.huffman_tables.iter().copied() {
        while let Some(([id, counts @ ..], tail)) = rest.split_first_chunk::<17>() {
            let categories;
            (categories, rest) = tail.split_at_checked(counts.iter().map(|&count| usize::from(count)).sum())?;
            if *id == wanted {
                found = Some((counts, categories));
            }
        }
    }
    let (counts, categories) = found?;
    let lengths = (1..=16u8).zip(counts).flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
    let mut table = vec![[0; 2]; 1 << 16];
    let mut start = 0;
    for (length, &category) in lengths.zip(categories) {
        let end = start + (1 << (16 - length));
        table.get_mut(start..end)?.fill([length, category]);
        start = end;
    }
    Some(table)
}

struct Bits<'a> {
    bytes: &'a [u8],
    /// The next bits, from the top down.
    buffer: u64,
    count: u32,
}

impl Bits<'_> {
    /// Stops at a marker.
    fn refill(&mut self) {
        while self.count <= 56 {
            let byte;
            (byte, self.bytes) = match self.bytes {
                [0xff, 0, rest @ ..] => (0xff, rest),
                [byte @ ..=0xfe, rest @ ..] => (*byte, rest),
                _ => return,
            };
            self.buffer |= u64::from(byte) << (56 - self.count);
            self.count += 8;
        }
    }

    /// Takes from 1 to 16 bits.
    fn take(&mut self, count: u8) -> Option<i32> {
        self.count = self.count.checked_sub(count.into())?;
        let bits = self.buffer >> (64 - count);
        self.buffer <<= count;
        Some(bits as i32)
    }

    fn difference(&mut self, table: &[[u8; 2]]) -> Option<i32> {
        if self.count < 32 {
            self.refill();
        }
        let [length @ 1..=16, category] = table[(self.buffer >> 48) as usize] else { return None };
        self.take(length)?;
        match category {
            0 => Some(0),
            1..16 => {
                let bits = self.take(category)?;
                Some(if bits >> (category - 1) == 0 { bits + 1 - (1 << category) } else { bits })
            }
            16 => Some(1 << 15),
            _ => None,
        }
    }

    /// Passes the padding bits and the restart marker that ends an interval.
    fn restart(&mut self, interval: usize) -> Option<()> {
        let fill = self.bytes.iter().take_while(|&&byte| byte == 0xff).count();
        let (&marker, bytes) = self.bytes[fill..].split_first()?;
        *self = Self { bytes, buffer: 0, count: 0 };
        (fill > 0 && usize::from(marker) == 0xd0 + interval % 8).then_some(())
    }
}

/// `None` if the stream breaks the standard's rules.
pub fn decode(markers: &Markers) -> Option<Vec<u16>> {
    let [columns, rows] = markers.dims;
    let &[1, _, tables, predictor @ 1..=7, _, transform] = markers.scan_header else { return None };
    let shift = transform & 15;
    let middle = 1 << markers.precision.checked_sub(shift + 1).filter(|&bits| bits < 16)?;
    let table = huffman_table(markers, tables >> 4)?;
    // An interval is a whole number of rows (H.1.1).
    let interval_rows = match markers.restart_interval {
        0 => rows,
        samples => samples.is_multiple_of(columns).then(|| samples / columns)?,
    };
    let mut bits = Bits { bytes: markers.scan, buffer: 0, count: 0 };
    let mut samples = vec![0u16; columns * rows];
    for (interval, band) in samples.chunks_mut(interval_rows * columns).enumerate() {
        if interval > 0 {
            bits.restart(interval - 1)?;
        }
        let mut above: &[u16] = &[];
        for row in band.chunks_mut(columns) {
            let mut a = above.first().map_or(middle, |&sample| i32::from(sample));
            for (x, sample) in row.iter_mut().enumerate() {
                let prediction = if x == 0 || above.is_empty() {
                    a
                } else {
                    let [b, c] = [above[x], above[x - 1]].map(i32::from);
                    match predictor {
                        1 => a,
                        2 => b,
                        3 => c,
                        4 => a + b - c,
                        5 => a + ((b - c) >> 1),
                        6 => b + ((a - c) >> 1),
                        _ => (a + b) >> 1,
                    }
                };
                *sample = (prediction + bits.difference(&table)?) as u16;
                a = i32::from(*sample);
            }
            above = row;
        }
    }
    samples.iter_mut().for_each(|sample| *sample <<= shift);
    Some(samples)
}

#[test]
fn prediction_restarts_and_the_point_transform_is_undone() {
    // The codes 0 and 10 stand for the categories 0 and 2, so the rows differ from 64 by +3, +3 and by 0, -2.
    let table = [[0, 1, 1].as_slice(), &[0; 14], &[0, 2]].concat();
    let mut markers = Markers {
        process: 0xc3,
        precision: 8,
        dims: [2, 2],
        components: 1,
        huffman_tables: vec![&table],
        restart_interval: 2,
        scan_header: &[1, 1, 0, 1, 0, 1],
        scan: &[0b1011_0111, 0xff, 0xd0, 0b0100_1111, 0xff, 0xd9],
    };
    assert_eq!(decode(&markers).unwrap(), [134, 134, 128, 124]);
    markers.scan = &markers.scan[..3];
    assert_eq!(decode(&markers), None);
}
