//! Decides whether a grid's edges are restored.

use super::isosurface::Isosurface;
use super::{Context, Pipeline};
use isomarch_core::error::Result;
use isomarch_core::hint::SHARP;
use isomarch_ops::sharp::Sharpening;

impl Pipeline {
    /// For a grid that has not been edited yet.
    pub(super) fn sharpened<'a>(&self, mut isosurface: Isosurface<'a>, context: &Context) -> Result<Isosurface<'a>> {
        let Some(degrees) = self.surface.sharp else { return Ok(isosurface) };
        if self.edit.keeps_masks() {
            isosurface = isosurface.with_mask_recognised(false)?;
            // A grid that is all inside still has the edges of its border.
            let is_uniform = || Ok::<_, crate::Error>(isosurface.stats()?.range().is_some_and(|[min, max]| min == max));
            if isosurface.is_mask && (self.refine.smooth > 0 || !is_uniform()?) {
                note_mask(context);
                return Ok(isosurface);
            }
        }
        isosurface.sharpening = Some(Sharpening::new(degrees));
        Ok(isosurface)
    }
}

pub fn note_mask(context: &Context) {
    context.note(format!("a mask does not tell where its edges lie, so {SHARP} has nothing to go on and is left out"));
}
