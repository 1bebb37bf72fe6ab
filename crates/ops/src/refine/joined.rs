//! Keeps labels that share triangles together, through a step that moves the vertices of each by itself.

use foldhash::HashMap;
use glam::DVec3;

use super::guard::{Flaws, undo_harmful_moves};
use isomarch_core::error::Result;
use isomarch_core::geometry::widen;
use isomarch_core::mesh::{Closure, Partition, Surface, TriangleMesh};

/// The labels before the step.
pub struct Joined {
    before: Partition,
    /// For each label, the partition's number for each of its vertices.
    numbers: Vec<Vec<usize>>,
}

impl Joined {
    pub fn of(labels: &[Surface]) -> Self {
        let before: Partition = Partition::of(labels);
        let bits = |position: &[f32; 3]| position.map(|coordinate| (coordinate + 0.0).to_bits());
        let number_of = HashMap::from_iter(before.vertices.iter().map(bits).zip(0..));
        let numbers = |label: &Surface| label.rounded_vertices().iter().map(|at| number_of[&bits(at)]).collect();
        Self { numbers: labels.iter().map(numbers).collect(), before }
    }

    /// Gives each vertex the mean of its moves in the labels that have it, as far as that makes nothing cross. One that
    /// a label has held in place stays there.
    pub fn rejoin(self, labels: &mut [Surface], flaws: &Flaws, poll: &dyn Fn() -> Result<()>) -> Result<()> {
        let Self { before: Partition { vertices: before, triangles, sides, .. }, numbers } = self;
        // The sum of the positions, and how many they are.
        let mut sums = vec![Some((DVec3::ZERO, 0.0)); before.len()];
        for (label, numbers) in labels.iter().zip(&numbers) {
            for (position, &number) in label.rounded_vertices().into_iter().zip(numbers) {
                let sum = sums[number].filter(|_| position != before[number]);
                sums[number] = sum.map(|(sum, count)| (sum + widen(position), count + 1.0));
            }
        }
        let mean = |(sum, &held): (Option<(DVec3, f64)>, _)| {
            sum.filter(|&(_, count)| count > 0.0).map_or(widen(held), |(sum, count)| sum / count).into()
        };
        let mut whole = TriangleMesh::new(sums.into_iter().zip(&before).map(mean).collect(), triangles);
        whole.closure = labels.iter().map(|label| label.closure).max().unwrap_or(Closure::Closed);
        undo_harmful_moves(&mut whole, (&before, &sides), flaws, poll)?;
        for (label, numbers) in labels.iter_mut().zip(numbers) {
            label.vertices = numbers.into_iter().map(|number| whole.vertices[number]).collect();
        }
        Ok(())
    }
}
