//! The surfaces of labels that share triangles, held as one mesh that has each triangle once.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Csr, Surface, TriangleMesh, VertexColours, Welder};
use crate::geometry::Coordinate;
use crate::memory::{filled, reserve};
use crate::parallel;

/// The number of the region that no label has.
pub const BACKGROUND: u32 = 0;
/// Labels are made into surfaces in so many groups, each of which needs a table of all vertices.
const GROUPS: usize = 8;
const UNUSED: u32 = u32::MAX;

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
    pub(super) region: u32,
    /// The partition's number for each vertex.
    pub(super) vertices: Vec<u32>,
    /// The region that each triangle faces.
    pub(super) others: Vec<u32>,
    /// The label of each region.
    pub(super) values: Arc<[i128]>,
}

/// These labels, after what stands for the background among them: 0, or if that is one, the first number below that is none.
pub(super) fn with_background(labels: impl Iterator<Item = i128> + Clone) -> Vec<i128> {
    let background = (0..).map(|below| -below).find(|&free| labels.clone().all(|label| label != free));
    background.into_iter().chain(labels).collect()
}

impl Surface {
    /// The value of its label. A surface without one counts as the label 1.
    pub fn value(&self) -> i128 {
        self.label.as_ref().map_or(1, |label| label.value)
    }

    /// The area that it shares with each other label, or with the background. It is empty unless the surface conforms.
    pub fn contacts(&self) -> BTreeMap<i128, f64> {
        let Some(Shared { others, values, .. }) = &self.shared else { return BTreeMap::new() };
        let mut areas = BTreeMap::new();
        for (&triangle, &other) in self.triangles.iter().zip(others) {
            *areas.entry(values[other as usize]).or_default() += self.normal(triangle).length() / 2.0;
        }
        areas
    }

    fn shares_with(&self, other: &Self) -> bool {
        self.shared.as_ref().zip(other.shared.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(&a.values, &b.values))
    }
}

impl Partition {
    /// Whether these surfaces all come from one partition.
    pub fn holds(surfaces: &[Surface]) -> bool {
        !surfaces.is_empty() && surfaces.iter().all(|surface| surface.shares_with(&surfaces[0]))
    }

    /// The runs of surfaces that come from one partition, and each of the others by itself.
    pub fn sets(surfaces: &mut [Surface]) -> impl Iterator<Item = &mut [Surface]> {
        surfaces.chunk_by_mut(Surface::shares_with)
    }

    /// How many triangles some surfaces have, if those between two of them count once.
    pub fn count(surfaces: &[Surface]) -> usize {
        let of_set = |set: &[Surface]| {
            let regions = foldhash::HashSet::from_iter(set.iter().flat_map(|each| &each.shared).map(|own| own.region));
            let runs = set.iter().flat_map(|each| &each.shared).flat_map(|own| own.others.chunk_by(|a, b| a == b));
            let twice: usize = runs.filter(|run| regions.contains(&run[0])).map(<[_]>::len).sum();
            set.iter().map(|surface| surface.triangles.len()).sum::<usize>() - twice / 2
        };
        surfaces.chunk_by(Surface::shares_with).map(of_set).sum()
    }

    /// Finds again what labels have in common, from the positions of their vertices. Returns how many triangles they
    /// share, or `None` if two have one that faces the same way, and so overlap.
    pub fn share(surfaces: &mut [Surface]) -> Option<usize> {
        let values = Arc::from(with_background(surfaces.iter().map(Surface::value)));
        let mut welder = Welder::default();
        let numbers = Vec::from_iter(
            surfaces.iter().map(|each| Vec::from_iter(each.vertices.iter().map(|&point| welder.index(point)))),
        );
        let mut uses = vec![0u8; welder.vertices.len()];
        numbers.iter().flatten().for_each(|&number| uses[number as usize] = uses[number as usize].saturating_add(1));
        let mut others = Vec::from_iter(surfaces.iter().map(|surface| vec![BACKGROUND; surface.triangles.len()]));
        // By their corners as they rise, the triangles that wait for a twin: surface, index, and whether they turn that way.
        let (mut waiting, mut count) = (HashMap::default(), Some(0));
        for (own, (surface, numbers)) in surfaces.iter().zip(&numbers).enumerate() {
            for (index, triangle) in surface.triangles.iter().enumerate() {
                let mut corners @ [a, b, c] = triangle.map(|vertex| numbers[vertex as usize]);
                if corners.iter().any(|&corner| uses[corner as usize] < 2) {
                    continue;
                }
                let is_rising = (a < b) ^ (b < c) ^ (c < a);
                corners.sort_unstable();
                match waiting.entry(corners) {
                    Entry::Vacant(entry) => _ = entry.insert((own as u32, index as u32, is_rising)),
                    Entry::Occupied(entry) if entry.get().2 == is_rising || entry.get().0 == own as u32 => count = None,
                    Entry::Occupied(entry) => {
                        let (other, twin, _) = entry.remove();
                        (others[own][index], others[other as usize][twin as usize]) = (other + 1, own as u32 + 1);
                        count = count.map(|count| count + 1);
                    }
                }
            }
        }
        for (((region, surface), vertices), others) in (1..).zip(surfaces).zip(numbers).zip(others) {
            surface.shared = Some(Shared { region, vertices, others, values: Arc::clone(&values) });
        }
        count
    }
}

