//! What a formula can call. A new function is one line in `FUNCTIONS`.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};

use super::{LANES, Lanes, Operation, Place};
use crate::geometry::euler_rotation;

pub struct Function {
    /// As the docs and the messages show it. It has an argument for each word between the brackets.
    pub form: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Plain(Operation),
    /// Takes one argument or more, two at a time.
    Folded(Operation),
    /// Evaluates its first argument at another place. The operation then gets the others, and that value last.
    Moving(fn(&[Lanes], &mut Place), Operation),
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.form.split('(').next().unwrap_or_default()
    }

    pub fn takes(&self, count: usize) -> bool {
        if matches!(self.kind, Kind::Folded(_)) { count > 0 } else { count == self.form.split(',').count() }
    }
}

#[inline(always)]
fn by_lane<const N: usize>(values: &mut [Lanes], [x, y, z]: &Place, mut of: impl FnMut(DVec3, [f64; N]) -> f64) {
    let values: &mut [Lanes; N] = values.try_into().expect("the parser has counted the arguments");
    for lane in 0..LANES {
        values[0][lane] = of(DVec3::new(x[lane], y[lane], z[lane]), std::array::from_fn(|value| values[value][lane]));
    }
}

#[inline(always)]
fn move_by_lane(values: &[Lanes], [x, y, z]: &mut Place, mut moved: impl FnMut(DVec3, DVec3) -> DVec3) {
    for lane in 0..LANES {
        let by = [0, 1, 2].map(|axis| values[axis % values.len()][lane]);
        [x[lane], y[lane], z[lane]] = moved(DVec3::new(x[lane], y[lane], z[lane]), by.into()).into();
    }
}

/// Along a row most arguments do not change, and then a costly function is called once.
#[inline(always)]
fn remembering<A: Copy + PartialEq, R: Copy>(function: impl Fn(A) -> R) -> impl FnMut(A) -> R {
    let mut last: Option<(A, R)> = None;
    move |argument| match last {
        Some((known, result)) if known == argument => result,
        _ => last.insert((argument, function(argument))).1,
    }
}

macro_rules! operation {
    (|$point:pat_param, $values:pat_param| $result:expr) => {
        |values, place| by_lane(values, place, |$point, $values| $result)
    };
}

macro_rules! plain {
    ($form:literal, costly $function:expr) => {
        Function {
            form: $form,
            kind: Kind::Plain(|values, place| {
                let mut function = remembering($function);
                by_lane(values, place, |_, [value]| function(value))
            }),
        }
    };
    ($form:literal, $($body:tt)*) => {
        Function { form: $form, kind: Kind::Plain(operation!($($body)*)) }
    };
}

// Unlike those of `f64`, these let a missing value stay missing.
fn min(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}

fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// Rounds the crease where the two are within `width` of each other.
fn smooth_min(a: f64, b: f64, width: f64) -> f64 {
    let nearness = (width - (a - b).abs()).max(0.0);
    min(a, b) - nearness * nearness / (4.0 * width).max(f64::MIN_POSITIVE)
}

/// The distance to a corner, from those to the planes that make it.
fn corner(beyond: DVec3) -> f64 {
    beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0)
}

fn from_axis(point: DVec3) -> f64 {
    point.truncate().length()
}

fn gyroid(values: &mut [Lanes], place: &Place) {
    // The mean slope of the sum of waves on its surface.
    const SLOPE: f64 = 1.5;
    let mut waves = [(); 3].map(|()| remembering(f64::sin_cos));
    by_lane(values, place, |point, [period]| {
        let [x, y, z] = [0, 1, 2].map(|axis| waves[axis](point[axis] * TAU / period));
        (x.0 * y.1 + y.0 * z.1 + z.0 * x.1) * period / (TAU * SLOPE)
    })
}

fn rotate(degrees: &[Lanes], place: &mut Place) {
    let mut back = remembering(|degrees| euler_rotation(degrees).transpose());
    move_by_lane(degrees, place, |point, degrees| back(degrees) * point)
}

