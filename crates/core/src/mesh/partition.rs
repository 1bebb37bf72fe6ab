//! The surfaces of labels that conform, held as one mesh that has each triangle once.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Csr, Surface, TriangleMesh, VertexColours, Welder};
use crate::geometry::Coordinate;
use crate::memory::reserve;
use crate::parallel;

/// The number of the region that no label has.
pub const BACKGROUND: u32 = 0;
/// Labels are made into surfaces in so many groups, each of which needs a table of all vertices.
const GROUPS: usize = 8;

#[derive(Debug, Clone, Default)]
pub struct Partition<C = f32> {
    pub vertices: Vec<[C; 3]>,
    pub vertex_colours: VertexColours,
    pub triangles: Vec<[u32; 3]>,
    /// For each triangle, the region behind it and the one that it faces. The background is never behind.
    pub sides: Vec<[u32; 2]>,
    /// For each region, a surface without triangles that has its name, colour and label.
    pub regions: Vec<Surface>,
}

/// Where a surface lies in its partition.
#[derive(Debug, Clone)]
pub struct Shared {
    /// The partition's number for each vertex.
    vertices: Vec<u32>,
    /// The region that each triangle faces.
    others: Vec<u32>,
    /// The label of each region.
    values: Arc<[i128]>,
}

impl Surface {
    /// The value of its label. A surface without one counts as the label 1.
    pub fn value(&self) -> i128 {
        self.label.as_ref().map_or(1, |label| label.value)
    }

    /// The area that it shares with each other label, or with 0. It is empty unless the surface conforms.
    pub fn contacts(&self) -> BTreeMap<i128, f64> {
        let Some(Shared { others, values, .. }) = &self.shared else { return BTreeMap::new() };
        let mut areas = BTreeMap::new();
        for (&triangle, &other) in self.triangles.iter().zip(others) {
            *areas.entry(values[other as usize]).or_default() += self.normal(triangle).length() / 2.0;
        }
        areas
    }
}

impl Partition {
    /// Whether these surfaces all come from one partition.
    pub fn holds(surfaces: &[Surface]) -> bool {
        let values = || surfaces.iter().map(|surface| Some(Arc::as_ptr(&surface.shared.as_ref()?.values)));
        values().next().is_some_and(|first| first.is_some() && values().all(|each| each == first))
    }

    /// Finds again what labels that conform have in common, from the positions of their vertices.
    pub fn share(surfaces: &mut [Surface]) {
        let values = Arc::from_iter([0].into_iter().chain(surfaces.iter().map(Surface::value)));
        let mut welder = Welder::default();
        let numbers = Vec::from_iter(
            surfaces.iter().map(|each| Vec::from_iter(each.vertices.iter().map(|&point| welder.index(point)))),
        );
        let key = |triangle: &[u32; 3], numbers: &[u32]| {
            let mut corners = triangle.map(|vertex| numbers[vertex as usize]);
            corners.sort_unstable();
            corners
        };
        // The sum of the regions on a triangle's two sides.
        let mut sums = HashMap::<_, u32>::default();
        for ((region, surface), numbers) in (1..).zip(&*surfaces).zip(&numbers) {
            surface.triangles.iter().for_each(|triangle| *sums.entry(key(triangle, numbers)).or_default() += region);
        }
        for ((region, surface), vertices) in (1..).zip(surfaces).zip(numbers) {
            let other = |triangle| {
                Some(sums[&key(triangle, &vertices)] - region).filter(|&other| (other as usize) < values.len())
            };
            let others = surface.triangles.iter().map(|triangle| other(triangle).unwrap_or(BACKGROUND)).collect();
            surface.shared = Some(Shared { vertices, others, values: values.clone() });
        }
    }
}

