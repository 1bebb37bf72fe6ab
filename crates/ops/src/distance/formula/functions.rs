//! What a formula can call. A new function is one line in `FUNCTIONS`.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3};

use super::{LANES, Lanes, Points};
use isomarch_core::geometry::euler_rotation;

/// An operation on values from the stack. It overwrites its first argument with the result.
#[derive(Clone, Copy)]
pub struct Operation {
    pub run: fn(&mut [Lanes], &Points),
    pub rule: Rule,
}

/// Moves the points at which a shape is evaluated.
#[derive(Clone, Copy)]
pub struct Transform {
    pub run: fn(&[Lanes], &mut Points),
    pub rule: Rule,
}

/// What is known of a function, by which its values are bounded over intervals.
#[derive(Clone, Copy)]
pub enum Rule {
    /// In each argument, on either side of zero.
    Monotonic,
    /// The same, unless the divisor passes zero.
    Quotient,
    /// Between zero and its second argument.
    Remainder,
    /// No further from zero than this.
    Within(f64),
    Unbounded,
    /// Monotonic in x, y and z, on either side of zero.
    Shape,
    /// Changes no faster than the point moves.
    Lipschitz,
    /// Within a sixth of its period from zero.
    Periodic,
    /// Keeps the distance from the origin.
    Rotation,
}

pub struct Function {
    /// The signature as the docs and error messages show it. The argument count is read from it.
    pub signature: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Plain(Operation),
    /// Takes one or more arguments, and folds them with a binary operation.
    Variadic(Operation),
    /// Evaluates its first argument, a shape, at transformed points. The operation then gets the other
    /// arguments, followed by the shape's value.
    Transform(Transform, Operation),
}

impl Function {
    /// For a plain function that is not monotonic.
    const fn bounded_as(self, rule: Rule) -> Self {
        let Kind::Plain(Operation { run, .. }) = self.kind else { return self };
        Self { kind: Kind::Plain(Operation { run, rule }), ..self }
    }

    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    pub fn accepts(&self, count: usize) -> bool {
        if matches!(self.kind, Kind::Variadic(_)) { count > 0 } else { count == self.signature.split(',').count() }
    }
}

#[inline(always)]
fn by_lane<const N: usize>(values: &mut [Lanes], [x, y, z]: &Points, mut function: impl FnMut(DVec3, [f64; N]) -> f64) {
    let values: &mut [Lanes; N] = values.try_into().expect("the parser has counted the arguments");
    for lane in 0..LANES {
        values[0][lane] =
            function(DVec3::new(x[lane], y[lane], z[lane]), std::array::from_fn(|value| values[value][lane]));
    }
}

/// Transforms each point by a vector of arguments. A single argument is used for all three axes.
#[inline(always)]
fn transform_by_lane(values: &[Lanes], [x, y, z]: &mut Points, mut transform: impl FnMut(DVec3, DVec3) -> DVec3) {
    for lane in 0..LANES {
        let arguments = [0, 1, 2].map(|axis| values[axis % values.len()][lane]);
        [x[lane], y[lane], z[lane]] = transform(DVec3::new(x[lane], y[lane], z[lane]), arguments.into()).into();
    }
}

/// Caches the last result. Most arguments are constant along a row, and a costly function is then called only once.
#[inline(always)]
fn memoised<A: Copy + PartialEq, R: Copy>(function: impl Fn(A) -> R) -> impl FnMut(A) -> R {
    let mut last: Option<(A, R)> = None;
    move |argument| match last {
        Some((known, result)) if known == argument => result,
        _ => last.insert((argument, function(argument))).1,
    }
}

macro_rules! operation {
    (|$point:pat_param, $values:pat_param| $result:expr) => {
        Operation { run: |values, points| by_lane(values, points, |$point, $values| $result), rule: Rule::Monotonic }
    };
}

