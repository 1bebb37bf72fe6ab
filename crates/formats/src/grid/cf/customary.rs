//! The attributes by which programs place an array that has no coordinates.

use glam::{DAffine3, DMat3, DVec3};

use super::{Attributes, Dimension};
use crate::grid::Request;
use isomarch_core::error::Result;
use isomarch_core::geometry::{Unit, from_rows};
use isomarch_core::grid::{Header, Placement};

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
    steps: "voxel_size voxelSize voxelsize VoxelSize pixel_size pixelSize spacing",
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
    pub fn find(all: impl Iterator<Item = &'a Attributes>) -> Option<Self> {
        let is_stated = |stated: &Self| match (stated.numbers(stated.custom.steps).len(), stated.custom.form) {
            (count, Form::ArrayOrder) => count > 0,
            (count, Form::Xyz) if stated.custom.steps == "step" => count == 3 && stated.attributes.has("origin"),
            (count, _) => count > 1,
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

    /// `names` has a character for each axis of the array.
    pub fn place(&self, names: &str, header: &mut Header, request: &Request) -> Result<()> {
        let Some((affine, units)) = self.affine(names) else {
            let name = self.attributes.first_of(self.custom.steps).unwrap_or(self.custom.steps);
            return request.check_may_ignore(&format!("the attribute '{name}', which does not fit the axes,"));
        };
        header.placement = Placement::new(affine, header.placement.named_axes);
        header.placement.system.units = units;
        Ok(())
    }

    /// For the indices in the order x, y, z.
    fn affine(&self, names: &str) -> Option<(DAffine3, Option<Unit>)> {
        let Custom { steps, origin, units, unit, form, .. } = *self.custom;
        let spatial = names.replace(['c', 't'], "");
        // The place of each of x, y and z in a list of so many entries.
        let places = |count: usize| {
            let order = match count {
                1 => return Some([Some(0); 3]),
                _ if matches!(form, Form::Xyz | Form::Separate) => &"xyz"[..count.min(3)],
                _ => [&*spatial, names, "zyx"].into_iter().find(|order| order.len() == count)?,
            };
            spatial.chars().all(|name| order.contains(name)).then(|| ['x', 'y', 'z'].map(|name| order.find(name)))
        };
        let vector = |numbers: &[f64], absent: f64| match numbers.len() {
            0 => Some(DVec3::splat(absent)),
            count => Some(DVec3::from(places(count)?.map(|place| place.map_or(absent, |place| numbers[place])))),
        };
        let units = self.texts(units);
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
                DAffine3::from_mat3_translation(DMat3::from_diagonal(steps), vector(&origin, 0.0)?)
            }
        };
        Some((DAffine3::from_scale(factors.into()) * affine, units[0].or(unit)))
    }
}
