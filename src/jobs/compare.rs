//! Pairs the surfaces of two sources, and compares them.

use std::collections::{HashMap, HashSet};

use glam::DAffine3;
use itertools::Itertools;

use super::Job;
use crate::options::{CENTER, CompareOptions, JobOptions, Pipeline, SPACE, TO_UNITS};
use crate::plan::{Goal, InputKind, Plan};
use crate::run::Model;
use crate::run::comparison::Comparison;
use crate::scene::{Failure, Scene};
use crate::source::Source;
use isomarch_core::error::{ErrorKind, Result, bail, empty};
use isomarch_core::mesh::{Identity, Label, Surface};
use isomarch_core::parallel;
use isomarch_ops::measure::check_not_too_slender;

/// The surface in each source, or in one.
type Pair<'m> = [Option<&'m Surface>; 2];

/// In the order of the first source, and then of the second.
fn pairs(models: [&[Surface]; 2], is_by_label: bool) -> Vec<Pair<'_>> {
    let counts = models.map(|surfaces| surfaces.iter().counts_by(|surface| &surface.identity.input));
    // A layer only tells apart labels that have one value. The two sources need not be layered alike.
    let value = |Surface { label, identity, .. }: &Surface| {
        (identity.input.clone(), identity.frame, identity.body, label.as_ref().map(Label::values))
    };
    let repeated =
        HashSet::<_>::from_iter(models.into_iter().flat_map(|surfaces| surfaces.iter().map(value).duplicates()));
    let key = |surface @ Surface { label, identity, .. }: &Surface| {
        let Identity { input, level_name, frame, body, stored_name, .. } = identity.clone();
        let has_siblings = counts.iter().any(|counts| counts.get(&input) > Some(&1));
        // The name of a level, a frame or a body has that of its source in it.
        let is_named = has_siblings && !is_by_label && level_name.is_none() && frame.is_none() && body.is_none();
        let name = stored_name.filter(|_| is_named);
        let label = label
            .as_ref()
            .filter(|_| name.is_none() && (is_by_label || has_siblings))
            .map(|label| (repeated.contains(&value(surface)).then(|| label.layer.unwrap_or(0)), label.values()));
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
    /// Runs the same steps on two sources, and compares each surface with its counterpart: the one of the same input's
    /// name, frame, level, label or body. Of several inputs, one that fails gives a [`Failure`] in place of its results.
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh), or if the two have no object in common.
    pub fn compare(
        &self,
        first: &Source,
        second: &Source,
        options: &CompareOptions,
    ) -> Result<Vec<Result<Comparison, Failure>>> {
        let mut all = JobOptions { compare: options.clone(), ..JobOptions::of(self) };
        all.pipeline.shares_options = true;
        let jobs = [Job::new(all.clone(), Goal::Comparison, first)?, Job::new(all, Goal::Comparison, second)?];
        let plan = jobs[0].planner.plan(InputKind::Grid);
        if plan.place.center {
            jobs[0]
                .context
                .note(format!("{CENTER} moves each by its own middle: that of a volume's grid, or of a mesh's bounds"));
        }
        let (mut is_one_each, mut failures, is_by_label) = (true, Vec::new(), plan.mesher.labels().is_some());
        let mut model = |scene: &Scene| {
            is_one_each &= !scene.has_members();
            model_to_compare(scene).map(|(model, own)| (model, failures.extend(own)).0)
        };
        let (mut a, mut b) = (jobs[0].on_scene(&mut model)?, jobs[1].on_scene(&mut model)?);
        if let (Some(a), Some(b)) = (&mut a, &mut b) {
            convert_to_match(b, a, &plan)?;
            if is_one_each && !is_by_label && !plan.scene.split {
                join_unless_named_alike(&mut a.surfaces, &mut b.surfaces);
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
            return Err(empty(
                "the two have no object in common",
                "files in folders, and objects in files, are paired by their names",
            ));
        }
        pairs.iter().flatten().flatten().try_for_each(|surface| check_not_too_slender(surface))?;
        let units = a.iter().chain(&b).find_map(Model::units);
        let rows = parallel::map(&pairs, |&pair| Ok(Comparison::of(pair, pairs.len(), options, units)));
        Ok(rows.into_iter().chain(failures.into_iter().map(Err)).collect())
    }
}

fn model_to_compare(scene: &Scene) -> Result<(Option<Model>, Vec<Failure>)> {
    if scene.variety().inputs {
        return scene.model_of_sound_inputs();
    }
    let model = scene.model()?;
    if !scene.variety().labels && model.surfaces.iter().all(|surface| surface.area() == 0.0) {
        bail!(Empty, "the mesh is empty, so it has no distance to another");
    }
    Ok((Some(model), vec![]))
}

/// Two files that name no object alike are compared as wholes.
fn join_unless_named_alike(a: &mut Vec<Surface>, b: &mut Vec<Surface>) {
    // What an object was once an input of says nothing here.
    a.iter_mut().chain(&mut *b).for_each(|surface| surface.identity.input = None);
    let is_named = |surface: &Option<&Surface>| surface.is_some_and(|surface| surface.identity.stored_name.is_some());
    if !pairs([a, b], false).iter().any(|pair| pair.iter().all(is_named)) {
        for surfaces in [a, b].into_iter().filter(|surfaces| surfaces.len() > 1) {
            *surfaces = vec![Surface::joined(surfaces).into_owned()];
        }
    }
}

/// Converts a model to another's unit and anatomical frame, where both are known.
fn convert_to_match(model: &mut Model, other: &Model, plan: &Plan) -> Result<()> {
    other.check_same_map(model)?;
    let conversion = model.system.conversion_to(other.system);
    if conversion == DAffine3::IDENTITY {
        return Ok(());
    }
    let [from, to] = [model.system, other.system].map(|system| system.words().join(" "));
    if plan.place.scales_turns_or_shifts() {
        bail!(
            InvalidOptions,
            "A is in {to} and B in {from}, so they would be placed differently; give {TO_UNITS} or {SPACE} too"
        );
    }
    model.context.note(format!("B is converted from {from} to A's {to}"));
    model.surfaces.iter_mut().for_each(|surface| surface.transform(conversion));
    Ok(())
}
