//! A surface for each label of a label map.

use std::sync::Arc;

use super::edit::Form;
use super::isosurface::Isosurface;
use super::partition::note_touching;
use super::refine::Provenance;
use super::selection::LabelSelection;
use super::{Context, Pipeline, Source, Unrefined};
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::grid::{Content, Header};
use isomarch_core::hint::{ALLOW_EMPTY, CONFORMING, LABEL, LABELS, LEVEL};
use isomarch_core::observer::Stage;
use isomarch_core::parallel::lock;
use isomarch_ops::refine::Caps;

impl Pipeline {
    pub(super) fn march_labels(&self, source: &Source, context: &Context) -> Result<Unrefined> {
        self.surface.sharp.inspect(|_| super::sharp::note_mask(context));
        let source = source.reopenable()?;
        let layers = self.read.open_layers(&source, context)?;
        let header = layers[0].header.clone();
        let transform = self.place.for_grid(&header, context)?;
        let extent = self.extent(&header, &transform);
        let layer_of = |header: &Header| if header.has_layers() { header.frame } else { 0 };
        let layer_numbers = Vec::from_iter(layers.iter().map(|grid| layer_of(&grid.header)));
        let selection = LabelSelection::new(&self.surface, &header.labels, &layer_numbers)?;

        let mut editor = self.editor(&header, transform, context);
        let is_offset = self.edit.offset().is_some();
        let mut surfaces = Vec::new();
        let mut found = Vec::new();
        let mut provenance = Provenance::default();
        let mut marches = Vec::new();
        for (index, (grid, &layer)) in layers.into_iter().zip(&layer_numbers).enumerate() {
            let mut grid = Some(grid);
            for pass in selection.passes(layer) {
                if grid.is_none() && self.surface.conforming {
                    bail!(
                        InvalidOptions,
                        "a label is chosen twice, which would overlap, so {CONFORMING} cannot be used"
                    );
                }
                let again =
                    || Ok::<_, Error>(self.read.open_layers(&source, &context.unobserved())?.swap_remove(index));
                marches.push((grid.take().map_or_else(again, Ok)?, layer, pass));
            }
        }
        for (grid, layer, pass) in marches {
            let mut grid = grid.rescaled();
            let (replacements, met) = (pass.replacements(), Arc::default());
            if !replacements.is_empty() {
                grid = grid.relabelled(replacements.clone(), Arc::clone(&met));
            }
            if header.content != Content::Labels && selection.wants_all() {
                grid = context.rereadable(grid)?;
                if grid.looks_continuous()? {
                    bail!(
                        OptionMismatch,
                        "the samples are continuous, like a scan's, not labels; use {LEVEL}, or name the values with {LABEL}"
                    );
                }
            }
            let mut isosurface =
                Isosurface::of_labels(editor.edit_labels(grid, Form::Crossings)?, &self.surface, context);
            isosurface.extent = Some(editor.edited_extent(&extent, &isosurface.grid.header));
            let is_wanted = |value| selection.is_wanted_in(&pass, (layer, value));
            let marched = if self.surface.partition_option().is_some() {
                provenance.is_grid = true;
                self.partition_surfaces(&isosurface.grid, None, &is_wanted, &transform, context)?
            } else {
                let extraction;
                (extraction, provenance) =
                    isosurface.extraction_to_refine(&transform, self.refine.smooth > 0 || is_offset)?;
                extraction.labels(&is_wanted, &context.progress(Stage::Meshing))?.into_values().collect()
            };
            let met = lock(&met);
            for [absent, _] in replacements.iter().filter(|[old, _]| !met.is_empty() && !met.contains(old)) {
                context.warn(format!("no voxel has the label {absent}, so it adds nothing to its union"));
            }
            drop(met);
            let named = |surface| isosurface.describe(selection.named(surface, &pass, layer, header.has_layers()));
            let mut of_layer = Vec::from_iter(marched.into_iter().map(named));
            found.extend(of_layer.iter().filter_map(|surface| Some((layer, surface.label.clone()?))));
            let header = &isosurface.grid.header;
            editor.offset_labels(&mut of_layer, header)?;
            surfaces.append(&mut of_layer);
            let reach = self.edit.grow.max(0.0) / transform.unit_scale() / header.placement.finest_step();
            provenance.clips = self.clips(
                header.placement.transformed(transform.conversion).corners(header.dims, 0.5 + reach),
                0.0,
                &transform,
            )?;
        }
        if is_offset {
            provenance.mask_grid = None;
            provenance.caps = if self.edit.grow > 0.0 { Caps::default() } else { provenance.caps };
        }
        editor.changes.note_for_labels(
            &|value| layer_numbers.iter().any(|&layer| selection.wants((layer, value.into()))),
            context,
        );
        if surfaces.is_empty() && !self.surface.allow_empty {
            editor.changes.check_not_emptied()?;
        }
        if let absent @ [_, ..] = &selection.absent(&found)[..] {
            let when = if self.edit.grid_step(Form::Crossings).is_some() { " after editing" } else { "" };
            let cause = match absent.iter().any(|word| word == "0") {
                true => "0 is the background, and not a label".into(),
                false => format!("no voxel has the label {}{when}", absent.join(" or ")),
            };
            if !(self.surface.allow_empty || ((context.only_measures || context.scene.is_some()) && !found.is_empty()))
            {
                bail!(Empty, "{cause}; {LABELS} gives all that there are");
            }
            context.warn(if context.scene.is_some() { cause } else { format!("{}: {cause}", source.name()) });
        }
        if surfaces.is_empty() && !self.surface.allow_empty {
            bail!(Empty, "there are no labels: every sample is 0; pass {ALLOW_EMPTY} to accept that");
        }
        if self.refine.simplifies() && self.surface.partition_option().is_none() {
            note_touching(&surfaces, context);
        }
        Ok(Unrefined { surfaces, transform, provenance: Some(provenance) })
    }
}
