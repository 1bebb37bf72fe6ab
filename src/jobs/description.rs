//! What is known of an object beside its arrays, and its form as text.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use serde_json::{Value, from_value, json};

use crate::options::ReadOptions;
use crate::run::value_file::InputLayout;
use isomarch_core::error::{Error, Result, error};
use isomarch_core::geometry::{CoordinateSystem, Plane, Space, Unit, direction};
use isomarch_core::grid::{Inside, Level, Placement, Stops};
use isomarch_core::mesh::{Closure, Cuts, Endless, Extent, Staircase, Surface};
use isomarch_formats::mesh::{describe, described};

/// What is known of an [`Object`](crate::Object) beside its arrays.
///
/// It prints as a JSON object, which later releases will parse too. Where they have values, its keys include `name`, `colour`, `label`
/// (as text, such as `1+2`), `layer`, `input`, `frame`, `body`, `units` and `epsg`.
#[derive(Debug, Clone, Default)]
pub struct Description {
    /// Without its geometry.
    pub(super) surface: Box<Surface>,
    pub(super) system: CoordinateSystem,
    pub(super) layout: InputLayout,
    pub(super) conforms: bool,
    /// `None` if it has to be found from the triangles.
    pub(super) closure: Option<Closure>,
    /// What `{input}` stands for in the name of a file.
    pub(super) source: String,
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { surface, system, layout, conforms, closure, source } = self;
        let grid = surface.extent.as_deref().filter(|extent| !extent.is_of_heights).map(
            |Extent { placement, dims, margin, .. }| {
                let origins =
                    placement.plane_origins.as_ref().map(|origins| Vec::from_iter(origins.iter().map(DVec3::to_array)));
                json!([placement.affine.to_cols_array(), origins, dims, margin])
            },
        );
        let stretched = surface.extent.as_ref().map(|extent| &extent.placement).filter(|own| own.is_stretched());
        let extent = surface.extent.as_deref();
        let flag = |is_set: fn(&Extent) -> bool| json!(extent.is_some_and(is_set).then_some(true));
        // The edges of a mask are too many to keep.
        let cuts = surface.cuts.as_ref().filter(|_| extent.is_none_or(|extent| extent.mask.is_none()));
        let planes =
            |cuts: &Cuts| Vec::from_iter(cuts.planes.iter().map(|plane| (plane.normal.to_array(), plane.offset)));
        let ReadOptions { frame, axes, crop, step, .. } = &layout.read;
        let crop = Vec::from_iter(crop.iter().map(|range| [range.start, range.end]));
        let more = [
            ("cuts", json!(cuts.map(|cuts| (planes(cuts), cuts.size)))),
            ("endless", json!(surface.endless.map(|endless| (endless.volume, endless.components, endless.euler)))),
            ("periodic", flag(|extent| extent.is_periodic)),
            ("outlines", flag(|extent| extent.is_of_outlines)),
            ("axes", json!(extent.map(|extent| extent.placement.named_axes))),
            (
                "layout",
                json!((layout.placing.to_cols_array(), layout.system.words().join(" "), frame, axes, crop, step)),
            ),
            ("object", json!(surface.identity.object)),
            ("threshold", json!(surface.identity.level.map(|level| (level.value, level.inside == Inside::Above)))),
            ("deviation", json!(surface.deviation)),
            (
                "closed",
                json!(
                    closure
                        .filter(|&closure| closure != Closure::MixedWinding)
                        .map(|closure| closure == Closure::Closed)
                ),
            ),
            ("atoms", json!(surface.is_of_atoms.then_some(true))),
            ("source", json!(source)),
            ("conforms", json!(conforms)),
            ("units", json!(system.units.map(Unit::name))),
            ("space", json!(system.space.map(Space::name))),
            ("epsg", json!(system.epsg)),
            ("origin", json!(Some(surface.origin.to_array()).filter(|origin| *origin != [0.0; 3]))),
            ("grid", json!(grid)),
            ("stops", json!(stretched.map(|placement| placement.stops.each_ref().map(|stops| &stops.0)))),
            (
                "staircase",
                match surface.staircase {
                    Staircase::Unknown => Value::Null,
                    Staircase::OfMask if surface.extent.as_ref().is_some_and(|extent| extent.edited.is_none()) => {
                        "mask".into()
                    }
                    Staircase::Measured(area) => area.into(),
                    Staircase::OfMask | Staircase::Lost => "lost".into(),
                },
            ),
            ("masked", json!(surface.extent.as_ref().map(|extent| extent.masked_share).filter(|&share| share != 1.0))),
        ];
        let mut all = describe(surface);
        more.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| all[key] = value);
        all.fmt(f)
    }
}

