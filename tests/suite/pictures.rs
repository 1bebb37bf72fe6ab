//! Pictures against pixels that are worked out by hand.

use ndarray::{Array2, Array3};

use crate::support::{Sandbox, cuboid_obj, npy, sphere};

const WHITE: [u8; 3] = [255; 3];

/// Indexed by row and column.
fn render(sandbox: &Sandbox, arguments: &str) -> Array2<[u8; 3]> {
    let bytes = sandbox.run(&format!("render {arguments} --no-marks -o -")).ok().stdout;
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    Array2::from_shape_vec((frame.height as usize, frame.width as usize), pixels.as_chunks().0.to_vec()).unwrap()
}

/// The first and last column and row that are not white, and how many pixels are not.
fn extent(picture: &Array2<[u8; 3]>) -> ([usize; 4], usize) {
    let drawn = || picture.indexed_iter().filter(|(_, pixel)| **pixel != WHITE).map(|(index, _)| index);
    let (rows, columns) = (|| drawn().map(|(row, _)| row), || drawn().map(|(_, column)| column));
    ([columns().min(), columns().max(), rows().min(), rows().max()].map(Option::unwrap), drawn().count())
}

#[test]
fn perspective_puts_corners_on_their_pixels() {
    // With 90° over 100 rows, a unit at a depth of 5 is 10 pixels.
    let sandbox = Sandbox::with("a.obj", "v 1 0 1\nv 4 0 1\nv 4 0 3\nv 1 0 3\nf 1 2 3 4");
    let camera = "a.obj --target 0,0,0 --fov 90 --size 200x100 --style flat";
    assert_eq!(extent(&render(&sandbox, &format!("{camera} --eye 0,-5,0"))), ([110, 139, 20, 39], 600));
    assert_eq!(extent(&render(&sandbox, &format!("{camera} --eye 0,10,0"))), ([80, 94, 35, 44], 150));
    assert_eq!(extent(&render(&sandbox, &format!("{camera} --eye 0,-5,0 --up 1,0,0"))), ([70, 89, 10, 39], 600));
}

#[test]
fn a_floor_that_passes_behind_the_eye_is_clipped() {
    let sandbox = Sandbox::with("a.obj", "v -99 -99 -1\nv 99 -99 -1\nv 99 5 -1\nv -99 5 -1\nf 1 2 3 4");
    assert_eq!(
        extent(&render(&sandbox, "a.obj --eye 0,0,0 --target 0,1,0 --fov 90 --size 100")),
        ([0, 99, 60, 99], 4000)
    );
}

#[test]
fn named_views_frame_the_object() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([4.0, 2.0, 1.0], [100.0, -7.0, 3.0], true));
    for (view, expected) in
        [("front", [28, 371, 157, 242]), ("left", [28, 371, 114, 285]), ("top", [28, 371, 114, 285])]
    {
        assert_eq!(extent(&render(&sandbox, &format!("a.obj --ortho --size 400 --view {view}"))).0, expected, "{view}");
    }
    let ([left, right, top, bottom], _) = extent(&render(&sandbox, "a.obj --size 100"));
    assert!(left.min(top).min(99 - right).min(99 - bottom) == 7);
}

#[test]
fn the_nearer_label_hides_the_farther_and_a_patient_is_seen_from_their_own_side() {
    // Red is in front of the patient, and green is on their right.
    let mut labels = Array3::<u8>::zeros((9, 9, 3));
    labels.slice_mut(ndarray::s![..3, 6.., ..]).fill(1);
    labels.slice_mut(ndarray::s![6.., 3..6, ..]).fill(2);
    labels.slice_mut(ndarray::s![..3, ..3, ..]).fill(3);
    let header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 9 9 3\nspace: RAS\nspace directions: (1,0,0) (0,1,0) (0,0,1)\nencoding: raw\n\n";
    let sandbox = Sandbox::with("a.nrrd", Vec::from_iter(header.bytes().chain(labels.t().iter().copied())));
    sandbox.write("names.csv", "1,red,#ff0000\n2,green,#00ff00\n3,blue,#0000ff\n");
    for (view, channels) in [("anterior", [1, 0]), ("posterior", [2, 1]), ("anterior --space lps", [1, 0])] {
        let picture = render(&sandbox, &format!("a.nrrd --names names.csv --ortho --size 100 --view {view}"));
        assert_eq!(
            [20, 80].map(|column| (0..3).max_by_key(|&channel| picture[[50, column]][channel]).unwrap()),
            channels,
            "{view}"
        );
    }
}

#[test]
fn only_wires_show_hidden_edges() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([4.0; 3], [-2.0, 0.0, -2.0], true));
    // Along this row, the near face's edges are at columns 10 and 90, the far face's at 30 and 70, and the diagonals at 45 or 55.
    let is_dark = |style, column: usize| {
        render(&sandbox, &format!("a.obj --eye 0,-4,0 --fov 64.0108 --size 100 --style {style}"))[[45, column]][0] < 225
    };
    assert_eq!([10, 30, 38].map(|column| is_dark("wire", column)), [true, true, false]);
    assert_eq!([10, 30, 38].map(|column| is_dark("hidden-line", column)), [true, false, false]);
}

#[test]
fn rays_darken_what_is_under_a_roof() {
    let sandbox = Sandbox::with(
        "a.obj",
        cuboid_obj([10.0, 10.0, 1.0], [0.0; 3], true) + &cuboid_obj([10.0, 5.0, 1.0], [0.0, 5.0, 2.0], true),
    );
    let [smooth, traced] = ["smooth", "traced"].map(|style| {
        render(&sandbox, &format!("a.obj --eye 5,-10,4 --target 5,7,1 --size 41 --style {style}"))[[20, 20]][0]
    });
    assert!(traced < smooth / 2, "{traced} against {smooth}");
}

#[test]
fn a_preview_is_the_default_picture_on_any_number_of_threads() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(10)));
    sandbox.run("mesh a.npy -o a.stl --preview a.png").ok();
    assert!(sandbox.read("a.png") == sandbox.run("render a.npy -o - --threads 1").ok().stdout);
}

#[test]
fn a_sheet_takes_any_up_and_an_accepted_empty_mesh_has_a_blank_preview() {
    let sandbox = Sandbox::new();
    assert!(
        render(&sandbox, "--expr box(1,1.5,0.5) --resolution 9 --view sheet --size 64 --up 0,0,1")
            .iter()
            .any(|&pixel| pixel != [255; 3])
    );
    sandbox.run("mesh --expr 1 --resolution 2 --allow-empty -o a.stl --preview a.png").ok();
    assert_eq!(sandbox.json("info a.png")["min"], 255.0);
}

#[test]
fn impossible_pictures_are_refused() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([2.0; 3], [0.0; 3], true));
    let cases = [
        ("--eye 1,1,1", "target"),
        ("--eye 1,1,9 --up 0,0,-2", "--up"),
        ("--size 9000x9000", "limit"),
        ("--size 0x5", "WxH"),
        ("--fov 180", "180"),
    ];
    cases
        .iter()
        .for_each(|(flags, word)| drop(sandbox.run(&format!("render a.obj -o a.png {flags}")).fails(2, &[word])));
    sandbox.run("render a.obj -o a.png --view anterior").fails(1, &["frame"]);
    sandbox.run("mesh --expr 1 --resolution 4 --allow-empty -o e.stl").ok();
    for command in ["render e.stl -o a.png", "sdf e.stl -o a.npy", "compare a.obj e.stl"] {
        sandbox.run(command).fails(1, &["e.stl", "empty"]);
    }
    assert_eq!(sandbox.names(), ["a.obj", "e.stl"]);
}
