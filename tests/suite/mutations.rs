//! No damage to an input ends in a panic, a hang or a runaway allocation. `volume_files` covers its own
//! formats, and `tests/interop/test_other_programs.py` those that need other people's writers.

use std::io::{Cursor, Write};

use crate::support::*;

#[test]
fn files_that_isomarch_writes() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(4)));
    sandbox.write("a.nii.gz", gzip(&sandbox.run("convert a.npy -o - --format nii").ok().stdout));
    sandbox.run("convert a.npy -o a.nii -o a.nrrd").ok();
    sandbox.run("mesh a.npy --level 1 -o a.stl -o a.ply -o a.obj -o a.vtp").ok();
    sandbox.run("mesh a.npy --level 1 --ascii -o b.stl -o b.ply").ok();
    sandbox.write("labels.npy", npy(&ndarray::arr3(&[[[1u8, 2], [2, 1]]])));
    sandbox.run("mesh labels.npy --conforming -o c.ply").ok();
    sandbox.run("mesh labels.npy --conforming --ascii -o d.ply").ok();
    survives_mutation(&sandbox, "d.ply", "convert d.ply --simplify 50% -o - --format smesh");
    for name in sandbox.names() {
        survives_mutation(&sandbox, &name, &format!("stats {name} --intersections"));
    }
    (0..2)
        .for_each(|part| drop(sandbox.run(&format!("mesh a.npy --sdf --level 1 --part {part}/2 -o p{part}.ply")).ok()));
    survives_mutation(&sandbox, "p1.ply", "merge p0.ply p1.ply -o out.stl");
}

#[test]
fn meshes_on_their_way_to_pictures_and_distances() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], true));
    for command in [
        "render a.obj --size 24x16 --style traced -o a.png",
        "sdf a.obj --resolution 6 -o a.npy",
        "convert a.obj --largest --smooth=2 --simplify 50% -o a.ply",
    ] {
        survives_mutation(&sandbox, "a.obj", command);
    }
}

#[test]
fn files_that_people_type() {
    let sandbox = Sandbox::with("a.npy", npy(&block(2, 1u8, 0)));
    let metaimage = "NDims = 3\nDimSize = 2 1 2\nElementSpacing = 1 2 3\nTransformMatrix = 1 0 0 0 1 0 0 0 1\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n0110";
    let vti = r#"<VTKFile type="ImageData"><ImageData WholeExtent="0 1 0 1 0 0" Origin="0 0 0" Spacing="1 1 1"><Piece Extent="0 1 0 1 0 0">
        <PointData><DataArray type="UInt8" Name="a" format="binary">BAAAAAABAQA=</DataArray></PointData></Piece></ImageData></VTKFile>"#;
    let polydata = "# vtk DataFile Version 3.0\nSPACE=RAS\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n0 0 0 1 0 0 0 1 0 0 0 1\nPOLYGONS 2 8\n3 0 2 1 3 0 1 3\nTRIANGLE_STRIPS 1 5\n4 1 2 3 0\n";
    let files = [
        (
            "a.asc",
            "ncols 2\nnrows 2\nxllcorner 5\nyllcorner 5\ncellsize 2\nNODATA_value -9\n0 1\n-9 4\n",
            "contour a.asc -o a.svg",
        ),
        ("a.csv", "title\na;b;c\n0,5;1;2\n3;;5\n", "contour a.csv --every 1 --bands"),
        ("a.mha", metaimage, "stats a.mha"),
        ("a.vti", vti, "stats a.vti"),
        ("a.vtk", polydata, "stats a.vtk"),
        ("names.txt", "# table\n0 none 0 0 0 0\n1 liver 200 80 60 255\n", "stats a.npy --names names.txt"),
    ];
    for (name, text, command) in files {
        sandbox.write(name, text);
        sandbox.run(command).ok();
        survives_mutation(&sandbox, name, command);
    }
}

