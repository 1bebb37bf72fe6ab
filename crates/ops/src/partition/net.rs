//! The faces between the voxels of different regions in some layers, with a node in each cell that they pass through.

use std::ops::Range;

use glam::{BVec3A, IVec3, Vec3A};

use super::bodies::{Bodies, Body};
use super::cells::{Case, PADDING, Rule, Split, around, is_label, sets_of};
use super::junctions::JunctionEdge;
use super::runs::Run;
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::CROP;
use isomarch_core::memory::{expect, reserve};
use isomarch_core::mesh::{BACKGROUND, CaseAreas, Region};
use isomarch_core::parallel;
use isomarch_core::spatial::box_tree::lanes;

/// Layers are built side by side in groups of so many.
const GROUP_LAYERS: usize = 10;
/// Leaves room in 32 bits for the vertices of split cells, and for their triangles.
const MAX_NODES: usize = 1 << 28;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Node {
    /// The sample at the cell's last corner.
    pub cell: IVec3,
    pub case: Case,
    /// The first of the quads across the edges from its first corner.
    pub first_quad: u32,
}

/// A voxel's face. It faces from the first of its bodies to the second.
#[derive(Clone, Copy, Default)]
pub(super) struct Quad {
    pub nodes: [u32; 4],
    pub bodies: [u32; 2],
    pub axis: u8,
    /// It faces against that axis.
    pub is_reversed: bool,
    pub has_split: bool,
    /// How many quads along the same axis its nodes have in all.
    pub parallels: u8,
}

/// What the cells of a job are made by.
pub(super) struct Design<'a> {
    pub rule: Rule,
    pub dims: IVec3,
    pub conform: bool,
    pub areas: Option<&'a CaseAreas>,
    /// A surface ends at the outer samples, and so the cells around them add nothing to its area.
    pub is_cut_off: bool,
}

/// The lists of some layers, in the order of the cells.
#[derive(Default)]
pub(super) struct Lists {
    pub nodes: Vec<Node>,
    /// For each node, the one that a surface leads to through each side, or else itself.
    pub neighbours: Vec<[u32; 6]>,
    pub quads: Vec<Quad>,
    pub splits: Vec<Split>,
    pub junctions: Vec<JunctionEdge>,
    /// The first node and the first quad of each layer.
    starts: Vec<[usize; 2]>,
}

/// Positions are indices of the grid. The first layer has no quads.
#[derive(Default)]
pub(super) struct Net {
    pub dims: IVec3,
    pub layers: Range<usize>,
    pub lists: Lists,
    /// The last is the padding.
    pub bodies: Vec<Body>,
    pub region_of: Vec<u32>,
    /// The background, and then the labels as they rise. They have the sums of the slab's own layers.
    pub regions: Vec<Region>,
    /// How far smoothing has moved each node from the centre of its cell.
    pub moves: Vec<Vec3A>,
    groups: Vec<Group>,
}

/// Its first nodes are those of the layer below, unless it is the first.
#[derive(Default)]
struct Group {
    lists: Lists,
    areas: Vec<f64>,
    /// The node in each cell of the even and of the odd layer. Only cells that have one are set.
    node_at: [Vec<u32>; 2],
}

/// The labels around the cells of some layers.
struct Source<'a> {
    design: &'a Design<'a>,
    bodies: &'a Bodies<'a>,
    first_plane: usize,
    region_of: &'a [u32],
    /// The layers that count towards the sums, and how many regions there are.
    own: Range<usize>,
    regions: usize,
}

