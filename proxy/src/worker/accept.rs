//! Takes new connections.
//!
//! A real visitor connects, sends one request and leaves. When that request is already there, it is
//! answered on the spot with plain system calls, and the connection never becomes a task.

use std::io;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::rc::Rc;

use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use socket2::Socket;

use super::exchange::Next;
use super::{Driver, Worker, connection};

/// Connections taken in one go, before the open ones get their turn.
const ACCEPTS_PER_TURN: usize = 32;

pub(super) struct Acceptor {
    listener: Socket,
    /// The same socket, for monoio to wait on.
    readiness: monoio::net::TcpListener,
}

impl Acceptor {
    pub(super) fn new(listener: TcpListener) -> io::Result<Self> {
        Ok(Self {
            readiness: monoio::net::TcpListener::from_std(listener.try_clone()?)?,
            listener: listener.into(),
        })
    }

    pub(super) async fn run(self, worker: Rc<Worker>) {
        let flags = libc::SOCK_CLOEXEC
            | if worker.driver.needs_nonblocking() {
                libc::SOCK_NONBLOCK
            } else {
                0
            };
        loop {
            self.readiness.readable(false).await.ok();
            for _ in 0..ACCEPTS_PER_TURN {
                match self.listener.accept4(flags) {
                    Ok((socket, _)) => greet(socket, &worker),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                    Err(error) if is_shortage(&error) => {
                        // The connection stays in the backlog, so trying again at once would spin.
                        worker.deadlines.next_sweep().await;
                        break;
                    }
                    // That connection broke while it waited.
                    Err(_) => {}
                }
            }
            if worker.driver == Driver::Epoll {
                worker.give_way().await;
            }
        }
    }
}

fn is_shortage(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM)
    )
}

fn greet(socket: Socket, worker: &Rc<Worker>) {
    let mut exchange = worker.spares.take();
    let next = match recv(
        socket.as_raw_fd(),
        &mut exchange.input,
        MsgFlags::MSG_DONTWAIT,
    ) {
        Ok(length @ 1..) => {
            exchange.filled = length;
            exchange.answer(&mut worker.responder.borrow_mut())
        }
        Err(Errno::EAGAIN) => Next::Read,
        Ok(0) | Err(_) => return worker.spares.give(exchange),
    };
    if connection::closes_at_once(socket.as_raw_fd(), &next, &mut exchange.output) {
        return worker.spares.give(exchange);
    }
    monoio::spawn(connection::serve(
        socket.into(),
        exchange,
        next,
        worker.clone(),
    ));
}
