//! How the control thread reaches a worker: a bounded queue, and a socket as its doorbell.

use std::cell::RefCell;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Poll, Waker};

use crossbeam::queue::ArrayQueue;
use slab::Slab;

use crate::miss::Outcome;

/// One worker's requests that wait for the origin. The queue holds as many, so it is never full.
const WAITING_MAX: usize = 4096;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Ticket(usize);

pub(crate) struct Mailbox {
    outcomes: ArrayQueue<(Ticket, Outcome)>,
    bell: UnixStream,
    /// Set from a ring until the worker comes, so that a burst of outcomes rings once.
    rung: AtomicBool,
}

/// The worker's side: its requests that wait for an outcome.
#[derive(Default)]
pub(super) struct Waiting(RefCell<Slab<Seat>>);

#[derive(Default)]
struct Seat {
    waker: Option<Waker>,
    outcome: Option<Outcome>,
}

impl Mailbox {
    /// The mailbox, and the end of the doorbell that the worker listens to.
    pub(super) fn new() -> io::Result<(Arc<Self>, UnixStream)> {
        let (bell, doorbell) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        Ok((
            Arc::new(Self {
                outcomes: ArrayQueue::new(WAITING_MAX),
                bell,
                rung: AtomicBool::new(false),
            }),
            doorbell,
        ))
    }

    pub(crate) fn deliver(&self, ticket: Ticket, outcome: Outcome) {
        self.outcomes
            .push((ticket, outcome))
            .expect("there is room for every ticket");
        self.ring();
    }

    /// Wakes the worker, which then also sweeps its deadlines and lets go of an old table.
    pub(crate) fn ring(&self) {
        if !self.rung.swap(true, SeqCst) && (&self.bell).write_all(&[1]).is_err() {
            self.rung.store(false, SeqCst);
        }
    }

    pub(super) fn collect(&self, waiting: &Waiting) {
        self.rung.swap(false, SeqCst);
        while let Some((Ticket(seat), outcome)) = self.outcomes.pop() {
            let seat = &mut waiting.0.borrow_mut()[seat];
            seat.outcome = Some(outcome);
            if let Some(waker) = seat.waker.take() {
                waker.wake();
            }
        }
    }
}

impl Waiting {
    /// Waits for the outcome of a question. `ask` puts it, and says whether it was taken.
    pub(super) async fn outcome(&self, ask: impl FnOnce(Ticket) -> bool) -> Outcome {
        let seat = self.0.borrow().vacant_key();
        if seat >= WAITING_MAX || !ask(Ticket(seat)) {
            return Outcome::Failed { stale: None };
        }
        self.0.borrow_mut().insert(Seat::default());
        std::future::poll_fn(|context| {
            let mut seats = self.0.borrow_mut();
            match seats[seat].outcome.take() {
                Some(outcome) => {
                    seats.remove(seat);
                    Poll::Ready(outcome)
                }
                None => {
                    seats[seat].waker = Some(context.waker().clone());
                    Poll::Pending
                }
            }
        })
        .await
    }
}
