//! Connections to Postgres. Every use has a deadline, so a dead database costs a request a 503, not a hang.

use std::time::Duration;

use deadpool_postgres::{
    GenericClient, Hook, HookError, Manager, Object, Pool, Runtime, Transaction,
};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, NoTls, Row};

use crate::{Error, schema};

/// Lookups have connections of their own, so that a flood of misses cannot delay a takedown.
const LOOKUP_CONNECTIONS: usize = 8;
const OTHER_CONNECTIONS: usize = 12;
pub(crate) const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
/// A little over the session's `statement_timeout`, which frees the server's side too.
const WORK_DEADLINE: Duration = Duration::from_secs(5);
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
    pub(crate) config: Config,
    pub(crate) main: Connections,
    pub(crate) lookups: Connections,
}

#[derive(Clone)]
pub(crate) struct Connections(Pool);

impl Database {
    /// Connects and migrates. A server that is not up yet gets `patience` to come up.
    pub async fn open(url: &str, patience: Duration) -> Result<Self, Error> {
        let mut config: Config = url.parse().map_err(Error::Url)?;
        if config.get_application_name().is_none() {
            config.application_name("carom");
        }
        config
            .keepalives_idle(Duration::from_secs(10))
            .tcp_user_timeout(Duration::from_secs(30));
        let database = Self {
            main: Connections::new(&config, OTHER_CONNECTIONS),
            lookups: Connections::new(&config, LOOKUP_CONNECTIONS),
            config,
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
    fn new(config: &Config, size: usize) -> Self {
        let pool = Pool::builder(Manager::new(config.clone(), NoTls))
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .post_create(Hook::async_fn(|client, _| {
                Box::pin(async {
                    (client.batch_execute(SESSION).await).map_err(HookError::Backend)
                })
            }))
            .build();
        Self(pool.expect("the pool has a runtime"))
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

/// A refused password or a missing database will not mend itself.
fn may_come_up(error: &Error) -> bool {
    match error {
        Error::Postgres(error) => {
            error.code() == Some(&SqlState::CANNOT_CONNECT_NOW)
                || std::error::Error::source(error)
                    .is_some_and(|cause| cause.is::<std::io::Error>())
        }
        _ => true,
    }
}
