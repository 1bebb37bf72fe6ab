//! One module for each promise. They run the real executable, or the library's public interface.

mod accuracy;
mod bad_input;
mod contours;
mod flat_files;
mod levels;
mod mesh_files;
mod nifti;
mod npy;
mod placement;
mod solid;
mod streams;
mod support;
