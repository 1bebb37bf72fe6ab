//! Grids from PNG, BMP and JPEG pictures, alone or as the slices of a volume.
//!
//! PNG has 1 to 16 bits. BMP has 1 to 32, with bit fields or run lengths. JPEG has 8, and is sequential or progressive.
//! The Exif orientation of PNG and JPEG applies, and colour counts by its Rec. 709 luminance. The no-data value or
//! colour in `.aux.xml` makes pixels missing. The scale and offset there apply to greys, and colours keep their values.

pub mod bmp;
pub mod jpeg;
pub mod pixels;
pub mod png;
mod survey;

use std::path::PathBuf;

use self::pixels::{Pixel, Pixels};
pub use self::survey::Reading;
use self::survey::Survey;
use super::band::Band;
use super::{Format, Request};
use crate::Input;
use isomarch_core::error::{InFile, Result};
use isomarch_core::grid::{Grid, Header, LabelEntry, Rescale, SampleType};
use isomarch_core::parallel;

/// Bounds the memory that the surveys of a folder's slices take.
const SLICES_AT_ONCE: usize = 64;

type Decode = fn(&Input) -> Result<Pixels>;

pub const DECODERS: [(Format, Decode); 3] =
    [(png::FORMAT, png::decode), (bmp::FORMAT, bmp::decode), (jpeg::FORMAT, jpeg::decode)];

/// The format's name and its decoder, if the file is a picture.
pub fn decoder_of(file: &Input) -> Result<Option<(&'static str, Decode)>> {
    let head = file.head()?;
    Ok(DECODERS
        .into_iter()
        .find(|(format, _)| (format.recognises)(&head))
        .map(|(format, decode)| (format.name, decode)))
}

pub fn open(file: &Input, pixels: Pixels, request: &Request) -> Result<Grid<'static>> {
    let survey = if needs_survey(&pixels, request) { Survey::of(&pixels) } else { Survey::default() };
    Conversion::new(&survey, request)?.apply(file, pixels)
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

    pub fn apply(&self, file: &Input, mut pixels: Pixels) -> Result<Grid<'static>> {
        let mut header = Header {
            is_picture: true,
            labels: self.labels.clone().unwrap_or_default(),
            notes: std::mem::take(&mut pixels.notes),
            ..Header::new([pixels.width, pixels.height, 1], pixels.sample_type)?
        };
        // The notes are on the placement, which is read elsewhere.
        let band = Band::default().with_aux(file, 0, &mut vec![])?;
        let no_data = NoData::of(&band, &pixels);
        // A no-data value marks a raster of measurements, however much it looks like a drawing.
        let reading = if no_data.is_some() { Reading::LuminanceWhereShown } else { self.reading };
        header.notes.extend(self.note.filter(|_| reading == self.reading).map(String::from));
        header.notes.extend(no_data.map(|_| "pixels at the no-data value in its .aux.xml are missing samples".into()));
        match band.rescale()? {
            Some(rescale) if pixels.channels < 3 && pixels.palette.is_none() && reading != Reading::Opacity => {
                header.rescale = Rescale { slope: rescale.slope / f64::from(pixels.gain), ..rescale };
                header.notes.push("the scale and offset in its .aux.xml are applied".into());
            }
            Some(_) => {
                header.notes.push("the scale and offset in its .aux.xml are not applied to colour or opacity".into())
            }
            None => {}
        }
        let value = |pixel: Pixel| match reading {
            Reading::Opacity => pixel.alpha,
            _ if self.labels.is_some() => pixel.label(),
            _ => pixel.grey(),
        };
        Ok(match (reading, pixels.sample_type) {
            (Reading::LuminanceWhereShown, _) => {
                let is_shown = |pixel: Pixel| pixel.alpha > 0 && !no_data.is_some_and(|no_data| no_data.matches(pixel));
                let samples = pixels.iter().map(|pixel| if is_shown(pixel) { value(pixel).into() } else { f32::NAN });
                Grid::from_samples(Header { sample_type: SampleType::F32, ..header }, samples.collect())
            }
            (Reading::Luminance, SampleType::U8) if pixels.is_plain_grey() => Grid::from_samples(header, pixels.bytes),
            (_, SampleType::U8) => Grid::from_samples(header, pixels.iter().map(|pixel| value(pixel) as u8).collect()),
            _ => Grid::from_samples(header, pixels.iter().map(value).collect()),
        })
    }
}

/// What marks a pixel as missing.
#[derive(Clone, Copy)]
enum NoData {
    Index(f64),
    Colour([f64; 3]),
}

impl NoData {
    fn of(band: &Band, pixels: &Pixels) -> Option<Self> {
        match pixels.channels {
            _ if pixels.palette.is_some() => band.no_data.map(Self::Index),
            1 | 2 => band.no_data.map(|grey| Self::Colour([grey * f64::from(pixels.gain); 3])),
            _ => band.no_data_colour.map(Self::Colour),
        }
    }

    fn matches(self, pixel: Pixel) -> bool {
        match self {
            Self::Index(index) => pixel.index.map(f64::from) == Some(index),
            Self::Colour(colour) => pixel.colour.map(f64::from) == colour,
        }
    }
}
