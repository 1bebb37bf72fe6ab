//! Ctrl-C and requests to terminate. They cancel the job, so that it removes its temporary files.
//!
//! A signal cancels the job through the observer, and the job removes its unfinished files. If the job has not ended in
//! time, the signal's thread removes them, or waits for their renaming if that has begun, and ends the process.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts;

use isomarch_formats::HiddenFiles;

/// How long a job may take to notice. It does not within some steps, nor while it waits for a pipe.
const GRACE: Duration = Duration::from_millis(400);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const SIGNALS: &[i32] = &[
    consts::SIGINT,
    consts::SIGTERM,
    #[cfg(unix)]
    consts::SIGHUP,
];

/// The signal that has come, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// For a command that writes files. Any other can simply be killed.
///
/// The job lists its hidden files in the result, so that they are removed even if it does not end in time.
pub fn catch() -> Arc<HiddenFiles> {
    for &signal in SIGNALS.iter().filter(|&&signal| !is_ignored(signal)) {
        let _ = signal_hook::flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize);
    }
    let hidden_files = Arc::new(HiddenFiles::default());
    let left = Arc::clone(&hidden_files);
    std::thread::spawn(move || {
        while !has_happened() {
            std::thread::sleep(POLL_INTERVAL);
        }
        std::thread::sleep(GRACE);
        let _no_more = left.remove();
        die();
    });
    hidden_files
}

/// As nohup and a script's background jobs do with some signals. Those stay ignored.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: i32) -> bool {
    false
}

pub fn has_happened() -> bool {
    RECEIVED.load(Relaxed) != 0
}

/// Ends the process by that signal, since a shell goes on with its loop after a command that has merely exited.
pub fn die() -> ! {
    let signal = RECEIVED.load(Relaxed) as i32;
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
