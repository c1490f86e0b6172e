//! A worker's event loop: io_uring where the kernel allows it, and epoll elsewhere.

use std::io;
use std::task::Poll;

use monoio::{IoUringDriver, LegacyDriver, RuntimeBuilder};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

const RING_ENTRIES: u32 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Driver {
    IoUring,
    Epoll,
}

pub(super) enum Runtime {
    IoUring(monoio::Runtime<IoUringDriver>),
    Epoll(monoio::Runtime<LegacyDriver>),
}

impl Runtime {
    pub(super) fn new() -> io::Result<Self> {
        let ring = monoio::utils::detect_uring().then(|| {
            RuntimeBuilder::<IoUringDriver>::new()
                .with_entries(RING_ENTRIES)
                .build()
        });
        match ring {
            Some(Ok(runtime)) => Ok(Self::IoUring(runtime)),
            _ => RuntimeBuilder::<LegacyDriver>::new()
                .build()
                .map(Self::Epoll),
        }
    }

    pub(super) fn driver(&self) -> Driver {
        match self {
            Self::IoUring(_) => Driver::IoUring,
            Self::Epoll(_) => Driver::Epoll,
        }
    }

    pub(super) fn block_on<F: Future>(&mut self, future: F) -> F::Output {
        match self {
            Self::IoUring(runtime) => runtime.block_on(future),
            Self::Epoll(runtime) => runtime.block_on(future),
        }
    }
}

impl Driver {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::IoUring => "io_uring",
            Self::Epoll => "epoll",
        }
    }

    /// Some kernels' io_uring fails an operation on a non-blocking socket where it should wait.
    pub(super) fn needs_nonblocking(self) -> bool {
        self == Self::Epoll
    }

    /// Lets other tasks run. Under epoll an operation on a ready socket does not, so one busy client
    /// could starve the rest; under io_uring every operation does.
    pub(super) async fn give_way(self) {
        let mut done = self == Self::IoUring;
        std::future::poll_fn(|context| match std::mem::replace(&mut done, true) {
            true => Poll::Ready(()),
            false => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
        })
        .await;
    }
}

/// Pins the calling thread to one of the CPUs that the process may use.
pub(super) fn pin(worker: usize) {
    let this_thread = Pid::from_raw(0);
    let pinned = sched_getaffinity(this_thread).and_then(|allowed| {
        let cpus: Vec<usize> = (0..CpuSet::count())
            .filter(|&cpu| allowed.is_set(cpu) == Ok(true))
            .collect();
        let mut own = CpuSet::new();
        own.set(cpus[worker % cpus.len()])?;
        sched_setaffinity(this_thread, &own)
    });
    if let Err(error) = pinned {
        tracing::warn!("worker {worker} runs unpinned: {error}");
    }
}
