//! Opens the grid of a source, and places and crops it.

mod geometry;
mod raw;
mod sampling;

use std::ops::Range;
use std::sync::Arc;

pub use self::raw::RawLayout;
use super::source::{Decoded, Kind, Source};
use super::{Context, are_finite, first_given, require};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Content, Grid, Placement};
use isomarch_core::hint::{AXES, BOUNDS, CROP, DATASET, FRAME, ORIGIN, RESOLUTION, SHAPE, SPACING, STEP};
use isomarch_formats::grid::{self, Axes, Request};
use isomarch_formats::{Input, mesh};

/// Which grid of a source is read, and where it lies. What is left at its default comes from the file.
///
/// `spacing`, `bounds` and `crop` take one entry for all axes, or one per axis. For a flat grid, z may be left out.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The array within a file, the resolution level of an OME-Zarr image, or the series within a folder.
    pub dataset: Option<String>,
    /// The time point or channel, counted from 0.
    pub frame: Option<usize>,
    /// Makes an object of each of these frames, all at one level. An end of `usize::MAX` means the last frame.
    pub frames: Option<Range<usize>>,
    /// The names of a bare array's axes, first to last, such as `zyx`. In a file, `t` or `c` names an axis of frames.
    pub axes: Option<String>,
    /// Reads the file as samples without a header.
    pub raw: Option<RawLayout>,
    /// The unit of the input's coordinates.
    pub units: Option<Unit>,
    /// The top three rows of the matrix that takes the indices `[i, j, k, 1]` to a position.
    pub affine: Option<[[f64; 4]; 3]>,
    /// The lengths of the steps between samples. Their directions stay.
    pub spacing: Vec<f64>,
    /// The position of the first sample.
    pub origin: Option<[f64; 3]>,
    /// The positions of the first and the last sample, which lays the grid along the axes. For a function the
    /// default is −1 to 1.
    pub bounds: Vec<[f64; 2]>,
    /// Puts the bounds of a formula around its shapes. That is the default for a formula that names a file.
    pub auto_bounds: bool,
    /// How many samples of a function are computed along the longest side. Default: 128.
    pub resolution: Option<u32>,
    /// The ranges of indices that are kept. An end of `usize::MAX` means the last sample. Samples stay where they were.
    pub crop: Vec<Range<usize>>,
    /// Keeps every nth sample along each axis.
    pub step: Option<usize>,
}

/// Whether a grid is opened for its values or for its labels, which some formats store differently.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The layers of a segmentation count as one.
    Values,
    /// They do not.
    Samples,
    Labels,
    /// As values, but degrees will be turned into metres.
    Heights,
}

impl ReadOptions {
    pub(super) fn check(&self, source: &Source) -> Result<()> {
        let are_steps = self.spacing.iter().all(|step| step.is_finite() && *step != 0.0);
        let are_spans = are_finite(self.bounds.as_flattened()) && self.bounds.iter().all(|[first, last]| first != last);
        require(are_steps && self.spacing.len() <= 3, SPACING, "up to three finite numbers other than zero")?;
        require(are_spans && self.bounds.len() <= 3, BOUNDS, "up to three pairs of different finite numbers")?;
        require(are_finite(self.origin.iter().flatten()), ORIGIN, "finite")?;
        require(
            self.crop.len() <= 3 && !self.crop.iter().any(Range::is_empty),
            CROP,
            "up to three ranges, none empty",
        )?;
        let is_range = |frames: &Range<usize>| !frames.is_empty() && self.frame.is_none();
        require(self.frames.as_ref().is_none_or(is_range), FRAME, "one frame, or one range that is not empty")?;
        require(self.step != Some(0), STEP, "1 or more")?;
        require(self.resolution.is_none_or(|count| count >= 2), RESOLUTION, "2 or more")?;

        let is_field = source.is_field();
        if self.auto_bounds && !(matches!(source.0, Kind::Formula { .. }) && self.bounds.is_empty()) {
            bail!(InvalidOptions, "{BOUNDS} auto goes around the shapes of a formula; leave it out");
        }
        if !is_field && self.resolution.is_some() {
            bail!(InvalidOptions, "{RESOLUTION} is for functions and distances; {STEP} thins a file's samples");
        }
        if !is_field && !self.bounds.is_empty() && !self.spacing.is_empty() {
            bail!(InvalidOptions, "{BOUNDS} sets the spacing of a file, so it cannot be used with {SPACING}");
        }
        if self.resolution.is_some() && !self.spacing.is_empty() {
            bail!(InvalidOptions, "{RESOLUTION} sets the spacing, so it cannot be used with {SPACING}");
        }
        if is_field && (self.origin.is_some() || self.affine.is_some()) {
            bail!(
                InvalidOptions,
                "a function is placed by {BOUNDS} alone, so {ORIGIN} cannot be used with it, nor an affine"
            );
        }
        if self.origin.is_some() && !self.bounds.is_empty() {
            bail!(InvalidOptions, "{BOUNDS} sets the origin, so it cannot be used with {ORIGIN}");
        }
        self.raw.as_ref().map(RawLayout::resolved).transpose()?;
        let file_only = [
            (FRAME, self.frame.is_some() || self.frames.is_some()),
            (DATASET, self.dataset.is_some()),
            (SHAPE, self.raw.is_some()),
            (AXES, self.axes.is_some() && is_field),
        ];
        match first_given(&file_only).filter(|_| !source.is_of_files()) {
            Some(option) => bail!(InvalidOptions, "{option} is for files, not for an array or a function"),
            None => Ok(()),
        }
    }

