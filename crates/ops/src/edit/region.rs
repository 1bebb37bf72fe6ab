//! The inside of a surface, as Hermite data: a flag for each sample, and a crossing on each edge whose flags differ.
//!
//! Unlike a minimum of fields, a combination of regions needs no common unit, and leaves each crossing exactly where
//! it was unless another replaces it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use fearless_simd::dispatch;
use glam::{DVec3, Vec3};
use itertools::{EitherOrBoth, Itertools, iproduct, izip};

use super::edges::changed_edges;
use super::inside_volume::{Counted, InsideVolume};
use super::volume::{Filter, NewPlane, Slab, Volume};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Crossing, Header, Inside, Level, Rescale, Sample, SampleType, with_sample_type};
use isomarch_core::hint::{HOLLOW, RESAMPLE};
use isomarch_core::march::crossing_fraction;
use isomarch_core::parallel::{self, lock};

/// The values that are inside.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Interval {
    Beyond(Level),
    /// With both ends.
    Between([f64; 2]),
}

impl Interval {
    /// As [`Level::stored_range`].
    pub fn stored_range<T: Sample>(self, rescale: Rescale) -> [T; 2] {
        match self {
            Self::Beyond(level) => level.stored_range(rescale),
            Self::Between([low, high]) => {
                let [a, b]: [T; 2] = Level { value: low, inside: Inside::Above }.stored_range(rescale);
                let [c, d]: [T; 2] = Level { value: high.next_up(), inside: Inside::Below }.stored_range(rescale);
                [if a > c { a } else { c }, if b < d { b } else { d }]
            }
        }
    }

    /// The two ends as stored values, the lower first. A level is both.
    pub(super) fn stored_ends(self, rescale: Rescale) -> [f64; 2] {
        let [a, b] = match self {
            Self::Beyond(level) => [level.value; 2],
            Self::Between(ends) => ends,
        }
        .map(|end| rescale.undo(end));
        [a.min(b), a.max(b)]
    }
}

/// Its samples are bytes: 1 inside, and 0 outside.
#[derive(Clone)]
pub struct Region<'a>(pub Volume<'a>);

impl<'a> Region<'a> {
    /// The level at which a region's samples are meshed.
    pub const LEVEL: Level = Level { value: 0.5, inside: Inside::Above };

    pub fn of(values: &Volume<'a>, interval: Interval) -> Self {
        Self::with_range_steps(values, interval).0
    }

    pub fn with_range_steps(values: &Volume<'a>, interval: Interval) -> (Self, Arc<RangeSteps>) {
        let steps = Arc::default();
        (Self::new(values.header(), &[values], Threshold(interval, Arc::clone(&steps))), steps)
    }

