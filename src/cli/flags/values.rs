//! Parsers for the values of flags.

use std::ops::Range;

use crate::Threshold;
use isomarch_core::geometry::Unit;

pub type Parsed<T> = Result<T, String>;

pub fn finite(text: &str) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("'{text}' is not a finite number"))
}

pub fn positive(text: &str) -> Parsed<f64> {
    Some(finite(text)?).filter(|&number| number > 0.0).ok_or("it must be above zero".into())
}

pub fn not_negative(text: &str) -> Parsed<f64> {
    Some(finite(text)?).filter(|&number| number >= 0.0).ok_or("it cannot be negative".into())
}

pub fn unit(text: &str) -> Parsed<Unit> {
    Unit::named(text).ok_or_else(|| format!("the units are {}", Vec::from_iter(Unit::all().map(Unit::name)).join(", ")))
}

pub fn axis(text: &str) -> Parsed<usize> {
    ["x", "y", "z"].iter().position(|name| name.eq_ignore_ascii_case(text.trim())).ok_or("the axis is x, y or z".into())
}

pub fn threshold(text: &str) -> Parsed<Threshold> {
    text.parse().map_err(|error: crate::Error| error.to_string())
}

/// `LO:HI`.
pub fn ends(text: &str) -> Parsed<[f64; 2]> {
    let (low, high) = text.split_once(':').ok_or("give LO:HI")?;
    Ok([finite(low)?, finite(high)?])
}

#[derive(Clone)]
pub enum Frames {
    One(usize),
    Range(Range<usize>),
}

/// `N`, `all`, or `A:B` of which either end may be left out.
pub fn frames(text: &str) -> Parsed<Frames> {
    let count = |word: &str| word.trim().parse().map_err(|_| "give a frame's number, all, or A:B".to_owned());
    let end = |word: &str, default| if word.trim().is_empty() { Ok(default) } else { count(word) };
    match text.split_once(':') {
        _ if text.trim().eq_ignore_ascii_case("all") => Ok(Frames::Range(0..usize::MAX)),
        Some((first, last)) => Ok(Frames::Range(end(first, 0)?..end(last, usize::MAX)?)),
        None => count(text).map(Frames::One),
    }
}

pub fn vector(text: &str) -> Parsed<[f64; 3]> {
    <[f64; 3]>::try_from(list(text, finite)?).map_err(|_| "give X,Y,Z".into())
}

pub fn direction(text: &str) -> Parsed<[f64; 3]> {
    Some(vector(text)?).filter(|&vector| vector != [0.0; 3]).ok_or("a zero vector has no direction".into())
}

pub fn list<T>(text: &str, item: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    text.split(',').map(item).collect()
}

/// `X,Y,Z`, or `X,Y` with z at 0.
pub fn point(text: &str) -> Parsed<[f64; 3]> {
    match list(text, finite)?[..] {
        [x, y] => Ok([x, y, 0.0]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err("give X,Y,Z".into()),
    }
}

/// One value for every axis, or one for each; `X,Y` is for a flat grid.
#[derive(Debug, Clone)]
pub struct PerAxis<T>(Vec<T>);

impl<T: Clone> PerAxis<T> {
    fn parse(text: &str, item: impl Fn(&str) -> Parsed<T>) -> Parsed<Self> {
        Some(list(text, item)?)
            .filter(|items| items.len() <= 3)
            .map(Self)
            .ok_or("give one value, or one for each axis".into())
    }

    pub fn is_auto(flag: &Option<Self>) -> bool {
        flag.as_ref().is_some_and(|values| values.0.is_empty())
    }

    /// Empty for a flag that is not given.
    pub fn list(flag: &Option<Self>) -> Vec<T> {
        flag.clone().map(|values| values.0).unwrap_or_default()
    }
}

pub fn factor(text: &str) -> Parsed<f64> {
    Some(finite(text)?).filter(|&factor| factor != 0.0).ok_or("it cannot be zero".into())
}

pub fn factors(text: &str) -> Parsed<PerAxis<f64>> {
    PerAxis::parse(text, factor)
}

pub fn lengths(text: &str) -> Parsed<PerAxis<f64>> {
    PerAxis::parse(text, positive)
}

/// `auto` gives none.
pub fn spans(text: &str) -> Parsed<PerAxis<[f64; 2]>> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(PerAxis(vec![]));
    }
    PerAxis::parse(text, |item| {
        let (first, last) = item.split_once(':').ok_or("give LO:HI, X0:X1,Y0:Y1,Z0:Z1 or auto")?;
        Some([finite(first)?, finite(last)?])
            .filter(|[first, last]| first != last)
            .ok_or("the two ends must differ".into())
    })
}

/// Either end of a range may be left out.
pub fn ranges(text: &str) -> Parsed<PerAxis<Range<usize>>> {
    PerAxis::parse(text, |item| {
        let (start, end) = item.split_once(':').ok_or("give X0:X1,Y0:Y1,Z0:Z1")?;
        let index = |text: &str, open| {
            if text.trim().is_empty() {
                Ok(open)
            } else {
                text.trim().parse().map_err(|_| format!("'{text}' is not an index"))
            }
        };
        Some(index(start, 0)?..index(end, usize::MAX)?)
            .filter(|range| !range.is_empty())
            .ok_or("a range must end after its start".into())
    })
}
