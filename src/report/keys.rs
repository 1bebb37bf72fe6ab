//! The keys under which results are printed.

use serde_json::json;

use super::Row;
use crate::jobs::{ContourSummary, GridInfo, Outline};
use crate::output::grids::GridSummary;
use crate::{Comparison, Contact, Failure, Inside, Label, Metrics, Morphology, Space, Summary};

const XYZ: &[&str] = &["x", "y", "z"];
const BOUNDS: &[&str] = &["min_x", "min_y", "min_z", "max_x", "max_y", "max_z"];

impl Row {
    /// Adds the key only if there is a value.
    pub fn optional(self, key: &'static str, value: Option<impl Into<serde_json::Value>>) -> Self {
        if let Some(value) = value { self.with(key, value) } else { self }
    }

    /// What tells a surface from the others, except its level.
    pub fn object(self, Summary { input, frame, name, label, body, .. }: &Summary) -> Self {
        let row = self.optional("input", input.clone()).optional("frame", *frame);
        let row = match label {
            // The voxels are those of the whole label, and not of one of its bodies.
            Some(label) => row
                .label(label)
                .with("name", label.name.clone())
                .optional("voxels", body.is_none().then_some(label.voxels)),
            None => row.optional("name", name.clone()),
        };
        row.optional("body", *body)
    }

    fn label(self, label: &Label) -> Self {
        self.with("label", json!(label.value)).optional("layer", label.layer)
    }

    pub fn contact(self, Contact { input, frame, label, other, area, units }: &Contact) -> Self {
        let row = self.optional("input", input.clone()).optional("frame", *frame).label(label);
        row.with("other", json!(other)).measure("area", *area, 2).units(*units)
    }

    pub fn shape(self, metrics: &Metrics) -> Self {
        let directions = &["0_x", "0_y", "0_z", "1_x", "1_y", "1_z", "2_x", "2_y", "2_z"];
        let row = self.compound("axis_lengths", metrics.axis_lengths, 1, &["0", "1", "2"]);
        let row = row.compound("axis_directions", metrics.axis_directions, 0, directions);
        let is_of_grid = metrics.touches_border.is_some();
        let is_of_mask = metrics.smooth_area.is_some() || (is_of_grid && metrics.summary.label.is_some());
        row.when(is_of_grid, |row| {
            row.with("touches_border", metrics.touches_border).with("volume_fraction", metrics.volume_fraction)
        })
        .when(is_of_mask, |row| row.measure("smooth_area", metrics.smooth_area, 2))
        .when(is_of_grid || metrics.cap_area.is_some(), |row| row.measure("cap_area", metrics.cap_area, 2))
        .extras(metrics)
    }

    fn when(self, applies: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if applies { add(self) } else { self }
    }

