//! One module for each promise. They run the real executable, or the library's public interface.

mod accuracy;
mod bad_input;
mod contours;
mod flat_files;
mod labels;
mod levels;
mod mesh_files;
mod mesh_reading;
mod nifti;
mod npy;
mod parts;
mod placement;
mod refinement;
mod solid;
mod stats;
mod streams;
mod support;
mod transforms;
mod trilinear;
mod volume_files;
