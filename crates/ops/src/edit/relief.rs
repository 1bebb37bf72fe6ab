//! A height field as a solid: its top, vertical walls and a flat floor.

use std::ops::Range;

use glam::{DAffine3, DVec2, DVec3};
use itertools::iproduct;

use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::triangulate;
use isomarch_core::grid::{Grid, Header, PlaneBuffer, PlaneSource, SampleType};
use isomarch_core::hint::{RESAMPLE, STEP};
use isomarch_core::march::Border;
use isomarch_core::mesh::{Closure, TriangleMesh};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

const NONE: u32 = u32::MAX;
/// Keeps the indices of a mesh within 32 bits.
const MAX_SAMPLES: usize = 1 << 29;
const MAX_DEPTH_SAMPLES: f64 = (1u64 << 34) as f64;

pub struct Relief {
    pub dims: [usize; 2],
    /// By rows. A height that is not finite is missing.
    pub heights: Vec<f64>,
}

/// Builds the top of a relief, cell by cell. Positions are indices and heights.
struct Top<'a> {
    relief: &'a Relief,
    /// The lines of the lattice along each axis: their positions, and the samples whose heights they have.
    lines: [Vec<(f64, usize)>; 2],
    /// For the two rows of the current cells, the vertices at each point, and halfway from it to the next along x and
    /// y.
    known: [Vec<[u32; 3]>; 2],
    surface: TriangleMesh,
    /// The edges that have the top on their left, and nothing on their right.
    outline: Vec<[u32; 2]>,
}

impl Relief {
    /// The least and the greatest height.
    pub fn range(&self) -> Option<[f64; 2]> {
        let heights = self.heights.iter().filter(|height| height.is_finite());
        heights.map(|&height| [height; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    /// Taubin's filter on the heights alone, so that the walls stay where they are. It keeps slopes, also at the edges.
    pub fn smooth(&mut self, passes: usize, progress: Progress) -> Result<()> {
        let width = self.dims[0];
        let mut next = if passes > 0 { self.heights.clone() } else { vec![] };
        for (pass, factor) in iproduct!(0..passes, [0.125, -0.125]) {
            progress(pass as f64 / passes as f64)?;
            let heights = &self.heights;
            parallel::update(&mut next, |index, height| {
                let bend = |step: usize| {
                    let sides = heights.get(index.wrapping_sub(step)).zip(heights.get(index + step));
                    sides.map(|(a, b)| a + b - 2.0 * heights[index]).filter(|bend| bend.is_finite()).unwrap_or(0.0)
                };
                let along_row = if (1..width - 1).contains(&(index % width)) { bend(1) } else { 0.0 };
                *height = heights[index] + factor * (along_row + bend(width));
            });
            std::mem::swap(&mut self.heights, &mut next);
        }
        Ok(())
    }

    /// A volume of how far each sample lies below the terrain. Its planes rise from `first` to past `last`. A floor must
    /// lie between the first two, and below all heights.
    pub fn into_depths(self, [first, last]: [f64; 2], step: f64, floor: Option<f64>) -> Result<Grid<'static>> {
        let planes = ((last - first) / step).floor() + 2.0;
        if planes * self.heights.len() as f64 > MAX_DEPTH_SAMPLES {
            bail!(
                TooLarge,
                "offsetting this relief needs {planes:.0} planes of samples, past the limit of 2^34 samples; \
                 make the grid coarser with {RESAMPLE}"
            );
        }
        let header = Header::new([self.dims[0], self.dims[1], planes as usize], SampleType::F32)?;
        Ok(Grid::new(header, Depths { heights: self.heights, first, step, floor }))
    }

    /// The solid above a floor at this height, or with an open border only its top. `affine` takes a column, a row and
    /// a height to the output. Where heights are missing, the solid ends halfway to them.
    pub fn surface(&self, floor: f64, border: Border, affine: DAffine3) -> Result<TriangleMesh> {
        if self.heights.len() > MAX_SAMPLES {
            bail!(
                TooLarge,
                "a relief of {} samples is past the limit of 2^29; use {STEP} or {RESAMPLE}",
                self.heights.len()
            );
        }
        let lines = self.dims.map(|count| {
            let margin = |position: f64, sample| (border == Border::Voxel).then_some((position, sample));
            let own = (0..count).map(|sample| (sample as f64, sample));
            Vec::from_iter(margin(-0.5, 0).into_iter().chain(own).chain(margin(count as f64 - 0.5, count - 1)))
        });
        let known = [(); 2].map(|()| vec![[NONE; 3]; lines[0].len()]);
        let mut top = Top { relief: self, lines, known, surface: TriangleMesh::default(), outline: vec![] };
        for (y, x) in iproduct!(0..top.lines[1].len() - 1, 0..top.lines[0].len() - 1) {
            if x == 0 {
                top.known[(y + 1) % 2].fill([NONE; 3]);
            }
            top.add_cell([x, y]);
        }
        let Top { mut surface, outline, .. } = top;
        if border == Border::Open {
            surface.closure = Closure::Open;
        } else {
            close(&mut surface, &outline, floor);
        }
        surface.transform(affine);
        Ok(surface)
    }
}

struct Depths {
    heights: Vec<f64>,
    first: f64,
    step: f64,
    floor: Option<f64>,
}

impl PlaneSource for Depths {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let samples: &mut [f32] =
            bytemuck::cast_slice_mut(into.fill(planes.len() * self.heights.len() * size_of::<f32>()));
        for (plane, depths) in planes.zip(samples.chunks_mut(self.heights.len())) {
            let z = self.first + self.step * plane as f64;
            // The values of the first plane put the crossing to the second one on the floor.
            let (z, factor) = match self.floor.filter(|_| plane == 0) {
                Some(floor) => (z + self.step, (z - floor) / (z + self.step - floor)),
                None => (z, 1.0),
            };
            let depth = |height: f64| if height.is_finite() { ((height - z) * factor) as f32 } else { f32::NAN };
            depths.iter_mut().zip(&self.heights).for_each(|(slot, &height)| *slot = depth(height));
        }
        Ok(())
    }
}

impl Top<'_> {
    fn height(&self, [x, y]: [usize; 2]) -> f64 {
        self.relief.heights[self.lines[1][y].1 * self.relief.dims[0] + self.lines[0][x].1]
    }

