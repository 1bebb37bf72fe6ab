//! What hidden pixels mean. The slices in a folder are judged together, so that all are read alike.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{FORMAT, Image, image};
use crate::Input;
use crate::grid::Request;
use crate::grid::picture::Reading;
use isomarch_core::error::Result;
use isomarch_core::parallel;

pub(super) fn reading(image: &Image) -> Result<Reading> {
    Ok(if hides_any(image)? { reading_of_hidden([shades(image)?]) } else { Reading::Luminance })
}

/// One reading for the TIFF files among these. A faulty one has no say, and is reported when it is read.
pub fn reading_of_slices(folder: &Input, names: &[PathBuf], request: &Request) -> Reading {
    let open = |name: &PathBuf| {
        let is_tiff =
            FORMAT.extensions.iter().any(|end| name.extension().is_some_and(|own| own.eq_ignore_ascii_case(end)));
        image(&folder.companion(is_tiff.then_some(name)?).ok()?, request).ok()
    };
    let hides = |name: &PathBuf| open(name).is_some_and(|image| hides_any(&image).unwrap_or(false));
    if !parallel::map(names, hides).contains(&true) {
        return Reading::Luminance;
    }
    reading_of_hidden(names.iter().filter_map(|name| shades(&open(name)?).ok()))
}

fn hides_any(Image { series, frame, reader, .. }: &Image) -> Result<bool> {
    let mut pages = (0..series.order.depth).map_while(|plane| series.pages.get(series.order.page(*frame, plane)));
    pages.try_fold(false, |hides, page| Ok(hides || reader.hides_any(page)?))
}

/// Up to two of the values that show. `None` unless this is a lone picture, and only its alpha hides pixels.
fn shades(Image { series, map, reader, .. }: &Image) -> Result<Option<Vec<Vec<u8>>>> {
    match &series.pages[..] {
        [page]
            if series.order.depth == 1
                && map.is_none()
                && reader.layout.alpha.is_some()
                && page.mask.is_none()
                && reader.no_data_colour.is_none() =>
        {
            reader.shades(page).map(Some)
        }
        _ => Ok(None),
    }
}

/// If all that shows is of one shade, the shape is in the opacity. Otherwise hidden pixels are missing samples.
fn reading_of_hidden(pictures: impl IntoIterator<Item = Option<Vec<Vec<u8>>>>) -> Reading {
    let mut seen = BTreeSet::new();
    let is_one_shade = pictures.into_iter().all(|shades| {
        shades.is_some_and(|shades| {
            seen.extend(shades);
            seen.len() < 2
        })
    });
    if is_one_shade { Reading::Opacity } else { Reading::LuminanceWhereShown }
}
