//! Gaussian cube files. z runs fastest.
//!
//! The axes may be oblique, and numbers may touch. Orbitals, or several values for each point, are frames.

use glam::{DAffine3, DVec3};

use super::payload::Frames;
use super::{Format, Holds, Request, ascii};
use crate::entries::{numbers, size};
use crate::{Input, text};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::geometry::{Atom, Unit};
use isomarch_core::grid::{Grid, Header, Placement, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "cube", holds: Holds::Volume, extensions: &["cube", "cub"], recognises, open };

/// Requires an atom's line of five numbers after the four header lines, which rules out a plain table.
fn recognises(head: &[u8]) -> bool {
    let text = text::decode(head);
    let after =
        |start| text::lines(&text).skip_while(|&(line, _)| line < start).nth(4).and_then(|(_, line)| numbers(line));
    layout(&text).is_some_and(|(start, _)| start >= 3 && after(start).is_some_and(|atom| atom.len() == 5))
}

/// Finds the four header lines that follow the two comment lines, each a count and a vector. Returns the line
/// number of the first, and their numbers. A blank line may or may not be one of the comments.
fn layout(text: &str) -> Option<(usize, [Vec<f64>; 4])> {
    let lines: Vec<_> = text::lines(text).take(8).collect();
    let parse = |&(_, text): &(usize, &str), first: bool| {
        let is_counted = text.split_whitespace().next().is_some_and(|word| word.parse::<i64>().is_ok());
        numbers(text)
            .filter(|numbers| is_counted && text.contains('.') && (numbers.len() == 4 || first && numbers.len() == 5))
    };
    let found = lines.windows(4).filter_map(|four| {
        Some((
            four[0].0,
            [parse(&four[0], true)?, parse(&four[1], false)?, parse(&four[2], false)?, parse(&four[3], false)?],
        ))
    });
    found.min_by_key(|&(line, _)| line < 3).filter(|&(line, _)| {
        lines.iter().any(|&(number, text)| number < line && numbers(text).is_none()) || lines[0].0 == line
    })
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    let Some((first_line, [start, axes @ ..])) = layout(&text) else {
        bail!(
            Malformed,
            "there is no cube header of an origin and three axes; the file is truncated, corrupt or of another format"
        );
    };
    let mut lines = text::lines(&text)
        .skip_while(|&(line, _)| line < first_line)
        .skip(4usize.saturating_add(start[0].abs() as usize));
    let atom = |(_, line): (usize, &str)| match numbers(line)?[..] {
        [element, .., x, y, z] => Some(Atom::new(&element.to_string(), DVec3::new(x, y, z))),
        _ => None,
    };
    let atoms = text::lines(&text).skip_while(|&(line, _)| line < first_line).skip(4).take(start[0].abs() as usize);
    let atoms = atoms.map(atom).collect::<Option<_>>().unwrap_or_default();
    let mut count = start.get(4).copied().and_then(size).unwrap_or(1);
    // A negative atom count means that the atoms are followed by a count of orbitals and their numbers.
    if start[0] < 0.0 {
        let mut listed = Vec::new();
        while listed.first().is_none_or(|&count| listed.len() as f64 <= count) {
            let more = lines
                .next()
                .and_then(|(_, line)| numbers(line))
                .filter(|more| more.iter().all(|number| number.fract() == 0.0));
            listed.extend(more.ok_or_else(|| {
                error!(Malformed, "the list of orbitals is missing; the file is truncated or corrupt")
            })?);
        }
        count = size(listed[0]).unwrap_or(1);
    }

    let [nx, ny, nz] = axes.each_ref().map(|axis| axis[0].abs() as usize);
    let [x, y, z, origin] = [&axes[0], &axes[1], &axes[2], &start].map(|numbers| DVec3::from_slice(&numbers[1..]));
    let mut header = Header { frames: count, atoms, ..Header::new([nz, ny, nx], SampleType::F64)? };
    header.placement = Placement::new(DAffine3::from_cols(x, y, z, origin), [2, 1, 0]);
    header.placement.system.units = Some(if axes[0][0] < 0.0 { Unit::Angstrom } else { Unit::Bohr });
    ascii::open(input, lines, header, Frames { count, index: request.frame_of(count)?, after_axes: 0 }, true)
}
