//! `isomarch compare`

use std::path::{Path, PathBuf};

use clap::Args;
use glam::DAffine3;

use crate::cli::console::Console;
use crate::cli::flags::ReportFlags;
use crate::cli::model::{Model, ModelFlags};
use crate::cli::record::Record;
use crate::distance::Comparison;
use crate::error::{Error, InFile, Result, bail};
use crate::mesh::Object;

/// Measure how far two surfaces are apart. The flags apply to both
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch compare original.stl simplified.stl
  isomarch compare truth.nii.gz predicted.nii.gz --labels --csv")]
pub struct Compare {
    /// A mesh or a volume, or - for standard input
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The other one
    #[arg(value_name = "B", required_unless_present = "expr")]
    path: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Compare {
    pub fn run(&self, console: &Console) -> Result<()> {
        if self.first == Path::new("-") && self.path.as_ref() == Some(&self.first) {
            return Err(Error::usage("only one of the two can come from standard input"));
        }
        let [a, b] = [Some(&*self.first), self.path.as_deref()].map(|path| self.model.grid.input(path));
        let load = |input: crate::formats::Input| {
            let load = || match self.model.load(&input, console)? {
                model if model.objects.iter().all(|object| object.measures().area() == 0.0) => {
                    bail!("the mesh is empty, so it has no distance to another")
                }
                model => Ok(model),
            };
            load().in_file(&input.name)
        };
        if self.model.transform.center {
            console.note("--center moves each by its own middle: that of a volume's grid, or of a mesh's bounds");
        }
        let (a, mut b) = (load(a?)?, load(b?)?);
        self.bring_into_line(&mut b, &a, console)?;

        let key = |object: &Object| object.label.as_ref().map(|label| (label.layer, label.value));
        let twin = |object, of: &'_ Model| of.objects.iter().position(|other| key(other) == key(object));
        for (name, lone) in [("A", &a, &b), ("B", &b, &a)]
            .map(|(name, own, other)| (name, own.objects.iter().filter(move |object| twin(object, other).is_none())))
        {
            lone.for_each(|object| console.warn(format!("{} is only in {name}, and is left out", object.name)));
        }
        let record = |(first, second): (&Object, &Object)| {
            let Comparison { hausdorff, hausdorff95, mean, rms } = Comparison::of(&first.surface, &second.surface);
            let distances = [("hausdorff", hausdorff), ("hausdorff95", hausdorff95), ("mean", mean), ("rms", rms)];
            let record = distances
                .into_iter()
                .fold(Record::default().label(first), |record, (key, value)| record.measure(key, value, 1));
            record
                .measure("volume_a", first.measures().volume(), 3)
                .measure("volume_b", second.measures().volume(), 3)
                .units(a.system.units.or(b.system.units))
        };
        let pairs = a.objects.iter().filter_map(|object| Some((object, &b.objects[twin(object, &b)?])));
        let records =
            Vec::from_iter(pairs.filter(|(a, b)| a.measures().area() > 0.0 && b.measures().area() > 0.0).map(record));
        if records.is_empty() {
            bail!("the two have no label in common; leave out --labels to compare their outer surfaces");
        }
        self.report.report(console, false).print_table(&records)
    }

    /// Converts a model to another's unit and anatomical frame, where both are known.
    fn bring_into_line(&self, model: &mut Model, with: &Model, console: &Console) -> Result<()> {
        let conversion = model.system.conversion_to(with.system);
        if conversion == DAffine3::IDENTITY {
            return Ok(());
        }
        let [from, to] = [model.system, with.system].map(|system| system.words().join(" "));
        if self.model.transform.places() {
            return Err(Error::usage(format!(
                "A is in {to} and B in {from}, so they would be placed differently; give --to-units or --space too"
            )));
        }
        console.note(format!("B is converted from {from} to A's {to}"));
        model.objects.iter_mut().for_each(|object| object.surface.transform(conversion));
        Ok(())
    }
}