impl FromStr for Description {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = Value::Object(text.parse().map_err(|cause| error!(Malformed, "this is no description: {cause}"))?);
        let mut surface = Box::new(described(&all));
        let level = |(value, is_above)| Level { value, inside: if is_above { Inside::Above } else { Inside::Below } };
        let extent = |(affine, origins, dims, margin): (_, Option<Vec<[f64; 3]>>, [usize; 3], _)| {
            let plane_origins = origins.map(|origins| origins.into_iter().map(DVec3::from).collect());
            let stops = from_value::<[Vec<f64>; 2]>(all["stops"].clone()).unwrap_or_default().map(Stops);
            let placement =
                Placement { affine: DAffine3::from_cols_array(&affine), plane_origins, stops, ..Placement::default() };
            let mut extent = Extent::new(placement, dims.map(|side| side.max(1)), margin);
            let is_order = |axes: &[usize; 3]| (0..3).all(|axis| axes.contains(&axis));
            extent.placement.named_axes = from_value(all["axes"].clone()).ok().filter(is_order).unwrap_or([0, 1, 2]);
            (extent.is_periodic, extent.is_of_outlines) = (all["periodic"] == true, all["outlines"] == true);
            extent.masked_share = all["masked"].as_f64().unwrap_or(1.0);
            Arc::new(extent)
        };
        surface.identity.object = all["object"].as_str().map(str::to_owned);
        surface.identity.level = from_value(all["threshold"].clone()).ok().map(level);
        surface.extent = from_value(all["grid"].clone()).ok().map(extent);
        surface.origin = from_value(all["origin"].clone()).map_or(DVec3::ZERO, DVec3::from_array);
        surface.staircase = match all["staircase"].as_str() {
            Some("mask") => Staircase::OfMask,
            Some(_) => Staircase::Lost,
            None => all["staircase"].as_f64().map_or(Staircase::Unknown, Staircase::Measured),
        };
        let plane = |(normal, offset): ([f64; 3], f64)| Plane {
            offset,
            ..Plane::through(DVec3::ZERO, direction(normal).unwrap_or(DVec3::Z))
        };
        let cuts = |(planes, size): (Vec<_>, _)| {
            Arc::new(Cuts { planes: planes.into_iter().take(32).map(plane).collect(), size })
        };
        surface.cuts = from_value(all["cuts"].clone()).ok().map(cuts);
        surface.endless = from_value(all["endless"].clone()).ok().map(|(volume, components, euler)| Endless {
            volume,
            components,
            euler,
        });
        let layout = |(placing, system, frame, axes, crop, step): (_, String, _, _, Vec<[usize; 2]>, _)| InputLayout {
            placing: DAffine3::from_cols_array(&placing),
            system: CoordinateSystem::find_in(&system),
            read: ReadOptions {
                frame,
                axes,
                crop: crop.into_iter().map(|[start, end]| start..end).collect(),
                step,
                ..ReadOptions::default()
            },
        };
        surface.is_of_atoms = all["atoms"] == true;
        surface.deviation = all["deviation"].as_f64();
        let closure = all["closed"].as_bool().map(|is_closed| if is_closed { Closure::Closed } else { Closure::Open });
        let source = all["source"].as_str().unwrap_or_default().into();
        let (units, space) =
            (all["units"].as_str().and_then(Unit::named), all["space"].as_str().and_then(Space::named));
        let system = CoordinateSystem {
            units,
            space,
            epsg: from_value(all["epsg"].clone()).ok(),
            ..CoordinateSystem::default()
        };
        Ok(Self {
            surface,
            system,
            layout: from_value(all["layout"].clone()).map_or(InputLayout { system, ..InputLayout::default() }, layout),
            conforms: all["conforms"] == true,
            closure,
            source,
        })
    }
}
