//! Which grid of a file is read, and where it lies.

use std::num::NonZeroU32;
use std::path::Path;

use clap::Args;
use glam::DVec3;

use super::formula::FormulaFlags;
use super::raw::RawFlags;
use super::values::{self, PerAxis};
use crate::cli::console::Console;
use crate::error::{Error, Result, bail};
use crate::formats::grid::{self, Axes, Request};
use crate::formats::{Input, mesh};
use crate::geometry::Unit;
use crate::grid::{Content, Grid, Header};

#[derive(Args)]
#[command(next_help_heading = "The grid")]
pub struct GridFlags {
    /// The step between samples, in place of the file's
    #[arg(long, value_name = "S|X,Y,Z", value_parser = values::factors, allow_hyphen_values = true)]
    spacing: Option<PerAxis<f64>>,

    /// The position of the first sample, in place of the file's
    #[arg(long, value_name = "X,Y,Z", value_parser = values::point, allow_hyphen_values = true)]
    origin: Option<DVec3>,

    /// The positions of the first and the last sample, as in linspace: LO:HI or X0:X1,Y0:Y1,Z0:Z1
    #[arg(long, value_name = "LO:HI", value_parser = values::spans, allow_hyphen_values = true)]
    #[arg(conflicts_with = "origin")]
    bounds: Option<PerAxis<[f64; 2]>>,

    /// The unit of the input's coordinates, such as mm or um, in place of the file's
    #[arg(long, value_name = "U", value_parser = values::unit)]
    pub units: Option<Unit>,

    /// The names of a bare array's axes, first to last, such as zyx; t or c names the frames' axis
    #[arg(long, value_name = "ORDER")]
    axes: Option<Axes>,

    /// The time point or channel, counted from 0 [default: 0]
    #[arg(long, value_name = "N")]
    frame: Option<usize>,

    /// The array within a file, or the series within a folder
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,

    /// Keep these ranges of indices, each without its end. Samples stay where they were
    #[arg(long, value_name = "X0:X1,Y0:Y1,Z0:Z1", value_parser = values::ranges, allow_hyphen_values = true)]
    crop: Option<PerAxis<[usize; 2]>>,

    /// Keep every Nth sample along each axis
    #[arg(long, value_name = "N")]
    step: Option<NonZeroU32>,

    #[command(flatten)]
    formula: FormulaFlags,
    #[command(flatten)]
    raw: RawFlags,
}

impl GridFlags {
    /// The file, or else the formula.
    pub fn input(&self, path: Option<&Path>) -> Result<Input> {
        if self.formula.expr.is_none() && self.formula.resolution.is_some() {
            return Err(Error::usage("--resolution is for --expr and `isomarch sdf`; --step thins a file's samples"));
        }
        if self.formula.expr.is_none() && self.bounds.is_some() && self.spacing.is_some() {
            return Err(Error::usage("--bounds sets the spacing of a file, so it cannot be used with --spacing"));
        }
        if self.formula.expr.is_some() && self.origin.is_some() {
            return Err(Error::usage("--origin cannot be used with --expr; give --bounds"));
        }
        path.map_or_else(|| Ok(Input::formula()), Input::open)
    }

    /// What tells these samples from others of the same size. Folders are left out, since machines mount them differently.
    pub fn source_name(&self, input: &Input) -> String {
        let name = self.formula.expr.clone().unwrap_or_else(|| input.stem());
        format!("{name}/{}", self.dataset.as_deref().unwrap_or_default().trim_matches('/'))
    }

