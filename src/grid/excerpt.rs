//! A few runs of samples along each axis, with the first and the last. That is enough to tell what a grid holds.

use std::ops::Range;

use glam::{DMat3, DVec3};

use super::{Header, Sample, with_sample_type};

const RUN: usize = 4;
/// The most indices along an axis of a volume, and of a flat grid.
const SIDES: [usize; 2] = [64, 512];

#[derive(Debug, Clone, Default)]
pub struct Excerpt {
    indices: [Vec<usize>; 3],
    /// The real values, in storage order, of the planes that have been added.
    values: Vec<f64>,
}

impl Excerpt {
    pub fn new(dims: [usize; 3]) -> Self {
        let side = SIDES[usize::from(dims.contains(&1))];
        let indices = |count: usize| {
            let runs = (0..side / RUN).map(|run| run * count.saturating_sub(RUN) / (side / RUN - 1));
            if count <= side { (0..count).collect() } else { runs.flat_map(|first| first..first + RUN).collect() }
        };
        Self { indices: dims.map(indices), values: vec![] }
    }

    /// Its share of some planes, for `add`.
    pub fn pick(&self, header: &Header, planes: Range<usize>, bytes: &[u8]) -> Vec<f64> {
        let ([columns, rows, own_planes], mut values) = (&self.indices, Vec::new());
        with_sample_type!(header.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(bytes);
            for plane in own_planes.iter().filter(|plane| planes.contains(plane)) {
                for row in rows {
                    let row = &samples[((plane - planes.start) * header.dims[1] + row) * header.dims[0]..];
                    values.extend(columns.iter().map(|&column| header.rescale.apply(Sample::to_f64(row[column]))));
                }
            }
        });
        values
    }

    /// Planes must come in order.
    pub fn add(&mut self, values: &[f64]) {
        self.values.extend_from_slice(values);
    }

    pub fn finite(&self) -> impl Iterator<Item = f64> + Clone {
        self.values.iter().copied().filter(|value| value.is_finite())
    }

    fn strides(&self) -> [usize; 3] {
        [1, self.indices[0].len(), self.indices[0].len() * self.indices[1].len()]
    }

    /// The index and the place along each axis of every value.
    fn places(&self) -> impl Iterator<Item = (usize, [usize; 3])> {
        let [width, height, depth] = self.indices.each_ref().map(Vec::len);
        let places = (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        (0..self.values.len()).zip(places)
    }

    /// The index of the sample that follows one along an axis, if the excerpt has it.
    fn next(&self, index: usize, place: usize, axis: usize) -> Option<usize> {
        let is_adjacent = self.indices[axis].get(place + 1) == Some(&(self.indices[axis][place] + 1));
        Some(index + self.strides()[axis]).filter(|&next| is_adjacent && next < self.values.len())
    }

    /// The samples on the grid's faces, or around a flat grid. Some may be missing.
    pub fn border(&self) -> Vec<f64> {
        let is_end = |axis: usize, place: usize| {
            let last = self.indices[axis].len() - 1;
            last > 0 && (place == 0 || place == last)
        };
        let on_border = self.places().filter(|(_, at)| (0..3).any(|axis| is_end(axis, at[axis])));
        on_border.map(|(index, _)| self.values[index]).collect()
    }

    /// Each three finite samples that follow one another along an axis.
    pub fn triples(&self) -> impl Iterator<Item = [f64; 3]> {
        let along = move |index: usize, place: usize, axis: usize| {
            let second = self.next(index, place, axis)?;
            let values = [index, second, self.next(second, place + 1, axis)?].map(|index| self.values[index]);
            values.iter().all(|value| value.is_finite()).then_some(values)
        };
        self.places().flat_map(move |(index, at)| (0..3).filter_map(move |axis| along(index, at[axis], axis)))
    }

    /// The length of the gradient wherever it is not zero, in a grid with these steps.
    pub fn slopes(&self, steps: DMat3) -> Vec<f64> {
        let to_world = steps.inverse().transpose();
        let slope = |(index, at): (usize, [usize; 3])| {
            let difference = |axis: usize| match self.indices[axis].len() {
                1 => Some(0.0),
                _ => Some(self.values[self.next(index, at[axis], axis)?] - self.values[index]),
            };
            Some((to_world * DVec3::new(difference(0)?, difference(1)?, difference(2)?)).length())
        };
        self.places().filter_map(slope).filter(|slope| slope.is_normal()).collect()
    }
}

/// The value below which this part of them lies. It reorders them.
pub fn quantile(values: &mut [f64], part: f64) -> Option<f64> {
    let place = (values.len().checked_sub(1)? as f64 * part) as usize;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}

/// The part of the flags that is set, or `None` if there are none.
pub fn share(flags: impl Iterator<Item = bool>) -> Option<f64> {
    let (set, all) = flags.fold((0u32, 0u32), |(set, all), flag| (set + u32::from(flag), all + 1));
    (all > 0).then(|| f64::from(set) / f64::from(all))
}
