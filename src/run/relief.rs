//! The solid under a flat grid of heights.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use super::clip::{GridClips, place_clips};
use super::edit::Editor;
use super::isosurface::Isosurface;
use super::level::{extent_of, march};
use super::refine::Provenance;
use super::{Context, Task, Transform, Unrefined};
use crate::options::{Base, CENTER, CROP, MASK, ON_BED, RELIEF, RESAMPLE, SCALE, SPACING};
use crate::plan::{Edits, Plan, ReliefPlan, Rounding};
use isomarch_core::error::{Result, bail, empty};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Unit, f32_spacing, metres_per_degree};
use isomarch_core::grid::{Grid, Header, Inside, Level, Placement};
use isomarch_core::march::Border;
use isomarch_core::mesh::Surface;
use isomarch_core::number::rounded;
use isomarch_core::observer::Stage;
use isomarch_ops::edit::Relief;
use isomarch_ops::refine::Caps;

/// The default base, as a part of the longer side.
const BASE: f64 = 0.02;
/// A relief that is so many times as high as it is wide has its sides and its heights in different units.
const SUSPECT_STEEPNESS: f64 = 20.0;
/// In steps between samples.
const NOTABLE_ROUNDING: f64 = 0.02;

/// Heights that have been edited and smoothed.
struct Terrain {
    relief: Relief,
    header: Header,
    /// From a column, a row and a height to the input's world.
    affine: DAffine3,
    /// The least and the greatest height.
    range: [f64; 2],
    floor: f64,
    /// The length of the longer side.
    side: f64,
}

pub fn mesh(task: &Task, ReliefPlan { base, smoothing_passes, offsets }: &ReliefPlan) -> Result<Unrefined> {
    let terrain = Terrain::read(task, *base, *smoothing_passes)?;
    let mut unrefined = if offsets.is_empty() { terrain.solid(task)? } else { terrain.offset(task, offsets)? };
    unrefined.surfaces[0].name = task.reader.source.stem();
    Ok(unrefined)
}

impl Terrain {
    fn read(&Task { plan, reader, context, .. }: &Task, base: Base, smoothing_passes: usize) -> Result<Self> {
        let mut grid = reader.open(context)?;
        let [nx, ny, nz] = grid.header.named_dims();
        if nz > 1 || nx < 2 || ny < 2 {
            bail!(
                OptionMismatch,
                "{RELIEF} needs a grid that is flat along z, of 2 × 2 samples or more, and this is {nx} × {ny} × {nz}; {CROP} :,:,0:1 picks its first slice"
            );
        }
        let to_metres =
            grid.header.placement.system.is_in_degrees.then(|| project(&mut grid.header, context)).transpose()?;
        let (rescale, scale) = (&mut grid.header.rescale, grid.header.placement.system.height_scale());
        (rescale.slope, rescale.intercept) = (rescale.slope * scale, rescale.intercept * scale);
        let transform = Transform::for_grid(plan, &grid.header, context)?;
        let mut editor = Editor::new(plan, &grid.header, transform, context);
        editor.to_degrees = to_metres.map(|projection| projection.inverse());
        let grid = editor.values(grid)?;
        let (mut relief, affine) = read_relief(&grid)?;
        relief.smooth(smoothing_passes, &context.progress(Stage::Smoothing))?;
        let Some(range @ [lowest, highest]) = relief.range() else {
            return Err(empty("no sample has a height", format!("each is missing, or outside the {MASK}")));
        };

        let (counts, unit) = (steps_across(&relief, plan), transform.unit_scale());
        let side = (counts.x * affine.matrix3.x_axis.length()).max(counts.y * affine.matrix3.y_axis.length());
        let floor = lowest - if let Base::Depth(depth) = base { depth / unit } else { BASE * side };
        if base == Base::Auto && plan.marching.border != Border::Open {
            context.note(format!(
                "the floor is {} below the lowest point; set that with {RELIEF}=BASE",
                rounded(BASE * side * unit)
            ));
        }
        if highest - lowest > SUSPECT_STEEPNESS * side {
            let [height, side] = [highest - lowest, side].map(rounded);
            context.warn(format!("the relief is {height} high and only {side} wide; give the steps in the heights' unit with {SPACING}, or use {SCALE}"));
        }
        Ok(Self { relief, header: grid.header, affine, range, floor, side })
    }

