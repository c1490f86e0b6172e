//! The writer's logic: the only code that changes which table is in force.
//!
//! It saves, voids what the origin said, publishes, and only then returns, so that the caller's
//! acknowledgement is true on every core and after a crash. What cannot be saved is still published,
//! since a takedown should show, but it is not acknowledged.

use std::io;
use std::sync::Arc;

use carom_link::wire::{BATCH_CHANGES_MAX, Decoder, Standing};
use carom_link::{Change, Family};
use carom_table::Table;

use super::Upload;
use super::rules::{self, Refusal};
use crate::memory::{self, Budget};
use crate::miss::Cache;
use crate::published::{Published, Root};
use crate::state::State;

pub(crate) struct Keeper {
    published: Arc<Published>,
    cache: Option<Arc<Cache>>,
    budget: Budget,
    state: Option<State>,
    /// Set while a successor starts from this table, which must then not move.
    frozen: bool,
    /// Held until nobody else holds them, so that it is never a worker that frees a table.
    retired: Vec<Arc<Root>>,
    /// Whether a whole table is garbage, or will be once `retired` is empty.
    release_due: bool,
    release_memory: fn(),
}

impl Keeper {
    pub(crate) fn new(
        published: Arc<Published>,
        cache: Option<Arc<Cache>>,
        budget: Budget,
        release_memory: fn(),
    ) -> Self {
        Self {
            published,
            cache,
            budget,
            state: None,
            frozen: false,
            retired: Vec::new(),
            release_due: false,
            release_memory,
        }
    }

    /// Puts in force the table that the proxy starts with.
    pub(crate) fn begin(&mut self, root: Root) {
        self.publish(root, None);
    }

    pub(crate) fn acknowledged(&self) -> Standing {
        self.published.root().acknowledged.clone()
    }

    /// From now on nothing is acknowledged until it is in `state`.
    pub(crate) fn keep_in(&mut self, state: State) {
        self.state = Some(state);
    }

    /// Puts a link file's table in force, unless a source owns the table.
    pub(crate) fn load_file(&mut self, table: Table) -> Result<(), Refusal> {
        if let Some(held) = &self.writable()?.standing.0 {
            return Err(Refusal::Source {
                held: held.source.clone(),
                sent: "--links".into(),
            });
        }
        self.publish(Root::of_file(table), None);
        Ok(())
    }

    pub(crate) fn feed_snapshot(
        &mut self,
        upload: &mut Upload,
        chunk: &[u8],
    ) -> Result<(), Refusal> {
        upload.feed(chunk, &*self.writable()?, &self.budget)
    }

    pub(crate) fn finish_snapshot(&mut self, upload: Upload) -> Result<Arc<Root>, Refusal> {
        let old = self.writable()?;
        let (header, table) = upload.finish(&old, &self.budget)?;
        let complete = header.complete.unwrap_or(true);
        let full = !complete && header.max_bytes.is_some();
        let new = Root {
            table,
            standing: Standing(Some(header.position)),
            complete,
            full,
            ..Root::clone(&old)
        };
        let saved = self.state.as_mut().map_or(Ok(()), |state| state.save(&new));
        let saved = saved.map(|()| new.standing.clone());
        self.publish_saved(new, saved, None)
    }

    /// Notes that a refused snapshot has left its memory behind.
    pub(crate) fn snapshot_refused(&mut self) {
        self.release_due = true;
    }

