//! Which pages of a file are its slices, as against thumbnails, overviews, masks and other pictures.

use std::collections::HashMap;
use std::sync::Arc;

use super::page::Page;
use super::tag;
use crate::error::Result;
use crate::formats::grid::Request;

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
    Ok(if images.is_empty() { pages } else { images })
}

/// The pages of one size and type. Each such set is a dataset, and the largest is the default if the rest are small.
pub fn alike(pages: Vec<Page>, request: &Request, notes: &mut Vec<String>) -> Result<Vec<Page>> {
    let (mut sets, mut indices) = (Vec::<(String, usize, Vec<Page>)>::new(), HashMap::new());
    for page in pages {
        let [width, height] = page.dims()?;
        let channels = page.integer_or(tag::SAMPLES_PER_PIXEL, 1)?;
        let kind = match page.integer_or(tag::SAMPLE_FORMAT, 1)? {
            2 => "int",
            3 => "float",
            _ => "uint",
        };
        let name = format!("{width}x{height}x{channels}-{kind}{}", page.integer_or(tag::BITS_PER_SAMPLE, 1)?);
        let index = *indices.entry(name.clone()).or_insert(sets.len());
        if index == sets.len() {
            sets.push((name, width.saturating_mul(height), vec![]));
        }
        sets[index].2.push(page);
    }
    let mut chosen = 0;
    if sets.len() > 1 {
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
