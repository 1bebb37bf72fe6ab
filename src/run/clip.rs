//! The planes that clip a mesh, in the output's coordinates.

use std::ops::Range;
use std::sync::Mutex;

use glam::DVec3;

use super::refine::note_change;
use super::{Context, Transform};
use crate::options::CLIP;
use crate::plan::{Plan, Refining};
use isomarch_core::error::{Error, Result, bail, empty};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Header, Placement};
use isomarch_core::march::{Border, PatchEdit};
use isomarch_core::mesh::{Measures, Patch};
use isomarch_core::number::rounded;
use isomarch_core::parallel::lock;
use isomarch_ops::edit::Clip;

/// For a mesh that lies within a box with these corners, which have been converted but not placed. `step` is the
/// finest of its grid once that has been placed, or 0.
pub fn place_clips(plan: &Plan, corners: [DVec3; 8], step: f64, transform: &Transform) -> Result<Vec<Clip>> {
    let placed = Bounds::of(corners.map(|corner| transform.placing.transform_point3(corner)));
    // A mesh that is moved again can be rounded more coarsely.
    let extent = placed.max_abs_coordinate() * if transform.postponed.is_some() { 4.0 } else { 1.0 };
    let mut clips = Vec::new();
    let planes = &plan.clips;
    for (index, &plane) in planes.iter().enumerate() {
        // A second cut along a cap would only roughen it.
        if planes[..index].iter().any(|other| other.normal == plane.normal && other.offset <= plane.offset) {
            continue;
        }
        let offsets = corners.map(|corner| corner.dot(plane.normal));
        let [least, most] = [f64::min, f64::max].map(|extreme| offsets.into_iter().reduce(extreme).unwrap_or_default());
        if plane.offset <= least && !plan.allows_empty {
            let [offset, least, most] = [plane.offset, least, most].map(rounded);
            bail!(
                Empty,
                "{CLIP} leaves nothing: along its normal the plane is at {offset}, and the input runs from {least} to {most}"
            );
        }
        clips.push(Clip::new(plane.transformed(transform.placing), extent, step, plan.marching.border != Border::Open));
    }
    Ok(clips)
}

pub fn all_clipped() -> Error {
    empty(format!("{CLIP} leaves nothing"), "move the plane, or keep its other side, as -z=0 does for z=0")
}

/// The clips of a grid's surface. Patches are made ready for them, and cut at once unless smoothing or the like is to
/// come first.
pub struct GridClips {
    clips: Vec<Clip>,
    cuts_patches: bool,
    /// In the output.
    placement: Placement,
    dims: [usize; 3],
    /// The factor by which placing has changed volumes.
    volume_scale: f64,
    /// Of the patches before and after they were cut.
    measures: Mutex<[Measures; 2]>,
}

impl GridClips {
    pub fn new(plan: &Plan, header: &Header, transform: &Transform) -> Result<Option<Self>> {
        if plan.clips.is_empty() {
            return Ok(None);
        }
        let placement = header.placement.transformed(transform.combined());
        let clips = place_clips(
            plan,
            header.placement.transformed(transform.conversion).corners(header.dims, 0.5),
            placement.finest_step(),
            transform,
        )?;
        let normal = placement.affine.matrix3.x_axis.cross(placement.affine.matrix3.y_axis).normalize();
        Ok(Some(Self {
            clips: clips.into_iter().map(|clip| clip.for_layers(normal)).collect(),
            cuts_patches: matches!(plan.refining, Refining::Patches { .. }),
            placement,
            dims: header.dims,
            volume_scale: transform.volume_scale(),
            measures: Mutex::default(),
        }))
    }

    pub fn made(&self) -> &[Clip] {
        if self.cuts_patches { &self.clips } else { &[] }
    }

    pub fn postponed(&self) -> &[Clip] {
        if self.cuts_patches { &[] } else { &self.clips }
    }

    /// Notes the change of volume, and returns whether any surface was there to be cut.
    pub fn note(&self, context: &Context) -> bool {
        let [before, after] = &*lock(&self.measures);
        if let Some(volumes) = before.volume().zip(after.volume()) {
            note_change(&CLIP.to_string(), [volumes.0, volumes.1].map(|volume| volume / self.volume_scale), context);
        }
        before.triangles > 0
    }
}

impl PatchEdit for GridClips {
    fn apply(&self, patch: &mut Patch, layers: Range<usize>) -> Result<()> {
        self.clips.iter().for_each(|clip| clip.make_room(patch, &self.placement, self.dims));
        if self.cuts_patches {
            let apex = self.placement.bounds(self.dims, 0.0).middle();
            let before = Measures::of_patch(patch, apex);
            Clip::apply_to_patch(&self.clips, patch, layers, self.dims[2])?;
            let after = Measures::of_patch(patch, apex);
            lock(&self.measures).iter_mut().zip([before, after]).for_each(|(total, part)| total.add(&part));
        }
        Ok(())
    }
}
