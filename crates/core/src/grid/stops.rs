//! The places of the samples along one axis of a rectilinear grid.

/// How far a coordinate may be from its evenly spaced position, in steps. Gaussian latitudes are within this.
const TOLERANCE: f64 = 0.02;

/// How far each sample is from the first, in mean steps. It is empty if they are evenly spaced.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stops(pub Vec<f64>);

impl Stops {
    /// The mean step between these coordinates, and their stops. `None` unless they all rise or all fall.
    pub fn through(coordinates: &[f64]) -> Option<(f64, Self)> {
        let &[first, .., last] = coordinates else { return Some((1.0, Self::default())) };
        let step = (last - first) / (coordinates.len() - 1) as f64;
        let stops = Vec::from_iter(coordinates.iter().map(|coordinate| (coordinate - first) / step));
        // Coordinates are often stored in single precision.
        let rounding = (first.abs().max(last.abs()) * f64::from(f32::EPSILON) / step.abs()).min(0.25);
        let is_even = (0..).zip(&stops).all(|(index, stop)| (stop - f64::from(index)).abs() <= TOLERANCE + rounding);
        stops.is_sorted_by(|a, b| a < b).then(|| (step, Self(if is_even { vec![] } else { stops })))
    }

    pub fn are_even(&self) -> bool {
        self.0.is_empty()
    }

    /// The stop at a fractional index. Beyond either end, it extrapolates with the nearest gap.
    #[inline]
    pub fn at(&self, index: f64) -> f64 {
        let Some(last) = self.0.len().checked_sub(2) else { return index };
        let low = (index as usize).min(last);
        self.0[low] + (self.0[low + 1] - self.0[low]) * (index - low as f64)
    }

    /// The inverse of `at`.
    #[inline]
    pub fn index(&self, stop: f64) -> f64 {
        let Some(last) = self.0.len().checked_sub(2) else { return stop };
        let low = self.0[1..=last].partition_point(|&own| own <= stop);
        low as f64 + (stop - self.0[low]) / (self.0[low + 1] - self.0[low])
    }

    pub fn least_gap(&self) -> f64 {
        self.0.windows(2).map(|pair| pair[1] - pair[0]).fold(1.0, f64::min)
    }
}
