//! Chains the steps of editing onto a grid.

use std::sync::Arc;

use glam::{DAffine3, IVec3};

use super::{Changes, EditOptions};
use crate::pipeline::isosurface::Isosurface;
use crate::pipeline::{Context, Pipeline, ReadOptions, RefineOptions, Transform};
use isomarch_core::error::Result;
use isomarch_core::grid::{Access, Content, Grid, Header, Inside, Level};
use isomarch_core::hint::{BLUR, CLIP, CLOSE, GROW, HOLLOW, MASK, MEDIAN, OPEN, RESAMPLE};
use isomarch_core::march::{Border, Missing, Topology};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;
use isomarch_ops::edit::{Counted, Frame, InsideVolume, Interval, Kernel, Labels, Region, Resampling, Volume};
use isomarch_ops::refine::CleanUp;

/// A saved distance is true up to so many of the finest steps, and clamped beyond.
const DISTANCE_BAND: f64 = 32.0;
/// Restoring edges reads distances up to so many of the coarsest steps.
const SHARP_BAND: f64 = 6.0;
/// Closing and opening leave dents and bumps below so many of the finest steps. A mask's staircase is such.
const TOLERANCE: f64 = 0.05;
const MASK_TOLERANCE: f64 = 0.3;

const DISTANCE_LEVEL: Level = Level { value: 0.0, inside: Inside::Below };

/// What an edited grid is wanted as.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// For the kernel. The samples may tell only which side they are on.
    Crossings,
    /// To be saved, summarised or contoured.
    Samples,
}

pub struct Editor<'p> {
    pub(super) options: &'p EditOptions,
    pub(super) read: &'p ReadOptions,
    pub(super) refine: &'p RefineOptions,
    pub(super) border: Border,
    topology: Topology,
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
}

impl Pipeline {
    pub(in crate::pipeline) fn editor<'p>(
        &'p self,
        header: &Header,
        transform: Transform,
        context: &'p Context,
    ) -> Editor<'p> {
        let unit = transform.unit_scale();
        Editor {
            options: &self.edit,
            read: &self.read,
            refine: &self.refine,
            border: self.surface.border,
            topology: self.surface.topology,
            transform,
            unit,
            context,
            unedited: header.clone(),
            to_degrees: None,
            mask_volume: None,
            changes: Changes::default(),
        }
    }
}

