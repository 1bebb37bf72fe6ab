//! Cuts a grid on its planes, and traces the levels or the labels on each.

use std::sync::atomic::{AtomicU64, Ordering};

use glam::{DAffine3, DVec3};

use super::levels::{of_levels, of_one_level};
use super::planes::placed;
use super::solids::Extrusion;
use crate::plan::{LabelChoice, LevelRequest, Plan, Rounding};
use crate::run::edit::Editor;
use crate::run::isosurface::note_unsharp_mask;
use crate::run::label_map::{LabelGrid, LabelMap};
use crate::run::place::keeps_ground;
use crate::run::{Task, Transform};
use isomarch_core::contour::{Contour, simplify};
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::geometry::{Bounds, Plane, local_origin, min_singular_value};
use isomarch_core::grid::{Header, Level, Placement, Rescale, Section, Slicer};
use isomarch_core::march::{ContourSettings, Region, SlabTotals, clearance, flat_clearance};
use isomarch_core::mesh::Label;
use isomarch_core::parallel;
use isomarch_formats::contour::{Drawing, Figure};

const MAX_FIGURES: usize = 1_000_000;

type Traced = (Drawing, Option<Extrusion>);

pub fn levels(task: &Task, requests: &[LevelRequest]) -> Result<Traced> {
    let Task { plan, reader, context, .. } = *task;
    let (grid, options) = (reader.open(context)?, &plan.contour);
    let unedited = grid.header.clone();
    options.check_planes(&unedited)?;
    let editor = Editor::new(plan, &unedited, Transform::for_grid(plan, &unedited, context)?, context);
    let (mut isosurface, regions) = if plan.levels.are_several {
        of_levels(grid, editor, requests, task)?
    } else {
        of_one_level(grid, editor, task)?
    };
    let mut sheet = Sheet::new(&mut isosurface.grid.header, &unedited, plan)?;
    let (planes, settings) = (&sheet.planes, sheet.settings);
    if planes.len() * regions.len() > MAX_FIGURES {
        bail!(
            TooLarge,
            "{} levels on {} layers are past the limit of {MAX_FIGURES} contours",
            regions.len(),
            planes.len()
        );
    }
    let function = isosurface.sharpening.as_ref().and(isosurface.grid.source.function());
    let slicer = Slicer::new(&isosurface.grid, planes, plan.marching.margin())?.with_function(function);
    let (is_alone, missing) = (planes.len() == 1 && regions.len() == 1, AtomicU64::new(0));
    let traced = sheet.trace(&slicer, |section| {
        if is_alone && section.is_border_inside(isosurface.level_in_grid()) {
            isosurface.warn_of_enclosing();
        }
        let (mut contours, counts): (Vec<_>, Vec<_>) =
            parallel::map(&regions, |&region| settings.trace(section, region)).into_iter().unzip();
        missing.store(counts[0], Ordering::Relaxed);
        if let Some(sharpening) = &isosurface.sharpening {
            let levels = Vec::from_iter(regions.iter().filter_map(|region| region.level()));
            sharpening.restore_corners(&mut contours, &levels, section, settings)?;
        }
        Ok(regions.iter().copied().zip(contours).collect())
    })?;
    // An edited grid is contoured at a level of its own, which would mean nothing to the user.
    let as_given = (isosurface.level_in_grid() != isosurface.level).then_some(Region::Inside(isosurface.level));
    let figures = traced.into_iter().map(|(region, figure)| Figure { region: as_given.unwrap_or(region), ..figure });
    sheet.drawing.figures = figures.collect();
    let totals = SlabTotals {
        // An oblique plane has missing samples wherever it leaves the volume, which is no news.
        missing: if options.cuts_a_volume() { 0 } else { missing.into_inner() },
        // Only a single level on a flat grid is checked against the samples: that is cheap, and some of several
        // levels are bound to lie on samples.
        crosses_between_samples: options.cuts_a_volume() || regions.len() > 1 || options.bands,
        ..SlabTotals::default()
    };
    isosurface.check_result(totals, sheet.drawing.figures.iter().all(|figure| figure.contour.is_empty()), "contour")?;
    Ok((sheet.drawing, sheet.extrusion))
}

pub fn labels(task: &Task, choice: &LabelChoice) -> Result<Traced> {
    let Task { plan, context, .. } = *task;
    plan.marching.sharp.inspect(|_| note_unsharp_mask(context));
    let reader = task.reader.reopenable()?;
    let (mut map, grids) = LabelMap::open(&reader, choice, true, context)?;
    plan.contour.check_planes(&map.header)?;
    let mut editor = Editor::new(plan, &map.header, Transform::for_grid(plan, &map.header, context)?, context);
    let (mut figures, mut last) = (Vec::new(), None);
    for LabelGrid { grid, wanted } in grids {
        let mut grid = editor.edit_labels(grid)?;
        let mut sheet = Sheet::new(&mut grid.header, &map.header, plan)?;
        let (slicer, settings) =
            (Slicer::new(&grid, &sheet.planes, plan.marching.margin())?.of_labels(), sheet.settings);
        for (value, figure) in
            sheet.trace(&slicer, |section| settings.trace_labels(section, &|value| map.wants(&wanted, value)))?
        {
            figures.push(Figure { label: Some(map.named(&wanted, Label::new(value, 0, None))), ..figure });
        }
        // Of a volume, only the planes that are cut have been read.
        if !plan.contour.cuts_a_volume() {
            wanted.warn_of_unmet(context);
        }
        last = Some(sheet);
    }
    map.check(&editor.changes, figures.is_empty(), task)?;
    figures.sort_by_key(|figure| figure.layer);
    let sheet = last.expect("a label map has a layer");
    Ok((Drawing { figures, ..sheet.drawing }, sheet.extrusion))
}

