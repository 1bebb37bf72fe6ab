//! Zarr 2 and 3 in a folder, bare or as OME-Zarr. zarrs decodes the chunks.
//!
//! Beside compression, shards, transposes and the shuffle, fixed scale-offset and rounding filters are read.

mod nodes;
mod ome;
mod xarray;

use std::fs::DirEntry;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use zarrs::array::{
    Array, ArrayBytes, ArrayMetadata, ArrayShardedExt, ArrayShardedReadableExt, ArrayShardedReadableExtCache,
    CodecOptions,
};
use zarrs::filesystem::FilesystemStore;

use self::nodes::Node;
use self::ome::Resolution;
use super::chunks::Chunked;
use super::{Request, npy};
use crate::{Input, catch_panic};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::{Grid, SampleType};

const MAX_SHARD_CHUNKS: f64 = (1 << 24) as f64;

pub fn open(input: &Input, root: &Path, request: &Request) -> Result<Grid<'static>> {
    let (node, note) = nodes::choose(root, request)?;
    register(input, &node)?;
    let level = Resolution::find(&node.folder)?;
    let sample_type = sample_type(&node.metadata)?;
    let array = open_array(&node)?;
    let shape = Vec::from_iter(array.shape().iter().map(|&size| size as usize));
    let whole = array.chunk_shape(&vec![0; shape.len()]).unwrap_or_default();
    let [stored, chunk] = [whole.clone(), array.effective_subchunk_shape().unwrap_or(whole)]
        .map(|sides| Vec::from_iter(sides.iter().map(|side| side.get() as usize)));
    // A shard's whole index is loaded into memory, so its size is limited.
    if stored.iter().zip(&chunk).map(|(&shard, &side)| shard.div_ceil(side) as f64).product::<f64>() > MAX_SHARD_CHUNKS
    {
        bail!(TooLarge, "shards of {stored:?} are past the limit of 2^24 chunks; save the array with smaller ones");
    }

    let shards = ArrayShardedReadableExtCache::new(&array);
    let sides = chunk.clone();
    let name = node.name.clone();
    let decode = move |ranges: &[Range<usize>]| {
        let indices =
            |sides: &[usize]| Vec::from_iter(ranges.iter().zip(sides).map(|(range, side)| (range.start / side) as u64));
        let corrupt = |error: &dyn std::fmt::Display| {
            let key = Path::new(&name).join(array.chunk_key(&indices(&stored)).as_str());
            error!(Malformed, "the chunk {} cannot be decoded ({error}); copy or save it again", key.display())
        };
        // Keep the cache of shard indices from growing without bound.
        if shards.len() > 1024 {
            shards.clear();
        }
        let options = CodecOptions::default().with_concurrent_target(1);
        let decoded = catch_panic(|| {
            let bytes: ArrayBytes = array
                .retrieve_subchunk_opt(&shards, &indices(&sides), &options)
                .map_err(|error| error!(Malformed, "{error}"))?;
            Ok(bytes.into_fixed().map_err(|error| error!(Malformed, "{error}"))?.into_owned())
        });
        let bytes = decoded.map_err(|error| corrupt(&error))?;
        if bytes.len() != sides.iter().product::<usize>() * sample_type.size() {
            return Err(corrupt(&"it has the wrong size"));
        }
        if ranges.iter().zip(&sides).all(|(range, &side)| range.len() == side) {
            return Ok(bytes);
        }
        let mut part = Vec::new();
        append_box(&bytes, &sides, ranges, &mut part);
        Ok(part)
    };
    let array = Chunked { shape, chunk, sample_type, decode };
    let mut grid = match level {
        Some(level) => {
            let names = level.axis_names(array.shape.len())?;
            let mut grid = array.open(Some(&names), request)?;
            level.describe(&names, &mut grid.header)?;
            grid
        }
        None => xarray::variable(&node, &array.shape)?.open(array, request)?,
    };
    grid.header.notes.splice(..0, note);
    Ok(grid)
}

