//! A snapshot in a temporary file, so that any number of proxies read it, each at its own pace, in
//! bounded memory. The file has no name, so nothing is left behind after a crash.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use carom_link::Link;
use carom_link::wire::{Encoder, Header, Position};
use futures_util::{StreamExt, TryStreamExt, stream};

const CHUNK_BYTES: usize = 256 * 1024;

/// A snapshot's links and end line. The header is apart, since it differs from proxy to proxy.
#[derive(Clone)]
pub struct Snapshot {
    file: Arc<File>,
    bytes: Range<u64>,
}

/// Makes a [`Snapshot`] of links.
pub struct SnapshotWriter {
    encoder: Encoder<BufWriter<File>>,
    start: u64,
}

impl Snapshot {
    pub(crate) fn new(file: File, bytes: Range<u64>) -> Self {
        let file = Arc::new(file);
        Self { file, bytes }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// The whole stream under `header`, and its length. `sent` hears of each part of [`Self::bytes`].
    pub(crate) fn body(
        &self,
        header: &Header,
        sent: impl Fn(u64) + Send + 'static,
    ) -> (u64, reqwest::Body) {
        let mut first = serde_json::to_vec(header).expect("a header is plain data");
        first.push(b'\n');
        let Range { start, end } = self.bytes;
        let length = first.len() as u64 + self.bytes();
        let file = Arc::clone(&self.file);
        let rest = stream::iter((start..end).step_by(CHUNK_BYTES))
            .then(move |at| read(Arc::clone(&file), at, (end - at).min(CHUNK_BYTES as u64)))
            .inspect_ok(move |chunk| sent(chunk.len() as u64));
        let chunks = stream::iter([Ok(first.into())]).chain(rest);
        (length, reqwest::Body::wrap_stream(chunks))
    }
}

impl SnapshotWriter {
    pub fn new() -> io::Result<Self> {
        // The encoder starts with a header. This one is skipped when the snapshot is sent.
        let nowhere = Position {
            source: String::new(),
            epoch: String::new(),
            seq: 0,
            mark: None,
        };
        let file = BufWriter::with_capacity(CHUNK_BYTES, tempfile::tempfile()?);
        let mut encoder = Encoder::new(&Header::snapshot(nowhere, true), file)?;
        let start = encoder.get_mut().stream_position()?;
        Ok(Self { encoder, start })
    }

    pub fn write(&mut self, link: &Link) -> io::Result<()> {
        self.encoder.write(link.view())
    }

    pub fn count(&self) -> u64 {
        self.encoder.count()
    }

    pub fn finish(self) -> io::Result<Snapshot> {
        let mut file = self.encoder.finish()?.into_inner()?;
        let end = file.stream_position()?;
        Ok(Snapshot::new(file, self.start..end))
    }
}

async fn read(file: Arc<File>, at: u64, length: u64) -> io::Result<Bytes> {
    tokio::task::spawn_blocking(move || {
        let mut chunk = vec![0; length as usize];
        file.read_exact_at(&mut chunk, at).map(|()| chunk.into())
    })
    .await?
}
