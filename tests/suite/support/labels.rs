//! Label maps whose labels touch, and a judge of their meshes.

use std::collections::BTreeMap;

use glam::DVec3;
use ndarray::Array3;
use serde_json::Value;

use super::{Sandbox, Triangle, crossings, judge, read_stl};

pub fn number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap()
}

/// The cells of random points, numbered from 1.
pub fn grains(shape: [usize; 3], count: usize) -> Array3<u8> {
    let (mut random, size) = (fastrand::Rng::with_seed(1), DVec3::from(shape.map(|side| side as f64)));
    let seeds = Vec::from_iter((0..count).map(|_| DVec3::new(random.f64(), random.f64(), random.f64()) * size));
    Array3::from_shape_fn(shape, |(i, j, k)| {
        let distance = |seed: &usize| seeds[*seed].distance(DVec3::new(i as f64, j as f64, k as f64));
        1 + (0..count).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap() as u8
    })
}

impl Sandbox {
    /// Checks that each label is a solid and that no triangles cross. Gives the rows, and the triangles that only one label has.
    #[track_caller]
    pub fn touching(&self, arguments: &str) -> (Vec<Value>, Vec<Triangle>) {
        let rows = self.json_lines(&format!("{arguments} -o {{label}}.stl"));
        let mut uses = BTreeMap::<_, Vec<Triangle>>::new();
        for row in &rows {
            let triangles = read_stl(&self.read(&format!("{}.stl", row["label"])));
            assert_eq!(judge(&triangles).fault, None, "{arguments}");
            for triangle in triangles {
                let mut key = triangle.map(|corner| corner.map(f32::to_bits));
                key.sort_unstable();
                uses.entry(key).or_default().push(triangle);
            }
        }
        assert!(uses.values().all(|each| each.len() <= 2), "{arguments}");
        assert_eq!(crossings(&Vec::from_iter(uses.values().map(|each| each[0]))), 0, "{arguments}");
        (rows, uses.into_values().filter(|each| each.len() == 1).flatten().collect())
    }
}
