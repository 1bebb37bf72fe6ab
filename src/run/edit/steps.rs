//! Chains the steps of editing onto a grid.

use glam::{DAffine3, IVec3};

use super::limits::check_steps;
use super::{Changes, Step};
use crate::plan::{EditedForm, Edits, FilterStep, Offset, Plan};
use crate::run::isosurface::Isosurface;
use crate::run::{Context, Transform};
use isomarch_core::error::Result;
use isomarch_core::grid::{Access, Band, Content, Grid, Header, Inside, Level};
use isomarch_core::march::{Border, Missing, Topology};
use isomarch_core::mesh::MaskEdges;
use isomarch_core::observer::Stage;
use isomarch_ops::edit::{Counted, GridBasis, InsideVolume, Interval, Kernel, Labels, Region, Resampling, Volume};
use isomarch_ops::refine::CleanUp;

/// A saved distance is true up to so many of the finest steps, and clamped beyond.
const DISTANCE_BAND: f64 = 32.0;
/// Restoring edges reads distances up to so many of the coarsest steps.
const SHARP_BAND: f64 = 6.0;
/// Closing and opening leave dents and bumps below so many of the finest steps. A mask's staircase is such.
const TOLERANCE: f64 = 0.05;
const MASK_TOLERANCE: f64 = 0.3;

const DISTANCE_LEVEL: Level = Level { value: 0.0, inside: Inside::Below };

pub struct Editor<'p> {
    pub(super) plan: &'p Plan,
    pub edits: &'p Edits,
    pub(super) border: Border,
    pub(super) transform: Transform,
    /// From the grid's unit of length to the output's.
    pub(super) unit: f64,
    pub(super) context: &'p Context,
    /// The grid before any step.
    pub(super) unedited: Header,
    /// From a relief's metres to the degrees of its map.
    pub to_degrees: Option<DAffine3>,
    pub changes: Changes,
    /// In the output, once the mask has been applied.
    pub(super) mask_volume: Option<f64>,
    pub(super) mask_edges: Option<MaskEdges>,
}

impl<'p> Editor<'p> {
    pub fn new(plan: &'p Plan, header: &Header, transform: Transform, context: &'p Context) -> Self {
        Self {
            plan,
            edits: &plan.edits,
            border: plan.marching.border,
            transform,
            unit: transform.unit_scale(),
            context,
            unedited: header.clone(),
            to_degrees: None,
            mask_volume: None,
            mask_edges: None,
            changes: Changes::default(),
        }
    }

