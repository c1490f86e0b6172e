//! Tells the origin where each proxy stands, which is what `?wait` waits for.
//!
//! One report is under way at a time and lists every proxy, so what moves meanwhile goes in the next.

use std::sync::Arc;
use std::time::Duration;

use carom_link::wire::{Ack, Acks, Standing};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::Endpoint;
use crate::backoff::Backoff;
use crate::feed::Feed;
use crate::metrics::{Event, Metrics};

/// Under a second, which the origin may count on.
const HEARTBEAT: Duration = Duration::from_millis(900);

pub(crate) struct Board(watch::Sender<Acks>);

/// One proxy's line on the board.
pub(crate) struct Entry {
    board: watch::Sender<Acks>,
    index: usize,
    metrics: Arc<Metrics>,
}

impl Board {
    pub(crate) fn new(loader: String, machine: String) -> Self {
        Self(watch::Sender::new(Acks {
            loader,
            run: format!("{:016x}", rand::random::<u64>()),
            machine: Some(machine),
            proxies: Vec::new(),
        }))
    }

    pub(crate) fn add(&self, proxy: &Endpoint, metrics: Arc<Metrics>) -> Entry {
        let mut index = 0;
        self.0.send_modify(|acks| {
            index = acks.proxies.len();
            acks.proxies.push(Ack {
                proxy: proxy.to_string(),
                standing: Standing::default(),
                problem: None,
            });
        });
        let board = self.0.clone();
        Entry {
            board,
            index,
            metrics,
        }
    }

    pub(crate) fn watch(&self) -> watch::Receiver<Acks> {
        self.0.subscribe()
    }

    pub(crate) async fn report_to(self, feed: Arc<Feed>) {
        let mut board = self.watch();
        let mut backoff = Backoff::for_outage();
        let mut failing = false;
        loop {
            let due = Instant::now() + HEARTBEAT;
            let acks = board.borrow_and_update().clone();
            let outcome = feed.report(&acks).await;
            match &outcome {
                Ok(true) => {
                    backoff.reset();
                    let _ = timeout_at(due, board.changed()).await;
                }
                Ok(false) => sleep_until(due).await,
                Err(error) => {
                    if !failing {
                        tracing::warn!("cannot report positions to the origin: {error}");
                    }
                    sleep(backoff.pause()).await;
                }
            }
            failing = outcome.is_err();
        }
    }
}

impl Entry {
    pub(crate) fn count(&self, event: Event) {
        self.metrics
            .count(&self.board.borrow().proxies[self.index].proxy, event);
    }

    pub(crate) fn set_standing(&self, standing: &Standing) {
        self.set(|ack| &mut ack.standing, standing.clone());
    }

    pub(crate) fn set_problem(&self, problem: Option<String>) {
        self.set(|ack| &mut ack.problem, problem);
    }

    fn set<T: PartialEq>(&self, field: impl FnOnce(&mut Ack) -> &mut T, value: T) {
        self.board.send_if_modified(|acks| {
            let field = field(&mut acks.proxies[self.index]);
            std::mem::replace(field, value) != *field
        });
    }
}
