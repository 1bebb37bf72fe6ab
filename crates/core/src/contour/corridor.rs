//! Finds the points in a narrow rectangle at any slant.
//!
//! Contours have their points on the lines of the grid. The closer they lie, the thinner the boxes of the tree become, so
//! a search takes no longer among many levels than among few.

use glam::{DMat2, DVec2};

use crate::parallel;

const LEAF_POINTS: usize = 16;
/// Smaller subtrees are built on one thread.
const PARALLEL_POINTS: usize = 1 << 13;

/// A rectangle with a side along a given line.
pub struct Corridor {
    origin: DVec2,
    /// From offsets to the rectangle's own axes.
    rotation: DMat2,
    own: Rectangle,
    upright: Rectangle,
}

#[derive(Clone, Copy, Default)]
struct Rectangle {
    middle: DVec2,
    half: DVec2,
}

impl Rectangle {
    fn around(points: impl Iterator<Item = DVec2>, margin: f64) -> Self {
        let (min, max) = points.fold((DVec2::MAX, DVec2::MIN), |(min, max), point| (min.min(point), max.max(point)));
        Self { middle: min.midpoint(max), half: 0.5 * (max - min) + margin }
    }

    fn touches(self, other: Self) -> bool {
        (self.middle - other.middle).abs().cmple(self.half + other.half).all()
    }
}

impl Corridor {
    /// The least one along a line that holds these points with a margin. The margin has to cover rounding too.
    pub fn around([from, to]: [DVec2; 2], points: impl Iterator<Item = DVec2> + Clone, margin: f64) -> Self {
        let along = (to - from).normalize_or(DVec2::X);
        let rotation = DMat2::from_cols(along, along.perp()).transpose();
        let own = Rectangle::around(points.clone().map(|point| rotation * (point - from)), margin);
        Self { origin: from, rotation, own, upright: Rectangle::around(points, margin) }
    }

    fn touches(&self, other @ Rectangle { middle, half }: Rectangle) -> bool {
        let turned = Rectangle { middle: self.rotation * (middle - self.origin), half: self.rotation.abs() * half };
        self.upright.touches(other) & self.own.touches(turned)
    }
}

/// A k-d tree. Each subtree halves its points, and its box comes right before those of its first half.
pub struct PointIndex {
    points: Vec<(DVec2, usize)>,
    boxes: Vec<Rectangle>,
}

impl PointIndex {
    pub fn new(points: &[DVec2]) -> Self {
        let leaves = points.len().div_ceil(LEAF_POINTS).next_power_of_two();
        let mut index = Self {
            points: points.iter().copied().zip(0..).collect(),
            boxes: vec![Rectangle::default(); 2 * leaves - 1],
        };
        build(&mut index.points, &mut index.boxes);
        index
    }

    /// Whether `accepts` takes the index of any point in the corridor. Those near `likely` are asked first.
    pub fn any(&self, corridor: &Corridor, likely: DVec2, accepts: &impl Fn(usize) -> bool) -> bool {
        search((&self.points, &self.boxes), corridor, likely, accepts)
    }
}

fn build(points: &mut [(DVec2, usize)], boxes: &mut [Rectangle]) {
    let (own, below) = boxes.split_first_mut().expect("a subtree has a box");
    *own = Rectangle::around(points.iter().map(|&(point, _)| point), 0.0);
    // The middle and the half are rounded.
    own.half += f64::EPSILON * (own.middle.abs() + own.half);
    if below.is_empty() {
        return;
    }
    let (axis, count) = (own.half.max_position(), points.len());
    points.select_nth_unstable_by(count / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (points, boxes) = (points.split_at_mut(count / 2), below.split_at_mut(below.len() / 2));
    let (mut first, mut second) = (|| build(points.0, boxes.0), || build(points.1, boxes.1));
    if count > PARALLEL_POINTS {
        parallel::join(first, second)
    } else {
        (first(), second())
    };
}

fn search(
    (points, boxes): (&[(DVec2, usize)], &[Rectangle]),
    corridor: &Corridor,
    likely: DVec2,
    accepts: &impl Fn(usize) -> bool,
) -> bool {
    let (own, below) = boxes.split_first().expect("a subtree has a box");
    if !corridor.touches(*own) {
        return false;
    }
    if below.is_empty() {
        let is_within = |middle| corridor.touches(Rectangle { middle, half: DVec2::ZERO });
        return points.iter().any(|&(point, index)| is_within(point) && accepts(index));
    }
    let (points, boxes) = (points.split_at(points.len() / 2), below.split_at(below.len() / 2));
    let mut halves = [(points.0, boxes.0), (points.1, boxes.1)];
    if boxes.1[0].touches(Rectangle { middle: likely, half: DVec2::ZERO }) {
        halves.reverse();
    }
    halves.into_iter().any(|half| search(half, corridor, likely, accepts))
}

#[test]
fn a_search_finds_just_the_points_beside_a_segment() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || DVec2::new(random.i32(0..40).into(), 40.0 * random.f64());
    for count in [0, 1, 17, 33, 1000] {
        let points = Vec::from_iter((0..count).map(|_| point()));
        let (index, found) = (PointIndex::new(&points), std::cell::RefCell::new(vec![]));
        for line in (0..50).map(|_| [point(), point()]) {
            let corridor = Corridor::around(line, line.into_iter(), 1.5);
            assert!(!index.any(&corridor, line[0], &|each| (found.borrow_mut().push(each), false).1));
            let found = found.take();
            for (each, &point) in points.iter().enumerate() {
                let distance = crate::geometry::polygon::distance_to_segment(point, line);
                assert!(if found.contains(&each) { distance < 2.2 } else { distance > 1.5 });
            }
        }
    }
}
