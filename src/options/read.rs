//! Which grid of a source is read, and where it lies.

use std::borrow::Cow;
use std::ops::Range;

use super::Declaration;
use super::declaration::Field;
use super::values::*;
use isomarch_core::geometry::Unit;
use isomarch_core::grid::SampleType;
use isomarch_formats::grid::Axes;

options! {
    /// Which grid of a source is read, and where it lies. What is left at its default comes from the file.
    ///
    /// `spacing`, `bounds` and `crop` take one entry for all axes, or one per axis. For a flat grid, z may be left out.
    ReadOptions at pipeline.read, "Reading the input" {
        /// The step between samples, in place of the file's.
        spacing: Vec<f64> => SPACING = PER_AXIS.range("up to three finite numbers other than zero", |steps| {
            steps.len() <= 3 && are_finite(steps) && !steps.contains(&0.0)
        });
        /// The position of the first sample, in place of the file's.
        origin: Option<[f64; 3]> => ORIGIN = POINT;
        /// The positions of the first and the last sample, as in linspace: LO:HI or X0:X1,Y0:Y1,Z0:Z1; auto fits them
        /// around a formula's shapes. For a formula the default is -1:1.
        bounds: Vec<[f64; 2]> => BOUNDS in self = SPANS;
        /// Puts the bounds of a formula around its shapes. That is the default for a formula that names a file.
        auto_bounds: bool;
        /// How many samples to compute along the longest side. Default: 128, or 256 to edit a mesh; more if thin walls
        /// need it.
        resolution: Option<u32> => RESOLUTION = Value::<u32>::new(Form::Count, "N", count).range("2 or more", |&count| count >= 2);
        /// A function changes by at most this much for each unit of length, so it is asked only near its surface.
        ///
        /// It is 1 for a true distance. A function that is seen to be steeper is an error.
        lipschitz: Option<f64> => LIPSCHITZ = POSITIVE.called("L");
        /// The top three rows of the matrix that takes the indices i, j, k and 1 to a position.
        affine: Option<[[f64; 4]; 3]> => AFFINE = ROWS;
        /// The unit of the input's coordinates, in place of the file's: km, m, cm, mm, um, nm, angstrom, bohr, in or ft.
        units: Option<Unit> => UNITS = UNIT;
        /// The names of a bare array's axes, first to last, such as zyx; t or c names the frames' axis.
        axes: Option<String> => AXES = AXIS_ORDER;
        /// The time point or channel, counted from 0. all gives an object for each frame, and A:B for each from A up to
        /// but not including B. Default: 0.
        ///
        /// A range is kept in [`frames`](Self::frames).
        frame: Option<usize> => FRAME in self = FRAMES;
        /// Makes an object of each of these frames, all at one level. An end of `usize::MAX` means the last frame.
        frames: Option<Range<usize>>;
        /// Which grid to read: the array within a file, the resolution level of an OME-Zarr image, or the series
        /// within a folder.
        dataset: Option<String> => DATASET = WORD;
        /// Keep these ranges of indices; 5:20 keeps 5 to 19, and either end may be left out. Samples keep their positions.
        ///
        /// An end of `usize::MAX` means the last sample.
        crop: Vec<Range<usize>> => CROP = RANGES;
        /// Keep every Nth sample along each axis.
        step: Option<usize> => STEP = SOME;
        /// Reads the file as samples without a header.
        raw: Option<RawLayout>;
    }
}

options! {
    /// The layout of a file that holds samples alone.
    RawLayout at pipeline.read.raw, "Reading a raw file" {
        /// The sizes of a raw file; x runs fastest, and a fourth size counts frames.
        shape: Vec<usize> => SHAPE = SIZES;
        /// The sample type of a raw file, such as uint8, int16 or float32.
        dtype: String => DTYPE = SAMPLE_TYPE;
        /// The byte order of a raw file. Default: little.
        ///
        /// `true` is big-endian.
        big_endian: bool => ENDIAN = choice!("ENDIAN": "little" => false, "big" => true);
        /// How many bytes come before the samples of a raw file. Without it, the file must hold nothing else.
        offset: Option<u64> => OFFSET = Value::<u64>::new(Form::Count, "BYTES", count);
    }
}

