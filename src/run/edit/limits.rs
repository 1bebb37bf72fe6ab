//! Refuses lengths that are absurd for a grid, before any work is done. A wrong unit is the usual cause.

use glam::DVec3;

use super::Editor;
use crate::options::{BLUR, Declaration, GROW, ORIGIN, RESAMPLE, SPACING};
use crate::plan::Offset;
use crate::run::read::per_axis;
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::Header;
use isomarch_core::number::{exact, rounded};
use isomarch_ops::edit::{BLUR_REACH, GridBasis, Resampling};

/// A step may make a grid of this many samples from any grid, and a larger one only if it is not far larger than the
/// first.
const MANY_SAMPLES: f64 = (1u64 << 30) as f64;
const MAX_GROWTH: f64 = 64.0;
/// A radius below this part of the finest step changes nothing.
const LEAST_RADIUS: f64 = 0.05;
/// The most samples that the kernel of a blur may span.
const MAX_KERNEL_SAMPLES: f64 = (1 << 23) as f64;
/// The most steps that an offset may reach along an axis. Its time grows with their square.
const MAX_OFFSET_STEPS: usize = 10_000;
/// A step that is a smaller part of the grid's coordinates is all but lost in their rounding.
const LEAST_STEP: f64 = 64.0 * f64::EPSILON;

/// Refuses a grid in which no length can be measured.
pub(super) fn check_steps(Header { placement, dims, .. }: &Header) -> Result<()> {
    let (extent, step) = (placement.bounds(*dims, 0.5).max_abs_coordinate(), placement.finest_step());
    if step < LEAST_STEP * extent {
        bail!(
            OptionMismatch,
            "steps of {step:.1e} are lost in coordinates up to {extent:.1e}, so the grid cannot be edited; check {SPACING} and {ORIGIN}"
        );
    }
    Ok(())
}

