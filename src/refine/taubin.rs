//! Smooths any mesh, and keeps the volume of each shell.
//!
//! Each pass shrinks and then inflates a little more (Taubin, 1995), which takes out ripples and leaves
//! large shapes. What volume is still lost is put back along the normals.

use glam::DVec3;
use rayon::prelude::*;

use crate::error::Result;
use crate::mesh::{Csr, Shells, Surface, is_closed_fan};
use crate::observer::Progress;

const SHRINK: f64 = 0.5;
const INFLATE: f64 = -0.53;

pub fn smooth(surface: &mut Surface, passes: usize, progress: Progress) -> Result<()> {
    let links = Csr::vertex_links(surface.vertices.len(), &surface.triangles);
    let shells = Shells::of(surface);
    // Open borders, and places that are no manifold, stay where they are.
    let is_free: Vec<_> =
        (0..surface.vertices.len()).into_par_iter().map(|vertex| is_closed_fan(links.get(vertex))).collect();
    let mut anchors = vec![DVec3::ZERO; shells.count()];
    shells.of_vertex.iter().zip(&surface.vertices).for_each(|(&shell, &point)| anchors[shell as usize] = point.into());
    let smoother = Smoother { links, is_free, shell_of: &shells.of_vertex, anchors };

    let mut points: Vec<_> = surface.vertices.iter().map(|&point| DVec3::from(point)).collect();
    let mut spare = points.clone();
    let targets = smoother.measure(&points, &mut Vec::new());
    for pass in 0..passes {
        smoother.relax(&points, SHRINK, &mut spare);
        smoother.relax(&spare, INFLATE, &mut points);
        smoother.restore(&mut points, &targets, &mut spare);
        progress((pass + 1) as f64 / passes as f64)?;
    }
    (0..3).for_each(|_| smoother.restore(&mut points, &targets, &mut spare));

    // A shell of a few triangles can be beyond saving, and is then left as it was.
    let ends = smoother.measure(&points, &mut spare);
    for ((old, new), &shell) in surface.vertices.iter_mut().zip(points).zip(&shells.of_vertex) {
        let ([volume, _], [target, area]) = (ends[shell as usize], targets[shell as usize]);
        if (volume - target).abs() <= 1e-3 * target.abs() + 1e-9 * area.powf(1.5) {
            *old = new.into();
        }
    }
    Ok(())
}

struct Smoother<'a> {
    links: Csr<[u32; 2]>,
    is_free: Vec<bool>,
    shell_of: &'a [u32],
    anchors: Vec<DVec3>,
}

impl Smoother<'_> {
    fn relax(&self, from: &[DVec3], factor: f64, into: &mut [DVec3]) {
        into.par_iter_mut().enumerate().with_min_len(1024).for_each(|(vertex, into)| {
            let link = self.links.get(vertex);
            let mean = || link.iter().map(|&[next, _]| from[next as usize]).sum::<DVec3>() / link.len() as f64;
            *into = if self.is_free[vertex] { from[vertex] + (mean() - from[vertex]) * factor } else { from[vertex] };
        });
    }

    /// Each shell's volume and free area. `gradients` become the volume's derivative by each point.
    fn measure(&self, points: &[DVec3], gradients: &mut Vec<DVec3>) -> Vec<[f64; 2]> {
        let gradient = |vertex: usize| {
            let spoke = |other: u32| points[other as usize] - points[vertex];
            self.links.get(vertex).iter().map(|&[a, b]| spoke(a).cross(spoke(b))).sum::<DVec3>() / 6.0
        };
        (0..points.len()).into_par_iter().with_min_len(1024).map(gradient).collect_into_vec(gradients);
        let mut sums = vec![[0.0; 2]; self.anchors.len()];
        for (vertex, (&shell, gradient)) in self.shell_of.iter().zip(gradients).enumerate() {
            let [volume, area] = &mut sums[shell as usize];
            *volume += (points[vertex] - self.anchors[shell as usize]).dot(*gradient) / 3.0;
            *area += if self.is_free[vertex] { gradient.length() } else { 0.0 };
        }
        sums
    }

    fn restore(&self, points: &mut [DVec3], targets: &[[f64; 2]], gradients: &mut Vec<DVec3>) {
        let sums = self.measure(points, gradients);
        points.par_iter_mut().enumerate().with_min_len(1024).filter(|&(vertex, _)| self.is_free[vertex]).for_each(
            |(vertex, point)| {
                let ([volume, area], [target, _]) =
                    (sums[self.shell_of[vertex] as usize], targets[self.shell_of[vertex] as usize]);
                let most = 0.1 * area.sqrt();
                *point += gradients[vertex].normalize_or_zero() * ((target - volume) / area).min(most).max(-most);
            },
        );
    }
}
