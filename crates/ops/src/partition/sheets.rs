//! The vertices and the polygons of a net in the output's coordinates, and their triangles.

use std::ops::Range;

use glam::{DVec3, IVec3, Vec3A};

use super::cells::{PADDING, Split, around, is_label, step_to, towards};
use super::net::{Net, Quad};
use isomarch_core::grid::Placement;
use isomarch_core::mesh::{BACKGROUND, Csr, LabelPatch};
use isomarch_core::parallel;

/// Six times the volume of the thinnest pyramid that is trusted, beside what rounding may take.
const LEAST_VOLUME: f32 = 1e-3;

/// Where the vertices of a job go.
pub(super) struct Layout<'a> {
    pub placement: &'a Placement,
    /// The inverse of the longest step.
    pub scale: f32,
    /// The kernel's.
    pub clearance: f32,
    /// How far the octahedron of a split cell reaches.
    pub spread: f32,
    /// How far within the outer faces of the voxels the surface ends, and whether it is open there.
    pub inset: f32,
    pub is_open: bool,
}

/// A convex face, or one that was before smoothing. Its triangles fan out from its first vertex.
#[derive(Clone, Copy, Default)]
pub(super) struct Polygon {
    corners: [u32; 8],
    count: usize,
    /// So many of its first sides have a fan of their own instead, from the next vertex but one.
    pub turned: usize,
    /// The regions behind it and ahead.
    sides: [u32; 2],
    /// Those of its vertices, with repeats.
    pub nodes: [u32; 4],
}

impl Polygon {
    pub fn vertices(&self) -> &[u32] {
        &self.corners[..self.count]
    }

    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> + Clone {
        (0..self.count - 2).map(|index| triangle(index, self.turned).map(|place| self.corners[place]))
    }
}

/// The places of a triangle's corners among those of its polygon.
#[inline]
fn triangle(index: usize, turned: usize) -> [usize; 3] {
    if index < turned { [turned + 1, index, index + 1] } else { [0, index + 1, index + 2] }
}

/// How a quad without a split cell is cut.
#[derive(Clone, Copy, Default)]
pub(super) struct Cut {
    /// Along the diagonal from its second corner.
    is_turned: bool,
    /// Its triangles lie within the two pyramids that join it to the ends of its edge.
    pub is_proven: bool,
}

#[derive(Default)]
pub(super) struct Sheets {
    /// The first vertex of each node, and the number of all.
    firsts: Vec<u32>,
    pub positions: Vec<[f32; 3]>,
    pub cuts: Vec<Cut>,
    /// The faces at split cells, by the last node of each.
    pub polygons: Vec<Polygon>,
}

impl Net {
    fn split_at(&self, node: u32) -> Option<&Split> {
        let splits = self.lists.nodes[node as usize].case.is_split.then_some(&self.lists.splits)?;
        splits.get(splits.partition_point(|split| split.node < node))
    }
}

impl Sheets {
    /// Numbers the vertices and finds the polygons. They are not placed yet.
    pub fn build(&mut self, net: &Net) {
        self.firsts.clear();
        let mut extra = 0;
        for split in &net.lists.splits {
            self.firsts.extend(self.firsts.len() as u32 + extra..=split.node + extra);
            extra += split.vertices() as u32 - 1;
        }
        self.firsts.extend(self.firsts.len() as u32 + extra..=net.moves.len() as u32 + extra);
        self.positions.resize(net.moves.len() + extra as usize, [0.0; 3]);
        self.cuts.resize(net.lists.quads.len(), Cut::default());
        let of_layer = |z: usize| {
            let (nodes, quads) = (net.nodes_of(z..z + 1), &net.lists.quads[net.quads_of(z..z + 1)]);
            let mut polygons =
                Vec::from_iter(quads.iter().filter(|quad| quad.has_split).map(|quad| self.chamfered(net, quad)));
            let first = net.lists.splits.partition_point(|split| (split.node as usize) < nodes.start);
            let splits = net.lists.splits[first..].iter().take_while(|split| (split.node as usize) < nodes.end);
            splits.for_each(|split| self.add_small_pieces(net, split, &mut polygons));
            polygons.sort_by_key(|polygon| polygon.nodes[0]);
            polygons
        };
        self.polygons =
            parallel::map(net.layers.start + usize::from(net.layers.start > 0)..net.layers.end, of_layer).concat();
    }

