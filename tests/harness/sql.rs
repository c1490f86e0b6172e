//! Asks a database directly, be it a test's or the benchmarks'.

use super::Postgres;

impl Postgres {
    pub(crate) fn client(&self) -> postgres::Client {
        postgres::Client::connect(&self.url(), postgres::NoTls).unwrap()
    }

    /// Runs statements on a connection of their own.
    #[track_caller]
    pub(crate) fn execute(&self, sql: &str) {
        self.client().batch_execute(sql).unwrap();
    }

    /// The first column of a query's only row.
    #[track_caller]
    pub(crate) fn value<T: postgres::types::FromSqlOwned>(&self, sql: &str) -> T {
        self.client().query_one(sql, &[]).unwrap().get(0)
    }
}
