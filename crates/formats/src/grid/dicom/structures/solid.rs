//! One structure on its own lattice, with the places where its surface crosses the edges.
//!
//! Within a plane those are on the contours. Between two planes, the surface is where their distances to their contours
//! are in proportion, with one of the two weighted so that the slab has the mean of their areas.

use std::ops::Range;
use std::sync::Arc;

use glam::DVec2;

use super::outline::Outline;
use super::structure::Structure;
use isomarch_core::error::Result;
use isomarch_core::grid::{Crossing, Header, PlaneBuffer, PlaneCrossings, PlaneSource};

pub struct Solid {
    structure: Structure,
    lattice: Header,
}

struct Section {
    outline: Outline,
    is_inside: Vec<bool>,
}

impl Solid {
    pub fn new(structure: Structure, lattice: &Header) -> Self {
        Self { structure, lattice: lattice.clone() }
    }

    fn section(&self, plane: usize) -> Section {
        let [width, height, _] = self.lattice.dims;
        let (outline, mut is_inside) = (self.structure.outline_on(&self.lattice, plane), vec![false; width * height]);
        outline.runs([width, height]).into_iter().for_each(|run| is_inside[run].fill(true));
        Section { outline, is_inside }
    }

    fn point(&self, sample: usize) -> DVec2 {
        DVec2::new((sample % self.lattice.dims[0]) as f64, (sample / self.lattice.dims[0]) as f64)
    }

    fn within_plane(&self, Section { outline, is_inside }: &Section, axis: usize) -> Vec<Crossing> {
        let (cuts, stride) = (outline.cuts(axis, self.lattice.dims[1 - axis]), [1, self.lattice.dims[0]][axis]);
        let crossing = |start: usize| {
            let point = self.point(start);
            let line = &cuts[point[1 - axis] as usize];
            let cut = line.get(line.partition_point(|&cut| cut < point[axis] - 1e-9));
            let fraction = cut.map_or(0.5, |cut| (cut - point[axis]).min(1.0)) as f32;
            let slope = outline.offset_of(point).and_then(DVec2::try_normalize).unwrap_or(DVec2::AXES[axis]);
            Crossing { start: start as u32, fraction, gradient: slope.as_vec2().extend(0.0).into() }
        };
        // The margin is outside, so no edge that wraps around is crossed.
        (0..is_inside.len() - stride)
            .filter(|&start| is_inside[start] != is_inside[start + stride])
            .map(crossing)
            .collect()
    }

    fn between(&self, below: &Section, above: &Section) -> Vec<Crossing> {
        let starts = (0..below.is_inside.len()).filter(|&start| below.is_inside[start] != above.is_inside[start]);
        // For each edge, the offsets from the contours at its inner end and at its outer one.
        let edges = Vec::from_iter(starts.map(|start| {
            let ends = if below.is_inside[start] { [below, above] } else { [above, below] };
            let [inner, outer] = ends.map(|end| end.outline.offset_of(self.point(start)));
            (start, inner.zip(outer))
        }));
        let ratios = Vec::from_iter(
            edges.iter().map(|(_, ends)| ends.map_or(1.0, |(inner, outer)| outer.length() / inner.length().max(1e-9))),
        );
        let depth = |ratio: f64, weight: f64| weight / (weight + ratio);
        let (mut low, mut high) = (-12.0, 12.0);
        for _ in 0..16 {
            let middle = f64::midpoint(low, high);
            let (weight, half) = (middle.exp(), ratios.len() as f64 / 2.0);
            *(if ratios.iter().map(|&ratio| depth(ratio, weight)).sum::<f64>() < half {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        let weight = f64::midpoint(low, high).exp();
        let crossing = |((start, ends), ratio): ((usize, Option<(DVec2, DVec2)>), f64)| {
            let depth = if ends.is_some() { depth(ratio, weight) } else { 0.5 };
            let is_rising = below.is_inside[start];
            let gradient = ends.map_or(DVec2::ZERO.extend(1.0), |(inner, outer)| {
                let across = outer.normalize_or_zero() * depth - inner.normalize_or_zero() * weight * (1.0 - depth);
                across.extend((weight * inner.length() + outer.length() + 1e-9) * if is_rising { 1.0 } else { -1.0 })
            });
            let fraction = if is_rising { depth } else { 1.0 - depth } as f32;
            Crossing { start: start as u32, fraction, gradient: gradient.as_vec3().into() }
        };
        edges.into_iter().zip(ratios).map(crossing).collect()
    }
}

impl PlaneSource for Solid {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let samples = self.lattice.plane_samples();
        let mut own = self.section(planes.start);
        into.crossings.clear();
        for (index, plane) in planes.enumerate() {
            let next = self.section((plane + 1).min(self.lattice.dims[2] - 1));
            let labels: &mut [i32] = bytemuck::cast_slice_mut(into.fill(4 * samples * (index + 1)));
            for (label, &is_inside) in labels[samples * index..].iter_mut().zip(&own.is_inside) {
                *label = if is_inside { self.structure.value } else { 0 };
            }
            let crossings: PlaneCrossings =
                [self.within_plane(&own, 0), self.within_plane(&own, 1), self.between(&own, &next)];
            into.crossings.push(Arc::new(crossings));
            own = next;
        }
        Ok(())
    }

    fn has_crossings(&self) -> bool {
        true
    }
}
