//! The result of a job, in memory.

use std::borrow::Cow;
use std::path::PathBuf;

use glam::{DAffine3, DVec3};

use crate::options::{JobOptions, MIN_VOLUME, MetricsOptions, SCALE, TRANSLATE};
use crate::plan::{Plan, Rounding};
use crate::run::edit::{remove_empty, warn_of_labels};
use crate::run::measuring::Measurer;
use crate::run::metrics::{Metrics, Summary};
use crate::run::rounding::{check_within_range, move_surface, round};
use crate::run::value_file::InputLayout;
use crate::run::{Context, Transform};
use isomarch_core::error::{Error, Result, bail, empty};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Space, Unit, local_origin};
use isomarch_core::mesh::{Identity, Staircase, Surface, TriangleMesh};
use isomarch_core::parallel;
use isomarch_ops::refine::intersecting_triangles;

/// Named surfaces in one coordinate system: one for each input, frame, level, label and body.
///
/// It keeps the observer of the [`Pipeline`](crate::Pipeline) that made it, for the notices of writing.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) surfaces: Vec<Surface>,
    /// Balls and sticks, which are shown with the surfaces and never measured.
    pub(crate) atoms: Vec<Surface>,
    pub(crate) system: CoordinateSystem,
    /// How its first surfaces were placed, if any were.
    pub(crate) transform: Option<Transform>,
    pub(crate) layout: InputLayout,
    /// The files that it was made from, which no output may replace.
    pub(crate) inputs: Vec<PathBuf>,
    /// What `{input}` stands for where there is just one.
    pub(crate) input_name: String,
    pub(crate) context: Context,
}

impl Model {
    pub(crate) fn new(surfaces: Vec<Surface>, system: CoordinateSystem, context: &Context) -> Self {
        Self {
            surfaces,
            atoms: vec![],
            system,
            transform: None,
            layout: InputLayout { system, ..InputLayout::default() },
            inputs: vec![],
            input_name: String::new(),
            context: Context { member: None, ..context.clone() },
        }
    }

    /// Adds a later member of the same scene, whose coordinate system says no less than those before it.
    pub(crate) fn append(&mut self, mut other: Self) -> Result<()> {
        self.check_same_map(&other)?;
        other.system.epsg = other.system.epsg.or(self.system.epsg);
        self.surfaces.append(&mut other.surfaces);
        // Each level of an input brings the same.
        other.atoms.retain(|new| self.atoms.iter().all(|old| old.identity != new.identity));
        self.atoms.append(&mut other.atoms);
        self.inputs.append(&mut other.inputs);
        if self.transform.is_none() {
            self.layout = other.layout;
        }
        (self.system, self.transform) = (other.system, self.transform.or(other.transform));
        Ok(())
    }

    /// Refuses a model whose coordinates are those of another map projection.
    pub(crate) fn check_same_map(&self, other: &Self) -> Result<()> {
        let map = |model: &Self| match model.transform {
            Some(transform) if model.system.epsg.is_none() => transform.input_system,
            _ => model.system,
        };
        map(self).check_same_map(map(other))
    }

    /// They come by input, then by frame, then by level or label, and last by body. Labels come by layer, and within a layer by rising value. Unions that overlap others follow them.
    pub fn surfaces(&self) -> &[crate::Surface] {
        crate::Surface::of_all(&self.surfaces)
    }

    /// The unit of the coordinates, if it is known.
    pub fn units(&self) -> Option<Unit> {
        self.system.units
    }

    /// The anatomical frame of the coordinates, if they have one.
    pub fn space(&self) -> Option<Space> {
        self.system.space
    }

    /// The area, the volume and the like of each surface.
    pub fn summaries(&self) -> Vec<Summary> {
        parallel::map(&self.surfaces, |surface| Summary::new(&surface.measures(), surface, self.units()))
    }

    /// The full metrics of each surface, with whether it is a solid.
    ///
    /// # Errors
    ///
    /// If an option is out of range or does not suit the model, or the grid of [`values`](MetricsOptions::values) cannot be read.
    pub fn measure(&self, options: &MetricsOptions) -> Result<Vec<Metrics>> {
        JobOptions { metrics: options.clone(), ..JobOptions::default() }.check()?;
        Measurer::new(options, &self.context)?.measure(self)
    }

