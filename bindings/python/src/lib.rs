//! The native part of the Python module. The package `isomarch` shapes its arguments and its results.

mod cluster;
mod job;
mod options;
mod source;

use std::path::PathBuf;

use isomarch::ndarray::Array2;
use isomarch::options::JobOptions;
use isomarch::{
    Columns, CompareOptions, ContourOptions, Failure, Metrics, MetricsOptions, Object, Outline, Source, Summary,
    WriteOptions,
};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use self::job::{Job, as_keyword, exception, tell};
use self::options::{Keywords, Options};
use self::source::Input;

#[global_allocator]
static ALLOCATOR: isomarch::cli::Allocator = isomarch::cli::Allocator;

type Rows<'py, T> = Bound<'py, PyArray2<T>>;
/// An object's vertices, triangles and description, and then any colours and values.
type Arrays<'py> =
    (Bound<'py, PyAny>, Rows<'py, i32>, Description, Option<Rows<'py, u8>>, Option<Bound<'py, PyArray1<f32>>>);
type BorrowedArrays<'py> = (
    Vertices<'py>,
    PyReadonlyArray2<'py, i32>,
    PyRef<'py, Description>,
    Option<PyReadonlyArray2<'py, u8>>,
    Option<PyReadonlyArray1<'py, f32>>,
);

#[derive(FromPyObject)]
enum Vertices<'py> {
    Near(PyReadonlyArray2<'py, f32>),
    Far(PyReadonlyArray2<'py, f64>),
}

/// What is known of an object beside its arrays. `str` gives it as JSON.
#[pyclass(frozen, module = "isomarch._native")]
struct Description(isomarch::Description);

#[pymethods]
impl Description {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        text.parse().map(Self).map_err(exception)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}

/// The vector becomes the array's memory.
fn rows<T: numpy::Element, const N: usize>(py: Python<'_>, rows: Vec<[T; N]>) -> Rows<'_, T> {
    Array2::from_shape_vec([rows.len(), N], rows.into_flattened()).expect("the shape fits").into_pyarray(py)
}

fn triples<T: numpy::Element + bytemuck::Pod, U: bytemuck::Pod>(array: &PyReadonlyArray2<T>) -> PyResult<Vec<[U; 3]>> {
    let triples = bytemuck::try_cast_slice(array.as_slice()?);
    let triples = triples.map_err(|_| pyo3::exceptions::PyValueError::new_err("an array must have three columns"))?;
    let mut copy = Vec::new();
    copy.try_reserve_exact(triples.len())
        .map_err(|error| pyo3::exceptions::PyMemoryError::new_err(error.to_string()))?;
    copy.extend_from_slice(triples);
    Ok(copy)
}

fn objects_of(parts: &[BorrowedArrays]) -> PyResult<Vec<Object>> {
    let object = |(vertices, triangles, description, colours, values): &BorrowedArrays| {
        let mut object = Object::default();
        match vertices {
            Vertices::Near(vertices) => object.vertices = triples(vertices)?,
            Vertices::Far(vertices) => object.far_vertices = triples(vertices)?,
        }
        object.triangles = triples(triangles)?;
        object.colours = colours.as_ref().map(triples).transpose()?.unwrap_or_default();
        object.values = values.as_ref().map(|values| values.to_vec()).transpose()?.unwrap_or_default();
        object.description = description.0.clone();
        Ok(object)
    };
    parts.iter().map(object).collect()
}

fn size_of(objects: &[Object]) -> usize {
    objects.iter().map(|object| object.triangles.len()).sum()
}

#[pyfunction]
fn objects<'py>(py: Python<'py>, source: Input<'py>, keywords: Keywords) -> PyResult<Vec<Arrays<'py>>> {
    let objects = source.run(py, Options::of(keywords, None)?, |options, source| options.pipeline.objects(source))?;
    let arrays = |Object { vertices, far_vertices, triangles, colours, values, description, .. }| {
        if i32::try_from(vertices.len()).is_err() {
            return Err(pyo3::exceptions::PyValueError::new_err("there are over 2^31 vertices; use isomarch.write"));
        }
        let colours = (!colours.is_empty()).then(|| rows(py, colours));
        let values = (!values.is_empty()).then(|| values.into_pyarray(py));
        Ok((
            if far_vertices.is_empty() { rows(py, vertices).into_any() } else { rows(py, far_vertices).into_any() },
            rows(py, bytemuck::cast_vec::<_, [i32; 3]>(triangles)),
            Description(description),
            colours,
            values,
        ))
    };
    objects.into_iter().map(arrays).collect()
}

#[pyfunction]
fn write<'py>(py: Python<'py>, source: Input<'py>, paths: Vec<PathBuf>, keywords: Keywords) -> PyResult<Vec<String>> {
    let options = Options::of(keywords, Some(WriteOptions::GROUP))?;
    let outcomes =
        source.run(py, options, |options, source| options.pipeline.write_batch(source, &paths, &options.write))?;
    rows_of_batch(py, &outcomes, Summary::json)
}

/// An input that has failed gives a warning, unless all have.
fn rows_of_batch<T>(py: Python, outcomes: &[Result<T, Failure>], json: impl Fn(&T) -> String) -> PyResult<Vec<String>> {
    let failures = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(first) = failures().next().filter(|_| outcomes.iter().all(Result::is_err)) {
        return Err(exception(first.error.clone()));
    }
    for failure in failures().filter(|failure| failure.error.kind() != isomarch::ErrorKind::Empty) {
        tell(py, failure.error.spelled(as_keyword), true)?;
    }
    Ok(outcomes.iter().map(|outcome| outcome.as_ref().map_or_else(|failure| failure.json(as_keyword), &json)).collect())
}

#[pyfunction]
fn contacts<'py>(py: Python<'py>, source: Input<'py>, keywords: Keywords) -> PyResult<Vec<String>> {
    let contacts = source.run(py, Options::of(keywords, None)?, |options, source| options.pipeline.contacts(source))?;
    Ok(contacts.iter().map(isomarch::Contact::json).collect())
}