    /// For each node, the polygons that have it.
    pub fn polygons_by_node(&self) -> Csr<u32> {
        let nodes = |(index, &Polygon { nodes, .. }): (u32, &Polygon)| {
            (0..4).filter(move |&place| !nodes[..place].contains(&nodes[place])).map(move |place| (nodes[place], index))
        };
        Csr::new(self.firsts.len(), (0..).zip(&self.polygons).flat_map(nodes))
    }

    /// A vertex of a node, with where it lies before smoothing, as seen from a cell. It is towards a side and next to
    /// another if the node is split.
    fn corner(&self, net: &Net, node: u32, [side, next_to]: [usize; 2], origin: IVec3) -> (u32, Vec3A) {
        let (own, first) = (&net.lists.nodes[node as usize], self.firsts[node as usize]);
        let centre = (own.cell - origin).as_vec3a();
        let Some(split) = net.split_at(node) else { return (first, centre) };
        let offset = 2.0 * towards(side) + towards(if split.prisms[side].is_some() { next_to } else { side });
        (
            first + split.vertex(side, next_to) as u32,
            centre + Vec3A::select(net.on_border(own), Vec3A::ZERO, offset / 12.0),
        )
    }

    /// A voxel's face, less the corners that split cells have cut off.
    fn chamfered(&self, net: &Net, quad: &Quad) -> Polygon {
        let side = |way: Vec3A| 2 * way.abs().max_position() + usize::from(way.element_sum() > 0.0);
        let ([along, across], origin) = (quad.sides(), net.lists.nodes[quad.nodes[0] as usize].cell);
        let ways = [along, across, -along, -across].map(side);
        let corners = (0..4).flat_map(|place| {
            let [back, on] = [ways[(place + 3) % 4] ^ 1, ways[place]];
            [[back, on], [on, back]].map(|sides| self.corner(net, quad.nodes[place], sides, origin))
        });
        polygon(corners, quad.bodies.map(|body| net.region_of[body as usize]), along.cross(across), quad.nodes)
    }

    /// The faces of a split cell's octahedron, and of the prisms that lead to it from earlier cells.
    fn add_small_pieces(
        &self,
        net: &Net,
        split @ &Split { node, regions, octahedron, .. }: &Split,
        all: &mut Vec<Polygon>,
    ) {
        let corner = |at: u32, sides| self.corner(net, at, sides, net.lists.nodes[node as usize].cell);
        let mut add = |corners: &[(u32, Vec3A)], [from, to]: [u32; 2], normal: Vec3A, other: u32| {
            let (sides, sign) =
                if to.wrapping_sub(1) < from.wrapping_sub(1) { ([to, from], -1.0) } else { ([from, to], 1.0) };
            if from != to && is_label(sides[0]) {
                all.push(polygon(corners.iter().copied(), sides, sign * normal, [node, node, other, other]));
            }
        };
        let sides_at = |voxel: usize| [0, 1, 2].map(|axis| 2 * axis + (voxel >> axis & 1));
        let way_to = |voxel: usize| step_to(voxel).as_vec3a() - 0.5;
        for (voxel, region) in regions.into_iter().enumerate().filter(|&(_, region)| region != octahedron) {
            let [x, y, z] = sides_at(voxel);
            let corners = [[x, z], [x, y], [y, x], [y, z], [z, y], [z, x]].map(|sides| corner(node, sides));
            add(&corners, [octahedron, region], way_to(voxel), node);
        }
        for (side, prism) in (0..6).filter_map(|side| Some((side, split.prisms[side]?))) {
            let [next, last] = [1, 2].map(|turn| (side / 2 + turn) % 3);
            let ring = [2 * next, 2 * last, 2 * next + 1, 2 * last + 1];
            add(&ring.map(|next_to| corner(node, [side, next_to])), [octahedron, prism], towards(side), node);
            let other = net.lists.neighbours[node as usize][side];
            for voxel in around(side).into_iter().filter(|_| side % 2 == 0) {
                let [a, b] = [next, last].map(|axis| sides_at(voxel)[axis]);
                let ends = [(node, [side, a]), (node, [side, b]), (other, [side + 1, b]), (other, [side + 1, a])];
                add(&ends.map(|(at, sides)| corner(at, sides)), [prism, regions[voxel]], way_to(voxel), other);
            }
        }
    }

