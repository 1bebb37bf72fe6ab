//! Joins the parts of a split job into the files of a single run.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::options::{ALLOW_EMPTY, JobOptions, LABELS, LEVEL};
use crate::output::meshes::MeshOutputs;
use crate::output::pattern::Variety;
use crate::output::writing::Writing;
use crate::run::metrics::Summary;
use crate::run::rounding::too_far;
use crate::run::{Context, Model};
use isomarch_core::error::{InFile, Result, empty};
use isomarch_core::mesh::{Identity, Partition, Surface, TriangleMesh};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_formats::mesh::WriteSettings;
use isomarch_formats::mesh::part::{Labelling, PartId, Parts, StoredLabel};

/// Labels that have files of their own are merged about so many triangles at a time.
const BATCH_TRIANGLES: usize = 1 << 23;

/// One of as many processes as there are parts, which merge them together.
#[derive(Clone, Copy)]
pub struct MergeShare<'a> {
    pub id: PartId,
    /// The file that all of them fill, if they write the one mesh of a level. The caller makes it, and renames it after.
    pub draft: &'a Path,
    /// That of the input, which the parts of a level do not store.
    pub name: &'a str,
}

impl JobOptions {
    /// With a share, only that much of the work is done: some of the labels, or one part of a level. Where the outputs do
    /// not allow that, the first share does it all.
    pub(crate) fn merge(
        &self,
        paths: &[PathBuf],
        outputs: &MeshOutputs,
        share: Option<MergeShare>,
    ) -> Result<Vec<Summary>> {
        let parts = Parts::open(paths)?;
        let labelling = parts.labelling();
        outputs.check(paths, Variety { labels: labelling.is_some(), ..Variety::default() }, false)?;
        let name = share.map_or("merged", |share| share.name);
        let merger = Merger { paths, outputs, name, context: &Context::new(&self.pipeline) };
        let advice = |other: String| format!("{other}, or pass {ALLOW_EMPTY}");
        let lack = match &labelling {
            Some(Labelling { absent, .. }) if !absent.is_empty() => Some(empty(
                format!("no voxel has the label {}", absent.join(" or ")),
                advice(format!("make the parts with {LABELS}")),
            )),
            _ if parts.triangles() > 0 => None,
            Some(_) => Some(empty("there are no labels in any part", advice("check the input".into()))),
            None => Some(empty(
                format!("level {} gave no surface in any part", exact(parts.level().value)),
                advice(format!("choose another {LEVEL}")),
            )),
        };
        if let Some(error) = lack.filter(|_| !self.pipeline.surface.allow_empty) {
            return Err(error);
        }
        let is_spread = if labelling.is_some() { outputs.separate_labels() } else { outputs.placeable().is_some() };
        match (labelling, share) {
            (_, Some(MergeShare { id, .. })) if !is_spread && id.index > 0 => Ok(vec![]),
            (Some(labelling), _) => {
                merger.labels(&parts, &labelling, share.filter(|_| is_spread).map(|share| share.id))
            }
            (None, Some(share)) if is_spread => merger.place(parts, share),
            (None, _) => merger.level(&parts),
        }
    }
}

struct Merger<'m> {
    paths: &'m [PathBuf],
    outputs: &'m MeshOutputs,
    /// For the mesh of a level.
    name: &'m str,
    context: &'m Context,
}

/// A surface without triangles for the parts of a level.
fn about(parts: &Parts, name: &str) -> Surface {
    let identity = Identity { level: Some(parts.level()), ..Identity::default() };
    Surface { name: name.into(), crease_angle: parts.crease_angle(), identity, ..Surface::default() }
}

