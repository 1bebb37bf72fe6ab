//! What coordinates mean: their unit, and their anatomical frame.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tags {
    pub units: Option<Unit>,
    pub space: Option<Space>,
}

impl Tags {
    /// The words for a file header. `SPACE=` is the form that 3D Slicer reads.
    pub fn words(self) -> Vec<String> {
        let space = self.space.map(|space| format!("SPACE={}", space.name()));
        space.into_iter().chain(self.units.map(|unit| format!("UNITS={}", unit.name()))).collect()
    }
}

/// The directions in the patient towards which x, y and z grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Ras,
}

impl Space {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ras => "RAS",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Metre,
    Millimetre,
    Micrometre,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Metre => "m",
            Self::Millimetre => "mm",
            Self::Micrometre => "um",
        }
    }
}
