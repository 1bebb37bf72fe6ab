//! The triangles of a zone, as features replace some of them by fans.

use foldhash::HashMap;
use glam::DVec3;

use super::feature::{Feature, Point};
use super::zone::Zone;
use isomarch_core::geometry::triangle;

/// What sharpening has done to a marched patch.
#[derive(Default)]
pub struct Changes {
    /// The vertices after those of the patch.
    pub points: Vec<Point>,
    /// The triangles of the patch that are gone, in order.
    pub removed: Vec<usize>,
    pub added: Vec<Facet>,
}

#[derive(Clone, Copy)]
pub struct Facet {
    pub vertices: [u32; 3],
    /// The way that it ought to face.
    pub normal: DVec3,
    pub origin: Origin,
    /// Whether its side opposite the first vertex runs from one face to another. If so, these are their normals.
    pub crease: Option<[DVec3; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The triangle of the patch with this index. It has no normal.
    Marched(usize),
    /// From an earlier zone.
    Settled,
    /// Made for the feature with this index, or changed for its sake.
    Feature(usize),
}

#[derive(Clone)]
pub struct Fans<'a> {
    pub zone: &'a Zone<'a>,
    pub points: Vec<Point>,
    /// `None` where one has been removed.
    pub facets: Vec<Option<Facet>>,
    /// The facet that each directed edge belongs to.
    edges: HashMap<[u32; 2], usize>,
    /// How many of the first facets are marched ones that `edges` does not list yet.
    unlisted: usize,
}

fn edges_of([a, b, c]: [u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

impl<'a> Fans<'a> {
    /// `marched` are the zone's triangles that the changes have left.
    pub fn new(zone: &'a Zone, marched: &[usize], changes: &Changes) -> Self {
        let triangles = &zone.marched.patch.triangles;
        let facet = |&index: &usize| {
            Some(Facet {
                vertices: triangles[index],
                normal: DVec3::ZERO,
                origin: Origin::Marched(index),
                crease: None,
            })
        };
        let facets = marched.iter().map(facet).collect();
        let mut fans =
            Self { zone, points: changes.points.clone(), facets, edges: HashMap::default(), unlisted: marched.len() };
        changes.added.iter().for_each(|&facet| fans.add(facet));
        fans
    }

    /// The point that a vertex is, if it is not a marched one.
    pub fn point(&self, vertex: u32) -> Option<Point> {
        Some(self.points[(vertex as usize).checked_sub(self.zone.marched.patch.vertices.len())?])
    }

    pub fn position(&self, vertex: u32) -> DVec3 {
        self.point(vertex).map_or_else(|| self.zone.marched.position(vertex), |point| point.position)
    }

    pub fn corners(&self, vertices: [u32; 3]) -> [DVec3; 3] {
        vertices.map(|vertex| self.position(vertex))
    }

    /// Whether all triangles at a vertex are here, and may be changed.
    pub fn is_free(&self, vertex: u32) -> bool {
        (self.point(vertex).is_some() || self.zone.is_near(self.zone.marched.site(vertex)))
            && self.zone.holds(self.position(vertex))
    }

    pub fn add(&mut self, facet: Facet) {
        self.edges.extend(edges_of(facet.vertices).map(|edge| (edge, self.facets.len())));
        self.facets.push(Some(facet));
    }

    pub fn remove(&mut self, index: usize) {
        if let Some(facet) = self.facets[index].take().filter(|_| index >= self.unlisted) {
            edges_of(facet.vertices).iter().for_each(|edge| _ = self.edges.remove(edge));
        }
    }

    /// Lets `facet_at` find the marched facets too. Most zones never need them.
    pub fn list_all_edges(&mut self) {
        for (index, facet) in self.facets[..std::mem::take(&mut self.unlisted)].iter().enumerate() {
            self.edges.extend(facet.iter().flat_map(|facet| edges_of(facet.vertices)).map(|edge| (edge, index)));
        }
    }

    /// The index of the facet that has a directed edge, that facet, and its third vertex.
    pub fn facet_at(&self, edge: [u32; 2]) -> Option<(usize, Facet, u32)> {
        let index = *self.edges.get(&edge)?;
        let facet = self.facets[index]?;
        Some((index, facet, facet.vertices.into_iter().find(|vertex| !edge.contains(vertex))?))
    }

    pub fn are_joined(&self, a: u32, b: u32) -> bool {
        self.edges.contains_key(&[a, b]) || self.edges.contains_key(&[b, a])
    }

    fn add_point(&mut self, point: Point) -> u32 {
        self.points.push(point);
        (self.zone.marched.patch.vertices.len() + self.points.len() - 1) as u32
    }

    /// Fans a loop, whose triangles are the facets from `first` on. A creased side is flipped if it has a fan on its other
    /// side already, so that an edge joins their points. Returns the vertex of the point.
    pub fn add_fan(&mut self, index: usize, feature: &Feature, first: usize) -> u32 {
        (first..first + feature.replaced.len()).for_each(|facet| self.remove(facet));
        let apex = self.add_point(feature.point);
        let facet = |vertices, normal| Facet { vertices, normal, origin: Origin::Feature(index), crease: None };
        for (from, to) in feature.pairs() {
            let ([a, b], normals) = ([from.vertex, to.vertex], [from.tangent.normal, to.tangent.normal]);
            let between = (normals[0] + normals[1]).normalize_or_zero();
            if !from.is_creased {
                self.add(facet([apex, a, b], between));
                continue;
            }
            let neighbour = self.facet_at([b, a]).filter(|&(_, facet, other)| {
                facet.crease.is_some()
                    && other == facet.vertices[0]
                    && !self.are_joined(apex, other)
                    && self.is_free(other)
            });
            let other = match neighbour {
                Some((index, _, other)) => {
                    self.remove(index);
                    Some(other)
                }
                None => from.open_end.map(|position| self.add_point(Point { position, direction: DVec3::ZERO })),
            };
            match other {
                Some(other) => {
                    self.add(facet([apex, a, other], normals[0]));
                    self.add(facet([other, b, apex], normals[1]));
                }
                None => self.add(Facet { crease: Some(normals), ..facet([apex, a, b], between) }),
            }
        }
        apex
    }

    /// The way that a facet ought to face.
    pub fn normal(&self, facet: &Facet) -> DVec3 {
        if facet.crease.is_some() || matches!(facet.origin, Origin::Marched(_)) {
            triangle::normal(self.corners(facet.vertices)).normalize_or(facet.normal)
        } else {
            facet.normal
        }
    }

    /// `marched` are those that `new` was given.
    pub fn record(self, marched: &[usize], changes: &mut Changes) {
        let (old, new) = self.facets.split_at(marched.len());
        changes.removed.extend(marched.iter().zip(old).filter(|(_, facet)| facet.is_none()).map(|(&index, _)| index));
        changes.removed.sort_unstable();
        changes.added = new.iter().flatten().map(|&facet| Facet { origin: Origin::Settled, ..facet }).collect();
        changes.points = self.points;
    }
}
