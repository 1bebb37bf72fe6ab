//! OpenVDB: level sets and fog volumes of floats. The grid is the box around the active voxels, until it is widened.
//!
//! Versions 222 to 225 of the format are read, with half, float or double values, and with the active-mask, zip and
//! Blosc codings. Tiles and inactive voxels keep their signs. Transforms must be linear, and grids may share a tree. A
//! grid holds distances if it is a level set, or if it has no class but a positive background and negative values.
//!
//! The one crate for OpenVDB is not used, since it panics on what real files hold.

mod blosc;
mod cursor;
mod planes;
mod tree;
mod values;

use std::io::Read;
use std::ops::Range;

use glam::{DAffine3, DMat4, DVec3, IVec3, Vec3Swizzles};

use self::cursor::Cursor;
use self::planes::Planes;
use self::tree::Tree;
use self::values::Coding;
use super::{Format, Holds, Request};
use crate::Input;
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::{Content, Grid, Header, Placement, SampleType};
use isomarch_core::hint::DATASET;

pub(super) const FORMAT: Format = Format {
    name: "vdb",
    holds: Holds::Volumes,
    extensions: &["vdb"],
    recognises: |head| head.starts_with(MAGIC),
    open,
};

const MAGIC: &[u8] = b" BDV\0\0\0\0";
const VERSIONS: Range<u32> = 222..226;
const MAX_HEADER_BYTES: u64 = 1 << 24;
const MAX_DESCRIPTOR_BYTES: u64 = 1 << 12;
const MAX_SIDE: i64 = 1 << 15;
/// The names that Houdini and Blender give to a level set and to smoke.
const USUAL_NAMES: [&str; 3] = ["surface", "distance", "density"];

/// What a file says of one of its grids.
struct Descriptor {
    /// A name that is used twice has a separator and a number added.
    unique_name: String,
    tree_type: String,
    /// The grid whose tree it shares, or nothing.
    parent: String,
    bytes: Range<u64>,
}

impl Descriptor {
    /// As OpenVDB's tools write it.
    fn name(&self) -> String {
        self.unique_name
            .split_once('\x1e')
            .map_or(self.unique_name.clone(), |(name, number)| format!("{name}[{number}]"))
    }

    /// The size of a value, if it is a float.
    fn value_size(&self) -> Option<usize> {
        match self.tree_type.trim_end_matches("_HalfFloat") {
            "Tree_half_5_4_3" => Some(2),
            "Tree_float_5_4_3" => Some(4),
            "Tree_double_5_4_3" => Some(8),
            _ => None,
        }
    }
}

