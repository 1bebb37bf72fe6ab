//! Where a grid's samples lie in the world.

use glam::{DAffine3, DMat3, DVec3};

use crate::error::{Result, bail};
use crate::geometry::{AxisOrder, Bounds, CoordinateSystem, Space, is_singular, min_singular_value};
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
}

impl Default for Placement {
    fn default() -> Self {
        Self::new(DAffine3::IDENTITY, [0, 1, 2])
    }
}

impl Placement {
    /// `affine` takes indices in the order x, y, z, and these are stored along `named_axes`.
    pub fn new(affine: DAffine3, named_axes: [usize; 3]) -> Self {
        let mut placement = Self { affine, named_axes, system: CoordinateSystem::default(), plane_origins: None };
        placement.set_named_affine(affine);
        placement
    }

    /// The affine for indices in the order x, y, z.
    pub fn named_affine(&self) -> DAffine3 {
        let [x, y, z] = self.named_axes.map(|axis| self.affine.matrix3.col(axis));
        DAffine3::from_cols(x, y, z, self.affine.translation)
    }

    fn set_named_affine(&mut self, named: DAffine3) {
        (self.affine.translation, self.plane_origins) = (named.translation, None);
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
        self.plane_origins = None;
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

    /// Changes this to the placement of a subgrid that starts at index `first`, has strides `steps`, and is
    /// `planes` deep.
    pub fn select(&mut self, first: [usize; 3], steps: [usize; 3], planes: usize) {
        let origins = self
            .plane_origins
            .take()
            .map(|origins| Vec::from_iter(origins.into_iter().skip(first[2]).step_by(steps[2]).take(planes)));
        let [first, steps] = [first, steps].map(|indices| DVec3::from(indices.map(|index| index as f64)));
        let translation = self.affine.matrix3 * first.with_z(0.0);
        self.affine = self.affine * DAffine3::from_translation(first) * DAffine3::from_scale(steps);
        origins.inspect(|origins| self.set_plane_origins(origins.iter().map(|origin| origin + translation).collect()));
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
        self.between_planes(indices.z) + self.affine.matrix3 * indices.with_z(0.0)
    }

    /// The inverse of `position`.
    pub fn indices(&self) -> impl Fn(DVec3) -> DVec3 + Sync + use<> {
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

    pub fn bounds(&self, dims: [usize; 3], margin: f64) -> Bounds {
        Bounds::of(self.corners(dims, margin))
    }

    /// The least distance in the world between two positions that are one index apart.
    pub fn finest_step(&self) -> f64 {
        let matrix = self.affine.matrix3;
        let gaps = self
            .plane_origins
            .iter()
            .flat_map(|origins| origins.windows(2))
            .map(|pair| DMat3 { z_axis: pair[1] - pair[0], ..matrix });
        gaps.chain([matrix]).map(min_singular_value).fold(f64::INFINITY, f64::min)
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