    pub(super) fn new(lattice: &Header, inputs: &[&Volume<'a>], filter: impl Filter + 'a) -> Self {
        let header = Header {
            sample_type: SampleType::U8,
            rescale: Rescale::default(),
            content: Content::Intensities,
            labels: vec![],
            ..lattice.clone()
        };
        Self(Volume::new(header, inputs, filter))
    }

    pub fn header(&self) -> &Header {
        self.0.header()
    }

    pub fn inside_volume(&self) -> Arc<InsideVolume> {
        self.0.inside_volume(|header| InsideVolume::new(header, Counted::Region))
    }

    // In these three, `other` lies on the same lattice, and may be derived from this region.

    pub fn intersection(&self, other: &Self) -> Self {
        self.combined(other, Boolean { negates: [0, 0], negates_result: 0 })
    }

    pub fn union(&self, other: &Self) -> Self {
        self.combined(other, Boolean { negates: [1, 1], negates_result: 1 })
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.combined(other, Boolean { negates: [1, 0], negates_result: 0 })
    }

    /// The same, for a cavity that may come so near the outside that the samples cannot keep the two apart. That is refused.
    pub fn around_cavity(&self, cavity: &Self) -> Self {
        Self::new(self.header(), &[&cavity.0, &self.0], Wall(Boolean { negates: [1, 0], negates_result: 0 }))
    }

    fn combined(&self, other: &Self, operation: Boolean) -> Self {
        Self::new(self.header(), &[&other.0, &self.0], operation)
    }
}

/// Counts the crossed edges of a range: all, and those along which the value changes by more than the range is wide.
#[derive(Default)]
pub struct RangeSteps(Mutex<[usize; 2]>);

impl RangeSteps {
    /// Edges like those can also pass the range unseen.
    pub fn are_mostly_wider(&self) -> bool {
        let [all, wider] = *lock(&self.0);
        2 * wider > all
    }
}

struct Threshold(Interval, Arc<RangeSteps>);

impl Filter for Threshold {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - 1..planes.end + 2
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        with_sample_type!(inputs[0].header.sample_type, T => self.find_crossings::<T>(&inputs[0], first, output));
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}

impl Threshold {
    fn find_crossings<T: Sample>(&self, input: &Slab, first: isize, output: &mut [NewPlane]) {
        let header = input.header;
        let [low, high] = self.0.stored_range::<T>(header.rescale);
        let ends = self.0.stored_ends(header.rescale);
        let mut beyond = vec![0; header.plane_samples()];
        let flags = output.iter_mut().map(NewPlane::samples_mut::<u8>).chain([&mut beyond[..]]);
        parallel::for_each((first..).zip(flags), |(z, flags)| {
            let samples = input.plane(z).samples::<T>();
            dispatch!(fearless_simd::Level::new(), _ => {
                for (flag, &sample) in flags.iter_mut().zip(samples) {
                    *flag = u8::from((low <= sample) & (sample <= high));
                }
            });
        });

        let flags = Vec::from_iter(output.iter().map(NewPlane::samples::<u8>).chain([&beyond[..]]));
        let crossings = parallel::map((first..).zip(flags.windows(2)), |(z, flags)| {
            let planes = [-1, 0, 1, 2].map(|offset| input.plane(z + offset).samples::<T>());
            let [width, height, depth] = header.dims;
            let edges = changed_edges(flags[0], flags[1], width);
            let mut wider = 0;
            let crossings = [0, 1, 2].map(|axis| {
                Vec::from_iter(edges[axis].iter().map(|&start| {
                    let at = [start % width as u32, start / width as u32, z as u32].map(|index| index as usize);
                    let next = [0, 1, 2].map(|each| at[each] + usize::from(each == axis));
                    let (from, at_start) = value_and_gradient(&planes[..3], at, [width, height, depth]);
                    let (to, at_end) =
                        value_and_gradient(&planes[usize::from(axis == 2)..], next, [width, height, depth]);
                    wider += usize::from((to - from).abs() > ends[1] - ends[0]);
                    let outer = if flags[0][start as usize] == 1 { to } else { from };
                    let fraction = crossing_fraction(ends[usize::from(outer > ends[0])], from, to);
                    let mut slopes = at_start.lerp(at_end, fraction);
                    // Differences across a thin wall cancel, and that along the edge does not.
                    if slopes[axis] * (to - from) < 0.5 * (to - from).powi(2) {
                        slopes[axis] = 0.5 * (to - from);
                    }
                    let gradient = Some(slopes / slopes.abs().max_element()).filter(|slopes| slopes.is_finite());
                    let gradient = gradient.map_or(Vec3::AXES[axis], |slopes| slopes.as_vec3());
                    Crossing { start, fraction: fraction as f32, gradient: gradient.into() }
                }))
            });
            let counts = &mut *lock(&self.1.0);
            *counts = [counts[0] + edges.iter().map(Vec::len).sum::<usize>(), counts[1] + wider];
            crossings
        });
        output.iter_mut().zip(crossings).for_each(|(plane, crossings)| plane.crossings = Arc::new(crossings));
    }
}

/// `planes` start at the one before the sample's. The differences are central, but one-sided at the border of the grid.
#[inline(always)]
fn value_and_gradient<T: Sample>(
    planes: &[&[T]],
    [x, y, z]: [usize; 3],
    [width, height, depth]: [usize; 3],
) -> (f64, DVec3) {
    let index = y * width + x;
    let (left, right) = (usize::from(x > 0), usize::from(x + 1 < width));
    let (up, down) = (usize::from(y > 0), usize::from(y + 1 < height));
    let slope = |low: T, high: T, steps: usize| (high.to_f64() - low.to_f64()) * if steps == 2 { 0.5 } else { 1.0 };
    let gradient = DVec3::new(
        slope(planes[1][index - left], planes[1][index + right], left + right),
        slope(planes[1][index - up * width], planes[1][index + down * width], up + down),
        slope(planes[0][index], planes[2][index], usize::from(z > 0) + usize::from(z + 1 < depth)),
    );
    (planes[1][index].to_f64(), gradient)
}

/// An intersection, in which either input and the result may be complemented. 1 stands for true.
struct Boolean {
    negates: [u8; 2],
    negates_result: u8,
}

impl Filter for Boolean {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start..planes.end + 1
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let Self { negates: [negates_a, negates_b], negates_result } = *self;
        parallel::for_each((first..).zip(output), |(z, plane)| {
            let flags_of = |z| [0, 1].map(|input| inputs[input].plane(z).samples::<u8>());
            let (here, above) = (flags_of(z), flags_of(z + 1));
            for (flag, a, b) in izip!(plane.samples_mut::<u8>(), here[0], here[1]) {
                *flag = ((a ^ negates_a) & (b ^ negates_b)) ^ negates_result;
            }
            let is_in_both = |[a, b]: [&[u8]; 2], index: usize| (a[index] ^ negates_a) & (b[index] ^ negates_b) == 1;
            plane.crossings = Arc::new([0, 1, 2].map(|axis| {
                let (ends, step) = [(here, 1), (here, inputs[0].header.dims[0]), (above, 0)][axis];
                let [a, b] = [0, 1].map(|input| &inputs[input].plane(z).crossings[axis]);
                let mut crossings = Vec::with_capacity(a.len().max(b.len()));
                for pair in a.iter().merge_join_by(b, |a, b| a.start.cmp(&b.start)) {
                    let start = pair.clone().into_left().start as usize;
                    let starts_inside = is_in_both(here, start);
                    if starts_inside != is_in_both(ends, start + step) {
                        // The intersection ends at the crossing that is nearer to its inner sample.
                        crossings.push(*match pair {
                            EitherOrBoth::Both(a, b) if (a.fraction < b.fraction) != starts_inside => b,
                            _ => pair.into_left(),
                        });
                    }
                }
                crossings
            }));
        });
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}

/// The difference of a solid and its cavity.
struct Wall(Boolean);

impl Filter for Wall {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        self.0.needs(planes)
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let [width, height, _] = inputs[0].header.dims;
        // Samples outside the wall are joined along edges, and across faces.
        let steps = iproduct!(-1..=1, -1..=1, 0..=1).filter(|(x, y, z): &(isize, isize, isize)| x * x + y * y + z < 3);
        let is_pierced = |z: isize| {
            iproduct!(steps.clone(), 0..height as isize, [[0, 1], [1, 0]]).any(|((dx, dy, dz), y, [own, other])| {
                let (here, there) = (inputs[own].row::<u8>(y, z), inputs[other].row::<u8>(y + dy, z + dz));
                let (start, count) = (usize::from(dx < 0), width - dx.unsigned_abs());
                let pairs = here[start..][..count].iter().zip(&there[usize::from(dx > 0)..]);
                pairs.fold(false, |any, (&here, &there)| any | ([here, there] == [1 - own as u8, own as u8]))
            })
        };
        if parallel::map(first..first + output.len() as isize, is_pierced).contains(&true) {
            bail!(
                OptionMismatch,
                "so thin a wall would have holes on this grid; give {HOLLOW} more, or make the grid finer with {RESAMPLE}"
            );
        }
        self.0.apply(inputs, first, output)
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}