    /// Replaces an isosurface's grid by the edited one.
    pub fn edit<'a>(mut self, mut isosurface: Isosurface<'a>) -> Result<Isosurface<'a>> {
        let edits = self.edits;
        if edits.is_empty() {
            // The cache lets slabs overlap by more than a plane.
            let overlaps = self.plan.marching.missing == Missing::Open || isosurface.sharpening.is_some();
            if overlaps && isosurface.grid.source.access() != Access::Random {
                isosurface.grid = Volume::of(isosurface.grid).into_grid();
            }
            return Ok(isosurface);
        }
        let has_tolerance = edits.offsets.iter().any(|offset| matches!(offset, Offset::Close(_) | Offset::Open(_)));
        if edits.range.is_none() && (edits.interpolates() || has_tolerance) {
            isosurface = isosurface
                .with_mask_recognised(edits.filters.iter().any(|each| matches!(each, FilterStep::Blur(_))))?;
        }
        let interval = edits.range.map_or(Interval::Beyond(isosurface.level), Interval::Between);
        let was_mask = isosurface.is_mask;
        if edits.filters.is_empty() && edits.shapes_inside() {
            // A crossing's gradient is taken from the neighbours of its two samples.
            let levels = edits.range.unwrap_or([isosurface.level.value; 2]);
            isosurface.grid = isosurface.grid.narrowed_to(Band { levels, reach: 2.0 });
        }
        let (values, interval) = self.filtered(Volume::of(isosurface.grid), interval, was_mask)?;
        let is_mask = was_mask && !edits.interpolates();
        let lattice = values.header().clone();
        let (volume, level) = match interval {
            Interval::Beyond(level) if !edits.shapes_inside() => (self.missing_outside_mask(values)?, level),
            _ => {
                let (region, steps) = Region::with_range_steps(&values, interval);
                let is_of_labels = lattice.content == Content::Labels;
                self.changes.range_steps = Some(steps).filter(|_| edits.range.is_some() && !is_of_labels);
                let region = self.shaped(region, is_mask)?;
                self.in_wanted_form(region, isosurface.sharpening.is_some())
            }
        };
        isosurface.grid = volume.into_grid();
        isosurface.extent = isosurface.extent.map(|extent| self.edited_extent(&extent, &isosurface.grid.header));
        isosurface.was_mask = was_mask;
        isosurface.is_mask = is_mask && !edits.shapes_inside();
        Ok(isosurface.edited(level, (edits.growth() == 0.0).then_some(lattice), self.changes))
    }

    /// The samples of a region, and the level of its surface among them.
    fn in_wanted_form<'a>(&self, region: Region<'a>, is_sharpened: bool) -> (Volume<'a>, Level) {
        let basis = GridBasis::of(region.header());
        let distances = |band: f64| (region.distances(&basis, [-band, band]), DISTANCE_LEVEL);
        match self.edits.form {
            EditedForm::Samples => distances((DISTANCE_BAND * basis.finest_step()).max(2.0 * basis.coarsest_step())),
            EditedForm::Crossings if is_sharpened => distances(SHARP_BAND * basis.coarsest_step()),
            // Ambiguous cells are decided by values.
            EditedForm::Crossings if self.plan.marching.topology == Topology::Trilinear => {
                distances(2.0 * basis.coarsest_step())
            }
            EditedForm::Crossings => (region.0, Region::LEVEL),
        }
    }

    /// The steps that change values, and what is then inside.
    fn filtered<'a>(
        &mut self,
        mut values: Volume<'a>,
        mut interval: Interval,
        is_mask: bool,
    ) -> Result<(Volume<'a>, Interval)> {
        if !self.edits.is_empty() {
            check_steps(values.header())?;
        }
        let inside_volume = |values: &Volume, interval| {
            values.inside_volume(|header| InsideVolume::new(header, Counted::Values(interval)))
        };
        for filter in &self.edits.filters {
            let before = inside_volume(&values, interval);
            values = match filter {
                FilterStep::Resample(steps) if is_mask => {
                    let inside = Labels::of(&Region::of(&values, interval).0);
                    interval = Interval::Beyond(DISTANCE_LEVEL);
                    self.resampling(steps, values.header(), Kernel::Cubic)?.of_mask(&inside)
                }
                FilterStep::Resample(steps) => {
                    self.resampling(steps, values.header(), Kernel::Tent)?.of_values(&values)
                }
                FilterStep::Median(reach) => values.median(*reach),
                FilterStep::Blur(sigma) => values.blurred(self.checked_blur(*sigma, values.header())?),
            };
            self.changes.record(Step::FilterStep(filter.clone()), [before, inside_volume(&values, interval)]);
        }
        Ok((values, interval))
    }

    pub(super) fn resampling(&self, steps: &[f64], header: &Header, kernel: Kernel) -> Result<Resampling> {
        Resampling::new(header, self.resampled_steps(steps, header)?, self.border, kernel)
    }

    /// The steps that work on the inside.
    fn shaped<'a>(&mut self, mut region: Region<'a>, is_mask: bool) -> Result<Region<'a>> {
        let Edits { bodies, offsets, clips, form, .. } = self.edits;
        if let Some(mask) = self.measured_mask(region.header())? {
            region = self.step(Step::Mask, &region, region.intersection(&mask));
        }
        if !offsets.is_empty() {
            let margins = self.margins(region.header())?;
            region = self.cleaned(region, *bodies)?;
            // At an open border the surface goes on, so there is no cap to measure from.
            if self.border != Border::Open {
                region = region.padded(margins, self.border)?;
            }
            region = self.offset(region, is_mask)?;
        }
        if !clips.is_empty() {
            region = self.step(Step::Clip, &region, region.intersection(&self.behind_planes(region.header())));
        }
        // An offset can part a body. A mesh is cleaned again by itself.
        if *form == EditedForm::Samples { self.cleaned(region, *bodies) } else { Ok(region) }
    }

    pub(super) fn behind_planes(&self, lattice: &Header) -> Region<'static> {
        let to_grid = self.transform.conversion.inverse();
        Region::behind(lattice, self.edits.clips.iter().map(|plane| plane.transformed(to_grid)).collect())
    }

    /// The region must have room for the offsets.
    pub(super) fn offset<'a>(&mut self, mut region: Region<'a>, is_mask: bool) -> Result<Region<'a>> {
        let tolerance = GridBasis::of(region.header()).finest_step() * if is_mask { MASK_TOLERANCE } else { TOLERANCE };
        for &offset in &self.edits.offsets {
            let length = offset.length() / self.unit;
            let moved = match offset {
                Offset::Close(_) => region.closed(length, tolerance),
                Offset::Open(_) => region.opened(length, tolerance),
                Offset::Grow(_) => region.offset(length),
                Offset::Hollow { fills_cavities, .. } => {
                    region = self.cleaned(region, CleanUp { fill_cavities: fills_cavities, ..CleanUp::default() })?;
                    region.hollowed(length)
                }
            };
            region = self.step(Step::Offset(offset), &region, moved);
        }
        Ok(region)
    }

    /// Bodies are known only from the whole mesh, so this reads the region at once.
    fn cleaned<'a>(&mut self, region: Region<'a>, clean_up: CleanUp) -> Result<Region<'a>> {
        if clean_up == CleanUp::default() {
            return Ok(region);
        }
        let (header, transform, before) = (region.header(), self.transform.combined(), region.inside_volume());
        let mut surface = region.surface(self.border, transform, &self.context.progress(Stage::Reading))?;
        self.transform.scaled(clean_up).apply(&mut surface)?;
        let cleaned = Region::of_surface(&surface, header, transform, IVec3::ZERO, header.dims);
        let step = if clean_up.fill_cavities { Step::FillCavities } else { Step::ChooseBodies };
        self.changes.record(step, [before, cleaned.inside_volume()]);
        Ok(cleaned)
    }

    fn step<'a>(&mut self, step: Step, before: &Region, after: Region<'a>) -> Region<'a> {
        self.changes.record(step, [before.inside_volume(), after.inside_volume()]);
        after
    }

    /// The filtered samples, for a job that has no single level.
    pub(super) fn filtered_values<'a>(&mut self, grid: Grid<'a>) -> Result<Volume<'a>> {
        Ok(self.filtered(Volume::of(grid), Interval::Beyond(DISTANCE_LEVEL), false)?.0)
    }

    /// The same, with those outside the mask missing.
    pub fn values<'a>(mut self, grid: Grid<'a>) -> Result<Grid<'a>> {
        if self.edits.is_empty() {
            return Ok(grid);
        }
        let values = self.filtered_values(grid)?;
        Ok(self.missing_outside_mask(values)?.into_grid())
    }

    fn missing_outside_mask<'a>(&self, values: Volume<'a>) -> Result<Volume<'a>> {
        Ok(self.mask(values.header())?.map(|mask| values.missing_outside(&mask)).unwrap_or(values))
    }
}
