//! Grids from PNG, BMP and JPEG pictures, alone or as the slices of a volume.

pub mod bmp;
pub mod jpeg;
pub mod pixels;
pub mod png;
mod survey;

use std::path::PathBuf;

use self::pixels::{Pixel, Pixels};
use self::survey::{Reading, Survey};
use super::Request;
use crate::error::{InFile, Result};
use crate::formats::Input;
use crate::grid::{Grid, Header, LabelEntry, SampleType};
use crate::parallel;

/// Bounds the memory that the surveys of a folder's slices take.
const SLICES_AT_ONCE: usize = 64;

type Decode = fn(&Input) -> Result<Pixels>;

/// The format's name and its decoder, if the file is a picture.
pub fn decoder_of(file: &Input) -> Result<Option<(&'static str, Decode)>> {
    let head = file.head()?;
    let all = [(png::FORMAT, png::decode as Decode), (bmp::FORMAT, bmp::decode), (jpeg::FORMAT, jpeg::decode)];
    Ok(all.into_iter().find(|(format, _)| (format.recognises)(&head)).map(|(format, decode)| (format.name, decode)))
}

pub fn open(pixels: Pixels, request: &Request) -> Result<Grid<'static>> {
    let survey = if needs_survey(&pixels, request) { Survey::of(&pixels) } else { Survey::default() };
    Conversion::new(&survey, request)?.apply(pixels)
}

fn needs_survey(pixels: &Pixels, request: &Request) -> bool {
    pixels.has_alpha() || (request.labels && !pixels.is_plain_grey())
}

/// How pixels become samples.
pub struct Conversion {
    reading: Reading,
    note: Option<&'static str>,
    /// `None` unless labels are wanted.
    labels: Option<Vec<LabelEntry>>,
}

impl Conversion {
    fn new(survey: &Survey, request: &Request) -> Result<Self> {
        let (reading, note) = survey.reading(request.labels);
        let labels = || if reading == Reading::Opacity { Ok(vec![]) } else { survey.labels() };
        Ok(Self { reading, note, labels: request.labels.then(labels).transpose()? })
    }

    /// One conversion for all the slices. They are decoded for it only if transparency or labels call for that.
    pub fn of_slices(folder: &Input, names: &[PathBuf], request: &Request) -> Result<Self> {
        let pixels = |name: &PathBuf| -> Result<_> {
            let file = folder.companion(name)?;
            decoder_of(&file)?.map(|(_, decode)| decode(&file)).transpose().in_file(&file.name)
        };
        // Optimisers store each PNG in the fewest channels, so the first does not speak for the others.
        let is_telling = |name: &PathBuf| {
            let is_png = name.extension().is_some_and(|end| end.eq_ignore_ascii_case("png"));
            is_png && folder.companion(name).is_ok_and(|file| png::needs_survey(&file, request))
        };
        let mut survey = Survey::default();
        if pixels(&names[0])?.is_some_and(|first| needs_survey(&first, request) || names.iter().any(is_telling)) {
            for batch in names.chunks(SLICES_AT_ONCE) {
                for part in parallel::map(batch, |name| pixels(name).map(|pixels| pixels.as_ref().map(Survey::of))) {
                    survey.add(part?.unwrap_or_default());
                }
            }
        }
        Self::new(&survey, request)
    }

    pub fn apply(&self, mut pixels: Pixels) -> Result<Grid<'static>> {
        let mut header = Header {
            is_picture: true,
            labels: self.labels.clone().unwrap_or_default(),
            notes: std::mem::take(&mut pixels.notes),
            ..Header::new([pixels.width, pixels.height, 1], pixels.sample_type)?
        };
        header.notes.extend(self.note.map(String::from));
        let value = |pixel: Pixel| match self.reading {
            Reading::Opacity => pixel.alpha,
            _ if self.labels.is_some() => pixel.label(),
            _ => pixel.grey(),
        };
        Ok(match (self.reading, pixels.sample_type) {
            (Reading::LuminanceWhereShown, _) => {
                let samples = pixels.iter().map(|pixel| if pixel.alpha > 0 { value(pixel).into() } else { f32::NAN });
                Grid::from_samples(Header { sample_type: SampleType::F32, ..header }, samples.collect())
            }
            (Reading::Luminance, SampleType::U8) if pixels.is_plain_grey() => Grid::from_samples(header, pixels.bytes),
            (_, SampleType::U8) => Grid::from_samples(header, pixels.iter().map(|pixel| value(pixel) as u8).collect()),
            _ => Grid::from_samples(header, pixels.iter().map(value).collect()),
        })
    }
}
