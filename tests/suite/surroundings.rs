//! Full disks, folders that cannot be written in, signals and odd paths.

use crate::support::{Sandbox, cuboid_obj, noise, npy, sphere};

const COMMANDS: [&str; 5] = [
    "mesh a.npy -o x.stl",
    "mesh a.npy -o x.glb",
    "convert a.npy -o x.nii",
    "render a.npy --size 200 -o x.png",
    "sdf --expr x --resolution 20 -o x.npy",
];

#[test]
fn a_disk_that_fills_up_leaves_the_older_file() {
    for command in COMMANDS {
        let (sandbox, name) = (Sandbox::with("a.npy", npy(&noise([12; 3], 1))), command.rsplit(' ').next().unwrap());
        sandbox.write(name, "older");
        // A limit on the size of files fails a write halfway, as a full disk does.
        sandbox.shell(&format!("trap '' XFSZ; ulimit -f 2; isomarch {command}")).fails(1, &[name]);
        assert_eq!((sandbox.read(name), sandbox.names().len()), (b"older".into(), 2));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_device_and_a_read_only_folder_are_errors() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(8)));
    sandbox.shell("isomarch mesh a.npy -o - > /dev/full").fails(1, &["standard output", "No space"]);
    sandbox.shell("isomarch info a.npy > /dev/full").fails(1, &["standard output", "No space"]);
    for command in COMMANDS {
        sandbox.run(&command.replace("x.", "/sys/x.")).fails(1, &["cannot write in /sys"]);
    }
}

#[test]
fn an_interrupted_run_leaves_nothing() {
    for (signal, number) in [("INT", 2), ("TERM", 15)] {
        let sandbox = Sandbox::new();
        let mut child = sandbox.command("mesh - --shape 64,64,9999 --dtype u8 --level 1 -o out/x.ply").spawn().unwrap();
        // More than a pipe holds, so the run is under way.
        std::io::Write::write_all(child.stdin.as_mut().unwrap(), &[0, 2].repeat(1 << 17)).unwrap();
        sandbox.shell(&format!("kill -{signal} {}", child.id())).ok();
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&child.wait().unwrap()), Some(number));
        assert!(sandbox.names().is_empty());
    }
}

#[test]
fn a_run_that_cannot_notice_an_interrupt_leaves_nothing() {
    // A script's background jobs ignore SIGINT.
    for setup in ["", "trap '' INT;"] {
        let sandbox = Sandbox::with("a.npy", npy(&noise([24; 3], 1)));
        let line = format!("{setup} exec \"$0\" mesh a.npy --sdf -q -o a.stl -o -");
        let mut command = std::process::Command::new("sh");
        command.args(["-c", &line, env!("CARGO_BIN_EXE_isomarch")]).current_dir(sandbox.path(""));
        let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        // The file is finished, and waits for a pipe that is read no further.
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        assert_eq!(sandbox.names().len(), 2);
        sandbox.shell(&format!("kill -TERM {}", child.id())).ok();
        assert!(!child.wait().unwrap().success());
        assert_eq!(sandbox.names(), ["a.npy"]);
    }
}

#[test]
fn a_file_that_is_cut_short_in_mid_run_is_an_error() {
    let sandbox = Sandbox::new();
    for delay in [30, 60, 120] {
        // It has no blocks on the disk, and takes many seconds to read.
        let file = std::fs::File::create(sandbox.path("a.raw")).unwrap();
        file.set_len(1 << 36).unwrap();
        let mut command = sandbox.command("mesh a.raw --shape 1024,1024,65536 --dtype u8 --level 9 -o a.stl");
        let child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(delay));
        file.set_len(100).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("error: a.raw: "), "{output:?}");
        assert_eq!(sandbox.names(), ["a.raw"]);
    }
}

#[test]
fn any_path_will_do() {
    let sandbox = Sandbox::with("a.npy", npy(&sphere(8)));
    // Only Linux allows names that are no UTF-8.
    let name = if cfg!(target_os = "linux") { r"-é 50%% \377\376" } else { "-é 50%%" };
    let script = r#"mkdir "$n" && cp a.npy "$n/$n.npy" && isomarch mesh "$n/$n.npy" -o "$n/$n.stl" -o "$n/$n.3mf" --preview "$n/$n.png" -q &&
        isomarch mesh "$n/$n.npy" --sdf --part 0/1 -o "$n/$n.ply" -q && isomarch merge "$n/$n.ply" -o "$n/$n.obj" -q &&
        test -s "$n/$n.png" && isomarch stats "$n/$n.stl" --check --json"#;
    assert_eq!(sandbox.shell(&format!("n=$(printf -- './{name}'); {script}")).json()["solid"], true);
}

#[test]
fn a_failed_check_outranks_a_closed_pipe() {
    let sandbox = Sandbox::with("a.obj", cuboid_obj([1.0; 3], [0.0; 3], true));
    sandbox.write("b.obj", cuboid_obj([1.0; 3], [0.0; 3], false));
    let (_, closed) = std::io::pipe().unwrap();
    let output = sandbox.command("stats a.obj b.obj --check").stdout(closed).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
}

#[test]
#[cfg(target_os = "linux")]
fn too_little_memory_is_an_error() {
    let sandbox = Sandbox::with("a.npy", npy(&noise([160; 3], 1)));
    let printed =
        sandbox.shell("ulimit -v 200000; isomarch mesh a.npy --sdf --threads 1 -o a.obj 2>&1; echo $?").text();
    assert!(printed.contains("error: there is not enough memory") && printed.ends_with("\n1\n"), "{printed}");
    assert_eq!(sandbox.names(), ["a.npy"]);
}
