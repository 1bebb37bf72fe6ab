//! Drops small bodies and fills cavities.

use isomarch_core::error::{Result, bail};
use isomarch_core::hint::{FILL_CAVITIES, MIN_VOLUME};
use isomarch_core::mesh::{Bodies, Closure, Connectivity, Shells, TriangleMesh};
use isomarch_core::parallel;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CleanUp {
    /// Keep only this many of the largest bodies.
    pub largest: Option<usize>,
    /// Drop bodies whose volume, less their cavities, is below this.
    pub min_volume: Option<f64>,
    pub fill_cavities: bool,
}

impl CleanUp {
    pub fn apply(self, surface: &mut TriangleMesh) -> Result<()> {
        if surface.closure != Closure::Closed && (self.min_volume.is_some() || self.fill_cavities) {
            bail!(OptionMismatch, "{MIN_VOLUME} and {FILL_CAVITIES} need a closed, consistently wound mesh")
        }
        let shells = Shells::of(surface);
        let is_kept = self.kept(&Bodies::of(&shells, surface));
        parallel::retain(&mut surface.triangles, |_, &triangle| is_kept[shells.of_triangle(triangle)]);
        surface.drop_unused_vertices();
        // What is left of an open mesh may be closed.
        if surface.closure != Closure::Closed {
            surface.closure = Connectivity::of(surface.vertices.len(), &surface.triangles).closure;
        }
        Ok(())
    }

    /// Whether to keep each shell.
    fn kept(self, bodies: &Bodies) -> Vec<bool> {
        let Bodies { of_shell, sizes, nesting } = bodies;
        let mut is_kept = vec![false; sizes.len()];
        let large =
            bodies.largest_first().into_iter().filter(|&shell| self.min_volume.is_none_or(|min| sizes[shell] >= min));
        large.take(self.largest.unwrap_or(usize::MAX)).for_each(|shell| is_kept[shell] = true);
        // Filling a cavity also removes every shell nested within it.
        let mut is_filled = vec![false; sizes.len()];
        for &(shell, parent) in nesting {
            let is_filled_cavity = self.fill_cavities && of_shell[shell] != shell && is_kept[of_shell[shell]];
            is_filled[shell] = is_filled_cavity || parent.is_some_and(|parent| is_filled[parent]);
            is_kept[shell] = is_kept[of_shell[shell]] && !is_filled[shell];
        }
        is_kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube, joined, reversed};

    /// Cleans a hollow body of volume 125 − 27, with an island of 1 in its cavity and a body of 8 beside it.
    fn volume_after(clean_up: CleanUp) -> f64 {
        let mut surface = joined(&[cube(0.0, 5.0), reversed(cube(1.0, 4.0)), cube(2.0, 3.0), cube(7.0, 9.0)]);
        clean_up.apply(&mut surface).unwrap();
        surface.volume().unwrap()
    }

    #[test]
    fn a_kept_body_keeps_its_cavities() {
        assert_near(volume_after(CleanUp { largest: Some(1), ..CleanUp::default() }), 98.0, 1e-9);
        assert_near(volume_after(CleanUp { min_volume: Some(2.0), ..CleanUp::default() }), 106.0, 1e-9);
    }

    #[test]
    fn filling_a_cavity_removes_the_islands_in_it() {
        assert_near(volume_after(CleanUp { fill_cavities: true, ..CleanUp::default() }), 133.0, 1e-9);
    }
}
