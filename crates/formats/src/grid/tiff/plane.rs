//! One plane from a page: a band or the luminance, without its transparent pixels, and upright.

use itertools::Itertools;

use super::chunks::Chunks;
use super::layout::Layout;
use super::page::Page;
use super::tag;
use crate::grid::picture::pixels::luminance;
use crate::grid::request::LabelColours;
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::grid::{PlaneBuffer, Sample, SampleType, with_sample_type};
use isomarch_core::parallel::lock;

#[derive(Clone, Copy)]
pub struct PlaneReader {
    pub layout: Layout,
    pub band: usize,
    /// The value of samples that a sparse file leaves out.
    pub fill: f64,
    /// The colour of a missing pixel. Its luminance would not do, since other colours share it.
    pub no_data_colour: Option<[f64; 3]>,
    /// The first page's Orientation, unless the pages are read as stored.
    pub orientation: Option<usize>,
    /// Whether masks, alpha and the no-data colour are applied, which needs a type with NaN.
    pub is_masked: bool,
}

pub fn orientation(page: &Page) -> Result<usize> {
    Ok(Some(page.integer_or(tag::ORIENTATION, 1)?).filter(|value| (1..=8).contains(value)).unwrap_or(1))
}

impl PlaneReader {
    pub fn is_transposed(self) -> bool {
        self.orientation > Some(4)
    }

    pub fn dims(self) -> [usize; 2] {
        let [width, height] = self.layout.dims;
        if self.is_transposed() { [height, width] } else { [width, height] }
    }

    pub fn sample_type(self) -> SampleType {
        match self.layout.sample_type {
            stored if !self.is_masked => stored,
            stored if stored.size() <= 2 || stored == SampleType::F32 => SampleType::F32,
            _ => SampleType::F64,
        }
    }

    pub fn read(self, page: &Page, plane: &mut [u8]) -> Result<()> {
        let mut read = || {
            match self.is_masked {
                true => self.read_masked(page, plane)?,
                false => self.read_stored(page, plane)?,
            }
            self.turn(page, plane)
        };
        read().in_file(page.file.name())
    }

    fn chunks(self, page: &Page) -> Result<Chunks> {
        let own = Layout::of(page)?;
        if own != self.layout {
            bail!(
                Malformed,
                "a page is {}, but the first is {}; a volume needs slices that are all alike",
                own.describe(),
                self.layout.describe()
            );
        }
        Chunks::of(page, own)
    }

    fn plane_bytes(self) -> usize {
        self.layout.pixels() * self.layout.sample_type.size()
    }

    fn read_stored(self, page: &Page, plane: &mut [u8]) -> Result<()> {
        let chunks = self.chunks(page)?;
        if !self.layout.is_colour || Some(self.band) == self.layout.alpha.filter(|&alpha| alpha > 0) {
            return chunks.read(self.band..self.band + 1, self.fill, plane);
        }
        let mut colours = PlaneBuffer::default();
        chunks.read(0..3, self.fill, colours.fill(3 * plane.len()))?;
        with_sample_type!(self.layout.sample_type, T => {
            let colours: &[T] = bytemuck::cast_slice(colours.bytes());
            for (pixel, slot) in bytemuck::cast_slice_mut::<u8, T>(plane).iter_mut().enumerate() {
                let colour = [0, 1, 2].map(|channel| colours[channel * self.layout.pixels() + pixel].to_f64());
                *slot = <T as Sample>::from_f64(luminance(colour));
            }
        });
        Ok(())
    }

    /// Refuses a colour whose luminance is the label of another.
    pub fn check_colours(self, page: &Page, known: &LabelColours) -> Result<()> {
        let (mut colours, pixels) = (PlaneBuffer::default(), self.layout.pixels());
        self.chunks(page)?.read(0..3, self.fill, colours.fill(3 * self.plane_bytes()))?;
        let shown = self.hidden(page)?.into_iter().positions(|is_hidden| !is_hidden);
        with_sample_type!(self.layout.sample_type, T => {
            let colours: &[T] = bytemuck::cast_slice(colours.bytes());
            for colour in shown.map(|pixel| [0, 1, 2].map(|channel| colours[channel * pixels + pixel].to_f64())).dedup() {
                let label = <T as Sample>::from_f64(luminance(colour)).to_label();
                let other = *lock(known).entry(label).or_insert(colour);
                if other != colour {
                    let cause = format!("the colours {other:.0?} and {colour:.0?} would both be label {label}");
                    return Err(error!(Unsupported, "{cause}; save labels as greys, or with a palette")).in_file(page.file.name());
                }
            }
        });
        Ok(())
    }

