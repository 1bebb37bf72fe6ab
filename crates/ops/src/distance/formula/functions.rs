//! What a formula can call. A new function is one line in `FUNCTIONS`.

use std::f64::consts::TAU;
use std::ops::{Add, Mul};

use glam::DVec3;

use super::interval::{Interval, Real};
use super::{LANES, Lanes, Points};
use isomarch_core::geometry::euler_rotation;

/// The x, y and z of the points in a box.
pub type Spans = [Interval; 3];

/// An operation on values from the stack.
#[derive(Clone, Copy)]
pub struct Operation {
    /// It overwrites its first argument with the result.
    pub run: fn(&mut [Lanes], &Points),
    pub range: fn(&[Interval], &Spans) -> Interval,
    pub winner: Option<Winner>,
}

/// The argument that an operation just passes on, if there is one within these ranges.
type Winner = fn(&[Interval]) -> Option<usize>;

/// Moves the points at which a shape is evaluated.
#[derive(Clone, Copy)]
pub struct Transform {
    pub run: fn(&[Lanes], &mut Points),
    pub range: fn(&[Interval], Spans) -> Spans,
}

pub struct Function {
    /// The signature as the docs and error messages show it. The argument count is read from it.
    pub signature: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Plain(Operation),
    /// Takes one or more arguments, and folds them with a binary operation. All but the first may be negated.
    Variadic {
        fold: Operation,
        negates: bool,
    },
    /// Evaluates its first argument, a shape, at transformed points. The operation then gets the other
    /// arguments, followed by the shape's value.
    Transform(Transform, Operation),
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    pub fn accepts(&self, count: usize) -> bool {
        if let Kind::Variadic { .. } = self.kind { count > 0 } else { count == self.signature.split(',').count() }
    }
}

const COUNTED: &str = "the parser has counted the arguments";

#[inline(always)]
fn by_lane<const N: usize>(values: &mut [Lanes], [x, y, z]: &Points, function: impl Fn([f64; 3], [f64; N]) -> f64) {
    let values: &mut [Lanes; N] = values.try_into().expect(COUNTED);
    for lane in 0..LANES {
        values[0][lane] = function([x[lane], y[lane], z[lane]], std::array::from_fn(|value| values[value][lane]));
    }
}

#[inline(always)]
fn of_ranges<const N: usize>(
    ranges: &[Interval],
    spans: &Spans,
    function: impl Fn(Spans, [Interval; N]) -> Interval,
) -> Interval {
    function(*spans, ranges.try_into().expect(COUNTED))
}

/// Calls a costly function once for arguments that repeat along an axis of a brick, as most do.
#[inline(always)]
fn memoised<R: Copy + Default>(arguments: &Lanes, function: impl Fn(f64) -> R) -> [R; LANES] {
    let mut results = [R::default(); LANES];
    for lane in 0..LANES {
        let is_same = |&earlier: &usize| arguments[earlier].to_bits() == arguments[lane].to_bits();
        let earlier = [1, 8, 4, 16].into_iter().filter_map(|back| lane.checked_sub(back)).find(is_same);
        results[lane] = earlier.map_or_else(|| function(arguments[lane]), |earlier| results[earlier]);
    }
    results
}

/// One expression serves for values and for intervals, unless a second is given for those.
macro_rules! operation {
    (|$point:pat_param, $values:pat_param| $result:expr) => {
        operation!(|$point, $values| $result, $result)
    };
    (|$point:pat_param, $values:pat_param| $result:expr, $range:expr) => {
        Operation {
            run: |values, points| by_lane(values, points, |$point, $values| $result),
            range: |ranges, spans| of_ranges(ranges, spans, |$point, $values| $range),
            winner: None,
        }
    };
}

