//! Where a grid's samples lie in the world.

use glam::{DAffine3, DMat3, DVec3};

use super::Stops;
use crate::error::{Result, bail};
use crate::geometry::{AxisOrder, Bounds, CoordinateSystem, Plane, Space, is_singular, min_singular_value, widen};
use crate::hint::{BOUNDS, SPACING};

#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    /// From indices in storage order to the world.
    pub affine: DAffine3,
    /// The storage axes that the user calls x, y and z.
    pub named_axes: [usize; 3],
    pub system: CoordinateSystem,
    /// The true position of each plane, where they are unevenly spaced. The affine then has the mean step.
    pub plane_origins: Option<Vec<DVec3>>,
    /// Those of the columns and of the rows. Only plain marching follows uneven ones; other work needs an even grid.
    pub stops: [Stops; 2],
}

impl Default for Placement {
    fn default() -> Self {
        Self::new(DAffine3::IDENTITY, [0, 1, 2])
    }
}

impl Placement {
    /// `affine` takes indices in the order x, y, z, and these are stored along `named_axes`.
    pub fn new(affine: DAffine3, named_axes: [usize; 3]) -> Self {
        let (system, stops) = Default::default();
        let mut placement = Self { affine, named_axes, system, plane_origins: None, stops };
        placement.set_named_affine(affine);
        placement
    }

    /// A grid along the world's axes, from its first sample and from the mean step and the stops along x, y and z.
    pub fn rectilinear(origin: DVec3, axes: [(f64, Stops); 3], named_axes: [usize; 3]) -> Self {
        let steps = DMat3::from_diagonal(axes.each_ref().map(|(step, _)| *step).into());
        let mut placement = Self::new(DAffine3::from_mat3_translation(steps, origin), named_axes);
        for (axis, (_, stops)) in named_axes.into_iter().zip(axes).filter(|(_, (_, stops))| !stops.are_even()) {
            let step = placement.affine.matrix3.z_axis;
            match axis {
                2 => placement.set_plane_origins(stops.0.iter().map(|stop| origin + step * stop).collect()),
                _ => placement.stops[axis] = stops,
            }
        }
        placement
    }

    /// The same places for a grid that stores x, y and z along other axes. `dims` is the size of this one.
    pub fn stored_as(&self, named_axes: [usize; 3], dims: [usize; 3]) -> Self {
        let (affine, to_steps) = (self.named_affine(), self.affine.inverse());
        let stops = self.named_axes.map(|axis| {
            let stop = |index| to_steps.transform_point3(self.position(DVec3::AXES[axis] * index as f64))[axis];
            (1.0, Stops::through(&Vec::from_iter((0..dims[axis]).map(stop))).unwrap_or_default().1)
        });
        Self { system: self.system, ..Self::rectilinear(DVec3::ZERO, stops, named_axes).transformed(affine) }
    }

    /// Whether its columns or its rows are unevenly spaced.
    pub fn is_stretched(&self) -> bool {
        !self.stops.iter().all(Stops::are_even)
    }

    /// The affine for indices in the order x, y, z.
    pub fn named_affine(&self) -> DAffine3 {
        let [x, y, z] = self.named_axes.map(|axis| self.affine.matrix3.col(axis));
        DAffine3::from_cols(x, y, z, self.affine.translation)
    }

    fn set_named_affine(&mut self, named: DAffine3) {
        self.affine.translation = named.translation;
        (self.plane_origins, self.stops) = Default::default();
        for (name, axis) in self.named_axes.into_iter().enumerate() {
            *self.affine.matrix3.col_mut(axis) = named.matrix3.col(name);
        }
    }

    /// The lengths of the steps along x, y and z.
    pub fn spacing(&self) -> DVec3 {
        self.named_axes.map(|axis| self.affine.matrix3.col(axis).length()).into()
    }

    /// Replaces the lengths of the steps, and keeps their directions where they have any.
    pub fn set_spacing(&mut self, spacing: DVec3) {
        (self.plane_origins, self.stops) = Default::default();
        self.system.epsg = self.system.epsg.filter(|_| spacing.truncate() == self.spacing().truncate());
        for (name, axis) in self.named_axes.into_iter().enumerate() {
            let step = self.affine.matrix3.col_mut(axis);
            *step = step.normalize_or(DVec3::AXES[name]) * spacing[name];
        }
    }

    pub fn set_origin(&mut self, origin: DVec3) {
        self.plane_origins.iter_mut().flatten().for_each(|plane| *plane += origin - self.affine.translation);
        self.affine.translation = origin;
        self.system.epsg = None;
    }

