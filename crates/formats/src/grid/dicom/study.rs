//! Sorts the files of a study into series, and chooses the one to read.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::dataset::DataSet;
use super::instance::{DIRECTORY, Identity, Instance, Role, SEGMENTATION, STRUCTURE_SET};
use super::segmentation::Segments;
use super::slice::Slice;
use super::{series, structures};
use crate::grid::Request;
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::grid::Grid;
use isomarch_core::hint::DATASET;

const MAX_LISTED: usize = 50;

/// The parallel slices of a series, or files of it that cannot be read.
#[derive(Clone)]
struct Stack {
    identity: Identity,
    /// The Series Number, with an index appended if that is missing or not unique.
    name: String,
    title: String,
    frame_of_reference: String,
    slices: Vec<Slice>,
    segments: Option<Segments>,
    structures: Option<Arc<DataSet>>,
    /// The first file's error, and the number of frames in such files.
    fault: Option<(Error, usize)>,
}

impl Stack {
    fn count(&self) -> usize {
        self.fault.as_ref().map_or(self.slices.len(), |(_, frames)| *frames)
    }

    /// The slices that have a position, grouped by it.
    fn planes(&self) -> Vec<Vec<&Slice>> {
        let Some(first) = self.slices.first() else { return vec![] };
        let (normal, tolerance) = (first.normal(), series::tolerance(first));
        let placed = self.slices.iter().filter_map(|slice| Some((slice.position?.dot(normal), slice)));
        let sorted = Vec::from_iter(placed.sorted_by(|a, b| a.0.total_cmp(&b.0)));
        let planes = sorted.chunk_by(|a, b| b.0 - a.0 < tolerance);
        planes.map(|plane| plane.iter().map(|(_, slice)| *slice).collect()).collect()
    }

    /// The number of different positions. A bolus is tracked by many slices at one.
    fn depth(&self) -> usize {
        match self.planes().len() {
            0 => self.count(),
            positions => positions,
        }
    }

    /// Whether these unread files may be slices of the other stack, which would then have a hole.
    fn may_belong_to(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.identity, &other.identity);
        let is_aside = own.role != theirs.role && ![Role::Scan, Role::Other("no image")].contains(&own.role);
        self.fault.is_some()
            && other.fault.is_none()
            && !is_aside
            && (own.class.is_empty() || own.class == theirs.class)
            && (own.uid.is_empty() || own.uid == theirs.uid)
    }

    /// Whether its acquisitions cover the same ground, yet are neither one volume nor its frames: they share only
    /// some positions, or lie among each other at uneven steps.
    fn has_rival_acquisitions(&self) -> bool {
        let count = |slices: &Vec<&Slice>| slices.iter().map(|slice| slice.acquisition).unique().count();
        let planes = self.planes();
        let acquisitions = count(&planes.concat());
        // Some scanners count each slice as an acquisition.
        if acquisitions < 2 || 2 * acquisitions > planes.len() {
            return false;
        }
        let neighbours = planes.iter().map(|plane| plane[0]).tuple_windows();
        let changes = neighbours.filter(|(a, b)| a.acquisition != b.acquisition);
        let gaps = Vec::from_iter(changes.filter_map(|(a, b)| Some(a.position?.distance(b.position?))));
        let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
        match planes.iter().map(count).all_equal_value() {
            Ok(1) => gaps.len() > acquisitions && gaps.iter().any(|&gap| gap < 0.8 * mean),
            shared => shared.is_err(),
        }
    }

    fn split_acquisitions(mut self) -> Vec<Self> {
        if !self.has_rival_acquisitions() {
            return vec![self];
        }
        let acquisitions = std::mem::take(&mut self.slices).into_iter().into_group_map_by(|slice| slice.acquisition);
        let part = |(number, slices)| {
            let title = format!("{} acquisition {number}", self.title).trim_start().to_owned();
            Self { title, slices, ..self.clone() }
        };
        acquisitions.into_iter().sorted_by_key(|(number, _)| *number).map(part).collect()
    }

    fn describe(&self) -> String {
        let Self { name, title, .. } = self;
        let title = if title.is_empty() { String::new() } else { format!("'{title}', ") };
        match (self.identity.role, self.count()) {
            (Role::Other(what), _) | (Role::Beside(what), 1) => format!("{name} ({title}{what})"),
            (Role::Beside(what), count) => format!("{name} ({title}{what}, {count} slices)"),
            (Role::Scan, 1) => format!("{name} ({title}1 slice)"),
            (Role::Scan, count) => format!("{name} ({title}{count} slices)"),
        }
    }
}

