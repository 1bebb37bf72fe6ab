//! Operations on a whole mesh: clean-up, smoothing and simplification.

mod caps;
pub mod chebyshev;
mod clean;
mod guard;
mod joined;
mod mask_smoothing;
mod neighbours;
mod separate;
mod simplify;
mod taubin;

pub use caps::{Caps, MAX_CLIPS};
pub use clean::CleanUp;
pub use guard::{Flaws, State, intersecting_triangles, side_changes, undo_harmful_moves};
pub use joined::Joined;
pub use mask_smoothing::{MaskGrid, smooth_mask};
pub use separate::{coincident_vertices, flat_triangles, round_apart};
pub use simplify::{Floor, Limits, Rows, SimplifiedLabels, SimplifiedStream, simplify};
pub use taubin::{Kept, smooth};
