//! A few runs of samples along each axis, with the first and the last. That is enough to tell what a grid holds.

use std::ops::Range;

use glam::{DMat3, DVec3};

use super::{Header, Sample, with_sample_type};

const RUN: usize = 4;
/// The most indices along an axis of a volume, and of a flat grid.
const SIDES: [usize; 2] = [64, 512];

/// So many cases tell a share to within a few percent.
const ENOUGH: usize = 512;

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

    /// The index of every value, in an order that spreads any few of them over the grid.
    fn scattered(&self) -> impl Iterator<Item = usize> {
        const PRIME: usize = 104_729;
        let count = self.values.len();
        let stride = PRIME % count.max(1);
        (0..count).scan(0, move |index, _| {
            *index += stride;
            *index -= if *index >= count { count } else { 0 };
            Some(*index)
        })
    }

    /// The index of the sample that follows one along an axis, if the excerpt has it.
    fn next(&self, index: usize, axis: usize) -> Option<usize> {
        let (indices, stride) = (&self.indices[axis], self.strides()[axis]);
        let place = index / stride % indices.len();
        let is_adjacent = indices.get(place + 1) == Some(&(indices[place] + 1));
        Some(index + stride).filter(|&next| is_adjacent && next < self.values.len())
    }

    /// The samples on the grid's faces, or around a flat grid. Some may be missing.
    pub fn border(&self) -> Vec<f64> {
        let [width, height, depth] = self.indices.each_ref().map(Vec::len);
        let is_end = |place: usize, count: usize| count > 1 && (place == 0 || place + 1 == count);
        let mut border = Vec::new();
        for (index, row) in self.values.chunks(width.max(1)).enumerate() {
            if is_end(index % height, height) || is_end(index / height, depth) {
                border.extend_from_slice(row);
            } else if width > 1 {
                border.extend([row[0], row[width - 1]]);
            }
        }
        border
    }

    /// Some of the wanted triples of finite samples that follow one another along an axis.
    pub fn triples(&self, is_wanted: impl Fn([f64; 3]) -> bool) -> impl Iterator<Item = [f64; 3]> {
        let strides = self.strides();
        let along = move |(index, axis): (usize, usize)| {
            let last = *self.values.get(index + 2 * strides[axis])?;
            let values = [self.values[index], self.values[index + strides[axis]], last];
            let is_run = || self.next(index, axis).and_then(|second| self.next(second, axis)).is_some();
            (is_wanted(values) && values.iter().all(|value| value.is_finite()) && is_run()).then_some(values)
        };
        self.scattered().flat_map(|index| (0..3).map(move |axis| (index, axis))).filter_map(along).take(ENOUGH)
    }

    /// How much the samples on the rarer side of a level lie together: 0 for white noise, and nearly 1 for a large object.
    pub fn coherence(&self, level: f64) -> f64 {
        let above = share(self.finite().map(|value| value >= level)).unwrap_or(0.0);
        let (is_rare, rare) = (|value: f64| (value >= level) == (above < 0.5), above.min(1.0 - above));
        let followed = share(self.triples(|[first, ..]| is_rare(first)).map(|[_, second, _]| is_rare(second)));
        (followed.unwrap_or(0.0) - rare) / (1.0 - rare)
    }

    /// The length of the gradient at some places where it is not zero, in a grid with these steps.
    pub fn slopes(&self, steps: DMat3) -> Vec<f64> {
        let to_world = steps.inverse().transpose();
        let slope = |index: usize| {
            let difference = |axis: usize| match self.indices[axis].len() {
                1 => Some(0.0),
                _ => Some(self.values[self.next(index, axis)?] - self.values[index]),
            };
            Some((to_world * DVec3::new(difference(0)?, difference(1)?, difference(2)?)).length())
        };
        self.scattered().filter_map(slope).filter(|slope| slope.is_normal()).take(ENOUGH / 2).collect()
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
