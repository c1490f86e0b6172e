//! Which snapshots and changes a table takes. Whatever is refused leaves the table as it was.
//!
//! A write is judged against the acknowledged position, which is the only one that a sender knows.

use carom_link::wire::{self, Header, Position, Reason, Standing};

use crate::published::Root;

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
    let (sent, held) = (&header.position, &root.acknowledged);
    match (header.conflict_with(held), &held.0) {
        (None, _) => Ok(()),
        (Some(Reason::Source), Some(held)) => same_source(held, sent),
        (Some(Reason::Replaces), _) => Err(Refusal::Replaces(
            header.replaces.clone().unwrap_or_default(),
        )),
        (Some(Reason::Older), _) => Err(Refusal::Older {
            held: held.seq(),
            sent: sent.seq,
        }),
        (Some(_), _) => Err(Refusal::Fork),
    }
}

pub(super) fn admit_size(header: &Header, sent: usize, root: &Root) -> Result<(), Refusal> {
    let held = root.table.len();
    let is_counted = root.acknowledged.shares_epoch_with(&header.position);
    match !is_counted && wire::shrinks(held as u64, sent as u64) {
        true => Err(Refusal::Shrinks { held, sent }),
        false => Ok(()),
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