    /// As [`measure`](Self::measure). In place of an error, the observer gets a warning and what costs extra is left out.
    pub fn metrics(&self, options: &MetricsOptions) -> Vec<Metrics> {
        let plain = |error: Error| {
            self.context.warn(error.to_string());
            self.measure(&MetricsOptions::default())
        };
        self.measure(options).or_else(plain).unwrap_or_default()
    }

    /// Some of its surfaces, followed by the atoms of their inputs and frames.
    pub(crate) fn with_atoms<'s>(&self, surfaces: Cow<'s, [Surface]>) -> Cow<'s, [Surface]> {
        let belongs = |object: &&Surface| {
            let Identity { input, frame, .. } = &object.identity;
            surfaces.is_empty()
                || surfaces.iter().any(|each| (&each.identity.input, &each.identity.frame) == (input, frame))
        };
        let atoms = Vec::from_iter(self.atoms.iter().filter(belongs).cloned());
        if atoms.is_empty() { surfaces } else { [surfaces.into_owned(), atoms].concat().into() }
    }

    /// Drops the surfaces of which clean-up or clipping has left nothing.
    pub(crate) fn drop_empty_surfaces(&mut self) -> Result<()> {
        let lost = remove_empty(&mut self.surfaces);
        if self.surfaces.is_empty() {
            return Err(nothing_left());
        }
        warn_of_labels("nothing is left", &lost, &self.context);
        Ok(())
    }

    /// Fits the whole model, or puts it on the bed. Refining has kept triangles apart only as they were rounded then,
    /// so after it the move is checked.
    pub(crate) fn finish_placing(&mut self, plan: &Plan) -> Result<()> {
        let Some(shift) = self.transform.and_then(|transform| transform.postponed) else { return Ok(()) };
        let bounds = Surface::bounds_of(&self.surfaces);
        if bounds.is_empty() || bounds.diagonal() == 0.0 {
            return Ok(());
        }
        Surface::expect_work(&self.surfaces, 100);
        let affine = plan.place.remainder(bounds, shift);
        let placed = Bounds::of(bounds.corners().map(|corner| affine.transform_point3(corner)));
        let step = || Surface::median_edge(&self.surfaces) * affine.matrix3.x_axis.x;
        let origin = local_origin(placed, step, plan.rounding == Rounding::InPlace);
        let mut affine = DAffine3::from_translation(-origin) * affine;
        check_within_range(&bounds.corners().map(|corner| affine.transform_point3(corner).into()))?;
        if plan.is_refined && plan.rounding != Rounding::None {
            let intersecting = |surface: &Surface, affine: DAffine3| {
                let mut moved = TriangleMesh::new(surface.vertices.clone(), surface.triangles.clone());
                moved.transform(affine);
                intersecting_triangles(&moved)
            };
            let is_harmless = |affine: &DAffine3| {
                self.surfaces.iter().all(|surface| match intersecting(surface, *affine) {
                    0 => true,
                    count => count <= intersecting_triangles(surface),
                })
            };
            // A scale that is smaller by a few `f32` steps rounds every vertex anew.
            let mut attempts =
                (0..64).map(|attempt| DAffine3::from_scale(DVec3::splat(1.0 - 1.7e-7 * f64::from(attempt))) * affine);
            match attempts.find(is_harmless) {
                Some(harmless) => affine = harmless,
                None => bail!(
                    OptionMismatch,
                    "rounding the fitted mesh would make triangles cross; place it with {SCALE} and {TRANSLATE}"
                ),
            }
        }
        self.atoms.iter_mut().for_each(|object| object.transform(DAffine3::from_translation(origin) * affine));
        self.layout.placing = DAffine3::from_translation(origin) * affine * self.layout.placing;
        let scale = affine.matrix3.x_axis.x;
        for surface in &mut self.surfaces {
            surface.deviation = surface.deviation.map(|deviation| deviation * scale);
            if let Staircase::Measured(area) = &mut surface.staircase {
                *area *= scale * scale;
            }
        }
        self.surfaces
            .iter_mut()
            .try_for_each(|surface| move_surface(surface, affine, plan.rounding).map(|()| surface.move_to(origin)))
    }

    /// Rounds the positions to what files hold.
    pub(crate) fn rounded(mut self) -> Result<Self> {
        parallel::map(&mut self.surfaces, round).into_iter().collect::<Result<()>>()?;
        Ok(self)
    }
}

pub fn nothing_left() -> Error {
    empty("nothing is left of the mesh", format!("choose a smaller {MIN_VOLUME}"))
}