macro_rules! plain {
    ($signature:literal, costly $name:ident) => {
        plain!($signature => Operation {
            run: |values, _| values[0] = memoised(&values[0], f64::$name),
            range: |ranges, _| ranges[0].$name(),
            winner: None,
        })
    };
    ($signature:literal, stepped $function:expr) => {
        plain!($signature, |_, [a]| $function(a), a.stepped($function))
    };
    ($signature:literal, smooth $function:expr, $winner:expr) => {
        plain!($signature => Operation {
            winner: Some($winner),
            ..operation!(|_, [a, b, width]| $function([a, b, width]), Interval::at_corners_of_sum([a, b, width], $function))
        })
    };
    // The factor makes it approximate a distance: it is the mean length of the gradient on the surface.
    ($signature:literal, periodic $function:ident, $slope:literal) => {
        plain!($signature => Operation {
            run: |values, points| {
                let angles = |axis: &Lanes| std::array::from_fn(|lane| axis[lane] * TAU / values[0][lane]);
                let [x, y, z] = points.each_ref().map(|axis| memoised(&angles(axis), f64::sin_cos));
                values[0] = std::array::from_fn(|at| $function([x[at], y[at], z[at]]) * values[0][at] / (TAU * $slope));
            },
            range: |ranges, spans| {
                let angles = spans.map(|span| span * TAU / ranges[0]);
                $function(angles.map(|angle| (angle.sin(), angle.cos()))) * ranges[0] / (TAU * $slope)
            },
            winner: None,
        })
    };
    ($signature:literal => $operation:expr) => {
        Function { signature: $signature, kind: Kind::Plain($operation) }
    };
    ($signature:literal, $($body:tt)*) => {
        plain!($signature => operation!($($body)*))
    };
}

fn sign(a: f64) -> f64 {
    if a == 0.0 { a } else { a.signum() }
}

#[inline(always)]
fn length<R: Real, const N: usize>(vector: [R; N]) -> R {
    vector[1..].iter().fold(vector[0].squared(), |sum, each| sum + each.squared()).root()
}

#[inline(always)]
fn positive_part<R: Real>(value: R) -> R {
    value.greatest(0.0.into())
}

/// A minimum whose crease is rounded where `a` and `b` are within `width` of each other.
fn smooth_min([a, b, width]: [f64; 3]) -> f64 {
    let overlap = (width - (a - b).abs()).max(0.0);
    a.least(b) - overlap * overlap / (4.0 * width).max(f64::MIN_POSITIVE)
}

fn mix([a, b, fraction]: [f64; 3]) -> f64 {
    a + (b - a) * fraction
}

/// The one that is less than the other by more than a gap.
fn lesser(a: Interval, b: Interval, gap: Interval) -> Option<usize> {
    let gap = gap.high.max(0.0);
    [b.low - a.high > gap, a.low - b.high > gap].iter().position(|&is_less| is_less)
}

/// The signed distance to a box, from the signed distances to the planes of its nearest faces.
#[inline(always)]
fn box_distance<R: Real, const N: usize>(to_planes: [R; N]) -> R {
    let furthest = to_planes[1..].iter().fold(to_planes[0], |furthest, &each| furthest.greatest(each));
    length(to_planes.map(positive_part)) + furthest.least(0.0.into())
}

#[inline(always)]
fn dot<R: Add<Output = R> + Mul<Output = R>>([x, y, z]: [R; 3], [a, b, c]: [R; 3]) -> R {
    x * a + y * b + z * c
}

fn unit(vector: [f64; 3]) -> [f64; 3] {
    DVec3::from(vector).normalize_or_zero().into()
}

fn constants([x, y, z]: Spans) -> Option<[f64; 3]> {
    Some([x.constant()?, y.constant()?, z.constant()?])
}

fn unit_range(vector: Spans) -> Spans {
    constants(vector).map_or([Interval::new(-1.000001, 1.000001); 3], |vector| unit(vector).map(Interval::from))
}

// These take the sine and the cosine along each axis.

fn gyroid<R: Real + Mul<Output = R>>([x, y, z]: [(R, R); 3]) -> R {
    x.0 * y.1 + y.0 * z.1 + z.0 * x.1
}

fn diamond<R: Real + Mul<Output = R>>([x, y, z]: [(R, R); 3]) -> R {
    x.0 * (y.0 * z.0 + y.1 * z.1) + x.1 * (y.0 * z.1 + y.1 * z.0)
}

fn primitive<R: Real>([x, y, z]: [(R, R); 3]) -> R {
    x.1 + y.1 + z.1
}

