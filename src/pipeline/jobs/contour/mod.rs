//! Contours of a flat grid, or of planes through a volume.

mod files;
mod levels;
mod planes;
mod solids;
mod summary;

use std::path::Path;

use glam::{DAffine3, DVec3};

use self::files::Files;
pub use self::planes::CutPlane;
pub use self::summary::ContourSummary;
use crate::pipeline::{Context, Pipeline, SceneOptions, Source, are_finite, require};
use isomarch_core::contour::{Contour, simplify};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, Plane, direction, local_origin};
use isomarch_core::grid::{Header, Slicer};
use isomarch_core::hint::{BANDS, BORDER, EVERY, EXTRUDE, INSIDE, LAYERS, LEVEL, PLANE, SDF, SHARP, TOLERANCE};
use isomarch_core::march::{Border, ContourSettings, Missing, Region, SlabTotals, clearance, flat_clearance};
use isomarch_core::parallel;
use isomarch_formats::contour::{Drawing, Figure};
use isomarch_formats::{Target, Targets};

const MAX_FIGURES: usize = 1_000_000;

/// What [`Pipeline::contours`] outlines, beyond the pipeline's own levels.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ContourOptions {
    /// Filled in from the pipeline's levels, once they are numbers.
    pub(crate) levels: Vec<f64>,
    /// Takes as levels the multiples of this within the samples' range.
    pub every: Option<f64>,
    /// Outlines the regions between consecutive levels.
    pub bands: bool,
    /// The plane along which a volume is cut.
    pub plane: Option<CutPlane>,
    /// The distance between parallel planes that cut the whole volume.
    pub layers: Option<f64>,
    /// Drops points that lie within this distance of the outline.
    pub tolerance: Option<f64>,
    /// The height of the solids that go to mesh formats.
    pub extrude: Option<f64>,
}

/// The contour of one level or band, on one plane.
#[derive(Debug, Clone)]
pub struct Outline {
    /// In the plane's coordinates.
    pub contour: Contour,
    pub(crate) summary: ContourSummary,
}

impl Pipeline {
    /// Runs marching squares on a flat grid, or on planes through a volume, and writes the result to each of `paths`. Of
    /// the placing options, only the conversion and the centring apply, and nothing is refined.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), or if an option is given that is for meshes alone.
    pub fn contours(
        &self,
        source: &Source,
        options: &ContourOptions,
        paths: &[impl AsRef<Path>],
    ) -> Result<Vec<Outline>> {
        let all = paths.iter().map(|path| Target::Path(path.as_ref().into())).collect();
        let drawing = self.contour(source, options, &Targets { all, ..Targets::default() })?;
        let summaries = options.summaries(&drawing, false);
        Ok(drawing
            .figures
            .into_iter()
            .zip(summaries)
            .map(|(figure, summary)| Outline { contour: figure.contour, summary })
            .collect())
    }

    pub(crate) fn contour_summaries(
        &self,
        source: &Source,
        options: &ContourOptions,
        targets: &Targets,
        per_polygon: bool,
    ) -> Result<Vec<ContourSummary>> {
        Ok(options.summaries(&self.contour(source, options, targets)?, per_polygon))
    }

    fn check_contour(&self, options: &ContourOptions) -> Result<()> {
        let is_length = |length: f64| length.is_finite() && length > 0.0;
        for (option, length) in [(EVERY, options.every), (LAYERS, options.layers), (EXTRUDE, options.extrude)] {
            require(length.is_none_or(is_length), option, "finite and above zero")?;
        }
        require(
            options.tolerance.is_none_or(|length| length == 0.0 || is_length(length)),
            TOLERANCE,
            "finite and not negative",
        )?;
        let is_plane = |plane| match plane {
            CutPlane::Across { axis, offset } => axis < 3 && offset.is_finite(),
            CutPlane::Through { point, normal } => are_finite(&point) && direction(normal).is_some(),
        };
        require(options.plane.is_none_or(is_plane), PLANE, "finite, with a normal that is not zero")?;
        let Self { surface, edit, .. } = self;
        let is_for_meshes =
            self.refine.has_steps() || self.place.scales_turns_or_shifts() || self.scene != SceneOptions::default();
        if is_for_meshes
            || surface.is_by_label()
            || surface.blocky
            || edit.relief.is_some()
            || edit.missing != Missing::default()
        {
            bail!(
                InvalidOptions,
                "contours have no labels, colours or reliefs, and are not refined, scaled, turned or moved; leave that out"
            );
        }
        if options.every.is_some() && !surface.thresholds().is_empty() {
            bail!(InvalidOptions, "{EVERY} chooses the levels, so it cannot be used with {LEVEL}");
        }
        if options.bands && surface.level_request().1.is_some() {
            bail!(InvalidOptions, "{BANDS} lie between levels, so they cannot be used with {INSIDE} or {SDF}");
        }
        if self.surface.border == Border::Open && (options.bands || options.extrude.is_some()) {
            bail!(InvalidOptions, "{BANDS} and {EXTRUDE} need closed regions; choose {BORDER} voxel or sample");
        }
        if options.bands && self.surface.sharp.is_some() {
            bail!(InvalidOptions, "{SHARP} works on the outlines of levels, so it cannot be used with {BANDS}");
        }
        Ok(())
    }

