//! Dice's coefficient of two solids: twice what they share, over their sum.

use super::spans::{EVERYWHERE, Span, Spans, oblique_lattice};
use isomarch_core::grid::Placement;
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::parallel;

/// By the samples of a lattice that lie within them.
pub fn dice_by_voxels(meshes: [&TriangleMesh; 2], lattice: &Placement) -> f64 {
    dice(meshes, lattice, |span| span.samples().len() as f64)
}

/// By the lengths within them of parallel rays, which cross the larger surface about so many times.
pub fn dice_by_volume(meshes: [&TriangleMesh; 2], crossings: f64) -> f64 {
    let [a, b] = meshes.map(TriangleMesh::measures);
    if a.bounds.min.cmpge(b.bounds.max).any() || b.bounds.min.cmpge(a.bounds.max).any() {
        return 0.0;
    }
    let step = (a.area().max(b.area()) / (2.0 * crossings)).sqrt();
    dice(meshes, &oblique_lattice(a.bounds.union(b.bounds).middle(), step, step), Span::length)
}

fn dice([a, b]: [&TriangleMesh; 2], lattice: &Placement, size: impl Fn(&Span) -> f64) -> f64 {
    let (a, b) = parallel::join(|| Spans::of(a, lattice, &EVERYWHERE), || Spans::of(b, lattice, &EVERYWHERE));
    let total = |spans: &Spans| spans.0.iter().map(&size).sum::<f64>();
    // Adding zero turns the −0 of an empty sum into 0.
    2.0 * total(&a.shared_with(&b)) / (total(&a) + total(&b)).max(f64::MIN_POSITIVE) + 0.0
}
