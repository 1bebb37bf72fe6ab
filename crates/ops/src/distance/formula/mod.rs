//! A formula in x, y and z, compiled for a stack machine that evaluates a batch of samples at a time.

mod extent;
mod functions;
mod interval;
mod machine;
mod parse;
mod pruning;
mod sampler;
mod walls;

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

pub use self::extent::Unbounded;
use self::functions::{Operation, Transform};
use super::SignedDistance;
use isomarch_core::error::{Error, Result};
use isomarch_core::geometry::CoordinateSystem;

/// The batch size: large enough to amortise the interpreter's overhead, and small enough to stay in the cache.
const LANES: usize = isomarch_core::grid::BRICK_SAMPLES;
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
    pub opened: OnceLock<(Arc<SignedDistance>, CoordinateSystem)>,
}

impl FileShape {
    fn distance(&self) -> &SignedDistance {
        &self.opened.get().expect("a job opens a formula's files first").0
    }
}

impl Formula {
    /// A formula of our own, whose files are these shapes, in the order in which it first names them.
    pub fn of_shapes(text: &str, shapes: &[&Arc<SignedDistance>]) -> Self {
        let formula: Self = text.parse().expect("the formula is well formed");
        for (file, &shape) in formula.files.iter().zip(shapes) {
            file.opened.get_or_init(|| (shape.clone(), CoordinateSystem::default()));
        }
        formula
    }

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

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::pruning::Pruner;
    use super::*;
    use crate::distance::Field;
    use crate::fixtures::random_point;
    use isomarch_core::geometry::Bounds;

    /// The value at x = 1, y = 2, z = 3.
    fn evaluate(text: &str) -> f64 {
        text.parse::<Formula>().unwrap().values_at(&[DVec3::new(1.0, 2.0, 3.0)])[0]
    }

    fn random_formula(random: &mut fastrand::Rng, depth: usize) -> String {
        if depth == 0 || random.u8(..5) == 0 {
            return random
                .choice(["x", "y", "z", "x*x", "0", "1", "2", "3", "(-1)", "(-2)", "0.5", "40"])
                .unwrap()
                .into();
        }
        if random.u8(..4) == 0 {
            let [a, b] = [(); 2].map(|()| random_formula(random, depth - 1));
            return format!("({a} {} {b})", random.choice("+-*/^%".chars().collect::<Vec<_>>()).unwrap());
        }
        let function = random.choice(functions::FUNCTIONS).unwrap();
        let arguments = Vec::from_iter(function.signature.split(',').map(|_| random_formula(random, depth - 1)));
        format!("{}({})", function.name(), arguments.join(", "))
    }

    #[test]
    fn a_range_holds_every_value_and_pruning_changes_none() {
        let (mut random, mut bounded, mut pruned) = (fastrand::Rng::with_seed(1), 0, 0);
        for round in 0..30_000 {
            let text = random_formula(&mut random, 1 + round % 4);
            let Ok(formula) = text.parse::<Formula>() else { continue };
            let (middle, size) = (random_point(&mut random, 3.0), [0.01, 0.3, 2.0][round % 3]);
            let mut points = [(); LANES].map(|()| middle + random_point(&mut random, size));
            points[..8].iter_mut().for_each(|point| *point = (*point / size).round() * size);
            let corners = Bounds::of(points).corners();
            points[8..16].copy_from_slice(&corners);
            let mut pruner = Pruner::new(&formula, true);
            let (range, steps) = pruner.prune(0..formula.steps.len(), Bounds::of(points));
            let [all, few] = [&formula.steps[..], &pruner.steps[steps.clone()]].map(|steps| {
                let mut machine = machine::Machine::new(&formula);
                *machine.points() = [0, 1, 2].map(|axis| points.map(|point| point[axis]));
                *machine.run(steps)
            });
            for (value, other) in all.into_iter().zip(few) {
                assert!(value == other || (value.is_nan() && other.is_nan()), "{text}: {value} and {other}");
                assert!(
                    range.may_be_missing || (range.low..=range.high).contains(&value),
                    "{text}: {value} in {range:?}"
                );
            }
            bounded += usize::from(!range.may_be_missing);
            pruned += usize::from(steps.len() < formula.steps.len());
        }
        assert!(bounded > 15_000 && pruned > 3000, "{bounded} and {pruned}");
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
