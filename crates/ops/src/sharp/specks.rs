//! Finds the specks that marching breaks off a corner.
//!
//! A sample in the tip of a corner may have no neighbour inside but a diagonal one. The table gives it a shell of its
//! own, which is in the way of the corner that will take it in.

use foldhash::HashMap;
use glam::IVec3;

use super::tangents::{Samples, Tangents};
use isomarch_core::grid::Placement;
use isomarch_core::mesh::VertexSite;

/// The planes of samples that are read beyond a speck.
pub const REACH: usize = 2;

/// The six edges at a sample.
fn edges_at(sample: IVec3) -> [VertexSite; 6] {
    std::array::from_fn(|edge| {
        let start = sample - IVec3::AXES[edge / 2] * (edge % 2) as i32;
        VertexSite::Edge { start: start.into(), axis: (edge / 2) as u8 }
    })
}

/// The vertices of those specks, in order. The topology must be the classic one.
pub fn vertices(sites: &[VertexSite], tangents: &Tangents, samples: &Samples, placement: &Placement) -> Vec<u32> {
    let is_alone = |sample: IVec3| {
        IVec3::AXES.iter().all(|&step| !samples.is_inside(sample + step) && !samples.is_inside(sample - step))
    };
    // The vertices on the two edges along x follow one another.
    let lone_sample = |(pair, known): (&[VertexSite], &[u32])| match *pair {
        [VertexSite::Edge { start: before, axis: 0 }, VertexSite::Edge { start, axis: 0 }] => {
            let sample = IVec3::from(start);
            (sample - IVec3::X == before.into() && !known.contains(&0) && is_alone(sample)).then_some(sample)
        }
        _ => None,
    };
    let lone = Vec::from_iter(sites.windows(2).zip(tangents.of_vertex.windows(2)).filter_map(lone_sample));
    if lone.is_empty() {
        return vec![];
    }
    let mut vertex_at = HashMap::from_iter(lone.iter().flat_map(|&sample| edges_at(sample)).map(|site| (site, None)));
    for (vertex, site) in (0..).zip(sites).filter(|&(vertex, _)| tangents.of_vertex[vertex as usize] != 0) {
        vertex_at.entry(*site).and_modify(|found| *found = Some(vertex));
    }

    let speck = |&sample: &IVec3| {
        let vertices = edges_at(sample).iter().map(|site| vertex_at[site]).collect::<Option<Vec<u32>>>()?;
        let is_within_faces = |other: IVec3| {
            let position = placement.position(other.as_dvec3());
            vertices.iter().all(|&vertex| tangents.get(vertex).is_some_and(|tangent| tangent.height(position) < 0.0))
        };
        let mut around = (0..27).map(|index| sample + IVec3::new(index % 3, index / 3 % 3, index / 9) - 1);
        around.any(|other| samples.is_inside(other) && !is_alone(other) && is_within_faces(other)).then_some(vertices)
    };
    let mut vertices = Vec::from_iter(lone.iter().filter_map(speck).flatten());
    vertices.sort_unstable();
    vertices
}
