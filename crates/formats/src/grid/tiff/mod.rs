//! TIFF and BigTIFF: a picture, a map, or a stack with a page for each plane.
//!
//! - Pages may have strips or tiles, planar channels and either FillOrder. Integers, floats, packed bits, palette
//!   indices and MinIsWhite are read as stored, and RGB and YCbCr by their luminance.
//! - Alpha and mask pages make a pixel missing where they are 0. Thumbnails and overviews are skipped. Pages that
//!   differ in kind, placement, scale or no-data value are separate datasets.
//! - Orientation applies unless the file has a placement.
//! - ImageJ's hyperstacks may have any order, an origin, a linear calibration, and a size past 4 GiB.
//! - OME may have several images or files, and ModuloAlongZ. Of a run that stopped early, the whole frames are read.
//!   The stage's position at the first plane is the origin, and the planes descend or lie unevenly as the stage did.
//! - A map may have sparse chunks, internal or `.msk` masks, and a scale, an offset and a no-data value for each band.
//!   An RGB pixel is missing where all three channels are at their no-data values.
//! - Refused, beside codecs and colour spaces, are volumetric pages, previews whose image is in a SubIFD, four unnamed
//!   axes, and subsampled YCbCr outside JPEG.

mod chunks;
mod compression;
mod epsg;
mod gdal;
mod geo;
mod imagej;
mod images;
mod layout;
mod lsm;
mod ome;
mod order;
mod page;
mod plane;
mod predictor;
mod resolution;
mod shaped;
mod tag;
mod transparency;
mod vendors;

use std::sync::Arc;

use self::chunks::Chunks;
use self::layout::Layout;
use self::order::PageOrder;
use self::page::{Dialect, Page};
use self::plane::PlaneReader;
pub use self::transparency::reading_of_slices;
use super::band::Band;
use super::payload::{Frames, Payload};
use super::picture::Reading;
use super::request::LabelColours;
use super::{Format, Holds, Request, stack, world_file};
use crate::Input;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::{Content, Grid, Header, Placement, Rescale};

pub(super) const FORMAT: Format = Format {
    name: "tiff",
    holds: Holds::Slices,
    extensions: &["tif", "tiff"],
    recognises: |head| [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic)),
    open,
};

/// What a file's description says of its pages.
#[derive(Default)]
struct Series {
    pages: Vec<Page>,
    order: PageOrder,
    placement: Option<Placement>,
    rescale: Rescale,
    notes: Vec<String>,
}

fn series(input: &Input, request: &Request) -> Result<Series> {
    let pages = page::pages(input)?;
    let description = pages[0].description()?;
    if ome::is_xml(&description) {
        return ome::series(&description, pages, request);
    }
    let mut notes = Vec::new();
    let pages = images::alike(images::full(pages)?, request, &mut notes)?;
    let mut series = match pages[0].description()? {
        text if text.starts_with("ImageJ=") => imagej::series(&text, pages, request)?,
        _ if pages[0].dialect == Dialect::Lsm => lsm::series(pages, request)?,
        _ => vendors::apply(shaped::series(pages, request)?, request)?,
    };
    series.notes.extend(notes);
    Ok(series)
}

/// The frame that a request chooses, before its transparency is judged.
struct Image {
    series: Series,
    /// Counts the frames that have pages of their own, and not the bands.
    frame: usize,
    frames: usize,
    metadata: Band,
    map: Option<Placement>,
    reader: PlaneReader,
}

fn image(input: &Input, request: &Request) -> Result<Image> {
    let Series { mut pages, order, placement, rescale, mut notes } = series(input, request)?;
    if pages.len() == 1 && pages[0].mask.is_none() {
        pages[0].mask = gdal::external_mask(input, &mut notes)?.map(Arc::new);
    }
    let first = &pages[0];
    let layout = Layout::of(first)?;
    Chunks::of(first, layout)?;
    let frames = layout.bands().saturating_mul(order.frames());
    let (band, frame) = request.frame_of(frames).map(|frame| (frame % layout.bands(), frame / layout.bands()))?;
    let metadata = gdal::band(input, first, band, &mut notes)?;
    let map = map_placement(input, first, &metadata, &mut notes)?;
    let is_calibrated = placement.is_some();
    if map.is_none() && !is_calibrated {
        notes.extend(shade_note(first, request)?);
    }
    notes.extend(colour_note(first, layout)?);

    // GDAL, ImageJ and OME all place the samples as they are stored.
    let orientation = plane::orientation(first)?;
    let is_turned = map.is_none() && !is_calibrated;
    if orientation != 1 && !is_turned {
        notes.push(format!(
            "its Orientation ({orientation}) is not applied, since its placement is for the stored rows"
        ));
    }
    let reader = PlaneReader {
        layout,
        band,
        fill: metadata.no_data.unwrap_or(0.0),
        no_data_colour: metadata.no_data_colour.filter(|_| layout.is_colour),
        orientation: is_turned.then_some(orientation),
        is_masked: false,
    };
    Ok(Image { series: Series { pages, order, placement, rescale, notes }, frame, frames, metadata, map, reader })
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let image = image(input, request)?;
    let reading = request.reading.map_or_else(|| transparency::reading(&image), Ok)?;
    let Image { series, frame, frames, metadata, map, mut reader } = image;
    let Series { pages, order, placement, rescale, mut notes } = series;
    let (first, layout) = (&pages[0], reader.layout);
    match (reading, layout.alpha) {
        (Reading::Luminance, _) => {}
        (Reading::Opacity, Some(alpha)) => {
            notes.push("the picture is one colour on a transparent background, so its opacity is used".into());
            reader.band = alpha;
        }
        _ => reader.is_masked = true,
    }

    let is_picture = map.is_none() && order.depth == 1;
    let [width, height] = reader.dims();
    let heights = geo::heights(first)?.filter(|_| layout.channels == 1);
    let mut header = Header {
        stored_type: layout.sample_type,
        rescale: metadata.rescale()?.or(heights).unwrap_or(rescale),
        content: if request.axes.is_some() { Content::Bare } else { Content::Intensities },
        is_picture: is_picture && order.named_axes == [0, 1, 2],
        frames,
        notes,
        ..Header::new([width, height, order.depth], reader.sample_type())?
    };
    match map.or(placement) {
        Some(placement) => header.placement = placement,
        None => resolution::apply(first, reader.is_transposed(), &mut header)?,
    }
    header.placement = order.rename(header.placement);
    let colours = Some(request.label_colours.clone())
        .filter(|_| request.labels && layout.is_colour && reading != Reading::Opacity);
    let grid = grid_of(header, pages, order, frame, reader, colours)?;
    Ok(if layout.is_colour || reading == Reading::Opacity { grid } else { metadata.mark_no_data(grid) })
}

