//! A connection's buffers and its session: everything about it but the socket.

use std::cell::RefCell;

use crate::clock::Moment;
use crate::http::HEAD_MAX;
use crate::miss::Question;
use crate::responder::Responder;
use crate::session::{Session, Step};

/// Holds an ordinary browser's request. It doubles, up to [`HEAD_MAX`], whenever a read fills it.
const INPUT_BYTES: usize = 2048;
const OUTPUT_BYTES: usize = 512;
/// Pipelined requests wait while this much is unsent.
const OUTPUT_PAUSE: usize = 32 * 1024;
const SPARES_MAX: usize = 256;

pub(super) struct Exchange {
    pub(super) session: Session,
    pub(super) input: Box<[u8]>,
    /// How much of `input` has arrived and is not yet answered.
    pub(super) filled: usize,
    pub(super) output: Vec<u8>,
}

/// What the connection must do, once it has sent its output.
pub(super) enum Next {
    Read,
    /// More requests are waiting in the input.
    Answer,
    AskOrigin(Question),
    Close {
        linger: bool,
    },
}

/// Exchanges of closed connections, so that a new one allocates nothing.
#[derive(Default)]
pub(super) struct Spares(RefCell<Vec<Exchange>>);

impl Exchange {
    /// Answers as many requests as the input holds, and leaves room to read more.
    #[inline]
    pub(super) fn answer(&mut self, responder: &mut Responder) -> Next {
        let (now, was_full) = (Moment::now(), self.filled == self.input.len());
        let mut consumed = 0;
        let next = loop {
            match self.session.advance(
                &self.input[consumed..self.filled],
                responder,
                now,
                &mut self.output,
            ) {
                Step::Skipped(length) | Step::Replied(length) => consumed += length,
                Step::NeedBytes => break Next::Read,
                Step::AskOrigin(question) => break Next::AskOrigin(question),
                // A read that filled the buffer may have left bytes in the socket.
                Step::Close { linger } => {
                    return Next::Close {
                        linger: linger || was_full,
                    };
                }
            }
            if self.output.len() >= OUTPUT_PAUSE {
                break Next::Answer;
            }
        };
        self.input.copy_within(consumed..self.filled, 0);
        self.filled -= consumed;
        if was_full && self.input.len() < HEAD_MAX {
            let mut larger = vec![0; self.input.len() * 2].into_boxed_slice();
            larger[..self.filled].copy_from_slice(&self.input[..self.filled]);
            self.input = larger;
        }
        next
    }
}

impl Spares {
    pub(super) fn take(&self) -> Exchange {
        self.0.borrow_mut().pop().unwrap_or_else(|| Exchange {
            session: Session::default(),
            input: vec![0; INPUT_BYTES].into(),
            filled: 0,
            output: Vec::with_capacity(OUTPUT_BYTES),
        })
    }

    pub(super) fn give(&self, mut exchange: Exchange) {
        let mut spares = self.0.borrow_mut();
        if spares.len() < SPARES_MAX
            && exchange.input.len() == INPUT_BYTES
            && exchange.output.capacity() <= INPUT_BYTES
        {
            exchange.output.clear();
            spares.push(Exchange {
                session: Session::default(),
                filled: 0,
                ..exchange
            });
        }
    }
}
