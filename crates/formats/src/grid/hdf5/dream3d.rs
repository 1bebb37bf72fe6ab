//! The cell data of DREAM.3D's image geometries, in the layouts of versions 7 and 8.

use glam::{DAffine3, DMat3, DVec3};
use rust_hdf5::H5File;

use super::{Layout, attributes, netcdf};
use crate::grid::Request;
use isomarch_core::error::Result;

/// The array of the grains.
pub const FEATURES: &str = "FeatureIds";

/// `None` unless the dataset has a value, or a vector, for each cell of an image.
pub fn layout(file: &H5File, name: &str, shape: &[usize], request: &Request) -> Result<Option<Layout>> {
    let geometry = |group: &str| {
        let own = attributes::of_group(file, group);
        let [dims, origin, steps] = ["DIMENSIONS", "ORIGIN", "SPACING"].map(|key| {
            let stored = attributes::numbers_at(file, &format!("{group}_SIMPL_GEOMETRY/{key}"), 3);
            stored.unwrap_or_else(|| own.numbers(&format!("_{key}"))).try_into().ok().map(DVec3::from_array)
        });
        Some((dims?, origin?, steps?))
    };
    let Some((dims, origin, steps)) = netcdf::groups_above(name).find_map(geometry) else { return Ok(None) };
    let Some((cells, components @ ([] | [_]))) = shape.split_at_checked(3) else { return Ok(None) };
    if cells != [dims.z, dims.y, dims.x].map(|size| size as usize) {
        return Ok(None);
    }
    components.iter().try_for_each(|&count| request.component_of(count).map(drop))?;
    // The origin is the first cell's corner.
    let affine = DAffine3::from_mat3_translation(DMat3::from_diagonal(steps), origin + steps / 2.0);
    Ok(Some(Layout { axes: "zyxc"[..shape.len()].into(), shape: shape.to_vec(), affine, system: Default::default() }))
}
