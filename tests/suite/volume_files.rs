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
    sandbox.write("a.vtk", "# vtk DataFile Version 3.0\nx\nASCII\nDATASET UNSTRUCTURED_GRID\n");
    sandbox.run("info a.vtk").fails(1, &["UNSTRUCTURED_GRID"]);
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

#[test]
fn numbers_that_touch() {
    let samples = lines([0, 1, 2], ["-1.0E-002", "-1.0E+000"]).replace(' ', "");
    let sandbox =
        Sandbox::with("a.cube", format!("a\nb\n1 0.0 0 0\n2 1.0 0 0\n3 0 1.0 0\n4 0 0 1.0\n8 8.0 0 0 0\n{samples}"));
    assert_near(&sandbox.json("stats a.cube --level -0.505 --inside below")["centroid"], [1, 2, 0]);
}

#[test]
fn binary_dx() {
    let header = "object 1 class gridpositions counts 2 3 4\norigin 1 2 3\ndelta 2 0 0\ndelta 0 1 0\ndelta 0 0 1\nobject 3 class array";
    let file = |words: &str, bytes: &dyn Fn(f32) -> Vec<u8>| {
        let samples = Vec::from_iter(marked([0, 1, 2]).into_iter().flat_map(|bit| bytes(bit.into())));
        [format!("{header} {words} data follows\n").as_bytes(), &samples].concat()
    };
    lies_at(
        "apbs.dx",
        file("type double items 24 binary", &|bit| f64::from(bit).to_le_bytes().into()),
        [3.0, 4.0, 3.0],
    );
    lies_at("vmd.dx", file("type double items 24 binary", &|bit| bit.to_le_bytes().into()), [3.0, 4.0, 3.0]);
    lies_at("own.dx", file("type float items 24 msb ieee", &|bit| bit.to_be_bytes().into()), [3.0, 4.0, 3.0]);
}

#[test]
fn vasp() {
    let cell =
        "\n-192.0\n2 0 0\n0 3 0\n1 0 4\nH O\n2 1\nSelective dynamics\nDirect\n0.0 0 0\n0.5 0 0\n0 0.5 0\n\n2 3 4\n";
    let density = lines([2, 1, 0], ["0.0", "0.192e+03"]);
    text_lies_at("CHGCAR", &format!("SLAB{cell}{density}"), [2.0, 4.0, 0.0]);
    let spin =
        format!("{cell}{density}augmentation occupancies 1 2\n0.5 0.5\n2 3 4\n{}", lines([2, 1, 0], ["0.0", "96.0"]));
    let sandbox = Sandbox::with("CHGCAR", &spin);
    sandbox.write("LOCPOT", &spin);
    for (input, greatest) in [("CHGCAR", 1.0), ("CHGCAR --frame 1", 0.5), ("LOCPOT", 192.0)] {
        assert_near(&sandbox.json(&format!("info {input}"))["max"], greatest);
    }
}

#[test]
fn xsf() {
    let grid = format!("BEGIN_DATAGRID_3D_rho\n2 3 4\n1 1 1\n2 0 0\n0 1 0\n0 3 3\n{}", lines([2, 1, 0], FLOATS));
    text_lies_at(
        "a.xsf",
        &format!("# made\nATOMS\n1 0 0 0\nBEGIN_BLOCK_DATAGRID_3D\nDATAGRID_3D\n{grid}"),
        [3.0, 2.0, 1.0],
    );
}

