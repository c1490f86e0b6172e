//! One test binary that drives the real program and real Postgres. See `harness` for the tools.

mod api;
mod cli;
mod click_log;
mod clicks;
mod compatibility;
mod deploy;
mod feed;
mod fleet;
mod formats;
mod harness;
mod limits;
mod link_files;
mod loader;
mod loader_dns;
mod loader_file;
mod loadtest;
mod own_origin;
mod pages;
mod pastes;
mod promises;
mod proxy;
mod push;
mod restarts;
mod scale;
mod up;
mod verify;
