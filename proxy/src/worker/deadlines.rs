//! Ends connections that have waited too long.
//!
//! monoio loses bytes when a read is dropped, so nothing is cancelled: a sweep shuts the socket down,
//! and the read or write under way ends by itself. Setting a deadline is one store.

use std::cell::{Cell, RefCell};
use std::os::fd::RawFd;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use nix::sys::socket::{Shutdown, shutdown};
use slab::Slab;

/// The doorbell may ring far more often than a sweep is worth.
const SWEEP_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Deadlines {
    /// The time of the last sweep, which is close enough for a deadline.
    swept_at: Cell<Instant>,
    sockets: RefCell<Slab<(RawFd, Instant)>>,
    sleeper: Cell<Option<Waker>>,
}

/// A socket's deadline. It must be dropped before the socket is closed.
pub(super) struct Deadline<'a> {
    deadlines: &'a Deadlines,
    key: usize,
}

impl Deadlines {
    pub(super) fn new() -> Self {
        Self {
            swept_at: Cell::new(Instant::now()),
            sockets: RefCell::default(),
            sleeper: Cell::default(),
        }
    }

    pub(super) fn watch(&self, socket: RawFd, patience: Duration) -> Deadline<'_> {
        Deadline {
            deadlines: self,
            key: self
                .sockets
                .borrow_mut()
                .insert((socket, self.swept_at.get() + patience)),
        }
    }

    pub(super) fn sweep(&self) {
        let now = Instant::now();
        if now < self.swept_at.get() + SWEEP_INTERVAL {
            return;
        }
        // Against the last sweep's time, since deadlines were set by it: a pause of the process ends nothing.
        let then = self.swept_at.replace(now);
        for (_, &(socket, deadline)) in self.sockets.borrow().iter() {
            if deadline <= then {
                shutdown(socket, Shutdown::Both).ok();
            }
        }
        if let Some(sleeper) = self.sleeper.take() {
            sleeper.wake();
        }
    }

    /// Waits for the next sweep. Only one task may.
    pub(super) async fn next_sweep(&self) {
        let last = self.swept_at.get();
        std::future::poll_fn(|context| match self.swept_at.get() == last {
            true => {
                self.sleeper.set(Some(context.waker().clone()));
                Poll::Pending
            }
            false => Poll::Ready(()),
        })
        .await;
    }
}

impl Deadline<'_> {
    #[inline]
    pub(super) fn allow(&self, patience: Duration) {
        self.deadlines.sockets.borrow_mut()[self.key].1 = self.deadlines.swept_at.get() + patience;
    }
}

impl Drop for Deadline<'_> {
    fn drop(&mut self) {
        self.deadlines.sockets.borrow_mut().remove(self.key);
    }
}
