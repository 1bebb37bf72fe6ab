//! VASP's volumetric files, such as CHGCAR and LOCPOT: a structure, and then grids over its cell with x fastest.

use glam::{DAffine3, DMat3, DVec3};

use super::payload::Frames;
use super::{Format, Holds, Request, ascii};
use crate::entries::{numbers, size};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Unit;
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

/// The cell's edges, and the lines that follow the atoms.
fn structure(text: &str) -> Option<(DMat3, impl Iterator<Item = (usize, &str)> + Clone)> {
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
    let (mut atoms, mut line) = (0usize, next()?);
    while leading(line).is_empty() {
        line = next()?;
    }
    while let counts @ [_, ..] = &leading(line)[..] {
        atoms = counts.iter().try_fold(atoms, |sum, &count| sum.checked_add(size(count)?))?;
        line = next()?;
    }
    if line.starts_with(['S', 's']) {
        line = next()?;
    }
    line.starts_with(['D', 'd', 'C', 'c', 'K', 'k']).then(|| (DMat3::from_diagonal(factors) * edges, lines.skip(atoms)))
}

fn sizes(line: &str) -> Option<[usize; 3]> {
    let [nx, ny, nz] = (!line.contains('.')).then(|| numbers(line))??.try_into().ok()?;
    Some([size(nx)?, size(ny)?, size(nz)?])
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    let Some((cell, lines)) = structure(&text) else {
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
    let mut header = Header { frames: starts.len(), ..Header::new(dims, SampleType::F64)? };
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