    /// Lays the grid along the world's axes, from `first` to `last`. An axis of one sample takes the
    /// step of the finest other one.
    pub fn set_span(&mut self, dims: [usize; 3], first: DVec3, last: DVec3) {
        let steps = (last - first) / DVec3::from(self.named_axes.map(|axis| (dims[axis] - 1) as f64));
        let finest = steps.abs().to_array().into_iter().filter(|step| step.is_finite()).reduce(f64::min);
        let steps = DVec3::select(steps.is_finite_mask(), steps, DVec3::splat(finest.unwrap_or(1.0)));
        self.set_named_affine(DAffine3::from_mat3_translation(DMat3::from_diagonal(steps), first));
        self.system.epsg = None;
    }

    /// Changes this to the placement of a subgrid that starts at index `first`, has strides `steps`, and has this size.
    pub fn select(&mut self, first: [usize; 3], steps: [usize; 3], dims: [usize; 3]) {
        let indices = |axis: usize| (0..dims[axis]).map(move |index| (first[axis] + index * steps[axis]) as f64);
        let [mut corner, mut strides] = [first, steps].map(|indices| DVec3::from(indices.map(|index| index as f64)));
        let origin = |plane| self.position(corner.with_z(plane));
        let origins = self.plane_origins.is_some().then(|| indices(2).map(origin).collect());
        for (axis, stops) in self.stops.iter_mut().enumerate().filter(|(_, stops)| !stops.are_even()) {
            let kept = Vec::from_iter(indices(axis).map(|index| stops.at(index)));
            corner[axis] = kept[0];
            (strides[axis], *stops) = Stops::through(&kept).expect("some of the stops rise as all do");
        }
        self.affine = self.affine * DAffine3::from_translation(corner) * DAffine3::from_scale(strides);
        origins.into_iter().for_each(|origins| self.set_plane_origins(origins));
    }

    /// Sets the affine's step between planes to the mean, and keeps the origins only if they are unevenly
    /// spaced.
    pub fn set_plane_origins(&mut self, origins: Vec<DVec3>) {
        // How far a plane may be from its evenly spaced position, as a fraction of a step. Files store
        // positions with few digits.
        const TOLERANCE: f64 = 0.01;
        (self.affine.translation, self.plane_origins) = (origins[0], None);
        if let [start, .., end] = origins[..] {
            self.affine.matrix3.z_axis = (end - start) / (origins.len() - 1) as f64;
        }
        let is_uneven = |(plane, origin): (isize, &DVec3)| {
            origin.distance(self.plane_origin(plane)) > TOLERANCE * self.affine.matrix3.z_axis.length()
        };
        self.plane_origins = (0..).zip(&origins).any(is_uneven).then_some(origins);
    }

    /// Counts the rows from the bottom, so that a picture stands upright where y points up.
    pub fn flip_rows(&mut self, rows: usize) {
        self.affine.translation += self.affine.matrix3.y_axis * (rows - 1) as f64;
        self.affine.matrix3.y_axis *= -1.0;
    }

    /// The position of a plane's first sample. Planes −1 and `dims[2]` are the padding around the grid.
    pub fn plane_origin(&self, plane: isize) -> DVec3 {
        self.between_planes(plane as f64)
    }

    /// Like `plane_origin`, for a fractional index. Beyond either end, it extrapolates with the nearest gap.
    fn between_planes(&self, index: f64) -> DVec3 {
        let Some(origins) = &self.plane_origins else {
            return self.affine.translation + self.affine.matrix3.z_axis * index;
        };
        let low = (index as usize).min(origins.len() - 2);
        origins[low].lerp(origins[low + 1], index - low as f64)
    }

    #[inline]
    pub fn position(&self, indices: DVec3) -> DVec3 {
        let [columns, rows] = &self.stops;
        self.between_planes(indices.z)
            + self.affine.matrix3 * DVec3::new(columns.at(indices.x), rows.at(indices.y), 0.0)
    }

    /// The inverse of `position`.
    pub fn indices(&self) -> impl Fn(DVec3) -> DVec3 + Sync + use<> {
        let (even_indices, [columns, rows]) = (self.even_indices(), self.stops.clone());
        move |position| {
            let even = even_indices(position);
            DVec3::new(columns.index(even.x), rows.index(even.y), even.z)
        }
    }

