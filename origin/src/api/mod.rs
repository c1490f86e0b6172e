//! The shortener's routes, under `/v1/urls`. A write is answered only after it has committed.

mod code;
mod draft;
mod short_url;
mod store;

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use carom_link::{Fields, Host, Key, Quoted};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_postgres::Row;

use self::draft::Patch;
pub use self::short_url::ShortUrl;
use self::store::Links;
use crate::extract::{Body, Query, Wait, cursor, given};
use crate::feed::acks;
use crate::keys::Account;
use crate::problem::Problem;
use crate::row;
use crate::server::Origin;

/// Room for the largest link with every byte escaped.
const BODY_BYTES_MAX: usize = 64 * 1024;
const CODE_ATTEMPTS_MAX: usize = 10;
const PAGE_DEFAULT: usize = 100;
const PAGE_MAX: usize = 1000;

pub(crate) fn routes() -> Router<Arc<Origin>> {
    Router::new()
        .route("/v1/urls", get(list).post(create))
        .route("/v1/urls/{code}", get(read).patch(edit).delete(delete))
}

/// The link that a route's code, `?host=`, `?if_query=` and `?pattern=` name.
struct Named(Key);

#[derive(Deserialize)]
struct Qualifiers {
    host: Option<String>,
    if_query: Option<String>,
    #[serde(default)]
    pattern: bool,
}

#[derive(Deserialize)]
struct Writing {
    wait: Option<Wait>,
    host: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    host: Option<String>,
    cursor: Option<String>,
    limit: Option<usize>,
}

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(code) = (Path::<String>::from_request_parts(parts, state).await)
            .map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
        let Query(Qualifiers {
            host,
            if_query,
            pattern,
        }) = Query::from_request_parts(parts, state).await?;
        let fields = Fields {
            host: host.map(Into::into),
            path: (!pattern).then(|| code::path(&code).into()),
            pattern: pattern.then(|| code::path(&code).into()),
            if_query: if_query.map(Into::into),
            ..Fields::default()
        };
        fields.to_key().map(Self).map_err(Problem::bad_request)
    }
}

async fn create(
    State(origin): State<Arc<Origin>>,
    account: Account,
    Query(Writing { wait, host }): Query<Writing>,
    Body(patch): Body<Patch, BODY_BYTES_MAX>,
) -> Result<Response, Problem> {
    let mut fields = draft::new(&patch)?;
    fields.host = fields.host.or(host.map(Into::into));
    let chosen = fields.path.is_some();
    for _ in 0..CODE_ATTEMPTS_MAX {
        if !chosen {
            fields.path = Some(code::path(&code::random()).into());
        }
        let link = draft::validated(&fields, &origin.settings.short_url)?;
        if let Some(row) = links(&origin, account).create(&link, chosen).await? {
            let body = describe(&origin, &row);
            return Ok(written(&origin, link.key(), wait, StatusCode::CREATED, body).await);
        }
        if chosen {
            let alias = Quoted::from(code::of(link.key().path().as_str()));
            let detail = format!("custom_alias {alias} is taken, or once was; choose another");
            return Err(Problem::new(StatusCode::CONFLICT, detail));
        }
    }
    Err(Problem::unavailable(format!(
        "{CODE_ATTEMPTS_MAX} generated codes in a row were taken; try again"
    )))
}

async fn read(
    State(origin): State<Arc<Origin>>,
    account: Account,
    Named(key): Named,
) -> Result<Json<Value>, Problem> {
    let row = links(&origin, account).get(&key).await?;
    Ok(Json(describe(&origin, &row.ok_or_else(|| missing(&key))?)))
}

async fn list(
    State(origin): State<Arc<Origin>>,
    account: Account,
    Query(page): Query<Page>,
) -> Result<Json<Value>, Problem> {
    let host = given(&page.host)
        .map(Host::parse)
        .transpose()
        .map_err(Problem::bad_request)?;
    let before = cursor(&page.cursor)?.unwrap_or(i64::MAX);
    let limit = page.limit.unwrap_or(PAGE_DEFAULT);
    if !(1..=PAGE_MAX).contains(&limit) {
        return Err(Problem::bad_request(format!(
            "limit must be from 1 to {PAGE_MAX}"
        )));
    }
    let rows = links(&origin, account)
        .list(host.as_ref(), before, limit as i64 + 1)
        .await?;
    let next = (rows.len() > limit).then(|| rows[limit - 1].get::<_, i64>("id").to_string());
    let urls: Vec<_> = rows
        .iter()
        .take(limit)
        .map(|row| describe(&origin, row))
        .collect();
    Ok(Json(json!({ "urls": urls, "next_cursor": next })))
}

async fn edit(
    State(origin): State<Arc<Origin>>,
    account: Account,
    Named(key): Named,
    Query(Writing { wait, .. }): Query<Writing>,
    Body(patch): Body<Patch, BODY_BYTES_MAX>,
) -> Result<Response, Problem> {
    let row = links(&origin, account)
        .edit(&key, |stored| {
            draft::edited(stored, &patch, &origin.settings.short_url)
        })
        .await?;
    let body = describe(&origin, &row.ok_or_else(|| missing(&key))?);
    Ok(written(&origin, &key, wait, StatusCode::OK, body).await)
}

async fn delete(
    State(origin): State<Arc<Origin>>,
    account: Account,
    Named(key): Named,
    Query(Writing { wait, .. }): Query<Writing>,
) -> Result<Response, Problem> {
    let links = links(&origin, account);
    // A delete that got 202 can be repeated until the fleet has it.
    if !(links.delete(&key).await? || wait.is_some() && links.was_deleted(&key).await?) {
        return Err(missing(&key));
    }
    let body = json!({ "short_code": code::of(key.path().as_str()) });
    Ok(written(&origin, &key, wait, StatusCode::NO_CONTENT, body).await)
}

/// Wakes the feed, waits for the fleet if asked to, and answers.
async fn written(
    origin: &Origin,
    key: &Key,
    wait: Option<Wait>,
    status: StatusCode,
    mut body: Value,
) -> Response {
    origin.wakes.changes.announce();
    if let Some(Wait(wait)) = wait
        && let Some(pending) = acks::pending_after(origin, key, wait).await
    {
        body["pending"] = pending.into();
        return (StatusCode::ACCEPTED, Json(body)).into_response();
    }
    match status {
        StatusCode::NO_CONTENT => status.into_response(),
        _ => (status, Json(body)).into_response(),
    }
}

fn describe(origin: &Origin, row: &Row) -> Value {
    let link = row::with_about(row);
    json!({
        "short_code": link.path.as_deref().or(link.pattern.as_deref()).map(code::of),
        "short_url": origin.settings.short_url.of(&link),
        "long_url": link.target,
        "created_at": link.created_at,
        "title": link.title,
        "tags": link.tags,
        "pattern": link.pattern.is_some(),
        "rank": link.rank,
        "expires_at": link.expires_at,
        "not_before": link.not_before,
        "host": link.host,
        "if_query": link.if_query,
        "status": link.status,
        "ignore_case": link.ignore_case,
        "forward_query": link.forward_query,
        "max_age": link.max_age,
        "edge_max_age": link.edge_max_age,
        "stale_while_revalidate": link.stale_while_revalidate,
        "disabled": link.disabled,
    })
}

fn links(origin: &Origin, account: Account) -> Links<'_> {
    Links {
        database: &origin.database,
        account,
    }
}

fn missing(key: &Key) -> Problem {
    Problem::not_found(format!(
        "this account has no link {key}; one with a host or an if_query needs ?host= or ?if_query="
    ))
}