    /// The measures that have been asked for.
    pub(super) fn extras(
        self,
        Metrics { hull, solidity, thickness, thinnest_wall, values, ibsi, asked, .. }: &Metrics,
    ) -> Self {
        let of_hull = |row: Self| {
            row.measure("hull_volume", hull.map(|hull| hull.volume), 3)
                .measure("hull_area", hull.map(|hull| hull.area), 2)
                .with("solidity", *solidity)
                .measure("max_diameter", hull.map(|hull| hull.max_diameter), 1)
                .measure("min_width", hull.map(|hull| hull.min_width), 1)
                .compound("box_lengths", hull.map(|hull| hull.box_lengths), 1, &["0", "1", "2"])
        };
        let of_thickness = |row: Self| {
            row.measure("thickness_mean", thickness.map(|each| each.mean), 1)
                .measure("thickness_std", thickness.map(|each| each.std), 1)
                .measure("thickness_max", thickness.map(|each| each.max), 1)
                .compound(
                    "thickness_percentiles",
                    thickness.map(|each| each.percentiles),
                    1,
                    &["5", "25", "50", "75", "95"],
                )
        };
        let of_wall = |row: Self| {
            row.measure("thinnest_wall", thinnest_wall.map(|wall| wall.thickness), 1).compound(
                "thinnest_wall_at",
                thinnest_wall.map(|wall| wall.position),
                1,
                XYZ,
            )
        };
        let of_values = |row: Self| {
            row.with("value_count", values.map(|each| each.count))
                .with("value_mean", values.map(|each| each.mean))
                .with("value_std", values.map(|each| each.std))
                .with("value_median", values.map(|each| each.median))
                .with("value_min", values.map(|each| each.min))
                .with("value_max", values.map(|each| each.max))
        };
        let of_ibsi = |row: Self| {
            let count = Morphology::TAGS.len() - if asked.values.is_some() { 0 } else { Morphology::OF_INTENSITIES };
            let feature = |tag| ibsi.as_ref().and_then(|features| features.get(tag));
            Morphology::TAGS[..count].iter().fold(row, |row, &(tag, power)| row.measure(tag, feature(tag), power))
        };
        self.when(asked.hull, of_hull)
            .when(asked.thickness, of_thickness)
            .when(asked.min_wall.is_some(), of_wall)
            .when(asked.values.is_some(), of_values)
            .when(asked.ibsi, of_ibsi)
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
            .compound("bounds", summary.bounds, 1, BOUNDS)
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

impl Summary {
    /// The JSON object that `isomarch mesh --json` prints.
    pub fn json(&self) -> String {
        Row::from(self).json()
    }
}

impl Failure {
    /// The JSON object that `isomarch mesh --json` prints for it. `spell` is as in [`Error::spelled`](crate::Error::spelled).
    pub fn json(&self, spell: impl Fn(&str) -> String) -> String {
        self.row(spell).json()
    }

    pub(crate) fn row(&self, spell: impl Fn(&str) -> String) -> Row {
        Row::default().with("input", &*self.input).with("error", self.error.spelled(spell))
    }
}

impl Metrics {
    /// The JSON object that `isomarch stats --json` prints, without the path.
    pub fn json(&self) -> String {
        Row::from(self).json()
    }
}

impl From<&Metrics> for Row {
    fn from(metrics @ Metrics { summary, .. }: &Metrics) -> Self {
        Self::default().object(summary).metrics(metrics).level(summary.level, summary.inside).shape(metrics)
    }
}

impl Comparison {
    /// The JSON object that `isomarch compare --json` prints.
    pub fn json(&self) -> String {
        Row::from(self).json()
    }
}

impl Contact {
    /// The JSON object that `isomarch stats --contacts --json` prints, without the path.
    pub fn json(&self) -> String {
        Row::default().contact(self).json()
    }
}

impl Outline {
    /// The JSON object that `isomarch contour --json` prints.
    pub fn json(&self) -> String {
        Row::from(&self.summary).json()
    }
}

impl From<&Summary> for Row {
    fn from(summary: &Summary) -> Self {
        Self::default().object(summary).measures(summary).level(summary.level, summary.inside)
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
            .with("std", info.deviation)
            .compound("bounds", [info.bounds.min, info.bounds.max].map(|corner| (corner + 0.0).to_array()), 1, BOUNDS)
    }
}

impl From<&Comparison> for Row {
    fn from(comparison: &Comparison) -> Self {
        let summary = &comparison.summary;
        Self::default()
            .object(summary)
            .optional("level", summary.level.filter(|_| comparison.has_levels))
            .measure("hausdorff", comparison.hausdorff, 1)
            .measure("hausdorff95", comparison.hausdorff95, 1)
            .measure("mean", comparison.mean, 1)
            .measure("rms", comparison.rms, 1)
            .measure("volume_a", comparison.volume_a, 3)
            .measure("volume_b", comparison.volume_b, 3)
            .units(summary.units)
            .with("dice", comparison.dice)
            .with("iou", comparison.iou)
            .optional("surface_dice", comparison.surface_dice)
    }
}

impl From<&ContourSummary> for Row {
    fn from(contour: &ContourSummary) -> Self {
        let mut row = Self::default().optional("layer", contour.layer);
        if let Some(plane) = &contour.plane {
            row = row.measure("offset", plane.offset, 1);
        }
        row = match &contour.label {
            Some(label) => row
                .with("label", json!(label.value))
                .optional("label_layer", label.layer)
                .with("name", label.name.clone()),
            None => row.with("level", contour.level),
        };
        row = row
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
