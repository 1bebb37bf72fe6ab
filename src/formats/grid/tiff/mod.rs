//! TIFF and BigTIFF: a picture, a map, or a stack with a page for each plane.

mod geo;
mod page;

use std::ops::Range;

use self::page::{Layout, Page};
use super::{Format, Request};
use crate::error::{InFile, Result};
use crate::formats::Input;
use crate::grid::{Grid, Header, Planes, Source};

pub(super) const FORMAT: Format = Format {
    name: "tiff",
    extensions: &["tif", "tiff"],
    recognises: |head| [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic)),
    open,
};

struct Stack {
    pages: Vec<Page>,
    layout: Layout,
    band: usize,
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let pages = page::pages(input)?;
    let (layout, mut decoder) = (pages[0].layout()?, pages[0].decoder()?);
    let mut header = Header::new([layout.dims[0], layout.dims[1], pages.len()], layout.sample_type)?;
    header.frames = layout.bands();
    match geo::placement(&mut decoder, &mut header.remarks)? {
        Some(placement) => header.placement = placement,
        None => header.is_picture = pages.len() == 1,
    }
    let grid = Grid::new(header, Stack { pages, layout, band: request.frame_of(layout.bands())? });
    Ok(match geo::no_data(&mut decoder)? {
        Some(value) => grid.with_no_data(value),
        None => grid,
    })
}

impl Source for Stack {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut Planes<'a>) -> Result<()> {
        let plane_bytes = self.layout.dims[0] * self.layout.dims[1] * self.layout.sample_type.size();
        for (index, page) in self.pages[planes].iter().enumerate() {
            let plane = &mut into.fill((index + 1) * plane_bytes)[index * plane_bytes..];
            page.read(self.layout, self.band, plane).in_file(&page.input.name)?;
        }
        Ok(())
    }
}
