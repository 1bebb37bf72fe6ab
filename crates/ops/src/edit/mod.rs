//! Steps that change a volume before it is meshed, and the two that shape a mesh instead: clipping, and reliefs.
//!
//! ```text
//! Grid ─ Volume ─ resample, median, blur ─ Region ─ mask, offsets ─ Grid with crossings, for the kernel
//!           └──── Labels ─ resample, commonest, blur, mask ───────┘
//! ```
//!
//! Nothing is computed until the last grid is read.

mod basis;
mod blur;
mod bodies;
mod clip;
mod depths;
mod edges;
mod gaussian;
mod inside_volume;
mod labels;
mod mask;
mod median;
mod offset;
mod pad;
mod region;
mod relief;
mod resample;
mod volume;

pub use basis::GridBasis;
pub use bodies::sample_bounds;
pub use clip::Clip;
pub use gaussian::REACH as BLUR_REACH;
pub use inside_volume::{Counted, InsideVolume};
pub use labels::Labels;
pub use region::{Interval, RangeSteps, Region};
pub use relief::Relief;
pub use resample::{Kernel, Resampling};
pub use volume::Volume;
