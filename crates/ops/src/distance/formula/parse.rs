//! A recursive-descent parser that compiles a formula to stack-machine steps.

use std::f64::consts::{E, PI, TAU};

use super::functions::{self, FUNCTIONS, Function, Kind, Operation};
use super::{FileShape, Formula, Step};
use isomarch_core::error::{Error, Result, error};
use isomarch_core::hint::EXPR;

const MAX_DEPTH: usize = 256;

struct Parser {
    /// In lower case, and with plain operators.
    characters: Vec<char>,
    as_typed: Vec<char>,
    position: usize,
    depth: usize,
    steps: Vec<Step>,
    files: Vec<FileShape>,
}

pub fn parse(text: &str) -> Result<Formula> {
    // Accept the typographic operators in text that is pasted from a paper.
    let normalise = |character: char| match character {
        '−' | '–' => '-',
        '×' | '·' => '*',
        _ => character.to_ascii_lowercase(),
    };
    let (characters, as_typed) = text.chars().map(|character| (normalise(character), character)).unzip();
    let mut parser = Parser { characters, as_typed, position: 0, depth: 0, steps: vec![], files: vec![] };
    parser.sum()?;
    match parser.peek() {
        None => Ok(Formula { steps: parser.steps, files: parser.files }),
        Some(')') => Err(parser.error_here("this ')' closes nothing; remove it")),
        Some(',') => Err(parser.error_here("a comma parts only arguments; write decimals with a point")),
        Some('=' | '<' | '>') => {
            Err(parser.error_here("a formula is one value, negative inside; write a - b for a < b or a = b"))
        }
        Some(_) => Err(parser.error_here("an operator such as * is missing here")),
    }
}

impl Parser {
    fn error_here(&self, cause: impl std::fmt::Display) -> Error {
        let rest = String::from_iter(self.as_typed[self.position..].iter().take(16));
        let location = if rest.is_empty() { "the end".into() } else { format!("'{rest}'") };
        error!(InvalidOptions, "{EXPR}, column {}, at {location}: {cause}", self.position + 1)
    }

