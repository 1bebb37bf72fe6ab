//! How far the surfaces of two sources are apart.

use std::collections::HashMap;

use glam::DAffine3;

use crate::distance::Comparison;
use crate::error::{Result, bail};
use crate::geometry::Unit;
use crate::hint::{CENTER, LABELS, SPACE, TO_UNITS};
use crate::mesh::{ObjectKey, Surface, object_keys};
use crate::parallel;
use crate::pipeline::{Context, Model, Pipeline, Scene, Source, Summary};

/// Between one surface of the first source and its counterpart in the second.
pub struct Distances {
    /// Of the first, for what tells it from the others.
    pub summary: Summary,
    pub has_levels: bool,
    pub comparison: Comparison,
    pub volumes: [Option<f64>; 2],
    pub units: Option<Unit>,
}

/// Each surface with what pairs it with its counterpart.
fn keyed(model: &Model) -> Vec<((ObjectKey, Option<usize>), &Surface)> {
    let keys = object_keys(&model.surfaces).into_iter().zip(&model.surfaces);
    keys.map(|(key, surface)| ((key, surface.identity.frame), surface)).collect()
}

impl Pipeline {
    /// Runs the same steps on both sources.
    pub(crate) fn compare(&self, first: &Source, second: &Source) -> Result<Vec<Distances>> {
        let context = self.context();
        if self.place.center {
            context
                .note(format!("{CENTER} moves each by its own middle: that of a volume's grid, or of a mesh's bounds"));
        }
        // The objects of a mesh file are kept apart only if the options or the other source make several.
        let has_members =
            |source| self.run(source, |source, context| Ok(Scene::of(self, source, context)?.has_members()));
        let is_one_each = !has_members(first)? && !has_members(second)?;
        let a = self.model_with_area(first, is_one_each)?;
        let mut b = self.model_with_area(second, is_one_each)?;
        self.convert_to_match(&mut b, &a)?;

        let [of_a, of_b] = [&a, &b].map(keyed);
        let [in_a, in_b] = [&of_a, &of_b].map(|all| HashMap::<_, _>::from_iter(all.iter().cloned()));
        for (name, all, others) in [("A", &of_a, &in_b), ("B", &of_b, &in_a)] {
            for (_, lone) in all.iter().filter(|(key, _)| !others.contains_key(key)) {
                context.warn(format!("{} is only in {name}, and is left out", lone.name));
            }
        }
        let pairs = of_a.iter().filter_map(|(key, surface)| Some((*surface, *in_b.get(key)?)));
        let pairs = Vec::from_iter(pairs.filter(|(first, second)| first.area() > 0.0 && second.area() > 0.0));
        let units = a.units().or(b.units());
        let rows = parallel::map(&pairs, |&(first, second)| Distances {
            summary: Summary::new(&first.measures(), first, units),
            has_levels: first.identity.level_name.is_some(),
            comparison: Comparison::of(first, second, pairs.len()),
            volumes: [first.volume(), second.volume()],
            units,
        });
        if rows.is_empty() {
            if !self.surface.is_by_label() {
                bail!(Empty, "the two have no object in common; files in folders are paired by their names");
            }
            bail!(Empty, "the two have no label in common; leave out {LABELS} to compare their outer surfaces");
        }
        Ok(rows)
    }

    fn model_with_area(&self, source: &Source, wants_one_surface: bool) -> Result<Model> {
        self.run(source, |source, context| {
            let model = Scene::of(self, source, &Context { wants_one_surface, ..context.clone() })?.model()?;
            if model.surfaces.iter().all(|surface| surface.area() == 0.0) {
                bail!(Empty, "the mesh is empty, so it has no distance to another");
            }
            Ok(model)
        })
    }

    /// Converts a model to another's unit and anatomical frame, where both are known.
    fn convert_to_match(&self, model: &mut Model, other: &Model) -> Result<()> {
        other.check_same_map(model)?;
        let conversion = model.system.conversion_to(other.system);
        if conversion == DAffine3::IDENTITY {
            return Ok(());
        }
        let [from, to] = [model.system, other.system].map(|system| system.words().join(" "));
        if self.place.scales_turns_or_shifts() {
            bail!(
                InvalidOptions,
                "A is in {to} and B in {from}, so they would be placed differently; give {TO_UNITS} or {SPACE} too"
            );
        }
        model.context.note(format!("B is converted from {from} to A's {to}"));
        model.surfaces.iter_mut().for_each(|surface| surface.transform(conversion));
        Ok(())
    }
}
