//! Running out of memory as an error, in place of an abort or a silent kill.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, io, thread};

use crate::status::Status;
use crate::terminal::complain;

const MESSAGE: &str = "error: there is not enough memory for this job\n\
                       help: make the problem smaller, lower `run.chains` or `run.draws`, \
                       or give it more memory";

/// Linux lends memory that it lacks, and later kills the borrower without a word. So the process
/// gives up by itself at this share of all there is, which it looks at this often.
const MOST_USED: f64 = 0.95;
const POLL: Duration = Duration::from_millis(20);

/// Past this many bytes, each new peak hands freed memory back.
const TRIM_FROM: u64 = 1 << 28;

/// Ends the process if it comes near the memory of its machine or its control group.
pub(crate) fn watch() -> io::Result<()> {
    let watch = || -> Option<()> {
        thread::sleep(POLL);
        let machine = sum_of("/proc/meminfo", &["MemTotal:", "SwapTotal:"])?;
        let most = MOST_USED * control_group_limit().unwrap_or(u64::MAX).min(machine) as f64;
        let mut trimmed_at = TRIM_FROM;
        loop {
            let used = sum_of("/proc/self/status", &["RssAnon:", "VmSwap:"])?;
            if used as f64 >= most {
                give_up();
            }
            if used > trimmed_at + trimmed_at / 16 {
                trim();
                trimmed_at = used;
            }
            thread::sleep(POLL);
        }
    };
    thread::Builder::new().spawn(watch).map(drop)
}

/// glibc keeps what one thread frees for that thread. On a hierarchy of 100,000 variables that is a
/// fifth of the peak.
fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[allow(unsafe_code, reason = "the standard library has no call for this")]
        // SAFETY: that is its signature in `malloc.h`, and any thread may call it with any number.
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

/// The bytes on some lines of a file that gives them in kB.
fn sum_of(path: &str, labels: &[&str]) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    let kilobytes = |label: &&str| {
        let line = text.lines().find_map(|line| line.strip_prefix(label))?;
        line.trim_end_matches("kB").trim().parse::<u64>().ok()
    };
    labels.iter().map(kilobytes).sum::<Option<u64>>().map(|total| total << 10)
}

/// The tightest limit that a scheduler or a container has set, in either version of control groups.
fn control_group_limit() -> Option<u64> {
    let versions = [("0::/", "", "memory.max"), (":memory:/", "memory", "memory.limit_in_bytes")];
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let tightest = |(label, root, file): (&str, &str, &str)| {
        let (_, group) = groups.lines().find_map(|line| line.split_once(label))?;
        let limit = |group: &Path| {
            let path = Path::new("/sys/fs/cgroup").join(root).join(group).join(file);
            fs::read_to_string(path).ok()?.trim().parse::<u64>().ok()
        };
        Path::new(group).ancestors().filter_map(limit).min()
    };
    versions.into_iter().filter_map(tightest).min()
}

/// It allocates nothing.
#[cold]
fn give_up() -> ! {
    // Threads tend to run out together, and one message is enough.
    static SPEAKER: Mutex<()> = Mutex::new(());
    let _turn = SPEAKER.lock();
    complain(&MESSAGE);
    signal_hook::low_level::exit(Status::Failed as i32)
}

/// The system's allocator, but a refusal ends the process with an error. Stable Rust has no hook
/// for that.
#[derive(Debug)]
pub struct Allocator;

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { give_up() } else { block }
}

#[allow(unsafe_code, reason = "an allocator can't be written without it")]
// SAFETY: each call goes to `System` with the caller's own guarantees, and its result comes back
// unchanged or not at all. Nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
