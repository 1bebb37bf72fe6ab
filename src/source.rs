//! What a job starts from.

use std::fmt;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DAffine3;
use ndarray::{Array3, ArrayView3, ShapeBuilder};

use crate::plan::SourceKind;
use isomarch_core::error::{InFile, Result, error};
use isomarch_core::grid::{Element, Grid};
use isomarch_formats::Input;
use isomarch_formats::grid::Pieces;
use isomarch_ops::distance::{Formula, Function};

/// A volume file, a mesh file, samples in memory or a function, for a [`Pipeline`](crate::Pipeline) to work on.
///
/// No samples are read until a job needs them. A source can serve many jobs, unless it is a pipe.
#[derive(Clone)]
pub struct Source<'a>(pub(crate) Origin<'a>);

#[derive(Clone)]
pub(crate) enum Origin<'a> {
    File(Input),
    /// Files or folders that are opened one at a time, since there may be thousands.
    Paths {
        paths: Vec<PathBuf>,
        name: String,
    },
    Array(Arc<dyn Array + 'a>),
    Function(Function<'a>),
    Formula {
        formula: Arc<Formula>,
        text: String,
    },
}

/// A view of any element type.
pub(crate) trait Array: Send + Sync {
    fn grid(&self) -> Result<Grid<'_>>;
}

impl<T: Element> Array for ArrayView3<'_, T> {
    fn grid(&self) -> Result<Grid<'_>> {
        Grid::from_view(self.view(), DAffine3::IDENTITY)
    }
}

impl<T: Element> Array for Pieces<T> {
    fn grid(&self) -> Result<Grid<'_>> {
        self.grid()
    }
}

impl Source<'static> {
    /// An array that is not in memory, and is stored in chunks of this shape. `read` gives the samples in a box. It is asked
    /// for whole chunks, several at a time and on any thread, unless a [crop](crate::ReadOptions::crop) cuts them. The samples
    /// lie as in [`from_array`](Self::from_array).
    pub fn from_chunks<T: Element>(
        shape: [usize; 3],
        chunk: [usize; 3],
        read: impl Fn([Range<usize>; 3]) -> io::Result<Array3<T>> + Send + Sync + 'static,
    ) -> Self {
        Self(Origin::Array(Arc::new(Pieces { shape, chunk, read: Arc::new(read) })))
    }

    /// A file in any of the formats that are read, or a folder of slices, of Zarr or of volumes.
    ///
    /// # Errors
    ///
    /// If it cannot be opened. Its format is checked when a job reads it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::of_input(Input::open(path.as_ref())?))
    }

    /// Several files or folders, each of which gives an object in the first one's unit and frame. Numbered files can
    /// also be [frames](crate::ReadOptions::frames).
    ///
    /// # Errors
    ///
    /// If there is none, or one is missing.
    pub fn open_all(paths: &[impl AsRef<Path>]) -> Result<Self> {
        match paths {
            [] => Err(error!(InvalidOptions, "there is no input")),
            [only] => Self::open(only),
            _ => {
                let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_owned()));
                paths.iter().try_for_each(|path| path.metadata().map(drop).in_file(path.display()))?;
                Ok(Self::of_paths(paths))
            }
        }
    }

    /// There must be one at least.
    pub(crate) fn of_paths(paths: Vec<PathBuf>) -> Self {
        let others = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        Self(Origin::Paths { name: format!("{}{others}", paths[0].display()), paths })
    }

    /// A formula in x, y and z that is negative inside, such as `difference(box(1.5), sphere(0.9))`.
    /// A file that it names is read by the first job, and kept.
    ///
    /// # Errors
    ///
    /// If the formula cannot be parsed.
    pub fn from_expr(expr: &str) -> Result<Self> {
        Ok(Self(Origin::Formula { formula: Arc::new(expr.parse()?), text: expr.into() }))
    }

    pub(crate) fn stdin() -> Result<Self> {
        Ok(Self::of_input(Input::stdin()?))
    }

    fn of_input(input: Input) -> Self {
        Self(Origin::File(input))
    }
}

impl<'a> Source<'a> {
    /// An array of any layout, which is not copied. `samples[[i, j, k]]` lies at (i, j, k) until the options place it.
    pub fn from_array<T: Element>(samples: ArrayView3<'a, T>) -> Self {
        Self(Origin::Array(Arc::new(samples)))
    }

