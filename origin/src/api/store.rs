//! The API's reads and writes. Each names the account, so no route can reach another's links.

use carom_link::{Fields, Host, Key, Link};
use tokio_postgres::Row;

use crate::db::{in_time, rows_in};
use crate::keys::Account;
use crate::problem::Problem;
use crate::row::{self, ABOUT, COLUMNS};
use crate::{Database, Error};

/// The family picks the partition. `+ 0` keeps the planner off the index of all the account's links.
const OWN_LINK: &str = "link_family(link.path) = link_family($1)
    AND (link.path, link.host, link.if_query) = ($1, $2, $3) AND link.account_id + 0 = $4";

pub(super) struct Links<'a> {
    pub(super) database: &'a Database,
    pub(super) account: Account,
}

impl Links<'_> {
    /// `None` if the code is taken. A chosen alias may refine the account's own links; a generated code may not.
    pub(super) async fn create(&self, link: &Link, chosen: bool) -> Result<Option<Row>, Error> {
        let sql =
            format!("SELECT {COLUMNS}, {ABOUT} FROM create_link($1, $2::text::jsonb, $3) link");
        (self.database.main)
            .optional(&sql, &[&self.account.0, &row::to_json(link), &chosen])
            .await
    }

    pub(super) async fn get(&self, key: &Key) -> Result<Option<Row>, Error> {
        let sql = format!("SELECT {COLUMNS}, {ABOUT} FROM links link WHERE {OWN_LINK}");
        self.at(key, &sql).await
    }

    /// Newest first, from below the id `before`.
    pub(super) async fn list(
        &self,
        host: Option<&Host>,
        before: i64,
        limit: i64,
    ) -> Result<Vec<Row>, Error> {
        let on_host = match host {
            Some(_) => "host <> '' AND host = $4",
            None => "$4::text IS NULL",
        };
        let sql = format!(
            "SELECT {COLUMNS}, {ABOUT}, id FROM links link
             WHERE account_id = $1 AND id < $2 AND {on_host} ORDER BY id DESC LIMIT $3"
        );
        let host = host.map(Host::as_str);
        self.database
            .main
            .rows(&sql, &[&self.account.0, &before, &limit, &host])
            .await
    }

    /// Holds the row while `edit` decides, so that two edits of different fields both take effect.
    pub(super) async fn edit(
        &self,
        key: &Key,
        edit: impl FnOnce(Fields<'_>) -> Result<Fields<'_>, Problem>,
    ) -> Result<Option<Row>, Problem> {
        let [path, host, if_query] = row::key_columns(key);
        let account = self.account.0;
        let mut client = self.database.main.get().await?;
        let transaction = in_time(client.transaction()).await?;
        let sql = format!("SELECT {COLUMNS} FROM links link WHERE {OWN_LINK} FOR UPDATE");
        let Some(stored) = rows_in(&transaction, &sql, &[&path, &host, &if_query, &account])
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let edited = row::to_json(&[edit(row::fields(&stored))?]);
        let editable = "ignore_case, target, status, forward_query, not_before, expires_at,
            max_age, edge_max_age, stale_while_revalidate, disabled";
        let sql = format!(
            "UPDATE links link SET ({editable}) = (SELECT {editable} FROM link_rows($5::text::jsonb))
             WHERE {OWN_LINK} RETURNING {COLUMNS}, {ABOUT}"
        );
        let mut rows = rows_in(
            &transaction,
            &sql,
            &[&path, &host, &if_query, &account, &edited],
        )
        .await?;
        in_time(transaction.commit()).await?;
        Ok(rows.pop())
    }

    pub(super) async fn delete(&self, key: &Key) -> Result<bool, Error> {
        let sql = format!("DELETE FROM links link WHERE {OWN_LINK} RETURNING 1");
        Ok(self.at(key, &sql).await?.is_some())
    }

    pub(super) async fn was_deleted(&self, key: &Key) -> Result<bool, Error> {
        let sql = format!("SELECT 1 FROM tombstones link WHERE {OWN_LINK}");
        Ok(self.at(key, &sql).await?.is_some())
    }

    async fn at(&self, key: &Key, sql: &str) -> Result<Option<Row>, Error> {
        let [path, host, if_query] = row::key_columns(key);
        self.database
            .main
            .optional(sql, &[&path, &host, &if_query, &self.account.0])
            .await
    }
}
