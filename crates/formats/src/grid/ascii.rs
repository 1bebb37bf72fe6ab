//! Samples that are written out as text.

use super::payload::{Frames, Payload};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header, Sample, with_sample_type};

/// Parses the samples from `(line number, text)` pairs. With `rejects_extra`, a further number is an error.
pub fn open<'a>(
    input: &Input,
    lines: impl Iterator<Item = (usize, &'a str)>,
    header: Header,
    frames: Frames,
    rejects_extra: bool,
) -> Result<Grid<'static>> {
    let is_separator = |character: char| character.is_whitespace() || character == ',';
    let mut words = lines.flat_map(|(line, text)| {
        text.split(is_separator).filter(|word| !word.is_empty()).map(move |word| (line, word))
    });
    let mut touching = None;
    let count = header.samples().saturating_mul(frames.count as u64);
    let mut bytes = Vec::new();
    with_sample_type!(header.sample_type, T => for read in 0..count {
        let Some((line, mut word)) = touching.take().or_else(|| words.next()) else { bail!(Malformed, "there are {read} of {count} samples; the file is truncated") };
        let value = text::number(word).or_else(|| {
            let (first, rest) = split_touching(word)?;
            (word, touching) = (first, Some((line, rest)));
            text::number(first)
        });
        let value = value.ok_or_else(|| text::not_a_number(line, word))?;
        let sample = <T as Sample>::from_f64(value);
        if !T::IS_FLOAT && Sample::to_f64(sample) != value {
            bail!(Malformed, "line {line}: {word} is not a valid {}; mend it, or the header's type", header.sample_type.name());
        }
        bytes.extend_from_slice(bytemuck::bytes_of(&sample));
    });
    if let Some((line, _)) =
        touching.or_else(|| words.next()).filter(|(_, word)| rejects_extra && text::number(word).is_some())
    {
        bail!(
            Malformed,
            "line {line}: there are more than the header's {count} samples; mend its sizes, or write any decimal commas as points"
        );
    }
    Payload::new(input.with_bytes(bytes), cfg!(target_endian = "big"), frames).open(header)
}

/// Parts the first number from the rest, where a negative one has filled its fixed columns: `1.5E-002-2.5E-003`.
fn split_touching(word: &str) -> Option<(&str, &str)> {
    let is_digit = |character: char| character.is_ascii_digit();
    let starts_number =
        |&at: &usize| word[..at].ends_with(is_digit) && word[at + 1..].trim_start_matches(is_digit).starts_with('.');
    word.match_indices('-').map(|(at, _)| at).find(starts_number).map(|at| word.split_at(at))
}

/// Like `open`, for the rest of a file. `header_lines` offsets the line numbers in messages.
pub fn open_rest(rest: &Input, header_lines: usize, header: Header, frames: Frames) -> Result<Grid<'static>> {
    let text = rest.text()?;
    open(rest, text::lines(&text).map(|(line, text)| (header_lines + line, text)), header, frames, true)
}
