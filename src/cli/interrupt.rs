//! Ctrl-C and requests to terminate. They cancel the job, so that it removes its temporary files.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// How long a job may take to notice. It does not while it waits for a pipe.
const GRACE: Duration = Duration::from_secs(3);

static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);

/// For a command that writes files. Any other can simply be killed.
pub fn catch() {
    // This fails when the caller has told the process to ignore these signals, which is as it should be.
    let _ = ctrlc::try_set_handler(|| {
        HAS_HAPPENED.store(true, Relaxed);
        std::thread::sleep(GRACE);
        die();
    });
}

pub fn has_happened() -> bool {
    HAS_HAPPENED.load(Relaxed)
}

/// Ends the process by a signal, since a shell goes on with its loop after a command that has merely exited.
pub fn die() -> ! {
    let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGINT);
    std::process::exit(130)
}
