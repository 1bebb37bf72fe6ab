//! One module for each promise. They run the real executable, or the library's public interface.

mod accuracy;
mod architecture;
mod bad_input;
mod conforming;
mod contours;
mod crossings;
mod distances;
mod editing;
mod flat_files;
mod formulas;
mod guesses;
mod labels;
mod levels;
mod library;
mod manual;
mod mesh_files;
mod mesh_reading;
mod mutations;
mod nifti;
mod npy;
mod parts;
mod pictures;
mod placement;
mod printing;
mod refinement;
mod sharp;
mod simplification;
mod solid;
mod stats;
mod streams;
mod support;
#[cfg(unix)]
mod surroundings;
mod transforms;
mod trilinear;
mod volume_files;