    fn step(&self) -> f64 {
        self.affine.matrix3.x_axis.length().min(self.affine.matrix3.y_axis.length())
    }

    /// A lattice whose one cell is the solid's box, but for a top that is far enough up to hold no vertex, and the
    /// transform for what lies in that box.
    fn placed_box(&self, Task { plan, context, .. }: &Task) -> Result<(Placement, Transform)> {
        let &Self { affine, range: [lowest, highest], floor, side, .. } = self;
        let (margin, extent) =
            (plan.marching.margin(), steps_across(&self.relief, plan).extend(2.0 * (highest - floor) + side));
        let cell =
            affine * DAffine3::from_translation(DVec3::new(-margin, -margin, floor)) * DAffine3::from_scale(extent);
        let middle = cell.transform_point3(DVec3::new(0.5, 0.5, (highest - floor) / 2.0 / extent.z));
        let corners = Bounds { min: DVec3::ZERO, max: DVec3::ONE.with_z((highest - floor) / extent.z) }.corners();
        let corners = corners.map(|corner| cell.transform_point3(corner));
        let detail = || self.step().min((highest - lowest).max(lowest - floor) / 16.0);
        let transform = Transform::new(plan, middle, self.header.placement.system, context)?;
        Ok((Placement::new(cell, [0, 1, 2]), transform.about_own_origin(corners, detail, plan.rounding)))
    }

    fn solid(&self, task: &Task) -> Result<Unrefined> {
        let (Task { plan, context, .. }, (solid, transform)) = (task, self.placed_box(task)?);
        let (affine, border) = (transform.combined() * self.affine, plan.marching.border);
        let mut surface = Surface::from(self.relief.surface(self.floor, border, affine)?);
        surface.extent = Some(extent_of(plan, &self.header, &transform));
        if plan.rounding != Rounding::None || plan.is_refined || !plan.refining.steps().is_empty() {
            check_precision(surface.bounds(), affine.matrix3, self.range[0] - self.floor, context)?;
            surface.round();
        }
        let border = if border == Border::Open { Border::Open } else { Border::Sample };
        let provenance = Provenance {
            is_grid: true,
            mask_grid: None,
            caps: Caps::new(&solid.transformed(transform.combined()), [2; 3], border, 0.0),
            clips: place_clips(plan, solid.transformed(transform.conversion).corners([2; 3], 0.0), 0.0, &transform)?,
            ..Provenance::default()
        };
        Ok(Unrefined { surfaces: vec![surface], transform, provenance: Some(provenance) })
    }

    /// Offsets need a volume. Its samples are the depths below the terrain.
    fn offset(self, task: &Task, offsets: &Edits) -> Result<Unrefined> {
        let (Task { plan, context, .. }, (_, transform)) = (task, self.placed_box(task)?);
        let extent = extent_of(plan, &self.header, &transform);
        let (step, [lowest, highest]) = (self.step(), self.range);
        let (ends @ [first, _], floor) = if plan.marching.border == Border::Open {
            // Such a grid gets no padding, so it needs room of its own.
            let reach =
                offsets.offsets.iter().map(|offset| offset.length().abs()).sum::<f64>() / transform.unit_scale() + step;
            ([lowest - reach, highest + reach], None)
        } else {
            // The second plane lies within the base, however thin that is.
            ([self.floor + step.min(lowest - self.floor) / 2.0 - step, highest], Some(self.floor))
        };
        let mut grid = self.relief.into_depths(ends, step, floor)?;
        let planes = DAffine3::from_translation(DVec3::Z * first) * DAffine3::from_scale(DVec3::ONE.with_z(step));
        grid.header.placement =
            Placement { system: self.header.placement.system, ..Placement::new(self.affine * planes, [0, 1, 2]) };

        let mut editor = Editor::new(plan, &grid.header, transform, context);
        editor.edits = offsets;
        let mut isosurface =
            editor.edit(Isosurface::at(Level { value: 0.0, inside: Inside::Above }, grid, plan, context))?;
        isosurface.clips = GridClips::new(plan, &isosurface.grid.header, &transform)?;
        let mut unrefined = march(&isosurface, transform, task)?;
        (unrefined.surfaces[0].extent, unrefined.surfaces[0].identity.level) = (Some(extent), None);
        Ok(unrefined)
    }
}

