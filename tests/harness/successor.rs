//! The process that an upgrade in place starts. It is no child of the test.

use std::fs;

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::{Process, Signal, eventually_some};

/// It is killed when dropped.
pub(crate) struct Successor(u32);

impl Successor {
    /// The `count`th in the proxy's log, which all of them share.
    #[track_caller]
    pub(crate) fn of(proxy: &Process, count: usize) -> Self {
        eventually_some("a new process takes over", || Self::find(proxy, count))
    }

    pub(crate) fn find(proxy: &Process, count: usize) -> Option<Self> {
        let log = proxy.log();
        let line = log
            .lines()
            .filter_map(|line| line.strip_suffix(" has taken over"))
            .nth(count - 1)?;
        Some(Self(line.rsplit(' ').next()?.parse().ok()?))
    }

    pub(crate) fn pid(&self) -> u32 {
        self.0
    }

    /// One that has handed over has exited, and its id may be another's by now.
    pub(crate) fn is_running(&self) -> bool {
        fs::read(format!("/proc/{}/environ", self.0))
            .is_ok_and(|it| it.windows(14).any(|it| it == b"CAROM_HANDOVER"))
    }

    pub(crate) fn signal(&self, signal: Signal) {
        if self.is_running() {
            kill(Pid::from_raw(self.0.cast_signed()), signal).ok();
        }
    }
}

impl Drop for Successor {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}
