//! A mesh for each label of a label map.

use std::collections::BTreeSet;

use super::{Model, ModelFlags, mask_grid};
use crate::cli::console::Console;
use crate::cli::flags::Transform;
use crate::cli::volume::Volume;
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::grid::rereadable;
use crate::grid::{Content, Header, Inside, Label, Level};
use crate::mesh::{LabelInfo, Object};
use crate::refine::MaskGrid;

impl ModelFlags {
    pub(super) fn march_labels(
        &self,
        input: &Input,
        console: &Console,
    ) -> Result<(Model, Transform, Option<MaskGrid>)> {
        if self.level.topology() != crate::march::Topology::Classic {
            return Err(crate::Error::usage(
                "--labels keeps --topology classic, since two labels cannot both join across one face",
            ));
        }
        // Each layer reads the input anew.
        let input = &if input.is_pipe() { input.spooled()? } else { input.clone() };
        let layers = self.grid.open_layers(input, console)?;
        let header = layers[0].header.clone();
        let transform =
            self.transform.resolve(header.placement.bounds(header.dims, 0.0).middle(), header.placement.system)?;
        let layer_of = |header: &Header| if header.has_layers() { header.frame } else { 0 };
        let catalogue = self.labels.catalogue(
            input,
            &header.labels,
            &Vec::from_iter(layers.iter().map(|grid| layer_of(&grid.header))),
        )?;
        let (mut objects, mut found, mut last_rails) = (Vec::new(), BTreeSet::new(), None);
        for grid in layers {
            let (layer, mut grid) = (layer_of(&grid.header), grid.rescaled());
            if header.content != Content::Labels && catalogue.wants_all() {
                grid = rereadable(grid, input)?;
                if grid.looks_continuous()? {
                    bail!(
                        "the samples are continuous, like a scan's, and no labels; use --level, or name the values with --label"
                    );
                }
            }
            let volume = Volume::of_labels(grid, &self.level, console);
            let extraction = volume.extraction(transform.whole())?;
            for (value, mesh) in
                extraction.labels(|value| catalogue.wants((layer, value)), &console.progress("meshing"))?
            {
                let (Label { value, name, colour, .. }, layer) =
                    (catalogue.label((layer, value)), header.has_layers().then_some(layer));
                found.insert((layer.unwrap_or(0), value));
                objects.push(Object {
                    label: Some(LabelInfo { value, layer, is_named: name.is_some(), voxels: mesh.voxels }),
                    colour: Some(colour.unwrap_or(distinct_colour(value))),
                    closure: mesh.closure,
                    ..Object::new(name.unwrap_or(format!("label-{value}")), mesh.surface)
                });
            }
            last_rails = mask_grid(&volume, &extraction, &transform);
        }
        catalogue.check_found(&found)?;
        if objects.is_empty() && !self.level.allow_empty {
            bail!("there are no labels: every sample is 0; pass --allow-empty to accept that");
        }
        self.remark_on_mask(true, console);
        let level = Level { value: 0.5, inside: Inside::Above };
        Ok((Model { objects, system: transform.system, level: Some(level) }, transform, last_rails))
    }
}

/// Hues a golden angle apart, so that neighbouring numbers differ clearly.
fn distinct_colour(value: i128) -> [u8; 3] {
    let hue = (value % 100_000) as f64 * 2.399_963;
    [0.0, 2.094, 4.189].map(|phase: f64| (165.0 + 70.0 * (hue - phase).cos()) as u8)
}
