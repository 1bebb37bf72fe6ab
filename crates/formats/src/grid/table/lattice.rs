//! Evenly spaced coordinates, recovered from their rounded values.

/// How far a coordinate may be off its place, in steps.
const TOLERANCE: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Axis {
    pub first: f64,
    pub step: f64,
    pub count: usize,
}

impl Axis {
    pub const FLAT: Self = Self { first: 0.0, step: 1.0, count: 1 };

    /// The axis that has exactly these coordinates, in this order.
    pub fn through(values: &[f64]) -> Option<Self> {
        let &[first, .., last] = values else { return None };
        let axis = Self { first, step: (last - first) / (values.len() - 1) as f64, count: values.len() };
        values.iter().enumerate().all(|(index, &value)| axis.index(value) == Some(index)).then_some(axis)
    }

    /// The coarsest axis that has these ascending coordinates, and maybe others between them.
    pub fn covering(values: &[f64]) -> Option<Self> {
        let &[first, .., last] = values else { return None };
        let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]);
        let least = gaps().fold(f64::INFINITY, f64::min);
        let steps: f64 = gaps().map(|gap| (gap / least).round()).sum();
        let axis = Self { first, step: (last - first) / steps, count: (steps + 1.0) as usize };
        values.iter().all(|&value| axis.index(value).is_some()).then_some(axis)
    }

    /// The axis of this step that has these ascending coordinates.
    pub fn stepping(values: &[f64], step: f64) -> Option<Self> {
        let (&first, &last) = values.first().zip(values.last())?;
        let axis = Self { first, step, count: (((last - first) / step).round() + 1.0) as usize };
        values.iter().all(|&value| axis.index(value).is_some()).then_some(axis)
    }

    pub fn index(self, value: f64) -> Option<usize> {
        let place = (value - self.first) / self.step;
        let index = place.round();
        ((place - index).abs() <= TOLERANCE && (0.0..self.count as f64).contains(&index)).then_some(index as usize)
    }

    /// With one more sample at each end.
    pub fn padded(self) -> Self {
        Self { first: self.first - self.step, count: self.count + 2, ..self }
    }

    pub fn reversed(self) -> Self {
        Self { first: self.first + self.step * (self.count - 1) as f64, step: -self.step, ..self }
    }
}

/// 0, 1 or 2 if a heading such as `X (mm)` or `lat` names x, y or z.
pub fn axis_named(heading: &str) -> Option<usize> {
    const NAMES: [&[&str]; 3] = [
        &["x", "lon", "lng", "long", "longitude", "east", "easting"],
        &["y", "lat", "latitude", "north", "northing"],
        &["z", "rl"],
    ];
    // Block models name the centres of their blocks.
    const CENTRES: [&str; 7] = ["c", "cen", "centre", "center", "centroid", "world", "coord"];
    let heading = heading.to_lowercase();
    let mut words = heading.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let word = words.find(|word| !CENTRES[1..].contains(word))?;
    let bare = CENTRES.iter().find_map(|centre| word.strip_suffix(centre).filter(|axis| axis.len() == 1));
    NAMES.iter().position(|names| names.contains(&bare.unwrap_or(word)))
}

/// Whether a heading such as `XINC` or `dz` names the size of a block.
pub fn names_block_size(heading: &str) -> bool {
    let plain = heading.to_lowercase().replace(['_', ' '], "");
    let is_axis = |name: &str| matches!(name, "x" | "y" | "z");
    ["inc", "size", "dim", "length", "d"]
        .iter()
        .any(|size| plain.strip_suffix(size).or(plain.strip_prefix(size)).is_some_and(is_axis))
}
