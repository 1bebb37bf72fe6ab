//! Marching squares: follows each ring through a plane of sign bits.

use super::signs::{Lattice, shifted};
use super::tables::SQUARES;
use crate::contour::Rings;
use crate::memory::reserve;

/// The numbers of a square's edges.
const TOP: usize = 0;
const BOTTOM: usize = 2;

/// For each edge, the way to the cell behind it, and from a cell's first corner to the edge's middle.
const STEPS: [[isize; 2]; 4] = [[0, 1], [1, 0], [0, -1], [-1, 0]];
const MIDDLES: [[f64; 2]; 4] = [[0.5, 1.0], [1.0, 0.5], [0.5, 0.0], [0.0, 0.5]];

/// The edge by which a ring leaves a cell, for each case and each edge by which it can enter.
fn exits(joins_saddles: bool) -> [[u8; 4]; 16] {
    std::array::from_fn(|case| {
        let mut exits = [0; 4];
        match joins_saddles {
            false => SQUARES[case].iter().for_each(|&[from, to]| exits[usize::from(from)] = to),
            // Keeping the outside corners apart joins the inside ones.
            true => SQUARES[15 - case].iter().for_each(|&[to, from]| exits[usize::from(from)] = to),
        }
        exits
    })
}

/// The rings around the set bits, through the middles of the crossed edges, in the samples' indices.
/// `joins` decides the saddle whose first corner is at these indices; a saddle has no corner on the ring.
pub fn trace(lattice: Lattice, bits: &[u64], joins: Option<&dyn Fn([usize; 2]) -> bool>) -> Rings {
    let (apart, joined, row_bits) = (exits(false), exits(true), 64 * lattice.row_words);
    // Every ring crosses a row, so it is enough to tick off the edges along x.
    let mut untraced: Vec<u64> = bits.windows(2).map(|pair| pair[0] ^ shifted(pair[0], pair[1])).collect();
    let along_y = bits.iter().zip(&bits[lattice.row_words..]).map(|(row, next)| row ^ next);
    let crossings = untraced.iter().copied().chain(along_y).map(|word| word.count_ones() as usize).sum();
    let mut rings = Rings::default();
    reserve(&mut rings.points, crossings);

    let two_bits =
        |bit: usize| ((u128::from(bits[bit / 64 + 1]) << 64 | u128::from(bits[bit / 64])) >> (bit % 64)) as usize & 3;
    for word in 0..untraced.len() {
        while untraced[word] != 0 {
            let first = 64 * word + untraced[word].trailing_zeros() as usize;
            // With the inside on its left, a ring runs up where the edge starts inside.
            let (first_cell, first_entry) =
                if two_bits(first) == 1 { (first, BOTTOM) } else { (first - row_bits, TOP) };
            let (mut cell, mut entry) = (first_cell, first_entry);
            let (mut x, mut y) = ((cell % row_bits) as isize - 1, (cell / row_bits) as isize - 1);
            let start = rings.points.len();
            loop {
                rings.points.push([x as f64 + MIDDLES[entry][0], y as f64 + MIDDLES[entry][1]]);
                let edge = cell + if entry == TOP { row_bits } else { 0 };
                untraced[edge / 64] &= !(u64::from(entry % 2 == 0) << (edge % 64));

                let above = two_bits(cell + row_bits);
                let case = two_bits(cell) | (above & 2) << 1 | (above & 1) << 3;
                let is_joined = joins.is_some_and(|joins| (case == 5 || case == 10) && joins([x as usize, y as usize]));
                let exit = usize::from(if is_joined { &joined } else { &apart }[case][entry]) % 4;
                let [right, up] = STEPS[exit];
                (x, y, entry) = (x + right, y + up, exit ^ 2);
                cell = cell.wrapping_add_signed(right + up * row_bits as isize);
                if (cell, entry) == (first_cell, first_entry) {
                    break;
                }
            }
            rings.spans.push(start..rings.points.len());
        }
    }
    rings.points.shrink_to_fit();
    rings
}
