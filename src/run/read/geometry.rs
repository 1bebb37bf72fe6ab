//! Applies the options that move or crop a grid.

use std::ops::Range;

use super::per_axis;
use crate::options::{BOUNDS, CROP, ReadOptions, SPACING};
use crate::run::Context;
use isomarch_core::error::{Result, bail, error};
use isomarch_core::geometry::from_rows;
use isomarch_core::grid::{Grid, Header, Placement, check_size};

impl ReadOptions {
    /// Whether the file's own steps and unit are set aside.
    pub(crate) fn places_anew(&self) -> bool {
        self.units.is_some() || self.gives_steps()
    }

    pub(super) fn gives_steps(&self) -> bool {
        self.affine.is_some() || !self.spacing.is_empty() || !self.bounds.is_empty()
    }

    pub(crate) fn place(&self, header: &mut Header) -> Result<()> {
        let is_flat = header.named_dims()[2] == 1;
        let needs_z = |option| error!(InvalidOptions, "the grid has three axes, so {option} needs one value or three");
        let placement = &mut header.placement;
        placement.system.units = self.units.or(placement.system.units);
        if let Some(rows) = self.affine {
            *placement =
                Placement { system: placement.system, ..Placement::new(from_rows(rows), placement.named_axes) };
            placement.system.epsg = None;
        }
        if !self.spacing.is_empty() {
            let spacing = per_axis(&self.spacing, is_flat.then(|| placement.spacing().z));
            let pivot = placement.position(header.pivot);
            placement.set_spacing(spacing.ok_or_else(|| needs_z(SPACING))?.into());
            placement.affine.translation += pivot - placement.position(header.pivot);
        }
        if let Some(origin) = self.origin {
            placement.set_origin(origin.into());
        }
        if !self.bounds.is_empty() {
            let mut spans = per_axis(&self.bounds, is_flat.then_some([0.0; 2])).ok_or_else(|| needs_z(BOUNDS))?;
            // One span for all axes is not meant to lift a flat grid off z = 0.
            if is_flat && spans[0] == spans[1] && spans[1] == spans[2] {
                spans[2] = [0.0; 2];
            }
            placement.set_span(header.dims, spans.map(|span| span[0]).into(), spans.map(|span| span[1]).into());
        }
        placement.check()
    }

    pub(crate) fn cropped<'a>(&self, grid: Grid<'a>, context: &Context) -> Result<Grid<'a>> {
        const ALL: Range<usize> = 0..usize::MAX;
        if self.crop.is_empty() && self.step.is_none() {
            return check_size(grid.header.dims).map(|()| grid);
        }
        let sizes = grid.header.named_dims();
        let wanted =
            if self.crop.is_empty() { Some([ALL; 3]) } else { per_axis(&self.crop, (sizes[2] == 1).then_some(ALL)) };
        let wanted =
            wanted.ok_or_else(|| error!(InvalidOptions, "the grid has three axes, so {CROP} needs three ranges"))?;
        let mut ranges = [ALL; 3];
        for (axis, name) in "xyz".char_indices() {
            let Range { start, end } = wanted[axis];
            let size = sizes[axis];
            if start >= size {
                bail!(OptionMismatch, "{CROP} starts at {start} along {name}, where the grid has only {size} samples");
            }
            if end > size && end != ALL.end {
                context.note(format!("{CROP} ends at {end} along {name}, where the grid has only {size} samples"));
            }
            ranges[grid.header.placement.named_axes[axis]] = start..end.min(size);
        }
        grid.window(ranges, self.step.unwrap_or(1))
    }
}
