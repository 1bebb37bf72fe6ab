//! A part of a file in memory, which survives the file being cut short.
//!
//! Reading past the new end raises SIGBUS. The handler puts zeros there, and the job learns of it before it keeps a result.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use memmap2::{Mmap, MmapOptions};

use isomarch_core::error::{Result, error};
use isomarch_core::parallel::lock;

/// How often a mapped file has turned out to be shorter, and the name of the last.
static SHORTENED: (AtomicUsize, Mutex<String>) = (AtomicUsize::new(0), Mutex::new(String::new()));

static IS_ALLOWED: AtomicBool = AtomicBool::new(cfg!(not(unix)));

/// Lets files be mapped, which takes a handler for SIGBUS. A library may not install one unasked, and copies.
pub fn allow_mapping() {
    IS_ALLOWED.store(true, SeqCst);
}

pub struct Mapping {
    guard: guard::Guard,
    map: Mmap,
    file: File,
    end: u64,
    name: String,
}

impl Mapping {
    pub fn is_allowed() -> bool {
        IS_ALLOWED.load(SeqCst)
    }

    pub fn new(file: File, name: &str, offset: u64, bytes: usize) -> io::Result<Self> {
        let end = offset + bytes as u64;
        if file.metadata()?.len() < end {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // SAFETY: the range is only read as numbers, for which any bits will do, and the guard keeps it readable.
        let map = unsafe { MmapOptions::new().offset(offset).len(bytes).map(&file) }?;
        Ok(Self { guard: guard::Guard::of(&map), map, file, end, name: name.into() })
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // Within the last page that is left, zeros come without a signal.
        if self.guard.has_faulted() || self.file.metadata().is_ok_and(|now| now.len() < self.end) {
            lock(&SHORTENED.1).clone_from(&self.name);
            SHORTENED.0.fetch_add(1, SeqCst);
        }
    }
}

/// A moment in the life of the process.
#[derive(Debug, Clone, Copy)]
pub struct Epoch(usize);

impl Epoch {
    pub fn now() -> Self {
        Self(SHORTENED.0.load(SeqCst))
    }

    /// Fails if a mapping that has been dropped since then has lost some of its bytes.
    pub fn check(self) -> Result<()> {
        if self.0 == Self::now().0 {
            return Ok(());
        }
        let error = error!(Malformed, "the file was cut short while it was being read; try again once it is whole");
        Err(error.about(&*lock(&SHORTENED.1)))
    }
}

#[cfg(unix)]
mod guard {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    /// The addresses of one mapping. The handler can take no lock, so these are in a fixed table.
    struct Slot {
        start: AtomicUsize,
        end: AtomicUsize,
        has_faulted: AtomicBool,
    }

    static SLOTS: [Slot; 4096] =
        [const { Slot { start: AtomicUsize::new(0), end: AtomicUsize::new(0), has_faulted: AtomicBool::new(false) } };
            _];
    /// The action that was there before, and the size of a page.
    static INSTALLED: OnceLock<(libc::sigaction, usize)> = OnceLock::new();

    pub struct Guard(Option<&'static Slot>);

    impl Guard {
        pub fn of(bytes: &[u8]) -> Self {
            INSTALLED.get_or_init(install);
            let start = bytes.as_ptr().addr();
            let slot = SLOTS.iter().find(|slot| slot.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok());
            Self(slot.inspect(|slot| slot.end.store(start + bytes.len(), SeqCst)))
        }

        pub fn has_faulted(&self) -> bool {
            self.0.is_some_and(|slot| slot.has_faulted.load(SeqCst))
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            if let Some(slot) = self.0 {
                slot.end.store(0, SeqCst);
                slot.has_faulted.store(false, SeqCst);
                slot.start.store(0, SeqCst);
            }
        }
    }

    fn install() -> (libc::sigaction, usize) {
        // SAFETY: all zeros are a valid action, and the handler has the form that `SA_SIGINFO` asks for.
        unsafe {
            let [mut own, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
            (own.sa_sigaction, own.sa_flags) = ((handle as *const ()).addr(), libc::SA_SIGINFO | libc::SA_ONSTACK);
            libc::sigaction(libc::SIGBUS, &own, &mut earlier);
            (earlier, libc::sysconf(libc::_SC_PAGESIZE) as usize)
        }
    }

    extern "C" fn handle(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        let Some((earlier, page)) = INSTALLED.get() else { return };
        // SAFETY: the system passes a valid `info`. The pages that are replaced belong to a mapping that lives, since
        // this thread is reading it.
        unsafe {
            let address = (*info).si_addr();
            match SLOTS.iter().find(|slot| (slot.start.load(SeqCst)..slot.end.load(SeqCst)).contains(&address.addr())) {
                Some(slot) => {
                    slot.has_faulted.store(true, SeqCst);
                    let first = address.map_addr(|address| address / page * page);
                    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
                    libc::mmap(first, slot.end.load(SeqCst) - first.addr(), libc::PROT_READ, flags, -1, 0);
                }
                // It is somebody else's, whose action gets it next.
                None => {
                    libc::sigaction(signal, earlier, std::ptr::null_mut());
                    libc::raise(signal);
                }
            }
        }
    }
}

/// Windows does not let a mapped file be cut short.
#[cfg(not(unix))]
mod guard {
    pub struct Guard;

    impl Guard {
        pub fn of(_: &[u8]) -> Self {
            Self
        }

        pub fn has_faulted(&self) -> bool {
            false
        }
    }
}
