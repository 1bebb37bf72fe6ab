//! Grids that are made from another as it is read.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::{
    Converted, Grid, Header, LABEL_TOLERANCE, PlaneBuffer, Rescale, Sample, SampleType, check_labels, with_sample_type,
};
use crate::parallel::lock;

impl Grid<'_> {
    /// 1 where a sample is a label other than the background, and 0 elsewhere.
    pub fn marked(self, background: f64) -> Self {
        let rescale = self.header.rescale;
        let mut mask = self
            .map(SampleType::U8, move |stored| u8::from((rescale.apply(stored) - background).abs() > LABEL_TOLERANCE));
        mask.header.rescale = Rescale::default();
        mask
    }

    /// Applies the rescale to the samples, converting them to a float type that is wide enough.
    pub fn rescaled(mut self) -> Self {
        let rescale = std::mem::take(&mut self.header.rescale);
        let is_narrow = self.header.sample_type.size() <= 2;
        match rescale {
            _ if rescale == Rescale::default() => self,
            _ if is_narrow => self.map(SampleType::F32, move |stored| rescale.apply(stored) as f32),
            _ => self.map(SampleType::F64, move |stored| rescale.apply(stored)),
        }
    }

    /// Replaces a no-data value with NaN. The value is first rounded to the sample type, as the samples were.
    pub fn with_no_data(self, no_data: f64) -> Self {
        let sample_type = self.header.sample_type;
        let rounded = with_sample_type!(sample_type, T => <T as Sample>::from_f64(no_data).to_f64());
        if no_data.is_nan() || (!sample_type.is_float() && rounded != no_data) {
            return self;
        }
        let mark = move |stored| if stored == rounded { f64::NAN } else { stored };
        match sample_type.size() <= 2 || sample_type == SampleType::F32 {
            true => self.map(SampleType::F32, move |stored| mark(stored) as f32),
            false => self.map(SampleType::F64, mark),
        }
    }

    /// Replaces some labels with others, and notes in `met` those that occur. The grid must have no slope or intercept.
    pub fn relabelled(self, replacements: Vec<[i128; 2]>, met: Arc<Mutex<BTreeSet<i128>>>) -> Self {
        let sample_type = self.header.sample_type;
        let convert = move |from: &[u8], into: &mut PlaneBuffer| {
            into.fill(from.len()).copy_from_slice(from);
            with_sample_type!(sample_type, T => {
                let samples: &mut [T] = bytemuck::cast_slice_mut(into.fill(from.len()));
                for &[old, new] in &replacements {
                    let new = if T::IS_FLOAT { <T as Sample>::from_f64(new as f64) } else { T::from_rank(new) };
                    let is_old = |sample: &&mut T| {
                        sample.to_label() == old as i64 && (!T::IS_FLOAT || (sample.to_f64() - old as f64).abs() <= LABEL_TOLERANCE)
                    };
                    let mut occurs = false;
                    samples.iter_mut().filter(is_old).for_each(|sample| (*sample, occurs) = (new, true));
                    if occurs {
                        lock(&met).insert(old);
                    }
                }
            });
            Ok(())
        };
        Self::new(self.header, Converted { source: self.source, convert })
    }

    /// With labels of 64 bits, in which 0 has become `zero`, and the `background` and missing samples 0. The grid must have
    /// no slope or intercept.
    pub fn with_background(self, background: Option<i128>, zero: i64) -> Self {
        let original = self.header.sample_type;
        let background =
            background.filter(|&value| original.label_value(value as i64) == value).map(|value| value as i64);
        let convert = move |from: &[u8], into: &mut PlaneBuffer| {
            with_sample_type!(original, T => {
                let samples: &[T] = bytemuck::cast_slice(from);
                let slots: &mut [i64] = bytemuck::cast_slice_mut(into.fill(samples.len() * 8));
                for (slot, sample) in slots.iter_mut().zip(samples) {
                    *slot = match sample.to_label() {
                        label if Some(label) == background || (T::IS_FLOAT && sample.to_f64().is_nan()) => 0,
                        0 => zero,
                        label => label,
                    };
                }
                check_labels(samples)
            })
        };
        let sample_type = if original == SampleType::U64 { original } else { SampleType::I64 };
        Self::new(Header { sample_type, ..self.header }, Converted { source: self.source, convert })
    }

    /// Converts each stored value as it is read. `sample_type` must correspond to `U`.
    pub fn map<U: Sample>(self, sample_type: SampleType, map: impl Fn(f64) -> U + Send + Sync + 'static) -> Self {
        let original = self.header.sample_type;
        let convert = move |from: &[u8], into: &mut PlaneBuffer| {
            with_sample_type!(original, T => {
                let samples: &[T] = bytemuck::cast_slice(from);
                let slots: &mut [U] = bytemuck::cast_slice_mut(into.fill(samples.len() * size_of::<U>()));
                slots.iter_mut().zip(samples).for_each(|(slot, sample)| *slot = map(sample.to_f64()));
            });
            Ok(())
        };
        Self::new(Header { sample_type, ..self.header }, Converted { source: self.source, convert })
    }
}