/// The place on a map. As in GDAL, `.aux.xml` outranks the tags, and they outrank a world file.
fn map_placement(input: &Input, page: &Page, band: &Band, notes: &mut Vec<String>) -> Result<Option<Placement>> {
    let mut placement = band.placement.clone();
    if placement.is_none() {
        placement = geo::placement(page, notes)?;
    }
    if placement.is_none() {
        placement = world_file::placement(input, notes)?;
    }
    if placement.is_none() {
        placement = geo::partial_placement(page)?;
    }
    let Some(placement) = placement else { return Ok(None) };
    let system = if band.system.is_some() { band.system } else { geo::system(page, notes)? };
    let system = system.unwrap_or(placement.system);
    let system = CoordinateSystem { heights: band.unit.or(geo::height_unit(page)?).or(system.heights), ..system };
    Ok(Some(Placement { system, ..placement }))
}

/// Says where the stored values are not the brightness that a viewer shows.
fn shade_note(page: &Page, request: &Request) -> Result<Option<String>> {
    Ok(match page.integer_or(tag::PHOTOMETRIC, layout::MIN_IS_BLACK)? {
        _ if request.labels => None,
        layout::MIN_IS_WHITE => Some("0 is white in this picture, so higher values are darker".into()),
        layout::PALETTE => Some("the values are indices into its palette; for brightness, save it as grey".into()),
        _ => None,
    })
}

fn colour_note(page: &Page, layout: Layout) -> Result<Option<String>> {
    Ok(if layout.is_colour && page.integer_or(tag::PLANAR_CONFIGURATION, 1)? == 2 {
        Some(
            "its planes are marked as colours, so their luminance is read; if they are slices, save them as grey"
                .into(),
        )
    } else {
        (layout.is_colour && layout.channels > 3 + usize::from(layout.alpha.is_some()))
            .then(|| "only the luminance of its first three channels is read; for each channel, save it as grey".into())
    })
}

fn grid_of(
    mut header: Header,
    pages: Vec<Page>,
    order: PageOrder,
    frame: usize,
    reader: PlaneReader,
    colours: Option<LabelColours>,
) -> Result<Grid<'static>> {
    let read = move |page: &Page, samples: &mut [u8]| {
        colours.iter().try_for_each(|known| reader.check_colours(page, known))?;
        reader.read(page, samples)
    };
    let (held, wanted) = (pages.len(), order.pages());
    if held > wanted {
        header.notes.push(format!("its description covers {wanted} of its {held} pages, and the rest are not read"));
    }
    if held >= wanted {
        return Ok(stack::of_planes(header, move |plane, samples| read(&pages[order.page(frame, plane)], samples)));
    }
    // Past 4 GiB, ImageJ writes a directory for the first page only, and the other pages' samples follow it.
    let first = pages[0].clone();
    let (chunks, input) = (Chunks::of(&first, reader.layout)?, first.file.open()?);
    let fits = |bytes: &std::ops::Range<u64>| {
        (bytes.end - bytes.start).saturating_mul(wanted as u64) <= input.size_limit() - bytes.start
    };
    let Some(bytes) = chunks.contiguous().filter(|bytes| held == 1 && fits(bytes)) else {
        bail!(
            Malformed,
            "the description counts {wanted} pages, but there are {held}; \
             the file is truncated, or pages were taken out and it must be saved without its description"
        )
    };
    if chunks.is_plain() && !reader.is_masked && reader.orientation <= Some(1) {
        let skipped = header.bytes().saturating_mul((order.before * (frame / order.before)) as u64);
        let after_axes = if order.before > 1 { 2 } else { 3 };
        let frames = Frames { count: order.before, index: frame % order.before, after_axes };
        return Payload::new(input.skip(bytes.start).skip(skipped), first.big_endian, frames).open(header);
    }
    Ok(stack::of_planes(header, move |plane, samples| {
        let mut page = first.clone();
        page.shift = (bytes.end - bytes.start) * order.page(frame, plane) as u64;
        read(&page, samples)
    }))
}
