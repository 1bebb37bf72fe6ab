//! The part of a block's mesh that one round of sharpening may change: what lies near its features, within some layers.

use std::ops::Range;

use glam::{DVec3, IVec3};

use super::Marched;
use super::cell_set::CellSet;
use super::feature::Feature;
use isomarch_core::mesh::VertexSite;

pub struct Zone<'a> {
    pub marched: &'a Marched<'a>,
    pub layers: Range<usize>,
    /// The z, as an index, between which vertices must lie if their triangles are to change.
    heights: Range<f64>,
    /// The positions at which the edges of the near vertices start.
    pub near: CellSet,
}

impl<'a> Zone<'a> {
    /// With nothing near yet.
    pub fn new(marched: &'a Marched, layers: Range<usize>) -> Self {
        let margin = 0.01 + marched.block.clearance;
        let low = if layers.start == 0 { f64::NEG_INFINITY } else { layers.start as f64 - 1.0 + margin };
        let high = if layers.end > marched.dims.z as usize { f64::INFINITY } else { layers.end as f64 - 1.0 - margin };
        Self { marched, near: CellSet::new(marched.dims, &layers), layers, heights: low..high }
    }

    /// Whether a point is clear of the planes that the layers share with the rest of the grid.
    pub fn holds(&self, point: DVec3) -> bool {
        self.heights.contains(&(self.marched.to_indices)(point).z)
    }

    /// The least and the greatest position from which an edge starts, in the cells that a box around some points meets.
    pub fn box_around(&self, points: impl IntoIterator<Item = DVec3>) -> [IVec3; 2] {
        let indices = points.into_iter().map(self.marched.to_indices);
        let (least, most) =
            indices.fold((DVec3::INFINITY, DVec3::NEG_INFINITY), |(least, most), at| (least.min(at), most.max(at)));
        let margin = self.marched.block.clearance;
        [(least - margin).floor().as_ivec3(), (most + margin).floor().as_ivec3() + 1]
    }

    pub fn take_in(&mut self, feature: &Feature) {
        let [least, most] = self.box_around(feature.points());
        self.near.insert([least.min(feature.cell) - 1, most.max(feature.cell + 1) + 1]);
    }

    #[inline]
    pub fn is_near(&self, site: VertexSite) -> bool {
        match site {
            VertexSite::Edge { start, .. } => self.near.contains(start.into()),
            VertexSite::Cell => true,
        }
    }

    /// The marched triangles that have a near vertex, in order.
    pub fn triangles(&self) -> Vec<usize> {
        let patch = self.marched.patch;
        let mut triangles = self.marched.triangles_in(self.layers.clone());
        let used = patch.triangles[triangles.clone()].as_flattened();
        let (first, last) =
            used.iter().fold((u32::MAX, 0), |(first, last), &vertex| (first.min(vertex), last.max(vertex)));
        let sites = patch.sites.get(first as usize..=last as usize).unwrap_or_default();
        let is_near = Vec::from_iter(sites.iter().map(|&site| self.is_near(site)));
        let has_near = |&index: &usize| {
            patch.triangles[index].iter().fold(false, |any, &vertex| any | is_near[(vertex - first) as usize])
        };
        triangles.by_ref().filter(has_near).collect()
    }
}