/// The planes of a grid in their final place, and a drawing that has no figures yet.
struct Sheet {
    planes: Vec<Plane>,
    settings: ContourSettings,
    tolerance: Option<f64>,
    has_layers: bool,
    extrusion: Option<Extrusion>,
    drawing: Drawing,
}

impl Sheet {
    /// Places the grid too. It is centred as it was before editing, which may have padded it.
    fn new(header: &mut Header, unedited: &Header, plan: &Plan) -> Result<Self> {
        let (Plan { place, contour: options, marching, .. }, own) = (plan, header.placement.system);
        let mut system = place.converted(own)?;
        let conversion = own.conversion_to(system);
        // One outline of a picture or an array has no height: it is to be cut.
        let has_heights =
            !options.cuts_a_volume() && own.space.is_none() && (header.is_map() || plan.levels.are_several);
        header.placement = header.placement.transformed(conversion);
        let planes = options.planes(header, marching.margin())?;

        let middle = unedited.placement.transformed(conversion).bounds(unedited.dims, 0.0).middle();
        let shaping = place.after_centring();
        let placing = shaping * DAffine3::from_translation(if place.center { -middle } else { DVec3::ZERO });
        system.epsg = system.epsg.filter(|_| keeps_ground(placing));
        header.placement = Placement { system, ..header.placement.transformed(placing) };
        let slope = conversion.matrix3.z_axis.z * own.height_scale() * shaping.matrix3.z_axis.z;
        let heights = (has_heights && plan.mesher.labels().is_none())
            .then_some(Rescale { slope, intercept: shaping.translation.z });

        let (placement, dims) = (&header.placement, header.dims);
        let (origin, clearance) = if options.extrude.is_some() {
            let origin = local_origin(
                placement.bounds(dims, 0.5),
                || placement.finest_step(),
                plan.rounding == Rounding::InPlace,
            );
            // Twice a mesh's, since a band's two sides may come within half of it.
            (origin, (2.0 * clearance(&placement.transformed(DAffine3::from_translation(-origin)), dims)?).min(0.25))
        } else {
            (DVec3::ZERO, flat_clearance(placement, dims)?)
        };
        let extrusion = options.extrude.map(|height| Extrusion {
            rise: placing.transform_vector3(planes[0].normal * height),
            room: options.layers.map_or(f64::INFINITY, |step| step / height),
        });
        Ok(Self {
            planes: planes.into_iter().map(|plane| placed(plane, placing)).collect(),
            settings: ContourSettings { border: marching.border, topology: marching.topology, clearance },
            tolerance: options.tolerance.map(|tolerance| tolerance * min_singular_value(placing.matrix3)),
            has_layers: options.layers.is_some(),
            extrusion,
            drawing: Drawing { figures: vec![], page: Bounds::default(), system, heights, origin, ascii: false },
        })
    }

    /// The figures of every plane, each with what `trace` says of it. That gives contours in a section's indices.
    fn trace<T: Send>(
        &mut self,
        slicer: &Slicer,
        trace: impl Fn(&Section) -> Result<Vec<(T, Contour)>> + Sync,
    ) -> Result<Vec<(T, Figure)>> {
        let on_plane = |(layer, &plane): (usize, &Plane)| {
            let section = slicer.section(plane)?;
            let (subjects, mut contours): (Vec<_>, Vec<_>) = trace(&section)?.into_iter().unzip();
            parallel::for_each(&mut contours, |contour| contour.transform(section.affine));
            self.tolerance.inspect(|&tolerance| simplify(&mut contours, tolerance, self.extrusion.is_some()));
            let (layer, region) = (self.has_layers.then_some(layer), Region::Inside(Level::OF_LABELS));
            let figures = contours.into_iter().map(|contour| Figure { contour, region, label: None, plane, layer });
            let page = Bounds::of(section.corners().map(|corner| corner.extend(0.0)));
            Ok::<_, Error>((Vec::from_iter(subjects.into_iter().zip(figures)), page))
        };
        let mut all = Vec::new();
        for outcome in parallel::map(self.planes.iter().enumerate(), on_plane) {
            let (figures, page) = outcome?;
            all.extend(figures);
            self.drawing.page = self.drawing.page.union(page);
        }
        Ok(all)
    }
}
