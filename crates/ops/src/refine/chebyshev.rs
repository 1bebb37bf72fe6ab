//! Turns the response of a smoothing filter into a short series, which takes one sweep over a mesh for each term.

use std::f64::consts::PI;
use std::ops::{Add, Mul, Sub};

use isomarch_core::error::Result;
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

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

/// A number or a vector at each vertex.
pub trait Value:
    Copy + Default + Send + Sync + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self>
{
}

impl Value for f32 {}
impl Value for glam::Vec3A {}

/// One step of Clenshaw's recurrence, for each vertex.
#[derive(Clone, Copy)]
pub struct Term<'a, T = glam::Vec3A> {
    laplacian: &'a [T],
    coefficient: f32,
    weight: f32,
    /// 0 in the first step, whose older value is not yet set.
    kept: f32,
}

impl<T: Value> Term<'_, T> {
    /// From the vertex's older value, and the mean of its neighbours' newer ones.
    #[inline(always)]
    pub fn next(self, vertex: usize, older: T, mean: T) -> T {
        self.laplacian[vertex] * self.coefficient + mean * self.weight - older * self.kept
    }
}

/// Sums a series into `newer`. `sweep` gets the newer values, and has to replace each older one by the term's `next`.
pub fn sum<T: Value>(
    series: &[f32],
    [laplacian, newer, older]: &mut [Vec<T>; 3],
    sweep: impl Fn(&[T], &mut [T], Term<T>),
    progress: Progress,
) -> Result<()> {
    parallel::update(newer, |vertex, value| *value = laplacian[vertex] * series[series.len() - 1]);
    for (term, &coefficient) in series[..series.len() - 1].iter().enumerate().rev() {
        let (weight, kept) = (if term == 0 { 1.0 } else { 2.0 }, f32::from(term + 2 < series.len()));
        sweep(newer, older, Term { laplacian, coefficient, weight, kept });
        std::mem::swap(newer, older);
        progress(1.0 - term as f64 / series.len() as f64)?;
    }
    Ok(())
}
