//! Internal to carom: certificates, NATS, and the HTTP servers and clients off the hit path.

mod certificates;
mod client;
mod courier;
mod error;
mod file;
mod metrics;
pub mod nats;
mod peers;
mod pem;
mod server;
mod trust;

pub use certificates::Certificates;
pub use client::{client, root_cause};
pub use courier::{Carried, Courier};
pub use error::Error;
pub use file::read_file;
pub use metrics::{exposition, registered};
pub use peers::{Network, Peer, client_behind};
pub use server::Server;
pub use trust::{Check, Trust};
