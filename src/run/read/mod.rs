//! Opens the grid of a source, and places and crops it.

mod geometry;
mod lattice;
pub mod sampling;

use std::sync::Arc;

use glam::DAffine3;

use super::Context;
use crate::options::{AXES, DATASET, DTYPE, FRAME, RESAMPLE, RESOLUTION, RawLayout, ReadOptions};
use crate::plan::{InputKind, Reading};
use crate::source::{Origin, Source};
use isomarch_core::error::{Error, InFile, Result, bail, error};
use isomarch_core::grid::{Content, Grid, Header, Placement, PlaneSource, SampleType};
use isomarch_formats::Input;
use isomarch_formats::grid::{self, Axes, Raw, Request};
use isomarch_formats::mesh::{self, ply_is_partition};

/// A source, with how it is read.
#[derive(Clone)]
pub struct Reader<'a> {
    pub source: Source<'a>,
    pub reading: Reading,
    /// The grid of a file, placed and cropped, if that has been read for several uses.
    kept: Option<Arc<(Header, Arc<dyn PlaneSource>)>>,
}

impl<'a> Reader<'a> {
    pub fn new(mut source: Source<'a>, reading: &Reading) -> Self {
        if let Origin::Function(function) = &mut source.0 {
            function.lipschitz = reading.options.lipschitz;
        }
        Self { source, reading: reading.clone(), kept: None }
    }

    /// For a file beside the input, such as a mask.
    pub fn with_options(source: &Source<'a>, options: ReadOptions) -> Self {
        Self { source: source.clone(), reading: Reading { options, ..Reading::default() }, kept: None }
    }

    pub fn at_frame(&self, frame: Option<usize>) -> Self {
        let mut reader = Self::new(self.source.clone(), &self.reading);
        (reader.reading.options.frame, reader.reading.options.frames) = (frame, None);
        reader
    }

    /// The same, with automatic bounds that go around these levels too.
    pub fn for_levels(&self, levels: impl IntoIterator<Item = f64>) -> Self {
        let mut reader = self.clone();
        reader.reading.levels.extend(levels);
        reader
    }

    /// The same, with its file open.
    pub fn opened(&self, context: &Context) -> Result<Self> {
        Ok(Self { source: self.source.opened(context.temp_dir.as_deref())?, ..self.clone() })
    }

    /// The same, fit to be opened more than once: a pipe is spooled.
    pub fn reopenable(&self) -> Result<Self> {
        Ok(Self { source: self.source.reopenable()?, ..self.clone() })
    }

    /// The format and the bytes of a source that is a mesh.
    pub fn mesh_file(&self) -> Result<Option<(&'static mesh::Format, &Input)>> {
        let Some(input) = self.source.input().filter(|_| self.reading.options.raw.is_none()) else { return Ok(None) };
        Ok(mesh::Format::of(input).in_file(&input.name)?.map(|format| (format, input)))
    }

    pub fn input_kind(&self) -> Result<InputKind> {
        let Some(input) = self.source.input().filter(|_| self.kept.is_none()) else { return Ok(InputKind::Grid) };
        let is_mesh = self.mesh_file()?.is_some();
        Ok(match input.head().in_file(&input.name)? {
            head if is_mesh && ply_is_partition(&head) => InputKind::Partition,
            _ if is_mesh => InputKind::Mesh,
            head if head.starts_with(b"VOX ") => InputKind::VoxelArt,
            _ => InputKind::Grid,
        })
    }

