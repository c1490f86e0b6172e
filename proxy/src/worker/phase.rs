//! How far the process is on its way out. A worker looks when its mailbox rings.

use crossbeam::atomic::AtomicCell;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    #[default]
    Serving,
    /// Still accepts, and each response is its connection's last.
    Draining,
    /// Takes what waits in its listeners' queues and drops them. Requests under way finish, and an
    /// idle connection gets a moment for one more. There is no way back.
    Stopping,
}

pub(crate) type SharedPhase = AtomicCell<Phase>;
