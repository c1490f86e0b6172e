//! Caps on the heavy requests that run at once, which keep connections and cores free for takedowns and the feed.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::problem::Problem;

const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) static LISTS: Turns = Turns::new(3, "lists and exports", PATIENCE);
pub(crate) static STATISTICS: Turns = Turns::new(2, "requests for statistics", PATIENCE);
pub(crate) static BULK_CREATES: Turns = Turns::new(4, "bulk creates", PATIENCE);
pub(crate) static BULK_DISABLES: Turns = Turns::new(1, "bulk disables", PATIENCE);
/// The largest picture takes tens of milliseconds.
pub(crate) static QR_CODES: Turns = Turns::new(2, "QR codes", PATIENCE);
/// Each holds its batch in memory. A proxy sends it again, so it need not wait long.
pub(crate) static CLICK_BATCHES: Turns = Turns::new(32, "batches", Duration::from_secs(2));

pub(crate) struct Turns {
    free: Semaphore,
    what: &'static str,
    patience: Duration,
}

impl Turns {
    const fn new(at_once: usize, what: &'static str, patience: Duration) -> Self {
        Self {
            free: Semaphore::const_new(at_once),
            what,
            patience,
        }
    }

    pub(crate) async fn take(&self) -> Result<SemaphorePermit<'_>, Problem> {
        let turn = timeout(self.patience, self.free.acquire()).await;
        turn.ok().and_then(Result::ok).ok_or_else(|| {
            Problem::unavailable(format!("too many {} are under way; try again", self.what))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_that_gets_no_turn_in_time_is_told_to_try_again() {
        let turns = Turns::new(1, "exports", Duration::from_millis(1));
        let first = turns.take().await.unwrap();
        let refusal = turns.take().await.unwrap_err();
        assert_eq!((refusal.status, refusal.retry_after), (503, Some(1)));
        assert_eq!(refusal.detail, "too many exports are under way; try again");
        drop(first);
        assert!(turns.take().await.is_ok());
    }
}