impl Editor<'_> {
    /// Replaces an isosurface's grid by the edited one.
    pub fn edit<'a>(mut self, mut isosurface: Isosurface<'a>, form: Form) -> Result<Isosurface<'a>> {
        let options = self.options;
        if options.grid_step(form).is_none() {
            // The cache lets slabs overlap by more than a plane.
            let overlaps = options.missing == Missing::Open || isosurface.sharpening.is_some();
            if overlaps && isosurface.grid.source.access() != Access::Random {
                isosurface.grid = Volume::of(isosurface.grid).into_grid();
            }
            return Ok(isosurface);
        }
        if options.range.is_none() && (options.interpolates() || options.close + options.open > 0.0) {
            isosurface = isosurface.with_mask_recognised(options.blur > 0.0)?;
        }
        let interval = options.range.map_or(Interval::Beyond(isosurface.level), Interval::Between);
        let was_mask = isosurface.is_mask;
        let (values, interval) = self.filtered(Volume::of(isosurface.grid), interval, was_mask)?;
        let is_mask = was_mask && !options.interpolates();
        let lattice = values.header().clone();
        let (volume, level) = match interval {
            Interval::Beyond(level) if options.region_step(form).is_none() => (values, level),
            _ => {
                let (region, steps) = Region::with_range_steps(&values, interval);
                let is_of_labels = lattice.content == Content::Labels;
                self.changes.range_steps = Some(steps).filter(|_| options.range.is_some() && !is_of_labels);
                let region = self.shaped(region, form, is_mask)?;
                let frame = Frame::of(region.header());
                let distances = |band: f64| (region.distances(&frame, [-band, band]), DISTANCE_LEVEL);
                match form {
                    Form::Samples => distances((DISTANCE_BAND * frame.finest_step()).max(2.0 * frame.coarsest_step())),
                    Form::Crossings if isosurface.sharpening.is_some() => distances(SHARP_BAND * frame.coarsest_step()),
                    // Ambiguous cells are decided by values.
                    Form::Crossings if self.topology == Topology::Trilinear => distances(2.0 * frame.coarsest_step()),
                    Form::Crossings => (region.0, Region::LEVEL),
                }
            }
        };
        isosurface.grid = volume.into_grid();
        isosurface.extent = isosurface.extent.map(|extent| self.edited_extent(&extent, &isosurface.grid.header));
        isosurface.was_mask = was_mask;
        isosurface.is_mask = is_mask && options.region_step(form).is_none();
        Ok(isosurface.edited(level, (options.grow <= 0.0).then_some(lattice), self.changes))
    }

    /// The steps that change values, and what is then inside.
    pub fn filtered<'a>(
        &mut self,
        mut values: Volume<'a>,
        mut interval: Interval,
        is_mask: bool,
    ) -> Result<(Volume<'a>, Interval)> {
        let inside_volume = |values: &Volume, interval| {
            values.inside_volume(|header| InsideVolume::new(header, Counted::Values(interval)))
        };
        let mut before = self.options.filter().map(|_| inside_volume(&values, interval));
        let mut record = |changes: &mut Changes, name, values: &Volume, interval| {
            let after: Arc<InsideVolume> = inside_volume(values, interval);
            before.replace(after.clone()).inspect(|before| changes.record(name, [before.clone(), after]));
        };
        if !self.options.resample.is_empty() {
            let resampling = self.resampling(values.header(), is_mask)?;
            (values, interval) = match is_mask {
                true => (
                    resampling.of_mask(&Labels::of(&Region::of(&values, interval).0)),
                    Interval::Beyond(DISTANCE_LEVEL),
                ),
                false => (resampling.of_values(&values), interval),
            };
            record(&mut self.changes, RESAMPLE.into(), &values, interval);
        }
        if self.options.median > 0 {
            values = values.median(self.options.median);
            record(&mut self.changes, MEDIAN.into(), &values, interval);
        }
        if self.options.blur > 0.0 {
            self.check_blur(values.header())?;
            values = values.blurred(self.options.blur / self.unit);
            record(&mut self.changes, named(BLUR, self.options.blur), &values, interval);
        }
        Ok((values, interval))
    }

    pub(super) fn resampling(&self, header: &Header, of_distances: bool) -> Result<Resampling> {
        let kernel = if of_distances { Kernel::Cubic } else { Kernel::Tent };
        Resampling::new(header, self.resampled_steps(header)?, self.border, kernel)
    }

    /// The steps that work on the inside.
    fn shaped<'a>(&mut self, mut region: Region<'a>, form: Form, is_mask: bool) -> Result<Region<'a>> {
        if let Some(mask) = self.measured_mask(region.header())? {
            region = self.step(MASK.into(), &region, region.intersection(&mask));
        }
        if self.options.offset().is_some() {
            let margins = self.margins(region.header())?;
            region = self.cleaned(region, self.choice_of_bodies())?;
            // At an open border the surface goes on, so there is no cap to measure from.
            if self.border != Border::Open {
                region = region.padded(margins, self.border)?;
            }
            region = self.offset(region, is_mask)?;
        }
        if form == Form::Samples && !self.options.clip.is_empty() {
            region = self.step(CLIP.into(), &region, region.intersection(&self.behind_planes(region.header())));
        }
        // An offset can part a body. A mesh is cleaned again by itself.
        if form == Form::Samples && self.options.offset().is_some() {
            region = self.cleaned(region, self.choice_of_bodies())?;
        }
        Ok(region)
    }

    pub(super) fn behind_planes(&self, lattice: &Header) -> Region<'static> {
        let to_grid = self.transform.conversion.inverse();
        Region::behind(lattice, self.options.planes().map(|plane| plane.transformed(to_grid)).collect())
    }

    pub(super) fn choice_of_bodies(&self) -> CleanUp {
        CleanUp { fill_cavities: false, ..self.refine.clean_up(&self.transform) }
    }

    /// The region must have room for the offsets.
    pub(super) fn offset<'a>(&mut self, mut region: Region<'a>, is_mask: bool) -> Result<Region<'a>> {
        let &EditOptions { close, open, grow, hollow, .. } = self.options;
        let tolerance = Frame::of(region.header()).finest_step() * if is_mask { MASK_TOLERANCE } else { TOLERANCE };
        if close > 0.0 {
            region = self.step(named(CLOSE, close), &region, region.closed(close / self.unit, tolerance));
        }
        if open > 0.0 {
            region = self.step(named(OPEN, open), &region, region.opened(open / self.unit, tolerance));
        }
        if grow != 0.0 {
            region = self.step(named(GROW, grow), &region, region.offset(grow / self.unit));
        }
        if hollow > 0.0 {
            region =
                self.cleaned(region, CleanUp { fill_cavities: self.refine.fill_cavities, ..CleanUp::default() })?;
            region = self.step(named(HOLLOW, hollow), &region, region.hollowed(hollow / self.unit));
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
        clean_up.apply(&mut surface)?;
        let cleaned = Region::of_surface(&surface, header, transform, IVec3::ZERO, header.dims);
        let name = if clean_up.fill_cavities { "filling the cavities" } else { "choosing the bodies" };
        self.changes.record(name.into(), [before, cleaned.inside_volume()]);
        Ok(cleaned)
    }

    fn step<'a>(&mut self, name: String, before: &Region, after: Region<'a>) -> Region<'a> {
        self.changes.record(name, [before.inside_volume(), after.inside_volume()]);
        after
    }

    /// For a job that has no single level: the filtered samples, and the flags of the mask on their lattice.
    pub fn values_and_mask<'a>(mut self, grid: Grid<'a>) -> Result<(Grid<'a>, Option<Grid<'static>>)> {
        if self.options.grid_step(Form::Crossings).is_none() {
            return Ok((grid, None));
        }
        let (values, _) = self.filtered(Volume::of(grid), Interval::Beyond(DISTANCE_LEVEL), false)?;
        let mask = self.mask(values.header())?.map(|mask| mask.0.into_grid());
        Ok((values.into_grid(), mask))
    }
}

pub(super) fn named(option: &str, length: f64) -> String {
    format!("{option} {}", exact(length))
}
