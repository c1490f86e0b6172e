//! What stands between a visitor and a link's target: a password, named accounts, a click limit.
//!
//! A guarded link's `target` column is the URL of its page, so the feed never holds where it really leads.

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use icu_normalizer::ComposingNormalizerBorrowed;
use serde::Serialize;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_postgres::Row;

use crate::problem::Problem;
use crate::secret::random_base62;

const PASSWORD_BYTES_MAX: usize = 1024;
/// 131 bits, so that a page is found only through its link.
const TOKEN_CHARACTERS: usize = 22;
/// Of each queue. A hash takes 19 MiB and tens of milliseconds of a core.
const HASHES_AT_ONCE: usize = 2;
/// Owners and visitors queue apart, so that neither can hold up the other.
static OWNERS: Queue = Queue::new(1000);
pub(crate) static VISITORS: Queue = Queue::new(256);

pub(crate) struct Queue {
    places: Semaphore,
    turns: Semaphore,
}

/// The right to compute one hash now.
pub(crate) struct Turn {
    _permits: [SemaphorePermit<'static>; 2],
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub(crate) struct Guard {
    pub(crate) page_token: Option<String>,
    pub(crate) password_hash: Option<String>,
    /// Besides the owner.
    pub(crate) viewers: Option<Vec<String>>,
    pub(crate) max_clicks: Option<i64>,
    /// Its page shows a text, and leads nowhere.
    #[serde(skip)]
    pub(crate) is_paste: bool,
}

impl Guard {
    pub(crate) fn of(row: &Row) -> Self {
        let page_token: Option<String> = row.get("page_token");
        Self {
            is_paste: page_token.is_some() && row.get::<_, Option<&str>>("hidden_target").is_none(),
            page_token,
            password_hash: row.get("password_hash"),
            viewers: row.get("viewers"),
            max_clicks: row.get("max_clicks"),
        }
    }

    pub(crate) fn keeps_anyone_out(&self) -> bool {
        self.password_hash.is_some() || self.viewers.is_some() || self.max_clicks.is_some()
    }

    /// Gives the link a page if it needs one, and takes it away if not.
    pub(crate) fn settle_page(&mut self) {
        let is_needed = self.is_paste || self.keeps_anyone_out();
        let token = self.page_token.take();
        self.page_token = is_needed.then(|| token.unwrap_or_else(new_page_token));
    }
}

pub(crate) fn new_page_token() -> String {
    random_base62(TOKEN_CHARACTERS)
}

impl Queue {
    const fn new(places: usize) -> Self {
        Self {
            places: Semaphore::const_new(places),
            turns: Semaphore::const_new(HASHES_AT_ONCE),
        }
    }

    /// A full queue refuses at once.
    pub(crate) async fn turn(&'static self) -> Result<Turn, Problem> {
        let place = (self.places.try_acquire()).map_err(|_| {
            Problem::unavailable("too many passwords are waiting to be hashed; try again")
        })?;
        let turn = self.turns.acquire().await.expect("it is never closed");
        Ok(Turn {
            _permits: [place, turn],
        })
    }
}

impl Turn {
    pub(crate) async fn verify(self, password: &str, hash: &str) -> bool {
        let (password, hash) = (composed(password), hash.to_owned());
        let verify = move || Argon2::default().verify_password(password.as_bytes(), hash.as_str());
        self.spend_on(verify).await.is_ok()
    }

    /// The turn lasts as long as the work, even if the request is dropped.
    async fn spend_on<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let done = tokio::task::spawn_blocking(move || {
            let _turn = self;
            work()
        });
        done.await.expect("hashing does not panic")
    }
}

/// Argon2id, with the parameters that OWASP recommends.
pub(crate) async fn hash_password(password: &str) -> Result<String, Problem> {
    // Nobody could type a line break into the form.
    if !(1..=PASSWORD_BYTES_MAX).contains(&password.len()) || password.contains(char::is_control) {
        return Err(Problem::refused(format!(
            "password must be 1 to {PASSWORD_BYTES_MAX} bytes, with no line break or other control character; null removes it"
        )));
    }
    let password = composed(password);
    let hash = OWNERS.turn().await?.spend_on(move || {
        Argon2::default()
            .hash_password(password.as_bytes())
            .map(|hash| hash.to_string())
    });
    hash.await
        .map_err(|error| Problem::unavailable(format!("cannot hash the password: {error}")))
}

/// Keyboards differ in whether an accent is a character of its own.
fn composed(password: &str) -> String {
    let nfc = ComposingNormalizerBorrowed::new_nfc();
    nfc.normalize(password).into_owned()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_queue_gives_two_turns_lets_some_wait_and_refuses_the_rest() {
        static QUEUE: Queue = Queue::new(3);
        let ask = || QUEUE.turn().now_or_never();
        let (first, _second) = (ask().unwrap().unwrap(), ask().unwrap().unwrap());
        let mut third = Box::pin(QUEUE.turn());
        assert!(third.as_mut().now_or_never().is_none());
        assert_eq!(ask().unwrap().err().unwrap().status, 503);
        drop(first);
        assert!(third.now_or_never().unwrap().is_ok());
    }
}
