//! The range of a formula in a box, and the shorter formula that gives the same values there (Keeter, 2020).

use std::ops::Range;

use glam::DVec3;

use super::functions::Spans;
use super::interval::Interval;
use super::{Formula, Step};
use isomarch_core::geometry::Bounds;

pub struct Pruner<'a> {
    formula: &'a Formula,
    /// Otherwise a file is known only by its box, which is quicker.
    asks_files: bool,
    /// The formula's own, followed by those of each box that is being split.
    pub steps: Vec<Step>,
    ranges: Vec<Interval>,
    /// For each of `ranges`, the first of the steps that compute it.
    starts: Vec<usize>,
    frames: Vec<Spans>,
    /// The latest answer of each file.
    known: Vec<Option<(Bounds, Interval)>>,
}

impl<'a> Pruner<'a> {
    pub fn new(formula: &'a Formula, asks_files: bool) -> Self {
        let (steps, known) = (formula.steps.clone(), vec![None; formula.files.len()]);
        Self { formula, asks_files, steps, ranges: vec![], starts: vec![], frames: vec![], known }
    }

    /// The range of the whole formula.
    pub fn range_in(&mut self, bounds: Bounds) -> Interval {
        self.prune(0..self.formula.steps.len(), bounds).0
    }

    /// The range of these steps, and the steps that are left of them. Those replace any that followed.
    pub fn prune(&mut self, steps: Range<usize>, bounds: Bounds) -> (Interval, Range<usize>) {
        self.steps.truncate(steps.end);
        self.ranges.clear();
        self.starts.clear();
        self.frames.clear();
        self.frames.push([0, 1, 2].map(|axis| Interval::new(bounds.min[axis], bounds.max[axis])));
        for index in steps.clone() {
            let (step, top, spans) = (self.steps[index], self.ranges.len(), self.frames[self.frames.len() - 1]);
            let mut start = self.steps.len();
            self.steps.push(step);
            let range = match step {
                Step::Number(number) => number.into(),
                Step::Axis(axis) => spans[axis],
                Step::File(file) => self.range_of_file(file, spans),
                Step::Apply(operation, count) => {
                    let (first, arguments) = (top - count, &self.ranges[top - count..]);
                    let mut range = (operation.range)(arguments, &spans);
                    let winner =
                        operation.winner.filter(|_| !range.may_be_missing).and_then(|winner| winner(arguments));
                    start = self.starts[first];
                    if let Some(winner) = winner.map(|winner| first + winner) {
                        self.steps.truncate(self.starts.get(winner + 1).copied().unwrap_or(self.steps.len() - 1));
                        self.steps.drain(start..self.starts[winner]);
                        range = self.ranges[winner];
                    }
                    self.ranges.truncate(first);
                    self.starts.truncate(first);
                    range
                }
                Step::PushFrame(transform, count) => {
                    self.frames.push((transform.range)(&self.ranges[top - count..], spans));
                    continue;
                }
                Step::PopFrame => {
                    self.frames.pop();
                    continue;
                }
            };
            self.ranges.push(range);
            self.starts.push(start);
        }
        (self.ranges[0], steps.end..self.steps.len())
    }

    fn range_of_file(&mut self, file: usize, spans: Spans) -> Interval {
        let bounds = Bounds { min: spans.map(|span| span.low).into(), max: spans.map(|span| span.high).into() };
        let distance = self.formula.files[file].distance();
        let range = match self.known[file] {
            Some((known, range)) if known == bounds => range,
            _ if self.asks_files && bounds.diagonal().is_finite() => {
                let [low, high] = distance.range_in(bounds);
                Interval::new(low, high)
            }
            _ => {
                let shape = distance.bounds();
                let gap = (shape.min - bounds.max).max(bounds.min - shape.max).max(DVec3::ZERO).length();
                Interval::new(if gap > 0.0 { gap } else { -shape.diagonal() }, shape.union(bounds).diagonal())
            }
        };
        self.known[file] = Some((bounds, range));
        spans.iter().fold(range, |range, &span| range.with(span, range.low, range.high))
    }
}