#[test]
fn labels_and_far_meshes_that_isomarch_writes() {
    let sandbox = Sandbox::with("a.npy", npy(&ndarray::arr3(&[[[1u8, 2]], [[2, 0]]])));
    sandbox.run("mesh a.npy --conforming --background 2 -o labels.vtp").ok();
    sandbox.run("mesh a.npy --label 1 --ascii -o one.ply").ok();
    sandbox.run("mesh a.npy --labels --origin 1e7,0,0 -o far.ply -o far.glb -o far.vtp").ok();
    for name in ["labels.vtp", "one.ply", "far.ply", "far.glb", "far.vtp"] {
        survives_mutation(&sandbox, name, &format!("convert {name} --labels -o out.3mf"));
    }
    for (flags, output) in [("--labels", "{label}.ply"), ("--level 0.5 --inside above --origin 1e7,0,0", "out.ply")] {
        (0..2).for_each(|part| drop(sandbox.run(&format!("mesh a.npy {flags} --part {part}/2 -o p{part}.ply")).ok()));
        survives_mutation(&sandbox, "p0.ply", &format!("merge p0.ply p1.ply -o {output}"));
    }
}

#[test]
fn surfaces_of_other_programs() {
    let vtp = r#"<VTKFile type="PolyData"><PolyData><FieldData><Array Name="SPACE" format="ascii">82 65 83 0</Array></FieldData>
        <Piece NumberOfPoints="4" NumberOfPolys="2" NumberOfStrips="1">
        <Points><DataArray type="Float32" NumberOfComponents="3">0 0 0 1 0 0 0 1 0 0 0 1</DataArray></Points>
        <Polys><DataArray type="Int32" Name="connectivity">0 2 1 0 1 3</DataArray><DataArray type="Int32" Name="offsets">3 6</DataArray></Polys>
        <Strips><DataArray type="Int32" Name="connectivity">1 2 3 0</DataArray><DataArray type="Int32" Name="offsets">4</DataArray></Strips>
        <PointData Scalars="c"><DataArray type="UInt8" Name="c" NumberOfComponents="3">1 2 3 4 5 6 7 8 9 9 9 9</DataArray></PointData>
        <CellData><DataArray type="Int64" Name="inside">1 2 2 2</DataArray><DataArray type="Int64" Name="outside">0 0 1 1</DataArray></CellData>
        </Piece></PolyData></VTKFile>"#;
    let legacy = "# vtk DataFile Version 5.1\n\nASCII\nDATASET POLYDATA\nFIELD f 1\nSPACE 1 1 string\nRAS\nPOINTS 4 float\n0 0 0 1 0 0 0 1 0 0 0 1\n\
        POLYGONS 5 12\nOFFSETS vtktypeint64\n0 3 6 9 12\nCONNECTIVITY vtktypeint64\n0 2 1 0 1 3 1 2 3 2 0 3\n\
        POINT_DATA 4\nCOLOR_SCALARS c 3\n1 0 0 0 1 0 0 0 1 1 1 1\n";
    let gltf = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1], "translation": [1, 2, 3], "rotation": [0, 0, 0, 1]}, {"mesh": 0, "scale": [1, 2, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "mode": 5}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 1]},
            {"bufferView": 1, "byteOffset": 0, "componentType": 5121, "count": 6, "type": "SCALAR"}],
        "bufferViews": [{"buffer": 0, "byteLength": 48, "byteStride": 12}, {"buffer": 1, "byteOffset": 0, "byteLength": 6}],
        "buffers": [{"uri": "a%20b.bin", "byteLength": 48}, {"uri": "data:;base64,AAIBAwAC", "byteLength": 6}]}"#;
    let obj =
        "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nusemtl a\nf 1 3 2\nusemtl b c\nf 1 2 4\nf 2 3 4\nf 3 1 4\n";
    let corners = [0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let sandbox = Sandbox::with("a b.bin", corners.map(f32::to_le_bytes).concat());
    sandbox.write("a.mtl", "newmtl a\nKd 1 0 0\nnewmtl b c\nKd 0 0.5 1 # blue\nnewmtl d\nmap_Kd d.png\n");
    for (name, text) in [("a.vtp", vtp), ("a.vtk", legacy), ("a.gltf", gltf), ("a.obj", obj)] {
        sandbox.write(name, text);
        survives_mutation(&sandbox, name, &format!("convert {name} -o out.glb"));
    }
    survives_mutation(&sandbox, "a b.bin", "stats a.gltf --hull");
    survives_mutation(&sandbox, "a.mtl", "convert a.obj -o out.3mf");
}

