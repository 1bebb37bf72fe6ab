//! Takes the metrics of a model.

use std::sync::Arc;

use glam::{DMat3, DVec3, IVec3};
use itertools::Itertools;

use super::metrics::Metrics;
use super::value_file::{LaidGrid, ValueFile};
use super::{Context, Model};
use crate::options::{
    Declaration, HULL, IBSI, MIN_WALL, MetricsOptions, PER_COMPONENT, PERIODIC, REPAIR, THICKNESS, VALUES,
};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Placement;
use isomarch_core::mesh::{Extent, Inspection, Shells, Surface, TriangleMesh};
use isomarch_core::parallel;
use isomarch_core::spatial::self_intersections;
use isomarch_ops::measure::{Hull, Morphology, Solid, Spans, Values, Window, check_not_too_slender, window_of};

/// Among more objects than this, a small one is measured at fewer points.
pub const MANY_OBJECTS: usize = 200;
/// How many points give a thickness. A small object among many gets one for so many triangles, and at least so many.
const POINTS: usize = 8192;
const TRIANGLES_PER_POINT: usize = 16;
const MIN_POINTS: usize = 256;

pub struct Measurer {
    options: Arc<MetricsOptions>,
    values: Option<ValueFile>,
}

/// The grid of values, for the surfaces of one input and frame.
struct Intensities {
    laid: LaidGrid,
    /// In its samples, if the surfaces' grid repeats.
    period: Option<IVec3>,
}

/// One surface, or one of its shells.
#[derive(Clone, Copy)]
struct Subject<'s> {
    model: &'s Model,
    surface: &'s Surface,
    shell: Option<&'s TriangleMesh>,
    intensities: Option<&'s Intensities>,
}

impl Measurer {
    pub fn new(options: &MetricsOptions, context: &Context) -> Result<Self> {
        let values = options.values.as_deref().map(|path| ValueFile::open(path, context)).transpose()?;
        Ok(Self { options: options.clone().into(), values })
    }

    pub fn measure(&self, model: &Model) -> Result<Vec<Metrics>> {
        Surface::expect_work(&model.surfaces, if *self.options != MetricsOptions::default() { 250 } else { 80 });
        if self.options.per_component && model.surfaces.iter().any(|surface| surface.endless.is_some()) {
            bail!(OptionMismatch, "{PER_COMPONENT} needs bodies that end; leave out either that or {PERIODIC}");
        }
        let mut all = Vec::new();
        let share_values = |a: &Surface, b: &Surface| {
            self.values.is_none() || (&a.identity.input, a.identity.frame) == (&b.identity.input, b.identity.frame)
        };
        for surfaces in model.surfaces.chunk_by(share_values) {
            let file = self.values.as_ref().filter(|_| surfaces.iter().any(|surface| !surface.triangles.is_empty()));
            let intensities = file.map(|file| Intensities::of(file, surfaces, model)).transpose()?;
            let subject = |surface| Subject { model, surface, shell: None, intensities: intensities.as_ref() };
            let own = parallel::map(surfaces.iter().map(subject), |subject| self.with_components(subject));
            let own = own.into_iter().collect::<Result<Vec<_>>>()?;
            self.warn_of_gaps(surfaces, &own, intensities.as_ref(), &model.context);
            all.extend(own);
        }
        Ok(all)
    }

    fn with_components(&self, subject: Subject) -> Result<Metrics> {
        let mut whole = self.metrics(subject)?;
        if self.options.per_component {
            let shells = Shells::of(subject.surface).split(subject.surface);
            let all = parallel::map(&shells, |shell| self.metrics(Subject { shell: Some(shell), ..subject }));
            whole.per_component = all.into_iter().collect::<Result<_>>()?;
            whole.per_component.sort_by(|a, b| b.summary.area.total_cmp(&a.summary.area));
        }
        Ok(whole)
    }

