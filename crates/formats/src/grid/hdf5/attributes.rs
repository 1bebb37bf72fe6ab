//! The attributes of HDF5's datasets and groups, as numbers or text.

use rust_hdf5::{DatatypeMessage, H5Attribute, H5Dataset, H5File};

use crate::grid::cf::{Attribute, Attributes};

/// The values of an attribute or a dataset as `f64`. rust-hdf5 does not convert integers to floats.
macro_rules! numbers {
    ($source:expr) => {
        $source
            .read_numeric_as::<f64>()
            .or_else(|_| $source.read_numeric_as::<i64>().map(|all| all.into_iter().map(|one| one as f64).collect()))
            .or_else(|_| $source.read_numeric_as::<u64>().map(|all| all.into_iter().map(|one| one as f64).collect()))
    };
}

pub fn numbers_of(dataset: &H5Dataset) -> rust_hdf5::Result<Vec<f64>> {
    numbers!(dataset)
}

/// Those of a dataset that describes another. `None` if it is absent, or has more than so many.
pub fn numbers_at(file: &H5File, path: &str, most: u64) -> Option<Vec<f64>> {
    let dataset = file.dataset(path).ok()?;
    dataset.total_elements().ok().filter(|&count| count <= most)?;
    numbers_of(&dataset).ok()
}

pub fn of_dataset(dataset: &H5Dataset) -> Attributes {
    collect(dataset.attr_names().unwrap_or_default(), |name| dataset.attr(name).ok())
}

/// Empty if there is no such group.
pub fn of_group(file: &H5File, path: &str) -> Attributes {
    match path.split('/').filter(|name| !name.is_empty()).try_fold(file.root_group(), |group, name| group.group(name)) {
        Ok(group) => collect(group.attr_names().unwrap_or_default(), |name| group.attr(name).ok()),
        Err(_) => Attributes::default(),
    }
}

fn collect(names: Vec<String>, open: impl Fn(&str) -> Option<H5Attribute>) -> Attributes {
    let value = |attribute: H5Attribute| match numbers!(attribute) {
        Ok(numbers) if matches!(attribute.datatype(), Ok(DatatypeMessage::FloatingPoint { .. })) => {
            Attribute::Floats(numbers)
        }
        Ok(numbers) => Attribute::Integers(numbers),
        Err(_) => match attribute.read_strings_lossy().unwrap_or_default() {
            texts if texts.len() > 1 => Attribute::Texts(texts),
            texts => Attribute::Text(texts.concat()),
        },
    };
    Attributes(names.into_iter().filter_map(|name| open(&name).map(|attribute| (name, value(attribute)))).collect())
}
