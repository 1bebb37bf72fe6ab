//! The morphology features of the Image Biomarker Standardisation Initiative (Zwanenburg and others, 2020).
//!
//! They are defined for a mask: by its voxels' centres, and by its plain marched mesh.

use std::borrow::Cow;
use std::f64::consts::PI;

use glam::{DAffine3, DMat3, DVec3, IVec3};

use super::{Spans, hull};
use isomarch_core::error::Result;
use isomarch_core::geometry::{Bounds, outer_product, singular_values};
use isomarch_core::grid::{Grid, Header, Level, Placement, SampleType};
use isomarch_core::march::{Border, Extraction, Settings, Topology};
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Inspection, TriangleMesh};
use isomarch_core::observer::UNOBSERVED;

/// The IBSI's morphology features of an object.
#[derive(Debug, Clone, PartialEq)]
pub struct Morphology([f64; 23]);

impl Morphology {
    /// Each tag, with the power of the length in its unit.
    #[doc(hidden)]
    pub const TAGS: [(&str, usize); 23] = [
        ("morph_volume", 3),
        ("morph_vol_approx", 3),
        ("morph_area_mesh", 2),
        ("morph_av", 0),
        ("morph_comp_1", 0),
        ("morph_comp_2", 0),
        ("morph_sph_dispr", 0),
        ("morph_sphericity", 0),
        ("morph_asphericity", 0),
        ("morph_diam", 1),
        ("morph_pca_maj_axis", 1),
        ("morph_pca_min_axis", 1),
        ("morph_pca_least_axis", 1),
        ("morph_pca_elongation", 0),
        ("morph_pca_flatness", 0),
        ("morph_vol_dens_aabb", 0),
        ("morph_area_dens_aabb", 0),
        ("morph_vol_dens_aee", 0),
        ("morph_area_dens_aee", 0),
        ("morph_vol_dens_conv_hull", 0),
        ("morph_area_dens_conv_hull", 0),
        ("morph_com", 1),
        ("morph_integ_int", 0),
    ];

    /// So many of the last tags need intensities.
    #[doc(hidden)]
    pub const OF_INTENSITIES: usize = 2;

    /// The feature that has this tag, such as `morph_sphericity`, if it is defined for the object.
    pub fn get(&self, tag: &str) -> Option<f64> {
        self.features().find(|feature| feature.0 == tag).map(|feature| feature.1)
    }

    /// The tag and the value of each feature that is defined for the object.
    pub fn features(&self) -> impl Iterator<Item = (&'static str, f64)> {
        Self::TAGS.into_iter().map(|(tag, _)| tag).zip(self.0).filter(|(_, value)| value.is_finite())
    }

    /// Of the samples of a lattice that lie within a surface. `None` if there are none.
    #[doc(hidden)]
    pub fn of_mask(surface: &TriangleMesh, spans: &Spans, lattice: &Placement) -> Result<Option<Self>> {
        let Some(first) = spans.samples().next() else { return Ok(None) };
        let mesh = match is_marched_mask(surface, lattice) {
            true => Cow::Borrowed(surface),
            false => Cow::Owned(marched(spans, lattice)?),
        };
        let base = lattice.position(first.as_dvec3());
        let (mut count, mut sum, mut products) = (0.0, DVec3::ZERO, DMat3::ZERO);
        for offset in spans.samples().map(|at| lattice.position(at.as_dvec3()) - base) {
            (count, sum, products) = (count + 1.0, sum + offset, products + outer_product(offset));
        }
        let variances = singular_values((products - outer_product(sum) / count) / f64::max(count - 1.0, 1.0));
        let steps = lattice.affine.matrix3;
        let along = steps.x_axis.normalize();
        let across = steps.y_axis.reject_from_normalized(along).normalize();
        let axes = DMat3::from_cols(along, across, along.cross(across));
        Ok(Self::of(&mesh, voxel_volume(spans, lattice), variances.map(|(variance, _)| variance), axes))
    }

    /// For a mesh that has no grid, with the moments of its solid in place of those of voxels.
    #[doc(hidden)]
    pub fn of_solid(mesh: &TriangleMesh) -> Option<Self> {
        let variances = Inspection::of_shell(mesh).axes()?.map(|(length, _)| length * length / 20.0);
        Self::of(mesh, f64::NAN, variances, DMat3::IDENTITY)
    }

