//! Grids whose planes are decoded one by one, or lie in several files.

use std::ops::Range;
use std::path::PathBuf;

use crate::Input;
use crate::entries::numbers;
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::grid::{Grid, Header, PlaneBuffer, PlaneSource};

struct Stack<F> {
    plane_bytes: usize,
    decode: F,
}

/// A grid whose planes come from `decode(index, bytes)`, which may be called on any thread.
pub fn of_planes(
    header: Header,
    decode: impl Fn(usize, &mut [u8]) -> Result<()> + Send + Sync + 'static,
) -> Grid<'static> {
    let plane_bytes = header.plane_bytes();
    Grid::new(header, Stack { plane_bytes, decode })
}

impl<F: Fn(usize, &mut [u8]) -> Result<()> + Send + Sync> PlaneSource for Stack<F> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        planes.enumerate().try_for_each(|(index, plane)| {
            (self.decode)(plane, &mut into.fill((index + 1) * self.plane_bytes)[index * self.plane_bytes..])
        })
    }
}

/// A grid whose planes are divided equally among files. `open` gets a file and the header expected of it.
pub fn of_files(
    input: &Input,
    header: Header,
    names: Vec<PathBuf>,
    open: impl Fn(&Input, Header) -> Result<Grid<'static>> + Send + Sync + 'static,
) -> Result<Grid<'static>> {
    let [nx, ny, nz] = header.dims;
    if names.is_empty() || !nz.is_multiple_of(names.len()) {
        bail!(Malformed, "{} files cannot hold equal numbers of the {nz} planes; mend the header", names.len());
    }
    names.iter().try_for_each(|name| input.register_companion(name))?;
    let input = input.clone();
    let part = Header { dims: [nx, ny, nz / names.len()], ..header.clone() };
    let open = move |index: usize| {
        let file = input.companion(&names[index])?;
        let grid = open(&file, part.clone()).in_file(&file.name)?;
        let wanted = &part;
        if (grid.header.dims, grid.header.sample_type) != (wanted.dims, wanted.sample_type) {
            let [own, first] = [&grid.header, wanted]
                .map(|Header { dims: [x, y, z], sample_type, .. }| format!("{x} × {y} × {z} {}", sample_type.name()));
            return Err(error!(
                Malformed,
                "this is {own}, but slices are {first}; a volume needs slices that are all alike"
            ))
            .in_file(&file.name);
        }
        Ok((grid, wanted.dims[2]))
    };
    // Open the first file now, to confirm the plane size before a plane is allocated.
    let planes_each = open(0)?.1;
    Ok(of_planes(header, move |plane, bytes| {
        let (grid, _) = open(plane / planes_each)?;
        let mut planes = PlaneBuffer::default();
        grid.source.read(plane % planes_each..plane % planes_each + 1, &mut planes)?;
        bytes.copy_from_slice(planes.bytes());
        Ok(())
    }))
}

/// Expands a pattern such as `slice%03d.raw 1 93 1` (first, last, step). `None` if the text is not a pattern.
pub fn numbered_names(text: &str) -> Result<Option<Vec<PathBuf>>> {
    const MAX_FILES: f64 = 1e6;
    let Some((before, after)) = text.split_once('%') else { return Ok(None) };
    let Some((width, after)) = after.split_once(['d', 'i']) else { return Ok(None) };
    let (suffix, range) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
    let Some(&[first, last, step, ..]) = numbers(range).as_deref() else { return Ok(None) };
    let count = ((last - first) / step).floor() + 1.0;
    let digits = format!("0{}", width.replace('.', "")).parse::<u8>();
    let (1.0..=MAX_FILES, Ok(digits)) = (count, digits.map(usize::from)) else {
        bail!(Malformed, "'{text}' does not name between 1 and {MAX_FILES} files; mend the header");
    };
    let name = |index: u32| match (first + f64::from(index) * step) as i64 {
        number if width.starts_with(['0', '.']) => format!("{before}{number:0digits$}{suffix}"),
        number => format!("{before}{number:digits$}{suffix}"),
    };
    Ok(Some((0..count as u32).map(|index| name(index).into()).collect()))
}
