//! The planes on which a grid is cut.

use clap::Args;

use super::values::{self, Parsed};
use crate::cli::record::number;
use crate::error::{Error, Result, bail};
use crate::geometry::{Plane, round_decimal};
use crate::grid::Header;

const MAX_LAYERS: f64 = 100_000.0;

#[derive(Args)]
#[command(next_help_heading = "Cutting a volume")]
pub struct CutFlags {
    /// The plane to cut along: z=12.5, or a point and a normal as PX,PY,PZ:NX,NY,NZ
    #[arg(long, value_parser = plane, allow_hyphen_values = true)]
    plane: Option<Plane>,

    /// Cut the whole volume into parallel planes this far apart, along z or parallel to --plane
    #[arg(long, value_name = "STEP", value_parser = values::positive, allow_hyphen_values = true)]
    pub layers: Option<f64>,
}

fn plane(text: &str) -> Parsed<Plane> {
    if let Some((axis, offset)) = text.split_once('=') {
        return Ok(Plane::across(values::axis(axis)?, values::finite(offset)?));
    }
    let (point, normal) = text.split_once(':').ok_or("give z=12.5, or PX,PY,PZ:NX,NY,NZ")?;
    Ok(Plane::through(
        values::vector(point)?,
        values::direction(normal).map_err(|error| format!("the normal: {error}"))?,
    ))
}

impl CutFlags {
    pub fn is_given(&self) -> bool {
        self.plane.is_some() || self.layers.is_some()
    }

    /// `margin` is how many steps the grid reaches past its last samples.
    pub fn planes(&self, header: &Header, margin: f64) -> Result<Vec<Plane>> {
        if !self.is_given() {
            let is_volume = || Error::usage("this is a volume; choose where to cut it with --plane or --layers");
            return Ok(vec![header.own_plane().ok_or_else(is_volume)?]);
        }
        let plane = self.plane.unwrap_or(Plane::across(2, 0.0));
        let [least, most] = header.extent_along(plane.normal, margin);
        let slack = 1e-9 * (most - least);
        let Some(step) = self.layers else {
            if !(least - slack..=most + slack).contains(&plane.offset) {
                let [offset, least, most] = [plane.offset, least, most].map(number);
                bail!("the plane at {offset} misses the volume, which runs from {least} to {most} along its normal");
            }
            return Ok(vec![plane]);
        };
        // Unless a plane fixes them, layers are the middles of slabs that fill the volume from below.
        let anchor = self.plane.map_or(least + step.min(most - least) / 2.0, |plane| plane.offset);
        let (first, last) = (((least - slack - anchor) / step).ceil(), ((most + slack - anchor) / step).floor());
        match last - first + 1.0 {
            ..1.0 => bail!("no layer meets the volume; choose a smaller step, or a --plane within it"),
            count @ ..=MAX_LAYERS => Ok((0..count as u32)
                .map(|index| Plane { offset: round_decimal(anchor + (first + f64::from(index)) * step), ..plane })
                .collect()),
            count => {
                bail!("--layers {step:?} makes {count:.0} layers, past the limit of {MAX_LAYERS}; choose a larger step")
            }
        }
    }
}
