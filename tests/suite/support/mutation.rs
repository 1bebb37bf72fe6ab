//! Damages inputs at random, with a seed. `ISOMARCH_MUTATIONS` asks for a longer run.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::Sandbox;

const WORDS: [&str; 14] = [
    "0",
    "-1",
    "1",
    "65536",
    "4294967296",
    "99999999999999999999",
    "1e308",
    "1e-320",
    "nan",
    "inf",
    "",
    "é",
    "\n",
    "((",
];

pub fn mutants(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let count = std::env::var("ISOMARCH_MUTATIONS").map_or(25, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(bytes.len() as u64);
    (0..count).map(move |_| {
        let mut bytes = bytes.to_vec();
        for _ in 0..random.usize(1..4) {
            // Headers come first, and are where parsers decide.
            let (reach, span) = (if random.bool() { 400 } else { usize::MAX }, random.usize(1..20));
            let at = random.usize(..=bytes.len().min(reach));
            let run = |belongs: fn(&u8) -> bool, from: usize| {
                from + bytes[from..].iter().take_while(|byte| belongs(byte)).count()
            };
            let digits = run(|byte| !byte.is_ascii_digit(), at);
            let (range, new) = match random.u8(..6) {
                0 => (at..at + 1, vec![random.u8(..)]),
                1 => (
                    at & !3..(at & !3) + 4,
                    [0, -1, i32::MAX, i32::MIN, 1 << 16, 0x7fc0_0000][random.usize(..6)].to_le_bytes().into(),
                ),
                2 => (at..at + span, vec![]),
                3 => (at..at, bytes[at..].iter().take(span).copied().collect()),
                _ => (digits..run(u8::is_ascii_digit, digits), WORDS[random.usize(..WORDS.len())].into()),
            };
            bytes.splice(range.start..range.end.min(bytes.len()), new);
        }
        bytes
    })
}

impl Sandbox {
    /// The command ends in a result or in a refusal, within 4 GiB and a time that only a hang would take.
    #[track_caller]
    pub fn survives(&self, arguments: &[&str], input: &[u8]) {
        let mut command = Command::new(if cfg!(target_os = "linux") { "sh" } else { env!("CARGO_BIN_EXE_isomarch") });
        if cfg!(target_os = "linux") {
            command.args(["-c", r#"ulimit -v 4194304; exec "$0" "$@""#, env!("CARGO_BIN_EXE_isomarch")]);
        }
        command.args(arguments).args(["--quiet", "--threads", "2"]).current_dir(self.path(""));
        let (mut child, start) =
            (command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() && start.elapsed() < Duration::from_secs(120) {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let (status, message) = (output.status, String::from_utf8_lossy(&output.stderr));
        // The command reports a failed allocation as an error, but here that is a runaway.
        let is_sound = matches!(status.code(), Some(0..=2)) && !message.contains("not enough memory");
        assert!(is_sound, "{arguments:?}: {status}, {message} on {}", input.escape_ascii());
    }
}

#[track_caller]
pub fn survives_mutation(sandbox: &Sandbox, name: &str, command: &str) {
    let original = sandbox.read(name);
    for mutant in mutants(&original) {
        sandbox.write(name, &mutant);
        sandbox.survives(&Vec::from_iter(command.split(' ')), &mutant);
    }
    sandbox.write(name, original);
}
