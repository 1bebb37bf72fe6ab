//! How a picture is taken.

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};

use crate::options::values::{self, Parsed};
use isomarch_ops::render::{CameraOptions, MAX_SIDE, Projection, RenderOptions, Style, View};

/// Keeps clap's traits out of the types of the folders above.
#[derive(Clone, Copy)]
struct Named<T>(T, &'static str);

macro_rules! named {
    ($type:ident: $($variant:ident $name:literal),*) => {
        impl ValueEnum for Named<$type> {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self($type::$variant, $name)),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(self.1.into())
            }
        }
    };
}
named!(Style: Wire "wire", HiddenLine "hidden-line", Flat "flat", Smooth "smooth", Traced "traced");
named!(View: Iso "iso", Front "front", Back "back", Left "left", Right "right", Top "top", Bottom "bottom",
    Anterior "anterior", Posterior "posterior", Superior "superior", Inferior "inferior", Sheet "sheet");

#[derive(Args)]
#[command(next_help_heading = "Drawing the picture")]
pub struct CameraFlags {
    /// Draw three planes through the volume, with the outlines of its surfaces, their coordinates and a histogram
    #[arg(long, conflicts_with_all = ["view", "eye", "up", "fov", "ortho", "style"])]
    pub slices: bool,
    /// Where the object is seen from, with z up; sheet shows four views [default: iso]
    #[arg(long, value_name = "NAME", ignore_case = true, conflicts_with = "eye")]
    view: Option<Named<View>>,
    /// The position of the camera [default: one that frames the object]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::vector, allow_hyphen_values = true)]
    eye: Option<[f64; 3]>,
    /// The point in the middle of the picture, or that the slices pass through [default: the middle of the object]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::vector, allow_hyphen_values = true)]
    target: Option<[f64; 3]>,
    /// The direction that is up in the picture [default: z, or y when looking along z]
    #[arg(long, value_name = "X,Y,Z", value_parser = |text: &str| values::DIRECTION.parse(text.as_ref()), allow_hyphen_values = true)]
    up: Option<[f64; 3]>,
    /// The vertical field of view [default: 30]
    #[arg(long, value_name = "DEGREES", value_parser = field_of_view, allow_hyphen_values = true)]
    fov: Option<f64>,
    /// Use a parallel projection, in place of perspective
    #[arg(long, conflicts_with = "fov")]
    ortho: bool,
    /// The width and the height, in pixels
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1024x1024", allow_hyphen_values = true)]
    size: [usize; 2],
    /// How the surface is drawn; traced adds shadows, and takes longer
    #[arg(long, ignore_case = true, default_value = "smooth")]
    style: Named<Style>,
    /// Leave out the axis marker and the scale bar
    #[arg(long)]
    no_marks: bool,
}

fn field_of_view(text: &str) -> Parsed<f64> {
    Some(values::finite(text)?)
        .filter(|degrees| (0.01..180.0).contains(degrees))
        .ok_or("it is from 0.01 to under 180 degrees".into())
}

fn size(text: &str) -> Parsed<[usize; 2]> {
    let (width, height) = text.split_once(['x', 'X', '×', ',']).unwrap_or((text, text));
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    side(width).zip(side(height)).map(Into::into).ok_or(format!("give WxH, each from 1 to the limit of {MAX_SIDE}"))
}

impl CameraFlags {
    pub fn options(&self) -> RenderOptions {
        let usual = RenderOptions::default();
        let projection = if self.ortho {
            Projection::Orthographic
        } else {
            self.fov.map_or(usual.camera.projection, Projection::Perspective)
        };
        let camera = CameraOptions { eye: self.eye, target: self.target, up: self.up, projection };
        let view = self.view.map_or(usual.view, |view| view.0);
        RenderOptions { view, camera, style: self.style.0, size: self.size, has_annotations: !self.no_marks, ..usual }
    }
}
