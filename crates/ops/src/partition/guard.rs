//! Moves the nodes of a smoothed net back as far as is needed for no faces to cross.
//!
//! While nodes stay in their cells, the pyramids that join each quad to the two ends of its edge do not overlap (Ju and
//! Udeshi, 2006), so quads whose triangles lie within those cannot cross. Any other face can cross only one with which it
//! has a node in common. A plane between the two clears nearly all such pairs, and exact predicates decide the rest.

use std::ops::Range;

use glam::{DVec3, Vec3A};
use itertools::Itertools;

use super::net::Net;
use super::sheets::{Layout, Polygon, Sheets};
use isomarch_core::error::Result;
use isomarch_core::geometry::{triangle, widen};
use isomarch_core::mesh::Csr;
use isomarch_core::observer::Progress;
use isomarch_core::parallel;
use isomarch_core::spatial::are_clearly_apart;

/// A node keeps this part of its move, so many times, and then none.
const KEPT: f32 = 0.7;
const RETREATS: usize = 6;
/// Far above the relative rounding error of the quick tests.
const MARGIN: f32 = 1e-4;

pub(super) struct Guard<'a> {
    pub layout: &'a Layout<'a>,
    /// The polygons at each node.
    pub polygons: Csr<u32>,
    pub progress: Progress<'a>,
}

/// A face, with its points as seen from a vertex near it.
struct Face {
    polygon: Polygon,
    points: [Vec3A; 8],
    centre: Vec3A,
    is_proven: bool,
}

impl Guard<'_> {
    /// Tests the faces at the nodes of the layers `tested`, and moves those of `free`. Both must have been placed, with
    /// the layer on each side. No faces may cross once the free nodes are at rest.
    pub fn run(&self, net: &mut Net, sheets: &mut Sheets, tested: Range<usize>, free: Range<usize>) -> Result<()> {
        let quads = net.quads_of(tested.start..tested.end + 1);
        let (tested, free) = (net.nodes_of(tested), net.nodes_of(free));
        let mut is_due = vec![false; net.moves.len()];
        let unproven = quads.filter(|&quad| !sheets.cuts[quad].is_proven).map(|quad| net.lists.quads[quad].nodes);
        for nodes in unproven.chain(sheets.polygons.iter().map(|polygon| polygon.nodes)) {
            nodes.into_iter().for_each(|node| is_due[node as usize] = true);
        }
        let mut due = Vec::from_iter(tested.clone().filter(|&node| is_due[node]));
        for round in 0.. {
            (self.progress)(1.0)?;
            let of_chunk = |nodes: &[usize]| {
                let (mut faces, mut culprits) = (Vec::new(), Vec::new());
                nodes.iter().for_each(|&node| self.test(net, sheets, node, &mut faces, &mut culprits));
                culprits
            };
            let culprits = parallel::map(due.chunks(1 << 10), of_chunk).into_iter().flatten().map(|node| node as usize);
            let can_retreat = |node: &usize| free.contains(node) && net.moves[*node] != Vec3A::ZERO;
            let culprits = Vec::from_iter(culprits.filter(can_retreat).sorted_unstable().dedup());
            if culprits.is_empty() {
                break;
            }
            culprits.iter().for_each(|&node| net.moves[node] *= if round < RETREATS { KEPT } else { 0.0 });
            culprits.iter().for_each(|&node| sheets.place_node(net, self.layout, node));
            let around =
                culprits.iter().flat_map(|&node| net.quads_at(node)).flat_map(|quad| net.lists.quads[quad].nodes);
            due = around
                .map(|node| node as usize)
                .filter(|node| tested.contains(node))
                .sorted_unstable()
                .dedup()
                .collect();
        }
        Ok(())
    }

    /// Adds the nodes of the faces at a node that cross. `faces` is scratch.
    fn test(&self, net: &Net, sheets: &Sheets, node: usize, faces: &mut Vec<Face>, culprits: &mut Vec<u32>) {
        let quads = net.quads_at(node).filter(|&quad| !net.lists.quads[quad].has_split);
        let quads = quads.map(|quad| (sheets.quad(net, quad), sheets.cuts[quad].is_proven));
        let polygons = self.polygons.get(node).iter().map(|&index| (sheets.polygons[index as usize], false));
        let (point, mut origin) = (|vertex: u32| Vec3A::from(sheets.positions[vertex as usize]), None);
        faces.clear();
        faces.extend(quads.chain(polygons).map(|(polygon, is_proven)| {
            let (origin, mut points) = (*origin.get_or_insert(point(polygon.vertices()[0])), [Vec3A::ZERO; 8]);
            points
                .iter_mut()
                .zip(polygon.vertices())
                .for_each(|(slot, &vertex)| *slot = (point(vertex) - origin) * self.layout.scale);
            let centre = points.iter().sum::<Vec3A>() / polygon.vertices().len() as f32;
            Face { polygon, points, centre, is_proven }
        }));
        let position = |vertex: u32| widen(sheets.positions[vertex as usize]);
        let power_of_two = f32::from_bits(self.layout.scale.to_bits() & f32::INFINITY.to_bits());
        let cross = |(a, b)| {
            !are_clearly_apart([a, b], |vertex| point(vertex) * power_of_two) && triangle::intersect(a, b, position)
        };
        for (index, face) in faces.iter().enumerate() {
            let own = face.polygon.triangles();
            if !face.is_proven && face.polygon.nodes[0] as usize == node && !face.is_simple() {
                let is_flat = |corners: [u32; 3]| triangle::normal(corners.map(position)) == DVec3::ZERO;
                if own.clone().any(is_flat) || own.clone().array_combinations().any(|[a, b]| cross((a, b))) {
                    culprits.extend(face.polygon.nodes);
                }
            }
            for other in faces[..index].iter().filter(|other| !(face.is_proven && other.is_proven)) {
                // Each pair is tested at the last node that it has in common.
                let is_common = |each: &u32| *each as usize > node && other.polygon.nodes.contains(each);
                if !face.polygon.nodes.iter().any(is_common)
                    && !face.is_apart_from(other)
                    && own.clone().cartesian_product(other.polygon.triangles()).any(cross)
                {
                    culprits.extend(face.polygon.nodes.into_iter().chain(other.polygon.nodes));
                }
            }
        }
    }
}

