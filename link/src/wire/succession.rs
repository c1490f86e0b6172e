//! Which snapshot or batch may follow which table. A proxy enforces this, and a sender can foresee it.

use super::{Header, Position, Reason, Standing};

/// A smaller table may be replaced by one of any size.
const GUARDED_LINKS_MIN: u64 = 100;

impl Header {
    /// Why a table at `held` refuses this snapshot, whatever its links.
    pub fn conflict_with(&self, held: &Standing) -> Option<Reason> {
        let (sent, held) = (&self.position, held.0.as_ref());
        let is_there = |expected: &Standing| match (&expected.0, held) {
            (Some(expected), Some(held)) => expected.is_at(held),
            (expected, held) => expected.is_none() && held.is_none(),
        };
        if held.is_some_and(|held| held.source != sent.source) {
            return Some(Reason::Source);
        }
        if !self.replaces.as_ref().is_none_or(is_there) {
            return Some(Reason::Replaces);
        }
        match held.filter(|held| held.epoch == sent.epoch) {
            Some(held) if sent.seq < held.seq => Some(Reason::Older),
            Some(held) if sent.seq == held.seq && !sent.is_at(held) => Some(Reason::Fork),
            _ => None,
        }
    }

    /// Whether this batch has anything that a table at `held` lacks, or why the table refuses it. One that
    /// starts early is taken whole: each change states a link in full, so repeating some ends in the same table.
    pub fn leads_on_from(&self, held: &Standing) -> Result<bool, Reason> {
        let (sent, after) = (&self.position, self.after.ok_or(Reason::Unreadable)?);
        let held = held.0.as_ref().ok_or(Reason::Epoch)?;
        let marks = self.after_mark.as_ref().zip(held.mark.as_ref());
        if held.source != sent.source {
            Err(Reason::Source)
        } else if held.epoch != sent.epoch {
            Err(Reason::Epoch)
        } else if sent.seq == held.seq && !sent.is_at(held) {
            Err(Reason::Fork)
        } else if sent.seq <= held.seq {
            Ok(false)
        } else if after > held.seq || after < held.seq && self.after_mark.is_some() {
            // A mark vouches only for the point that it marks, so a marked batch must start exactly there.
            Err(Reason::Gap)
        } else if marks.is_some_and(|(sent, held)| sent != held) {
            Err(Reason::Fork)
        } else {
            Ok(true)
        }
    }
}

impl Standing {
    /// Within an epoch the source has counted every delete, so a snapshot may be of any size.
    pub fn shares_epoch_with(&self, sent: &Position) -> bool {
        self.0.as_ref().is_some_and(|held| held.epoch == sent.epoch)
    }
}

/// Whether `sent` links in place of `held` are more often a cut file or an empty database than an intent.
pub fn shrinks(held: u64, sent: u64) -> bool {
    held >= GUARDED_LINKS_MIN && sent * 2 < held
}
