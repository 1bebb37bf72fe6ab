//! What a raw file cannot say of itself.

use clap::{Args, ValueEnum};

use super::values::Parsed;
use crate::formats::grid::Raw;
use crate::grid::SampleType;

#[derive(Args)]
#[command(next_help_heading = "Raw files")]
pub struct RawFlags {
    /// The sizes of a raw file; x runs fastest
    #[arg(long, value_name = "NX,NY,NZ", value_parser = shape, requires = "dtype")]
    shape: Option<Shape>,

    /// The sample type of a raw file, such as uint8, int16 or float32
    #[arg(long, value_name = "TYPE", value_parser = sample_type, requires = "shape")]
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

/// NumPy's names, and Rust's. `u8` and `i8` are Rust's: one byte.
fn sample_type(text: &str) -> Parsed<SampleType> {
    let names = |each: SampleType| [each.name().into(), format!("{}{}", each.kind(), 8 * each.size())];
    SampleType::all().find(|&each| names(each).contains(&text.to_lowercase())).ok_or_else(|| {
        format!("the types are {}", SampleType::all().map(SampleType::name).collect::<Vec<_>>().join(", "))
    })
}

impl RawFlags {
    pub fn given(&self) -> Option<Raw> {
        let (Shape(shape), sample_type) = self.shape.clone().zip(self.dtype)?;
        Some(Raw { shape, sample_type, big_endian: self.endian == Some(Endian::Big), offset: self.offset })
    }
}
