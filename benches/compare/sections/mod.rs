//! The sections of the page. Each starts its own servers, so any can run alone.

mod capped;
mod clicks;
mod cost;
mod hot;
mod import;
mod ingest;
mod latency;
mod micro;
mod patterns;
mod restart;
mod scale;
mod shortener;
mod takedown;
mod tls;
mod updates;

use crate::Bench;
use crate::report::Report;

pub(crate) type Measure = fn(&Bench, &mut Report);

/// By the names in the page's markers.
pub(crate) const ALL: [(&str, Measure); 15] = [
    ("cost", cost::run),
    ("tls", tls::run),
    ("clicks", clicks::run),
    ("restart", restart::run),
    ("latency", latency::run),
    ("updates", updates::run),
    ("takedown", takedown::run),
    ("patterns", patterns::run),
    ("import", import::run),
    ("ingest", ingest::run),
    ("shortener", shortener::run),
    ("scale", scale::run),
    ("capped", capped::run),
    ("hot", hot::run),
    ("micro", micro::run),
];
