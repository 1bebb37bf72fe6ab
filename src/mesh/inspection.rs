//! Everything that can be said of a mesh, and whether it is a solid.

use std::borrow::Cow;

use glam::DVec3;
use rayon::prelude::*;

use super::{Closure, Connectivity, Measures, Shells, Surface, inertia};

/// One kind of fault that keeps a mesh from being a solid, and how often it occurs.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Defect {
    /// `boundary_edges`, `nonmanifold_edges`, `nonmanifold_vertices`, `flipped_edges`, `degenerate_triangles`,
    /// `inside_out_components` or `self_intersections`.
    pub name: &'static str,
    /// How many there are.
    pub count: u64,
    /// Where the first one is.
    pub position: Option<[f64; 3]>,
}

pub struct Inspection {
    pub measures: Measures,
    pub components: u64,
    pub euler: i64,
    /// The handles of all components together.
    pub genus: Option<i64>,
    pub inertia: Option<[[f64; 3]; 3]>,
    pub defects: Vec<Defect>,
}

/// What an inspection needs beside the measures and the topology.
pub(super) struct Counts {
    pub components: u64,
    pub moments: glam::DMat3,
    /// The first of each of the topology's faults.
    pub places: [Option<DVec3>; 4],
    /// How many there are, and where the first is.
    pub flat: (u64, Option<DVec3>),
    pub inside_out: (u64, Option<DVec3>),
}

impl Inspection {
    pub fn of(surface: &Surface) -> Self {
        Self::of_part(surface, true)
    }

    /// For one shell of a larger mesh. It may be a cavity, so winding inwards is no defect.
    pub fn of_shell(shell: &Surface) -> Self {
        Self::of_part(shell, false)
    }

    fn of_part(surface: &Surface, is_whole: bool) -> Self {
        let computed = || Cow::Owned(Connectivity::of(surface.vertices.len(), &surface.triangles));
        let connectivity = &*surface.connectivity.as_ref().map_or_else(computed, Cow::Borrowed);
        let flat = || surface.triangles.par_iter().filter(|&&triangle| surface.normal(triangle) == DVec3::ZERO);
        let (shells, (mut measures, flat_count)) =
            rayon::join(|| Shells::of(surface), || (surface.measures(), flat().count()));
        measures.closure = connectivity.closure;
        let inside_out =
            if is_whole && connectivity.closure == Closure::Closed { shells.inside_out(surface) } else { vec![] };
        // A mesh that is inside out as a whole has a volume, with a minus sign.
        let turned =
            || Surface::new(surface.vertices.clone(), surface.triangles.iter().map(|&[a, b, c]| [a, c, b]).collect());
        let is_sound = |surface: Surface| Shells::of(&surface).inside_out(&surface).is_empty();
        if !inside_out.is_empty() && !is_sound(turned()) {
            measures.closure = Closure::MixedWinding;
        }

        let place = |[a, b]: [u32; 2]| surface.vertex(a).midpoint(surface.vertex(b));
        let first_flat = if flat_count > 0 { flat().find_first(|_| true) } else { None };
        let counts = Counts {
            components: shells.count() as u64,
            moments: inertia::moments_of_surface(surface, measures.apex),
            places: connectivity.faults().map(|faults| faults.first.map(place)),
            flat: (flat_count as u64, first_flat.map(|&[a, ..]| surface.vertex(a))),
            inside_out: (inside_out.len() as u64, inside_out.first().copied()),
        };
        Self::new(measures, connectivity, counts)
    }

    pub(super) fn new(measures: Measures, connectivity: &Connectivity, counts: Counts) -> Self {
        const NAMES: [&str; 4] = ["boundary_edges", "nonmanifold_edges", "nonmanifold_vertices", "flipped_edges"];
        let Counts { components, moments, places, flat, inside_out } = counts;
        let defect =
            |name, (count, first): (u64, Option<DVec3>)| Defect { name, count, position: first.map(Into::into) };
        let faults = connectivity.faults();
        let [a, b, c, d] = [0, 1, 2, 3].map(|kind| defect(NAMES[kind], (faults[kind].count, places[kind])));
        Self {
            components,
            euler: connectivity.euler(),
            genus: connectivity.is_closed_manifold().then(|| components as i64 - connectivity.euler() / 2),
            inertia: inertia::tensor(moments, &measures),
            defects: vec![
                a,
                b,
                c,
                d,
                defect("degenerate_triangles", flat),
                defect("inside_out_components", inside_out),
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
