//! Samples a formula by halving cuboids: one that the surface cannot reach is left out, and the others get a shorter formula.

use std::ops::Range;

use glam::{DVec3, USizeVec3};

use super::machine::Machine;
use super::pruning::Pruner;
use super::{Formula, LANES, Step};
use crate::distance::sampling::{Field, Lattice};
use isomarch_core::abort::checkpoint;
use isomarch_core::error::Result;
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Band, Cuboid, SampleSink};

/// Without a band, pruning a smaller cuboid costs more than it saves.
const LEAST_PRUNED: usize = 8 * LANES;
/// With more steps than these, or with a file, pruning pays for a batch of any points too.
const LONG_FORMULA: usize = 40;

struct Sampler<'a> {
    lattice: &'a Lattice,
    band: Option<Band>,
    brick: USizeVec3,
    pruner: Pruner<'a>,
    machine: Machine<'a>,
    sink: &'a mut dyn SampleSink,
}

fn has_choice(step: &Step) -> bool {
    matches!(step, Step::Apply(operation, _) if operation.winner.is_some())
}

impl Sampler<'_> {
    fn visit(&mut self, cuboid: Cuboid, mut steps: Range<usize>) {
        let samples = cuboid.size().element_product();
        if self.band.is_some() || (samples >= LEAST_PRUNED && self.pruner.steps[steps.clone()].iter().any(has_choice)) {
            let Bounds { min, max } = self.lattice.bounds(cuboid);
            // The excess covers the rounding of the neighbours' positions.
            let reach = self.lattice.steps.abs() * self.band.map_or(0.0, |band| 1.001 * band.reach);
            let range;
            (range, steps) = self.pruner.prune(steps, Bounds { min: min - reach, max: max + reach });
            let band = self.band.filter(|_| !range.may_be_missing);
            if let Some(stand_in) = band.and_then(|band| band.stand_in(range.low, range.high)) {
                return self.sink.uniform(cuboid, stand_in);
            }
        }
        if samples >= 1 << 12 {
            checkpoint();
        }
        match cuboid.halves(self.brick) {
            Some(halves) => halves.into_iter().for_each(|half| self.visit(half, steps.clone())),
            None => self.compute(cuboid, steps),
        }
    }

    fn compute(&mut self, cuboid: Cuboid, steps: Range<usize>) {
        // A brick that is cut short repeats its last samples.
        let diagonal: [DVec3; 8] =
            std::array::from_fn(|along| self.lattice.position((cuboid.start + along).min(cuboid.end - 1).as_dvec3()));
        let shifts = [1, self.brick.x, self.brick.x * self.brick.y].map(usize::trailing_zeros);
        for (axis, lanes) in self.machine.points().iter_mut().enumerate() {
            let stored = self.lattice.named_axes[axis];
            let (along, shift, mask) = (diagonal.map(|point| point[axis]), shifts[stored], self.brick[stored] - 1);
            *lanes = std::array::from_fn(|lane| along[(lane >> shift) & mask & 7]);
        }
        let values = self.machine.run(&self.pruner.steps[steps]);
        self.sink.brick(cuboid, &std::array::from_fn(|lane| values[lane] as f32));
    }
}

impl Field for Formula {
    fn values_at(&self, points: &[DVec3]) -> Vec<f64> {
        let (mut machine, mut values) = (Machine::new(self), Vec::with_capacity(points.len()));
        let mut pruner = Pruner::new(self, true);
        let prunes = (self.steps.len() > LONG_FORMULA || !self.files.is_empty()) && self.steps.iter().any(has_choice);
        for batch in points.chunks(LANES) {
            *machine.points() =
                [0, 1, 2].map(|axis| std::array::from_fn(|lane| batch[lane.min(batch.len() - 1)][axis]));
            let mut steps = 0..self.steps.len();
            if prunes && batch.iter().all(|point| point.is_finite()) {
                steps = pruner.prune(steps, Bounds::of(batch.iter().copied())).1;
            }
            values.extend(&machine.run(&pruner.steps[steps])[..batch.len()]);
        }
        values
    }

    fn has_band(&self) -> bool {
        true
    }

    fn sample(&self, lattice: &Lattice, cuboid: Cuboid, band: Option<Band>, sink: &mut dyn SampleSink) -> Result<()> {
        let (pruner, machine) = (Pruner::new(self, true), Machine::new(self));
        Sampler { lattice, band, brick: sink.brick_size(), pruner, machine, sink }.visit(cuboid, 0..self.steps.len());
        Ok(())
    }
}