pub const AUTO_BOUNDS: Declaration = BOUNDS.narrowed("auto", |options| options.pipeline.read.auto_bounds);
pub const FRAME_RANGE: Declaration = FRAME.narrowed("", |options| options.pipeline.read.frames.is_some());

impl RawLayout {
    /// Little-endian samples that fill the file.
    pub fn new(shape: &[usize], dtype: &str) -> Self {
        Self { shape: shape.into(), dtype: dtype.into(), ..Self::default() }
    }
}

const POINT: Value<[f64; 3]> = Value::new(Form::Numbers, "X,Y,Z", |text| match list(text, finite)?[..] {
    [x, y] => Ok([x, y, 0.0]),
    _ => vector(text),
})
.range("finite", |point| are_finite(point));

const AXIS_ORDER: Value<String> =
    Value::new(Form::Word, "ORDER", |text| Ok(text.parse::<Axes>().map(|_| text.to_owned())?))
        .range("an order of axes, such as zyx", |text| text.parse::<Axes>().is_ok());

const SAMPLE_TYPE: Value<String> =
    Value::new(Form::SampleType, "TYPE", |text| SampleType::named(text).map(|_| text.to_owned()))
        .range("a sample type, such as uint8", |text| SampleType::named(text).is_ok());

const SIZES: Value<Vec<usize>> =
    Value::new(Form::Sizes, "NX,NY,NZ", |text| text.split([',', 'x']).map(count).collect())
        .range("two to four sizes above zero", |sizes: &Vec<_>| (2..=4).contains(&sizes.len()) && !sizes.contains(&0));

const RANGES: Value<Vec<Range<usize>>> = Value::new(Form::Ranges, "X0:X1,Y0:Y1,Z0:Z1", |text| list(text, range))
    .range("up to three ranges, each of which ends after its start", |all| {
        all.len() <= 3 && !all.iter().any(Range::is_empty)
    });

/// `A:B`, of which either end may be left out.
fn range(text: &str) -> Parsed<Range<usize>> {
    let (start, end) = text.split_once(':').ok_or("give a range as A:B")?;
    let index = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { count(text) };
    Ok(index(start, 0)?..index(end, usize::MAX)?)
}

/// `bounds` and `auto_bounds`.
type Spans = (Vec<[f64; 2]>, bool);

const SPANS: Value<Spans> = Value::new(Form::Spans, "LO:HI", |text| match text.trim().eq_ignore_ascii_case("auto") {
    true => Ok((vec![], true)),
    false => Ok((list(text, ends)?, false)),
})
.range("auto, or up to three pairs of different finite numbers", |(spans, is_auto)| {
    let most = if *is_auto { 0 } else { 3 };
    spans.len() <= most && spans.iter().all(|span| are_finite(span) && span[0] != span[1])
});

impl Field<Spans> for ReadOptions {
    fn store(&mut self, value: Spans) {
        (self.bounds, self.auto_bounds) = value;
    }

    fn values(&self) -> Cow<'_, [Spans]> {
        vec![(self.bounds.clone(), self.auto_bounds)].into()
    }
}

/// `frame` and `frames`.
type Frames = (Option<usize>, Option<Range<usize>>);

const FRAMES: Value<Frames> = Value::new(Form::Frames, "N|all|A:B", |text| match text.trim() {
    text if text.eq_ignore_ascii_case("all") => Ok((None, Some(0..usize::MAX))),
    text if text.contains(':') => Ok((None, Some(range(text)?))),
    text => count(text).map(|frame| (Some(frame), None)).map_err(|_| "give a frame's number, all, or A:B".into()),
})
.range("one frame, or one range that is not empty", |(one, range)| {
    range.as_ref().is_none_or(|range| one.is_none() && !range.is_empty())
});

impl Field<Frames> for ReadOptions {
    fn store(&mut self, value: Frames) {
        (self.frame, self.frames) = value;
    }

    fn values(&self) -> Cow<'_, [Frames]> {
        vec![(self.frame, self.frames.clone())].into()
    }
}