impl<C: Coordinate> Partition<C> {
    /// With a region for each surface, and no triangles.
    pub fn of_regions(surfaces: &[Surface]) -> Self {
        let regions = [Surface::default()].into_iter().chain(surfaces.iter().map(Surface::without_triangles)).collect();
        Self { vertices: vec![], vertex_colours: VertexColours::default(), triangles: vec![], sides: vec![], regions }
    }

    /// Joins surfaces. Unless they are all from one partition, each faces the background, as do those whose neighbour
    /// is not among them. Vertices come in the order of the surfaces that first have them.
    pub fn of(surfaces: &[Surface]) -> Self {
        let mut partition = Self::of_regions(surfaces);
        let Self { vertices, vertex_colours, triangles, sides, .. } = &mut partition;
        if !Partition::holds(surfaces) {
            let all = Surface::joined(surfaces);
            (*vertices, *vertex_colours, *triangles) =
                (all.positions(), all.vertex_colours.clone(), all.triangles.clone());
            for (own, surface) in (1..).zip(surfaces) {
                sides.resize(sides.len() + surface.triangles.len(), [own, BACKGROUND]);
            }
            return partition;
        }
        let shared = Vec::from_iter(surfaces.iter().filter_map(|surface| Some((surface, surface.shared.as_ref()?))));
        let mut region_of = vec![BACKGROUND; shared[0].1.values.len()];
        (1..).zip(&shared).for_each(|(own, (_, shared))| region_of[shared.region as usize] = own);
        // Each triangle is taken from the first of its labels.
        let is_taken = |own: u32, other: u32| region_of[other as usize].wrapping_sub(1) >= own;
        let sizes = parallel::map((1..).zip(&shared), |(own, (_, Shared { vertices, others, .. }))| {
            (
                vertices.iter().max().map_or(0, |&last| last as usize + 1),
                others.iter().filter(|&&other| is_taken(own, other)).count(),
            )
        });
        let mut new_index = filled(sizes.iter().map(|size| size.0).max().unwrap_or(0), UNUSED);
        let (all_colours, mut places) = (VertexColours::joined(surfaces), vec![]);
        let total = sizes.iter().map(|size| size.1).sum();
        let number_vertices = || {
            reserve(vertices, new_index.len());
            let all = shared.iter().flat_map(|(surface, shared)| surface.vertices.iter().zip(&shared.vertices));
            for (place, (position, &vertex)) in all.enumerate() {
                if new_index[vertex as usize] == UNUSED {
                    new_index[vertex as usize] = vertices.len() as u32;
                    vertices.push(position.map(C::rounded));
                    places.extend((!all_colours.is_empty()).then_some(place));
                }
            }
        };
        parallel::join(number_vertices, || (*triangles, *sides) = (vec![[0; 3]; total], vec![[0; 2]; total]));
        *vertex_colours = all_colours.select(places.into_iter());

        let mut rest = (&mut triangles[..], &mut sides[..]);
        let shares =
            sizes.iter().filter_map(|&(_, count)| rest.0.split_off_mut(..count).zip(rest.1.split_off_mut(..count)));
        parallel::for_each((1..).zip(&shared).zip(shares), |((own, (surface, shared)), (triangles, sides))| {
            let taken = surface.triangles.iter().zip(&shared.others).filter(|(_, other)| is_taken(own, **other));
            for ((triangle, &other), (new, sides)) in taken.zip(triangles.iter_mut().zip(sides)) {
                *new = triangle.map(|vertex| new_index[shared.vertices[vertex as usize] as usize]);
                *sides = [own, region_of[other as usize]];
            }
        });
        partition
    }

    /// The value of each region. Surfaces without labels are numbered from 1.
    pub fn values(&self) -> Vec<i128> {
        let value = |(number, region): (i128, &Surface)| region.label.as_ref().map_or(number, |label| label.value);
        with_background((1..).zip(&self.regions[1..]).map(value))
    }

    /// The surface of each label. Each faces outwards.
    pub fn surfaces(&self) -> Vec<Surface> {
        self.surfaces_of(&Vec::from_iter(1..self.regions.len() as u32))
    }

    pub fn surfaces_of(&self, regions: &[u32]) -> Vec<Surface> {
        let values = Arc::from(self.values());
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
        Surface { shared: Some(Shared { region, vertices, others, values: values.clone() }), ..about.with_mesh(mesh) }
    }
}
