//! NeXus, whose NXdata groups name their signal and the coordinates of its axes.

use rust_hdf5::H5File;

use super::{attributes, netcdf, split};
use crate::grid::cf::{Attribute, Variable};

/// The signal of the group that the `default` attributes lead to, or else of the first NXdata.
pub fn signal(file: &H5File, names: &[String]) -> Option<String> {
    const MAX_DEPTH: usize = 8;
    let of_group = |group: &str| {
        let own = attributes::of_group(file, group);
        (own.text("NX_class") == "NXdata" && own.has("signal")).then(|| format!("{group}/{}", own.text("signal")))
    };
    let next = |group: &String| match attributes::of_group(file, group).text("default") {
        "" => None,
        child => Some(format!("{group}/{child}")),
    };
    let by_default =
        std::iter::successors(Some(String::new()), next).take(MAX_DEPTH).find_map(|group| of_group(&group));
    // Before 2014 the signal marked itself.
    let is_marked =
        |name: &&String| file.dataset(name).is_ok_and(|own| attributes::of_dataset(&own).numbers("signal") == [1.0]);
    by_default
        .or_else(|| names.iter().find_map(|name| of_group(split(name).0)))
        .or_else(|| names.iter().find(is_marked).cloned())
}

/// Gives the dimensions of a dataset in an NXdata their coordinates.
pub fn add_axes(file: &H5File, name: &str, shape: &[usize], variable: &mut Variable) {
    let Some(group) = variable.groups.first().filter(|group| group.text("NX_class") == "NXdata") else { return };
    // Before 2014 the names were the signal's own, and in one text.
    let holder = if group.has("axes") { group } else { &variable.attributes };
    let names = holder.texts("axes").iter().flat_map(|names| names.split([':', ','])).map(str::trim);
    for (place, axis_name) in names.enumerate().filter(|&(_, axis_name)| axis_name != ".") {
        let axis = group.numbers(&format!("{axis_name}_indices")).first().map_or(place, |&axis| axis as usize);
        let (Ok(dataset), Some(&size)) = (file.dataset(&format!("{}/{axis_name}", split(name).0)), shape.get(axis))
        else {
            continue;
        };
        let mut dimension = netcdf::values(axis_name, &dataset);
        // Such names as Qx and sample_y end in their axis.
        let letter = axis_name
            .chars()
            .last()
            .filter(|last| "xyz".contains(*last) && (axis_name.len() < 3 || axis_name.ends_with(&format!("_{last}"))));
        dimension.attributes.0.extend(letter.map(|letter| ("axis".into(), Attribute::Text(letter.into()))));
        // A histogram has the edges of its bins.
        if dimension.coordinates.len() == size + 1 {
            dimension.coordinates = dimension.coordinates.windows(2).map(|edges| edges[0].midpoint(edges[1])).collect();
        }
        if ![0, size].contains(&dimension.coordinates.len()) {
            variable.unread = Some(format!("NeXus's axis '{axis_name}', which does not fit one dimension,"));
            dimension.coordinates.clear();
        }
        variable.dimensions[axis] = dimension;
    }
}
