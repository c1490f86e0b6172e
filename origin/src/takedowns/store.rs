//! The rows of `bans`. The SQL function `advance_ban` does the sweeping and the lifting.

use carom_link::Key;
use serde::Serialize;
use tokio_postgres::Row;
use utoipa::ToSchema;

use crate::abuse::Entry;
use crate::accounts::Account;
use crate::db::{in_time, rows_in};
use crate::extract::Page;
use crate::problem::Problem;
use crate::row::{self, AT_KEY};
use crate::upkeep::BATCH_ROWS;
use crate::{Database, Error};

const COLUMNS: &str = "id, kind, subject, reason, blocklist, state, links, actor, created_at";

pub(super) enum Subject {
    Link(Key),
    Account(Account, String),
    Target(Entry),
}

#[derive(Serialize, ToSchema)]
pub(super) struct Takedown {
    pub(super) id: i64,
    /// `link`, `account`, `domain` or `prefix`.
    kind: String,
    subject: String,
    reason: String,
    /// The blocklist that it is an entry of.
    blocklist: Option<String>,
    /// `sweeping`, `held`, `lifting` or `lifted`; or `ended`, for an entry that has left its blocklist.
    state: String,
    /// How many links it has taken down.
    pub(super) links: i64,
    actor: String,
    created_at: u64,
    /// Only in a 202: the proxies that have not acknowledged it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pending: Option<Vec<String>>,
}

pub(super) struct Bans<'a> {
    pub(super) database: &'a Database,
    pub(super) actor: &'a str,
}

impl Takedown {
    fn of(row: &Row) -> Self {
        Self {
            id: row.get("id"),
            kind: row.get("kind"),
            subject: row.get("subject"),
            reason: row.get("reason"),
            blocklist: row.get("blocklist"),
            state: row.get("state"),
            links: row.get("links"),
            actor: row.get("actor"),
            created_at: row::seconds(row.get("created_at")),
            pending: None,
        }
    }

    /// The blocklist that has it now.
    pub(super) fn listed_in(&self) -> Option<&str> {
        (self.blocklist.as_deref()).filter(|_| matches!(self.state.as_str(), "sweeping" | "held"))
    }

    pub(super) fn is_under_way(&self) -> bool {
        matches!(self.state.as_str(), "sweeping" | "lifting")
    }
}

