//! OpenDX scalar fields on a regular grid, as APBS and VMD write them. z runs fastest.

use glam::{DAffine3, DVec3};
use itertools::Itertools;

use super::payload::{Frames, Payload};
use super::{Format, Holds, Request, ascii};
use crate::entries::{numbers, size};
use crate::scanner::Scanner;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::SampleType::{F32, F64, I16, I32, U8};
use isomarch_core::grid::{Grid, Header, Placement, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "dx", holds: Holds::Volume, extensions: &["dx", "dxbin"], recognises, open };

const MAX_BINARY_HEADER_BYTES: u64 = 1 << 16;

fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text::lines(text).filter(|(_, line)| !line.starts_with('#'))
}

fn recognises(head: &[u8]) -> bool {
    statements(&text::decode(head).to_lowercase())
        .next()
        .is_some_and(|(_, line)| line.starts_with("object") && line.contains("gridpositions"))
}

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let is_binary = |words: &[String]| words.iter().any(|word| word == "binary" || word == "ieee");
    let head = text::decode(&input.first_bytes(MAX_BINARY_HEADER_BYTES)?).into_owned();
    if !header_words(statements(&head).map(|(_, line)| Ok(line.into()))).is_ok_and(|words| is_binary(&words)) {
        let text = input.text()?;
        let mut lines = statements(&text);
        let header = header(&header_words(lines.by_ref().map(|(_, line)| Ok(line.into())))?, SampleType::F64)?;
        return ascii::open(input, lines, header, Frames::ONE, true);
    }
    let mut scanner = Scanner::new(&input.spooled()?)?;
    let words = header_words(std::iter::from_fn(|| scanner.next_line().transpose()))?;
    let has = |wanted: &str| words.iter().any(|word| word.trim_matches('"') == wanted);
    let types = [("double", F64), ("int", I32), ("integer", I32), ("short", I16), ("byte", U8)];
    let mut sample_type = types.into_iter().find(|(name, _)| has(name)).map_or(F32, |(_, sample_type)| sample_type);
    if let Some(signed) = [("signed", 'i'), ("unsigned", 'u')].into_iter().find(|(word, _)| has(word)) {
        sample_type = SampleType::of_kind(signed.1, sample_type.size()).unwrap_or(sample_type);
    }
    // VMD calls its floats doubles. Only a few lines follow them.
    let (samples, count) = (scanner.rest(), header(&words, sample_type)?.samples());
    let trailer = samples.clone().skip(4 * count).first_bytes(16).unwrap_or_default();
    if sample_type == F64
        && (samples.size_limit() == 4 * count
            || ["object", "attribute"].iter().any(|word| text::starts_with(&trailer, word)))
    {
        sample_type = F32;
    }
    Payload::new(samples, has("msb"), Frames::ONE).open(header(&words, sample_type)?)
}

/// Those up to `follows`, in lower case.
fn header_words(lines: impl Iterator<Item = Result<String>>) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for line in lines.filter_ok(|line| !line.starts_with('#')) {
        words.extend(line?.split_whitespace().map(str::to_lowercase));
        if words.last().is_some_and(|word| word == "follows") {
            return Ok(words);
        }
    }
    bail!(Malformed, "no samples follow the header; the file is truncated, or keeps them in another, which is not read")
}

fn header(words: &[String], sample_type: SampleType) -> Result<Header> {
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
    Ok(Header { placement, ..Header::new([nz, ny, nx], sample_type)? })
}
