//! How far a mesh can be simplified before its small bodies and handles spoil the rest.

use isomarch_core::mesh::{Shells, TriangleMesh};

/// The least that a body keeps, and about the least that a handle adds.
const BODY_TRIANGLES: usize = 4;
const HANDLE_TRIANGLES: usize = 12;
/// A triangle that crosses another stays, and keeps some around it small.
const CROSSING_TRIANGLES: usize = 4;

/// What keeps a surface from a target.
#[derive(Debug, Clone, Copy, Default)]
pub struct Floor {
    /// The fewest triangles that do no harm. It is the target, if that does none.
    pub triangles: usize,
    /// The bodies whose share of the target is less than they must keep.
    pub specks: usize,
    pub handles: usize,
    /// The triangles that cross others already.
    pub intersecting: usize,
}

impl Floor {
    /// Specks, handles and intersections keep more than their share of the target. The rest of the surface makes up for
    /// that with at most half of its own share.
    pub fn of(surface: &TriangleMesh, target: usize, intersecting: usize) -> Self {
        let (shell_of, count) = Shells::label_on_all_cores(surface.vertices.len(), &surface.triangles);
        let mut sizes = vec![(0usize, 0usize); count];
        // Counting runs spares a chain of additions to one place in memory.
        shell_of.chunk_by(|a, b| a == b).for_each(|run| sizes[run[0] as usize].0 += run.len());
        let shell = |triangle: &[u32; 3]| shell_of[triangle[0] as usize] as usize;
        surface.triangles.chunk_by(|a, b| shell(a) == shell(b)).for_each(|run| sizes[shell(&run[0])].1 += run.len());
        sizes.retain(|&(_, triangles)| triangles > 0);

        let share = |triangles: usize| (triangles as u128 * target as u128 / surface.triangles.len() as u128) as usize;
        let mut floor = Self { triangles: CROSSING_TRIANGLES * intersecting, intersecting, ..Self::default() };
        for &(vertices, triangles) in &sizes {
            // By Euler's formula. A boundary makes this an underestimate.
            let handles = (4 + triangles).saturating_sub(2 * vertices) / 4;
            floor.handles += handles;
            floor.specks += usize::from(share(triangles) < BODY_TRIANGLES);
            floor.triangles += (share(triangles) / 2).max(BODY_TRIANGLES) + HANDLE_TRIANGLES * handles;
        }
        Self { triangles: floor.triangles.min(surface.triangles.len()).max(target), ..floor }
    }
}