    fn read_masked(self, page: &Page, plane: &mut [u8]) -> Result<()> {
        let (mut stored, hidden) = (PlaneBuffer::default(), self.hidden(page)?);
        self.read_stored(page, stored.fill(self.plane_bytes()))?;
        with_sample_type!(self.layout.sample_type, T => {
            let samples = bytemuck::cast_slice::<u8, T>(stored.bytes()).iter().zip(hidden);
            let values = samples.map(|(sample, is_hidden)| if is_hidden { f64::NAN } else { sample.to_f64() });
            match self.sample_type() {
                SampleType::F32 => bytemuck::cast_slice_mut::<u8, f32>(plane).iter_mut().zip(values).for_each(|(slot, value)| *slot = value as f32),
                _ => bytemuck::cast_slice_mut::<u8, f64>(plane).iter_mut().zip(values).for_each(|(slot, value)| *slot = value),
            }
        });
        Ok(())
    }

    /// For each stored pixel, whether its mask or its alpha is 0, or it has the no-data colour.
    fn hidden(self, page: &Page) -> Result<Vec<bool>> {
        let alpha = self.layout.alpha.filter(|&alpha| alpha != self.band).map(|alpha| (page, alpha));
        let mut hidden = match self.no_data_colour {
            Some(colour) => self.has_colour(page, colour)?,
            None => vec![false; self.layout.pixels()],
        };
        for (page, channel) in page.mask.as_deref().map(|mask| (mask, self.band)).into_iter().chain(alpha) {
            let layout = Layout::of(page)?;
            if layout.dims != self.layout.dims {
                bail!(Unsupported, "a mask of another size than its image is not read; save the image without it");
            }
            // A mask has one channel for all bands, or one for each.
            let channel = if channel < layout.channels { channel } else { 0 };
            let (size, mut plane) = (layout.sample_type.size(), PlaneBuffer::default());
            Chunks::of(page, layout)?.read(channel..channel + 1, 0.0, plane.fill(layout.pixels() * size))?;
            for (is_hidden, sample) in hidden.iter_mut().zip(plane.bytes().chunks_exact(size)) {
                *is_hidden |= sample.iter().all(|&byte| byte == 0);
            }
        }
        Ok(hidden)
    }

    fn has_colour(self, page: &Page, colour: [f64; 3]) -> Result<Vec<bool>> {
        let mut colours = PlaneBuffer::default();
        self.chunks(page)?.read(0..3, self.fill, colours.fill(3 * self.plane_bytes()))?;
        let mut matches = vec![true; self.layout.pixels()];
        with_sample_type!(self.layout.sample_type, T => {
            for (plane, value) in bytemuck::cast_slice::<u8, T>(colours.bytes()).chunks_exact(matches.len()).zip(colour) {
                let value = if T::IS_FLOAT { <T as Sample>::from_f64(value).to_f64() } else { value };
                matches.iter_mut().zip(plane).for_each(|(is_match, sample)| *is_match &= sample.to_f64() == value);
            }
        });
        Ok(matches)
    }

    pub fn hides_any(self, page: &Page) -> Result<bool> {
        let can_hide = page.mask.is_some() || self.layout.alpha.is_some() || self.no_data_colour.is_some();
        Ok(can_hide && self.hidden(page)?.contains(&true))
    }

    /// The first two values among the pixels that show. With fewer, the shape is in the alpha alone.
    pub fn shades(self, page: &Page) -> Result<Vec<Vec<u8>>> {
        let mut stored = PlaneBuffer::default();
        self.read_stored(page, stored.fill(self.plane_bytes()))?;
        let samples = stored.bytes().chunks_exact(self.layout.sample_type.size()).zip(self.hidden(page)?);
        let shown = samples.filter(|(_, is_hidden)| !is_hidden).map(|(sample, _)| sample);
        Ok(shown.dedup().take(2).map(Vec::from).collect())
    }

    fn turn(self, page: &Page, plane: &mut [u8]) -> Result<()> {
        let own = if self.orientation.is_some() { orientation(page)? } else { 1 };
        if (own > 4) != self.is_transposed() {
            bail!(Unsupported, "the pages differ in Orientation by a quarter turn; save them all upright");
        }
        if own == 1 {
            return Ok(());
        }
        let ([width, height], size, stored) = (self.layout.dims, self.sample_type().size(), plane.to_vec());
        for (y, row) in plane.chunks_exact_mut(self.dims()[0] * size).enumerate() {
            for (x, slot) in row.chunks_exact_mut(size).enumerate() {
                let (column, row) = if own > 4 { (y, x) } else { (x, y) };
                let column = if matches!(own, 2 | 3 | 7 | 8) { width - 1 - column } else { column };
                let row = if matches!(own, 3 | 4 | 6 | 7) { height - 1 - row } else { row };
                slot.copy_from_slice(&stored[(row * width + column) * size..][..size]);
            }
        }
        Ok(())
    }
}
