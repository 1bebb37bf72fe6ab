//! Colour maps, by the names that Matplotlib gives them.

use colorous::Gradient;

const MAPS: &[(&str, Gradient)] = &[
    ("viridis", colorous::VIRIDIS),
    ("plasma", colorous::PLASMA),
    ("inferno", colorous::INFERNO),
    ("magma", colorous::MAGMA),
    ("cividis", colorous::CIVIDIS),
    ("turbo", colorous::TURBO),
    ("cubehelix", colorous::CUBEHELIX),
    ("greys", colorous::GREYS),
    ("blues", colorous::BLUES),
    ("greens", colorous::GREENS),
    ("oranges", colorous::ORANGES),
    ("purples", colorous::PURPLES),
    ("reds", colorous::REDS),
    ("ylorrd", colorous::YELLOW_ORANGE_RED),
    ("ylgnbu", colorous::YELLOW_GREEN_BLUE),
    ("rdbu", colorous::RED_BLUE),
    ("rdylbu", colorous::RED_YELLOW_BLUE),
    ("rdylgn", colorous::RED_YELLOW_GREEN),
    ("brbg", colorous::BROWN_GREEN),
    ("piyg", colorous::PINK_GREEN),
    ("prgn", colorous::PURPLE_GREEN),
    ("puor", colorous::PURPLE_ORANGE),
    ("spectral", colorous::SPECTRAL),
];

#[derive(Clone, Copy)]
pub struct Colormap {
    gradient: Gradient,
    is_reversed: bool,
}

impl Colormap {
    /// In any letter case. `_r` at the end reverses it.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let base = name.strip_suffix("_r").unwrap_or(&name);
        let &(_, gradient) = MAPS.iter().find(|(known, _)| *known == base)?;
        Some(Self { gradient, is_reversed: base != name })
    }

    pub fn names() -> String {
        Vec::from_iter(MAPS.iter().map(|&(name, _)| name)).join(", ")
    }

    /// The colour at a fraction of the way, which is clamped.
    pub fn at(self, fraction: f64) -> [u8; 3] {
        self.gradient
            .eval_continuous(if self.is_reversed { 1.0 - fraction } else { fraction }.clamp(0.0, 1.0))
            .into_array()
    }
}
