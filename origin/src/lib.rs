//! Internal to carom: the URL shortener on Postgres, and the feed that it offers a fleet.
//!
//! An origin keeps nothing of its own, so any number of them can share one database.

mod api;
mod connect;
mod db;
mod error;
mod extract;
mod feed;
mod import;
mod keys;
mod metrics;
mod problem;
mod row;
mod schema;
mod server;
mod wake;

pub use api::ShortUrl;
pub use db::Database;
pub use error::Error;
pub use import::{Batch, Batches, Conflict, Imported, seed};
pub use keys::create_key;
pub use server::{Settings, serve};
