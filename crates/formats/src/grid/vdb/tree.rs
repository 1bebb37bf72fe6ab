//! Reads the tree of a grid: a root, nodes of 32³ and of 16³ children, and leaves of 8³ voxels.
//!
//! The shape of the whole tree comes first, with the tiles. The voxels of the leaves follow, in the same order.

use glam::IVec3;

use super::cursor::Cursor;
use super::values::{Coding, is_set};
use isomarch_core::error::{Result, bail};
use isomarch_core::parallel;

/// In voxels, the side of a child of the root, of an upper node and of a lower one.
pub const SIDES: [i32; 3] = [4096, 128, 8];
const LEAF_BYTES: usize = 64;

/// A tile or a leaf.
pub struct Block {
    pub origin: IVec3,
    pub values: Values,
}

pub enum Values {
    Tile(f32),
    Leaf(Vec<f32>),
}

#[derive(Default)]
pub struct Tree {
    pub background: f32,
    /// For each of `SIDES`, in the order of their planes. Tiles of the background are left out.
    pub blocks: [Vec<Block>; 3],
    /// The first and the last index of the active voxels.
    pub bounds: Option<[IVec3; 2]>,
}

/// The indices of a child among those of a cube with so many along a side.
fn offset(index: usize, side: i32) -> IVec3 {
    IVec3::new(index as i32 % side, index as i32 / side % side, index as i32 / side / side)
}

impl Tree {
    pub fn read(cursor: &mut Cursor, mut coding: Coding) -> Result<Self> {
        if cursor.u32()? != 1 {
            bail!(Unsupported, "a tree with several buffers is not read; save the file with a newer OpenVDB");
        }
        coding.background = coding.value(cursor)?;
        let mut tree = Self { background: coding.background, ..Self::default() };
        let (tiles, children) = (cursor.u32()?, cursor.u32()?);
        for _ in 0..tiles {
            let (origin, value) = (root_origin(cursor)?, coding.value(cursor)?);
            tree.add_tile(0, origin, value, cursor.u8()? != 0);
        }
        let mut leaves = Vec::new();
        for _ in 0..children {
            let origin = root_origin(cursor)?;
            tree.read_node(cursor, coding, 1, origin, &mut leaves)?;
        }

        let packed = |&origin: &IVec3| {
            let active = cursor.take(LEAF_BYTES)?;
            tree.include_leaf(origin, active);
            coding.values(cursor, active)
        };
        let packed = leaves.iter().map(packed).collect::<Result<Vec<_>>>()?;
        let decoded =
            parallel::map(packed.chunks(256), |leaves| Vec::from_iter(leaves.iter().map(|leaf| leaf.decode())));
        for (origin, values) in leaves.into_iter().zip(decoded.into_iter().flatten()) {
            tree.blocks[2].push(Block { origin, values: Values::Leaf(values?) });
        }
        tree.blocks.iter_mut().for_each(|blocks| blocks.sort_by_key(|block| block.origin.z));
        Ok(tree)
    }

    /// A node whose children have the side `SIDES[depth]`.
    fn read_node(
        &mut self,
        cursor: &mut Cursor,
        coding: Coding,
        depth: usize,
        origin: IVec3,
        leaves: &mut Vec<IVec3>,
    ) -> Result<()> {
        let side = SIDES[depth - 1] / SIDES[depth];
        let mask_bytes = side.pow(3) as usize / 8;
        let (children, active) = (cursor.take(mask_bytes)?, cursor.take(mask_bytes)?);
        for (index, value) in coding.values(cursor, active)?.decode()?.into_iter().enumerate() {
            let origin = || origin + offset(index, side) * SIDES[depth];
            match (is_set(children, index), is_set(active, index)) {
                (false, false) if value == self.background => {}
                (false, is_active) => self.add_tile(depth, origin(), value, is_active),
                (true, _) if depth == 1 => self.read_node(cursor, coding, 2, origin(), leaves)?,
                (true, _) => leaves.push(cursor.take(LEAF_BYTES).map(|_| origin())?),
            }
        }
        Ok(())
    }

    fn add_tile(&mut self, depth: usize, origin: IVec3, value: f32, is_active: bool) {
        if is_active {
            self.include([origin, origin + (SIDES[depth] - 1)]);
        }
        if value != self.background {
            self.blocks[depth].push(Block { origin, values: Values::Tile(value) });
        }
    }

    /// Each byte of the mask is a row.
    fn include_leaf(&mut self, origin: IVec3, active: &[u8]) {
        for (row, &bits) in (0..).zip(active).filter(|&(_, &bits)| bits != 0) {
            let ends = [bits.trailing_zeros(), 7 - bits.leading_zeros()];
            self.include(ends.map(|x| origin + IVec3::new(x as i32, row % 8, row / 8)));
        }
    }

    fn include(&mut self, [first, last]: [IVec3; 2]) {
        let [least, most] = self.bounds.unwrap_or([first, last]);
        self.bounds = Some([least.min(first), most.max(last)]);
    }

    /// The first and the last index of the voxels that are active or are not background.
    pub fn field_bounds(&self) -> [IVec3; 2] {
        let [mut least, mut most] = self.bounds.unwrap_or_default();
        for (blocks, side) in self.blocks.iter().zip(SIDES) {
            for Block { origin, values } in blocks {
                let last = origin + (side - 1);
                match values {
                    _ if origin.cmpge(least).all() && last.cmple(most).all() => {}
                    Values::Tile(_) => (least, most) = (least.min(*origin), most.max(last)),
                    Values::Leaf(values) => {
                        for index in (0..values.len()).filter(|&index| values[index] != self.background) {
                            let voxel = origin + offset(index, side);
                            (least, most) = (least.min(voxel), most.max(voxel));
                        }
                    }
                }
            }
        }
        [least, most]
    }

    pub fn has_negative_values(&self) -> bool {
        self.blocks.iter().flatten().any(|block| match &block.values {
            Values::Tile(value) => *value < 0.0,
            Values::Leaf(values) => values.iter().any(|&value| value < 0.0),
        })
    }
}

fn root_origin(cursor: &mut Cursor) -> Result<IVec3> {
    match cursor.indices()? {
        origin if origin % SIDES[0] == IVec3::ZERO => Ok(origin),
        _ => bail!(Malformed, "a node lies off the tree's lattice; the file is corrupt, so save it again"),
    }
}
