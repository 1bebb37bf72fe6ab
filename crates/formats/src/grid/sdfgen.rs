//! SDFGen's `.sdf`: three sizes, an origin and one spacing, then distances with x fastest.

use glam::{DAffine3, DVec3};

use super::payload::Frames;
use super::{Format, Holds, Request, ascii};
use crate::entries::{numbers, size};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Grid, Header, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "sdfgen",
    holds: Holds::Volume,
    extensions: &["sdf"],
    recognises: |head| layout(&text::decode(head)).is_some(),
    open,
};

fn layout(text: &str) -> Option<([usize; 3], DAffine3)> {
    let lines: Vec<_> = text::lines(text)
        .take(3)
        .map(|(_, line)| numbers(line).filter(|_| !line.contains(',')))
        .collect::<Option<_>>()?;
    let [sizes, origin, step] = &lines[..] else { return None };
    let (&[nx, ny, nz], &[x, y, z], &[step]) = (&sizes[..], &origin[..], &step[..]) else { return None };
    Some((
        [size(nx)?, size(ny)?, size(nz)?],
        DAffine3::from_translation(DVec3::new(x, y, z)) * DAffine3::from_scale(DVec3::splat(step)),
    ))
}

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    let Some((dims, affine)) = layout(&text) else {
        bail!(
            Malformed,
            "SDFGen's text starts with lines of three sizes, an origin and a spacing; this file is truncated, or another kind of .sdf"
        );
    };
    let mut header = Header { content: Content::Distances, ..Header::new(dims, SampleType::F64)? };
    header.placement.affine = affine;
    ascii::open(input, text::lines(&text).skip(3), header, Frames::ONE, true)
}
