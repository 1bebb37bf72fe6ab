//! Bodies and colours.

use std::path::PathBuf;

use super::values::*;
use isomarch_ops::render::Colormap;

options! {
    /// How surfaces are split into objects, and coloured.
    SceneOptions at pipeline.scene, "Objects and colours" {
        /// Make an object of each body, the largest first.
        ///
        /// A body keeps its cavities.
        split: bool => SPLIT = SWITCH;
        /// The colour of each object in turn, as in CSS.
        ///
        /// An object keeps its colour in every frame.
        colour: Vec<String> => COLOUR = CSS_COLOUR.aliases(&["color"]);
        /// Colour the vertices by the values of another grid.
        ///
        /// It is sampled where they lie before they are placed. If there is no such file, `FILE:NAME` means a dataset
        /// within one.
        colour_by: Option<PathBuf> => COLOUR_BY = PATH.aliases(&["color_by"]);
        /// The values at the ends of the colour map. Default: the least and the greatest on all the surfaces.
        colour_range: Option<[f64; 2]> => COLOUR_RANGE =
            ENDS.aliases(&["color_range"]).range("two different finite numbers", |ends| are_finite(ends) && ends[0] != ends[1]);
        /// The colour map, such as magma, turbo or `RdBu_r`. Default: viridis.
        colormap: Option<String> => COLORMAP = MAP_NAME.aliases(&["colourmap"]);
    }
}

/// Red, green and blue in sRGB.
pub(crate) fn colour_named(text: &str) -> Option<[u8; 3]> {
    csscolorparser::parse(text).ok().map(|colour| colour.to_rgba8()).map(|[red, green, blue, _]| [red, green, blue])
}

const CSS_COLOUR: Value<String> = Value::new(Form::Colour, "NAME|#RRGGBB", |text| Ok(text.to_owned()))
    .range("a name such as teal, or #RRGGBB", |text| colour_named(text).is_some());

const MAP_NAME: Value<String> = Value::new(Form::Word, "NAME", |name| {
    let known = || format!("it must be one of {}, with _r at the end to reverse it", Colormap::names());
    Colormap::named(name).map(|_| name.to_owned()).ok_or_else(known)
})
.range("the name of a colour map, such as viridis", |name| Colormap::named(name).is_some());
