//! Meshes one part of a grid, for a job that is split over machines.

use std::path::Path;

use super::Job;
use crate::options::{Background, EditOptions, JobOptions, Pipeline};
use crate::output::meshes::MeshOutputs;
use crate::output::pattern::Variety;
use crate::plan::{Faces, Goal, LabelChoice, Marching, Mesher};
use crate::run::Task;
use crate::run::labels::{self, Marched};
use crate::run::level::open_isosurface;
use crate::run::metrics::Summary;
use crate::source::{Origin, Source};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Level;
use isomarch_core::march::{Missing, Settings};
use isomarch_core::mesh::{Closure, Measures, Surface};
use isomarch_core::observer::Stage;
use isomarch_formats::Target;
use isomarch_formats::mesh::part::{self, Labelling, PartId};

impl JobOptions {
    /// Meshes one share of a grid's planes.
    pub(crate) fn mesh_part(self, source: &Source, id: PartId, outputs: &MeshOutputs) -> Result<Summary> {
        let name = name_of_samples(&self.pipeline, source);
        Job::new(self, Goal::Part, source)?.on_grid(|task @ &Task { plan, context, .. }, _| {
            outputs.check(&task.inputs(), Variety::default(), false)?;
            let Some(target) = outputs.only_plain_ply() else {
                bail!(
                    InvalidOptions,
                    "a part is one binary PLY file without normals; choose the format in `isomarch merge`"
                )
            };
            if let Mesher::Labels { choice, faces } = &plan.mesher {
                return write_labels(task, choice, faces.as_ref(), (id, target, name));
            }
            let (isosurface, transform) = open_isosurface(task)?;
            outputs.check_distinct(&task.inputs())?;
            let whole = part::Job {
                source: name,
                header: &isosurface.grid.header,
                settings: isosurface.settings(transform.combined()),
                max_error: plan.refining.max_error(),
                system: transform.system,
                origin: transform.origin,
                crease_angle: isosurface.crease_angle(),
            };
            let patches = isosurface.patches(&transform)?.part(id.index, id.count);
            let mut transaction = context.transaction();
            let (measures, totals) = transaction.write_together(std::slice::from_ref(target), |files| {
                whole.write(&patches, !patches.is_empty(), id, &files[0], &context.progress(Stage::Meshing))
            })?;
            isosurface.note_missing(totals);
            transaction.commit()?;
            Ok(Summary::new(&measures, &isosurface.describe(Surface::default()), transform.system.units))
        })
    }
}

/// Writes the pieces that a part has of each label. The summary is of them all.
fn write_labels(
    task: &Task,
    choice: &LabelChoice,
    faces: Option<&Faces>,
    part: (PartId, &Target, String),
) -> Result<Summary> {
    let (Task { plan, context, .. }, (id, target, name)) = (task, part);
    let Marched { mut surfaces, marches, map, transform, .. } = labels::march(task, choice, faces, Some(id))?;
    Target::check_distinct([target], &task.inputs())?;
    surfaces.iter_mut().for_each(|surface| surface.move_to(transform.origin));
    let table = choice.table.as_deref().and_then(Path::file_name).unwrap_or_default().display();
    let background = choice
        .background
        .map(|value| if let Background::Value(value) = value { value.to_string() } else { "none".into() });
    let steps = [
        plan.refining.smoothing_passes(),
        faces.map_or(0, |faces| usize::from(faces.is_blocky) + 2 * usize::from(faces.conform)),
    ];
    let (wanted, unwanted) = (choice.wanted.join(","), choice.unwanted.join(","));
    let Marching { border, topology, .. } = plan.marching;
    let whole = part::Job {
        source: format!(
            "{name}/labels/{wanted}/{unwanted}/{}/{table}/{}/{}",
            background.unwrap_or_default(),
            steps[0],
            steps[1]
        ),
        header: &map.header,
        settings: Settings { level: Level::OF_LABELS, border, topology, transform: transform.combined() },
        max_error: plan.refining.local_error(),
        system: transform.system,
        origin: transform.origin,
        crease_angle: None,
    };
    let labelling =
        Labelling { conform: plan.mesher.conforms(), input: task.reader.source.stem(), absent: map.absent() };
    let mut transaction = context.transaction();
    context.write_each(&mut transaction, &[target], |_, out| {
        whole.write_labels((&surfaces, &marches), labelling.clone(), id, out)
    })?;
    transaction.commit()?;
    let mut measures = Measures::default();
    surfaces.iter().for_each(|surface| measures.add(&surface.measures()));
    Ok(Summary::new(&Measures { closure: Closure::Open, ..measures }, &Surface::default(), transform.system.units))
}

/// What tells these samples from others of the same size. Folders are left out, since machines mount them differently.
fn name_of_samples(Pipeline { read, edit, .. }: &Pipeline, source: &Source) -> String {
    let name = if let Origin::Formula { text, .. } = &source.0 { text.clone() } else { source.stem() };
    format!("{name}/{}{}", read.dataset.as_deref().unwrap_or_default().trim_matches('/'), name_of_edits(edit))
}

/// Part files store a hash of this, so it is empty without edits.
fn name_of_edits(edit: &EditOptions) -> String {
    let EditOptions {
        clip_at_share: _,
        resample,
        median,
        blur,
        range,
        mask,
        close,
        open,
        grow,
        hollow,
        clip,
        missing,
        relief: _,
        repair: _,
        infill: _,
    } = edit;
    if *edit == EditOptions::default() {
        return String::new();
    }
    let planes = clip.iter().flat_map(|(point, normal)| [point, normal]).flatten().copied().collect();
    let lengths = vec![*median as f64, *blur, *close, *open, *grow, *hollow, f64::from(*missing == Missing::Open)];
    let lists: [Vec<f64>; 4] = [resample.clone(), range.iter().flatten().copied().collect(), planes, lengths];
    let lists = lists.map(|list| Vec::from_iter(list.iter().map(|number| number.to_bits().to_string())).join(","));
    let mask = mask.as_deref().and_then(|path| path.file_name()).unwrap_or_default();
    format!("/{}/{}", lists.join("/"), mask.to_string_lossy())
}
