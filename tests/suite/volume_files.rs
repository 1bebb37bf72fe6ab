//! Each format puts one marked voxel where its specification says.

use crate::support::*;

/// The samples of a 2 × 3 × 4 grid whose voxel (1, 2, 0) is set, with the axes in this order from slow to fast.
fn marked(order: [usize; 3]) -> Vec<u8> {
    one_voxel([2, 3, 4], [1, 2, 0]).permuted_axes(order).iter().copied().collect()
}

fn lines(order: [usize; 3], [outside, inside]: [&str; 2]) -> String {
    marked(order)
        .chunks(6)
        .map(|run| Vec::from_iter(run.iter().map(|&bit| if bit == 1 { inside } else { outside })).join(" ") + "\n")
        .collect()
}

#[track_caller]
fn lies_at(name: &str, bytes: impl AsRef<[u8]>, centroid: [f64; 3]) {
    let sandbox = Sandbox::with(name, &bytes);
    assert_near(&sandbox.solid(&format!("mesh {name}")).0["centroid"], centroid);
    assert_near(&sandbox.pipe(&gzip(bytes.as_ref()), "stats - --json").json()["centroid"], centroid);
    survives_mutation(&sandbox, name, &format!("stats {name}"));
    sandbox.write(name, &bytes.as_ref()[..bytes.as_ref().len() * 9 / 10]);
    sandbox.run(&format!("info {name}")).fails(1, &[name]);
}

#[track_caller]
fn text_lies_at(name: &str, text: &str, centroid: [f64; 3]) {
    lies_at(name, text, centroid);
    lies_at(
        &name.to_uppercase(),
        format!("\u{feff}{}", text.to_uppercase().replace("E+", "D+").replace('\n', "\r\n\r\n")),
        centroid,
    );
}

const FLOATS: [&str; 2] = ["0.0", "0.1e+01"];

#[test]
fn cube() {
    let axes = "2 2.0 0 0\n3 0 0 1.0\n4 0 0.5 0\n8 8.0 0 0 0\n";
    text_lies_at("a.cube", &format!("title\n\n1 10.0 20 30\n{axes}{}", lines([0, 1, 2], FLOATS)), [12.0, 20.0, 32.0]);
    let orbitals = format!("a\nb\n-1 0.0 0 0\n{axes}2 7\n8\n{}", lines([0, 1, 2], ["5 0", "5 1"]));
    let (printed, _) = Sandbox::with("a.cub", orbitals).solid("mesh a.cub --frame 1");
    assert_near(&printed["centroid"], [2, 0, 2]);
    assert_eq!(printed["units"], "bohr");
}

#[test]
fn dx() {
    let header = "# made\nobject 1 class gridpositions counts 2 3 4\norigin 1 2 3\ndelta 2 0 0\ndelta 0 -1 0\ndelta 0 1 1\n\
                  object 2 class gridconnections counts 2 3 4\nobject 3 class array type double rank 0 items 24 data follows\n";
    text_lies_at("a.dx", &format!("{header}{}", lines([0, 1, 2], FLOATS)), [3.0, 0.0, 3.0]);
}

#[test]
fn sdfgen() {
    text_lies_at("a.sdf", &format!("2 3 4\n-1 0 1\n0.5\n{}", lines([2, 1, 0], ["0.1e+01", "-1"])), [-0.5, 1.0, 1.0]);
}

#[test]
fn legacy_vtk() {
    let header = "# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 3 4\nSPACING 1 2 3\nORIGIN 5 5 5\n\
                  POINT_DATA 24\nSCALARS a float\nLOOKUP_TABLE default\n";
    text_lies_at("a.vtk", &format!("{header}{}", lines([2, 1, 0], FLOATS)), [6.0, 9.0, 5.0]);
}

const NRRD: &str = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 3 4\n";

#[test]
fn nrrd() {
    let placed = format!(
        "{NRRD}space: left-anterior-superior\nspace directions: (0, 2, 0) (1,0,0) (0,0,1)\nspace origin: (5,0,0)\n"
    );
    text_lies_at("a.nrrd", &format!("{placed}encoding: text\n\n{}", lines([2, 1, 0], FLOATS)), [-7.0, 2.0, 0.0]);
    let by_axis = format!("{NRRD}axis mins: 0 0 0\naxis maxs: 4 4 4\ncenters: cell node cell\nencoding: hex\n\n");
    lies_at("a.nrrd", by_axis + &lines([2, 1, 0], ["00", "fF"]), [3.0, 4.0, 0.5]);
}

#[test]
fn decimal_commas_in_a_header_are_read_or_named() {
    let meta = "NDims = 3\nDimSize = 2 3 4\nElementType = MET_UCHAR\nBinaryData = False\n";
    let file = |header: String| Sandbox::with("a", header + &lines([2, 1, 0], ["0", "1"]));
    for header in [
        format!("{NRRD}spacings: 1,5 2 2,25\nencoding: text\n\n"),
        format!("{meta}ElementSpacing = 1,5 2 2,25\nElementDataFile = LOCAL\n"),
        format!("{meta}ElementSpacing = 1.5,2,2.25\nElementDataFile = LOCAL\n"),
    ] {
        assert_near(&file(header).json("info a")["spacing"], [1.5, 2.0, 2.25]);
    }
    for vectors in ["space directions: (1,5,0,0) (0,2,0) (0,0,2)", "space origin: (1,5,0,0)"] {
        let header = format!("{NRRD}space: RAS\n{vectors}\nencoding: text\n\n");
        file(header).run("info a").fails(1, &["(1,5,0,0)", "decimal commas"]);
    }
}

