//! Starts child processes that cannot outlive this one, even if it is killed with SIGKILL.
//!
//! The tests compile this file and `postgres` too, so neither may use the rest of the program.

#![allow(unsafe_code, reason = "only `pre_exec` runs between fork and exec")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{LazyLock, mpsc};
use std::{mem, thread};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid, getppid};

/// Starts `command`, which gets `last_signal` when this process ends. It has a process group of its
/// own, so a terminal's Ctrl-C reaches only the parent, which can then stop its children in order.
pub(crate) fn spawn(command: &mut Command, last_signal: Signal) -> io::Result<Child> {
    let parent = getpid();
    // Changing user clears the death signal, but `Command` does that before it runs this.
    let tie = move || {
        set_pdeathsig(last_signal)?;
        match getppid() == parent {
            true => Ok(()),
            false => Err(Errno::ESRCH.into()),
        }
    };
    // SAFETY: `tie` makes two system calls, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(tie) };

    let (reply, replied) = mpsc::channel();
    let lent = mem::replace(command, Command::new(""));
    SPAWNER.send((lent, reply)).expect("the spawner never ends");
    let child;
    (*command, child) = replied.recv().expect("the spawner never ends");
    child
}

/// Lets the child, and no other, inherit `directory`. Returns the path at which the child finds it.
pub(crate) fn inherit(command: &mut Command, directory: OwnedFd) -> String {
    let path = format!("/proc/self/fd/{}", directory.as_raw_fd());
    let keep_open = move || {
        fcntl(&directory, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(())
    };
    // SAFETY: `keep_open` makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(keep_open) };
    path
}

/// Does nothing to a child that has ended, whose id may be another process's by now.
pub(crate) fn signal(child: &mut Child, signal: Signal) -> io::Result<()> {
    if child.try_wait()?.is_none() {
        kill(Pid::from_raw(child.id().cast_signed()), signal)?;
    }
    Ok(())
}

type Order = (Command, mpsc::Sender<(Command, io::Result<Child>)>);

/// The kernel sends the death signal when the thread that forked ends, so a lasting one forks.
static SPAWNER: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
    let (sender, orders) = mpsc::channel::<Order>();
    thread::spawn(move || {
        for (mut command, reply) in orders {
            let child = command.spawn();
            reply.send((command, child)).expect("the caller waits");
        }
    });
    sender
});
