//! Inspects a mesh patch by patch, keeping only the seam: the vertices that the next patch repeats.

use glam::{DMat3, DVec3};

use super::inspection::{Counts, Occurrences};
use super::{Connectivity, Csr, Inspection, Measures, Patch, PatchSource, Shells, UnionFind, inertia};
use crate::error::Result;
use crate::geometry::widen;
use crate::observer::Progress;

/// Pairs of a seam vertex and one edge of its link. Indices count from the seam's first vertex, and those
/// of earlier vertices wrap around.
type SeamLinks = Vec<(u32, [u32; 2])>;

/// What can be computed from one patch without its neighbours.
#[derive(Default)]
struct PatchFindings {
    measures: Measures,
    /// Second moments for each layer of cells, so that the slab size does not affect rounding.
    moments: Vec<DMat3>,
    degenerate: Occurrences,
    /// Covers only the vertices that are on neither seam.
    connectivity: Connectivity,
    shell_of_vertex: Vec<u32>,
    shell_count: usize,
    /// The link edges of the vertices that are shared with the previous patch.
    lower_links: SeamLinks,
    /// The link edges of the vertices that are shared with the next patch.
    upper_links: SeamLinks,
}

struct RunningInspection {
    measures: Measures,
    connectivity: Connectivity,
    counts: Counts,
    /// The `upper_links` of the last patch, which the next patch completes.
    seam_links: SeamLinks,
    /// For each vertex of the last patch's upper seam, the first vertex of that seam in the same shell.
    seam_shells: Vec<u32>,
}

fn point(patch: &Patch, vertex: u32) -> DVec3 {
    widen(patch.vertices[vertex as usize])
}

impl PatchFindings {
    fn of(patch: &Patch, apex: DVec3) -> Self {
        let count = patch.vertices.len();
        let upper = patch.vertices.len() - patch.continued;
        let links = Csr::vertex_links(count, &patch.triangles);
        let seam = |vertices: std::ops::Range<usize>| {
            let shifted = |vertex: u32| vertex.wrapping_sub(vertices.start as u32);
            let of_vertex =
                |vertex: usize| links.get(vertex).iter().map(move |edge| (shifted(vertex as u32), edge.map(shifted)));
            vertices.clone().flat_map(of_vertex).collect()
        };
        let is_degenerate = |&&[a, b, c]: &&[u32; 3]| {
            (point(patch, b) - point(patch, a)).cross(point(patch, c) - point(patch, a)) == DVec3::ZERO
        };
        let degenerate = Vec::from_iter(patch.triangles.iter().filter(is_degenerate));
        let (shell_of_vertex, shell_count) = Shells::label_vertices(count, &patch.triangles);
        Self {
            measures: Measures::of_patch(patch, apex),
            moments: patch.layers().map(|layer| inertia::moments(&patch.vertices, layer, apex)).collect(),
            degenerate: Occurrences {
                count: degenerate.len() as u64,
                first: degenerate.first().map(|triangle| point(patch, triangle[0])),
            },
            connectivity: Connectivity::of_vertices(patch.repeated..upper, |vertex| links.get(vertex)),
            shell_of_vertex,
            shell_count,
            lower_links: seam(0..patch.repeated),
            upper_links: seam(upper..count),
        }
    }
}

impl RunningInspection {
    fn add(&mut self, patch: &Patch, findings: &mut PatchFindings) {
        self.measures.add(&findings.measures);
        findings.moments.iter().for_each(|moments| self.counts.moments += *moments);
        self.counts.degenerate.add(findings.degenerate);

        let below = std::mem::replace(&mut self.seam_links, std::mem::take(&mut findings.upper_links));
        let links = Csr::new(patch.repeated, below.iter().chain(&findings.lower_links).copied());
        for mut connectivity in [
            Connectivity::of_vertices(0..patch.repeated, |vertex| links.get(vertex)),
            std::mem::take(&mut findings.connectivity),
        ] {
            for (position, faults) in self.counts.fault_positions.iter_mut().zip(connectivity.faults()) {
                *position = position.or(faults.first.map(|[vertex, _]| point(patch, vertex)));
            }
            connectivity.boundary_vertices.clear();
            self.connectivity = std::mem::take(&mut self.connectivity).merged(connectivity);
        }
        self.join_shells(patch, findings);
    }

    fn join_shells(&mut self, patch: &Patch, findings: &PatchFindings) {
        let mut sets = UnionFind::new(findings.shell_count + self.seam_shells.len());
        // Every shell of the patch counts as new, and each merge takes one off: it either identifies a new
        // shell with one from below, or joins two that were separate until now.
        let older = self.seam_shells.iter().zip(&findings.shell_of_vertex);
        let merges = older.filter(|&(&older, &newer)| sets.union(findings.shell_count as u32 + older, newer)).count();
        self.counts.components = self.counts.components + findings.shell_count as u64 - merges as u64;

        let mut first_of_shell = vec![None; findings.shell_count];
        let seam = (0..).zip(&findings.shell_of_vertex[patch.vertices.len() - patch.continued..]);
        self.seam_shells =
            seam.map(|(vertex, &shell)| *first_of_shell[sets.find(shell) as usize].get_or_insert(vertex)).collect();
    }
}

impl Inspection {
    /// Inspects a streamed mesh. Shells are not kept, so an inside-out shell is detected only if it makes the
    /// total volume negative.
    ///
    /// `observe` also sees each patch, on any thread.
    pub fn of_patches<P: PatchSource>(
        patches: &P,
        observe: &(dyn Fn(&Patch) + Sync),
        progress: Progress,
    ) -> Result<(Self, P::Findings)> {
        let apex = patches.middle();
        let none = Occurrences::default();
        let counts = Counts {
            components: 0,
            moments: DMat3::ZERO,
            fault_positions: [None; 4],
            degenerate: none,
            inside_out: none,
        };
        let mut running = RunningInspection {
            measures: Measures::default(),
            connectivity: Connectivity::default(),
            counts,
            seam_links: vec![],
            seam_shells: vec![],
        };
        let accept = |patch: &Patch, findings: &mut PatchFindings| {
            running.add(patch, findings);
            Ok(())
        };
        let prepare = |patch: &Patch, findings: &mut PatchFindings| {
            observe(patch);
            *findings = PatchFindings::of(patch, apex);
        };
        let findings = patches.run(prepare, accept, progress)?;
        let RunningInspection { mut measures, connectivity, mut counts, .. } = running;
        measures.closure = connectivity.closure;
        if measures.volume().is_some_and(|volume| volume < 0.0) {
            counts.inside_out = Occurrences { count: 1, first: measures.centroid() };
        }
        Ok((Self::new(measures, &connectivity, counts), findings))
    }
}
