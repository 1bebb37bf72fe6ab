//! Inflates a gzipped file with the product's inflater and does nothing else: the floor for reading one.

use std::fs::File;
use std::io::{BufReader, Read};

fn main() -> std::io::Result<()> {
    let Some(path) = std::env::args().nth(1).filter(|argument| argument != "--bench") else { return Ok(()) };
    let mut stream = flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, File::open(path)?));
    let mut block = vec![0; 1 << 20];
    while stream.read(&mut block)? > 0 {}
    Ok(())
}
