//! What is done to a mesh.

use super::values::*;

options! {
    /// What is done to a mesh, in the order of the fields. By default, nothing.
    ///
    /// Volumes and distances are in the output's unit, before any scaling. Each step keeps a solid a solid, and
    /// makes no triangles cross.
    RefineOptions at pipeline.refine, "Refining the mesh, in this order" {
        /// Keep only the N largest bodies, with their cavities.
        largest: Option<usize> => LARGEST = SOME.bare("1");
        /// Drop bodies of less than this volume.
        min_volume: Option<f64> => MIN_VOLUME = NOT_NEGATIVE.called("V");
        /// Fill the cavities, and drop what is in them.
        fill_cavities: bool => FILL_CAVITIES = SWITCH;
        /// Smooth the surface, and keep its volume. More passes smooth over a wider range.
        smooth: usize => SMOOTH = COUNT.called("PASSES").bare("30").range("10000 at most", |&passes| passes <= 10_000);
        /// Simplify, and keep this share or this number of the triangles.
        simplify: Option<Simplify> => SIMPLIFY = AMOUNT;
        /// Simplify, but move the surface by no more than this distance.
        max_error: Option<f64> => MAX_ERROR = NOT_NEGATIVE.called("DISTANCE");
    }
}

/// How much of a mesh simplification keeps. Labels share it in proportion to their sizes.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Simplify {
    /// This fraction of the triangles, above 0 and up to 1.
    Fraction(f64),
    /// This many triangles.
    Triangles(usize),
}

impl Simplify {
    /// How many of so many triangles are kept.
    pub(crate) fn of(self, triangles: usize) -> usize {
        match self {
            Self::Fraction(fraction) => (fraction * triangles as f64) as usize,
            Self::Triangles(count) => count.min(triangles),
        }
    }
}

const AMOUNT: Value<Simplify> = Value::new(Form::Amount, "10%|0.1|TRIANGLES", |text| match text.strip_suffix('%') {
    Some(percent) => Ok(Simplify::Fraction(finite(percent)? / 100.0)),
    None => count(text).map(Simplify::Triangles).or_else(|_| finite(text).map(Simplify::Fraction)),
})
.range("a share above 0 and up to 100%, or a whole number of triangles", |amount| match *amount {
    Simplify::Fraction(fraction) => fraction > 0.0 && fraction <= 1.0,
    Simplify::Triangles(count) => count > 0,
});
