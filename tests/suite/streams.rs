//! Pipes, output files, messages and exit codes.

use std::io::Read;

use crate::support::*;

fn sandbox() -> Sandbox {
    Sandbox::with("a.npy", npy(&noise([20; 3], 1)))
}

#[test]
fn standard_streams_carry_the_same_bytes_as_files() {
    let sandbox = sandbox();
    let metrics = sandbox.run("mesh a.npy -o a.ply").text();
    let given = format!("--level {}", sandbox.json("info a.npy")["level"]);
    for (input, flags) in [(sandbox.read("a.npy"), ""), (gzip(&sandbox.read("a.npy")), &*given)] {
        let run = sandbox.pipe(&input, &format!("mesh - -o - {flags}")).ok().remarks(&[&metrics]);
        assert!(run.stdout == sandbox.read("a.ply"));
    }
}

#[test]
fn a_large_pipe_is_spooled_for_a_guess() {
    let mut samples = vec![0; 65 << 20];
    samples[(33 << 20) + 1024 * 5 + 7] = 1;
    let printed = Sandbox::new().pipe(&samples, "mesh - --shape 1024,1024,65 --dtype u8 -o a.stl --json").json();
    assert_near(&printed["centroid"], [7, 5, 33]);
}

#[test]
fn text_is_aligned_and_has_units() {
    let sandbox = Sandbox::with("a.nii", Nifti::identity().file(&block(3, 1u8, 0)));
    let text = sandbox.run("mesh a.nii -o a.stl").text();
    assert!(text.contains("\narea       42.70261 mm²\nvolume     23.16667 mm³\ncentroid   (2, 2, 2) mm\n"), "{text}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = sandbox();
    let mut child = sandbox.command("mesh a.npy -q -o - --format stl -o kept.ply").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
    assert!(sandbox.path("kept.ply").exists());
}

#[test]
fn missing_folders_are_made_but_only_on_success() {
    let sandbox = sandbox();
    sandbox.run("mesh a.npy --level 5 --inside above -o new/er/a.stl").fails(1, &[]);
    assert_eq!(sandbox.names(), ["a.npy"]);
    sandbox.run("mesh a.npy -o new/er/a.stl").ok();
    assert!(sandbox.path("new/er/a.stl").exists());
}

#[test]
fn no_output_replaces_a_file_that_the_input_leads_to() {
    let sandbox = Sandbox::with(
        "a.nhdr",
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 1 1 2\nencoding: raw\ndata file: samples.ply\n",
    );
    sandbox.write("samples.ply", [0, 1]);
    sandbox.write("names.ply", "1,liver");
    for flags in ["", "--sdf --part 0/2", "--smooth"] {
        sandbox.run(&format!("mesh a.nhdr {flags} -o samples.ply")).fails(2, &["also an input"]);
    }
    sandbox.run("mesh a.nhdr --names names.ply -o names.ply").fails(2, &["also an input"]);
    assert_eq!([sandbox.read("samples.ply"), sandbox.read("names.ply")].concat(), b"\x00\x011,liver");
}

#[test]
fn what_would_surprise_is_remarked_on() {
    let sandbox = sandbox();
    sandbox.write("mask.npy", npy(&ndarray::array![[[0u8, 1]]]));
    sandbox.write("labels.npy", npy(&ndarray::array![[[1u8, 2]]]));
    sandbox.write("picture.csv", "0,1\n0,0");
    sandbox.write("box.obj", crate::support::cuboid_obj([1.1; 3], [0.0; 3], true));
    for (command, words) in [
        ("mesh a.npy --ascii -o a.glb -o a.stl", "no text form"),
        ("convert a.npy -o a.nii", "counts as RAS"),
        ("convert box.obj --smooth -o b.stl", "as it is"),
        ("stats mask.npy --level 0.9 --smooth", "halfway level, 0.5"),
        ("stats picture.csv", "upright"),
        ("stats --expr sphere(0.5) --spacing 0.3", "does not divide"),
    ] {
        sandbox.run(command).ok().remarks(&[words]);
    }
    sandbox.run("mesh labels.npy --labels -o labels.ply").ok();
    assert_eq!(sandbox.json_lines("stats labels.ply --check").len(), 2);
    sandbox.run("convert labels.ply -o labels.stl").fails(1, &["labels touch", "{label}"]);
    sandbox.run("info a.stl").fails(1, &["is a mesh"]);
    sandbox.run("blender labels.npy --labels -o {label}.blend").fails(2, &["one scene"]);
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = sandbox();
    sandbox.write("b.stl", sandbox.read("a.npy"));
    sandbox.run("mesh b.stl -o ./b.stl").fails(2, &["b.stl", "also an input"]);
    sandbox.run("mesh a.npy -o a.stl -o x/../a.stl").fails(2, &["two outputs"]);
    sandbox.run("mesh a.npy -o a.xyz").fails(2, &["a.xyz", "stl"]);
    for flags in [
        "--level nan",
        "--spacing 0",
        "--spacing 1,2",
        "--bounds 1:1",
        "--axes xxy",
        "--threads 0",
        "--sdf --inside above",
    ] {
        sandbox.run(&format!("mesh a.npy -o a.stl {flags}")).fails(2, &[flags.split(' ').next().unwrap()]);
    }
    assert_eq!(sandbox.names(), ["a.npy", "b.stl"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_run_leaves_the_older_file_and_nothing_else() {
    let sandbox = Sandbox::with("a.stl", "older");
    let mut child = sandbox.command("mesh - --shape 64,64,9999 --dtype u8 --level 1 -o a.stl").spawn().unwrap();
    // More than a pipe holds, so the run is under way when this returns.
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), &vec![7; 1 << 20]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((sandbox.names(), sandbox.read("a.stl")), (vec!["a.stl".into()], b"older".to_vec()));
}

#[cfg(target_os = "linux")]
#[test]
fn devices_fifos_and_links_are_written_to() {
    use std::os::unix::fs::{FileTypeExt, symlink};
    let sandbox = sandbox();
    let fifo = sandbox.path("fifo.stl");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, 0o600.into()).unwrap();
    symlink("real.stl", sandbox.path("link.stl")).unwrap();
    let reader = std::thread::spawn(move || std::fs::read(fifo).unwrap());
    sandbox.run("mesh a.npy -o fifo.stl -o link.stl -o /dev/null").ok();
    assert!(reader.join().unwrap() == sandbox.read("real.stl"));
    assert!(
        sandbox.path("fifo.stl").metadata().unwrap().file_type().is_fifo() && sandbox.path("link.stl").is_symlink()
    );

    sandbox.write("real.stl", "older");
    sandbox.run("mesh a.npy -o real.stl -o /dev/full").fails(1, &["/dev/full", "No space"]);
    assert_eq!(sandbox.read("real.stl"), b"older");
}
