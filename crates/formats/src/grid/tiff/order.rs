//! How the index of a page maps to a plane and a frame.

use glam::{DAffine3, DMat3, DVec3};

use crate::grid::Axes;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Placement;
use isomarch_core::hint::AXES;

#[derive(Clone, Copy)]
pub struct PageOrder {
    /// The number of frames along the axes that vary faster than the planes.
    pub before: usize,
    pub depth: usize,
    /// The number of frames along the axes that vary slower than the planes.
    pub after: usize,
    /// Which of a page's columns (0), its rows (1) and the planes (2) are x, y and z.
    pub named_axes: [usize; 3],
}

impl Default for PageOrder {
    fn default() -> Self {
        Self { before: 1, depth: 1, after: 1, named_axes: [0, 1, 2] }
    }
}

impl PageOrder {
    /// From axes and their sizes, the fastest first. The planes run along the one that is X, Y or Z.
    pub fn new(axes: impl IntoIterator<Item = (char, usize)>) -> Self {
        let mut order = Self::default();
        let mut is_past_planes = false;
        for (axis, size) in axes {
            let is_spatial = "XYZ".contains(axis);
            let slot = match is_past_planes {
                _ if is_spatial => &mut order.depth,
                true => &mut order.after,
                false => &mut order.before,
            };
            *slot = slot.saturating_mul(size);
            is_past_planes |= is_spatial;
        }
        order
    }

    /// From the axes over the pages, the slowest first, and the names of a page's rows and columns.
    pub fn named(outer: &[(char, usize)], [rows, columns]: [char; 2]) -> Result<Self> {
        let is_repeated = rows == columns || outer.iter().any(|&(axis, _)| axis == rows || axis == columns);
        if is_repeated || !"XYZ".contains(rows) || !"XYZ".contains(columns) {
            bail!(
                Unsupported,
                "each page holds the axes {rows} and {columns}, but must hold two of X, Y and Z; \
                 save the array with those last, or rename its axes with {AXES}"
            );
        }
        let named_axes = ['X', 'Y', 'Z'].map(|name| [columns, rows].iter().position(|&axis| axis == name).unwrap_or(2));
        Ok(Self { named_axes, ..Self::new(outer.iter().rev().copied()) })
    }

    /// By the user's names for the axes over the pages, whose sizes come slowest first, and for those of a page.
    pub fn requested(axes: &Axes, sizes: &[usize]) -> Result<Self> {
        let names = Vec::from_iter(axes.0.to_uppercase().chars());
        let mut sizes = sizes.to_vec();
        while let Some(single) = sizes.iter().position(|&size| size == 1).filter(|_| sizes.len() + 2 > names.len()) {
            sizes.remove(single);
        }
        match &names[..] {
            &[ref outer @ .., rows, columns] if outer.len() == sizes.len() => {
                Self::named(&Vec::from_iter(outer.iter().copied().zip(sizes)), [rows, columns])
            }
            _ => bail!(
                OptionMismatch,
                "{AXES} {} does not fit pages in an array of shape {sizes:?}; name those axes, then the rows and columns",
                axes.0
            ),
        }
    }

    pub fn frames(self) -> usize {
        self.before.saturating_mul(self.after)
    }

    pub fn pages(self) -> usize {
        self.frames().saturating_mul(self.depth)
    }

    pub fn page(self, frame: usize, plane: usize) -> usize {
        frame % self.before + self.before * (plane + self.depth * (frame / self.before))
    }

    /// Turns a placement that has the columns along x and the rows along y, so that each axis runs as it is named.
    pub fn rename(self, placement: Placement) -> Placement {
        let turn = DMat3::from_cols_array_2d(&self.named_axes.map(|axis| DVec3::AXES[axis].to_array())).transpose();
        match self.named_axes {
            [0, 1, 2] => placement,
            named_axes => Placement { named_axes, ..placement.transformed(DAffine3::from_mat3(turn)) },
        }
    }
}
