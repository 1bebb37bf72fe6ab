//! Reads the samples around an edge, and tells where they are too rough for linear interpolation.

use glam::{DVec3, IVec3, Vec3A};

use super::quadrics::{Neighbourhood, RADIUS, SIDE, centres};
use super::{Edge, EdgeTangent, REACH};
use isomarch_core::abort::checkpoint;
use isomarch_core::grid::{Header, Inside, Level, Placement, Rescale, Sample, SampleType, with_sample_type};
use isomarch_core::mesh::VertexSite;

/// As fractions of the gradient: the second difference, and its change along an edge, beyond which a crease may be near.
const ROUGH_CURVATURE: f32 = 0.2;
const ROUGH_CHANGE: f32 = 0.04;

/// Some planes of a grid. Values are measured from the level, and are negative inside. Along an axis of one sample they
/// are taken to be constant.
pub struct Samples<'a> {
    bytes: &'a [u8],
    sample_type: SampleType,
    first_plane: i32,
    pub(super) dims: IVec3,
    /// As a stored value.
    pub(super) level: f64,
    pub(super) sign: f64,
    inside: Inside,
    /// The z of each plane in mean steps, if they are unevenly spaced.
    heights: Vec<f64>,
    /// Scales the limits of roughness down for a small angle.
    sensitivity: f32,
}

impl<'a> Samples<'a> {
    /// `bytes` start at `first_plane`. Creases of `angle` radians or more are looked for.
    pub fn new(header: &Header, bytes: &'a [u8], first_plane: usize, level: Level, angle: f64) -> Self {
        let Header {
            rescale: rescale @ Rescale { slope, .. }, placement: Placement { affine, plane_origins, .. }, ..
        } = header;
        let to_steps = affine.inverse();
        Self {
            bytes,
            sample_type: header.sample_type,
            first_plane: first_plane as i32,
            dims: header.dims.map(|side| side as i32).into(),
            level: rescale.undo(level.value),
            sign: if level.inside == Inside::Below { slope.signum() } else { -slope.signum() },
            inside: level.inside,
            heights: plane_origins.iter().flatten().map(|&origin| to_steps.transform_point3(origin).z).collect(),
            sensitivity: (angle.to_degrees() / 30.0).min(1.0) as f32,
        }
    }

    fn index(&self, at: IVec3) -> usize {
        ((at.z - self.first_plane) as usize * self.dims.y as usize + at.y as usize) * self.dims.x as usize
            + at.x as usize
    }

    /// The index along an axis at which to read, or `None` beyond the grid.
    fn within(&self, axis: usize, index: i32) -> Option<i32> {
        if self.dims[axis] == 1 { Some(0) } else { (0..self.dims[axis]).contains(&index).then_some(index) }
    }

    /// NaN beyond the grid.
    pub(super) fn value(&self, at: IVec3) -> f64 {
        let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(|axis| self.within(axis, at[axis])) else { return f64::NAN };
        let index = self.index(IVec3::new(x, y, z));
        let stored = with_sample_type!(self.sample_type, T => bytemuck::cast_slice::<_, T>(self.bytes)[index].to_f64());
        self.sign * (stored - self.level)
    }

    pub(super) fn has_plane(&self, plane: i32) -> bool {
        let plane_bytes = self.dims.x as usize * self.dims.y as usize * self.sample_type.size();
        self.dims.z == 1 || (0..(self.bytes.len() / plane_bytes) as i32).contains(&(plane - self.first_plane))
    }

    /// Nothing is inside beyond the grid.
    pub fn is_inside(&self, at: IVec3) -> bool {
        let is_on_grid = at.cmpge(IVec3::ZERO).all() && at.cmplt(self.dims).all();
        is_on_grid && if self.inside == Inside::Below { self.value(at) < 0.0 } else { self.value(at) <= 0.0 }
    }

    /// The z of a plane in mean steps. Beyond either end, it extrapolates with the nearest gap.
    fn height(&self, plane: i32) -> f64 {
        let Some(last) = self.heights.len().checked_sub(2) else { return plane.into() };
        let low = plane.clamp(0, last as i32) as usize;
        self.heights[low] + (self.heights[low + 1] - self.heights[low]) * (f64::from(plane) - low as f64)
    }

    /// `has_room` tells whether the surface can cross an edge to the padding before the cap does.
    pub(super) fn find_crossings(
        &self,
        sites: &[VertexSite],
        has_room: bool,
        found: &mut dyn FnMut(usize, Edge, EdgeTangent),
    ) {
        let (level, mut around) = (fearless_simd::Level::new(), Neighbourhood::default());
        for (vertex, edge) in with_sample_type!(self.sample_type, T => self.rough_edges::<T>(sites, has_room)) {
            checkpoint();
            // This keeps squares within the range of `f32`, whatever the unit of the samples.
            let unit = self.magnitude_at(edge);
            let within = |radius: usize| {
                with_sample_type!(self.sample_type, T => self.gather::<T>(edge, radius, unit, &mut around));
                around.crossing(level, edge.axis, edge.padded_end(self.dims), radius)
            };
            if let Some(crossing) = [1, RADIUS as usize].into_iter().find_map(within) {
                found(vertex, edge, EdgeTangent { gradient: crossing.gradient * unit, ..crossing });
            }
        }
    }

