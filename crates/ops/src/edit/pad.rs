//! Room around a region, so that the caps at the border of its grid are part of its surface, and it can grow past them.

use std::ops::Range;
use std::sync::Arc;

use glam::{IVec3, Vec3};
use itertools::Itertools;

use super::region::Region;
use super::volume::{Filter, NewPlane, Slab};
use isomarch_core::error::Result;
use isomarch_core::grid::{Crossing, Header, check_size};
use isomarch_core::march::Border;
use isomarch_core::parallel;

impl Region<'_> {
    /// With so many more samples at both ends of each axis. The region is closed as `border` says.
    pub fn padded(&self, margins: [usize; 3], border: Border) -> Result<Self> {
        let dims = [0, 1, 2].map(|axis| self.header().dims[axis] + 2 * margins[axis]);
        check_size(dims)?;
        let margins = IVec3::from(margins.map(|margin| margin as i32));
        let reach = if border == Border::Sample { 0.0 } else { 0.5 };
        Ok(Self::new(&moved_lattice(self.header(), -margins, dims), &[&self.0], Pad { margins, reach }))
    }
}

/// A box of a grid's lattice, which may reach beyond the grid.
pub fn moved_lattice(header: &Header, first: IVec3, dims: [usize; 3]) -> Header {
    let mut placement = header.placement.clone();
    let origin = |plane: i32| header.placement.position((first + IVec3::Z * plane).as_dvec3());
    placement.affine.translation = origin(0);
    if placement.plane_origins.is_some() && dims[2] > 1 {
        placement.affine.matrix3.z_axis = (origin(dims[2] as i32 - 1) - origin(0)) / (dims[2] - 1) as f64;
        placement.plane_origins = Some((0..dims[2] as i32).map(origin).collect());
    }
    Header { dims, placement, ..header.clone() }
}

struct Pad {
    margins: IVec3,
    /// How many steps the caps lie beyond the last samples.
    reach: f32,
}

impl Filter for Pad {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - self.margins.z as isize..planes.end - self.margins.z as isize
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        parallel::for_each((first..).zip(output), |(z, plane)| {
            self.fill(&inputs[0], z - self.margins.z as isize, plane)
        });
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}

impl Pad {
    /// `z` counts the planes of the input.
    fn fill(&self, input: &Slab, z: isize, plane: &mut NewPlane) {
        let [width, height, depth] = input.header.dims;
        let [left, top, _] = self.margins.to_array().map(|margin| margin as usize);
        let padded_width = width + 2 * left;
        let index = |x: usize, y: usize| (y + top) * padded_width + x + left;
        let is_on_grid = (0..depth as isize).contains(&z);
        let (flags, source) = (plane.samples_mut::<u8>(), input.plane(z));
        flags.fill(0);
        for (y, row) in source.samples::<u8>().chunks(width).enumerate().filter(|_| is_on_grid) {
            flags[index(0, y)..][..width].copy_from_slice(row);
        }

        plane.crossings = Arc::new([0, 1, 2].map(|axis| {
            let step = [1, padded_width, 0][axis];
            let cap = |columns: Range<usize>, rows: Range<usize>, is_last: bool| {
                let samples =
                    rows.cartesian_product(columns).filter(|(y, x)| source.samples::<u8>()[y * width + x] == 1);
                Vec::from_iter(samples.map(|(y, x)| Crossing {
                    start: (index(x, y) - if is_last { 0 } else { step }) as u32,
                    fraction: if is_last { self.reach } else { 1.0 - self.reach },
                    gradient: Vec3::AXES[axis].into(),
                }))
            };
            let mut crossings = match axis {
                _ if self.margins[axis] == 0 => vec![],
                0 if is_on_grid => [cap(0..1, 0..height, false), cap(width - 1..width, 0..height, true)].concat(),
                1 if is_on_grid => [cap(0..width, 0..1, false), cap(0..width, height - 1..height, true)].concat(),
                2 if z == -1 || z + 1 == depth as isize => cap(0..width, 0..height, z >= 0),
                _ => vec![],
            };
            crossings.extend(source.crossings[axis].iter().filter(|_| is_on_grid).map(|&crossing| Crossing {
                start: index(crossing.start as usize % width, crossing.start as usize / width) as u32,
                ..crossing
            }));
            crossings.sort_by_key(|crossing| crossing.start);
            crossings
        }));
    }
}
