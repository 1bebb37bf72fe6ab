//! Lossless JPEG of one component (ITU-T T.81 annex H).
//!
//! zune-jpeg lacks it, and jpeg-decoder predicts wrongly after a restart marker and under a point transform.

use super::huffman::{self, Bits};
use super::jpeg::Markers;

/// `None` if the stream breaks the standard's rules.
pub fn decode(markers: &Markers) -> Option<Vec<u16>> {
    let [columns, rows] = markers.dims;
    let &[1, _, tables, predictor @ 1..=7, _, transform] = markers.scan_header else { return None };
    let shift = transform & 15;
    let middle = 1 << markers.precision.checked_sub(shift + 1).filter(|&bits| bits < 16)?;
    let table = huffman::table(markers, tables >> 4)?;
    // An interval is a whole number of rows (H.1.1).
    let interval_rows = match markers.restart_interval {
        0 => rows,
        samples => samples.is_multiple_of(columns).then(|| samples / columns)?,
    };
    let mut bits = Bits::new(markers.scan);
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
        ..Markers::default()
    };
    assert_eq!(decode(&markers).unwrap(), [134, 134, 128, 124]);
    markers.scan = &markers.scan[..3];
    assert_eq!(decode(&markers), None);
}
