//! Finds the loops through which an edge of the true surface passes, and their features.

use isomarch_core::abort::checkpoint;
use std::ops::Range;

use glam::{DVec3, IVec3};

use super::Marched;
use super::feature::{Feature, Point, Side, meeting_point, plane_of};
use super::tangents::{Field, Tangent, Tangents};
use isomarch_core::march::Border;
use isomarch_core::mesh::VertexSite;

/// How many cells from its own a point may lie.
const REACH: f64 = 2.5;

/// The features in some layers, in the order of their cells. Also the cells whose loops need none, since the edge runs
/// through their own vertices.
pub fn features(
    marched: &Marched,
    layers: Range<usize>,
    field: &Field,
    tangents: &Tangents,
    angle: f64,
) -> (Vec<Feature>, Vec<IVec3>) {
    let (triangles, least_cosine) = (&marched.patch.triangles, angle.cos());
    let tangent = |vertex: u32| tangents.get(vertex).or_else(|| field.tangent_at(marched.site(vertex)));
    let has_crease = |triangle: [u32; 3]| {
        let [Some(a), Some(b), Some(c)] = triangle.map(|vertex| Some(tangent(vertex)?.normal)) else { return false };
        a.dot(b).min(b.dot(c)).min(c.dot(a)) < least_cosine
    };
    let (mut features, mut on_edges) = (Vec::new(), Vec::new());
    for layer in layers {
        checkpoint();
        let in_layer = marched.triangles_in(layer..layer + 1);
        let mut next = in_layer.start;
        for index in in_layer.clone() {
            let [a, b, c] = triangles[index].map(|vertex| tangents.of_vertex[vertex as usize]);
            // Alike are the vertices of a cap, and those that have no tangent.
            if (a == b && b == c) || index < next || !has_crease(triangles[index]) {
                continue;
            }
            let Some((cell, replaced)) = loop_around(marched, index, &in_layer) else { continue };
            next = replaced.end;
            let sides = outline(marched, &replaced, &tangent).and_then(|sides| with_creases(marched, sides, angle));
            let Some(sides) = sides else { continue };
            let feature = Feature { cell, replaced, sides, point: Point::default() };
            let planes = Vec::from_iter(feature.faces().map(plane_of));
            let holds_loop = |plane: &Tangent| {
                feature.sides.iter().all(|side| plane.height(side.position).abs() < marched.tolerance)
            };
            match planes.iter().any(holds_loop) {
                true => on_edges.push(cell),
                false => features.extend(with_point(marched, field, feature, &planes)),
            }
        }
    }
    drop_smooth(marched, field, &mut features);
    if marched.block.border == Border::Open {
        features.iter_mut().for_each(|feature| find_open_ends(marched, field, feature));
    }
    (features, on_edges)
}

/// The cell of a triangle, and the triangles of its loop, which follow one another. `None` in a cell with inner vertices.
fn loop_around(marched: &Marched, index: usize, layer: &Range<usize>) -> Option<(IVec3, Range<usize>)> {
    let triangles = &marched.patch.triangles;
    let cell_of = |index: usize| {
        let sites = triangles[index].map(|vertex| marched.site(vertex));
        (!sites.contains(&VertexSite::Cell)).then(|| VertexSite::cell_of(sites))
    };
    let cell = cell_of(index)?;
    let start = index - (layer.start..index).rev().take_while(|&other| cell_of(other) == Some(cell)).count();
    let end = index + (index..layer.end).take_while(|&other| cell_of(other) == Some(cell)).count();
    // The loops of one cell have no vertex in common.
    let is_apart = |at: usize| {
        let (before, after) = triangles[start..end].split_at(at - start);
        !before.as_flattened().iter().any(|vertex| after.as_flattened().contains(vertex))
    };
    Some((cell, (start..=index).rfind(|&at| is_apart(at))?..(index + 1..=end).find(|&at| is_apart(at))?))
}

/// The sides of a loop's triangles, if it has a tangent at every vertex. None is creased yet.
fn outline(
    marched: &Marched,
    triangles: &Range<usize>,
    tangent: &impl Fn(u32) -> Option<Tangent>,
) -> Option<Vec<Side>> {
    let triangles = &marched.patch.triangles[triangles.clone()];
    let edges = || triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let next = |vertex: u32| edges().find(|&[a, b]| a == vertex && !edges().any(|edge| edge == [b, a]));
    let (count, mut vertex) = (triangles.len() + 2, triangles[0][0]);
    let mut sides = Vec::with_capacity(count);
    for _ in 0..count {
        let position = marched.position(vertex);
        sides.push(Side { vertex, position, tangent: tangent(vertex)?, is_creased: false, open_end: None });
        vertex = next(vertex)?[1];
    }
    (vertex == sides[0].vertex).then_some(sides)
}

