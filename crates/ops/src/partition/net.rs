//! The faces between the voxels of different regions, with a node in each cell that they pass through.

use std::ops::Range;

use glam::{BVec3A, IVec3, Vec3A};

use super::Runs;
use super::cells::{Case, PADDING, Rule, SPREAD, apex, is_label, towards};
use super::junctions::JunctionEdge;
use super::runs::Run;
use isomarch_core::error::{Result, bail};
use isomarch_core::memory::reserve_for_total;
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

const SLAB_LAYERS: usize = 16;
/// Leaves room in 32 bits for six vertices at each node, and for their triangles.
const MAX_NODES: usize = 1 << 28;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Node {
    /// The sample at the cell's last corner.
    pub cell: IVec3,
    pub case: Case,
    /// The nodes before it along each axis, where a surface leads there.
    pub before: [u32; 3],
}

/// A voxel's face between four merged cells. It faces from the first of its sides to the second.
#[derive(Clone, Copy)]
pub(super) struct Quad {
    pub nodes: [u32; 4],
    pub sides: [u32; 2],
}

/// A node, and the tetrahedron if its cell is split.
pub(super) type Corner = (u32, u8);

/// A part of a polygon at a split cell.
#[derive(Clone, Copy)]
pub(super) struct Triangle {
    pub corners: [Corner; 3],
    pub sides: [u32; 2],
}

/// Positions are indices of the grid.
#[derive(Default)]
pub struct Net {
    pub(super) dims: IVec3,
    pub(super) nodes: Vec<Node>,
    pub(super) quads: Vec<Quad>,
    pub(super) triangles: Vec<Triangle>,
    pub(super) junctions: Vec<JunctionEdge>,
    /// How far the vertices of a split cell lie from its node, along two axes each.
    pub(super) spread: f32,
    /// How far smoothing has moved each node from the centre of its cell. It is empty until then.
    pub(super) moves: Vec<Vec3A>,
}

/// The net of some layers. Its first nodes are those of the layer below.
#[derive(Default)]
struct SlabNet {
    layers: Range<usize>,
    net: Net,
    borrowed: usize,
    /// The node in each cell of the even and of the odd layer. Only cells that have one are set.
    node_at: [Vec<u32>; 2],
}

impl Net {
    pub fn of(runs: &Runs, spread: f64, progress: Progress) -> Result<Self> {
        let (rule, layers) = (Rule::new(), runs.dims[2] + 1);
        let mut net = Self { dims: runs.dims.map(|side| side as i32).into(), spread: spread as f32, ..Self::default() };
        let mut starts = (0..layers).step_by(SLAB_LAYERS);
        parallel::in_order(
            |slab: &mut SlabNet| {
                Ok(starts.next().map(|start| slab.layers = start..layers.min(start + SLAB_LAYERS)).is_some())
            },
            |slab| {
                slab.fill(runs, &rule);
                Ok(())
            },
            |slab| {
                let done = slab.layers.end as f64 / layers as f64;
                net.append(slab, done)?;
                progress(done)
            },
        )?;
        Ok(net)
    }

    fn append(&mut self, SlabNet { net, borrowed, .. }: &SlabNet, done: f64) -> Result<()> {
        if self.nodes.len() + net.nodes.len() > MAX_NODES {
            bail!(
                TooLarge,
                "the labels have more than 2^28 corners of voxels on their surfaces; mesh a part of the grid"
            );
        }
        let first = (self.nodes.len() - borrowed) as u32;
        reserve_for_total(&mut self.nodes, net.nodes.len(), done);
        reserve_for_total(&mut self.quads, net.quads.len(), done);
        self.nodes.extend(
            net.nodes[*borrowed..].iter().map(|&node| Node { before: node.before.map(|each| each + first), ..node }),
        );
        self.quads.extend(net.quads.iter().map(|&quad| Quad { nodes: quad.nodes.map(|node| node + first), ..quad }));
        let moved = |&triangle: &Triangle| Triangle {
            corners: triangle.corners.map(|(node, part)| (node + first, part)),
            ..triangle
        };
        self.triangles.extend(net.triangles.iter().map(moved));
        self.junctions.extend(net.junctions.iter().map(|&edge| JunctionEdge { node: edge.node + first, ..edge }));
        Ok(())
    }

    /// The axes along which a node lies in the border of the grid.
    #[inline]
    pub(super) fn on_border(&self, node: &Node) -> BVec3A {
        let is_on = node.cell.cmpeq(IVec3::ZERO) | node.cell.cmpeq(self.dims);
        BVec3A::from(<[bool; 3]>::from(is_on))
    }

    /// From the centre of a cell, which keeps the digits that a position would lose.
    #[inline]
    pub(super) fn offset(&self, (node, tetrahedron): Corner) -> Vec3A {
        let (own, moved) = (&self.nodes[node as usize], self.moves.get(node as usize).copied().unwrap_or_default());
        if own.case.is_split {
            moved + Vec3A::select(self.on_border(own), Vec3A::ZERO, towards(tetrahedron) * self.spread)
        } else {
            moved
        }
    }

    /// The positions of some corners, from the centre of the first one's cell.
    #[inline]
    pub(super) fn local<const N: usize>(&self, corners: [Corner; N]) -> [Vec3A; N] {
        let first = self.nodes[corners[0].0 as usize].cell;
        let mut points = [Vec3A::ZERO; N];
        for (point, corner) in points.iter_mut().zip(corners) {
            *point = (self.nodes[corner.0 as usize].cell - first).as_vec3a() + self.offset(corner);
        }
        points
    }
}

