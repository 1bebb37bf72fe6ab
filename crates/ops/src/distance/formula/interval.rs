//! Interval arithmetic, with the methods of `f64`, so that one expression gives a function's value and its range.
//!
//! An interval holds what `f64` computes, and not the true value. Rounding keeps the order of sums, products and roots,
//! so those need no slack.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// More than the relative error of any function.
const SLACK: f64 = 1e-13;

#[derive(Debug, Clone, Copy)]
pub struct Interval {
    /// The ends are NaN if every value is.
    pub low: f64,
    pub high: f64,
    /// Whether a value may be NaN.
    pub may_be_missing: bool,
}

/// A value or an interval.
pub trait Real: Copy + From<f64> + Add<Output = Self> + Neg<Output = Self> {
    /// Unlike `f64::min`, it propagates NaN, so that a missing value stays missing.
    fn least(self, other: Self) -> Self;
    fn squared(self) -> Self;
    fn root(self) -> Self;

    #[inline(always)]
    fn greatest(self, other: Self) -> Self {
        -(-self).least(-other)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn least(self, other: Self) -> Self {
        if self < other || self.is_nan() { self } else { other }
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }
}

impl Real for Interval {
    fn least(self, other: Self) -> Self {
        self.with(other, self.low.least(other.low), self.high.least(other.high))
    }

    fn squared(self) -> Self {
        let Self { low, high, .. } = self.abs();
        self.with(self, low * low, high * high)
    }

    fn root(self) -> Self {
        let within = self.within(0.0, f64::INFINITY);
        Self { low: within.low.sqrt(), high: within.high.sqrt(), ..within }
    }
}

impl From<f64> for Interval {
    fn from(value: f64) -> Self {
        Self::new(value, value)
    }
}

macro_rules! rising {
    ($($name:ident $($from:literal)?),*) => {$(
        pub fn $name(self) -> Self {
            Self::at_corners([self $(.within($from, f64::INFINITY))?], |[value]| value.$name())
        }
    )*};
}

impl Interval {
    pub const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, may_be_missing: true };

    /// An infinite value can become NaN in the next step, so it counts as one that may be missing.
    #[inline(always)]
    pub fn new(low: f64, high: f64) -> Self {
        Self { low, high, may_be_missing: !(high - low).is_finite() }
    }

    /// The result of an operation on two intervals.
    #[inline(always)]
    pub fn with(self, other: Self, low: f64, high: f64) -> Self {
        let result = Self::new(low, high);
        Self { may_be_missing: result.may_be_missing | self.may_be_missing | other.may_be_missing, ..result }
    }

    pub fn constant(self) -> Option<f64> {
        (self.low == self.high && !self.may_be_missing).then_some(self.low)
    }

    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    fn holds_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    pub fn widened(self, by: f64) -> Self {
        let by = if by.is_finite() { by } else { 0.0 };
        self.with(self, self.low - by, self.high + by)
    }

    /// The part in which a function is defined.
    fn within(self, low: f64, high: f64) -> Self {
        if self.high < low || self.low > high {
            return f64::NAN.into();
        }
        let may_be_missing = self.may_be_missing || self.low < low || self.high > high;
        Self { low: self.low.greatest(low), high: self.high.least(high), may_be_missing }
    }

    /// For a function that is monotonic in each argument.
    pub fn at_corners<const N: usize>(arguments: [Self; N], function: impl Fn([f64; N]) -> f64) -> Self {
        if arguments.iter().all(|each| each.constant().is_some()) {
            return function(arguments.map(|each| each.low)).into();
        }
        let mut range = Self { low: f64::NAN, high: f64::NAN, may_be_missing: false };
        for corner in 0..1 << N {
            let value = function(std::array::from_fn(|at| [arguments[at].low, arguments[at].high][corner >> at & 1]));
            if value.is_nan() && !arguments.iter().any(|each| each.low.is_nan()) {
                return Self::ANY;
            }
            (range.low, range.high) = (range.low.min(value), range.high.max(value));
        }
        range.may_be_missing = arguments.iter().any(|each| each.may_be_missing);
        let moved = |end: f64, sign: f64| end * (1.0 + sign * SLACK.copysign(end));
        range.with(range, moved(range.low, -1.0), moved(range.high, 1.0))
    }

    /// The same, for one whose terms may cancel.
    pub fn at_corners_of_sum<const N: usize>(arguments: [Self; N], function: impl Fn([f64; N]) -> f64) -> Self {
        Self::at_corners(arguments, function)
            .widened(SLACK * arguments.iter().map(|each| each.magnitude()).sum::<f64>())
    }

