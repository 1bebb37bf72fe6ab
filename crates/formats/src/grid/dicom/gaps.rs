//! Tells the gaps between thick slices from those where slices have been left out.

/// How much gaps that count as equal may differ.
const TOLERANCE: f64 = 0.05;
/// A gap that comes so many times in a row is the step of the scan there.
const RUN: usize = 3;

/// For each gap, the step of the run of equal gaps that it is in, or else the widest of those that it lies beside.
pub fn local_steps(gaps: &[f64]) -> Vec<Option<f64>> {
    let runs = Vec::from_iter(gaps.chunk_by(|a, b| (a / b - 1.0).abs() < TOLERANCE));
    let step = |index: usize| runs.get(index).filter(|run| run.len() >= RUN).map(|run| run[0]);
    let beside = |index: usize| [index.wrapping_sub(1), index + 1].into_iter().filter_map(step).reduce(f64::max);
    let of_run = |index: usize| std::iter::repeat_n(step(index).or_else(|| beside(index)), runs[index].len());
    (0..runs.len()).flat_map(of_run).collect()
}
