//! Keeps refining from making triangles cross: a step runs unhindered, is checked, and is undone where it did harm.

mod contacts;
mod sides;

pub use self::contacts::Contacts;
use self::sides::side_changes_of;
pub use self::sides::{State, side_changes};
use super::caps::Caps;
use isomarch_core::error::Result;
use isomarch_core::geometry::{triangle, widen};
use isomarch_core::mesh::{Closure, Shells, TriangleMesh};
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::{BLOCK_SIDE, Blocking, EVERY_ROW, Submesh, typical_edge};
use isomarch_core::spatial::{intersections, self_intersections};

/// How often a vertex gives up half of its move before it gives up all of it.
const HALVINGS: u8 = 2;

/// Faults of single triangles that rounding can hide, and that a later cut or move would bring out.
pub struct Flaws<'a> {
    /// A triangle on one of these must not turn over.
    pub caps: &'a Caps,
    /// Nor may a triangle become narrower than this, unless it was so before.
    pub least_width: f64,
}

impl Flaws<'_> {
    fn are_possible(&self, positions: &[[f32; 3]]) -> bool {
        let has_cap = |positions: &[[f32; 3]]| positions.iter().any(|&position| self.caps.at(position) != 0);
        self.least_width > 0.0 || parallel::map(positions.chunks(1 << 14), has_cap).contains(&true)
    }

    fn spoil(&self, now: [[f32; 3]; 3], before: [[f32; 3]; 3]) -> bool {
        let normal = |corners: [[f32; 3]; 3]| triangle::normal(corners.map(widen));
        let width = |corners: [[f32; 3]; 3]| {
            let [a, b, c] = corners.map(widen);
            normal(corners).length() / a.distance(b).max(b.distance(c)).max(c.distance(a))
        };
        let is_on_cap = || now.into_iter().fold(!0, |caps, corner| caps & self.caps.at(corner)) != 0;
        (normal(now).dot(normal(before)) <= 0.0 && is_on_cap())
            || (self.least_width > 0.0 && width(now) < self.least_width.min(0.9 * width(before)))
    }
}

/// Moves vertices back towards where they were `before`, until no triangle with a moved vertex crosses another or has a
/// flaw, and no shell has changed sides. The surface's positions come out rounded to `f32`. `sides` is as in a
/// `State`, and `poll` may cancel.
pub fn undo_harmful_moves(
    surface: &mut TriangleMesh,
    (before, sides): (&[[f32; 3]], &[[u32; 2]]),
    flaws: &Flaws,
    poll: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let mut positions = surface.rounded_vertices();
    let triangles = &surface.triangles[..];
    let shells = (surface.closure == Closure::Closed).then(|| Shells::label_on_all_cores(before.len(), triangles));
    let mut is_changed = parallel::from_fn(before.len(), |vertex| positions[vertex] != before[vertex]);
    let may_have_flaws = flaws.are_possible(before);
    let mut retreats = vec![0; before.len()];
    let blocks = blocks_around(&positions, before, triangles);
    let mut unchecked = Vec::from_iter(&blocks);
    while !unchecked.is_empty() {
        poll()?;
        let check = |submesh: &Submesh| {
            let found = intersections(
                &submesh.gather(&positions),
                &submesh.triangles,
                &submesh.gather(&is_changed),
                &|_, _| false,
            );
            let original = |vertex: u32| submesh.vertices[vertex as usize] as usize;
            let is_spoilt = |triangle: &&[u32; 3]| {
                let [now, then] =
                    [&positions[..], before].map(|positions| triangle.map(|vertex| positions[original(vertex)]));
                flaws.spoil(now, then)
            };
            let spoilt = if may_have_flaws { &submesh.triangles[..] } else { &[] }.iter().filter(is_spoilt);
            Vec::from_iter(found.as_flattened().iter().chain(spoilt).flatten().map(|&vertex| original(vertex)))
        };
        let check_sides = || {
            let has_moved = parallel::from_fn(before.len(), |vertex| positions[vertex] != before[vertex]);
            let states = [before, &positions[..]].map(|positions| State { positions, triangles, sides });
            let changes = |shells| side_changes_of(shells, states, &has_moved, &|_| true, &|_, _| false);
            shells.as_ref().map_or(vec![], changes)
        };
        let mut culprits = parallel::map(unchecked, check).concat();
        // Where triangles cross, sides have no meaning.
        if culprits.iter().all(|&vertex| positions[vertex] == before[vertex]) {
            culprits = check_sides().into_iter().flatten().map(|vertex| vertex as usize).collect();
        }
        is_changed.fill(false);
        for &vertex in &culprits {
            if positions[vertex] != before[vertex] && !std::mem::replace(&mut is_changed[vertex], true) {
                let halfway = halfway(positions[vertex], before[vertex]);
                positions[vertex] = if retreats[vertex] < HALVINGS { halfway } else { before[vertex] };
                retreats[vertex] += 1;
            }
        }
        let has_changed = |submesh: &&Submesh| submesh.vertices.iter().any(|&vertex| is_changed[vertex as usize]);
        unchecked = if culprits.is_empty() { vec![] } else { blocks.iter().filter(has_changed).collect() };
    }
    parallel::update(&mut surface.vertices, |vertex, position| *position = widen(positions[vertex]).into());
    Ok(())
}

/// How many triangles cross another once they are rounded. Refining leaves those as they are.
pub fn intersecting_triangles(surface: &TriangleMesh) -> usize {
    let vertices = surface.rounded_vertices().into_iter().map(|position| widen(position).into()).collect();
    self_intersections(&TriangleMesh::new(vertices, surface.triangles.clone())).count as usize
}

/// Blocks in which any two triangles that can meet are together, wherever their vertices stop on the way back.
fn blocks_around(positions: &[[f32; 3]], before: &[[f32; 3]], triangles: &[[u32; 3]]) -> Vec<Submesh> {
    let moved = |vertex: usize| (widen(positions[vertex]) - widen(before[vertex])).abs().max_element();
    let farthest = parallel::map(parallel::ranges(before.len()), |range| range.map(moved).fold(0.0, f64::max));
    let margin = farthest.into_iter().fold(0.0, f64::max) / 2.0;
    let halfway = parallel::from_fn(before.len(), |vertex| halfway(positions[vertex], before[vertex]));
    let side = BLOCK_SIDE * typical_edge(before, triangles).max(margin);
    let bins = Blocking::cubic(glam::DVec3::ZERO, side, margin).bin(&halfway, triangles, EVERY_ROW);
    parallel::map(bins.into_values(), |chosen| Submesh::new(triangles, &chosen))
}

fn halfway(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    widen(a).midpoint(widen(b)).as_vec3().into()
}