pub const NEGATE: Operation = operation!(|_, [a]| -a);
pub const ADD: Operation = operation!(|_, [a, b]| a + b);
pub const SUBTRACT: Operation = operation!(|_, [a, b]| a - b);
pub const MULTIPLY: Operation = operation!(|_, [a, b]| a * b);
pub const DIVIDE: Operation = operation!(|_, [a, b]| a / b);
pub const MODULO: Operation = operation!(|_, [a, b]| a - b * (a / b).floor());
pub const POWER: Operation = operation!(|_, [a, b]| if b == 2.0 { a * a } else { a.powf(b) });
const MIN: Kind = Kind::Folded(operation!(|_, [a, b]| min(a, b)));
const MAX: Kind = Kind::Folded(operation!(|_, [a, b]| max(a, b)));
const LAST: Operation = |values, _| values[0] = values[values.len() - 1];
const SHRINK: fn(&[Lanes], &mut Place) = |factors, place| move_by_lane(factors, place, |point, by| point / by);

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    plain!("abs(a)", |_, [a]| a.abs()),
    plain!("sign(a)", |_, [a]| if a == 0.0 { a } else { a.signum() }),
    plain!("floor(a)", |_, [a]| a.floor()),
    plain!("ceil(a)", |_, [a]| a.ceil()),
    plain!("round(a)", |_, [a]| a.round()),
    plain!("sqrt(a)", |_, [a]| a.sqrt()),
    plain!("cbrt(a)", costly f64::cbrt),
    plain!("exp(a)", costly f64::exp),
    plain!("ln(a)", costly f64::ln),
    plain!("log(a)", costly f64::ln),
    plain!("log2(a)", costly f64::log2),
    plain!("log10(a)", costly f64::log10),
    plain!("sin(a)", costly f64::sin),
    plain!("cos(a)", costly f64::cos),
    plain!("tan(a)", costly f64::tan),
    plain!("asin(a)", costly f64::asin),
    plain!("acos(a)", costly f64::acos),
    plain!("atan(a)", costly f64::atan),
    plain!("sinh(a)", costly f64::sinh),
    plain!("cosh(a)", costly f64::cosh),
    plain!("tanh(a)", costly f64::tanh),
    plain!("atan2(y, x)", |_, [y, x]| y.atan2(x)),
    plain!("hypot(a, b)", |_, [a, b]| DVec2::new(a, b).length()),
    plain!("hypot(a, b, c)", |_, [a, b, c]| DVec3::new(a, b, c).length()),
    plain!("clamp(a, low, high)", |_, [a, low, high]| min(max(a, low), high)),
    plain!("mix(a, b, share)", |_, [a, b, share]| a + (b - a) * share),
    Function { form: "pow(a, b)", kind: Kind::Plain(POWER) },
    Function { form: "mod(a, b)", kind: Kind::Plain(MODULO) },
    Function { form: "min(a, ...)", kind: MIN },
    Function { form: "max(a, ...)", kind: MAX },

    plain!("sphere(radius)", |p, [radius]| p.length() - radius),
    plain!("box(size)", |p, [size]| corner(p.abs() - size / 2.0)),
    plain!("box(width, depth, height)", |p, [x, y, z]| corner(p.abs() - DVec3::new(x, y, z) / 2.0)),
    plain!("cylinder(radius)", |p, [radius]| from_axis(p) - radius),
    plain!("cylinder(radius, height)", |p, [radius, height]| {
        corner(DVec3::new(from_axis(p) - radius, p.z.abs() - height / 2.0, f64::NEG_INFINITY))
    }),
    plain!("capsule(radius, height)", |p, [radius, height]| p.with_z(max(p.z.abs() - height / 2.0, 0.0)).length() - radius),
    plain!("torus(radius, tube)", |p, [radius, tube]| DVec2::new(from_axis(p) - radius, p.z).length() - tube),
    plain!("plane(nx, ny, nz)", |p, [x, y, z]| p.dot(DVec3::new(x, y, z).normalize_or_zero())),
    plain!("plane(nx, ny, nz, offset)", |p, [x, y, z, offset]| p.dot(DVec3::new(x, y, z).normalize_or_zero()) - offset),
    Function { form: "gyroid(period)", kind: Kind::Plain(gyroid) },

    Function { form: "union(shape, ...)", kind: MIN },
    Function { form: "intersection(shape, ...)", kind: MAX },
    Function { form: "difference(shape, ...)", kind: Kind::Folded(operation!(|_, [a, b]| max(a, -b))) },
    plain!("smooth_union(a, b, width)", |_, [a, b, width]| smooth_min(a, b, width)),
    plain!("smooth_intersection(a, b, width)", |_, [a, b, width]| -smooth_min(-a, -b, width)),
    plain!("smooth_difference(a, b, width)", |_, [a, b, width]| -smooth_min(-a, b, width)),
    plain!("shell(shape, thickness)", |_, [a, thickness]| a.abs() - thickness / 2.0),
    plain!("offset(shape, distance)", |_, [a, distance]| a - distance),

    Function {
        form: "translate(shape, x, y, z)",
        kind: Kind::Moving(|shift, place| move_by_lane(shift, place, |point, by| point - by), LAST),
    },
    Function { form: "rotate(shape, x, y, z)", kind: Kind::Moving(rotate, LAST) },
    Function { form: "scale(shape, factor)", kind: Kind::Moving(SHRINK, operation!(|_, [factor, a]| a * factor.abs())) },
    Function {
        form: "scale(shape, x, y, z)",
        kind: Kind::Moving(SHRINK, operation!(|_, [x, y, z, a]| a * DVec3::new(x, y, z).abs().min_element())),
    },
];
