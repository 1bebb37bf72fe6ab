//! Inspects a mesh as its patches go by, and remembers only the seam to the next one.

use glam::{DMat3, DVec3};

use super::inspection::Counts;
use super::{Connectivity, Csr, Inspection, Measures, Patch, PatchSource, Shells, UnionFind, inertia};
use crate::error::Result;
use crate::observer::Progress;

/// What a patch tells on its own.
#[derive(Default)]
struct PatchFindings {
    measures: Measures,
    /// By layer, so that the size of a slab changes no digit.
    moments: Vec<DMat3>,
    flat: (u64, Option<DVec3>),
    /// Of the vertices that are on neither seam.
    connectivity: Connectivity,
    shell_of_vertex: Vec<u32>,
    shells: usize,
    /// Each vertex of the seam below and of that above, with the two corners that follow it in a triangle.
    links: [Vec<(u32, [u32; 2])>; 2],
}

struct RunningInspection {
    measures: Measures,
    connectivity: Connectivity,
    counts: Counts,
    /// The triangles at the open seam, numbered from its first vertex on. Those before it wrap around.
    links: Vec<(u32, [u32; 2])>,
    /// For each vertex of the open seam, the first one there that is of the same shell.
    shells: Vec<u32>,
}

fn point(patch: &Patch, vertex: u32) -> DVec3 {
    patch.vertices[vertex as usize].map(f64::from).into()
}

impl PatchFindings {
    fn of(patch: &Patch, apex: DVec3) -> Self {
        let count = patch.vertices.len();
        let upper = patch.vertices.len() - patch.continued;
        let links = Csr::vertex_links(count, &patch.triangles);
        let seam = |vertices: std::ops::Range<usize>| {
            let shifted = |vertex: u32| vertex.wrapping_sub(vertices.start as u32);
            let of_vertex =
                |vertex: usize| links.get(vertex).iter().map(move |side| (shifted(vertex as u32), side.map(shifted)));
            vertices.clone().flat_map(of_vertex).collect()
        };
        let is_flat = |&&[a, b, c]: &&[u32; 3]| {
            (point(patch, b) - point(patch, a)).cross(point(patch, c) - point(patch, a)) == DVec3::ZERO
        };
        let flat = Vec::from_iter(patch.triangles.iter().filter(is_flat));
        let (shell_of_vertex, shells) = Shells::numbers(count, &patch.triangles);
        Self {
            measures: Measures::of_patch(patch, apex),
            moments: patch.layers().map(|layer| inertia::moments(&patch.vertices, layer, apex)).collect(),
            flat: (flat.len() as u64, flat.first().map(|triangle| point(patch, triangle[0]))),
            connectivity: Connectivity::around(patch.repeated..upper, &links),
            shell_of_vertex,
            shells,
            links: [seam(0..patch.repeated), seam(upper..count)],
        }
    }
}

impl RunningInspection {
    fn add(&mut self, patch: &Patch, own: &mut PatchFindings) {
        self.measures.add(&own.measures);
        own.moments.iter().for_each(|moments| self.counts.moments += *moments);
        self.counts.flat = (self.counts.flat.0 + own.flat.0, self.counts.flat.1.or(own.flat.1));

        let below = std::mem::replace(&mut self.links, std::mem::take(&mut own.links[1]));
        let links = Csr::new(patch.repeated, below.iter().chain(&own.links[0]).copied());
        for mut connectivity in [Connectivity::around(0..patch.repeated, &links), std::mem::take(&mut own.connectivity)]
        {
            for (place, faults) in self.counts.places.iter_mut().zip(connectivity.faults()) {
                *place = place.or(faults.first.map(|[vertex, _]| point(patch, vertex)));
            }
            connectivity.boundary_vertices.clear();
            self.connectivity = std::mem::take(&mut self.connectivity).then(connectivity);
        }
        self.join_shells(patch, own);
    }

    fn join_shells(&mut self, patch: &Patch, own: &PatchFindings) {
        let mut sets = UnionFind::new(own.shells + self.shells.len());
        // The first join of a shell from below takes the place of one of the patch's own; any other merges two.
        let older = self.shells.iter().zip(&own.shell_of_vertex);
        let joins = older.filter(|&(&older, &newer)| sets.union(own.shells as u32 + older, newer)).count();
        self.counts.components = self.counts.components + own.shells as u64 - joins as u64;

        let mut firsts = vec![None; own.shells];
        let seam = (0..).zip(&own.shell_of_vertex[patch.vertices.len() - patch.continued..]);
        self.shells = seam.map(|(vertex, &shell)| *firsts[sets.find(shell) as usize].get_or_insert(vertex)).collect();
    }
}

impl Inspection {
    /// Shells are not kept, so one that is inside out shows only in the sign of the whole volume.
    pub fn of_patches<P: PatchSource>(patches: &P, progress: Progress) -> Result<(Self, P::Findings)> {
        let apex = patches.middle();
        let none = (0, None);
        let counts = Counts { components: 0, moments: DMat3::ZERO, places: [None; 4], flat: none, inside_out: none };
        let mut running = RunningInspection {
            measures: Measures::default(),
            connectivity: Connectivity::default(),
            counts,
            links: vec![],
            shells: vec![],
        };
        let accept = |patch: &Patch, own: &mut PatchFindings| {
            running.add(patch, own);
            Ok(())
        };
        let findings = patches.run(|patch, own| *own = PatchFindings::of(patch, apex), accept, progress)?;
        let RunningInspection { mut measures, connectivity, mut counts, .. } = running;
        measures.closure = connectivity.closure;
        if measures.volume().is_some_and(|volume| volume < 0.0) {
            counts.inside_out = (1, measures.centroid());
        }
        Ok((Self::new(measures, &connectivity, counts), findings))
    }
}
