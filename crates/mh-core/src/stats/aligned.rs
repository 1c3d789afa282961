//! Numbers that have their cache lines to themselves.

use std::ops::{Deref, DerefMut, Range};

const LINE_BYTES: usize = 64;
const LINE: usize = LINE_BYTES / size_of::<f64>();

/// A slice that begins on a cache line and shares none, so that no vector store straddles two
/// lines or disturbs another thread.
#[derive(Debug)]
pub(super) struct Aligned {
    padded: Vec<f64>,
    used: Range<usize>,
}

impl Aligned {
    pub(super) fn zeros(length: usize) -> Self {
        let padded = vec![0.0; length + 2 * LINE];
        let start = padded.as_ptr().align_offset(LINE_BYTES).min(LINE);
        Self { padded, used: start..start + length }
    }
}

impl Deref for Aligned {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.padded[self.used.clone()]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.padded[self.used.clone()]
    }
}