#[test]
fn a_flat_vti_needs_no_spacing_across_its_plane() {
    let text = r#"<VTKFile type="ImageData"><ImageData Spacing="2 3 0"><Piece Extent="0 1 0 1 4 4"><PointData>
        <DataArray type="UInt8" Name="a" format="ascii">0 0 0 1</DataArray></PointData></Piece></ImageData></VTKFile>"#;
    assert_near(&Sandbox::with("a.vti", text).json("stats a.vti")["centroid"], [2, 3, 0]);
}

#[test]
fn planes_in_files_of_their_own() {
    let sandbox = Sandbox::new();
    for (plane, samples) in marked([2, 1, 0]).chunks(6).enumerate() {
        sandbox.write(&format!("in/s{:02}.raw", 9 - 2 * plane), [b"junk", samples].concat());
    }
    let list = "LIST\ns09.raw\ns07.raw\ns05.raw\ns03.raw\n";
    for files in ["s%02d.raw 9 3 -2\n", list] {
        sandbox.write("in/a.nhdr", format!("{NRRD}encoding: raw\nbyte skip: -1\ndata file: {files}"));
        sandbox.write(
            "in/a.mhd",
            format!("NDims = 3\nDimSize = 2 3 4\nElementType = MET_UCHAR\nHeaderSize = 4\nElementDataFile = {files}"),
        );
        for row in sandbox.json_lines("stats in/a.nhdr in/a.mhd") {
            assert_near(&row["centroid"], [1, 2, 0]);
        }
    }
    std::fs::remove_file(sandbox.path("in/s05.raw")).unwrap();
    sandbox.run("info in/a.nhdr").fails(1, &["s05.raw", "missing"]);
}

#[test]
fn mrc_start_indices() {
    let mut words = [0i32; 256];
    words[..10].copy_from_slice(&[8, 8, 8, 0, -10, 0, 0, 8, 8, 8]);
    words[10..13].fill(16f32.to_bits() as i32);
    words[52] = i32::from_le_bytes(*b"MAP ");
    let header = words.into_iter().flat_map(i32::to_le_bytes);
    lies_at("a.mrc", Vec::from_iter(header.chain(one_voxel([8; 3], [5; 3]))), [-10.0, 10.0, 10.0]);
}

#[test]
fn binvox() {
    let runs = marked([0, 2, 1]).into_iter().flat_map(|bit| [bit, 1]);
    lies_at(
        "a.binvox",
        Vec::from_iter(b"#binvox 1\ndim 2 4 3\ntranslate 1 1 1\nscale 8\ndata\n".iter().copied().chain(runs)),
        [4.0, 6.0, 2.0],
    );
}

#[test]
fn a_vox_scene_is_assembled() {
    let ints = |values: &[i32]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let text = |text: &str| [ints(&[text.len() as i32]), text.into()].concat();
    let chunk = |name: &[u8], body: Vec<u8>| [name, &ints(&[body.len() as i32, 0]), &body].concat();
    // A quarter turn about z: the rows are (0, −1, 0), (1, 0, 0) and (0, 0, 1).
    let frame = [ints(&[2]), text("_r"), text("17"), text("_t"), text("10 20 30")].concat();
    let file = |child: i32| {
        let chunks = [
            chunk(b"SIZE", ints(&[2, 3, 4])),
            chunk(b"XYZI", [ints(&[1]), vec![1, 2, 0, 1]].concat()),
            chunk(b"nTRN", [ints(&[0, 0, child, -1, -1, 1]), frame.clone()].concat()),
            chunk(b"nSHP", ints(&[1, 0, 1, 0, 0])),
        ]
        .concat();
        [b"VOX ", &ints(&[150])[..], b"MAIN", &ints(&[0, chunks.len() as i32]), &chunks].concat()
    };
    lies_at("a.vox", file(1), [8.5, 20.5, 28.5]);
    Sandbox::with("a.vox", file(0)).run("info a.vox").fails(1, &["circle"]);
}

#[test]
fn what_is_not_read_is_named() {
    let sandbox = Sandbox::with("a.vdb", b" BDV\0\0\0\0\xd0\0\0\0");
    sandbox.run("info a.vdb").fails(1, &["version 208", "OpenVDB"]);
    sandbox.write("a.bin", [0, 200, 3, 4]);
    sandbox.run("info a.bin").fails(1, &["nifti", "nrrd", "mrc", "--shape"]);
    sandbox.write("a.vtk", "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\n");
    sandbox.run("info a.vtk").fails(1, &["POLYDATA"]);
    sandbox.write("a.nrrd", "NRRD0004\rtype: uint8\r");
    sandbox.run("info a.nrrd").fails(1, &["CR alone"]);
}

#[test]
fn a_converted_grid_gives_the_same_surface_with_no_flags() {
    let sandbox = Sandbox::with("a.sdf", format!("2 3 4\n-1 0 1\n0.5\n{}", lines([2, 1, 0], ["3", "-1"])));
    let expected = sandbox.json("mesh a.sdf --units mm -o a.stl");
    sandbox
        .run("convert a.sdf --units mm -o b.nii -o b.nii.gz -o b.nrrd -o b.npy")
        .ok()
        .remarks(&["--spacing 0.5,0.5,0.5 --origin -1,0,1 --sdf"]);
    for input in ["b.nii", "b.nii.gz", "b.nrrd", "b.npy --sdf --spacing 0.5 --origin -1,0,1 --units mm"] {
        assert_eq!(sandbox.json(&format!("mesh {input} -o a.stl")), expected);
    }
}
