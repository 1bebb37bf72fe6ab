//! The files that contours go to, flat or extruded.

use glam::DVec3;

use super::solids::{Extrusion, stack};
use crate::options::{ContourOptions, EXTRUDE};
use crate::run::Task;
use crate::run::rounding::too_far;
use isomarch_core::error::Result;
use isomarch_core::mesh::Surface;
use isomarch_formats::contour::{self, Drawing};
use isomarch_formats::mesh::{self, WriteSettings};
use isomarch_formats::{Target, Targets};

enum Format {
    Flat(&'static contour::Format),
    Solid(&'static mesh::Format),
}

pub struct Files(Vec<(Target, Format)>);

impl Files {
    /// PLY holds either kind, and gets the solid if there is one.
    pub fn new(targets: &Targets, options: &ContourOptions) -> Result<Self> {
        let flat_types = contour::FORMATS.iter().map(|format| format.file_type);
        let types = Vec::from_iter(flat_types.chain(mesh::FORMATS.iter().map(|format| format.file_type)));
        let with_format = |(target, index): (Target, usize)| {
            let solid = mesh::FORMATS.iter().find(|format| format.file_type == types[index]);
            match (contour::FORMATS.get(index), solid) {
                (_, Some(format)) if options.extrude.is_some() => Ok((target, Format::Solid(format))),
                (Some(format), _) => Ok((target, Format::Flat(format))),
                _ => Err(target.refusal(format!("this format holds solids; give their height with {EXTRUDE}"))),
            }
        };
        targets.with_types(&types)?.into_iter().map(with_format).collect::<Result<_>>().map(Self)
    }

    /// Whether a solid goes to a format that holds positions only as `f32` in the world.
    pub fn round_in_place(&self) -> bool {
        self.0.iter().any(|(_, format)| matches!(format, Format::Solid(format) if !format.has_origin))
    }

    pub fn write(&self, drawing: &Drawing, extrusion: Option<Extrusion>, task: &Task) -> Result<()> {
        let Task { reader, context, .. } = task;
        let targets = Vec::from_iter(self.0.iter().map(|(target, _)| target));
        Target::check_distinct(targets.iter().copied(), &task.inputs())?;
        for (target, format) in &self.0 {
            if let Format::Flat(format) = format {
                (format.note)(drawing).inspect(|note| context.note(format!("{target}: {note}")));
            }
        }
        let has_solids = self.0.iter().any(|(_, format)| matches!(format, Format::Solid(_)));
        if extrusion.is_some() && !has_solids {
            context.note(format!("no output is in a mesh format, so {EXTRUDE} does nothing"));
        }
        if self.round_in_place() && drawing.origin != DVec3::ZERO {
            return Err(too_far(drawing.origin));
        }
        let solid = extrusion.filter(|_| has_solids).map(|extrusion| stack(drawing, extrusion));
        let solid = solid.transpose()?.map(|surface| Surface { name: reader.source.stem(), ..surface });
        let settings = WriteSettings { ascii: drawing.ascii, system: drawing.system, ..WriteSettings::default() };
        context.write_files(&targets, |index, out| match self.0[index].1 {
            Format::Flat(format) => format.write(drawing, out),
            Format::Solid(format) => format.write(solid.as_slice(), settings, out),
        })
    }
}
