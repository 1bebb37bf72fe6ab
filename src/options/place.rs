//! Where the result is put.

use std::borrow::Cow;

use super::Declaration;
use super::declaration::Field;
use super::values::*;
use isomarch_core::geometry::{Space, Unit, direction, from_rows, is_singular};

options! {
    /// Where the result is put. These apply in the order of the fields, and a solid stays a solid under all of them.
    PlaceOptions at pipeline.place, "Placing the result, in this order" {
        /// Convert to this unit, such as mm. Lengths in the other options are then in it too.
        to_units: Option<Unit> => TO_UNITS = UNIT;
        /// Convert to this anatomical frame.
        space: Option<Space> => SPACE = choice!("SPACE": "ras" => Space::Ras, "lps" => Space::Lps);
        /// Move the middle of the grid, or of a mesh file's bounds, to the origin.
        center: bool => CENTER = SWITCH;
        /// Scale about the origin.
        scale: [f64; 3] = [1.0; 3] => SCALE = FACTORS;
        /// Mirror the result by negating x, y or z.
        mirror: [bool; 3] => MIRROR = Value::new(Form::Axis, "AXIS", |text| list(text, axis));
        /// Turn by these degrees: about z, then x, then y.
        rotate: [f64; 3] => ROTATE = VECTOR;
        /// Turn about an axis through the origin, counter-clockwise as seen from its tip.
        rotate_axis: Option<([f64; 3], f64)> => ROTATE_AXIS = TURN;
        /// Apply a matrix of 12 or 16 numbers, by rows.
        matrix: Option<[[f64; 4]; 3]> => MATRIX =
            ROWS.range("finite and not singular", |&rows| are_finite(rows.as_flattened()) && !is_singular(from_rows(rows).matrix3));
        /// Scale evenly about the origin, so that the longest side is this long. The unit is then mm, unless another
        /// is asked for.
        fit: Option<f64> => FIT = POSITIVE.called("SIZE");
        /// Move by this vector.
        translate: [f64; 3] => TRANSLATE = VECTOR;
        /// Put the lowest point at z = 0, and the middle at x = y = 0.
        on_bed: bool => ON_BED = SWITCH;
    }
}

/// These depend on the bounds of the whole result.
pub const BY_BOUNDS: &[Declaration] = &[FIT, ON_BED];

const FACTORS: Value<[f64; 3]> = Value::new(Form::Numbers, "S|X,Y,Z", |text| match list(text, finite)?[..] {
    [all] => Ok([all; 3]),
    [x, y, z] => Ok([x, y, z]),
    _ => Err("it needs one value or three".into()),
})
.range("finite and not zero", |factors| are_finite(factors) && !factors.contains(&0.0));

const TURN: Value<([f64; 3], f64)> = Value::new(Form::Turn, "X,Y,Z:DEGREES", |text| {
    let (axis, degrees) = text.split_once(':').ok_or("give X,Y,Z:DEGREES")?;
    Ok((vector(axis)?, finite(degrees)?))
})
.range("finite, with an axis that is not zero", |&(axis, degrees)| direction(axis).is_some() && degrees.is_finite());

/// An axis that is named twice is mirrored back.
impl Field<Vec<usize>> for [bool; 3] {
    const REPEATS: bool = true;

    fn store(&mut self, axes: Vec<usize>) {
        axes.into_iter().for_each(|axis| self[axis] ^= true);
    }

    fn values(&self) -> Cow<'_, [Vec<usize>]> {
        (0..3).filter(|&axis| self[axis]).map(|axis| vec![axis]).collect()
    }
}
