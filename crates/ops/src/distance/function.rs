//! A caller's function as a field. If its slope is bounded, it is asked only near its surface.

use glam::{DVec3, USizeVec3};
use itertools::Itertools;

use super::sampling::{Field, Lattice};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{BRICK_SAMPLES, Band, Cuboid, SampleSink};
use isomarch_core::hint::LIPSCHITZ;
use isomarch_core::number::{exact, rounded};

/// The most points in one call.
const BATCH: usize = 1 << 16;
/// The side of the largest and of the smallest cuboids that are judged by the value at their middle.
const SIDES: [usize; 2] = [16, 2];
/// The error that is allowed for in a value, as a share of the values and coordinates. Networks compute in 32 bits.
const NOISE: f64 = 2e-6;

/// Fills in a value for each point.
pub type Evaluate<'a> = dyn Fn(&[[f64; 3]], &mut [f64]) + Send + Sync + 'a;

#[derive(Clone)]
pub struct Function<'a> {
    pub evaluate: std::sync::Arc<Evaluate<'a>>,
    /// By how much it changes at most, for each unit of length.
    pub lipschitz: Option<f64>,
}

/// A point, and the value there.
type Known = (DVec3, f64);

/// A brick of which some samples are still to be computed.
struct Brick {
    cuboid: Cuboid,
    values: [f32; BRICK_SAMPLES],
}

impl Brick {
    /// The indices of each sample of a part of it, and its place in `values`.
    #[inline(always)]
    fn for_samples(start: USizeVec3, part: Cuboid, size: USizeVec3, mut visit: impl FnMut(USizeVec3, usize)) {
        for z in part.start.z..part.end.z {
            for y in part.start.y..part.end.y {
                let row = ((z - start.z) * size.y + y - start.y) * size.x;
                (part.start.x..part.end.x).for_each(|x| visit(USizeVec3::new(x, y, z), row + x - start.x));
            }
        }
    }
}

/// A cuboid that may reach into the band.
#[derive(Clone, Copy)]
struct Open {
    cuboid: Cuboid,
    /// At the middle of the cuboid from which it was split.
    nearby: Option<Known>,
    /// Its index, once it is part of a brick.
    brick: usize,
}

impl Function<'_> {
    fn check_slope(&self, (from, first): Known, (to, second): Known) -> Result<()> {
        let Some(limit) = self.lipschitz else { return Ok(()) };
        let (change, distance) = ((first - second).abs(), from.distance(to));
        if change > 1.001 * limit * distance + NOISE * (first.abs() + limit * from.length()) {
            bail!(
                OptionMismatch,
                "the function has a slope of {} near ({}), so parts of its surface could be lost; raise {LIPSCHITZ} from {}, or leave it out",
                rounded(change / distance),
                to.to_array().map(rounded).join(", "),
                exact(limit)
            );
        }
        Ok(())
    }

    /// Splits the cuboids into parts of this size, and returns those that may reach into the band. `settle` gets the rest.
    fn split(
        &self,
        (lattice, band, slope): (&Lattice, Band, f64),
        open: &[Open],
        size: USizeVec3,
        mut settle: impl FnMut(Open, f32),
    ) -> Result<Vec<Open>> {
        let parts = open.iter().flat_map(|&whole| whole.cuboid.parts(size).map(move |cuboid| Open { cuboid, ..whole }));
        let mut parts = parts.collect_vec();
        let middles = parts.iter().map(|part| lattice.bounds(part.cuboid).middle()).collect_vec();
        let known = middles.iter().copied().zip(self.values_at(&middles)).collect_vec();
        known.windows(2).try_for_each(|pair| self.check_slope(pair[0], pair[1]))?;
        parts.iter().zip(&known).try_for_each(|(part, &own)| self.check_slope(part.nearby.unwrap_or(own), own))?;
        let (reach, mut known) = (band.reach * lattice.steps.abs().max_element(), known.into_iter());
        parts.retain_mut(|part| {
            let (middle, value) = *part.nearby.insert(known.next().expect("each part has a value"));
            let radius = 1.001 * (lattice.bounds(part.cuboid).diagonal() / 2.0 + reach) + NOISE * middle.length();
            let stand_in = band.stand_in(value - slope * radius, value + slope * radius).filter(|_| value.is_finite());
            stand_in.map(|stand_in| settle(*part, stand_in)).is_none()
        });
        Ok(parts)
    }

    /// Computes the open parts of some bricks.
    fn finish(
        &self,
        lattice: &Lattice,
        mut bricks: Vec<Brick>,
        open: &[Open],
        sink: &mut dyn SampleSink,
    ) -> Result<()> {
        let (size, mut points) = (sink.brick_size(), Vec::new());
        for part in open {
            let add = |indices: USizeVec3, _| points.push(lattice.position(indices.as_dvec3()));
            Brick::for_samples(part.cuboid.start, part.cuboid, size, add);
        }
        let (values, mut next) = (self.values_at(&points), 0);
        for part in open {
            let (brick, first) = (&mut bricks[part.brick], next);
            Brick::for_samples(brick.cuboid.start, part.cuboid, size, |_, place| {
                brick.values[place] = values[next] as f32;
                next += 1;
            });
            if let Some(nearby) = part.nearby {
                (first..next).try_for_each(|index| self.check_slope(nearby, (points[index], values[index])))?;
            }
        }
        bricks.iter().for_each(|brick| sink.brick(brick.cuboid, &brick.values));
        Ok(())
    }
}

