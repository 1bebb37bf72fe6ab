//! Limits on a file that places its meshes many times, and so can be far smaller than its model.

use isomarch_core::error::{Result, bail};

const MAX_DEPTH: usize = 200;
const MAX_PLACEMENTS: usize = 1 << 20;
/// Of vertices and triangles together, beyond those that the file stores.
const MAX_COPIED: usize = 1 << 28;

pub struct Instances {
    placements: usize,
    items_left: usize,
}

impl Instances {
    pub fn new(stored_items: usize) -> Self {
        Self { placements: 0, items_left: stored_items + MAX_COPIED }
    }

    /// Counts an object of so many vertices and triangles, at a depth of the hierarchy.
    pub fn count(&mut self, depth: usize, items: usize) -> Result<()> {
        self.placements += 1;
        if depth > MAX_DEPTH {
            bail!(TooLarge, "objects contain themselves, or nest more than {MAX_DEPTH} deep; export the model again");
        }
        if self.placements > MAX_PLACEMENTS || items > self.items_left {
            bail!(
                TooLarge,
                "the copies are past the limit of 2^20 objects, or 2^28 vertices and triangles; export fewer"
            );
        }
        self.items_left -= items;
        Ok(())
    }
}
