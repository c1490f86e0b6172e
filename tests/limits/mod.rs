//! Each stated limit at its edge, just past it and far past it, with every process under a cap on memory.
//!
//! Deadlines, queues and rates are tested with the features that have them.

mod api;
mod cap;
mod edge;
mod feed;
mod files;
mod flags;
mod links;
mod proxy;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

const TARGET: &str = "https://example.com/";

fn letters(count: usize) -> String {
    "a".repeat(count)
}

/// `text`, and then spaces up to `bytes`.
fn padded(text: impl ToString, bytes: usize) -> String {
    let text = text.to_string();
    let spaces = " ".repeat(bytes - text.len());
    text + &spaces
}

fn numbered<T>(count: usize, item: impl FnMut(usize) -> T) -> Vec<T> {
    (0..count).map(item).collect()
}
