//! Sends batches to an origin or to NATS, each with the same id and bytes until it is taken.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use reqwest::header::CONTENT_TYPE;
use reqwest::{StatusCode, Url};
use tokio::time::{sleep, timeout};

use super::backlog::{Backlog, Batches, IN_FLIGHT_MAX};
use super::batcher::ClickBatch;
use super::{ClickDestination, ClicksConfig};

const TRY_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Of a refusal's body, for the log.
const EXPLANATION_BYTES_MAX: usize = 300;

pub(super) enum Receiver {
    Origin {
        http: reqwest::Client,
        url: Url,
        token: Option<String>,
    },
    #[cfg(feature = "nats")]
    Nats(Box<carom_net::nats::Nats>),
}

enum Failure {
    /// The batch can never be counted.
    Refused(String),
    TryAgain(String),
}

pub(super) async fn run(receiver: Receiver, mut batches: Batches, backlog: Arc<Backlog>) {
    stream::poll_fn(|context| batches.poll_recv(context))
        .for_each_concurrent(IN_FLIGHT_MAX, |batch| deliver(&receiver, batch, &backlog))
        .await;
}

async fn deliver(receiver: &Receiver, batch: ClickBatch, backlog: &Backlog) {
    let mut tries = 0;
    loop {
        let cause = match timeout(TRY_TIMEOUT, receiver.send(&batch)).await {
            Ok(Ok(())) => return backlog.delivered(&batch),
            Ok(Err(Failure::Refused(cause))) => return backlog.refused(&batch, cause),
            Ok(Err(Failure::TryAgain(cause))) => cause,
            Err(_) => format!("no answer within {TRY_TIMEOUT:?}"),
        };
        sleep(backlog.failed(tries, cause)).await;
        tries = tries.saturating_add(1);
    }
}

impl Receiver {
    pub(super) fn new(config: &ClicksConfig, token: Option<String>) -> reqwest::Result<Self> {
        match &config.destination {
            ClickDestination::Origin(base) => {
                let mut url = base.clone();
                let prefix = base.path().trim_end_matches('/');
                url.set_path(&format!("{prefix}/v1/feed/clicks"));
                let http = carom_net::client(&config.trust).connect_timeout(CONNECT_TIMEOUT);
                let http = http.build()?;
                Ok(Self::Origin { http, url, token })
            }
            #[cfg(feature = "nats")]
            ClickDestination::Nats(address) => {
                let nats = carom_net::nats::Nats::new(address.clone(), config.trust.clone());
                Ok(Self::Nats(nats.into()))
            }
            _ => {
                unreachable!("a file has a writer, and no NATS address parses without the feature")
            }
        }
    }

    async fn send(&self, batch: &ClickBatch) -> Result<(), Failure> {
        match self {
            Self::Origin { http, url, token } => {
                let mut request = (http.post(url.clone()))
                    .header(CONTENT_TYPE, "application/json")
                    .body(batch.bytes.clone());
                if let Some(token) = token {
                    request = request.bearer_auth(token);
                }
                match request.send().await {
                    Ok(response) => judge(response).await,
                    Err(error) => Err(Failure::TryAgain(carom_net::root_cause(error))),
                }
            }
            #[cfg(feature = "nats")]
            Self::Nats(nats) => (nats.publish(&batch.id, batch.bytes.clone()).await)
                .map_err(|error| Failure::TryAgain(error.to_string())),
        }
    }
}

/// A wrong token or URL is the operator's to mend, and the clicks wait for that.
async fn judge(mut response: reqwest::Response) -> Result<(), Failure> {
    let status = response.status();
    let body = response.chunk().await.ok().flatten().unwrap_or_default();
    if status.is_success() {
        return Ok(());
    }
    let explanation = String::from_utf8_lossy(&body[..body.len().min(EXPLANATION_BYTES_MAX)]);
    let cause = format!("the origin answered {status}: {explanation:?}");
    Err(match status {
        StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE => Failure::Refused(cause),
        _ => Failure::TryAgain(cause),
    })
}
