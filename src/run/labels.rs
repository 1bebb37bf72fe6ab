//! A surface for each label of a label map.

use super::clip::place_clips;
use super::edit::{Editor, remove_empty, warn_of_labels};
use super::isosurface::{Isosurface, note_unsharp_mask};
use super::label_map::{LabelGrid, LabelMap};
use super::level::extent_of;
use super::refine::{Provenance, Refiner};
use super::selection::labelled;
use super::sharing::{Sharing, surface_of};
use super::{Task, Transform, Unrefined, periodic};
use crate::options::{CONFORMING, SMOOTH};
use crate::plan::{Faces, LabelChoice};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::Header;
use isomarch_core::hint::PART;
use isomarch_core::march::Border;
use isomarch_core::mesh::{Surface, retain_marked};
use isomarch_core::observer::Stage;
use isomarch_formats::mesh::part::PartId;
use isomarch_ops::refine::Caps;

/// The labels of a grid, or the pieces that a part has of them.
pub struct Marched {
    pub surfaces: Vec<Surface>,
    /// For each surface, the number of the march that made it.
    pub marches: Vec<usize>,
    pub map: LabelMap,
    pub transform: Transform,
    provenance: Provenance,
    /// Labels that conform are refined together, whether they are wanted or not.
    unwanted: Vec<bool>,
}

pub fn mesh(task: &Task, choice: &LabelChoice, faces: Option<&Faces>) -> Result<Unrefined> {
    let Task { plan, context, .. } = *task;
    let Marched { mut surfaces, transform, provenance, unwanted, .. } = march(task, choice, faces, None)?;
    if !unwanted.contains(&true) {
        return Ok(Unrefined { surfaces, transform, provenance: Some(provenance) });
    }
    Refiner { plan, transform: &transform, provenance: &provenance, context }.run(&mut surfaces)?;
    retain_marked(&mut surfaces, &Vec::from_iter(unwanted.iter().map(|is_unwanted| !is_unwanted)));
    Ok(Unrefined { surfaces, transform, provenance: None })
}

pub fn march(task: &Task, choice: &LabelChoice, faces: Option<&Faces>, part: Option<PartId>) -> Result<Marched> {
    let Task { plan, context, .. } = *task;
    plan.marching.sharp.inspect(|_| note_unsharp_mask(context));
    let reader = task.reader.reopenable()?;
    let (mut map, grids) = LabelMap::open(&reader, choice, part.is_none_or(|id| id.index == 0), context)?;
    if plan.mesher.conforms() && !map.has_one_march_a_layer(grids.len()) {
        bail!(InvalidOptions, "a label is chosen twice, which would overlap, so {CONFORMING} cannot be used");
    }
    if part.is_some() && map.header.is_of_outlines && plan.refining.smooths() && faces.is_none() {
        bail!(
            OptionMismatch,
            "{SMOOTH} needs each structure whole, so it cannot be used with {PART}; mesh them in one run"
        );
    }
    let transform = Transform::for_grid(plan, &map.header, context)?;
    let mut editor = Editor::new(plan, &map.header, transform, context);
    let (mut surfaces, mut marches, mut unwanted, mut provenance) = (vec![], vec![], vec![], Provenance::default());
    let bounds = grids.iter().map(|LabelGrid { grid, .. }| grid.header.placement.bounds(grid.header.dims, 0.5));
    let outlined = map.header.is_of_outlines.then(|| bounds.fold(Bounds::default(), Bounds::union));
    for (march, LabelGrid { grid, wanted }) in grids.into_iter().enumerate() {
        let grid = periodic::wrapped(grid, plan)?;
        let extent = extent_of(plan, &grid.header, &transform);
        let mut isosurface = Isosurface::of_labels(editor.edit_labels(grid)?, plan, context);
        isosurface.extent = Some(editor.edited_extent(&extent, &isosurface.grid.header));
        let value = |label: i64| isosurface.grid.header.sample_type.label_value(label);
        let sharing = Sharing {
            task,
            transform: &transform,
            isosurface: &isosurface,
            faces,
            level: None,
            is_wanted: &|label| map.wants(&wanted, value(label)),
            value: &|label| map.value(value(label)),
            part,
        };
        let mut of_layer;
        let given_way = provenance.given_way;
        (of_layer, provenance) = march_layer(&sharing, outlined)?;
        provenance.given_way = provenance.given_way.max(given_way);
        if part.is_none() {
            wanted.warn_of_unmet(context);
            let mut lost = remove_empty(&mut of_layer);
            lost.retain(|&value| map.wants(&wanted, value));
            warn_of_labels("nothing is left", &lost, context);
        }
        of_layer.sort_by_key(Surface::value);
        for surface in &mut of_layer {
            let named = map.named(&wanted, surface.label.take().unwrap_or_default());
            *surface = isosurface.describe(labelled(std::mem::take(surface), named));
        }
        if extent.is_periodic {
            periodic::join(&mut of_layer, &extent, &mut provenance, task)?;
        }
        editor.offset_labels(&mut of_layer, &isosurface.grid.header)?;
        unwanted.extend(of_layer.iter().map(|surface| !map.wants(&wanted, surface.value())));
        surfaces.append(&mut of_layer);
        marches.resize(surfaces.len(), march);
    }
    if part.is_none() {
        map.check(&editor.changes, !unwanted.contains(&false), task)?;
    }
    Ok(Marched { surfaces, marches, map, transform, provenance, unwanted })
}

/// `outlined` are the bounds of all layers, if each has been drawn from outlines on its own lattice.
fn march_layer(sharing: &Sharing, outlined: Option<Bounds>) -> Result<(Vec<Surface>, Provenance)> {
    let Sharing { task: Task { plan, context, .. }, transform, isosurface, faces, is_wanted, value, part, .. } =
        *sharing;
    let Header { placement, dims, .. } = &isosurface.grid.header;
    let reach = plan.edits.growth() / transform.unit_scale() / placement.finest_step();
    let margin = reach * placement.finest_step();
    let corners = outlined.map_or(placement.corners(*dims, 0.5 + reach), |Bounds { min, max }| {
        Bounds { min: min - margin, max: max + margin }.corners()
    });
    let clips = place_clips(plan, corners.map(|corner| transform.conversion.transform_point3(corner)), 0.0, transform)?;
    let is_offset = !plan.edits.offsets.is_empty();
    let (extraction, provenance) = isosurface.extraction_to_refine(transform, is_offset)?;
    let mut provenance = Provenance { mask_grid: None, clips, ..provenance };
    // Growing takes the vertices past the grid's caps, and the lattice of outlines cuts nothing off.
    if reach > 0.0 || (outlined.is_some() && faces.is_none()) {
        provenance.caps = Caps::default();
    }
    // Outlines have no steps to smooth, so theirs is the smoothing of any other surface.
    let is_apart =
        is_offset || (outlined.is_some() && plan.refining.smooths()) || (!plan.is_refined && plan.edits.is_empty());
    if faces.is_some() || !is_apart {
        return sharing.surfaces(extraction, provenance);
    }
    let extraction = part.into_iter().fold(extraction, |whole, id| whole.part(id.index, id.count));
    let labels = extraction.labels(is_wanted, &context.progress(Stage::Meshing))?;
    let mut surfaces = Vec::from_iter(labels.into_iter().map(|(label, gathered)| surface_of(value(label), gathered)));
    // Until parts have been merged, their unused vertices keep the order of the rest.
    let may_have_unused = plan.marching.border == Border::Open && part.is_none();
    surfaces.iter_mut().filter(|_| may_have_unused).for_each(|surface| surface.drop_unused_vertices());
    Ok((surfaces, provenance))
}