    /// The format of an input that holds a mesh.
    pub fn mesh_format(&self, input: &Input) -> Result<Option<&'static mesh::Format>> {
        if self.raw.given().is_some() || input.is_formula() { Ok(None) } else { mesh::Format::of(input) }
    }

    /// Whether any flag is given that has no meaning for a mesh.
    pub fn shapes_a_grid(&self) -> bool {
        let placing = [self.spacing.is_some(), self.origin.is_some(), self.bounds.is_some(), self.axes.is_some()];
        let choosing = [self.frame.is_some(), self.crop.is_some(), self.step.is_some()];
        self.formula.expr.is_none() && (placing.contains(&true) || choosing.contains(&true))
    }

    /// The grid, placed and cropped as the flags say, and the name of its format.
    pub fn open(&self, input: &Input, console: &Console) -> Result<(&'static str, Grid<'static>)> {
        let (format, grid) = self.open_whole(input, None, console)?;
        Ok((format, self.window(grid, console)?))
    }

    /// The same, but a picture has its first row at the top where y points up.
    pub fn open_upright(&self, input: &Input, console: &Console) -> Result<Grid<'static>> {
        let (_, mut grid) = self.open_whole(input, None, console)?;
        if grid.header.is_picture {
            grid.header.placement.turn_upright(grid.header.dims[1]);
        }
        self.window(grid, console)
    }

    /// The layers of a label map, with their numbers: all of a segmentation's, unless a frame is chosen.
    pub fn open_layers(&self, input: &Input, console: &Console) -> Result<Vec<Grid<'static>>> {
        let silent = Console::new(true);
        let open = |frame, console| {
            self.open_whole(input, Some(frame), console).and_then(|(_, grid)| self.window(grid, console))
        };
        let first = open(self.frame, console)?;
        let others = (1..first.header.frames)
            .filter(|_| self.frame.is_none() && first.header.has_layers())
            .map(|layer| open(Some(layer), &silent));
        let others = others.collect::<Result<Vec<_>>>()?;
        Ok([first].into_iter().chain(others).collect())
    }

    fn window(&self, grid: Grid<'static>, console: &Console) -> Result<Grid<'static>> {
        const ALL: [usize; 2] = [0, usize::MAX];
        if self.crop.is_none() && self.step.is_none() {
            return crate::grid::check_size(grid.header.dims).map(|()| grid);
        }
        let sizes = grid.header.named_dims();
        let wanted = self.crop.as_ref().map_or(Some([ALL; 3]), |crop| crop.or_flat((sizes[2] == 1).then_some(ALL)));
        let wanted = wanted.ok_or_else(|| Error::usage("the grid has three axes, so --crop needs three ranges"))?;
        let mut ranges = [0..0, 0..0, 0..0];
        for (axis, name) in "xyz".char_indices() {
            let ([start, end], size) = (wanted[axis], sizes[axis]);
            if start >= size {
                bail!("--crop starts at {start} along {name}, where the grid has only {size} samples");
            }
            if end > size && end != ALL[1] {
                console.note(format!("--crop ends at {end} along {name}, where the grid has only {size} samples"));
            }
            ranges[grid.header.placement.named_axes[axis]] = start..end.min(size);
        }
        grid.window(ranges, self.step.map_or(1, |step| step.get() as usize))
    }

    /// `layer` is given for a label map, with the frame that is wanted of it.
    fn open_whole(
        &self,
        input: &Input,
        layer: Option<Option<usize>>,
        console: &Console,
    ) -> Result<(&'static str, Grid<'static>)> {
        if input.is_formula() {
            let mut grid = self.formula.grid((self.spacing.as_ref(), self.bounds.as_ref()), [0, 1, 2], console)?;
            grid.header.placement.system.units = self.units;
            return Ok(("formula", grid));
        }
        if !input.is_pipe() && self.mesh_format(input)?.is_some() {
            bail!(
                "this is a mesh, and no grid; `isomarch stats` measures it, `convert` changes its format, and `sdf` samples it"
            );
        }
        let (format, mut grid) = grid::open(
            input,
            &Request {
                frame: layer.unwrap_or(self.frame),
                axes: self.axes.clone(),
                dataset: self.dataset.clone(),
                labels: layer.is_some(),
                raw: self.raw.given(),
            },
        )?;
        let header = &mut grid.header;
        if self.axes.is_some() && header.content != Content::Bare {
            return Err(Error::usage(format!("--axes is for bare arrays; a {format} file names its own axes")));
        }
        header.notes.iter().for_each(|note| console.note(format!("{}: {note}", input.name)));
        if header.frames > 1 && self.frame.is_none() && !(layer.is_some() && header.has_layers()) {
            console.note(format!("{}: using frame 0 of {}; choose another with --frame", input.name, header.frames));
        }
        self.place(header)?;
        header.placement.check()?;
        Ok((format, grid))
    }

    fn place(&self, header: &mut Header) -> Result<()> {
        let is_flat = header.named_dims()[2] == 1;
        let needs_z = |flag| Error::usage(format!("the grid has three axes, so {flag} needs one value or three"));
        let placement = &mut header.placement;
        placement.system.units = self.units.or(placement.system.units);
        if let Some(spacing) = &self.spacing {
            let spacing =
                spacing.or_flat(is_flat.then(|| placement.spacing().z)).ok_or_else(|| needs_z("--spacing"))?;
            placement.set_spacing(spacing.into());
        }
        if let Some(origin) = self.origin {
            placement.set_origin(origin);
        }
        if let Some(bounds) = &self.bounds {
            let mut spans = bounds.or_flat(is_flat.then_some([0.0; 2])).ok_or_else(|| needs_z("--bounds"))?;
            if is_flat && bounds.or_flat(None).is_some_and(|[x, y, z]| x == y && y == z) {
                spans[2] = [0.0; 2];
            }
            placement.set_span(header.dims, spans.map(|span| span[0]).into(), spans.map(|span| span[1]).into());
        }
        Ok(())
    }
}
