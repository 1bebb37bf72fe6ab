//! VASP's volumetric files, such as CHGCAR and LOCPOT: a structure, and then grids over its cell with x fastest.

use glam::{DAffine3, DMat3, DVec3};

use super::payload::Frames;
use super::{Format, Holds, Request, ascii};
use crate::entries::{numbers, size};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Atom, Unit};
use isomarch_core::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "vasp",
    holds: Holds::Volume,
    extensions: &["vasp", "chgcar"],
    recognises: |head| structure(&text::decode(head)).is_some(),
    open,
};

/// Files whose names hold one of these store values as they are. The others store a density times the cell's volume.
const NO_DENSITIES: [&str; 3] = ["pot", "elfcar", "elf"];

/// The cell's edges, its atoms, and the lines that follow the atoms.
fn structure(text: &str) -> Option<(DMat3, Vec<Atom>, impl Iterator<Item = (usize, &str)> + Clone)> {
    // The first line is a title, which may be blank.
    let mut lines = text::lines(text).skip_while(|&(line, _)| line == 1);
    let leading = |line: &str| Vec::from_iter(line.split_whitespace().map_while(text::number));
    let mut next = || lines.next().map(|(_, line)| line);
    let mut scale = leading(next()?);
    // With empty lines above, the title is not on the first.
    if scale.is_empty() {
        scale = leading(next()?);
    }
    let mut edge = || leading(next()?).try_into().ok().map(DVec3::from_array);
    let edges = DMat3::from_cols(edge()?, edge()?, edge()?);
    let factors = match scale[..] {
        // A negative scale is the cell's volume.
        [volume @ ..0.0] => DVec3::splat((volume / edges.determinant()).abs().cbrt()),
        [factor] => DVec3::splat(factor),
        [x, y, z] => DVec3::new(x, y, z),
        _ => return None,
    };
    // The elements' names come first since VASP 5. Long lists of them, and of their counts, are wrapped.
    let (mut names, mut counts, mut line) = (Vec::new(), Vec::new(), next()?);
    while leading(line).is_empty() {
        names.extend(line.split_whitespace());
        line = next()?;
    }
    while let more @ [_, ..] = &leading(line)[..] {
        counts.extend(more.iter().copied().map(size).collect::<Option<Vec<_>>>()?);
        line = next()?;
    }
    // Before that, it was the custom to put them in the title.
    if names.is_empty() {
        names.extend(text.lines().next().unwrap_or_default().split_whitespace());
    }
    if line.starts_with(['S', 's']) {
        line = next()?;
    }
    let cell = DMat3::from_diagonal(factors) * edges;
    let to_world = if line.starts_with(['D', 'd']) { cell } else { DMat3::from_diagonal(factors) };
    let name = |kind: usize| names.get(kind).copied().unwrap_or_default();
    let elements = counts.iter().enumerate().flat_map(|(kind, &count)| std::iter::repeat_n(name(kind), count));
    let atom = |(element, (_, line))| Some(Atom::new(element, to_world * DVec3::from_slice(leading(line).get(..3)?)));
    let atoms = elements.zip(lines.clone()).map(atom).collect::<Option<_>>().unwrap_or_default();
    let count = counts.iter().try_fold(0usize, |sum, &count| sum.checked_add(count))?;
    line.starts_with(['D', 'd', 'C', 'c', 'K', 'k']).then(|| (cell, atoms, lines.skip(count)))
}

fn sizes(line: &str) -> Option<[usize; 3]> {
    let [nx, ny, nz] = (!line.contains('.')).then(|| numbers(line))??.try_into().ok()?;
    Some([size(nx)?, size(ny)?, size(nz)?])
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    let Some((cell, atoms, lines)) = structure(&text) else {
        bail!(
            Malformed,
            "it does not start with a cell and its atoms as VASP's files do; it is truncated, or of another format"
        )
    };
    let Some(dims) = lines.clone().next().and_then(|(_, line)| sizes(line)) else {
        bail!(
            Unsupported,
            "this is a VASP structure with no grid after its atoms; give a CHGCAR, PARCHG, LOCPOT or ELFCAR"
        )
    };
    // With spin, further grids follow, each after its sizes.
    let starts = Vec::from_iter(lines.clone().filter(|(_, line)| sizes(line) == Some(dims)).map(|(line, _)| line));
    let start = starts[request.frame_of(starts.len())?];
    let mut header = Header { frames: starts.len(), atoms, ..Header::new(dims, SampleType::F64)? };
    let counts = DVec3::from(dims.map(|count| count as f64));
    header.placement.affine = DAffine3::from_mat3(cell * DMat3::from_diagonal(counts.recip()));
    header.placement.system.units = Some(Unit::Angstrom);
    let name =
        crate::uncompressed(input.name.as_ref()).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = || name.split(|character: char| !character.is_alphabetic());
    if !(name.contains("locpot") || words().any(|word| NO_DENSITIES.contains(&word))) {
        header.rescale.slope = cell.determinant().abs().recip();
        if !["chg", "aeccar"].iter().any(|usual| name.contains(usual)) {
            let note =
                "it is taken for a density, and divided by the cell's volume; name it LOCPOT or ELFCAR if it is one";
            header.notes.push(note.into());
        }
    }
    ascii::open(input, lines.skip_while(|&(line, _)| line <= start), header, Frames::ONE, false)
}