impl Net {
    /// `bodies` are those of the planes that these layers lie between.
    pub fn build(&mut self, design: &Design, bodies: Bodies, [layers, own]: [Range<usize>; 2]) -> Result<()> {
        // Each run ends in a face, and has about two more along each of the other axes.
        expect::<[u8; 1000]>(bodies.planes.iter().map(|plane| plane.runs.len() + 1 - plane.rows.len()).sum());
        let mut labels = Vec::from_iter(bodies.all.iter().map(|body| body.label).filter(|&label| label != 0));
        labels.sort_unstable();
        labels.dedup();
        let region = |body: &Body| labels.binary_search(&body.label).map_or(BACKGROUND, |index| index as u32 + 1);
        self.region_of = bodies.all.iter().map(region).chain([PADDING]).collect();
        self.regions = [0].iter().chain(&labels).map(|&label| Region { label, ..Region::default() }).collect();
        let first_plane = layers.start.saturating_sub(1);
        for z in own.start..own.end.min(design.dims.z as usize) {
            for (runs, bodies) in (0..design.dims.y as usize).map(|y| bodies.row(y, z - first_plane)) {
                runs.iter().zip(bodies).fold(0, |start, (run, &body)| {
                    self.regions[self.region_of[body as usize] as usize].voxels += i64::from(run.end - start);
                    run.end
                });
            }
        }

        let regions = self.regions.len();
        let source = Source { design, bodies: &bodies, first_plane, region_of: &self.region_of, own, regions };
        // Nothing lies below the grid's first layer, so that has all its quads.
        let starts = (layers.start + usize::from(layers.start > 0)..layers.end).step_by(GROUP_LAYERS);
        self.groups.resize_with(starts.len(), Group::default);
        parallel::for_each(self.groups.iter_mut().zip(starts), |(group, start)| {
            group.fill(&source, start..layers.end.min(start + GROUP_LAYERS))
        });
        if self.groups.iter().map(|group| group.lists.nodes.len()).sum::<usize>() > MAX_NODES {
            bail!(TooLarge, "a slab of the labels has over 2^28 corners of voxels on their surfaces; choose a {CROP}");
        }
        self.lists.join(&self.groups);
        for group in &self.groups {
            self.regions.iter_mut().zip(&group.areas).for_each(|(region, area)| region.smooth_area += area);
        }
        self.moves.clear();
        parallel::resize(&mut self.moves, self.lists.nodes.len());
        (self.dims, self.layers, self.bodies) = (design.dims, layers, bodies.all);
        self.bodies.push(Body { touches_border: true, ..Body::default() });
        Ok(())
    }

    /// The nodes and the quads of those of these layers that it has.
    fn of_layers(&self, layers: Range<usize>, list: usize) -> Range<usize> {
        let start =
            |layer: usize| self.lists.starts[layer.clamp(self.layers.start, self.layers.end) - self.layers.start][list];
        start(layers.start)..start(layers.end.max(layers.start))
    }

    pub fn nodes_of(&self, layers: Range<usize>) -> Range<usize> {
        self.of_layers(layers, 0)
    }

    pub fn quads_of(&self, layers: Range<usize>) -> Range<usize> {
        self.of_layers(layers, 1)
    }

    /// The axes along which a node lies in the border of the grid.
    #[inline]
    pub fn on_border(&self, node: &Node) -> BVec3A {
        let is_on = node.cell.cmpeq(IVec3::ZERO) | node.cell.cmpeq(self.dims);
        BVec3A::from(<[bool; 3]>::from(is_on))
    }

    /// The quads that have a node. It must not be in the first or the last layer, unless that is the grid's.
    #[inline]
    pub fn quads_at(&self, node: usize) -> impl Iterator<Item = usize> {
        let Lists { nodes, neighbours, .. } = &self.lists;
        lanes(nodes[node].case.edges.into()).map(move |edge| {
            let (axis, steps) = (edge / 4, [[0, 0], [1, 0], [1, 1], [0, 1]][edge % 4]);
            let step = |node: usize, turn: usize| match steps[turn - 1] {
                0 => node,
                _ => neighbours[node][(axis + turn) % 3 * 2 + 1] as usize,
            };
            let owner = &nodes[step(step(node, 1), 2)];
            owner.first_quad as usize + (owner.case.edges & 0x111 & ((1 << (4 * axis)) - 1)).count_ones() as usize
        })
    }
}

impl Lists {
    fn clear(&mut self) {
        self.nodes.clear();
        self.neighbours.clear();
        self.quads.clear();
        self.splits.clear();
        self.junctions.clear();
        self.starts.clear();
    }

