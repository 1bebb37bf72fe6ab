//! Reads the polygons and strips of VTK's polygonal data.

use std::collections::BTreeMap;

use crate::Input;
use crate::mesh::Contents;
use crate::mesh::description::is_label;
use crate::mesh::faces::Faces;
use crate::vtk::{self, Array, Kind, Role};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::SampleType;
use isomarch_core::mesh::{Label, Surface, TriangleMesh, VertexColours};

pub fn read(input: &Input) -> Result<Contents> {
    let dataset = vtk::read(input)?;
    if dataset.kind != Kind::Surface {
        bail!(Unsupported, "this is a VTK grid, not a surface; name it .vti or .vtr");
    }
    let pieces = dataset.pieces.iter().map(|piece| surface(piece)).collect::<Result<Vec<_>>>()?;
    let by_label = match (&dataset.pieces[..], &pieces[..]) {
        ([arrays], [whole]) => labels(arrays, whole, &dataset.remarks)?,
        _ => None,
    };
    let mut surfaces = by_label.unwrap_or_else(|| vec![Surface::joined(&pieces).into_owned()]);
    for surface in &mut surfaces {
        surface.weld();
        surface.unify_colours();
    }
    Ok((surfaces, CoordinateSystem::find_in(&dataset.remarks)))
}

fn corrupt() -> Error {
    error!(Malformed, "its lists of cells do not fit together; the file is corrupt, so export it again")
}

fn all_of(array: &Array) -> Result<Vec<f64>> {
    array.numbers(array.count.unwrap_or(0))
}

/// It is not welded.
fn surface(piece: &[Array]) -> Result<Surface> {
    let coordinates = vtk::geometry(piece, "points").map(all_of).transpose()?.unwrap_or_default();
    let points: Vec<[f64; 3]> = coordinates.as_chunks().0.into();
    let mut faces = Faces::default();
    let mut add = |corners: &[f64]| {
        corners.iter().try_for_each(|&corner| faces.push_corner(corner as i64))?;
        faces.end_face();
        Ok(())
    };
    for_each_cell(piece, "polygons", &mut add)?;
    for_each_cell(piece, "strips", &mut |strip| {
        let triangles =
            strip.windows(3).enumerate().map(|(index, run)| [run[0], run[1 + index % 2], run[2 - index % 2]]);
        // A strip turns a corner by repeating a point.
        triangles.filter(|[a, b, c]| a != b && b != c && c != a).try_for_each(|triangle| add(&triangle))
    })?;
    let colours = colours(piece, points.len())?;
    faces.into_surface(points, VertexColours::new(colours))
}

fn for_each_cell(piece: &[Array], kind: &str, visit: &mut dyn FnMut(&[f64]) -> Result<()>) -> Result<()> {
    let find = |part: &str| vtk::geometry(piece, &format!("{kind}{part}"));
    if let Some(counted) = find("") {
        let mut rest = &all_of(counted)?[..];
        while let Some(&count) = rest.split_off_first() {
            visit(rest.split_off(..count as usize).ok_or_else(corrupt)?)?;
        }
    } else if let Some(offsets) = find(" offsets").filter(|offsets| offsets.count > Some(0)) {
        let ends = all_of(offsets)?;
        let corners = find(" connectivity").ok_or_else(corrupt)?.numbers(ends[ends.len() - 1] as u64)?;
        // The legacy format lists the start of the first cell too.
        let mut start = 0;
        for end in ends.into_iter().map(|end| end as usize).filter(|&end| end > 0) {
            visit(corners.get(std::mem::replace(&mut start, end)..end).ok_or_else(corrupt)?)?;
        }
    }
    Ok(())
}

/// VTK shows the points' scalars as colours if they are three or four bytes.
fn colours(piece: &[Array], points: usize) -> Result<Vec<[u8; 3]>> {
    let is_colour = |array: &&Array| {
        let is_bytes = array.are_fractions || matches!(array.sample_type, Ok(SampleType::U8));
        array.role == Role::Points && array.is_active && is_bytes && matches!(array.components, 3 | 4)
    };
    let Some(array) = piece.iter().find(is_colour) else { return Ok(vec![]) };
    let byte = |channel: f64| (channel * if array.are_fractions { 255.0 } else { 1.0 }).round() as u8;
    let channels = array.numbers((points * array.components) as u64)?;
    Ok(channels.chunks(array.components).map(|colour| [colour[0], colour[1], colour[2]].map(byte)).collect())
}

/// A surface for each label, if the triangles have those `inside` and `outside` them. A plain surface has just the label 1.
fn labels(piece: &[Array], whole: &Surface, remarks: &str) -> Result<Option<Vec<Surface>>> {
    let background = remarks.split_whitespace().find_map(|word| word.strip_prefix(super::BACKGROUND)?.parse().ok());
    let is_whole = |array: &Array| matches!(array.sample_type, Ok(SampleType::I64 | SampleType::U64));
    let side = |name| piece.iter().find(|array| array.role == Role::Cells && array.name == name && is_whole(array));
    let (Some(inside), Some(outside)) = (side("inside"), side("outside")) else { return Ok(None) };
    let count = whole.triangles.len() as u64;
    let mut by_label = BTreeMap::<i128, Vec<[u32; 3]>>::new();
    for ((&[a, b, c], inside), outside) in
        whole.triangles.iter().zip(inside.integers(count)?).zip(outside.integers(count)?)
    {
        by_label.entry(inside).or_default().push([a, b, c]);
        if outside != background.unwrap_or(0) {
            by_label.entry(outside).or_default().push([a, c, b]);
        }
    }
    if let Some(value) = by_label.keys().find(|value| !is_label(value)) {
        bail!(Malformed, "a face has the label {:e}, which is past 64 bits; export the file again", *value as f64);
    }
    let surface = |(value, triangles): (i128, Vec<[u32; 3]>)| {
        // Each gets its own copy of just its corners.
        let corners = triangles.as_flattened().iter().map(|&vertex| whole.vertices[vertex as usize]).collect();
        let triangles = (0..triangles.len() as u32).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect();
        let label = Label::new(value, 0, None);
        Surface { name: label.title(), label: Some(label), ..TriangleMesh::new(corners, triangles).into() }
    };
    Ok(by_label.keys().any(|&label| label != 1).then(|| by_label.into_iter().map(surface).collect()))
}