#[test]
fn matlab() {
    let element = |kind: u32, bytes: &[u8]| {
        [&kind.to_le_bytes()[..], &(bytes.len() as u32).to_le_bytes(), bytes, &vec![0; bytes.len().wrapping_neg() % 8]]
            .concat()
    };
    let words = |kind, words: &[u32]| element(kind, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    let doubles_as_bytes = [words(6, &[6, 0]), words(5, &[2, 3, 4]), element(1, b""), element(2, &marked([2, 1, 0]))];
    let fields = [words(5, &[4]), element(1, b"vol\0"), element(14, &doubles_as_bytes.concat())].concat();
    let in_struct = [words(6, &[2, 0]), words(5, &[1, 1]), element(1, b"scan"), fields];
    let head = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file");
    lies_at("a.mat", [head.as_bytes(), &element(14, &in_struct.concat())].concat(), [1.0, 2.0, 0.0]);
}

#[test]
fn a_rectilinear_grid_has_each_vertex_at_its_true_place() {
    let places = [vec![0.0, 1.0, 3.0, 7.0], vec![9.0, 8.5, 6.0, 0.0], vec![-1.0, 0.0, 4.0, 5.0]];
    let list = |numbers: &[f64]| Vec::from_iter(numbers.iter().map(f64::to_string)).join(" ");
    let coordinates = String::from_iter(
        "XYZ".chars().zip(&places).map(|(name, own)| format!("{name}_COORDINATES 4 float\n{}\n", list(own))),
    );
    let samples = Vec::from_iter(one_voxel([4; 3], [1, 2, 2]).t().iter().map(|&bit| f64::from(bit)));
    let head = "# vtk DataFile Version 3.0\na\nASCII\nDATASET RECTILINEAR_GRID\nDIMENSIONS 4 4 4";
    let sandbox =
        Sandbox::with("a.vtk", format!("{head}\n{coordinates}POINT_DATA 64\nSCALARS a float\n{}\n", list(&samples)));
    for flags in ["", "--labels", "--crop 0:3,1:4,1:4", "--missing open"] {
        let (printed, _) = sandbox.solid(&format!("mesh a.vtk {flags}"));
        assert_near(&printed["bounds"], serde_json::json!([[0.5, 3.0, 2.0], [2.0, 7.25, 4.5]]));
        assert_near(&printed["volume"], 1.5 * 4.25 * 2.5 / 6.0);
    }
    // Evening it out keeps the half gaps around it.
    let whole = 9.5 * 12.25 * 7.0;
    for flags in ["", "--clip z=100"] {
        let bounds = &sandbox.json(&format!("stats a.vtk --level -1 --inside above {flags}"))["bounds"];
        let side = |axis: usize| bounds[1][axis].as_f64().unwrap() - bounds[0][axis].as_f64().unwrap();
        assert_within(side(0) * side(1) * side(2), whole, 0.1);
    }
    survives_mutation(&sandbox, "a.vtk", "stats a.vtk --smooth");
}

#[test]
fn lists_of_blocks() {
    let plate = String::from_iter((0..12).map(|at| format!("{},{},0\n", at % 4, at / 4)));
    let sandbox = Sandbox::with("voxels.csv", format!("x,y,z\n{plate}0,0,1\n"));
    assert_near(&sandbox.json("stats voxels.csv --blocky")["volume"], 13);
    let seams =
        "XC,YC,ZC,XINC,YINC,ZINC,AU,CU\nm,m,m,m,m,m,g/t,%\n5,5,5,10,10,2,1,0\n15,5,5,10,10,2,0,1\n5,5,11,10,10,2,1,0\n";
    sandbox.write("seams.csv", seams);
    assert_near(&sandbox.json("stats seams.csv --dataset au --level 0.5 --inside above --blocky")["volume"], 400);
    survives_mutation(&sandbox, "seams.csv", "stats seams.csv --dataset CU");
    survives_mutation(&sandbox, "voxels.csv", "stats voxels.csv");
    sandbox.write("mixed.csv", seams.replacen("10,2,1", "10,4,1", 1));
    sandbox.run("stats mixed.csv").fails(1, &["several sizes"]);
}

#[test]
fn true_is_one_whatever_its_byte() {
    let bytes = Vec::from_iter(marked([0, 1, 2]).into_iter().map(|bit| 255 * bit));
    let sandbox = Sandbox::with("a.npy", npy_with_header("'|b1'", false, &[2, 3, 4], &bytes));
    assert_near(&sandbox.json("stats a.npy --level 0.5")["volume"], 1.0 / 6.0);
}

#[test]
fn a_foreign_file_is_called_what_it_is() {
    for (name, bytes, what) in [
        ("a.bin", &b"ZISRAWFILE\0\0"[..], "Zeiss CZI"),
        ("a.hdr", b"ENVI\nsamples = 2\n", "ENVI"),
        ("a.xyz", b"2\nwater\nO 0.0 0.0 0.0\nH 1.0 0.0 0.0\n", "molecule"),
        ("a.xplor", b"1 2 3\n4 5\n", "density map"),
        ("a.out", b"1 2 3\n4 5\n", "not a grid in a known format"),
        ("a", b"%PDF-1.7\n", "PDF"),
    ] {
        Sandbox::with(name, bytes).run(&format!("info {name}")).fails(1, &[what]);
    }
    Sandbox::with("a.csv", "ENVIRONMENT,b\n1,2\n3,4\n").run("info a.csv").ok();
}
