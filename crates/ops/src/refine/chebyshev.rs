//! Turns the response of a smoothing filter into a short series, which takes one sweep over a mesh for each term.

use std::f64::consts::PI;

const NODES: usize = 60;

/// The Chebyshev coefficients, in w, of what a filter adds to a position for each unit of its Laplacian. w is an
/// eigenvalue of taking the neighbours' mean, and `response` gets the Laplacian's, which is w − 1.
pub fn series(terms: usize, response: impl Fn(f64) -> f64) -> Vec<f32> {
    let added = |angle: f64| (response(angle.cos() - 1.0) - 1.0) / (angle.cos() - 1.0);
    let angles = (0..NODES).map(|node| PI * (node as f64 + 0.5) / NODES as f64);
    let coefficient = |term: usize| {
        let sum: f64 = angles.clone().map(|angle| added(angle) * (term as f64 * angle).cos()).sum();
        (sum * if term == 0 { 1.0 } else { 2.0 } / NODES as f64) as f32
    };
    (0..terms).map(coefficient).collect()
}
