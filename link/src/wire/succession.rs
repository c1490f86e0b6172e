//! Which snapshot may follow which table. A proxy enforces this, and a sender can foresee it.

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
