//! Zeiss LSM, whose private tag holds the axes and the size of a voxel.

use glam::{DAffine3, DVec3};

use super::order::PageOrder;
use super::page::Page;
use super::{Series, tag};
use crate::bytes::Fields;
use crate::grid::Request;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Unit, round_decimal};
use isomarch_core::grid::Placement;

const WAY_OUT: &str = "export it as OME-TIFF";

pub fn series(pages: Vec<Page>, request: &Request) -> Result<Series> {
    if pages[0].file.open()?.size_limit() > u32::MAX.into() {
        bail!(Unsupported, "a Zeiss LSM past 4 GiB is not read, since its offsets wrap around; {WAY_OUT}");
    }
    let bytes = pages[0].bytes(tag::LSM_INFO)?;
    let fields = Fields { bytes: &bytes, big_endian: false };
    // These scan types are a stack, a series of planes and a series of stacks. The others are lines and sections.
    if bytes.len() < 90 || !matches!(fields.i16(88), 0 | 3 | 6) {
        bail!(Unsupported, "this Zeiss LSM is no scan of planes in x and y; {WAY_OUT}");
    }
    let depth = (fields.u32(16) as usize).max(1);
    // Time points, positions and the tiles of a mosaic all vary slower than z.
    let frames = (pages.len() / depth).max(1);
    let order = match &request.axes {
        Some(axes) => PageOrder::requested(axes, &[frames, depth])?,
        None => PageOrder { depth, after: frames, ..PageOrder::default() },
    };
    let [x, y, z] = [40, 48, 56].map(|at| Some(round_decimal(fields.f64(at) * 1e6)).filter(|&step| step > 0.0));
    let placement = x.zip(y).zip(z.or((order.depth == 1).then_some(1.0))).map(|((x, y), z)| {
        let mut placement = Placement::new(DAffine3::from_scale(DVec3::new(x, y, z)), [0, 1, 2]);
        placement.system.units = Some(Unit::Micrometre);
        placement
    });
    Ok(Series { pages, order, placement, ..Series::default() })
}