    /// Moves points that have been placed as if the columns and rows were even to where they truly lie.
    pub fn stretch(&self, points: &mut [[f32; 3]]) {
        if self.is_stretched() {
            let indices = self.even_indices();
            points.iter_mut().for_each(|point| *point = self.position(indices(widen(*point))).as_vec3().into());
        }
    }

    /// As `indices`, if the columns and rows were even.
    fn even_indices(&self) -> impl Fn(DVec3) -> DVec3 + Sync + use<> {
        let inverse = self.affine.inverse();
        let planes: Vec<_> =
            self.plane_origins.iter().flatten().map(|&origin| inverse.transform_point3(origin)).collect();
        move |position| {
            let even = inverse.transform_point3(position);
            let Some(last) = planes.len().checked_sub(2) else { return even };
            let low = planes[1..=last].partition_point(|plane| plane.z <= even.z);
            let fraction = (even.z - planes[low].z) / (planes[low + 1].z - planes[low].z);
            (even - planes[low].lerp(planes[low + 1], fraction)).with_z(low as f64 + fraction)
        }
    }

    /// The corners of the grid with `margin` steps more on each side.
    pub fn corners(&self, dims: [usize; 3], margin: f64) -> [DVec3; 8] {
        let last = DVec3::from(dims.map(|side| (side - 1) as f64));
        let indices = Bounds { min: DVec3::splat(-margin), max: last + margin };
        indices.corners().map(|corner| self.position(corner))
    }

    /// The sides of the grid with `margin` steps more, facing outwards, each with the length of a step across it.
    pub fn sides(&self, dims: [usize; 3], margin: f64) -> [(Plane, f64); 6] {
        let (corners, steps) = (self.corners(dims, margin), self.affine.matrix3);
        std::array::from_fn(|index| {
            let (axis, end) = (index / 2, index % 2);
            let across = steps.col((axis + 1) % 3).cross(steps.col((axis + 2) % 3)).normalize();
            let step = across.dot(steps.col(axis));
            (Plane::through(corners[end << axis], across * step.signum() * [-1.0, 1.0][end]), step.abs())
        })
    }

    pub fn bounds(&self, dims: [usize; 3], margin: f64) -> Bounds {
        Bounds::of(self.corners(dims, margin))
    }

    /// The least distance in the world between two positions that are one index apart.
    pub fn finest_step(&self) -> f64 {
        let [column, row] = self.stops.each_ref().map(Stops::least_gap);
        let matrix = self.affine.matrix3 * DMat3::from_diagonal(DVec3::new(column, row, 1.0));
        let gaps = self
            .plane_origins
            .iter()
            .flat_map(|origins| origins.windows(2))
            .map(|pair| DMat3 { z_axis: pair[1] - pair[0], ..matrix });
        gaps.chain([matrix]).map(min_singular_value).fold(f64::INFINITY, f64::min)
    }

    /// The edges of a cell that is as large along each axis as any.
    pub fn widest_steps(&self, dims: [usize; 3]) -> DMat3 {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let at = |index: usize| self.position(DVec3::AXES[axis] * index as f64);
            let steps = (0..dims[axis]).map(|index| at(index + 1) - at(index));
            steps.max_by(|a, b| a.length().total_cmp(&b.length())).unwrap_or_default()
        });
        DMat3::from_cols(x, y, z)
    }

    /// The orientation of the storage axes in the world. LPS is converted to RAS first, so both give the same
    /// anatomy.
    pub fn axis_order(&self) -> AxisOrder {
        let flip = if self.system.space == Some(Space::Lps) { -1.0 } else { 1.0 };
        AxisOrder::nearest(DMat3::from_diagonal(DVec3::new(flip, flip, 1.0)) * self.affine.matrix3)
    }

    pub fn transformed(&self, transform: DAffine3) -> Self {
        let plane_origins = self
            .plane_origins
            .as_ref()
            .map(|origins| origins.iter().map(|&origin| transform.transform_point3(origin)).collect());
        Self { affine: transform * self.affine, plane_origins, ..self.clone() }
    }

    pub fn check(&self) -> Result<()> {
        if !self.affine.is_finite() {
            bail!(
                OptionMismatch,
                "the grid's affine holds a number that is not finite; give {BOUNDS}, or mend the header"
            );
        }
        if is_singular(self.affine.matrix3) {
            bail!(
                OptionMismatch,
                "the grid's affine is singular, so it has no volume; give {SPACING} or {BOUNDS}, or mend the header"
            );
        }
        Ok(())
    }
}
