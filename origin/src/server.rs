//! The API listener: its routes, its background work and its orderly stop.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::problem::Problem;
use crate::wake::Wakes;
use crate::{Database, Error, ShortUrl, api, feed};

/// How long requests under way may take to finish once the origin is told to stop.
const STOP_DEADLINE: Duration = Duration::from_secs(3);

pub struct Settings {
    /// The fleet's token. Without one the feed is closed.
    pub token: Option<String>,
    pub short_url: ShortUrl,
    /// How long a proxy may be away and still catch up without a snapshot.
    pub keep_changes: Duration,
}

/// What all requests share.
pub(crate) struct Origin {
    pub(crate) database: Database,
    pub(crate) settings: Settings,
    pub(crate) wakes: Wakes,
    pub(crate) snapshots: feed::SnapshotSlots,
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
        snapshots: feed::SnapshotSlots::new(),
    });
    let routes = Router::new()
        .route("/live", get(async || "live\n"))
        .route("/ready", get(ready))
        .merge(api::routes())
        .merge(feed::routes(&origin))
        .fallback(async || Problem::not_found("there is no such route; links are under /v1/urls"))
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "the route does not take this method",
            )
        })
        .with_state(origin.clone());
    tracing::info!("api listening on {}", listener.local_addr()?);
    // A socket that refuses the option is already closed.
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    let (begin_stop, stop_begun) = tokio::sync::oneshot::channel();
    let serving =
        axum::serve(listener, routes).with_graceful_shutdown(async { _ = stop_begun.await });
    let stopping = async {
        stop.await;
        origin.wakes.stop();
        _ = begin_stop.send(());
        tokio::time::sleep(STOP_DEADLINE).await;
    };
    tokio::select! {
        result = serving => result?,
        () = stopping => {}
        () = origin.wakes.relay(&origin.database.config) => {}
        () = feed::history::tend(&origin) => {}
    }
    Ok(())
}

async fn ready(State(origin): State<Arc<Origin>>) -> Result<&'static str, Problem> {
    origin.database.main.rows("SELECT 1", &[]).await?;
    Ok("ready\n")
}
