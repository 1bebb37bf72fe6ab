//! Which grid of a file is read, and where it lies.

use clap::{Args, ValueEnum};
use glam::DVec3;

use super::values::{self, Parsed, PerAxis};
use crate::cli::console::Console;
use crate::error::{Error, Result};
use crate::formats::Input;
use crate::formats::grid::{self, Axes, Raw, Request};
use crate::geometry::Unit;
use crate::grid::{Grid, Header, Meaning, SampleType};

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
    #[arg(conflicts_with_all = ["spacing", "origin"])]
    bounds: Option<PerAxis<[f64; 2]>>,

    /// The unit of the input's coordinates, such as mm or um, in place of the file's
    #[arg(long, value_name = "U", value_parser = values::unit)]
    units: Option<Unit>,

    /// The names of a bare array's axes, first to last, such as zyx; t or c names the frames' axis
    #[arg(long, value_name = "ORDER")]
    axes: Option<Axes>,

    /// The time point or channel, counted from 0 [default: 0]
    #[arg(long, value_name = "N")]
    frame: Option<usize>,

    /// The sizes of a raw file; x runs fastest
    #[arg(long, value_name = "NX,NY,NZ", value_parser = shape, requires = "dtype", help_heading = "Raw files")]
    shape: Option<Shape>,

    /// The sample type of a raw file, such as uint8, int16 or float32
    #[arg(long, value_name = "TYPE", value_parser = sample_type, requires = "shape", help_heading = "Raw files")]
    dtype: Option<SampleType>,

    /// The byte order of a raw file [default: little]
    #[arg(long, ignore_case = true, requires = "shape", help_heading = "Raw files")]
    endian: Option<Endian>,

    /// How many bytes come before the samples of a raw file
    #[arg(long, value_name = "BYTES", requires = "shape", help_heading = "Raw files")]
    offset: Option<u64>,
}

#[derive(Clone)]
struct Shape(Vec<usize>);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Endian {
    Little,
    Big,
}

fn shape(text: &str) -> Parsed<Shape> {
    let sizes: Option<Vec<usize>> =
        text.split([',', 'x']).map(|size| size.trim().parse().ok().filter(|&size| size > 0)).collect();
    sizes.filter(|sizes| (2..=4).contains(&sizes.len())).map(Shape).ok_or("give the sizes as NX,NY,NZ".into())
}

/// NumPy's names, and Rust's. `u8` and `i8` are Rust's: one byte.
fn sample_type(text: &str) -> Parsed<SampleType> {
    let names = |each: SampleType| [each.name().into(), format!("{}{}", each.kind(), 8 * each.size())];
    SampleType::all().find(|&each| names(each).contains(&text.to_lowercase())).ok_or_else(|| {
        format!("the types are {}", SampleType::all().map(SampleType::name).collect::<Vec<_>>().join(", "))
    })
}

impl GridFlags {
    /// The grid, placed as the flags say, and the name of its format.
    pub fn open(&self, input: &Input, console: &Console) -> Result<(&'static str, Grid<'static>)> {
        let raw = self.shape.clone().zip(self.dtype).map(|(Shape(shape), sample_type)| Raw {
            shape,
            sample_type,
            big_endian: self.endian == Some(Endian::Big),
            offset: self.offset,
        });
        let (format, mut grid) = grid::open(input, &Request { frame: self.frame, axes: self.axes.clone(), raw })?;
        let header = &mut grid.header;
        if self.axes.is_some() && header.meaning != Meaning::Bare {
            return Err(Error::usage(format!("--axes is for bare arrays; a {format} file names its own axes")));
        }
        header.remarks.iter().for_each(|remark| console.note(format!("{}: {remark}", input.name)));
        if header.frames > 1 && self.frame.is_none() {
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
        placement.tags.units = self.units.or(placement.tags.units);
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
