//! What is known of an object beside its arrays, and its form as text.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use serde_json::{Value, from_value, json};

use isomarch_core::error::{Error, Result, error};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};
use isomarch_core::grid::{Inside, Level, Placement, Stops};
use isomarch_core::mesh::{Closure, Extent, Staircase, Surface};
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
    pub(super) conforms: bool,
    /// `None` if it has to be found from the triangles.
    pub(super) closure: Option<Closure>,
    /// What `{input}` stands for in the name of a file.
    pub(super) source: String,
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { surface, system, conforms, closure, source } = self;
        let grid = surface.extent.as_deref().filter(|extent| !extent.is_of_heights).map(
            |Extent { placement, dims, margin, .. }| {
                let origins =
                    placement.plane_origins.as_ref().map(|origins| Vec::from_iter(origins.iter().map(DVec3::to_array)));
                json!([placement.affine.to_cols_array(), origins, dims, margin])
            },
        );
        let stretched = surface.extent.as_ref().map(|extent| &extent.placement).filter(|own| own.is_stretched());
        let more = [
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
        surface.deviation = all["deviation"].as_f64();
        let closure = all["closed"].as_bool().map(|is_closed| if is_closed { Closure::Closed } else { Closure::Open });
        let source = all["source"].as_str().unwrap_or_default().into();
        let (units, space) =
            (all["units"].as_str().and_then(Unit::named), all["space"].as_str().and_then(Space::named));
        Ok(Self {
            surface,
            system: CoordinateSystem {
                units,
                space,
                epsg: from_value(all["epsg"].clone()).ok(),
                ..CoordinateSystem::default()
            },
            conforms: all["conforms"] == true,
            closure,
            source,
        })
    }
}
