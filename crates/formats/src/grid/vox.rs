//! MagicaVoxel: the visible models of a scene, assembled. z is up, and a voxel is 1 wide.
//!
//! The scene graph is taken at its first frame. A scene with no visible model is refused.

use dot_vox::{Dict, DotVoxData, SceneNode};
use glam::{DAffine3, DMat3, DVec3};

use super::{Format, Holds, Request, stack};
use crate::entries::numbers;
use crate::{Input, catch_panic};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Content, Grid, Header, LabelEntry, SampleType};
use isomarch_core::mesh::Csr;

pub(super) const FORMAT: Format = Format {
    name: "vox",
    holds: Holds::Volume,
    extensions: &["vox"],
    recognises: |head| head.starts_with(b"VOX "),
    open,
};

/// Nodes can be instanced many times, so without limits a small file could describe any number of voxels.
const MAX_NODES: usize = 1 << 20;
const MAX_VOXELS: usize = 1 << 27;
const MAX_SIDE: f64 = 4096.0;

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let bytes = input.bytes()?;
    let corrupt = || error!(Malformed, "this is not a complete MagicaVoxel file; it is truncated or corrupt");
    // Check the length of the main chunk's children, since dot_vox does not.
    bytes
        .get(16..)
        .and_then(<[u8]>::first_chunk)
        .filter(|&&length| u32::from_le_bytes(length) as usize + 20 <= bytes.len())
        .ok_or_else(corrupt)?;
    let file = catch_panic(|| dot_vox::load_bytes(&bytes).map_err(|_| corrupt()))?;
    let instances = instances(&file)?;
    if instances.iter().map(|(model, _)| model.voxels.len()).sum::<usize>() > MAX_VOXELS {
        bail!(TooLarge, "the scene has more than 2^27 voxels, which is the limit; export a part of it");
    }
    // A model's pivot is the centre of its box, rounded down.
    let voxels = instances.iter().flat_map(|&(model, affine)| {
        let pivot = DVec3::from([model.size.x, model.size.y, model.size.z].map(|size| f64::from(size / 2)));
        let centre = move |voxel: &dot_vox::Voxel| {
            affine.transform_point3(DVec3::from([voxel.x, voxel.y, voxel.z].map(f64::from)) + 0.5 - pivot)
        };
        model.voxels.iter().map(move |voxel| (centre(voxel), voxel.i.saturating_add(1)))
    });
    if voxels.clone().next().is_none() {
        bail!(Empty, "the scene has no visible voxels");
    }
    let Bounds { min, max } = Bounds::of(voxels.clone().map(|(centre, _)| centre));
    if !(0.0..MAX_SIDE).contains(&(max - min).max_element()) {
        bail!(TooLarge, "the scene is more than {MAX_SIDE} wide");
    }

    let mut header = Header {
        content: Content::Labels,
        ..Header::new((max - min + 1.0).to_array().map(|size| size as usize), SampleType::U8)?
    };
    header.placement.affine.translation = min;
    let width = header.dims[0] as f64;
    let by_colour = request.labels;
    if by_colour {
        let label = |(value, colour): (i128, &dot_vox::Color)| LabelEntry {
            value,
            layer: 0,
            name: None,
            colour: Some([colour.r, colour.g, colour.b]),
        };
        header.labels = (1..).zip(&file.palette).map(label).collect();
    }
    let in_plane = |(centre, colour): (DVec3, u8)| {
        ((centre - min).z as u32, ((centre - min).dot(DVec3::new(1.0, width, 0.0)) as u32, colour))
    };
    let planes = Csr::new(header.dims[2], voxels.map(in_plane));
    Ok(stack::of_planes(header, move |plane, samples| {
        samples.fill(0);
        planes
            .get(plane)
            .iter()
            .for_each(|&(index, colour)| samples[index as usize] = if by_colour { colour } else { 1 });
        Ok(())
    }))
}

/// Each visible model with its transform, at the first frame of any animation.
fn instances(file: &DotVoxData) -> Result<Vec<(&dot_vox::Model, DAffine3)>> {
    if file.scenes.is_empty() {
        return Ok(Vec::from_iter(file.models.first().map(|model| (model, DAffine3::IDENTITY))));
    }
    let is_hidden = |attributes: &Dict| attributes.get("_hidden").is_some_and(|value| value == "1");
    let broken = || error!(Malformed, "the scene graph is corrupt; save the file again");
    let mut stack = vec![(0, DAffine3::IDENTITY)];
    let mut instances = Vec::new();
    for _ in 0..MAX_NODES {
        let Some((node, affine)) = stack.pop() else { return Ok(instances) };
        match file.scenes.get(node as usize).ok_or_else(broken)? {
            SceneNode::Transform { attributes, frames, child, layer_id } => {
                if !is_hidden(attributes)
                    && !file.layers.get(*layer_id as usize).is_some_and(|layer| is_hidden(&layer.attributes))
                {
                    let own = frames.first().map_or(Some(DAffine3::IDENTITY), |frame| transform(&frame.attributes));
                    stack.push((*child, affine * own.ok_or_else(broken)?));
                }
            }
            SceneNode::Group { children, .. } if stack.len() < MAX_NODES => {
                stack.extend(children.iter().rev().map(|&child| (child, affine)))
            }
            SceneNode::Group { .. } => break,
            SceneNode::Shape { models, .. } => {
                instances.push((
                    models.first().and_then(|shape| file.models.get(shape.model_id as usize)).ok_or_else(broken)?,
                    affine,
                ));
            }
        }
    }
    bail!(TooLarge, "the scene graph runs in a circle, or has more than 2^20 nodes")
}

/// A node's transform. `_r` is a bit-packed rotation matrix: two bits each for the column of the non-zero entry
/// in the first and second rows, then a sign bit for each row. `_t` is the translation.
fn transform(frame: &Dict) -> Option<DAffine3> {
    let packed = frame.get("_r").map_or(Ok(0b100), |text| text.parse::<u8>()).ok().map(usize::from)?;
    let (first, second) = (packed & 3, packed >> 2 & 3);
    let columns = (first != second && first.max(second) < 3).then(|| [first, second, 3 - first - second])?;
    let [x, y, z] =
        [0, 1, 2].map(|row| DVec3::AXES[columns[row]] * if packed >> (4 + row) & 1 == 1 { -1.0 } else { 1.0 });
    let translation = frame
        .get("_t")
        .map_or(Some([0.0; 3]), |text| numbers(text)?.try_into().ok())
        .map(DVec3::from)
        .filter(|translation| translation.is_finite())?;
    Some(DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z).transpose(), translation.round()))
}
