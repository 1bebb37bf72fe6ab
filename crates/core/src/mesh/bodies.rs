//! The bodies of a mesh. A body is an outer shell together with its cavities.

use super::{Closure, Connectivity, Shells, Staircase, Surface, TriangleMesh};

pub struct Bodies {
    /// The outer shell of each shell's body.
    pub of_shell: Vec<usize>,
    /// At each outer shell, its body's volume. Open shells have none, so each is a body, and this is its area.
    pub sizes: Vec<f64>,
    /// As `Shells::nesting`. Empty for an open mesh.
    pub nesting: Vec<(usize, Option<usize>)>,
}

impl Bodies {
    pub fn of(shells: &Shells, surface: &TriangleMesh) -> Self {
        let mut of_shell = Vec::from_iter(0..shells.count());
        let mut sizes = vec![0.0; shells.count()];
        if surface.closure != Closure::Closed {
            for &triangle in &surface.triangles {
                sizes[shells.of_triangle(triangle)] += surface.normal(triangle).length() / 2.0;
            }
            return Self { of_shell, sizes, nesting: vec![] };
        }
        let (nesting, volumes) = (shells.nesting(surface), &shells.volumes);
        for &(shell, parent) in &nesting {
            let enclosing_body =
                parent.filter(|&parent| of_shell[parent] == parent && volumes[parent] * volumes[shell] < 0.0);
            of_shell[shell] = enclosing_body.unwrap_or(shell);
            sizes[of_shell[shell]] +=
                if enclosing_body.is_some() { -volumes[shell].abs() } else { volumes[shell].abs() };
        }
        Self { of_shell, sizes, nesting }
    }

    /// The outer shell of each body.
    pub fn largest_first(&self) -> Vec<usize> {
        let mut outer = Vec::from_iter((0..self.sizes.len()).filter(|&shell| self.of_shell[shell] == shell));
        outer.sort_by(|&a, &b| self.sizes[b].total_cmp(&self.sizes[a]));
        outer
    }
}

impl Surface {
    /// A surface for each body, the largest first.
    pub fn bodies(&self) -> Vec<Self> {
        let shells = Shells::of(self);
        let bodies = Bodies::of(&shells, self);
        let order = bodies.largest_first();
        let mut rank = vec![0; shells.count()];
        order.iter().enumerate().for_each(|(place, &shell)| rank[shell] = place as u32);
        let of_vertex = Vec::from_iter(shells.of_vertex.iter().map(|&shell| rank[bodies.of_shell[shell as usize]]));
        let mut parts =
            Vec::from_iter(self.parts(&of_vertex, order.len()).into_iter().map(|part| self.with_mesh(part)));
        for (body, part) in parts.iter_mut().enumerate() {
            part.identity.body = Some(body);
            if order.len() > 1 && matches!(part.staircase, Staircase::Measured(_)) {
                part.staircase = Staircase::Lost;
            }
            // A body of an open mesh may be closed.
            if self.closure != Closure::Closed {
                part.closure = Connectivity::of(part.vertices.len(), &part.triangles).closure;
            }
        }
        parts
    }
}

impl TriangleMesh {
    /// So many meshes, given the part of each vertex. No triangle may span two.
    pub(super) fn parts(&self, of_vertex: &[u32], count: usize) -> Vec<Self> {
        let mut parts = vec![Self { closure: self.closure, ..self.emptied() }; count];
        let mut members = vec![vec![]; count];
        let mut new_index = Vec::with_capacity(of_vertex.len());
        for (vertex, &part) in of_vertex.iter().enumerate() {
            new_index.push(members[part as usize].len() as u32);
            members[part as usize].push(vertex);
        }
        for &triangle in &self.triangles {
            let part = of_vertex[triangle[0] as usize] as usize;
            parts[part].triangles.push(triangle.map(|vertex| new_index[vertex as usize]));
        }
        for (part, members) in parts.iter_mut().zip(members) {
            part.vertex_colours = self.vertex_colours.select(members.iter().copied());
            part.vertices = members.into_iter().map(|vertex| self.vertices[vertex]).collect();
        }
        parts
    }
}
