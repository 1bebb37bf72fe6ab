//! Labels that share their triangles, simplified row by row as they are made.

use foldhash::HashSet;

use super::rows::{Row, Rows, Window};
use isomarch_core::error::Result;
use isomarch_core::mesh::{LabelNumbers, LabelPatch, Region, retain_marked};

pub struct SimplifiedLabels {
    rows: Rows,
    window: Window,
    numbers: LabelNumbers,
}

impl SimplifiedLabels {
    pub fn new(mut rows: Rows, conform: bool) -> Self {
        rows.rules.conform = conform;
        Self { rows, window: Window::default(), numbers: LabelNumbers::default() }
    }

    /// Takes the next patch, and hands over any rows that it completes. With `keeps_to_masks`, the error is measured
    /// from each label's own mask, also where that has had to give way.
    pub fn push(
        &mut self,
        LabelPatch { layers, patch, sides, regions, mended, unmended, .. }: &LabelPatch,
        keeps_to_masks: bool,
        poll: &(dyn Fn() -> Result<()> + Sync),
        accept: &mut dyn FnMut(&LabelPatch) -> Result<()>,
    ) -> Result<()> {
        let Self { rows, window, numbers } = self;
        let (numbers, labels) = (numbers.of(regions), &numbers.labels);
        let numbered = |sides: &[u32; 2]| sides.map(|side| numbers[side as usize]);
        let earlier = window.original.triangles.len();
        let first = window.append(patch, sides.iter().map(numbered)) as u32;
        if keeps_to_masks && !mended.is_empty() {
            window.disown(patch, mended.as_flattened().iter().copied());
            let (original, mended) = (&mut window.original, HashSet::from_iter(mended));
            let is_own = patch.triangles.iter().map(|triangle| !mended.contains(triangle));
            let is_own = Vec::from_iter(std::iter::repeat_n(true, earlier).chain(is_own));
            retain_marked(&mut original.triangles, &is_own);
            retain_marked(&mut original.sides, &is_own);
            original.triangles.extend(unmended.iter().map(|(triangle, _)| triangle.map(|vertex| first + vertex)));
            original.sides.extend(unmended.iter().map(|(_, sides)| numbered(sides)));
        }
        let is_due = rows.is_due(window, layers.end);
        rows.advance(window, (layers.end, labels.len()), poll, &mut |Row { patch, sides, deviations, .. }| {
            let mut regions = Vec::from_iter(labels.iter().map(|&label| Region { label, ..Region::default() }));
            for &side in sides.as_flattened() {
                regions[side as usize].deviation = Some(deviations[side as usize]);
            }
            accept(&LabelPatch { patch, sides, regions, ..LabelPatch::default() })
        })?;
        // Smoothing the next slab needs the room.
        if is_due {
            window.shrink_to_fit();
        }
        Ok(())
    }
}