#[test]
fn the_members_of_a_slicers_3mf() {
    let mesh = r#"<mesh><vertices><vertex x="0" y="0" z="0"/><vertex x="6" y="0" z="0"/><vertex x="0" y="6" z="0"/><vertex x="0" y="0" z="6"/></vertices>
        <triangles><triangle v1="0" v2="2" v3="1"/><triangle v1="0" v2="1" v3="3"/><triangle v1="1" v2="2" v3="3"/><triangle v1="2" v2="0" v3="3"/>
        <triangle v1="0" v2="1" v3="2"/></triangles></mesh>"#;
    let model = format!(
        r#"<model><resources><object id="1">{mesh}</object>
        <object id="2"><components><component objectid="1" transform="1 0 0 0 1 0 0 0 1 9 0 0"/></components></object>
        <object id="3"><metadatagroup><metadata name="cura:infill_mesh">1</metadata></metadatagroup><components><component objectid="1"/></components></object>
        </resources><build><item objectid="1"/><item objectid="2"/><item objectid="3"/></build></model>"#
    );
    let settings = r#"<config><object id="1"><volume firstid="0" lastid="3"><metadata key="name" value="a"/></volume>
        <volume firstid="4" lastid="4"><metadata key="volume_type" value="SupportBlocker"/></volume></object>
        <object id="2"><part id="1" subtype="normal_part"/></object></config>"#;
    let zipped = |model: &[u8], settings: &[u8]| {
        let mut archive = zip::ZipWriter::new(Cursor::new(vec![]));
        for (name, bytes) in [("3D/3dmodel.model", model), ("Metadata/Slic3r_PE_model.config", settings)] {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap().into_inner()
    };
    let (sandbox, command, [model, settings]) =
        (Sandbox::new(), "convert a.3mf -o a.glb", [&*model, settings].map(str::as_bytes));
    survives_mutation_within(&sandbox, "a.3mf", model, |model| zipped(model, settings), command);
    survives_mutation_within(&sandbox, "a.3mf", settings, |settings| zipped(model, settings), command);
}

#[test]
fn grids_of_other_programs() {
    let vtr = r#"<VTKFile type="RectilinearGrid"><RectilinearGrid><Piece Extent="0 2 0 1 0 2"><Coordinates>
        <DataArray type="Float64">0 1 5</DataArray><DataArray type="Float64">3 2</DataArray><DataArray type="Int32">1 2 9</DataArray></Coordinates>
        <CellData><DataArray type="UInt8" Name="a">0 1 2 2</DataArray></CellData></Piece></RectilinearGrid></VTKFile>"#;
    let samples = "0.0 1.0 0 0 0 0 0 0\n";
    let cube = format!("a\nb\n2 0.0 0 0\n2 1.0 0 0\n2 0 1.0 0\n2 0 0 1.0\n8 8.0 0 0 0\n1 1.0 1.8 0 0\n{samples}");
    let vasp = format!(
        "a\n1.0\n2 0 0\n0 2 0\n0 0 2\nO H\n1 1\nCartesian\n0.0 0 0\n0.9 0 0\n\n2 2 2\n{samples}2 2 2\n{samples}"
    );
    let xsf = format!(
        "CRYSTAL\nPRIMCOORD\n2 1\n8 0 0 0\nH 0.9 0 0\nBEGIN_BLOCK_DATAGRID_3D\nb\nBEGIN_DATAGRID_3D_a\n2 2 2\n0 0 0\n2 0 0\n0 2 0\n0 0 2\n{samples}END_DATAGRID_3D\n"
    );
    let flat_xsf = format!("BEGIN_BLOCK_DATAGRID_2D\nb\nBEGIN_DATAGRID_2D_a\n2 4\n0 0 0\n2 0 0\n0 2 0\n{samples}");
    for (name, text, command) in [
        ("a.vtr", vtr, "mesh a.vtr --labels --smooth=2 -o a.ply"),
        ("a.cube", &cube, "mesh a.cube --atoms -o a.ply"),
        ("LOCPOT", &vasp, "mesh LOCPOT --frame 1 --atoms -o a.glb"),
        ("a.xsf", &xsf, "mesh a.xsf --atoms -o a.glb"),
        ("a.xsf", &flat_xsf, "contour a.xsf -o a.svg"),
    ] {
        survives_mutation(&Sandbox::with(name, text), name, command);
    }
}

#[cfg(feature = "zarr")]
#[test]
fn attributes_that_place_an_array() {
    let sandbox = Sandbox::with("a.zarr/.zgroup", r#"{"zarr_format": 2}"#);
    let array = |name: &str, shape: &str, samples: &[u8]| {
        let layout = r#""dtype": "|u1", "order": "C", "compressor": null, "filters": null, "fill_value": null"#;
        let text = format!(r#"{{"shape": {shape}, "chunks": {shape}, "zarr_format": 2, {layout}}}"#);
        sandbox.write(&format!("a.zarr/{name}/.zarray"), text);
        sandbox.write(&format!("a.zarr/{name}/0{}", ".0".repeat(shape.matches(',').count())), samples);
    };
    array("a", "[2, 2, 3]", &[0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]);
    array("lon", "[2, 3]", &[1, 2, 5, 1, 2, 5]);
    let command = "mesh a.zarr --dataset a -o a.ply";
    for attributes in [
        r#"{"resolution": [4, 3, 2], "offset": [1, 2, 3], "axis_names": ["z", "y", "x"], "units": ["nm", "um", "nm"]}"#,
        r#"{"transform": {"scale": [4, 3, 2], "translate": [1, 2, 3], "axes": ["z", "y", "x"]}, "downsamplingFactors": [2, 2, 1]}"#,
        r#"{"spacing": "1 2 3 mm", "origin": [1, 2, 3], "direction": [0, 1, 0, 1, 0, 0, 0, 0, 1]}"#,
        r#"{"affine": [[1, 0, 0, 4], [0, 2, 0, 5], [0, 0, 3, 6]]}"#,
        r#"{"GeoTransform": "10 2 0 20 0 -2"}"#,
        r#"{"_ARRAY_DIMENSIONS": ["z", "y", "x"], "coordinates": "lon", "voxel_size": [1, 2, 3]}"#,
    ] {
        sandbox.write("a.zarr/a/.zattrs", attributes);
        survives_mutation(&sandbox, "a.zarr/a/.zattrs", command);
    }
    survives_mutation(&sandbox, "a.zarr/lon/.zarray", command);
    survives_mutation(&sandbox, "a.zarr/lon/0.0", command);
}

#[test]
fn formulas_of_files_with_automatic_bounds() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0, 2.0, 3.0], [0.0; 3], true));
    sandbox.write("a.npy", npy(&sphere(6)));
    let text = r#"difference(union(file("a.obj"), translate(shell(file("a.npy", 0.5), 1), 2, 0, 0)), cylinder(0.5))"#;
    let run =
        |text: &str| ["stats", "--resolution", "8", "--sharp", "--bounds", "auto", "--expr", text].map(str::to_owned);
    assert!(sandbox.command("").args(run(text)).output().unwrap().status.success());
    for mutant in mutants(text.as_bytes()) {
        let arguments = run(&String::from_utf8_lossy(&mutant).replace(['\0', '/'], ""));
        sandbox.survives(&arguments.each_ref().map(String::as_str), &mutant);
    }
}

#[test]
fn formulas() {
    let (sandbox, text) =
        (Sandbox::new(), "smooth_union(rotate(box(1, 0.5, 1e-1), 10, 20, z*30), scale(gyroid(2), 3), 0.1) - -x^2 % 4");
    for mutant in mutants(text.as_bytes()) {
        sandbox.survives(
            &["stats", "--resolution", "5", "--expr", &String::from_utf8_lossy(&mutant).replace('\0', "")],
            &mutant,
        );
    }
}
