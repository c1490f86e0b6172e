//! The writer's logic: the only code that changes which table is in force.
//!
//! It voids what the origin said, then publishes, and only then returns, so that the caller's
//! acknowledgement is true on every core.

use std::sync::Arc;

use carom_link::wire::{BATCH_CHANGES_MAX, Decoder, Standing};
use carom_link::{Change, Family};
use carom_table::Table;

use super::Upload;
use super::rules::{self, Refusal};
use crate::miss::Cache;
use crate::published::{Published, Root};

pub(crate) struct Keeper {
    published: Arc<Published>,
    cache: Option<Arc<Cache>>,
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
        release_memory: fn(),
    ) -> Self {
        Self {
            published,
            cache,
            retired: Vec::new(),
            release_due: false,
            release_memory,
        }
    }

    /// Puts a link file's table in force, unless a source owns the table.
    pub(crate) fn load_file(&mut self, table: Table) -> Result<(), Refusal> {
        if let Some(held) = &self.published.root().standing.0 {
            return Err(Refusal::Source {
                held: held.source.clone(),
                sent: "--links".into(),
            });
        }
        self.publish(table, Standing(None), true, None);
        Ok(())
    }

    pub(crate) fn feed_snapshot(
        &mut self,
        upload: &mut Upload,
        chunk: &[u8],
    ) -> Result<(), Refusal> {
        upload.feed(chunk, &self.published.root())
    }

    pub(crate) fn finish_snapshot(&mut self, upload: Upload) -> Result<Arc<Root>, Refusal> {
        let (header, table) = upload.finish(&self.published.root())?;
        Ok(self.publish(
            table,
            Standing(Some(header.position)),
            header.complete.unwrap_or(true),
            None,
        ))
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
        let root = self.published.root();
        if !rules::admit_changes(&header, &root)? {
            return Ok(root);
        }
        Ok(self.publish(
            root.table.apply(&changes),
            Standing(Some(header.position)),
            root.complete,
            Some(&changes),
        ))
    }

    /// Frees the old tables that no other thread holds any more.
    pub(crate) fn reclaim(&mut self) {
        self.retired.retain(|root| Arc::strong_count(root) > 1);
        if self.release_due && self.retired.is_empty() {
            self.release_due = false;
            (self.release_memory)();
        }
    }

    /// `changes` is `None` when anything may have changed.
    fn publish(
        &mut self,
        table: Table,
        standing: Standing,
        complete: bool,
        changes: Option<&[Change]>,
    ) -> Arc<Root> {
        let generation = self.published.root().generation + 1;
        match (&self.cache, changes) {
            (Some(cache), Some(changes)) => {
                for change in changes {
                    cache
                        .voids
                        .void_family(Family::of(change.key().view().path()), generation);
                }
            }
            (Some(cache), None) => cache.voids.void_everything(generation),
            (None, _) => {}
        }
        self.release_due |= changes.is_none();
        let root = Arc::new(Root {
            table,
            standing,
            complete,
            generation,
        });
        self.retired.push(self.published.publish(root.clone()));
        root
    }
}
