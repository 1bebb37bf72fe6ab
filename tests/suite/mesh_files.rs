//! What is written matches other people's writers and readers.

use glam::DVec3;
use ply_rs::ply::{DefaultElement, Ply};

use crate::support::*;

fn written(flags: &str) -> [Vec<u8>; 2] {
    let sandbox = Sandbox::with("a.npy", npy(&noise([30, 9, 8], 1)));
    sandbox.run(&format!("mesh a.npy --spacing 1e-7,3e-7,2e-7 -o a.STL -o a.ply {flags}")).ok();
    [sandbox.read("a.STL"), sandbox.read("a.ply")]
}

fn read_ply(mut bytes: &[u8]) -> (Ply<DefaultElement>, Vec<Triangle>) {
    let ply: Ply<DefaultElement> = ply_rs::parser::Parser::new().read_ply(&mut bytes).unwrap();
    let corner =
        |index: u32| ["x", "y", "z"].map(|axis| ply.payload["vertex"][index as usize][axis].to_f32_lossy().unwrap());
    let indices = |face: &DefaultElement| <[u32; 3]>::try_from(face["vertex_indices"].to_u32_list().unwrap()).unwrap();
    let triangles = ply.payload["face"].iter().map(|face| indices(face).map(corner)).collect();
    (ply, triangles)
}

#[test]
fn binary_stl_is_what_stl_io_writes() {
    let [stl, ply] = written("");
    let facets = read_ply(&ply).1.into_iter().map(|triangle| {
        let [a, b, c] = triangle.map(|corner| DVec3::from(corner.map(f64::from)));
        let normal = stl_io::Normal::new((b - a).cross(c - a).normalize().as_vec3().into());
        stl_io::Triangle { normal, vertices: triangle.map(stl_io::Vertex::new) }
    });
    let mut expected = Vec::new();
    stl_io::write_stl(&mut expected, facets).unwrap();
    assert!(stl.len() > 10_000 && stl[80..] == expected[80..]);
}

#[test]
fn binary_ply_is_what_ply_rs_writes() {
    let [_, bytes] = written("");
    let mut expected = Vec::new();
    ply_rs::writer::Writer::new().write_ply(&mut expected, &mut read_ply(&bytes).0).unwrap();
    assert!(bytes == expected);
}

#[test]
fn text_holds_the_same_numbers() {
    let ([binary, _], [stl, ply]) = (written(""), written("--ascii"));
    assert!(stl.is_ascii() && ply.is_ascii());
    assert!(read_stl(&stl) == read_stl(&binary) && read_ply(&ply).1 == read_stl(&binary));
}

#[test]
fn a_layer_of_very_many_triangles_is_written_whole() {
    let sandbox = Sandbox::with("a.npy", npy(&ndarray::Array3::<u8>::ones([2, 260, 260])));
    assert!(sandbox.solid("mesh a.npy --level 0.5").0["triangles"].as_u64() > Some(1 << 18));
}
