//! Shading normals that are split where triangles meet in a sharp edge.

use glam::DVec3;

use super::{Csr, Surface, UnionFind};

/// The normals of a surface, of which a vertex on a crease has one for each side.
pub struct Shading {
    pub normals: Vec<[f32; 3]>,
    /// The vertex that each normal belongs to.
    pub vertices: Vec<u32>,
    /// The surface's triangles, as indices into `normals`.
    pub triangles: Vec<[u32; 3]>,
}

/// Whether two normals of any length differ by more than the angle that has this cosine. Zero differs from none.
pub fn is_crease(a: DVec3, b: DVec3, cosine: f64) -> bool {
    a.dot(b) < cosine * a.length() * b.length()
}

impl Surface {
    /// Without a crease angle, these are the vertex normals.
    pub fn shading(&self) -> Shading {
        let Some(degrees) = self.crease_angle else {
            let vertices = (0..self.vertices.len() as u32).collect();
            return Shading { normals: self.vertex_normals(), vertices, triangles: self.triangles.clone() };
        };
        let cosine = degrees.to_radians().cos();
        let corners = self.triangles.as_flattened();
        let corners_at = Csr::new(self.vertices.len(), corners.iter().copied().zip(0..corners.len()));
        let after = |corner: usize, steps: usize| self.triangles[corner / 3][(corner + steps) % 3];

        let mut shading = Shading { normals: vec![], vertices: vec![], triangles: self.triangles.clone() };
        let (mut fan, mut sides, mut sums) = (vec![], UnionFind::default(), vec![]);
        for vertex in 0..self.vertices.len() {
            fan.clear();
            fan.extend(corners_at.get(vertex).iter().map(|&corner| (corner, self.normal(self.triangles[corner / 3]))));
            fan.sort_unstable_by_key(|&(corner, _)| (after(corner, 1), corner));
            sides.reset(fan.len());
            for (own, &(corner, normal)) in (0..).zip(&fan) {
                let next = fan.binary_search_by_key(&after(corner, 2), |&(other, _)| after(other, 1));
                if let Some(next) = next.ok().filter(|&next| !is_crease(normal, fan[next].1, cosine)) {
                    sides.union(own, next as u32);
                }
            }
            sums.clear();
            sums.resize(fan.len(), (DVec3::ZERO, 0));
            (0..).zip(&fan).for_each(|(own, &(_, normal))| sums[sides.find(own) as usize].0 += normal);
            // A side's root is its first member.
            for (own, &(corner, _)) in fan.iter().enumerate() {
                let root = sides.find(own as u32) as usize;
                if root == own {
                    sums[root].1 = shading.normals.len() as u32;
                    shading.normals.push(sums[root].0.normalize_or(DVec3::Z).as_vec3().into());
                    shading.vertices.push(vertex as u32);
                }
                shading.triangles[corner / 3][corner % 3] = sums[root].1;
            }
        }
        shading
    }
}