/// Marks the creased sides, if there are any, and puts one of them last.
fn with_creases(marched: &Marched, mut sides: Vec<Side>, angle: f64) -> Option<Vec<Side>> {
    let count = sides.len();
    let cosine =
        |sides: &[Side], index: usize| sides[index].tangent.normal.dot(sides[(index + 1) % count].tangent.normal);
    let least_cosine = angle.cos();
    for index in 0..count {
        let (a, b, cosine) = (sides[index], sides[(index + 1) % count], cosine(&sides, index));
        let steps = a.position.distance(b.position) / marched.step;
        sides[index].is_creased = cosine < least_cosine && !a.tangent.turns_into(&b.tangent, steps);
    }
    match sides.iter().filter(|side| side.is_creased).count() {
        0 => return None,
        // An edge that enters the loop must leave it, though it may have become blunter.
        1 => {
            let others = (0..count).filter(|&index| !sides[index].is_creased);
            let sharpest = others.min_by(|&a, &b| cosine(&sides, a).total_cmp(&cosine(&sides, b)))?;
            sides[sharpest].is_creased = true;
        }
        _ => {}
    }
    let last = sides.iter().rposition(|side| side.is_creased)?;
    sides.rotate_left(last + 1);
    Some(sides)
}

fn with_point(marched: &Marched, field: &Field, mut feature: Feature, planes: &[Tangent]) -> Option<Feature> {
    let middle = feature.creases().map(|(a, b)| a.position + b.position).sum::<DVec3>() / (2 * planes.len()) as f64;
    feature.point = meeting_point(planes, middle);
    let point = feature.point.position;
    let between = planes.iter().map(|plane| plane.normal).sum::<DVec3>().normalize_or_zero();
    let beyond = point + between * (point - middle).dot(between).signum() * marched.step;
    (is_within_reach(marched, point, feature.cell) && !field.rules_out(point, (marched.to_indices)(beyond), planes))
        .then_some(feature)
}

/// Whether a point is near a cell, and not beyond the caps.
fn is_within_reach(marched: &Marched, point: DVec3, cell: IVec3) -> bool {
    let indices = (marched.to_indices)(point);
    let limit = marched.margin + marched.block.clearance / 2.0;
    let is_in_grid = indices.cmpge(DVec3::splat(-limit)) & indices.cmple((marched.dims - 1).as_dvec3() + limit);
    is_in_grid.all() && (indices - cell.as_dvec3() - 0.5).abs().max_element() < REACH + 0.5
}

/// Drops the features of loops on which a function turns its normal gradually. Halfway along a creased side it has the
/// normal of one end, unless the feature is a tip, like that of a cone.
fn drop_smooth(marched: &Marched, field: &Field, features: &mut Vec<Feature>) {
    let probes = features.iter().flat_map(|feature| {
        feature
            .creases()
            .map(|(a, b)| a.position.midpoint(b.position))
            .chain([feature.point.position.lerp(feature.centre(), 0.01)])
    });
    let Some(planes) = field.planes_near(&Vec::from_iter(probes.map(marched.to_indices))) else { return };
    let mut planes = planes.into_iter();
    features.retain(|feature| {
        let jumps = |((a, b), halfway): ((&Side, &Side), Option<Tangent>)| {
            let [from, to] = [a, b].map(|side| side.tangent.normal);
            let is_near = |normal: DVec3| normal.distance(from).min(normal.distance(to)) < 0.3 * from.distance(to);
            a.tangent.is_cap || b.tangent.is_cap || halfway.is_some_and(|plane| is_near(plane.normal))
        };
        let jumps = feature.creases().zip(&mut planes).map(jumps).filter(|&jumps| jumps).count();
        let at_point = planes.next().flatten();
        jumps >= 2 || at_point.is_some_and(|plane| plane.height(feature.point.position).abs() < 0.01 * marched.step)
    });
}

/// Finds where the edge leaves the grid, for each creased side that lies in an open border.
fn find_open_ends(marched: &Marched, field: &Field, feature: &mut Feature) {
    let end_of = |(a, b): (&Side, &Side)| {
        let [[least_a, most_a], [least_b, most_b]] = [marched.site(a.vertex).cells()?, marched.site(b.vertex).cells()?];
        let (least, most) = (least_a.max(least_b), most_a.min(most_b));
        let (axis, end) = (0..6)
            .map(|side| (side / 2, side % 2))
            .find(|&(axis, end)| [least[axis] == -1, most[axis] == marched.dims[axis] - 1][end])?;
        let planes = [a.tangent, b.tangent, field.border_plane(axis, end)];
        let Point { position, direction } = meeting_point(&planes, a.position.midpoint(b.position));
        (direction == DVec3::ZERO && is_within_reach(marched, position, feature.cell)).then_some(position)
    };
    let ends = Vec::from_iter(feature.creases().map(end_of));
    feature.sides.iter_mut().filter(|side| side.is_creased).zip(ends).for_each(|(side, end)| side.open_end = end);
}
