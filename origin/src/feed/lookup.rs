//! `GET /v1/feed/link`: the link that answers one request.
//!
//! One statement checks the position and reads the candidates, so the answer is never older than the asker.
//! Most requests are settled by a plain one, at a third of the cost of the one that knows queries and patterns.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use carom_link::wire::{UNDECIDED, VARY_QUERY};
use carom_link::{
    Fields, Found, Link, Request, RequestBuffer, Step, canonical_parameters, resolve,
};
use serde::Deserialize;
use tokio::time::timeout;
use tokio_postgres::Row;

use super::history::{self, Place};
use crate::db::{Connections, Parameters};
use crate::extract::{Query, given};
use crate::problem::Problem;
use crate::replicas::Replica;
use crate::server::Origin;
use crate::{Error, row};

/// Leaves most of a proxy's second for the primary.
const REPLICA_DEADLINE: Duration = Duration::from_millis(300);
/// Past either limit, the answer is said to depend on every parameter.
const VARY_NAMES_MAX: usize = 64;
const VARY_BYTES_MAX: usize = 2048;

static PLAIN_CANDIDATES: LazyLock<String> =
    LazyLock::new(|| include_str!("lookup_plain.sql").replace("{columns}", row::COLUMNS));
static ALL_CANDIDATES: LazyLock<String> =
    LazyLock::new(|| include_str!("lookup.sql").replace("{columns}", row::COLUMNS));

#[derive(Deserialize)]
pub(super) struct Asked {
    #[serde(default)]
    host: String,
    path: String,
    #[serde(default)]
    query: String,
    #[serde(default)]
    trim: bool,
    epoch: Option<String>,
    #[serde(default)]
    seq: u64,
    mark: Option<String>,
}

pub(super) async fn get(
    State(origin): State<Arc<Origin>>,
    Query(asked): Query<Asked>,
) -> Result<Response, Problem> {
    let (epoch, mark) = (given(&asked.epoch), given(&asked.mark));
    let seq = history::checked_seq(epoch, asked.seq, mark)?;
    let mut buffer = RequestBuffer::default();
    let request = buffer
        .request(
            asked.host.as_bytes(),
            asked.path.as_bytes(),
            asked.query.as_bytes(),
        )
        .ok_or_else(|| Problem::bad_request("host is not a valid host name"))?
        .trimming(asked.trim);
    if !asked.path.starts_with('/') {
        return Err(Problem::bad_request("path does not start with /"));
    }
    let trimmed: Vec<_> = request.and_trimmed().map(|each| each.path_str()).collect();
    let (path, hosts, pairs) = (
        request.path_str(),
        hosts(&request),
        canonical_parameters(request.parameters()),
    );
    let names_read = VARY_NAMES_MAX as i64 + 1;
    let lookup = Lookup {
        request: &request,
        for_plain: &[&path, &hosts, &epoch, &seq, &mark],
        for_all: &[
            &path,
            &hosts,
            &pairs,
            &epoch,
            &seq,
            &mark,
            &names_read,
            &trimmed,
        ],
        has_mark: mark.is_some(),
    };
    let replicas = &origin.settings.replicas;
    let counted = |database, answer| {
        origin.metrics.count_lookup(database);
        Ok(answer)
    };
    if !(replicas.primary_is_down() && replicas.any_is_up()) {
        if let Some(replica) = replicas.fresh() {
            match timeout(REPLICA_DEADLINE, lookup.ask_replica(replica)).await {
                Ok(Some(found)) => return counted("replica", found),
                Ok(None) => {}
                Err(_) => replica.failed(),
            }
        }
        match lookup.ask(&origin.database.lookups).await {
            Ok(Some(answer)) => return counted("primary", answer),
            Ok(None) => {
                return Err(Problem::unavailable(
                    "this database has not reached that position",
                ));
            }
            Err(error) if !replicas.any_is_up() => return Err(error.into()),
            Err(_) => {}
        }
    }
    for replica in replicas.up() {
        if let Some(found) = lookup.ask_replica(replica).await {
            return counted("replica", found);
        }
    }
    let problem = Problem::unavailable("the primary is down, and no replica has this link");
    Ok(([(UNDECIDED, "true")], problem).into_response())
}

struct Lookup<'a> {
    request: &'a Request<'a>,
    for_plain: Parameters<'a>,
    for_all: Parameters<'a>,
    has_mark: bool,
}

impl Lookup<'_> {
    /// Only the primary may say that there is no such link.
    async fn ask_replica(&self, replica: &Replica) -> Option<Response> {
        let answer = self.ask(&replica.connections).await;
        let answer = answer.inspect_err(|_| replica.failed()).ok()??;
        answer.status().is_success().then_some(answer)
    }

    /// `None` if the database has not reached the asker's position.
    async fn ask(&self, database: &Connections) -> Result<Option<Response>, Error> {
        let rows = database.rows(&PLAIN_CANDIDATES, self.for_plain).await?;
        let Some(plain) = self.candidates(&rows) else {
            return Ok(None);
        };
        let found = resolve(self.request, &plain[..], row::now());
        let beats_patterns = found.is_some_and(|found| found.step < Step::Pattern);
        let has = |column| rows[0].get::<_, bool>(column);
        if !has("has_queries") && (beats_patterns || !has("has_patterns")) {
            return Ok(Some(answer(found, None)));
        }
        let rows = database.rows(&ALL_CANDIDATES, self.for_all).await?;
        Ok(self.candidates(&rows).map(|all| {
            let found = resolve(self.request, &all[..], row::now());
            answer(found, vary(&rows[0].get::<_, Vec<&str>>("names")))
        }))
    }

    /// `None` if they were read before the asker's position.
    fn candidates(&self, rows: &[Row]) -> Option<Vec<Link>> {
        let reached = match Place::of(&rows[0]) {
            Place::Held | Place::Pruned | Place::Ancestor => true,
            Place::Ahead | Place::Forked => false,
            // A table that came from a file has a position that says nothing about this database.
            Place::Foreign => !self.has_mark,
        };
        let links = (rows.iter()).filter(|row| row.get::<_, Option<&str>>("path").is_some());
        reached.then(|| links.filter_map(row::served).collect())
    }
}

fn answer(found: Option<Found<'_>>, vary: Option<String>) -> Response {
    let vary = vary.map(|names| [(VARY_QUERY, names)]);
    match found {
        Some(found) => (vary, Json(Fields::from(found.link))).into_response(),
        None => (vary, Problem::not_found("there is no such link")).into_response(),
    }
}

/// Every value of the `host` column that fits the request.
fn hosts(request: &Request<'_>) -> Vec<String> {
    let wildcards =
        (request.wildcard_suffixes()).map(|suffix| format!("*{}", String::from_utf8_lossy(suffix)));
    let mut hosts = vec![String::new(), request.host_str().to_owned()];
    hosts.dedup();
    hosts.extend(wildcards);
    hosts
}

fn vary(names: &[&str]) -> Option<String> {
    let list = names.join(",");
    // A list has no way to show the empty name of `?=value`.
    let fits =
        names.len() <= VARY_NAMES_MAX && list.len() <= VARY_BYTES_MAX && !names.contains(&"");
    (!names.is_empty()).then(|| if fits { list } else { "*".into() })
}
