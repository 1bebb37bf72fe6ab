//! From the text of a formula to its steps, by recursive descent.

use std::f64::consts::{E, PI, TAU};

use super::Step;
use super::functions::{self, FUNCTIONS, Function, Kind};
use crate::error::{Error, Result, error};
use crate::hint::EXPR;

const MAX_DEPTH: usize = 256;

struct Parser {
    letters: Vec<char>,
    at: usize,
    depth: usize,
    steps: Vec<Step>,
}

pub fn parse(text: &str) -> Result<Vec<Step>> {
    // As they come when pasted from a paper.
    let plain = |letter: char| match letter {
        '−' | '–' => '-',
        '×' | '·' => '*',
        _ => letter.to_ascii_lowercase(),
    };
    let mut parser = Parser { letters: text.chars().map(plain).collect(), at: 0, depth: 0, steps: vec![] };
    parser.sum()?;
    match parser.peek() {
        None => Ok(parser.steps),
        Some(')') => Err(parser.fault("this ')' closes nothing; remove it")),
        Some(',') => Err(parser.fault("a comma parts only arguments; write decimals with a point")),
        Some('=' | '<' | '>') => {
            Err(parser.fault("a formula is one value, negative inside; write a - b for a < b or a = b"))
        }
        Some(_) => Err(parser.fault("an operator such as * is missing here")),
    }
}

impl Parser {
    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        let rest = String::from_iter(self.letters[self.at..].iter().take(16));
        let place = if rest.is_empty() { "the end".into() } else { format!("'{rest}'") };
        error!(InvalidOptions, "{EXPR}, column {}, at {place}: {cause}", self.at + 1)
    }

    fn peek(&mut self) -> Option<char> {
        self.run_of(char::is_whitespace);
        self.letters.get(self.at).copied()
    }

    fn run_of(&mut self, belongs: impl Fn(char) -> bool) -> String {
        let run = String::from_iter(self.letters[self.at..].iter().take_while(|&&letter| belongs(letter)));
        self.at += run.chars().count();
        run
    }

    fn takes(&mut self, sign: &str) -> bool {
        self.peek();
        let is_there = self.letters[self.at..].iter().copied().take(sign.len()).eq(sign.chars());
        self.at += if is_there { sign.len() } else { 0 };
        is_there
    }

    fn chain(&mut self, operators: &[(&str, super::Operation)], operand: fn(&mut Self) -> Result<()>) -> Result<()> {
        operand(self)?;
        while let Some(&(_, operation)) = operators.iter().find(|(sign, _)| self.takes(sign)) {
            operand(self)?;
            self.steps.push(Step::Apply(operation, 2));
        }
        Ok(())
    }

    fn sum(&mut self) -> Result<()> {
        self.chain(&[("+", functions::ADD), ("-", functions::SUBTRACT)], Self::product)
    }

    fn product(&mut self) -> Result<()> {
        self.chain(&[("*", functions::MULTIPLY), ("/", functions::DIVIDE), ("%", functions::MODULO)], Self::signed)
    }

    /// A sign binds less than a power, and powers group to the right.
    fn signed(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(
                self.fault(format!("the nesting is past the limit of {MAX_DEPTH}; union takes many shapes at once"))
            );
        }
        if self.takes("-") {
            self.signed()?;
            match self.steps.last_mut() {
                Some(Step::Number(number)) => *number = -*number,
                _ => self.steps.push(Step::Apply(functions::NEGATE, 1)),
            }
        } else if self.takes("+") {
            self.signed()?;
        } else {
            self.value()?;
            if self.takes("^") || self.takes("**") {
                self.signed()?;
                self.steps.push(Step::Apply(functions::POWER, 2));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn value(&mut self) -> Result<()> {
        match self.peek() {
            Some('0'..='9' | '.') => self.number(),
            Some(letter) if letter.is_alphabetic() => self.name(),
            _ if self.takes("(") => self.sum().and_then(|()| self.close()),
            _ => Err(self.fault("a number, a name or '(' is missing here")),
        }
    }

    fn close(&mut self) -> Result<()> {
        if self.takes(")") { Ok(()) } else { Err(self.fault("an operator or ')' is missing here")) }
    }

    fn number(&mut self) -> Result<()> {
        let start = self.at;
        self.run_of(|letter| letter.is_ascii_digit() || letter == '.');
        if let ['e', '0'..='9', ..] | ['e', '+' | '-', '0'..='9', ..] = self.letters[self.at..] {
            self.at += 2;
            self.run_of(|letter| letter.is_ascii_digit());
        }
        let Ok(number) = String::from_iter(&self.letters[start..self.at]).parse() else {
            self.at = start;
            return Err(self.fault("this is no number"));
        };
        self.steps.push(Step::Number(number));
        Ok(())
    }

    fn name(&mut self) -> Result<()> {
        let start = self.at;
        let name = self.run_of(|letter| letter.is_alphanumeric() || letter == '_');
        let step = match &*name {
            "x" => Step::Axis(0),
            "y" => Step::Axis(1),
            "z" => Step::Axis(2),
            "pi" | "π" => Step::Number(PI),
            "tau" => Step::Number(TAU),
            "e" => Step::Number(E),
            _ => return self.call(&name, start),
        };
        self.steps.push(step);
        Ok(())
    }

    fn call(&mut self, name: &str, start: usize) -> Result<()> {
        let named = Vec::from_iter(FUNCTIONS.iter().filter(|function| function.name() == name));
        let Some(kind) = named.first().map(|function| function.kind) else {
            let mut known = Vec::from_iter(FUNCTIONS.iter().map(Function::name));
            known.dedup();
            self.at = start;
            return Err(
                self.fault(format!("'{name}' is not known; the names are x, y, z, pi, tau, e, {}", known.join(", ")))
            );
        };
        let first = self.steps.len();
        let mut ends = Vec::new();
        if self.takes("(") && !self.takes(")") {
            while ends.is_empty() || self.takes(",") {
                self.sum()?;
                if let (Kind::Folded(operation), 1..) = (kind, ends.len()) {
                    self.steps.push(Step::Apply(operation, 2));
                }
                ends.push(self.steps.len() - first);
            }
            self.close()?;
        }
        match named.iter().find(|function| function.takes(ends.len())).map(|function| function.kind) {
            Some(Kind::Plain(operation)) => self.steps.push(Step::Apply(operation, ends.len())),
            Some(Kind::Folded(_)) => {}
            // A number in place of the shape means that the arguments are in another order.
            Some(Kind::Moving(moved, finish)) if !matches!(self.steps[first..][..ends[0]], [Step::Number(_)]) => {
                self.steps.push(Step::Enter(moved, ends.len() - 1));
                self.steps[first..].rotate_left(ends[0]);
                self.steps.extend([Step::Leave, Step::Apply(finish, ends.len())]);
            }
            _ => {
                self.at = start;
                return Err(self.fault(format!(
                    "write {}",
                    Vec::from_iter(named.iter().map(|function| function.form)).join(" or ")
                )));
            }
        }
        Ok(())
    }
}