impl Merger<'_> {
    fn model(&self, mut surfaces: Vec<Surface>, parts: &Parts, input_name: &str) -> Model {
        surfaces.iter_mut().for_each(|surface| surface.move_to(parts.origin()));
        let model = Model::new(surfaces, parts.system(), self.context);
        Model { inputs: self.paths.into(), input_name: input_name.into(), ..model }
    }

    fn level(&self, parts: &Parts) -> Result<Vec<Summary>> {
        let (Self { outputs, context, .. }, about) = (self, about(parts, self.name));
        if !outputs.abilities(false).can_stream {
            let (mesh, ()) = TriangleMesh::collect(parts, &context.progress(Stage::Reading))?;
            let model = self.model(vec![Surface { mesh, ..about }], parts, self.name);
            return outputs.write(&model).map(|()| model.summaries());
        }
        let (mut writing, place) = (Writing::new(context), (parts.system(), parts.origin()));
        let outputs = outputs.filled(&about, &about.name);
        let measures = outputs.stream(parts, place, about.crease_angle, (context, &mut writing), |_, ()| Ok(()))?;
        writing.commit()?;
        Ok(vec![Summary::new(&measures, &about, parts.system().units)])
    }

    /// The summaries of all the shares add up to that of the whole.
    fn place(&self, parts: Parts, MergeShare { id, draft, .. }: MergeShare) -> Result<Vec<Summary>> {
        let (about, system, origin) = (about(&parts, self.name), parts.system(), parts.origin());
        let format = self.outputs.placeable().expect("the caller has checked it");
        if !format.has_origin && origin != glam::DVec3::ZERO {
            return Err(too_far(origin));
        }
        let settings = WriteSettings { system, origin, crease_angle: about.crease_angle, ..WriteSettings::default() };
        let file = File::options().write(true).open(draft).in_file(draft.display())?;
        let mut measures =
            parts.write_share(id.index as usize, (format, settings, &file), &self.context.progress(Stage::Writing))?;
        file.sync_all().in_file(draft.display())?;
        measures.translate(origin);
        Ok(vec![Summary::new(&measures, &about, system.units)])
    }

    fn labels(&self, parts: &Parts, labelling: &Labelling, share: Option<PartId>) -> Result<Vec<Summary>> {
        let (Self { outputs, context, .. }, mut labels) = (self, parts.labels()?);
        labels.retain(|label| label.triangles() > 0);
        let (mut writing, mut summaries) = (Writing::new(context), Vec::new());
        let PartId { index, count } = share.unwrap_or(PartId { index: 0, count: 1 });
        if index == 0 {
            outputs.add_catalogues(&Vec::from_iter(labels.iter().map(|label| label.about.clone())), &mut writing)?;
        }
        outputs.check_names(labels.iter().map(|label| &label.about), &labelling.input, &mut Writing::new(context))?;
        // Each label goes by how many triangles come before it.
        let starts = labels.iter().scan(0, |next, label| Some(std::mem::replace(next, *next + label.triangles())));
        let is_own = |&(start, _): &(usize, _)| {
            start as u128 * u128::from(count) / u128::from(parts.triangles()) == index.into()
        };
        let own = Vec::from_iter(starts.zip(&labels).filter(is_own));
        let batch_of = |start: usize| if outputs.separate_labels() { start / BATCH_TRIANGLES } else { 0 };
        let batches = own.chunk_by(|a, b| batch_of(a.0) == batch_of(b.0));
        for batch in batches.chain(labels.is_empty().then_some(&[][..])) {
            let mut surfaces = Vec::new();
            for march in batch.chunk_by(|a, b| a.1.march == b.1.march) {
                let mut set = parallel::map(march, |(_, label): &(_, &StoredLabel)| label.read())
                    .into_iter()
                    .collect::<Result<Vec<_>>>()?;
                set.iter_mut().for_each(|surface| surface.identity.level = Some(parts.level()));
                if labelling.conform {
                    Partition::share(&mut set);
                }
                surfaces.append(&mut set);
            }
            let model = self.model(surfaces, parts, &labelling.input);
            outputs.add_meshes(&model, &mut writing)?;
            summaries.extend(model.summaries());
        }
        writing.commit()?;
        Ok(summaries)
    }
}
