//! The one thread that builds tables, publishes them and frees them.

mod keeper;
mod rules;
mod upload;

use std::io;
use std::time::Duration;

use crossbeam::channel::{self, RecvTimeoutError, Sender};
use tokio::sync::oneshot;

pub(crate) use keeper::Keeper;
pub use rules::Refusal;
pub(crate) use upload::Upload;

use crate::threads::spawn_vital;

const JOBS_MAX: usize = 64;
/// How often an idle writer looks for old tables that the workers have let go of.
const RECLAIM_INTERVAL: Duration = Duration::from_millis(100);

type Job = Box<dyn FnOnce(&mut Keeper) + Send>;

/// The way to the writer, from the control thread.
#[derive(Clone)]
pub(crate) struct Writer(Sender<Job>);

impl Writer {
    /// Jobs wait until `prepare` is done.
    pub(crate) fn spawn(
        mut keeper: Keeper,
        prepare: impl FnOnce(&mut Keeper) + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, jobs) = channel::bounded::<Job>(JOBS_MAX);
        spawn_vital("carom-writer".into(), move || {
            prepare(&mut keeper);
            loop {
                keeper.tidy();
                match jobs.recv_timeout(RECLAIM_INTERVAL) {
                    Ok(job) => job(&mut keeper),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        })?;
        Ok(Self(sender))
    }

    /// Runs `job` on the writer. Once it is queued it runs whole, even if the caller goes away.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Keeper) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, result) = oneshot::channel();
        self.0
            .try_send(Box::new(move |keeper| drop(reply.send(job(keeper)))))
            .map_err(|_| Refusal::Busy)?;
        result.await.unwrap_or(Err(Refusal::Busy))
    }
}
