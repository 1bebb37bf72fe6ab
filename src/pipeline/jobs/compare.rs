//! How far the surfaces of two sources are apart.

use std::collections::HashMap;

use glam::DAffine3;
use itertools::Itertools;

use crate::pipeline::{Context, Failure, Model, Pipeline, Scene, Source, Summary, SurfaceOptions};
use isomarch_core::error::{ErrorKind, Result, bail};
use isomarch_core::geometry::Unit;
use isomarch_core::hint::{CENTER, SPACE, TO_UNITS};
use isomarch_core::mesh::{Identity, Surface};
use isomarch_core::parallel;
use isomarch_ops::distance::Comparison;

/// Between one surface of the first source and its counterpart in the second.
pub struct Distances {
    /// Of the first that has it, for what tells it from the others.
    pub summary: Summary,
    pub has_levels: bool,
    /// `None` if one source lacks the surface.
    pub comparison: Option<Comparison>,
    pub volumes: [Option<f64>; 2],
    pub units: Option<Unit>,
}

/// The surface in each source, or in one.
type Pair<'m> = [Option<&'m Surface>; 2];

/// In the order of the first source, and then of the second.
fn pairs(models: [&[Surface]; 2], is_by_label: bool) -> Vec<Pair<'_>> {
    let counts = models.map(|surfaces| surfaces.iter().counts_by(|surface| &surface.identity.input));
    let key = |Surface { label, identity, .. }: &Surface| {
        let Identity { input, level_name, frame, body, stored_name, .. } = identity.clone();
        let has_siblings = counts.iter().any(|counts| counts.get(&input) > Some(&1));
        // The name of a level, a frame or a body has that of its source in it.
        let is_named = has_siblings && !is_by_label && level_name.is_none() && frame.is_none() && body.is_none();
        let name = stored_name.filter(|_| is_named);
        let label = label
            .as_ref()
            .filter(|_| name.is_none() && (is_by_label || has_siblings))
            .map(|label| (label.layer, label.values()));
        (input, level_name, frame, body, label, name)
    };
    let (mut pairs, mut places) = (Vec::new(), HashMap::new());
    for (side, surfaces) in models.into_iter().enumerate() {
        let mut met = HashMap::new();
        for surface in surfaces.iter().filter(|surface| surface.area() > 0.0) {
            let ordinal = *met.entry(key(surface)).and_modify(|count| *count += 1).or_insert(0);
            let place = *places.entry((key(surface), ordinal)).or_insert(pairs.len());
            pairs.resize(pairs.len().max(place + 1), [None; 2]);
            pairs[place][side] = Some(surface);
        }
    }
    pairs
}

impl Pipeline {
    /// Runs the same steps on both sources. Of several inputs, one that fails costs only its own rows.
    pub(crate) fn compare(&self, first: &Source, second: &Source) -> Result<Vec<Result<Distances, Failure>>> {
        if self.place.center {
            self.context()
                .note(format!("{CENTER} moves each by its own middle: that of a volume's grid, or of a mesh's bounds"));
        }
        let has_members =
            |source| self.run(source, |source, context| Ok(Scene::of(self, source, context)?.has_members()));
        let (is_one_each, is_by_label) = (!has_members(first)? && !has_members(second)?, self.surface.is_by_label());
        // A label map that lacks every label has missed each of them.
        let surface = SurfaceOptions { allow_empty: self.surface.allow_empty || is_by_label, ..self.surface.clone() };
        let pipeline = Self { surface, ..self.clone() };
        let (mut a, mut failures) = pipeline.model_to_compare(first)?;
        let (mut b, mut more) = pipeline.model_to_compare(second)?;
        failures.append(&mut more);
        a.as_ref().zip(b.as_mut()).map_or(Ok(()), |(a, b)| self.convert_to_match(b, a))?;
        if let (Some(a), Some(b)) = (&mut a, &mut b)
            && is_one_each
            && !is_by_label
            && !self.scene.split
        {
            // What an object was once an input of says nothing here.
            a.surfaces.iter_mut().chain(&mut b.surfaces).for_each(|surface| surface.identity.input = None);
            // Two files that name no object alike are compared as wholes.
            let is_known = |surface: &Surface| surface.identity.stored_name.is_some();
            if !pairs([&a.surfaces, &b.surfaces], false)
                .iter()
                .any(|pair| pair.iter().all(|each| each.is_some_and(is_known)))
            {
                for surfaces in [&mut a.surfaces, &mut b.surfaces].into_iter().filter(|surfaces| surfaces.len() > 1) {
                    *surfaces = vec![Surface::joined(surfaces).into_owned()];
                }
            }
        }
        let mut pairs =
            pairs([&a, &b].map(|model| model.as_ref().map_or(&[][..], |model| &model.surfaces)), is_by_label);
        let has_row = |input: &String, pairs: &[Pair]| {
            pairs.iter().flatten().flatten().any(|each| each.identity.input.as_ref() == Some(input))
        };
        failures.retain(|failure| failure.error.kind() != ErrorKind::Empty || !has_row(&failure.input, &pairs));
        let failures = Vec::from_iter(failures.into_iter().unique_by(|failure| failure.error.to_string()));
        pairs.retain(|pair| !failures.iter().any(|failure| has_row(&failure.input, &[*pair])));
        if failures.is_empty()
            && (pairs.is_empty() || (!is_by_label && pairs.iter().all(|pair| pair.iter().any(Option::is_none))))
        {
            bail!(
                Empty,
                "the two have no object in common; files in folders, and objects in files, are paired by their names"
            );
        }
        let units = a.iter().chain(&b).find_map(Model::units);
        let rows = parallel::map(&pairs, |&pair @ [first, second]| {
            let either = first.or(second).expect("a pair has a surface");
            Ok(Distances {
                summary: Summary::new(&either.measures(), either, units),
                has_levels: either.identity.level_name.is_some(),
                comparison: first.zip(second).map(|(first, second)| Comparison::of(first, second, pairs.len())),
                volumes: pair.map(|surface| surface.map_or(Some(0.0), Surface::volume)),
                units,
            })
        });
        Ok(rows.into_iter().chain(failures.into_iter().map(Err)).collect())
    }

    fn model_to_compare(&self, source: &Source) -> Result<(Option<Model>, Vec<Failure>)> {
        self.run(source, |source, context| {
            let scene = Scene::of(self, source, &Context { skips_metrics: true, ..context.clone() })?;
            if scene.variety().inputs {
                return scene.model_of_sound_inputs();
            }
            let model = scene.model()?;
            if !self.surface.is_by_label() && model.surfaces.iter().all(|surface| surface.area() == 0.0) {
                bail!(Empty, "the mesh is empty, so it has no distance to another");
            }
            Ok((Some(model), vec![]))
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
