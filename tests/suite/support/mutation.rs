//! Damages inputs at random, with a seed. `ISOMARCH_MUTATIONS` asks for a longer run.

use std::collections::BTreeSet;
use std::path::PathBuf;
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

/// The ends of the ranges of integers and of floats, and numbers whose squares or cubes pass those.
const EXTREMES: [&str; 12] = [
    "0",
    "-1",
    "4294967295",
    "18446744073709551615",
    "1e-320",
    "1e-160",
    "1e-30",
    "1e15",
    "1e30",
    "1e160",
    "1e308",
    "-1e308",
];

fn count() -> usize {
    std::env::var("ISOMARCH_MUTATIONS").map_or(25, |count| count.parse().unwrap())
}

/// The text with one number made extreme. Unlike most mutants, these still parse, and so reach what uses the number.
pub fn extremes(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_digit = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let (mut all, mut end) = (Vec::new(), 0);
    for run in text.chunk_by(|a, b| is_digit(a) == is_digit(b)) {
        let start = end;
        end += run.len();
        let is_in_word = text[..start].last().is_some_and(u8::is_ascii_alphabetic);
        if run[0].is_ascii_digit() && !is_in_word {
            all.extend(EXTREMES.map(|word| (start..end, word)));
        }
    }
    fastrand::Rng::with_seed(text.len() as u64).shuffle(&mut all);
    all.into_iter().take(count()).map(|(at, word)| [&text[..at.start], word.as_bytes(), &text[at.end..]].concat())
}

pub fn mutants(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(bytes.len() as u64);
    (0..count()).map(move |_| {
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
    fn tree(&self) -> BTreeSet<PathBuf> {
        walkdir::WalkDir::new(self.path("")).into_iter().map(|entry| entry.unwrap().into_path()).collect()
    }

    /// The command ends in a result or in a refusal, within 4 GiB and a time that only a hang would take. A refusal
    /// leaves no file behind. What the command wrote is removed, and its exit code is returned.
    #[track_caller]
    pub fn survives(&self, arguments: &[&str], input: &[u8]) -> i32 {
        let before = self.tree();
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
        let is_sound = matches!(status.code(), Some(0..=3)) && !message.contains("not enough memory");
        assert!(is_sound, "{arguments:?}: {status}, {message} on {}", input.escape_ascii());
        let (code, after) = (status.code().unwrap(), self.tree());
        for path in Vec::from_iter(after.difference(&before)).into_iter().rev() {
            assert!(matches!(code, 0 | 3), "{arguments:?} left {path:?} after {message} on {}", input.escape_ascii());
            if path.is_dir() { std::fs::remove_dir(path) } else { std::fs::remove_file(path) }.unwrap();
        }
        code
    }
}

#[track_caller]
pub fn survives_mutation(sandbox: &Sandbox, name: &str, command: &str) {
    survives_mutation_within(sandbox, name, &sandbox.read(name), <[u8]>::to_vec, command);
}

/// Damages what `pack` makes the file of, since a checksum or a length would else stop the damage before its reader.
#[track_caller]
pub fn survives_mutation_within(
    sandbox: &Sandbox,
    name: &str,
    contents: &[u8],
    pack: impl Fn(&[u8]) -> Vec<u8>,
    command: &str,
) {
    let arguments = Vec::from_iter(command.split(' '));
    for mutant in mutants(contents).chain(extremes(contents).step_by(3)) {
        sandbox.write(name, pack(&mutant));
        sandbox.survives(&arguments, &mutant);
    }
    sandbox.write(name, pack(contents));
    assert_eq!(sandbox.survives(&arguments, contents), 0, "{command} fails without any damage");
}
