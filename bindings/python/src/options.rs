//! Sets the library's options from keywords. `_options.py` has turned each value into the text that its flag takes.

use std::ffi::OsString;

use isomarch::options::values::SOME;
use isomarch::options::{Declaration, Group, JobOptions, MODEL_GROUPS, groups, of_contours};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

const MAX_THREADS: usize = 1024;

/// Each name, with a text for each time that its flag would be given.
pub type Keywords = Vec<(String, Vec<OsString>)>;

#[derive(Default)]
pub struct Options {
    pub job: JobOptions,
    pub threads: Option<usize>,
    pub is_quiet: bool,
}

impl Options {
    /// `extra` has the keywords that this call takes beside those that lead to a model.
    pub fn of(keywords: Keywords, extra: Option<Group>) -> PyResult<Self> {
        let mut options = Self::default();
        for (name, texts) in keywords {
            let declared =
                MODEL_GROUPS.iter().chain(&extra).flat_map(|group| group.all).find(|option| option.is_called(&name));
            let invalid = |cause| PyValueError::new_err(format!("{name}=: {cause}"));
            for text in texts {
                match (&*name, declared) {
                    (_, Some(option)) => option.set(&mut options.job, &text).map_err(invalid)?,
                    ("quiet", _) => options.is_quiet = true,
                    ("temp_dir", _) => options.job.pipeline.temp_dir = Some(text.into()),
                    ("threads", _) => options.threads = Some(SOME.parse(&text).map_err(invalid)?.min(MAX_THREADS)),
                    _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))),
                }
            }
        }
        Ok(options)
    }
}

/// One option, as the library declares it.
#[derive(IntoPyObject)]
pub struct Keyword {
    /// Its name, and then its aliases.
    names: Vec<String>,
    heading: &'static str,
    form: String,
    choices: &'static [&'static str],
    bare: Option<&'static str>,
    repeats: bool,
    of_models: bool,
    of_contours: bool,
}

#[pyfunction]
pub fn keywords() -> Vec<Keyword> {
    let keyword = |heading, option: &Declaration| Keyword {
        names: option.names().collect(),
        heading,
        form: format!("{:?}", option.syntax.form),
        choices: option.syntax.choices,
        bare: option.syntax.bare,
        repeats: option.repeats,
        of_models: MODEL_GROUPS.iter().any(|group| group.all.contains(option)),
        of_contours: of_contours(option),
    };
    groups().flat_map(|group| group.all.iter().map(move |option| keyword(group.heading, option))).collect()
}
