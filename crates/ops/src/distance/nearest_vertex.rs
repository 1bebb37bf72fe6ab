//! Carries vertex colours across steps that replace the vertices.

use rstar::RTree;
use rstar::primitives::GeomWithData;

use isomarch_core::error::Result;
use isomarch_core::mesh::Surface;
use isomarch_core::parallel;

/// Gives each vertex that `step` leaves the colour of the nearest one before it. The surfaces must keep their order.
pub fn keeping_vertex_colours(
    surfaces: &mut Vec<Surface>,
    step: impl FnOnce(&mut Vec<Surface>) -> Result<()>,
) -> Result<()> {
    let take = |surface: &mut Surface| {
        let colours = Some(std::mem::take(&mut surface.vertex_colours)).filter(|colours| !colours.is_empty())?;
        let points = surface.vertices.iter().enumerate().map(|(vertex, &point)| GeomWithData::new(point, vertex));
        Some((RTree::bulk_load(points.collect()), colours))
    };
    let before = Vec::from_iter(surfaces.iter_mut().map(take));
    step(surfaces)?;
    for (surface, (tree, colours)) in surfaces.iter_mut().zip(before).filter_map(|(surface, old)| Some((surface, old?)))
    {
        let nearest = |points: &[[f64; 3]]| {
            Vec::from_iter(points.iter().map(|point| tree.nearest_neighbor(point).map_or(0, |found| found.data)))
        };
        surface.vertex_colours =
            colours.select(parallel::map(surface.vertices.chunks(1 << 12), nearest).concat().into_iter());
    }
    Ok(())
}
