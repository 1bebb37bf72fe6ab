//! Smooths the surfaces of masks by sliding each vertex along its own edge of the grid.
//!
//! No sample changes side, so walls of one voxel survive, the topology stays, and two labels that share
//! a vertex go on sharing it. Each vertex moves towards its neighbours' mean curvature, which leaves
//! balls round, and each shell is steered to the volume of its voxels.

use foldhash::HashMap;
use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use crate::grid::Placement;
use crate::mesh::{Groups, Shells, Surface, is_one_loop};

/// The share of a vertex's excess curvature that one pass takes out, and of its last move that it repeats.
const RATE: f32 = 0.5;
const MOMENTUM: f32 = 0.7;
/// The share of an edge that stays clear at each end, so that triangles keep some size.
const MARGIN: f64 = 0.03;
/// Passes at the end that only steer the volume.
const SETTLING: usize = 4;
const RUN: usize = 1 << 12;

/// The grid on whose edges the vertices lie, halfway along.
pub struct Rails {
    pub placement: Placement,
    /// The least share of an edge that keeps vertices apart in `f32`.
    pub clearance: f64,
}

/// A vertex, in steps of the grid from the middle of the meshes.
#[derive(Clone, Copy, Default)]
struct Slider {
    middle: Vec3A,
    /// Zero for a vertex that stays: one on an open border, on a cap, or inside a cell.
    edge: Vec3A,
    shell: u32,
    /// The same vertex in another label, or else this one.
    twin: u32,
}

/// What the triangles around a vertex say.
#[derive(Clone, Copy, Default)]
struct Shape {
    /// How far to slide for a unit of curvature, and for a unit of distance along the normal.
    per_curvature: f32,
    per_distance: f32,
    /// The volume that a whole edge's slide adds.
    gain: f32,
    volume: f32,
}

pub fn smooth_masks(surfaces: &mut [&mut Surface], rails: &Rails, passes: usize) {
    let mut all = Surface::default();
    for surface in surfaces.iter() {
        all.triangles
            .extend(surface.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + all.points.len() as u32)));
        all.points.extend(&surface.points);
    }
    let (rims, shells) = rayon::join(|| Groups::rims(all.points.len(), &all.triangles), || Shells::of(&all));
    let (centre, unit) = (all.bounds().middle(), rails.placement.finest_step());
    let to_indices = rails.placement.indices();
    let edge_of =
        |vertex: usize| rails.edge(to_indices(all.point(vertex as u32))).filter(|_| is_one_loop(rims.get(vertex)));
    let edges: Vec<_> = (0..all.points.len()).into_par_iter().with_min_len(RUN).map(edge_of).collect();

    let slider = |(vertex, edge): (usize, &Option<Edge>)| {
        let (middle, edge) = edge.map_or((all.point(vertex as u32), DVec3::ZERO), |edge| rails.line(edge));
        Slider {
            middle: ((middle - centre) / unit).as_vec3a(),
            edge: (edge / unit).as_vec3a(),
            shell: shells.of_vertex[vertex],
            twin: vertex as u32,
        }
    };
    let mut sliders: Vec<_> = edges.par_iter().enumerate().map(slider).collect();
    if surfaces.len() > 1 {
        pair_twins(&mut sliders, &all);
    }
    let mut flow = Flow::new(rims, sliders, shells.count(), 0.5 - MARGIN.max(rails.clearance) as f32);
    flow.aim_at_voxels(
        &edges,
        (rails.placement.affine.matrix3.x_axis / unit).cross(rails.placement.affine.matrix3.y_axis / unit),
    );
    (0..passes + SETTLING).for_each(|pass| flow.pass(pass < passes));

    let points = surfaces.iter_mut().flat_map(|surface| &mut surface.points);
    for ((point, edge), [share, _]) in points.zip(edges).zip(flow.motion) {
        edge.map(|edge| rails.line(edge)).inspect(|&(middle, edge)| *point = (middle + edge * f64::from(share)).into());
    }
}

/// The indices of an edge's start, and its axis.
type Edge = ([i32; 3], u8);

impl Rails {
    fn edge(&self, indices: DVec3) -> Option<Edge> {
        let off = (indices - indices.round()).abs();
        let (axis, slack) = (off.max_position(), self.clearance.clamp(1e-6, 0.2));
        let start = (indices - DVec3::AXES[axis] / 2.0).round().to_array().map(|index| index as i32);
        ((off - DVec3::AXES[axis] / 2.0).abs().max_element() < slack).then_some((start, axis as u8))
    }

    /// An edge's middle, and the way from its start to its end.
    fn line(&self, (start, axis): Edge) -> (DVec3, DVec3) {
        let start = DVec3::from(start.map(f64::from));
        let (from, to) =
            (self.placement.position(start), self.placement.position(start + DVec3::AXES[usize::from(axis)]));
        (from.midpoint(to), to - from)
    }
}

fn pair_twins(sliders: &mut [Slider], all: &Surface) {
    let mut first_at = HashMap::with_capacity_and_hasher(sliders.len(), Default::default());
    for (vertex, point) in (0..).zip(&all.points) {
        let twin = *first_at.entry(point.map(f64::to_bits)).or_insert(vertex);
        let [own, other] = [vertex, twin].map(|each| each as usize);
        (sliders[own].twin, sliders[other].twin) = (twin, vertex);
        // What stays for one label stays for both.
        if sliders[own].edge != sliders[other].edge {
            (sliders[own].edge, sliders[other].edge) = (Vec3A::ZERO, Vec3A::ZERO);
        }
    }
}

