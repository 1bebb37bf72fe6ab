//! The keys under which a mesh's measures are printed.

use serde_json::json;

use super::report::Record;
use crate::geometry::Unit;
use crate::grid::Level;
use crate::mesh::Measures;

impl Record {
    pub fn measures(self, measures: &Measures, units: Option<Unit>) -> Self {
        let bounds = measures.bounds;
        self.with("vertices", measures.vertices)
            .with("triangles", measures.triangles)
            .measure("area", measures.area(), 2)
            .measure("volume", measures.volume(), 3)
            .measure("centroid", measures.centroid().map(|centroid| centroid.to_array()), 1)
            .measure("bounds", (!bounds.is_empty()).then(|| json!([bounds.min.to_array(), bounds.max.to_array()])), 1)
            .with("closed", !measures.is_open)
            .units(units)
    }

    pub fn level(self, level: Level) -> Self {
        self.with("level", level.value).with("inside", level.inside.name())
    }
}
