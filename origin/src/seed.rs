//! Fills the database from a link file. It only adds, so seeding again never undoes an edit or a takedown.

use carom_link::{Fields, Link, packed};
use tokio::time::{Instant, sleep};
use tokio_postgres::error::SqlState;

use crate::feed::history;
use crate::{Database, Error, row};

const ROWS_PER_COMMIT: usize = 1000;
const ATTEMPTS_MAX: u32 = 5;
/// After each commit, seeding rests for its duration divided by this.
const REST_DIVISOR: u32 = 4;

/// Links held packed until the whole file is known to be good.
#[derive(Default)]
pub struct Seed(Vec<u8>);

impl Seed {
    pub fn push(&mut self, link: &Link) {
        packed::pack(link.view(), &mut self.0);
    }

    /// Inserts the links that neither exist nor ever did, and returns how many those were.
    pub async fn insert_missing(self, database: &Database) -> Result<u64, Error> {
        let mut rest = &self.0[..];
        let mut links = std::iter::from_fn(|| {
            let link;
            (link, rest) = packed::unpack(rest)?;
            Some(Fields::from(link))
        });
        let mut inserted = 0;
        loop {
            let batch: Vec<_> = links.by_ref().take(ROWS_PER_COMMIT).collect();
            if batch.is_empty() {
                return Ok(inserted);
            }
            let started = Instant::now();
            inserted += commit(database, &row::to_json(&batch)).await?;
            history::number_backlog(database, Default::default()).await?;
            sleep(started.elapsed() / REST_DIVISOR).await;
        }
    }
}

async fn commit(database: &Database, links: &str) -> Result<u64, Error> {
    const LOST_A_RACE: [SqlState; 3] = [
        SqlState::T_R_SERIALIZATION_FAILURE,
        SqlState::T_R_DEADLOCK_DETECTED,
        SqlState::QUERY_CANCELED,
    ];
    let sql = "SELECT count(*) FROM insert_missing_links(first_account(), $1::text::jsonb)";
    let mut attempts = 1;
    loop {
        match database.main.one(sql, &[&links]).await {
            Err(Error::Postgres(error))
                if attempts < ATTEMPTS_MAX
                    && error.code().is_some_and(|code| LOST_A_RACE.contains(code)) =>
            {
                attempts += 1
            }
            result => return Ok(result?.get::<_, i64>(0) as u64),
        }
    }
}