/// A transform that treats each axis by itself. A single argument is used for all three.
macro_rules! by_axis {
    ($operator:tt) => {
        Transform {
            run: |arguments, points| {
                for (axis, lanes) in points.iter_mut().enumerate() {
                    *lanes = std::array::from_fn(|lane| lanes[lane] $operator arguments[axis % arguments.len()][lane]);
                }
            },
            range: |arguments, spans| std::array::from_fn(|axis| spans[axis] $operator arguments[axis % arguments.len()]),
        }
    };
}

fn rotate(degrees: &[Lanes], [x, y, z]: &mut Points) {
    let (mut known, mut inverse) = (DVec3::NAN, glam::DMat3::IDENTITY);
    for lane in 0..LANES {
        let angles = DVec3::new(degrees[0][lane], degrees[1][lane], degrees[2][lane]);
        if angles != std::mem::replace(&mut known, angles) {
            inverse = euler_rotation(angles).transpose();
        }
        [x[lane], y[lane], z[lane]] = (inverse * DVec3::new(x[lane], y[lane], z[lane])).into();
    }
}

/// A turn that varies moves a point from where the middle turn puts it by no more than its radius times the angles.
fn rotated_spans(degrees: &[Interval], spans: Spans) -> Spans {
    let degrees: Spans = degrees.try_into().expect(COUNTED);
    let radius = length(spans).high * 1.000001;
    if degrees.iter().any(|angle| angle.may_be_missing) {
        return [Interval { may_be_missing: true, ..Interval::new(-radius, radius) }; 3];
    }
    let spread: f64 = degrees.iter().map(|angle| (angle.high - angle.low).to_radians() / 2.0).sum();
    let turn = euler_rotation(degrees.map(|angle| angle.low.midpoint(angle.high)).into());
    let slack = if spread > 0.0 { radius * (spread + 1e-12) } else { 0.0 };
    std::array::from_fn(|axis| {
        let span = dot(spans, turn.col(axis).to_array().map(Interval::from)).widened(slack);
        Interval { low: span.low.max(-radius), high: span.high.min(radius), ..span }
    })
}

pub const NEGATE: Operation = operation!(|_, [a]| -a);
pub const ADD: Operation = operation!(|_, [a, b]| a + b);
pub const SUBTRACT: Operation = operation!(|_, [a, b]| a - b);
pub const MULTIPLY: Operation = operation!(|_, [a, b]| a * b);
pub const DIVIDE: Operation = operation!(|_, [a, b]| a / b);
pub const MODULO: Operation = operation!(|_, [a, b]| a - b * (a / b).floor(), a.modulo(b));
pub const POWER: Operation = operation!(|_, [a, b]| if b == 2.0 { a * a } else { a.powf(b) }, a.power(b));
/// The product of a value with itself, whose range is not that of two values.
pub const SQUARE: Operation = operation!(|_, [a]| a.squared());
const LEAST: Operation =
    Operation { winner: Some(|all| lesser(all[0], all[1], 0.0.into())), ..operation!(|_, [a, b]| a.least(b)) };
const GREATEST: Operation =
    Operation { winner: Some(|all| lesser(-all[0], -all[1], 0.0.into())), ..operation!(|_, [a, b]| a.greatest(b)) };
