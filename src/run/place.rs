//! Where the result is put, as one matrix.

use std::sync::Mutex;

use glam::{DAffine3, DMat3, DVec3};

use super::Context;
use crate::options::{PlaceOptions, ROTATE, SPACE, TO_UNITS, UNITS};
use crate::plan::{Plan, Rounding};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{
    Bounds, CoordinateSystem, Unit, direction, euler_rotation, from_rows, local_origin, min_singular_value, rotation,
    rows,
};
use isomarch_core::grid::Header;
use isomarch_core::parallel::lock;
use isomarch_ops::refine::CleanUp;

/// The options, resolved for one input.
#[derive(Debug, Clone, Copy)]
pub struct Transform {
    /// To the output's unit and anatomical frame. Refining works in these coordinates.
    pub conversion: DAffine3,
    /// All that follows the conversion. If the place depends on the result's bounds, this only scales and turns it,
    /// about the origin, where `f32` is finest.
    pub placing: DAffine3,
    /// In that case, the shift that has been left out.
    pub postponed: Option<DVec3>,
    /// For a result that is far away, a point near it. Placing leaves it out, and it is added once `f32` is done with.
    pub origin: DVec3,
    /// The unit of the lengths in the options.
    pub measured_in: Option<Unit>,
    pub system: CoordinateSystem,
    pub input_system: CoordinateSystem,
}

/// What the members of a scene share, each taken from the first that has it.
#[derive(Debug, Default)]
pub struct Anchor {
    /// In `system`.
    middle: Option<DVec3>,
    /// Before any fitting.
    system: CoordinateSystem,
    pub result_system: CoordinateSystem,
}

impl Transform {
    pub fn combined(&self) -> DAffine3 {
        self.placing * self.conversion
    }

    /// With an origin that suits what lies within these corners, whose details have the size `step`. Both are unconverted.
    pub fn about_own_origin(self, corners: [DVec3; 8], step: impl FnOnce() -> f64, rounding: Rounding) -> Self {
        if self.postponed.is_some() {
            return self;
        }
        let bounds = Bounds::of(corners.map(|corner| self.combined().transform_point3(corner)));
        let step = || step() * min_singular_value(self.combined().matrix3);
        let origin = local_origin(bounds, step, rounding == Rounding::InPlace);
        Self { placing: DAffine3::from_translation(-origin) * self.placing, origin, ..self }
    }

    /// The same, with the origin added.
    pub fn in_world(self) -> Self {
        Self { placing: DAffine3::from_translation(self.origin) * self.placing, origin: DVec3::ZERO, ..self }
    }

    /// The factor by which the conversion changes lengths.
    pub fn unit_scale(&self) -> f64 {
        self.conversion.matrix3.z_axis.z
    }

    /// The same clean-up, for surfaces that have been placed.
    pub fn scaled(&self, clean_up: CleanUp) -> CleanUp {
        CleanUp { min_volume: clean_up.min_volume.map(|volume| volume * self.volume_scale()), ..clean_up }
    }

    /// The factor by which placing changes volumes.
    pub fn volume_scale(&self) -> f64 {
        self.placing.matrix3.determinant().abs()
    }
}

impl PlaceOptions {
    /// What is left to do to a result that has these bounds, and whose shift has been postponed.
    pub(crate) fn remainder(&self, Bounds { min, max }: Bounds, shift: DVec3) -> DAffine3 {
        let scale = self.fit.map_or(1.0, |size| size / (max - min).max_element());
        let translation = match self.on_bed {
            true => -scale * min.midpoint(max).with_z(min.z),
            false => scale * shift + DVec3::from(self.translate),
        };
        DAffine3::from_mat3_translation(DMat3::IDENTITY * scale, translation)
    }

    /// Whether anything is done beyond converting and centring.
    pub(crate) fn scales_turns_or_shifts(&self) -> bool {
        *self != Self { to_units: self.to_units, space: self.space, center: self.center, ..Self::default() }
    }

    /// The coordinate system of the result, for an input in this one.
    pub(crate) fn converted(&self, system: CoordinateSystem) -> Result<CoordinateSystem> {
        if self.to_units.is_some() && system.units.is_none() && self.fit.is_none() {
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
            ..system
        })
    }

    /// What scales, mirrors and turns, and then the matrix.
    fn turning_and_shaping(&self) -> [DAffine3; 2] {
        let scale =
            DVec3::from(self.scale) * DVec3::from(self.mirror.map(|is_mirrored| if is_mirrored { -1.0 } else { 1.0 }));
        let turn =
            self.rotate_axis.and_then(|(axis, degrees)| Some(rotation(direction(axis)?, degrees))).unwrap_or_default();
        let turning = DAffine3::from_mat3(turn * euler_rotation(self.rotate.into()) * DMat3::from_diagonal(scale));
        [turning, self.matrix.map(from_rows).unwrap_or_default()]
    }

    /// All that follows centring, unless it depends on the result's bounds.
    pub(crate) fn after_centring(&self) -> DAffine3 {
        let [turning, shaping] = self.turning_and_shaping();
        DAffine3::from_translation(self.translate.into()) * shaping * turning
    }
}

impl Transform {
    pub fn for_grid(plan: &Plan, Header { placement, dims, .. }: &Header, context: &Context) -> Result<Self> {
        let transform = Self::new(plan, placement.bounds(*dims, 0.0).middle(), placement.system, context)?;
        Ok(transform.about_own_origin(placement.corners(*dims, 0.5), || placement.finest_step(), plan.rounding))
    }

    /// For an input with this middle, in this coordinate system.
    pub fn new(plan: &Plan, middle: DVec3, system: CoordinateSystem, context: &Context) -> Result<Self> {
        let place = &plan.place;
        let alone = Mutex::default();
        let anchor = &mut *lock(context.scene.as_ref().map_or(&alone, |scene| &scene.anchor));
        let (own, first) = (place.converted(system)?, anchor.system);
        if anchor.middle.is_some() && own.units.is_some() != first.units.is_some() {
            context.note("some inputs have no unit, so their numbers are taken to be in that of the others");
        }
        let wanted = CoordinateSystem {
            units: first.units.or(own.units),
            space: first.space.or(own.space),
            ..Default::default()
        };
        let conversion = system.conversion_to(wanted);
        let middle = *anchor.middle.get_or_insert(conversion.transform_point3(middle));
        let centring = if place.center { -middle } else { DVec3::ZERO };
        let mut placing = place.after_centring() * DAffine3::from_translation(centring);
        let mut postponed = None;
        if plan.is_placed_last {
            let [turning, shaping] = place.turning_and_shaping();
            postponed = Some((shaping * turning).transform_point3(middle + centring));
            placing = DAffine3::from_mat3(placing.matrix3) * DAffine3::from_translation(-middle);
        }
        let units = if place.fit.is_some() { place.to_units.or(Some(Unit::Millimetre)) } else { wanted.units };
        let epsg = system.epsg.filter(|_| postponed.is_none() && keeps_ground(placing * conversion));
        (anchor.system, anchor.result_system) = (wanted, CoordinateSystem { units, epsg, ..wanted });
        Ok(Self {
            conversion,
            placing,
            postponed,
            origin: DVec3::ZERO,
            measured_in: wanted.units,
            system: anchor.result_system,
            input_system: system,
        })
    }
}

/// Whether x and y stay as they are, so that a map's EPSG code still holds.
pub fn keeps_ground(affine: DAffine3) -> bool {
    rows(affine)[..2] == rows(DAffine3::IDENTITY)[..2]
}
