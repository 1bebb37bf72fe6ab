//! Numbers as text, for messages and reports.

/// Seven significant digits, which is as many as `f32` positions hold.
pub fn rounded(value: f64) -> String {
    exact(format!("{value:.6e}").parse().unwrap_or(value))
}

/// The fewest digits that read back as the same number.
pub fn exact(value: f64) -> String {
    if value == 0.0 || (1e-4..1e12).contains(&value.abs()) { (value + 0.0).to_string() } else { format!("{value:e}") }
}
