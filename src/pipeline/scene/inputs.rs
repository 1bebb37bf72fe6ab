//! The inputs of a scene, and the frames of each.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::izip;

use crate::pipeline::source::Kind;
use crate::pipeline::{Context, Pipeline, ReadOptions, Source};
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::FRAME;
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
    /// The frame to read of its source.
    within: Option<usize>,
    pub source: Source<'a>,
}

impl<'a> Frame<'a> {
    /// The options that read just this frame, and its open source.
    pub fn open(&self, pipeline: &Pipeline) -> Result<(Pipeline, Source<'a>)> {
        let source = self.source.opened(pipeline.temp_dir.as_deref())?;
        // The frames within a mesh file are chosen as it is read.
        let holds_frames =
            self.number.is_none() && pipeline.read.frames.is_some() && pipeline.read.mesh_file(&source)?.is_some();
        let frames = pipeline.read.frames.clone().filter(|_| holds_frames);
        let read = ReadOptions { frame: self.within, frames, ..pipeline.read.clone() };
        Ok((Pipeline { read, ..pipeline.clone() }, source))
    }
}

impl Pipeline {
    /// Each file of a list or of a folder of volumes, or else the source itself.
    pub(in crate::pipeline) fn inputs_of<'a>(&self, source: &Source<'a>) -> Result<Vec<SceneInput<'a>>> {
        let paths = match &source.0 {
            Kind::Paths { paths, .. } => {
                let members = |path: &PathBuf| {
                    let members = if path.is_dir() { self.members(&Input::open(path)?)? } else { vec![] };
                    Ok(if members.is_empty() { vec![path.clone()] } else { members })
                };
                paths.iter().map(members).collect::<Result<Vec<_>>>()?.concat()
            }
            Kind::File { input, .. } => self.members(input)?,
            _ => vec![],
        };
        if paths.is_empty() {
            return Ok(vec![SceneInput { name: source.stem(), source: source.clone() }]);
        }
        if self.are_frames(&paths) {
            return Ok(vec![SceneInput { name: sequence_name(&paths[0]), source: Source::of_paths(paths) }]);
        }
        let input = |(name, path)| SceneInput { name, source: Source::of_paths(vec![path]) };
        Ok(distinct_names(&paths).into_iter().zip(paths).map(input).collect())
    }

    /// For a job that reports on each input by itself, and goes on if one fails. No file is left open.
    pub(crate) fn separate_inputs(&self, paths: &[PathBuf]) -> Vec<SeparateInput> {
        if paths.is_empty() || self.are_frames(paths) {
            return vec![SeparateInput { name: String::new(), paths: paths.into(), is_in_folder: false }];
        }
        let files_of = |path: &PathBuf| {
            let members = path.is_dir().then(|| self.members(&Input::open(path)?)).and_then(Result::ok);
            match members.filter(|members| members.len() > 1 && !self.are_frames(members)) {
                Some(members) => members.into_iter().map(|member| (member, true)).collect(),
                None => vec![(path.clone(), false)],
            }
        };
        let (files, are_in_folders): (Vec<_>, Vec<_>) = paths.iter().flat_map(files_of).unzip();
        let input = |(name, path, is_in_folder)| SeparateInput { name, paths: vec![path], is_in_folder };
        izip!(distinct_names(&files), files, are_in_folders).map(input).collect()
    }

    fn members(&self, input: &Input) -> Result<Vec<PathBuf>> {
        if self.read.raw.is_some() { Ok(vec![]) } else { collection::members(input) }
    }

    /// Whether frames are asked for, and these files are numbered and have one each.
    fn are_frames(&self, paths: &[PathBuf]) -> bool {
        let frames = |path| self.frame_count(&Source::open(path)?, &self.context().unobserved());
        self.read.frames.is_some()
            && is_numbered(paths)
            && paths[0].exists()
            && frames(&paths[0]).is_ok_and(|count| count == 1)
    }

    fn frame_count(&self, source: &Source, context: &Context) -> Result<usize> {
        if self.read.mesh_file(source)?.is_some() {
            return Ok(1);
        }
        let header = ReadOptions { frame: None, frames: None, ..self.read.clone() }.open(source, context)?.header;
        Ok(if header.has_layers() { 1 } else { header.frames })
    }

    /// Among several inputs, one that has no frames stands still.
    pub(super) fn frames_of<'a>(
        &self,
        SceneInput { source, .. }: &SceneInput<'a>,
        is_one_of_several: bool,
        context: &Context,
    ) -> Result<Vec<Frame<'a>>> {
        let of_files = |paths: &[PathBuf], wanted| {
            let frame = |number: usize| Frame {
                number: Some(number),
                within: None,
                source: Source::of_paths(vec![paths[number].clone()]),
            };
            Ok(within(wanted, paths.len()).map_err(|error| error.about(source.name()))?.map(frame).collect())
        };
        let open = || source.opened(self.temp_dir.as_deref());
        let Some(wanted) = &self.read.frames else {
            let (mut source, mut within) = (open()?, self.read.frame);
            if within.is_some() && self.scene.colour_frames(context)? > 1 {
                source = source.reopenable()?;
                within =
                    within.filter(|_| self.frame_count(&source, &context.unobserved()).is_ok_and(|count| count > 1));
            }
            return Ok(vec![Frame { number: None, within, source }]);
        };
        if let Kind::Paths { paths, .. } = &source.0
            && paths.len() > 1
        {
            return of_files(paths, wanted);
        }
        let source = open()?.for_many_frames()?;
        let sequence = source.input().filter(|_| !is_one_of_several).map_or(Ok(vec![]), collection::sequence)?;
        if !sequence.is_empty() {
            return of_files(&sequence, wanted);
        }
        let about = |error: crate::Error| error.about(source.name());
        let count = self.frame_count(&source, &context.unobserved()).map_err(about)?;
        // A still surface takes on the frames of the grid that colours it.
        let shown = if count == 1 { self.scene.colour_frames(context)? } else { count };
        if shown == 1 && (is_one_of_several || self.read.mesh_file(&source)?.is_some()) {
            return Ok(vec![Frame { number: None, within: None, source }]);
        }
        let frame =
            |number| Frame { number: Some(number), within: (count > 1).then_some(number), source: source.clone() };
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