fn bytes_at(input: &Input, Range { start, end }: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(end.min(input.size_limit()).saturating_sub(start) as usize);
    input.clone().skip(start).stream()?.take(end.saturating_sub(start)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The grids, and a note if not all can be reached.
fn descriptors(input: &Input) -> Result<(Vec<Descriptor>, Option<String>)> {
    let head = bytes_at(input, 0..MAX_HEADER_BYTES)?;
    let mut cursor = Cursor(&head);
    if cursor.take(MAGIC.len())? != MAGIC {
        bail!(Malformed, "this is not an OpenVDB file; NanoVDB's tools convert theirs to one");
    }
    let version = cursor.u32()?;
    if !VERSIONS.contains(&version) {
        bail!(Unsupported, "version {version} of the format is not read; save it with OpenVDB 2 to 13");
    }
    let (_library, has_offsets, _uuid) = (cursor.take(8)?, cursor.u8()? != 0, cursor.take(36)?);
    cursor.metadata()?;
    let count = cursor.u32()?;
    let mut position = (head.len() - cursor.0.len()) as u64;
    let mut all = Vec::new();
    for _ in 0..if has_offsets { count } else { count.min(1) } {
        let bytes = bytes_at(input, position..position + MAX_DESCRIPTOR_BYTES)?;
        let mut cursor = Cursor(&bytes);
        let (unique_name, tree_type, parent) = (cursor.string()?, cursor.string()?, cursor.string()?);
        let (_offsets, end) = (cursor.take(16)?, cursor.i64()? as u64);
        let start = position + (bytes.len() - cursor.0.len()) as u64;
        position = if has_offsets { end } else { input.size_limit() };
        if !(start..=input.size_limit()).contains(&position) {
            bail!(Malformed, "a grid ends beyond the file, which is truncated or corrupt; copy or save it again");
        }
        all.push(Descriptor { unique_name, tree_type, parent, bytes: start..position });
    }
    let note = format!("it was written as a stream, so only the first of its {count} grids can be read");
    Ok((all, (!has_offsets && count > 1).then_some(note)))
}

/// From indices in the order x, y, z to the world.
fn transform(cursor: &mut Cursor) -> Result<DAffine3> {
    // A scale is followed by four vectors that are derived from it.
    let scale =
        |cursor: &mut Cursor| cursor.vector().and_then(|scale| cursor.take(96).map(|_| DAffine3::from_scale(scale)));
    Ok(match cursor.string()?.trim_start_matches("Uniform") {
        "ScaleMap" => scale(cursor)?,
        "TranslationMap" => DAffine3::from_translation(cursor.vector()?),
        "ScaleTranslateMap" => DAffine3::from_translation(cursor.vector()?) * scale(cursor)?,
        "AffineMap" | "UnitaryMap" => {
            let entries = (0..16).map(|_| cursor.f64()).collect::<Result<Vec<_>>>()?;
            DAffine3::from_mat4(DMat4::from_cols_slice(&entries))
        }
        "NonlinearFrustumMap" => bail!(Unsupported, "a grid in a camera's frustum is not read; resample it to a box"),
        _ => bail!(Malformed, "the grid's transform is of no known kind; save the file again"),
    })
}

/// The class, the transform and the tree of a grid. One that shares another's tree has none of its own.
fn read_grid(input: &Input, grid: &Descriptor) -> Result<(String, DAffine3, Option<Tree>)> {
    let Some(size) = grid.value_size() else {
        let (name, kind) = (grid.name(), grid.tree_type.split('_').nth(1).unwrap_or_default());
        bail!(
            Unsupported,
            "the grid '{name}' holds {kind}, and only floats are read; convert it, or give another {DATASET}"
        )
    };
    let bytes = bytes_at(input, grid.bytes.clone())?;
    let mut cursor = Cursor(&bytes);
    let coding =
        Coding { compression: cursor.u32()?, size, is_halved: grid.tree_type.ends_with("_HalfFloat"), background: 0.0 };
    let class = cursor.metadata()?.remove("class").unwrap_or_default();
    let affine = transform(&mut cursor)?;
    Ok((class, affine, grid.parent.is_empty().then(|| Tree::read(&mut cursor, coding)).transpose()?))
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let input = input.spooled()?;
    let (grids, unreachable) = descriptors(&input)?;
    let names = Vec::from_iter(grids.iter().map(Descriptor::name));
    let floats = Vec::from_iter((0..grids.len()).filter(|&index| grids[index].value_size().is_some()));
    let usual = USUAL_NAMES.iter().find_map(|usual| floats.iter().find(|&&index| names[index] == *usual));
    let (chosen, choice) =
        request.dataset_of(&names, usual.or(floats.first().filter(|_| floats.len() == 1)).copied())?;

    let (class, affine, mut tree) = read_grid(&input, &grids[chosen])?;
    if let Some(parent) = grids.iter().find(|grid| tree.is_none() && grid.unique_name == grids[chosen].parent) {
        tree = read_grid(&input, parent)?.2;
    }
    let tree =
        tree.ok_or_else(|| error!(Malformed, "the grid shares the tree of one that is missing; save it again"))?;
    let [first, last] = tree.bounds.unwrap_or_default().map(|indices: IVec3| indices.as_i64vec3());
    let dims = (last - first + 1).to_array().map(|side| side as usize);
    let [least, most] = tree.field_bounds().map(|indices| indices.as_i64vec3());
    if (most - least).max_element() >= MAX_SIDE {
        bail!(TooLarge, "the voxels span more than {MAX_SIDE} along an axis; clip the grid, or resample it");
    }
    let is_level_set = match &*class.to_lowercase() {
        "level set" => true,
        "fog volume" => false,
        _ => tree.background > 0.0 && tree.has_negative_values(),
    };
    let corner: DVec3 = first.zyx().as_dvec3();
    let header = Header {
        placement: Placement::new(affine * DAffine3::from_translation(corner), [2, 1, 0]),
        pivot: -first.as_dvec3(),
        content: if is_level_set { Content::Distances } else { Content::Intensities },
        notes: choice.into_iter().chain(unreachable).collect(),
        ..Header::new(dims, SampleType::F32)?
    };
    Ok(Grid::new(header, Planes { tree, first, dims, field: [least, most] }))
}
