//! Connections to Postgres. Every use has a deadline, so a dead database costs a request a 503, not a hang.

use std::time::Duration;

use carom_net::Trust;
use deadpool_postgres::{
    GenericClient, Hook, HookError, Manager, ManagerConfig, Object, Pool, QueueMode, Runtime,
    Transaction,
};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;

use crate::connect::{Connector, is_tls};
use crate::{Error, schema};

/// Lookups have connections of their own, so that a flood of misses cannot delay a takedown.
pub(crate) const LOOKUP_CONNECTIONS: usize = 8;
/// Background jobs fall due together. Among the other connections they would open one each, and requests
/// would then be handed those cold ones.
const UPKEEP_CONNECTIONS: usize = 2;
const OTHER_CONNECTIONS: usize = 12;
pub(crate) const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
/// A little over the session's `statement_timeout`, which frees the server's side too.
const WORK_DEADLINE: Duration = Duration::from_secs(5);
const RACES_MAX: u32 = 5;
const CONNECT_PAUSE: Duration = Duration::from_millis(500);

/// Plans are made once and kept, perhaps while a table is still empty, so they are told to use indexes.
const SESSION: &str = "
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '4s';
    SET idle_in_transaction_session_timeout = '30s';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// A database whose schema is the one that this build knows.
#[derive(Clone)]
pub struct Database {
    pub(crate) connector: Connector,
    pub(crate) main: Connections,
    pub(crate) lookups: Connections,
    pub(crate) upkeep: Connections,
}

#[derive(Clone)]
pub(crate) struct Connections(Pool);

impl Database {
    /// Connects and migrates. A server that is not up yet gets `patience` to come up.
    pub async fn open(url: &str, trust: &Trust, patience: Duration) -> Result<Self, Error> {
        let connector = Connector::new(url, trust)?;
        let database = Self {
            main: Connections::new(&connector, OTHER_CONNECTIONS),
            lookups: Connections::new(&connector, LOOKUP_CONNECTIONS),
            upkeep: Connections::new(&connector, UPKEEP_CONNECTIONS),
            connector,
        };
        let deadline = Instant::now() + patience;
        let client = loop {
            match database.main.get().await {
                Err(error) if may_come_up(&error) && Instant::now() < deadline => {
                    tracing::warn!("waiting for the database: {error}");
                    sleep(CONNECT_PAUSE).await;
                }
                result => break result?,
            }
        };
        schema::migrate(Object::take(client)).await?;
        Ok(database)
    }
}

impl Connections {
    pub(crate) fn new(connector: &Connector, size: usize) -> Self {
        let manager = Manager::from_connect(
            connector.config.clone(),
            connector.clone(),
            ManagerConfig::default(),
        );
        let pool = Pool::builder(manager)
            .max_size(size)
            // The connection that was used last has its plans made. Another's first edit takes 30 ms.
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .post_create(Hook::async_fn(|client, _| {
                Box::pin(async {
                    (client.batch_execute(SESSION).await).map_err(HookError::Backend)
                })
            }))
            .build();
        Self(pool.expect("the pool has a runtime"))
    }

    pub(crate) fn in_use(&self) -> usize {
        let status = self.0.status();
        status.size.saturating_sub(status.available)
    }

    /// A connection for work that sets its own deadlines.
    pub(crate) async fn get(&self) -> Result<Object, Error> {
        let client = timeout(CONNECT_DEADLINE, self.0.get()).await;
        Ok(client.map_err(|_| Error::Timeout)??)
    }

    /// One statement, committed by itself.
    pub(crate) async fn rows(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Error> {
        let client = self.get().await?;
        let result = in_time(query(&client, sql, parameters)).await;
        if matches!(result, Err(Error::Timeout)) {
            drop(Object::take(client));
        }
        result
    }

    /// A statement that may lose a race with another, and is then tried again.
    pub(crate) async fn rows_despite_races(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Error> {
        const LOST: [SqlState; 2] = [
            SqlState::T_R_SERIALIZATION_FAILURE,
            SqlState::T_R_DEADLOCK_DETECTED,
        ];
        for _ in 1..RACES_MAX {
            match self.rows(sql, parameters).await {
                Err(Error::Postgres(error))
                    if error.code().is_some_and(|code| LOST.contains(code)) => {}
                result => return result,
            }
        }
        self.rows(sql, parameters).await
    }

    pub(crate) async fn one_despite_races(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Row, Error> {
        let row = self.rows_despite_races(sql, parameters).await?.pop();
        Ok(row.expect("the statement always gives a row"))
    }

    /// A statement that gives at most one row.
    pub(crate) async fn optional(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Option<Row>, Error> {
        Ok(self.rows(sql, parameters).await?.pop())
    }

    /// A statement that always gives one row.
    pub(crate) async fn one(&self, sql: &str, parameters: Parameters<'_>) -> Result<Row, Error> {
        let row = self.optional(sql, parameters).await?;
        Ok(row.expect("the statement always gives a row"))
    }
}

/// One statement of a transaction.
pub(crate) async fn rows_in(
    transaction: &Transaction<'_>,
    sql: &str,
    parameters: Parameters<'_>,
) -> Result<Vec<Row>, Error> {
    in_time(query(transaction, sql, parameters)).await
}

pub(crate) async fn in_time<T>(
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Error> {
    Ok(timeout(WORK_DEADLINE, work)
        .await
        .map_err(|_| Error::Timeout)??)
}

async fn query(
    client: &impl GenericClient,
    sql: &str,
    parameters: Parameters<'_>,
) -> Result<Vec<Row>, tokio_postgres::Error> {
    client
        .query(&client.prepare_cached(sql).await?, parameters)
        .await
}

/// A refused password or certificate, or a missing database, will not mend itself.
fn may_come_up(error: &Error) -> bool {
    match error {
        Error::Postgres(error) if is_tls(error) => false,
        Error::Postgres(error) => {
            error.code() == Some(&SqlState::CANNOT_CONNECT_NOW)
                || std::error::Error::source(error)
                    .is_some_and(|cause| cause.is::<std::io::Error>())
        }
        _ => true,
    }
}
