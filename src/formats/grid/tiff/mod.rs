//! TIFF and BigTIFF: a picture, a map, or a stack with a page for each plane.

mod geo;
mod imagej;
mod ome;
mod page;

use tiff::tags::Tag;

use self::page::Page;
use super::payload::{Frames, Payload};
use super::{Format, Request, stack};
use crate::error::{InFile, Result, bail};
use crate::formats::Input;
use crate::grid::{Grid, Header, Placement, Rescale};

pub(super) const FORMAT: Format = Format {
    name: "tiff",
    extensions: &["tif", "tiff"],
    recognises: |head| [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic)),
    open,
};

/// What a file's description says of its pages.
#[derive(Default)]
struct Series {
    pages: Vec<Page>,
    /// How the page index maps to a plane and a frame.
    order: PageOrder,
    placement: Option<Placement>,
    rescale: Rescale,
    note: Option<String>,
}

#[derive(Clone, Copy)]
struct PageOrder {
    /// The number of frames along the axes that vary faster than z.
    before: usize,
    depth: usize,
    /// The number of frames along the axes that vary slower than z.
    after: usize,
}

impl Default for PageOrder {
    fn default() -> Self {
        Self { before: 1, depth: 1, after: 1 }
    }
}

impl PageOrder {
    /// From axes and their sizes, the fastest first.
    fn new(axes: impl IntoIterator<Item = (char, usize)>) -> Self {
        let mut order = Self::default();
        let mut is_past_z = false;
        for (axis, size) in axes {
            let slot = if axis == 'Z' {
                &mut order.depth
            } else if is_past_z {
                &mut order.after
            } else {
                &mut order.before
            };
            *slot = slot.saturating_mul(size);
            is_past_z |= axis == 'Z';
        }
        order
    }

    fn frames(self) -> usize {
        self.before.saturating_mul(self.after)
    }

    fn page(self, frame: usize, plane: usize) -> usize {
        frame % self.before + self.before * (plane + self.depth * (frame / self.before))
    }
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let pages = page::pages(input)?;
    let (mut decoder, description) = (pages[0].decoder()?, pages[0].description()?);
    let Series { pages, order, placement, rescale, note } = match description {
        text if text.contains("<OME") || text.contains(":OME") => ome::series(&text, pages, request)?,
        text if text.starts_with("ImageJ=") => imagej::series(&text, pages)?,
        text => Series { order: plain_order(&text, &pages)?, pages, ..Series::default() },
    };
    let layout = pages[0].layout()?;
    let mut header =
        Header { rescale, ..Header::new([layout.dims[0], layout.dims[1], order.depth], layout.sample_type)? };
    header.frames = layout.bands().saturating_mul(order.frames());
    header.notes.extend(note);
    if layout.is_colour && decoder.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2) {
        header.notes.push(
            "its planes are marked as colours, so their luminance is read; if they are slices, save them as grey"
                .into(),
        );
    }
    let (band, frame) =
        request.frame_of(header.frames).map(|frame| (frame % layout.bands(), frame / layout.bands()))?;
    match geo::placement(&mut decoder, &mut header.notes)? {
        Some(placement) => header.placement = placement,
        None => (header.placement, header.is_picture) = (placement.unwrap_or_default(), order.depth == 1),
    }

    let grid = match (pages.len(), order.frames().saturating_mul(order.depth)) {
        (held, wanted) if held >= wanted => stack::of_planes(header, move |plane, samples| {
            let page = &pages[order.page(frame, plane)];
            page.read(layout, band, samples).in_file(page.file.name())
        }),
        // Past 4 GiB, ImageJ writes a directory for the first page only, and the other pages' samples follow
        // it.
        (1, _) if layout.is_plain && decoder.find_tag(Tag::TileOffsets)?.is_none() => {
            let start = decoder.get_tag_u64_vec(Tag::StripOffsets)?.first().copied().unwrap_or_default();
            let skipped = header.bytes().saturating_mul((order.before * (frame / order.before)) as u64);
            let frames = Frames {
                count: order.before,
                index: frame % order.before,
                after_axes: if order.before > 1 { 2 } else { 3 },
            };
            let big_endian = decoder.byte_order() == tiff::tags::ByteOrder::BigEndian;
            Payload::new(pages[0].file.open()?.skip(start).skip(skipped), big_endian, frames).open(header)?
        }
        (held, wanted) => {
            bail!(Malformed, "the description counts {wanted} pages, but there are {held}; the file is truncated")
        }
    };
    Ok(match geo::no_data(&mut decoder)? {
        Some(value) => grid.with_no_data(value),
        None => grid,
    })
}

/// One page per plane, unless tifffile's JSON description says that the array had more axes.
fn plain_order(description: &str, pages: &[Page]) -> Result<PageOrder> {
    let metadata: serde_json::Value = serde_json::from_str(description).unwrap_or_default();
    let shape: Vec<usize> = serde_json::from_value(metadata["shape"].clone()).unwrap_or_default();
    if let Some(axes) = metadata["axes"].as_str().filter(|axes| axes.len() == shape.len() && axes.contains('Z')) {
        return Ok(PageOrder::new(
            axes.chars().rev().zip(shape.into_iter().rev()).filter(|(axis, _)| !"XYS".contains(*axis)),
        ));
    }
    // Like ImageJ, tifffile may list only the first page.
    let depth = match metadata["truncated"] == true {
        true => shape.iter().rev().skip(2).fold(1usize, |all, &size| all.saturating_mul(size)),
        false => pages.len(),
    };
    if shape
        .iter()
        .find(|&&size| size > 1)
        .is_some_and(|&size| depth > size && shape.iter().filter(|&&size| size > 1).count() > 3)
    {
        bail!(
            Unsupported,
            "the pages make an array of shape {shape:?} whose axes have no names; save one volume, or name them in its metadata"
        );
    }
    Ok(PageOrder { depth, ..PageOrder::default() })
}
