//! The triangles around each vertex, with collapses that can be undone. Any number of triangles may meet at an edge.

use glam::DVec3;

use isomarch_core::geometry::widen;

/// The sides of a triangle that has been removed.
pub const REMOVED: [u32; 2] = [0; 2];

#[derive(Clone, Copy)]
pub struct Face {
    pub vertices: [u32; 3],
    /// The label behind it and the one that it faces, or 0.
    pub sides: [u32; 2],
}

/// A triangle as one of its vertices sees it.
#[derive(Clone, Copy, Default)]
pub struct Corner {
    /// Four times the triangle's index, plus the vertex's place in it.
    id: u32,
    /// The other two vertices, in the triangle's order.
    pub across: [u32; 2],
    pub sides: [u32; 2],
}

impl Corner {
    #[inline(always)]
    pub fn triangle(&self) -> usize {
        self.id as usize / 4
    }
}

pub struct Fans {
    pub faces: Vec<Face>,
    /// The start and the end of each vertex's list in `corners`. It may have triangles that have been removed since.
    lists: Vec<[u32; 2]>,
    /// A collapse appends a new list, and leaves the old ones for `restore`.
    corners: Vec<u32>,
    /// Each triangle whose sides a collapse has changed, with those that it had.
    changes: Vec<(u32, [u32; 2])>,
}

/// What it takes to undo a collapse.
#[derive(Clone, Copy)]
pub struct Undo {
    pub ends: [u32; 2],
    list: [u32; 2],
    changes: [u32; 2],
}

impl Fans {
    pub fn new(faces: Vec<Face>, vertices: usize) -> Self {
        let mut lists = vec![[0; 2]; vertices];
        faces.iter().for_each(|face| face.vertices.iter().for_each(|&vertex| lists[vertex as usize][1] += 1));
        let mut start = 0;
        for list in &mut lists {
            (*list, start) = ([start; 2], start + list[1]);
        }
        let mut corners = Vec::with_capacity(8 * faces.len());
        corners.resize(3 * faces.len(), 0);
        for (first, face) in (0..).step_by(4).zip(&faces) {
            for (id, &vertex) in (first..).zip(&face.vertices) {
                let end = &mut lists[vertex as usize][1];
                corners[*end as usize] = id;
                *end += 1;
            }
        }
        Self { changes: Vec::with_capacity(faces.len()), faces, lists, corners }
    }

    /// The corners at a vertex, and some of triangles that have been removed.
    #[inline(always)]
    pub fn listed(&self, vertex: u32) -> impl ExactSizeIterator<Item = Corner> {
        let [start, end] = self.lists[vertex as usize];
        self.corners[start as usize..end as usize].iter().map(|&id| {
            let Face { vertices, sides } = &self.faces[id as usize / 4];
            let [next, last] = [[1, 2], [2, 0], [0, 1], [0, 0]][id as usize % 4];
            Corner { id, across: [vertices[next], vertices[last]], sides: *sides }
        })
    }

    #[inline(always)]
    pub fn around(&self, vertex: u32) -> impl Iterator<Item = Corner> {
        self.listed(vertex).filter(|corner| corner.sides != REMOVED)
    }

    /// The triangles that have not been removed, and their sides.
    pub fn remaining(&self) -> (Vec<[u32; 3]>, Vec<[u32; 2]>) {
        self.faces.iter().filter(|face| face.sides != REMOVED).map(|face| (face.vertices, face.sides)).unzip()
    }

    /// Merges an edge's second end into its first. `kept` are the corners at either that stay, with their new sides.
    #[inline]
    pub fn collapse(&mut self, ends: [u32; 2], kept: &[Corner], removed: &[Corner]) -> Undo {
        let (first_corner, first_change) = (self.corners.len() as u32, self.changes.len() as u32);
        for corner in kept {
            let face = &mut self.faces[corner.triangle()];
            face.vertices[corner.id as usize % 4] = ends[0];
            if face.sides != corner.sides {
                self.changes.push((corner.id / 4, std::mem::replace(&mut face.sides, corner.sides)));
            }
        }
        for corner in removed {
            self.changes.push((corner.id / 4, std::mem::replace(&mut self.faces[corner.triangle()].sides, REMOVED)));
        }
        self.corners.extend(kept.iter().map(|corner| corner.id));
        let list = std::mem::replace(&mut self.lists[ends[0] as usize], [first_corner, self.corners.len() as u32]);
        Undo { ends, list, changes: [first_change, self.changes.len() as u32] }
    }

