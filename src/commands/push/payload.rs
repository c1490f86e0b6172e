//! The file, read to its end and ready to send.

use anyhow::{Context, ensure};
use carom_link::Change;
use carom_link::wire::{BATCH_BYTES_MAX, BATCH_CHANGES_MAX, Header, PUSH_SOURCE, Position};
use carom_loader::{Comparison, Snapshot, SnapshotWriter};
use carom_table::{Builder, Table};

use super::Args;
use super::progress::Progress;

/// The one epoch of all pushes that carry `--seq`.
const NUMBERED_EPOCH: &str = "numbered";
const SPOOL: &str = "cannot write a temporary file (see TMPDIR)";

pub(super) struct Payload {
    pub(super) content: Content,
    /// The file's links or changes.
    pub(super) count: u64,
    /// The links. It is left empty for a snapshot that will not be compared.
    table: Table,
}

pub(super) enum Content {
    Snapshot(Header, Snapshot),
    /// With no header, they follow wherever each proxy stands.
    Changes(Option<Header>, Vec<Change>),
}

impl Payload {
    pub(super) fn read(args: &Args) -> anyhow::Result<Self> {
        let progress = Progress::of_links("reading");
        match args.changes {
            true => Self::read_changes(args, &progress),
            false => Self::read_snapshot(args, &progress),
        }
    }

    pub(super) fn comparison(&self, edits_max: usize) -> Comparison<'_> {
        let comparison = Comparison::new(&self.table, edits_max);
        match &self.content {
            Content::Snapshot(..) => comparison,
            Content::Changes(_, changes) => comparison.only(changes),
        }
    }

    pub(super) fn header(&self) -> Option<&Header> {
        match &self.content {
            Content::Snapshot(header, _) => Some(header),
            Content::Changes(header, _) => header.as_ref(),
        }
    }

    /// A batch is too quickly sent to count.
    pub(super) fn bytes(&self) -> u64 {
        match &self.content {
            Content::Snapshot(_, snapshot) => snapshot.bytes(),
            Content::Changes(..) => 0,
        }
    }

    fn read_snapshot(args: &Args, progress: &Progress) -> anyhow::Result<Self> {
        let (mut writer, mut builder) = (SnapshotWriter::new().context(SPOOL)?, Builder::default());
        let own = args.link_file.read_rows(&args.file, |row| {
            progress.advance(1);
            if args.compares() {
                builder.push(row.link.view());
            }
            writer.write(&row.link).context(SPOOL)
        })?;
        let count = writer.count();
        // What a failed command leaves in a pipe or a file.
        ensure!(
            count > 0 || own.is_some() || args.force,
            "the file has no links; give --force to empty the proxies"
        );
        let header = agreed(args, own)?.unwrap_or_else(|| Header::snapshot(position(args), true));
        Ok(Self {
            content: Content::Snapshot(header, writer.finish().context(SPOOL)?),
            count,
            table: builder.finish(),
        })
    }

    fn read_changes(args: &Args, progress: &Progress) -> anyhow::Result<Self> {
        let (mut changes, mut bytes) = (Vec::new(), 0);
        let own = args.link_file.read_changes(&args.file, |change| {
            progress.advance(1);
            if let Change::Put(link) = &change {
                bytes += link.view().text_bytes();
            }
            changes.push(change);
            ensure!(
                changes.len() <= BATCH_CHANGES_MAX && bytes <= BATCH_BYTES_MAX,
                "--changes takes at most {BATCH_CHANGES_MAX} rows and {BATCH_BYTES_MAX} bytes; push the whole file instead"
            );
            Ok(())
        })?;
        ensure!(
            own.as_ref().is_none_or(|header| header.after.is_some()),
            "the file's header is a snapshot's; leave out --changes, or the header"
        );
        Ok(Self {
            count: changes.len() as u64,
            table: Table::default().apply(&changes),
            content: Content::Changes(agreed(args, own)?, changes),
        })
    }
}

/// The file's own header, unless the flags contradict it.
fn agreed(args: &Args, header: Option<Header>) -> anyhow::Result<Option<Header>> {
    if let Some(Header { position: own, .. }) = &header {
        ensure!(
            args.source
                .as_ref()
                .is_none_or(|source| *source == own.source)
                && args.seq.is_none_or(|seq| seq == own.seq),
            "the file's header puts it at {own}; leave out --source and --seq, or the header"
        );
    }
    Ok(header)
}

fn position(args: &Args) -> Position {
    Position {
        source: args.source.as_deref().unwrap_or(PUSH_SOURCE).to_owned(),
        epoch: match args.seq {
            Some(_) => NUMBERED_EPOCH.to_owned(),
            None => format!("{:016x}", rand::random::<u64>()),
        },
        seq: args.seq.unwrap_or_default(),
        mark: None,
    }
}
