//! Disjoint sets of indices. The root of each set is its smallest member.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The parent of each member. A root is its own parent.
#[derive(Default)]
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn reset(&mut self, count: usize) {
        self.0.clear();
        self.0.extend(0..count as u32);
    }

    /// The root of a member's set. Halves the path on the way.
    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    /// The set index of each member, and the number of sets. Sets are numbered in order of their smallest members.
    pub fn into_components(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        for member in 0..self.0.len() {
            // A parent is never greater than its child, so its entry already holds the set index.
            let parent = self.0[member] as usize;
            self.0[member] = if parent == member { count } else { self.0[parent] };
            count += u32::from(parent == member);
        }
        (self.0, count as usize)
    }

    /// Merges the sets of three members. Each then points at the root, which makes it quick to meet them again.
    #[inline]
    pub fn union_three(&mut self, members: [u32; 3]) {
        let parents @ [a, b, c] = members.map(|member| self.0[self.0[member as usize] as usize]);
        let is_root = |member: u32| self.0[member as usize] == member;
        let roots =
            if is_root(a) & is_root(b) & is_root(c) { parents } else { parents.map(|parent| self.find(parent)) };
        let root = roots[0].min(roots[1]).min(roots[2]);
        [roots, members].as_flattened().iter().for_each(|&member| self.0[member as usize] = root);
    }

    /// Merges the sets of two members. Returns `false` if they were already in the same set.
    #[inline]
    pub fn union(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }
}

/// Sets that several threads merge at once. A parent only ever gives way to a smaller member of its set, so whatever a
/// thread reads leads to the root, and the outcome does not depend on the order.
pub struct SharedUnionFind(Vec<AtomicU32>);

impl SharedUnionFind {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).map(AtomicU32::new).collect())
    }

    #[inline]
    fn parent(&self, member: u32) -> u32 {
        self.0[member as usize].load(Relaxed)
    }

    #[inline]
    pub fn union_three(&self, members: [u32; 3]) {
        let [a, b, c] = members.map(|member| self.parent(self.parent(member)));
        if (a != b) | (a != c) {
            let least = a.min(b).min(c);
            self.union(least, a.max(b).min(a.min(b).max(c)));
            self.union(least, a.max(b).max(c));
        }
    }

    /// Rem's method: it climbs from the greater side, and moves what it passes to the smaller.
    #[inline]
    fn union(&self, a: u32, b: u32) {
        let (mut low, mut high) = (a.min(b), a.max(b));
        while low != high {
            let parent = self.0[high as usize].fetch_min(low, Relaxed);
            if parent == high {
                return;
            }
            (low, high) = (low.min(parent), low.max(parent));
        }
    }

    pub fn into_components(self) -> (Vec<u32>, usize) {
        UnionFind(self.0.into_iter().map(AtomicU32::into_inner).collect()).into_components()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_find_the_sets_that_one_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [5_000, 15_000, 100_000] {
            let triples = Vec::from_iter((0..count).map(|_| [(); 3].map(|()| random.u32(..60_000))));
            let (mut alone, shared) = (UnionFind::new(60_000), SharedUnionFind::new(60_000));
            triples.iter().for_each(|&triple| alone.union_three(triple));
            crate::parallel::for_each(triples.chunks(100), |chunk| {
                chunk.iter().for_each(|&each| shared.union_three(each))
            });
            assert!(shared.into_components() == alone.into_components());
        }
    }

    #[test]
    fn sets_are_numbered_by_their_smallest_members() {
        let mut sets = UnionFind::new(6);
        assert!(sets.union(5, 3) && sets.union(4, 0) && sets.union(3, 1));
        assert!(!sets.union(1, 5));
        assert_eq!(sets.find(5), 1);
        assert_eq!(sets.into_components(), (vec![0, 1, 2, 1, 0, 1], 3));
    }
}
