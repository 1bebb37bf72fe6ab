//! A formula in x, y and z, as a program for a stack of short runs of samples.

mod functions;
mod parse;

use std::str::FromStr;

use super::sampling::{Field, Row};
use crate::error::{Error, Result};

/// Enough to pay for stepping through the program, and few enough to stay in the cache.
const LANES: usize = 64;
type Lanes = [f64; LANES];
/// The x, y and z at which a shape is evaluated.
type Place = [Lanes; 3];
/// Leaves its result in the first of its arguments.
type Operation = fn(&mut [Lanes], &Place);

#[derive(Clone, Copy)]
enum Step {
    Number(f64),
    Axis(usize),
    /// To so many values from the top of the stack.
    Apply(Operation, usize),
    /// Evaluates what follows at another place, which comes from so many values. They stay on the stack.
    Enter(fn(&[Lanes], &mut Place), usize),
    Leave,
}

#[derive(Clone)]
pub struct Formula(Vec<Step>);

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse::parse(text).map(Self)
    }
}

impl Field for Formula {
    fn fill(&self, row: Row, values: &mut [f32]) {
        let mut stack = Vec::<Lanes>::with_capacity(8);
        let mut places = vec![[[0.0; LANES]; 3]];
        for (first, values) in (0..).step_by(LANES).zip(values.chunks_mut(LANES)) {
            places[0] = [0, 1, 2].map(|axis| std::array::from_fn(|lane| row.at(first + lane)[axis]));
            stack.clear();
            for &step in &self.0 {
                let top = stack.len();
                let place = &places[places.len() - 1];
                match step {
                    Step::Number(number) => stack.push([number; LANES]),
                    Step::Axis(axis) => stack.push(place[axis]),
                    Step::Apply(operation, count) => {
                        operation(&mut stack[top - count..], place);
                        stack.truncate(top - count + 1);
                    }
                    Step::Enter(moved, count) => {
                        let mut place = *place;
                        moved(&stack[top - count..], &mut place);
                        places.push(place);
                    }
                    Step::Leave => drop(places.pop()),
                }
            }
            values.iter_mut().zip(&stack[0]).for_each(|(value, &exact)| *value = exact as f32);
        }
    }
}
