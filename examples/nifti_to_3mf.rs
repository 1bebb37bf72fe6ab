//! `cargo run --example nifti_to_3mf scan.nii.gz part.3mf` writes the same bytes as
//! `isomarch mesh scan.nii.gz --largest --smooth --simplify 20% -o part.3mf`.

use isomarch::{Pipeline, Simplify, Source, WriteOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, output] = &Vec::from_iter(std::env::args())[..] else { return Err("give IN and OUT".into()) };
    let mut pipeline = Pipeline::default();
    pipeline.refine.largest = Some(1);
    pipeline.refine.smooth = 30;
    pipeline.refine.simplify = Some(Simplify::Fraction(0.2));
    let model = pipeline.mesh(&Source::open(input)?)?;
    Ok(model.write(output, &WriteOptions::default())?)
}
