//! The parts of a split job: binary PLY files with a header comment that identifies the job and the part.
//!
//! Each part is a valid mesh. It starts with the vertices of its lower seam, which repeat the last vertices of
//! the previous part. A part of labels has a piece of each, and those are joined where their vertices coincide.

mod file;
mod labels;
mod manifest;
mod merge;

use glam::{DAffine3, DVec3};
pub use labels::StoredLabel;
pub use manifest::{Labelling, PartId};
pub use merge::Parts;

use self::manifest::Manifest;
use super::{PatchWriter, WriteSettings, ply, write_patches};
use crate::{Output, Sink};
use isomarch_core::error::{InFile, Result};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::Header;
use isomarch_core::march::{Border, Settings, SlabTotals, Topology};
use isomarch_core::mesh::{Closure, Measures, PatchSource, Surface};
use isomarch_core::observer::Progress;

/// All that the parts of one job have in common.
pub struct Job<'a> {
    /// The input's name. Seams alone cannot tell two masks apart if both are empty at the seams.
    pub source: String,
    pub header: &'a Header,
    pub settings: Settings,
    pub max_error: Option<f64>,
    pub system: CoordinateSystem,
    pub origin: DVec3,
    pub crease_angle: Option<f64>,
}

impl Job<'_> {
    /// A hash that identifies the job. Part files store it, so it must be the same in every release.
    fn fingerprint(&self) -> u32 {
        let Self {
            source,
            header,
            settings: Settings { border, topology, transform, .. },
            max_error,
            system,
            origin: _,
            crease_angle,
        } = self;
        let affines =
            [header.placement.affine, *transform].into_iter().flat_map(|affine| DAffine3::to_cols_array(&affine));
        let origins = header.placement.plane_origins.iter().flatten().flat_map(|origin| origin.to_array());
        let choices = [*border == Border::Sample, *border == Border::Open, *topology == Topology::Trilinear];
        let counts =
            header.dims.into_iter().chain([header.frame]).chain(choices.map(usize::from)).map(|count| count as f64);
        let numbers = affines
            .chain(origins)
            .chain(header.placement.stops.iter().flat_map(|stops| stops.0.iter().copied()))
            .chain(counts)
            .chain([header.rescale.slope, header.rescale.intercept])
            .chain(*max_error);
        let mut bytes = Vec::from_iter(numbers.flat_map(|number| (number + 0.0).to_le_bytes()));
        bytes.extend(format!("{source} {} {}", header.sample_type.name(), system.words().join(" ")).bytes());
        bytes.extend(crease_angle.iter().flat_map(|degrees| degrees.to_le_bytes()));
        crc32fast::hash(&bytes)
    }

    fn heading(&self, id: PartId, has_layers: bool) -> (Manifest, WriteSettings) {
        let Self { origin, system, crease_angle, .. } = *self;
        let manifest = Manifest {
            id,
            job: self.fingerprint(),
            level: self.settings.level,
            has_layers,
            is_cut_open: false,
            seams: Default::default(),
            deviation: self.max_error.map(|_| 0.0),
            origin,
            labels: None,
        };
        (manifest, WriteSettings { origin, system, crease_angle, ..WriteSettings::default() })
    }

    /// Writes one part of labels. The pieces are in the world, and `marches` tells which march each is from.
    pub fn write_labels(
        &self,
        (pieces, marches): (&[Surface], &[usize]),
        labelling: Labelling,
        id: PartId,
        out: &mut dyn Sink,
    ) -> Result<()> {
        let (manifest, settings) = self.heading(id, true);
        let manifest = Manifest { labels: Some(labelling), deviation: None, ..manifest };
        let comments = pieces.iter().zip(marches).map(|(piece, &march)| labels::comment(piece, march));
        ply::write_bare(pieces, settings, &Vec::from_iter([manifest.comment()].into_iter().chain(comments)), out)
    }

    /// Writes one part of a level. `has_layers` is false if the part has been given none. The caller commits the output.
    pub fn write(
        &self,
        patches: &impl PatchSource<Findings = SlabTotals>,
        has_layers: bool,
        id: PartId,
        output: &Output,
        progress: Progress,
    ) -> Result<(Measures, SlabTotals)> {
        let (mut manifest, settings) = self.heading(id, has_layers);
        let mut writer = ply::Writer::start(output, settings, vec![manifest.comment()]).in_file(&output.target)?;
        let (mut measures, totals) = write_patches(patches, vec![(&mut writer, output)], progress)?;
        (manifest.is_cut_open, manifest.seams) = (measures.closure == Closure::Open, totals.seams);
        manifest.deviation = measures.deviation.or(manifest.deviation);
        writer.comments = vec![manifest.comment()];
        writer.finish().in_file(&output.target)?;
        if totals.seams.iter().any(|seam| seam.vertices > 0) {
            measures.closure = Closure::Open;
        }
        measures.translate(self.origin);
        Ok((measures, totals))
    }
}
