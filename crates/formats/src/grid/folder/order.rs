//! Arranges a series of slices along z and into frames, by the numbers in their names.

use std::path::PathBuf;

use itertools::Itertools;

use super::names::{Field, Series};
use isomarch_core::error::{Result, bail};

const DEPTH_KEYS: [&str; 6] = ["z", "zs", "slice", "plane", "section", "layer"];
const CHANNEL_KEYS: [&str; 6] = ["c", "ch", "chn", "chan", "channel", "w"];
const TIME_KEYS: [&str; 6] = ["t", "tp", "tm", "time", "timepoint", "sk"];
/// A longer series that is numbered by `c` alone is more likely coronal slices.
const MAX_LONE_CHANNELS: usize = 8;
/// How far a slice's number may be off its place, in steps, since names round their decimals.
const TOLERANCE: f64 = 0.15;

/// The slices of one channel at one time, in order.
#[derive(Default)]
pub struct Stack {
    pub files: Vec<PathBuf>,
    /// The slices' numbers. Empty if no one number tells them apart.
    pub numbers: Vec<f64>,
    pub notes: Vec<String>,
}

impl Field {
    fn is(&self, keys: &[&str]) -> bool {
        keys.contains(&&*self.key)
    }
}

/// How many different combinations of values these fields have.
fn combinations(fields: &[&Field], files: usize) -> usize {
    (0..files).map(|file| Vec::from_iter(fields.iter().map(|field| field.values[file].to_bits()))).unique().count()
}

/// The frames, with channels varying fastest, as in a hyperstack.
pub fn frames(series: &Series) -> Result<Vec<Stack>> {
    let (all, count) = (series.fields(), series.files.len());
    let distinct = |fields: &[&Field]| combinations(fields, count);
    let mut varying = Vec::from_iter(all.iter().filter(|field| distinct(&[field]) > 1));
    // A running number or a time stamp adds nothing where z and the other numbers tell the files apart.
    let repeating = Vec::from_iter(varying.iter().copied().filter(|field| distinct(&[field]) < count));
    if repeating.iter().any(|field| field.is(&DEPTH_KEYS)) && distinct(&repeating) == count {
        varying = repeating;
    }
    let (mut across, mut along): (Vec<_>, Vec<_>) =
        varying.into_iter().partition(|field| field.is(&CHANNEL_KEYS) || field.is(&TIME_KEYS));
    across.sort_by_key(|field| field.is(&CHANNEL_KEYS));
    let mut notes = Vec::new();
    if along.iter().any(|field| distinct(&[field]) == count) {
        // Each slice has a number of its own, so a time is only when it was taken.
        across.retain(|field| field.is(&CHANNEL_KEYS) && distinct(&[field]) <= MAX_LONE_CHANNELS.min(count / 2));
    } else if along.is_empty()
        && !all.iter().any(|field| field.key == "z")
        && across.first().is_some_and(|field| field.is(&TIME_KEYS) || distinct(&[field]) > MAX_LONE_CHANNELS)
    {
        notes.push(format!("the names have no slice number, so '{}' is taken as z", across[0].key));
        along.push(across.remove(0));
    }
    if let Some(index) = along
        .iter()
        .position(|field| field.key == "z")
        .or_else(|| along.iter().positions(|field| field.is(&DEPTH_KEYS)).exactly_one().ok())
    {
        let depth = along.remove(index);
        // Other numbers are tiles or stage positions, if the slice numbers repeat without them.
        if distinct(&[&across[..], &[depth]].concat()) < count {
            across.splice(0..0, along);
        }
        along = vec![depth];
    } else if let [first, rest @ ..] = &along[..]
        && !rest.is_empty()
        && distinct(&[first]).max(distinct(rest)) < distinct(&along)
        && (rest.len() == 1 || distinct(&[first]) * distinct(rest) == distinct(&along))
    {
        bail!(
            Unsupported,
            "names such as {} count along two axes; put z before the slice number, or keep each volume in a folder of its own",
            series.files[0].display()
        );
    }

    let values = |fields: &[&Field], file: usize| Vec::from_iter(fields.iter().map(|field| field.values[file]));
    let mut files = Vec::from_iter((0..count).map(|file| (values(&across, file), values(&along, file), file)));
    files.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    // A time stamp can have more digits than a float holds. Natural order has then sorted it.
    let is_exact = |numbers: &[f64]| numbers.iter().all(|number| number.abs() < 1e15);
    if let Some((a, b)) = files.iter().tuple_windows().find(|(a, b)| a.0 == b.0 && a.1 == b.1 && is_exact(&a.1)) {
        let [a, b] = [a, b].map(|file| series.files[file.2].display());
        bail!(Unsupported, "{a} and {b} have the same number; move one of them out of the folder");
    }
    let frame = |files: &[(Vec<f64>, Vec<f64>, usize)]| {
        let numbers = Vec::from_iter(files.iter().filter_map(|file| file.1.first().copied()));
        Stack {
            files: files.iter().map(|file| series.files[file.2].clone()).collect(),
            numbers: if numbers.is_sorted_by(|a, b| a < b) { numbers } else { vec![] },
            notes: notes.clone(),
        }
    };
    Ok(files.chunk_by(|a, b| a.0 == b.0).map(frame).collect())
}

impl Stack {
    /// Puts the nearest slice in the place of each that is missing, so that the others keep their true depth.
    pub fn fill_gaps(&mut self) -> Result<()> {
        let gaps = Vec::from_iter(self.numbers.windows(2).map(|pair| pair[1] - pair[0]));
        let Some(step) = gaps.iter().copied().sorted_by(f64::total_cmp).nth(gaps.len().saturating_sub(1) / 2) else {
            return Ok(());
        };
        let steps = Vec::from_iter(gaps.iter().map(|gap| (gap / step).round().max(1.0)));
        let between = |at: usize| format!("{} and {}", self.files[at].display(), self.files[at + 1].display());
        if let Some(at) = gaps.iter().zip(&steps).position(|(gap, steps)| (gap / step - steps).abs() > TOLERANCE) {
            self.notes.push(format!(
                "the numbering is uneven, as in the gap between {}, but the slices are stacked at equal steps",
                between(at)
            ));
            return Ok(());
        }
        let Some(at) = steps.iter().position(|&steps| steps > 1.0) else { return Ok(()) };
        let missing = steps.iter().map(|steps| steps - 1.0).sum::<f64>();
        let gap = format!("the numbering has gaps, the first between {}, with {missing} missing in all", between(at));
        if missing > self.files.len() as f64 {
            bail!(Unsupported, "{gap}; add the slices, move strays out, or number the files in a row");
        }
        self.notes.push(format!("{gap}; the nearest slice stands in for each, unless you number the files in a row"));
        let mut files = vec![self.files[0].clone()];
        for (pair, steps) in self.files.windows(2).zip(steps.into_iter().map(|steps| steps as usize)) {
            files.extend((1..=steps).map(|step| pair[usize::from(2 * step > steps)].clone()));
        }
        (self.files, self.numbers) = (files, vec![]);
        Ok(())
    }
}
