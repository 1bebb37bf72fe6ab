//! Which pages of a file are its slices, as against thumbnails, overviews, masks and other pictures.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::page::Page;
use super::{gdal, geo, tag};
use crate::grid::Request;
use isomarch_core::error::{Result, bail};

const REDUCED: usize = 1;
const MASK: usize = 4;

/// The pages at full resolution, each with its mask. If none is marked so, all pages.
pub fn full(pages: Vec<Page>) -> Result<Vec<Page>> {
    let mut images: Vec<Page> = Vec::new();
    for page in &pages {
        let older_kind = if page.integer_or(tag::SUBFILE_TYPE, 1)? == 2 { REDUCED } else { 0 };
        match (page.integer_or(tag::NEW_SUBFILE_TYPE, older_kind)? & (REDUCED | MASK), images.last_mut()) {
            (0, _) => images.push(page.clone()),
            (MASK, Some(image)) => image.mask = Some(Arc::new(page.clone())),
            _ => {}
        }
    }
    if images.is_empty() && pages[0].count(tag::SUB_IFDS) > 0 {
        bail!(Unsupported, "its pages are previews, and the images in their SubIFDs are not read; export a plain TIFF");
    }
    Ok(if images.is_empty() { pages } else { images })
}

/// Readers keep the stored order whatever PageNumber says, since tools that reorder pages may leave it as it was.
pub fn order_note(pages: &[Page]) -> Option<String> {
    let number = |page: &Page| page.integers(tag::PAGE_NUMBER).ok()?.first().copied();
    let numbers = pages.iter().map(number).collect::<Option<Vec<_>>>()?;
    (!numbers.is_sorted() && numbers.iter().all_unique())
        .then(|| "its pages are read in the order stored, which is not that of their PageNumber".into())
}

/// The pages of one size, type and place on a map. Each such set is a dataset, and the largest is the default if the
/// rest are small.
pub fn alike(pages: Vec<Page>, request: &Request, notes: &mut Vec<String>) -> Result<Vec<Page>> {
    let (mut sets, mut indices) = (Vec::<(String, usize, Vec<Page>)>::new(), HashMap::new());
    let mut map = String::new();
    for page in pages {
        // A stack may have its map's tags on the first page only.
        if let Some(placement) = geo::placement(&page, &mut vec![])? {
            map = format!("{} {}", placement.affine, gdal::value_tags(&page)?);
        }
        let [width, height] = page.dims()?;
        let channels = page.integer_or(tag::SAMPLES_PER_PIXEL, 1)?;
        let kind = match page.integer_or(tag::SAMPLE_FORMAT, 1)? {
            2 => "int",
            3 => "float",
            _ => "uint",
        };
        let name = format!("{width}x{height}x{channels}-{kind}{}", page.integer_or(tag::BITS_PER_SAMPLE, 1)?);
        let maps: &mut HashMap<_, _> = indices.entry(name.clone()).or_default();
        let index = *maps.entry(map.clone()).or_insert(sets.len());
        if index == sets.len() {
            let name = if maps.len() > 1 { format!("{name}-{}", maps.len()) } else { name };
            sets.push((name, width.saturating_mul(height), vec![]));
        }
        sets[index].2.push(page);
    }
    let mut chosen = 0;
    if sets.len() > 1 || request.dataset.is_some() {
        let (largest, area) =
            sets.iter().map(|set| set.1).enumerate().max_by_key(|&(_, area)| area).unwrap_or_default();
        let is_minor =
            |(_, own_area, pages): &&(_, usize, Vec<_>)| *own_area <= area / 2 && pages.len() <= sets[largest].2.len();
        let default = (sets.iter().filter(is_minor).count() == sets.len() - 1).then_some(largest);
        let names = Vec::from_iter(sets.iter().map(|set| set.0.clone()));
        let (index, note) = request.dataset_of(&names, default)?;
        notes.extend(note.map(|note| format!("the pages are not all alike, so {note}")));
        chosen = index;
    }
    Ok(sets.swap_remove(chosen).2)
}
