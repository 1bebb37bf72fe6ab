//! A model as a mask, or as labels, on the samples of another grid.

use std::ops::Range;
use std::path::Path;

use itertools::Itertools;

use super::grids::{GridSummary, grid_files, open_grids, write_grids};
use crate::options::{FRAME, LIKE};
use crate::run::Model;
use crate::run::measuring::reaches_beyond;
use crate::run::value_file::ValueFile;
use isomarch_core::error::{InFile, Result, bail, empty};
use isomarch_core::grid::{
    Content, Grid, Header, LabelEntry, PlaneBuffer, PlaneSource, Sample, SampleType, with_sample_type,
};
use isomarch_core::mesh::{Closure, Surface, timeline};
use isomarch_core::parallel;
use isomarch_formats::{Target, Targets};
use isomarch_ops::measure::{Spans, window_of};

impl Model {
    /// The model lies on the grid as it has been placed.
    pub(crate) fn write_masks(&self, like: &Path, targets: &Targets, allows_empty: bool) -> Result<GridSummary> {
        let (context, files, file) = (&self.context, grid_files(targets)?, ValueFile::open(like, &self.context)?);
        let scan = file.header(context)?;
        Target::check_distinct(&targets.all, &[self.inputs.clone(), file.files()].concat())?;
        if timeline(&self.surfaces).is_some() {
            bail!(OptionMismatch, "{LIKE} makes one mask, and there are several frames; choose one with {FRAME}");
        }
        self.system.check_same_map(scan.placement.system).in_file(file.name())?;
        // A bare array of the input's size is meant sample for sample.
        let (mut adopted, input) = (scan.clone(), self.surfaces.iter().find_map(|surface| surface.extent.as_deref()));
        let lattice = match input
            .is_some_and(|input| !scan.has_place() && adopted.adopt_placement(&input.placement, input.dims))
        {
            true => adopted.placement,
            false => scan.placement.transformed(scan.placement.system.conversion_to(self.system)),
        };
        let spans = parallel::map(&self.surfaces, |surface| Spans::of(surface, &lattice, &window_of(scan.dims)));
        let name = file.name();
        if !allows_empty && spans.iter().all(|spans| spans.samples().next().is_none()) {
            return Err(empty(
                format!("no sample of {name} lies within the mesh"),
                "check their units, spaces and origins",
            ));
        }
        let names = |applies: &dyn Fn(&Surface, &Spans) -> bool| {
            let all = self.surfaces.iter().zip(&spans).filter(|(surface, spans)| applies(surface, spans));
            Surface::some_in_words(all.map(|(surface, _)| surface))
        };
        if let Some(names) = names(&|surface, _| surface.closure != Closure::Closed) {
            context.warn(format!("{names} is no solid, so its inside is a guess"));
        }
        if let Some(names) =
            names(&|surface, spans| spans.samples().next().is_none() || reaches_beyond(surface, &lattice, scan.dims))
        {
            context.warn(format!("{names} reaches beyond {name} or slips between its samples"));
        }
        let labels = self.label_entries();
        let painted = Painted::new(spans, &labels, &scan)?;
        if let count @ 1.. = painted.overlaps() {
            context.warn(format!("{count} samples lie within more than one object, and get the label of the smallest"));
        }
        let header = Header { labels: if labels.len() > 1 { labels } else { vec![] }, ..painted.header.clone() };
        let grids = open_grids(&files, [context, context], |_, _| Ok(Grid::new(header.clone(), &painted)))?;
        write_grids(&files, grids, context, &|| Ok(()))
    }

    /// Labels keep their values if those tell them apart and from the background. Other objects are counted from 1.
    fn label_entries(&self) -> Vec<LabelEntry> {
        let own = |surface: &Surface| surface.label.as_ref().map(|label| label.value).filter(|&value| value != 0);
        let values = self.surfaces.iter().map(own).collect::<Option<Vec<_>>>();
        let values = values.filter(|values| values.len() > 1 && values.iter().all_unique());
        let entry = |(index, surface): (usize, &Surface)| LabelEntry {
            value: values.as_ref().map_or(index as i128 + 1, |values| values[index]),
            layer: 0,
            name: Some(surface.name.clone()),
            colour: surface.colour,
        };
        let entries = Vec::from_iter(self.surfaces.iter().enumerate().map(entry));
        if values.is_none() && entries.len() > 1 {
            let first = entries
                .iter()
                .take(8)
                .map(|entry| format!("{} {}", entry.value, entry.name.as_deref().unwrap_or_default()))
                .join(", ");
            self.context
                .note(format!("the labels count the objects: {first}{}", if entries.len() > 8 { ", ..." } else { "" }));
        }
        entries
    }
}

/// Runs of samples with their labels. Where they overlap, the later counts.
struct Painted {
    header: Header,
    /// Each has its plane and row, its columns and its label. They are in the order of the rows.
    runs: Vec<([i32; 2], Range<i32>, i128)>,
}

impl Painted {
    fn new(spans: Vec<Spans>, labels: &[LabelEntry], scan: &Header) -> Result<Self> {
        use SampleType::{I64, U8, U16, U32, U64};
        let holds = |sample_type: &SampleType| {
            let (least, most) = with_sample_type!(*sample_type, T => T::RANKS);
            labels.iter().all(|label| (least..=most).contains(&label.value))
        };
        let sample_type = [U8, U16, U32, U64].into_iter().find(holds).unwrap_or(I64);
        let content = if labels.len() > 1 { Content::Labels } else { Content::Intensities };
        let header = Header { placement: scan.placement.clone(), content, ..Header::new(scan.dims, sample_type)? };
        let objects = labels.iter().zip(spans).sorted_by_cached_key(|(_, spans)| spans.sample_count()).rev();
        let runs =
            objects.flat_map(|(label, spans)| spans.0.into_iter().map(|span| (span.row, span.samples(), label.value)));
        Ok(Self { header, runs: runs.sorted_by_key(|run| run.0).collect() })
    }

    /// How often a sample is painted again.
    fn overlaps(&self) -> usize {
        let of_row = |runs: &[(_, Range<i32>, _)]| {
            let sorted = runs.iter().map(|run| &run.1).sorted_by_key(|columns| columns.start);
            sorted.fold((0, 0), |(count, end), own| (count + (own.start..own.end.min(end)).len(), end.max(own.end))).0
        };
        self.runs.chunk_by(|a, b| a.0 == b.0).map(of_row).sum()
    }
}

impl PlaneSource for &Painted {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let (bytes, [width, height, _]) = (into.fill(planes.len() * self.header.plane_bytes()), self.header.dims);
        bytes.fill(0);
        let [first, end] =
            [planes.start, planes.end].map(|plane| self.runs.partition_point(|run| run.0[0] < plane as i32));
        with_sample_type!(self.header.sample_type, T => {
            let samples: &mut [T] = bytemuck::cast_slice_mut(bytes);
            for ([z, y], columns, label) in &self.runs[first..end] {
                let start = ((*z as usize - planes.start) * height + *y as usize) * width + columns.start as usize;
                samples[start..][..columns.len()].fill(T::from_rank(*label));
            }
        });
        Ok(())
    }
}
