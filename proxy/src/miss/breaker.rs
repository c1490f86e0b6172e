//! Stops asking an origin that keeps failing, so that visitors get a quick answer and it gets a rest.

use std::ops::Range;
use std::time::Duration;

use crate::clock::Moment;

const FAILURES_TO_OPEN: u32 = 5;
/// While open, one lookup goes through this often, to see whether the origin is back.
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct Breaker {
    failures_in_a_row: u32,
    /// A span and not a deadline, so that a clock set back ends the rest and does not prolong it.
    resting: Range<Moment>,
}

impl Breaker {
    pub(super) fn is_open(&self) -> bool {
        self.failures_in_a_row >= FAILURES_TO_OPEN
    }

    pub(super) fn admits(&mut self, now: Moment) -> bool {
        if self.is_open() {
            if self.resting.contains(&now) {
                return false;
            }
            self.resting = now..now + PROBE_INTERVAL;
        }
        true
    }

    pub(super) fn succeeded(&mut self) {
        self.failures_in_a_row = 0;
    }

    pub(super) fn failed(&mut self, now: Moment) {
        if !self.is_open() {
            self.failures_in_a_row += 1;
            self.resting = now..now + PROBE_INTERVAL;
        }
    }
}
