//! Sends lookups to the origin, within a deadline and under caps on their rate and concurrency.

use std::time::Duration;

use carom_link::Link;
use carom_link::wire::{self, LINE_MAX, VARY_QUERY};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use reqwest::{StatusCode, Url};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::desk::{Lookup, LookupError, Reply};
use super::vary::Vary;
use crate::OriginConfig;

pub(super) struct Client {
    http: reqwest::Client,
    url: Url,
    token: Option<String>,
    timeout: Duration,
    turns: Semaphore,
    rate: DefaultDirectRateLimiter,
}

impl Client {
    pub(super) fn new(config: &OriginConfig, token: Option<String>) -> reqwest::Result<Self> {
        let mut url = config.url.clone();
        url.set_path(&format!(
            "{}/v1/feed/link",
            config.url.path().trim_end_matches('/')
        ));
        let mut http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none());
        // A host with no root certificates can still speak plain HTTP.
        if url.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            http: http.build()?,
            url,
            token,
            timeout: config.timeout,
            turns: Semaphore::new(config.concurrency.get() as usize),
            rate: RateLimiter::direct(Quota::per_second(config.lookups_per_second)),
        })
    }

    pub(super) async fn look_up(&self, lookup: &Lookup) -> Result<Reply, LookupError> {
        let deadline = Instant::now() + self.timeout;
        self.rate
            .check()
            .map_err(|_| LookupError::NotAsked("over --origin-rate".into()))?;
        // Half the time is kept for the request, so that our own queue cannot pass for a slow origin.
        let turn = timeout_at(deadline - self.timeout / 2, self.turns.acquire()).await;
        let _turn = turn.map_err(|_| LookupError::NotAsked("over --origin-concurrency".into()))?;
        let reply = timeout_at(deadline, self.send(lookup)).await;
        reply.map_err(|_| LookupError::Origin(format!("no answer within {:?}", self.timeout)))?
    }

    async fn send(&self, lookup: &Lookup) -> Result<Reply, LookupError> {
        let mut request = self.http.get(self.url.clone()).query(&[
            ("host", &*lookup.host),
            ("path", &lookup.path),
            ("query", &lookup.query),
        ]);
        if let Some(position) = &lookup.position {
            request = request.query(&[
                ("epoch", &position.epoch),
                ("seq", &position.seq.to_string()),
            ]);
            request = request.query(&[("mark", &position.mark)]);
        }
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await.map_err(failure)?;
        // A header that is not text could name anything, and `*` is right whatever it names.
        let vary = Vary::parse(
            response
                .headers()
                .get_all(VARY_QUERY)
                .iter()
                .map(|value| value.to_str().unwrap_or("*")),
        );
        // Read on every status, so that the connection can be used again.
        let mut body = Vec::new();
        while body.len() <= LINE_MAX
            && let Some(chunk) = response.chunk().await.map_err(failure)?
        {
            body.extend_from_slice(&chunk);
        }
        match response.status() {
            StatusCode::OK => match wire::parse_line::<Link>(&body) {
                Ok(link) => Ok(Reply {
                    link: Some(link),
                    vary,
                }),
                Err(cause) => Err(LookupError::NotAsked(format!(
                    "the answer is not a link: {cause}"
                ))),
            },
            StatusCode::NOT_FOUND => Ok(Reply { link: None, vary }),
            status @ (StatusCode::BAD_REQUEST
            | StatusCode::URI_TOO_LONG
            | StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE) => {
                Err(LookupError::NotAsked(format!("it answered {status}")))
            }
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(LookupError::Origin(format!(
                    "it answered {status}; give the proxy and the origin the same --token"
                )))
            }
            status => Err(LookupError::Origin(format!("it answered {status}"))),
        }
    }
}

/// The innermost cause, which names the fault and holds no URL.
fn failure(error: reqwest::Error) -> LookupError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    if error.is_builder() {
        LookupError::NotAsked(cause)
    } else {
        LookupError::Origin(cause)
    }
}
