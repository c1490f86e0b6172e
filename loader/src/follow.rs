//! Keeps one proxy in step with an origin or a file.
//!
//! A round asks the supply for what follows the proxy's position and delivers it: two requests, and no
//! pause. Only the proxy's own word sets that position, and after any failure it is asked again.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use carom_link::counted;
use carom_link::wire::{Header, Reason, Standing};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, sleep};

use crate::acks::Entry;
use crate::backoff::Backoff;
use crate::feed::Fetched;
use crate::file::FileSupply;
use crate::metrics::Event;
use crate::supply::OriginSupply;
use crate::{Error, Proxy};

const LONG_POLL: Duration = Duration::from_secs(25);
/// How often an idle proxy is asked where it stands, which is how its restart is noticed.
const CHECK_EVERY: Duration = Duration::from_millis(400);

pub(crate) struct Follower {
    watched: Watched,
    supply: Supply,
    entry: Entry,
    /// What was last logged about a failure that still lasts.
    complaint: Option<String>,
    outage: Backoff,
    refusal: Backoff,
}

pub(crate) enum Supply {
    Origin(OriginSupply),
    File(Box<FileSupply>),
}

pub(crate) enum Delivery {
    Nothing,
    Changes(Bytes),
    Snapshot(Arc<Fetched>),
}

/// The proxy's side of a round.
struct Watched {
    proxy: Proxy,
    checks: Interval,
    /// From its last status.
    max_bytes: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the origin: {0}")]
    Origin(Error),
    #[error("the file: {0}")]
    File(Error),
    #[error("{0}")]
    Status(Error),
    #[error("changes: {0}")]
    Changes(Error),
    #[error("snapshot: {0}")]
    Snapshot(Error),
}

