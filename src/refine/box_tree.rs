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
    const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    pub fn of([a, b, c]: [Vec3A; 3]) -> Self {
        Self { min: a.min(b).min(c), max: a.max(b).max(c) }
    }

    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    fn union(self, other: Self) -> Self {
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

    #[inline(always)]
    fn child(&self, lane: usize) -> (u32, Aabb) {
        let corner = |[x, y, z]: &[Vec4; 3]| Vec3A::new(x.as_ref()[lane], y.as_ref()[lane], z.as_ref()[lane]);
        (self.children[lane], Aabb { min: corner(&self.min), max: corner(&self.max) })
    }
}

#[inline(always)]
fn lanes(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % 4);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

pub struct BoxTree {
    /// The root is the last.
    nodes: Vec<Node>,
    /// The items along the curve, so that each is likely to lie near the one before.
    pub order: Vec<u32>,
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
        let all = boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union);
        let scale = 511.0 / (all.max - all.min).max_element();
        let key = |(item, aabb): (u64, &Aabb)| {
            let cell = ((aabb.min - all.min) + (aabb.max - all.min)) * scale;
            let [x, y, z] = cell.to_array().map(|coordinate| spread(coordinate as u32));
            u64::from(x | y << 1 | z << 2) << 32 | item
        };
        let mut keys = Vec::from_iter((0..).zip(boxes).map(key));
        keys.sort_unstable();
        let order = keys.iter().map(|&key| key as u32).collect();
        let mut tree = Self { nodes: Vec::with_capacity(boxes.len() / 2 + 1), order };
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

    /// Hands each pair of items whose boxes touch to `visit`, once, in batches.
    pub fn for_pairs(&self, mut visit: impl FnMut(&[[u32; 2]])) {
        const BATCH: usize = 1 << 10;
        let mut pairs = Vec::new();
        let mut pending = Vec::new();
        for node in &self.nodes {
            for lane in 0..3 {
                let (child, aabb) = node.child(lane);
                for other in lanes(node.touching(aabb) & (14 << lane)) {
                    self.descend(child, aabb, node.child(other), &mut pending, &mut pairs);
                }
            }
            loop {
                if pairs.len() >= BATCH {
                    visit(&pairs);
                    pairs.clear();
                }
                let Some([first, second]) = pending.pop() else { break };
                let [first, second] = [first, second].map(|node| &self.nodes[node as usize]);
                for (child, aabb) in (0..4).map(|lane| first.child(lane)) {
                    for other in lanes(second.touching(aabb)) {
                        self.descend(child, aabb, second.child(other), &mut pending, &mut pairs);
                    }
                }
            }
        }
        visit(&pairs);
    }

    /// Follows up two children whose boxes touch. Two nodes go to `pending`.
    #[inline(always)]
    fn descend(
        &self,
        child: u32,
        aabb: Aabb,
        other: (u32, Aabb),
        pending: &mut Vec<[u32; 2]>,
        pairs: &mut Vec<[u32; 2]>,
    ) {
        match (child >= LEAF, other.0 >= LEAF) {
            (true, true) => pairs.push([child - LEAF, other.0 - LEAF]),
            (true, false) => self.pair_with(child - LEAF, aabb, other.0, pairs),
            (false, true) => self.pair_with(other.0 - LEAF, other.1, child, pairs),
            (false, false) => pending.push([child, other.0]),
        }
    }

    fn pair_with(&self, item: u32, aabb: Aabb, node: u32, pairs: &mut Vec<[u32; 2]>) {
        let node = &self.nodes[node as usize];
        for child in lanes(node.touching(aabb)).map(|lane| node.children[lane]) {
            if child >= LEAF {
                pairs.push([item, child - LEAF]);
            } else {
                self.pair_with(item, aabb, child, pairs);
            }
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

/// Puts two zeros between each of the low ten bits and the next.
fn spread(bits: u32) -> u32 {
    let bits = (bits | bits << 16) & 0x0300_00ff;
    let bits = (bits | bits << 8) & 0x0300_f00f;
    let bits = (bits | bits << 4) & 0x030c_30c3;
    (bits | bits << 2) & 0x0924_9249
}

/// Splits two or more sorted keys at the highest bit in which they differ.
fn split(keys: &[u64]) -> (&[u64], &[u64]) {
    let bit = 1 << (keys[0] ^ keys[keys.len() - 1]).ilog2();
    keys.split_at(keys.partition_point(|key| key & bit == 0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::random_point;

    #[test]
    fn pairs_and_nearest_items_match_brute_force() {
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
            let all = (0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b]));
            let mut pairs = Vec::new();
            tree.for_pairs(|batch| pairs.extend(batch.iter().map(|&[a, b]| [a.min(b), a.max(b)])));
            pairs.sort_unstable();
            assert_eq!(pairs, Vec::from_iter(all.filter(|pair| touch(pair.map(|item| boxes[item as usize])))));

            for probe in (0..50).map(|_| point(9.0)) {
                let measure = |item: u32| boxes[item as usize].min.distance_squared(probe);
                let nearest = tree.nearest(probe, Nearest { item: 0, squared: f32::INFINITY }, 0.0, &measure);
                assert_eq!(nearest.squared, (0..count).map(measure).fold(f32::INFINITY, f32::min));
                let at_probe = Aabb::of([probe; 3]);
                assert_eq!(tree.touches(at_probe), boxes.iter().any(|&aabb| touch([aabb, at_probe])));
            }
        }
    }
}
