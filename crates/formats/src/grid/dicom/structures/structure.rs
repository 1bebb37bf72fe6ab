//! The contours of one structure, sorted into planes.

use dicom_dictionary_std::tags;
use glam::{DAffine3, DVec3};
use itertools::Itertools;

use super::outline::Outline;
use super::slices::{Slices, THICKEST, TOLERANCE, gaps};
use crate::grid::dicom::dataset::DataSet;
use crate::grid::dicom::gaps::local_steps;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Header, LabelEntry};

const MAX_COORDINATE: f64 = 1e6;
const MAX_PLANES: usize = 1 << 14;

pub struct Structure {
    pub value: i32,
    /// In rising order, with an empty one beyond each that is the last of its run.
    pub planes: Vec<Plane>,
    normal: DVec3,
}

pub struct Plane {
    pub height: f64,
    loops: Vec<Vec<DVec3>>,
}

pub fn is_closed(contour: &DataSet) -> bool {
    contour.text(tags::CONTOUR_GEOMETRIC_TYPE).starts_with("CLOSED") && !contour.bytes(tags::CONTOUR_DATA).is_empty()
}

fn points(contour: &DataSet) -> Result<Vec<DVec3>> {
    let numbers = contour.numbers(tags::CONTOUR_DATA)?;
    match numbers.as_chunks() {
        (points, []) if numbers.iter().all(|number| number.abs() < MAX_COORDINATE) => {
            Ok(points.iter().copied().map(DVec3::from_array).dedup().collect())
        }
        _ => bail!(Malformed, "a contour is no list of x, y and z in a patient; export the structures again"),
    }
}

/// Along the normal, and as long as the area.
fn area_vector(points: &[DVec3]) -> DVec3 {
    points.iter().tuple_windows().map(|(a, b)| (a - points[0]).cross(b - points[0]) / 2.0).sum()
}

/// That of the contours' planes. `None` if none encloses anything.
pub fn normal<'a>(contours: impl Iterator<Item = &'a DataSet>) -> Result<Option<DVec3>> {
    const ENOUGH: usize = 8;
    // Rounding tilts a small contour the most, so the longest lists of points decide.
    let longest = contours
        .filter(|contour| is_closed(contour))
        .k_largest_by_key(ENOUGH, |contour| contour.bytes(tags::CONTOUR_DATA).len());
    let mut sum = DVec3::ZERO;
    for contour in longest {
        let own = area_vector(&points(contour)?);
        sum += own * own.dot(sum).signum();
    }
    Ok(sum.try_normalize().map(|normal| normal * normal[normal.abs().max_position()].signum()))
}

impl Structure {
    pub fn new(label: &LabelEntry, contours: &[DataSet], normal: DVec3, slices: &Slices) -> Result<Self> {
        let mut loops = Vec::new();
        for contour in contours.iter().filter(|contour| is_closed(contour)) {
            let points = points(contour)?;
            let height = points.iter().map(|point| point.dot(normal)).sum::<f64>() / points.len().max(1) as f64;
            if points.iter().any(|point| (point.dot(normal) - height).abs() > 4.0 * TOLERANCE) {
                bail!(
                    Unsupported,
                    "the contours of '{}' do not lie in planes parallel to the others; export it as a segmentation",
                    label.name.as_deref().unwrap_or_default()
                );
            }
            loops.push((height, points));
        }
        loops.sort_by(|a, b| a.0.total_cmp(&b.0));
        // A contour that is listed twice would cancel itself.
        let bits = |points: &Vec<DVec3>| Vec::from_iter(points.iter().map(|point| point.to_array().map(f64::to_bits)));
        let plane = |loops: &[(f64, Vec<DVec3>)]| Plane {
            height: loops[0].0,
            loops: loops.iter().map(|(_, points)| points.clone()).unique_by(bits).collect(),
        };
        let planes = Vec::from_iter(loops.chunk_by(|a, b| b.0 - a.0 < TOLERANCE).map(plane));
        if planes.len() > MAX_PLANES {
            bail!(TooLarge, "a structure has more than {MAX_PLANES} planes; export it on fewer slices");
        }
        let thickness = contours.iter().find_map(|contour| contour.number(SLAB_THICKNESS).ok()?);
        let thickness = thickness.filter(|&step| step > TOLERANCE).unwrap_or(1.0);
        Ok(Self { value: label.value as i32, planes: with_empty_planes(planes, slices, thickness), normal })
    }

