//! Disjoint sets of numbers, each named by its least member.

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

    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    /// For each member the number of its set, in the order of their least members; and how many there are.
    pub fn into_components(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        for member in 0..self.0.len() {
            // A member points to a lesser one, which has its number by now.
            let lesser = self.0[member] as usize;
            self.0[member] = if lesser == member { count } else { self.0[lesser] };
            count += u32::from(lesser == member);
        }
        (self.0, count as usize)
    }

    /// Tells whether the two were apart.
    pub fn union(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }
}
