//! What a job starts from, and what it is to give.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SourceKind {
    Files,
    Array,
    Function,
    Formula,
}

/// What one input has turned out to hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InputKind {
    Grid,
    /// A grid whose values are colours.
    VoxelArt,
    Mesh,
    /// A mesh of labels that conform.
    Partition,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Goal {
    Model,
    /// A model in arrays that the caller owns.
    Arrays,
    Files(Outputs),
    Part,
    Metrics,
    Contacts,
    Comparison,
    Picture,
    /// One surface for a formula to use.
    Shape,
    Contours(Rounding),
    /// A grid in a file.
    Grid,
    Info,
    /// The signed distances of a mesh or a formula, in a file.
    Distances,
}

/// What the mesh files of a job can take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outputs {
    pub rounding: Rounding,
    /// Each keeps the objects of an input apart.
    pub hold_objects: bool,
    /// Each can be written while the mesh is being made.
    pub can_stream: bool,
}

/// How the result's positions become `f32`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rounding {
    None,
    /// About a point near the mesh, if that is far away.
    Local,
    /// An output holds positions only as `f32` in the world.
    InPlace,
}

/// Whether a job's metrics are asked for. Some take work while the mesh is being made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measuring {
    Never,
    /// They may be, once the job has ended.
    Later,
    /// They are all that the job gives.
    Only,
}

impl Goal {
    pub(super) fn can_stream(self) -> bool {
        matches!(self, Self::Arrays | Self::Part | Self::Metrics | Self::Files(Outputs { can_stream: true, .. }))
    }

    pub(super) fn wants_one_surface(self) -> bool {
        matches!(self, Self::Metrics | Self::Shape | Self::Files(Outputs { hold_objects: false, .. }))
    }

    pub(super) fn rounding(self) -> Rounding {
        match self {
            Self::Model | Self::Arrays => Rounding::Local,
            Self::Files(Outputs { rounding, .. }) | Self::Contours(rounding) => rounding,
            _ => Rounding::None,
        }
    }

    pub(super) fn measuring(self) -> Measuring {
        match self {
            Self::Metrics | Self::Contacts => Measuring::Only,
            Self::Model | Self::Arrays => Measuring::Later,
            _ => Measuring::Never,
        }
    }

    /// Whether it makes no mesh of the grid.
    pub(super) fn wants_samples(self) -> bool {
        matches!(self, Self::Contours(_) | Self::Grid | Self::Info)
    }
}
