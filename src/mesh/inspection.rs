//! Everything that can be said of a mesh, and whether it is a solid.

use glam::DVec3;
use rayon::prelude::*;

use super::{Closure, Measures, Shells, Surface, Topology};

/// What keeps a mesh from being a solid.
#[derive(Debug, Clone, Copy)]
pub struct Defect {
    pub key: &'static str,
    pub count: u64,
    /// Where the first one is.
    pub place: Option<DVec3>,
}

pub struct Inspection {
    pub measures: Measures,
    pub components: usize,
    pub euler: i64,
    /// The handles of all components together.
    pub genus: Option<i64>,
    pub inertia: Option<[[f64; 3]; 3]>,
    pub defects: [Defect; 6],
}

impl Inspection {
    /// `is_alone` is false for one shell of a mesh, which may well be wound inwards.
    pub fn of(surface: &Surface, topology: &Topology, is_alone: bool) -> Self {
        let flat = || surface.triangles.par_iter().filter(|&&triangle| surface.normal(triangle) == DVec3::ZERO);
        let (shells, (mut measures, flat_count)) =
            rayon::join(|| Shells::of(surface), || (surface.measures(), flat().count()));
        measures.closure = topology.closure;
        let inside_out =
            if is_alone && topology.closure == Closure::Closed { shells.inside_out(surface) } else { vec![] };
        // A mesh that is inside out as a whole has a volume, with a minus sign.
        let turned =
            || Surface { triangles: surface.triangles.iter().map(|&[a, b, c]| [a, c, b]).collect(), ..surface.clone() };
        let is_sound = |surface: Surface| Shells::of(&surface).inside_out(&surface).is_empty();
        if !inside_out.is_empty() && !is_sound(turned()) {
            measures.closure = Closure::MixedWinding;
        }

        let along = |key, faults: super::Faults| Defect {
            key,
            count: faults.count,
            place: faults.first.map(|[a, b]| surface.point(a).midpoint(surface.point(b))),
        };
        let first_flat = if flat_count > 0 { flat().find_first(|_| true) } else { None };
        Self {
            components: shells.count(),
            euler: topology.euler(),
            genus: topology.is_closed_manifold().then(|| shells.count() as i64 - topology.euler() / 2),
            inertia: measures.centroid().map(|centroid| surface.inertia(centroid)),
            defects: [
                along("boundary_edges", topology.boundary_edges),
                along("nonmanifold_edges", topology.nonmanifold_edges),
                along("nonmanifold_vertices", topology.nonmanifold_vertices),
                along("flipped_edges", topology.flipped_edges),
                Defect {
                    key: "degenerate_triangles",
                    count: flat_count as u64,
                    place: first_flat.map(|&[a, ..]| surface.point(a)),
                },
                Defect {
                    key: "inside_out_components",
                    count: inside_out.len() as u64,
                    place: inside_out.first().copied(),
                },
            ],
            measures,
        }
    }

    pub fn is_solid(&self) -> bool {
        self.defects.iter().all(|defect| defect.count == 0) && self.measures.volume() > Some(0.0)
    }

    /// The area of a ball of the same volume, over the mesh's area.
    pub fn sphericity(&self) -> Option<f64> {
        let volume = self.measures.volume().filter(|&volume| volume != 0.0)?;
        Some((36.0 * std::f64::consts::PI * volume * volume).cbrt() / self.measures.area())
    }
}
