//! A bounding volume hierarchy for triangles that are searched only briefly, so that building it must be quick.
//!
//! It is split along a Morton curve (Lauterbach et al., 2009), and each node tests its four children at once.

use glam::{Vec3A, Vec4};

/// Marks a child that is an item and not a node.
const LEAF: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub struct Aabb {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Aabb {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline]
    pub fn of([a, b, c]: [Vec3A; 3]) -> Self {
        Self { min: a.min(b).min(c), max: a.max(b).max(c) }
    }

    #[inline]
    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// The boxes of four children, axis by axis. An absent child has the empty box.
struct Node {
    min: [Vec4; 3],
    max: [Vec4; 3],
    children: [u32; 4],
}

impl Node {
    /// A bit for each child whose box touches this one.
    #[inline(always)]
    fn touching(&self, Aabb { min, max }: Aabb) -> u32 {
        let along =
            |axis: usize| self.min[axis].cmple(Vec4::splat(max[axis])) & self.max[axis].cmpge(Vec4::splat(min[axis]));
        (along(0) & along(1) & along(2)).bitmask()
    }
}

/// The positions of the set bits.
#[inline(always)]
pub fn lanes(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

pub struct BoxTree {
    /// The root is the last.
    nodes: Vec<Node>,
}

/// An item with its squared distance from a point.
#[derive(Clone, Copy)]
pub struct Nearest {
    pub item: u32,
    pub squared: f32,
}

impl BoxTree {
    /// The items are indices into `boxes`.
    pub fn new(boxes: &[Aabb]) -> Self {
        let keys = morton_keys(boxes.iter().map(|aabb| aabb.min.midpoint(aabb.max)));
        let mut tree = Self { nodes: Vec::with_capacity(boxes.len() / 2 + 1) };
        tree.build(&keys, boxes);
        tree
    }

    fn build(&mut self, keys: &[u64], boxes: &[Aabb]) -> (u32, Aabb) {
        let mut children = [(LEAF, Aabb::EMPTY); 4];
        let leaf = |key: u64| (key as u32 | LEAF, boxes[key as u32 as usize]);
        if keys.len() <= 4 {
            children.iter_mut().zip(keys).for_each(|(child, &key)| *child = leaf(key));
        } else {
            let mut parts = [keys; 4];
            for count in 1..4 {
                let largest = (0..count).max_by_key(|&part| parts[part].len()).unwrap_or(0);
                (parts[largest], parts[count]) = split(parts[largest]);
            }
            for (child, part) in children.iter_mut().zip(parts) {
                *child = if let &[key] = part { leaf(key) } else { self.build(part, boxes) };
            }
        }
        let [a, b, c, d] = children.map(|(_, aabb)| aabb);
        let by_axis = |corners: [Vec3A; 4]| [0, 1, 2].map(|axis| Vec4::from(corners.map(|corner| corner[axis])));
        self.nodes.push(Node {
            min: by_axis([a.min, b.min, c.min, d.min]),
            max: by_axis([a.max, b.max, c.max, d.max]),
            children: children.map(|(child, _)| child),
        });
        (self.root(), a.union(b).union(c.union(d)))
    }

    fn root(&self) -> u32 {
        self.nodes.len() as u32 - 1
    }

    /// Whether the box of any item touches this one.
    pub fn touches(&self, aabb: Aabb) -> bool {
        self.touches_below(self.root(), aabb)
    }

    fn touches_below(&self, node: u32, aabb: Aabb) -> bool {
        let node = &self.nodes[node as usize];
        let mut children = lanes(node.touching(aabb)).map(|lane| node.children[lane]);
        children.any(|child| child >= LEAF || self.touches_below(child, aabb))
    }

    /// Calls `visit` with each item whose box touches this one.
    pub fn for_touching(&self, aabb: Aabb, mut visit: impl FnMut(u32)) {
        self.visit_below(self.root(), aabb, &mut visit);
    }

    fn visit_below(&self, node: u32, aabb: Aabb, visit: &mut impl FnMut(u32)) {
        let node = &self.nodes[node as usize];
        for child in lanes(node.touching(aabb)).map(|lane| node.children[lane]) {
            if child >= LEAF { visit(child - LEAF) } else { self.visit_below(child, aabb, visit) }
        }
    }

    /// Calls `visit` with each item whose box is met by the segment from `start` to `start + way`.
    pub fn for_pierced(&self, start: Vec3A, way: Vec3A, mut visit: impl FnMut(u32)) {
        self.pierce(self.root(), start, way.recip().clamp(Vec3A::splat(-1e30), Vec3A::splat(1e30)), &mut visit);
    }

    fn pierce(&self, node: u32, start: Vec3A, inverse: Vec3A, visit: &mut impl FnMut(u32)) {
        let node = &self.nodes[node as usize];
        let (mut enters, mut leaves) = (Vec4::ZERO, Vec4::ONE);
        for axis in 0..3 {
            let [low, high] = [node.min[axis], node.max[axis]].map(|side| (side - start[axis]) * inverse[axis]);
            let [near, far] = if inverse[axis] < 0.0 { [high, low] } else { [low, high] };
            (enters, leaves) = (enters.max(near), leaves.min(far));
        }
        for child in lanes(enters.cmple(leaves).bitmask()).map(|lane| node.children[lane]) {
            if child >= LEAF { visit(child - LEAF) } else { self.pierce(child, start, inverse, visit) }
        }
    }

    /// Improves on `best`, by the squared distances that `measure` gives. It stops at `enough` or less.
    pub fn nearest(&self, point: Vec3A, mut best: Nearest, enough: f32, measure: &impl Fn(u32) -> f32) -> Nearest {
        if best.squared > enough {
            self.search(self.root(), point, &mut best, enough, measure);
        }
        best
    }

    fn search(&self, node: u32, point: Vec3A, best: &mut Nearest, enough: f32, measure: &impl Fn(u32) -> f32) {
        let node = &self.nodes[node as usize];
        let gap = |axis: usize| (node.min[axis] - point[axis]).max(point[axis] - node.max[axis]).max(Vec4::ZERO);
        let mut squared = gap(0) * gap(0) + gap(1) * gap(1) + gap(2) * gap(2);
        loop {
            let least = squared.min_element();
            if least >= best.squared || best.squared <= enough {
                return;
            }
            let Some(lane) = lanes(squared.cmpeq(Vec4::splat(least)).bitmask()).next() else { return };
            squared = squared.max(Vec4::AXES[lane] * f32::MAX * 2.0);
            match node.children[lane].checked_sub(LEAF) {
                Some(item) => {
                    let squared = measure(item);
                    if squared < best.squared {
                        *best = Nearest { item, squared };
                    }
                }
                None => self.search(node.children[lane], point, best, enough, measure),
            }
        }
    }
}

/// The place of each point on a Morton curve in the high half, and its index in the low half, sorted.
pub fn morton_keys(points: impl Iterator<Item = Vec3A> + Clone) -> Vec<u64> {
    const BITS: usize = 8;
    let all = points.clone().fold(Aabb::EMPTY, |all, point| all.union(Aabb { min: point, max: point }));
    let scale = 1023.0 / (all.max - all.min).max_element();
    let key = |(index, point): (u64, Vec3A)| {
        let [x, y, z] = ((point - all.min) * scale).to_array().map(|coordinate| SPREAD[coordinate as usize % 1024]);
        u64::from(x | y << 1 | z << 2) << 32 | index
    };
    let mut keys = Vec::from_iter((0..).zip(points).map(key));
    // A radix sort. The last six bits of the place matter only to a crowd, which is sorted by itself.
    let mut sorted = vec![0; keys.len()];
    for shift in (38..62).step_by(BITS) {
        let digit = |key: u64| (key >> shift) as usize % (1 << BITS);
        let mut starts = [0u32; 1 << BITS];
        keys.iter().for_each(|&key| starts[digit(key)] += 1);
        starts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        for &key in &keys {
            sorted[starts[digit(key)] as usize] = key;
            starts[digit(key)] += 1;
        }
        std::mem::swap(&mut keys, &mut sorted);
    }
    keys.chunk_by_mut(|a, b| a >> 38 == b >> 38).filter(|crowd| crowd.len() > 1).for_each(<[_]>::sort_unstable);
    keys
}

/// Each number of ten bits, with two zeros after each bit.
const SPREAD: [u32; 1024] = {
    let mut table = [0; 1024];
    let mut number = 1;
    while number < 1024 {
        table[number] = table[number / 2] << 3 | number as u32 & 1;
        number += 1;
    }
    table
};

/// Splits two or more sorted keys at the highest bit in which they differ.
#[inline]
pub fn split(keys: &[u64]) -> (&[u64], &[u64]) {
    let bit = 1 << (keys[0] ^ keys[keys.len() - 1]).ilog2();
    keys.split_at(keys.partition_point(|key| key & bit == 0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::random_point;

    #[test]
    fn touching_and_nearest_items_match_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 5, 300] {
            // Whole coordinates make many boxes touch exactly, and some coincide.
            let mut point = |size| random_point(&mut random, size).round().as_vec3a();
            let boxes = Vec::from_iter((0..count).map(|_| {
                let min = point(5.0);
                Aabb { min, max: min + point(2.0).abs() }
            }));
            let tree = BoxTree::new(&boxes);
            let touch = |[a, b]: [Aabb; 2]| a.min.cmple(b.max).all() && b.min.cmple(a.max).all();
            for probe in (0..50).map(|_| point(9.0)) {
                let measure = |item: u32| boxes[item as usize].min.distance_squared(probe);
                let nearest = tree.nearest(probe, Nearest { item: 0, squared: f32::INFINITY }, 0.0, &measure);
                assert_eq!(nearest.squared, (0..count).map(measure).fold(f32::INFINITY, f32::min));
                let at_probe = Aabb::of([probe; 3]);
                let mut touching = Vec::new();
                tree.for_touching(at_probe.grown(2.0), |item| touching.push(item));
                touching.sort_unstable();
                assert_eq!(
                    touching,
                    Vec::from_iter((0..count).filter(|&item| touch([boxes[item as usize], at_probe.grown(2.0)])))
                );
                assert_eq!(tree.touches(at_probe), boxes.iter().any(|&aabb| touch([aabb, at_probe])));
            }
        }
    }
}
