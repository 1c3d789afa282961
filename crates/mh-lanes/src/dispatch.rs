//! Choosing vector instructions at run time.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{Ordering, compiler_fence};

use crate::Math;

/// Compiles a block once for each [`Level`], and runs the copy that suits this CPU.
///
/// The block is given a [`Math`]. Only code that is inlined into the block gets the wider
/// instructions, so mark its helpers and its larger closures `#[inline(always)]`.
///
/// ```
/// let mut values = [0.0, 1.0, 2.0];
/// mh_lanes::vectorised!(|math| {
///     for value in &mut values {
///         *value = math.mul_add(*value, 2.0, 1.0);
///     }
/// });
/// assert_eq!(values, [1.0, 3.0, 5.0]);
/// ```
#[macro_export]
macro_rules! vectorised {
    (|$math:pat_param| $body:expr) => {
        $crate::Level::current().run(
            #[inline(always)]
            |$math: $crate::Math| $body,
        )
    };
}

/// Makes the enclosing loop over [`Lanes`](crate::Lanes) take them one at a time. It emits no
/// instruction.
///
/// Otherwise the compiler may vectorise across them, by gathers and scatters that are several
/// times slower, or turn a short copy into a call to `memcpy`.
#[inline(always)]
pub fn row_by_row() {
    compiler_fence(Ordering::SeqCst);
}

/// A set of vector instructions that this CPU has.
///
/// Results may differ between levels in the last place, since only some fuse multiply and add.
#[derive(Clone, Copy, Debug)]
pub struct Level(pub(crate) fearless_simd::Level);

thread_local! {
    static FORCED: Cell<Option<Level>> = const { Cell::new(None) };
}

static WIDEST: LazyLock<Level> =
    LazyLock::new(|| Level::available().pop().expect("every CPU has the baseline"));

impl Level {
    /// The widest level that is [available](Level::available), unless [`Level::force`] says otherwise.
    #[inline]
    pub fn current() -> Self {
        FORCED.get().unwrap_or_else(|| *WIDEST)
    }

    /// Every level of this CPU, narrowest first. The environment variable `MH_NO_AVX512` leaves that
    /// one out, so that one machine can time both.
    pub fn available() -> Vec<Self> {
        let mut levels = vec![Self(fearless_simd::Level::baseline())];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            let widest = fearless_simd::Level::new();
            levels.extend(widest.as_avx2().map(fearless_simd::Level::Avx2).map(Self));
            if std::env::var_os("MH_NO_AVX512").is_none() {
                levels.extend(widest.as_avx512().map(fearless_simd::Level::Avx512).map(Self));
            }
        }
        levels
    }

    /// Makes this the current level of the calling thread while `work` runs.
    pub fn force<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Level>);
        impl Drop for Restore {
            fn drop(&mut self) {
                FORCED.set(self.0);
            }
        }
        let _restore = Restore(FORCED.replace(Some(self)));
        work()
    }

    /// Runs `work` with this level's instructions. [`vectorised!`] is the short way to call it.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce(Math) -> R) -> R {
        // `fearless_simd::dispatch!` would compile a fourth copy, for SSE4.2, that gains us nothing.
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            use fearless_simd::Simd;
            if let Some(avx512) = self.0.as_avx512() {
                return avx512.vectorize(
                    #[inline(always)]
                    || work(Math::FUSED),
                );
            }
            if let Some(avx2) = self.0.as_avx2() {
                return avx2.vectorize(
                    #[inline(always)]
                    || work(Math::FUSED),
                );
            }
        }
        run_baseline(work)
    }
}

/// Kept out of line, so that callers don't carry the narrow copy and its stack frame.
#[inline(never)]
fn run_baseline<R>(work: impl FnOnce(Math) -> R) -> R {
    work(Math::BASELINE)
}
