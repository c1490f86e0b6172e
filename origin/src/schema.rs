//! Versioned migrations. One that has shipped is never edited: refinery checks each against its checksum.

use deadpool_postgres::ClientWrapper;
use refinery::{Migration, Runner};

use crate::Error;

const MIGRATIONS: &[(&str, &str)] = &[
    ("V1__links", include_str!("../migrations/V1__links.sql")),
    ("V2__feed", include_str!("../migrations/V2__feed.sql")),
    ("V3__acks", include_str!("../migrations/V3__acks.sql")),
    (
        "V4__shortener",
        include_str!("../migrations/V4__shortener.sql"),
    ),
    ("V5__writes", include_str!("../migrations/V5__writes.sql")),
    ("V6__upkeep", include_str!("../migrations/V6__upkeep.sql")),
    ("V7__pages", include_str!("../migrations/V7__pages.sql")),
    ("V8__clicks", include_str!("../migrations/V8__clicks.sql")),
    (
        "V9__click_log",
        include_str!("../migrations/V9__click_log.sql"),
    ),
    ("V10__pastes", include_str!("../migrations/V10__pastes.sql")),
    (
        "V11__waits_and_imports",
        include_str!("../migrations/V11__waits_and_imports.sql"),
    ),
];

/// Takes the connection, since closing it is what releases the lock that makes origins take turns.
pub(crate) async fn migrate(mut client: ClientWrapper) -> Result<(), Error> {
    client
        .batch_execute(
            "SET statement_timeout = 0; RESET enable_seqscan; RESET enable_bitmapscan;
             SET client_min_messages = warning;
             SELECT pg_advisory_lock(1667330671, 1)",
        )
        .await?;
    let migrations: Vec<_> = (MIGRATIONS.iter())
        .map(|(name, sql)| Migration::unapplied(name, sql).expect("the name has a version"))
        .collect();
    let exists = "SELECT to_regclass('carom_migrations') IS NOT NULL";
    if client.query_one(exists, &[]).await?.get(0) {
        let newest = "SELECT coalesce(max(version), 0) FROM carom_migrations";
        let found: i32 = client.query_one(newest, &[]).await?.get(0);
        let known = migrations.last().map_or(0, |last| last.version() as usize);
        if found as usize > known {
            return Err(Error::NewerSchema { found, known });
        }
    }
    let mut runner = Runner::new(&migrations).set_grouped(true);
    runner.set_migration_table_name("carom_migrations");
    runner.run_async(&mut *client).await.map_err(Box::new)?;
    Ok(())
}
