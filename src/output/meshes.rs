//! The mesh files that a job writes.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use glam::DVec3;

use super::pattern::{Pattern, Variety};
use super::pictures::preview_of;
use super::writing::Writing;
use crate::options::{ASCII, LABELS, LIKE, MeshFormat, NORMALS, UNITS, WriteOptions};
use crate::plan::{Outputs, Rounding};
use crate::run::rounding::{check_rounds_in_place, too_far};
use crate::run::{Context, Model};
use isomarch_core::error::{Error, InFile, Result, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::mesh::{Measures, Partition, PatchSource, Surface};
use isomarch_core::observer::Stage;
use isomarch_formats::mesh::{
    FORMATS, Format, Materials, NEUROGLANCER, OBJ, PLY, SMESH, VTP, WriteSettings, neuroglancer, write_patches,
};
use isomarch_formats::{Encoding, Sink, Target, Targets, Transaction, picture, write_buffered};
use isomarch_ops::render::Colormap;

pub struct MeshOutputs {
    files: Vec<(Target, &'static Format)>,
    options: WriteOptions,
    /// A picture of the model, beside its meshes.
    preview: Option<Target>,
}

impl MeshOutputs {
    pub fn new(all: Vec<Target>, options: &WriteOptions) -> Result<Self> {
        if options.like.is_some() {
            return Err(error!(InvalidOptions, "{LIKE} needs the whole mesh in one process; leave out the cluster"));
        }
        let format = options.format.map(|format| format.extension().into());
        Self::of_targets(&Targets { all, format, ascii: options.ascii }, options.normals)
    }

    pub fn of_targets(targets: &Targets, normals: bool) -> Result<Self> {
        let types = Vec::from_iter(FORMATS.iter().map(|format| format.file_type));
        let file = |(target, index): (Target, usize)| match (target, &FORMATS[index]) {
            (Target::Path(folder), format) if format.file_type == NEUROGLANCER => {
                Ok((Target::Path(folder.join(neuroglancer::FRAGMENT)), format))
            }
            (target, format) if format.file_type == NEUROGLANCER => {
                Err(target.refusal("Neuroglancer's meshes are a folder; name one"))
            }
            file => Ok(file),
        };
        let files = targets.with_types(&types)?.into_iter().map(file).collect::<Result<_>>()?;
        Ok(Self {
            files,
            options: WriteOptions { ascii: targets.ascii, normals, ..WriteOptions::default() },
            preview: None,
        })
    }

    pub fn with_preview(self, preview: Option<Target>) -> Result<Self> {
        match preview {
            Some(target) if !target.has_extension("png") => Err(target.refusal("a preview's name ends in .png")),
            preview => Ok(Self { preview, ..self }),
        }
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.files.iter().map(|(target, _)| target).chain(&self.preview)
    }

    /// Those of Neuroglancer's meshes.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|(_, format)| format.file_type == NEUROGLANCER).filter_map(
            |(target, _)| match target {
                Target::Path(fragment) => fragment.parent(),
                Target::Stdout => None,
            },
        )
    }

    /// Whether each label has files of its own, so that labels can be written a few at a time.
    pub fn separate_labels(&self) -> bool {
        self.files.iter().all(|(target, _)| Pattern(target).has("{label}") || Pattern(target).has("{name}"))
    }

    /// Refuses names that some of these labels would have in common, though they may be written far apart.
    pub fn check_names<'s>(
        &self,
        labels: impl Iterator<Item = &'s Surface> + Clone,
        input: &str,
        writing: &mut Writing,
    ) -> Result<()> {
        let patterns = self.files.iter().map(|(target, _)| Pattern(target)).filter(|_| self.separate_labels());
        patterns
            .flat_map(|pattern| labels.clone().map(move |label| pattern.fill(label, input)))
            .try_for_each(|target| writing.claim(&target, true))
    }

    /// The format of the one output, if several processes can fill that.
    pub fn placeable(&self) -> Option<&'static Format> {
        let [(target, format)] = &self.files[..] else { return None };
        let is_plain =
            !(self.options.ascii || self.options.normals || target.is_stream() || Pattern(target).has_fields());
        format.write_at.filter(|_| is_plain).map(|_| *format)
    }

    /// Finds what would go wrong with the outputs before the work starts.
    pub fn check(&self, inputs: &[PathBuf], variety: Variety, is_mesh_file: bool) -> Result<()> {
        if self.folders().next().is_some() && !variety.labels && !is_mesh_file {
            return Err(error!(InvalidOptions, "Neuroglancer holds a mesh for each label; give {LABELS}"));
        }
        self.folders().try_for_each(neuroglancer::check)?;
        for (target, format) in &self.files {
            Pattern(target).check(variety, is_mesh_file)?;
            // How many frames there are is not known yet.
            let missing = Pattern(target).missing_field(Variety { frames: false, ..variety });
            missing.filter(|_| !format.has_objects).map_or(Ok(()), |field| Err(cannot_hold(field).about(target)))?;
        }
        self.check_distinct(inputs)?;
        self.targets().try_for_each(Transaction::check)
    }

    /// Refuses to replace an input.
    pub fn check_distinct(&self, inputs: &[PathBuf]) -> Result<()> {
        Target::check_distinct(self.targets(), inputs)
    }

    /// What all the files can take.
    pub fn abilities(&self, is_mesh_file: bool) -> Outputs {
        let streams = |format: &Format| format.stream.is_some() && !(self.options.normals && format.has_normals);
        let parts = |pattern: Pattern| pattern.separates_objects() || (is_mesh_file && pattern.has_fields());
        let holds = |(target, format): &(Target, &Format)| {
            (format.has_objects && format.file_type != SMESH) || parts(Pattern(target))
        };
        Outputs {
            rounding: if self.files.iter().all(|(_, format)| format.has_origin) {
                Rounding::Local
            } else {
                Rounding::InPlace
            },
            hold_objects: self.files.iter().all(holds),
            can_stream: self.preview.is_none() && self.files.iter().all(|(_, format)| streams(format)),
        }
    }

    /// Whether each member of a scene goes to files of its own.
    pub fn keep_apart(&self, variety: Variety) -> bool {
        let previews_all = self.preview.is_some() && (variety.inputs || variety.levels || variety.frames);
        !previews_all && self.files.iter().all(|(target, _)| Pattern(target).missing_field(variety).is_none())
    }

    /// Whether there are several inputs, and no file has more than one of them.
    pub fn separate_inputs(&self, variety: Variety) -> bool {
        let inputs = Variety { levels: false, frames: false, ..variety };
        variety.inputs && self.files.iter().all(|(target, _)| Pattern(target).missing_field(inputs).is_none())
    }

    /// The outputs of this one surface.
    pub fn filled(&self, surface: &Surface, input: &str) -> Self {
        let files = self.files.iter().map(|(target, format)| (Pattern(target).fill(surface, input), *format));
        Self { files: files.collect(), options: self.options.clone(), preview: None }
    }

    /// The one output, if it is binary PLY without normals.
    pub fn only_plain_ply(&self) -> Option<&Target> {
        let [(target, format)] = &self.files[..] else { return None };
        (format.file_type == PLY && !self.options.ascii && !self.options.normals).then_some(target)
    }

    pub fn write(&self, model: &Model) -> Result<()> {
        let mut writing = Writing::new(&model.context);
        self.add(model, &mut writing)?;
        writing.commit()
    }

    pub fn add(&self, model: &Model, writing: &mut Writing) -> Result<()> {
        self.add_catalogues(&model.surfaces, writing)?;
        self.add_meshes(model, writing)
    }

    /// Adds the files that describe a folder of all these surfaces, which need not have their triangles.
    pub fn add_catalogues(&self, surfaces: &[Surface], writing: &mut Writing) -> Result<()> {
        self.folders().try_for_each(|folder| writing.add_texts(neuroglancer::catalogue(folder, surfaces)?))
    }

    pub fn add_meshes(&self, model: &Model, writing: &mut Writing) -> Result<()> {
        Surface::expect_work(&model.surfaces, 100);
        let mut files = Vec::new();
        for &(ref pattern, format) in &self.files {
            for (target, surfaces) in Pattern(pattern).files(&model.surfaces, &model.input_name) {
                check_holds(format, &surfaces).in_file(&target)?;
                writing.claim(&target, Pattern(pattern).has_fields())?;
                if !shows_atoms(format) && !model.atoms.is_empty() {
                    model
                        .context
                        .note(format!("{} gets no atoms; PLY, OBJ, GLB, 3MF and HTML do", format.file_type.name));
                }
                files.push((target, format, if shows_atoms(format) { model.with_atoms(surfaces) } else { surfaces }));
            }
        }
        self.folders().try_for_each(|folder| writing.add_texts(neuroglancer::manifests(folder, &model.surfaces)?))?;
        let materials = Vec::from_iter(files.iter().map(|(target, format, surfaces)| {
            (format.file_type == OBJ).then(|| Materials::beside(target, surfaces)).flatten()
        }));
        let libraries = Vec::from_iter(
            materials.iter().zip(&files).filter_map(|(own, file)| Some((&own.as_ref()?.target, &file.2))),
        );
        libraries.iter().try_for_each(|(target, _)| writing.claim(target, false))?;
        let meshes = files.iter().map(|(target, ..)| target);
        let targets = Vec::from_iter(meshes.chain(libraries.iter().map(|&(target, _)| target)).chain(&self.preview));
        Target::check_distinct(targets.iter().copied(), &model.inputs)?;
        writing.inputs.extend_from_slice(&model.inputs);
        let context = &model.context;
        let is_shared_ply = |format: &Format, surfaces: &[Surface]| {
            format.file_type == PLY && surfaces.len() > 1 && Partition::holds(surfaces)
        };
        if self.options.normals && files.iter().any(|(_, format, surfaces)| is_shared_ply(format, surfaces)) {
            context
                .note(format!("a vertex that labels share has no one normal, so {NORMALS} does nothing for their PLY"));
        }
        let mixes_partitions = |(_, format, surfaces): &&(Target, &Format, Cow<[Surface]>)| {
            let conform = surfaces.iter().all(|surface| surface.shared.is_some()) && !Partition::holds(surfaces);
            conform && !surfaces.is_empty() && [PLY, VTP].contains(&format.file_type)
        };
        for (target, ..) in files.iter().filter(mixes_partitions) {
            context.warn(format!(
                "{target}: labels share triangles only within one layer, frame and input, so here each is written whole; \
                 put {{layer}}, {{frame}} or {{input}} in the name"
            ));
        }
        let is_coloured = model.surfaces.iter().any(|each| each.is_colour_chosen || !each.vertex_colours.is_empty());
        for (_, format) in self.files.iter().filter(|(_, format)| is_coloured && !format.has_colours) {
            context.note(format!("{} has no colours; PLY, OBJ, GLB and 3MF keep them", format.file_type.name));
        }
        let preview = self.preview.as_ref().map(|_| preview_of(model)).transpose()?;
        let settings = self.options.settings(self.files.iter().map(|&(_, format)| format), model.system, context);
        let settings = WriteSettings { colour_bar: colour_bar(model), ..settings };
        context.write_each(&mut writing.transaction, &targets, |index, out| {
            match (files.get(index).zip(materials.get(index)), libraries.get(index.wrapping_sub(files.len()))) {
                (Some(((.., surfaces), Some(materials))), _) => materials.write_obj(surfaces, settings, out),
                (Some(((_, format, surfaces), None)), _) => format.write(surfaces, settings, out),
                (_, Some((_, surfaces))) => Materials::write(surfaces, out),
                _ => preview.iter().try_for_each(|preview| picture::write(preview.size, &preview.pixels, out)),
            }
        })
    }

    /// Makes, measures and writes a mesh in one pass. Nothing shows unless `accept` passes the result.
    pub fn stream<P: PatchSource>(
        &self,
        patches: &P,
        (system, origin): (CoordinateSystem, DVec3),
        crease_angle: Option<f64>,
        (context, writing): (&Context, &mut Writing),
        accept: impl FnOnce(&Measures, P::Findings) -> Result<()>,
    ) -> Result<Measures> {
        let formats = self.files.iter().map(|&(_, format)| format);
        if let Some((target, _)) = self.files.iter().find(|(_, format)| !format.has_origin && origin != DVec3::ZERO) {
            return Err(too_far(origin).about(target));
        }
        let settings =
            WriteSettings { crease_angle, origin, ..self.options.settings(formats.clone(), system, context) };
        let mut measures = writing.transaction.write_together(&Vec::from_iter(self.targets().cloned()), |outputs| {
            let starts = outputs.iter().zip(formats.filter_map(|format| format.stream));
            let mut writers = starts
                .map(|(output, start)| start(output, settings).in_file(&output.target))
                .collect::<Result<Vec<_>>>()?;
            let open = writers.iter_mut().map(|writer| &mut **writer as _).zip(outputs).collect();
            let (measures, findings) = write_patches(patches, open, &context.progress(Stage::Meshing))?;
            writers.iter_mut().zip(outputs).try_for_each(|(writer, output)| writer.finish().in_file(&output.target))?;
            accept(&measures, findings)?;
            Ok(measures)
        })?;
        self.targets().try_for_each(|target| writing.claim(target, context.scene.is_some()))?;
        measures.translate(origin);
        Ok(measures)
    }
}

