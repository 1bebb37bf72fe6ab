//! The mesh files that a command writes.

use super::console::Console;
use super::flags::MeshOutputFlags;
use crate::error::{InFile, Result};
use crate::formats::mesh::{Format, Style};
use crate::formats::{Input, Output, Target};
use crate::geometry::Tags;
use crate::march::{Extraction, Tally};
use crate::mesh::{Measures, Object};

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
    pub fn check(&self, input: &Input) -> Result<()> {
        Target::check_distinct(self.targets.iter().map(|(target, _)| target), &input.opened_files())?;
        self.create().map(drop)
    }

    /// Whether the mesh can be written while it is being made.
    pub fn streams(&self) -> bool {
        self.targets.iter().all(|(_, format)| format.stream.is_some() && !(self.flags.normals && format.has_normals))
    }

    fn create(&self) -> Result<Vec<Output>> {
        self.targets.iter().map(|(target, _)| Output::create(target.clone())).collect()
    }

    /// Also says what the formats cannot do as asked.
    fn style(&self, tags: Tags) -> Style {
        for (_, format) in &self.targets {
            if let Some(fate) = format.without_units.filter(|_| tags.units.is_none()) {
                self.console.note(format!("the unit is not known, so numbers {fate}; state it with --units"));
            }
            if self.flags.normals && !format.has_normals {
                self.console
                    .note(format!("{} has no vertex normals, so --normals does nothing for it", format.kind.name));
            }
        }
        Style { ascii: self.flags.files.ascii, normals: self.flags.normals, tags }
    }

    pub fn write(&self, objects: &[Object], tags: Tags) -> Result<()> {
        let (outputs, style) = (self.create()?, self.style(tags));
        outputs.iter().zip(&self.targets).try_for_each(|(output, (_, format))| format.write(objects, style, output))?;
        Output::commit_all(outputs)
    }

    /// Marches, measures and writes in one pass. The outputs are yet to be committed.
    pub fn stream(&self, extraction: &Extraction, tags: Tags) -> Result<(Vec<Output>, Measures, Tally)> {
        let (outputs, style) = (self.create()?, self.style(tags));
        let starts = self.targets.iter().filter_map(|(_, format)| format.stream);
        let streams = outputs.iter().zip(starts).map(|(output, start)| start(output, style).in_file(&output.target));
        let mut streams = streams.collect::<Result<Vec<_>>>()?;
        let encoders: Vec<_> = streams.iter().map(|stream| stream.encoder()).collect();
        let (apex, mut total) = (extraction.middle(), Measures::default());
        let tally = extraction.run(
            |patch, (measures, blocks): &mut (Measures, Vec<Vec<u8>>)| {
                *measures = Measures::of_patch(patch, apex);
                blocks.resize(encoders.len(), vec![]);
                encoders.iter().zip(blocks).for_each(|(encode, block)| encode(patch, block));
            },
            |patch, (measures, blocks)| {
                total.add(measures);
                let mut writes = streams.iter_mut().zip(blocks).zip(&outputs);
                writes.try_for_each(|((stream, block), output)| stream.write(patch, block).in_file(&output.target))
            },
            &self.console.progress("meshing"),
        )?;
        streams.into_iter().zip(&outputs).try_for_each(|(stream, output)| stream.finish().in_file(&output.target))?;
        Ok((outputs, total, tally))
    }
}
