//! Bodies and colours.

use std::path::{Path, PathBuf};

use super::values::*;
use isomarch_ops::render::Colormap;

options! {
    /// How surfaces are split into objects, and coloured.
    SceneOptions at pipeline.scene, "Splitting and colouring" {
        /// Make an object of each body, the largest first.
        ///
        /// A body keeps its cavities.
        split: bool => SPLIT = SWITCH;
        /// The colour of each object in turn, such as teal or any other colour of CSS.
        ///
        /// An object keeps its colour in every frame.
        colour: Vec<String> => COLOUR = CSS_COLOUR.aliases(&["color"]);
        /// Colour the vertices by `thickness`, `curvature`, the signed distance to a mesh file, or the values of a grid.
        ///
        /// A file lies as the input does, before that is placed. If there is no such file, `FILE:NAME` means a dataset
        /// within one. A file that is called `thickness` is `./thickness`.
        colour_by: Option<PathBuf> => COLOUR_BY = PATH.called("MEASURE|FILE").aliases(&["color_by"]);
        /// The values at the ends of the colour map. Default: the least and the greatest on the surfaces, centred on 0
        /// for curvature and distance.
        colour_range: Option<[f64; 2]> => COLOUR_RANGE =
            ENDS.aliases(&["color_range"]).range("two different finite numbers", |ends| are_finite(ends) && ends[0] != ends[1]);
        /// Add the atoms of a cube, CHGCAR or XSF file, as balls and sticks. They are not measured.
        atoms: bool => ATOMS = SWITCH;
        /// The colour map, such as magma, turbo or `RdBu_r`. Default: viridis, or `RdBu_r` for curvature and distance.
        colormap: Option<String> => COLORMAP = MAP_NAME.aliases(&["colourmap"]);
    }
}

/// What the colours of the vertices stand for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ColourBy<'o> {
    Thickness,
    Curvature,
    File(&'o Path),
}

impl SceneOptions {
    pub(crate) fn coloured_by(&self) -> Option<ColourBy<'_>> {
        self.colour_by.as_deref().map(|path| match path.as_os_str() {
            word if word.eq_ignore_ascii_case("thickness") => ColourBy::Thickness,
            word if word.eq_ignore_ascii_case("curvature") => ColourBy::Curvature,
            _ => ColourBy::File(path),
        })
    }

    pub(crate) fn colour_file(&self) -> Option<&Path> {
        if let ColourBy::File(path) = self.coloured_by()? { Some(path) } else { None }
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
