//! What each worker has done. Only its worker writes a counter, so counting needs no atomic addition.

use std::sync::atomic::{
    AtomicBool, AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};

#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

/// Aligned so that no two workers' counters share a cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Counters {
    pub(crate) requests: Counter,
    pub(crate) hot_hits: Counter,
    pub(crate) open_connections: Counter,
    stopped_accepting: AtomicBool,
}

impl Counters {
    pub(crate) fn stop_accepting(&self) {
        self.stopped_accepting.store(true, Release);
    }

    /// Once this is true, `open_connections` only falls.
    pub(crate) fn has_stopped_accepting(&self) -> bool {
        self.stopped_accepting.load(Acquire)
    }
}

impl Counter {
    #[inline]
    pub(crate) fn increment(&self) {
        self.set(self.get() + 1);
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