    /// `axes` are those of the bounding box.
    fn of(mesh: &TriangleMesh, voxel_volume: f64, variances: [f64; 3], axes: DMat3) -> Option<Self> {
        let (volume, area) = (mesh.volume()?.abs(), mesh.area());
        let [hull_volume, hull_area, diameter] = hull::sizes(mesh)?;
        // Voxels in one plane leave only rounding across it.
        let [a, b, c] =
            variances.map(|variance| if variance > 1e-12 * variances[0] { 2.0 * variance.sqrt() } else { 0.0 });
        let Bounds { min, max } =
            Bounds::of(mesh.vertices.iter().map(|&vertex| axes.transpose() * DVec3::from(vertex)));
        let sides @ DVec3 { x, y, z } = max - min;
        let compactness = 36.0 * PI * volume.powi(2) / area.powi(3);
        let sphericity = compactness.cbrt();
        Some(Self([
            volume,
            voxel_volume,
            area,
            area / volume,
            volume / (PI * area.powi(3)).sqrt(),
            compactness,
            sphericity.recip(),
            sphericity,
            sphericity.recip() - 1.0,
            diameter,
            2.0 * a,
            2.0 * b,
            2.0 * c,
            b / a,
            c / a,
            volume / sides.element_product(),
            area / (2.0 * (x * y + y * z + z * x)),
            volume / (4.0 / 3.0 * PI * a * b * c),
            if c > 0.0 { area / ellipsoid_area([a, b, c]) } else { f64::NAN },
            volume / hull_volume,
            area / hull_area,
            f64::NAN,
            f64::NAN,
        ]))
    }

    /// Adds the features that need the value of each sample within some spans.
    #[doc(hidden)]
    pub fn with_intensities(mut self, spans: &Spans, lattice: &Placement, values: &[f64]) -> Self {
        let samples = || spans.samples().map(|at| lattice.position(at.as_dvec3())).zip(values.iter().copied());
        let centre = samples().map(|(position, _)| position).sum::<DVec3>() / values.len() as f64;
        let (mut count, mut mass, mut moment) = (0.0, 0.0, DVec3::ZERO);
        for (position, value) in samples().filter(|(_, value)| !value.is_nan()) {
            (count, mass, moment) = (count + 1.0, mass + value, moment + (position - centre) * value);
        }
        let [volume, .., shift, integral] = &mut self.0;
        (*shift, *integral) = ((moment / mass).length(), *volume * mass / count);
        self
    }
}

/// The standard's series in Legendre polynomials, to its 20th term. It is not the true area.
fn ellipsoid_area([a, b, c]: [f64; 3]) -> f64 {
    let [alpha, beta] = [b, c].map(|axis| 1.0 - (axis / a).powi(2));
    // Each term is (αβ)^ν P_ν((α² + β²) / 2αβ). Its recurrence needs only the squares, and no division by zero.
    let (mut before, mut term, mut sum) = (0.0, 1.0, 0.0);
    for order in (0..=20).map(f64::from) {
        sum += term / (1.0 - 4.0 * order * order);
        let next = ((order + 0.5) * (alpha + beta) * term - order * alpha * beta * before) / (order + 1.0);
        (before, term) = (term, next);
    }
    4.0 * PI * a * b * sum
}

fn voxel_volume(spans: &Spans, lattice: &Placement) -> f64 {
    let of_span = |span: &super::Span| {
        let (first, count) = (span.indices(span.samples().start.into()), span.samples().len() as f64);
        let side = |axis: DVec3, count: f64| {
            lattice.position(first + axis * (count - 0.5)) - lattice.position(first - axis * 0.5)
        };
        DMat3::from_cols(side(DVec3::X, count), side(DVec3::Y, 1.0), side(DVec3::Z, 1.0)).determinant().abs()
    };
    spans.0.iter().map(of_span).sum()
}

/// Whether each vertex is halfway along an edge of the lattice, and no triangle is larger than a cell.
fn is_marched_mask(mesh: &TriangleMesh, lattice: &Placement) -> bool {
    let indices = lattice.indices();
    let is_halfway = |&vertex: &[f64; 3]| {
        let at = indices(vertex.into());
        let offsets = (at - at.round()).abs();
        offsets.max_element() > 0.499 && offsets.element_sum() < 0.503
    };
    mesh.deviation.is_none() && mesh.vertices.iter().all(is_halfway)
}

/// The plain mesh of the samples within some spans.
fn marched(spans: &Spans, lattice: &Placement) -> Result<TriangleMesh> {
    let [first, last] = spans.samples().fold([IVec3::MAX, IVec3::MIN], |[min, max], at| [min.min(at), max.max(at)]);
    let dims = (last - first + 1).to_array().map(|side| side as usize);
    let mut header = Header::new(dims, SampleType::U8)?;
    // The steps decide which way each cell is cut.
    header.placement.affine = DAffine3::from_mat3(lattice.affine.matrix3);
    header.placement.system = lattice.system;
    expect::<u8>(header.samples() as usize);
    let mut mask = vec![0u8; header.samples() as usize];
    for at in spans.samples().map(|at| at - first) {
        mask[(at.z as usize * dims[1] + at.y as usize) * dims[0] + at.x as usize] = 1;
    }
    let (to_indices, grid) = (header.placement.affine.inverse(), Grid::from_samples(header, mask));
    let (border, topology, transform) = (Border::Voxel, Topology::Classic, DAffine3::IDENTITY);
    let extraction = Extraction::new(&grid, Settings { level: Level::OF_LABELS, border, topology, transform })?;
    let (mut mesh, _) = TriangleMesh::collect(&extraction, UNOBSERVED)?;
    for vertex in &mut mesh.vertices {
        let halves = (2.0 * to_indices.transform_point3((*vertex).into())).round();
        *vertex = lattice.position(halves / 2.0 + first.as_dvec3()).into();
    }
    Ok(mesh)
}