macro_rules! plain {
    ($signature:literal, costly $function:expr) => {
        Function {
            signature: $signature,
            kind: Kind::Plain(Operation {
                run: |values, points| {
                    let mut function = memoised($function);
                    by_lane(values, points, |_, [value]| function(value))
                },
                rule: Rule::Monotonic,
            }),
        }
    };
    ($signature:literal, $($body:tt)*) => {
        Function { signature: $signature, kind: Kind::Plain(operation!($($body)*)) }
    };
}

macro_rules! shape {
    ($($definition:tt)*) => { plain!($($definition)*).bounded_as(Rule::Shape) };
}

// Unlike `f64::min` and `f64::max`, these propagate NaN, so that a missing value stays missing.
fn min(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}

fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// A minimum whose crease is rounded where `a` and `b` are within `width` of each other.
fn smooth_min(a: f64, b: f64, width: f64) -> f64 {
    let overlap = (width - (a - b).abs()).max(0.0);
    min(a, b) - overlap * overlap / (4.0 * width).max(f64::MIN_POSITIVE)
}

/// The signed distance to a box, from the signed distances to the planes of its three nearest faces.
fn box_distance(plane_distances: DVec3) -> f64 {
    plane_distances.max(DVec3::ZERO).length() + plane_distances.max_element().min(0.0)
}

fn distance_to_z_axis(point: DVec3) -> f64 {
    point.truncate().length()
}

fn gyroid(values: &mut [Lanes], points: &Points) {
    // The mean gradient length of the gyroid function on its zero set. Dividing by it approximates a distance.
    const SLOPE: f64 = 1.5;
    let mut waves = [(); 3].map(|()| memoised(f64::sin_cos));
    by_lane(values, points, |point, [period]| {
        let [x, y, z] = [0, 1, 2].map(|axis| waves[axis](point[axis] * TAU / period));
        (x.0 * y.1 + y.0 * z.1 + z.0 * x.1) * period / (TAU * SLOPE)
    })
}

fn translate(shift: &[Lanes], points: &mut Points) {
    transform_by_lane(shift, points, |point, shift| point - shift)
}

fn rotate(degrees: &[Lanes], points: &mut Points) {
    let mut inverse = memoised(|degrees| euler_rotation(degrees).transpose());
    transform_by_lane(degrees, points, |point, degrees| inverse(degrees) * point)
}

pub const NEGATE: Operation = operation!(|_, [a]| -a);
pub const ADD: Operation = operation!(|_, [a, b]| a + b);
pub const SUBTRACT: Operation = operation!(|_, [a, b]| a - b);
pub const MULTIPLY: Operation = operation!(|_, [a, b]| a * b);
pub const DIVIDE: Operation = Operation { rule: Rule::Quotient, ..operation!(|_, [a, b]| a / b) };
pub const MODULO: Operation = Operation { rule: Rule::Remainder, ..operation!(|_, [a, b]| a - b * (a / b).floor()) };
pub const POWER: Operation = operation!(|_, [a, b]| if b == 2.0 { a * a } else { a.powf(b) });
const MIN: Kind = Kind::Variadic(operation!(|_, [a, b]| min(a, b)));
const MAX: Kind = Kind::Variadic(operation!(|_, [a, b]| max(a, b)));
const LAST_ARGUMENT: Operation =
    Operation { run: |values, _| values[0] = values[values.len() - 1], rule: Rule::Monotonic };
