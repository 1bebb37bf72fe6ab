//! The area of a mask's surface without its steps, by Crofton's formula.
//!
//! That needs only the changes between neighbouring samples. The edges that the triangles of a cell cross tell those, so
//! it works on any patch, body or shell, also once smoothing has slid the vertices along their edges.

use glam::{DMat3, DVec3, IVec3};

use super::{Extent, Surface, TriangleMesh};
use crate::geometry::{crofton, triangle};

/// In steps, how far rounding may have moved a vertex.
const TOLERANCE: f64 = 0.01;
/// Areas are summed as multiples of this part of a step squared, so that the order does not matter.
const QUANTUM: f64 = 1.0 / (1u64 << 32) as f64;

/// What is known of the steps in a surface.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Staircase {
    /// It has them if its vertices lie on the edges of its grid as those of a mask do.
    #[default]
    Unknown,
    /// Its grid is a mask, or has been made of one.
    OfMask,
    /// The area without them, which its triangles no longer tell.
    Measured(f64),
    /// Its triangles do not tell that area, and it has not been measured.
    Lost,
}

/// Sums over some triangles.
#[derive(Debug, Clone, Copy, Default)]
pub struct SmoothArea {
    quanta: u128,
    /// The vertices within the grid, and those of them that lie as a mask's do.
    vertices: [usize; 2],
}

/// For each layer of cells, or for all if they are even, the area of each set of inside corners.
pub type CaseAreas = Vec<[f64; 256]>;

impl SmoothArea {
    pub fn of<C: Copy + Into<f64>>(
        points: &[[C; 3]],
        triangles: &[[u32; 3]],
        extent: &Extent,
        known: Staircase,
    ) -> Self {
        let extent = extent.marched();
        let (position, to_indices) = (|point: &[C; 3]| DVec3::from(point.map(Into::into)), extent.placement.indices());
        let last = extent.last();
        let is_within =
            |at: &DVec3| extent.is_periodic || (at.cmpgt(DVec3::splat(-TOLERANCE)) & at.cmplt(last + TOLERANCE)).all();
        let stride = points.len() / 64 + 1;
        let some = points.iter().step_by(stride).map(|point| to_indices(position(point))).filter(is_within);
        let mut offsets = Vec::from_iter(some.map(|at| (at - at.round()).abs().element_sum()));
        offsets.sort_by(f64::total_cmp);
        let alike = offsets.iter().filter(|&offset| (offset - offsets[offsets.len() / 2]).abs() < TOLERANCE).count();
        let vertices = [offsets.len() * stride, alike * stride];
        if known == Staircase::Unknown && 2 * alike < offsets.len() {
            return Self { quanta: 0, vertices };
        }
        let (areas, per_area) = (extent.case_areas(), unit(extent).recip());
        let sites = Vec::from_iter(points.iter().map(|point| Site::at(to_indices(position(point)))));
        let own_area = |triangle: &[u32; 3]| {
            triangle::normal(triangle.map(|vertex| position(&points[vertex as usize]))).length() / 2.0
        };
        let quanta_of = |cell: IVec3, edges: usize, triangles: &[[u32; 3]]| {
            // A cap on the samples is not that of the voxels.
            let is_cap = extent.margin == 0.0
                && !extent.is_periodic
                && (cell.min_element() < 0 || cell.cmpge(last.as_ivec3()).any());
            let area = match CASES[edges] {
                case @ 1.. if !is_cap => areas[((cell.z + 1) as usize).min(areas.len() - 1)][usize::from(case)],
                _ => triangles.iter().map(own_area).sum(),
            };
            u128::from((area * per_area) as u64)
        };
        let (mut quanta, mut first, mut cell, mut edges) = (0, 0, IVec3::ZERO, 0);
        for (index, triangle) in triangles.iter().enumerate() {
            let [a, b, c] = triangle.map(|vertex| sites[vertex as usize]);
            // No triangle lies in a face, so its corners have just one cell in common.
            let own = a.least.max(b.least).max(c.least);
            if own != cell {
                quanta += quanta_of(cell, edges, &triangles[first..index]);
                (first, cell, edges) = (index, own, 0);
            }
            edges |= a.edge_bit(cell) | b.edge_bit(cell) | c.edge_bit(cell);
        }
        quanta += quanta_of(cell, edges, &triangles[first..]);
        Self { quanta, vertices }
    }

    pub fn add(&mut self, other: Self) {
        self.quanta += other.quanta;
        self.vertices = [0, 1].map(|kind| self.vertices[kind] + other.vertices[kind]);
    }

    /// `None` unless the surface is that of a mask whose cells are alike within each layer.
    pub fn total(self, extent: &Extent, known: Staircase) -> Option<f64> {
        let [all, alike] = self.vertices;
        let is_of_mask = known == Staircase::OfMask || (all > 0 && 10 * alike >= 8 * all);
        (is_of_mask && !extent.marched().placement.is_stretched()).then(|| self.quanta as f64 * unit(extent.marched()))
    }
}

