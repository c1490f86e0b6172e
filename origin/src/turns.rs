//! Caps on the heavy requests that run at once, which keep connections free for takedowns and the feed.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::problem::Problem;

const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) static LISTS: Turns = Turns(Semaphore::const_new(3), "lists and exports");
pub(crate) static STATISTICS: Turns = Turns(Semaphore::const_new(2), "requests for statistics");
pub(crate) static BULK_CREATES: Turns = Turns(Semaphore::const_new(4), "bulk creates");
pub(crate) static BULK_DISABLES: Turns = Turns(Semaphore::const_new(1), "bulk disables");

pub(crate) struct Turns(Semaphore, &'static str);

impl Turns {
    pub(crate) async fn take(&self) -> Result<SemaphorePermit<'_>, Problem> {
        let turn = timeout(PATIENCE, self.0.acquire())
            .await
            .ok()
            .and_then(Result::ok);
        turn.ok_or_else(|| {
            Problem::unavailable(format!("too many {} are under way; try again", self.1))
        })
    }
}
