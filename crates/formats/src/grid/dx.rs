//! OpenDX scalar fields on a regular grid, as APBS and VMD write them. z runs fastest.

use glam::{DAffine3, DVec3};

use super::entries::{numbers, size};
use super::payload::Frames;
use super::{Format, Holds, Request, ascii};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header, Placement, SampleType};

pub(super) const FORMAT: Format = Format { name: "dx", holds: Holds::Volume, extensions: &["dx"], recognises, open };

fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text::lines(text).filter(|(_, line)| !line.starts_with('#'))
}

fn recognises(head: &[u8]) -> bool {
    statements(&text::decode(head).to_lowercase())
        .next()
        .is_some_and(|(_, line)| line.starts_with("object") && line.contains("gridpositions"))
}

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    let mut lines = statements(&text);
    let mut words = Vec::new();
    while words.last().is_none_or(|word| word != "follows") {
        let Some((_, line)) = lines.next() else {
            bail!(
                Malformed,
                "no samples follow the header; the file is truncated, or keeps them in another, which is not read"
            )
        };
        words.extend(line.split_whitespace().map(str::to_lowercase));
    }
    if words.iter().any(|word| word == "binary" || word == "ieee") {
        bail!(Unsupported, "binary OpenDX is not read; write it as text");
    }
    if words.windows(2).any(|pair| pair[0] == "rank" && pair[1] != "0") {
        bail!(Unsupported, "a vector field has no level; save its magnitude");
    }
    let after = |keyword: &'static str| {
        words
            .windows(4)
            .filter(move |four| four[0] == keyword)
            .filter_map(|four| numbers(&four[1..].join(" ")))
            .filter(|three| three.len() == 3)
            .map(|three| DVec3::from_slice(&three))
    };
    let sizes = after("counts").next().map(|counts| counts.to_array().map(size));
    let (Some([Some(nx), Some(ny), Some(nz)]), Some(origin), &[x, y, z]) =
        (sizes, after("origin").next(), &Vec::from_iter(after("delta"))[..])
    else {
        bail!(
            Unsupported,
            "the header needs three counts, an origin and three deltas; only regular grids in 3D are read"
        );
    };
    let placement = Placement::new(DAffine3::from_cols(x, y, z, origin), [2, 1, 0]);
    ascii::open(input, lines, Header { placement, ..Header::new([nz, ny, nx], SampleType::F64)? }, Frames::ONE, true)
}