impl Surface {
    /// The area of the whole surface, or of one of its shells, without the steps of its mask.
    pub fn smooth_area(&self, shell: Option<&TriangleMesh>) -> Option<f64> {
        let (part, extent) = (shell.unwrap_or(self), self.extent.as_deref().filter(|extent| !extent.is_of_heights)?);
        match self.staircase {
            Staircase::Measured(area) => shell.is_none().then_some(area),
            Staircase::Lost => None,
            _ if self.deviation.is_some() => None,
            known => SmoothArea::of(&part.vertices, &part.triangles, extent, known).total(extent, known),
        }
    }

    /// For a surface that is about to lose what tells that area.
    pub fn keep_smooth_area(&mut self) {
        self.staircase = self.smooth_area(None).map_or(Staircase::Lost, Staircase::Measured);
    }
}

impl Extent {
    pub fn case_areas(&self) -> &CaseAreas {
        self.case_areas.get_or_init(|| case_areas(self))
    }
}

fn unit(extent: &Extent) -> f64 {
    QUANTUM * extent.placement.affine.matrix3.determinant().abs().powf(2.0 / 3.0)
}

/// Corners have a bit for each axis. An edge is numbered by its axis, and by the other two bits of its corners.
const fn edge_number(axis: usize, corner: usize) -> usize {
    4 * axis + (corner >> ((axis + 1) % 3) & 1) + 2 * (corner >> ((axis + 2) % 3) & 1)
}

/// Where a vertex lies in the grid.
#[derive(Clone, Copy)]
struct Site {
    /// The least index of the cells that it touches.
    least: IVec3,
    /// That of its edge, or 3 if it is on none.
    axis: usize,
}

impl Site {
    #[inline]
    fn at(indices: DVec3) -> Self {
        // Unlike `round`, a cast needs no call.
        const SHIFT: i32 = 1 << 24;
        let nearest = (indices + (f64::from(SHIFT) + 0.5)).as_ivec3() - SHIFT;
        let offsets = indices - nearest.as_dvec3();
        let (sizes, axis) = (offsets.abs(), offsets.abs().max_position());
        let is_above = offsets.cmpgt(DVec3::splat(TOLERANCE))
            | (offsets.cmpgt(DVec3::ZERO) & DVec3::AXES[axis].cmpgt(DVec3::ZERO));
        let axis = if sizes.element_sum() - sizes[axis] < TOLERANCE { axis } else { 3 };
        Self { least: nearest - 1 + IVec3::from(is_above), axis }
    }

    #[inline]
    fn edge_bit(self, cell: IVec3) -> usize {
        const BITS: [[u16; 8]; 4] = {
            let (mut bits, mut end) = ([[0; 8]; 4], 0);
            while end < 24 {
                bits[end / 8][end % 8] = 1 << edge_number(end / 8, end % 8);
                end += 1;
            }
            bits
        };
        BITS[self.axis & 3][self.least.cmpeq(cell).bitmask() as usize & 7].into()
    }
}

/// For each set of edges, the corners that differ from the first if just those edges part them, or else 0.
const CASES: &[u8; 1 << 12] = &{
    let (mut cases, mut case) = ([0; _], 0);
    while case < 256 {
        let (mut crossed, mut end) = (0, 0);
        while end < 24 {
            let (axis, corner) = (end / 8, end % 8);
            crossed |= ((case >> corner ^ case >> (corner ^ 1 << axis)) & 1) << edge_number(axis, corner);
            end += 1;
        }
        cases[crossed] = case as u8;
        case += 2;
    }
    cases
};

fn case_areas(Extent { placement, dims, .. }: &Extent) -> CaseAreas {
    let of_layer = |layer: isize| {
        let z_axis = placement.plane_origin(layer) - placement.plane_origin(layer - 1);
        let mut areas = [0.0; 256];
        for (direction, weight) in
            crofton::directions().zip(crofton::weights(DMat3 { z_axis, ..placement.affine.matrix3 }))
        {
            let corner = |corner: usize| IVec3::new(corner as i32 & 1, corner as i32 >> 1 & 1, corner as i32 >> 2);
            let pairs = Vec::from_iter(
                (0..64).map(|pair| [pair / 8, pair % 8]).filter(|&[a, b]| corner(b) - corner(a) == direction),
            );
            // As many cells share a pair as a cell has pairs.
            for (case, area) in areas.iter_mut().enumerate() {
                *area += weight * pairs.iter().filter(|&[a, b]| (case >> a ^ case >> b) & 1 == 1).count() as f64
                    / pairs.len() as f64;
            }
        }
        areas
    };
    (0..=if placement.plane_origins.is_some() { dims[2] as isize } else { 0 }).map(of_layer).collect()
}
