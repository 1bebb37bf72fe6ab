//! Restores the corners of contours: a segment whose ends differ in their normals is bent to where their tangents meet.

use std::sync::atomic::Ordering::Relaxed;

use glam::{DMat2, DVec2};
use rstar::primitives::{GeomWithData, Line};
use rstar::{AABB, RTree};

use super::tangents::{Field, Samples, Tangent};
use super::{NEAR, Sharpening};
use isomarch_core::contour::Contour;
use isomarch_core::error::Result;
use isomarch_core::geometry::polygon::{Point, distance_to_segment, side_of};
use isomarch_core::grid::{GridFunction, Header, Level, Section};
use isomarch_core::march::ContourSettings;
use isomarch_core::mesh::{VertexSite, is_crease};

/// How many steps from its segment a corner may lie. That suffices for a tip of 30°.
const REACH: f64 = 4.0;
/// A ring is a piece that marching has broken off a tip if it lies within so many steps of that tip.
const SPECK_MARGIN: f64 = 0.1;

/// A path of a contour, in the section's indices.
struct Path {
    points: Vec<DVec2>,
    is_ring: bool,
    /// Which contour it belongs to.
    contour: usize,
    /// For the segment that starts at each point.
    corners: Vec<Option<DVec2>>,
    is_dropped: bool,
}

impl Path {
    fn segment(&self, index: usize) -> [DVec2; 2] {
        [self.points[index], self.points[(index + 1) % self.points.len()]]
    }

    fn segment_count(&self) -> usize {
        self.points.len() - usize::from(!self.is_ring)
    }
}

/// A segment, with the index of its path.
type Segment = GeomWithData<Line<Point>, usize>;

impl Sharpening {
    /// The contours are in the indices of the section, and each has its level. They stay apart from one another.
    pub fn restore_corners(
        &self,
        contours: &mut [Contour],
        levels: &[Level],
        section: &Section,
        settings: ContourSettings,
    ) -> Result<()> {
        let [width, height] = section.dims;
        let header = Header { rescale: section.rescale, ..Header::new([width, height, 1], section.sample_type)? };
        let function = section.function.as_ref().map(|function| function as &dyn GridFunction);
        // Estimated crossings of two levels could change places on their edge.
        let moves_points = levels.len() == 1 || function.is_some();
        let mut paths = Vec::new();
        for (index, (contour, &level)) in contours.iter().zip(levels).enumerate() {
            let samples = Samples::new(&header, section.samples.bytes(), 0, level, self.angle);
            let field = Field::new(samples, function, &header.placement, settings.border, settings.clearance);
            let finder = Finder { field, section, angle: self.angle, clearance: settings.clearance, moves_points };
            paths.extend(contour.paths().map(|(points, is_ring)| finder.path(points, is_ring, index)));
        }
        drop_harmful(&mut paths, settings.clearance / 4.0);
        self.has_found_any.fetch_or(paths.iter().any(|path| path.corners.iter().any(Option::is_some)), Relaxed);

        let mut paths = paths.into_iter().map(|Path { points, corners, is_dropped, .. }| {
            let points = points.into_iter().zip(corners).flat_map(|(point, corner)| [Some(point), corner]).flatten();
            (!is_dropped).then(|| points.map(Point::from).collect())
        });
        contours.iter_mut().for_each(|contour| contour.replace_paths(&mut paths));
        Ok(())
    }
}

struct Finder<'a> {
    field: Field<'a>,
    section: &'a Section<'a>,
    angle: f64,
    clearance: f64,
    moves_points: bool,
}

