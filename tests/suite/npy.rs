//! NumPy and raw files, in every sample type and order.

use ndarray::{Array3, Axis, stack};

use crate::support::*;

fn counts() -> Array3<u8> {
    noise([5, 6, 70], 1).mapv(|value| (50.0 * (value + 1.0)) as u8)
}

fn gives_the_same_mesh<T: Number>(convert: impl Fn(u8) -> T) {
    let sandbox = Sandbox::with("bytes.npy", npy(&counts()));
    let mesh = |input: &str| sandbox.run(&format!("mesh {input} --level 49.5 -o -")).ok().stdout;
    let expected = mesh("bytes.npy");
    for (order, endian) in [('<', "little"), ('>', "big")] {
        let samples: Vec<u8> = counts().iter().flat_map(|&count| convert(count).bytes(order == '>')).collect();
        let file = npy_with_header(&format!("'{order}{}'", T::NUMPY), false, &[5, 6, 70], &samples);
        sandbox.write("a.npy.gz", gzip(&file));
        sandbox.write("a.npy", file);
        sandbox.write("a.raw", [b"odd", &samples[..]].concat());
        let dtype = format!("{}{}", &T::NUMPY[..1], 8 * size_of::<T>());
        let raw = format!("a.raw --shape 70,6,5 --axes zyx --dtype {dtype} --endian {endian} --offset 3");
        for input in ["a.npy", "a.npy.gz", &raw] {
            assert!(mesh(input) == expected, "{input} as {order}{}", T::NUMPY);
        }
    }
}

#[test]
fn every_sample_type_in_either_byte_order() {
    gives_the_same_mesh(|count| count as i8);
    gives_the_same_mesh(u16::from);
    gives_the_same_mesh(i16::from);
    gives_the_same_mesh(u32::from);
    gives_the_same_mesh(i32::from);
    gives_the_same_mesh(u64::from);
    gives_the_same_mesh(i64::from);
    gives_the_same_mesh(half::f16::from);
    gives_the_same_mesh(f32::from);
    gives_the_same_mesh(f64::from);
}

#[test]
fn booleans() {
    let sandbox = Sandbox::with("a.npy", npy_with_header("'|b1'", false, &[1, 1, 3], &[0, 1, 0]));
    assert_eq!(sandbox.json("info a.npy")["dtype"], "bool");
    assert_near(&sandbox.solid("mesh a.npy").0["centroid"], [0, 0, 1]);
}

#[test]
fn a_fourth_axis_must_be_named_unless_it_is_one_long() {
    let frames = [one_voxel([3, 4, 5], [0, 0, 0]), one_voxel([3, 4, 5], [1, 2, 3])];
    for (axis, names) in ["txyz", "xtyz", "xycz", "xyzt"].into_iter().enumerate() {
        let sandbox = Sandbox::with("a.npy", npy(&stack(Axis(axis), &[frames[0].view(), frames[1].view()]).unwrap()));
        sandbox.run("info a.npy").fails(1, &["--axes"]);
        assert_near(&sandbox.solid(&format!("mesh a.npy --axes {names} --frame 1")).0["centroid"], [1, 2, 3]);
        sandbox.write("a.npy", npy(&frames[1].clone().insert_axis(Axis(axis))));
        assert_near(&sandbox.solid("mesh a.npy").0["centroid"], [1, 2, 3]);
    }
}

#[test]
fn a_raw_file_must_fit_its_description() {
    let sandbox = Sandbox::with("a.raw", [0x1f, 0x8b, 8, 0, 0, 0, 0, 0]);
    assert_eq!(sandbox.json("info a.raw --shape 2,2,2 --dtype uint8")["max"], 139.0);
    sandbox.write("a.raw", [1; 16]);
    sandbox.run("info a.raw --shape 2,2,2 --dtype uint8").fails(1, &["a.raw", "holds 16", "--offset 8"]);
    sandbox.run("info a.raw --shape 2,2,2 --dtype float32").fails(1, &["a.raw", "need 32 bytes"]);
    sandbox.pipe(&[1; 16], "info - --shape 2,2,2 --dtype uint8").fails(1, &["more bytes"]);
    sandbox.run("info a.raw").fails(1, &["a.raw", "--shape"]);
}