    /// Every later collapse next to this one must have been undone.
    pub fn restore(&mut self, Undo { ends: [kept, gone], list, changes }: Undo) {
        self.lists[kept as usize] = list;
        let [start, end] = self.lists[gone as usize];
        for &id in &self.corners[start as usize..end as usize] {
            self.faces[id as usize / 4].vertices[id as usize % 4] = gone;
        }
        for &(triangle, sides) in &self.changes[changes[0] as usize..changes[1] as usize] {
            self.faces[triangle as usize].sides = sides;
        }
    }

    /// Whether the triangles on an edge come in the order that their sides demand, with about this angle or more between
    /// them. One that has turned past another makes labels overlap, and need not cross anything.
    pub fn is_in_order(&self, [from, to]: [u32; 2], positions: &[[f32; 3]], least_angle: f64) -> bool {
        // Each with its third vertex, and the labels before and after it on a way around the edge.
        let (mut sheets, mut count) = ([(0.0, 0, [0; 2]); 8], 0);
        for Corner { across: [next, last], sides: [behind, ahead], .. } in self.around(from) {
            if next == to || last == to {
                let Some(sheet) = sheets.get_mut(count) else { return false };
                *sheet = if next == to { (0.0, last, [behind, ahead]) } else { (0.0, next, [ahead, behind]) };
                count += 1;
            }
        }
        if count < 3 {
            return true;
        }
        let sheets = &mut sheets[..count];
        let offset = |vertex: u32| widen(positions[vertex as usize]) - widen(positions[from as usize]);
        let axis = offset(to).normalize();
        let up = axis.cross(offset(sheets[0].1));
        let along: DVec3 = up.cross(axis);
        for (turn, apex, _) in &mut sheets[1..] {
            // It grows with the angle, from 0 to 4.
            let (x, y) = (along.dot(offset(*apex)), up.dot(offset(*apex)));
            let cosine = x / (x.abs() + y.abs());
            *turn = if y > 0.0 { 1.0 - cosine } else { 3.0 + cosine };
        }
        sheets.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let follows = |(turn, _, [_, after]): (f64, u32, [u32; 2]),
                       (next_turn, _, [before, _]): (f64, u32, [u32; 2])| {
            after == before && next_turn - turn >= least_angle
        };
        sheets.windows(2).all(|pair| follows(pair[0], pair[1])) && follows(sheets[count - 1], (4.0, 0, sheets[0].2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::sphere;

    #[test]
    fn a_collapse_removes_two_triangles_and_can_be_undone() {
        let triangles = sphere(0).triangles;
        let mut fans = Fans::new(triangles.iter().map(|&vertices| Face { vertices, sides: [1, 0] }).collect(), 6);
        let [a, b, _] = triangles[0];
        let (removed, kept): (Vec<_>, _) = fans.around(a).partition(|corner| corner.across.contains(&b));
        let kept = [kept, fans.around(b).filter(|corner| !corner.across.contains(&a)).collect()].concat();
        let undo = fans.collapse([a, b], &kept, &removed);
        assert_eq!((fans.remaining().0.len(), fans.around(a).count()), (6, 4));
        assert!(!fans.remaining().0.as_flattened().contains(&b));

        fans.restore(undo);
        assert_eq!(fans.remaining().0, triangles);
    }

    #[test]
    fn three_sheets_are_in_order_until_one_turns_past_another() {
        let faces = [(2, [1, 2]), (3, [2, 3]), (4, [3, 1])].map(|(apex, sides)| Face { vertices: [0, 1, apex], sides });
        let is_in_order = |degrees: [f32; 3]| {
            let [a, b, c] = degrees.map(|angle| [angle.to_radians().cos(), angle.to_radians().sin(), 0.3]);
            Fans::new(faces.into(), 5).is_in_order([0, 1], &[[0.0; 3], [0.0, 0.0, 1.0], a, b, c], 0.05)
        };
        assert!(is_in_order([0.0, 120.0, 240.0]) && is_in_order([50.0, 300.0, 20.0]));
        assert!(!is_in_order([0.0, 130.0, 120.0]) && !is_in_order([0.0, 120.0, 121.0]));
    }
}
