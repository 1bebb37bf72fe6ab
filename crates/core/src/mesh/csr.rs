//! Many short lists stored in one array, in compressed sparse row (CSR) form.

use std::borrow::Cow;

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

    #[inline]
    pub fn get(&self, group: usize) -> &[T] {
        &self.items[self.starts[group]..self.starts[group + 1]]
    }
}

impl Csr<[u32; 2]> {
    /// The link of each vertex: for every triangle at the vertex, the directed edge opposite it. Triangles with
    /// a repeated vertex are left out.
    pub fn vertex_links(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let is_proper = |[a, b, c]: &[u32; 3]| (a != b) & (b != c) & (c != a);
        let proper: Cow<_> = match triangles.iter().all(is_proper) {
            true => triangles.into(),
            false => triangles.iter().copied().filter(is_proper).collect(),
        };
        Self::of_corners(vertices, &proper, |vertex| vertex as usize)
    }

    /// The edge opposite each corner, in the group of the corner's vertex. Plain loops are quicker than `new`.
    pub(super) fn of_corners(groups: usize, triangles: &[[u32; 3]], group: impl Fn(u32) -> usize) -> Self {
        let mut starts = vec![0; groups + 2];
        triangles.as_flattened().iter().for_each(|&vertex| starts[group(vertex) + 2] += 1);
        (2..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut items = vec![[0; 2]; 3 * triangles.len()];
        let mut add = |vertex: u32, edge: [u32; 2]| {
            let next = &mut starts[group(vertex) + 1];
            (items[*next], *next) = (edge, *next + 1);
        };
        for &[a, b, c] in triangles {
            add(a, [b, c]);
            add(b, [c, a]);
            add(c, [a, b]);
        }
        Self { starts, items }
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
