//! Where the result is put, as one matrix.

use clap::Args;
use glam::{DAffine3, DMat3, DVec3};

use super::conversion::ConversionFlags;
use super::values::{self, Parsed, PerAxis};
use crate::error::{Error, Result};
use crate::geometry::{CoordinateSystem, euler_rotation, is_singular, rotation};

/// Whatever their order on the command line, these apply in the order below.
#[derive(Args)]
#[command(next_help_heading = "Placing the result, in this order")]
pub struct TransformFlags {
    #[command(flatten)]
    conversion: ConversionFlags,

    /// Move the middle of the grid, or of a mesh file's bounds, to the origin
    #[arg(long)]
    pub center: bool,

    /// Scale about the origin
    #[arg(long, value_name = "S|X,Y,Z", value_parser = values::factors, allow_hyphen_values = true)]
    scale: Option<PerAxis<f64>>,

    /// Negate x, y or z. May be repeated
    #[arg(long, value_name = "AXIS", value_parser = values::axis, value_delimiter = ',')]
    mirror: Vec<usize>,

    /// Turn by these degrees: about z, then x, then y
    #[arg(long, value_name = "X,Y,Z", value_parser = values::vector, allow_hyphen_values = true)]
    rotate: Option<DVec3>,

    /// Turn about an axis through the origin
    #[arg(long, value_name = "X,Y,Z:DEGREES", value_parser = axis_and_angle, allow_hyphen_values = true)]
    rotate_axis: Option<DMat3>,

    /// Apply a matrix of 12 or 16 numbers, by rows
    #[arg(long, value_name = "NUMBERS", value_parser = matrix, allow_hyphen_values = true)]
    matrix: Option<DAffine3>,

    /// Move by this much
    #[arg(long, value_name = "X,Y,Z", value_parser = values::vector, allow_hyphen_values = true)]
    translate: Option<DVec3>,
}

fn axis_and_angle(text: &str) -> Parsed<DMat3> {
    let (axis, degrees) = text.split_once(':').ok_or("give X,Y,Z:DEGREES")?;
    Ok(rotation(values::direction(axis)?, values::finite(degrees)?))
}

fn matrix(text: &str) -> Parsed<DAffine3> {
    let words =
        text.split(|letter: char| letter.is_whitespace() || ",;[]".contains(letter)).filter(|word| !word.is_empty());
    let numbers = words.map(values::finite).collect::<Parsed<Vec<_>>>()?;
    if !matches!(numbers.get(12..), Some([] | [0.0, 0.0, 0.0, 1.0])) {
        return Err("give 12 numbers by rows, or 16 that end in 0,0,0,1".into());
    }
    let [x, y, z, shift] =
        [0, 1, 2, 3].map(|column| DVec3::new(numbers[column], numbers[4 + column], numbers[8 + column]));
    Some(DAffine3::from_cols(x, y, z, shift))
        .filter(|affine| !is_singular(affine.matrix3))
        .ok_or("the matrix is singular".into())
}

#[derive(Debug, Clone, Copy)]
pub struct Transform {
    /// To the output's unit and frame.
    pub conversion: DAffine3,
    /// What follows the conversion.
    pub placing: DAffine3,
    pub system: CoordinateSystem,
}

impl Transform {
    pub fn whole(&self) -> DAffine3 {
        self.placing * self.conversion
    }
}

impl TransformFlags {
    /// Whether anything is scaled, turned or shifted, but for conversion and centring.
    pub fn places(&self) -> bool {
        let turns = self.rotate.is_some() || self.rotate_axis.is_some() || !self.mirror.is_empty();
        turns || self.scale.is_some() || self.matrix.is_some() || self.translate.is_some()
    }

    /// For an input with this middle and these tags.
    pub fn resolve(&self, middle: DVec3, system: CoordinateSystem) -> Result<Transform> {
        let wanted = CoordinateSystem { epsg: None, ..self.conversion.applied_to(system)? };
        let conversion = system.conversion_to(wanted);
        let scale = self.scale.as_ref().map_or(Some([1.0; 3]), |scale| scale.or_flat(None));
        let mut scale = DVec3::from(scale.ok_or_else(|| Error::usage("--scale needs one value or three"))?);
        self.mirror.iter().for_each(|&axis| scale[axis] *= -1.0);
        let euler = euler_rotation(self.rotate.unwrap_or_default());
        let placing = DAffine3::from_translation(self.translate.unwrap_or_default())
            * self.matrix.unwrap_or_default()
            * DAffine3::from_mat3(self.rotate_axis.unwrap_or_default() * euler * DMat3::from_diagonal(scale))
            * DAffine3::from_translation(if self.center { -conversion.transform_point3(middle) } else { DVec3::ZERO });
        Ok(Transform { conversion, placing, system: wanted })
    }
}
