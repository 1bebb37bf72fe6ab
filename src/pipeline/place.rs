//! Where the result is put, as one matrix.

use std::sync::Mutex;

use glam::{DAffine3, DMat3, DVec3};

use super::{Context, are_finite, first_given, require};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{
    Bounds, CoordinateSystem, Space, Unit, direction, euler_rotation, from_rows, is_singular, local_origin,
    min_singular_value, rotation, rows,
};
use isomarch_core::grid::Header;
use isomarch_core::hint::{FIT, MATRIX, ON_BED, ROTATE, ROTATE_AXIS, SCALE, SPACE, TO_UNITS, TRANSLATE, UNITS};
use isomarch_core::parallel::lock;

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
    /// Scales evenly about the origin, so that the longest side of the result is this long. The unit is then that of
    /// [`to_units`](Self::to_units), or else the millimetre.
    pub fit: Option<f64>,
    /// Moves by this much.
    pub translate: [f64; 3],
    /// Moves the lowest point to z = 0, and the middle to x = y = 0.
    pub on_bed: bool,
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
            fit: None,
            translate: [0.0; 3],
            on_bed: false,
        }
    }
}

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
    pub fn about_own_origin(self, corners: [DVec3; 8], step: impl FnOnce() -> f64, context: &Context) -> Self {
        if self.postponed.is_some() {
            return self;
        }
        let bounds = Bounds::of(corners.map(|corner| self.combined().transform_point3(corner)));
        let step = || step() * min_singular_value(self.combined().matrix3);
        let origin = local_origin(bounds, step, context.rounds_in_place);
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
        require(self.fit.is_none_or(|size| size.is_finite() && size > 0.0), FIT, "finite and above zero")?;
        require(are_finite(&self.translate), TRANSLATE, "finite")
    }

    /// An option that is given, and depends on the bounds of the whole result.
    pub(super) fn option_needing_bounds(&self) -> Option<&'static str> {
        first_given(&[(FIT, self.fit.is_some()), (ON_BED, self.on_bed)])
    }

    /// What is left to do to a result that has these bounds, and whose shift has been postponed.
    pub(super) fn remainder(&self, Bounds { min, max }: Bounds, shift: DVec3) -> DAffine3 {
        let scale = self.fit.map_or(1.0, |size| size / (max - min).max_element());
        let translation = match self.on_bed {
            true => -scale * min.midpoint(max).with_z(min.z),
            false => scale * shift + DVec3::from(self.translate),
        };
        DAffine3::from_mat3_translation(DMat3::IDENTITY * scale, translation)
    }

    /// Whether anything is done beyond converting and centring.
    pub(super) fn scales_turns_or_shifts(&self) -> bool {
        *self != Self { to_units: self.to_units, space: self.space, center: self.center, ..Self::default() }
    }

    /// The coordinate system of the result, for an input in this one.
    pub(super) fn converted(&self, system: CoordinateSystem) -> Result<CoordinateSystem> {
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
            heights: system.heights,
        })
    }

    pub(super) fn for_grid(&self, header: &Header, context: &Context) -> Result<Transform> {
        let Header { placement, dims, .. } = header;
        let transform = self.resolve(placement.bounds(*dims, 0.0).middle(), placement.system, context)?;
        Ok(transform.about_own_origin(placement.corners(*dims, 0.5), || placement.finest_step(), context))
    }

    /// For an input with this middle, in this coordinate system.
    pub(super) fn resolve(&self, middle: DVec3, system: CoordinateSystem, context: &Context) -> Result<Transform> {
        let alone = Mutex::default();
        let anchor = &mut *lock(context.scene.as_ref().map_or(&alone, |scene| &scene.anchor));
        let (own, first) = (self.converted(system)?, anchor.system);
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
        let centring = if self.center { -middle } else { DVec3::ZERO };
        let scale =
            DVec3::from(self.scale) * DVec3::from(self.mirror.map(|is_mirrored| if is_mirrored { -1.0 } else { 1.0 }));
        let turn =
            self.rotate_axis.and_then(|(axis, degrees)| Some(rotation(direction(axis)?, degrees))).unwrap_or_default();
        let shaping = self.matrix.map(from_rows).unwrap_or_default();
        let turning = DAffine3::from_mat3(turn * euler_rotation(self.rotate.into()) * DMat3::from_diagonal(scale));
        let mut placing = DAffine3::from_translation(self.translate.into())
            * shaping
            * turning
            * DAffine3::from_translation(centring);
        let mut postponed = None;
        if self.option_needing_bounds().is_some() {
            postponed = Some((shaping * turning).transform_point3(middle + centring));
            placing = DAffine3::from_mat3(placing.matrix3) * DAffine3::from_translation(-middle);
        }
        let units = if self.fit.is_some() { self.to_units.or(Some(Unit::Millimetre)) } else { wanted.units };
        let keeps_ground = postponed.is_none() && rows(placing * conversion)[..2] == rows(DAffine3::IDENTITY)[..2];
        let epsg = system.epsg.filter(|_| keeps_ground);
        (anchor.system, anchor.result_system) = (wanted, CoordinateSystem { units, epsg, ..wanted });
        Ok(Transform {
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
