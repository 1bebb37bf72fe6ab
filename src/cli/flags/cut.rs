//! The planes on which a grid is cut.

use clap::Args;

use super::values::{self, Parsed};
use crate::pipeline::jobs::CutPlane;

#[derive(Args)]
#[command(next_help_heading = "Cutting a volume")]
pub struct CutFlags {
    /// The plane to cut along: z=12.5, or a point and a normal as PX,PY,PZ:NX,NY,NZ
    #[arg(long, value_parser = plane, allow_hyphen_values = true)]
    pub plane: Option<CutPlane>,

    /// Cut the whole volume into parallel planes this far apart, along z or parallel to --plane
    #[arg(long, value_name = "STEP", value_parser = values::positive, allow_hyphen_values = true)]
    pub layers: Option<f64>,
}

pub fn plane(text: &str) -> Parsed<CutPlane> {
    if let Some((axis, offset)) = text.split_once('=') {
        return Ok(CutPlane::Across { axis: values::axis(axis)?, offset: values::finite(offset)? });
    }
    let (point, normal) = text.split_once(':').ok_or("give z=12.5, or PX,PY,PZ:NX,NY,NZ")?;
    let point = values::vector(point)?;
    Ok(CutPlane::Through { point, normal: values::direction(normal).map_err(|error| format!("the normal: {error}"))? })
}