    fn parsed_axes(&self) -> Result<Option<Axes>> {
        self.axes.as_deref().map(str::parse).transpose().map_err(|cause| error!(InvalidOptions, "{AXES}: {cause}"))
    }

    /// The format and the bytes of a source that is to be read as a mesh.
    pub(super) fn mesh_file<'s>(&self, source: &'s Source) -> Result<Option<(&'static mesh::Format, &'s Input)>> {
        match &source.0 {
            Kind::File { input, refuses_meshes: false, .. } if self.raw.is_none() => {
                Ok(mesh::Format::of(input)?.map(|format| (format, input)))
            }
            _ => Ok(None),
        }
    }

    /// An option that is given, and has no meaning for a mesh file.
    pub(super) fn grid_option(&self) -> Option<&'static str> {
        first_given(&[
            (DATASET, self.dataset.is_some()),
            (FRAME, self.frame.is_some()),
            (AXES, self.axes.is_some()),
            ("an affine", self.affine.is_some()),
            (SPACING, !self.spacing.is_empty()),
            (ORIGIN, self.origin.is_some()),
            (BOUNDS, !self.bounds.is_empty()),
            (CROP, !self.crop.is_empty()),
            (STEP, self.step.is_some()),
        ])
    }

    /// The grid, placed and cropped.
    pub(super) fn open<'a>(&self, source: &'a Source, context: &Context) -> Result<Grid<'a>> {
        if let Kind::File { decoded: Some(decoded), .. } = &source.0 {
            return Ok(Grid::new(decoded.header.clone(), decoded.planes.clone()));
        }
        self.cropped(self.open_whole(source, Purpose::Values, context)?, context)
    }

    /// The same, but of a segmentation in layers it gives only one, as it is stored.
    pub(super) fn open_samples<'a>(&self, source: &'a Source, context: &Context) -> Result<Grid<'a>> {
        self.cropped(self.open_whole(source, Purpose::Samples, context)?, context)
    }

    /// The same source, whose grid `open` gives any number of times from one read of the file.
    pub(super) fn decoded<'a>(&self, source: &Source<'a>, context: &Context) -> Result<Source<'a>> {
        self.kept_open(source, context, |grid| grid::decoded(grid, context.temp_dir.as_deref()))
    }

    /// The same source, for which `open` gives what `prepare` has made of a file's grid.
    pub(super) fn kept_open<'a>(
        &self,
        source: &Source<'a>,
        context: &Context,
        prepare: impl FnOnce(Grid<'static>) -> Result<Grid<'static>>,
    ) -> Result<Source<'a>> {
        let mut source = source.clone();
        if let Kind::File { input, decoded: decoded @ None, .. } = &mut source.0 {
            let read = || {
                let mut grid = self.open_file(input, Purpose::Values, context)?;
                self.place(&mut grid.header)?;
                prepare(self.cropped(grid, context)?)
            };
            let Grid { header, source } = read().map_err(|error| error.about(&input.name))?;
            *decoded = Some(Arc::new(Decoded { header, planes: source.into() }));
        }
        Ok(source)
    }

    /// The same, but a picture has its first row at the top where y points up.
    pub(super) fn open_upright<'a>(&self, source: &'a Source, context: &Context) -> Result<Grid<'a>> {
        self.upright(self.open_whole(source, Purpose::Values, context)?, context)
    }

    pub(super) fn open_heights<'a>(&self, source: &'a Source, context: &Context) -> Result<Grid<'a>> {
        self.upright(self.open_whole(source, Purpose::Heights, context)?, context)
    }

    fn upright<'a>(&self, mut grid: Grid<'a>, context: &Context) -> Result<Grid<'a>> {
        if grid.header.is_picture {
            grid.header.placement.flip_rows(grid.header.dims[1]);
        }
        self.cropped(grid, context)
    }

    /// The layers of a label map: all of a segmentation's, unless a frame is chosen.
    pub(super) fn open_layers<'a>(&self, source: &'a Source, context: &Context) -> Result<Vec<Grid<'a>>> {
        let open = |frame, context: &Context| {
            self.cropped(Self { frame, ..self.clone() }.open_whole(source, Purpose::Labels, context)?, context)
        };
        let mut layers = vec![open(self.frame, context)?];
        if self.frame.is_none() && layers[0].header.has_layers() {
            for layer in 1..layers[0].header.frames {
                layers.push(open(Some(layer), &context.unobserved())?);
            }
        }
        Ok(layers)
    }

    fn open_whole<'a>(&self, source: &'a Source, purpose: Purpose, context: &Context) -> Result<Grid<'a>> {
        let mut grid = match &source.0 {
            Kind::Function(function) => return self.sample(&**function, None, [0, 1, 2], context),
            Kind::Formula { formula, .. } => return self.sample_formula(formula, [0, 1, 2], context),
            Kind::File { input, .. } => self.open_file(input, purpose, context)?,
            Kind::Paths { .. } => bail!(InvalidOptions, "this takes one input; name just one"),
            Kind::Array(array) => self.with_named_axes(array.grid()?)?,
        };
        self.place(&mut grid.header)?;
        Ok(grid)
    }

    fn open_file(&self, input: &Input, purpose: Purpose, context: &Context) -> Result<Grid<'static>> {
        if !input.is_pipe() && self.raw.is_none() && mesh::Format::of(input)?.is_some() {
            bail!(
                Unsupported,
                "this is a mesh, not a grid; `isomarch stats` measures it, `convert` changes its format, and `sdf` samples it"
            );
        }
        let labels = purpose == Purpose::Labels;
        let request = Request {
            frame: self.frame,
            axes: self.parsed_axes()?,
            dataset: self.dataset.clone(),
            labels,
            raw: self.raw.as_ref().map(RawLayout::resolved).transpose()?,
            reading: None,
        };
        let mut grid = grid::open(input, &request)?;
        let is_placed_anew =
            self.units.is_some() || self.affine.is_some() || !self.spacing.is_empty() || !self.bounds.is_empty();
        grid.header.is_in_degrees &= !is_placed_anew;
        if purpose == Purpose::Heights {
            grid.header.notes.retain(|note| note != grid::DEGREES_NOTE);
        }
        let header = &grid.header;
        if self.axes.is_some() && header.content != Content::Bare {
            bail!(InvalidOptions, "{AXES} is for bare arrays; a {} file names its own axes", header.format);
        }
        if self.dataset.is_some() && !grid::has_datasets(input, header.format) {
            let cause = format!("a {} file has one grid, so {DATASET} does not apply", header.format);
            context.inapplicable(&input.name, cause)?;
        }
        header.notes.iter().for_each(|note| context.note(format!("{}: {note}", input.name)));
        if header.has_layers() && self.frame.is_none() && purpose == Purpose::Values && !context.is_literal {
            if input.is_pipe() {
                bail!(
                    Unsupported,
                    "its segments lie in several layers, which a pipe cannot give at once; save it to a file"
                );
            }
            let layer = |frame| grid::open(input, &Request { frame: Some(frame), ..request.clone() });
            let others = (1..header.frames).map(layer).collect::<Result<_>>()?;
            return Ok(grid.overlaid(others));
        }
        if header.frames > 1 && self.frame.is_none() && !(labels && header.has_layers()) {
            context.note(format!("{}: using frame 0 of {}; choose another with {FRAME}", input.name, header.frames));
        }
        Ok(grid)
    }

    /// Renames the axes of an array in memory, which so far are x, y and z in its own order.
    fn with_named_axes<'a>(&self, mut grid: Grid<'a>) -> Result<Grid<'a>> {
        let Some(axes) = self.parsed_axes()? else { return Ok(grid) };
        require(axes.count() == 3 && axes.spatial().len() == 3, AXES, "an order of x, y and z for an array in memory")?;
        let placement = &mut grid.header.placement;
        let mut named_axes = [0; 3];
        axes.spatial().into_iter().zip(placement.named_axes).for_each(|(name, stored)| named_axes[name] = stored);
        *placement = Placement::new(glam::DAffine3::IDENTITY, named_axes);
        Ok(grid)
    }
}

/// The entries for x, y and z of a list for the axes, with `flat` for a z that was left out.
pub(super) fn per_axis<T: Clone>(list: &[T], flat: Option<T>) -> Option<[T; 3]> {
    match list {
        [all] => Some([all, all, all].map(T::clone)),
        [x, y] => flat.map(|z| [x.clone(), y.clone(), z]),
        [x, y, z] => Some([x, y, z].map(T::clone)),
        _ => None,
    }
}
