//! The attributes by which programs place an array that has no coordinates.

use glam::{DAffine3, DMat3, DVec3};

use super::{Attribute, Attributes, Dimension, MAX_COORDINATES};
use crate::grid::Request;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Unit, from_rows};
use isomarch_core::grid::{Header, Placement};
use isomarch_core::hint::SPACING;
use isomarch_core::number::rounded;

/// Each field has the names of its attribute, in the order of preference. A dot leads into a JSON object.
struct Custom {
    steps: &'static str,
    origin: &'static str,
    units: &'static str,
    axes: &'static str,
    /// Unless one is stated.
    unit: Option<Unit>,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// A number for each axis of the array, or of space, in the array's order.
    ArrayOrder,
    /// As `ArrayOrder`, but a single number is no step. It may be that of a reconstruction.
    ArrayOrderList,
    Xyz,
    /// Three attributes, whose names end in x, y and z.
    Separate,
    /// GDAL's six numbers, which place the pixels' corners.
    GeoTransform,
    /// The rows of a matrix for the indices in the array's order. Six or nine numbers are rasterio's, for a map.
    Matrix,
}

const USUAL: Custom = Custom {
    steps: "voxel_size voxelSize voxelsize VoxelSize pixel_size pixelSize spacing gridSpacing",
    origin: "offset origin",
    units: "units unit voxel_size_unit voxel_size_units",
    axes: "axis_names axes",
    unit: None,
    form: Form::ArrayOrder,
};

const CUSTOMS: [Custom; 9] = [
    // Fiji and ilastik.
    Custom { steps: "element_size_um", origin: "", units: "", unit: Some(Unit::Micrometre), ..USUAL },
    // COSEM, and N5 Viewer.
    Custom {
        steps: "transform.scale",
        origin: "transform.translate",
        units: "transform.units",
        axes: "transform.axes",
        ..USUAL
    },
    Custom {
        steps: "pixelResolution.dimensions pixelResolution",
        units: "pixelResolution.unit",
        form: Form::Xyz,
        ..USUAL
    },
    Custom { steps: "EMAN.apix_", origin: "EMAN.origin_", unit: Some(Unit::Angstrom), form: Form::Separate, ..USUAL },
    // Chimera.
    Custom { steps: "step", origin: "origin", unit: Some(Unit::Angstrom), form: Form::Xyz, ..USUAL },
    Custom { steps: "GeoTransform", form: Form::GeoTransform, ..USUAL },
    Custom { steps: "affine spatial:transform transform", form: Form::Matrix, ..USUAL },
    USUAL,
    Custom { steps: "resolution", form: Form::ArrayOrderList, ..USUAL },
];

/// A placement that some attributes state.
pub struct Stated<'a> {
    attributes: &'a Attributes,
    custom: &'static Custom,
}

