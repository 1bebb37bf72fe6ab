//! A bad input of a batch costs only its own files and rows.

use serde_json::{Value, json};

use crate::support::*;

fn rows(run: &Run) -> Vec<Value> {
    String::from_utf8_lossy(&run.stdout).lines().map(|line| line.parse().unwrap()).collect()
}

fn scans() -> Sandbox {
    let (sandbox, sound) = (Sandbox::new(), npy(&sphere(12)));
    sandbox.write("a.npy", &sound);
    sandbox.write("b.npy", &sound[..500]);
    sandbox.write("c.npy", &sound);
    sandbox
}

#[test]
fn a_bad_input_has_a_row_and_no_file() {
    for flags in ["", "--smooth", "--on-bed"] {
        let sandbox = scans();
        let run = sandbox.run(&format!("mesh a.npy b.npy c.npy d.npy {flags} -o {{input}}.stl --json"));
        let failed = rows(&run).into_iter().filter(|row| row["error"].is_string()).map(|row| row["input"].clone());
        assert_eq!((run.code, json!(Vec::from_iter(failed))), (1, json!(["b", "d"])), "{flags}");
        assert_eq!(sandbox.names(), ["a.npy", "a.stl", "b.npy", "c.npy", "c.stl"]);
    }
    let sandbox = scans();
    assert_eq!(sandbox.run("mesh a.npy b.npy c.npy -o all.glb").code, 1);
    assert_eq!(sandbox.names(), ["a.npy", "b.npy", "c.npy"]);
    let measured = rows(&sandbox.run("stats a.npy b.npy c.npy --json"));
    assert_eq!(Vec::from_iter(measured.iter().map(|row| row["error"].is_string())), [false, true, false]);
}

#[test]
fn many_clean_inputs_give_few_notes() {
    let sandbox = Sandbox::new();
    (0..30).for_each(|number| {
        sandbox.write(&format!("scan{number}.npy"), npy(&(sphere(10) + 5.0 + number as f32).mapv(f32::recip)))
    });
    let run = sandbox.run(&format!("stats {} --smooth --csv", sandbox.names().join(" "))).ok();
    assert!((1..=4).contains(&run.stderr.lines().count()), "{}", run.stderr);
}

#[test]
fn a_missed_label_has_a_row_without_distances() {
    let sandbox = Sandbox::with("a.npy", npy(&(one_voxel([5; 3], [1; 3]) + one_voxel([5; 3], [3; 3]) * 2)));
    sandbox.write("b.npy", npy(&(one_voxel([5; 3], [1; 3]) + one_voxel([5; 3], [3; 3]) * 3)));
    sandbox.write("none.npy", npy(&block(3, 0_u8, 0)));
    let found = |other| {
        json!(Vec::from_iter(
            sandbox
                .json_lines(&format!("compare a.npy {other} --labels"))
                .iter()
                .map(|row| json!([row["label"], row["hausdorff"].is_null()]))
        ))
    };
    assert_eq!(found("b.npy"), json!([[1, false], [2, true], [3, true]]));
    assert_eq!(found("none.npy"), json!([[1, true], [2, true]]));
}

#[test]
fn objects_are_compared_by_name() {
    let sandbox = Sandbox::with("liver.obj", cuboid_obj([2.0; 3], [0.0; 3], true));
    sandbox.write("spleen.obj", cuboid_obj([4.0; 3], [9.0; 3], true));
    for (objects, file) in [
        ("liver.obj spleen.obj", "a/one"),
        ("spleen.obj liver.obj", "b/one"),
        ("liver.obj spleen.obj", "a/two"),
        ("spleen.obj", "b/two"),
    ] {
        sandbox.run(&format!("convert {objects} --units m -o {file}.glb")).ok();
    }
    let rows = sandbox.json_lines("compare a b");
    let distances = Vec::from_iter(rows.iter().map(|row| row["hausdorff"].as_f64().map(f64::round)));
    assert_eq!(distances, [Some(0.0), Some(0.0), None, Some(0.0)]);
    assert_eq!(sandbox.json_lines("compare a/two.glb b/two.glb").len(), 2);
    sandbox.run("convert a/one.glb -o whole.stl").ok();
    assert!(sandbox.json("compare a/one.glb whole.stl")["hausdorff"].as_f64().unwrap() < 1e-6);
}
