//! Judges loose triangles as a slicer does: after welding their corners by position.

use std::collections::HashMap;

use glam::DVec3;

pub type Triangle = [[f32; 3]; 3];

#[derive(Debug)]
pub struct Judgement {
    pub fault: Option<&'static str>,
    pub area: f64,
    pub volume: f64,
    pub components: usize,
    pub euler: i64,
}

pub fn read_stl(bytes: &[u8]) -> Vec<Triangle> {
    let mut cursor = std::io::Cursor::new(bytes);
    stl_io::create_stl_reader(&mut cursor)
        .unwrap()
        .map(|facet| facet.unwrap().vertices.map(|corner| corner.0))
        .collect()
}

pub fn judge(triangles: &[Triangle]) -> Judgement {
    let mut indices = HashMap::new();
    // For each vertex, the far side of each of its triangles.
    let mut rims: Vec<Vec<[usize; 2]>> = Vec::new();
    let (mut fault, mut area, mut volume) = (None, 0.0, 0.0);
    let position = |corner: [f32; 3]| DVec3::from(corner.map(f64::from));
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| position(corner) - position(triangles[0][0]));
        let size = (b - a).cross(c - a).length() / 2.0;
        if size == 0.0 || !size.is_finite() {
            fault = Some("a triangle has no area");
        }
        area += size;
        volume += a.dot(b.cross(c)) / 6.0;
        let [a, b, c] = triangle.map(|corner| {
            let next = indices.len();
            *indices.entry(corner.map(|coordinate| (coordinate + 0.0).to_bits())).or_insert(next)
        });
        rims.resize(indices.len(), vec![]);
        [(a, [b, c]), (b, [c, a]), (c, [a, b])].into_iter().for_each(|(vertex, side)| rims[vertex].push(side));
    }

    // A surface is closed, oriented and manifold exactly when every rim is one simple loop.
    for rim in &rims {
        let next = |&at: &usize| rim.iter().find(|side| side[0] == at).map(|side| side[1]);
        let mut walk = std::iter::successors(Some(rim[0][1]), next).take(rim.len());
        if walk.position(|at| at == rim[0][0]) != Some(rim.len() - 1) {
            fault = fault.or(Some("a vertex is not surrounded by one fan"));
        }
    }
    let (mut is_seen, mut components) = (vec![false; rims.len()], 0);
    for start in 0..rims.len() {
        components += usize::from(!is_seen[start]);
        let mut stack = vec![start];
        while let Some(vertex) = stack.pop() {
            if !std::mem::replace(&mut is_seen[vertex], true) {
                stack.extend(rims[vertex].as_flattened());
            }
        }
    }
    let fault = fault.or((volume <= 0.0).then_some("the volume is not positive"));
    Judgement { fault, area, volume, components, euler: rims.len() as i64 - triangles.len() as i64 / 2 }
}

#[test]
fn the_judge_rejects_each_kind_of_fault() {
    let tetrahedron = |sign: f32| {
        let [o, x, y, z] = [[0.0; 3], [sign, 0.0, 0.0], [0.0, sign, 0.0], [0.0, 0.0, 1.0]];
        vec![[o, y, x], [o, x, z], [o, z, y], [x, y, z]]
    };
    let good = tetrahedron(1.0);
    let flipped = |[a, b, c]: Triangle| [a, c, b];
    assert_eq!((judge(&good).fault, judge(&good).euler), (None, 2));
    for bad in [
        good[1..].to_vec(),
        [&good[1..], &[flipped(good[0])]].concat(),
        good.iter().copied().map(flipped).collect(),
        [good.clone(), tetrahedron(-1.0)].concat(),
        [good.clone(), vec![[[5.0; 3]; 3]]].concat(),
    ] {
        assert!(judge(&bad).fault.is_some(), "{bad:?}");
    }
}
