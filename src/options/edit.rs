//! What is done to a volume before it is meshed.

use std::borrow::Cow;
use std::path::PathBuf;

use super::declaration::Field;
use super::values::*;
use super::{CutPlane, Declaration, cut_plane};
use isomarch_core::geometry::direction;
use isomarch_core::march::Missing;
use isomarch_ops::remesh::{Infill, InfillPattern};

options! {
    /// What is done to a volume before it is meshed, in the order of the fields. By default, nothing.
    ///
    /// Lengths and planes are in the output's unit and frame, before any placing. A length of 0 turns its step off.
    EditOptions at pipeline.edit, "Editing the object, in this order" {
        /// Make a solid of any mesh: span its holes, and unite what overlaps. Other edits of a mesh do that first.
        repair: bool => REPAIR = SWITCH;
        /// Interpolate the grid to this spacing. Masks and labels lose the terraces of thick slices.
        resample: Vec<f64> => RESAMPLE =
            PER_AXIS.range("up to three finite numbers above zero", |steps| steps.len() <= 3 && steps.iter().all(is_positive));
        /// Remove noise: take the median, or the commonest label, within N samples each way.
        median: usize => MEDIAN = COUNT.bare("1").range("10 at most", |&reach| reach <= 10);
        /// Blur with a Gaussian of this standard deviation.
        ///
        /// Among labels, the one whose blurred mask is greatest wins.
        blur: f64 => BLUR = NOT_NEGATIVE.called("SIGMA");
        /// Take what lies between these two values as the inside, in place of a level.
        range: Option<[f64; 2]> => RANGE = ENDS.range("two finite values, the lower first", |ends| are_finite(ends) && ends[0] < ends[1]);
        /// Keep only what lies within this mask or mesh.
        mask: Option<PathBuf> => MASK = PATH;
        /// Fill the gaps that a ball of this radius cannot enter.
        close: f64 => CLOSE = NOT_NEGATIVE.called("R");
        /// Remove the parts that a ball of this radius cannot enter.
        open: f64 => OPEN = NOT_NEGATIVE.called("R");
        /// Move the surface outwards by this distance, or inwards if it is negative.
        grow: f64 => GROW = FINITE;
        /// Hollow the object, and leave a wall of this thickness.
        hollow: f64 => HOLLOW = NOT_NEGATIVE.called("WALL");
        /// Fill the hollowed space with a lattice: gyroid, diamond or primitive, as in gyroid:10:1.
        infill: Option<Infill> => INFILL = LATTICE;
        /// Cut with a plane: z=12 keeps what is below 12, -z=12 what is above, z=40% the lower 40% of the object, and
        /// PX,PY,PZ:NX,NY,NZ what is behind the plane with that point and normal.
        ///
        /// Each plane is a point and a normal. The side that the normal points to is removed.
        clip: Vec<([f64; 3], [f64; 3])> => CLIP in self = HALF_SPACE;
        /// More such planes, each with a normal along an axis. It is placed at a share of the object's extent, from 0 at the
        /// least coordinate to 1 at the greatest.
        clip_at_share: Vec<(f64, [f64; 3])>;
        /// What a NaN or no-data sample does: outside closes the surface around it, and open leaves a hole there.
        /// Default: outside.
        missing: Missing => MISSING = choice!("MISSING": "outside" => Missing::Outside, "open" => Missing::Open);
        /// Make a solid of a flat grid of heights, with a floor BASE below the lowest point; auto is 2% of the longer side.
        relief: Option<Base> => RELIEF = BASE;
    }
}

pub const MISSING_OPEN: Declaration =
    MISSING.narrowed("open", |options| options.pipeline.edit.missing == Missing::Open);
/// The steps that measure from the surface.
pub const OFFSETS: &[Declaration] = &[CLOSE, OPEN, GROW, HOLLOW];
/// The edits that a mesh file takes.
pub const MESH_EDITS: &[Declaration] = &[REPAIR, MASK, CLOSE, OPEN, GROW, HOLLOW];

/// How far the floor of a relief is below its lowest point.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Base {
    /// A fiftieth of the relief's longer side.
    Auto,
    /// This far.
    Depth(f64),
}

const BASE: Value<Base> =
    Value::new(
        Form::Number,
        "BASE",
        |text| if text == "auto" { Ok(Base::Auto) } else { finite(text).map(Base::Depth) },
    )
    .bare("auto")
    .range("finite and above zero", |base| !matches!(base, Base::Depth(depth) if !is_positive(depth)));

const LATTICE: Value<Infill> = Value::new(Form::Word, "KIND:PERIOD:WALL", |text| {
    let [name, period, wall] = Vec::from_iter(text.split(':'))[..] else {
        return Err("give a kind, a period and a wall, as in gyroid:10:1".into());
    };
    let pattern = InfillPattern::ALL.into_iter().find(|pattern| pattern.name().eq_ignore_ascii_case(name.trim()));
    Ok(Infill::new(pattern.ok_or("the kinds are gyroid, diamond and primitive")?, finite(period)?, finite(wall)?))
})
.range(
    "a lattice whose wall is above zero, and leaves channels: a fifth of the period at most, or for a gyroid a quarter",
    |infill| is_positive(&infill.wall) && is_positive(&infill.period) && infill.neck() > 0.08 * infill.period,
);

#[derive(Clone, PartialEq)]
enum HalfSpace {
    Through([f64; 3], [f64; 3]),
    AtShare(f64, [f64; 3]),
}

const HALF_SPACE: Value<HalfSpace> = Value::new(Form::Plane, "PLANE", half_space).range(
    "finite, with a normal that is not zero, or from 0% to 100% along an axis",
    |plane| match *plane {
        HalfSpace::Through(point, normal) => are_finite(&point) && direction(normal).is_some(),
        HalfSpace::AtShare(share, normal) => {
            (0.0..=1.0).contains(&share) && direction(normal).is_some_and(|normal| normal.abs().max_element() == 1.0)
        }
    },
);

fn half_space(text: &str) -> Parsed<HalfSpace> {
    let (sign, plane) = match text.trim().split_at_checked(1) {
        Some(("-", rest)) if text.contains('=') => (-1.0, rest),
        Some(("+", rest)) if text.contains('=') => (1.0, rest),
        _ => (1.0, text.trim()),
    };
    let percentage = plane.strip_suffix('%').filter(|_| plane.contains('='));
    Ok(match cut_plane(percentage.unwrap_or(plane))? {
        CutPlane::Through { point, normal } => HalfSpace::Through(point, normal),
        CutPlane::Across { axis, offset } => {
            let [point, normal] =
                [offset, sign].map(|value| [0, 1, 2].map(|each| if each == axis { value } else { 0.0 }));
            if percentage.is_some() {
                HalfSpace::AtShare(offset / 100.0, normal)
            } else {
                HalfSpace::Through(point, normal)
            }
        }
    })
}

impl Field<HalfSpace> for EditOptions {
    const REPEATS: bool = true;

    fn store(&mut self, value: HalfSpace) {
        match value {
            HalfSpace::Through(point, normal) => self.clip.push((point, normal)),
            HalfSpace::AtShare(share, normal) => self.clip_at_share.push((share, normal)),
        }
    }

    fn values(&self) -> Cow<'_, [HalfSpace]> {
        let shares = self.clip_at_share.iter().map(|&(share, normal)| HalfSpace::AtShare(share, normal));
        self.clip.iter().map(|&(point, normal)| HalfSpace::Through(point, normal)).chain(shares).collect()
    }
}
