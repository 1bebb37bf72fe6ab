//! Operations on a whole mesh: clean-up, smoothing and simplification.

mod blocking;
pub(crate) mod box_tree;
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

pub use blocking::Submesh;
pub(crate) use box_tree::{lanes, morton_keys};
pub use caps::{Caps, MAX_CLIPS};
pub use clean::CleanUp;
pub use guard::{
    Flaws, State, are_clearly_apart, intersecting_triangles, intersections, side_changes, undo_harmful_moves,
};
pub use joined::Joined;
pub use mask_smoothing::{MaskGrid, smooth_mask};
pub use separate::{coincident_vertices, flat_triangles, round_apart};
pub use simplify::{Floor, Limits, Rows, SimplifiedLabels, SimplifiedStream, simplify};
pub use taubin::{Kept, smooth};
