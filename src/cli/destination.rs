//! The mesh files that a command writes.

use std::path::{Path, PathBuf};

use super::console::Console;
use super::flags::MeshOutputFlags;
use super::pattern;
use crate::error::{Error, InFile, Result};
use crate::formats::mesh::{Format, WriteSettings, write_patches};
use crate::formats::{Encoding, Output, Target};
use crate::geometry::CoordinateSystem;
use crate::mesh::{Measures, Object, Patches};

pub struct Destination<'a> {
    targets: Vec<(Target, &'static Format)>,
    flags: &'a MeshOutputFlags,
    console: &'a Console,
}

impl<'a> Destination<'a> {
    pub fn new(flags: &'a MeshOutputFlags, console: &'a Console) -> Result<Self> {
        Ok(Self { targets: flags.files.mesh_targets()?, flags, console })
    }

    /// Refuses to replace an input, and finds out early whether the folders can be written in.
    pub fn check(&self, inputs: &[PathBuf], has_labels: bool) -> Result<()> {
        if let Some((target, _)) = self.targets.iter().find(|(target, _)| pattern::is_pattern(target) && !has_labels) {
            return Err(Error::usage("this name is a pattern for labels; give --labels too")).in_file(target);
        }
        self.spare(inputs)?;
        self.create().map(drop)
    }

    /// Refuses to replace an input. Opening a grid can lead to more files, so that calls for this again.
    pub fn spare(&self, inputs: &[PathBuf]) -> Result<()> {
        Target::check_distinct(self.targets.iter().map(|(target, _)| target), inputs)
    }

    /// Whether the mesh can be written while it is being made.
    pub fn streams(&self) -> bool {
        self.targets.iter().all(|(_, format)| format.stream.is_some() && !(self.flags.normals && format.has_normals))
    }

    fn create(&self) -> Result<Vec<Output>> {
        self.targets.iter().map(|(target, _)| Output::create(target.clone())).collect()
    }

    /// Also says what the formats cannot do as asked.
    fn settings(&self, system: CoordinateSystem) -> WriteSettings {
        for (_, format) in &self.targets {
            if let Some(fate) = format.without_units.filter(|_| system.units.is_none()) {
                self.console.note(format!("the unit is not known, so numbers {fate}; state it with --units"));
            }
            if self.flags.files.ascii && format.kind.encoding == Encoding::Binary {
                self.console.note(format!("{} has no text form, so --ascii does nothing for it", format.kind.name));
            }
            if self.flags.normals && !format.has_normals {
                self.console
                    .note(format!("{} has no vertex normals, so --normals does nothing for it", format.kind.name));
            }
        }
        WriteSettings { ascii: self.flags.files.ascii, normals: self.flags.normals, system }
    }

    pub fn write(&self, objects: &[Object], system: CoordinateSystem, inputs: &[PathBuf]) -> Result<()> {
        let mut files = Vec::new();
        for (target, format) in &self.targets {
            match pattern::is_pattern(target) {
                true => files.extend(objects.chunks(1).map(|one| (pattern::fill(target, &one[0]), format, one))),
                false if objects.len() > 1 && !format.has_objects => {
                    let advice = "labels that touch would weld into no solid here; write a file for each with {label} in its name, or GLB or 3MF";
                    return Err(Error::usage(advice)).in_file(target);
                }
                false => files.push((target.clone(), format, objects)),
            }
        }
        // Some file systems do not tell letter cases apart.
        let mut seen = std::collections::HashSet::new();
        if let Some((target, ..)) = files.iter().find(|(target, _, objects)| {
            objects.len() == 1 && objects[0].label.is_some() && !seen.insert(target.to_string().to_lowercase())
        }) {
            return Err(Error::usage("two labels would collide here; put {label} in the name, and {layer} for layers"))
                .in_file(target);
        }
        Target::check_distinct(files.iter().map(|(target, ..)| target), inputs)?;

        let (settings, has_many) = (self.settings(system), files.len() > self.targets.len());
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for (target, format, objects) in files {
            let output = Output::create(target)?;
            format.write(objects, settings, &output)?;
            if has_many && !output.target.is_stream() { closed.push(output.set_aside()?) } else { open.push(output) }
        }
        Output::commit_all(open)?;
        closed.into_iter().try_for_each(|commit| commit())
    }

    /// Makes, measures and writes a mesh in one pass. The outputs are yet to be committed.
    pub fn stream<P: Patches>(
        &self,
        patches: &P,
        system: CoordinateSystem,
    ) -> Result<(Vec<Output>, Measures, P::Findings)> {
        let (outputs, settings) = (self.create()?, self.settings(system));
        let starts = self.targets.iter().filter_map(|(_, format)| format.stream);
        let streams = outputs.iter().zip(starts).map(|(output, start)| start(output, settings).in_file(&output.target));
        let mut streams = streams.collect::<Result<Vec<_>>>()?;
        let open = streams.iter_mut().map(|stream| &mut **stream as _).zip(&outputs).collect();
        let (measures, findings) = write_patches(patches, open, &self.console.progress("meshing"))?;
        streams
            .into_iter()
            .zip(&outputs)
            .try_for_each(|(mut stream, output)| stream.finish().in_file(&output.target))?;
        Ok((outputs, measures, findings))
    }

    /// An output for a picture beside the meshes.
    pub fn for_picture(path: &Path) -> Result<Output> {
        let target = Target::new(path);
        if !target.lowercase_name().ends_with(".png") {
            return Err(Error::usage("a preview's name ends in .png")).in_file(target);
        }
        Output::create(target)
    }

    /// Refuses a further output that is one of the inputs or the meshes.
    pub fn spare_beside(&self, target: &Target, inputs: &[PathBuf]) -> Result<()> {
        Target::check_distinct(self.targets.iter().map(|(target, _)| target).chain([target]), inputs)
    }

    /// The one output of a part.
    pub fn for_part(&self) -> Result<Output> {
        match &self.targets[..] {
            [(target, format)] if format.kind.name == "ply" && !self.flags.files.ascii && !self.flags.normals => {
                Output::create(target.clone())
            }
            _ => Err(Error::usage(
                "a part is one binary PLY file without normals; choose the format in `isomarch merge`",
            )),
        }
    }
}
