//! The planes on which a grid is cut.

use glam::{DAffine3, DMat3, DVec3};

use crate::options::{ContourOptions, CutPlane, LAYERS, PLANE};
use isomarch_core::error::{Result, bail, empty, error};
use isomarch_core::geometry::{Plane, direction, round_decimal};
use isomarch_core::grid::Header;
use isomarch_core::number::rounded;

const MAX_LAYERS: f64 = 100_000.0;

impl CutPlane {
    fn plane(self) -> Plane {
        match self {
            Self::Across { axis, offset } => Plane::across(axis, offset),
            Self::Through { point, normal } => {
                Plane::through(point.into(), direction(normal).expect("the plan has checked it"))
            }
        }
    }
}

impl ContourOptions {
    pub(super) fn cuts_a_volume(&self) -> bool {
        self.plane.is_some() || self.layers.is_some()
    }

    /// Refuses a volume for which no plane is chosen.
    pub(super) fn check_planes(&self, header: &Header) -> Result<()> {
        if self.cuts_a_volume() { Ok(()) } else { self.planes(header, 0.0).map(drop) }
    }

    /// `margin` is how many steps the grid reaches past its last samples.
    pub(super) fn planes(&self, header: &Header, margin: f64) -> Result<Vec<Plane>> {
        if !self.cuts_a_volume() {
            let is_volume =
                || error!(InvalidOptions, "this is a volume; choose where to cut it with {PLANE} or {LAYERS}");
            return Ok(vec![header.own_plane().ok_or_else(is_volume)?]);
        }
        let plane = self.plane.map_or(Plane::across(2, 0.0), CutPlane::plane);
        let [least, most] = header.extent_along(plane.normal, margin);
        let slack = 1e-9 * (most - least);
        let Some(step) = self.layers else {
            if !(least - slack..=most + slack).contains(&plane.offset) {
                let [offset, least, most] = [plane.offset, least, most].map(rounded);
                bail!(
                    Empty,
                    "the plane at {offset} misses the volume, which runs from {least} to {most} along its normal"
                );
            }
            return Ok(vec![plane]);
        };
        // Unless a plane fixes them, layers are the middles of slabs that fill the volume from below.
        let anchor = if self.plane.is_some() { plane.offset } else { least + step.min(most - least) / 2.0 };
        let (first, last) = (((least - slack - anchor) / step).ceil(), ((most + slack - anchor) / step).floor());
        let layer = |index: u32| Plane { offset: round_decimal(anchor + (first + f64::from(index)) * step), ..plane };
        match last - first + 1.0 {
            ..1.0 => Err(empty("no layer meets the volume", format!("choose a smaller step, or a {PLANE} within it"))),
            count @ ..=MAX_LAYERS => Ok((0..count as u32).map(layer).collect()),
            count => bail!(
                TooLarge,
                "{LAYERS} {step:?} makes {count:.0} layers, past the limit of {MAX_LAYERS}; choose a larger step"
            ),
        }
    }
}

/// The image of a plane. One that stays across an axis is still seen from that axis's positive side.
pub fn placed(plane: Plane, placing: DAffine3) -> Plane {
    if placing.matrix3 == DMat3::IDENTITY {
        return Plane { offset: plane.offset + plane.normal.dot(placing.translation), ..plane };
    }
    let image = plane.transformed(placing);
    let reversed = DVec3::AXES.iter().position(|&axis| axis == -image.normal);
    reversed.map_or(image, |axis| Plane::across(axis, -image.offset))
}
