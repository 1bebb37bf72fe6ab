//! Times the library on an array in memory, for the scripts beside this file to set against a peer.
//!
//! Arguments: a file of raw samples in C order, `float32` or `int16`, the shape, and the level.
//! `TRILINEAR` in the environment chooses that topology.
//! Prints the least seconds of several runs, and the number of triangles, or of polygons for one plane.

use std::time::Instant;

use ndarray::{ArrayView3, Axis};

fn time<T: isomarch::Element + bytemuck::Pod>(bytes: &[u8], shape: [usize; 3], level: f64) {
    let samples: Vec<T> = bytemuck::pod_collect_to_vec(bytes);
    let view = ArrayView3::from_shape(shape, &samples).expect("the shape fits the file");
    let run = |_| {
        let start = Instant::now();
        let mut options = isomarch::Options::above(level);
        if std::env::var_os("TRILINEAR").is_some() {
            options.topology = isomarch::Topology::Trilinear;
        }
        if shape[0] == 1 {
            let contour = isomarch::contour(view.index_axis(Axis(0), 0), &options).expect("the grid has a contour");
            return (start.elapsed(), contour.polygons().len());
        }
        let mesh = isomarch::mesh(view, &options).expect("the grid can be meshed");
        (start.elapsed(), mesh.triangles().len())
    };
    let (elapsed, count) = (0..5).map(run).min().expect("there are runs");
    println!("{} {count}", elapsed.as_secs_f64());
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [path, dtype, nz, ny, nx, level] = &arguments[..] else {
        return eprintln!("run `python benches/run.py kernel`, which makes the inputs and times the peer too");
    };
    let bytes = std::fs::read(path).expect("the file can be read");
    let shape = [nz, ny, nx].map(|size| size.parse().expect("a size"));
    let level = level.parse().expect("a level");
    if dtype == "int16" { time::<i16>(&bytes, shape, level) } else { time::<f32>(&bytes, shape, level) }
}
