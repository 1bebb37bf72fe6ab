//! Images as ITK saves them in HDF5.

use glam::{DAffine3, DMat3};
use rust_hdf5::H5File;

use super::{Layout, attributes};
use crate::entries::padded;
use crate::grid::Request;
use isomarch_core::error::Result;
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};

/// `None` unless the dataset holds the voxels of an image of two or three axes.
pub fn layout(file: &H5File, name: &str, shape: &[usize], request: &Request) -> Result<Option<Layout>> {
    let (group, "VoxelData") = super::split(name) else { return Ok(None) };
    let numbers = |name| attributes::numbers_at(file, &format!("{group}/{name}"), 9);
    let [Some(origin), Some(spacing), Some(directions)] = ["Origin", "Spacing", "Directions"].map(numbers) else {
        return Ok(None);
    };
    let rank = origin.len();
    if !matches!(rank, 2 | 3) || spacing.len() != rank || directions.len() != rank * rank {
        return Ok(None);
    }
    let mut axes = "zyx"[3 - rank..].to_owned();
    match shape.get(rank..) {
        Some([]) => {}
        Some(&[components]) => {
            request.component_of(components)?;
            axes.push('c');
        }
        _ => return Ok(None),
    }
    // Each row is the direction of one axis.
    let mut matrix = DMat3::IDENTITY;
    for (axis, direction) in directions.chunks(rank).enumerate() {
        *matrix.col_mut(axis) = padded(direction, 0.0) * spacing[axis];
    }
    Ok(Some(Layout {
        axes,
        shape: shape.to_vec(),
        affine: DAffine3::from_mat3_translation(matrix, padded(&origin, 0.0)),
        system: CoordinateSystem { units: Some(Unit::Millimetre), space: Some(Space::Lps), ..Default::default() },
    }))
}
