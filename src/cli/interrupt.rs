//! Ctrl-C and requests to terminate. They cancel the job, so that it removes its temporary files.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::formats::HiddenFiles;

/// How long a job may take to notice. It does not while it waits for a pipe.
const GRACE: Duration = Duration::from_secs(3);

static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);

/// For a command that writes files. Any other can simply be killed.
///
/// The job lists its hidden files in the result, so that they are removed even if it does not end in time.
pub fn catch() -> Arc<HiddenFiles> {
    let hidden_files = Arc::new(HiddenFiles::default());
    let left = Arc::clone(&hidden_files);
    let interrupt = move || {
        HAS_HAPPENED.store(true, Relaxed);
        std::thread::sleep(GRACE);
        let _no_more = left.remove();
        die();
    };
    // This fails when the caller ignores any of its signals, as nohup and a script's background jobs do. Those stay
    // ignored, but such a job is still ended by SIGTERM.
    if ctrlc::try_set_handler(interrupt.clone()).is_err() {
        let is_terminated = Arc::new(AtomicBool::new(false));
        let _ = signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&is_terminated));
        std::thread::spawn(move || {
            while !is_terminated.load(Relaxed) {
                std::thread::sleep(Duration::from_millis(10));
            }
            interrupt()
        });
    }
    hidden_files
}

pub fn has_happened() -> bool {
    HAS_HAPPENED.load(Relaxed)
}

/// Ends the process by a signal, since a shell goes on with its loop after a command that has merely exited.
pub fn die() -> ! {
    let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGINT);
    std::process::exit(130)
}
