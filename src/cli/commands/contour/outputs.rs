//! The files that contours go to, flat or extruded.

use super::{Contour, solids};
use crate::error::{Error, InFile, Result};
use crate::formats::contour::Drawing;
use crate::formats::mesh::WriteSettings;
use crate::formats::{self, Input, Output, Target};
use crate::mesh::Object;

/// The outputs for drawings, and those for solids.
type Targets = (Vec<(Target, &'static formats::contour::Format)>, Vec<(Target, &'static formats::mesh::Format)>);

impl Contour {
    pub(super) fn targets(&self) -> Result<Targets> {
        let (flat, solid) = (formats::contour::FORMATS, formats::mesh::FORMATS);
        let kinds: Vec<_> =
            flat.iter().map(|format| format.kind).chain(solid.iter().map(|format| format.kind)).collect();
        let mut targets = Targets::default();
        for (target, index) in self.output.targets(&kinds)? {
            match (flat.get(index), solid.iter().find(|format| format.kind.name == kinds[index].name)) {
                (_, Some(format)) if self.extrude.is_some() => targets.1.push((target, format)),
                (Some(format), _) => targets.0.push((target, format)),
                _ => {
                    return Err(Error::usage("this format holds solids; give their height with --extrude"))
                        .in_file(target);
                }
            }
        }
        Ok(targets)
    }

    pub(super) fn write(&self, drawing: &Drawing, (flat, solid): Targets, input: &Input) -> Result<()> {
        let all = flat.iter().map(|(target, _)| target).chain(solid.iter().map(|(target, _)| target));
        Target::check_distinct(all, &input.opened_files())?;
        let mut outputs = Vec::new();
        if let Some(height) = self.extrude.filter(|_| !solid.is_empty()) {
            let objects =
                [Object::of_mesh(input.stem(), solids::solids(drawing, height, self.cut.layers).in_file(&input.name)?)];
            for (target, format) in solid {
                let output = Output::create(target)?;
                format.write(
                    &objects,
                    WriteSettings { ascii: drawing.ascii, normals: false, system: drawing.system },
                    &output,
                )?;
                outputs.push(output);
            }
        }
        for (target, format) in flat {
            let output = Output::create(target)?;
            format.write(drawing, &output)?;
            outputs.push(output);
        }
        Output::commit_all(outputs)
    }
}
