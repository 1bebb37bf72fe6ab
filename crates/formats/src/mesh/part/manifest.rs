//! The PLY header comment that describes a part. Users keep part files, so every version must stay readable.
//!
//! The comment starts with `isomarch-part`, and has these keys:
//!
//! | Key | Value |
//! |---|---|
//! | `version` | 1; 2 if it has an `origin`; 3 if it holds labels |
//! | `part` | K/N |
//! | `job` | A CRC-32 of the input's name, size, type and placement, and of the flags that shape the mesh |
//! | `level`, `inside` | As given |
//! | `layers`, `open` | 1 if the part has any cells; 1 if its surface ends at an open border |
//! | `below`, `above` | A seam's count of vertices, and a CRC-32 of its samples or, if simplified, of those vertices |
//! | `deviation` | In a simplified part, the bits of that `f64` in hexadecimal |
//! | `origin` | Far from the origin, the point about which the positions were rounded to `f32` |
//! | `conforming`, `input`, `absent` | For labels, the fields of `Labelling`, with text in hexadecimal |
//!
//! A part of labels has no seams. Each of its pieces has a comment as any object does, with `march`, `open` and
//! `deviation` beside its counts.

use std::str::FromStr;

use glam::DVec3;
use itertools::Itertools;

use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::{Inside, Level};
use isomarch_core::march::Seam;

const PREFIX: &str = "isomarch-part";
/// The second has its positions as doubles, and gives their origin. It is written only where that is not zero. The third
/// is for labels.
const VERSIONS: [&str; 3] = ["1", "2", "3"];
const MAX_PARTS: u32 = 1_000_000;

/// Identifies part `index` of a job that is split into `count` parts. The index counts from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PartId {
    pub index: u32,
    pub count: u32,
}

impl FromStr for PartId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        match numbers {
            Some((index, count)) if index < count && count <= MAX_PARTS => Ok(Self { index, count }),
            _ => Err(format!("give K/N, with K from 0 to N − 1 and N up to {MAX_PARTS}")),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Manifest {
    pub id: PartId,
    /// The job's fingerprint.
    pub job: u32,
    pub level: Level,
    /// False for an empty part, which occurs when a job has more parts than layers.
    pub has_layers: bool,
    /// Whether the surface is left open at the border of the grid.
    pub is_cut_open: bool,
    pub seams: [Seam; 2],
    /// Only a simplified part has one.
    pub deviation: Option<f64>,
    /// The point about which the positions have been rounded to `f32`.
    pub origin: DVec3,
    /// Given for labels, which are then described in comments of their own. Their seams are not.
    pub labels: Option<Labelling>,
}

/// How the labels of a job were made.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Labelling {
    pub conform: bool,
    /// The input's name, without its folder and extension.
    pub input: String,
    /// What was asked for, and is not in this part.
    pub absent: Vec<String>,
}

impl Manifest {
    /// The values that are only known after extraction have a fixed width, so the header can be rewritten in
    /// place.
    pub fn comment(&self) -> String {
        let Self { id: PartId { index, count }, job, level, has_layers, is_cut_open, seams, deviation, origin, .. } =
            *self;
        let (version, origin) = match origin {
            DVec3::ZERO => (VERSIONS[0], String::new()),
            DVec3 { x, y, z } => (VERSIONS[1], format!(" origin={x:e},{y:e},{z:e}")),
        };
        let (version, labels) = self.labels.as_ref().map_or((version, String::new()), |labels| {
            let (input, absent) = (hex::encode(&labels.input), labels.absent.iter().map(hex::encode).join(","));
            (VERSIONS[2], format!(" conforming={} input={input} absent={absent}", u8::from(labels.conform)))
        });
        let deviation = deviation.map(|distance| format!(" deviation={:016x}", distance.to_bits())).unwrap_or_default();
        let [below, above] = seams.map(|Seam { vertices, checksum }| format!("{vertices:010}:{checksum:08x}"));
        let value = level.value;
        let inside = level.inside.name();
        let [layers, open] = [has_layers, is_cut_open].map(u8::from);
        format!(
            "{PREFIX} version={version} part={index}/{count} job={job:08x} level={value:e} inside={inside} \
             layers={layers} open={open} below={below} above={above}{deviation}{origin}{labels}"
        )
    }

    pub fn vertex_bytes(&self) -> usize {
        if self.origin == DVec3::ZERO { 12 } else { 24 }
    }

    pub fn find_in(comments: &[String]) -> Result<Self> {
        let Some(text) = comments.iter().find_map(|comment| comment.strip_prefix(PREFIX)) else {
            bail!(Unsupported, "this is not a part of a job; `isomarch mesh --part K/N` writes those")
        };
        let value = |key: &str| text.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        if value("version").is_some_and(|version| !VERSIONS.contains(&version)) {
            bail!(Unsupported, "a later isomarch wrote this part; merge with that one");
        }
        let seam = |key| {
            let (vertices, checksum) = value(key)?.split_once(':')?;
            Some(Seam { vertices: vertices.parse().ok()?, checksum: u32::from_str_radix(checksum, 16).ok()? })
        };
        let read = || {
            let inside =
                [Inside::Above, Inside::Below].into_iter().find(|side| Some(side.name()) == value("inside"))?;
            let coordinates = value("origin").unwrap_or("0,0,0").split(',').filter_map(|number| number.parse().ok());
            let text = |digits: &str| String::from_utf8(hex::decode(digits).ok()?).ok();
            let labelling = || {
                let absent = value("absent")?.split_terminator(',').map(text).collect::<Option<_>>()?;
                Some(Labelling { conform: value("conforming")? == "1", input: text(value("input")?)?, absent })
            };
            Some(Self {
                labels: if value("version") == Some(VERSIONS[2]) { Some(labelling()?) } else { None },
                origin: Some(DVec3::from_array(coordinates.collect_array()?)).filter(|origin| origin.is_finite())?,
                id: value("part")?.parse().ok()?,
                job: u32::from_str_radix(value("job")?, 16).ok()?,
                level: Level { value: value("level")?.parse().ok()?, inside },
                has_layers: value("layers")? == "1",
                is_cut_open: value("open")? == "1",
                seams: [seam("below")?, seam("above")?],
                deviation: value("deviation")
                    .map(|bits| u64::from_str_radix(bits, 16).map(f64::from_bits))
                    .transpose()
                    .ok()?,
            })
        };
        read().ok_or_else(|| error!(Malformed, "the part's header is corrupt; make the part again"))
    }
}
