//! binvox: run-length encoded voxels, with y fastest, then z, then x.

use glam::{DAffine3, DVec3};

use super::payload::{Frames, Payload};
use super::{Format, Holds, Request};
use crate::entries::Entries;
use crate::input::Codec;
use crate::scanner::Scanner;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Grid, Header, Placement, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "binvox",
    holds: Holds::Volume,
    extensions: &["binvox"],
    recognises: |head| text::starts_with(head, "#binvox"),
    open,
};

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let mut scanner = Scanner::new(input)?;
    let mut fields = Entries::default();
    while fields.get("data").is_none() {
        let line = scanner.required_line()?;
        let line = line.split('#').next().unwrap_or_default();
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        fields.insert(key, value);
    }
    let &[nx, nz, ny] = &fields.sizes("dim")?[..] else {
        bail!(Malformed, "'dim' should be three sizes; mend the header")
    };
    // The scale is the side of the whole cube, and the translation is its corner.
    let step = fields.number("scale")?.map_or(1.0, |scale| scale / nx.max(ny).max(nz) as f64);
    let affine = DAffine3::from_translation(fields.vector("translate")?.unwrap_or_default() + step / 2.0)
        * DAffine3::from_scale(DVec3::splat(step));
    let header = Header {
        placement: Placement::new(affine, [2, 0, 1]),
        content: Content::Labels,
        ..Header::new([ny, nz, nx], SampleType::U8)?
    };
    Payload { is_exact: true, ..Payload::new(scanner.rest().decoded(Codec::RunLength), false, Frames::ONE) }
        .open(header)
}
