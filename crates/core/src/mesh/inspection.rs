//! The measures, topology and defects of a mesh, and whether it is a solid.

use std::borrow::Cow;

use glam::{DMat3, DVec3};

use super::{Closure, Connectivity, Measures, Shells, TriangleMesh, inertia};
use crate::geometry::singular_values;
use crate::parallel;

/// One kind of fault that keeps a mesh from being a solid, and how often it occurs.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Defect {
    /// `boundary_edges`, `nonmanifold_edges`, `nonmanifold_vertices`, `flipped_edges`, `degenerate_triangles`,
    /// `inside_out_components` or `self_intersections`.
    pub name: &'static str,
    /// How many there are.
    pub count: u64,
    /// The position of the first one.
    pub position: Option<[f64; 3]>,
}

pub struct Inspection {
    pub measures: Measures,
    pub components: u64,
    /// The Euler characteristic.
    pub euler: i64,
    /// Summed over all components. `None` unless the mesh is a closed, consistently wound manifold.
    pub genus: Option<i64>,
    /// The inertia tensor about the centroid, at density 1.
    pub inertia: Option<[[f64; 3]; 3]>,
    pub defects: Vec<Defect>,
}

/// What an inspection needs besides `Measures` and `Connectivity`.
pub(super) struct Counts {
    pub components: u64,
    /// The second moments of volume about the apex of the measures.
    pub moments: DMat3,
    /// The position of the first fault of each kind, in the order of `Connectivity::faults`.
    pub fault_positions: [Option<DVec3>; 4],
    /// Triangles of zero area.
    pub degenerate: Occurrences,
    /// Shells that are wound inwards and are not cavities.
    pub inside_out: Occurrences,
}

/// How often a defect occurs, and the position of the first occurrence.
#[derive(Clone, Copy, Default)]
pub(super) struct Occurrences {
    pub count: u64,
    pub first: Option<DVec3>,
}

impl Occurrences {
    pub fn add(&mut self, later: Self) {
        self.count += later.count;
        self.first = self.first.or(later.first);
    }
}

impl Inspection {
    pub fn of(surface: &TriangleMesh) -> Self {
        Self::of_surface(surface, true)
    }

    /// Inspects one shell of a larger mesh. It may be a cavity, so inward winding is not a defect.
    pub fn of_shell(shell: &TriangleMesh) -> Self {
        Self::of_surface(shell, false)
    }

    fn of_surface(surface: &TriangleMesh, is_whole: bool) -> Self {
        let computed = || Cow::Owned(Connectivity::of(surface.vertices.len(), &surface.triangles));
        let connectivity = &*surface.connectivity.as_ref().map_or_else(computed, Cow::Borrowed);
        let if_degenerate =
            |index: usize| Some(surface.triangles[index]).filter(|&triangle| surface.normal(triangle) == DVec3::ZERO);
        let (shells, (mut measures, degenerate)) = parallel::join(
            || Shells::of(surface),
            || (surface.measures(), parallel::filter_map(surface.triangles.len(), if_degenerate)),
        );
        measures.closure = connectivity.closure;
        let inside_out =
            if is_whole && connectivity.closure == Closure::Closed { shells.inside_out(surface) } else { vec![] };
        // A mesh that is inside out as a whole still has a volume, a negative one. If only some shells are, it
        // has none.
        let reversed = || {
            TriangleMesh::new(surface.vertices.clone(), surface.triangles.iter().map(|&[a, b, c]| [a, c, b]).collect())
        };
        let is_wound_outwards = |surface: TriangleMesh| Shells::of(&surface).inside_out(&surface).is_empty();
        if !inside_out.is_empty() && !is_wound_outwards(reversed()) {
            measures.closure = Closure::MixedWinding;
        }

        let edge_midpoint = |[a, b]: [u32; 2]| surface.vertex(a).midpoint(surface.vertex(b));
        let counts = Counts {
            components: shells.count() as u64,
            moments: inertia::moments_of_surface(surface, measures.apex),
            fault_positions: connectivity.faults().map(|faults| faults.first.map(edge_midpoint)),
            degenerate: Occurrences {
                count: degenerate.len() as u64,
                first: degenerate.first().map(|&[a, ..]| surface.vertex(a)),
            },
            inside_out: Occurrences { count: inside_out.len() as u64, first: inside_out.first().copied() },
        };
        Self::new(measures, connectivity, counts)
    }

    pub(super) fn new(measures: Measures, connectivity: &Connectivity, counts: Counts) -> Self {
        const NAMES: [&str; 4] = ["boundary_edges", "nonmanifold_edges", "nonmanifold_vertices", "flipped_edges"];
        let Counts { components, moments, fault_positions, degenerate, inside_out } = counts;
        let defect = |name, Occurrences { count, first }| Defect { name, count, position: first.map(Into::into) };
        let faults = connectivity.faults();
        let of_kind =
            |kind: usize| defect(NAMES[kind], Occurrences { count: faults[kind].count, first: fault_positions[kind] });
        let mut defects = Vec::from_iter((0..NAMES.len()).map(of_kind));
        defects.extend([defect("degenerate_triangles", degenerate), defect("inside_out_components", inside_out)]);
        Self {
            components,
            euler: connectivity.euler(),
            genus: connectivity.is_closed_manifold().then(|| components as i64 - connectivity.euler() / 2),
            inertia: inertia::tensor(moments, &measures),
            defects,
            measures,
        }
    }

    pub fn translate(&mut self, shift: DVec3) {
        self.measures.translate(shift);
        let positions = self.defects.iter_mut().flat_map(|defect| &mut defect.position);
        positions.for_each(|position| *position = (DVec3::from(*position) + shift).into());
    }

    pub fn is_solid(&self) -> bool {
        self.defects.iter().all(|defect| defect.count == 0) && self.measures.volume() > Some(0.0)
    }

    /// The length and the direction of each axis of the solid ellipsoid that has the same moments, the longest first.
    /// A direction's greatest component is positive.
    pub fn axes(&self) -> Option<[(f64, DVec3); 3]> {
        let inertia = DMat3::from_cols_array_2d(&self.inertia?);
        let covariance =
            (DMat3::IDENTITY * inertia.diagonal().element_sum() / 2.0 - inertia) / self.measures.volume()?;
        let axis = |(variance, along): (f64, DVec3)| {
            (2.0 * (5.0 * variance).sqrt(), along * along[along.abs().max_position()].signum() + 0.0)
        };
        Some(singular_values(covariance).map(axis))
    }

    /// The area of a sphere of the same volume, divided by the mesh's area.
    pub fn sphericity(&self) -> Option<f64> {
        let volume = self.measures.volume().filter(|&volume| volume != 0.0)?;
        Some((36.0 * std::f64::consts::PI * volume * volume).cbrt() / self.measures.area())
    }
}
