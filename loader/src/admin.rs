//! The client of a proxy's admin API. Every call has a deadline, and none is retried here.

use std::time::Duration;

use bytes::Bytes;
use carom_link::wire::{self, Encoder, Header, Standing};
use carom_link::{Change, Link};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Snapshot;
use crate::http::{self, Client, Endpoint, Error, SMALL_BODY_MAX};

const STATUS_DEADLINE: Duration = Duration::from_secs(3);
/// A write gets this long, and a second more for each [`SLOWEST_BYTES_A_SECOND`] of its body.
const WRITE_DEADLINE: Duration = Duration::from_secs(60);
const SLOWEST_BYTES_A_SECOND: u64 = 1 << 20;

#[derive(Clone)]
pub struct Proxy {
    client: Client,
    endpoint: Endpoint,
    /// Where requests go. It differs from `endpoint` if a certificate must be checked against a name.
    base: Endpoint,
}

/// What a proxy says of its table, when asked and after each write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    #[serde(flatten)]
    pub standing: Standing,
    pub complete: bool,
    pub links: u64,
    /// The size to which it wants a snapshot cut, if it has a memory cap and an origin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
    /// After a batch of changes, where that batch found the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_seq: Option<u64>,
}

impl Proxy {
    pub fn new(client: Client, endpoint: Endpoint) -> Self {
        Self::via(client, endpoint.clone(), endpoint)
    }

    pub(crate) fn via(client: Client, base: Endpoint, endpoint: Endpoint) -> Self {
        Self {
            client,
            endpoint,
            base,
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Reads a route that answers JSON.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Error> {
        self.client.get(&self.base, path, query).await
    }

    pub async fn status(&self) -> Result<Status, Error> {
        let request = self.client.request(Method::GET, &self.base, "/v1/status");
        self.status_from(request.timeout(STATUS_DEADLINE)).await
    }

    /// Gives `each` the links of the table in force, and returns their header.
    pub async fn read_table(&self, mut each: impl FnMut(Link)) -> Result<Header, Error> {
        let request = self.client.request(Method::GET, &self.base, "/v1/snapshot");
        let response = http::unless_silent(self.client.send(request)).await?;
        http::decode(response, |change| {
            if let Change::Put(link) = change {
                each(link);
            }
        })
        .await
    }

    /// Sends a snapshot's links under `header`, and returns once they are in force.
    pub async fn put_snapshot(
        &self,
        header: &Header,
        snapshot: &Snapshot,
        force: bool,
        sent: impl Fn(u64) + Send + 'static,
    ) -> Result<Status, Error> {
        let path = match force {
            true => "/v1/snapshot?force=true",
            false => "/v1/snapshot",
        };
        let (length, body) = snapshot.body(header, sent);
        self.status_from(self.write(Method::PUT, path, length).body(body))
            .await
    }

    /// Sends a whole change batch, and returns once it is in force.
    pub async fn post_changes(&self, batch: Bytes) -> Result<Status, Error> {
        let request = self.write(Method::POST, "/v1/changes", batch.len() as u64);
        self.status_from(request.body(batch)).await
    }

    async fn status_from(&self, request: RequestBuilder) -> Result<Status, Error> {
        let body = http::body(self.client.send(request).await?, SMALL_BODY_MAX).await?;
        serde_json::from_slice(&body)
            .map_err(|cause| Error::unreadable(format_args!("not a proxy's status: {cause}")))
    }

    fn write(&self, method: Method, path: &str, length: u64) -> RequestBuilder {
        self.client
            .request(method, &self.base, path)
            .header(CONTENT_TYPE, wire::CONTENT_TYPE)
            .header(CONTENT_LENGTH, length)
            .timeout(WRITE_DEADLINE + Duration::from_secs(length / SLOWEST_BYTES_A_SECOND))
    }
}

/// The body for [`Proxy::post_changes`].
pub fn batch(header: &Header, changes: &[Change]) -> Bytes {
    let encoded = Encoder::new(header, Vec::new()).and_then(|mut encoder| {
        changes
            .iter()
            .try_for_each(|change| encoder.write(change))?;
        encoder.finish()
    });
    encoded.expect("writing to memory does not fail").into()
}
