//! The sections of the page. Each starts its own servers, so any can run alone.

mod cost;
mod hot;
mod latency;
mod micro;
mod scale;
mod takedown;
mod updates;

use crate::Bench;
use crate::report::Report;

pub(crate) type Measure = fn(&Bench, &mut Report);

/// By the names in the page's markers.
pub(crate) const ALL: [(&str, Measure); 7] = [
    ("cost", cost::run),
    ("latency", latency::run),
    ("updates", updates::run),
    ("takedown", takedown::run),
    ("scale", scale::run),
    ("hot", hot::run),
    ("micro", micro::run),
];
