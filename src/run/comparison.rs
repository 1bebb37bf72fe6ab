//! How far two surfaces are apart, and how much their solids overlap.

use glam::DVec3;

use super::measuring::MANY_OBJECTS;
use super::metrics::Summary;
use crate::options::CompareOptions;
use isomarch_core::geometry::Unit;
use isomarch_core::mesh::{Extent, Staircase, Surface};
use isomarch_ops::distance;
use isomarch_ops::measure::{dice_by_volume, dice_by_voxels};

/// About how many points are taken on each surface.
const POINTS: f64 = 200_000.0;
/// Among many objects, a small surface gets so many for each triangle, and at least so many. The triangles of a grid
/// are no larger than the details of the other surface, so they need fewer than those of a mesh file.
const POINTS_OF_MESH: [f64; 2] = [64.0, 4096.0];
const POINTS_OF_GRID: [f64; 2] = [16.0, 128.0];

/// Of a surface of the first source and its counterpart in the second. Each field is the JSON key of the same name.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// That of the first source which has the surface, for what tells it from the others.
    pub summary: Summary,
    /// The greatest distance from a point of either surface to the other. Distances are `None` if one source lacks it.
    pub hausdorff: Option<f64>,
    /// The greater of the two surfaces' 95th percentiles of that distance.
    pub hausdorff95: Option<f64>,
    /// Its mean over both surfaces, by area.
    pub mean: Option<f64>,
    /// Its root mean square.
    pub rms: Option<f64>,
    /// The first's volume, or 0 if it is lacking. `None` if it is open.
    pub volume_a: Option<f64>,
    /// The same for the second.
    pub volume_b: Option<f64>,
    /// Twice what the two share, over their sum: by voxels for masks on one grid, and else by volume.
    pub dice: Option<f64>,
    /// What they share, over their union.
    pub iou: Option<f64>,
    /// With a [`tolerance`](CompareOptions::tolerance): the share of both areas that lies within it of the other surface.
    pub surface_dice: Option<f64>,
    /// Whether its level is needed to tell it from the others.
    pub(crate) has_levels: bool,
}

impl Comparison {
    /// `pairs` is how many such comparisons the job has.
    pub(crate) fn of(
        pair @ [a, b]: [Option<&Surface>; 2],
        pairs: usize,
        options: &CompareOptions,
        units: Option<Unit>,
    ) -> Self {
        let either = a.or(b).expect("a pair has a surface");
        let [volume_a, volume_b] = pair.map(|surface| surface.map_or(Some(0.0), |surface| surface.volume()));
        let both =
            a.zip(b).map(|(a, b)| ([a, b], if pairs > MANY_OBJECTS { points_among_many([a, b]) } else { POINTS }));
        let distances =
            both.map(|([a, b], points)| distance::Comparison::of(a, b, points, options.tolerance.unwrap_or(0.0)));
        let dice = volume_a.and(volume_b).map(|_| match both {
            Some(([a, b], points)) => match common_grid([a, b]) {
                Some(grid) => dice_by_voxels([a, b], &grid.placement),
                None => dice_by_volume([a, b], 4.0 * points),
            },
            None => 0.0,
        });
        let distances = distances.as_ref();
        Self {
            summary: Summary::new(&either.measures(), either, units),
            hausdorff: distances.map(|each| each.hausdorff),
            hausdorff95: distances.map(|each| each.hausdorff95),
            mean: distances.map(|each| each.mean),
            rms: distances.map(|each| each.rms),
            volume_a,
            volume_b,
            dice,
            iou: dice.map(|dice| dice / (2.0 - dice)),
            surface_dice: options.tolerance.map(|_| distances.map_or(0.0, |each| each.within_tolerance)),
            has_levels: either.identity.level_name.is_some(),
        }
    }
}

fn points_among_many(surfaces @ [a, b]: [&Surface; 2]) -> f64 {
    let are_marched = surfaces.iter().all(|surface| surface.extent.is_some() && surface.deviation.is_none());
    let [per_triangle, least] = if are_marched { POINTS_OF_GRID } else { POINTS_OF_MESH };
    (per_triangle * a.triangles.len().max(b.triangles.len()) as f64).clamp(least, POINTS)
}

/// If both are masks whose voxels lie in the same places, however those are cropped and stored, the grid of the first.
fn common_grid(surfaces: [&Surface; 2]) -> Option<&Extent> {
    let [a, b] = surfaces.map(|surface| {
        let is_mask =
            || surface.label.is_some() || surface.staircase == Staircase::OfMask || surface.smooth_area(None).is_some();
        let extent = surface.extent.as_deref().filter(|extent| !extent.is_of_outlines && !extent.is_of_heights);
        extent.filter(|_| surface.deviation.is_none() && is_mask()).map(Extent::marched)
    });
    let has_samples_of = |own: &Extent, other: &Extent| {
        let (indices, last) = (own.placement.indices(), other.last());
        let some = [DVec3::ZERO, (last / 2.0).floor(), last].into_iter().chain(DVec3::AXES);
        some.map(|at| indices(other.placement.position(at))).all(|at| at.abs_diff_eq(at.round(), 0.02))
    };
    let (a, b) = a.zip(b)?;
    (has_samples_of(a, b) && has_samples_of(b, a)).then_some(a)
}
