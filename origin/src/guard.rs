//! What stands between a visitor and a link's target: a password, named accounts, a click limit.
//!
//! A guarded link's `target` column is the URL of its page, so the feed never holds where it really leads.

use argon2::Argon2;
use argon2::password_hash::PasswordHasher;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_postgres::Row;

use crate::problem::Problem;
use crate::secret::random_base62;

const PASSWORD_BYTES_MAX: usize = 1024;
/// 131 bits, so that a page is found only through its link.
const TOKEN_CHARACTERS: usize = 22;
/// A hash takes 19 MiB and tens of milliseconds of a core.
static HASHING: Semaphore = Semaphore::const_new(2);

#[derive(Clone, Default, PartialEq, Serialize)]
pub(crate) struct Guard {
    pub(crate) page_token: Option<String>,
    pub(crate) password_hash: Option<String>,
    /// Besides the owner.
    pub(crate) viewers: Option<Vec<String>>,
    pub(crate) max_clicks: Option<i64>,
}

impl Guard {
    pub(crate) fn of(row: &Row) -> Self {
        Self {
            page_token: row.get("page_token"),
            password_hash: row.get("password_hash"),
            viewers: row.get("viewers"),
            max_clicks: row.get("max_clicks"),
        }
    }

    /// Gives the link a page if anything guards it, and takes it away if nothing does.
    pub(crate) fn settle_page(&mut self) {
        let is_needed =
            self.password_hash.is_some() || self.viewers.is_some() || self.max_clicks.is_some();
        let token = self.page_token.take();
        self.page_token =
            is_needed.then(|| token.unwrap_or_else(|| random_base62(TOKEN_CHARACTERS)));
    }
}

/// Argon2id, with the parameters that OWASP recommends.
pub(crate) async fn hash_password(password: &str) -> Result<String, Problem> {
    if !(1..=PASSWORD_BYTES_MAX).contains(&password.len()) {
        return Err(Problem::refused(format!(
            "password must be 1 to {PASSWORD_BYTES_MAX} bytes; null removes it"
        )));
    }
    let password = password.to_owned();
    let hash = in_turn(move || {
        Argon2::default()
            .hash_password(password.as_bytes())
            .map(|hash| hash.to_string())
    });
    hash.await
        .map_err(|error| Problem::unavailable(format!("cannot hash the password: {error}")))
}

/// The turn lasts as long as the work, even if the request is dropped.
async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let turn = HASHING.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    done.await.expect("hashing does not panic")
}
