//! The guard against a cut file: how many of a table's links one update may remove.

use std::fmt;
use std::str::FromStr;

use crate::Difference;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MaxRemoved {
    Count(u64),
    Percent(f64),
}

impl MaxRemoved {
    /// The error says by how much the update is over.
    pub fn admit(self, difference: &Difference) -> Result<(), String> {
        let Difference { held, removed, .. } = *difference;
        let is_within = match self {
            Self::Count(most) => removed <= most,
            Self::Percent(most) => removed as f64 * 100.0 <= most * held as f64,
        };
        is_within.then_some(()).ok_or_else(|| {
            format!("it would remove {removed} of {held} links, more than --max-removed {self}")
        })
    }
}

impl FromStr for MaxRemoved {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.trim().strip_suffix('%') {
            Some(share) => (share.trim_end().parse().ok())
                .filter(|share| (0.0..=100.0).contains(share))
                .map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Count),
        };
        parsed.ok_or("write a count such as 50, or a share from 0% to 100%")
    }
}

impl fmt::Display for MaxRemoved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}