    pub fn points(&self) -> impl Iterator<Item = DVec3> {
        self.planes.iter().flat_map(|plane| plane.loops.iter().flatten().copied())
    }

    /// A step across the planes at which a mesh loses only a few thousandths of the volume, at the rims of its flat ends
    /// and between the samples.
    pub fn fitting_step(&self) -> f64 {
        let perimeter = |plane: &Plane| -> f64 {
            plane
                .loops
                .iter()
                .flat_map(|points| points.iter().circular_tuple_windows())
                .map(|(a, b)| a.distance(*b))
                .sum()
        };
        let (mut area, mut length, mut rims) = (0.0, 0.0, 0.0);
        for (below, plane, above) in self.planes.iter().tuple_windows() {
            let areas = plane.loops.iter().map(|points| area_vector(points).length());
            // As if all but the largest were holes, which errs towards a finer step.
            let (all, largest) = areas.fold((0.0, 0.0), |(all, largest), own| (all + own, own.max(largest)));
            area += (2.0 * largest - all).max(0.05 * all);
            length += perimeter(plane);
            rims += perimeter(plane) * [below, above].iter().filter(|next| next.loops.is_empty()).count() as f64;
        }
        (0.04 * area / rims).min(0.2 * area / length).min(Bounds::of(self.points()).diagonal() / 32.0).max(1e-3)
    }

    /// The contours of the plane that is nearest to one of a lattice, in its columns and rows.
    pub fn outline_on(&self, lattice: &Header, plane: usize) -> Outline {
        let (origin, steps) = (lattice.placement.plane_origin(plane as isize), lattice.placement.affine.matrix3);
        let height = origin.dot(self.normal);
        let above = self.planes.partition_point(|plane| plane.height < height).clamp(1, self.planes.len() - 1);
        let is_nearer_below = height < self.planes[above - 1].height.midpoint(self.planes[above].height);
        let to_indices = DAffine3::from_cols(steps.x_axis, steps.y_axis, self.normal, origin).inverse();
        let flat =
            |points: &Vec<DVec3>| points.iter().map(|&point| to_indices.transform_point3(point).truncate()).collect();
        Outline::new(self.planes[above - usize::from(is_nearer_below)].loops.iter().map(flat))
    }
}

/// Contour Slab Thickness, which has been retired.
const SLAB_THICKNESS: dicom_core::Tag = dicom_core::Tag(0x3006, 0x0044);

/// Puts an empty plane on the slice beyond each end of a run of planes. `thickness` is for want of any slices.
fn with_empty_planes(planes: Vec<Plane>, slices: &Slices, thickness: f64) -> Vec<Plane> {
    let heights = Vec::from_iter(planes.iter().map(|plane| plane.height));
    let (gaps, empty) = (gaps(&heights), |height| Plane { height, loops: vec![] });
    let steps = local_steps(&gaps);
    let around = |index: usize| slices.gaps_around(heights[index]).unwrap_or([thickness; 2]);
    // A structure may be drawn on every other slice.
    let own_step =
        |gap: usize| steps.get(gap).copied()?.filter(|&step| step <= THICKEST && (gaps[gap] - step).abs() < TOLERANCE);
    let joins = |gap: usize| gap < gaps.len() && (gaps[gap] < 1.3 * around(gap)[1] || own_step(gap).is_some());
    let mut all = Vec::<Plane>::new();
    for (index, plane) in planes.into_iter().enumerate() {
        let (height, [below, above], before) = (plane.height, around(index), index.wrapping_sub(1));
        let skipping = |gap: usize, slice: f64| own_step(gap).filter(|&own| own > 1.3 * slice);
        if !joins(before) {
            let step = skipping(index, above).unwrap_or(below);
            match all.pop_if(|last| height - step < last.height + 0.25 * step) {
                Some(_) => all.extend(all.last().map(|last| empty(last.height.midpoint(height)))),
                None => all.push(empty(height - step)),
            }
        }
        all.push(plane);
        all.extend((!joins(index)).then(|| empty(height + skipping(before, below).unwrap_or(above))));
    }
    all
}
