//! The numbers that are reported of a contour. Each field is the JSON key of the same name.

use glam::DVec3;

use crate::options::ContourOptions;
use isomarch_core::contour::Measures;
use isomarch_core::geometry::{Plane, Unit};
use isomarch_core::mesh::Label;
use isomarch_formats::contour::{Drawing, Figure};

/// Of one level, band or label on one plane, or of one of its polygons.
#[derive(Debug, Clone)]
pub struct ContourSummary {
    pub layer: Option<usize>,
    /// In place of a level.
    pub label: Option<Label>,
    pub level: f64,
    /// The upper level of a band.
    pub upper: Option<f64>,
    pub polygon: Option<usize>,
    pub polygons: usize,
    pub holes: usize,
    pub open_lines: usize,
    pub area: Option<f64>,
    pub perimeter: f64,
    pub centroid: Option<[f64; 2]>,
    pub bounds: Option<[[f64; 2]; 2]>,
    pub units: Option<Unit>,
    /// `None` for a flat grid that lies along x and y.
    pub plane: Option<PlaneSummary>,
}

/// Where a contour lies in space.
#[derive(Debug, Clone)]
pub struct PlaneSummary {
    pub offset: f64,
    pub world_centroid: Option<[f64; 3]>,
    pub point: [f64; 3],
    pub normal: [f64; 3],
    pub x_axis: [f64; 3],
    pub y_axis: [f64; 3],
}

impl ContourOptions {
    pub(super) fn summaries(&self, drawing: &Drawing, per_polygon: bool) -> Vec<ContourSummary> {
        let mut summaries = Vec::new();
        for figure in &drawing.figures {
            let summary = |polygon, measures| self.summary(figure, polygon, measures, drawing.system.units);
            if per_polygon {
                summaries.extend(
                    figure
                        .contour
                        .polygons()
                        .enumerate()
                        .map(|(index, polygon)| summary(Some(index), polygon.measures())),
                );
            } else {
                summaries.push(summary(None, figure.contour.measures()));
            }
        }
        summaries
    }

    fn summary(
        &self,
        figure: &Figure,
        polygon: Option<usize>,
        measures: Measures,
        units: Option<Unit>,
    ) -> ContourSummary {
        let (level, upper) = figure.levels();
        let bounds = measures.bounds;
        let plane = Some(figure.plane).filter(|plane| self.cuts_a_volume() || plane.normal != DVec3::Z);
        ContourSummary {
            layer: figure.layer,
            label: figure.label.clone().map(|(label, _)| label),
            level,
            upper,
            polygon,
            polygons: measures.polygons,
            holes: measures.holes,
            open_lines: measures.open_lines,
            area: measures.area(),
            perimeter: measures.perimeter,
            centroid: measures.centroid().map(Into::into),
            bounds: (!bounds.is_empty()).then(|| [bounds.min, bounds.max].map(|corner| corner.truncate().into())),
            units,
            plane: plane.map(|plane| PlaneSummary::new(plane, &measures)),
        }
    }
}

impl PlaneSummary {
    fn new(plane: Plane, measures: &Measures) -> Self {
        // Adding zero turns −0 into 0.
        let [point, normal, x_axis, y_axis] = [plane.normal * plane.offset, plane.normal, plane.axes[0], plane.axes[1]]
            .map(|vector| (vector + 0.0).into());
        let world_centroid = measures.centroid().map(|centroid| plane.to_world(centroid).into());
        Self { offset: plane.offset, world_centroid, point, normal, x_axis, y_axis }
    }
}
