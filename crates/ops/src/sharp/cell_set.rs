//! A set of the lattice's positions in some layers.

use std::ops::Range;

use glam::IVec3;

pub struct CellSet {
    first: IVec3,
    sides: IVec3,
    bits: Vec<u64>,
}

impl CellSet {
    /// For the planes that these layers lie between, in a grid of this size.
    pub fn new(dims: IVec3, layers: &Range<usize>) -> Self {
        let (first, sides) = (IVec3::new(-1, -1, layers.start as i32 - 1), (dims + 2).with_z(layers.len() as i32 + 1));
        Self { first, sides, bits: vec![0; (sides.as_dvec3().element_product() as usize).div_ceil(64)] }
    }

    fn bit(&self, at: IVec3) -> usize {
        (at.z as usize * self.sides.y as usize + at.y as usize) * self.sides.x as usize + at.x as usize
    }

    /// The words that hold a box, as far as the layers have it, each with a mask of its bits. A box is narrower than a word.
    fn words(&self, [least, most]: [IVec3; 2]) -> impl Iterator<Item = (usize, u64)> + use<> {
        let (least, most) = ((least - self.first).max(IVec3::ZERO), (most - self.first).min(self.sides - 1));
        let (start, row, plane) = (self.bit(least), self.bit(IVec3::Y), self.bit(IVec3::Z));
        let [width, height, depth] =
            (most + 1 - least).clamp(IVec3::ZERO, IVec3::splat(64)).to_array().map(|side| side as usize);
        let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| start + z * plane + y * row));
        rows.flat_map(move |bit| {
            let mask = ((1u128 << width) - 1) << (bit % 64);
            [(bit / 64, mask as u64), (bit / 64 + 1, (mask >> 64) as u64)].into_iter().filter(|&(_, mask)| mask != 0)
        })
    }

    pub fn insert(&mut self, corners: [IVec3; 2]) {
        self.words(corners).for_each(|(word, mask)| self.bits[word] |= mask);
    }

    pub fn covers(&self, corners: [IVec3; 2]) -> bool {
        self.words(corners).all(|(word, mask)| self.bits[word] & mask == mask)
    }

    #[inline]
    pub fn contains(&self, at: IVec3) -> bool {
        let at = at - self.first;
        (0..self.sides.z).contains(&at.z) && self.bits[self.bit(at) / 64] >> (self.bit(at) % 64) & 1 == 1
    }
}
