//! `isomarch mesh`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::flags::{GridFlags, LevelFlags, OutputFlags, ReportFlags, TransformFlags};
use crate::cli::record::Record;
use crate::cli::volume::Volume;
use crate::error::{InFile, Result};
use crate::formats::mesh::{Format, Style};
use crate::formats::{Input, Output, Target};
use crate::march::{Extraction, Tally};
use crate::mesh::Measures;

/// Turn a volume into a solid mesh, and print its area and volume
#[derive(Args)]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct Mesh {
    /// The volume, or - for standard input
    #[arg(value_name = "VOLUME")]
    path: PathBuf,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    level: LevelFlags,

    #[command(flatten)]
    grid: GridFlags,

    #[command(flatten)]
    transform: TransformFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Mesh {
    pub fn run(&self, console: &Console) -> Result<()> {
        let targets = self.output.mesh_targets()?;
        let input = Input::open(&self.path)?;
        let record = self.write(&input, targets, console).in_file(&input.name)?;
        self.report.report(console, self.output.takes_stdout()).print(&record)
    }

    fn write(&self, input: &Input, targets: Vec<(Target, &Format)>, console: &Console) -> Result<Record> {
        Target::check_distinct(targets.iter().map(|(target, _)| target), &input.opened_files())?;
        let (_, grid) = self.grid.open(input, console)?;
        let (targets, formats): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        let outputs = targets.into_iter().map(Output::create).collect::<Result<Vec<_>>>()?;

        let volume = Volume::new(grid, input, self.level.only()?, &self.level, console)?;
        if volume.grid.header.dims.contains(&1) {
            console
                .note("the grid is flat, so the mesh is a slab one sample thick; `isomarch contour` gives its outline");
        }
        let header = &volume.grid.header;
        let extraction =
            volume.extraction(self.transform.matrix(header.placement.bounds(header.dims, 0.0).middle()))?;
        let style = Style { ascii: self.output.ascii, tags: header.placement.tags };
        let (measures, tally) = stream(&extraction, &outputs, &formats, style, console)?;
        volume.review(tally, (measures.triangles == 0).then_some("surface"))?;
        Output::commit_all(outputs)?;
        Ok(Record::default().measures(&measures, style.tags.units).level(volume.level))
    }
}

/// Marches, measures and writes in one pass.
fn stream(
    extraction: &Extraction,
    outputs: &[Output],
    formats: &[&Format],
    style: Style,
    console: &Console,
) -> Result<(Measures, Tally)> {
    let start = |(output, format): (_, &&Format)| (format.stream)(output, style).in_file(&output.target);
    let mut streams = outputs.iter().zip(formats).map(start).collect::<Result<Vec<_>>>()?;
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
            let mut writes = streams.iter_mut().zip(blocks).zip(outputs);
            writes.try_for_each(|((stream, block), output)| stream.write(patch, block).in_file(&output.target))
        },
        &console.progress("meshing"),
    )?;
    streams.into_iter().zip(outputs).try_for_each(|(stream, output)| stream.finish().in_file(&output.target))?;
    Ok((total, tally))
}
