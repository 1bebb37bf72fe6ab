//! The numbers that are reported of a surface. Each field is the JSON key of the same name, or a group of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::options::MetricsOptions;
use isomarch_core::geometry::Unit;
use isomarch_core::grid::Inside;
use isomarch_core::mesh::{Closure, Defect, Endless, Identity, Inspection, Label, Measures, Surface};
use isomarch_core::parallel;
use isomarch_ops::measure::{Hull, Morphology, Thickness, Values, Wall};

/// What is known of a surface at no further cost once it is made.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The name of its input, if there are several.
    pub input: Option<String>,
    /// Its frame, if a range of them was asked for.
    pub frame: Option<usize>,
    /// Its name, if it is one of several objects in a mesh file.
    pub name: Option<String>,
    /// Which body it is, counted from the largest, if surfaces are [split](crate::SceneOptions::split).
    pub body: Option<usize>,
    /// The label that the surface encloses, if the grid was meshed by label.
    pub label: Option<Label>,
    /// The number of vertices.
    pub vertices: u64,
    /// The number of triangles.
    pub triangles: u64,
    /// The sum of the triangles' areas.
    pub area: f64,
    /// The enclosed volume, negative if the surface is inside out. `None` if it is open or its winding is mixed.
    pub volume: Option<f64>,
    /// The centre of mass of the enclosed solid.
    pub centroid: Option<[f64; 3]>,
    /// The least and the greatest x, y and z. `None` for an empty surface.
    pub bounds: Option<[[f64; 3]; 2]>,
    /// Whether the surface has no holes.
    pub closed: bool,
    /// How far the surface is from the unsimplified one where they differ most. `None` unless it has been simplified.
    pub deviation: Option<f64>,
    /// The unit of the lengths, if it is known.
    pub units: Option<Unit>,
    /// The level, as given or guessed. `None` for a mesh file.
    pub level: Option<f64>,
    /// The side of the level that is inside. `None` for a mesh file.
    pub inside: Option<Inside>,
}

/// All that `isomarch stats` reports of a surface.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// Area, volume and the like.
    pub summary: Summary,
    /// The number of connected surfaces. A cavity counts as one.
    pub components: u64,
    /// Vertices minus edges plus triangles.
    pub euler: i64,
    /// The handles of all components together. `None` unless the surface is a closed manifold.
    pub genus: Option<i64>,
    /// The area of a ball of the same volume, over the surface's area.
    pub sphericity: Option<f64>,
    /// The inertia tensor about the centroid, at density 1.
    pub inertia: Option<[[f64; 3]; 3]>,
    /// The axes of the solid ellipsoid that has the same moments, from end to end, the longest first.
    pub axis_lengths: Option<[f64; 3]>,
    /// A unit vector along each of those axes.
    pub axis_directions: Option<[[f64; 3]; 3]>,
    /// Whether it reaches the border of its grid, and so may be cut off. `None` for a mesh file.
    pub touches_border: Option<bool>,
    /// Its volume over that of its grid. `None` for a mesh file, or an open surface.
    pub volume_fraction: Option<f64>,
    /// For a mask or a label, the area of the object without the steps of its voxels, by Crofton's formula.
    pub smooth_area: Option<f64>,
    /// The part of the area that the border, a clip or a mask has made, where that is known.
    pub cap_area: Option<f64>,
    /// With [`hull`](MetricsOptions::hull), unless the surface is empty.
    pub hull: Option<Hull>,
    /// With [`hull`](MetricsOptions::hull): the volume over that of the hull.
    pub solidity: Option<f64>,
    /// With [`thickness`](MetricsOptions::thickness), if the surface encloses a volume.
    pub thickness: Option<Thickness>,
    /// With [`min_wall`](MetricsOptions::min_wall), if there is a wall of less than twice that.
    pub thinnest_wall: Option<Wall>,
    /// With [`values`](MetricsOptions::values), if the surface encloses any of them.
    pub values: Option<Values>,
    /// With [`ibsi`](MetricsOptions::ibsi), if the surface encloses a voxel, or is a solid that has no grid.
    pub ibsi: Option<Morphology>,
    /// Each kind of defect that was looked for, also those that do not occur.
    pub defects: Vec<Defect>,
    /// Whether there is no defect, and the volume is positive.
    pub solid: bool,
    /// With [`per_component`](MetricsOptions::per_component): the metrics of each, the largest area first.
    pub per_component: Vec<Metrics>,
    /// What has a key, even without a value.
    pub(crate) asked: Arc<MetricsOptions>,
}

