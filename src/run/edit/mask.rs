//! Opens the file that limits a volume.

use std::sync::Arc;

use foldhash::HashSet;

use super::Editor;
use crate::options::{MASK, ReadOptions};
use crate::plan::{Measuring, Reading};
use crate::run::Reader;
use crate::run::mesh_file::surface_to_sample;
use crate::source::Source;
use isomarch_core::error::{Result, empty};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Grid, Header, Inside, Kind, Level, LevelChoice, SampleType};
use isomarch_core::march::{Border, Extraction, Settings, Topology};
use isomarch_core::mesh::{Extent, MaskEdges, Measures, Patch, PatchSource, TriangleMesh};
use isomarch_core::number::{exact, rounded};
use isomarch_core::observer::Stage;
use isomarch_ops::distance::SignedDistance;
use isomarch_ops::edit::Region;

impl Editor<'_> {
    /// The inside of the mask, on this lattice.
    pub fn mask(&self, lattice: &Header) -> Result<Option<Region<'static>>> {
        let region = |source: &Source| self.region_of(source, lattice).map_err(|error| error.about(source.name()));
        self.mask_source()?.map(region).transpose()
    }

    fn mask_source(&self) -> Result<Option<&Source<'static>>> {
        let Some(path) = &self.edits.mask else { return Ok(None) };
        if let Some(source) = self.context.mask.get() {
            return Ok(Some(source));
        }
        let source = Source::open(path)?.with_temp_dir(self.context.temp_dir.as_deref()).reopenable()?;
        Ok(Some(self.context.mask.get_or_init(|| source)))
    }

    /// The surface of the mask, in the output. A grid is meshed on the editor's lattice, and a mesh is kept.
    pub fn mask_surface(&self) -> Result<TriangleMesh> {
        let (source, lattice) = (self.mask_source()?.expect("the plan has a mask"), &self.unedited);
        let (transform, progress) = (self.transform.combined(), self.context.progress(Stage::Reading));
        let surface = self.mesh_of(source, lattice).and_then(|mesh| match mesh {
            Some(mut mesh) => {
                mesh.transform(transform);
                Ok(mesh)
            }
            None => self.region_of(source, lattice)?.surface(Border::Voxel, transform, &progress),
        });
        surface.map_err(|error| error.about(source.name()))
    }

    /// A mask that is a mesh, in the lattice's coordinates.
    fn mesh_of(&self, source: &Source, lattice: &Header) -> Result<Option<TriangleMesh>> {
        let reader = Reader::with_options(source, ReadOptions::default());
        let Some((_, input)) = reader.mesh_file()? else { return Ok(None) };
        let (mut surface, system) = surface_to_sample(input, self.context)?;
        lattice.placement.system.check_same_map(system)?;
        surface.transform(system.conversion_to(lattice.placement.system));
        check_overlap(surface.bounds(), lattice)?;
        Ok(Some(surface))
    }

    /// As `mask`, for the step that applies it. That measures it too, if the job may give metrics.
    pub(crate) fn measured_mask(&mut self, lattice: &Header) -> Result<Option<Region<'static>>> {
        let mask = self.mask(lattice)?;
        if let Some(mask) =
            mask.as_ref().filter(|_| self.plan.measuring != Measuring::Never && self.mask_volume.is_none())
        {
            let (grid, progress) = (mask.0.clone().into_grid(), self.context.progress(Stage::Reading));
            let border = if self.border == Border::Open { Border::Sample } else { self.border };
            let settings = Settings {
                level: Region::LEVEL,
                border,
                topology: Topology::Classic,
                transform: self.transform.combined(),
            };
            let extraction = Extraction::new(&grid, settings)?.with_sites();
            let (apex, mut measures, mut edges) = (extraction.middle(), Measures::default(), HashSet::default());
            let add = |patch: &Patch, own: &mut Measures| {
                measures.add(own);
                edges.extend(patch.sites.iter().copied().filter_map(MaskEdges::key));
                Ok(())
            };
            extraction.run(|patch, own| *own = Measures::of_patch(patch, apex), add, &progress)?;
            self.mask_volume = measures.volume();
            let placement = lattice.placement.transformed(settings.transform);
            self.mask_edges = Some(MaskEdges::new(placement, edges));
        }
        Ok(mask)
    }

    /// The same extent, with the share that the mask has left of it, and the grid that editing has made.
    pub fn edited_extent(&self, extent: &Arc<Extent>, edited: &Header) -> Arc<Extent> {
        let mut masked = extent.clone();
        if let Some(volume) = self.mask_volume {
            Arc::make_mut(&mut masked).masked_share = volume / extent.volume();
            Arc::make_mut(&mut masked).mask = self.mask_edges.clone();
        }
        let placement = edited.placement.transformed(self.transform.combined());
        if (&placement, edited.dims) != (&extent.placement, extent.dims) {
            Arc::make_mut(&mut masked).edited = Some(Arc::new(Extent::new(placement, edited.dims, extent.margin)));
        }
        masked
    }

    fn region_of(&self, source: &Source, lattice: &Header) -> Result<Region<'static>> {
        let (context, Reading { options, is_of_heights, is_upright, .. }) = (self.context, &self.plan.reading);
        let reader_with = |options| {
            let reading =
                Reading { options, is_of_heights: *is_of_heights, is_upright: *is_upright, ..Reading::default() };
            Reader::new(source.clone(), &reading)
        };
        let reader = reader_with(ReadOptions::default());
        if let Some(surface) = self.mesh_of(source, lattice)? {
            return Ok(Region::within_mesh(lattice, SignedDistance::new(surface)));
        }
        let as_input =
            reader_with(ReadOptions { crop: options.crop.clone(), step: options.step, ..ReadOptions::default() });
        let mut grid = reader.open(context)?;
        // A bare array is meant sample for sample: it has the input's size, before or after the crop and the step.
        if !grid.header.has_place() {
            let is_cropped = as_input.reading.options != reader.reading.options;
            let mut cropped = is_cropped.then(|| as_input.open(&context.unobserved()).ok()).flatten();
            let mut adopts =
                |grid: &mut Grid| grid.header.adopt_placement(&self.unedited.placement, self.unedited.dims);
            match cropped.take_if(&mut adopts) {
                Some(cropped) => grid = cropped,
                None if adopts(&mut grid) => {}
                None => context.check_unplaced(
                    source.name(),
                    &grid.header,
                    (&self.unedited.placement, self.unedited.dims),
                )?,
            }
        }
        lattice.placement.system.check_same_map(grid.header.placement.system)?;
        let grid = context.rereadable(grid)?;
        let conversion = lattice.placement.system.conversion_to(grid.header.placement.system);
        let to_mask = self.to_degrees.filter(|_| grid.header.placement.system.is_in_degrees).unwrap_or(conversion);
        check_overlap(grid.header.placement.transformed(to_mask.inverse()).bounds(grid.header.dims, 0.5), lattice)?;
        let stats = grid.stats(&context.progress(Stage::Reading))?;
        let choice = LevelChoice::new(&grid.header, &stats, None, (None, None));
        let is_whole_numbers = !grid.header.sample_type.is_float() && grid.header.rescale == Default::default();
        let is_unsigned = stats.range().is_some_and(|[min, _]| min >= 0.0);
        let is_of_values = matches!(choice.kind, Kind::Mask(_)) || choice.level.inside == Inside::Below;
        if choice.background.is_some() || (is_whole_numbers && is_unsigned && !is_of_values) {
            return Region::within_grid(
                lattice,
                &grid.marked(choice.background.unwrap_or(0.0)),
                Level::OF_LABELS,
                to_mask,
            );
        }
        if !matches!(choice.kind, Kind::Mask(_)) || choice.level.inside == Inside::Below {
            let (side, level) = (choice.level.inside.name(), exact(choice.level.value));
            context.note(format!("{}: {MASK} keeps what is {side} {level} ({})", source.name(), choice.reason));
        }
        let grid = if choice.is_mirrored { grid.rescaled().map(SampleType::F64, f64::abs) } else { grid };
        Region::within_grid(lattice, &grid, choice.level, to_mask)
    }
}

fn check_overlap(mask: Bounds, lattice: &Header) -> Result<()> {
    let grid = lattice.placement.bounds(lattice.dims, 0.5);
    if mask.min.cmpgt(grid.max).any() || mask.max.cmplt(grid.min).any() {
        let [mask, grid] = [mask, grid].map(|bounds| {
            [bounds.min, bounds.max]
                .map(|corner| format!("({})", corner.to_array().map(rounded).join(", ")))
                .join(" to ")
        });
        return Err(empty(
            format!("the mask runs from {mask}, and so misses the grid, which runs from {grid}"),
            "check their units and origins",
        ));
    }
    Ok(())
}
