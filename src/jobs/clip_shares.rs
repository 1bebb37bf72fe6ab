//! Turns clips at a share of the object's extent into planes. That takes a run of its own.

use glam::DVec3;

use super::Job;
use crate::options::{CLIP, EditOptions, JobOptions, Pipeline, PlaceOptions, RefineOptions, SceneOptions};
use crate::plan::Goal;
use crate::run::Context;
use crate::scene::Member;
use crate::source::Source;
use isomarch_core::error::{Result, empty};
use isomarch_core::geometry::Bounds;
use isomarch_core::mesh::Surface;
use isomarch_core::number::rounded;

impl Pipeline {
    /// The same surfaces in the coordinates of its lengths and planes, without what hardly moves them.
    pub(super) fn unplaced(&self) -> Self {
        let PlaceOptions { to_units, space, fit, .. } = self.place;
        Self {
            // With a fit, the unit is that of the fitted result.
            place: PlaceOptions {
                to_units: to_units.filter(|_| fit.is_none() || self.read.units.is_some()),
                space,
                ..PlaceOptions::default()
            },
            refine: RefineOptions { simplify: None, max_error: None, ..self.refine.clone() },
            scene: SceneOptions {
                colour: self.scene.colour.clone(),
                split: self.scene.split,
                ..SceneOptions::default()
            },
            ..self.clone()
        }
    }

    /// The source must be fit to be opened again.
    pub(super) fn settle_clips(&mut self, source: &Source, context: &Context) -> Result<()> {
        let edit = EditOptions { clip: vec![], clip_at_share: vec![], hollow: 0.0, infill: None, ..self.edit.clone() };
        let whole = Self { edit, scene: SceneOptions::default(), observer: None, ..self.unplaced() };
        let bounds_of = |member: &Member| match member.streams() {
            true => Ok(Bounds::of(member.streamed_metrics()?.summary.bounds.into_iter().flatten().map(DVec3::from))),
            false => Ok(Surface::bounds_of(&member.model()?.surfaces)),
        };
        let outcomes = Job::new(JobOptions::of(&whole), Goal::Arrays, source)?
            .on_scene(|scene| scene.map_batch(bounds_of, |_| ()))?;
        let Bounds { min, max } = outcomes.iter().flatten().copied().fold(Bounds::default(), Bounds::union);
        if min.x > max.x {
            let failure = outcomes.into_iter().find_map(Result::err).map(|failure| failure.error);
            return Err(failure.unwrap_or_else(|| {
                empty(format!("there is no object for {CLIP} to take a share of"), "give a coordinate")
            }));
        }
        for (share, normal) in std::mem::take(&mut self.edit.clip_at_share) {
            let (point, axis) = (min.lerp(max, share), DVec3::from(normal).abs().max_position());
            let (name, sign) = (&"xyz"[axis..=axis], if normal[axis] < 0.0 { "-" } else { "" });
            context.note(format!(
                "{CLIP} {sign}{name}={}% is {sign}{name}={}",
                rounded(100.0 * share),
                rounded(point[axis])
            ));
            self.edit.clip.push((point.into(), normal));
        }
        Ok(())
    }
}