    /// The size of the values around an edge.
    fn magnitude_at(&self, edge: Edge) -> f64 {
        let around = edge.ends().into_iter().chain(edge.ends().map(|end| end + IVec3::ONE - IVec3::AXES[edge.axis]));
        around.fold(f64::MIN_POSITIVE, |most, at| most.max(self.value(at).abs()))
    }

    fn rough_edges<T: Sample>(&self, sites: &[VertexSite], has_room: bool) -> Vec<(usize, Edge)> {
        let samples: &[T] = bytemuck::cast_slice(self.bytes);
        let mut rough = Vec::new();
        for (vertex, &site) in sites.iter().enumerate() {
            let Some(edge) = Edge::of(site) else { continue };
            let is_rough = match edge.padded_end(self.dims) {
                Some(end) => has_room && self.is_near_surface(edge.ends()[1 - end]),
                None => self.smooth_gradient(samples, edge).is_none(),
            };
            if is_rough {
                rough.push((vertex, edge));
            }
        }
        rough
    }

    /// Whether the surface may be within a step of a sample.
    fn is_near_surface(&self, at: IVec3) -> bool {
        let own = self.value(at);
        let is_steep = |step: IVec3| (self.value(at + step) - own).abs() > own.abs();
        IVec3::AXES.into_iter().any(|step| is_steep(step) || is_steep(-step))
    }

    /// The gradients at the ends of an edge and the greatest second difference, if the samples there are smooth.
    #[inline(always)]
    fn smooth_gradient<T: Sample>(&self, samples: &[T], edge: Edge) -> Option<([Vec3A; 2], f32)> {
        let [start, end] = edge.ends();
        let is_flat = self.dims.cmpeq(IVec3::ONE);
        if !((start.cmpgt(IVec3::ZERO) & end.cmplt(self.dims - 1)) | is_flat).all() {
            return None;
        }
        let strides = [1, self.dims.x as usize, self.dims.x as usize * self.dims.y as usize];
        let strides = [0, 1, 2].map(|axis| if is_flat.test(axis) { 0 } else { strides[axis] });
        let differences = |index: usize, plane: i32| {
            let own = samples[index].to_f64();
            let to = |other: usize| (samples[other].to_f64() - own) as f32;
            let mut up = Vec3A::new(to(index + strides[0]), to(index + strides[1]), to(index + strides[2]));
            let mut down = Vec3A::new(to(index - strides[0]), to(index - strides[1]), to(index - strides[2]));
            if !self.heights.is_empty() {
                up.z /= (self.height(plane + 1) - self.height(plane)) as f32;
                down.z /= (self.height(plane) - self.height(plane - 1)) as f32;
            }
            (0.5 * (up - down), up + down)
        };
        let index = self.index(start);
        let ((first, first_bend), (second, second_bend)) =
            (differences(index, start.z), differences(index + strides[edge.axis], end.z));
        let limit = Vec3A::splat(self.sensitivity * first.length());
        let bend = first_bend.abs().max(second_bend.abs());
        let is_smooth =
            bend.cmplt(ROUGH_CURVATURE * limit) & (first_bend - second_bend).abs().cmplt(ROUGH_CHANGE * limit);
        is_smooth.all().then(|| ([first, second], bend.max_element()))
    }

    /// By linear interpolation, if the samples are smooth around the edge.
    pub(super) fn smooth_crossing(&self, edge: Edge) -> Option<EdgeTangent> {
        let (gradients, bend) = with_sample_type!(self.sample_type, T => self.smooth_gradient::<T>(bytemuck::cast_slice(self.bytes), edge))?;
        let [from, to] = edge.ends().map(|end| self.value(end));
        let fraction = from / (from - to);
        let gradient = self.sign * DVec3::lerp(gradients[0].as_dvec3(), gradients[1].as_dvec3(), fraction);
        Some(EdgeTangent { fraction, gradient, curvature: f64::from(bend) / gradient.length() })
    }

    /// Reads what the quadrics within a radius need, in a unit.
    fn gather<T: Sample>(&self, edge: Edge, radius: usize, unit: f64, around: &mut Neighbourhood) {
        let samples: &[T] = bytemuck::cast_slice(self.bytes);
        let first = edge.start - REACH as i32;
        let (level, scale) = (self.level, self.sign / unit);
        let value = |sample: &T| ((sample.to_f64() - level) * scale) as f32;
        for plane in centres(2, edge.axis, radius + 1) {
            let z = first.z + plane as i32;
            around.heights[plane] = (self.height(z) - self.height(edge.start.z)) as f32;
            for row in centres(1, edge.axis, radius + 1) {
                let (y, row) = (first.y + row as i32, &mut around.values[plane][row]);
                let (Some(y), Some(z)) = (self.within(1, y), self.within(2, z)) else {
                    *row = [f32::NAN; SIDE];
                    continue;
                };
                let whole = &samples[self.index(IVec3::new(0, y, z))..][..self.dims.x as usize];
                match whole.get(first.x as usize..).and_then(<[T]>::first_chunk::<SIDE>) {
                    Some(samples) => row.iter_mut().zip(samples).for_each(|(own, sample)| *own = value(sample)),
                    None => (first.x..).zip(row).for_each(|(x, own)| {
                        *own = self.within(0, x).map_or(f32::NAN, |x| value(&whole[x as usize]));
                    }),
                }
            }
        }
    }
}
