//! Smooths a net, with each node held in its cell.
//!
//! A node on a line where three regions meet follows its neighbours on that line alone, and one at the border stays in it.
//! A filter of positions cannot tell a thin wire from a ripple, and would draw it to a line. But ripples move both in and
//! out, and a wire only in. So what the surface has moved along its normals on average is given back.

use glam::Vec3A;

use super::cells::step_to;
use super::net::{Net, Node};
use crate::refine::chebyshev::{self, Term, Value};
use isomarch_core::error::Result;
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

/// The passes in one stage, after which nodes are put back into their cells.
pub const STAGE: usize = 30;
const TERMS: usize = 13;
/// A pass damps a wave whose eigenvalue in the Laplacian is k by the exponential of this times k².
const DAMPING: f64 = 1.7;
/// The average along the normals damps it by the exponential of this times k.
const AVERAGING: f64 = 20.0;
const AVERAGING_TERMS: usize = 9;
/// How far a vertex may go from the centre of its cell, along each axis.
const REACH: f32 = 0.45;

/// Buffers that one slab leaves to the next.
#[derive(Default)]
pub(super) struct Smoother {
    /// For each node, the one that it follows through each side, or else itself. So every sum has six terms.
    links: Vec<[u32; 6]>,
    vectors: [Vec<Vec3A>; 3],
    numbers: [Vec<f32>; 3],
    depths: Vec<f32>,
}

#[inline(always)]
fn mean<T: Value>(values: &[T], &[a, b, c, d, e, f]: &[u32; 6]) -> T {
    let pair = |first: u32, second: u32| values[first as usize] + values[second as usize];
    (pair(a, b) + pair(c, d) + pair(e, f)) * (1.0 / 6.0)
}

/// Sums a series for the Laplacian in the first buffer, into the second.
fn filter<T: Value>(links: &[[u32; 6]], series: &[f32], buffers: &mut [Vec<T>; 3], progress: Progress) -> Result<()> {
    let sweep = |newer: &[T], older: &mut [T], term: Term<T>| {
        parallel::update(older, move |node, own| *own = term.next(node, *own, mean(newer, &links[node])))
    };
    chebyshev::sum(series, buffers, sweep, progress)
}

impl Smoother {
    /// `spread` is how far the vertices of a split cell lie from its node.
    pub fn run(&mut self, net: &mut Net, passes: usize, spread: f32, progress: Progress) -> Result<()> {
        let (Self { links, vectors, numbers, depths }, count) = (self, net.moves.len());
        parallel::join(
            || vectors.iter_mut().for_each(|buffer| parallel::resize(buffer, count)),
            || {
                numbers.iter_mut().chain([&mut *depths]).for_each(|buffer| parallel::resize(buffer, count));
                parallel::resize(links, count);
                net.shift_junctions();
            },
        );
        parallel::update(links, |node, links| {
            let followed = net.followed(&net.lists.nodes[node]);
            let link =
                |side: usize| if followed >> side & 1 == 1 { net.lists.neighbours[node][side] } else { node as u32 };
            *links = std::array::from_fn(link);
        });
        let normals: [Vec3A; 256] = std::array::from_fn(|corners| {
            let own = (0..8).filter(|corner| corners >> corner & 1 == 1);
            own.map(|corner| step_to(corner).as_vec3a() - 0.5).sum::<Vec3A>().normalize_or_zero()
        });
        let averaging = chebyshev::series(AVERAGING_TERMS, |laplacian| (AVERAGING * laplacian).exp());
        let mut moves = std::mem::take(&mut net.moves);
        let normal = |node: usize| normals[usize::from(net.lists.nodes[node].case.lesser)];
        for done in (0..passes).step_by(STAGE) {
            let damping = DAMPING * STAGE.min(passes - done) as f64;
            let series = chebyshev::series(TERMS, |laplacian| (-damping * laplacian * laplacian).exp());
            let progress = |part: f64| progress(((done as f64 + part * STAGE as f64) / passes as f64).min(1.0));
            parallel::update(&mut vectors[0], |node, own| {
                let is_linked = |side: usize| f32::from(links[node][side] != node as u32);
                let [before, after] =
                    [0, 1].map(|end| Vec3A::new(is_linked(end), is_linked(2 + end), is_linked(4 + end)));
                *own = (after - before) / 6.0 + mean(&moves, &links[node]) - moves[node];
            });
            filter(links, &series, vectors, &progress)?;
            let added = &vectors[1];
            parallel::update(depths, |node, depth| *depth = normal(node).dot(added[node]));
            parallel::update(&mut numbers[0], |node, own| *own = mean(depths, &links[node]) - depths[node]);
            filter(links, &averaging, numbers, &|_| progress(1.0))?;
            parallel::update(&mut moves, |node, own| {
                let moved = *own + added[node] - normal(node) * (depths[node] + numbers[1][node]);
                *own = net.held_in_cell(&net.lists.nodes[node], moved, spread);
            });
        }
        net.moves = moves;
        Ok(())
    }
}

impl Net {
    /// Bits for the sides of its cell through which a node follows its neighbours.
    #[inline]
    fn followed(&self, node: &Node) -> u8 {
        let border = self.on_border(node).bitmask();
        let across = (0..3).fold(0, |sides, axis| sides | (3 * (border >> axis & 1) as u8) << (2 * axis));
        let sides = match node.case.junctions & !across {
            junctions if junctions.count_ones() >= 2 => junctions,
            _ if border != 0 => 0,
            _ => node.case.surfaces,
        };
        // Where the slab cuts the surface, a pull from just one side would shrink it.
        let z = node.cell.z as usize;
        if z == self.layers.start || z + 1 == self.layers.end { sides & 0b1111 } else { sides }
    }

    #[inline]
    pub(super) fn held_in_cell(&self, node: &Node, moved: Vec3A, spread: f32) -> Vec3A {
        let reach = Vec3A::splat(if node.case.is_split { REACH - spread } else { REACH });
        Vec3A::select(self.on_border(node), Vec3A::ZERO, moved.clamp(-reach, reach))
    }
}