/// An outline's points, the lengths of each polygon's rings and then of the lines, and its JSON.
type Paths<'py> = (Rows<'py, f64>, Vec<Vec<usize>>, Vec<usize>, String);

#[pyfunction]
fn contours<'py>(
    py: Python<'py>,
    source: Input<'py>,
    paths: Vec<PathBuf>,
    keywords: Keywords,
) -> PyResult<Vec<Paths<'py>>> {
    let options = Options::of(keywords, Some(ContourOptions::GROUP))?;
    let outlines =
        source.run(py, options, |options, source| options.pipeline.contours(source, &options.contour, &paths))?;
    let paths = |outline: &Outline| {
        let mut points = Vec::new();
        let mut add = |path: &[[f64; 2]]| {
            points.extend_from_slice(path);
            path.len()
        };
        let rings =
            |polygon: isomarch::Polygon| [polygon.outer()].into_iter().chain(polygon.holes()).map(&mut add).collect();
        let polygons = outline.contour.polygons().map(rings).collect();
        let lines = outline.contour.lines().map(add).collect();
        (rows(py, points), polygons, lines, outline.json())
    };
    Ok(outlines.iter().map(paths).collect())
}

#[pyfunction]
fn gradients<'py>(
    py: Python<'py>,
    samples: PyReadonlyArray3<'py, f32>,
    vertices: PyReadonlyArray2<'py, f32>,
) -> PyResult<(Rows<'py, f32>, Bound<'py, PyArray1<f32>>)> {
    let (samples, vertices) = (samples.as_array(), vertices.as_slice()?.as_chunks().0);
    let (directions, ranges) =
        Job::new(vertices.len(), None).run(py, |_| Ok(isomarch::gradients(samples, vertices)))?;
    Ok((rows(py, directions), ranges.into_pyarray(py)))
}

