//! The signed distance to a region's surface, within a band.
//!
//! Each crossing stands for a small disc in its tangent plane. The search is in the world's coordinates, and so is
//! exact on any lattice.

use std::ops::Range;

use glam::{DMat3, DVec3, Mat3, Vec3, Vec3A};

use super::nearest::{Band, Block, Lattice, Seed};
use crate::edit::basis::GridBasis;
use crate::edit::region::Region;
use crate::edit::volume::{Filter, NewPlane, Slab, Volume, strips};
use isomarch_core::error::Result;
use isomarch_core::grid::{Content, Header, SampleType};
use isomarch_core::parallel;

/// The fewest rows that one thread takes at a time.
const ROWS: usize = 16;

impl<'a> Region<'a> {
    /// Negative inside, measured in `basis`, and clamped to `band`.
    pub fn distances(&self, basis: &GridBasis, band: [f64; 2]) -> Volume<'a> {
        let header = Header { sample_type: SampleType::F32, content: Content::Distances, ..self.header().clone() };
        let steps = basis.step_lengths();
        // A plane that is oblique to all axes has its crossings furthest apart. Discs of this size still cover it.
        let radius = steps[0].hypot(steps[1.min(steps.len() - 1)]) / 3f64.sqrt();
        let halo = basis.steps_within(band[0].abs().max(band[1].abs()).hypot(radius)).map(|steps| steps + 1);
        let unit = steps[0];
        let basis = basis.scaled(DVec3::splat(unit.recip()));
        let filter = Distances {
            basis,
            unit: unit as f32,
            band: band.map(|end| end as f32),
            radius: (radius / unit) as f32,
            halo,
        };
        Volume::new(header, &[&self.0], filter)
    }
}

struct Distances {
    /// In finest steps, which suit `f32` at any scale. `unit` is the length of one.
    basis: GridBasis,
    unit: f32,
    band: [f32; 2],
    radius: f32,
    halo: [usize; 3],
}

impl Filter for Distances {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - self.halo[2] as isize..planes.end + self.halo[2] as isize
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        // A strip is as high as its halo, so that few seeds are gathered twice.
        let rows = self.halo[1].next_power_of_two().clamp(ROWS, 4 * ROWS);
        let strips = strips(output.iter_mut().map(NewPlane::samples_mut), self.basis.dims, rows);
        parallel::for_each(strips, |(rows, values)| self.fill_strip(&inputs[0], first, rows, values));
        Ok(())
    }
}

impl Distances {
    /// `values` has these rows of each plane from `first` on.
    fn fill_strip(&self, input: &Slab, first: isize, rows: Range<usize>, values: Vec<&mut [f32]>) {
        let width = self.basis.dims[0];
        let planes = first..first + values.len() as isize;
        let flags = planes.clone().map(|z| &input.plane(z).samples()[rows.start * width..rows.end * width]).collect();
        let mut strip = Strip { flags, values, width, band: self.band, unit: self.unit };
        for (values, flags) in strip.values.iter_mut().zip(&strip.flags) {
            let [inside, outside] = self.band;
            values.iter_mut().zip(*flags).for_each(|(value, &flag)| *value = if flag == 1 { inside } else { outside });
        }

        let steps = self.basis.steps;
        let anchor = self.basis.origin(first) + steps.y_axis * rows.start as f64;
        let origins = Vec::from_iter(planes.map(|z| (self.basis.origin(z) - self.basis.origin(first)).as_vec3a()));
        let lattice = Lattice { steps: [steps.x_axis.as_vec3a(), steps.y_axis.as_vec3a()], origins: &origins };
        let seeds = self.seeds(input, rows.start.saturating_sub(self.halo[1])..rows.end + self.halo[1], anchor);
        lattice.search([0..width, 0..rows.len(), 0..origins.len()], &seeds, self.radius, &mut strip);
    }

    /// The crossings in some rows of all planes, with coordinates that count from `anchor`.
    fn seeds(&self, input: &Slab, rows: Range<usize>, anchor: DVec3) -> Vec<Seed> {
        let GridBasis { dims: [width, ..], steps, .. } = self.basis;
        let mut seeds = Vec::new();
        for z in input.range.clone().map(|z| z as isize) {
            let origin = (self.basis.origin(z) + steps.y_axis * rows.start as f64 - anchor).as_vec3a();
            let edges = [steps.x_axis, steps.y_axis, self.basis.origin(z + 1) - self.basis.origin(z)]
                .map(|edge| edge.as_vec3a());
            let to_normal: Mat3 = DMat3 { z_axis: self.basis.gap_at(z), ..steps }.inverse().transpose().as_mat3();
            for (crossings, edge) in input.plane(z).crossings.iter().zip(edges) {
                let [start, end] =
                    [rows.start, rows.end].map(|y| crossings.partition_point(|each| (each.start as usize) < y * width));
                seeds.extend(crossings[start..end].iter().map(|crossing| {
                    let index = crossing.start - (rows.start * width) as u32;
                    let (x, y) = (index % width as u32, index / width as u32);
                    let point: Vec3A = origin + edges[0] * x as f32 + edges[1] * y as f32 + edge * crossing.fraction;
                    Seed {
                        point: point.into(),
                        normal: (to_normal * Vec3::from(crossing.gradient)).normalize_or_zero(),
                    }
                }));
            }
        }
        seeds
    }
}

/// Some rows of each plane of a block. The values start at the end of the band that is on their side.
struct Strip<'a> {
    flags: Vec<&'a [u8]>,
    values: Vec<&'a mut [f32]>,
    width: usize,
    band: [f32; 2],
    unit: f32,
}

impl Strip<'_> {
    #[inline(always)]
    fn set(&mut self, [columns, rows, planes]: &Block, mut distance: impl FnMut() -> f32) {
        let [low, high] = self.band;
        for z in planes.clone() {
            for y in rows.clone() {
                let row = y * self.width + columns.start..y * self.width + columns.end;
                for (value, &flag) in self.values[z][row.clone()].iter_mut().zip(&self.flags[z][row]) {
                    // The sign must tell the side, also on the surface.
                    let size = distance() * self.unit + f32::MIN_POSITIVE;
                    let signed = f32::from_bits(size.to_bits() | u32::from(flag) << 31);
                    let signed = if signed < low { low } else { signed };
                    *value = if signed > high { high } else { signed };
                }
            }
        }
    }
}

impl Band for Strip<'_> {
    fn reach(&self) -> f32 {
        self.band[1].max(-self.band[0]) / self.unit
    }

    #[inline(always)]
    fn wants(&mut self, block: &Block, [least, most]: [f32; 2]) -> bool {
        if least == 0.0 {
            return true;
        }
        // The surface does not pass through the box, so one sample tells its side.
        let is_inside = self.flags[block[2].start][block[1].start * self.width + block[0].start] == 1;
        let [near, far] = if is_inside { [-self.band[1], -self.band[0]] } else { self.band }.map(|end| end / self.unit);
        if most < near {
            self.set(block, || 0.0);
        }
        least < far && most >= near
    }

    #[inline(always)]
    fn accept(&mut self, block: &Block, distances: &[f32]) {
        let mut distances = distances.iter();
        self.set(block, || distances.next().copied().unwrap_or_default());
    }
}
