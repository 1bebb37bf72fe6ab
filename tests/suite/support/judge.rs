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

/// How many triangles meet another anywhere but in shared corners, in exact whole numbers. Coordinates must be
/// multiples of 2⁻³⁰ below 2¹⁰.
pub fn crossings(triangles: &[Triangle]) -> usize {
    type Point = [i128; 3];
    let whole = |coordinate: f32| {
        let scaled = f64::from(coordinate) * f64::from(1 << 30);
        assert!(scaled.fract() == 0.0 && coordinate.abs() < 1024.0, "{coordinate} cannot be judged");
        scaled as i128
    };
    let volume = |a: Point, b: Point, c: Point, d: Point| {
        let [u, v, w] = [b, c, d].map(|point| [0, 1, 2].map(|axis| point[axis] - a[axis]));
        (0..3)
            .map(|i| u[i] * (v[(i + 1) % 3] * w[(i + 2) % 3] - v[(i + 2) % 3] * w[(i + 1) % 3]))
            .sum::<i128>()
            .signum()
    };
    let meets = |[p, q]: [Point; 2], [a, b, c]: [Point; 3]| {
        let sides = [[a, b], [b, c], [c, a]];
        let ends = [p, q].map(|end| volume(a, b, c, end));
        if ends != [0, 0] {
            let turns = sides.map(|[from, to]| volume(p, q, from, to));
            return ends[0] != ends[1] && !(turns.contains(&1) && turns.contains(&-1));
        }
        // In one plane, a point off that plane tells left from right.
        let mut lifted = (0..3).map(|axis| [0, 1, 2].map(|each| a[each] + i128::from(each == axis)));
        let Some(top) = lifted.find(|&top| volume(a, b, c, top) != 0) else { return false };
        let outside = -volume(a, b, c, top);
        !sides.iter().any(|&[from, to]| [p, q].iter().all(|&end| volume(from, to, end, top) == outside))
            && [a, b, c].map(|corner| volume(p, q, corner, top)).iter().sum::<i128>().abs() != 3
    };
    let pierces = |one: [Point; 3], other: [Point; 3]| {
        let sides = [[one[0], one[1]], [one[1], one[2]], [one[2], one[0]]];
        sides.into_iter().any(|side| !side.iter().any(|end| other.contains(end)) && meets(side, other))
    };

    let span = |triangle: &[Point; 3], axis: usize| {
        let [a, b, c] = triangle.map(|corner| corner[axis]);
        [a.min(b).min(c), a.max(b).max(c)]
    };
    let exact = triangles.iter().map(|triangle| triangle.map(|corner| corner.map(whole)));
    let mut sorted = Vec::from_iter(exact.map(|triangle| ([0, 1, 2].map(|axis| span(&triangle, axis)), triangle)));
    sorted.sort_unstable();
    let mut is_crossing = vec![false; sorted.len()];
    for (first, (own, a)) in sorted.iter().enumerate() {
        let later = sorted.iter().enumerate().skip(first + 1).take_while(|(_, (other, _))| other[0][0] <= own[0][1]);
        for (second, (other, b)) in later {
            let is_near = (1..3).all(|axis| own[axis][0] <= other[axis][1] && other[axis][0] <= own[axis][1]);
            if is_near && (pierces(*a, *b) || pierces(*b, *a)) {
                (is_crossing[first], is_crossing[second]) = (true, true);
            }
        }
    }
    is_crossing.into_iter().filter(|&is_crossing| is_crossing).count()
}

#[test]
fn the_judge_finds_triangles_that_pierce_touch_or_overlap() {
    let base = [[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]];
    let with = |other: Triangle| crossings(&[base, other]);
    assert_eq!(with([[1.0, 1.0, -1.0], [1.0, 1.0, 1.0], [9.0, 9.0, 1.0]]), 2);
    assert_eq!(with([[1.0, 1.0, 0.0], [1.0, 1.0, 1.0], [9.0, 9.0, 1.0]]), 2);
    assert_eq!(with([[0.0, 0.0, 0.0], [1.0, 2.0, 0.0], [2.0, 1.0, 0.0]]), 2);
    assert_eq!(with([[0.0, 0.0, 0.0], [-1.0, 2.0, 0.0], [-2.0, 1.0, 0.0]]), 0);
    assert_eq!(with([[1.0, 1.0, 0.5], [1.0, 1.0, 1.0], [9.0, 9.0, 1.0]]), 0);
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