    /// The vertex at a point of the lattice if `to` is the same point, or else halfway to `to`, as high as `from`.
    fn vertex(&mut self, from: [usize; 2], to: [usize; 2]) -> u32 {
        let position = |[x, y]: [usize; 2]| DVec2::new(self.lines[0][x].0, self.lines[1][y].0);
        let vertex = position(from).midpoint(position(to)).extend(self.height(from));
        let kind = usize::from(from[0] != to[0]) + 2 * usize::from(from[1] != to[1]);
        let index = &mut self.known[from[1].min(to[1]) % 2][from[0].min(to[0])][kind];
        if *index == NONE {
            *index = self.surface.vertices.len() as u32;
            self.surface.vertices.push(vertex.into());
        }
        *index
    }

    /// As in marching squares, each run of corners that have heights gives a polygon, and diagonal ones stay apart.
    fn add_cell(&mut self, [x, y]: [usize; 2]) {
        let corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]];
        let heights = corners.map(|corner| self.height(corner));
        let has_height = |corner: usize| heights[corner % 4].is_finite();
        let is_on_border = [y == 0, x + 2 == self.lines[0].len(), y + 2 == self.lines[1].len(), x == 0];
        if (0..4).all(has_height) {
            let polygon = corners.map(|corner| self.vertex(corner, corner));
            let [a, b, c, d] = polygon;
            // The flatter diagonal follows a ridge or a valley.
            let is_flatter = (heights[0] - heights[2]).abs() <= (heights[1] - heights[3]).abs();
            self.surface.triangles.extend(if is_flatter { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] });
            self.outline
                .extend((0..4).filter(|&side| is_on_border[side]).map(|side| [polygon[side], polygon[(side + 1) % 4]]));
            return;
        }
        for first in (4..8).filter(|&corner| has_height(corner) && !has_height(corner - 1)) {
            let end = (first..).find(|&corner| !has_height(corner)).unwrap_or(first);
            let mut polygon = vec![self.vertex(corners[first % 4], corners[(first - 1) % 4])];
            polygon.extend((first..end).map(|corner| self.vertex(corners[corner % 4], corners[corner % 4])));
            polygon.push(self.vertex(corners[(end - 1) % 4], corners[end % 4]));
            self.surface.triangles.extend(polygon[1..].windows(2).map(|pair| [polygon[0], pair[0], pair[1]]));
            let sides = (first - 1..).zip(polygon.windows(2)).filter(|(side, _)| is_on_border[side % 4]);
            self.outline
                .extend(sides.map(|(_, pair)| [pair[0], pair[1]]).chain([[polygon[polygon.len() - 1], polygon[0]]]));
        }
    }
}

/// Adds a wall below each edge of the outline, and the floor.
fn close(surface: &mut TriangleMesh, outline: &[[u32; 2]], floor: f64) {
    // Each vertex of the outline starts one edge.
    let index_of = foldhash::HashMap::from_iter(outline.iter().map(|edge| edge[0]).zip(0..));
    let edges = Vec::from_iter(outline.iter().map(|edge| edge.map(|vertex| index_of[&vertex])));
    let points = Vec::from_iter(outline.iter().map(|edge| surface.vertex(edge[0]).truncate().to_array()));
    let first = surface.vertices.len();
    let below = |point: usize| (first + point) as u32;
    surface.vertices.extend(points.iter().map(|&[x, y]| DVec3::new(x, y, floor).to_array()));
    for (&[a, b], edge) in outline.iter().zip(&edges) {
        let [c, d] = edge.map(below);
        surface.triangles.extend([[a, c, d], [a, d, b]]);
    }
    let triangles = triangulate(&points, &edges).expect("the outlines of marching squares are simple and apart");
    surface.triangles.extend(triangles.into_iter().map(|[a, b, c]| [a, c, b].map(below)));
}
