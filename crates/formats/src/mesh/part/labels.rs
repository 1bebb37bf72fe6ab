//! Joins the pieces that the parts of a job have of each label. Only the pieces that are asked for are read.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::DVec3;
use serde_json::Value;

use super::Parts;
use super::file::{Part, corrupt};
use super::manifest::Labelling;
use crate::mesh::ply::{comment_of, description_in};
use crate::mesh::{describe, described};
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::geometry::widen;
use isomarch_core::mesh::{Closure, Surface, Welder};

/// A label of a job, which has no triangles yet.
pub struct StoredLabel<'p> {
    pub about: Surface,
    /// Labels with one number come from one march, so they do not overlap.
    pub march: usize,
    /// Each with its vertices and its triangles.
    pieces: Vec<(&'p Part, [Range<usize>; 2])>,
}

/// The comment on one label's piece.
pub(super) fn comment(surface: &Surface, march: usize) -> String {
    let mut description = describe(surface);
    (description["march"], description["open"]) = (march.into(), (surface.closure == Closure::Open).into());
    // As text, so that it keeps its last bit.
    description["deviation"] = surface.deviation.map(|distance| format!("{distance:e}")).into();
    comment_of(surface, description)
}

impl Parts {
    /// `None` for the parts of a level. What is absent is so from all parts.
    pub fn labelling(&self) -> Option<Labelling> {
        let mut labelling = self.parts[0].manifest.labels.clone()?;
        let all = || self.parts.iter().filter_map(|part| part.manifest.labels.as_ref());
        labelling.absent.retain(|word| all().all(|other| other.absent.contains(word)));
        Some(labelling)
    }

    /// In the order of a single run.
    pub fn labels(&self) -> Result<Vec<StoredLabel<'_>>> {
        let mut labels = BTreeMap::<_, StoredLabel>::new();
        for part in &self.parts {
            let mut ends = [0; 2];
            let mut add = |description: Value| {
                let count = |key: &str| Some(u32::try_from(description[key].as_u64()?).ok()? as usize);
                let starts = ends;
                ends = [ends[0] + count("vertices")?, ends[1] + count("faces")?];
                let (mut about, march) = (described(&description), count("march")?);
                let (value, voxels) =
                    about.label.as_mut().map(|label| (label.value, std::mem::take(&mut label.voxels)))?;
                let StoredLabel { about, pieces, .. } =
                    labels.entry((march, value)).or_insert(StoredLabel { about, march, pieces: vec![] });
                about.label.iter_mut().for_each(|label| label.voxels = label.voxels.saturating_add(voxels));
                about.closure = if description["open"] == true { Closure::Open } else { about.closure };
                let deviation = description["deviation"].as_str().and_then(|text| text.parse().ok());
                about.deviation = if deviation > about.deviation { deviation } else { about.deviation };
                pieces.push((part, [0, 1].map(|list| starts[list]..ends[list])));
                Some(())
            };
            let is_sound =
                part.comments.iter().filter_map(|comment| description_in(comment)).all(|each| add(each).is_some());
            if !is_sound || ends != [part.vertices, part.triangles] {
                return Err(corrupt()).in_file(part.path.display());
            }
        }
        Ok(labels.into_values().collect())
    }
}

impl StoredLabel<'_> {
    pub fn triangles(&self) -> usize {
        self.pieces.iter().map(|(_, [_, triangles])| triangles.len()).sum()
    }

    /// Its surface, about the parts' origin.
    pub fn read(&self) -> Result<Surface> {
        let (mut surface, mut welder) = (self.about.clone(), Welder::default());
        for (part, [vertices, triangles]) in &self.pieces {
            let mut read = || {
                let positions = part.read_vertices(vertices.clone())?;
                let numbers = Vec::from_iter(positions.into_iter().map(|at| welder.index(DVec3::to_array(&widen(at)))));
                let own = part.read_triangles(triangles.clone(), vertices.clone())?;
                Ok::<_, isomarch_core::error::Error>(
                    own.into_iter()
                        .map(move |triangle| triangle.map(|vertex| numbers[vertex as usize - vertices.start])),
                )
            };
            surface.triangles.extend(read().in_file(part.path.display())?);
        }
        surface.vertices = welder.vertices;
        surface.drop_unused_vertices();
        if surface.closure == Closure::Closed && !surface.is_balanced() {
            bail!(
                OptionMismatch,
                "the parts do not meet in {}, so one is from another job, with other samples; make them again",
                surface.in_words()
            );
        }
        Ok(surface)
    }
}
