//! Finds a NRRD's spatial axes, and their placement in the world.

use glam::{DAffine3, DVec3};

use super::units;
use crate::entries::{Entries, numbers, padded};
use crate::grid::Request;
use crate::text;
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};

pub struct Axes<'a> {
    fields: &'a Entries,
    sizes: &'a [usize],
    /// The axes that are x, y and z.
    spatial: Vec<usize>,
    directions: Option<Vec<DVec3>>,
}

impl<'a> Axes<'a> {
    pub fn new(fields: &'a Entries, sizes: &'a [usize], request: &Request) -> Result<Self> {
        let kinds = fields.lowercase("kinds");
        let kind = |axis: usize| kinds.split_whitespace().nth(axis).unwrap_or("none");
        check_vectors(fields)?;
        let directions = fields.get("space directions").map(|text| directions(text, sizes.len())).transpose()?;
        let is_spatial = |&axis: &usize| match &directions {
            Some(directions) => directions[axis].is_some() && kind(axis) != "time",
            None => matches!(kind(axis), "domain" | "space" | "none" | "???"),
        };
        let mut spatial: Vec<_> = (0..sizes.len()).filter(is_spatial).collect();
        // If four or more axes could be spatial, drop those without a spacing, then keep the first three.
        if let (None, Some(spacings), 4..) = (&directions, fields.numbers("spacings", sizes.len())?, spatial.len()) {
            spatial.retain(|&axis| !spacings[axis].is_nan());
        }
        spatial.truncate(3);
        if spatial.len() < 2 {
            bail!(Unsupported, "the file has fewer than two axes in space, so it is not a grid");
        }
        let is_vector = |axis| {
            ["vector", "matrix", "gradient", "normal", "complex", "quaternion", "color"]
                .iter()
                .any(|word| kind(axis).contains(word))
        };
        if let Some(axis) = (0..sizes.len()).find(|&axis| is_vector(axis)) {
            request.component_of(sizes[axis])?;
        }
        let directions = directions.map(|all| spatial.iter().filter_map(|&axis| all[axis]).collect());
        Ok(Self { fields, sizes, spatial, directions })
    }

    /// One character per axis: x, y or z, or t for an axis that is not spatial.
    pub fn names(&self) -> String {
        (0..self.sizes.len())
            .map(|axis| self.spatial.iter().position(|&each| each == axis).map_or('t', |name| b"xyz"[name].into()))
            .collect()
    }

