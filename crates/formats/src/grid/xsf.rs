//! XCrySDen's data grids. Their vectors span from the first sample to the last, and x runs fastest.

use glam::{DAffine3, DVec3};

use super::payload::Frames;
use super::{Format, Holds, Request, ascii};
use crate::entries::{numbers, size};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Atom, Unit};
use isomarch_core::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "xsf", holds: Holds::Volumes, extensions: &["xsf", "axsf", "bxsf"], recognises, open };

const FIRST_KEYWORDS: [&str; 9] =
    ["ATOMS", "CRYSTAL", "SLAB", "POLYMER", "MOLECULE", "ANIMSTEPS", "PRIMVEC", "DIM-GROUP", "BEGIN_INFO"];

fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    text::lines(text).filter(|(_, line)| !line.starts_with('#'))
}

fn recognises(head: &[u8]) -> bool {
    let starts_file = |(_, line): (usize, &str)| {
        let keyword = line.trim_end_matches(|character: char| character.is_ascii_digit() || character == ' ');
        FIRST_KEYWORDS.contains(&keyword) || line.starts_with("BEGIN_BLOCK_DATAGRID")
    };
    statements(&text::decode(head)).next().is_some_and(starts_file)
}

/// The number of axes and the name of the grid that starts on this line.
fn start(line: &str) -> Option<(usize, &str)> {
    fn after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
        text.split_at_checked(word.len()).filter(|(own, _)| own.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
    }
    let rest = after(after(line, "BEGIN_").unwrap_or(line), "DATAGRID_")?;
    let (rank, name) = after(rest, "3D").map(|name| (3, name)).or(after(rest, "2D").map(|name| (2, name)))?;
    Some((rank, name.trim_start_matches(['_', ' '])))
}

/// Those of the first list: of a molecule, or of a crystal's primitive cell.
fn atoms(text: &str) -> Vec<Atom> {
    let is_list = |line: &str| ["ATOMS", "PRIMCOORD"].iter().any(|word| text::starts_with(line.as_bytes(), word));
    let atom = |line: &str| {
        let mut words = line.split_whitespace();
        let (element, mut coordinate) = (words.next()?, || text::number(words.next()?));
        Some(Atom::new(element, DVec3::new(coordinate()?, coordinate()?, coordinate()?)))
    };
    let lines = statements(text).map(|(_, line)| line).take_while(|line| start(line).is_none());
    // A crystal's list starts with its length.
    let is_length = |line: &&str| numbers(line).is_some_and(|numbers| numbers.len() <= 2);
    lines.skip_while(|line| !is_list(line)).skip(1).skip_while(is_length).map_while(atom).collect()
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    // A block's own name may look like the start of a grid, but no sizes follow it.
    let pairs = statements(&text).zip(statements(&text).skip(1));
    let grids = Vec::from_iter(pairs.filter_map(|((line, own), (_, next))| {
        start(own).filter(|_| numbers(next).is_some()).map(|(rank, name)| (line, rank, name))
    }));
    if grids.is_empty() {
        bail!(
            Unsupported,
            "this XSF has no DATAGRID, and atoms and band grids are not read; export a density or an orbital"
        );
    }
    let names = Vec::from_iter(grids.iter().map(|&(.., name)| name.to_owned()));
    let (chosen, note) = request.dataset_of(&names, grids.iter().position(|grid| grid.1 == 3).or(Some(0)))?;
    let (first_line, rank, _) = grids[chosen];

    let mut lines = statements(&text).skip_while(|&(line, _)| line <= first_line);
    let mut layout = Vec::new();
    while let Some(more) = (layout.len() < 4 * rank + 3).then(|| numbers(lines.next()?.1)).flatten() {
        layout.extend(more);
    }
    let dims = Vec::from_iter(layout.iter().take(rank).map_while(|&count| size(count).filter(|&count| count > 1)));
    if layout.len() != 4 * rank + 3 || dims.len() != rank {
        bail!(
            Malformed,
            "line {first_line}: {rank} sizes above 1, an origin and {rank} vectors should follow; mend the grid"
        );
    }
    let vector = |index: usize| DVec3::from_slice(&layout[rank + 3 * index..]);
    let step = |axis: usize| vector(axis + 1) / (dims[axis] - 1) as f64;
    let (x, y) = (step(0), step(1));
    let z = if rank == 3 { step(2) } else { x.cross(y).normalize_or_zero() * x.length() };
    let mut header = Header::new([dims[0], dims[1], dims.get(2).copied().unwrap_or(1)], SampleType::F64)?;
    header.placement.affine = DAffine3::from_cols(x, y, z, vector(0));
    header.placement.system.units = Some(Unit::Angstrom);
    (header.repeats_ends, header.atoms) = (true, atoms(&text));
    header.notes.extend(note);
    ascii::open(
        input,
        lines.take_while(|(_, line)| !text::starts_with(line.as_bytes(), "END")),
        header,
        Frames::ONE,
        true,
    )
}