/// Records what decides the grid: the array, those that place it, and the attributes of the groups above.
fn register(input: &Input, node: &Node) -> Result<()> {
    let folder = node.folder.canonicalize()?;
    let above = folder.ancestors().skip(1).flat_map(|group| [".zattrs", "zarr.json"].map(|name| group.join(name)));
    above
        .filter(|path| path.is_file())
        .chain(xarray::placing_arrays(node, &folder)?)
        .for_each(|path| input.register(path));
    input.register(node.folder.clone());
    Ok(())
}

fn open_array(node: &Node) -> Result<Array<FilesystemStore>> {
    if node.metadata["chunk_grid"]["name"].as_str().is_some_and(|name| name != "regular") {
        bail!(Unsupported, "chunks of varying size are not read; save the array with regular chunks");
    }
    let unsupported = |error: &dyn std::fmt::Display| {
        error!(
            Unsupported,
            "the array is of a kind that is not read ({error}); save it with Blosc, Zstandard or gzip alone"
        )
    };
    let store = Arc::new(FilesystemStore::new(&node.folder).map_err(|error| unsupported(&error))?);
    // Pass on the metadata as `Node` parsed it, since zarrs would reject a NaN among the attributes.
    let mut metadata = node.metadata.clone();
    // zarrs knows the types of one byte only without a byte order.
    if let Some(bare @ ("u1" | "i1" | "b1")) = node.metadata["dtype"].as_str().and_then(|dtype| dtype.get(1..)) {
        metadata["dtype"] = format!("|{bare}").into();
    }
    if metadata["zarr_format"] == 2 && metadata["dimension_separator"].is_null() && has_nested_chunks(&node.folder)? {
        metadata["dimension_separator"] = "/".into();
    }
    for list in ["filters", "codecs"] {
        if let Some(codecs) = metadata.get_mut(list).and_then(Value::as_array_mut) {
            codecs.retain(|codec| !only_rounds(codec));
        }
    }
    let metadata: ArrayMetadata = serde_json::from_str(&metadata.to_string()).map_err(|error| unsupported(&error))?;
    if let ArrayMetadata::V3(metadata) = &metadata
        && let Some((name, _)) = metadata.additional_fields.iter().find(|(_, field)| field.must_understand())
    {
        return Err(unsupported(&format!("it needs the extension '{name}'")));
    }
    catch_panic(|| Array::new_with_metadata(store, "/", metadata).map_err(|error| unsupported(&error)))
}

/// Early OME-Zarr nests its chunks in folders without saying so. They would all be taken for absent.
fn has_nested_chunks(folder: &Path) -> Result<bool> {
    let is_chunk =
        |entry: &DirEntry| entry.file_name().as_encoded_bytes().iter().all(|byte| b"0123456789.".contains(byte));
    Ok(folder.read_dir()?.flatten().find(is_chunk).is_some_and(|entry| entry.path().is_dir()))
}

/// Whether a codec only drops precision when writing, and so has nothing to undo.
fn only_rounds(codec: &Value) -> bool {
    let settings = codec.get("configuration").unwrap_or(codec);
    match codec["id"].as_str().or(codec["name"].as_str()).unwrap_or_default().trim_start_matches("numcodecs.") {
        "bitround" => true,
        "quantize" => settings["astype"].is_null() || settings["astype"] == settings["dtype"],
        _ => false,
    }
}

fn sample_type(metadata: &Value) -> Result<SampleType> {
    if let Some(dtype) = metadata["dtype"].as_str() {
        return Ok(npy::parse_type(dtype)?.0);
    }
    SampleType::all()
        .find(|each| metadata["data_type"] == each.name())
        .ok_or_else(|| error!(Unsupported, "the array holds no plain integers or floats; save it as one of those"))
}

/// Appends the samples of a box within a chunk. The ranges are array indices, not relative to the chunk.
fn append_box(bytes: &[u8], sides: &[usize], ranges: &[Range<usize>], into: &mut Vec<u8>) {
    let stride = bytes.len() / sides[0];
    let slices = &bytes[ranges[0].start % sides[0] * stride..][..ranges[0].len() * stride];
    match sides.len() {
        1 => into.extend_from_slice(slices),
        _ => slices.chunks(stride).for_each(|slice| append_box(slice, &sides[1..], &ranges[1..], into)),
    }
}
