//! What a job starts from: an array in memory or elsewhere, files, a formula or a Python function.

use std::path::PathBuf;
use std::sync::Arc;

use isomarch::options::JobOptions;
use isomarch::{Error, Source};
use numpy::{
    IntoPyArray, PyArray3, PyArrayDescr, PyArrayDescrMethods, PyArrayMethods, PyReadonlyArray1, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::job::{Job, Watcher};
use crate::options::Options;

/// A formula is text. A function takes the rows x, y and z of one array, and gives a value for each point.
#[derive(FromPyObject)]
pub enum Input<'py> {
    Array(Bound<'py, PyUntypedArray>),
    Formula(String),
    Paths(Vec<PathBuf>),
    Lazy(Lazy<'py>),
    Function(Py<PyAny>),
}

/// An array that is not in memory, as `_lazy.py` wraps it.
#[derive(FromPyObject)]
pub struct Lazy<'py> {
    shape: [usize; 3],
    chunk: [usize; 3],
    dtype: Bound<'py, PyArrayDescr>,
    read: Py<PyAny>,
}

impl Lazy<'_> {
    /// A job makes the source, once it has a watcher.
    fn source<T: isomarch::Element + numpy::Element>(self) -> impl FnOnce(Arc<Watcher>) -> Source<'static> + use<T> {
        let (shape, chunk, read) = (self.shape, self.chunk, Arc::new(self.read));
        move |watcher| {
            Source::from_chunks(shape, chunk, move |ranges| {
                let (read, ends) = (read.clone(), ranges.map(|range| (range.start, range.end)));
                let piece = move |py: Python| Ok(read.bind(py).call1((ends,))?.cast::<PyArray3<T>>()?.to_owned_array());
                watcher.call(piece).ok_or(std::io::ErrorKind::Other.into())
            })
        }
    }
}

impl Input<'_> {
    pub fn run<T: Send>(
        self,
        py: Python,
        mut options: Options,
        work: impl FnOnce(&JobOptions, &Source) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let size = match &self {
            // Resampling can make a large grid of a small one.
            Self::Array(array) if options.job.pipeline.edit.resample.is_empty() => array.len(),
            _ => usize::MAX,
        };
        let job = Job { is_quiet: options.is_quiet, ..Job::new(size, options.threads) };
        let finish = move |watcher: Arc<Watcher>, source: Source| {
            options.job.pipeline.observer = Some(watcher);
            work(&options.job, &source)
        };
        macro_rules! with_type {
            ($dtype:expr, $T:ident => $body:expr) => {
                with_type!($dtype, $T => $body; f32, f64, u8, bool, i16, u16, i32, i64, u32, u64, i8, half::f16)
            };
            ($dtype:expr, $T:ident => $body:expr; $($type:ty),*) => {{
                $(if $dtype.is_equiv_to(&numpy::dtype::<$type>(py)) {
                    type $T = $type;
                    return $body;
                })*
                Err(PyTypeError::new_err(format!("samples must be booleans, integers or floats, not {}", $dtype)))
            }};
        }
        match self {
            Self::Array(array) => with_type!(array.dtype(), T => {
                let array = array.cast::<PyArray3<T>>()?.try_readonly()?;
                let source = Source::from_array(array.as_array());
                job.run(py, |watcher| finish(watcher, source))
            }),
            Self::Lazy(lazy) => with_type!(lazy.dtype, T => {
                let source = lazy.source::<T>();
                job.run(py, |watcher| finish(watcher.clone(), source(watcher)))
            }),
            Self::Formula(text) => job.run(py, |watcher| finish(watcher, Source::from_expr(&text)?)),
            Self::Paths(paths) => job.run(py, |watcher| finish(watcher, Source::open_all(&paths)?)),
            Self::Function(function) => {
                job.run(py, |watcher| finish(watcher.clone(), sampled(function.into(), watcher)))
            }
        }
    }
}

fn sampled(function: Arc<Py<PyAny>>, watcher: Arc<Watcher>) -> Source<'static> {
    Source::from_batch_fn(move |points, values| {
        let coordinates = Vec::from_iter((0..3).flat_map(|axis| points.iter().map(move |point| point[axis])));
        let function = function.clone();
        let found = watcher.call(move |py| {
            let found = function.bind(py).call1((coordinates.into_pyarray(py),))?;
            Ok(found.extract::<PyReadonlyArray1<f64>>()?.to_vec()?)
        });
        values.iter_mut().zip(found.unwrap_or_default()).for_each(|(value, found)| *value = found);
    })
}
