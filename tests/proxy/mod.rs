//! A proxy by itself, with at most a mock for its origin.

mod admin;
mod answers;
mod http;
mod lifecycle;
mod misses;

use crate::harness::{Value, json};

fn link(path: &str, target: &str) -> Value {
    json!({"path": path, "target": target})
}

fn unix_now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}
