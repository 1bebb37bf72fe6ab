//! Many short lists in one array.

pub struct Csr<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Csr<T> {
    /// Sorts items into their groups, and keeps their order within each.
    pub fn new(groups: usize, items: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0; groups + 2];
        items.clone().for_each(|(group, _)| starts[group as usize + 2] += 1);
        (2..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut sorted = vec![T::default(); starts[groups + 1]];
        items.for_each(|(group, item)| {
            let next = &mut starts[group as usize + 1];
            sorted[*next] = item;
            *next += 1;
        });
        Self { starts, items: sorted }
    }

    pub fn get(&self, group: usize) -> &[T] {
        &self.items[self.starts[group]..self.starts[group + 1]]
    }
}

impl Csr<[u32; 2]> {
    /// For each vertex, the two corners that follow it in each of its triangles. A triangle that has
    /// one vertex twice is left out.
    pub fn vertex_links(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let proper = triangles.iter().filter(|[a, b, c]| a != b && b != c && c != a);
        Self::new(vertices, proper.flat_map(|&[a, b, c]| [(a, [b, c]), (b, [c, a]), (c, [a, b])]))
    }
}
