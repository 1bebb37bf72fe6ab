//! The tangent plane of the true surface at each vertex, and the exact place of that vertex on its edge.

mod function;
mod quadrics;
mod samples;

use glam::{DMat3, DVec3, IVec3};

use self::function::Function;
pub use self::samples::Samples;
use isomarch_core::grid::{GridFunction, Placement};
use isomarch_core::march::Border;
use isomarch_core::mesh::VertexSite;

/// The planes of samples that are read beyond the ends of an edge.
pub const REACH: usize = quadrics::RADIUS as usize + 1;

/// How many steps a point may seem to be off the surface, for each unit of the squared distance between its normals.
const FILLET_SLACK: f64 = 0.05;

/// A crossed edge of the lattice.
#[derive(Clone, Copy)]
struct Edge {
    start: IVec3,
    axis: usize,
}

impl Edge {
    fn of(site: VertexSite) -> Option<Self> {
        let VertexSite::Edge { start, axis } = site else { return None };
        Some(Self { start: start.into(), axis: axis.into() })
    }

    fn ends(self) -> [IVec3; 2] {
        [self.start, self.start + IVec3::AXES[self.axis]]
    }

    fn at(self, fraction: f64) -> DVec3 {
        self.start.as_dvec3() + DVec3::AXES[self.axis] * fraction
    }

    /// The end that lies in the padding, if one does.
    fn padded_end(self, dims: IVec3) -> Option<usize> {
        match self.start[self.axis] {
            -1 => Some(0),
            index => (index == dims[self.axis] - 1).then_some(1),
        }
    }
}

/// Where the surface crosses an edge.
#[derive(Clone, Copy)]
struct EdgeTangent {
    fraction: f64,
    /// Outwards, for each step along the axes. It is zero if it is not known.
    gradient: DVec3,
    /// By how many radians the gradient turns in a step, as far as that is known.
    curvature: f64,
}

/// The plane that touches the surface at a vertex, in the output's coordinates.
#[derive(Clone, Copy, Default)]
pub struct Tangent {
    /// Outwards, of unit length.
    pub normal: DVec3,
    pub offset: f64,
    pub curvature: f64,
    /// The length of the gradient.
    pub slope: f64,
    pub is_cap: bool,
}

impl Tangent {
    pub fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }

    /// Whether a face that curves could turn from this normal to another's within so many steps.
    pub fn turns_into(&self, other: &Self, steps: f64) -> bool {
        self.normal.distance(other.normal) <= 2.0 * (self.curvature + other.curvature) * steps
    }
}

/// What is known of a surface between the samples.
pub struct Field<'a> {
    samples: Samples<'a>,
    function: Option<Function<'a>>,
    placement: &'a Placement,
    border: Border,
    clearance: f64,
    /// From gradients to normals.
    to_normal: DMat3,
}

/// The tangents of those vertices that may be near a sharp edge.
pub struct Tangents {
    /// For each vertex an index into `planes`, or 0 if it has none.
    pub of_vertex: Vec<u32>,
    pub planes: Vec<Tangent>,
}

impl Tangents {
    pub fn get(&self, vertex: u32) -> Option<Tangent> {
        let index = self.of_vertex[vertex as usize];
        (index != 0).then(|| self.planes[index as usize])
    }

    /// The vertices must be in order.
    pub fn remove(&mut self, vertices: &[u32]) {
        if !vertices.is_empty() {
            let mut numbers = 0..;
            self.of_vertex.retain(|_| numbers.next().is_some_and(|vertex| vertices.binary_search(&vertex).is_err()));
        }
    }
}

impl<'a> Field<'a> {
    pub fn new(
        samples: Samples<'a>,
        function: Option<&'a dyn GridFunction>,
        placement: &'a Placement,
        border: Border,
        clearance: f64,
    ) -> Self {
        let function = function.map(|function| Function { function, level: samples.level, sign: samples.sign });
        Self {
            samples,
            function,
            placement,
            border,
            clearance,
            to_normal: placement.affine.matrix3.inverse().transpose(),
        }
    }

