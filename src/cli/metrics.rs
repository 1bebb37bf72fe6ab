//! The keys under which measures are printed.

use serde_json::{Value, json};

use super::record::Record;
use crate::contour;
use crate::formats::contour::Figure;
use crate::geometry::{Bounds, Plane, Space, Unit, rows};
use crate::grid::{Header, Level};
use crate::mesh::{Closure, Inspection, Measures, Object};

const XYZ: &[&str] = &["x", "y", "z"];

fn ends(bounds: Bounds, axes: usize) -> Option<Value> {
    (!bounds.is_empty()).then(|| json!([bounds.min.to_array()[..axes], bounds.max.to_array()[..axes]]))
}

impl Record {
    pub fn grid(self, header: &Header) -> Self {
        let placement = &header.placement;
        self.with("dims", header.named_dims())
            .with("dtype", header.file_type.name())
            .with("frames", header.frames)
            .measure("spacing", placement.spacing().to_array(), 1)
            .with("affine", json!(rows(placement.named_affine())))
            .units(placement.system.units)
            .with("space", placement.system.space.map(Space::name))
    }

    /// Which contour this is. `plane` is given where it is worth a mention.
    pub fn figure(mut self, figure: &Figure, plane: Option<Plane>) -> Self {
        if let Some(layer) = figure.layer {
            self = self.with("layer", layer);
        }
        if let Some(plane) = plane {
            self = self.measure("offset", plane.offset, 1);
        }
        match figure.levels() {
            (level, None) => self.with("level", level),
            (lower, Some(upper)) => self.with("level", lower).with("upper", upper),
        }
    }

    pub fn outline(self, measures: &contour::Measures, plane: Option<Plane>, units: Option<Unit>) -> Self {
        let record = self
            .with("polygons", measures.polygons)
            .with("holes", measures.holes)
            .with("open_lines", measures.open_lines)
            .measure("area", measures.area(), 2)
            .measure("perimeter", measures.perimeter, 1)
            .compound("centroid", measures.centroid().map(|centroid| centroid.to_array()), 1, &XYZ[..2])
            .compound("bounds", ends(measures.bounds, 2), 1, &["min_x", "min_y", "max_x", "max_y"])
            .units(units);
        let Some(plane) = plane else { return record };
        let [point, normal, x, y] = [plane.normal * plane.offset, plane.normal, plane.axes[0], plane.axes[1]]
            .map(|vector| (vector + 0.0).to_array());
        let parts = &["x", "y", "z", "normal_x", "normal_y", "normal_z"];
        record
            .compound("world_centroid", measures.centroid().map(|centroid| plane.to_world(centroid).to_array()), 1, XYZ)
            .compound("plane", json!({ "point": point, "normal": normal, "x_axis": x, "y_axis": y }), 0, parts)
    }

    /// Nothing for an object that is no label.
    pub fn label(self, object: &Object) -> Self {
        let Some(label) = &object.label else { return self };
        let record = self.with("label", json!(label.value));
        let record = if let Some(layer) = label.layer { record.with("layer", layer) } else { record };
        record.with("name", label.is_named.then_some(&*object.name)).with("voxels", label.voxels)
    }

    pub fn measures(self, measures: &Measures, units: Option<Unit>) -> Self {
        self.with("vertices", measures.vertices)
            .with("triangles", measures.triangles)
            .measure("area", measures.area(), 2)
            .measure("volume", measures.volume(), 3)
            .compound("centroid", measures.centroid().map(|centroid| centroid.to_array()), 1, XYZ)
            .compound("bounds", ends(measures.bounds, 3), 1, &["min_x", "min_y", "min_z", "max_x", "max_y", "max_z"])
            .with("closed", measures.closure != Closure::Open)
            .units(units)
    }

    pub fn inspection(self, inspection: &Inspection) -> Self {
        let tensor = &["xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"];
        let record = self
            .with("components", inspection.components)
            .with("euler", inspection.euler)
            .with("genus", inspection.genus)
            .with("sphericity", inspection.sphericity())
            .compound("inertia", json!(inspection.inertia), 5, tensor);
        inspection
            .defects
            .iter()
            .fold(record, |record, defect| record.with(defect.key, defect.count))
            .with("solid", inspection.is_solid())
    }

    pub fn level(self, level: Option<Level>) -> Self {
        let Some(level) = level else { return self };
        self.with("level", level.value).with("inside", level.inside.name())
    }
}
