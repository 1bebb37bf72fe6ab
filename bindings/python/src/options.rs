//! Turns keywords into the library's options. `_options.py` has already given each value one form.

use isomarch::{
    Base, Border, ContourOptions, CutPlane, Inside, MeshFormat, Missing, Pipeline, RawLayout, Simplify, Space,
    Threshold, Topology, Unit, WriteOptions,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat};

use crate::job::exception;

pub const WRITING: &[&str] = &["format", "ascii", "normals"];
pub const CONTOURS: &[&str] = &["every", "bands", "plane", "layers", "tolerance", "extrude"];

#[derive(Default)]
pub struct Options {
    pub pipeline: Pipeline,
    pub write: WriteOptions,
    pub contour: ContourOptions,
    pub threads: Option<usize>,
    pub is_quiet: bool,
}

fn choice<T: Copy>(value: &Bound<PyAny>, choices: &[(&str, T)]) -> PyResult<T> {
    let word: &str = value.extract()?;
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    let names = || Vec::from_iter(choices.iter().map(|(name, _)| format!("'{name}'"))).join(", ");
    found.map(|&(_, chosen)| chosen).ok_or_else(|| PyValueError::new_err(format!("it must be one of {}", names())))
}

fn unit(value: &Bound<PyAny>) -> PyResult<Option<Unit>> {
    Unit::named(value.extract()?)
        .map(Some)
        .ok_or_else(|| PyValueError::new_err("it must be a unit, such as 'mm' or 'um'"))
}

fn range((start, end): (usize, Option<usize>)) -> std::ops::Range<usize> {
    start..end.unwrap_or(usize::MAX)
}

impl Options {
    /// `extras` are the keywords that this call takes beside those of a pipeline.
    pub fn of(keywords: &Bound<PyDict>, extras: &[&str]) -> PyResult<Self> {
        let mut options = Self::default();
        for (key, value) in keywords {
            let name: &str = key.extract()?;
            let is_offered = extras.contains(&name) || !(WRITING.contains(&name) || CONTOURS.contains(&name));
            let named = |error: PyErr| {
                let message = format!("{name}=: {}", error.value(key.py()));
                if error.is_instance_of::<PyTypeError>(key.py()) {
                    PyTypeError::new_err(message)
                } else {
                    PyValueError::new_err(message)
                }
            };
            if !(is_offered && options.set(name, &value).map_err(named)?) {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'")));
            }
        }
        Ok(options)
    }

