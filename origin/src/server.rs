//! The API listener: its routes, its background work and its orderly stop.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use carom_net::{Certificates, Server};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::metrics::{self, Metrics};
use crate::problem::Problem;
use crate::wake::Wakes;
use crate::{Database, Error, ShortUrl, api, feed, import};

/// How long requests under way may take to finish once the origin is told to stop.
const STOP_DEADLINE: Duration = Duration::from_secs(3);
/// Room for 256 proxies that each have all their lookups under way.
const CONNECTIONS_MAX: usize = 16_384;

pub struct Settings {
    /// The fleet's token. Without one the feed is closed.
    pub token: Option<String>,
    pub short_url: ShortUrl,
    /// How long a proxy may be away and still catch up without a snapshot.
    pub keep_changes: Duration,
    /// With them the API speaks TLS, and nothing else.
    pub certificates: Option<Arc<Certificates>>,
}

/// What all requests share.
pub(crate) struct Origin {
    pub(crate) database: Database,
    pub(crate) settings: Settings,
    pub(crate) wakes: Wakes,
    pub(crate) metrics: Metrics,
    pub(crate) snapshots: feed::SnapshotSlots,
    pub(crate) import_turns: Semaphore,
}

pub async fn serve(
    listener: TcpListener,
    database: Database,
    settings: Settings,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let origin = Arc::new(Origin {
        database,
        settings,
        wakes: Wakes::new(),
        metrics: Metrics::new(),
        snapshots: feed::SnapshotSlots::new(),
        import_turns: Semaphore::new(import::AT_ONCE_MAX),
    });
    let routes = Router::new()
        .route("/live", get(async || "live\n"))
        .route("/ready", get(ready))
        .route("/metrics", get(metrics::page))
        .merge(api::routes())
        .merge(import::routes())
        .merge(feed::routes(&origin))
        .fallback(async || Problem::not_found("there is no such route; links are under /v1/urls"))
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "the route does not take this method",
            )
        })
        .layer(from_fn_with_state(origin.clone(), metrics::count))
        .with_state(origin.clone());
    let certificates = origin.settings.certificates.as_deref();
    let server = Server::new(listener.into_std()?, certificates, CONNECTIONS_MAX)?;
    tracing::info!("api listening on {}", server.address()?);
    let (begin_stop, stop_begun) = tokio::sync::oneshot::channel();
    let serving = server.serve(routes, async { _ = stop_begun.await });
    let stopping = async {
        stop.await;
        origin.wakes.stop();
        _ = begin_stop.send(());
        tokio::time::sleep(STOP_DEADLINE).await;
    };
    tokio::select! {
        () = serving => {}
        () = stopping => {}
        () = origin.wakes.relay(&origin.database.connector) => {}
        () = feed::history::tend(&origin) => {}
    }
    Ok(())
}

async fn ready(State(origin): State<Arc<Origin>>) -> Result<&'static str, Problem> {
    origin.database.main.rows("SELECT 1", &[]).await?;
    Ok("ready\n")
}