    fn metrics(&self, subject @ Subject { model, surface, shell, .. }: Subject) -> Result<Metrics> {
        let (options, mesh) = (&self.options, shell.unwrap_or(surface));
        let plain = || {
            let mut inspection = shell.map_or_else(|| Inspection::of(surface), Inspection::of_shell);
            inspection.defects.extend(options.intersections.then(|| self_intersections(mesh)));
            let touches_border = surface.extent.as_ref().is_some_and(|extent| extent.is_touched_by(&mesh.vertices));
            let cap_area =
                surface.cuts.as_ref().map(|cuts| cuts.area(surface.cap_quanta(&mesh.vertices, &mesh.triangles)));
            let metrics = Metrics::new(inspection, surface, touches_border, model.units());
            Metrics { smooth_area: surface.smooth_area(shell), cap_area, asked: options.clone(), ..metrics }
        };
        let is_one_of_many = model.surfaces.len() > MANY_OBJECTS
            || (shell.is_some() && mesh.triangles.len() * MANY_OBJECTS < surface.triangles.len());
        let points = match is_one_of_many {
            true => (mesh.triangles.len() / TRIANGLES_PER_POINT).clamp(MIN_POINTS, POINTS),
            false => POINTS,
        };
        let of_solid = || {
            let solid = Solid::of(mesh, surface.extent.is_none())?;
            let thickness = options.thickness.then(|| solid.thickness(points)).flatten();
            Some((solid, thickness))
        };
        let (mut metrics, solid) = match options.thickness || options.hull || options.min_wall.is_some() {
            true => check_not_too_slender(mesh).map(|()| parallel::join(plain, of_solid))?,
            false => (plain(), None),
        };
        if surface.endless.is_some() {
            return Ok(metrics);
        }
        metrics.hull = options.hull.then(|| Hull::of(mesh)).flatten();
        if metrics.summary.volume.is_none_or(|volume| volume == 0.0) {
            return Ok(metrics);
        }
        if let Some((solid, thickness)) = solid {
            metrics.solidity = metrics.hull.map(|hull| solid.volume.abs() / hull.volume);
            metrics.thickness = thickness;
            metrics.thinnest_wall = options.min_wall.and_then(|least| solid.thinnest_wall(least));
            if solid.has_buried_faces() {
                model.context.warn(format!(
                    "the shells of {} overlap, so its area and volume count parts twice; thickness, walls and solidity are those of their union, which {REPAIR} makes",
                    surface.in_words()
                ));
            }
        }
        metrics.ibsi = if options.ibsi { subject.morphology()? } else { None };
        if let Some(Intensities { laid: LaidGrid { grid, placement, .. }, period }) = subject.intensities {
            let window = if period.is_some() { around(grid.header.dims) } else { window_of(grid.header.dims) };
            let spans = Spans::of(mesh, placement, &window);
            let values = grid.within(&spans, *period);
            metrics.ibsi = metrics.ibsi.map(|features| features.with_intensities(&spans, placement, &values));
            metrics.values = Values::of(values);
        }
        Ok(metrics)
    }