    pub fn samples(&self) -> &Samples<'a> {
        &self.samples
    }

    /// How many steps the caps lie beyond the last samples.
    pub fn margin(&self) -> f64 {
        match self.border {
            Border::Open => 0.0,
            Border::Sample => self.clearance,
            _ => 0.5,
        }
    }

    /// The plane in which the surface ends at the start or at the end of an axis.
    pub fn border_plane(&self, axis: usize, end: usize) -> Tangent {
        let index = [-self.margin(), f64::from(self.samples.dims[axis] - 1) + self.margin()][end];
        let outwards = DVec3::AXES[axis] * [-1.0, 1.0][end];
        Tangent { is_cap: true, ..self.tangent(DVec3::AXES[axis] * index, outwards, 0.0) }
    }

    fn tangent(&self, indices: DVec3, gradient: DVec3, curvature: f64) -> Tangent {
        let (normal, slope) = (self.to_normal * gradient).normalize_and_length();
        let normal = if slope > 0.0 { normal } else { DVec3::ZERO };
        Tangent { normal, offset: normal.dot(self.placement.position(indices)), curvature, slope, is_cap: false }
    }

    /// Finds the tangents, and hands `relocate` each vertex that has a better place on its edge.
    pub fn tangents(&self, sites: &[VertexSite], mut relocate: impl FnMut(usize, DVec3)) -> Tangents {
        let mut planes = vec![Tangent::default()];
        planes.extend((0..6).map(|side| self.border_plane(side / 2, side % 2)));
        let cap = |edge: Edge| Some(1 + 2 * edge.axis as u32 + edge.padded_end(self.samples.dims)? as u32);
        let mut of_vertex = Vec::from_iter(sites.iter().map(|&site| Edge::of(site).and_then(cap).unwrap_or(0)));

        let mut record = |vertex: usize, edge: Edge, crossing: EdgeTangent| {
            let fraction = crossing.fraction.clamp(self.clearance, 1.0 - self.clearance);
            relocate(vertex, self.placement.position(edge.at(fraction)));
            let tangent = self.tangent(edge.at(crossing.fraction), crossing.gradient, crossing.curvature);
            of_vertex[vertex] = if tangent.normal == DVec3::ZERO { 0 } else { planes.len() as u32 };
            planes.push(tangent);
        };
        // Only a cap that stands off the samples leaves room for the surface to end before it.
        let has_room = self.border == Border::Voxel;
        match &self.function {
            Some(function) => function.find_crossings(&self.samples, sites, has_room, &mut record),
            None => self.samples.find_crossings(sites, has_room, &mut record),
        }
        Tangents { of_vertex, planes }
    }

    /// The tangent of a vertex that `tangents` has passed over, since the samples are smooth around it.
    pub fn tangent_at(&self, site: VertexSite) -> Option<Tangent> {
        let edge = Edge::of(site).filter(|_| self.function.is_none())?;
        let crossing = self.samples.smooth_crossing(edge)?;
        Some(self.tangent(edge.at(crossing.fraction), crossing.gradient, crossing.curvature))
    }

    /// Whether the samples show that a point, where some faces would meet, is off the surface, as it is beside a fillet.
    /// The field cannot rise from a point of the surface faster than it does from the faces. `beyond` are the indices of
    /// a place a little further out than the point.
    pub fn rules_out(&self, point: DVec3, beyond: DVec3, faces: &[Tangent]) -> bool {
        if self.has_function() || faces.iter().any(|face| face.is_cap) {
            return false;
        }
        let slope = faces.iter().map(|face| face.slope).fold(0.0, f64::max);
        let pairs = faces.iter().flat_map(|a| faces.iter().map(|b| a.normal.distance_squared(b.normal)));
        let slack = FILLET_SLACK * pairs.fold(0.0, f64::max) * self.placement.spacing().max_element();
        let cell =
            (0..8).map(|corner| beyond.floor().as_ivec3() + IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2));
        cell.filter(|at| self.samples.has_plane(at.z)).any(|at| {
            self.samples.value(at).abs() > slope * (self.placement.position(at.as_dvec3()).distance(point) + slack)
        })
    }

    pub fn has_function(&self) -> bool {
        self.function.is_some()
    }

    /// The planes that a function gives for the surface near these indices, or `None` if there are only samples.
    pub fn planes_near(&self, indices: &[DVec3]) -> Option<Vec<Option<Tangent>>> {
        let slopes = self.function.as_ref()?.slopes(indices);
        let plane = |(slope, &at): (Option<(f64, DVec3)>, &DVec3)| {
            let (value, gradient) = slope?;
            let tangent = self.tangent(at, gradient, 0.0);
            Some(Tangent { offset: tangent.offset - value / tangent.slope, ..tangent })
        };
        Some(slopes.into_iter().zip(indices).map(plane).collect())
    }
}
