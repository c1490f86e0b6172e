//! Ends connections that have waited too long.
//!
//! monoio loses bytes when a read is dropped, so nothing is cancelled: a sweep shuts the socket down,
//! and the read or write under way ends by itself. Setting a deadline reads no clock.

use std::cell::{Cell, RefCell};
use std::os::fd::RawFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::socket::{Shutdown, shutdown};
use slab::Slab;
use tokio::sync::Notify;

use crate::counters::Counters;

/// The doorbell may ring far more often than a sweep is worth.
const SWEEP_INTERVAL: Duration = Duration::from_millis(100);
const LINGER_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a worker that is stopping waits for a client to which it owes nothing.
const LAST_CALL: Duration = Duration::from_secs(1);

/// What a connection waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    /// A request's whole head, counted from the connection's start or the head's first byte.
    Head,
    Idle,
    /// The client, to read what it asked for.
    Write,
    /// The origin, whose lookups have a deadline of their own.
    Origin,
    /// The client, to finish sending what will not be read.
    Linger,
}

pub(super) struct Deadlines {
    /// The time of the last sweep, which is close enough for a deadline.
    swept_at: Cell<Instant>,
    stopping_since: Cell<Option<Instant>>,
    sockets: RefCell<Slab<Watched>>,
    swept: Notify,
    counters: Arc<Counters>,
}

struct Watched {
    socket: RawFd,
    wait: Wait,
    since: Instant,
}

/// A socket's deadline. It must be dropped before the socket is closed.
pub(super) struct Deadline {
    deadlines: Rc<Deadlines>,
    key: usize,
}

impl Deadlines {
    pub(super) fn new(counters: Arc<Counters>) -> Rc<Self> {
        Rc::new(Self {
            swept_at: Cell::new(Instant::now()),
            stopping_since: Cell::default(),
            sockets: RefCell::default(),
            swept: Notify::new(),
            counters,
        })
    }

    pub(super) fn watch(self: &Rc<Self>, socket: RawFd, wait: Wait) -> Deadline {
        let mut sockets = self.sockets.borrow_mut();
        let key = sockets.insert(Watched {
            socket,
            wait,
            since: self.swept_at.get(),
        });
        self.counters.open_connections.set(sockets.len() as u64);
        Deadline {
            deadlines: self.clone(),
            key,
        }
    }

    pub(super) fn call_last(&self) {
        self.stopping_since
            .update(|since| since.or_else(|| Some(Instant::now())));
    }

    pub(super) fn sweep(&self) {
        let now = Instant::now();
        if now < self.swept_at.get() + SWEEP_INTERVAL {
            return;
        }
        // Against the last sweep's time, since deadlines were set by it: a pause of the process ends nothing.
        let then = self.swept_at.replace(now);
        for (_, watched) in self.sockets.borrow().iter() {
            if self.is_overdue(watched, then) {
                shutdown(watched.socket, Shutdown::Both).ok();
            }
        }
        self.swept.notify_waiters();
    }

    pub(super) async fn next_sweep(&self) {
        self.swept.notified().await;
    }

    fn is_overdue(&self, watched: &Watched, now: Instant) -> bool {
        let patience = match watched.wait {
            Wait::Head | Wait::Write => Duration::from_secs(10),
            Wait::Idle => Duration::from_secs(75),
            Wait::Linger => LINGER_TIMEOUT,
            Wait::Origin => return false,
        };
        let missed_last_call = |stopping: Instant| {
            matches!(watched.wait, Wait::Idle | Wait::Linger)
                && now - stopping.max(watched.since) >= LAST_CALL
        };
        now - watched.since >= patience || self.stopping_since.get().is_some_and(missed_last_call)
    }
}

impl Deadline {
    #[inline]
    pub(super) fn begin(&self, wait: Wait) {
        let watched = &mut self.deadlines.sockets.borrow_mut()[self.key];
        (watched.wait, watched.since) = (wait, self.deadlines.swept_at.get());
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        let mut sockets = self.deadlines.sockets.borrow_mut();
        sockets.remove(self.key);
        let open = &self.deadlines.counters.open_connections;
        open.set(sockets.len() as u64);
    }
}