    /// Puts the vertices of some layers where their nodes now are, and cuts the quads between those.
    pub fn place(&mut self, net: &Net, layout: &Layout, layers: Range<usize>) {
        let (firsts, mut rest) = (&self.firsts, &mut self.positions[..]);
        let vertices = |z: usize| {
            let nodes = net.nodes_of(z..z + 1);
            firsts[nodes.start] as usize..firsts[nodes.end] as usize
        };
        rest = &mut rest[vertices(layers.start).start..];
        let by_layer = layers.clone().filter_map(|z| Some((z, rest.split_off_mut(..vertices(z).len())?)));
        parallel::for_each(by_layer, |(z, mut positions)| {
            for node in net.nodes_of(z..z + 1) {
                let own = positions.split_off_mut(..(firsts[node + 1] - firsts[node]) as usize).unwrap_or_default();
                layout.place(net, node, own);
            }
        });
        let quads = net.quads_of(layers);
        parallel::update(&mut self.cuts[quads.clone()], |index, cut| {
            *cut = layout.cut(net, &net.lists.quads[quads.start + index])
        });
    }

    /// The same for one node that has moved.
    pub fn place_node(&mut self, net: &Net, layout: &Layout, node: usize) {
        layout.place(net, node, &mut self.positions[self.firsts[node] as usize..self.firsts[node + 1] as usize]);
        net.quads_at(node).for_each(|quad| self.cuts[quad] = layout.cut(net, &net.lists.quads[quad]));
    }

    /// A quad that has no split cell. It has no sides.
    #[inline]
    pub fn quad(&self, net: &Net, index: usize) -> Polygon {
        let nodes = net.lists.quads[index].nodes;
        let [a, b, c, d] = nodes.map(|node| self.firsts[node as usize]);
        let corners = if self.cuts[index].is_turned { [b, c, d, a, 0, 0, 0, 0] } else { [a, b, c, d, 0, 0, 0, 0] };
        Polygon { corners, count: 4, turned: 0, sides: [0; 2], nodes }
    }

    /// The faces that some layers end, with the vertices of those and of the layer below.
    pub fn fill(&self, net: &Net, layout: &Layout, layers: Range<usize>, labels: &mut LabelPatch) {
        let start = |z: usize| self.firsts[net.nodes_of(z..z + 1).start] as usize;
        let (first, end) = (start(layers.start.saturating_sub(1)), start(layers.end));
        let LabelPatch { patch, sides, regions, .. } = labels;
        patch.vertices.clear();
        patch.vertices.extend_from_slice(&self.positions[first..end]);
        (patch.repeated, patch.continued) = (start(layers.start) - first, end - start(layers.end - 1));

        let polygons_of = |z: usize| {
            let Range { start, end } = net.nodes_of(z..z + 1);
            let [start, end] =
                [start, end].map(|node| self.polygons.partition_point(|each| (each.nodes[0] as usize) < node));
            &self.polygons[start..end]
        };
        let count = |z: usize| {
            let quads = net.lists.quads[net.quads_of(z..z + 1)].iter().filter(|quad| !quad.has_split).count();
            2 * quads + polygons_of(z).iter().map(|polygon| polygon.count - 2).sum::<usize>()
        };
        let counts = parallel::map(layers.clone(), count);
        let total = counts.iter().sum();
        parallel::join(|| parallel::resize(&mut patch.triangles, total), || parallel::resize(sides, total));
        let mut rest = (&mut patch.triangles[..], &mut sides[..]);
        let shares =
            counts.iter().filter_map(|&count| rest.0.split_off_mut(..count).zip(rest.1.split_off_mut(..count)));
        let is_mirrored = layout.placement.affine.matrix3.determinant() < 0.0;
        parallel::for_each(layers.clone().zip(shares), |(z, (triangles, sides))| {
            let mut slots = triangles.iter_mut().zip(sides);
            let mut add = |[a, b, c]: [u32; 3], [behind, ahead]: [u32; 2]| {
                let Some((triangle, sides)) = slots.next() else { return };
                *triangle = if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|vertex| vertex - first as u32);
                *sides = [behind, if ahead == PADDING && !layout.is_open { BACKGROUND } else { ahead }];
            };
            for index in net.quads_of(z..z + 1).filter(|&index| !net.lists.quads[index].has_split) {
                let [a, b, c, d, ..] = self.quad(net, index).corners;
                let sides = net.lists.quads[index].bodies.map(|body| net.region_of[body as usize]);
                [[a, b, c], [a, c, d]].into_iter().for_each(|triangle| add(triangle, sides));
            }
            polygons_of(z)
                .iter()
                .for_each(|polygon| polygon.triangles().for_each(|triangle| add(triangle, polygon.sides)));
        });
        regions.clone_from(&net.regions);
        labels.layers = layers;
        if layout.is_open {
            labels.open(&Vec::from_iter(labels.sides.iter().map(|sides| sides[1] != PADDING)));
        }
    }
}

