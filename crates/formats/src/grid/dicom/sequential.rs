//! Sequential lossy JPEG of one component (ITU-T T.81 annexes A and F).
//!
//! The crate that decodes other JPEG lacks 12 bits, which CT needs.

use std::array;
use std::f32::consts::{FRAC_1_SQRT_2, PI};

use super::huffman::{self, Bits};
use super::jpeg::Markers;

type Block = [[f32; 8]; 8];

/// The component's quantisation steps, in zigzag order.
fn steps(markers: &Markers) -> Option<[f32; 64]> {
    let mut found = None;
    for mut rest in markers.quantisation_tables.iter().copied() {
        while let Some((&id, tail)) = rest.split_first() {
            let size = if id >> 4 == 0 { 1 } else { 2 };
            let table;
            (table, rest) = tail.split_at_checked(64 * size)?;
            if id & 15 == markers.quantisation_id {
                let step =
                    |at: usize| table[at * size..][..size].iter().fold(0.0, |sum, &x| 256.0 * sum + f32::from(x));
                found = Some(array::from_fn(step));
            }
        }
    }
    found
}

/// The row and column of each coefficient. The path runs along the antidiagonals, by turns up and down.
fn zigzag() -> [[usize; 2]; 64] {
    let mut places = array::from_fn(|index| [index / 8, index % 8]);
    places.sort_by_key(|&[row, column]| (row + column, if (row + column) % 2 == 1 { row } else { column }));
    places
}

/// The inverse DCT of each row, transposed. Applied twice, it is that of the block.
fn transform(block: &Block, basis: &Block) -> Block {
    basis.map(|weights| block.map(|row| row.iter().zip(weights).map(|(value, weight)| value * weight).sum()))
}

/// `None` if the stream breaks the standard's rules.
pub fn decode(markers: &Markers) -> Option<Vec<u16>> {
    const END_OF_BLOCK: u8 = 0;
    let [columns, rows] = markers.dims;
    let &[1, _, tables, ..] = markers.scan_header else { return None };
    let (dc_table, ac_table) = (huffman::table(markers, tables >> 4)?, huffman::table(markers, 16 | (tables & 15))?);
    let (steps, zigzag) = (steps(markers)?, zigzag());
    let weight = |x: usize, u: usize| if u == 0 { FRAC_1_SQRT_2 } else { (((2 * x + 1) * u) as f32 * PI / 16.0).cos() };
    let basis: Block = array::from_fn(|x| array::from_fn(|u| weight(x, u) / 2.0));
    let middle = 2f32.powi(i32::from(markers.precision) - 1);
    let mut bits = Bits::new(markers.scan);
    let mut samples = vec![0; columns * rows];
    let mut dc = 0i32;
    let across = columns.div_ceil(8);
    for index in 0..across * rows.div_ceil(8) {
        if index > 0 && index.is_multiple_of(markers.restart_interval) {
            bits.restart(index / markers.restart_interval - 1)?;
            dc = 0;
        }
        dc = dc.checked_add(bits.difference(&dc_table)?)?;
        let mut block = Block::default();
        block[0][0] = dc as f32 * steps[0];
        let mut at = 0;
        while at < 63 {
            let symbol = bits.symbol(&ac_table)?;
            if symbol == END_OF_BLOCK {
                break;
            }
            at += usize::from(symbol >> 4) + 1;
            let &[row, column] = zigzag.get(at)?;
            block[row][column] = bits.value(symbol & 15)? as f32 * steps[at];
        }
        let block = transform(&transform(&block, &basis), &basis);
        for (line, values) in samples[index / across * 8 * columns..].chunks_mut(columns).zip(block) {
            for (sample, value) in line[index % across * 8..].iter_mut().zip(values) {
                *sample = (value + middle + 0.5).clamp(0.0, 2.0 * middle - 1.0) as u16;
            }
        }
    }
    Some(samples)
}
