//! Numbers as text, for messages and reports.

/// Seven significant digits, which is as many as `f32` positions hold.
pub fn rounded(value: f64) -> String {
    exact(format!("{value:.6e}").parse().unwrap_or(value))
}

/// The fewest digits that read back as the same number.
pub fn exact(value: f64) -> String {
    if value == 0.0 || (1e-4..1e12).contains(&value.abs()) { (value + 0.0).to_string() } else { format!("{value:e}") }
}

/// A hash that is the same in every run. Sums of such tell whether two lists have the same members.
#[inline]
pub fn mixed(number: u64) -> u64 {
    let product = (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ product >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