/// The polygon of some vertices in order, with repeats, that faces along `normal`. At the border three of them can be in
/// line, and those must not make a triangle.
fn polygon(corners: impl Iterator<Item = (u32, Vec3A)>, sides: [u32; 2], normal: Vec3A, nodes: [u32; 4]) -> Polygon {
    let (mut all, mut count) = ([(0, Vec3A::ZERO); 8], 0);
    for corner in corners {
        if !all[..count].iter().any(|known| known.0 == corner.0) {
            (all[count], count) = (corner, count + 1);
        }
    }
    let all = &mut all[..count];
    let area = |all: &[(u32, Vec3A)], apex: usize, places: [usize; 3]| {
        let [a, b, c] =
            places.map(|place| all[if apex + place < count { apex + place } else { apex + place - count }].1);
        (b - a).cross(c - a).dot(normal)
    };
    if (0..count - 2).map(|index| area(all, 0, triangle(index, 0))).sum::<f32>() < 0.0 {
        all.reverse();
    }
    let best = |turned: usize| {
        let least_area =
            |apex| (0..count - 2).map(|index| area(all, apex, triangle(index, turned))).fold(f32::INFINITY, f32::min);
        (0..count).map(|apex| (least_area(apex), apex, turned)).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    // In a grid that is one voxel thin, every vertex may be in line with two others, and one fan will not do.
    let (_, apex, turned) =
        (0..count - 2).filter_map(best).find(|best| best.0 > 1e-4).or_else(|| best(0)).unwrap_or_default();
    all.rotate_left(apex);
    let corners = std::array::from_fn(|place| all.get(place).map_or(0, |corner| corner.0));
    Polygon { corners, count, turned, sides, nodes }
}

impl Layout<'_> {
    #[inline]
    fn place(&self, net: &Net, node: usize, positions: &mut [[f32; 3]]) {
        let own = &net.lists.nodes[node];
        let mut centre = own.cell.as_dvec3() - 0.5 + net.moves[node].as_dvec3();
        if self.inset > 0.0 {
            let margin = 0.5 - f64::from(self.inset);
            let within = centre.clamp(DVec3::splat(-margin), (net.dims - 1).as_dvec3() + margin);
            centre = DVec3::select(<[bool; 3]>::from(net.on_border(own)).into(), within, centre);
        }
        let position = |indices: DVec3| self.placement.position(indices).as_vec3().into();
        let Some(split) = net.split_at(node as u32) else { return positions[0] = position(centre) };
        for (slot, offset) in positions.iter_mut().zip(split.offsets()) {
            *slot = position(centre + Vec3A::select(net.on_border(own), Vec3A::ZERO, offset * self.spread).as_dvec3());
        }
    }

    /// Takes the shorter diagonal, unless only the other is proven.
    #[inline]
    fn cut(&self, net: &Net, quad: &Quad) -> Cut {
        let [along, across] = quad.sides();
        let (middle, half) = (0.5 * (along + across), 0.5 * along.cross(across));
        let moved = |corner: usize| net.moves[quad.nodes[corner] as usize] - middle;
        let [a, b, c, d] = [moved(0), moved(1) + along, moved(2) + along + across, moved(3) + across];
        let parts_ends = |[a, b, c]: [Vec3A; 3]| {
            let normal = (b - a).cross(c - a);
            normal.dot(half) - normal.dot(a).abs() > LEAST_VOLUME + 4.0 * self.clearance
        };
        let is_proven = |is_turned: bool| match is_turned {
            true => parts_ends([b, c, d]) && parts_ends([b, d, a]),
            false => parts_ends([a, b, c]) && parts_ends([a, c, d]),
        };
        // The proof needs a grid that is evenly spaced, with its ends where they were.
        let is_even = self.placement.plane_origins.is_none()
            && !(self.inset > 0.0
                && quad.nodes.iter().any(|&node| net.on_border(&net.lists.nodes[node as usize]).any()));
        let shorter = b.distance_squared(d) < a.distance_squared(c);
        match [shorter, !shorter].into_iter().find(|&is_turned| is_proven(is_turned)) {
            Some(is_turned) => Cut { is_turned, is_proven: is_even },
            None => Cut { is_turned: shorter, is_proven: false },
        }
    }
}
