//! Which samples are inside.

use super::Sample;
use crate::error::{Result, bail};

/// The side of the level on which the object lies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Inside {
    /// Samples at or above the level, as in a scan or a mask.
    #[default]
    Above,
    /// Samples below the level, as in a signed distance field.
    Below,
}

impl Inside {
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Above => "above",
            Self::Below => "below",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    pub value: f64,
    pub inside: Inside,
}

/// Turns a stored sample into the value that it stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rescale {
    /// Finite, and never zero.
    pub slope: f64,
    pub intercept: f64,
}

impl Default for Rescale {
    fn default() -> Self {
        Self { slope: 1.0, intercept: 0.0 }
    }
}

impl Rescale {
    #[inline(always)]
    pub fn apply(self, stored: f64) -> f64 {
        stored * self.slope + self.intercept
    }

    pub fn undo(self, value: f64) -> f64 {
        (value - self.intercept) / self.slope
    }
}

impl Level {
    /// Labels are cut halfway between their samples, as their masks would be.
    pub const OF_LABELS: Self = Self { value: 0.5, inside: Inside::Above };

    pub fn checked(self) -> Result<Self> {
        if !self.value.is_finite() {
            bail!(OptionMismatch, "the level must be a finite number");
        }
        Ok(self)
    }

    #[inline]
    pub fn is_inside(self, value: f64) -> bool {
        if self.inside == Inside::Above { value >= self.value } else { value < self.value }
    }

    /// The least and the greatest stored value that is inside. If none is, the first exceeds the second.
    ///
    /// A binary search over ranks agrees with `holds` on every value, which rounding `rescale.undo(level)`
    /// would not.
    pub fn stored_range<T: Sample>(self, rescale: Rescale) -> [T; 2] {
        let is_above = |rank| match T::IS_FLOAT || rescale != Rescale::default() {
            true => rescale.apply(T::from_rank(rank).to_f64()) >= self.value,
            // 64-bit integers do not all fit an `f64`.
            false => rank >= self.value.ceil() as i128,
        };
        let (least, greatest) = T::RANKS;
        let rises = rescale.slope > 0.0;
        let mut change = least;
        let mut end = greatest + 1;
        while change < end {
            let middle = (change + end) >> 1;
            if is_above(middle) == rises { end = middle } else { change = middle + 1 }
        }
        let range = if rises == (self.inside == Inside::Above) { [change, greatest] } else { [least, change - 1] };
        if range[0] > range[1] { [greatest, least] } else { range }.map(T::from_rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_on_every_value<T: Sample>() {
        for (slope, intercept) in [(1.0, 0.0), (0.1, -3.0), (-2.5, 7.0)] {
            for value in [-1e9, -3.0, -0.3, 0.0, 0.3, 2.0, 100.5, 1e9] {
                for inside in [Inside::Above, Inside::Below] {
                    let [low, high] = Level { value, inside }.stored_range::<T>(Rescale { slope, intercept });
                    for sample in (T::RANKS.0..=T::RANKS.1).map(T::from_rank) {
                        let expected = (sample.to_f64() * slope + intercept >= value) == (inside == Inside::Above);
                        assert_eq!(low <= sample && sample <= high, expected, "{} at {value}", sample.to_f64());
                    }
                }
            }
        }
    }

    #[test]
    fn the_stored_range_is_the_rule() {
        agrees_on_every_value::<u8>();
        agrees_on_every_value::<i16>();
        agrees_on_every_value::<half::f16>();
    }

    #[test]
    fn wide_integers_are_compared_exactly() {
        let level = Level { value: (1u64 << 60) as f64, inside: Inside::Below };
        assert_eq!(level.stored_range::<u64>(Rescale::default()), [0, (1 << 60) - 1]);
    }
}
