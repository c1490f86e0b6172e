//! Internal to carom: gets links into proxies.
//!
//! The loader keeps no state. It asks each proxy where it stands and sends what that proxy lacks, so
//! it can be killed at any moment, and two at once are harmless.

mod acks;
mod admin;
mod backoff;
mod feed;
mod follow;
mod http;
mod latest;
mod metrics;
mod snapshot;
mod supply;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

pub use admin::{Proxy, Status};
pub use feed::Head;
pub use http::{Client, Endpoint, Error, Refusal};
pub use snapshot::{Snapshot, SnapshotWriter};

pub struct Config {
    /// Tells the origin whose proxies these are. The same across restarts.
    pub name: String,
    /// The host name.
    pub machine: String,
    pub origin: Endpoint,
    pub proxies: Vec<Endpoint>,
    /// How often to ask for the snapshot of an origin that offers no changes.
    pub poll: Duration,
    /// Where to serve `/metrics`.
    pub metrics: Option<carom_net::Server>,
}

/// Keeps the proxies in step with the origin until it is dropped.
pub async fn run(config: Config, client: &Client) {
    let feed = Arc::new(feed::Feed::new(client.clone(), config.origin.clone()));
    let latest = Arc::new(latest::Latest::new(Arc::clone(&feed), config.poll));
    let metrics = Arc::new(metrics::Metrics::new());
    let board = acks::Board::new(config.name, config.machine);
    let mut tasks = JoinSet::new();
    for endpoint in config.proxies {
        let entry = board.add(&endpoint, Arc::clone(&metrics));
        let proxy = Proxy::new(client.clone(), endpoint);
        let supply = supply::Supply::new(Arc::clone(&feed), Arc::clone(&latest), config.poll);
        tasks.spawn(follow::Follower::new(proxy, supply, entry).run());
    }
    if let Some(server) = config.metrics {
        tasks.spawn(server.serve(Arc::clone(&metrics).routes(), std::future::pending()));
        tasks.spawn(metrics.sample(client.clone(), config.origin, board.watch()));
    }
    tasks.spawn(board.report_to(feed));
    tasks.spawn(latest.drop_when_idle());
    // No task ends but by a panic, and a loader that has lost one must not look healthy.
    if let Some(Err(ended)) = tasks.join_next().await {
        std::panic::resume_unwind(ended.into_panic());
    }
}