    /// Samples of which x runs fastest, with `dims` as `[nx, ny, nz]`. They are not copied.
    ///
    /// # Errors
    ///
    /// If the slice has another number of samples.
    pub fn from_slice<T: Element>(samples: &'a [T], dims: [usize; 3]) -> Result<Self> {
        let view = ArrayView3::from_shape(dims.f(), samples).ok().filter(|view| view.len() == samples.len());
        let [nx, ny, nz] = dims;
        let mismatch = || error!(InvalidOptions, "the slice has {} samples, and not {nx} × {ny} × {nz}", samples.len());
        view.map(Self::from_array).ok_or_else(mismatch)
    }

    /// A function of x, y and z that is negative inside. It is called on all threads, at the points that
    /// [`bounds`](crate::ReadOptions::bounds) and [`resolution`](crate::ReadOptions::resolution) choose, or with
    /// [`lipschitz`](crate::ReadOptions::lipschitz) only at those near its surface.
    pub fn from_fn(function: impl Fn([f64; 3]) -> f64 + Send + Sync + 'a) -> Self {
        Self::from_batch_fn(move |points, values| {
            points.iter().zip(values).for_each(|(&point, value)| *value = function(point))
        })
    }

    /// As [`from_fn`](Self::from_fn), for a function that is faster on many points at once. It fills in a value for each.
    pub fn from_batch_fn(function: impl Fn(&[[f64; 3]], &mut [f64]) + Send + Sync + 'a) -> Self {
        Self(Origin::Function(Function { evaluate: Arc::new(function), lipschitz: None }))
    }

    /// For messages.
    pub(crate) fn name(&self) -> &str {
        match &self.0 {
            Origin::File(input) => &input.name,
            Origin::Paths { name, .. } => name,
            Origin::Array(_) => "array",
            Origin::Formula { .. } => "formula",
            Origin::Function(_) => "function",
        }
    }

    /// What a surface of this source is called.
    pub(crate) fn stem(&self) -> String {
        self.input().map_or("isomarch".into(), Input::stem)
    }

    pub(crate) fn input(&self) -> Option<&Input> {
        if let Origin::File(input) = &self.0 { Some(input) } else { None }
    }

    pub(crate) fn opened_files(&self) -> Vec<PathBuf> {
        match &self.0 {
            Origin::File(input) => input.opened_files(),
            Origin::Paths { paths, .. } => paths.clone(),
            Origin::Formula { formula, .. } => formula.files().iter().map(|file| file.path.clone()).collect(),
            Origin::Array(_) | Origin::Function(_) => vec![],
        }
    }

    /// The same source, or its first file if none is open yet.
    pub(crate) fn opened(&self, temp_dir: Option<&Path>) -> Result<Self> {
        match &self.0 {
            Origin::Paths { paths, .. } => Ok(Source::open(&paths[0])?.with_temp_dir(temp_dir)),
            _ => Ok(self.clone()),
        }
    }

    pub(crate) fn kind(&self) -> SourceKind {
        match self.0 {
            Origin::File(_) | Origin::Paths { .. } => SourceKind::Files,
            Origin::Array(_) => SourceKind::Array,
            Origin::Function(_) => SourceKind::Function,
            Origin::Formula { .. } => SourceKind::Formula,
        }
    }

    /// The same source, fit to be opened for each of its frames.
    pub(crate) fn for_many_frames(&self) -> Result<Self> {
        let mut source = self.reopenable()?;
        if let Origin::File(input) = &mut source.0 {
            *input = input.clone().for_many_frames();
        }
        Ok(source)
    }

    pub(crate) fn with_temp_dir(&self, folder: Option<&Path>) -> Self {
        let mut source = self.clone();
        if let Origin::File(input) = &mut source.0 {
            *input = input.clone().with_temp_dir(folder);
        }
        source
    }

    /// The same source, fit to be opened more than once: a pipe is spooled.
    pub(crate) fn reopenable(&self) -> Result<Self> {
        let mut source = self.clone();
        if let Origin::File(input) = &mut source.0
            && input.is_pipe()
        {
            *input = input.spooled()?;
        }
        Ok(source)
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}
