//! A file beside the input whose values are measured within the surfaces, or colour them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use glam::DAffine3;

use super::mesh_file::surface_to_sample;
use super::{Context, Model, Reader, Transform};
use crate::options::{DATASET, FRAME, ReadOptions};
use crate::plan::Plan;
use crate::source::Source;
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::{Content, Header, Placement};
use isomarch_core::mesh::{Extent, Surface, TriangleMesh};
use isomarch_core::parallel::lock;
use isomarch_ops::measure::LoadedGrid;

const MAX_SAMPLES: u64 = 1 << 31;

/// How this grid's dataset is chosen, since the option for that is the input's.
const DATASET_SYNTAX: &str = "FILE:NAME";

/// How the input lay and was read, so that another file can be laid on the result in the same way.
#[derive(Debug, Clone, Default)]
pub struct InputLayout {
    /// From the input's coordinates to the result's.
    pub placing: DAffine3,
    pub system: CoordinateSystem,
    /// Only its frame, axes, crop and step.
    pub read: ReadOptions,
}

impl InputLayout {
    pub fn of(plan: &Plan, transform: &Transform) -> Self {
        let ReadOptions { frame, axes, crop, step, .. } = plan.reading.options.clone();
        let read = ReadOptions { frame, axes, crop, step, ..ReadOptions::default() };
        Self { placing: transform.in_world().combined(), system: transform.input_system, read }
    }

    /// From the coordinates of another file to the result's.
    fn placing_of(&self, system: CoordinateSystem) -> Result<DAffine3> {
        self.system.check_same_map(system)?;
        Ok(self.placing * system.conversion_to(self.system))
    }
}

pub struct ValueFile {
    source: Source<'static>,
    read: ReadOptions,
    /// The frame that was last loaded, and how.
    kept: Mutex<Option<(ReadOptions, LaidGrid)>>,
}

/// A frame of the grid in memory.
#[derive(Clone)]
pub struct LaidGrid {
    pub grid: Arc<LoadedGrid<'static>>,
    /// In the result's coordinates.
    pub placement: Placement,
    /// The background at its border goes on for ever.
    pub is_endless: bool,
}

