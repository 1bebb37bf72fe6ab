//! Turns the stored values of slices into a grid's samples: the rescale, and padding as missing samples.

use super::slice::Slice;
use crate::grid::stack;
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header, Sample, SampleType, with_sample_type};
use isomarch_core::parallel;

/// Keeps the stored values if it can. Floats are needed for padding, a look-up table, or a rescale or type that
/// differs by slice, as in PET.
pub fn grid(mut header: Header, slices: Vec<Slice>) -> Result<Grid<'static>> {
    let rescale = slices[0].mapping.rescale;
    let stored_type = header.sample_type;
    let is_uniform = slices.iter().all(|Slice { mapping, pixels, .. }| {
        mapping.table.is_none() && mapping.rescale == rescale && pixels.format.sample_type == stored_type
    });
    header.notes.extend(slices.iter().find_map(|slice| slice.mapping.note).map(String::from));
    if is_uniform {
        header.rescale = rescale;
    }
    let is_padded = is_padded(&slices)?;
    if is_uniform && !is_padded {
        return Ok(stack::of_planes(header, move |plane, samples| slices[plane].read(samples)));
    }
    if is_padded {
        header.notes.push("samples of the Pixel Padding Value are no part of the image, so they are missing".into());
    }
    let is_wide = is_uniform && stored_type.size() > 2 && stored_type != SampleType::F32;
    header.sample_type = if is_wide { SampleType::F64 } else { SampleType::F32 };
    Ok(stack::of_planes(header, move |plane, values| {
        let slice = &slices[plane];
        let stored = slice.stored()?;
        let [low, high] = slice.format().padding.unwrap_or([f64::NAN; 2]);
        let marked = |value: f64| if (low..=high).contains(&value) { f64::NAN } else { value };
        with_sample_type!(slice.format().sample_type, T => match (is_uniform, is_wide) {
            (false, _) => convert(stored.bytes(), values, |x: T| slice.mapping.apply(marked(Sample::to_f64(x))) as f32),
            (true, true) => convert(stored.bytes(), values, |x: T| marked(Sample::to_f64(x))),
            // The usual CT. In single precision throughout, this loop is vectorised.
            (true, false) => convert(stored.bytes(), values, |x: T| {
                let value = Sample::to_f64(x) as f32;
                if (value >= low as f32) & (value <= high as f32) { f32::NAN } else { value }
            }),
        });
        Ok(())
    }))
}

fn convert<T: Sample, U: Sample>(from: &[u8], into: &mut [u8], map: impl Fn(T) -> U) {
    let pairs = bytemuck::cast_slice_mut::<u8, U>(into).iter_mut().zip(bytemuck::cast_slice::<u8, T>(from));
    pairs.for_each(|(value, &sample)| *value = map(sample));
}

/// Whether any sample may be padding. Many scanners declare a value that they never use, and their series keep
/// their integers.
fn is_padded(slices: &[Slice]) -> Result<bool> {
    /// Decoding more slices than this an extra time costs more than floats do.
    const MAX_DECODED: usize = 32;
    let has_padding = |slice: &Slice| -> Result<bool> {
        let Some([low, high]) = slice.format().padding else { return Ok(false) };
        let stored = slice.stored()?;
        Ok(with_sample_type!(slice.format().sample_type, T => {
            let values = bytemuck::cast_slice::<u8, T>(stored.bytes()).iter().map(|&sample| Sample::to_f64(sample));
            values.fold(false, |found, value| found | ((value >= low) & (value <= high)))
        }))
    };
    let declaring = Vec::from_iter(slices.iter().filter(|slice| slice.format().padding.is_some()));
    let Some((first, rest)) = declaring.split_first() else { return Ok(false) };
    if (rest.len() >= MAX_DECODED && first.pixels.is_compressed()) || has_padding(first)? {
        return Ok(true);
    }
    parallel::map(rest, |slice| has_padding(slice)).into_iter().try_fold(false, |any, found| Ok(any | found?))
}
