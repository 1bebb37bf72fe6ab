//! A map's coordinate system, from the well-known text of its grid mapping: section 5.6 of the CF conventions.

use super::{Attributes, Dimension};
use crate::grid::world_file::system_of_wkt;
use isomarch_core::grid::Header;

/// `x` is the dimension whose coordinates have placed the grid along x.
pub fn apply(mapping: &Attributes, x: &Dimension, header: &mut Header) {
    let Some(wkt) = ["crs_wkt", "spatial_ref"].map(|name| mapping.text(name)).into_iter().find(|wkt| !wkt.is_empty())
    else {
        return;
    };
    // The coordinates' own units have been noted already.
    let stated = system_of_wkt(wkt, &mut Vec::new());
    let is_flat = header.dims[header.placement.named_axes[2]] == 1;
    let system = &mut header.placement.system;
    system.heights = stated.heights;
    if x.attributes.text("units").is_empty() && is_flat {
        system.units = system.units.or(stated.units);
    } else if x.unit().or(system.units) != stated.units {
        // The code would misplace coordinates in another unit, such as kilometres.
        return;
    }
    system.epsg = stated.epsg;
}