impl Face {
    fn points(&self) -> &[Vec3A] {
        &self.points[..self.polygon.vertices().len()]
    }

    /// Whether its triangles clearly lie side by side, as seen from some direction.
    fn is_simple(&self) -> bool {
        let rays = || self.points()[1..].iter().map(|point| *point - self.points[0]);
        let normal = rays().tuple_windows().map(|(a, b)| a.cross(b)).sum::<Vec3A>().normalize_or_zero();
        let first = self.points[1] - self.points[0];
        self.polygon.turned == 0
            && rays().tuple_windows().all(|(a, b)| a.cross(b).dot(normal).min(first.cross(b).dot(normal)) > MARGIN)
    }

    /// Whether a plane through the vertices that they share has the rest of each clearly on its own side.
    #[inline]
    fn is_apart_from(&self, other: &Self) -> bool {
        let (mut shared, mut count, mut are_shared) = ([Vec3A::ZERO; 2], 0, [0u8; 2]);
        for (place, vertex) in self.polygon.vertices().iter().enumerate() {
            if let Some(other_place) = other.polygon.vertices().iter().position(|each| each == vertex) {
                (shared[count % 2], count) = (self.points[place], count + 1);
                are_shared = [are_shared[0] | 1 << place, are_shared[1] | 1 << other_place];
            }
        }
        let side = if count == 2 { (shared[1] - shared[0]).normalize_or_zero() } else { Vec3A::ZERO };
        let way_to = |centre: Vec3A| (centre - shared[0] - side * side.dot(centre - shared[0])).normalize_or_zero();
        let normal = if count == 0 { self.centre - other.centre } else { way_to(self.centre) - way_to(other.centre) };
        let least = |face: &Self, are_shared: u8, normal: Vec3A| {
            let apart = face.points().iter().enumerate().filter(|(place, _)| are_shared >> place & 1 == 0);
            apart.fold(f32::INFINITY, |least, (_, point)| least.min(normal.dot(*point - shared[0])))
        };
        let heights = [least(self, are_shared[0], normal), least(other, are_shared[1], -normal)];
        count <= 2 && if count == 0 { heights[0] + heights[1] } else { heights[0].min(heights[1]) } > MARGIN
    }
}
