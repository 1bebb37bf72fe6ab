//! Marching squares: follows each ring through a plane of sign bits.
//!
//! Rings are followed in strips of rows, which fit the cache and run in parallel, and are then joined.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::SetBits;
use super::signs::{BitPlane, shifted};
use super::tables::SQUARES;
use crate::contour::Rings;
use crate::geometry::polygon::Point;
use crate::memory::reserve;
use crate::parallel;

const STRIP_ROWS: usize = 64;

/// The numbers of a square's edges.
const TOP: usize = 0;
const BOTTOM: usize = 2;

/// For each edge, the step to the cell behind it.
const STEPS: [[isize; 2]; 4] = [[0, 1], [1, 0], [0, -1], [-1, 0]];
/// For each edge, its midpoint relative to the cell's first corner.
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

pub struct Squares<'a> {
    pub lattice: BitPlane,
    pub bits: &'a [u64],
    /// Decides the saddle whose first corner is at these indices. A saddle has no corner in the padding.
    pub joins: Option<&'a (dyn Fn([usize; 2]) -> bool + Sync)>,
}

/// The part of a ring within one strip.
struct Piece {
    strip: usize,
    points: Range<usize>,
    /// The bits of the edges along x on which it starts, and on which the next piece starts.
    ends: [usize; 2],
}

impl Squares<'_> {
    /// The rings around the set bits, in the samples' indices. `place` gets the rows of a strip
    /// with its points in the middles of their edges, and moves them to where they belong.
    pub fn rings(&self, place: &(dyn Fn(Range<usize>, &mut [Point]) + Sync)) -> Rings {
        let rows = self.lattice.height + 1;
        let strip = |strip: usize| {
            let rows = strip * STRIP_ROWS..rows.min((strip + 1) * STRIP_ROWS);
            let (mut points, pieces) = self.strip(strip, rows.clone());
            place(rows, &mut points);
            (points, pieces)
        };
        let (points, pieces): (Vec<_>, Vec<_>) = parallel::map(0..rows.div_ceil(STRIP_ROWS), strip).into_iter().unzip();
        let mut pieces: Vec<Piece> = pieces.into_iter().flatten().collect();
        pieces.par_sort_unstable_by_key(|piece| piece.ends[0]);
        let following = |piece: &Piece| pieces.partition_point(|other| other.ends[0] < piece.ends[1]);
        let mut next = parallel::from_fn(pieces.len(), |index| Some(following(&pieces[index])));

        let mut rings = Rings::default();
        reserve(&mut rings.points, points.iter().map(Vec::len).sum());
        for first in 0..pieces.len() {
            let start = rings.points.len();
            let mut at = first;
            while let Some(following) = next[at].take() {
                rings.points.extend_from_slice(&points[pieces[at].strip][pieces[at].points.clone()]);
                at = following;
            }
            rings.spans.extend(Some(start..rings.points.len()).filter(|span| !span.is_empty()));
        }
        rings.points.shrink_to_fit();
        rings
    }

    /// A bit and its neighbour along x.
    fn two_bits(&self, bit: usize) -> usize {
        ((u128::from(self.bits[bit / 64 + 1]) << 64 | u128::from(self.bits[bit / 64])) >> (bit % 64)) as usize & 3
    }

    /// The pieces in these rows of cells.
    fn strip(&self, strip: usize, rows: Range<usize>) -> (Vec<Point>, Vec<Piece>) {
        let (row_words, row_bits) = (self.lattice.row_words, 64 * self.lattice.row_words);
        let cells = rows.start * row_bits..rows.end * row_bits;
        let first_word = rows.start * row_words;
        let bits = &self.bits[first_word..=(rows.end + 1) * row_words];
        // Every ring crosses a row, so only the edges along x need to be marked as traced.
        let mut untraced: Vec<u64> = bits.windows(2).map(|pair| pair[0] ^ shifted(pair[0], pair[1])).collect();
        let along_y = bits.iter().zip(&bits[row_words..]).map(|(row, next)| row ^ next);
        let mut points =
            Vec::with_capacity(untraced.iter().copied().chain(along_y).map(|word| word.count_ones() as usize).sum());
        let apart = exits(false);
        let joined = exits(true);
        let mut pieces = Vec::new();

        // Pieces that enter the strip come first, so that whatever is left after them is a whole ring.
        let last_row = untraced.len() - row_words;
        for word in (last_row..untraced.len()).chain(0..last_row) {
            for bit in SetBits(untraced[word]) {
                let first = 64 * (first_word + word) + bit;
                // With the inside on its left, a ring runs up where the edge starts inside.
                let (mut cell, mut entry) =
                    if self.two_bits(first) == 1 { (first, BOTTOM) } else { (first.wrapping_sub(row_bits), TOP) };
                if untraced[word] >> bit & 1 == 0 || !cells.contains(&cell) {
                    continue;
                }
                let (mut x, mut y) = ((cell % row_bits) as isize - 1, (cell / row_bits) as isize - 1);
                let start = points.len();
                let first_step = (cell, entry);
                let mut edge = first;
                loop {
                    points.push([x as f64 + MIDDLES[entry][0], y as f64 + MIDDLES[entry][1]]);
                    untraced[edge / 64 - first_word] &= !(u64::from(entry % 2 == 0) << (edge % 64));

                    let above = self.two_bits(cell + row_bits);
                    let case = self.two_bits(cell) | (above & 2) << 1 | (above & 1) << 3;
                    let is_joined =
                        self.joins.is_some_and(|joins| (case == 5 || case == 10) && joins([x as usize, y as usize]));
                    let exit = usize::from(if is_joined { &joined } else { &apart }[case][entry]) % 4;
                    let [right, up] = STEPS[exit];
                    (x, y, entry) = (x + right, y + up, exit ^ 2);
                    cell = cell.wrapping_add_signed(right + up * row_bits as isize);
                    edge = cell + if entry == TOP { row_bits } else { 0 };
                    if (cell, entry) == first_step || !cells.contains(&cell) {
                        break;
                    }
                }
                pieces.push(Piece { strip, points: start..points.len(), ends: [first, edge] });
            }
        }
        (points, pieces)
    }
}