    pub fn placement(&self, notes: &mut Vec<String>) -> Result<(DAffine3, CoordinateSystem)> {
        let mut affine = match &self.directions {
            Some(steps) => {
                let third = steps.get(2).copied().unwrap_or(steps[0].cross(steps[1]).normalize_or_zero());
                DAffine3::from_cols(steps[0], steps[1], third, DVec3::ZERO)
            }
            None => self.along_axes()?,
        };
        if let Some(origin) = self.fields.numbers("space origin", 2)?.filter(|origin| !origin[0].is_nan()) {
            affine.translation = padded(&origin, 0.0);
        }
        let units = self.convert_units(&mut affine, notes);
        let space = match self.fields.lowercase("space").trim_end_matches("-time") {
            "right-anterior-superior" | "ras" | "rast" => Some(Space::Ras),
            "left-posterior-superior" | "lps" | "lpst" => Some(Space::Lps),
            "left-anterior-superior" | "las" | "last" => {
                notes.push("the frame is LAS, which mirrors the anatomy, so it is converted to RAS".into());
                affine = DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0)) * affine;
                Some(Space::Ras)
            }
            _ => None,
        };
        let epsg = self.fields.get(super::EPSG_KEY).and_then(|code| code.parse().ok());
        Ok((affine, CoordinateSystem { units, space, epsg, ..CoordinateSystem::default() }))
    }

    /// Brings the affine to one unit. `space units` are those of the world's axes, and `units` those of the array's.
    fn convert_units(&self, affine: &mut DAffine3, notes: &mut Vec<String>) -> Option<Unit> {
        let [of_world, of_array] =
            ["space units", "units"].map(|key| units::names(self.fields.get(key).unwrap_or_default()));
        let is_of_world = of_world.iter().copied().any(units::is_stated);
        let name = |axis: usize| match (is_of_world, &of_array[..]) {
            (true, _) => of_world.get(axis),
            (false, [for_all]) => Some(for_all),
            (false, _) => self.spatial.get(axis).and_then(|&stored| of_array.get(stored)),
        };
        let (unit, factors) = units::common([0, 1, 2].map(|axis| name(axis).copied().unwrap_or_default()), notes);
        if factors != DVec3::ONE {
            let scale = DAffine3::from_scale(factors);
            *affine = if is_of_world || self.directions.is_none() { scale * *affine } else { *affine * scale };
        }
        unit
    }

    /// The affine of a file without `space directions`, from `spacings`, `axis mins` and `axis maxs`.
    fn along_axes(&self) -> Result<DAffine3> {
        let per_axis = |key| {
            Ok::<_, Error>(self.fields.numbers(key, self.sizes.len())?.unwrap_or(vec![f64::NAN; self.sizes.len()]))
        };
        let spacings = per_axis("spacings")?;
        let mins = per_axis("axis mins")?;
        let maxs = per_axis("axis maxs")?;
        let centres = self.fields.lowercase("centers|centerings");
        let mut steps = DVec3::ONE;
        let mut origin = DVec3::ZERO;
        for (name, &axis) in self.spatial.iter().enumerate() {
            let is_cell = centres.split_whitespace().nth(axis) != Some("node");
            let spanned = (maxs[axis] - mins[axis]) / (self.sizes[axis] - usize::from(!is_cell)) as f64;
            steps[name] = [spacings[axis], spanned].into_iter().find(|step| step.is_finite()).unwrap_or(1.0);
            if mins[axis].is_finite() {
                origin[name] = mins[axis] + if is_cell { steps[name] / 2.0 } else { 0.0 };
            }
        }
        Ok(DAffine3::from_translation(origin) * DAffine3::from_scale(steps))
    }
}

/// Rejects vectors with more components than the space has axes, which is what decimal commas make of them.
fn check_vectors(fields: &Entries) -> Result<()> {
    let space = fields.lowercase("space");
    let named = if space.ends_with("time") || matches!(&*space, "rast" | "last" | "lpst") { 4.0 } else { 3.0 };
    let Some(axes) = fields.number("space dimension")?.or(fields.get("space").map(|_| named)) else { return Ok(()) };
    for key in ["space directions", "space origin"] {
        let mut vectors = fields.get(key).unwrap_or_default().split(['(', ')']).skip(1).step_by(2);
        if let Some(vector) = vectors.find(|vector| vector.split(',').count() as f64 > axes) {
            let vector = text::excerpt(vector);
            bail!(Malformed, "'{key}' has ({vector}) in a space of {axes} axes; write any decimal commas as points");
        }
    }
    Ok(())
}

/// Parses `space directions`: a vector in parentheses per axis, or `none` if the axis is not spatial.
fn directions(text: &str, count: usize) -> Result<Vec<Option<DVec3>>> {
    let text = text.to_lowercase().replace("none", "(nan)");
    let vectors: Option<Vec<_>> = text.split_terminator(')').map(numbers).collect();
    match vectors.filter(|vectors| vectors.len() == count) {
        Some(vectors) => {
            let is_along_time = |vector: &[f64]| matches!(vector, [0.0, 0.0, 0.0, _]);
            let in_space = |vector: &Vec<f64>| {
                Some(padded(vector, 0.0)).filter(|direction| !direction.is_nan() && !is_along_time(vector))
            };
            Ok(vectors.iter().map(in_space).collect())
        }
        None => bail!(Malformed, "'space directions' should be {count} vectors; mend the header"),
    }
}