fn stacks(instances: Vec<Instance>) -> Vec<Stack> {
    let mut all = Vec::<Stack>::new();
    let mut by_series = HashMap::<_, Vec<usize>>::new();
    for Instance { identity, number, title, volume, frames, frame_of_reference, structures, content } in instances {
        // An anonymiser may have removed the UID.
        let stand_in = identity.uid.is_empty().then(|| number.clone());
        let indices = by_series.entry((identity.clone(), volume, stand_in)).or_default();
        let new = || Stack {
            identity: identity.clone(),
            name: number.clone(),
            title: title.clone(),
            frame_of_reference: frame_of_reference.clone(),
            slices: vec![],
            segments: None,
            structures: structures.clone(),
            fault: None,
        };
        let mut stack_for = |all: &mut Vec<Stack>, fits: &dyn Fn(&Stack) -> bool| {
            indices.iter().copied().find(|&index| fits(&all[index])).unwrap_or_else(|| {
                indices.push(all.len());
                all.push(new());
                all.len() - 1
            })
        };
        match content {
            Ok((slices, segments)) => {
                for slice in slices {
                    let fits = |stack: &Stack| stack.slices.first().is_some_and(|first| first.is_parallel(&slice));
                    let index = stack_for(&mut all, &fits);
                    if all[index].slices.is_empty() {
                        all[index].segments = segments.clone();
                    }
                    all[index].slices.push(slice);
                }
            }
            Err(error) => {
                let index = stack_for(&mut all, &|stack| stack.fault.is_some());
                all[index].fault.get_or_insert((error, 0)).1 += frames;
            }
        }
    }
    let mut all = Vec::from_iter(all.into_iter().flat_map(Stack::split_acquisitions));
    // Images come first, so that the files beside them do not change their names.
    let is_other = |stack: &Stack| matches!(stack.identity.role, Role::Other(_));
    all.sort_by_key(is_other);
    let uses = all.iter().filter(|stack| !is_other(stack)).map(|stack| stack.name.clone()).counts();
    for (index, stack) in all.iter_mut().enumerate() {
        if stack.name.is_empty() || uses.get(&stack.name).is_some_and(|&count| count > usize::from(!is_other(stack))) {
            stack.name += &format!(".{index}");
        }
    }
    all
}

/// The stack that is clearly the scan: the only volume, or one beside which the others are a few pictures.
fn clear_choice(all: &[Stack], wanted: &[usize]) -> Option<usize> {
    let with = |keep: &dyn Fn(&Stack) -> bool| Vec::from_iter(wanted.iter().copied().filter(|&at| keep(&all[at])));
    let tiers = [
        with(&|stack| stack.identity.role == Role::Scan && stack.depth() > 1),
        with(&|stack| !matches!(stack.identity.role, Role::Other(_)) && stack.depth() > 3),
        with(&|stack| stack.identity.role == Role::Scan),
        with(&|stack| !matches!(stack.identity.role, Role::Other(_))),
        with(&|stack| stack.structures.is_some()),
        with(&|_| true),
    ];
    let tier = tiers.into_iter().find(|tier| !tier.is_empty())?;
    let mut deepest = tier.into_iter().map(|index| (all[index].depth(), index)).sorted().rev();
    let (depth, index) = deepest.next()?;
    deepest.next().is_none_or(|(next, _)| next <= 3 && depth >= 5 * next).then_some(index)
}

