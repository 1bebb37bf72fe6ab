//! What a raw file cannot say of itself.

use clap::{Args, ValueEnum};

use super::values::Parsed;
use crate::RawLayout;
use isomarch_core::grid::SampleType;

#[derive(Args)]
#[command(next_help_heading = "Raw files")]
pub struct RawFlags {
    /// The sizes of a raw file; x runs fastest
    #[arg(long, value_name = "NX,NY,NZ", value_parser = shape, requires = "dtype")]
    shape: Option<Shape>,

    /// The sample type of a raw file, such as uint8, int16 or float32
    #[arg(long, value_name = "TYPE", value_parser = SampleType::named, requires = "shape")]
    dtype: Option<SampleType>,

    /// The byte order of a raw file [default: little]
    #[arg(long, ignore_case = true, requires = "shape")]
    endian: Option<Endian>,

    /// How many bytes come before the samples of a raw file
    #[arg(long, value_name = "BYTES", requires = "shape")]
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

impl RawFlags {
    pub fn layout(&self) -> Option<RawLayout> {
        let mut layout = RawLayout::new(&self.shape.as_ref()?.0, self.dtype?.name());
        layout.big_endian = self.endian == Some(Endian::Big);
        layout.offset = self.offset;
        Some(layout)
    }
}
