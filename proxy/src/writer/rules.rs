//! Which snapshots and changes a table takes. Whatever is refused leaves the table as it was.
//!
//! A write is judged against the acknowledged position, which is the only one that a sender knows.

use carom_link::wire::{self, Header, Position, Standing};

use crate::published::Root;

/// A smaller table may be replaced by one of any size.
const GUARDED_LINKS_MIN: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the table belongs to source {held:?}, not {sent:?}")]
    Source { held: String, sent: String },
    #[error("the changes are of epoch {0:?}, which is not the table's; send a snapshot")]
    Epoch(String),
    #[error("the snapshot is at seq {sent}, older than the table at {held}")]
    Older { held: u64, sent: u64 },
    #[error("the snapshot replaces {0}, but the table has moved from there")]
    Replaces(Standing),
    #[error("the snapshot has {sent} links, under half of the table's {held}")]
    Shrinks { held: usize, sent: usize },
    #[error("the changes follow seq {after}, but the table is at {held}")]
    Gap { held: u64, after: u64 },
    #[error("it continues another history than the table's")]
    Fork,
    #[error(transparent)]
    Unreadable(#[from] wire::Error),
    #[error("{0}")]
    Malformed(&'static str),
    #[error("{what} is over the limit of {limit} {unit}")]
    TooBig {
        what: &'static str,
        limit: u64,
        unit: &'static str,
    },
    #[error("the proxy has too many writes waiting; try again")]
    Busy,
    #[error("the proxy is handing over to a new process; try again")]
    Upgrading,
    #[error("--state cannot be written, so this is not acknowledged: {0}")]
    Unsaved(String),
}

/// The checks that need only the header, made before a snapshot is built and again at the swap.
pub(super) fn admit_snapshot(header: &Header, root: &Root) -> Result<(), Refusal> {
    let (sent, held) = (&header.position, root.acknowledged.0.as_ref());
    if let Some(held) = held {
        same_source(held, sent)?;
    }
    if let Some(expected) = &header.replaces {
        let is_there = match (&expected.0, held) {
            (Some(expected), Some(held)) => expected.is_at(held),
            (expected, held) => expected.is_none() && held.is_none(),
        };
        if !is_there {
            return Err(Refusal::Replaces(expected.clone()));
        }
    }
    match held.filter(|held| held.epoch == sent.epoch) {
        Some(held) if sent.seq < held.seq => Err(Refusal::Older {
            held: held.seq,
            sent: sent.seq,
        }),
        Some(held) if sent.seq == held.seq && !sent.is_at(held) => Err(Refusal::Fork),
        _ => Ok(()),
    }
}

/// Within an epoch the source has counted every delete. Across epochs, a small snapshot is more
/// often a cut file or an empty database than an intent.
pub(super) fn admit_size(header: &Header, sent: usize, root: &Root) -> Result<(), Refusal> {
    let same_epoch = root
        .acknowledged
        .0
        .as_ref()
        .is_some_and(|held| held.epoch == header.position.epoch);
    match root.table.len() {
        held if !same_epoch && held >= GUARDED_LINKS_MIN && sent * 2 < held => {
            Err(Refusal::Shrinks { held, sent })
        }
        _ => Ok(()),
    }
}

/// Whether a batch has anything that the table lacks. One that starts early is taken whole: each
/// change states a link in full, so repeating some ends in the same table.
pub(super) fn admit_changes(header: &Header, root: &Root) -> Result<bool, Refusal> {
    let sent = &header.position;
    let after = header.after.ok_or(Refusal::Malformed(
        "the header of a change batch needs \"after\"",
    ))?;
    let held = root
        .acknowledged
        .0
        .as_ref()
        .ok_or_else(|| Refusal::Epoch(sent.epoch.clone()))?;
    same_source(held, sent)?;
    // The second differs from the first only after a snapshot that could not be saved.
    if root
        .standing
        .0
        .iter()
        .chain([held])
        .any(|at| (&at.source, &at.epoch) != (&sent.source, &sent.epoch))
    {
        return Err(Refusal::Epoch(sent.epoch.clone()));
    }
    // A forced older snapshot that could not be saved has taken the table back behind what it reports.
    if root.standing.seq() < root.acknowledged.seq() {
        return Err(Refusal::Fork);
    }
    if sent.seq == held.seq && !sent.is_at(held) {
        return Err(Refusal::Fork);
    }
    if sent.seq <= held.seq {
        return Ok(false);
    }
    // A mark vouches only for the point that it marks, so a marked batch must start exactly here.
    if after > held.seq || after < held.seq && header.after_mark.is_some() {
        return Err(Refusal::Gap {
            held: held.seq,
            after,
        });
    }
    match (&header.after_mark, &held.mark) {
        (Some(sent), Some(held)) if sent != held => Err(Refusal::Fork),
        _ => Ok(true),
    }
}

fn same_source(held: &Position, sent: &Position) -> Result<(), Refusal> {
    match held.source == sent.source {
        true => Ok(()),
        false => Err(Refusal::Source {
            held: held.source.clone(),
            sent: sent.source.clone(),
        }),
    }
}
