//! The inputs of a scene, and the frames of each.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::izip;

use super::colour_by::value_frames;
use crate::options::{FRAME, Pipeline, ReadOptions};
use crate::plan::Plan;
use crate::run::{Context, Reader};
use crate::source::{Origin, Source};
use isomarch_core::error::{Error, Result, bail};
use isomarch_formats::grid::is_numbered;
use isomarch_formats::{Input, collection, stem};

pub struct SceneInput<'a> {
    pub name: String,
    /// It has several files only if they are its frames.
    pub source: Source<'a>,
}

pub struct SeparateInput {
    pub name: String,
    /// None for a formula, and several for numbered frames.
    pub paths: Vec<PathBuf>,
    /// It was not named, but found.
    pub is_in_folder: bool,
}

pub struct Frame<'a> {
    /// `None` unless several frames are asked for, and the input has them.
    pub number: Option<usize>,
    /// It reads just this frame. Its file may not be open yet.
    pub reader: Reader<'a>,
}

/// Each file of a list or of a folder of volumes, or else the source itself.
pub fn inputs_of<'a>(source: &Source<'a>, options: &ReadOptions, context: &Context) -> Result<Vec<SceneInput<'a>>> {
    let paths = match &source.0 {
        Origin::Paths { paths, .. } => {
            let files = |path: &PathBuf| {
                let members = if path.is_dir() { members(&Input::open(path)?, options)? } else { vec![] };
                Ok(if members.is_empty() { vec![path.clone()] } else { members })
            };
            paths.iter().map(files).collect::<Result<Vec<_>>>()?.concat()
        }
        Origin::File(input) => members(input, options)?,
        _ => vec![],
    };
    if paths.is_empty() {
        return Ok(vec![SceneInput { name: source.stem(), source: source.clone() }]);
    }
    if are_frames(&paths, options, context) {
        return Ok(vec![SceneInput { name: sequence_name(&paths[0]), source: Source::of_paths(paths) }]);
    }
    let input = |(name, path)| SceneInput { name, source: Source::of_paths(vec![path]) };
    Ok(distinct_names(&paths).into_iter().zip(paths).map(input).collect())
}

impl Pipeline {
    /// For a job that reports on each input by itself, and goes on if one fails. No file is left open.
    pub(crate) fn separate_inputs(&self, paths: &[PathBuf]) -> Vec<SeparateInput> {
        let (options, context) = (&self.read, &Context::new(self));
        if paths.is_empty() || are_frames(paths, options, context) {
            return vec![SeparateInput { name: String::new(), paths: paths.into(), is_in_folder: false }];
        }
        let files_of = |path: &PathBuf| {
            let members = path.is_dir().then(|| members(&Input::open(path)?, options)).and_then(Result::ok);
            match members.filter(|members| members.len() > 1 && !are_frames(members, options, context)) {
                Some(members) => members.into_iter().map(|member| (member, true)).collect(),
                None => vec![(path.clone(), false)],
            }
        };
        let (files, are_in_folders): (Vec<_>, Vec<_>) = paths.iter().flat_map(files_of).unzip();
        let input = |(name, path, is_in_folder)| SeparateInput { name, paths: vec![path], is_in_folder };
        izip!(distinct_names(&files), files, are_in_folders).map(input).collect()
    }
}

fn members(input: &Input, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    if options.raw.is_some() { Ok(vec![]) } else { collection::members(input) }
}

/// Whether frames are asked for, and these files are numbered and have one each.
fn are_frames(paths: &[PathBuf], options: &ReadOptions, context: &Context) -> bool {
    let frames = |path| frame_count(&Reader::with_options(&Source::open(path)?, options.clone()), context);
    options.frames.is_some()
        && is_numbered(paths)
        && paths[0].exists()
        && frames(&paths[0]).is_ok_and(|count| count == 1)
}

fn frame_count(reader: &Reader, context: &Context) -> Result<usize> {
    if reader.mesh_file()?.is_some() {
        return Ok(1);
    }
    let header = reader.at_frame(None).open(&context.unobserved())?.header;
    Ok(if header.has_layers() { 1 } else { header.frames })
}

