//! One module for each promise. They run the real executable, or the library's public interface.

mod accuracy;
mod architecture;
mod bad_input;
mod batches;
mod columns;
mod combinations;
mod conforming;
mod contours;
mod crossings;
mod distances;
mod editing;
mod far;
mod fields;
mod flat_files;
mod formulas;
mod guesses;
mod kinds;
mod labels;
mod levels;
mod library;
mod looking;
mod manual;
mod many_labels;
mod measures;
mod mesh_files;
mod mesh_reading;
mod mutations;
mod nifti;
mod npy;
mod overlap;
mod pairs;
mod parts;
mod periodic;
mod pictures;
mod placement;
mod printing;
mod refinement;
mod results;
mod scenes;
mod sharp;
mod simplification;
mod solid;
mod staircase;
mod stats;
mod stored;
mod streams;
#[cfg(unix)]
#[cfg(feature = "dicom")]
mod structures;
mod support;
#[cfg(unix)]
mod surroundings;
mod transforms;
mod trilinear;
mod vdb;
mod volume_files;
