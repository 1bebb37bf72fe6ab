//! Where the result is put.

use clap::Args;

use super::conversion::ConversionFlags;
use super::values::{self, Parsed};
use crate::PlaceOptions;

/// Whatever their order on the command line, these apply in the order below.
#[derive(Args)]
#[command(next_help_heading = "Placing the result, in this order")]
pub struct PlaceFlags {
    #[command(flatten)]
    conversion: ConversionFlags,

    /// Move the middle of the grid, or of a mesh file's bounds, to the origin
    #[arg(long)]
    center: bool,

    /// Scale about the origin
    #[arg(long, value_name = "S|X,Y,Z", value_parser = scale, allow_hyphen_values = true)]
    scale: Option<[f64; 3]>,

    /// Negate x, y or z. May be repeated
    #[arg(long, value_name = "AXIS", value_parser = values::axis, value_delimiter = ',')]
    mirror: Vec<usize>,

    /// Turn by these degrees: about z, then x, then y
    #[arg(long, value_name = "X,Y,Z", value_parser = values::vector, allow_hyphen_values = true)]
    rotate: Option<[f64; 3]>,

    /// Turn about an axis through the origin
    #[arg(long, value_name = "X,Y,Z:DEGREES", value_parser = axis_and_angle, allow_hyphen_values = true)]
    rotate_axis: Option<([f64; 3], f64)>,

    /// Apply a matrix of 12 or 16 numbers, by rows
    #[arg(long, value_name = "NUMBERS", value_parser = matrix, allow_hyphen_values = true)]
    matrix: Option<[[f64; 4]; 3]>,

    /// Scale evenly, so that the longest side is this long. The unit is then mm, or that of --to-units
    #[arg(long, value_name = "SIZE", value_parser = values::positive, allow_hyphen_values = true)]
    fit: Option<f64>,

    /// Move by this much
    #[arg(long, value_name = "X,Y,Z", value_parser = values::vector, allow_hyphen_values = true)]
    translate: Option<[f64; 3]>,

    /// Put the lowest point at z = 0, and the middle at x = y = 0
    #[arg(long)]
    on_bed: bool,
}

fn scale(text: &str) -> Parsed<[f64; 3]> {
    match values::list(text, values::factor)?[..] {
        [all] => Ok([all; 3]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err("it needs one value or three".into()),
    }
}

fn axis_and_angle(text: &str) -> Parsed<([f64; 3], f64)> {
    let (axis, degrees) = text.split_once(':').ok_or("give X,Y,Z:DEGREES")?;
    Ok((values::direction(axis)?, values::finite(degrees)?))
}

fn matrix(text: &str) -> Parsed<[[f64; 4]; 3]> {
    let words = text.split(|each: char| each.is_whitespace() || ",;[]".contains(each)).filter(|word| !word.is_empty());
    match words.map(values::finite).collect::<Parsed<Vec<_>>>()?.as_chunks() {
        (&[x, y, z] | &[x, y, z, [0.0, 0.0, 0.0, 1.0]], []) => Ok([x, y, z]),
        _ => Err("give 12 numbers by rows, or 16 that end in 0,0,0,1".into()),
    }
}

impl PlaceFlags {
    pub fn options(&self) -> PlaceOptions {
        PlaceOptions {
            scale: self.scale.unwrap_or([1.0; 3]),
            mirror: [0, 1, 2].map(|axis| self.mirror.iter().filter(|&&named| named == axis).count() % 2 == 1),
            rotate: self.rotate.unwrap_or_default(),
            rotate_axis: self.rotate_axis,
            matrix: self.matrix,
            fit: self.fit,
            on_bed: self.on_bed,
            translate: self.translate.unwrap_or_default(),
            ..self.conversion.options(self.center)
        }
    }
}