    /// For a function that never falls, and has no rounding error.
    pub fn stepped(self, function: impl Fn(f64) -> f64) -> Self {
        self.with(self, function(self.low), function(self.high))
    }

    pub fn abs(self) -> Self {
        self.with(self, self.low.greatest(-self.high).greatest(0.0), self.magnitude())
    }

    rising!(cbrt, exp, atan, sinh, tanh, ln 0.0, log2 0.0, log10 0.0);

    pub fn cosh(self) -> Self {
        Self::at_corners([self.abs()], |[value]| value.cosh())
    }

    pub fn asin(self) -> Self {
        Self::at_corners([self.within(-1.0, 1.0)], |[value]| value.asin())
    }

    pub fn acos(self) -> Self {
        Self::at_corners([self.within(-1.0, 1.0)], |[value]| value.acos())
    }

    /// For a wave that is 1 at `crest`.
    fn wave(self, crest: f64, function: fn(f64) -> f64) -> Self {
        let passes = |angle: f64| ((self.low - angle) / TAU).ceil() <= ((self.high - angle) / TAU).floor();
        if self.constant().is_none() && (self.magnitude() > 1e8 || self.high - self.low > TAU) {
            return self.with(self, -1.0, 1.0);
        }
        let ends = Self::at_corners([self], |[value]| function(value));
        ends.with(self, if passes(crest + PI) { -1.0 } else { ends.low }, if passes(crest) { 1.0 } else { ends.high })
    }

    pub fn sin(self) -> Self {
        self.wave(FRAC_PI_2, f64::sin)
    }

    pub fn cos(self) -> Self {
        self.wave(0.0, f64::cos)
    }

    pub fn tan(self) -> Self {
        let passes_no_pole = self.high - self.low < 3.0 && self.low.tan() <= self.high.tan();
        if passes_no_pole { Self::at_corners([self], |[value]| value.tan()) } else { Self::ANY }
    }

    pub fn atan2(self, x: Self) -> Self {
        match self.holds_zero() && x.low <= 0.0 {
            true => self.with(x, -PI, PI),
            false => Self::at_corners([self, x], |[y, x]| y.atan2(x)),
        }
    }

    pub fn power(self, exponent: Self) -> Self {
        let at_corners = |base| Self::at_corners([base, exponent], |[base, exponent]| base.powf(exponent));
        match exponent.constant() {
            Some(2.0) => self.squared(),
            Some(whole) if whole % 2.0 == 0.0 => at_corners(self.abs()),
            Some(whole) if whole.fract() == 0.0 && (whole > 0.0 || !self.holds_zero()) => at_corners(self),
            Some(other) if other.fract() != 0.0 => at_corners(self.within(0.0, f64::INFINITY)),
            None if self.low > 0.0 => at_corners(self),
            _ => Self::ANY,
        }
    }

    pub fn modulo(self, divisor: Self) -> Self {
        let times = (self / divisor).stepped(f64::floor);
        match times.constant() {
            Some(_) => self - divisor * times,
            None => times.with(times, divisor.low.min(0.0), divisor.high.max(0.0)).widened(SLACK * self.magnitude()),
        }
    }
}

impl Neg for Interval {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }
}

impl<T: Into<Self>> Add<T> for Interval {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: T) -> Self {
        let other = other.into();
        self.with(other, self.low + other.low, self.high + other.high)
    }
}

impl<T: Into<Self>> Sub<T> for Interval {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: T) -> Self {
        self.add(other.into().neg())
    }
}

impl Interval {
    /// The extremes of an operation on the ends. Where that gives NaN, as 0 × ∞ does, the values nearby include 0.
    #[inline(always)]
    fn of_ends(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let ends = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)];
        let [a, b, c, d] = ends.map(|(a, b)| Some(operation(a, b)).filter(|value| !value.is_nan()).unwrap_or(0.0));
        if self.low.is_nan() || other.low.is_nan() {
            return f64::NAN.into();
        }
        self.with(other, a.least(b).least(c.least(d)), a.greatest(b).greatest(c.greatest(d)))
    }
}

impl<T: Into<Self>> Mul<T> for Interval {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.of_ends(other.into(), f64::mul)
    }
}

impl<T: Into<Self>> Div<T> for Interval {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.into();
        if other.holds_zero() { Self::ANY } else { self.of_ends(other, f64::div) }
    }
}