const INVERSE_SCALE: Transform = Transform {
    run: |factors, points| transform_by_lane(factors, points, |point, factors| point / factors),
    rule: Rule::Quotient,
};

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
    plain!("sin(a)", costly f64::sin).bounded_as(Rule::Within(1.0)),
    plain!("cos(a)", costly f64::cos).bounded_as(Rule::Within(1.0)),
    plain!("tan(a)", costly f64::tan).bounded_as(Rule::Unbounded),
    plain!("asin(a)", costly f64::asin).bounded_as(Rule::Within(PI)),
    plain!("acos(a)", costly f64::acos).bounded_as(Rule::Within(PI)),
    plain!("atan(a)", costly f64::atan),
    plain!("sinh(a)", costly f64::sinh),
    plain!("cosh(a)", costly f64::cosh),
    plain!("tanh(a)", costly f64::tanh),
    plain!("atan2(y, x)", |_, [y, x]| y.atan2(x)).bounded_as(Rule::Within(PI)),
    plain!("hypot(a, b)", |_, [a, b]| DVec2::new(a, b).length()),
    plain!("hypot(a, b, c)", |_, [a, b, c]| DVec3::new(a, b, c).length()),
    plain!("clamp(a, low, high)", |_, [a, low, high]| min(max(a, low), high)),
    plain!("mix(a, b, fraction)", |_, [a, b, fraction]| a + (b - a) * fraction),
    Function { signature: "pow(a, b)", kind: Kind::Plain(POWER) },
    Function { signature: "mod(a, b)", kind: Kind::Plain(MODULO) },
    Function { signature: "min(a, ...)", kind: MIN },
    Function { signature: "max(a, ...)", kind: MAX },

    shape!("sphere(radius)", |p, [radius]| p.length() - radius),
    shape!("box(size)", |p, [size]| box_distance(p.abs() - size / 2.0)),
    shape!("box(width, depth, height)", |p, [x, y, z]| box_distance(p.abs() - DVec3::new(x, y, z) / 2.0)),
    shape!("cylinder(radius)", |p, [radius]| distance_to_z_axis(p) - radius),
    shape!("cylinder(radius, height)", |p, [radius, height]| {
        box_distance(DVec3::new(distance_to_z_axis(p) - radius, p.z.abs() - height / 2.0, f64::NEG_INFINITY))
    }),
    shape!("capsule(radius, height)", |p, [radius, height]| p.with_z(max(p.z.abs() - height / 2.0, 0.0)).length() - radius),
    plain!("torus(radius, tube)", |p, [radius, tube]| DVec2::new(distance_to_z_axis(p) - radius, p.z).length() - tube).bounded_as(Rule::Lipschitz),
    shape!("plane(nx, ny, nz)", |p, [x, y, z]| p.dot(DVec3::new(x, y, z).normalize_or_zero())),
    shape!("plane(nx, ny, nz, offset)", |p, [x, y, z, offset]| p.dot(DVec3::new(x, y, z).normalize_or_zero()) - offset),
    Function { signature: "gyroid(period)", kind: Kind::Plain(Operation { run: gyroid, rule: Rule::Periodic }) },

    Function { signature: "union(shape, ...)", kind: MIN },
    Function { signature: "intersection(shape, ...)", kind: MAX },
    Function { signature: "difference(shape, ...)", kind: Kind::Variadic(operation!(|_, [a, b]| max(a, -b))) },
    plain!("smooth_union(a, b, width)", |_, [a, b, width]| smooth_min(a, b, width)),
    plain!("smooth_intersection(a, b, width)", |_, [a, b, width]| -smooth_min(-a, -b, width)),
    plain!("smooth_difference(a, b, width)", |_, [a, b, width]| -smooth_min(-a, b, width)),
    plain!("shell(shape, thickness)", |_, [a, thickness]| a.abs() - thickness / 2.0),
    plain!("offset(shape, distance)", |_, [a, distance]| a - distance),

    Function {
        signature: "translate(shape, x, y, z)",
        kind: Kind::Transform(Transform { run: translate, rule: Rule::Monotonic }, LAST_ARGUMENT),
    },
    Function { signature: "rotate(shape, x, y, z)", kind: Kind::Transform(Transform { run: rotate, rule: Rule::Rotation }, LAST_ARGUMENT) },
    Function {
        signature: "scale(shape, factor)",
        kind: Kind::Transform(INVERSE_SCALE, operation!(|_, [factor, a]| a * factor.abs())),
    },
    Function {
        signature: "scale(shape, x, y, z)",
        kind: Kind::Transform(INVERSE_SCALE, operation!(|_, [x, y, z, a]| a * DVec3::new(x, y, z).abs().min_element())),
    },
];
