//! The slices that a structure set has been drawn on.

use dicom_dictionary_std::tags;
use glam::DVec3;
use itertools::Itertools;

use crate::grid::dicom::dataset::DataSet;
use crate::grid::dicom::gaps::local_steps;
use isomarch_core::grid::Header;

/// In millimetres, how far the points of one plane may be off it. Files store them with few digits.
pub const TOLERANCE: f64 = 0.05;
/// A wider gap is taken for slices without a contour, unless it recurs throughout the set.
pub const THICKEST: f64 = 10.5;
/// Of the slices that are put into one gap.
const MAX_FILLED: f64 = 1024.0;

/// Their heights along the normal, in rising order. It is empty if they cannot be told.
#[derive(Default)]
pub struct Slices(pub Vec<f64>);

/// The heights in rising order, each once.
pub fn spaced(mut heights: Vec<f64>) -> Vec<f64> {
    heights.sort_by(f64::total_cmp);
    heights.dedup_by(|later, earlier| *later - *earlier < TOLERANCE);
    heights
}

pub fn gaps(heights: &[f64]) -> Vec<f64> {
    heights.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

impl Slices {
    /// The scan's, if the contours lie on them. Only the first point of each contour is parsed.
    pub fn of<'a>(contours: impl Iterator<Item = &'a DataSet>, scan: Option<&Header>, normal: DVec3) -> Self {
        let height = |contour: &DataSet| {
            let words = contour.bytes(tags::CONTOUR_DATA).split(|&byte| byte == b'\\');
            let point = words.map_while(|word| str::from_utf8(word).ok()?.trim().parse().ok()).next_array()?;
            Some(DVec3::from_array(point).dot(normal)).filter(|height| height.is_finite())
        };
        let drawn = spaced(contours.filter_map(height).collect());
        let of_scan = |scan: &Header| {
            (0..scan.dims[2]).map(|plane| scan.placement.plane_origin(plane as isize).dot(normal)).collect()
        };
        let is_on = |heights: &[f64], own: f64| heights.iter().any(|height| (height - own).abs() < 4.0 * TOLERANCE);
        match scan.map(of_scan).map(spaced) {
            Some(heights) if heights.len() > 1 && drawn.iter().all(|&own| is_on(&heights, own)) => Self(heights),
            _ => Self::through(&drawn),
        }
    }

    /// With those that lie between these at the step that is usual there.
    pub fn through(heights: &[f64]) -> Self {
        let gaps = gaps(heights);
        let steps = local_steps(&gaps);
        let usual = Vec::from_iter(gaps.iter().copied().filter(|&gap| gap <= THICKEST).sorted_by(f64::total_cmp));
        let Some(usual) = usual.get(usual.len().saturating_sub(1) / 2).copied().or(steps.iter().find_map(|&step| step))
        else {
            return Self::default();
        };
        let mut all = vec![heights[0]];
        for (pair, step) in heights.windows(2).zip(steps) {
            let count = ((pair[1] - pair[0]) / step.unwrap_or(usual) + 0.4).floor().clamp(1.0, MAX_FILLED);
            all.extend((1..=count as u32).map(|index| pair[0] + (pair[1] - pair[0]) * f64::from(index) / count));
        }
        Self(all)
    }

    /// The gaps below and above the slice that is nearest to this height.
    pub fn gaps_around(&self, height: f64) -> Option<[f64; 2]> {
        let last = self.0.len().checked_sub(2)?;
        let own = self.0.partition_point(|&slice| slice < height - 4.0 * TOLERANCE);
        Some([own.saturating_sub(1), own].map(|gap| self.0[gap.min(last) + 1] - self.0[gap.min(last)]))
    }
}
