//! The routes that accounts use, and their description. One list gives both, so they cannot drift apart.

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use utoipa_axum::router::OpenApiRouter;

use crate::server::Origin;
use crate::{accounts, api, audit, import, takedowns};

pub(crate) type Routes = OpenApiRouter<Arc<Origin>>;

pub(crate) fn described_routes() -> Router<Arc<Origin>> {
    let (routes, description) = Routes::new()
        .merge(api::routes())
        .merge(crate::clicks::routes())
        .merge(import::routes())
        .merge(accounts::routes())
        .merge(takedowns::routes())
        .merge(audit::routes())
        .split_for_parts();
    routes.route("/openapi.json", get(Json(description)))
}
