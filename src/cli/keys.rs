//! The keys under which results are printed.

use serde_json::json;

use super::row::Row;
use crate::pipeline::jobs::{ContourSummary, Distances, GridInfo, GridSummary};
use crate::{Contact, Inside, Label, Metrics, Space, Summary};

const XYZ: &[&str] = &["x", "y", "z"];

impl Row {
    /// Adds the key only if there is a value.
    fn optional(self, key: &'static str, value: Option<impl Into<serde_json::Value>>) -> Self {
        if let Some(value) = value { self.with(key, value) } else { self }
    }

    pub fn label(self, label: Option<&Label>) -> Self {
        let Some(label) = label else { return self };
        self.with("label", json!(label.value))
            .optional("layer", label.layer)
            .with("name", label.name.clone())
            .with("voxels", label.voxels)
    }

    pub fn contact(self, Contact { label, other, area, units }: &Contact) -> Self {
        let row = self.with("label", json!(label.value)).optional("layer", label.layer);
        row.with("other", json!(other)).measure("area", *area, 2).units(*units)
    }

    pub fn level(self, level: Option<f64>, inside: Option<Inside>) -> Self {
        self.optional("level", level).optional("inside", inside.map(Inside::name))
    }

    fn measures(self, summary: &Summary) -> Self {
        let row = self
            .with("vertices", summary.vertices)
            .with("triangles", summary.triangles)
            .measure("area", summary.area, 2)
            .measure("volume", summary.volume, 3)
            .compound("centroid", summary.centroid, 1, XYZ)
            .compound("bounds", summary.bounds, 1, &["min_x", "min_y", "min_z", "max_x", "max_y", "max_z"])
            .with("closed", summary.closed)
            .units(summary.units);
        if let Some(deviation) = summary.deviation { row.measure("deviation", deviation, 1) } else { row }
    }

    /// Without the label and the level.
    pub fn metrics(self, metrics: &Metrics) -> Self {
        let row = self
            .measures(&metrics.summary)
            .with("components", metrics.components)
            .with("euler", metrics.euler)
            .with("genus", metrics.genus)
            .with("sphericity", metrics.sphericity)
            .compound("inertia", metrics.inertia, 5, &["xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"]);
        metrics.defects.iter().fold(row, |row, defect| row.with(defect.name, defect.count)).with("solid", metrics.solid)
    }

    fn grid(self, grid: &GridSummary) -> Self {
        self.with("dims", grid.dims)
            .with("dtype", grid.dtype)
            .with("frames", grid.frames)
            .measure("spacing", grid.spacing, 1)
            .with("affine", grid.affine)
            .units(grid.units)
            .with("space", grid.space.map(Space::name))
    }
}

impl From<&Summary> for Row {
    fn from(summary: &Summary) -> Self {
        Self::default().label(summary.label.as_ref()).measures(summary).level(summary.level, summary.inside)
    }
}

impl From<&GridSummary> for Row {
    fn from(grid: &GridSummary) -> Self {
        Self::default().grid(grid)
    }
}

impl From<&GridInfo> for Row {
    fn from(info: &GridInfo) -> Self {
        Self::default()
            .with("format", info.format)
            .grid(&info.grid)
            .with("min", info.range.map(|[min, _]| min))
            .with("max", info.range.map(|[_, max]| max))
            .with("mean", info.mean)
            .with("missing", info.missing)
            .level(Some(info.level.value), Some(info.level.inside))
    }
}

impl From<&Distances> for Row {
    fn from(Distances { label, comparison, volumes, units }: &Distances) -> Self {
        Self::default()
            .label(label.as_ref())
            .measure("hausdorff", comparison.hausdorff, 1)
            .measure("hausdorff95", comparison.hausdorff95, 1)
            .measure("mean", comparison.mean, 1)
            .measure("rms", comparison.rms, 1)
            .measure("volume_a", volumes[0], 3)
            .measure("volume_b", volumes[1], 3)
            .units(*units)
    }
}

impl From<&ContourSummary> for Row {
    fn from(contour: &ContourSummary) -> Self {
        let mut row = Self::default().optional("layer", contour.layer);
        if let Some(plane) = &contour.plane {
            row = row.measure("offset", plane.offset, 1);
        }
        row = row
            .with("level", contour.level)
            .optional("upper", contour.upper)
            .optional("polygon", contour.polygon)
            .with("polygons", contour.polygons)
            .with("holes", contour.holes)
            .with("open_lines", contour.open_lines)
            .measure("area", contour.area, 2)
            .measure("perimeter", contour.perimeter, 1)
            .compound("centroid", contour.centroid, 1, &XYZ[..2])
            .compound("bounds", contour.bounds, 1, &["min_x", "min_y", "max_x", "max_y"])
            .units(contour.units);
        let Some(plane) = &contour.plane else { return row };
        let vectors =
            json!({ "point": plane.point, "normal": plane.normal, "x_axis": plane.x_axis, "y_axis": plane.y_axis });
        row.compound("world_centroid", plane.world_centroid, 1, XYZ).compound(
            "plane",
            vectors,
            0,
            &["x", "y", "z", "normal_x", "normal_y", "normal_z"],
        )
    }
}
