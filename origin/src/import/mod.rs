//! Moves whole links in and out, as a link file has them: `POST /v1/import`, `GET /v1/export` and seeding.
//!
//! An import never brings back a link that was deleted or disabled, so repeating one is always safe.

mod batches;
mod described;
mod export;
mod pace;

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use carom_link::{Fields, Link};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

pub use self::batches::{Batch, Batches};
pub(crate) use self::pace::Pace;
use self::pace::REST_DIVISOR;
use crate::accounts::{Account, Caller, Scope};
use crate::counted::Counted;
use crate::extract::{Body, Query};
use crate::feed::history;
use crate::openapi::Routes;
use crate::problem::Problem;
use crate::server::Origin;
use crate::{Database, Error, row};

const LINKS_MAX: usize = 1000;
const BODY_BYTES_MAX: usize = 4 << 20;

/// What became of a batch.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    pub created: u64,
    pub replaced: u64,
    /// Links that the origin had already, with the same answer.
    pub unchanged: u64,
    pub conflicts: Vec<Conflict>,
}

/// A link that was not imported.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    /// Its place in the batch, from 0.
    pub index: usize,
    pub link: String,
    pub reason: String,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Manner {
    /// Give a link that exists with another answer the batch's.
    replace: bool,
    /// Change nothing.
    dry_run: bool,
}

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import_links))
        .routes(routes!(export::export_links))
}

/// Inserts the links that neither exist nor ever did, and returns how many those were.
pub async fn seed(database: &Database, batches: Batches) -> Result<u64, Error> {
    let owner = database.main.one("SELECT first_account()", &[]).await?;
    let mut inserted = 0;
    for batch in batches.finish()? {
        let started = Instant::now();
        inserted +=
            insert_missing(database, Account(owner.get(0)), "--links", &batch?.json).await?;
        history::number_backlog(&database.main, Default::default()).await?;
        sleep(started.elapsed() / REST_DIVISOR).await;
    }
    Ok(inserted)
}

/// Import up to 1,000 links
///
/// It brings back no link that was deleted or disabled, so it is safe to repeat.
#[utoipa::path(post, path = "/v1/import", tag = "import", request_body = Vec<described::FileLink>, params(Manner),
    responses((status = 200, description = "What became of the batch", body = Imported)))]
async fn import_links(
    State(origin): State<Arc<Origin>>,
    caller: Caller,
    Query(manner): Query<Manner>,
    Body(given): Body<Counted<Fields<'static>, LINKS_MAX>, BODY_BYTES_MAX, true>,
) -> Result<Json<Imported>, Problem> {
    let account = caller.may(Scope::Import)?;
    let given = given.all("links")?;
    let batch = import_batch(&origin, account, &caller.actor, manner, &given);
    origin.import_pace.in_turn(batch).await.map(Json)
}

async fn import_batch(
    origin: &Origin,
    account: Account,
    actor: &str,
    manner: Manner,
    given: &[Fields<'_>],
) -> Result<Imported, Problem> {
    let (links, json) = validated(given)?;
    let database = &origin.database;
    let mut imported = Imported::default();
    if !manner.dry_run {
        imported.created = insert_missing(database, account, actor, &json).await?;
    }
    if imported.created < links.len() as u64 {
        let mut replaceable = Vec::new();
        let sql = "SELECT * FROM compare_links($1, $2::text::jsonb) WHERE standing <> 'same'";
        for row in database.main.rows(sql, &[&account.0, &json]).await? {
            let place: i64 = row.get("place");
            let reason = match row.get("standing") {
                "missing" if manner.dry_run => {
                    imported.created += 1;
                    continue;
                }
                "different" | "retitled" if manner.replace => {
                    replaceable.push(place);
                    continue;
                }
                "retitled" => continue,
                "different" => "exists with another answer",
                "disabled" => "was taken down, which no import undoes",
                "banned" => "is covered by a takedown or a blocklist",
                "in_front" => {
                    "would take requests from a link that is another account's, taken down or deleted"
                }
                "guarded" => "is a paste, or has a password, viewers or a click limit",
                "foreign" => "belongs to another account",
                _ => "was deleted, and its code is not given out again",
            };
            imported.conflicts.push(Conflict {
                index: place as usize,
                link: links[place as usize].key().to_string(),
                reason: reason.to_owned(),
            });
        }
        imported.replaced = match manner.dry_run || replaceable.is_empty() {
            true => replaceable.len() as u64,
            false => replace(database, account, actor, &json, &replaceable).await?,
        };
    }
    let others = imported.created + imported.replaced + imported.conflicts.len() as u64;
    imported.unchanged = (links.len() as u64).saturating_sub(others);
    origin.wakes.changes.announce();
    Ok(imported)
}

/// The links, and their JSON in carom's own spelling.
fn validated(given: &[Fields<'_>]) -> Result<(Vec<Link>, String), Problem> {
    let (mut links, mut abouts) = (Vec::new(), Vec::new());
    for (index, fields) in given.iter().enumerate() {
        let refused = |invalid| Problem::refused(format!("link {index}: {invalid}"));
        links.push(fields.to_link().map_err(refused)?);
        abouts.push(fields.to_about().map_err(refused)?);
    }
    let spelled: Vec<_> = (links.iter().zip(&abouts))
        .map(|(link, about)| Fields::from(link.view()).with_about(about))
        .collect();
    let json = row::to_json(&spelled);
    Ok((links, json))
}

async fn insert_missing(
    database: &Database,
    owner: Account,
    actor: &str,
    links: &str,
) -> Result<u64, Error> {
    let sql = "SELECT import_links($1, $2, $3::text::jsonb)";
    Ok(database
        .main
        .one_despite_races(sql, &[&owner.0, &actor, &links])
        .await?
        .get::<_, i64>(0) as u64)
}

async fn replace(
    database: &Database,
    owner: Account,
    actor: &str,
    links: &str,
    places: &[i64],
) -> Result<u64, Error> {
    let sql = "SELECT replace_links($1, $2, $3::text::jsonb, $4)";
    Ok(database
        .main
        .one_despite_races(sql, &[&owner.0, &actor, &links, &places])
        .await?
        .get::<_, i64>(0) as u64)
}
