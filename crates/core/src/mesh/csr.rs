//! Many short lists stored in one array, in compressed sparse row (CSR) form.

pub struct Csr<T> {
    /// Group `g` is `items[starts[g]..starts[g + 1]]`.
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Csr<T> {
    /// Counting-sorts `(group, item)` pairs into `groups` lists. Items keep their order within a group.
    pub fn new(groups: usize, items: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        // Counts are stored two entries late, so that `starts[g + 1]` can serve as the write cursor of group `g`.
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
    /// The link of each vertex: for every triangle at the vertex, the directed edge opposite it. Triangles with
    /// a repeated vertex are left out.
    pub fn vertex_links(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let proper = triangles.iter().filter(|[a, b, c]| a != b && b != c && c != a);
        Self::new(vertices, proper.flat_map(|&[a, b, c]| [(a, [b, c]), (b, [c, a]), (c, [a, b])]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_order_within_a_group() {
        let csr = Csr::new(4, [(2, 7), (0, 9), (2, 5), (2, 6)].into_iter());
        assert_eq!([0, 1, 2, 3].map(|group| csr.get(group)), [&[9][..], &[], &[7, 5, 6], &[]]);
    }

    #[test]
    fn links_leave_out_triangles_with_a_repeated_vertex() {
        let links = Csr::vertex_links(4, &[[0, 1, 2], [0, 0, 3], [3, 0, 2]]);
        assert_eq!(links.get(0), [[1, 2], [2, 3]]);
    }
}