pub fn write_to_sink(model: &Model, format: MeshFormat, options: &WriteOptions, out: &mut dyn Sink) -> Result<()> {
    let format =
        FORMATS.iter().find(|each| each.file_type.name == format.extension()).expect("each format has a writer");
    check_holds(format, &model.surfaces)?;
    let settings = options.settings([format].into_iter(), model.system, &model.context);
    let (settings, surfaces) =
        (WriteSettings { colour_bar: colour_bar(model), ..settings }, Cow::from(&model.surfaces));
    let surfaces = if shows_atoms(format) { model.with_atoms(surfaces) } else { surfaces };
    let progress = model.context.progress(Stage::Writing);
    write_buffered(out, &|| progress(0.0), |out| format.write(&surfaces, settings, out))?;
    progress(1.0)
}

/// Without objects and colours, atoms could not be told from the surfaces.
fn shows_atoms(format: &Format) -> bool {
    format.has_objects && format.has_colours
}

/// The colours of a model's colour map, at even steps.
fn colour_bar<const N: usize>(model: &Model) -> Option<[[u8; 3]; N]> {
    let scale = model.surfaces.iter().find_map(|surface| surface.vertex_colours.scale.as_ref())?;
    Colormap::named(&scale.colormap).map(|map| std::array::from_fn(|step| map.at(step as f64 / (N - 1) as f64)))
}

