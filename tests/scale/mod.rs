//! An origin with many links and many years: replicas, expiry, and the cost of each statement.

mod expiry;
mod plans;
mod replicas;
mod scans;
mod tour;