fn bricks_of(open: &mut [Open]) -> Vec<Brick> {
    open.iter_mut().enumerate().for_each(|(index, part)| part.brick = index);
    open.iter().map(|part| Brick { cuboid: part.cuboid, values: [0.0; BRICK_SAMPLES] }).collect()
}

impl Field for Function<'_> {
    fn values_at(&self, points: &[DVec3]) -> Vec<f64> {
        let mut values = vec![f64::NAN; points.len()];
        for (points, values) in points.chunks(BATCH).zip(values.chunks_mut(BATCH)) {
            (self.evaluate)(&points.iter().map(DVec3::to_array).collect_vec(), values);
        }
        values
    }

    fn has_band(&self) -> bool {
        self.lipschitz.is_some()
    }

    /// All cuboids of one size are judged together, so that the calls are few and large.
    fn sample(&self, lattice: &Lattice, cuboid: Cuboid, band: Option<Band>, sink: &mut dyn SampleSink) -> Result<()> {
        let (brick, whole) = (sink.brick_size(), Open { cuboid, nearby: None, brick: 0 });
        let Some((band, slope)) = band.zip(self.lipschitz) else {
            for some in &cuboid.parts(brick).chunks(BATCH / BRICK_SAMPLES) {
                let mut open = some.map(|cuboid| Open { cuboid, ..whole }).collect_vec();
                self.finish(lattice, bricks_of(&mut open), &open, sink)?;
            }
            return Ok(());
        };
        let (mut open, terms) = (vec![whole], (lattice, band, slope));
        let sizes = [SIDES[0], SIDES[0] / 2].map(USizeVec3::splat).into_iter().chain([brick]).dedup();
        for size in sizes {
            open = self.split(terms, &open, size, |part, stand_in| sink.uniform(part.cuboid, stand_in))?;
        }
        for open in open.chunks_mut(4 * BATCH / BRICK_SAMPLES) {
            let mut bricks = bricks_of(open);
            let open = self.split(terms, open, USizeVec3::splat(SIDES[1]), |part, stand_in| {
                let Brick { cuboid, values } = &mut bricks[part.brick];
                Brick::for_samples(cuboid.start, part.cuboid, brick, |_, place| values[place] = stand_in);
            })?;
            self.finish(lattice, bricks, &open, sink)?;
        }
        Ok(())
    }
}
