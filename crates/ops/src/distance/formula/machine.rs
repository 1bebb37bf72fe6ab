//! Runs a formula's steps on a batch of points.

use glam::DVec3;

use super::{Formula, LANES, Lanes, Points, Step};

/// The stacks of the machine, which are kept from batch to batch.
pub struct Machine<'a> {
    formula: &'a Formula,
    stack: Vec<Lanes>,
    frames: Vec<Points>,
    /// The latest answer of each file, for one that is named again.
    known: Vec<Option<(Points, Lanes)>>,
}

impl<'a> Machine<'a> {
    pub fn new(formula: &'a Formula) -> Self {
        let known = vec![None; formula.files.len()];
        Self { formula, stack: Vec::with_capacity(8), frames: vec![[[0.0; LANES]; 3]], known }
    }

    /// Those of the next batch.
    pub fn points(&mut self) -> &mut Points {
        &mut self.frames[0]
    }

    pub fn run(&mut self, steps: &[Step]) -> &Lanes {
        let Self { formula, stack, frames, known } = self;
        stack.clear();
        for &step in steps {
            let top = stack.len();
            let points = &frames[frames.len() - 1];
            match step {
                Step::Number(number) => stack.push([number; LANES]),
                Step::Axis(axis) => stack.push(points[axis]),
                Step::File(file) => {
                    known[file].take_if(|(asked, _)| asked != points);
                    let point = |lane: usize| DVec3::from(points.each_ref().map(|axis| axis[lane]));
                    let ask = || (*points, formula.files[file].distance().of_cluster(&std::array::from_fn(point)));
                    stack.push(known[file].get_or_insert_with(ask).1);
                }
                Step::Apply(operation, count) => {
                    (operation.run)(&mut stack[top - count..], points);
                    stack.truncate(top - count + 1);
                }
                Step::PushFrame(transform, count) => {
                    let mut points = *points;
                    (transform.run)(&stack[top - count..], &mut points);
                    frames.push(points);
                }
                Step::PopFrame => drop(frames.pop()),
            }
        }
        &stack[0]
    }
}
