//! Marching squares: follows each ring through a plane of sign bits.
//!
//! Rings are followed in strips of rows, which fit the cache and run in parallel. A point takes one byte until the pieces
//! have been joined, and is then written once, in its final place.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::SetBits;
use super::signs::{BitPlane, shifted};
use super::tables::SQUARES;
use crate::contour::Rings;
use crate::geometry::polygon::Point;
use crate::memory::zeros;
use crate::parallel;

const STRIP_ROWS: usize = 64;

/// The numbers of a square's edges.
const TOP: usize = 0;
const BOTTOM: usize = 2;

/// For each edge, the step to the cell behind it.
const STEPS: [[isize; 2]; 4] = [[0, 1], [1, 0], [0, -1], [-1, 0]];
/// For each edge, its start relative to the cell's first corner.
const STARTS: [[isize; 2]; 4] = [[0, 1], [1, 0], [0, 0], [0, 0]];

/// The edge by which a ring leaves a cell, for the bits of its corners, row by row, and each edge by which it can enter.
fn exits(joins_saddles: bool) -> [[u8; 4]; 16] {
    std::array::from_fn(|corners| {
        // The corners of a case go around the square.
        let case = corners & 3 | (corners & 8) >> 1 | (corners & 4) << 1;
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
    /// Its range among the strip's entries.
    entries: Range<usize>,
    /// The first corner of its first cell.
    cell: [isize; 2],
    /// The bits of the edges along x on which it starts, and on which the next piece starts.
    ends: [usize; 2],
}

/// Some points of a ring that are yet to be placed.
pub struct Path<'a> {
    cell: [isize; 2],
    /// For each point, the edge by which the ring enters a cell there.
    entries: &'a [u8],
    points: &'a mut [Point],
}

impl Path<'_> {
    /// `point_on` gets the indices at which an edge starts, and its axis.
    #[inline(always)]
    pub fn place(self, point_on: impl Fn([isize; 2], usize) -> Point) {
        let back = STEPS[usize::from(self.entries[0])];
        let [mut x, mut y] = [self.cell[0] + back[0], self.cell[1] + back[1]];
        for (&entry, point) in self.entries.iter().zip(self.points) {
            let entry = usize::from(entry) % 4;
            (x, y) = (x - STEPS[entry][0], y - STEPS[entry][1]);
            *point = point_on([x + STARTS[entry][0], y + STARTS[entry][1]], entry % 2);
        }
    }

    pub fn points(&self) -> usize {
        self.points.len()
    }
}

impl Squares<'_> {
    /// The rings around the set bits, in the samples' indices. `place` gets the rows of a strip with the paths in it.
    pub fn rings(&self, place: &(dyn Fn(Range<usize>, Vec<Path>) + Sync)) -> Rings {
        let rows = self.lattice.height + 1;
        let rows_of = |strip: usize| strip * STRIP_ROWS..rows.min((strip + 1) * STRIP_ROWS);
        let strips = parallel::map(0..rows.div_ceil(STRIP_ROWS), |strip| self.strip(strip, rows_of(strip)));
        let (entries, pieces): (Vec<_>, Vec<_>) = strips.into_iter().unzip();
        let mut pieces: Vec<Piece> = pieces.into_iter().flatten().collect();
        pieces.par_sort_unstable_by_key(|piece| piece.ends[0]);
        let following = |piece: &Piece| pieces.partition_point(|other| other.ends[0] < piece.ends[1]);
        let mut next = parallel::from_fn(pieces.len(), |index| Some(following(&pieces[index])));

        let mut rings = Rings { points: zeros(entries.iter().map(Vec::len).sum()), spans: vec![] };
        let mut paths = Vec::from_iter(entries.iter().map(|_| Vec::new()));
        let (mut unassigned, mut end) = (&mut rings.points[..], 0);
        for first in 0..pieces.len() {
            let (start, mut at) = (end, first);
            while let Some(following) = next[at].take() {
                let Piece { strip, entries: own, cell, .. } = &pieces[at];
                let points = unassigned.split_off_mut(..own.len()).expect("each entry has a point");
                paths[*strip].push(Path { cell: *cell, entries: &entries[*strip][own.clone()], points });
                (at, end) = (following, end + own.len());
            }
            rings.spans.extend(Some(start..end).filter(|span| !span.is_empty()));
        }
        parallel::for_each(paths.into_iter().enumerate(), |(strip, paths)| place(rows_of(strip), paths));
        rings
    }

    /// A bit and its neighbour along x.
    fn two_bits(&self, bit: usize) -> usize {
        if cfg!(target_endian = "little") {
            let bytes = &bytemuck::cast_slice::<_, u8>(self.bits)[bit / 8..bit / 8 + 2];
            return usize::from(u16::from_le_bytes([bytes[0], bytes[1]])) >> (bit % 8) & 3;
        }
        ((u128::from(self.bits[bit / 64 + 1]) << 64 | u128::from(self.bits[bit / 64])) >> (bit % 64)) as usize & 3
    }

    /// The pieces in these rows of cells.
    fn strip(&self, strip: usize, rows: Range<usize>) -> (Vec<u8>, Vec<Piece>) {
        let (row_words, row_bits) = (self.lattice.row_words, 64 * self.lattice.row_words);
        let cells = rows.start * row_bits..rows.end * row_bits;
        let first_word = rows.start * row_words;
        let bits = &self.bits[first_word..=(rows.end + 1) * row_words];
        // Every ring crosses a row, so only the edges along x need to be marked as traced.
        let mut untraced: Vec<u64> = bits.windows(2).map(|pair| pair[0] ^ shifted(pair[0], pair[1])).collect();
        let along_y = bits.iter().zip(&bits[row_words..]).map(|(row, next)| row ^ next);
        let mut entries =
            Vec::with_capacity(untraced.iter().copied().chain(along_y).map(|word| word.count_ones() as usize).sum());
        let steps = STEPS.map(|[right, up]| right + up * row_bits as isize);
        // For each case and entry, the next entry and the step to its cell. Both come in one load, which sets the pace.
        let [apart, joined] = [false, true]
            .map(|joins| exits(joins).map(|exits| exits.map(|exit| (usize::from(exit) ^ 2, steps[usize::from(exit)]))));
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
                let corner = |cell: usize| [cell % row_bits, cell / row_bits].map(|index| index.wrapping_sub(1));
                let (start, first_step, mut edge) = (entries.len(), (cell, entry), first);
                loop {
                    entries.push(entry as u8);
                    untraced[edge / 64 - first_word] &= !(u64::from(entry % 2 == 0) << (edge % 64));

                    let corners = self.two_bits(cell) | self.two_bits(cell + row_bits) << 2;
                    let is_joined =
                        self.joins.is_some_and(|joins| matches!(corners, 0b0110 | 0b1001) && joins(corner(cell)));
                    let (next_entry, step) = if is_joined { &joined } else { &apart }[corners][entry % 4];
                    (cell, entry) = (cell.wrapping_add_signed(step), next_entry);
                    edge = cell + if entry == TOP { row_bits } else { 0 };
                    if (cell, entry) == first_step || !cells.contains(&cell) {
                        break;
                    }
                }
                let cell = corner(first_step.0).map(|index| index as isize);
                pieces.push(Piece { strip, entries: start..entries.len(), cell, ends: [first, edge] });
            }
        }
        (entries, pieces)
    }
}