fn list<'a>(stacks: impl Iterator<Item = &'a Stack>) -> String {
    // The scan must not be lost behind many single pictures, such as those of a rotating projection.
    let mut descriptions = stacks.sorted_by_key(|stack| stack.count() == 1).map(Stack::describe);
    descriptions.by_ref().take(MAX_LISTED).join(", ") + descriptions.next().map_or("", |_| ", …")
}

/// `None` if there is nothing but a directory.
pub fn open(mut instances: Vec<Instance>, request: &Request) -> Result<Option<Grid<'static>>> {
    instances.retain(|instance| instance.identity.class != DIRECTORY);
    let mut all = stacks(instances);
    if all.is_empty() {
        return Ok(None);
    }
    let offered = Vec::from_iter((0..all.len()).filter(|&at| !all.iter().any(|other| all[at].may_belong_to(other))));
    let is_wanted = |&index: &usize| {
        let Stack { name, identity, title, .. } = &all[index];
        let number = name.rsplit_once('.').map_or(&name[..], |(number, _)| number);
        request.dataset.as_deref().is_none_or(|wanted| [name, number, &identity.uid, title].contains(&wanted))
    };
    let is_of_labels =
        |&index: &usize| [Role::Beside(SEGMENTATION), Role::Other(STRUCTURE_SET)].contains(&all[index].identity.role);
    let of_labels = Vec::from_iter(offered.iter().copied().filter(is_of_labels));
    let wanted = Vec::from_iter(offered.iter().copied().filter(is_wanted));
    let (offered, chosen) = match (&request.dataset, &of_labels[..]) {
        (None, [_, ..]) if request.labels => (&of_labels, of_labels.iter().copied().exactly_one().ok()),
        // It may be the name of a structure.
        (Some(name), _) if wanted.is_empty() => {
            let sets = || of_labels.iter().filter_map(|&index| Some((index, all[index].structures.as_ref()?)));
            let only = sets().filter(|(_, set)| structures::has(set, name)).exactly_one().ok();
            (&offered, only.or(sets().exactly_one().ok().filter(|_| offered.len() == 1)).map(|(index, _)| index))
        }
        _ => (&offered, clear_choice(&all, &wanted)),
    };
    let Some(chosen) = chosen else {
        let stacks = offered.iter().map(|&index| &all[index]);
        if stacks.clone().all(|stack| matches!(stack.identity.role, Role::Other(_)) && stack.structures.is_none()) {
            bail!(Unsupported, "there is no grey image, only {}; export the scan itself", list(stacks));
        }
        bail!(OptionMismatch, "choose one series with {DATASET}: {}", list(stacks));
    };
    if let Some(set) = &all[chosen].structures {
        let fit = |stack: &Stack| structures::fit(set, &stack.identity.uid, &stack.frame_of_reference);
        let scans = (0..all.len())
            .filter(|&at| all[at].identity.role == Role::Scan && all[at].fault.is_none() && fit(&all[at]) > 0);
        let scan = clear_choice(&all, &scans.max_set_by_key(|&at| fit(&all[at])));
        let scan = scan.and_then(|scan| series::open(all[scan].slices.clone(), None, &Request::default()).ok());
        let name = request.dataset.as_deref().filter(|_| wanted.is_empty());
        return structures::open(set, scan.map(|scan| scan.header), name, request).map(Some);
    }
    let broken = all.iter().find(|stack| stack.may_belong_to(&all[chosen])).unwrap_or(&all[chosen]);
    if let Some((error, _)) = &broken.fault {
        return Err(error.clone());
    }
    let stack = all.remove(chosen);
    // Even in a series that was asked for, the user should know of slices that are left out.
    all.retain(|other| request.dataset.is_none() || other.identity.uid == stack.identity.uid);
    let note = format!(
        "using series {}, and passing over {}; choose another with {DATASET}",
        stack.describe(),
        list(all.iter())
    );
    let mut grid = series::open(stack.slices, stack.segments, request)?;
    if !all.is_empty() {
        grid.header.notes.insert(0, note);
    }
    Ok(Some(grid))
}
