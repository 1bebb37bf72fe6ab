//! Where a surface crosses the edges of a grid, for samples that cannot say so themselves.

/// The point at which a surface crosses the edge from a sample to the next one along an axis.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Crossing {
    /// The index of the edge's first sample within its plane.
    pub start: u32,
    /// How far along the edge it lies.
    pub fraction: f32,
    /// The slope, for a step along each axis, of a field that is constant on the surface. Its length and its sign
    /// mean nothing.
    pub gradient: [f32; 3],
}

/// For each axis, the crossings on the edges that start in one plane, ordered by their starts.
pub type PlaneCrossings = [Vec<Crossing>; 3];

/// Finds crossings in a list, quickly if they are asked for in their order.
pub struct CrossingCursor<'a> {
    list: &'a [Crossing],
    next: usize,
}

impl<'a> CrossingCursor<'a> {
    pub fn new(list: &'a [Crossing]) -> Self {
        Self { list, next: 0 }
    }

    #[inline]
    pub fn find(&mut self, start: u32) -> Option<&'a Crossing> {
        if self.list.get(self.next).is_none_or(|crossing| crossing.start != start) {
            self.next = self.list.binary_search_by_key(&start, |crossing| crossing.start).ok()?;
        }
        self.next += 1;
        self.list.get(self.next - 1)
    }
}
