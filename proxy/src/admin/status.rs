//! `GET /v1/status` and `/ready`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use carom_link::wire::Standing;
use serde::Serialize;

use super::Admin;
use crate::miss::{Asker, Health};
use crate::published::Root;

#[derive(Serialize)]
pub(super) struct Status {
    #[serde(flatten)]
    standing: Standing,
    complete: bool,
    links: usize,
    bytes: u64,
    max_bytes: Option<u64>,
    ready: bool,
    version: &'static str,
    driver: &'static str,
    workers: Vec<Worker>,
    origin: Option<Origin>,
}

#[derive(Serialize)]
struct Worker {
    requests: u64,
    hot_hits: u64,
}

#[derive(Serialize)]
struct Origin {
    lookups: u64,
    failures: u64,
    breaker_open: bool,
    last_error: Option<String>,
    cache_entries: usize,
    cache_bytes: u64,
}

pub(super) async fn status(State(admin): State<Arc<Admin>>) -> Json<Status> {
    Json(admin.status(&admin.published.root()))
}

pub(super) async fn ready(State(admin): State<Arc<Admin>>) -> (StatusCode, &'static str) {
    match admin.why_not_ready(&admin.published.root()) {
        None => (StatusCode::OK, "ready\n"),
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, why),
    }
}

impl Admin {
    pub(super) fn status(&self, root: &Root) -> Status {
        Status {
            standing: root.acknowledged.clone(),
            complete: root.complete,
            links: root.table.len(),
            bytes: root.table.bytes(),
            max_bytes: self.budget.snapshot,
            ready: self.why_not_ready(root).is_none(),
            version: env!("CARGO_PKG_VERSION"),
            driver: self.driver,
            workers: (self.counters.iter())
                .map(|counters| Worker {
                    requests: counters.requests.get(),
                    hot_hits: counters.hot_hits.get(),
                })
                .collect(),
            origin: self.asker.as_deref().map(Origin::of),
        }
    }

    /// Having an origin counts, but never its health: an outage there must not empty the balancer.
    pub(super) fn why_not_ready(&self, root: &Root) -> Option<&'static str> {
        match self.draining.load(Relaxed) {
            true => Some("draining\n"),
            false => (root.generation == 0 && self.asker.is_none())
                .then_some("waiting for a first snapshot\n"),
        }
    }
}

impl Origin {
    fn of(asker: &Asker) -> Self {
        let Health {
            lookups,
            failures,
            breaker_open,
            ..
        } = &asker.health;
        Self {
            lookups: lookups.load(Relaxed),
            failures: failures.load(Relaxed),
            breaker_open: breaker_open.load(Relaxed),
            last_error: asker.health.last_error(),
            cache_entries: asker.cache.len(),
            cache_bytes: asker.cache.bytes(),
        }
    }
}
