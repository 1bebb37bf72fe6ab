//! Where the result is put, as one matrix.

use glam::{DAffine3, DMat3, DVec3};

use super::{are_finite, require};
use crate::error::{Result, bail};
use crate::geometry::{CoordinateSystem, Space, Unit, direction, euler_rotation, from_rows, is_singular, rotation};
use crate::grid::Header;
use crate::hint::{MATRIX, ROTATE, ROTATE_AXIS, SCALE, SPACE, TO_UNITS, TRANSLATE, UNITS};

/// Where the result is put. These apply in the order of the fields, and a solid stays a solid under all of them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlaceOptions {
    /// Converts to this unit. Lengths in the other options are then in it too.
    pub to_units: Option<Unit>,
    /// Converts to this anatomical frame.
    pub space: Option<Space>,
    /// Moves the middle of the grid, or of a mesh file's bounds, to the origin.
    pub center: bool,
    /// Scales x, y and z about the origin.
    pub scale: [f64; 3],
    /// Negates x, y or z.
    pub mirror: [bool; 3],
    /// The degrees to turn about x, y and z. The turn about z comes first, then that about x, then that about y.
    pub rotate: [f64; 3],
    /// An axis through the origin, and the degrees to turn about it, counter-clockwise as seen from its tip.
    pub rotate_axis: Option<([f64; 3], f64)>,
    /// The top three rows of a matrix.
    pub matrix: Option<[[f64; 4]; 3]>,
    /// Moves by this much.
    pub translate: [f64; 3],
}

impl Default for PlaceOptions {
    fn default() -> Self {
        Self {
            to_units: None,
            space: None,
            center: false,
            scale: [1.0; 3],
            mirror: [false; 3],
            rotate: [0.0; 3],
            rotate_axis: None,
            matrix: None,
            translate: [0.0; 3],
        }
    }
}

/// The options, resolved for one input.
#[derive(Debug, Clone, Copy)]
pub struct Transform {
    /// To the output's unit and anatomical frame. Refining works in these coordinates.
    pub conversion: DAffine3,
    /// All that follows the conversion.
    pub placing: DAffine3,
    pub system: CoordinateSystem,
}

impl Transform {
    pub fn combined(&self) -> DAffine3 {
        self.placing * self.conversion
    }

    /// The factor by which placing changes volumes.
    pub fn volume_scale(&self) -> f64 {
        self.placing.matrix3.determinant().abs()
    }
}

impl PlaceOptions {
    pub(super) fn check(&self) -> Result<()> {
        let is_turn = |(axis, degrees): ([f64; 3], f64)| direction(axis).is_some() && degrees.is_finite();
        let is_regular = |rows: [[f64; 4]; 3]| are_finite(rows.as_flattened()) && !is_singular(from_rows(rows).matrix3);
        require(are_finite(&self.scale) && !self.scale.contains(&0.0), SCALE, "finite and not zero")?;
        require(are_finite(&self.rotate), ROTATE, "finite")?;
        require(self.rotate_axis.is_none_or(is_turn), ROTATE_AXIS, "finite, with an axis that is not zero")?;
        require(self.matrix.is_none_or(is_regular), MATRIX, "finite and not singular")?;
        require(are_finite(&self.translate), TRANSLATE, "finite")
    }

    /// Whether anything is done beyond converting and centring.
    pub(super) fn scales_turns_or_shifts(&self) -> bool {
        *self != Self { to_units: self.to_units, space: self.space, center: self.center, ..Self::default() }
    }

    /// The coordinate system of the result, for an input in this one.
    pub(super) fn converted(&self, system: CoordinateSystem) -> Result<CoordinateSystem> {
        if self.to_units.is_some() && system.units.is_none() {
            bail!(
                OptionMismatch,
                "{TO_UNITS} needs the input's unit, which the file does not give; state it with {UNITS}"
            );
        }
        if self.space.is_some() && system.space.is_none() {
            bail!(
                OptionMismatch,
                "{SPACE} needs the input's anatomical space, which the file does not give; {ROTATE} 0,0,180 swaps RAS and LPS"
            );
        }
        let units = self.to_units.or(system.units);
        // A map's EPSG code implies its unit.
        Ok(CoordinateSystem {
            units,
            space: self.space.or(system.space),
            epsg: system.epsg.filter(|_| units == system.units),
        })
    }

    pub(super) fn for_grid(&self, header: &Header) -> Result<Transform> {
        self.resolve(header.placement.bounds(header.dims, 0.0).middle(), header.placement.system)
    }

    /// For an input with this middle, in this coordinate system.
    pub(super) fn resolve(&self, middle: DVec3, system: CoordinateSystem) -> Result<Transform> {
        let wanted = CoordinateSystem { epsg: None, ..self.converted(system)? };
        let conversion = system.conversion_to(wanted);
        let centring = if self.center { -conversion.transform_point3(middle) } else { DVec3::ZERO };
        let scale =
            DVec3::from(self.scale) * DVec3::from(self.mirror.map(|is_mirrored| if is_mirrored { -1.0 } else { 1.0 }));
        let turn =
            self.rotate_axis.and_then(|(axis, degrees)| Some(rotation(direction(axis)?, degrees))).unwrap_or_default();
        let placing = DAffine3::from_translation(self.translate.into())
            * self.matrix.map(from_rows).unwrap_or_default()
            * DAffine3::from_mat3(turn * euler_rotation(self.rotate.into()) * DMat3::from_diagonal(scale))
            * DAffine3::from_translation(centring);
        Ok(Transform { conversion, placing, system: wanted })
    }
}
