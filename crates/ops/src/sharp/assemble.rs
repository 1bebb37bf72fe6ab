//! Makes the patch of a block from its marched triangles and their changes.
//!
//! A new triangle belongs to the layer of its lowest vertex. So one below a seam can have vertices above it, and those
//! join the seam's.

use super::Marched;
use super::fans::Changes;
use isomarch_core::mesh::{Patch, VertexSite};

const UNUSED: u32 = u32::MAX;

pub fn own_patch(marched: &Marched, changes: &Changes, patch: &mut Patch) {
    let (layers, count) = (&marched.block.layers, marched.patch.vertices.len());
    let position = |vertex: u32| match (vertex as usize).checked_sub(count) {
        Some(point) => changes.points[point].position,
        None => marched.position(vertex),
    };
    // A vertex in one of the grid's planes counts to the layer above it.
    let layer_of = |vertex: u32| {
        let plane = match marched.patch.sites.get(vertex as usize) {
            Some(&VertexSite::Edge { start, .. }) => start[2],
            _ => (marched.to_indices)(position(vertex)).z.floor() as i32,
        };
        (plane + 1).clamp(0, marched.dims.z) as usize
    };
    let with_layer = |vertices: [u32; 3]| (vertices.map(layer_of).into_iter().min().unwrap_or(0), vertices);
    let mut added = Vec::from_iter(changes.added.iter().map(|facet| with_layer(facet.vertices)));
    added.sort_by_key(|&(layer, _)| layer);
    let [own_start, own_end] = [layers.start, layers.end].map(|seam| added.partition_point(|&(layer, _)| layer < seam));

    let [start, lower_end, upper_start, end] = marched.own_vertices.map(|bound| bound as u32);
    let seam = |layer: usize, in_plane: std::ops::Range<u32>, below: &[(usize, [u32; 3])]| {
        let above = below.iter().flat_map(|&(_, vertices)| vertices).filter(|&vertex| layer_of(vertex) >= layer);
        let mut vertices = Vec::from_iter(in_plane.chain(above));
        vertices.sort_unstable();
        vertices.dedup();
        vertices
    };
    let lower = seam(layers.start, start..lower_end, &added[..own_start]);
    let upper = seam(layers.end, upper_start..end, &added[..own_end]);
    let added = &added[own_start..own_end];

    let mut new_index = vec![UNUSED; count + changes.points.len()];
    upper.iter().for_each(|&vertex| new_index[vertex as usize] = 0);
    let points = added.iter().flat_map(|&(_, vertices)| vertices).filter(|&vertex| vertex as usize >= count);
    patch.vertices.reserve((end - start) as usize + changes.points.len());
    let mut add = |vertex: u32, is_due: bool| {
        let index = &mut new_index[vertex as usize];
        if *index == UNUSED || is_due {
            *index = patch.vertices.len() as u32;
            let marched = marched.patch.vertices.get(vertex as usize);
            patch.vertices.push(marched.copied().unwrap_or_else(|| position(vertex).as_vec3().into()));
        }
    };
    lower.iter().for_each(|&vertex| add(vertex, true));
    (lower_end..upper_start).chain(points).for_each(|vertex| add(vertex, false));
    upper.iter().for_each(|&vertex| add(vertex, true));
    (patch.repeated, patch.continued) = (lower.len(), upper.len());

    let renumbered = |triangle: &[u32; 3]| triangle.map(|vertex| new_index[vertex as usize]);
    let first_triangle = marched.triangles_in(layers.clone()).start;
    let mut removed = changes.removed.iter().copied().skip_while(|&index| index < first_triangle).peekable();
    let mut added = added.iter().peekable();
    for layer in layers.clone() {
        let mut rest = marched.triangles_in(layer..layer + 1);
        while let Some(index) = removed.next_if(|index| rest.contains(index)) {
            patch.triangles.extend(marched.patch.triangles[rest.start..index].iter().map(renumbered));
            rest.start = index + 1;
        }
        patch.triangles.extend(marched.patch.triangles[rest].iter().map(renumbered));
        patch.triangles.extend(
            std::iter::from_fn(|| added.next_if(|&&(own, _)| own == layer)).map(|(_, triangle)| renumbered(triangle)),
        );
        patch.layer_ends.push(patch.triangles.len());
    }
}
