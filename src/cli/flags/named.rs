//! The words for the choices that flags take.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::{Border, Missing, Topology};
use isomarch_core::grid::Inside;
use isomarch_ops::render::{Style, View};

/// Keeps clap's traits out of the types of the folders above.
#[derive(Clone, Copy)]
pub struct Named<T>(pub T, &'static str);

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
named!(Inside: Above "above", Below "below");
named!(Border: Voxel "voxel", Sample "sample", Open "open");
named!(Missing: Outside "outside", Open "open");
named!(Topology: Classic "classic", Trilinear "trilinear");
named!(Style: Wire "wire", HiddenLine "hidden-line", Flat "flat", Smooth "smooth", Traced "traced");
named!(View: Iso "iso", Front "front", Back "back", Left "left", Right "right", Top "top", Bottom "bottom",
    Anterior "anterior", Posterior "posterior", Superior "superior", Inferior "inferior", Sheet "sheet");
