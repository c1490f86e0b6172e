//! The listener for visitors of guarded links.

use std::sync::Arc;

use axum::Router;

use crate::server::Origin;

pub(crate) fn routes() -> Router<Arc<Origin>> {
    Router::new()
}
