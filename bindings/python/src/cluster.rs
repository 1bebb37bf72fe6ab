//! The steps of a split job, which `_cluster.py` hands to Dask.

use std::path::PathBuf;

use isomarch::{Summary, WriteOptions};
use pyo3::prelude::*;

use crate::job::Job;
use crate::options::{Keywords, Options};
use crate::source::Input;

fn options(keywords: Keywords) -> PyResult<Options> {
    Options::of(keywords, Some(WriteOptions::GROUP))
}

#[pyfunction]
pub fn check_split<'py>(
    py: Python<'py>,
    source: Input<'py>,
    paths: Vec<PathBuf>,
    keywords: Keywords,
) -> PyResult<(String, Vec<PathBuf>)> {
    source.run(py, options(keywords)?, |options, source| options.check_split(source, &paths))
}

#[pyfunction]
pub fn write_part<'py>(
    py: Python<'py>,
    source: Input<'py>,
    id: [u32; 2],
    path: PathBuf,
    keywords: Keywords,
) -> PyResult<()> {
    source.run(py, options(keywords)?, |options, source| options.write_part(source, id, &path).map(drop))
}

#[pyfunction]
pub fn merge_share(
    py: Python,
    parts: Vec<PathBuf>,
    paths: Vec<PathBuf>,
    share: (u32, PathBuf, String),
    keywords: Keywords,
) -> PyResult<Vec<String>> {
    let Options { mut job, threads, is_quiet } = options(keywords)?;
    Job { is_quiet, is_inline: false, threads }.run(py, |watcher| {
        job.pipeline.observer = Some(watcher);
        Ok(job.merge_share(&parts, &paths, (share.0, &share.1, &share.2))?.iter().map(Summary::json).collect())
    })
}
