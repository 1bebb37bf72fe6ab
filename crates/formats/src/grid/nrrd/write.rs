//! Writes NRRD, gzipped.

use std::fmt::Write as _;
use std::io::Write;

use super::{CONTENT_KEY, TYPES};
use crate::grid::encode::{gzipped, in_common_type};
use isomarch_core::error::Result;
use isomarch_core::geometry::Space;
use isomarch_core::grid::{Content, Grid};

/// Whether a header with a `space` starts as `write` starts one. Teem, ITK and pynrrd start with a comment.
pub(super) fn is_own(head: &[u8]) -> bool {
    const STARTS: [&str; 10] = [
        "NRRD0004",
        "type: ",
        "dimension: 3",
        "space: ",
        "sizes: ",
        "space directions: ",
        "kinds: domain domain domain",
        "endian: ",
        "encoding: gzip",
        "space origin: ",
    ];
    let mut lines = head.split(|&byte| byte == b'\n');
    STARTS.iter().all(|start| lines.next().is_some_and(|line| line.starts_with(start.as_bytes())))
}

pub fn write(grid: Grid, out: &mut (dyn Write + Send)) -> Result<()> {
    let grid = in_common_type(grid.rescaled());
    let header = &grid.header;
    let placement = &grid.header.placement;
    let [nx, ny, nz] = header.dims;
    let type_name = TYPES.iter().find(|(each, _)| *each == header.sample_type).map_or("uint8", |(_, names)| names[0]);
    let space = match placement.system.space {
        Some(Space::Ras) => "space: right-anterior-superior",
        Some(Space::Lps) => "space: left-posterior-superior",
        _ => "space dimension: 3",
    };
    let [x, y, z, origin] = placement.affine.to_cols_array_2d().map(|[x, y, z]| format!("({x:?},{y:?},{z:?})"));
    let endian = if cfg!(target_endian = "big") { "big" } else { "little" };
    let mut text = format!(
        "NRRD0004\ntype: {type_name}\ndimension: 3\n{space}\nsizes: {nx} {ny} {nz}\nspace directions: {x} {y} {z}\n\
         kinds: domain domain domain\nendian: {endian}\nencoding: gzip\nspace origin: {origin}\n"
    );
    let mut line = |line: String| writeln!(text, "{line}").expect("a string takes any text");
    if let Some(unit) = placement.system.units {
        line(format!("space units: \"{0}\" \"{0}\" \"{0}\"", unit.name()));
    }
    if let Some(code) = placement.system.epsg {
        line(format!("{}:={code}", super::EPSG_KEY));
    }
    match header.content {
        Content::Distances => line(format!("{CONTENT_KEY}:=distances")),
        Content::Labels => line(format!("{CONTENT_KEY}:=labels")),
        Content::Bare | Content::Intensities => {}
    }
    for (index, label) in header.labels.iter().filter(|label| label.layer == header.frame).enumerate() {
        line(format!(
            "Segment{index}_ID:=Segment_{index}\nSegment{index}_LabelValue:={}\nSegment{index}_Layer:=0",
            label.value
        ));
        if let Some(name) = &label.name {
            line(format!(
                "Segment{index}_Name:={}",
                name.replace('\\', "\\\\").replace('\n', "\\n").replace(char::is_control, " ")
            ));
        }
        if let Some([red, green, blue]) = label.colour.map(|colour| colour.map(|channel| f32::from(channel) / 255.0)) {
            line(format!("Segment{index}_Color:={red} {green} {blue}"));
        }
    }
    writeln!(out, "{text}")?;
    gzipped(out, |out| grid.copy_samples(|bytes| Ok(out.write_all(bytes)?)))
}
