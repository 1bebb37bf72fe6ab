//! Area from cross products; volume and centroid from signed tetrahedra.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use glam::DVec3;

use super::patch::max_deviation;
use super::{Closure, LANES, Patch, PatchSource, Vectors, corners};
use crate::error::Result;
use crate::geometry::Bounds;
use crate::observer::Progress;
use crate::parallel;

/// Sums over some triangles, and over the tetrahedra that join them to an apex.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sums {
    area: f64,
    volume: f64,
    /// Volume times centroid, relative to the apex.
    moment: DVec3,
}

impl Sums {
    pub fn of<C: Copy + Into<f64>>(points: &[[C; 3]], triangles: &[[u32; 3]], apex: DVec3) -> Self {
        dispatch!(Level::new(), simd => Self::in_lanes(simd, points, triangles, apex))
    }

    #[inline(always)]
    fn in_lanes<S: Simd, C: Copy + Into<f64>>(simd: S, points: &[[C; 3]], triangles: &[[u32; 3]], apex: DVec3) -> Self {
        let (apex, mut moment) = (Vectors::splat(simd, apex), Vectors::splat(simd, DVec3::ZERO));
        let (mut area, mut volume) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for chunk in triangles.chunks(LANES) {
            let [a, b, c] = corners(simd, points, chunk);
            let normal = (b - a).cross(c - a);
            let (a, b, c) = (a - apex, b - apex, c - apex);
            let six_volumes = a.dot(normal);
            area += normal.dot(normal).sqrt();
            volume += six_volumes;
            moment = moment + (a + b + c) * six_volumes;
        }
        let total = |lanes: f64x8<S>| lanes.as_slice().iter().sum::<f64>();
        Self { area: total(area) / 2.0, volume: total(volume) / 6.0, moment: DVec3::from(moment.0.map(total)) / 24.0 }
    }

    fn add(&mut self, other: &Self) {
        self.area += other.area;
        self.volume += other.volume;
        self.moment += other.moment;
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measures {
    pub vertices: u64,
    pub triangles: u64,
    pub bounds: Bounds,
    pub closure: Closure,
    pub deviation: Option<f64>,
    /// The corner that all tetrahedra share. It is near the mesh, to avoid cancellation between their volumes.
    pub apex: DVec3,
    /// Partial sums over fixed ranges of triangles, in a fixed order, so that the thread count and the slab
    /// size do not affect rounding.
    pub sums: Vec<Sums>,
}

impl Measures {
    pub fn of<C: Copy + Into<f64> + Sync>(points: &[[C; 3]], triangles: &[[u32; 3]]) -> Self {
        const CHUNK: usize = 1 << 14;
        let bounds = bounds_on_all_cores(points);
        let apex = bounds.middle();
        let sums = parallel::map(triangles.chunks(CHUNK), |chunk| Sums::of(points, chunk, apex));
        Self {
            vertices: points.len() as u64,
            triangles: triangles.len() as u64,
            bounds,
            closure: Closure::Closed,
            deviation: None,
            apex,
            sums,
        }
    }

    pub fn of_patch(patch: &Patch, apex: DVec3) -> Self {
        Self {
            vertices: patch.new_vertices().len() as u64,
            triangles: patch.triangles.len() as u64,
            bounds: bounds_of(patch.new_vertices()),
            closure: patch.closure,
            deviation: patch.deviation,
            apex,
            sums: patch.layers().map(|layer| Sums::of(&patch.vertices, layer, apex)).collect(),
        }
    }

    pub fn of_patches(patches: &impl PatchSource, progress: Progress) -> Result<Self> {
        let (apex, mut total) = (patches.middle(), Self::default());
        let add = |_: &Patch, own: &mut Self| {
            total.add(own);
            Ok(())
        };
        patches.run(|patch, own| *own = Self::of_patch(patch, apex), add, progress)?;
        Ok(total)
    }

    /// Adds the next patch, which was measured about the same apex as those before.
    pub fn add(&mut self, patch: &Self) {
        self.vertices += patch.vertices;
        self.triangles += patch.triangles;
        self.bounds = self.bounds.union(patch.bounds);
        self.closure = self.closure.max(patch.closure);
        self.deviation = max_deviation(self.deviation, patch.deviation);
        self.apex = patch.apex;
        self.sums.extend(&patch.sums);
        self.sums = vec![self.total()];
    }

    pub fn translate(&mut self, shift: DVec3) {
        (self.bounds, self.apex) = (self.bounds.translated(shift), self.apex + shift);
    }

    fn total(&self) -> Sums {
        let mut total = Sums::default();
        self.sums.iter().for_each(|sums| total.add(sums));
        total
    }

    pub fn area(&self) -> f64 {
        self.total().area
    }

    /// Negative for a mesh that is wound inwards.
    pub fn volume(&self) -> Option<f64> {
        (self.closure == Closure::Closed).then(|| self.total().volume)
    }

    pub fn centroid(&self) -> Option<DVec3> {
        self.volume().filter(|&volume| volume != 0.0).map(|volume| self.apex + self.total().moment / volume)
    }
}

pub(super) fn bounds_on_all_cores<C: Copy + Into<f64> + Sync>(points: &[[C; 3]]) -> Bounds {
    parallel::map(points.chunks(1 << 14), bounds_of).into_iter().fold(Bounds::default(), Bounds::union)
}

pub(super) fn bounds_of<C: Copy + Into<f64>>(points: &[[C; 3]]) -> Bounds {
    dispatch!(Level::new(), _ => bounds_in_lanes(points))
}

#[inline(always)]
fn bounds_in_lanes<C: Copy + Into<f64>>(points: &[[C; 3]]) -> Bounds {
    let (mut min, mut max) = ([[f64::INFINITY; 3]; LANES], [[f64::NEG_INFINITY; 3]; LANES]);
    let (chunks, rest) = points.as_chunks::<LANES>();
    for chunk in chunks {
        for ((min, max), &value) in
            min.as_flattened_mut().iter_mut().zip(max.as_flattened_mut()).zip(chunk.as_flattened())
        {
            let value = value.into();
            *min = if value < *min { value } else { *min };
            *max = if value > *max { value } else { *max };
        }
    }
    let lanes = min.into_iter().zip(max).map(|(min, max)| Bounds { min: min.into(), max: max.into() });
    lanes.fold(Bounds::of(rest.iter().map(|point| point.map(Into::into).into())), Bounds::union)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{assert_near, cuboid};

    #[test]
    fn a_box_far_from_the_origin_has_its_analytic_measures() {
        let measures = cuboid([1e9, 0.0, 0.0], [1e9 + 1.0, 2.0, 3.0]).measures();
        assert_near(measures.area(), 22.0, 1e-12);
        assert_near(measures.volume().unwrap(), 6.0, 1e-12);
        assert_near(measures.centroid().unwrap().distance(DVec3::new(1e9 + 0.5, 1.0, 1.5)), 0.0, 1e-12);
    }

    #[test]
    fn an_open_mesh_has_no_volume() {
        let measures = Measures { closure: Closure::Open, ..cuboid([0.0; 3], [1.0; 3]).measures() };
        assert_eq!((measures.volume(), measures.centroid()), (None, None));
    }
}