    fn join(&mut self, groups: &[Group]) {
        self.clear();
        let total = |count: fn(&Lists) -> usize| groups.iter().map(|group| count(&group.lists)).sum();
        // For each group: its lists, how many nodes it has borrowed, and the numbers among all of its first node and quad.
        let (mut places, mut ends) = (Vec::new(), [0; 2]);
        for (index, Group { lists, .. }) in groups.iter().enumerate() {
            let (layers, borrowed) =
                if index == 0 { (&lists.starts[..], 0) } else { (&lists.starts[1..], lists.starts[1][0]) };
            let [first, first_quad] = [ends[0] - borrowed, ends[1]];
            self.starts.extend(layers.iter().map(|[node, quad]| [first + node, first_quad + quad]));
            places.push((lists, borrowed, first as u32, first_quad as u32));
            ends = [first + lists.nodes.len(), first_quad + lists.quads.len()];
        }
        self.starts.push(ends);
        let Self { nodes, neighbours, quads, splits, junctions, .. } = self;
        let join_nodes = || {
            reserve(nodes, ends[0]);
            reserve(neighbours, ends[0]);
            for &(lists, borrowed, first, first_quad) in &places {
                nodes.extend(
                    lists.nodes[borrowed..]
                        .iter()
                        .map(|&node| Node { first_quad: first_quad + node.first_quad, ..node }),
                );
                let (lent, own) = lists.neighbours.split_at(borrowed);
                neighbours[first as usize..].iter_mut().zip(lent).for_each(|(all, lent)| all[5] = first + lent[5]);
                neighbours.extend(own.iter().map(|own| own.map(|node| first + node)));
            }
        };
        let join_rest = || {
            reserve(quads, total(|lists| lists.quads.len()));
            for &(lists, borrowed, first, _) in &places {
                quads.extend(
                    lists.quads.iter().map(|&quad| Quad { nodes: quad.nodes.map(|node| first + node), ..quad }),
                );
                let own = lists.splits.iter().filter(|split| split.node as usize >= borrowed);
                splits.extend(own.map(|&split| Split { node: first + split.node, ..split }));
                junctions.extend(lists.junctions.iter().map(|&edge| JunctionEdge { node: first + edge.node, ..edge }));
            }
        };
        parallel::join(join_nodes, join_rest);
    }
}

impl Group {
    fn fill(&mut self, source: &Source, layers: Range<usize>) {
        let Self { lists, areas, node_at } = self;
        let Design { dims, conform, is_cut_off, .. } = *source.design;
        let row = dims.x as usize + 1;
        node_at.iter_mut().for_each(|layer| layer.resize(row * (dims.y as usize + 1), 0));
        lists.clear();
        areas.clear();
        areas.resize(source.design.areas.map_or(0, |_| source.regions), 0.0);
        for z in layers.start.saturating_sub(1)..layers.end {
            lists.starts.push([lists.nodes.len(), lists.quads.len()]);
            let is_own = z >= layers.start;
            let case_areas = source.design.areas.filter(|_| is_own && source.own.contains(&z));
            let [even, odd] = node_at;
            let (here, below) = if z % 2 == 0 { (even, odd) } else { (odd, even) };
            for y in 0..=dims.y as usize {
                source.for_each_cell(y, z, |x, bodies, regions, case| {
                    let (at, node, cell) =
                        (y * row + x, lists.nodes.len() as u32, IVec3::new(x as i32, y as i32, z as i32));
                    here[at] = node;
                    lists.nodes.push(Node { cell, case, first_quad: lists.quads.len() as u32 });
                    let mut neighbours = [node; 6];
                    let before = [here[at.saturating_sub(1)], here[at.saturating_sub(row)], below[at]];
                    for axis in (0..2 + usize::from(is_own)).filter(|axis| case.surfaces >> (2 * axis) & 1 == 1) {
                        neighbours[2 * axis] = before[axis];
                        lists.neighbours[before[axis] as usize][2 * axis + 1] = node;
                    }
                    lists.neighbours.push(neighbours);
                    if case.is_split {
                        lists.splits.push(Split::new(node, *regions, conform));
                    }
                    if is_own {
                        lists.add_faces(case, bodies, regions);
                    }
                    if let Some(all) = case_areas.filter(|_| !(is_cut_off && regions.contains(&PADDING))) {
                        let labels = sets_of(regions).filter(|&(region, _)| is_label(region));
                        labels.for_each(|(region, set)| {
                            areas[region as usize] += all[z.min(all.len() - 1)][usize::from(set)]
                        });
                    }
                });
            }
        }
    }
}