impl ValueFile {
    /// `FILE:NAME` names a dataset.
    pub fn open(path: &Path, context: &Context) -> Result<Self> {
        let parts = path.to_str().filter(|_| !path.exists()).and_then(|text| text.rsplit_once(':'));
        let (path, dataset) = parts.map_or((path, None), |(file, name)| (file.as_ref(), Some(name.into())));
        let source = Source::open(path)?.with_temp_dir(context.temp_dir.as_deref()).reopenable()?;
        Ok(Self { source, read: ReadOptions { dataset, ..ReadOptions::default() }, kept: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        self.source.name()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.source.opened_files()
    }

    fn about(&self, error: Error) -> Error {
        error.respelling(&DATASET.to_string(), DATASET_SYNTAX).about(self.name())
    }

    pub fn is_mesh(&self) -> bool {
        Reader::with_options(&self.source, self.read.clone()).mesh_file().is_ok_and(|file| file.is_some())
    }

    /// That of a grid, as it is stored.
    pub fn header(&self, context: &Context) -> Result<Header> {
        self.header_with(self.read.clone(), context).map_err(|error| self.about(error))
    }

    fn header_with(&self, options: ReadOptions, context: &Context) -> Result<Header> {
        Reader::with_options(&self.source, options).open(&context.unobserved()).map(|grid| grid.header)
    }

    /// A mesh, in a model's coordinates.
    pub fn mesh_on(&self, model: &Model) -> Result<TriangleMesh> {
        let input = self.source.input().expect("a mesh is one file");
        let placed = surface_to_sample(input, &model.context).and_then(|(mut mesh, system)| {
            mesh.transform(model.layout.placing_of(system)?);
            Ok(mesh)
        });
        placed.map_err(|error| self.about(error))
    }

    /// A grid, for surfaces of one input and frame.
    pub fn grid_on(&self, surfaces: &[Surface], layout: &InputLayout, context: &Context) -> Result<LaidGrid> {
        let extent = surfaces.iter().find_map(|surface| surface.extent.as_deref());
        let frame = surfaces.iter().find_map(|surface| surface.identity.frame).or(layout.read.frame);
        self.lay(extent, frame, layout, context).map_err(|error| self.about(error))
    }

    fn lay(
        &self,
        extent: Option<&Extent>,
        frame: Option<usize>,
        layout: &InputLayout,
        context: &Context,
    ) -> Result<LaidGrid> {
        let input = extent.map(|extent| (&extent.placement, extent.distinct_dims()));
        let (read, alike) = self.options_for(extent, frame, layout, context)?;
        let loaded = self.load(read, context)?;
        let mut header = loaded.grid.header.clone();
        let placing = layout.placing_of(header.placement.system)?;
        if extent.zip(alike).is_some_and(|(extent, dims)| header.adopt_placement(&extent.placement, dims)) {
            return Ok(LaidGrid { placement: header.placement, ..loaded });
        }
        if let Some(input) = input.filter(|_| !header.has_place()) {
            context.check_unplaced(self.name(), &header, input)?;
        }
        Ok(LaidGrid { placement: header.placement.transformed(placing), ..loaded })
    }

    fn load(&self, read: ReadOptions, context: &Context) -> Result<LaidGrid> {
        let kept = lock(&self.kept).take().filter(|(before, _)| *before == read);
        let loaded = kept.map_or_else(|| self.read_samples(&read, context), |(_, loaded)| Ok(loaded))?;
        *lock(&self.kept) = Some((read, loaded.clone()));
        Ok(loaded)
    }

    fn read_samples(&self, read: &ReadOptions, context: &Context) -> Result<LaidGrid> {
        let reader = Reader::with_options(&self.source, read.clone());
        let grid = reader.open(&context.unobserved())?;
        let unchosen = (read.frame.is_none() && grid.header.frames > 1)
            .then(|| format!("using frame 0 of {}; choose another with {FRAME}", grid.header.frames));
        for note in grid.header.notes.iter().chain(&unchosen) {
            context.note(format!("{}: {}", self.name(), note.replace(&DATASET.to_string(), DATASET_SYNTAX)));
        }
        if grid.header.samples() > MAX_SAMPLES {
            bail!(TooLarge, "a grid of values may have 2^31 samples at most; crop or thin it with `isomarch convert`");
        }
        let (placement, is_endless) = (grid.header.placement.clone(), grid.source.sparse().is_some());
        Ok(LaidGrid { grid: LoadedGrid::of(&grid)?.into(), placement, is_endless })
    }

    /// How the grid is read: at the frame, if it has frames. A bare array is read as the input is if it then has the
    /// input's size, which is the second result.
    fn options_for(
        &self,
        extent: Option<&Extent>,
        frame: Option<usize>,
        layout: &InputLayout,
        context: &Context,
    ) -> Result<(ReadOptions, Option<[usize; 3]>)> {
        let ReadOptions { axes, crop, step, .. } = layout.read.clone();
        let at_frame = |read: ReadOptions| {
            let header = self.header_with(read.clone(), context)?;
            Ok::<_, Error>((ReadOptions { frame: frame.filter(|_| header.frames > 1), ..read }, header))
        };
        let whole = at_frame(self.read.clone());
        // A relief is projected, or turned upright, and so are its colours.
        let is_relief = extent.is_some_and(|extent| extent.is_of_heights);
        let follows_relief =
            |header: &Header| is_relief && (header.placement.system.is_in_degrees || header.is_picture);
        let is_placed = |header: &Header| header.has_place() && !follows_relief(header);
        if let Some(extent) = extent.filter(|_| !whole.as_ref().is_ok_and(|(_, header)| is_placed(header))) {
            let spatial = axes.as_ref().map(|axes| axes.replace(['t', 'c', 'T', 'C'], ""));
            let candidates = [axes, spatial]
                .map(|axes| at_frame(ReadOptions { axes, crop: crop.clone(), step, ..self.read.clone() }));
            let sizes = [extent.dims, extent.distinct_dims()];
            for (read, header) in candidates.into_iter().flatten() {
                let fits =
                    |dims: &[usize; 3]| header.named_dims() == extent.placement.named_axes.map(|axis| dims[axis]);
                if let Some(dims) =
                    sizes.into_iter().find(fits).filter(|_| header.content == Content::Bare || follows_relief(&header))
                {
                    return Ok((read, Some(dims)));
                }
            }
        }
        whole.map(|(read, _)| (read, None))
    }
}
