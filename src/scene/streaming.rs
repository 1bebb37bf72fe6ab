//! Writes or measures a surface while it is being made.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::member::Member;
use crate::output::meshes::MeshOutputs;
use crate::output::writing::Writing;
use crate::run::caps::cuts_of;
use crate::run::level::open_isosurface;
use crate::run::metrics::{Metrics, Summary};
use isomarch_core::error::Result;
use isomarch_core::mesh::{Inspection, Measures, Patch, SmoothArea, Staircase};
use isomarch_core::observer::Stage;
use isomarch_core::parallel::lock;

impl Member<'_> {
    pub fn stream(&self, outputs: &MeshOutputs, writing: &mut Writing) -> Result<Summary> {
        let ((isosurface, transform), context) = (open_isosurface(&self.task)?, self.task.context);
        let surface = self.stand_in(&isosurface);
        let outputs = outputs.filled(&surface, self.name);
        // Opening a grid can lead to more files.
        let inputs = self.task.inputs();
        outputs.check_distinct(&inputs)?;
        if context.scene.is_some() {
            writing.inputs.extend(inputs);
        }
        let patches = isosurface.patches(&transform)?;
        let accept = |measures: &Measures, totals| isosurface.check_result(totals, measures.triangles == 0, "surface");
        let measures = outputs.stream(
            &patches,
            (transform.system, transform.origin),
            surface.crease_angle,
            (context, writing),
            accept,
        )?;
        Ok(Summary::new(&measures, &surface, transform.system.units))
    }

    pub fn streamed_metrics(&self) -> Result<Metrics> {
        let ((isosurface, transform), context) = (open_isosurface(&self.task)?, self.task.context);
        let (mut surface, touches_border) = (self.stand_in(&isosurface), AtomicBool::new(false));
        surface.cuts = cuts_of(&surface, self.task.plan, &transform);
        let caps = Mutex::new(0);
        let (known, sum) = (surface.staircase, Mutex::<SmoothArea>::default());
        let stepped = surface.extent.as_deref().filter(|_| self.task.plan.refining.max_error().is_none());
        let observe = |patch: &Patch| {
            if let Some(own) = stepped.map(|extent| SmoothArea::of(&patch.vertices, &patch.triangles, extent, known)) {
                lock(&sum).add(own);
            }
            let own = surface.cap_quanta(&patch.vertices, &patch.triangles);
            *lock(&caps) += own;
            let mut extent = surface.extent.iter().filter(|_| !touches_border.load(Relaxed));
            touches_border.fetch_or(extent.any(|extent| extent.is_touched_by(patch.new_vertices())), Relaxed);
        };
        let patches = isosurface.patches(&transform)?;
        let (mut inspection, totals) = Inspection::of_patches(&patches, &observe, &context.progress(Stage::Meshing))?;
        isosurface.check_result(totals, inspection.measures.triangles == 0, "surface")?;
        inspection.translate(transform.origin);
        let smooth_area = match stepped {
            Some(extent) => lock(&sum).total(extent, known),
            None => match isosurface.measure_staircase(&transform)? {
                Staircase::Measured(area) => Some(area),
                _ => None,
            },
        };
        Ok(Metrics {
            smooth_area,
            cap_area: surface.cuts.as_ref().map(|cuts| cuts.area(*lock(&caps))),
            ..Metrics::new(inspection, &surface, touches_border.into_inner(), transform.system.units)
        })
    }
}