impl SlabNet {
    fn fill(&mut self, runs: &Runs, rule: &Rule) {
        let [width, height, _] = runs.dims;
        self.node_at.iter_mut().for_each(|layer| layer.resize((width + 1) * (height + 1), 0));
        (self.net.dims, self.net.spread) = (runs.dims.map(|side| side as i32).into(), SPREAD);
        self.net.nodes.clear();
        self.net.quads.clear();
        self.net.triangles.clear();
        self.net.junctions.clear();
        for z in self.layers.start.saturating_sub(1)..self.layers.end {
            if z == self.layers.start {
                self.borrowed = self.net.nodes.len();
            }
            for y in 0..=height {
                for_each_cell(runs, rule, y, z, |x, regions, case| {
                    let at = y * (width + 1) + x;
                    self.node_at[z % 2][at] = self.net.nodes.len() as u32;
                    let back = |back: usize| {
                        let at = at.wrapping_sub((back & 1) + (back >> 1 & 1) * (width + 1));
                        self.node_at[(z + (back >> 2)) % 2].get(at).copied().unwrap_or(0)
                    };
                    let cell = IVec3::new(x as i32, y as i32, z as i32);
                    self.net.nodes.push(Node { cell, case, before: [back(1), back(2), back(4)] });
                    if z >= self.layers.start {
                        self.net.add_faces(rule, regions, back);
                        for axis in (0..3).filter(|axis| case.junctions >> (2 * axis) & 1 == 1) {
                            self.net.junctions.push(JunctionEdge::new(back(0), axis, regions));
                        }
                    }
                });
            }
        }
    }
}

impl Net {
    /// Adds the polygons across the edges from the first corner of the latest cell. `back` gives the node of a cell
    /// before it.
    #[inline]
    fn add_faces(&mut self, rule: &Rule, regions: &[u32; 8], back: impl Fn(usize) -> u32) {
        for corner in 1..8 {
            let (from, to) = (regions[0], regions[corner]);
            if from == to || !(is_label(from) || is_label(to)) {
                continue;
            }
            // Labels come before the padding and the background.
            let is_reversed = to.wrapping_sub(1) < from.wrapping_sub(1);
            let sides = if is_reversed { [to, from] } else { [from, to] };
            let is_split = |node: u32| self.nodes[node as usize].case.is_split;
            if corner.is_power_of_two() {
                let [next, last] = [(corner << 1) % 7, (corner << 2) % 7];
                let [a, b, c, d] = [back(0), back(next), back(next | last), back(last)];
                if !(is_split(a) | is_split(b) | is_split(c) | is_split(d)) {
                    self.quads.push(Quad { nodes: if is_reversed { [a, d, c, b] } else { [a, b, c, d] }, sides });
                    continue;
                }
            } else if !is_split(back(0)) && !is_split(back(if corner == 7 { 0 } else { 7 - corner })) {
                continue;
            }
            let merged =
                |&(cell, tetrahedron): &(usize, u8)| (back(cell), if is_split(back(cell)) { tetrahedron } else { 0 });
            let mut polygon = Vec::from_iter(rule.rings[corner].iter().map(merged));
            polygon.dedup();
            let first = polygon[0];
            polygon.pop_if(|last| *last == first);
            let last_cell = self.nodes[back(0) as usize].cell;
            let position = |&corner: &Corner| {
                (self.nodes[corner.0 as usize].cell - last_cell).as_vec3a() + 0.5 + self.offset(corner)
            };
            let start = apex(&Vec::from_iter(polygon.iter().map(position)), corner);
            polygon.rotate_left(start);
            let first = polygon[0];
            for pair in polygon[1..].windows(2) {
                let corners = if is_reversed { [first, pair[1], pair[0]] } else { [first, pair[0], pair[1]] };
                self.triangles.push(Triangle { corners, sides });
            }
        }
    }
}

/// Visits the cells of a row that a surface passes through, with the x of their last corner and the regions at all eight.
#[inline]
fn for_each_cell(runs: &Runs, rule: &Rule, y: usize, z: usize, mut visit: impl FnMut(usize, &[u32; 8], Case)) {
    let [width, height, depth] = runs.dims;
    let padding = [Run { end: width as u32, region: PADDING }];
    let mut rows: [&[Run]; 4] = std::array::from_fn(|row| {
        let (y, z) = ((y + (row & 1)).wrapping_sub(1), (z + (row >> 1)).wrapping_sub(1));
        if y < height && z < depth { runs.row(y, z) } else { &padding }
    });
    let mut cells = |xs: Range<usize>, [a, b, c, d]: [u32; 4], [e, f, g, h]: [u32; 4]| {
        let regions = [a, e, b, f, c, g, d, h];
        if let Some(case) = rule.case(&regions) {
            xs.for_each(|x| visit(x, &regions, case));
        }
    };
    let (mut start, mut before) = (0, [PADDING; 4]);
    while start < width {
        let (own, end) = (rows.map(|row| row[0].region), rows.iter().fold(u32::MAX, |end, row| end.min(row[0].end)));
        cells(start..start + 1, before, own);
        if end as usize > start + 1 && own != [own[0]; 4] {
            cells(start + 1..end as usize, own, own);
        }
        rows.iter_mut().for_each(|row| *row = &row[usize::from(row[0].end == end)..]);
        (start, before) = (end as usize, own);
    }
    cells(width..width + 1, before, [PADDING; 4]);
}
