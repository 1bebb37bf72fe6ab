//! Taubin smoothing of any mesh, which keeps the volume of each shell.
//!
//! Each pass takes a shrinking Laplacian step and then a slightly larger inflating one (Taubin, 1995), which
//! removes ripples and preserves large shapes. Any volume that is still lost is restored by moving the vertices
//! along their normals.

use glam::DVec3;

use crate::error::Result;
use crate::mesh::{Csr, Shells, Surface, is_closed_fan};
use crate::observer::Progress;
use crate::parallel;

/// Taubin's λ.
const SHRINK: f64 = 0.5;
/// Taubin's μ.
const INFLATE: f64 = -0.53;

pub fn smooth(surface: &mut Surface, passes: usize, progress: Progress) -> Result<()> {
    let links = Csr::vertex_links(surface.vertices.len(), &surface.triangles);
    let shells = Shells::of(surface);
    // Boundary vertices and non-manifold vertices do not move.
    let is_free = parallel::from_fn(surface.vertices.len(), |vertex| is_closed_fan(links.get(vertex)));
    let mut anchors = vec![DVec3::ZERO; shells.count()];
    shells.of_vertex.iter().zip(&surface.vertices).for_each(|(&shell, &point)| anchors[shell as usize] = point.into());
    let smoother = Smoother { links, is_free, shell_of: &shells.of_vertex, anchors };

    let mut points: Vec<_> = surface.vertices.iter().map(|&point| DVec3::from(point)).collect();
    let mut scratch = points.clone();
    let targets = smoother.measure(&points, &mut Vec::new());
    for pass in 0..passes {
        smoother.laplacian_step(&points, SHRINK, &mut scratch);
        smoother.laplacian_step(&scratch, INFLATE, &mut points);
        smoother.restore_volumes(&mut points, &targets, &mut scratch);
        progress((pass + 1) as f64 / passes as f64)?;
    }
    (0..3).for_each(|_| smoother.restore_volumes(&mut points, &targets, &mut scratch));

    // The volume of a shell with very few triangles may be impossible to restore. Such a shell is left unsmoothed.
    let results = smoother.measure(&points, &mut scratch);
    for ((old, new), &shell) in surface.vertices.iter_mut().zip(points).zip(&shells.of_vertex) {
        let result = results[shell as usize];
        let target = targets[shell as usize];
        if (result.volume - target.volume).abs() <= 1e-3 * target.volume.abs() + 1e-9 * target.free_area.powf(1.5) {
            *old = new.into();
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct ShellSize {
    volume: f64,
    /// The area that belongs to free vertices: the volume gained when they all move a unit along their normals.
    free_area: f64,
}

struct Smoother<'a> {
    links: Csr<[u32; 2]>,
    /// Whether each vertex may move.
    is_free: Vec<bool>,
    shell_of: &'a [u32],
    /// A point on each shell, about which its volume is summed.
    anchors: Vec<DVec3>,
}

impl Smoother<'_> {
    /// Moves each free vertex towards the mean of its one-ring, by `factor` times the distance.
    fn laplacian_step(&self, from: &[DVec3], factor: f64, into: &mut [DVec3]) {
        parallel::update(into, |vertex, into| {
            let link = self.links.get(vertex);
            let mean = || link.iter().map(|&[next, _]| from[next as usize]).sum::<DVec3>() / link.len() as f64;
            *into = if self.is_free[vertex] { from[vertex] + (mean() - from[vertex]) * factor } else { from[vertex] };
        });
    }

    /// Measures each shell, and fills `gradients` with the gradient of the volume at each vertex.
    fn measure(&self, points: &[DVec3], gradients: &mut Vec<DVec3>) -> Vec<ShellSize> {
        let gradient = |vertex: usize| {
            let edge_to = |other: u32| points[other as usize] - points[vertex];
            self.links.get(vertex).iter().map(|&[a, b]| edge_to(a).cross(edge_to(b))).sum::<DVec3>() / 6.0
        };
        gradients.resize(points.len(), DVec3::ZERO);
        parallel::update(gradients, |vertex, slot| *slot = gradient(vertex));
        let mut sums = vec![ShellSize::default(); self.anchors.len()];
        for (vertex, (&shell, gradient)) in self.shell_of.iter().zip(gradients).enumerate() {
            let ShellSize { volume, free_area } = &mut sums[shell as usize];
            *volume += (points[vertex] - self.anchors[shell as usize]).dot(*gradient) / 3.0;
            *free_area += if self.is_free[vertex] { gradient.length() } else { 0.0 };
        }
        sums
    }

    /// Offsets the free vertices along their normals: one clamped Newton step towards each shell's target volume.
    fn restore_volumes(&self, points: &mut [DVec3], targets: &[ShellSize], gradients: &mut Vec<DVec3>) {
        let sums = self.measure(points, gradients);
        parallel::update(points, |vertex, point| {
            if !self.is_free[vertex] {
                return;
            }
            let shell = self.shell_of[vertex] as usize;
            let ShellSize { volume, free_area } = sums[shell];
            let target = targets[shell].volume;
            let max_step = 0.1 * free_area.sqrt();
            *point +=
                gradients[vertex].normalize_or_zero() * ((target - volume) / free_area).min(max_step).max(-max_step);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{assert_near, random_point, sphere};
    use crate::observer::UNOBSERVED;

    #[test]
    fn smoothing_reduces_noise_and_keeps_the_volume() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut surface = sphere(3);
        for vertex in &mut surface.vertices {
            *vertex = (DVec3::from(*vertex) + random_point(&mut random, 0.04)).into();
        }
        let noise = |surface: &Surface| {
            surface.vertices.iter().map(|&point| (DVec3::from(point).length() - 1.0).powi(2)).sum::<f64>()
        };
        let before = surface.clone();
        smooth(&mut surface, 10, UNOBSERVED).unwrap();
        assert!(noise(&surface) < noise(&before) / 2.0);
        assert_near(surface.volume().unwrap(), before.volume().unwrap(), 1e-9);
    }

    #[test]
    fn boundary_vertices_do_not_move() {
        let mut surface = sphere(2);
        let hole = surface.triangles.pop().unwrap();
        let before = surface.clone();
        smooth(&mut surface, 3, UNOBSERVED).unwrap();
        assert_ne!(surface.vertices, before.vertices);
        assert_eq!(surface.corners(hole), before.corners(hole));
    }
}