impl Lists {
    /// Adds the faces across the edges from the first corner of the latest cell, and the junctions in its lower sides.
    #[inline(always)]
    fn add_faces(&mut self, case: Case, bodies: &[u32; 8], regions: &[u32; 8]) {
        let a = self.nodes.len() as u32 - 1;
        for axis in 0..3 {
            if case.edges >> (4 * axis) & 1 == 1 {
                let back = |node: u32, turn: usize| self.neighbours[node as usize][(axis + turn) % 3 * 2];
                let [b, c, d] = [back(a, 1), back(back(a, 1), 2), back(a, 2)];
                let cases =
                    [case, self.nodes[b as usize].case, self.nodes[c as usize].case, self.nodes[d as usize].case];
                // Labels come before the padding and the background.
                let is_reversed = regions[1 << axis].wrapping_sub(1) < regions[0].wrapping_sub(1);
                self.quads.push(Quad {
                    nodes: if is_reversed { [a, d, c, b] } else { [a, b, c, d] },
                    bodies: if is_reversed { [bodies[1 << axis], bodies[0]] } else { [bodies[0], bodies[1 << axis]] },
                    axis: axis as u8,
                    is_reversed,
                    has_split: cases.iter().fold(false, |any, case| any | case.is_split),
                    parallels: cases
                        .iter()
                        .fold(0u16, |all, case| all << 4 | case.edges >> (4 * axis) & 15)
                        .count_ones() as u8,
                });
            }
            if case.junctions >> (2 * axis) & 1 == 1 {
                self.junctions.push(JunctionEdge {
                    node: a,
                    axis,
                    regions: around(2 * axis).map(|corner| regions[corner]),
                });
            }
        }
    }
}

impl Source<'_> {
    /// Visits the cells of a row that a surface passes through, with the x of their last corner, and the bodies and the
    /// regions at all eight.
    #[inline(always)]
    fn for_each_cell(&self, y: usize, z: usize, mut visit: impl FnMut(usize, &[u32; 8], &[u32; 8], Case)) {
        let [width, height, depth] = self.design.dims.to_array().map(|side| side as usize);
        let padding = self.region_of.len() as u32 - 1;
        let beyond = ([Run { end: width as u32, label: 0 }], [padding]);
        let mut rows: [(&[Run], &[u32]); 4] = std::array::from_fn(|row| {
            let (y, z) = ((y + (row & 1)).wrapping_sub(1), (z + (row >> 1)).wrapping_sub(1));
            if y < height && z < depth {
                self.bodies.row(y, z - self.first_plane)
            } else {
                (&beyond.0[..], &beyond.1[..])
            }
        });
        let (mut start, mut before) = (0, [padding; 4]);
        while start <= width {
            let (own, end) = match start < width {
                true => (rows.map(|row| row.1[0]), rows.iter().fold(u32::MAX, |end, row| end.min(row.0[0].end))),
                false => ([padding; 4], width as u32 + 1),
            };
            let is_crossed = own != [own[0]; 4] && end as usize > start + 1;
            for (xs, [a, b, c, d]) in [(start..start + 1, before), (start + 1..end as usize, own)]
                .into_iter()
                .take(1 + usize::from(is_crossed))
            {
                let bodies = [a, own[0], b, own[1], c, own[2], d, own[3]];
                let regions = bodies.map(|body| self.region_of[body as usize]);
                if let Some(case) = self.design.rule.case(&regions) {
                    xs.for_each(|x| visit(x, &bodies, &regions, case));
                }
            }
            for (runs, bodies) in rows.iter_mut().filter(|_| start < width) {
                let passed = usize::from(runs[0].end == end);
                (*runs, *bodies) = (&runs[passed..], &bodies[passed..]);
            }
            (start, before) = (end as usize, own);
        }
    }
}
