//! Disjoint sets of indices. The root of each set is its smallest member.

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_are_numbered_by_their_smallest_members() {
        let mut sets = UnionFind::new(6);
        assert!(sets.union(5, 3) && sets.union(4, 0) && sets.union(3, 1));
        assert!(!sets.union(1, 5));
        assert_eq!(sets.find(5), 1);
        assert_eq!(sets.into_components(), (vec![0, 1, 2, 1, 0, 1], 3));
    }
}
