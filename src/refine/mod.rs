//! What can be done to a whole mesh: clean-up, smoothing and simplification.

mod clean;
mod separate;
mod simplify;
mod slide;
mod taubin;

pub use clean::CleanUp;
pub use separate::round_apart;
pub use simplify::{Goal, simplify};
pub use slide::{Rails, smooth_masks};
pub use taubin::smooth;
