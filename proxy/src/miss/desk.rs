//! Turns the workers' questions into as few lookups as possible, and the replies into outcomes.
//!
//! There is no I/O here. One lookup is under way for a key, and nobody joins one that a change has voided.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use carom_link::wire::Position;
use carom_link::{Link, RequestBuffer};

use super::breaker::Breaker;
use super::cache::Key;
use super::vary::Vary;
use super::{Answer, Cache, Outcome, Question};
use crate::clock::Moment;
use crate::published::{Generation, Published};

/// Lookups under way or waiting for their turn.
pub(super) const LOOKUPS_MAX: usize = 4096;
const NO_SUCH_LINK_LIFETIME: Duration = Duration::from_secs(1);
/// A lifetime is shortened by up to this share, so that answers learned together do not expire together.
const JITTER: f64 = 0.2;

pub(super) struct Desk<W> {
    published: Arc<Published>,
    cache: Arc<Cache>,
    lifetime: Duration,
    breaker: Breaker,
    /// The newest lookup for each key.
    joinable: HashMap<Key, LookupId, ahash::RandomState>,
    under_way: HashMap<LookupId, Flight<W>, ahash::RandomState>,
    next_id: LookupId,
    /// For the caller to deliver.
    pub(super) outcomes: Vec<(W, Outcome)>,
}

pub(super) type LookupId = u64;

/// A request for the caller to send to the origin. Its result goes to [`Desk::land`].
#[derive(Debug)]
pub(super) struct Lookup {
    pub(super) id: LookupId,
    pub(super) host: Box<str>,
    pub(super) path: Box<str>,
    pub(super) trims_punctuation: bool,
    pub(super) query: String,
    pub(super) verbatim_query: String,
    /// The origin must have reached this, or it could undo a change that the table has seen.
    pub(super) position: Option<Position>,
}

#[derive(Default)]
pub(super) struct Reply {
    pub(super) link: Option<Link>,
    pub(super) vary: Vary,
    pub(super) keep: Keep,
}

/// How long the origin lets its answer be remembered.
#[derive(Default)]
pub(super) enum Keep {
    #[default]
    Usual,
    AtMost(Duration),
    Never,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum LookupError {
    #[error("{0}")]
    Origin(String),
    /// Says nothing about the origin's health, so a visitor cannot open the breaker with it.
    #[error("{0}")]
    NotAsked(String),
}

struct Flight<W> {
    key: Key,
    generation: Generation,
    began: Moment,
    /// The first is the one whose question was sent.
    waiting: Vec<(Question, W)>,
}

impl<W> Desk<W> {
    pub(super) fn new(published: Arc<Published>, cache: Arc<Cache>, lifetime: Duration) -> Self {
        Self {
            published,
            cache,
            lifetime,
            breaker: Breaker::default(),
            joinable: HashMap::default(),
            under_way: HashMap::default(),
            next_id: 0,
            outcomes: Vec::new(),
        }
    }

    pub(super) fn breaker_is_open(&self) -> bool {
        self.breaker.is_open()
    }

    pub(super) fn ask(&mut self, question: Question, waiter: W, now: Moment) -> Option<Lookup> {
        let mut buffer = RequestBuffer::default();
        let request = question.request(&mut buffer);
        let remembered = self.cache.recall(&request);
        if let Some(answer) = remembered
            .as_ref()
            .filter(|answer| answer.fresh.contains(&now))
        {
            self.outcomes
                .push((waiter, Outcome::Answered(answer.clone())));
            return None;
        }
        let key = self.cache.key(&request);
        if let Some(flight) = self
            .joinable
            .get(&key)
            .and_then(|id| self.under_way.get_mut(id))
            && !self.cache.is_void(&request, flight.generation)
        {
            flight.waiting.push((question, waiter));
            return None;
        }
        if self.under_way.len() >= LOOKUPS_MAX || !self.breaker.admits(now) {
            self.outcomes
                .push((waiter, Outcome::Failed { stale: remembered }));
            return None;
        }
        let root = self.published.root();
        self.next_id += 1;
        let lookup = Lookup {
            id: self.next_id,
            host: question.host.clone(),
            path: question.path.clone(),
            trims_punctuation: question.trims_punctuation,
            query: Vary::All.relevant_query(&request),
            verbatim_query: Vary::Verbatim.relevant_query(&request),
            position: root.standing.0.clone(),
        };
        self.joinable.insert(key.clone(), lookup.id);
        let flight = Flight {
            key,
            generation: root.generation,
            began: now,
            waiting: vec![(question, waiter)],
        };
        self.under_way.insert(lookup.id, flight);
        Some(lookup)
    }

    pub(super) fn land(&mut self, id: LookupId, result: Result<Reply, LookupError>, now: Moment) {
        let flight = self.under_way.remove(&id).expect("a lookup lands once");
        if self.joinable.get(&flight.key) == Some(&id) {
            self.joinable.remove(&flight.key);
        }
        match &result {
            Ok(_) => self.breaker.succeeded(),
            Err(LookupError::Origin(_)) => self.breaker.failed(now),
            Err(LookupError::NotAsked(_)) => {}
        }
        let learned = result.ok().map(|reply| self.learn(&flight, reply));
        let mut buffer = RequestBuffer::default();
        for (question, waiter) in flight.waiting {
            let request = question.request(&mut buffer);
            let outcome = match &learned {
                None => Outcome::Failed {
                    stale: self.cache.recall(&request),
                },
                Some(Some((key, vary, answer))) if Key::new(&request, vary) == *key => {
                    Outcome::Answered(answer.clone())
                }
                Some(_) => Outcome::Again,
            };
            self.outcomes.push((waiter, outcome));
        }
    }

    /// Remembers a reply unless it is void, and says which requests it answers.
    fn learn(
        &self,
        flight: &Flight<W>,
        Reply { link, vary, keep }: Reply,
    ) -> Option<(Key, Vary, Arc<Answer>)> {
        let mut buffer = RequestBuffer::default();
        let request = flight.waiting[0].0.request(&mut buffer);
        if self.cache.is_void(&request, flight.generation) {
            return None;
        }
        let mut lifetime = if link.is_some() {
            self.lifetime
        } else {
            self.lifetime.min(NO_SUCH_LINK_LIFETIME)
        };
        if let Keep::AtMost(most) = keep {
            lifetime = lifetime.min(most);
        }
        // Counted from the start of the lookup, since the origin may have read its answer then.
        let fresh = flight.began..flight.began + carom_chance::shortened(lifetime, JITTER);
        let answer = Arc::new(Answer {
            link,
            depends_on_query: vary != Vary::Never,
            generation: flight.generation,
            fresh,
        });
        let kept = (!matches!(keep, Keep::Never)).then(|| answer.clone());
        self.cache.remember(&request, &vary, kept);
        Some((Key::new(&request, &vary), vary, answer))
    }
}
