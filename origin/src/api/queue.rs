//! New links wait here, and those that arrive together share one statement and one commit.
//!
//! Nothing waits for a batch to fill: a runner takes whatever came while the last one was committing.

use std::collections::{HashMap, HashSet};

use carom_link::Family;
use futures_util::future::join_all;
use serde::Serialize;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio_postgres::Row;

use super::store::{ENTRY, Entry};
use crate::problem::Problem;
use crate::{Database, Error, row};

const WAITING_MAX: usize = 4096;
/// Each link of a batch takes up to three of Postgres's shared lock slots.
pub(super) const BATCH_MAX: usize = 200;
const RUNNERS: usize = 2;

/// One item of the SQL function `create_links`.
#[derive(Serialize)]
pub(super) struct Creation<'a> {
    #[serde(flatten)]
    pub(super) entry: &'a Entry<'a>,
    pub(super) account_id: i64,
    pub(super) actor: &'a str,
    /// Whether the caller chose the code.
    pub(super) chosen: bool,
    pub(super) reuse: bool,
    pub(super) claim: Option<&'a str>,
    pub(super) fingerprint: Option<&'a str>,
}

pub(super) enum Outcome {
    Created(Row),
    Reused(Row),
    /// An earlier request has used the Idempotency-Key.
    Claimed,
    Banned(String),
    Taken,
}

pub(crate) struct Queue {
    sender: mpsc::Sender<Waiting>,
    receiver: Mutex<mpsc::Receiver<Waiting>>,
}

struct Waiting {
    json: String,
    path: String,
    /// Its claim, and its target if it may be reused.
    contested: Vec<String>,
    reply: oneshot::Sender<Result<Outcome, Problem>>,
}

impl Queue {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = mpsc::channel(WAITING_MAX);
        Self {
            sender,
            receiver: receiver.into(),
        }
    }

    pub(super) async fn create(&self, creation: &Creation<'_>) -> Result<Outcome, Problem> {
        let (fields, (reply, answer)) = (&creation.entry.fields, oneshot::channel());
        let reused = fields.target.as_deref().filter(|_| creation.reuse);
        let waiting = Waiting {
            json: row::to_json(creation),
            path: fields.path.as_deref().unwrap_or_default().to_owned(),
            contested: creation
                .claim
                .into_iter()
                .chain(reused)
                .map(str::to_owned)
                .collect(),
            reply,
        };
        (self.sender.try_send(waiting)).map_err(|_| {
            Problem::unavailable(format!(
                "{WAITING_MAX} new links are waiting already; try again"
            ))
        })?;
        answer
            .await
            .map_err(|_| Problem::unavailable("the origin is stopping"))?
    }

    /// Never returns.
    pub(crate) async fn run(&self, database: &Database) {
        join_all((0..RUNNERS).map(async |_| {
            loop {
                let mut waiting = Vec::new();
                self.receiver
                    .lock()
                    .await
                    .recv_many(&mut waiting, BATCH_MAX)
                    .await;
                waiting.retain(|each| !each.reply.is_closed());
                while !waiting.is_empty() {
                    commit(database, take_independent(&mut waiting)).await;
                }
            }
        }))
        .await;
    }
}

/// Takes links of which none could change the outcome of another.
fn take_independent(waiting: &mut Vec<Waiting>) -> Vec<Waiting> {
    let (mut families, mut contested) = (HashSet::new(), HashSet::new());
    let is_first: Vec<bool> = (waiting.iter())
        .map(|each| {
            families.insert(Family::of(each.path.as_bytes()))
                && each.contested.iter().all(|name| contested.insert(name))
        })
        .collect();
    let mut is_first = is_first.into_iter();
    waiting
        .extract_if(.., |_| is_first.next() == Some(true))
        .collect()
}

async fn commit(database: &Database, batch: Vec<Waiting>) {
    let items: Vec<_> = batch.iter().map(|each| each.json.as_str()).collect();
    let mut rows = insert(database, &format!("[{}]", items.join(",")))
        .await
        .map_err(Problem::from);
    for (place, waiting) in (0..).zip(batch) {
        let row = rows
            .as_mut()
            .map(|rows| rows.remove(&place))
            .map_err(|problem| problem.clone());
        _ = waiting
            .reply
            .send(row.map(|row| row.map_or(Outcome::Taken, outcome)));
    }
}

/// The rows by place. A link that lost a race with an import has none.
async fn insert(database: &Database, items: &str) -> Result<HashMap<i64, Row>, Error> {
    let sql = format!(
        "SELECT {}, place, outcome, made.reason FROM create_links($1::text::jsonb) made, LATERAL (SELECT (made.link).*) link",
        *ENTRY
    );
    let rows = database.main.rows_despite_races(&sql, &[&items]).await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.get("place"), row))
        .collect())
}

fn outcome(row: Row) -> Outcome {
    match row.get("outcome") {
        "created" => Outcome::Created(row),
        "reused" => Outcome::Reused(row),
        "claimed" => Outcome::Claimed,
        "banned" => Outcome::Banned(row.get("reason")),
        _ => Outcome::Taken,
    }
}
