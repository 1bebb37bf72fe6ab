//! Opens the file that limits a volume.

use super::Editor;
use crate::distance::SignedDistance;
use crate::edit::Region;
use crate::error::{Result, bail};
use crate::geometry::Bounds;
use crate::grid::{Grid, Header, LevelChoice};
use crate::hint::MASK;
use crate::number::{exact, rounded};
use crate::observer::Stage;
use crate::pipeline::isosurface::LABEL_LEVEL;
use crate::pipeline::mesh_file::surface_to_sample;
use crate::pipeline::{ReadOptions, Source};

impl Editor<'_> {
    /// The inside of the mask, on this lattice.
    pub(super) fn mask(&self, lattice: &Header) -> Result<Option<Region<'static>>> {
        let Some(path) = &self.options.mask else { return Ok(None) };
        let source = Source::open(path)?.with_temp_dir(self.context.temp_dir.as_deref());
        self.region_of(&source, lattice).map(Some).map_err(|error| error.about(source.name()))
    }

    fn region_of(&self, source: &Source, lattice: &Header) -> Result<Region<'static>> {
        let (read, context) = (ReadOptions::default(), self.context);
        if let Some((_, input)) = read.mesh_file(source)? {
            let (mut surface, system) = surface_to_sample(input, context)?;
            surface.transform(system.conversion_to(lattice.placement.system));
            check_overlap(surface.bounds(), lattice)?;
            return Ok(Region::within_mesh(lattice, SignedDistance::new(surface)));
        }
        let open = |read: &ReadOptions, context| match self.options.relief {
            Some(_) => read.open_heights(source, context),
            None => read.open(source, context),
        };
        let (mut grid, quiet) = (open(&read, context)?, context.unobserved());
        // A bare array is meant sample for sample: it has the input's size, before or after the crop and the step.
        if !grid.header.has_place() {
            let as_input = ReadOptions { crop: self.read.crop.clone(), step: self.read.step, ..read.clone() };
            let mut cropped = (as_input != read).then(|| open(&as_input, &quiet).ok()).flatten();
            let mut adopts =
                |grid: &mut Grid| grid.header.adopt_placement(&self.unedited.placement, self.unedited.dims);
            match cropped.take_if(&mut adopts) {
                Some(cropped) => grid = cropped,
                None if adopts(&mut grid) => {}
                None => context.warn_of_unplaced(source.name(), &grid.header),
            }
        }
        let grid = context.rereadable(grid)?;
        let conversion = lattice.placement.system.conversion_to(grid.header.placement.system);
        let to_mask = self.to_degrees.filter(|_| grid.header.is_in_degrees).unwrap_or(conversion);
        check_overlap(grid.header.placement.transformed(to_mask.inverse()).bounds(grid.header.dims, 0.5), lattice)?;
        let stats = grid.stats(&context.progress(Stage::Reading))?;
        let choice = LevelChoice::new(&grid.header, &stats, None, None);
        let is_whole_numbers = !grid.header.sample_type.is_float() && grid.header.rescale == Default::default();
        let has_two_values = stats.two_values().is_some();
        if choice.of_nonzero_mask || (is_whole_numbers && !has_two_values) {
            return Region::within_grid(lattice, &grid.nonzero_mask(), LABEL_LEVEL, to_mask);
        }
        if !has_two_values {
            let (side, level) = (choice.level.inside.name(), exact(choice.level.value));
            context.note(format!("{}: {MASK} keeps what is {side} {level} ({})", source.name(), choice.reason));
        }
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
        bail!(
            Empty,
            "the mask runs from {mask}, and so misses the grid, which runs from {grid}; check their units and origins"
        );
    }
    Ok(())
}
