//! The trilinear table, laid out for vector instructions and permuted to a grid's storage axes.

use crate::march::cube::{EDGES, FACES, Orientation, is_ambiguous, is_crossed, is_inside};
pub use crate::march::tables::CENTRE;
use crate::march::tables::TRILINEAR;
use crate::mesh::UnionFind;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Entry {
    /// The byte shuffles that turn the edge counters into the vertex indices of up to 16 triangles.
    pub shuffle: [[u8; 64]; 3],
    /// 1 for each crossed edge, and for a centre.
    pub increments: [u32; 16],
    pub triangles: u8,
    pub has_centre: bool,
    pub may_tunnel: bool,
    /// The component of each corner. Corners are in one when the cell's edges and faces connect them.
    corner_components: [u8; 8],
}

#[derive(PartialEq)]
pub struct Loop {
    pub edges: Vec<u8>,
    pub triangles: Vec<[u8; 3]>,
}

impl Loop {
    pub fn has_centre(&self) -> bool {
        self.triangles[0].contains(&CENTRE)
    }
}

/// The first 256 entries are the classic cases, in which no face is joined.
pub struct Table {
    indices: Vec<[u16; 64]>,
    entries: Vec<Entry>,
    loops: Vec<Vec<Loop>>,
}

impl Table {
    pub fn new(orientation: Orientation) -> Self {
        let oriented = TRILINEAR.iter().map(|&(case, joined, loops)| {
            let as_loop = |&(edges, triangles): &(&[u8], &[[u8; 3]])| Loop {
                edges: orientation.edge_loop(edges),
                triangles: orientation.triangles(triangles).collect(),
            };
            (orientation.faces(joined), orientation.case(case), Vec::from_iter(loops.iter().map(as_loop)))
        });
        let mut oriented: Vec<_> = oriented.collect();
        oriented.sort_by_key(|&(joined, case, _)| (joined, case));

        let mut table = Self { indices: vec![[0; 64]; 256], entries: vec![], loops: vec![] };
        for (index, (joined, case, loops)) in (0..).zip(oriented) {
            let counted: u8 = (0..6).map(|face| u8::from(is_ambiguous(case, face)) << face).sum();
            (0..64)
                .filter(|bits| bits & counted == joined)
                .for_each(|bits| table.indices[usize::from(case)][usize::from(bits)] = index);
            table.entries.push(Entry::new(case, joined, &loops));
            table.loops.push(loops);
        }
        table
    }

    #[inline(always)]
    pub fn index(&self, case: u8, joined_faces: u8) -> u16 {
        self.indices[usize::from(case)][usize::from(joined_faces % 64)]
    }

    #[inline(always)]
    pub fn entry(&self, index: u16) -> &Entry {
        &self.entries[usize::from(index)]
    }

    pub fn loops(&self, index: u16) -> &[Loop] {
        &self.loops[usize::from(index)]
    }

    /// The two loops that a tunnel between these corners joins; none if the corners are linked already.
    pub fn loops_around(&self, index: u16, corners: [u8; 2]) -> Option<[&Loop; 2]> {
        let component = |corner: u8| self.entry(index).corner_components[usize::from(corner)];
        // If a loop borders on a corner's component, the component on its other side.
        let across = |each: &Loop, corner: u8| match EDGES[usize::from(each.edges[0])].map(component) {
            [own, other] | [other, own] if own == component(corner) => Some(other),
            _ => None,
        };
        let mut pairs = self.loops(index).iter().flat_map(|a| self.loops(index).iter().map(move |b| [a, b]));
        let is_apart = component(corners[0]) != component(corners[1]);
        is_apart.then(|| {
            pairs.find(|[a, b]| across(a, corners[0]).is_some_and(|between| across(b, corners[1]) == Some(between)))
        })?
    }
}

impl Entry {
    fn new(case: u8, joined: u8, loops: &[Loop]) -> Self {
        let mut union_find = UnionFind::new(8);
        for (_, [a, b]) in EDGES.into_iter().enumerate().filter(|&(edge, _)| !is_crossed(case, edge)) {
            union_find.union(a.into(), b.into());
        }
        for (face, corners) in FACES.into_iter().enumerate().filter(|&(face, _)| is_ambiguous(case, face)) {
            let first = usize::from(is_inside(case, corners[0]) != (joined >> face & 1 == 1));
            union_find.union(corners[first].into(), corners[first + 2].into());
        }
        let corners = loops.iter().flat_map(|each| each.triangles.as_flattened());
        let mut shuffle = [[0; 64]; 3];
        for (shuffle, edge) in shuffle.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(corners.clone()) {
            *shuffle = [0, 1, 2, 3].map(|byte| 4 * edge + byte);
        }
        let has_centre = loops.iter().any(Loop::has_centre);
        Self {
            shuffle,
            increments: std::array::from_fn(|lane| {
                u32::from(if lane < 12 { is_crossed(case, lane) } else { has_centre })
            }),
            triangles: (corners.count() / 3) as u8,
            has_centre,
            may_tunnel: loops.len() > 1,
            corner_components: std::array::from_fn(|corner| union_find.find(corner as u32) as u8),
        }
    }
}
