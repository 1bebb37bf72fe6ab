//! Inspects a mesh as its patches go by, and remembers only the seam to the next one.

use glam::{DMat3, DVec3};

use super::inspection::Counts;
use super::{Groups, Inspection, Measures, Patch, Patches, Sets, Shells, Topology, inertia};
use crate::error::Result;
use crate::grid::Progress;

/// What a patch tells on its own.
#[derive(Default)]
struct Share {
    measures: Measures,
    /// By layer, so that the size of a slab changes no digit.
    moments: Vec<DMat3>,
    flat: (u64, Option<DVec3>),
    /// Of the vertices that are on neither seam.
    topology: Topology,
    shell_of_vertex: Vec<u32>,
    shells: usize,
    /// Each vertex of the seam below and of that above, with the two corners that follow it in a triangle.
    rims: [Vec<(u32, [u32; 2])>; 2],
}

struct Census {
    measures: Measures,
    topology: Topology,
    counts: Counts,
    /// The triangles at the open seam, numbered from its first vertex on. Those before it wrap around.
    rims: Vec<(u32, [u32; 2])>,
    /// For each vertex of the open seam, the first one there that is of the same shell.
    shells: Vec<u32>,
}

fn point(patch: &Patch, vertex: u32) -> DVec3 {
    patch.vertices[vertex as usize].map(f64::from).into()
}

impl Share {
    fn of(patch: &Patch, apex: DVec3) -> Self {
        let (count, upper) = (patch.vertices.len(), patch.vertices.len() - patch.continued);
        let rims = Groups::rims(count, &patch.triangles);
        let seam = |vertices: std::ops::Range<usize>| {
            let shifted = |vertex: u32| vertex.wrapping_sub(vertices.start as u32);
            let of_vertex =
                |vertex: usize| rims.get(vertex).iter().map(move |side| (shifted(vertex as u32), side.map(shifted)));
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
            topology: Topology::around(patch.repeated..upper, &rims),
            shell_of_vertex,
            shells,
            rims: [seam(0..patch.repeated), seam(upper..count)],
        }
    }
}

impl Census {
    fn add(&mut self, patch: &Patch, share: &mut Share) {
        self.measures.add(&share.measures);
        share.moments.iter().for_each(|moments| self.counts.moments += *moments);
        self.counts.flat = (self.counts.flat.0 + share.flat.0, self.counts.flat.1.or(share.flat.1));

        let below = std::mem::replace(&mut self.rims, std::mem::take(&mut share.rims[1]));
        let rims = Groups::new(patch.repeated, below.iter().chain(&share.rims[0]).copied());
        for mut topology in [Topology::around(0..patch.repeated, &rims), std::mem::take(&mut share.topology)] {
            for (place, faults) in self.counts.places.iter_mut().zip(topology.faults()) {
                *place = place.or(faults.first.map(|[vertex, _]| point(patch, vertex)));
            }
            topology.rim.clear();
            self.topology = std::mem::take(&mut self.topology).then(topology);
        }
        self.join_shells(patch, share);
    }

    fn join_shells(&mut self, patch: &Patch, share: &Share) {
        let mut sets = Sets::new(share.shells + self.shells.len());
        // The first join of a shell from below takes the place of one of the patch's own; any other merges two.
        let older = self.shells.iter().zip(&share.shell_of_vertex);
        let joins = older.filter(|&(&older, &own)| sets.join(share.shells as u32 + older, own)).count();
        self.counts.components = self.counts.components + share.shells as u64 - joins as u64;

        let mut firsts = vec![None; share.shells];
        let seam = (0..).zip(&share.shell_of_vertex[patch.vertices.len() - patch.continued..]);
        self.shells = seam.map(|(vertex, &shell)| *firsts[sets.find(shell) as usize].get_or_insert(vertex)).collect();
    }
}

impl Inspection {
    /// Shells are not kept, so one that is inside out shows only in the sign of the whole volume.
    pub fn of_patches<P: Patches>(patches: &P, progress: Progress) -> Result<(Self, P::Findings)> {
        let (apex, none) = (patches.middle(), (0, None));
        let counts = Counts { components: 0, moments: DMat3::ZERO, places: [None; 4], flat: none, inside_out: none };
        let mut census = Census {
            measures: Measures::default(),
            topology: Topology::default(),
            counts,
            rims: vec![],
            shells: vec![],
        };
        let accept = |patch: &Patch, share: &mut Share| {
            census.add(patch, share);
            Ok(())
        };
        let findings = patches.run(|patch, share| *share = Share::of(patch, apex), accept, progress)?;
        let Census { mut measures, topology, mut counts, .. } = census;
        measures.closure = topology.closure;
        if measures.volume().is_some_and(|volume| volume < 0.0) {
            counts.inside_out = (1, measures.centroid());
        }
        Ok((Self::new(measures, &topology, counts), findings))
    }
}