const MIN: Kind = Kind::Variadic { fold: LEAST, negates: false };
const MAX: Kind = Kind::Variadic { fold: GREATEST, negates: false };
const LAST_OF_FOUR: Operation = operation!(|_, [_, _, _, shape]| shape);

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    plain!("abs(a)", |_, [a]| a.abs()),
    plain!("sign(a)", stepped sign),
    plain!("floor(a)", stepped f64::floor),
    plain!("ceil(a)", stepped f64::ceil),
    plain!("round(a)", stepped f64::round),
    plain!("sqrt(a)", |_, [a]| a.root()),
    plain!("cbrt(a)", costly cbrt),
    plain!("exp(a)", costly exp),
    plain!("ln(a)", costly ln),
    plain!("log(a)", costly ln),
    plain!("log2(a)", costly log2),
    plain!("log10(a)", costly log10),
    plain!("sin(a)", costly sin),
    plain!("cos(a)", costly cos),
    plain!("tan(a)", costly tan),
    plain!("asin(a)", costly asin),
    plain!("acos(a)", costly acos),
    plain!("atan(a)", costly atan),
    plain!("sinh(a)", costly sinh),
    plain!("cosh(a)", costly cosh),
    plain!("tanh(a)", costly tanh),
    plain!("atan2(y, x)", |_, [y, x]| y.atan2(x)),
    plain!("hypot(a, b)", |_, [a, b]| length([a, b])),
    plain!("hypot(a, b, c)", |_, [a, b, c]| length([a, b, c])),
    plain!("clamp(a, low, high)", |_, [a, low, high]| a.greatest(low).least(high)),
    plain!("mix(a, b, fraction)", |_, [a, b, fraction]| mix([a, b, fraction]), Interval::at_corners_of_sum([a, b, fraction], mix)),
    plain!("pow(a, b)" => POWER),
    plain!("mod(a, b)" => MODULO),
    Function { signature: "min(a, ...)", kind: MIN },
    Function { signature: "max(a, ...)", kind: MAX },

    plain!("sphere(radius)", |p, [radius]| length(p) - radius),
    plain!("box(size)", |p, [size]| box_distance(p.map(|each| each.abs() - size * 0.5))),
    plain!("box(width, depth, height)", |[x, y, z], [a, b, c]| box_distance([x.abs() - a * 0.5, y.abs() - b * 0.5, z.abs() - c * 0.5])),
    plain!("cylinder(radius)", |[x, y, _], [radius]| length([x, y]) - radius),
    plain!("cylinder(radius, height)", |[x, y, z], [radius, height]| box_distance([length([x, y]) - radius, z.abs() - height * 0.5])),
    plain!("capsule(radius, height)", |[x, y, z], [radius, height]| length([x, y, positive_part(z.abs() - height * 0.5)]) - radius),
    plain!("torus(radius, tube)", |[x, y, z], [radius, tube]| length([length([x, y]) - radius, z]) - tube),
    plain!("plane(nx, ny, nz)", |p, [x, y, z]| dot(p, unit([x, y, z])), dot(p, unit_range([x, y, z]))),
    plain!("plane(nx, ny, nz, offset)", |p, [x, y, z, offset]| dot(p, unit([x, y, z])) - offset, dot(p, unit_range([x, y, z])) - offset),
    plain!("gyroid(period)", periodic gyroid, 1.5),
    plain!("diamond(period)", periodic diamond, 1.5),
    plain!("primitive(period)", periodic primitive, 1.33),

    Function { signature: "union(shape, ...)", kind: MIN },
    Function { signature: "intersection(shape, ...)", kind: MAX },
    Function { signature: "difference(shape, ...)", kind: Kind::Variadic { fold: GREATEST, negates: true } },
    plain!("smooth_union(a, b, width)", smooth smooth_min, |all| lesser(all[0], all[1], all[2])),
    plain!("smooth_intersection(a, b, width)", smooth |[a, b, width]: [f64; 3]| -smooth_min([-a, -b, width]), |all| lesser(-all[0], -all[1], all[2])),
    plain!("smooth_difference(a, b, width)", smooth |[a, b, width]: [f64; 3]| -smooth_min([-a, b, width]), |all| lesser(-all[0], all[1], all[2]).filter(|&at| at == 0)),
    plain!("shell(shape, thickness)", |_, [a, thickness]| a.abs() - thickness * 0.5),
    plain!("offset(shape, distance)", |_, [a, distance]| a - distance),

    Function { signature: "translate(shape, x, y, z)", kind: Kind::Transform(by_axis!(-), LAST_OF_FOUR) },
    Function { signature: "rotate(shape, x, y, z)", kind: Kind::Transform(Transform { run: rotate, range: rotated_spans }, LAST_OF_FOUR) },
    Function { signature: "scale(shape, factor)", kind: Kind::Transform(by_axis!(/), operation!(|_, [factor, a]| a * factor.abs())) },
    Function {
        signature: "scale(shape, x, y, z)",
        kind: Kind::Transform(by_axis!(/), operation!(|_, [x, y, z, a]| a * x.abs().least(y.abs()).least(z.abs()))),
    },
];