impl<'a> Stated<'a> {
    /// The first among the attributes of an array and of its groups.
    pub fn find(all: impl Iterator<Item = &'a Attributes>, shape: &[usize]) -> Option<Self> {
        let is_stated = |stated @ &Self { attributes, custom }: &Self| {
            let numbers = stated.numbers(custom.steps);
            let is_size = numbers.iter().all(|&number| shape.contains(&(number as usize)) && number > 8.0);
            let is_identity = numbers == [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
            match custom.form {
                Form::ArrayOrder => !numbers.is_empty(),
                Form::Xyz if custom.steps == "step" => {
                    numbers.len() == 3
                        && ["name", "chimera_map_version", "chimera_version"].iter().any(|name| attributes.has(name))
                }
                // A picture's resolution may be its size.
                _ => numbers.len() > 1 && !(custom.form == Form::ArrayOrderList && is_size) && !is_identity,
            }
        };
        all.flat_map(|attributes| CUSTOMS.iter().map(move |custom| Self { attributes, custom })).find(is_stated)
    }

    fn numbers(&self, names: &'static str) -> Vec<f64> {
        match self.custom.form {
            Form::Separate => {
                "xyz".chars().flat_map(|axis| self.attributes.numbers(&format!("{names}{axis}"))).collect()
            }
            _ => self.attributes.first_of(names).map(|name| self.attributes.numbers(name)).unwrap_or_default(),
        }
    }

    fn texts(&self, names: &'static str) -> &[String] {
        self.attributes.first_of(names).map_or(&[], |name| self.attributes.texts(name))
    }

    pub fn name_axes(&self, dimensions: &mut [Dimension]) {
        let names = match self.texts(self.custom.axes) {
            [letters] => letters.chars().map(String::from).collect(),
            names => names.to_vec(),
        };
        if names.len() == dimensions.len() {
            for (dimension, name) in dimensions.iter_mut().zip(names).filter(|(own, _)| own.name.is_empty()) {
                // funlib marks an axis that is not of space.
                dimension.name = if name.ends_with('^') { "c".into() } else { name };
            }
        }
    }

    /// `names` has a character for each axis of the array. `factors` are those of `downsampling`.
    pub fn place(&self, names: &str, factors: DVec3, header: &mut Header, request: &Request) -> Result<()> {
        let name = self.attributes.first_of(self.custom.steps).unwrap_or(self.custom.steps);
        let Some((affine, units)) = self.affine(names) else {
            if !request.is_placed_by_user && request.axes.is_none() {
                bail!(Unsupported, "the attribute '{name}' does not fit the array's axes; mend it, or give {SPACING}");
            }
            return Ok(());
        };
        // A coarse voxel lies at the middle of those that it averages.
        let affine = affine * DAffine3::from_mat3_translation(DMat3::from_diagonal(factors), (factors - 1.0) / 2.0);
        header.placement = Placement::new(affine, header.placement.named_axes);
        header.placement.system.units = units;
        if !request.is_placed_by_user {
            let steps = header.placement.spacing().to_array().map(rounded).join(", ");
            header.notes.push(format!("by the attribute '{name}', the steps along x, y and z are {steps}"));
        }
        Ok(())
    }

    /// Gives coordinates to the axes that have none, where others have.
    pub fn complete(&self, names: &str, shape: &[usize], dimensions: &mut [Dimension]) {
        let Some((affine, units)) = self.affine(names) else { return };
        for ((name, &size), dimension) in names.chars().zip(shape).zip(dimensions) {
            let Some(axis) =
                "xyz".find(name).filter(|_| dimension.coordinates.is_empty() && size as u64 <= MAX_COORDINATES)
            else {
                continue;
            };
            dimension.coordinates =
                (0..size).map(|index| affine.transform_point3(DVec3::AXES[axis] * index as f64)[axis]).collect();
            dimension.attributes.0.extend(units.map(|unit| ("units".into(), Attribute::Text(unit.name().into()))));
        }
    }

    /// For the indices in the order x, y, z.
    fn affine(&self, names: &str) -> Option<(DAffine3, Option<Unit>)> {
        let Custom { steps, origin, units, unit, form, .. } = *self.custom;
        // Only ITK's images have a direction, and they list their axes from x.
        let direction = self.attributes.numbers("direction").try_into().ok().filter(|_| form == Form::ArrayOrder);
        let form = if direction.is_some() { Form::Xyz } else { form };
        let direction = direction.map_or(DMat3::IDENTITY, |rows| DMat3::from_cols_array(&rows).transpose());
        let spatial = names.replace(['c', 't'], "");
        // The place of each of x, y and z in a list of so many entries.
        let places = |count: usize| {
            let order = match count {
                1 => return Some([Some(0); 3]),
                _ if matches!(form, Form::Xyz | Form::Separate) => "xyz"[..count.min(3)].to_owned(),
                // A pixel's size leaves the slices a step of 1 apart.
                _ => [&*spatial, names, "zyx", &spatial.replace('z', "")]
                    .into_iter()
                    .find(|order| order.len() == count)?
                    .to_owned(),
            };
            "xy".chars().all(|name| order.contains(name)).then(|| ['x', 'y', 'z'].map(|name| order.find(name)))
        };
        let vector = |numbers: &[f64], absent: f64| match numbers.len() {
            0 => Some(DVec3::splat(absent)),
            count => Some(DVec3::from(places(count)?.map(|place| place.map_or(absent, |place| numbers[place])))),
        };
        // A text may end in its unit.
        let own_unit = self.attributes.first_of(steps).and_then(|name| self.attributes.words(name).last());
        let own_unit = own_unit.filter(|word| Unit::named(word).is_some()).map(|word| [word.to_owned()]);
        let units = own_unit.as_ref().map_or(self.texts(units), |own| own);
        let units = places(units.len()).unwrap_or_default().map(|place| Unit::named(units.get(place?)?));
        let factors = units.map(|own| own.zip(units[0]).map_or(1.0, |(own, common)| own.in_terms_of(common)));
        let of_map = |[a, b, c, d, e, f]: [f64; 6]| {
            from_rows([[a, b, 0.0, c + (a + b) / 2.0], [d, e, 0.0, f + (d + e) / 2.0], [0.0, 0.0, 1.0, 0.0]])
        };
        let affine = match (form, &self.numbers(steps)[..]) {
            (Form::GeoTransform, &[c, a, b, f, d, e]) => return Some((of_map([a, b, c, d, e, f]), None)),
            (Form::Matrix, &[a, b, c, d, e, f] | &[a, b, c, d, e, f, 0.0, 0.0, 1.0]) => {
                return Some((of_map([a, b, c, d, e, f]), None));
            }
            (Form::Matrix, entries) if matches!(entries.len(), 12 | 16) && spatial.len() == 3 => {
                let stated = from_rows(*entries.as_chunks().0.first_chunk()?);
                let [x, y, z] = places(3)?.map(|place| stated.matrix3.col(place.unwrap_or(0)));
                DAffine3::from_cols(x, y, z, stated.translation)
            }
            (Form::GeoTransform | Form::Matrix, _) => return None,
            (_, steps) => {
                // A single offset is more likely that of the values.
                let origin = Some(self.numbers(origin)).filter(|origin| origin.len() > 1).unwrap_or_default();
                let steps = vector(steps, 1.0).filter(|steps| steps.cmpne(DVec3::ZERO).all())?;
                DAffine3::from_mat3_translation(direction * DMat3::from_diagonal(steps), vector(&origin, 0.0)?)
            }
        };
        Some((DAffine3::from_scale(factors.into()) * affine, units[0].or(unit)))
    }
}

/// How many voxels of the finest level one of this level spans along x, y and z, as N5 states it.
pub fn downsampling(attributes: &Attributes) -> DVec3 {
    attributes.numbers("downsamplingFactors").try_into().map_or(DVec3::ONE, DVec3::from_array)
}