impl Finder<'_> {
    fn path(&self, points: &[Point], is_ring: bool, contour: usize) -> Path {
        let site = |&[x, y]: &Point| VertexSite::Edge {
            start: [x.floor() as i32, y.floor() as i32, 0],
            axis: u8::from(x == x.floor()),
        };
        let sites = Vec::from_iter(points.iter().map(site));
        let (marched, mut points) = (points, Vec::from_iter(points.iter().copied().map(DVec2::from)));
        let tangents = self.field.tangents(&sites, |index, position| {
            if self.moves_points {
                points[index] = position.truncate();
            }
        });
        let mut path = Path { corners: vec![None; points.len()], points, is_ring, contour, is_dropped: false };
        for index in 0..path.segment_count() {
            let ends = [index, (index + 1) % sites.len()];
            if tangents.of_vertex[ends[0]] != tangents.of_vertex[ends[1]]
                && let [Some(a), Some(b)] =
                    ends.map(|end| tangents.get(end as u32).or_else(|| self.field.tangent_at(sites[end])))
            {
                path.corners[index] = self.corner(path.segment(index), [a, b]);
            }
        }
        if !self.field.has_function() {
            // As in a mesh, estimates are for the neighbours of corners alone.
            let count = sites.len();
            let is_near = |index: usize| {
                (0..2 * NEAR).any(|step| path.corners[(index + NEAR * count + step - NEAR) % count].is_some())
            };
            (0..count).filter(|&index| !is_near(index)).for_each(|index| path.points[index] = marched[index].into());
        }
        path
    }

    fn corner(&self, segment @ [from, to]: [DVec2; 2], tangents @ [a, b]: [Tangent; 2]) -> Option<DVec2> {
        let normals = tangents.map(|tangent| tangent.normal.truncate());
        let to_plane = self.section.affine.matrix2.inverse().transpose();
        let [in_plane_a, in_plane_b] = normals.map(|normal| (to_plane * normal).extend(0.0));
        if !is_crease(in_plane_a, in_plane_b, self.angle.cos()) || a.turns_into(&b, from.distance(to)) {
            return None;
        }
        let heights = DVec2::from(tangents.map(|tangent| tangent.height(from.extend(0.0))));
        let corner = from - DMat2::from_cols(normals[0], normals[1]).transpose().inverse() * heights;
        // With the inside on its left, a path runs along the normal turned left.
        let is_between = (corner - from).dot(normals[0].perp()) > 0.0 && (to - corner).dot(normals[1].perp()) > 0.0;
        let limit = self.field.margin() + self.clearance / 2.0;
        let last = DVec2::from(self.section.dims.map(|side| side as f64 - 1.0));
        let is_in_grid = corner.cmpge(DVec2::splat(-limit)).all() && corner.cmple(last + limit).all();
        let is_sound =
            is_between && is_in_grid && (3.0 * self.clearance..REACH).contains(&distance_to_segment(corner, segment));
        (is_sound && (a.is_cap || b.is_cap || self.is_on_outline(corner, from.midpoint(to), tangents)))
            .then_some(corner)
    }

    /// The tangents of a tight curve meet off it.
    fn is_on_outline(&self, corner: DVec2, middle: DVec2, tangents: [Tangent; 2]) -> bool {
        let (point, between) = (corner.extend(0.0), (tangents[0].normal + tangents[1].normal).normalize_or_zero());
        let beyond = point + between * (corner - middle).dot(between.truncate()).signum();
        if self.field.rules_out(point, beyond, &tangents) {
            return false;
        }
        let is_near = |plane: &Tangent| plane.height(point).abs() < 0.05;
        self.field.planes_near(&[point]).is_none_or(|planes| planes.iter().flatten().all(is_near))
    }
}

/// Drops the corners that would come within `margin` of another segment or pass over one, and the specks within the rest.
fn drop_harmful(paths: &mut [Path], margin: f64) {
    let segment = |[from, to]: [DVec2; 2], path: usize| Segment::new(Line::new(from.into(), to.into()), path);
    let segments = paths
        .iter()
        .enumerate()
        .flat_map(|(number, path)| (0..path.segment_count()).map(move |index| segment(path.segment(index), number)));
    let mut segments = RTree::bulk_load(segments.collect());
    for number in 0..paths.len() {
        for index in 0..paths[number].segment_count() {
            let Some(corner) = paths[number].corners[index].take() else { continue };
            let [from, to] = paths[number].segment(index);
            let tip = [from, corner, to];
            let (least, most) = (from.min(to).min(corner) - margin, from.max(to).max(corner) + margin);
            let near = segments.locate_in_envelope_intersecting(&AABB::from_corners(least.into(), most.into()));
            let is_in_way = |other: &&Segment| {
                !paths[other.data].is_dropped
                    && meets(tip, [other.geom().from, other.geom().to].map(DVec2::from), margin)
            };
            let in_way = Vec::from_iter(near.filter(is_in_way).map(|other| other.data));
            let is_speck = |&other: &usize| {
                let Path { points, is_ring, contour, .. } = &paths[other];
                // Four points go around one sample, and so around no other ring.
                (other != number && *contour == paths[number].contour && *is_ring && points.len() == 4)
                    && points.iter().all(|&point| distance_to_triangle(point, tip) < SPECK_MARGIN)
            };
            if in_way.iter().all(is_speck) {
                in_way.into_iter().for_each(|speck| paths[speck].is_dropped = true);
                [[from, corner], [corner, to]].into_iter().for_each(|ends| segments.insert(segment(ends, number)));
                paths[number].corners[index] = Some(corner);
            }
        }
    }
}

fn distance_to_triangle(point: DVec2, [a, b, c]: [DVec2; 3]) -> f64 {
    let sides = [[a, b], [b, c], [c, a]];
    let is_within = sides.iter().all(|&side| side_of(side, point) * side_of([a, b], c) >= 0.0);
    if is_within {
        0.0
    } else {
        sides.map(|side| distance_to_segment(point, side)).into_iter().fold(f64::INFINITY, f64::min)
    }
}

/// Whether a segment comes near the triangle that a corner adds, other than at an end that they share.
fn meets(tip @ [from, corner, to]: [DVec2; 3], other: [DVec2; 2], margin: f64) -> bool {
    let parts = |line: [DVec2; 2], ends: [DVec2; 2]| side_of(line, ends[0]) * side_of(line, ends[1]) < 0.0;
    let free_ends = other.into_iter().filter(|&end| end != from && end != to);
    other != [from, to]
        && (free_ends.into_iter().any(|end| distance_to_triangle(end, tip) < margin)
            || distance_to_segment(corner, other) < margin
            || [[from, corner], [corner, to]].into_iter().any(|side| parts(side, other) && parts(other, side)))
}