struct Flow {
    rims: Groups<[u32; 2]>,
    sliders: Vec<Slider>,
    points: Vec<Vec3A>,
    curvatures: Vec<f32>,
    shapes: Vec<Shape>,
    wishes: Vec<f32>,
    /// Each vertex's share of its edge from the middle, and its last move.
    motion: Vec<[f32; 2]>,
    reach: f32,
    /// For each shell, a point on it and the volume that it should have.
    anchors: Vec<Vec3A>,
    targets: Vec<f64>,
}

impl Flow {
    fn new(rims: Groups<[u32; 2]>, sliders: Vec<Slider>, shells: usize, reach: f32) -> Self {
        let (count, mut anchors) = (sliders.len(), vec![Vec3A::ZERO; shells]);
        sliders.iter().for_each(|slider| anchors[slider.shell as usize] = slider.middle);
        let points = sliders.iter().map(|slider| slider.middle).collect();
        let (curvatures, shapes, wishes, motion) =
            (vec![0.0; count], vec![Shape::default(); count], vec![0.0; count], vec![[0.0; 2]; count]);
        Self { rims, sliders, points, curvatures, shapes, wishes, motion, reach, anchors, targets: vec![0.0; shells] }
    }

    /// The voxels in a shell make columns, each from one vertex on an edge along z to another.
    /// `footprint` is a column's cross-section. A shell that the border cuts keeps the volume that it has.
    fn aim_at_voxels(&mut self, edges: &[Option<Edge>], footprint: DVec3) {
        let sums = self.measure();
        let mut is_cut = vec![false; sums.len()];
        for (vertex, ((slider, shape), edge)) in self.sliders.iter().zip(&self.shapes).zip(edges).enumerate() {
            let shell = slider.shell as usize;
            match edge {
                Some((_, 2)) if slider.edge != Vec3A::ZERO => {
                    let height = (slider.middle - self.anchors[shell]).as_dvec3().dot(footprint);
                    self.targets[shell] +=
                        height * f64::from(shape.gain.signum()) * slider.edge.as_dvec3().dot(footprint).signum();
                }
                _ => is_cut[shell] |= slider.edge == Vec3A::ZERO && !self.rims.get(vertex).is_empty(),
            }
        }
        (0..sums.len()).filter(|&shell| is_cut[shell]).for_each(|shell| self.targets[shell] = sums[shell][0]);
    }

    /// Updates the shapes, and returns each shell's volume and how much a unit's offset would add to it.
    fn measure(&mut self) -> Vec<[f64; 2]> {
        let Self { rims, sliders, points, anchors, shapes, curvatures, .. } = self;
        let of_vertex = |vertex: usize, shape: &mut Shape| {
            let (point, rim, slider) = (points[vertex], rims.get(vertex), &sliders[vertex]);
            let (mut gradient, mut pull, mut squares) = (Vec3A::ZERO, Vec3A::ZERO, Vec3A::ZERO);
            for &[a, b] in rim {
                let spoke = points[a as usize] - point;
                gradient += spoke.cross(points[b as usize] - point);
                pull += spoke;
                squares += spoke * spoke;
            }
            let (normal, spread) = (gradient.normalize_or_zero(), squares.element_sum().max(1e-12));
            // An edge that grazes the surface would need an endless slide.
            let lean = normal.dot(slider.edge);
            let per_distance = lean / (lean * lean).max(0.1 * slider.edge.length_squared()).max(1e-12);
            *shape = Shape {
                per_curvature: per_distance * spread / rim.len().max(1) as f32,
                per_distance,
                gain: gradient.dot(slider.edge) / 6.0,
                volume: gradient.dot(point - anchors[slider.shell as usize]) / 18.0,
            };
            normal.dot(pull) / spread
        };
        shapes
            .par_iter_mut()
            .enumerate()
            .with_min_len(RUN)
            .map(|(vertex, shape)| of_vertex(vertex, shape))
            .collect_into_vec(curvatures);

        let mut sums = vec![[0.0; 2]; self.targets.len()];
        let mut start = 0;
        for run in self.sliders.chunk_by(|a, b| a.shell == b.shell) {
            let add = |[volume, gain]: [f64; 2], shape: &Shape| {
                [volume + f64::from(shape.volume), gain + f64::from(shape.gain * shape.per_distance)]
            };
            sums[run[0].shell as usize] =
                self.shapes[start..][..run.len()].iter().fold(sums[run[0].shell as usize], add);
            start += run.len();
        }
        sums
    }

    fn pass(&mut self, smooths: bool) {
        let offset =
            |([volume, gain], target): ([f64; 2], &f64)| (((target - volume) / gain.max(1e-9)) as f32).clamp(-0.2, 0.2);
        let offsets: Vec<_> = self.measure().into_iter().zip(&self.targets).map(offset).collect();
        let Self { rims, sliders, curvatures, shapes, wishes, reach, .. } = self;
        wishes.par_iter_mut().enumerate().with_min_len(RUN).for_each(|(vertex, wish)| {
            let (rim, shape) = (rims.get(vertex), &shapes[vertex]);
            let excess = || {
                curvatures[vertex]
                    - rim.iter().map(|&[next, _]| curvatures[next as usize]).sum::<f32>() / rim.len().max(1) as f32
            };
            *wish = shape.per_distance * offsets[sliders[vertex].shell as usize]
                + if smooths { RATE * shape.per_curvature * excess() } else { 0.0 };
        });
        let momentum = if smooths { MOMENTUM } else { 0.0 };
        self.motion.par_iter_mut().zip(&mut self.points).enumerate().with_min_len(RUN).for_each(
            |(vertex, ([share, last], point))| {
                let slider = &sliders[vertex];
                let moved = (*share + momentum * *last + (wishes[vertex] + wishes[slider.twin as usize]) / 2.0)
                    .clamp(-*reach, *reach);
                (*share, *last, *point) = (moved, moved - *share, slider.middle + slider.edge * moved);
            },
        );
    }
}
