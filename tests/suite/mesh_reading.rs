//! Mesh files are read as they really come, or refused with the cause.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn is_the_box(name: &str, bytes: impl AsRef<[u8]>) {
    let sandbox = Sandbox::with(name, &bytes);
    for printed in
        [sandbox.json(&format!("stats {name} --check")), sandbox.pipe(bytes.as_ref(), "stats - --json").json()]
    {
        assert_near(&facts(&printed, ["vertices", "area", "volume"]), json!([8, 22, 6]));
    }
}

fn box_as(flags: &str) -> Vec<u8> {
    Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 3.0], [0.0; 3], true))
        .run(&format!("convert a.obj -o - {flags}"))
        .ok()
        .stdout
}

fn text(flags: &str) -> String {
    String::from_utf8(box_as(flags)).unwrap()
}

#[test]
fn stl() {
    let mut binary = box_as("--format stl");
    binary[..12].copy_from_slice(b"solid part\n ");
    is_the_box("a.STL", &binary);
    is_the_box("a.stl.gz", gzip(&binary));
    is_the_box("no-extension", &binary);
    let ascii = text("--format stl --ascii");
    is_the_box("a.stl", format!("\u{feff} {}", ascii.to_uppercase().replace('\n', "\r\n\r\n")));
    is_the_box(
        "a.stl",
        ascii.replacen("endfacet\n", "endfacet\nendsolid\nsolid vertex two\n", 1).replace("normal 0.0", "normal nan"),
    );
}

#[test]
fn ply() {
    let (corners, quads) = cuboid([1.0, 2.0, 3.0]);
    let header = "PLY\r\nformat binary_big_endian 1.0\r\n\r\nelement face 6\r\nproperty list ushort uint32 vertex_index\r\nproperty uchar red\r\n\
                  element vertex 8\r\nproperty short s\r\nproperty double x\r\nproperty double y\r\nproperty float64 z\r\nend_header\r\n";
    let mut bytes = header.as_bytes().to_vec();
    bytes.splice(5..5, *b"comment caf\xe9\n");
    for quad in quads {
        bytes.extend([&[0, 4][..], quad.map(|corner| (corner as u32).to_be_bytes()).as_flattened(), &[9]].concat());
    }
    corners.iter().for_each(|corner| bytes.extend([&[1, 1][..], corner.map(f64::to_be_bytes).as_flattened()].concat()));
    is_the_box("a.ply", bytes);
    is_the_box("a.ply", text("--ascii --normals").replace("0.0", ".0").replace("2.0", "2.").replace('\n', "\r\n\n"));
}

#[test]
fn obj() {
    let obj = cuboid_obj([1.0, 2.0, 3.0], [0.0; 3], true);
    is_the_box(
        "a.obj",
        format!(
            "mtllib a.mtl\nv 9 9 9 1 0 0\nvn 0 0 1\n{}",
            obj.replace("-8", "2/1/1").replace("-5", "\\\n-5//1").replace("-1\n", "-1 # top\n")
        ),
    );
    let concave = "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nf 2 3 4 5 6 1\n";
    assert_near(&Sandbox::with("a.obj", concave).json("stats a.obj")["area"], 3);
}

#[test]
fn the_unit_and_the_frame_are_read_back() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&one_voxel([4; 3], [1, 2, 3])));
    for flags in ["--format stl", "--format stl --ascii", "--format ply", "--format obj"] {
        let mesh = sandbox.run(&format!("mesh a.nii --space lps -o - {flags}")).ok().stdout;
        assert_near(
            &sandbox.pipe(&mesh, "stats - --space ras --to-units um --json").json()["centroid"],
            [1000, 2000, 3000],
        );
    }
}

#[test]
fn a_broken_mesh_is_refused() {
    let (stl, ply, ascii) = (box_as("--format stl"), box_as(""), text("--format stl --ascii"));
    let with = |offset: usize, bytes: [u8; 4]| [&stl[..offset], &bytes, &stl[offset + 4..]].concat();
    for (name, bytes, cause) in [
        ("a.stl", with(80, [0xff; 4]), "truncated"),
        ("a.stl", with(80, [0; 4]), "room for 12"),
        ("a.stl", with(96, f32::NAN.to_le_bytes()), "not finite"),
        ("a.stl", ascii[..ascii.rfind("facet normal").unwrap()].into(), "truncated"),
        ("a.stl", ascii.replacen("vertex 0.0", "vertex O.0", 1).into(), "line 4"),
        ("a.ply", ply[..ply.len() - 1].into(), "truncated"),
        ("a.ply", text("--ascii").replace("face 12", "face 4000000000000").into(), "truncated"),
        ("a.ply", text("--ascii").replace("face 12", "face 11").into(), "more data"),
        ("a.ply", text("--ascii").replace("\n3 0 ", "\n3 8 ").into(), "out of range"),
        ("a.obj", "v 0 0 0\nf 1 0 1\n".into(), "out of range"),
        ("a.obj", "v 0 0 0\nf 1 -2 1\n".into(), "out of range"),
        ("a.obj", "v 0 0 inf\n".into(), "line 1"),
        ("a.obj", "v 0 0 0\n".into(), "no faces"),
    ] {
        Sandbox::with(name, bytes).run(&format!("stats {name}")).fails(1, &[name, cause]);
    }
}

#[test]
fn a_label_past_64_bits_is_refused_on_a_face_and_ignored_in_a_comment() {
    let sandbox = Sandbox::with("a.npy", npy(&ndarray::arr3(&[[[1u8, 2]]])));
    let ply = |flags: &str| sandbox.run(&format!("mesh a.npy {flags} --ascii -o -")).text();
    sandbox.write("face.ply", ply("--conforming").replacen(" 2 0\n", " 1e30 0\n", 1));
    let vtp = r#"<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="3" NumberOfPolys="1">
        <Points><DataArray type="Float32" NumberOfComponents="3">0 0 0 1 0 0 0 1 0</DataArray></Points>
        <Polys><DataArray type="Int32" Name="connectivity">0 1 2</DataArray><DataArray type="Int32" Name="offsets">3</DataArray></Polys>
        <CellData><DataArray type="Int64" Name="inside">1e30</DataArray><DataArray type="Int64" Name="outside">2</DataArray></CellData>
        </Piece></PolyData></VTKFile>"#;
    sandbox.write("face.vtp", vtp);
    for name in ["face.ply", "face.vtp"] {
        sandbox.run(&format!("stats {name}")).fails(1, &[name, "1e30", "64 bits"]);
    }
    // The two texts are of one length, so the GLB stays whole.
    let [least, past] = [i64::MIN.to_string(), "9".repeat(20)].map(|value| format!(r#""label":"{value}""#));
    sandbox.write("a.npy", npy(&ndarray::arr3(&[[[i64::MIN, 2]]])));
    sandbox.run("mesh a.npy --labels -o a.glb").ok();
    let mut glb = sandbox.read("a.glb");
    let at = glb.windows(least.len()).position(|bytes| bytes == least.as_bytes()).unwrap();
    glb[at..at + past.len()].copy_from_slice(past.as_bytes());
    sandbox.write("a.glb", glb);
    let labels = Vec::from_iter(sandbox.json_lines("stats a.glb").iter().map(|row| row["label"].as_i64()));
    assert_eq!(labels, [None, Some(2)]);
}