    /// Returns whether there is such a keyword.
    fn set(&mut self, name: &str, value: &Bound<PyAny>) -> PyResult<bool> {
        let Self {
            pipeline: Pipeline { read, surface, edit, refine, scene, place, temp_dir, .. },
            write,
            contour,
            threads,
            is_quiet,
        } = self;
        match name {
            "level" if value.is_instance_of::<PyFloat>() => {
                surface.level = vec![isomarch::Threshold::Value(value.extract()?)]
            }
            "level" => {
                let parse = |text: &String| text.parse::<Threshold>().map_err(exception);
                surface.level = value.extract::<Vec<String>>()?.iter().map(parse).collect::<PyResult<_>>()?;
            }
            "inside" => surface.inside = Some(choice(value, &[("above", Inside::Above), ("below", Inside::Below)])?),
            "sdf" => surface.sdf = value.is_truthy()?,
            "border" => {
                surface.border =
                    choice(value, &[("voxel", Border::Voxel), ("sample", Border::Sample), ("open", Border::Open)])?
            }
            "topology" => {
                surface.topology = choice(value, &[("classic", Topology::Classic), ("trilinear", Topology::Trilinear)])?
            }
            "sharp" => surface.sharp = value.extract()?,
            "allow_empty" => surface.allow_empty = value.is_truthy()?,
            "labels" => surface.labels = value.is_truthy()?,
            "label" => surface.label = value.extract()?,
            "conforming" => surface.conforming = value.is_truthy()?,
            "blocky" => surface.blocky = value.is_truthy()?,
            "names" => surface.names = value.extract()?,

            "dataset" => read.dataset = value.extract()?,
            "frame" => match value.extract() {
                Ok(frame) => read.frame = Some(frame),
                Err(_) => read.frames = Some(range(value.extract()?)),
            },
            "axes" => read.axes = value.extract()?,
            "units" => read.units = unit(value)?,
            "affine" => read.affine = value.extract()?,
            "spacing" => read.spacing = value.extract()?,
            "origin" => read.origin = value.extract()?,
            "bounds" => {
                read.bounds = value.extract()?;
                read.auto_bounds = read.bounds.is_empty();
            }
            "resolution" => read.resolution = value.extract()?,
            "crop" => read.crop = value.extract::<Vec<_>>()?.into_iter().map(range).collect(),
            "step" => read.step = value.extract()?,
            "shape" | "dtype" | "endian" | "offset" => {
                let raw = read.raw.get_or_insert_with(|| RawLayout::new(&[], ""));
                match name {
                    "shape" => raw.shape = value.extract()?,
                    "dtype" => raw.dtype = value.extract()?,
                    "endian" => raw.big_endian = choice(value, &[("little", false), ("big", true)])?,
                    _ => raw.offset = value.extract()?,
                }
            }

            "resample" => edit.resample = value.extract()?,
            "median" => edit.median = value.extract()?,
            "blur" => edit.blur = value.extract()?,
            "range" => edit.range = value.extract()?,
            "mask" => edit.mask = value.extract()?,
            "close" => edit.close = value.extract()?,
            "open" => edit.open = value.extract()?,
            "grow" => edit.grow = value.extract()?,
            "hollow" => edit.hollow = value.extract()?,
            "clip" => edit.clip = value.extract()?,
            "missing" => edit.missing = choice(value, &[("outside", Missing::Outside), ("open", Missing::Open)])?,
            "relief" => {
                edit.relief =
                    Some(if value.extract::<bool>().is_ok() { Base::Auto } else { Base::Depth(value.extract()?) })
            }

            "largest" => refine.largest = value.extract()?,
            "min_volume" => refine.min_volume = value.extract()?,
            "fill_cavities" => refine.fill_cavities = value.is_truthy()?,
            "smooth" => refine.smooth = value.extract::<u16>()?.into(),
            "simplify" if value.is_instance_of::<PyFloat>() => {
                refine.simplify = Some(Simplify::Fraction(value.extract()?))
            }
            "simplify" => refine.simplify = Some(Simplify::Triangles(value.extract()?)),
            "max_error" => refine.max_error = value.extract()?,

            "split" => scene.split = value.is_truthy()?,
            "colour" => scene.colour = value.extract()?,
            "colour_by" => scene.colour_by = value.extract()?,
            "colour_range" => scene.colour_range = value.extract()?,
            "colormap" => scene.colormap = value.extract()?,

            "to_units" => place.to_units = unit(value)?,
            "space" => place.space = Some(choice(value, &[("RAS", Space::Ras), ("LPS", Space::Lps)])?),
            "center" => place.center = value.is_truthy()?,
            "scale" => place.scale = value.extract()?,
            "mirror" => place.mirror = value.extract()?,
            "rotate" => place.rotate = value.extract()?,
            "rotate_axis" => place.rotate_axis = value.extract()?,
            "matrix" => place.matrix = value.extract()?,
            "fit" => place.fit = value.extract()?,
            "translate" => place.translate = value.extract()?,
            "on_bed" => place.on_bed = value.is_truthy()?,

            "format" => {
                use MeshFormat::{Glb, Obj, Ply, Smesh, Stl, ThreeMf, Vtp};
                let formats = [
                    ("stl", Stl),
                    ("ply", Ply),
                    ("obj", Obj),
                    ("glb", Glb),
                    ("3mf", ThreeMf),
                    ("vtp", Vtp),
                    ("smesh", Smesh),
                ];
                write.format = Some(choice(value, &formats)?);
            }
            "ascii" => write.ascii = value.is_truthy()?,
            "normals" => write.normals = value.is_truthy()?,

            "every" => contour.every = value.extract()?,
            "bands" => contour.bands = value.is_truthy()?,
            "plane" => {
                contour.plane = Some(match value.extract() {
                    Ok((axis, offset)) => CutPlane::Across { axis, offset },
                    Err(_) => value.extract().map(|(point, normal)| CutPlane::Through { point, normal })?,
                })
            }
            "layers" => contour.layers = value.extract()?,
            "tolerance" => contour.tolerance = value.extract()?,
            "extrude" => contour.extrude = value.extract()?,

            "quiet" => *is_quiet = value.is_truthy()?,
            "temp_dir" => *temp_dir = value.extract()?,
            "threads" => *threads = Some(value.extract::<std::num::NonZeroUsize>()?.get().min(1024)),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
