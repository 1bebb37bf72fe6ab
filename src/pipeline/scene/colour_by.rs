//! The values of another grid at the vertices.

use std::path::Path;

use glam::DAffine3;

use super::Member;
use crate::error::{Result, bail};
use crate::grid::{Content, Grid, Header, trilinear};
use crate::hint::COLOUR_BY;
use crate::mesh::{Extent, VertexColours};
use crate::parallel;
use crate::pipeline::{Model, ReadOptions, Source};

const MAX_SAMPLES: u64 = 1 << 31;
/// In steps. A grid ends half a step beyond its last samples, which is also where the caps of its own surfaces lie.
const REACH: f64 = 0.51;

/// A frame of the grid, in memory.
pub struct ValueGrid {
    read: ReadOptions,
    header: Header,
    values: Vec<f32>,
}

impl ValueGrid {
    /// `kept` is used again if it is the frame that this member needs.
    pub fn sample(kept: &mut Option<Self>, path: &Path, model: &mut Model, member: &Member) -> Result<()> {
        let Some(transform) = model.transform else { return Ok(()) };
        let (context, extent) = (member.context, model.surfaces.iter().find_map(|surface| surface.extent.clone()));
        let source = Source::open(path)?.with_temp_dir(context.temp_dir.as_deref());
        let grid = Self::load(kept, &source, member, extent.as_deref()).map_err(|error| error.about(source.name()))?;
        model.inputs.extend(source.opened_files());

        let mut header = grid.header.clone();
        let is_adopted = extent.is_some_and(|extent| header.adopt_placement(&extent.placement, extent.dims));
        let unplaced = transform.input_system.conversion_to(header.placement.system) * transform.combined().inverse();
        let (to_grid, indices) = (if is_adopted { DAffine3::IDENTITY } else { unplaced }, header.placement.indices());
        let value = |&vertex: &[f64; 3]| {
            let (value, beyond) =
                trilinear(&grid.values, header.dims, indices(to_grid.transform_point3(vertex.into())));
            if beyond <= REACH { value as f32 } else { f32::NAN }
        };
        for surface in &mut model.surfaces {
            let values = parallel::map(surface.vertices.chunks(1 << 14), |run| Vec::from_iter(run.iter().map(value)));
            surface.vertex_colours = VertexColours { values: values.concat(), ..VertexColours::default() };
        }
        let values = || model.surfaces.iter().flat_map(|surface| &surface.vertex_colours.values);
        if let missing @ 1.. = values().filter(|value| value.is_nan()).count() {
            let (name, all) = (source.name(), values().count());
            context.warn(format!(
                "{missing} of {all} vertices lie outside {name} or at its missing samples, and are grey"
            ));
        }
        Ok(())
    }

    fn load<'k>(
        kept: &'k mut Option<Self>,
        source: &Source,
        member: &Member,
        extent: Option<&Extent>,
    ) -> Result<&'k Self> {
        let (read, context) = (options_for(source, member, extent)?, member.context);
        if let Some(grid) = kept.take().filter(|grid| grid.read == read) {
            return Ok(kept.insert(grid));
        }
        let grid = read.open(source, context)?;
        if grid.header.samples() > MAX_SAMPLES {
            bail!(TooLarge, "{COLOUR_BY} takes at most 2^31 samples; crop or thin the grid with `isomarch convert`");
        }
        let values = grid.collect_values(|value| value as f32)?;
        Ok(kept.insert(Self { read, header: grid.header, values }))
    }
}

/// The grid is read at the member's frame if it has that. A bare array is read as the input is, if it then has its size.
fn options_for(source: &Source, member: &Member, extent: Option<&Extent>) -> Result<ReadOptions> {
    let quiet = &member.context.unobserved();
    let header = ReadOptions::default().open(source, quiet)?.header;
    let ReadOptions { frame, axes, crop, step, .. } = member.pipeline.read.clone();
    let frame = member.identity.frame.or(frame);
    if header.content == Content::Bare {
        let fits = |read: &ReadOptions| {
            let adopts =
                |(mut grid, extent): (Grid, &Extent)| grid.header.adopt_placement(&extent.placement, extent.dims);
            read.open(source, quiet).ok().zip(extent).is_some_and(adopts)
        };
        let alike = ReadOptions { frame, axes, crop, step, ..ReadOptions::default() };
        if let Some(read) = [alike.clone(), ReadOptions { frame: None, ..alike }].into_iter().find(fits) {
            return Ok(read);
        }
    }
    Ok(ReadOptions { frame: frame.filter(|&frame| header.frames > frame.max(1)), ..ReadOptions::default() })
}
