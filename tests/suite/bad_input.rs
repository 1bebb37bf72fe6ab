//! Bad input gets one line that names the file and the cause, and harms nothing.

use crate::support::*;

#[track_caller]
fn is_refused(name: &str, bytes: &[u8], cause: &str) {
    let sandbox = Sandbox::with(name, bytes);
    sandbox.write("out.stl", "older");
    for flags in ["", "--level 0.5 --inside above"] {
        let run = sandbox.run(&format!("mesh {name} -q -o out.stl {flags}")).fails(1, &[name, cause]);
        assert_eq!(run.stderr.lines().count(), 1);
        sandbox.pipe(bytes, &format!("mesh - -q -o out.stl {flags}")).fails(1, &["standard input"]);
    }
    assert_eq!((sandbox.names().len(), sandbox.read("out.stl")), (2, b"older".to_vec()));
}

#[test]
fn a_file_cut_off_anywhere() {
    let nifti = Nifti::identity().file(&noise([9; 3], 1));
    for (name, bytes) in [("a.npy", npy(&noise([9; 3], 1))), ("a.nii.gz", gzip(&nifti)), ("a.nii", nifti)] {
        for length in [20, 100, 350, bytes.len() / 2, bytes.len() - 1] {
            is_refused(name, &bytes[..length], "truncated");
        }
        is_refused(name, &[], "empty");
    }
}

#[test]
fn a_wrong_checksum() {
    let mut bytes = gzip(&npy(&noise([30; 3], 1)));
    let checksum = bytes.len() - 6;
    bytes[checksum] ^= 1;
    is_refused("a.npy.gz", &bytes, "corrupt");
}

#[test]
fn sizes_that_the_file_cannot_hold() {
    let huge = npy_with_header("'<f8'", false, &[30_000; 3], &[0; 64]);
    is_refused("a.npy", &huge, "truncated");
    is_refused("a.npy.gz", &gzip(&huge), "truncated");
    is_refused("a.npy", &npy_with_header("'<f8'", false, &[usize::MAX; 3], &[]), "limit");
    is_refused("a.npy", &npy_with_header("'<f8'", false, &[4, 0, 4], &[]), "no samples");
}

#[test]
fn arrays_that_are_no_grid() {
    for (descr, cause) in [("'<c8'", "complex"), ("'|O'", "object"), ("[('a', '<f4')]", "structured"), ("'<U3'", "<U3")]
    {
        is_refused("a.npy", &npy_with_header(descr, false, &[2; 3], &[0; 96]), cause);
    }
    is_refused("a.npy", &npy_with_header("'|u1'", false, &[8], &[0; 8]), "not a grid");
}

#[test]
fn an_affine_without_volume() {
    let with_last_row = |row| Nifti::with_affine([[1., 0., 0., 0.], [0., 1., 1., 0.], row]).file(&block(1, 1u8, 0));
    is_refused("a.nii", &with_last_row([0., 2., 2., 0.]), "singular");
    is_refused("a.nii", &with_last_row([0., 0., 1., f64::NAN]), "not finite");
}

#[test]
fn a_file_that_is_not_there() {
    let sandbox = Sandbox::with("a.hdr", &Nifti { pair: true, ..Nifti::identity() }.frames(&[block(1, 1u8, 0)])[0]);
    sandbox.run("info b.nii").fails(1, &["b.nii", "cannot open"]);
    sandbox.run("info a.hdr").fails(1, &["a.img", "missing"]);
}
