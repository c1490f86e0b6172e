//! A proxy's settings.

use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use carom_net::Certificates;

#[derive(Clone)]
pub struct Config {
    pub listen: SocketAddr,
    pub admin: SocketAddr,
    pub certificates: Option<Arc<Certificates>>,
    pub workers: NonZeroUsize,
    /// Whether each worker keeps to one CPU.
    pub pin: bool,
    /// How many links each worker keeps rendered.
    pub hot_links: usize,
    /// Guards the admin API and is shown to the origin. Without it nothing can be written.
    pub token: Option<String>,
    pub origin: Option<OriginConfig>,
    pub snapshot_bytes_max: u64,
    /// Hands the allocator's free pages back to the system. It is called once a whole table is freed.
    pub release_memory: fn(),
}

#[derive(Clone)]
pub struct OriginConfig {
    pub url: reqwest::Url,
    /// The deadline of a lookup, with its wait for a turn.
    pub timeout: Duration,
    pub concurrency: NonZeroU32,
    pub lookups_per_second: NonZeroU32,
    pub cache_lifetime: Duration,
    pub cache_bytes: u64,
}