    pub(crate) fn apply_changes(&mut self, batch: &[u8]) -> Result<Arc<Root>, Refusal> {
        let (header, changes) = Decoder::decode(batch)?;
        if changes.len() > BATCH_CHANGES_MAX {
            return Err(Refusal::TooBig {
                what: "the batch",
                limit: BATCH_CHANGES_MAX as u64,
                unit: "changes",
            });
        }
        let old = self.writable()?;
        if !rules::admit_changes(&header, &old)? {
            return Ok(old);
        }
        let sent = Standing(Some(header.position));
        // After a failed save the table is ahead of what it acknowledged, and perhaps of this batch.
        let new = match old.standing.seq() < sent.seq() {
            true => Root {
                standing: sent.clone(),
                ..memory::apply(&old, &changes, self.budget.table)
            },
            false => Root::clone(&old),
        };
        if old.complete && !new.complete {
            tracing::warn!(
                "the table has reached its share of --max-memory, and is partial from now on"
            );
        }
        let saved = match &mut self.state {
            Some(state) if state.can_append() => state.append(batch).map(|()| sent),
            Some(state) => state.save(&new).map(|()| new.standing.clone()),
            None => Ok(sent),
        };
        self.publish_saved(new, saved, Some(&changes))
    }

    /// Refuses every write from now on, and gives the table as it will stay.
    pub(crate) fn freeze(&mut self) -> Result<Arc<Root>, Refusal> {
        let root = self.writable()?;
        if root.standing != root.acknowledged {
            return Err(Refusal::Unsaved("the last write failed".into()));
        }
        let limit = self.budget.room_beside(&root);
        if root.table.bytes() > limit {
            return Err(Refusal::TooBig {
                what: "the new process's copy of the table",
                limit,
                unit: "bytes that --max-memory leaves for it",
            });
        }
        self.frozen = true;
        Ok(root)
    }

    /// Unlocks `--state`, for a successor.
    pub(crate) fn let_go(&mut self) -> Result<(), Refusal> {
        self.state = None;
        Ok(())
    }

    pub(crate) fn thaw(&mut self) -> Result<(), Refusal> {
        self.frozen = false;
        Ok(())
    }

    /// The work that no acknowledgement waits for: frees old tables, and keeps the state file short.
    pub(crate) fn tidy(&mut self) {
        self.retired.retain(|root| Arc::strong_count(root) > 1);
        if self.release_due && self.retired.is_empty() {
            self.release_due = false;
            (self.release_memory)();
        }
        let root = self.published.root();
        if let Some(state) = &mut self.state
            && root.standing == root.acknowledged
            && let Err(error) = state.tidy(&root)
        {
            tracing::warn!("cannot shorten the file in --state: {error}");
        }
    }

    fn writable(&self) -> Result<Arc<Root>, Refusal> {
        if self.frozen {
            Err(Refusal::Upgrading)
        } else {
            Ok(self.published.root())
        }
    }

    /// `saved` is the position that is now safe.
    fn publish_saved(
        &mut self,
        root: Root,
        saved: io::Result<Standing>,
        changes: Option<&[Change]>,
    ) -> Result<Arc<Root>, Refusal> {
        match saved {
            Ok(acknowledged) => Ok(self.publish(
                Root {
                    acknowledged,
                    ..root
                },
                changes,
            )),
            Err(error) => {
                let old = self.published.root();
                if old.standing == old.acknowledged {
                    tracing::error!(
                        "cannot write to --state, so writes take effect but are not acknowledged: {error}"
                    );
                }
                self.publish(root, changes);
                Err(Refusal::Unsaved(error.to_string()))
            }
        }
    }

    /// `changes` is `None` when anything may have changed.
    fn publish(&mut self, root: Root, changes: Option<&[Change]>) -> Arc<Root> {
        let generation = self.published.root().generation + 1;
        match (&self.cache, changes) {
            (Some(cache), Some(changes))
                if !changes.iter().any(|change| change.key().is_pattern()) =>
            {
                for change in changes {
                    cache
                        .voids
                        .void_family(Family::of(change.key().view().path()), generation);
                }
            }
            (Some(cache), _) => cache.voids.void_everything(generation),
            (None, _) => {}
        }
        self.release_due |= changes.is_none();
        let root = Arc::new(Root { generation, ..root });
        self.retired.push(self.published.publish(root.clone()));
        root
    }
}
