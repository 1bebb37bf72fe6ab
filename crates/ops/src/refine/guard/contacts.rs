//! Which objects touch or overlap before they are refined. Only those cannot be kept apart.

use foldhash::{HashMap, HashSet};

use isomarch_core::parallel;
use isomarch_core::spatial::blocking::{BLOCK_SIDE, Blocking, EVERY_ROW, Submesh, typical_edge};
use isomarch_core::spatial::intersections;

#[derive(Default)]
pub struct Contacts(HashSet<[u32; 2]>);

impl Contacts {
    /// `objects` has the object of each vertex. Objects touch only where they have vertices in one place, unless
    /// they `may_overlap`.
    pub fn find(positions: &[[f32; 3]], triangles: &[[u32; 3]], objects: &[u32], may_overlap: bool) -> Self {
        let mut contacts = Self::default();
        if objects.iter().all(|&object| object == objects[0]) {
            return contacts;
        }
        let blocking = Blocking::cubic(glam::DVec3::ZERO, BLOCK_SIDE * typical_edge(positions, triangles), 0.0);
        let in_block = |chosen: Vec<u32>| {
            let submesh = Submesh::new(triangles, &chosen);
            let (positions, objects) = (submesh.gather(positions), submesh.gather(objects));
            let mut found = Self::default();
            let mut first_at = HashMap::with_capacity_and_hasher(positions.len(), Default::default());
            for (position, &object) in positions.iter().zip(&objects) {
                found.add(*first_at.entry(position.map(f32::to_bits)).or_insert(object), object);
            }
            if may_overlap {
                let object = |vertex: u32| objects[vertex as usize];
                let is_known = |a, b| object(a) == object(b) || found.has(object(a), object(b));
                for [first, second] in
                    intersections(&positions, &submesh.triangles, &vec![true; objects.len()], &is_known)
                {
                    found.add(object(first[0]), object(second[0]));
                }
            }
            found.0
        };
        contacts.0.extend(
            parallel::map(blocking.bin(positions, triangles, EVERY_ROW).into_values(), in_block).into_iter().flatten(),
        );
        contacts
    }

    fn add(&mut self, a: u32, b: u32) {
        if a != b {
            self.0.insert([a.min(b), a.max(b)]);
        }
    }

    #[inline]
    pub fn has(&self, a: u32, b: u32) -> bool {
        a != b && self.0.contains(&[a.min(b), a.max(b)])
    }
}
