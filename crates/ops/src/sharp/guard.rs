//! Adds the features of some layers, less those that would harm the mesh.

use isomarch_core::abort::checkpoint;
use std::ops::Range;

use foldhash::HashMap;

use super::Marched;
use super::fans::{Changes, Facet, Fans, Origin};
use super::feature::{Feature, Side};
use super::zone::Zone;
use crate::refine::{State, side_changes};
use isomarch_core::spatial::intersections;

/// In steps.
const MERGE_DISTANCE: f64 = 0.06;

/// Nothing that touches the planes between these layers and the rest is changed. At worst nothing is changed at all.
pub fn add_features(marched: &Marched, features: &[Feature], layers: Range<usize>, changes: &mut Changes) {
    let mut zone = Zone::new(marched, layers);
    let is_left = |triangle: &usize| changes.removed.binary_search(triangle).is_err();
    let is_possible = |&index: &usize| {
        let feature = &features[index];
        zone.layers.contains(&feature.layer())
            && feature.replaced.clone().all(|triangle| is_left(&triangle))
            && feature.points().chain(feature.sides.iter().map(|side| side.position)).all(|point| zone.holds(point))
    };
    let mut tried = Vec::from_iter((0..features.len()).filter(is_possible));
    if tried.is_empty() {
        return;
    }
    tried.iter().for_each(|&index| zone.take_in(&features[index]));
    let mut triangles = Vec::from_iter(zone.triangles().into_iter().filter(is_left));

    // A point that does harm and lies next to a vertex of its loop is first merged into that.
    let mut merged = HashMap::default();
    loop {
        let mut fans = Fans::new(&zone, &triangles, changes);
        let mut merges = Vec::new();
        for &index in &tried {
            checkpoint();
            let first = triangles.partition_point(|&triangle| triangle < features[index].replaced.start);
            let point = fans.add_fan(index, &features[index], first);
            merges.extend(merged.get(&index).map(|&vertex| ([point, vertex], Origin::Feature(index))));
        }
        fans.merge_points(&merges);
        let flawed = fans.repair();
        let new = fans.facets.iter().flatten().filter(|facet| cause(facet).is_some());
        let boxes = new.map(|facet| zone.box_around(fans.corners(facet.vertices)));
        let beyond = Vec::from_iter(boxes.filter(|&corners| !zone.near.covers(corners)));
        if !beyond.is_empty() {
            beyond.into_iter().for_each(|corners| zone.near.insert(corners));
            triangles = zone.triangles().into_iter().filter(is_left).collect();
            continue;
        }
        let mut culprits = Vec::from_iter(flawed.iter().filter_map(|&index| cause(fans.facets[index].as_ref()?)));
        if culprits.is_empty() {
            culprits = harmful(&fans, &Fans::new(&zone, &triangles, changes), features, &tried);
        }
        if culprits.is_empty() {
            return fans.record(&triangles, changes);
        }
        culprits.sort_unstable();
        culprits.dedup();
        let new = culprits.iter().filter(|index| !merged.contains_key(*index));
        let new = Vec::from_iter(new.filter_map(|&index| Some((index, vertex_at_point(&features[index], marched)?))));
        tried.retain(|index| !new.is_empty() || culprits.binary_search(index).is_err());
        merged.extend(new);
    }
}

fn vertex_at_point(feature: &Feature, marched: &Marched) -> Option<u32> {
    let is_near = |side: &&Side| side.position.distance(feature.point.position) < MERGE_DISTANCE * marched.step;
    feature.sides.iter().find(is_near).map(|side| side.vertex)
}

fn cause(facet: &Facet) -> Option<usize> {
    if let Origin::Feature(index) = facet.origin { Some(index) } else { None }
}

/// Features that make triangles cross, or else sweep over a small shell.
fn harmful(after: &Fans, before: &Fans, features: &[Feature], tried: &[usize]) -> Vec<usize> {
    let new = || after.facets.iter().flatten().filter_map(|facet| Some((facet, cause(facet)?)));

    // The checks take a mesh that has no other vertices.
    let mut new_index = vec![u32::MAX; after.zone.marched.patch.vertices.len() + after.points.len()];
    let mut vertices = Vec::new();
    let [triangles, old_triangles] = [after, before].map(|fans| {
        let renumber = |vertex: u32| {
            let index = &mut new_index[vertex as usize];
            if *index == u32::MAX {
                *index = vertices.len() as u32;
                vertices.push(vertex);
            }
            *index
        };
        Vec::from_iter(fans.facets.iter().flatten().flat_map(|facet| facet.vertices).map(renumber))
    });
    let [triangles, old_triangles] = [&triangles, &old_triangles].map(|indices| indices.as_chunks().0);
    let renumbered = |facet: &Facet| facet.vertices.map(|vertex| new_index[vertex as usize]);
    let positions = &Vec::from_iter(vertices.iter().map(|&vertex| after.position(vertex).as_vec3().to_array()));
    let mut is_changed = vec![false; vertices.len()];
    // A point has the highest number, and marks the fewest triangles that are not new.
    new()
        .flat_map(|(facet, _)| facet.vertices.into_iter().max())
        .for_each(|vertex| is_changed[new_index[vertex as usize] as usize] = true);

    let pairs = intersections(positions, triangles, &is_changed, &|_, _| false);
    if !pairs.is_empty() {
        let causes = HashMap::from_iter(new().map(|(facet, cause)| (renumbered(facet), cause)));
        let reach = |&index: &usize| features[index].point.position.distance_squared(features[index].centre());
        let furthest = |pair: &[[u32; 3]; 2]| {
            let suspects = pair.iter().filter_map(|triangle| causes.get(triangle).copied());
            suspects.max_by(|a, b| reach(a).total_cmp(&reach(b)).then(a.cmp(b)))
        };
        let culprits = Vec::from_iter(pairs.iter().filter_map(furthest));
        if !culprits.is_empty() {
            return culprits;
        }
    }

    // Shells are told apart in the first state, which therefore is the one that has the points.
    let states = [triangles, old_triangles].map(|triangles| State { positions, triangles, sides: &[] });
    let is_whole = |vertex: u32| after.is_free(vertices[vertex as usize]);
    let nearest = |triangle: [u32; 3]| {
        let distance =
            |&index: &usize| features[index].centre().distance_squared(after.position(vertices[triangle[0] as usize]));
        tried.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    side_changes(states, &vec![true; vertices.len()], &is_whole, &|_, _| false)
        .into_iter()
        .filter_map(nearest)
        .collect()
}