impl Editor<'_> {
    /// A length in the grid's own unit, as the user would write it.
    fn shown(&self, length: f64) -> String {
        let unit = self.transform.measured_in.map(|unit| format!(" {}", unit.name())).unwrap_or_default();
        format!("{}{unit}", rounded(length * self.unit))
    }

    fn check_growth(
        &self,
        option: Declaration,
        header: &Header,
        counts @ [x, y, z]: [f64; 3],
        advice: &str,
    ) -> Result<()> {
        if counts.iter().product::<f64>() > MANY_SAMPLES.max(MAX_GROWTH * header.samples() as f64) {
            let [nx, ny, nz] = header.dims;
            let step = self.shown(GridBasis::of(header).finest_step());
            let [x, y, z] = [x, y, z].map(rounded);
            bail!(
                TooLarge,
                "{option} would turn {nx} × {ny} × {nz} samples, with steps from {step}, into {x} × {y} × {z}; {advice}"
            );
        }
        Ok(())
    }

    /// The new steps in storage order and in the grid's own unit.
    pub(crate) fn resampled_steps(&self, steps: &[f64], header: &Header) -> Result<DVec3> {
        let named = per_axis(steps, (header.named_dims()[2] == 1).then_some(1.0))
            .ok_or_else(|| error!(InvalidOptions, "the grid has three axes, so {RESAMPLE} needs one value or three"))?;
        let mut steps = DVec3::ZERO;
        header.placement.named_axes.into_iter().zip(named).for_each(|(axis, step)| steps[axis] = step / self.unit);
        let counts = Resampling::counts(header, steps, self.border);
        self.check_growth(RESAMPLE, header, counts, "choose a wider spacing")?;
        if let Some(axis) = (0..3).find(|&axis| header.dims[axis] > 1 && counts[axis] < 2.0) {
            let side = header.placement.affine.matrix3.col(axis).length() * header.dims[axis] as f64;
            bail!(
                OptionMismatch,
                "{RESAMPLE} {} leaves fewer than two samples along a side of {}; choose a finer spacing",
                self.shown(steps[axis]),
                self.shown(side)
            );
        }
        let placement = &header.placement;
        let direction = placement.affine.matrix3.z_axis.normalize();
        let off_line =
            |origin: &DVec3| (origin - placement.affine.translation).reject_from_normalized(direction).length();
        if placement.plane_origins.iter().flatten().any(|origin| off_line(origin) > 0.1 * placement.finest_step()) {
            bail!(
                Unsupported,
                "the slices are shifted sideways by uneven amounts, which {RESAMPLE} cannot follow; leave it out"
            );
        }
        Ok(steps)
    }

    /// Refuses a radius that is too small to do anything, or larger than so many of the grid's longest side.
    fn check_radius(
        &self,
        (option, length): (Declaration, f64),
        header: &Header,
        least_steps: f64,
        sides: f64,
    ) -> Result<()> {
        let (radius, step) = (length.abs() / self.unit, GridBasis::of(header).finest_step());
        let side = (0..3)
            .map(|axis| header.placement.affine.matrix3.col(axis).length() * header.dims[axis] as f64)
            .fold(0.0, f64::max);
        let given = format!("{option} {}", exact(length));
        if radius > sides * side {
            bail!(
                OptionMismatch,
                "{given} is too much for a grid whose longest side is {}; lengths are in the world, not in samples",
                self.shown(side)
            );
        }
        if radius > 0.0 && radius < least_steps * step {
            bail!(
                OptionMismatch,
                "{given} is too little for a grid whose finest step is {}; choose more, or a finer grid with {RESAMPLE}",
                self.shown(step)
            );
        }
        Ok(())
    }

    /// The deviation in the grid's own unit.
    pub(crate) fn checked_blur(&self, sigma: f64, header: &Header) -> Result<f64> {
        self.check_radius((BLUR, sigma), header, LEAST_RADIUS, 0.5)?;
        let [x, y, z] = GridBasis::of(header).steps_within(BLUR_REACH * sigma / self.unit).map(|steps| 2 * steps + 1);
        if x as f64 * y as f64 * z as f64 > MAX_KERNEL_SAMPLES {
            bail!(
                TooLarge,
                "{BLUR} {} spans {x} × {y} × {z} samples, past the limit of 2^23; make the grid coarser with {RESAMPLE}",
                exact(sigma)
            );
        }
        Ok(sigma / self.unit)
    }

    /// Checks the offsets, and returns how many samples they need beyond each end of each axis.
    pub(crate) fn margins(&self, header: &Header) -> Result<[usize; 3]> {
        check_steps(header)?;
        for &offset in &self.edits.offsets {
            let (least_steps, sides) = match offset {
                Offset::Close(_) => (LEAST_RADIUS, 4.0),
                Offset::Open(_) => (LEAST_RADIUS, 0.5),
                Offset::Grow(length) => (0.0, if length > 0.0 { 8.0 } else { 0.5 }),
                Offset::Hollow { .. } => (1.0, if self.edits.growth() > 0.0 { 8.5 } else { 0.5 }),
            };
            self.check_radius((offset.option(), offset.length()), header, least_steps, sides)?;
        }
        let (basis, widest) = (GridBasis::of(header), self.edits.widest());
        let reach = widest.map_or(0.0, Offset::length) / self.unit;
        // The surface starts up to a step beyond its last sample, also along an axis of thick slices.
        let (wide, within) = (basis.steps_within(reach + 1.5 * basis.finest_step()), basis.steps_within(reach));
        let margins = [0, 1, 2].map(|axis| wide[axis].max(within[axis] + usize::from(within[axis] > 0)));
        let counts = [0, 1, 2].map(|axis| (header.dims[axis] + 2 * margins[axis]) as f64);
        let option = widest.map_or(GROW, Offset::option);
        self.check_growth(option, header, counts, &format!("choose less, or make the grid coarser with {RESAMPLE}"))?;
        if let Some(steps) = margins.into_iter().max().filter(|&steps| steps > MAX_OFFSET_STEPS) {
            bail!(
                TooLarge,
                "{option} reaches {steps} steps along an axis, past the limit of {MAX_OFFSET_STEPS}; check {SPACING}, or make the grid coarser with {RESAMPLE}"
            );
        }
        Ok(margins)
    }
}