/// Does some work on the model of these arrays.
fn with_model<T: Send>(
    py: Python,
    parts: &[BorrowedArrays],
    work: impl FnOnce(isomarch::Model) -> Result<T, isomarch::Error> + Send,
) -> PyResult<T> {
    let objects = objects_of(parts)?;
    Job::new(size_of(&objects), None).run(py, |observer| {
        let mut pipeline = isomarch::Pipeline::default();
        pipeline.observer = Some(observer);
        work(pipeline.model_of(objects)?)
    })
}

#[pyfunction]
fn summaries(py: Python, parts: Vec<BorrowedArrays>) -> PyResult<Vec<String>> {
    with_model(py, &parts, |model| Ok(model.summaries().iter().map(Summary::json).collect()))
}

/// The JSON of each object, followed by that of its components.
type Measured = Vec<Vec<String>>;

fn measured(all: &[Metrics], columns: &Columns) -> Measured {
    let rows = |whole: &Metrics| {
        [whole].into_iter().chain(&whole.per_component).map(|each| columns.metrics_json(each)).collect()
    };
    all.iter().map(rows).collect()
}

#[pyfunction]
fn metrics(py: Python, parts: Vec<BorrowedArrays>, columns: Vec<String>, keywords: Keywords) -> PyResult<Measured> {
    let (mut options, columns) = (Options::of(keywords, Some(MetricsOptions::GROUP))?.job, Columns::new(&columns));
    columns.ask_for(&mut options).map_err(exception)?;
    with_model(py, &parts, |model| Ok(measured(&model.measure(&options.metrics)?, &columns)))
}

#[pyfunction]
fn stats<'py>(py: Python<'py>, source: Input<'py>, columns: Vec<String>, keywords: Keywords) -> PyResult<Measured> {
    let (mut options, columns) = (Options::of(keywords, Some(MetricsOptions::GROUP))?, Columns::new(&columns));
    columns.ask_for(&mut options.job).map_err(exception)?;
    source.run(py, options, |options, source| {
        Ok(measured(&options.pipeline.metrics(source, &options.metrics)?, &columns))
    })
}

#[pyfunction]
fn compare<'py>(
    py: Python<'py>,
    first: Vec<PathBuf>,
    second: Input<'py>,
    columns: Vec<String>,
    keywords: Keywords,
) -> PyResult<Vec<String>> {
    let (options, columns) = (Options::of(keywords, Some(CompareOptions::GROUP))?, Columns::new(&columns));
    columns.check_comparison(&options.job.compare).map_err(exception)?;
    let compare = |options: &JobOptions, second: &Source| {
        options.pipeline.compare(&Source::open_all(&first)?, second, &options.compare)
    };
    rows_of_batch(py, &second.run(py, options, compare)?, |comparison| columns.comparison_json(comparison))
}

#[pyfunction]
fn write_model(py: Python, parts: Vec<BorrowedArrays>, path: PathBuf, keywords: Keywords) -> PyResult<()> {
    let options = Options::of(keywords, Some(WriteOptions::GROUP))?.job.write;
    with_model(py, &parts, |model| model.write(path, &options))
}

#[pyfunction]
fn preview(py: Python, parts: Vec<BorrowedArrays>) -> PyResult<Vec<u8>> {
    with_model(py, &parts, |model| model.preview())
}

#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::cluster::{check_split, merge_share, write_part};
    #[pymodule_export]
    use super::job::IsomarchWarning;
    #[pymodule_export]
    use super::options::keywords;
    #[pymodule_export]
    use super::{
        Description, compare, contacts, contours, gradients, metrics, objects, preview, stats, summaries, write,
        write_model,
    };

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        // A panic reaches the caller as an exception, and one that a decoder's guard catches must print nothing.
        std::panic::set_hook(Box::new(|_| {}));
        isomarch::cli::allow_mapping();
        Ok(())
    }
}
