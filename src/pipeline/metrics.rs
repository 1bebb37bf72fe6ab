//! The numbers that are reported of a surface. Each field is the JSON key of the same name.

use std::collections::BTreeSet;

use crate::distance::self_intersections;
use crate::geometry::Unit;
use crate::grid::{Inside, Level};
use crate::mesh::{Closure, Defect, Inspection, Label, Measures, Shells, Surface};
use crate::parallel;

/// What is known of a surface at no further cost once it is made.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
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
    /// Each kind of defect that was looked for, also those that do not occur.
    pub defects: Vec<Defect>,
    /// Whether there is no defect, and the volume is positive.
    pub solid: bool,
    /// With [`per_component`](MetricsOptions::per_component): the metrics of each, the largest area first.
    pub per_component: Vec<Metrics>,
}

/// The metrics that cost extra, and need the whole mesh in memory.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct MetricsOptions {
    /// Also looks for triangles that cut or touch others, as the defect `self_intersections`.
    pub intersections: bool,
    /// Also measures each connected surface on its own.
    pub per_component: bool,
}

/// The interface between two labels.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Contact {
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
    pub(super) fn all(surfaces: &[Surface], units: Option<Unit>) -> Vec<Self> {
        let labels = || surfaces.iter().map(|surface| surface.label.clone().unwrap_or_default());
        let chosen = BTreeSet::from_iter(labels().map(|label| (label.layer, label.value)));
        let mut contacts = Vec::new();
        for (label, areas) in labels().zip(parallel::map(surfaces, Surface::contacts)) {
            let is_own = |&(other, _): &(i128, f64)| other > label.value || !chosen.contains(&(label.layer, other));
            contacts.extend(areas.into_iter().filter(is_own).map(|(other, area)| Self {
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
    pub(super) fn new(measures: &Measures, label: Option<Label>, units: Option<Unit>, level: Option<Level>) -> Self {
        Self {
            label,
            vertices: measures.vertices,
            triangles: measures.triangles,
            area: measures.area(),
            volume: measures.volume(),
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
    pub(super) fn new(summary: Summary, inspection: Inspection) -> Self {
        Self {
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

impl MetricsOptions {
    pub(super) fn needs_whole_mesh(&self) -> bool {
        self.intersections || self.per_component
    }

    pub(super) fn measure(&self, surface: &Surface, units: Option<Unit>, level: Option<Level>) -> Metrics {
        let metrics = |part: &Surface, mut inspection: Inspection| {
            inspection.defects.extend(self.intersections.then(|| self_intersections(part)));
            Metrics::new(Summary::new(&inspection.measures, surface.label.clone(), units, level), inspection)
        };
        let mut whole = metrics(surface, Inspection::of(surface));
        if self.per_component {
            let shells = Shells::of(surface).split(surface);
            whole.per_component = parallel::map(&shells, |shell| metrics(shell, Inspection::of_shell(shell)));
            whole.per_component.sort_by(|a, b| b.summary.area.total_cmp(&a.summary.area));
        }
        whole
    }
}