impl<'a> SceneInput<'a> {
    /// Among several inputs, one that has no frames appears in every frame.
    pub fn frames(&self, plan: &Plan, is_one_of_several: bool, context: &Context) -> Result<Vec<Frame<'a>>> {
        let (source, reading) = (&self.source, &plan.reading);
        let about = |error: Error| error.about(source.name());
        let of_files = |paths: &[PathBuf], wanted| {
            let reader =
                |number: usize| Reader::new(Source::of_paths(vec![paths[number].clone()]), reading).at_frame(None);
            let numbers = within(wanted, paths.len()).map_err(about)?;
            Ok(numbers.map(|number| Frame { number: Some(number), reader: reader(number) }).collect())
        };
        let open = || Reader::new(source.clone(), reading).opened(context);
        let Some(wanted) = &reading.options.frames else {
            let mut reader = open()?;
            // The frame may be meant for its grid of values.
            if reading.options.frame.is_some() && value_frames(plan, context)? > 1 {
                reader = reader.reopenable()?;
                if !frame_count(&reader, context).is_ok_and(|count| count > 1) {
                    reader = reader.at_frame(None);
                }
            }
            return Ok(vec![Frame { number: None, reader }]);
        };
        if let Origin::Paths { paths, .. } = &source.0
            && paths.len() > 1
        {
            return of_files(paths, wanted);
        }
        let reader = Reader::new(open()?.source.for_many_frames()?, reading);
        let sequence = reader.source.input().filter(|_| !is_one_of_several).map_or(Ok(vec![]), collection::sequence)?;
        if !sequence.is_empty() {
            return of_files(&sequence, wanted);
        }
        let about = |error: Error| error.about(reader.source.name());
        let count = frame_count(&reader, context).map_err(about)?;
        // A still surface takes on the frames of its grid of values.
        let shown = if count == 1 { value_frames(plan, context)? } else { count };
        // The frames within a mesh file are chosen as it is read.
        if shown == 1 && reader.mesh_file()?.is_some() {
            return Ok(vec![Frame { number: None, reader }]);
        }
        if shown == 1 && is_one_of_several {
            return Ok(vec![Frame { number: None, reader: reader.at_frame(None) }]);
        }
        let frame = |number| Frame { number: Some(number), reader: reader.at_frame((count > 1).then_some(number)) };
        Ok(within(wanted, shown).map_err(about)?.map(frame).collect())
    }
}

fn within(wanted: &Range<usize>, count: usize) -> Result<Range<usize>> {
    let end = if wanted.end == usize::MAX { count } else { wanted.end };
    if wanted.start >= count || end > count {
        bail!(OptionMismatch, "the frames run from 0 to {}; give {FRAME} a range within 0:{count}, or all", count - 1);
    }
    Ok(wanted.start..end)
}

/// The name of a numbered file without its number.
fn sequence_name(path: &Path) -> String {
    let name = stem(path);
    Some(name.trim_end_matches(|each: char| each.is_ascii_digit() || "_-. ".contains(each)))
        .filter(|rest| !rest.is_empty())
        .unwrap_or("frames")
        .into()
}

/// The files' names. Those that are alike get their folders' names, their extensions or a number too.
fn distinct_names(paths: &[PathBuf]) -> Vec<String> {
    type Way<'a> = &'a dyn Fn(usize, &Path) -> String;
    let folder = |path: &Path| Some(path.parent()?.file_name()?.to_string_lossy().into_owned());
    let ways: [Way; 3] = [
        &|_, path| folder(path).map_or(stem(path), |folder| format!("{folder}-{}", stem(path))),
        &|_, path| path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        &|index, path| format!("{}-{index}", stem(path)),
    ];
    let mut names = Vec::from_iter(paths.iter().map(|path| stem(path)));
    for way in ways {
        let mut counts = HashMap::<_, usize>::new();
        names.iter().for_each(|name| *counts.entry(name.to_lowercase()).or_default() += 1);
        for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| counts[&name.to_lowercase()] > 1) {
            *name = way(index, &paths[index]);
        }
    }
    names
}
