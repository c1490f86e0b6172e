//! Sends lookups to the origin, within a deadline and under caps on their rate and concurrency.

use std::sync::Mutex;
use std::time::Duration;

use carom_link::wire::{LINE_MAX, VARY_QUERY};
use carom_net::Courier;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, StatusCode, Url};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout_at};

use super::desk::{Lookup, LookupError, Reply};
use super::pace::Pace;
use super::vary::Vary;
use super::{feed, redirect};
use crate::{OriginConfig, OriginKind};

/// The longest that a lookup waits under the cap on the rate.
const PACE_WAIT_MAX: Duration = Duration::from_millis(500);
/// A warm-up is shortened by up to this share, so that proxies started together do not climb together.
const WARM_UP_JITTER: f64 = 0.3;

pub(super) struct Client {
    http: reqwest::Client,
    courier: Courier,
    url: Url,
    kind: OriginKind,
    token: Option<String>,
    timeout: Duration,
    turns: Semaphore,
    pace: Mutex<Pace>,
}

/// A response, with no more of its body than a link can take.
pub(super) struct Heard {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Client {
    pub(super) fn new(config: &OriginConfig, token: Option<String>) -> reqwest::Result<Self> {
        let warm_up = carom_chance::shortened(config.warm_up, WARM_UP_JITTER);
        Ok(Self {
            http: carom_net::client(&config.trust).build()?,
            courier: config.courier.clone(),
            url: config.url.clone(),
            kind: config.kind,
            token,
            timeout: config.timeout,
            turns: Semaphore::new(config.concurrency.get() as usize),
            pace: Mutex::new(Pace::new(
                config.lookups_per_second,
                warm_up,
                Instant::now(),
            )),
        })
    }

    pub(super) async fn look_up(&self, lookup: &Lookup) -> Result<Reply, LookupError> {
        // Half the time is kept for the request, so that our own queue cannot pass for a slow origin.
        let (now, patience) = (Instant::now(), self.timeout / 2);
        let wait =
            (self.pace.lock().expect("no holder panics")).book(now, patience.min(PACE_WAIT_MAX));
        match wait {
            None => return Err(LookupError::NotAsked("over --origin-rate".into())),
            Some(Duration::ZERO) => {}
            Some(wait) => sleep(wait).await,
        }
        let turn = timeout_at(now + patience, self.turns.acquire()).await;
        let _turn = turn.map_err(|_| LookupError::NotAsked("over --origin-concurrency".into()))?;
        let reply = timeout_at(now + self.timeout, self.ask(lookup)).await;
        reply.map_err(|_| LookupError::Origin(format!("no answer within {:?}", self.timeout)))?
    }

    async fn ask(&self, lookup: &Lookup) -> Result<Reply, LookupError> {
        match self.kind {
            OriginKind::Feed => {
                let request = self.http.get(self.url_of("/v1/feed/link"));
                let request = feed::request(request, lookup, self.token.as_deref());
                feed::reply(self.hear(request).await?)
            }
            OriginKind::Redirect if redirect::has_dot_segment(&lookup.path) => Ok(Reply::default()),
            OriginKind::Redirect => {
                let request = redirect::request(&self.http, self.url_of(&lookup.path), lookup);
                redirect::reply(&self.hear(request).await?, lookup)
            }
        }
    }

    async fn hear(&self, request: RequestBuilder) -> Result<Heard, LookupError> {
        let mut response = self.courier.send(request).await.map_err(failure)?;
        // Read on every status, so that the connection can be used again.
        let mut body = Vec::new();
        while body.len() <= LINE_MAX
            && let Some(chunk) = response.chunk().await.map_err(failure)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Heard {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    fn url_of(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        url
    }
}

impl Heard {
    /// `None` if the origin does not say which parameters its answer depends on.
    pub(super) fn vary(&self) -> Option<Vary> {
        let values = self.headers.get_all(VARY_QUERY).iter();
        // A header that is not text could name anything, and `*` is right whatever it names.
        let values = values.map(|value| value.to_str().unwrap_or("*"));
        (self.headers.contains_key(VARY_QUERY)).then(|| Vary::parse(values))
    }
}

fn failure(error: reqwest::Error) -> LookupError {
    match error.is_builder() {
        true => LookupError::NotAsked(carom_net::root_cause(error)),
        false => LookupError::Origin(carom_net::root_cause(error)),
    }
}
