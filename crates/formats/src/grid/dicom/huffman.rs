//! The Huffman coding of a JPEG scan (ITU-T T.81 annexes C and F).

use super::jpeg::Markers;

/// For each 16-bit prefix, the length of the code that it starts with and that code's symbol.
pub fn table(markers: &Markers, wanted: u8) -> Option<Vec<[u8; 2]>> {
    let mut found = None;
    for mut rest in markers.huffman_tables.iter().copied() {
        while let Some(([id, counts @ ..], tail)) = rest.split_first_chunk::<17>() {
            let symbols;
            (symbols, rest) = tail.split_at_checked(counts.iter().map(|&count| usize::from(count)).sum())?;
            if *id == wanted {
                found = Some((counts, symbols));
            }
        }
    }
    let (counts, symbols) = found?;
    let lengths = (1..=16u8).zip(counts).flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
    let mut table = vec![[0; 2]; 1 << 16];
    let mut start = 0;
    for (length, &symbol) in lengths.zip(symbols) {
        let end = start + (1 << (16 - length));
        table.get_mut(start..end)?.fill([length, symbol]);
        start = end;
    }
    Some(table)
}

pub struct Bits<'a> {
    bytes: &'a [u8],
    /// The next bits, from the top down.
    buffer: u64,
    count: u32,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, buffer: 0, count: 0 }
    }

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

    /// Leaves enough bits in the buffer for the value that follows.
    pub fn symbol(&mut self, table: &[[u8; 2]]) -> Option<u8> {
        if self.count < 32 {
            self.refill();
        }
        let [length @ 1..=16, symbol] = table[(self.buffer >> 48) as usize] else { return None };
        self.take(length).map(|_| symbol)
    }

    pub fn value(&mut self, category: u8) -> Option<i32> {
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

    pub fn difference(&mut self, table: &[[u8; 2]]) -> Option<i32> {
        let category = self.symbol(table)?;
        self.value(category)
    }

    /// Passes the padding bits and the restart marker that ends an interval.
    pub fn restart(&mut self, interval: usize) -> Option<()> {
        let fill = self.bytes.iter().take_while(|&&byte| byte == 0xff).count();
        let (&marker, bytes) = self.bytes[fill..].split_first()?;
        *self = Self::new(bytes);
        (fill > 0 && usize::from(marker) == 0xd0 + interval % 8).then_some(())
    }
}
