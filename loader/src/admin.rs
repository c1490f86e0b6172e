//! The client of a proxy's admin API. Every call has a deadline, and none is retried here.

use std::time::Duration;

use bytes::Bytes;
use carom_link::wire::{self, Header, Standing};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};

use crate::Snapshot;
use crate::http::{self, Client, Endpoint, Error, SMALL_BODY_MAX};

const STATUS_DEADLINE: Duration = Duration::from_secs(3);
/// A write gets this long, and a second more for each [`SLOWEST_BYTES_A_SECOND`] of its body.
const WRITE_DEADLINE: Duration = Duration::from_secs(60);
const SLOWEST_BYTES_A_SECOND: u64 = 1 << 20;

pub struct Proxy {
    client: Client,
    endpoint: Endpoint,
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
}

impl Proxy {
    pub fn new(client: Client, endpoint: Endpoint) -> Self {
        Self { client, endpoint }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub async fn status(&self) -> Result<Status, Error> {
        let request = self
            .client
            .request(Method::GET, &self.endpoint, "/v1/status");
        status_from(request.timeout(STATUS_DEADLINE)).await
    }

    /// Sends a snapshot's links under `header`, and returns once they are in force.
    pub async fn put_snapshot(
        &self,
        header: &Header,
        snapshot: &Snapshot,
        force: bool,
    ) -> Result<Status, Error> {
        let path = match force {
            true => "/v1/snapshot?force=true",
            false => "/v1/snapshot",
        };
        let (length, body) = snapshot.body(header);
        status_from(self.write(Method::PUT, path, length).body(body)).await
    }

    /// Sends a whole change batch, and returns once it is in force.
    pub async fn post_changes(&self, batch: Bytes) -> Result<Status, Error> {
        let request = self.write(Method::POST, "/v1/changes", batch.len() as u64);
        status_from(request.body(batch)).await
    }

    fn write(&self, method: Method, path: &str, length: u64) -> RequestBuilder {
        self.client
            .request(method, &self.endpoint, path)
            .header(CONTENT_TYPE, wire::CONTENT_TYPE)
            .header(CONTENT_LENGTH, length)
            .timeout(WRITE_DEADLINE + Duration::from_secs(length / SLOWEST_BYTES_A_SECOND))
    }
}

async fn status_from(request: RequestBuilder) -> Result<Status, Error> {
    let body = http::body(http::send(request).await?, SMALL_BODY_MAX).await?;
    serde_json::from_slice(&body)
        .map_err(|cause| Error::unreadable(format_args!("not a proxy's status: {cause}")))
}
