//! A formula in x, y and z, compiled for a stack machine that evaluates a batch of samples at a time.

mod extent;
mod functions;
mod parse;

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

use glam::DVec3;

pub use self::extent::Unbounded;
use self::functions::{Operation, Transform};
use super::SignedDistance;
use super::sampling::{Field, Row};
use isomarch_core::error::{Error, Result};
use isomarch_core::geometry::CoordinateSystem;

/// The batch size: large enough to amortise the interpreter's overhead, and small enough to stay in the cache.
const LANES: usize = 64;
type Lanes = [f64; LANES];
/// The x, y and z of the batch of points at which a shape is evaluated.
type Points = [Lanes; 3];

#[derive(Clone, Copy)]
enum Step {
    Number(f64),
    /// Pushes the x, y or z of the current points.
    Axis(usize),
    /// Pushes the signed distance to the file with this index.
    File(usize),
    /// Replaces this many values on top of the stack with the operation's result.
    Apply(Operation, usize),
    /// Transforms the points at which the following steps are evaluated. The transform's arguments are this
    /// many values on top of the stack, and they stay there.
    PushFrame(Transform, usize),
    /// Returns to the points from before the matching `PushFrame`.
    PopFrame,
}

pub struct Formula {
    steps: Vec<Step>,
    files: Vec<FileShape>,
}

/// A mesh, or the surface of a volume, that a formula uses as a shape.
pub struct FileShape {
    pub path: PathBuf,
    pub level: Option<f64>,
    /// It must be set before the formula is evaluated.
    pub opened: OnceLock<(SignedDistance, CoordinateSystem)>,
}

impl FileShape {
    fn distance(&self) -> &SignedDistance {
        &self.opened.get().expect("a job opens a formula's files first").0
    }
}

impl Formula {
    pub fn files(&self) -> &[FileShape] {
        &self.files
    }

    /// That of its first file.
    pub fn system(&self) -> Option<CoordinateSystem> {
        self.files.first()?.opened.get().map(|&(_, system)| system)
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse::parse(text)
    }
}

/// The stacks of the machine, which are kept from batch to batch.
struct Machine<'a> {
    formula: &'a Formula,
    stack: Vec<Lanes>,
    frames: Vec<Points>,
}

impl<'a> Machine<'a> {
    fn new(formula: &'a Formula) -> Self {
        Self { formula, stack: Vec::with_capacity(8), frames: vec![[[0.0; LANES]; 3]] }
    }

    /// The values at a batch of points, of which the first `count` are wanted.
    #[inline(always)]
    fn evaluate(&mut self, count: usize, point: impl Fn(usize) -> DVec3) -> &[f64] {
        self.frames[0] = [0, 1, 2].map(|axis| std::array::from_fn(|lane| point(lane)[axis]));
        self.run(count);
        &self.stack[0][..count]
    }

    fn run(&mut self, lanes: usize) {
        let Self { formula, stack, frames } = self;
        stack.clear();
        for &step in &formula.steps {
            let top = stack.len();
            let points = &frames[frames.len() - 1];
            match step {
                Step::Number(number) => stack.push([number; LANES]),
                Step::Axis(axis) => stack.push(points[axis]),
                Step::File(index) => {
                    let mut distance_at = formula.files[index].distance().along_path();
                    let point = |lane: usize| DVec3::from(points.each_ref().map(|axis| axis[lane]));
                    stack.push(std::array::from_fn(|lane| if lane < lanes { distance_at(point(lane)) } else { 0.0 }));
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
    }
}

impl Field for Formula {
    fn fill(&self, row: Row, values: &mut [f32]) {
        let mut machine = Machine::new(self);
        for (first, values) in (0..).step_by(LANES).zip(values.chunks_mut(LANES)) {
            let exact = machine.evaluate(values.len(), |lane| row.at(first + lane));
            values.iter_mut().zip(exact).for_each(|(value, &exact)| *value = exact as f32);
        }
    }

    fn values_at(&self, points: &[DVec3]) -> Vec<f64> {
        let (mut machine, mut values) = (Machine::new(self), Vec::with_capacity(points.len()));
        for batch in points.chunks(LANES) {
            values.extend(machine.evaluate(batch.len(), |lane| batch[lane.min(batch.len() - 1)]));
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value at x = 1, y = 2, z = 3.
    fn evaluate(text: &str) -> f32 {
        let mut value = [0.0];
        text.parse::<Formula>().unwrap().fill(Row::new(DVec3::new(1.0, 2.0, 3.0), DVec3::X), &mut value);
        value[0]
    }

    #[test]
    fn operators_have_the_usual_precedence_and_associativity() {
        for (text, expected) in [
            ("x + y * z", 7.0),
            ("z - y - x", 0.0),
            ("12 / y / z", 2.0),
            ("-y^2", -4.0),
            ("y^z^2", 512.0),
            ("y^-x", 0.5),
        ] {
            assert_eq!(evaluate(text), expected, "{text}");
        }
    }

    #[test]
    fn a_transform_applies_only_to_its_own_shape() {
        assert_eq!(evaluate("translate(sphere(5), 1, 2, 3) + z"), -2.0);
    }
}
