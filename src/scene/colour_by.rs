//! The values of another grid at the vertices.

use glam::{DAffine3, DVec3};

use super::member::Member;
use crate::options::{COLOUR_BY, DATASET, FRAME, ReadOptions, SceneOptions};
use crate::run::{Context, Model, Reader};
use crate::source::Source;
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::grid::{Content, Header, trilinear};
use isomarch_core::mesh::{Extent, VertexColours};
use isomarch_core::parallel;

const MAX_SAMPLES: u64 = 1 << 31;
/// In steps. A grid ends half a step beyond its last samples, which is also where the caps of its own surfaces lie.
const REACH: f64 = 0.51;

/// How this grid's dataset is chosen, since the option for that is the input's.
const DATASET_SYNTAX: &str = "FILE:NAME";

/// The file of the values, with the options that choose its dataset. `FILE:NAME` names one.
fn colour_source(options: &SceneOptions, context: &Context) -> Result<Option<(Source<'static>, ReadOptions)>> {
    let Some(path) = options.colour_by.as_deref() else { return Ok(None) };
    let parts = path.to_str().filter(|_| !path.exists()).and_then(|text| text.rsplit_once(':'));
    let (path, dataset) = parts.map_or((path, None), |(file, name)| (file.as_ref(), Some(name.into())));
    let source = Source::open(path)?.with_temp_dir(context.temp_dir.as_deref());
    Ok(Some((source, ReadOptions { dataset, ..ReadOptions::default() })))
}

/// How many frames the grid of values has, or 1 if there is none.
pub fn colour_frames(options: &SceneOptions, context: &Context) -> Result<usize> {
    let Some((source, read)) = colour_source(options, context)? else { return Ok(1) };
    header_of(&source, read, context).map(|header| header.frames).map_err(|error| about(error, &source))
}

fn header_of(source: &Source, options: ReadOptions, context: &Context) -> Result<Header> {
    Reader::with_options(source, options).open(&context.unobserved()).map(|grid| grid.header)
}

fn about(error: Error, source: &Source) -> Error {
    error.respelling(&DATASET.to_string(), DATASET_SYNTAX).about(source.name())
}

/// A frame of the grid, in memory.
pub struct ValueGrid {
    read: ReadOptions,
    header: Header,
    values: Vec<f32>,
    /// The background at its border goes on for ever.
    is_endless: bool,
}

impl ValueGrid {
    /// `kept` is used again if it is the frame that this member needs.
    pub fn sample(kept: &mut Option<Self>, model: &mut Model, member: &Member) -> Result<()> {
        let (context, extent) = (member.task.context, model.surfaces.iter().find_map(|surface| surface.extent.clone()));
        let Some((transform, (source, read))) = model.transform.zip(colour_source(&member.task.plan.scene, context)?)
        else {
            return Ok(());
        };
        let (read, is_alike) =
            options_for(&source, read, member, extent.as_deref()).map_err(|error| about(error, &source))?;
        let grid = Self::load(kept, &source, read, context).map_err(|error| about(error, &source))?;
        model.inputs.extend(source.opened_files());

        let mut header = grid.header.clone();
        transform.input_system.check_same_map(header.placement.system).map_err(|error| about(error, &source))?;
        let is_adopted =
            extent.as_ref().is_some_and(|extent| is_alike && header.adopt_placement(&extent.placement, extent.dims));
        if let Some(extent) = extent.as_ref().filter(|_| !is_adopted && !header.has_place()) {
            context
                .check_unplaced(source.name(), &header, (&extent.placement, extent.dims))
                .map_err(|error| about(error, &source))?;
        }
        // A flat grid is a map, which colours what lies above and below it.
        let mut flattening = DVec3::ONE;
        flattening[header.placement.named_axes[2]] = f64::from(header.named_dims()[2] > 1);
        let unplaced = transform.input_system.conversion_to(header.placement.system) * transform.combined().inverse();
        let (to_grid, indices) = (if is_adopted { DAffine3::IDENTITY } else { unplaced }, header.placement.indices());
        let value = |&vertex: &[f64; 3]| {
            let (value, beyond) =
                trilinear(&grid.values, header.dims, indices(to_grid.transform_point3(vertex.into())) * flattening);
            if beyond <= REACH || grid.is_endless { value as f32 } else { f32::NAN }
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

    fn load<'k>(kept: &'k mut Option<Self>, source: &Source, read: ReadOptions, context: &Context) -> Result<&'k Self> {
        if let Some(grid) = kept.take().filter(|grid| grid.read == read) {
            return Ok(kept.insert(grid));
        }
        let reader = Reader::with_options(source, read.clone());
        let grid = reader.open(&context.unobserved())?;
        let unchosen = (read.frame.is_none() && grid.header.frames > 1)
            .then(|| format!("using frame 0 of {}; choose another with {FRAME}", grid.header.frames));
        for note in grid.header.notes.iter().chain(&unchosen) {
            context.note(format!("{}: {}", source.name(), note.replace(&DATASET.to_string(), DATASET_SYNTAX)));
        }
        if grid.header.samples() > MAX_SAMPLES {
            bail!(TooLarge, "{COLOUR_BY} takes at most 2^31 samples; crop or thin the grid with `isomarch convert`");
        }
        let values = grid.collect_values(|value| value as f32)?;
        Ok(kept.insert(Self { read, is_endless: grid.source.sparse().is_some(), header: grid.header, values }))
    }
}

/// How the grid is read: at the member's frame, if it has frames. A bare array is read as the input is if it then has the
/// input's size, which the second result tells.
fn options_for(
    source: &Source,
    own: ReadOptions,
    member: &Member,
    extent: Option<&Extent>,
) -> Result<(ReadOptions, bool)> {
    let ReadOptions { frame, axes, crop, step, .. } = member.task.plan.reading.options.clone();
    let at_frame = |read: ReadOptions| {
        let header = header_of(source, read.clone(), member.task.context)?;
        let frame = member.identity.frame.or(frame).filter(|_| header.frames > 1);
        Ok::<_, Error>((ReadOptions { frame, ..read }, header))
    };
    let whole = at_frame(own.clone());
    // A relief is projected, or turned upright, and so are its colours.
    let is_relief = extent.is_some_and(|extent| extent.is_of_heights);
    let follows_relief = |header: &Header| is_relief && (header.placement.system.is_in_degrees || header.is_picture);
    let is_placed = |header: &Header| header.has_place() && !follows_relief(header);
    if let Some(extent) = extent.filter(|_| !whole.as_ref().is_ok_and(|(_, header)| is_placed(header))) {
        let spatial = axes.as_ref().map(|axes| axes.replace(['t', 'c', 'T', 'C'], ""));
        let candidates =
            [axes, spatial].map(|axes| at_frame(ReadOptions { axes, crop: crop.clone(), step, ..own.clone() }));
        let dims = extent.placement.named_axes.map(|axis| extent.dims[axis]);
        if let Some((read, _)) = candidates.into_iter().flatten().find(|(_, header)| {
            header.named_dims() == dims && (header.content == Content::Bare || follows_relief(header))
        }) {
            return Ok((read, true));
        }
    }
    whole.map(|(read, _)| (read, false))
}