impl Bans<'_> {
    /// The id of the new ban, or of an administrator's ban of the same subject that is in force.
    pub(super) async fn add(&self, subject: &Subject, reason: &str) -> Result<i64, Problem> {
        let (kind, name, account, same) = match subject {
            Subject::Link(key) => return self.add_for_link(key, reason).await,
            Subject::Account(account, name) => {
                ("account", name, Some(account.0), "account_id = $5")
            }
            Subject::Target(entry) => (
                entry.kind(),
                &entry.0,
                None,
                "target_prefix = target_key('http://' || $3)",
            ),
        };
        let sql = format!(
            "WITH earlier AS (SELECT id FROM bans WHERE {same} AND state IN ('sweeping', 'held') AND blocklist IS NULL LIMIT 1),
            ban AS (
                INSERT INTO bans (actor, kind, subject, reason, account_id)
                SELECT $1, $2, $3, $4, $5 WHERE NOT EXISTS (SELECT FROM earlier) RETURNING *),
            {} UNION ALL SELECT id FROM earlier",
            logged("create_takedown")
        );
        Ok(self
            .database
            .main
            .one(&sql, &[&self.actor, &kind, name, &reason, &account])
            .await?
            .get(0))
    }

    /// It takes the link over from a wider ban, so that lifting that one does not restore it.
    /// It covers the owner's closer matches for the same code too, which would go on answering.
    async fn add_for_link(&self, key: &Key, reason: &str) -> Result<i64, Problem> {
        let [path, host, if_query] = row::key_columns(key);
        let mut client = self.database.main.get().await?;
        let transaction = in_time(client.transaction()).await?;
        let sql = format!(
            "SELECT (SELECT id FROM bans WHERE id = link.ban_id AND kind = 'link' AND state = 'held')
             FROM links link WHERE {AT_KEY} FOR UPDATE OF link"
        );
        let link = rows_in(&transaction, &sql, &[&path, &host, &if_query])
            .await?
            .pop();
        if let Some(earlier) = link
            .ok_or_else(|| Problem::not_found(format!("there is no link {key}")))?
            .get(0)
        {
            return Ok(earlier);
        }
        let sql = format!(
            "WITH ban AS (
                INSERT INTO bans (actor, kind, subject, reason, state) VALUES ($1, 'link', $2, $3, 'held') RETURNING *),
            {}",
            logged("create_takedown")
        );
        let id: i64 = rows_in(
            &transaction,
            &sql,
            &[&self.actor, &key.to_string(), &reason],
        )
        .await?[0]
            .get(0);
        rows_in(&transaction, "SELECT lock_family($1)", &[&path]).await?;
        let sql = "
            WITH held AS (
                UPDATE links link SET ban_id = $4, disabled = true, disabled_before_ban = coalesce(disabled_before_ban, disabled)
                WHERE link_family(path) = link_family($1) AND path = $1 AND $3 IN ('', if_query)
                    AND ($2 = '' OR host <> '' AND hosts_overlap(host, $2))
                    AND account_id + 0 = (SELECT account_id FROM link_at($1, $2, $3))
                    AND NOT EXISTS (SELECT FROM bans WHERE id = link.ban_id AND kind = 'link' AND state = 'held' OFFSET 0)
                    AND acting_as($5)
                RETURNING 1)
            UPDATE bans SET links = (SELECT count(*) FROM held) WHERE id = $4";
        rows_in(
            &transaction,
            sql,
            &[&path, &host, &if_query, &id, &self.actor],
        )
        .await?;
        in_time(transaction.commit()).await?;
        Ok(id)
    }

    pub(super) async fn lift(&self, id: i64) -> Result<(), Error> {
        let sql = format!(
            "WITH ban AS (UPDATE bans SET state = 'lifting', lifted_by = $1 WHERE id = $2 AND lifted_by IS NULL RETURNING *), {}",
            logged("lift_takedown")
        );
        self.database
            .main
            .rows(&sql, &[&self.actor, &id])
            .await
            .map(drop)
    }

    pub(super) async fn advance(&self, id: i64) -> Result<(), Error> {
        self.database
            .main
            .rows_despite_races("SELECT advance_ban($1, $2)", &[&id, &BATCH_ROWS])
            .await
            .map(drop)
    }

    pub(super) async fn get(&self, id: i64) -> Result<Takedown, Problem> {
        let row = self
            .database
            .main
            .optional(&format!("SELECT {COLUMNS} FROM bans WHERE id = $1"), &[&id])
            .await?;
        row.as_ref()
            .map(Takedown::of)
            .ok_or_else(|| Problem::not_found(format!("there is no takedown {id}")))
    }

    pub(super) async fn list(&self, page: Page) -> Result<Vec<Takedown>, Error> {
        let sql = format!(
            "SELECT {COLUMNS} FROM bans WHERE (blocklist IS NULL OR links > 0) AND id < $1 ORDER BY id DESC LIMIT $2"
        );
        Ok(self
            .database
            .main
            .rows(&sql, &[&page.before, &page.rows_to_read()])
            .await?
            .iter()
            .map(Takedown::of)
            .collect())
    }
}

/// The end of a statement that has changed the row `ban`, with the actor as `$1`.
fn logged(action: &str) -> String {
    format!(
        "logged AS (
            INSERT INTO audit (actor, action, account_id, details)
            SELECT $1, '{action}', account_id, jsonb_build_object('takedown', id, 'kind', kind, 'subject', subject, 'reason', reason) FROM ban)
        SELECT id FROM ban"
    )
}
