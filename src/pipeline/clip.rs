//! The planes that clip a mesh, in the output's coordinates.

use std::ops::Range;
use std::sync::Mutex;

use glam::DVec3;

use super::refine::note_change;
use super::{Context, Pipeline, Transform};
use crate::edit::Clip;
use crate::error::{Error, Result, bail, error};
use crate::geometry::Bounds;
use crate::hint::CLIP;
use crate::march::{Border, PatchEdit};
use crate::mesh::{Measures, Patch};
use crate::number::rounded;
use crate::parallel::lock;

impl Pipeline {
    /// For a mesh that lies within a box with these corners, which have been converted but not placed.
    pub(super) fn clips(&self, corners: [DVec3; 8], transform: &Transform) -> Result<Vec<Clip>> {
        let placed = Bounds::of(corners.map(|corner| transform.placing.transform_point3(corner)));
        let extent = placed.max_abs_coordinate() * transform.headroom();
        let mut clips = Vec::new();
        for plane in self.edit.planes() {
            let offsets = corners.map(|corner| corner.dot(plane.normal));
            let [least, most] =
                [f64::min, f64::max].map(|extreme| offsets.into_iter().reduce(extreme).unwrap_or_default());
            if plane.offset <= least && !self.surface.allow_empty {
                let [offset, least, most] = [plane.offset, least, most].map(rounded);
                bail!(
                    Empty,
                    "{CLIP} leaves nothing: along its normal the plane is at {offset}, and the input runs from {least} to {most}"
                );
            }
            clips.push(Clip::new(plane.transformed(transform.placing), extent, self.surface.border != Border::Open));
        }
        Ok(clips)
    }
}

pub fn all_clipped() -> Error {
    error!(Empty, "{CLIP} leaves nothing; move the plane, or keep its other side, as -z=0 does for z=0")
}

/// Clips patches as they stream, and sums what that does to them.
#[derive(Default)]
pub struct StreamedClips {
    pub clips: Vec<Clip>,
    /// The tetrahedra's common corner.
    apex: DVec3,
    /// The factor by which placing has changed volumes.
    volume_scale: f64,
    /// Before and after.
    measures: Mutex<[Measures; 2]>,
}

impl StreamedClips {
    pub fn new(clips: Vec<Clip>, apex: DVec3, transform: &Transform) -> Self {
        Self { clips, apex, volume_scale: transform.volume_scale(), measures: Mutex::default() }
    }

    /// Notes the change of volume, and returns whether there was a surface to clip.
    pub fn note(&self, context: &Context) -> bool {
        let [before, after] = &*lock(&self.measures);
        if let Some(volumes) = before.volume().zip(after.volume()) {
            note_change(CLIP, "volume", [volumes.0, volumes.1].map(|volume| volume / self.volume_scale), context);
        }
        before.triangles > 0
    }
}

impl PatchEdit for StreamedClips {
    fn apply(&self, patch: &mut Patch, layers: Range<usize>) -> Result<()> {
        let before = Measures::of_patch(patch, self.apex);
        Clip::apply_to_patch(&self.clips, patch, layers)?;
        let after = Measures::of_patch(patch, self.apex);
        lock(&self.measures).iter_mut().zip([before, after]).for_each(|(total, part)| total.add(&part));
        Ok(())
    }
}