    /// Says why a measure that was asked for has no value, or covers only part of an object.
    fn warn_of_gaps(
        &self,
        surfaces: &[Surface],
        metrics: &[Metrics],
        intensities: Option<&Intensities>,
        context: &Context,
    ) {
        let warn = |applies: &dyn Fn(&Surface, &Metrics) -> bool, consequence: String| {
            let all = surfaces.iter().zip(metrics).filter(|(surface, metrics)| applies(surface, metrics));
            Surface::some_in_words(all.map(|(surface, _)| surface))
                .into_iter()
                .for_each(|names| context.warn(format!("{names} {consequence}")));
        };
        let MetricsOptions { hull, thickness, min_wall, values, ibsi, .. } = &*self.options;
        let asked =
            [(*thickness, THICKNESS), (min_wall.is_some(), MIN_WALL), (values.is_some(), VALUES), (*ibsi, IBSI)];
        let listed = |more: Option<_>| {
            let all = asked.into_iter().filter_map(|(is_asked, option)| is_asked.then_some(option)).chain(more);
            Some(all.map(|option: Declaration| option.to_string()).join(", ")).filter(|list| !list.is_empty())
        };
        if let Some(options) = listed(None) {
            warn(
                &|_, metrics| metrics.summary.volume.is_none(),
                format!("encloses no volume, so it gets nothing from {options}"),
            );
        }
        if let Some(options) = listed(hull.then_some(HULL)) {
            warn(
                &|surface, _| surface.endless.is_some(),
                format!("has no end, so it gets nothing from {options}; leave out {PERIODIC}"),
            );
        }
        let Some((file, intensities)) = self.values.as_ref().zip(intensities) else { return };
        let is_solid =
            |surface: &Surface, metrics: &Metrics| metrics.summary.volume.is_some() && surface.endless.is_none();
        warn(
            &|surface, metrics| is_solid(surface, metrics) && metrics.values.is_none(),
            format!("holds no sample of {}; check that the two lie in one place", file.name()),
        );
        let Intensities { laid: LaidGrid { grid, placement, .. }, period } = intensities;
        warn(
            &|surface, metrics| {
                metrics.values.is_some() && period.is_none() && reaches_beyond(surface, placement, grid.header.dims)
            },
            format!("reaches beyond {}, so its values are those of a part", file.name()),
        );
    }
}

/// Whether a mesh goes past where a grid's next samples would be.
pub fn reaches_beyond(mesh: &TriangleMesh, placement: &Placement, dims: [usize; 3]) -> bool {
    let (indices, end) = (placement.indices(), DVec3::from(dims.map(|side| side as f64)));
    let is_beyond = |point| (indices(point).cmple(DVec3::NEG_ONE) | indices(point).cmpge(end)).any();
    mesh.bounds().corners().into_iter().any(is_beyond) && mesh.vertices.iter().any(|&vertex| is_beyond(vertex.into()))
}

/// A grid's indices, with room for an object that has been grown or joined beyond it.
fn around(dims: [usize; 3]) -> Window {
    dims.map(|side| -2 * side as i32 - 256..3 * side as i32 + 256)
}

impl Intensities {
    fn of(file: &ValueFile, surfaces: &[Surface], model: &Model) -> Result<Self> {
        let laid = file.grid_on(surfaces, &model.layout, &model.context)?;
        let Some(extent) =
            surfaces.iter().find_map(|surface| surface.extent.as_deref().filter(|extent| extent.is_periodic))
        else {
            return Ok(Self { laid, period: None });
        };
        let periods = laid.placement.affine.matrix3.inverse()
            * extent.placement.affine.matrix3
            * DMat3::from_diagonal(extent.last());
        let period = (periods.abs() * DVec3::ONE).round().as_ivec3();
        let is_whole = |axis: usize| (periods.row(axis).abs().max_element() - f64::from(period[axis])).abs() < 0.01;
        if !(0..3).all(|axis| is_whole(axis) && (1..=laid.grid.header.dims[axis] as i32).contains(&period[axis])) {
            bail!(OptionMismatch, "{}: with {PERIODIC}, this grid has to fill the same box", file.name());
        }
        Ok(Self { laid, period: Some(period) })
    }
}

impl Subject<'_> {
    /// On the surface's own grid. Outlines and mesh files have none, and take that of the values.
    fn morphology(&self) -> Result<Option<Morphology>> {
        let (mesh, extent) =
            (self.shell.unwrap_or(self.surface), self.surface.extent.as_deref().filter(|extent| !extent.is_of_heights));
        let lattice_of = |extent: &Extent| (extent.marched().placement.clone(), extent.marched().dims);
        let of_values =
            self.intensities.map(|Intensities { laid, .. }| (laid.placement.clone(), laid.grid.header.dims));
        let own = extent.filter(|extent| !extent.is_of_outlines || of_values.is_none()).map(lattice_of);
        match own.or(of_values) {
            Some((lattice, dims)) => Morphology::of_mask(mesh, &Spans::of(mesh, &lattice, &around(dims)), &lattice),
            None => Ok(Morphology::of_solid(mesh)),
        }
    }
}
