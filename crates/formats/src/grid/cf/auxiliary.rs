//! Auxiliary coordinates: section 5.2 of the CF conventions. Those that run along one axis place it.

use super::Dimension;

pub struct Auxiliary {
    /// With all its values as coordinates, or none if they are too many.
    pub variable: Dimension,
    pub shape: Vec<usize>,
}

impl Auxiliary {
    /// Its values along one axis of an array, if they are the same all across the others.
    fn along(&self, axis: usize, shape: &[usize]) -> Option<Vec<f64>> {
        let (values, size) = (&self.variable.coordinates, shape[axis]);
        if values.len() == size && self.shape.contains(&size) {
            return Some(values.clone());
        }
        // One of several axes has the array's last, apart from a leading axis of time.
        let stride: usize = shape[axis + 1..].iter().product();
        let fits = self.shape.ends_with(&shape[axis..]) && !values.is_empty();
        let own = Vec::from_iter(values.iter().step_by(stride).take(size).copied());
        let tolerance = (own.last()? - own[0]).abs() / size as f64 / 100.0;
        let is_alike = |(index, value): (usize, &f64)| (value - own[index / stride % size]).abs() <= tolerance;
        (fits && values.iter().enumerate().all(is_alike)).then_some(own)
    }
}

/// Gives each axis that has no coordinates those of its auxiliary. Returns what cannot be applied, if anything.
pub fn adopt(all: &[Auxiliary], dimensions: &mut [Dimension], shape: &[usize], names: &str) -> Option<String> {
    let mut unapplied = None;
    for (axis, name) in names.char_indices().filter(|&(axis, name)| "xyz".contains(name) && shape[axis] > 1) {
        let is_for_axis =
            |each: &&Auxiliary| each.variable.role() == Some(name) && each.shape.iter().any(|&size| size > 1);
        let mut own = all.iter().filter(is_for_axis).peekable();
        let Some(first) = own.peek().copied().filter(|_| dimensions[axis].coordinates.is_empty()) else { continue };
        match own.find_map(|each| Some((each, each.along(axis, shape)?))) {
            Some((each, coordinates)) => dimensions[axis] = Dimension { coordinates, ..each.variable.clone() },
            None => unapplied = Some(format!("the curved auxiliary coordinates '{}'", first.variable.name)),
        }
    }
    unapplied
}
