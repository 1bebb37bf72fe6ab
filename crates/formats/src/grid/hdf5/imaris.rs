//! Images of Imaris 5.5 and later.

use glam::{DAffine3, DMat3, DVec3};
use rust_hdf5::H5File;

use super::{Layout, attributes};
use crate::grid::cf::Attributes;
use isomarch_core::geometry::{CoordinateSystem, Unit};

/// The finest level of the first time point and channel.
pub const FIRST: &str = "DataSet/ResolutionLevel 0/TimePoint 0/Channel 0/Data";

/// `None` unless the dataset is a level of an image that states its size.
pub fn layout(file: &H5File, name: &str, shape: &[usize]) -> Option<Layout> {
    let (group, "Data") = super::split(name) else { return None };
    if !group.starts_with("DataSet/ResolutionLevel") || shape.len() != 3 {
        return None;
    }
    // A text is stored as an array of characters.
    let vector = |of: &Attributes, names: [&str; 3]| {
        let [x, y, z] = names.map(|name| match of.texts(name).concat().trim() {
            "" => of.numbers(name).first().copied(),
            // Some locales write a decimal comma.
            text => text.replace(',', ".").parse().ok(),
        });
        Some(DVec3::new(x?, y?, z?))
    };
    let image = attributes::of_group(file, "DataSetInfo/Image");
    // The dataset is padded to whole chunks.
    let size = vector(&attributes::of_group(file, group), ["ImageSizeX", "ImageSizeY", "ImageSizeZ"])
        .or_else(|| vector(&image, ["X", "Y", "Z"]).filter(|_| group.starts_with("DataSet/ResolutionLevel 0/")))?;
    let shape = [size.z, size.y, size.x].iter().zip(shape).map(|(&size, &padded)| padded.min(size as usize)).collect();
    // The extent runs between the outer faces of the voxels.
    let extent =
        vector(&image, ["ExtMin0", "ExtMin1", "ExtMin2"]).zip(vector(&image, ["ExtMax0", "ExtMax1", "ExtMax2"]));
    let affine = extent.map_or(DAffine3::IDENTITY, |(min, max)| {
        let steps = (max - min) / size;
        DAffine3::from_mat3_translation(DMat3::from_diagonal(steps), min + steps / 2.0)
    });
    let units = extent.and(match image.texts("Unit").concat().trim() {
        // The micro sign of Latin-1 is no UTF-8.
        "" | "\u{fffd}m" => Some(Unit::Micrometre),
        name => Unit::named(name),
    });
    Some(Layout { axes: "zyx".into(), shape, affine, system: CoordinateSystem { units, ..Default::default() } })
}
