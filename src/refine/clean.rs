//! Drops small bodies and fills cavities. A body is an outer shell together with its cavities.

use crate::error::{Result, bail};
use crate::hint::{FILL_CAVITIES, MIN_VOLUME};
use crate::mesh::{Closure, Connectivity, Shells, Surface};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CleanUp {
    pub largest: Option<usize>,
    pub min_volume: Option<f64>,
    pub fill_cavities: bool,
}

impl CleanUp {
    pub fn apply(self, surface: &mut Surface) -> Result<()> {
        let shells = Shells::of(surface);
        let is_kept = match surface.closure {
            Closure::Closed => self.kept_of_solid(&shells, surface),
            _ if self.min_volume.is_some() || self.fill_cavities => {
                bail!(OptionMismatch, "{MIN_VOLUME} and {FILL_CAVITIES} need a closed, consistently wound mesh")
            }
            // An open shell has no volume to go by.
            _ => {
                let mut areas = vec![0.0; shells.count()];
                surface
                    .triangles
                    .iter()
                    .for_each(|&triangle| areas[shells.of_triangle(triangle)] += surface.normal(triangle).length());
                self.kept_by_size(Vec::from_iter(0..shells.count()), &areas)
            }
        };
        surface.triangles.retain(|&triangle| is_kept[shells.of_triangle(triangle)]);
        surface.drop_unused_vertices();
        // What is left of an open mesh may be closed.
        if surface.closure != Closure::Closed {
            surface.closure = Connectivity::of(surface.vertices.len(), &surface.triangles).closure;
        }
        Ok(())
    }

    fn kept_of_solid(self, shells: &Shells, surface: &Surface) -> Vec<bool> {
        let nesting = shells.nesting(surface);
        let volumes = &shells.volumes;
        let mut body = Vec::from_iter(0..shells.count());
        let mut sizes = vec![0.0; shells.count()];
        for &(shell, parent) in &nesting {
            let around = parent.filter(|&parent| body[parent] == parent && volumes[parent] * volumes[shell] < 0.0);
            body[shell] = around.unwrap_or(shell);
            sizes[body[shell]] += if around.is_some() { -volumes[shell].abs() } else { volumes[shell].abs() };
        }
        let is_large =
            |&shell: &usize| body[shell] == shell && self.min_volume.is_none_or(|least| sizes[shell] >= least);
        let mut is_kept = self.kept_by_size((0..shells.count()).filter(is_large).collect(), &sizes);
        let mut is_filled = vec![false; shells.count()];
        for &(shell, parent) in &nesting {
            let is_filled_cavity = self.fill_cavities && body[shell] != shell && is_kept[body[shell]];
            is_filled[shell] = is_filled_cavity || parent.is_some_and(|parent| is_filled[parent]);
            is_kept[shell] = is_kept[body[shell]] && !is_filled[shell];
        }
        is_kept
    }

    fn kept_by_size(self, mut candidates: Vec<usize>, sizes: &[f64]) -> Vec<bool> {
        candidates.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        let mut is_kept = vec![false; sizes.len()];
        candidates.into_iter().take(self.largest.unwrap_or(usize::MAX)).for_each(|shell| is_kept[shell] = true);
        is_kept
    }
}
