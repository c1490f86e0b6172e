//! What each worker has done. Only its worker writes a counter, so counting needs no atomic addition.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

/// Aligned so that no two workers' counters share a cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Counters {
    pub(crate) requests: Counter,
    pub(crate) hot_hits: Counter,
}

impl Counter {
    #[inline]
    pub(crate) fn increment(&self) {
        self.0.store(self.get() + 1, Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