    fn contour(&self, source: &Source, options: &ContourOptions, targets: &Targets) -> Result<Drawing> {
        self.check_contour(options)?;
        let files = Files::new(targets, options)?;
        self.run(source, |source, context| {
            let (pipelines, source) = &self.numeric_levels(source, context)?;
            let levels = pipelines.iter().filter_map(|pipeline| pipeline.surface.only_number()).collect();
            let options = &ContourOptions { levels, ..options.clone() };
            let highest_level = options.levels.iter().copied().fold(context.highest_level, f64::max);
            let context = &Context { highest_level, rounds_in_place: files.round_in_place(), ..context.clone() };
            let drawing = Drawing { ascii: targets.ascii, ..pipelines[0].draw(source, options, context)? };
            context.start.check()?;
            files.write(&drawing, options, source, context)?;
            Ok(drawing)
        })
    }

    fn draw(&self, source: &Source, options: &ContourOptions, context: &Context) -> Result<Drawing> {
        let grid = self.read.open_upright(source, context)?;
        let unpadded = grid.header.clone();
        options.check_planes(&unpadded)?;
        let (mut isosurface, regions) = options.regions(grid, self, context)?;
        let margin = if self.surface.border == Border::Voxel { 0.5 } else { 0.0 };
        let header = &mut isosurface.grid.header;
        let system = self.place.converted(header.placement.system)?;
        let conversion = header.placement.system.conversion_to(system);
        let height_scale =
            options.has_heights(header).then_some(conversion.matrix3.z_axis.z * header.placement.system.height_scale());
        header.placement = header.placement.transformed(conversion);
        header.placement.system = system;
        let mut planes = options.planes(header, margin)?;
        if self.place.center {
            let middle = unpadded.placement.transformed(conversion).bounds(unpadded.dims, 0.0).middle();
            header.placement.set_origin(header.placement.affine.translation - middle);
            planes.iter_mut().for_each(|plane| plane.offset -= plane.normal.dot(middle));
        }
        let bounds = header.placement.bounds(header.dims, 0.5);
        let step = || header.placement.finest_step();
        let origin = options.extrude.map_or(DVec3::ZERO, |_| local_origin(bounds, step, context.rounds_in_place));
        let settings = ContourSettings {
            border: self.surface.border,
            topology: self.surface.topology,
            clearance: options.clearance(header, origin)?,
        };

        if planes.len() * regions.len() > MAX_FIGURES {
            bail!(
                TooLarge,
                "{} levels on {} layers are past the limit of {MAX_FIGURES} contours",
                regions.len(),
                planes.len()
            );
        }
        let function = isosurface.sharpening.as_ref().and(isosurface.grid.source.function());
        let slicer = Slicer::new(&isosurface.grid, &planes, margin)?.with_function(function);
        let on_plane = |(layer, &plane): (usize, &Plane)| {
            let section = slicer.section(plane)?;
            if planes.len() == 1 && regions.len() == 1 && section.is_border_inside(isosurface.level_in_grid()) {
                isosurface.warn_of_enclosing();
            }
            let (mut contours, missing): (Vec<_>, Vec<_>) =
                parallel::map(&regions, |&region| settings.trace(&section, region)).into_iter().unzip();
            if let Some(sharpening) = &isosurface.sharpening {
                let levels = Vec::from_iter(regions.iter().filter_map(|region| region.level()));
                sharpening.restore_corners(&mut contours, &levels, &section, settings)?;
            }
            parallel::for_each(&mut contours, |contour| contour.transform(section.affine));
            options.tolerance.inspect(|&tolerance| simplify(&mut contours, tolerance, options.extrude.is_some()));
            let layer = options.layers.map(|_| layer);
            let figures =
                contours.into_iter().zip(&regions).map(|(contour, &region)| Figure { contour, region, plane, layer });
            Ok((Vec::from_iter(figures), Bounds::of(section.corners().map(|corner| corner.extend(0.0))), missing[0]))
        };
        let system = isosurface.grid.header.placement.system;
        let mut drawing =
            Drawing { figures: vec![], page: Bounds::default(), system, height_scale, origin, ascii: false };
        let mut totals = SlabTotals::default();
        for (figures, page, missing) in
            parallel::map(planes.iter().enumerate(), on_plane).into_iter().collect::<Result<Vec<_>>>()?
        {
            drawing.figures.extend(figures);
            drawing.page = drawing.page.union(page);
            // An oblique plane has missing samples wherever it leaves the volume, which is no news.
            totals.missing += if options.cuts_a_volume() { 0 } else { missing };
        }
        // Only a single level on a flat grid is checked against the samples: that is cheap, and some of several
        // levels are bound to lie on samples.
        totals.crosses_between_samples = options.cuts_a_volume() || regions.len() > 1 || options.bands;
        // An edited grid is contoured at a level of its own, which would mean nothing to the user.
        if isosurface.level_in_grid() != isosurface.level {
            drawing.figures.iter_mut().for_each(|figure| figure.region = Region::Inside(isosurface.level));
        }
        isosurface.check_result(totals, drawing.figures.iter().all(|figure| figure.contour.is_empty()), "contour")?;
        Ok(drawing)
    }
}

impl ContourOptions {
    fn cuts_a_volume(&self) -> bool {
        self.plane.is_some() || self.layers.is_some()
    }

    /// Whether the levels are heights above a flat grid. One outline of a picture or an array is not: it is to be cut.
    fn has_heights(&self, header: &Header) -> bool {
        let system = header.placement.system;
        !self.cuts_a_volume()
            && system.space.is_none()
            && (header.is_map() || self.every.is_some() || self.levels.len() > 1)
    }

    fn clearance(&self, header: &Header, origin: DVec3) -> Result<f64> {
        match self.extrude {
            // Twice a mesh's, since a band's two sides may come within half of it.
            Some(_) => clearance(&header.placement.transformed(DAffine3::from_translation(-origin)), header.dims)
                .map(|clearance| (2.0 * clearance).min(0.25)),
            None => flat_clearance(&header.placement, header.dims),
        }
    }
}