    /// The grid, placed and cropped.
    pub fn open(&self, context: &Context) -> Result<Grid<'_>> {
        match self.kept.as_deref() {
            Some((header, planes)) => Ok(Grid::new(header.clone(), planes.clone())),
            None => self.open_frame(self.reading.options.frame, false, context),
        }
    }

    /// The layers of a label map: all of a segmentation's, unless a frame is chosen.
    pub fn open_layers(&self, context: &Context) -> Result<Vec<Grid<'_>>> {
        let frame = self.reading.options.frame;
        let mut layers = vec![self.open_frame(frame, true, context)?];
        if frame.is_none() && layers[0].header.has_layers() {
            for layer in 1..layers[0].header.frames {
                layers.push(self.open_frame(Some(layer), true, &context.unobserved())?);
            }
        }
        Ok(layers)
    }

    /// The same, but `open` gives the grid any number of times from one read of the file.
    pub fn decoded(&self, context: &Context) -> Result<Self> {
        self.kept_open(context, |grid| grid::decoded(grid, context.temp_dir.as_deref()))
    }

    /// The same, but `open` gives what `prepare` has made of a file's grid.
    pub fn kept_open(
        &self,
        context: &Context,
        prepare: impl FnOnce(Grid<'static>) -> Result<Grid<'static>>,
    ) -> Result<Self> {
        let Some(input) = self.source.input().filter(|_| self.kept.is_none()) else { return Ok(self.clone()) };
        let grid = self.open_file(input, self.reading.options.frame, false, context);
        let Grid { header, source } =
            grid.and_then(|grid| prepare(self.placed(grid, context)?)).in_file(&input.name)?;
        Ok(Self { kept: Some(Arc::new((header, source.into()))), ..self.clone() })
    }

    /// Some formats store labels apart from the values.
    fn open_frame(&self, frame: Option<usize>, wants_labels: bool, context: &Context) -> Result<Grid<'_>> {
        let cropped = |grid| self.reading.options.cropped(grid, context);
        match &self.source.0 {
            Origin::Function(function) => cropped(self.sample_function(function, context)?),
            Origin::Formula { formula, .. } => cropped(self.sample_formula(formula, None, [0, 1, 2], context)?),
            Origin::File(input) => self.placed(self.open_file(input, frame, wants_labels, context)?, context),
            Origin::Paths { .. } => bail!(InvalidOptions, "this takes one input; name just one"),
            Origin::Array(array) => self.placed(self.with_named_axes(array.grid()?)?, context),
        }
    }

    fn placed<'g>(&self, mut grid: Grid<'g>, context: &Context) -> Result<Grid<'g>> {
        self.reading.options.place(&mut grid.header)?;
        if self.reading.is_upright && grid.header.is_picture {
            grid.header.placement.flip_rows(grid.header.dims[1]);
        }
        let grid = self.reading.options.cropped(self.reading.widened(grid)?, context)?;
        self.reading.evened(grid, context)
    }

    fn request(&self, frame: Option<usize>, labels: bool) -> Result<Request> {
        let options = &self.reading.options;
        let raw = |layout: &RawLayout| {
            let RawLayout { shape, dtype, big_endian, offset } = layout.clone();
            let sample_type = SampleType::named(&dtype).map_err(|known| error!(InvalidOptions, "{DTYPE}: {known}"))?;
            Ok::<_, Error>(Raw { shape, sample_type, big_endian, offset })
        };
        let raw = options.raw.as_ref().map(raw).transpose()?;
        Ok(Request {
            frame,
            axes: self.axes()?,
            dataset: options.dataset.clone(),
            labels: labels || self.reading.wants_labels,
            is_for_mesh: self.reading.is_for_mesh,
            is_placed_by_user: options.gives_steps(),
            raw,
            ..Request::default()
        })
    }

    fn axes(&self) -> Result<Option<Axes>> {
        self.reading
            .options
            .axes
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|cause| error!(InvalidOptions, "{AXES}: {cause}"))
    }

    fn open_file(
        &self,
        input: &Input,
        frame: Option<usize>,
        wants_labels: bool,
        context: &Context,
    ) -> Result<Grid<'static>> {
        if !input.is_pipe() && self.mesh_file()?.is_some() {
            bail!(
                Unsupported,
                "this is a mesh, not a grid; `isomarch stats` measures it, `convert` changes its format, and `sdf` samples it"
            );
        }
        let (options, request) = (&self.reading.options, self.request(frame, wants_labels)?);
        let mut grid = grid::open(input, &request)?;
        grid.header.placement.system.is_in_degrees &= !options.places_anew();
        let header = &grid.header;
        if options.axes.is_some() && header.content != Content::Bare {
            bail!(InvalidOptions, "{AXES} is for bare arrays; a {} file names its own axes", header.format);
        }
        if options.resolution.is_some() {
            context.inapplicable(
                &input.name,
                format!("this is a grid, so {RESOLUTION} does not apply; {RESAMPLE} spaces it anew"),
            )?;
        }
        if options.dataset.is_some() && !header.has_datasets {
            let cause = format!("a {} file has one grid, so {DATASET} does not apply", header.format);
            context.inapplicable(&input.name, cause)?;
        }
        header.notes.iter().for_each(|note| context.note(format!("{}: {note}", input.name)));
        if header.placement.system.is_in_degrees && !self.reading.is_of_heights {
            context
                .note(format!("{}: the coordinates are degrees, so lengths and areas are in degrees too", input.name));
        }
        if header.has_layers() && frame.is_none() && !wants_labels && !self.reading.separates_layers {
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
        if header.frames > 1 && frame.is_none() && !(wants_labels && header.has_layers()) {
            context.note(format!("{}: using frame 0 of {}; choose another with {FRAME}", input.name, header.frames));
        }
        Ok(grid)
    }

    /// Renames the axes of an array in memory, which so far are x, y and z in its own order.
    fn with_named_axes<'g>(&self, mut grid: Grid<'g>) -> Result<Grid<'g>> {
        let Some(axes) = self.axes()? else { return Ok(grid) };
        if axes.count() != 3 || axes.spatial().len() != 3 {
            bail!(InvalidOptions, "{AXES} must be an order of x, y and z for an array in memory");
        }
        let placement = &mut grid.header.placement;
        let mut named_axes = [0; 3];
        axes.spatial().into_iter().zip(placement.named_axes).for_each(|(name, stored)| named_axes[name] = stored);
        *placement = Placement::new(DAffine3::IDENTITY, named_axes);
        Ok(grid)
    }
}

/// The entries for x, y and z of a list for the axes, with `flat` for a z that was left out.
pub(crate) fn per_axis<T: Clone>(list: &[T], flat: Option<T>) -> Option<[T; 3]> {
    match list {
        [all] => Some([all, all, all].map(T::clone)),
        [x, y] => flat.map(|z| [x.clone(), y.clone(), z]),
        [x, y, z] => Some([x, y, z].map(T::clone)),
        _ => None,
    }
}
