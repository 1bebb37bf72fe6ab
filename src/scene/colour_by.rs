//! The values at the vertices that colours stand for.

use glam::DVec3;

use crate::options::{COLOUR_BY, ColourBy};
use crate::plan::Plan;
use crate::run::value_file::{LaidGrid, ValueFile};
use crate::run::{Context, Model};
use isomarch_core::error::{Result, bail};
use isomarch_core::mesh::{Surface, VertexColours};
use isomarch_core::parallel;
use isomarch_ops::distance::SignedDistance;
use isomarch_ops::measure::{Solid, check_not_too_slender, mean_curvatures, subdivided};

/// In steps. A grid ends half a step beyond its last samples, which is also where the caps of its own surfaces lie.
const REACH: f64 = 0.51;
/// For a picture, large faces are split into about so many triangles in all.
const PICTURED_TRIANGLES: f64 = 1e5;

/// A picture of walls runs from the least that is wanted to so many times that.
pub const PICTURED_WALLS: f64 = 2.0;

/// How many frames the plan's grid of values has, or 1 if there is none.
pub fn value_frames(plan: &Plan, context: &Context) -> Result<usize> {
    let file = plan.values.as_deref().map(|path| ValueFile::open(path, context)).transpose()?;
    file.filter(|file| !file.is_mesh()).map_or(Ok(1), |file| file.header(context).map(|header| header.frames))
}

pub enum VertexValues {
    Thickness,
    Curvature,
    Distance(ValueFile),
    Grid(ValueFile),
}

impl VertexValues {
    pub fn new(by: ColourBy, context: &Context) -> Result<Self> {
        Ok(match by {
            ColourBy::Thickness => Self::Thickness,
            ColourBy::Curvature => Self::Curvature,
            ColourBy::File(path) => match ValueFile::open(path, context)? {
                file if file.is_mesh() => Self::Distance(file),
                file => Self::Grid(file),
            },
        })
    }

    /// Gives the values of a grid to the surfaces of one member.
    pub fn sample(&self, model: &mut Model, context: &Context) -> Result<()> {
        let (Self::Grid(file), Some(_)) = (self, model.transform) else { return Ok(()) };
        let LaidGrid { grid, placement, is_endless } = file.grid_on(&model.surfaces, &model.layout, context)?;
        model.inputs.extend(file.files());
        // A flat grid is a map, which colours what lies above and below it.
        let mut flattening = DVec3::ONE;
        flattening[grid.header.placement.named_axes[2]] = f64::from(grid.header.named_dims()[2] > 1);
        let indices = placement.indices();
        for surface in &mut model.surfaces {
            let into_box = surface.extent.as_deref().filter(|extent| extent.is_periodic).map(|extent| {
                let own = extent.placement.indices();
                move |point| extent.placement.position((own(point) + 0.5).rem_euclid(extent.last()) - 0.5)
            });
            let value = |&vertex: &[f64; 3]| {
                let point = into_box.as_ref().map_or(vertex.into(), |into_box| into_box(vertex.into()));
                let (value, beyond) = grid.interpolated(indices(point) * flattening);
                if beyond <= REACH || is_endless { value as f32 } else { f32::NAN }
            };
            let values = parallel::map(surface.vertices.chunks(1 << 14), |run| Vec::from_iter(run.iter().map(value)));
            drop(into_box);
            set(values.concat(), surface);
        }
        let values = || model.surfaces.iter().flat_map(|surface| &surface.vertex_colours.values);
        if let missing @ 1.. = values().filter(|value| value.is_nan()).count() {
            let (name, all) = (file.name(), values().count());
            context.warn(format!(
                "{missing} of {all} vertices lie outside {name} or at its missing samples, and are grey"
            ));
        }
        Ok(())
    }

    /// Gives any other values, which are lengths and so need the surfaces in their final place.
    pub fn measure(&self, model: &mut Model, plan: &Plan) -> Result<()> {
        if plan.is_for_picture && matches!(self, Self::Thickness | Self::Distance(_)) {
            let area: f64 = model.surfaces.iter().map(|surface| surface.area()).sum();
            let longest = 2.5 * (area / PICTURED_TRIANGLES).sqrt();
            let coarse = model.surfaces.iter_mut().filter(|each| each.extent.is_none() || each.deviation.is_some());
            parallel::for_each(coarse.filter(|_| area > 0.0), |surface| surface.mesh = subdivided(surface, longest));
        }
        Surface::expect_work(&model.surfaces, 100);
        match self {
            Self::Grid(_) => {}
            Self::Curvature => {
                parallel::for_each(&mut model.surfaces, |surface| set(mean_curvatures(surface), surface))
            }
            Self::Distance(file) => {
                let distance = SignedDistance::new(file.mesh_on(model)?);
                model.inputs.extend(file.files());
                parallel::for_each(&mut model.surfaces, |surface| set(distance.at_points(&surface.vertices), surface));
            }
            Self::Thickness => {
                let solids = model.surfaces.iter_mut().filter(|surface| !surface.triangles.is_empty());
                parallel::map(solids, |surface| set_thickness(surface, plan.min_wall))
                    .into_iter()
                    .collect::<Result<()>>()?;
            }
        }
        Ok(())
    }

    /// The ends of the colour map for these values, which are finite, and the name of that map.
    pub fn usual_scale(&self, values: impl Iterator<Item = f32> + Clone) -> ([f32; 2], &'static str) {
        let range = [f32::min, f32::max].map(|extreme| values.clone().reduce(extreme).unwrap_or_default());
        let reach = match self {
            Self::Thickness | Self::Grid(_) => return (range, "viridis"),
            Self::Distance(_) => range[1].max(-range[0]),
            // A few sharp places would leave all else white.
            Self::Curvature => {
                let mut sizes = Vec::from_iter(values.map(f32::abs).chain([0.0]));
                let place = sizes.len() * 19 / 20;
                *sizes.select_nth_unstable_by(place, f32::total_cmp).1
            }
        };
        ([-reach, reach], "RdBu_r")
    }
}

fn set(values: Vec<f32>, surface: &mut Surface) {
    surface.vertex_colours = VertexColours { values, ..VertexColours::default() };
}

/// The picture of a check of walls shows those in place of the local thickness, which also falls towards every edge.
fn set_thickness(surface: &mut Surface, min_wall: Option<f64>) -> Result<()> {
    check_not_too_slender(surface)?;
    let Some(solid) = Solid::of(surface, surface.extent.is_none()) else {
        bail!(
            OptionMismatch,
            "{COLOUR_BY} thickness needs a solid, and {} is none; `isomarch stats --check` says why",
            surface.in_words()
        );
    };
    let values;
    match min_wall {
        Some(least) => (surface.mesh, values) = solid.vertex_walls(least, PICTURED_WALLS * least),
        None => values = solid.vertex_thicknesses(),
    }
    set(values, surface);
    Ok(())
}