/// The length of each side, in steps.
fn steps_across(relief: &Relief, plan: &Plan) -> DVec2 {
    DVec2::from(relief.dims.map(|side| side as f64 - 1.0)) + 2.0 * plan.marching.margin()
}

/// Turns longitudes and latitudes into metres east and north of the map's middle, at the scale that holds there.
fn project(header: &mut Header, context: &Context) -> Result<DAffine3> {
    let middle = header.placement.bounds(header.dims, 0.0).middle().with_z(0.0);
    if middle.y.abs() >= 90.0 {
        bail!(
            Malformed,
            "the map is in degrees, but its middle is at latitude {}; give its steps with {SPACING}",
            rounded(middle.y)
        );
    }
    let scale = DAffine3::from_scale(metres_per_degree(middle.y).extend(1.0));
    let projection = scale * DAffine3::from_translation(-middle);
    header.placement = header.placement.transformed(projection);
    let heights = header.placement.system.heights;
    header.placement.system = CoordinateSystem { units: Some(Unit::Metre), heights, ..CoordinateSystem::default() };
    let [longitude, latitude] = [middle.x, middle.y].map(rounded);
    let assumed = if heights.is_none() { "; heights are taken as metres" } else { "" };
    context.note(format!("degrees are turned into metres from longitude {longitude} and latitude {latitude}{assumed}"));
    Ok(projection)
}

/// The heights, and the affine that takes a column, a row and a height to the world.
fn read_relief(grid: &Grid) -> Result<(Relief, DAffine3)> {
    let header = &grid.header;
    let heights = grid.collect_values(|height| height)?;
    if header.placement.plane_origins.is_some() {
        bail!(Unsupported, "the rows are unevenly spaced; even them out with {RESAMPLE}");
    }
    let [x, y, _] = header.placement.named_axes;
    let axes = [x.min(y), x.max(y)];
    let [columns, rows] = axes.map(|axis| header.placement.affine.matrix3.col(axis));
    // Heights count from the world's origin, along the normal that points up.
    let normal = columns.cross(rows).normalize();
    let up = normal * normal[normal.abs().max_position()].signum();
    let affine = DAffine3::from_cols(columns, rows, up, header.placement.affine.translation.reject_from_normalized(up));
    Ok((Relief { dims: axes.map(|axis| header.dims[axis]), heights }, affine))
}

/// Refuses a relief whose vertices could meet when they are rounded. They are half a step apart, or the base.
fn check_precision(bounds: Bounds, steps: DMat3, base: f64, context: &Context) -> Result<()> {
    let rounding = DVec3::from(bounds.min.abs().max(bounds.max.abs()).to_array().map(f32_spacing));
    let to_indices = steps.inverse();
    let errors = DVec3::from([0, 1, 2].map(|axis| to_indices.row(axis).abs().dot(rounding)));
    let is_along_axes = steps.to_cols_array().iter().filter(|entry| **entry != 0.0).count() == 3;
    let [extent, step] = [bounds.max_abs_coordinate(), steps.x_axis.length().min(steps.y_axis.length())].map(rounded);
    if !errors.is_finite() || errors.truncate().max_element() > if is_along_axes { 0.5 } else { 0.125 } {
        bail!(
            OptionMismatch,
            "32-bit floats cannot keep vertices apart at coordinates up to {extent} in steps of {step}; \
             move the relief to the origin with {ON_BED} or {CENTER}"
        );
    }
    if errors.truncate().max_element() > NOTABLE_ROUNDING {
        context.warn(format!(
            "32-bit floats are coarse at coordinates up to {extent}, so vertices move by up to {:.0}% of a step; {ON_BED} or {CENTER} mends that",
            50.0 * errors.truncate().max_element()
        ));
    }
    if base < 4.0 * errors.z {
        bail!(
            OptionMismatch,
            "a base of {} is lost in 32-bit floats at coordinates up to {extent}; choose a deeper one",
            rounded(base)
        );
    }
    Ok(())
}