/// The interface between two labels.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// As in a [`Summary`].
    pub input: Option<String>,
    /// As in a [`Summary`].
    pub frame: Option<usize>,
    /// The label on one side.
    pub label: Label,
    /// The value of that on the other side, or 0 for the background and what lies beyond the grid. It is the greater of the two,
    /// unless only the first is among the labels that were chosen.
    pub other: i128,
    /// The area that they share.
    pub area: f64,
    /// The unit of the lengths, if it is known.
    pub units: Option<Unit>,
}

impl Contact {
    /// Each pair once.
    pub(crate) fn all(surfaces: &[Surface], units: Option<Unit>) -> Vec<Self> {
        let labels = || surfaces.iter().map(|surface| surface.label.clone().unwrap_or_default());
        let chosen = BTreeSet::from_iter(labels().map(|label| (label.layer, label.value)));
        let mut contacts = Vec::new();
        for ((label, areas), Surface { identity, .. }) in
            labels().zip(parallel::map(surfaces, Surface::contacts)).zip(surfaces)
        {
            let is_own = |&(other, _): &(i128, f64)| other > label.value || !chosen.contains(&(label.layer, other));
            contacts.extend(areas.into_iter().filter(is_own).map(|(other, area)| Self {
                input: identity.input.clone(),
                frame: identity.frame,
                label: label.clone(),
                other,
                area,
                units,
            }));
        }
        contacts
    }
}

impl Summary {
    /// `surface` need not have its triangles.
    pub(crate) fn new(measures: &Measures, surface: &Surface, units: Option<Unit>) -> Self {
        let Identity { input, object, level, frame, body, .. } = surface.identity.clone();
        Self {
            input,
            frame,
            name: object,
            body,
            label: surface.label.clone(),
            vertices: measures.vertices,
            triangles: measures.triangles,
            area: measures.area(),
            volume: surface.endless.map(|endless| endless.volume).or(measures.volume()),
            centroid: measures.centroid().map(Into::into),
            bounds: (!measures.bounds.is_empty()).then(|| [measures.bounds.min.into(), measures.bounds.max.into()]),
            closed: measures.closure != Closure::Open,
            deviation: measures.deviation,
            units,
            level: level.map(|level| level.value),
            inside: level.map(|level| level.inside),
        }
    }
}

impl Metrics {
    /// `surface` need not have its triangles.
    pub(crate) fn new(
        mut inspection: Inspection,
        surface: &Surface,
        touches_border: bool,
        units: Option<Unit>,
    ) -> Self {
        if let Some(Endless { components, euler, .. }) = surface.endless {
            (inspection.components, inspection.euler, inspection.genus) =
                (components, euler, Some(components as i64 - euler / 2));
            (inspection.measures.closure, inspection.inertia) = (Closure::Open, None);
        }
        let (summary, axes) = (Summary::new(&inspection.measures, surface, units), inspection.axes());
        let extent = surface.extent.as_ref().filter(|extent| !extent.is_of_heights);
        Self {
            axis_lengths: axes.map(|axes| axes.map(|(length, _)| length)),
            axis_directions: axes.map(|axes| axes.map(|(_, direction)| direction.into())),
            touches_border: extent.map(|_| touches_border),
            volume_fraction: summary.volume.zip(extent).map(|(volume, extent)| volume / extent.volume()),
            smooth_area: None,
            cap_area: None,
            hull: None,
            solidity: None,
            thickness: None,
            thinnest_wall: None,
            values: None,
            ibsi: None,
            asked: Arc::default(),
            summary,
            components: inspection.components,
            euler: inspection.euler,
            genus: inspection.genus,
            sphericity: inspection.sphericity(),
            inertia: inspection.inertia,
            solid: inspection.is_solid(),
            defects: inspection.defects,
            per_component: vec![],
        }
    }
}

impl Metrics {
    /// Whether a wall is thinner than [`min_wall`](crate::MetricsOptions::min_wall), by more than rounding.
    pub fn is_too_thin(&self) -> bool {
        self.thinnest_wall.zip(self.asked.min_wall).is_some_and(|(wall, least)| wall.thickness < 0.9999 * least)
    }
}
