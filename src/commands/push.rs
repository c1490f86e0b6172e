//! `carom push`: a file becomes the table of each proxy. Nothing is sent until all of it has been read.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use carom_link::wire::{self, Header, Position, Reason};
use carom_loader::{Error, Proxy, Snapshot, SnapshotWriter, Status};
use serde::Serialize;

use super::loader::{FleetArgs, runtime};
use crate::link_file::LinkFileArgs;

const DEFAULT_SOURCE: &str = "push";
/// The one epoch of all pushes that carry `--seq`.
const NUMBERED_EPOCH: &str = "numbered";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The link file; - is standard input
    file: PathBuf,
    #[command(flatten)]
    fleet: FleetArgs,
    /// Who feeds these proxies; they refuse a push from anyone else [default: push]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// The number of this push, such as a build's; proxies refuse one lower than they have
    #[arg(long, value_name = "N")]
    seq: Option<u64>,
    /// Replace a table even if it is newer, much larger or from another source
    #[arg(long)]
    force: bool,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    link_file: LinkFileArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    position: &'a Position,
    links: u64,
    proxies: &'a [Outcome],
}

#[derive(Serialize)]
struct Outcome {
    proxy: String,
    acknowledged: bool,
    #[serde(flatten)]
    status: Option<Status>,
    #[serde(flatten)]
    failure: Option<Failure>,
}

#[derive(Serialize)]
struct Failure {
    /// Set if the proxy answered.
    reason: Option<Reason>,
    error: String,
    remedy: &'static str,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let client = args.fleet.client()?;
    let (header, snapshot, links) = args.read()?;
    let upload = Arc::new((header, snapshot));
    let outcomes = runtime()?.block_on(async {
        let start = |endpoint| {
            let (proxy, upload) = (Proxy::new(client.clone(), endpoint), Arc::clone(&upload));
            tokio::spawn(async move {
                Outcome::new(&proxy, send(&proxy, &upload.0, &upload.1, args.force).await)
            })
        };
        let pushes: Vec<_> = args.fleet.proxies().into_iter().map(start).collect();
        let mut outcomes = Vec::new();
        for push in pushes {
            outcomes.push(push.await?);
        }
        anyhow::Ok(outcomes)
    })?;
    let report = Report {
        position: &upload.0.position,
        links,
        proxies: &outcomes,
    };
    match args.json {
        true => writeln!(stdout(), "{}", serde_json::to_string(&report)?)?,
        false => outcomes.iter().try_for_each(Outcome::print)?,
    }
    let failed = outcomes.iter().filter(|it| !it.acknowledged).count();
    ensure!(
        failed == 0,
        "{failed} of {} proxies did not acknowledge",
        outcomes.len()
    );
    Ok(())
}

impl Args {
    fn read(&self) -> anyhow::Result<(Header, Snapshot, u64)> {
        const SPOOL: &str = "cannot write a temporary file (see TMPDIR)";
        let position = self.position();
        ensure!(
            position.is_valid(),
            "--source must be 1 to {} bytes of printable text",
            wire::NAME_MAX
        );
        let mut writer = SnapshotWriter::new().context(SPOOL)?;
        let mut written = Ok(());
        let own_header = self.link_file.read_with_header(&self.file, |link| {
            if written.is_ok() {
                written = writer.write(&link);
            }
        })?;
        written.context(SPOOL)?;
        let links = writer.count();
        let header = match own_header {
            Some(header) => {
                let own = &header.position;
                ensure!(
                    self.source
                        .as_ref()
                        .is_none_or(|source| *source == own.source)
                        && self.seq.is_none_or(|seq| seq == own.seq),
                    "the file's header puts it at {own}; leave out --source and --seq, or the header"
                );
                header
            }
            None => {
                // What a failed command leaves in a pipe or a file.
                ensure!(
                    links > 0 || self.force,
                    "the file has no links; give --force to empty the proxies"
                );
                Header::snapshot(position, true)
            }
        };
        Ok((header, writer.finish().context(SPOOL)?, links))
    }

    fn position(&self) -> Position {
        Position {
            source: self.source.as_deref().unwrap_or(DEFAULT_SOURCE).to_owned(),
            epoch: match self.seq {
                Some(_) => NUMBERED_EPOCH.to_owned(),
                None => format!("{:016x}", rand::random::<u64>()),
            },
            seq: self.seq.unwrap_or_default(),
            mark: None,
        }
    }
}

async fn send(
    proxy: &Proxy,
    header: &Header,
    snapshot: &Snapshot,
    force: bool,
) -> Result<Status, Error> {
    // A wrong address, a wrong token or a hung proxy shows in seconds, before a long upload.
    proxy.status().await?;
    proxy.put_snapshot(header, snapshot, force).await
}

impl Outcome {
    fn new(proxy: &Proxy, result: Result<Status, Error>) -> Self {
        Self {
            proxy: proxy.endpoint().to_string(),
            acknowledged: result.is_ok(),
            failure: result.as_ref().err().map(|error| Failure {
                reason: error.refusal().map(|refusal| refusal.reason),
                error: error.to_string(),
                remedy: remedy(error),
            }),
            status: result.ok(),
        }
    }

    fn print(&self) -> std::io::Result<()> {
        let proxy = &self.proxy;
        if let Some(Status {
            standing, links, ..
        }) = &self.status
        {
            writeln!(stdout(), "{proxy}: ok, {links} links at {standing}")?;
        }
        if let Some(Failure { error, remedy, .. }) = &self.failure {
            writeln!(
                stdout(),
                "{proxy}: {}. {remedy}",
                error.trim_end_matches('.')
            )?;
        }
        Ok(())
    }
}

fn remedy(error: &Error) -> &'static str {
    match error.refusal().map(|refusal| refusal.reason) {
        Some(Reason::Source) => {
            "Give that source as --source, or --force to take the proxy over. If a loader feeds it, edit the origin instead: the loader would undo a push."
        }
        Some(Reason::Older) => "Give a higher --seq, or --force to go back.",
        Some(Reason::Shrinks) => "Check that the file is whole, then give --force.",
        Some(Reason::Replaces) => "Remove \"replaces\" from the file's header, or give --force.",
        Some(Reason::Epoch | Reason::Gap | Reason::Fork) => "Give --force to replace its history.",
        Some(Reason::TooBig) => "Push fewer links, or raise the proxy's limit.",
        Some(Reason::Unreadable) => "Check that the proxy is not an older carom than this one.",
        Some(Reason::Unsaved) => "Make room on the proxy's disk, and push again.",
        Some(Reason::Busy) => "Push again in a moment.",
        Some(Reason::Unauthorized) if error.refusal().is_some_and(|it| it.status == 403) => {
            "Restart the proxy with a --token, and give the same one here."
        }
        Some(Reason::Unauthorized) => "Give the --token that the proxy was started with.",
        Some(Reason::Other) | None => {
            "Check that the proxy is running and that this is its --admin address."
        }
    }
}
