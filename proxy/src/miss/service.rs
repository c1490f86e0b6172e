//! Runs the desk on the control thread, between the workers' queues and the origin.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crossbeam::queue::ArrayQueue;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::{Notify, oneshot};

use super::client::Client;
use super::desk::{Desk, LookupError, Reply};
use super::{Cache, Outcome, Question};
use crate::OriginConfig;
use crate::clock::Moment;
use crate::published::Published;
use crate::worker::{Mailbox, Ticket};

/// Questions that the control thread has not yet looked at.
const QUESTIONS_MAX: usize = 8192;
/// Questions taken in one go, before lookups and the admin API get their turn.
const QUESTIONS_PER_TURN: usize = 256;

pub(crate) enum Waiter {
    Worker { index: usize, ticket: Ticket },
    Task(oneshot::Sender<Outcome>),
}

/// The way to the desk, from any thread.
pub(crate) struct Asker {
    pub(crate) cache: Arc<Cache>,
    pub(crate) health: Health,
    questions: ArrayQueue<(Question, Waiter)>,
    asked: Notify,
}

#[derive(Default)]
pub(crate) struct Health {
    pub(crate) lookups: AtomicU64,
    pub(crate) failures: AtomicU64,
    pub(crate) breaker_open: AtomicBool,
    pub(crate) last_error: Mutex<Option<String>>,
}

pub(crate) struct Service {
    pub(crate) asker: Arc<Asker>,
    desk: Desk<Waiter>,
    client: Client,
}

impl Asker {
    /// Says whether the question was taken. If so, the waiter is sure to get an outcome.
    pub(crate) fn ask(&self, question: Question, waiter: Waiter) -> bool {
        let taken = self.questions.push((question, waiter)).is_ok();
        self.asked.notify_one();
        taken
    }

    /// The way to ask from outside a worker.
    pub(crate) async fn outcome(&self, question: Question) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        self.ask(question, Waiter::Task(reply));
        outcome.await.unwrap_or(Outcome::Failed { stale: None })
    }
}

impl Service {
    pub(crate) fn new(
        config: &OriginConfig,
        token: Option<String>,
        published: Arc<Published>,
    ) -> reqwest::Result<Self> {
        let cache = Arc::new(Cache::new(config.cache_bytes));
        let desk = Desk::new(published, cache.clone(), config.cache_lifetime);
        let asker = Asker {
            cache,
            health: Health::default(),
            questions: ArrayQueue::new(QUESTIONS_MAX),
            asked: Notify::new(),
        };
        Ok(Self {
            asker: Arc::new(asker),
            desk,
            client: Client::new(config, token)?,
        })
    }

    pub(crate) async fn run(self, mailboxes: Vec<Arc<Mailbox>>, clock: impl Fn() -> Moment) {
        let Self {
            asker,
            mut desk,
            client,
        } = self;
        let (client, mut lookups) = (&client, FuturesUnordered::new());
        loop {
            tokio::select! {
                // Each lookup was asked for first, so this cannot starve the questions.
                biased;
                Some((id, result)) = lookups.next() => {
                    asker.health.record(&result);
                    desk.land(id, result, clock());
                    asker.health.set_breaker(desk.breaker_is_open());
                }
                () = asker.asked.notified() => {
                    let now = clock();
                    for (question, waiter) in std::iter::from_fn(|| asker.questions.pop()).take(QUESTIONS_PER_TURN) {
                        if let Some(lookup) = desk.ask(question, waiter, now) {
                            lookups.push(async move { (lookup.id, client.look_up(&lookup).await) });
                        }
                    }
                    if !asker.questions.is_empty() {
                        asker.asked.notify_one();
                    }
                }
            }
            for (waiter, outcome) in desk.outcomes.drain(..) {
                match waiter {
                    Waiter::Worker { index, ticket } => mailboxes[index].deliver(ticket, outcome),
                    Waiter::Task(reply) => drop(reply.send(outcome)),
                }
            }
            tokio::task::coop::consume_budget().await;
        }
    }
}

impl Health {
    pub(crate) fn last_error(&self) -> Option<String> {
        self.last_error.lock().expect("no holder panics").clone()
    }

    fn record(&self, result: &Result<Reply, LookupError>) {
        self.lookups.fetch_add(1, Relaxed);
        if let Err(error) = result {
            self.failures.fetch_add(1, Relaxed);
            *self.last_error.lock().expect("no holder panics") = Some(error.to_string());
        }
    }

    fn set_breaker(&self, open: bool) {
        match (self.breaker_open.swap(open, Relaxed), open) {
            (false, true) => tracing::warn!(
                "the origin is failing: {}",
                self.last_error().unwrap_or_default()
            ),
            (true, false) => tracing::info!("the origin answers again"),
            _ => {}
        }
    }
}
