//! Operations on a whole mesh: clean-up, smoothing and simplification.

mod clean;
mod mask_smoothing;
mod separate;
mod simplify;
mod taubin;

pub use clean::CleanUp;
pub use mask_smoothing::{MaskGrid, smooth_masks};
pub use separate::round_apart;
pub use simplify::{Goal, simplify};
pub use taubin::smooth;
