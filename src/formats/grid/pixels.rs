//! One value from a pixel of several channels.

/// Luminance by the Rec. 709 weights, which sRGB also uses.
pub fn luminance([red, green, blue]: [f64; 3]) -> f64 {
    // Written so that a grey keeps its value exactly.
    green + 0.2126 * (red - green) + 0.0722 * (blue - green)
}
