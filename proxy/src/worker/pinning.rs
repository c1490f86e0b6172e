//! Keeps a worker on one CPU, where its caches are.

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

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