impl<C: Coordinate> Partition<C> {
    /// Joins surfaces. Unless they are all from one partition, each faces the background, as do those whose neighbour
    /// is not among them.
    pub fn of(surfaces: &[Surface]) -> Self {
        let regions = [Surface::default()].into_iter().chain(surfaces.iter().map(Surface::without_triangles)).collect();
        if !Partition::holds(surfaces) {
            let all = Surface::joined(surfaces);
            let sides =
                (1..).zip(surfaces).flat_map(|(own, each)| each.triangles.iter().map(move |_| [own, BACKGROUND]));
            return Self {
                vertices: all.positions(),
                vertex_colours: all.vertex_colours.clone(),
                triangles: all.triangles.clone(),
                sides: sides.collect(),
                regions,
            };
        }
        let shared = || surfaces.iter().filter_map(|surface| Some((surface, surface.shared.as_ref()?)));
        let (vertices, new_index) = Self::used_vertices(shared());
        let numbers = HashMap::from_iter(surfaces.iter().map(Surface::value).zip(1..));
        let values = shared().next().map_or(&[][..], |(_, shared)| &shared.values);
        let region_of = Vec::from_iter(values.iter().map(|value| numbers.get(value).copied().unwrap_or(BACKGROUND)));
        let most = surfaces.iter().map(|surface| surface.triangles.len()).sum();
        let (mut triangles, mut sides) = (Vec::new(), Vec::new());
        reserve(&mut triangles, most);
        reserve(&mut sides, most);
        for (own, (surface, shared)) in (1..).zip(shared()) {
            for (triangle, &other) in surface.triangles.iter().zip(&shared.others) {
                let other = region_of[other as usize];
                // Each triangle is taken from the first of its labels.
                if other == BACKGROUND || other > own {
                    triangles.push(triangle.map(|vertex| new_index[shared.vertices[vertex as usize] as usize]));
                    sides.push([own, other]);
                }
            }
        }

        let mut vertex_colours = VertexColours::joined(surfaces);
        if !vertex_colours.is_empty() {
            let mut places = vec![0; vertices.len()];
            let all = shared().flat_map(|(_, shared)| &shared.vertices).enumerate();
            all.for_each(|(place, &vertex)| places[new_index[vertex as usize] as usize] = place);
            vertex_colours = vertex_colours.select(places.into_iter());
        }
        Self { vertices, vertex_colours, triangles, sides, regions }
    }

    /// The vertices that these surfaces use, each once, and the new index for each of the partition's numbers.
    fn used_vertices<'a>(shared: impl Iterator<Item = (&'a Surface, &'a Shared)> + Clone) -> (Vec<[C; 3]>, Vec<u32>) {
        let last = shared.clone().flat_map(|(_, shared)| shared.vertices.iter().max()).max();
        let count = last.map_or(0, |&last| last as usize + 1);
        let (mut vertices, mut is_used) = (vec![[C::default(); 3]; count], vec![false; count]);
        for (position, &vertex) in shared.flat_map(|(surface, shared)| surface.vertices.iter().zip(&shared.vertices)) {
            (vertices[vertex as usize], is_used[vertex as usize]) = (position.map(C::rounded), true);
        }
        let new_index = super::compact(&is_used, &mut vertices, &mut Vec::<()>::new());
        (vertices, new_index)
    }

    /// Surfaces without labels are numbered from 1.
    pub fn value_of(&self, region: u32) -> i128 {
        let label = self.regions[region as usize].label.as_ref().filter(|_| region != BACKGROUND);
        label.map_or(region.into(), |label| label.value)
    }

    /// The surfaces of these regions, each of which faces outwards.
    pub fn surfaces(&self, regions: &[u32]) -> Vec<Surface> {
        let values = Arc::from_iter((0..self.regions.len() as u32).map(|region| self.value_of(region)));
        let at_sides =
            (0..).zip(&self.sides).flat_map(|(triangle, sides): (u32, _)| sides.map(|side| (side, triangle)));
        let triangles_of = Csr::new(self.regions.len(), at_sides);
        let group = |regions: &[u32]| {
            // One more than the surface's own number for each vertex.
            let mut numbers = vec![0; self.vertices.len()];
            let surface =
                |&region: &u32| self.surface(region, triangles_of.get(region as usize), &mut numbers, &values);
            Vec::from_iter(regions.iter().map(surface))
        };
        parallel::map(regions.chunks(regions.len().div_ceil(GROUPS).max(1)), group).into_iter().flatten().collect()
    }

    fn surface(&self, region: u32, triangles: &[u32], numbers: &mut [u32], values: &Arc<[i128]>) -> Surface {
        let mut vertices = Vec::with_capacity(triangles.len() / 2 + 2);
        let mut others = Vec::with_capacity(triangles.len());
        let own_triangle = |&index: &u32| {
            let ([a, b, c], [behind, ahead]) = (self.triangles[index as usize], self.sides[index as usize]);
            others.push(if behind == region { ahead } else { behind });
            if behind == region { [a, b, c] } else { [a, c, b] }.map(|vertex| {
                if numbers[vertex as usize] == 0 {
                    vertices.push(vertex);
                    numbers[vertex as usize] = vertices.len() as u32;
                }
                numbers[vertex as usize] - 1
            })
        };
        let triangles = triangles.iter().map(own_triangle).collect();
        vertices.iter().for_each(|&vertex| numbers[vertex as usize] = 0);
        let about = &self.regions[region as usize];
        let mesh = TriangleMesh {
            vertices: vertices.iter().map(|&vertex| self.vertices[vertex as usize].map(Into::into)).collect(),
            vertex_colours: self.vertex_colours.select(vertices.iter().map(|&vertex| vertex as usize)),
            triangles,
            ..about.mesh.clone()
        };
        Surface { shared: Some(Shared { vertices, others, values: values.clone() }), ..about.with_mesh(mesh) }
    }
}
