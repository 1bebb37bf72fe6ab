//! The contours of one structure, sorted into planes.

use dicom_dictionary_std::tags;
use glam::{DAffine3, DVec3};
use itertools::Itertools;

use super::outline::Outline;
use crate::grid::dicom::dataset::DataSet;
use crate::grid::dicom::gaps::local_steps;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Header, LabelEntry};

/// In millimetres, how far the points of one plane may be off it. Files store them with few digits.
const TOLERANCE: f64 = 0.05;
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
    const ENOUGH: usize = 32;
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

/// The heights in rising order, each once.
pub fn spaced(mut heights: Vec<f64>) -> Vec<f64> {
    heights.sort_by(f64::total_cmp);
    heights.dedup_by(|later, earlier| *later - *earlier < TOLERANCE);
    heights
}

fn gaps(heights: &[f64]) -> Vec<f64> {
    heights.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn lower_median(gaps: impl Iterator<Item = f64>) -> Option<f64> {
    let sorted = Vec::from_iter(gaps.sorted_by(f64::total_cmp));
    sorted.get(sorted.len().checked_sub(1)? / 2).copied()
}

/// The usual gap between the planes of a structure. Only the first point of each contour is parsed.
pub fn usual_step<'a>(structures: impl Iterator<Item = &'a [DataSet]>, normal: DVec3) -> Option<f64> {
    let height = |contour: &DataSet| {
        let words = contour.bytes(tags::CONTOUR_DATA).split(|&byte| byte == b'\\');
        let point = words.map_while(|word| str::from_utf8(word).ok()?.trim().parse().ok()).next_array()?;
        Some(DVec3::from_array(point).dot(normal)).filter(|height| height.is_finite())
    };
    let heights = |contours: &[DataSet]| {
        spaced(contours.iter().filter(|contour| is_closed(contour)).filter_map(height).collect())
    };
    lower_median(structures.flat_map(|contours| gaps(&heights(contours))))
}

impl Structure {
    /// `usual_step` is that of the slices which the whole set is drawn on.
    pub fn new(label: &LabelEntry, contours: &[DataSet], normal: DVec3, usual_step: Option<f64>) -> Result<Self> {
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
        let step = usual_step.or(thickness).filter(|&step| step > TOLERANCE).unwrap_or(1.0);
        Ok(Self { value: label.value as i32, planes: with_empty_planes(planes, step), normal })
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
        (0.03 * area / rims).min(0.2 * area / length).min(Bounds::of(self.points()).diagonal() / 32.0).max(1e-3)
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

/// Puts an empty plane a step beyond each end, and into each gap that is too wide to be a step.
fn with_empty_planes(planes: Vec<Plane>, usual_step: f64) -> Vec<Plane> {
    let gaps = gaps(&Vec::from_iter(planes.iter().map(|plane| plane.height)));
    // A structure may be drawn on every other slice.
    let own_step = lower_median(gaps.iter().copied()).filter(|_| gaps.len() > 1).unwrap_or(usual_step);
    let steps = local_steps(&gaps);
    let joining = |gap: usize| gaps.get(gap).copied().filter(|&width| width < 1.6 * steps[gap].unwrap_or(own_step));
    let empty = |height| Plane { height, loops: vec![] };
    let mut all = Vec::<Plane>::new();
    for (index, plane) in planes.into_iter().enumerate() {
        let (height, [below, above]) = (plane.height, [index.wrapping_sub(1), index].map(joining));
        let step = below.or(above).unwrap_or(own_step);
        if below.is_none() {
            match all.pop_if(|last| height - step < last.height + 0.25 * step) {
                Some(_) => all.extend(all.last().map(|last| empty(last.height.midpoint(height)))),
                None => all.push(empty(height - step)),
            }
        }
        all.push(plane);
        all.extend(above.is_none().then(|| empty(height + step)));
    }
    all
}