impl WriteOptions {
    /// Also notes what the formats cannot do as asked.
    fn settings(
        &self,
        formats: impl Iterator<Item = &'static Format>,
        system: CoordinateSystem,
        context: &Context,
    ) -> WriteSettings {
        for format in formats {
            let name = format.file_type.name;
            if let Some(consequence) = format.without_units.filter(|_| system.units.is_none()) {
                context.note(format!("the unit is not known, so numbers {consequence}; state it with {UNITS}"));
            }
            if self.ascii && format.file_type.encoding == Encoding::Binary {
                context.note(format!("{name} has no text form, so {ASCII} does nothing for it"));
            }
            if self.normals && !format.has_normals {
                context.note(format!("{name} has no vertex normals, so {NORMALS} does nothing for it"));
            }
        }
        WriteSettings { ascii: self.ascii, normals: self.normals, system, ..WriteSettings::default() }
    }
}

fn check_holds(format: &Format, surfaces: &[Surface]) -> Result<()> {
    surfaces.iter().filter(|_| !format.has_origin).try_for_each(check_rounds_in_place)?;
    let [first, second, ..] = surfaces else { return Ok(()) };
    let (a, b) = (&first.identity, &second.identity);
    let differences = [
        ("{input}", a.input != b.input),
        ("{frame}", a.frame != b.frame),
        ("{level}", a.level_name != b.level_name),
        ("{label}", first.label != second.label),
        ("{body}", a.body != b.body),
    ];
    let field = differences.into_iter().find(|(_, differs)| *differs).map_or("{name}", |(field, _)| field);
    if format.has_objects { Ok(()) } else { Err(cannot_hold(field)) }
}

fn cannot_hold(field: &str) -> Error {
    let kind = if field == "{label}" { "labels" } else { "objects" };
    error!(
        InvalidOptions,
        "this format cannot keep {kind} apart; write a file for each with {field} in its name, or GLB or 3MF"
    )
}