impl Follower {
    pub(crate) fn new(proxy: Proxy, supply: Supply, entry: Entry) -> Self {
        let mut checks = interval_at(Instant::now() + CHECK_EVERY, CHECK_EVERY);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            watched: Watched {
                proxy,
                checks,
                max_bytes: None,
            },
            supply,
            entry,
            complaint: None,
            outage: Backoff::for_outage(),
            refusal: Backoff::for_refusal(),
        }
    }

    pub(crate) async fn run(mut self) {
        loop {
            let mut standing = match self.watched.standing().await {
                Ok(standing) => standing,
                Err(failure) => {
                    self.complain(&failure);
                    sleep(self.outage.pause()).await;
                    continue;
                }
            };
            let failure = loop {
                self.entry.set_standing(&standing);
                match self.round(&standing).await {
                    Ok(next) => standing = next,
                    Err(failure) => break failure,
                }
            };
            self.complain(&failure);
            if failure.is_lasting() {
                // A proxy that is restarted or forced gets its next try at once.
                tokio::select! {
                    biased;
                    () = sleep(self.refusal.pause()) => {}
                    _ = self.watched.moved_from(&standing) => self.refusal.reset(),
                }
            } else {
                sleep(self.outage.pause()).await;
            }
        }
    }

    /// Returns where the proxy stands afterwards.
    async fn round(&mut self, standing: &Standing) -> Result<Standing, Failure> {
        // After a failure, do not let a long poll hide that all is well again.
        let wait = self
            .complaint
            .as_ref()
            .map_or(LONG_POLL, |_| Duration::ZERO);
        let delivery = tokio::select! {
            biased;
            delivery = self.supply.next(standing, self.watched.max_bytes, wait) => delivery?,
            moved = self.watched.moved_from(standing) => return moved,
        };
        let outcome = match delivery {
            Delivery::Nothing => Ok(standing.clone()),
            Delivery::Changes(batch) => self.send_changes(batch).await,
            Delivery::Snapshot(fetched) => self.send_snapshot(&fetched, standing).await,
        };
        let failure = match outcome {
            Ok(standing) => {
                self.recover();
                return Ok(standing);
            }
            Err(failure) => failure,
        };
        let Some(refusal) = failure.error().refusal() else {
            return Err(failure);
        };
        match (&refusal.standing, &failure, refusal.reason) {
            // It restarted, or another loader was quicker.
            (Some(actual), ..) if actual != standing => self.watched.standing().await,
            (
                _,
                Failure::Changes(_),
                Reason::Gap | Reason::Fork | Reason::Epoch | Reason::TooBig | Reason::Unreadable,
            ) => {
                // A bad change stays in the history after its link is mended, and would hold up every later takedown.
                if refusal.reason == Reason::Unreadable {
                    let proxy = self.watched.proxy.endpoint();
                    tracing::warn!("proxy {proxy} gets a snapshot in place of {failure}");
                }
                match &mut self.supply {
                    Supply::Origin(supply) => supply.skip_changes_once(),
                    Supply::File(supply) => supply.skip_changes_once(),
                }
                Ok(standing.clone())
            }
            _ => Err(failure),
        }
    }

    async fn send_changes(&mut self, batch: Bytes) -> Result<Standing, Failure> {
        let status = self.watched.proxy.post_changes(batch).await;
        let status = status.map_err(Failure::Changes)?;
        self.entry.count(Event::TookChanges);
        if let Supply::File(supply) = &mut self.supply {
            supply.delivered(&status);
        }
        Ok(status.standing)
    }

    async fn send_snapshot(
        &mut self,
        fetched: &Arc<Fetched>,
        found: &Standing,
    ) -> Result<Standing, Failure> {
        let position = &fetched.header.position;
        let header = Header {
            // Also within an epoch, which the proxy may have left by the time that this arrives.
            replaces: Some(found.clone()),
            ..fetched.header.clone()
        };
        let proxy = &self.watched.proxy;
        match proxy
            .put_snapshot(&header, &fetched.snapshot, false, |_| {})
            .await
        {
            Ok(status) => {
                let (proxy, links) = (proxy.endpoint(), counted(status.links, "link"));
                tracing::info!("proxy {proxy} took a snapshot of {links} at {position}");
                self.entry.count(Event::TookSnapshot);
                match &mut self.supply {
                    Supply::Origin(supply) => supply.delivered(fetched),
                    Supply::File(supply) => supply.delivered(&status),
                }
                Ok(status.standing)
            }
            Err(error) => {
                if error
                    .refusal()
                    .is_some_and(|it| it.reason == Reason::Unreadable)
                    && let Supply::Origin(supply) = &self.supply
                {
                    supply.discard(fetched).await;
                }
                Err(Failure::Snapshot(error))
            }
        }
    }

    fn complain(&mut self, failure: &Failure) {
        match (failure, failure.error().refusal()) {
            (Failure::Origin(_), _) => self.entry.count(Event::OriginFailed),
            (_, Some(refusal)) => self.entry.count(Event::Refused(refusal.reason)),
            (_, None) => {}
        }
        // A refusal's text has counts and positions, which differ from one try to the next.
        let complaint = match failure.error().refusal() {
            Some(refusal) => format!("{} {:?}", refusal.status, refusal.reason),
            None => failure.to_string(),
        };
        if self.complaint.as_ref() != Some(&complaint) {
            let proxy = self.watched.proxy.endpoint();
            tracing::warn!("cannot update proxy {proxy}: {failure}");
        }
        self.complaint = Some(complaint);
        self.entry.set_problem(Some(failure.to_string()));
    }

    fn recover(&mut self) {
        if self.complaint.take().is_some() {
            tracing::info!(
                "proxy {} is being updated again",
                self.watched.proxy.endpoint()
            );
            self.entry.set_problem(None);
            self.outage.reset();
            self.refusal.reset();
        }
    }
}

impl Supply {
    async fn next(
        &mut self,
        standing: &Standing,
        max_bytes: Option<u64>,
        wait: Duration,
    ) -> Result<Delivery, Failure> {
        match self {
            Self::Origin(supply) => {
                (supply.next(standing, max_bytes, wait).await).map_err(Failure::Origin)
            }
            Self::File(supply) => supply.next(standing, wait).await.map_err(Failure::File),
        }
    }
}

impl Watched {
    async fn standing(&mut self) -> Result<Standing, Failure> {
        let status = self.proxy.status().await.map_err(Failure::Status)?;
        self.max_bytes = status.max_bytes;
        Ok(status.standing)
    }

    /// Completes when the proxy stands elsewhere, or does not answer.
    async fn moved_from(&mut self, known: &Standing) -> Result<Standing, Failure> {
        loop {
            self.checks.tick().await;
            let standing = self.standing().await?;
            if standing != *known {
                return Ok(standing);
            }
        }
    }
}

impl Failure {
    fn error(&self) -> &Error {
        let (Self::Origin(error)
        | Self::File(error)
        | Self::Status(error)
        | Self::Changes(error)
        | Self::Snapshot(error)) = self;
        error
    }

    /// Whether the proxy has judged what was sent, and would judge it the same way again.
    fn is_lasting(&self) -> bool {
        matches!(self, Self::Changes(_) | Self::Snapshot(_))
            && self
                .error()
                .status()
                .is_some_and(|status| (400..500).contains(&status))
    }
}