    /// Skips whitespace and returns the next character.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.characters.get(self.position).copied()
    }

    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> String {
        let text =
            String::from_iter(self.characters[self.position..].iter().take_while(|&&character| predicate(character)));
        self.position += text.chars().count();
        text
    }

    /// Skips the token if it comes next, and returns whether it did.
    fn consume(&mut self, token: &str) -> bool {
        self.peek();
        let is_next = self.characters[self.position..].iter().copied().take(token.len()).eq(token.chars());
        self.position += if is_next { token.len() } else { 0 };
        is_next
    }

    fn left_associative(
        &mut self,
        operators: &[(&str, Operation)],
        operand: fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        operand(self)?;
        while let Some(&(token, operation)) = operators.iter().find(|(token, _)| self.consume(token)) {
            operand(self)?;
            match (token, &self.steps[..]) {
                ("*", [.., Step::Axis(first), Step::Axis(second)]) if first == second => {
                    self.steps.pop();
                    self.steps.push(Step::Apply(functions::SQUARE, 1));
                }
                _ => self.steps.push(Step::Apply(operation, 2)),
            }
        }
        Ok(())
    }

    fn sum(&mut self) -> Result<()> {
        self.left_associative(&[("+", functions::ADD), ("-", functions::SUBTRACT)], Self::product)
    }

    fn product(&mut self) -> Result<()> {
        self.left_associative(
            &[("*", functions::MULTIPLY), ("/", functions::DIVIDE), ("%", functions::MODULO)],
            Self::unary,
        )
    }

    /// Parses signs and powers. A sign binds less tightly than a power, and powers are right-associative.
    fn unary(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self
                .error_here(format!("the nesting is past the limit of {MAX_DEPTH}; union takes many shapes at once")));
        }
        if self.consume("-") {
            self.unary()?;
            match self.steps.last_mut() {
                Some(Step::Number(number)) => *number = -*number,
                _ => self.steps.push(Step::Apply(functions::NEGATE, 1)),
            }
        } else if self.consume("+") {
            self.unary()?;
        } else {
            self.primary()?;
            if self.consume("^") || self.consume("**") {
                self.unary()?;
                self.steps.push(Step::Apply(functions::POWER, 2));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn primary(&mut self) -> Result<()> {
        match self.peek() {
            Some('0'..='9' | '.') => self.number(),
            Some(character) if character.is_alphabetic() => self.name(),
            _ if self.consume("(") => self.sum().and_then(|()| self.close_bracket()),
            _ => Err(self.error_here("a number, a name or '(' is missing here")),
        }
    }

    fn close_bracket(&mut self) -> Result<()> {
        if self.consume(")") { Ok(()) } else { Err(self.error_here("an operator or ')' is missing here")) }
    }

    fn number(&mut self) -> Result<()> {
        let start = self.position;
        self.take_while(|character| character.is_ascii_digit() || character == '.');
        if let ['e', '0'..='9', ..] | ['e', '+' | '-', '0'..='9', ..] = self.characters[self.position..] {
            self.position += 2;
            self.take_while(|character| character.is_ascii_digit());
        }
        let Ok(number) = String::from_iter(&self.characters[start..self.position]).parse() else {
            self.position = start;
            return Err(self.error_here("this is no number"));
        };
        self.steps.push(Step::Number(number));
        Ok(())
    }

    fn name(&mut self) -> Result<()> {
        let start = self.position;
        let name = self.take_while(|character| character.is_alphanumeric() || character == '_');
        let step = match &*name {
            "x" => Step::Axis(0),
            "y" => Step::Axis(1),
            "z" => Step::Axis(2),
            "pi" | "π" => Step::Number(PI),
            "tau" => Step::Number(TAU),
            "e" => Step::Number(E),
            "file" => self.file()?,
            _ => return self.call(&name, start),
        };
        self.steps.push(step);
        Ok(())
    }

    /// The arguments of `file`. A path has no escapes, so that one from Windows can be pasted.
    fn file(&mut self) -> Result<Step> {
        const USAGE: &str = r#"write file("PATH") or file("PATH", level), with quotes that the shell leaves alone"#;
        let quote = match (self.consume("("), self.peek()) {
            (true, Some(quote @ ('"' | '\''))) => quote,
            (true, Some('“')) => '”',
            _ => return Err(self.error_here(USAGE)),
        };
        let start = self.position + 1;
        let Some(length) = self.as_typed[start..].iter().position(|&character| character == quote) else {
            return Err(self.error_here("this quote is not closed"));
        };
        let path = String::from_iter(&self.as_typed[start..start + length]).into();
        self.position = start + length + 1;
        let mut level = None;
        if self.consume(",") {
            let first = self.steps.len();
            self.unary()?;
            let [Step::Number(number)] = self.steps.split_off(first)[..] else {
                return Err(self.error_here("the level of a file is a plain number"));
            };
            level = Some(number);
        }
        self.close_bracket()?;
        let known = self.files.iter().position(|file| (&file.path, file.level) == (&path, level));
        Ok(Step::File(known.unwrap_or_else(|| {
            self.files.push(FileShape { path, level, opened: Default::default() });
            self.files.len() - 1
        })))
    }

    fn call(&mut self, name: &str, start: usize) -> Result<()> {
        let overloads = Vec::from_iter(FUNCTIONS.iter().filter(|function| function.name() == name));
        let Some(kind) = overloads.first().map(|function| function.kind) else {
            let mut known = Vec::from_iter(FUNCTIONS.iter().map(Function::name));
            known.dedup();
            self.position = start;
            return Err(self.error_here(format!(
                "'{name}' is not known; the names are x, y, z, pi, tau, e, file, {}",
                known.join(", ")
            )));
        };
        let first = self.steps.len();
        let mut argument_ends = Vec::new();
        if self.consume("(") && !self.consume(")") {
            while argument_ends.is_empty() || self.consume(",") {
                self.sum()?;
                if let (Kind::Variadic { fold, negates }, 1..) = (kind, argument_ends.len()) {
                    self.steps.extend(negates.then_some(Step::Apply(functions::NEGATE, 1)));
                    self.steps.push(Step::Apply(fold, 2));
                }
                argument_ends.push(self.steps.len() - first);
            }
            self.close_bracket()?;
        }
        match overloads.iter().find(|function| function.accepts(argument_ends.len())).map(|function| function.kind) {
            Some(Kind::Plain(operation)) => self.steps.push(Step::Apply(operation, argument_ends.len())),
            Some(Kind::Variadic { .. }) => {}
            // A bare number where the shape belongs means that the arguments are in the wrong order.
            Some(Kind::Transform(transform, finish))
                if !matches!(self.steps[first..][..argument_ends[0]], [Step::Number(_)]) =>
            {
                self.steps.push(Step::PushFrame(transform, argument_ends.len() - 1));
                // Move the shape's steps to the end, so that they run in the transformed frame.
                self.steps[first..].rotate_left(argument_ends[0]);
                self.steps.extend([Step::PopFrame, Step::Apply(finish, argument_ends.len())]);
            }
            _ => {
                self.position = start;
                return Err(self.error_here(format!(
                    "write {}",
                    Vec::from_iter(overloads.iter().map(|function| function.signature)).join(" or ")
                )));
            }
        }
        Ok(())
    }
}
