//! One test binary that drives the real program and real Postgres. See `harness` for the tools.

#[cfg(feature = "origin")]
mod api;
#[cfg(feature = "origin")]
mod feed;
mod harness;
mod link_files;
#[cfg(feature = "origin")]
mod loader;
mod promises;
mod push;
mod up;
