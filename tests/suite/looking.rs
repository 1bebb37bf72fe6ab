//! Slices, clips at a share, translucent levels and atoms.

use std::f64::consts::PI;

use serde_json::json;

use crate::support::*;

fn pixels(sandbox: &Sandbox, flags: &str) -> ndarray::Array2<[u8; 3]> {
    sandbox.run(&format!("render {flags} -o a.png")).ok();
    let mut reader = png::Decoder::new(std::io::Cursor::new(sandbox.read("a.png"))).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut bytes).unwrap();
    ndarray::Array2::from_shape_vec([info.height as usize, info.width as usize], bytes.as_chunks().0.to_vec()).unwrap()
}

fn is_red([red, green, blue]: [u8; 3]) -> bool {
    red > 200 && green < 60 && blue < 60
}

/// The object is to the patient's left, in front and above. Radiologists see the left on their right.
#[test]
fn slices_are_oriented_alike_in_either_frame() {
    let mut mask = ndarray::Array3::<u8>::zeros([20; 3]);
    mask.slice_mut(ndarray::s![2..6, 14..18, 14..18]).fill(1);
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&mask));
    for flags in ["", "--space lps", "--rotate 0,0,90 --on-bed", "--labels"] {
        let picture = pixels(&sandbox, &format!("a.nii --slices --colour red --no-marks --size 400x400 {flags}"));
        for (corner @ [top, left], expected) in
            [([0, 0], [40.0, 160.0]), ([0, 200], [40.0, 160.0]), ([200, 0], [40.0, 40.0])]
        {
            let panel = picture.slice(ndarray::s![top..top + 200, left..left + 200]);
            let red =
                Vec::from_iter(panel.indexed_iter().filter(|(_, pixel)| is_red(**pixel)).map(|((y, x), _)| [y, x]));
            let middle = [0, 1].map(|axis| red.iter().map(|at| at[axis] as f64).sum::<f64>() / red.len() as f64);
            assert!((0..2).all(|axis| (middle[axis] - expected[axis]).abs() < 1.5), "{flags}: {corner:?} {middle:?}");
            assert_eq!(panel[expected.map(|at| at as usize)], [if flags == "--labels" { 96 } else { 255 }; 3]);
        }
    }
}

#[test]
fn slices_take_every_kind_of_input_and_a_level_that_gives_nothing() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(12)));
    sandbox.write("flat.npy", npy(&sphere(12).index_axis(ndarray::Axis(0), 6).to_owned()));
    sandbox.write("a.obj", cuboid_obj([3.0; 3], [0.0; 3], true));
    for input in ["a.npy --level 0 --level 0.2", "flat.npy", "a.obj", "a.obj a.npy", "--expr sphere(0.5) --clip z=60%"]
    {
        assert!(
            pixels(&sandbox, &format!("{input} --slices --colour red --size 500x400"))
                .iter()
                .any(|&pixel| is_red(pixel)),
            "{input}"
        );
    }
    sandbox.pipe(&sandbox.read("a.npy"), "render - --slices --size 3x2 -o a.png").ok();
    sandbox.run("render a.npy --slices --level 9 --inside above -o a.png").ok().remarks(&["no surface to outline"]);
}

#[test]
fn a_share_is_of_the_object_that_is_kept_before_it_is_placed() {
    let mut field = radii([30, 30, 60], [1.0; 3]).mapv(|radius| radius - 12.0);
    field[[3, 3, 57]] = -1.0;
    let (sandbox, ball) = (Sandbox::with("a.npy", npy(&field)), 4.0 / 3.0 * PI * 1728.0);
    for (flags, share) in
        [("z=25%", 5.0 / 32.0), ("-z=25% --rotate 90,0,0 --center", 27.0 / 32.0), ("x=50% --clip -y=14.6", 0.25)]
    {
        let row =
            sandbox.pipe(&sandbox.read("a.npy"), &format!("stats - --sdf --largest --json --clip {flags}")).json();
        assert_within(number(&row, "volume"), share * ball, 0.01);
    }
    sandbox.run("stats a.npy --clip z=140%").fails(2, &["100%"]);
    sandbox.run("mesh a.npy --sdf --clip z=40% --part 0/2 -o a.ply").fails(2, &["coordinate"]);
    assert_eq!(
        sandbox.json("info a.npy --spacing 1,1,2 --origin 5,0,0")["bounds"],
        json!([[5.0, 0.0, 0.0], [34.0, 29.0, 118.0]])
    );
}

#[test]
fn an_inner_level_shows_through_in_every_shaded_style() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(20)));
    for style in ["smooth", "flat", "traced"] {
        let flags =
            format!("a.npy --sdf --level 0.3 --level -0.2 --colour white --colour red --size 60x60 --style {style}");
        let [red, _, blue] = pixels(&sandbox, &flags)[[30, 30]];
        assert!(red > blue + 30, "{style}");
    }
}

/// One molecule of carbon monoxide along x, in each format.
#[test]
fn atoms_lie_where_their_file_puts_them_and_are_not_measured() {
    let values = "0 0 0 0 1 0 0 0 0\n".repeat(3);
    let cube = "a\nb\n2 0.0 0.0 0.0\n3 2.0 0.0 0.0\n3 0.0 2.0 0.0\n3 0.0 0.0 2.0\n6 6.0 1.889726 0.0 0.0\n8 8.0 4.157397 0.0 0.0\n";
    let xsf = "CRYSTAL\nPRIMCOORD\n2 1\nC 1 0 0\n8 2.2 0 0\nBEGIN_BLOCK_DATAGRID_3D\na\nBEGIN_DATAGRID_3D_a\n3 3 3\n0 0 0\n4 0 0\n0 4 0\n0 0 4\n";
    let vasp = "a\n2.0\n2 0 0\n0 2 0\n0 0 2\nC O_s\n1 1\nDirect\n0.25 0 0\n0.55 0 0\n\n3 3 3\n";
    for (name, head) in [("a.cube", cube), ("a.xsf", xsf), ("LOCPOT", vasp)] {
        let sandbox = Sandbox::with(name, format!("{head}{values}"));
        let job = format!("mesh {name} --level 0.4 --level 0.6 --inside above --to-units angstrom --translate 0,5,0");
        assert_eq!(
            sandbox.json_lines(&format!("{job} --atoms -o a.ply")),
            sandbox.json_lines(&format!("{job} -o b.ply"))
        );
        let rows = sandbox.json_lines("stats a.ply --check");
        let found = Vec::from_iter(rows[2..].iter().map(|row| row["name"].as_str().unwrap()));
        assert_eq!(found, ["C atoms", "O atoms", "bonds"], "{name}");
        rows[2..].iter().zip([1.0, 2.2, 1.6]).for_each(|(row, x)| assert_near(&row["centroid"], json!([x, 5, 0])));
    }
    Sandbox::with("a.npy", npy(&sphere(8))).run("mesh a.npy --atoms -o a.ply").fails(2, &["no atoms"]);
}
